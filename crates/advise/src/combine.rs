//! Adds parts to a change until nothing is left wrong.

use std::collections::BTreeSet;

use linelab_diagnosis::thresholds::{ENOUGH, NEARLY_ENOUGH};
use rayon::prelude::*;

use crate::candidate::{Candidate, rank, without};
use crate::levers::Kind;
use crate::outcome::{Outcome, TIE};
use crate::search::Search;

/// The most levers that one change pulls, and that are tried for each further one.
const MAX_PARTS: usize = 4;
const MAX_ADDITIONS: usize = 4;

/// What a change is built up for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Aim {
    /// The most merit without a purchase.
    Settings,
    /// The advised flow's goodput first, and then all else.
    Rate,
    Merit,
}

impl Aim {
    fn wants_rate(self, so_far: &Outcome) -> bool {
        self == Self::Rate && so_far.is_short()
    }
}

pub struct Combiner<'a> {
    search: &'a Search<'a>,
    /// The changes that have been built on, by their names, and whether with settings alone.
    extended: BTreeSet<(Vec<String>, bool)>,
}

impl<'a> Combiner<'a> {
    pub fn new(search: &'a Search<'a>) -> Self {
        Self { search, extended: BTreeSet::new() }
    }

    /// Builds on the change that each aim prefers, until one is complete.
    pub fn extend_best(&mut self, all: &mut Vec<Candidate>) {
        for aim in [Aim::Settings, Aim::Rate, Aim::Merit] {
            let settings_only = aim == Aim::Settings;
            let fits = |it: &&Candidate| {
                !(it.has(Kind::ParallelFlows) || settings_only && it.has(Kind::Purchase))
            };
            if all.iter().filter(fits).any(|it| it.outcome.is_complete()) {
                return;
            }
            // Where settings are not enough, a purchase goes on top of them.
            let starts = all.iter().filter(fits).filter(|it| it.parts.len() == 1 || !settings_only);
            let starts = starts.cloned().collect();
            let start = if aim == Aim::Rate { self.rate_cure(starts) } else { nearest(starts) };
            let Some(start) = start else { continue };
            let is_first = self.extended.iter().all(|it| it.1 != settings_only);
            let names = start.names().into_iter().map(String::from).collect();
            if self.extended.insert((names, settings_only)) {
                self.extend(start, aim, is_first.into(), all);
            }
        }
    }

    /// A cure of delay is sized for today's rate, and would hold a faster line back. So where no
    /// change gives the goodput without harm, this is the one to build on.
    fn rate_cure(&self, mut starts: Vec<Candidate>) -> Option<Candidate> {
        let baseline = &self.search.baseline;
        let is_met = |it: &Candidate| !it.outcome.is_short() && !it.outcome.harms();
        if !baseline.is_short() || starts.iter().any(is_met) {
            return None;
        }
        starts.retain(|it| it.parts.iter().all(|part| part.lever.lifts_rate));
        // Where a second limit hides the gain, all there is to see is that it comes to light.
        let limit = |it: &Outcome| it.limit.as_ref().map(|it| (it.cause(), it.place.clone()));
        let uncovers = |it: &&Candidate| limit(&it.outcome) != limit(baseline);
        fastest(&starts, baseline).or_else(|| starts.iter().find(uncovers).cloned())
    }

    /// However short the budget, `least` levers are tried for each further part.
    fn extend(&self, mut best: Candidate, aim: Aim, least: usize, all: &mut Vec<Candidate>) {
        // A part may take another's place, so their count alone would not end this.
        for _ in 0..MAX_PARTS {
            if best.outcome.is_complete() {
                break;
            }
            let longer = additions(self.search, &best, aim, least);
            let faster =
                aim.wants_rate(&best.outcome).then(|| fastest(&longer, &best.outcome)).flatten();
            let Some(better) = faster.or_else(|| nearest(longer.clone())) else { break };
            // Of the rest, one is enough to show that there is a choice.
            let rest = rank(longer).into_iter().find(|it| it.names() != better.names());
            all.extend([better.clone()].into_iter().chain(rest));
            best = better;
        }
        // A later part may do the work of an earlier one.
        let parts = &best.parts;
        if parts.len() > 1 && self.search.room() >= parts.len() {
            let attempt = |part| self.search.attempt(without(parts, part));
            let is_new = |new: &Candidate| all.iter().all(|it| it.names() != new.names());
            let shorter: Vec<_> = (0..parts.len() - 1).filter_map(attempt).filter(is_new).collect();
            all.extend(shorter);
        }
    }
}

/// The same change with a setting that takes its harm away.
pub fn spare(search: &Search, harmful: &Candidate) -> Option<Candidate> {
    let longer = additions(search, harmful, Aim::Settings, 1);
    rank(longer).into_iter().next().filter(|it| !it.outcome.harms())
}

/// The change with each further part that earns its place.
fn additions(search: &Search, shorter: &Candidate, aim: Aim, least: usize) -> Vec<Candidate> {
    let Candidate { parts, outcome } = shorter;
    if parts.len() == MAX_PARTS {
        return Vec::new();
    }
    let mut levers = search.levers(parts, outcome);
    levers.retain(|it| aim != Aim::Settings || it.kind != Kind::Purchase);
    if aim.wants_rate(outcome) {
        levers.sort_by_key(|it| !it.lifts_rate);
    }
    levers.truncate(search.room().clamp(least, MAX_ADDITIONS));
    let longer = levers.par_iter().filter_map(|lever| search.pull(parts, lever));
    longer.filter(|it| adds(it, shorter)).collect()
}

/// The one of most merit. Harm does not count against it, since a further part may undo that.
fn nearest(mut candidates: Vec<Candidate>) -> Option<Candidate> {
    let best = candidates
        .iter()
        .map(|it| &it.outcome)
        .max_by(|a, b| b.unmet.cmp(&a.unmet).then(a.merit().total_cmp(&b.merit())));
    let best = best?.clone();
    candidates.retain(|it| it.outcome.unmet == best.unmet && it.outcome.is_near(&best, TIE));
    rank(candidates).into_iter().next()
}

/// Of those that raise the advised flow's goodput most above `before`, the nearest.
fn fastest(candidates: &[Candidate], before: &Outcome) -> Option<Candidate> {
    let own = |it: &Candidate| it.outcome.progress[0];
    let most = candidates.iter().map(own).reduce(f64::max)?;
    let least = ((1.0 - TIE) * most).max((1.0 + TIE) * before.progress[0]);
    nearest(candidates.iter().filter(|it| own(it) >= least).cloned().collect())
}

/// Whether the last part earns its place.
fn adds(longer: &Candidate, shorter: &Candidate) -> bool {
    // To undo a harm by giving up the cure is no better than to do nothing.
    let spares = shorter.outcome.harms() && !longer.outcome.harms();
    let kept = if spares { NEARLY_ENOUGH } else { ENOUGH };
    !shorter.outcome.is_as_good_as(&longer.outcome, TIE / 2.0)
        && longer.outcome.unmet <= shorter.outcome.unmet
        && longer.outcome.merit() >= kept * shorter.outcome.merit()
}
