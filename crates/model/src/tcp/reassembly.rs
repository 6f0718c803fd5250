//! The receiver's record of which bytes have arrived.

use std::collections::VecDeque;
use std::ops::Range;

#[derive(Clone, Debug, Default)]
pub struct Reassembly {
    /// Everything before this offset has arrived.
    next: u64,
    /// The runs of bytes beyond a hole, in order. No two touch.
    islands: VecDeque<Range<u64>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Arrival {
    /// The segment was the next one due, and nothing waited beyond it.
    InOrder,
    /// It was the next one due, and closed a hole or part of one.
    Repair,
    /// It lies beyond a hole, as part of this run of bytes.
    Early(Range<u64>),
    /// All of it had arrived before.
    Duplicate,
}

impl Reassembly {
    #[inline]
    pub fn next(&self) -> u64 {
        self.next
    }

    #[inline]
    pub fn insert(&mut self, start: u64, bytes: u32) -> Arrival {
        let end = start + u64::from(bytes);
        if start == self.next && self.islands.is_empty() {
            self.next = end;
            Arrival::InOrder
        } else {
            self.insert_among_holes(start, end)
        }
    }

    #[inline]
    pub fn holds(&self, offset: u64) -> bool {
        offset < self.next || offset > self.next && self.island_at(offset).is_some()
    }

    /// The run of bytes beyond a hole that holds `offset`.
    pub fn island_at(&self, offset: u64) -> Option<Range<u64>> {
        let place = self.islands.partition_point(|island| island.end <= offset);
        self.islands.get(place).filter(|island| island.start <= offset).cloned()
    }

    fn insert_among_holes(&mut self, mut start: u64, mut end: u64) -> Arrival {
        // While a hole waits for its repair, most segments extend the last island.
        if let Some(last) = self.islands.back_mut().filter(|last| last.end == start) {
            last.end = end;
            return Arrival::Early(last.clone());
        }
        if end <= self.next || self.island_at(start).is_some_and(|island| end <= island.end) {
            return Arrival::Duplicate;
        }
        let place = self.islands.partition_point(|island| island.end < start);
        while let Some(touched) = self.islands.get(place).filter(|island| island.start <= end) {
            (start, end) = (start.min(touched.start), end.max(touched.end));
            self.islands.remove(place);
        }
        if start <= self.next {
            self.next = end;
            return Arrival::Repair;
        }
        self.islands.insert(place, start..end);
        Arrival::Early(start..end)
    }
}
