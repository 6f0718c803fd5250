//! Tries the levers, has the best combined with more, and finds the least that is enough.

use std::collections::BTreeSet;
use std::sync::Arc;

use linelab_model::topology::Party;
use rayon::prelude::*;

use crate::bench::Bench;
use crate::budget::Method;
use crate::candidate::{Candidate, Part, rank, sets, without};
use crate::checkup::Checkup;
use crate::combine::Combiner;
use crate::levers::{self, HELD_DOWN_S, Kind, Lever, Situation};
use crate::outcome::{Outcome, TIE};

/// However short the budget, so many cures of the cause are tried.
const MIN_CURES: usize = 2;
/// Settings are cut to size in so many of the best changes. Purchases always are.
const MAX_TRIMMED: usize = 2;
/// Of the best gain, a share that is not worth showing.
const TRIFLE: f64 = 0.1;

pub struct Search<'a> {
    pub bench: &'a Bench<'a>,
    pub checkup: &'a Checkup,
    pub who: Option<Party>,
    pub method: Method,
    /// The share of the budget at which it ends.
    pub share: f64,
    /// Its runs are as long as the reported ones. In shorter runs too little passes for enough.
    pub is_full_length: bool,
    pub baseline: Outcome,
}

#[derive(Default)]
pub struct Found {
    /// Best first, each with the same levers before they were cut to size.
    pub gains: Vec<(Candidate, Vec<Part>)>,
    /// By their names, but for those that gained and are needless beside a better one.
    pub tried: BTreeSet<String>,
    pub untried: Vec<String>,
}

