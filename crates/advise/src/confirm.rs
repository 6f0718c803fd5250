//! Runs what the search found as it is reported. A change that gained in short runs, or on one
//! seed, may not do so here.

use std::collections::BTreeSet;

use rayon::prelude::*;

use crate::candidate::{Candidate, Part, rank};
use crate::combine::spare;
use crate::error::Error;
use crate::levers::Kind;
use crate::outcome::{Outcome, TIE};
use crate::search::Search;

const MIN_CHANGES: usize = 2;
const MAX_CHANGES: usize = 6;
/// If chance hides the gain of the best change, it gets up to so many.
const MAX_SEEDS: u64 = 8;

pub struct Confirmed {
    /// It may have had more seeds than before.
    pub baseline: Outcome,
    /// Best first.
    pub gains: Vec<Candidate>,
    /// These gained on average, but within the spread of the seeds.
    pub in_doubt: Vec<Candidate>,
    /// The budget did not reach to these.
    pub left_out: Vec<Candidate>,
}

/// `reported` has the method and the baseline of the reported runs. `found` is best first.
pub fn confirm(
    mut reported: Search,
    is_rerun: bool,
    mut found: Vec<(Candidate, Vec<Part>)>,
) -> Result<Confirmed, Error> {
    // Most programs open one flow, so the best cure for that is never left out.
    if let Some(place) = found.iter().position(|it| !it.0.has(Kind::ParallelFlows)) {
        found[..=place].rotate_right(1);
    }
    let room = if is_rerun { reported.bench.room(1.0, &reported.method) } else { MAX_CHANGES };
    let left_out = found.split_off(room.clamp(MIN_CHANGES, MAX_CHANGES).min(found.len()));
    let rerun = |(short, generous): (Candidate, Vec<Part>)| {
        let least = reported.attempt(short.parts.clone())?;
        let was_trimmed = generous.len() > least.parts.len()
            || generous.iter().zip(&least.parts).any(|(a, b)| a.step != b.step);
        if !was_trimmed || least.outcome.is_as_good_as(&short.outcome, TIE / 2.0) {
            return Some(least);
        }
        // It was enough only by luck.
        let generous = reported.attempt(generous)?;
        Some(if least.outcome.is_as_good_as(&generous.outcome, TIE) { least } else { generous })
    };
    let harmless = found.first().filter(|it| !it.0.outcome.harms()).map(|it| it.0.clone());
    let mut all: Vec<_> = found.into_par_iter().filter_map(rerun).collect();
    // A harm that shows only now must not cost the best change its place.
    let harmful = harmless.and_then(|best| {
        all.iter().find(|it| it.names() == best.names() && it.outcome.harms()).cloned()
    });
    all.extend(harmful.and_then(|it| spare(&reported, &it)));
    let mut all = rank(all);

    // Cut to size, two may have come to the same.
    let mut titles = BTreeSet::new();
    all.retain(|it| titles.insert(it.title()));

    let checkup = reported.checkup;
    all.retain(|it| it.outcome.gains(checkup, &reported.baseline, false));
    if let Some(first) = all.first_mut()
        && !first.outcome.gains(checkup, &reported.baseline, true)
    {
        let seeds = reported.method.seeds;
        let room = reported.bench.room(1.5, &reported.method.on_seeds(2)) as u64;
        reported.method = reported.method.on_seeds((seeds + room).min(MAX_SEEDS));
        let baseline = reported.bench.trial(&[], &reported.method)?;
        reported.baseline = Outcome::of(checkup, &baseline, baseline.clone());
        if let Some(surer) = reported.attempt(first.parts.clone()) {
            *first = surer;
        }
    }
    let (gains, in_doubt): (Vec<_>, _) =
        all.into_iter().partition(|it| it.outcome.gains(checkup, &reported.baseline, true));
    Ok(Confirmed {
        baseline: reported.baseline,
        gains: rank(gains),
        in_doubt,
        left_out: left_out.into_iter().map(|it| it.0).collect(),
    })
}
