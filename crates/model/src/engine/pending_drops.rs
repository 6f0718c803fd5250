//! Packets that a FIFO link will drop when they get there.

use std::cmp::Ordering;

use super::DropCause;
use crate::packet::Packet;
use crate::sorted_queue::SortedQueue;
use crate::units::Time;

pub struct Loss {
    pub fifo_link: usize,
    pub cause: DropCause,
    pub packet: Packet,
}

/// By time, and then in the order they came.
struct Entry((Time, u64), Loss);

pub struct PendingDrops {
    deadline: Time,
    losses: SortedQueue<Entry>,
    count: u64,
}

impl PendingDrops {
    pub fn new() -> Self {
        Self { deadline: Time::NEVER, losses: SortedQueue::new(), count: 0 }
    }

    #[inline(always)]
    pub fn deadline(&self) -> Time {
        self.deadline
    }

    #[cold]
    pub fn push(&mut self, due: Time, loss: Loss) {
        self.count += 1;
        self.losses.push(Entry((due, self.count), loss));
        self.deadline = self.deadline.min(due);
    }

    pub fn pop(&mut self) -> Option<(Time, Loss)> {
        let Entry((due, _), loss) = self.losses.pop()?;
        self.deadline = self.losses.first().map_or(Time::NEVER, |Entry((next, _), _)| *next);
        Some((due, loss))
    }

    pub fn held(&self) -> u64 {
        self.losses.len() as u64
    }
}

impl Ord for Entry {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl PartialOrd for Entry {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for Entry {}
