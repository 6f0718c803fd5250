//! How often a command's causes are the planted ones.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use linelab_model::cause::{Cause, Confidence, NamedCause};
use linelab_page::Table;
use linelab_page::format::percent;

use crate::Case;

#[derive(Clone, Debug, Default)]
pub struct Score {
    /// The first cause is right.
    pub first: Tally,
    /// Of those that are right from the ends, a fair share is called `line`.
    fair_shares: Tally,
    /// A line with nothing planted is given a fault.
    pub false_alarms: Tally,
    /// Both of two planted faults are named.
    pub pairs: Tally,
    /// `sure` is said of a single fault.
    pub sure_of_single: Tally,
    /// The first cause is right, by the confidence that it was given.
    pub by_confidence: BTreeMap<Confidence, Tally>,
    /// By the leading fault, `line` for none: how often it is found, and what is named in its place.
    confusion: BTreeMap<Cause, (Tally, BTreeMap<Cause, u64>)>,
    pub missed_seeds: BTreeSet<u64>,
    /// The first cause is right, but the other of two is not named.
    half_missed_seeds: BTreeSet<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub hits: u64,
    pub of: u64,
}

impl Tally {
    pub fn add(&mut self, hit: bool) {
        (self.hits, self.of) = (self.hits + u64::from(hit), self.of + 1);
    }
}

impl Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} of {} ({})", self.hits, self.of, percent(self.hits as f64 / self.of as f64))
    }
}

/// A tally that remembers the seeds on which it missed.
#[derive(Clone, Debug, Default)]
pub struct Check {
    pub tally: Tally,
    pub missed_seeds: BTreeSet<u64>,
}

impl Check {
    pub fn add(&mut self, seed: u64, holds: bool) {
        self.tally.add(holds);
        self.missed_seeds.extend((!holds).then_some(seed));
    }
}

impl Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}; missed seeds: {}", self.tally, list(&self.missed_seeds))
    }
}

fn list(seeds: &BTreeSet<u64>) -> String {
    seeds.iter().map(u64::to_string).collect::<Vec<_>>().join(",")
}

/// A capture shows that something queues at a rate, and not what.
const LOOK_ALIKES: [Cause; 5] =
    [Cause::Core, Cause::Port, Cause::LanPort, Cause::Tcont, Cause::Shaper];

impl Score {
    /// For a source that sees only the packets, where `line` stands for all that look like it.
    pub fn add_from_the_ends(&mut self, case: &Case, causes: &[NamedCause]) {
        // Wi-Fi is among them only if the line is not laid to the ISP.
        let is_open = causes.iter().any(|it| it.cause == Cause::Line && it.who.is_none());
        let alike = case.planted.iter().filter(|it| match it.cause {
            Cause::Wifi => is_open,
            // It passes packets as evenly as a line of that rate.
            Cause::Shared => case.has_fair_share,
            cause => LOOK_ALIKES.contains(&cause),
        });
        let cause = alike.max_by_key(|it| it.may_lead).map_or(Cause::Line, |it| it.cause);
        let as_planted = |it: &NamedCause| match it.cause {
            Cause::Line => NamedCause { cause, ..it.clone() },
            _ => it.clone(),
        };
        let taken: Vec<NamedCause> = causes.iter().map(as_planted).collect();
        if case.accepts(&taken) {
            self.fair_shares.add(cause == Cause::Shared && !case.accepts(causes));
        }
        self.add(case, &taken);
    }

    /// `causes` are what the command said of `home.test`.
    pub fn add(&mut self, case: &Case, causes: &[NamedCause]) {
        let (is_right, leading) = (case.accepts(causes), Case::leading(causes));
        self.first.add(is_right);
        match &case.planted[..] {
            [] => self.false_alarms.add(causes.iter().any(|it| it.cause.is_fault())),
            [_] => {
                self.sure_of_single.add(leading.is_some_and(|it| it.confidence == Confidence::Sure))
            }
            two => {
                let both = two.iter().all(|one| causes.iter().any(|it| it.cause == one.cause));
                self.pairs.add(both);
                self.half_missed_seeds.extend((is_right && !both).then_some(case.seed));
            }
        }
        if let Some(leading) = leading {
            self.by_confidence.entry(leading.confidence).or_default().add(is_right);
        }
        let row = self
            .confusion
            .entry(case.planted.first().map_or(Cause::Line, |it| it.cause))
            .or_default();
        row.0.add(is_right);
        if !is_right {
            *row.1.entry(leading.map_or(Cause::Unknown, |it| it.cause)).or_default() += 1;
            self.missed_seeds.insert(case.seed);
        }
    }
}

impl Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut table = Table::new(["Planted", "Right", "Named in its place"]);
        for (cause, (right, others)) in &self.confusion {
            let others: Vec<String> =
                others.iter().map(|(it, count)| format!("{} {count}", it.name())).collect();
            table.row([cause.name().into(), right.to_string().into(), others.join(", ").into()]);
        }
        writeln!(f, "{table}\nFirst cause right: {}", self.first)?;
        if self.fair_shares.of > 0 {
            writeln!(f, "Of those, a fair share that is called `line`: {}", self.fair_shares)?;
        }
        writeln!(f, "Healthy lines given a fault: {}", self.false_alarms)?;
        writeln!(f, "Both of two faults named: {}", self.pairs)?;
        writeln!(f, "Single faults called `sure`: {}", self.sure_of_single)?;
        for (confidence, right) in self.by_confidence.iter().rev() {
            writeln!(f, "`{}` is right: {right}", confidence.name())?;
        }
        writeln!(f, "Missed seeds: {}", list(&self.missed_seeds))?;
        write!(f, "Seeds with one of two missed: {}", list(&self.half_missed_seeds))
    }
}
