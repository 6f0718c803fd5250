//! Per-connection state, found in constant time and bounded in size.
//!
//! Nothing says when a connection ends, so this is a cache: a newcomer may evict the connection
//! that has been quiet for longest. Every user must stay correct when its state is forgotten.

use crate::packet::FlowId;
use crate::units::{Span, Time};

const WAYS: usize = 4;
const MAX_SETS: usize = 4096;
/// The table grows rather than evict a connection that was heard from within this time.
const LIVE: Span = Span::secs(10);

#[derive(Debug, Default)]
struct Way<T> {
    flow: Option<FlowId>,
    used: Time,
    state: T,
}

#[derive(Debug)]
pub struct FlowTable<T> {
    sets: Vec<[Way<T>; WAYS]>,
}

/// One of `count` buckets. Fibonacci hashing keeps consecutive ids apart, but not those at certain
/// wide steps, so each run of 8192 ids is first shifted as if at random.
pub fn bucket(flow: FlowId, count: usize) -> usize {
    const GOLDEN: u32 = 0x9e37_79b9;
    let run = (flow.0 >> 13).wrapping_mul(GOLDEN);
    let shift = (run ^ run >> 15).wrapping_mul(GOLDEN);
    let hash = flow.0.wrapping_mul(GOLDEN).wrapping_add(shift);
    ((u64::from(hash) * count as u64) >> 32) as usize
}

impl<T: Default> Default for FlowTable<T> {
    fn default() -> Self {
        Self { sets: vec![Default::default()] }
    }
}

impl<T: Default> FlowTable<T> {
    pub fn get_mut(&mut self, flow: FlowId) -> Option<&mut T> {
        let set = bucket(flow, self.sets.len());
        self.sets[set].iter_mut().find(|way| way.flow == Some(flow)).map(|way| &mut way.state)
    }

    /// The state of `flow`, which is the default if it is new or was forgotten.
    pub fn entry(&mut self, now: Time, flow: FlowId) -> &mut T {
        loop {
            let set = bucket(flow, self.sets.len());
            let ways = &self.sets[set];
            let preference = |way: &Way<T>| (way.flow != Some(flow), way.flow.is_some(), way.used);
            let index = (0..WAYS).min_by_key(|&index| preference(&ways[index])).unwrap_or(0);
            let taken = ways[index].flow.is_some_and(|owner| owner != flow);
            if taken && now - ways[index].used < LIVE && self.sets.len() < MAX_SETS {
                self.grow();
                continue;
            }
            let way = &mut self.sets[set][index];
            if taken {
                way.state = T::default();
            }
            (way.flow, way.used) = (Some(flow), now);
            return &mut way.state;
        }
    }

    /// Each set splits in two, so every connection finds room.
    fn grow(&mut self) {
        let count = self.sets.len() * 2;
        let sets = std::iter::repeat_with(Default::default).take(count).collect();
        for way in std::mem::replace(&mut self.sets, sets).into_iter().flatten() {
            let Some(flow) = way.flow else { continue };
            let set = &mut self.sets[bucket(flow, count)];
            if let Some(free) = set.iter_mut().find(|free| free.flow.is_none()) {
                *free = way;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_at_any_wide_step_spread_as_if_at_random() {
        // By chance, 40 ids fill 39.2 of 1024 buckets, and fewer than 30 once in billions of times.
        for flows in 40..5000 {
            let step = (1 << 31) / flows;
            let buckets: std::collections::BTreeSet<_> =
                (0..40).map(|flow| bucket(FlowId(flows + flow * step), 1024)).collect();
            assert!(buckets.len() >= 30, "{} buckets at a step of {step}", buckets.len());
        }
    }

    #[test]
    fn keeps_live_connections_as_it_grows() {
        let mut table = FlowTable::<u32>::default();
        for id in 0..2000 {
            *table.entry(Time::ZERO, FlowId(id)) = id + 1;
        }
        assert!((0..2000).all(|id| *table.entry(Time::ZERO, FlowId(id)) == id + 1));
    }

    #[test]
    fn stays_bounded_and_never_hands_over_state() {
        let mut flooded = FlowTable::<u32>::default();
        let mut quiet = FlowTable::<u32>::default();
        for id in 0..100_000 {
            assert_eq!(std::mem::replace(flooded.entry(Time::ZERO, FlowId(id)), 1), 0);
            quiet.entry(Time::ZERO + Span::secs(id.into()), FlowId(id));
        }
        assert_eq!(flooded.sets.len(), MAX_SETS);
        assert!(quiet.sets.len() <= 8);
    }
}
