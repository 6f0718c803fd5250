//! The receiver's record of which bytes have arrived.

use std::collections::VecDeque;
use std::ops::Range;

#[derive(Clone, Debug, Default)]
pub struct Reassembly {
    /// Everything before this offset has arrived.
    next: u64,
    /// The runs of bytes beyond a hole: the last, and in order those before it. No two touch.
    last: Option<Range<u64>>,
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
        match &mut self.last {
            None if start == self.next => {
                self.next = end;
                Arrival::InOrder
            }
            // While a hole waits for its repair, most segments extend the last island.
            Some(last) if last.end == start => {
                last.end = end;
                Arrival::Early(last.clone())
            }
            Some(last) if last.end < start => {
                self.islands.push_back(std::mem::replace(last, start..end));
                Arrival::Early(start..end)
            }
            _ if end <= self.next => Arrival::Duplicate,
            _ => self.insert_among_holes(start, end),
        }
    }

    #[inline]
    pub fn holds(&self, offset: u64) -> bool {
        offset < self.next || offset > self.next && self.island_at(offset).is_some()
    }

    /// The run of bytes beyond a hole that holds `offset`.
    pub fn island_at(&self, offset: u64) -> Option<Range<u64>> {
        let place = self.islands.partition_point(|island| island.end <= offset);
        self.islands.get(place).or(self.last.as_ref()).filter(|it| it.contains(&offset)).cloned()
    }

    fn insert_among_holes(&mut self, start: u64, end: u64) -> Arrival {
        // A retransmission nearly always falls at the start of the first hole.
        let hole_ends = self.islands.front().or(self.last.as_ref()).map_or(0, |it| it.start);
        if start == self.next && end <= hole_ends {
            let joined =
                (end == hole_ends).then(|| self.islands.pop_front().or_else(|| self.last.take()));
            self.next = joined.flatten().map_or(end, |island| island.end);
            return Arrival::Repair;
        }
        if self.island_at(start).is_some_and(|island| end <= island.end) {
            return Arrival::Duplicate;
        }
        self.islands.extend(self.last.take());
        let arrival = self.merge(start, end);
        self.last = self.islands.pop_back();
        arrival
    }

    fn merge(&mut self, mut start: u64, mut end: u64) -> Arrival {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn it_knows_what_a_flag_for_each_byte_would() {
        let mut random = Random::new(1, "segments");
        for _ in 0..200 {
            let (mut stream, mut has) = (Reassembly::default(), [false; 64]);
            for _ in 0..40 {
                let [start, bytes] = [56, 4].map(|end| random.fraction().of(end) as usize);
                let (segment, before) = (start..=start + bytes, stream.next() as usize);
                let is_new = has[segment.clone()].contains(&false);
                let had_holes = has[before..].contains(&true);
                has[segment].fill(true);
                let hole_from = |from| from + has[from..].iter().take_while(|&&it| it).count();
                let first = start - has[..start].iter().rev().take_while(|&&it| it).count();
                let expected = match is_new {
                    false => Arrival::Duplicate,
                    true if start > before => Arrival::Early(first as u64..hole_from(start) as u64),
                    true if start == before && !had_holes => Arrival::InOrder,
                    true => Arrival::Repair,
                };
                assert_eq!(stream.insert(start as u64, bytes as u32 + 1), expected);
                assert_eq!(stream.next(), hole_from(0) as u64);
                assert!((0..64).all(|byte| stream.holds(byte as u64) == has[byte]));
            }
        }
    }
}