impl Search<'_> {
    pub fn run(&self) -> Found {
        let (cures, others): (Vec<_>, Vec<_>) =
            self.levers(&[], &self.baseline).into_iter().partition(|it| it.addresses_cause);
        let (mut found, mut all) = (Found::default(), Vec::new());
        let mut combiner = Combiner::new(self);
        for (levers, least) in [(cures, MIN_CURES), (others, 0)] {
            let room = self.room().max(if all.is_empty() { MIN_CURES } else { least });
            let (now, later) = levers.split_at(room.min(levers.len()));
            found.tried.extend(now.iter().map(|it| it.name.clone()));
            found.untried.extend(later.iter().map(|it| it.name.clone()));
            all.par_extend(now.par_iter().filter_map(|lever| self.pull(&[], lever)));
            combiner.extend_best(&mut all);
        }

        all.retain(|it| it.outcome.gains(self.checkup, &self.baseline, false));
        let is_needless = |it: &Candidate| {
            all.iter().any(|other| it.is_needless_beside(other) || self.is_trifling(it, other))
        };
        let (needless, needed): (Vec<_>, Vec<_>) = all.iter().cloned().partition(is_needless);
        found.tried.retain(|name| needless.iter().all(|it| !it.names().contains(&**name)));
        let ranked = rank(needed);
        for (place, generous) in ranked.into_iter().enumerate() {
            let parts = generous.parts.clone();
            found.gains.push((self.trim(generous, place), parts));
        }
        found
    }

    /// Nothing, if the scenario refuses the change or cannot finish under it.
    pub fn attempt(&self, parts: Vec<Part>) -> Option<Candidate> {
        let parts = self.effective(parts)?;
        let trial = self.bench.trial(&sets(&parts), &self.method).ok()?;
        Some(Candidate { outcome: Outcome::of(self.checkup, &self.baseline.trial, trial), parts })
    }

    /// One part may undo another, as when it removes the shaper that the other has set. These are
    /// the ones that make a difference, if any does.
    fn effective(&self, mut parts: Vec<Part>) -> Option<Vec<Part>> {
        let resolve = |parts: &[Part]| self.bench.resolve(&sets(parts)).ok();
        if parts.len() > 1 {
            let whole = Some(resolve(&parts)?);
            while let Some(idle) =
                (0..parts.len()).find(|&it| resolve(&without(&parts, it)) == whole)
            {
                parts.remove(idle);
            }
        }
        (!parts.is_empty()).then_some(parts)
    }

    /// Whether it gains a small part of what the other does, and is no easier to accept.
    fn is_trifling(&self, it: &Candidate, other: &Candidate) -> bool {
        let gain = |it: &Candidate| it.outcome.merit() - self.baseline.merit();
        let is_plain = !other.outcome.harms() && other.kinds() <= it.kinds();
        (it.outcome.harms() || is_plain)
            && it.outcome.unmet >= other.outcome.unmet
            && gain(it).max(0.0) < TRIFLE * gain(other)
    }

    pub fn room(&self) -> usize {
        self.bench.room(self.share, &self.method)
    }

    /// Those for what is still wrong after `earlier`, and for the causes that were tested.
    pub fn levers(&self, earlier: &[Part], outcome: &Outcome) -> Vec<Arc<Lever>> {
        let taken = sets(earlier);
        let resolve = |more: &[_]| self.bench.resolve(&[&taken, more].concat()).ok();
        let situation =
            Situation::new(self.checkup, outcome, earlier.is_empty(), self.who, &resolve);
        let mut levers = levers::propose(&situation);
        levers.retain(|lever| {
            let mut keys = lever.steps.iter().flat_map(|step| &step.sets).map(|set| set.key());
            !keys.any(|key| taken.iter().any(|it| it.key() == key))
                && (earlier.is_empty() || lever.kind != Kind::ParallelFlows)
        });
        levers.into_iter().map(Arc::new).collect()
    }

    /// The lever at its greatest step, or a shaper at the first rate that holds its queue down.
    pub fn pull(&self, earlier: &[Part], lever: &Arc<Lever>) -> Option<Candidate> {
        let attempt =
            |step| self.attempt([earlier, &[Part { lever: lever.clone(), step }]].concat());
        let Some(link) = &lever.holds_down else {
            return (0..lever.steps.len()).rev().find_map(attempt);
        };
        let wait_s = |it: &Candidate| {
            let found = it.outcome.trial.runs[0].links.iter().find(|it| it.name == *link);
            found.and_then(|it| it.delay_mean_s).unwrap_or(0.0)
        };
        let mut best = attempt(0)?;
        for step in 1..lever.steps.len() {
            let longest_s = wait_s(&best);
            let lower = (longest_s > HELD_DOWN_S).then(|| attempt(step)).flatten();
            // A wait that a lower rate does not shorten is the medium's own.
            let Some(lower) = lower.filter(|it| wait_s(it) < (1.0 - TIE) * longest_s) else {
                break;
            };
            best = lower;
        }
        Some(best)
    }

    /// Each part at the least of its steps that does as well, found by halving, or left out.
    fn trim(&self, generous: Candidate, place: usize) -> Candidate {
        let mut least = generous.clone();
        let is_leading = self.is_full_length && place < MAX_TRIMMED;
        for index in 0..least.parts.len() {
            let Part { lever, step } = least.parts[index].clone();
            let is_purchase = lever.kind == Kind::Purchase;
            let is_worth_it = is_purchase || is_leading;
            let mut steps = 0..step;
            // Nobody is told to buy too much for want of a few runs.
            while is_worth_it
                && lever.holds_down.is_none()
                && !steps.is_empty()
                && (is_purchase && place == 0 || self.room() > 0)
            {
                let (mut parts, middle) = (least.parts.clone(), steps.start.midpoint(steps.end));
                parts[index].step = middle;
                let margin = if is_purchase { TIE } else { TIE / 2.0 };
                match self
                    .attempt(parts)
                    .filter(|it| it.parts.len() == least.parts.len())
                    .filter(|it| it.outcome.is_as_good_as(&generous.outcome, margin))
                {
                    Some(lesser) => (least, steps.end) = (lesser, middle),
                    None => steps.start = middle + 1,
                }
            }
        }
        // A part may have been needed only against the excess of another.
        for index in (0..least.parts.len()).rev() {
            if is_leading && least.parts.len() > index.max(1) && self.room() > 0 {
                let shorter = self.attempt(without(&least.parts, index));
                let is_enough = |it: &Candidate| {
                    it.outcome.is_as_good_as(&least.outcome, TIE / 2.0)
                        && it.outcome.is_as_good_as(&generous.outcome, TIE)
                };
                least = shorter.filter(is_enough).unwrap_or(least);
            }
        }
        least
    }
}
