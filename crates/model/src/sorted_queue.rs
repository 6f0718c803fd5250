//! A priority queue for items that mostly come in order. Only the others pay for a heap.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

pub struct SortedQueue<T> {
    in_order: VecDeque<T>,
    /// Each lies between the first and the last of those.
    strays: BinaryHeap<Reverse<T>>,
}

impl<T: Ord> SortedQueue<T> {
    pub fn new() -> Self {
        Self { in_order: VecDeque::new(), strays: BinaryHeap::new() }
    }

    pub fn len(&self) -> usize {
        self.in_order.len() + self.strays.len()
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) {
        match self.in_order.back() {
            Some(last) if item < *last => self.push_early(item),
            _ => self.in_order.push_back(item),
        }
    }

    #[inline(never)]
    fn push_early(&mut self, item: T) {
        match self.in_order.front() {
            Some(first) if item > *first => self.strays.push(Reverse(item)),
            _ => self.in_order.push_front(item),
        }
    }

    #[inline(always)]
    pub fn first(&self) -> Option<&T> {
        self.in_order.front()
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        if self.strays.peek().is_some_and(|Reverse(stray)| *stray <= self.in_order[1]) {
            return self.pop_before_stray();
        }
        self.in_order.pop_front()
    }

    #[inline(never)]
    fn pop_before_stray(&mut self) -> Option<T> {
        let Reverse(stray) = self.strays.pop()?;
        Some(std::mem::replace(&mut self.in_order[0], stray))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn it_gives_what_a_heap_gives() {
        let mut random = Random::new(1, "items");
        let (mut queue, mut heap) = (SortedQueue::new(), BinaryHeap::new());
        for step in 0..5000 {
            if random.chance(0.5) {
                let item = step / 4 + (random.uniform() * 5.0) as u32;
                queue.push(item);
                heap.push(Reverse(item));
            } else {
                assert_eq!(queue.pop().map(Reverse), heap.pop());
            }
            assert_eq!((queue.first(), queue.len()), (heap.peek().map(|it| &it.0), heap.len()));
        }
    }
}
