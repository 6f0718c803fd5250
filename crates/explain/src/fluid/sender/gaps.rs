//! The holes in a stream, which a sender without SACK fills from the first on.

use std::collections::VecDeque;

use crate::fluid::flux::SLACK;

/// The holes that were found in one step.
#[derive(Clone, Copy)]
pub struct Holes {
    pub count: f64,
    /// The segments that arrived among them, and all that had arrived by the last.
    pub among: f64,
    pub delivered: f64,
    /// Of the first, among all that was sent.
    pub place: f64,
}

#[derive(Default)]
pub struct Gaps {
    runs: VecDeque<Holes>,
    pub missing: f64,
}

impl Gaps {
    pub fn first(&self) -> Option<Holes> {
        self.runs.front().copied()
    }

    /// What had been delivered before the first hole.
    pub fn first_hole(&self) -> Option<f64> {
        self.runs.front().map(|it| it.delivered - it.among)
    }

    pub fn add(&mut self, holes: Holes) {
        self.missing += holes.count;
        self.runs.push_back(holes);
    }

    /// Fills up to `count` of the first run, and says whether that was all of it.
    pub fn fill(&mut self, count: f64) -> bool {
        let Some(first) = self.runs.front_mut() else { return false };
        let is_filled = count + SLACK >= first.count;
        let left = if is_filled { 0.0 } else { first.count - count };
        self.missing -= first.count - left;
        (first.among, first.count) = (first.among * left / first.count, left);
        if is_filled {
            self.runs.pop_front();
        }
        is_filled
    }
}
