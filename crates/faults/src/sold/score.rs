//! How often a test's verdicts, causes and framing are the true ones.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use linelab_measure::{Layer, Measurement, Ruling, Verdict};
use linelab_model::cause::Cause;
use linelab_model::config::AccessKind::{Dsl, Link};
use linelab_model::config::Direction;
use linelab_model::framing::Coding;
use linelab_page::Table;
use linelab_scenario::Override;

use super::{FULL_LINE, Sold};
use crate::draft::{rate, time, word};
use crate::line::DEFAULT_PIPE_BYTES;
use crate::{Check, Tally};

/// A flow that gets this share of what the line allows has not been harmed by a fault.
const UNHARMED: f64 = 0.85;
const MAX_OVERHEAD_ERROR_BYTES: u32 = 2;

#[derive(Default)]
pub struct Verdicts {
    /// Of the directions that are `met` or `missed`.
    pub right: Check,
    /// Of the directions that are `missed`: only the neighbours or the terminal's buffer keep them short.
    pub withheld: Tally,
    /// Of the lines with a steady rate and no other traffic.
    pub conclusive: Check,
    /// Of those, the ones that are tested by cable. Over Wi-Fi, no shortfall is a verdict.
    pub conclusive_by_cable: Tally,
    /// Of those, the ones on which nothing hides the line's rate from a test.
    pub conclusive_in_sight: Check,
    pub first_cause: Check,
    /// Of the directions that have none.
    pub no_policer: Check,
    /// Of the tests at up to 100 ms.
    pub in_time: Check,
    /// How often each kind gets a verdict, and its cause.
    kinds: BTreeMap<&'static str, [Tally; 2]>,
}

#[derive(Default)]
pub struct Overheads {
    pub found: Check,
    /// Of those found.
    pub right: Check,
}

impl Sold {
    /// A line is not failed if it holds the figure in IP packets, or was sold by its sync rate.
    fn bears_out(&self, way: Direction, ruling: &Ruling) -> bool {
        let ([least_bps, most_bps], share) = (self.truth(way).bps, self.ip_share());
        let is_sync_rate = most_bps >= ruling.contract_bps && !self.is_policed(way);
        match (ruling.verdict, ruling.layer) {
            (Verdict::Met, Some(Layer::Line)) => least_bps >= ruling.required_bps,
            (Verdict::Met, _) => least_bps * share >= ruling.required_bps,
            _ => most_bps * share < ruling.required_bps && !is_sync_rate,
        }
    }

    /// Whether the neighbours, or the terminal's buffer, leave UDP at the line's full rate less than
    /// the figure. The ISP then fails the contract, though the line itself would hold it.
    fn is_withheld(&self, way: Direction, ruling: &Ruling) -> bool {
        let seconds = match self.truth(way).causes {
            [Cause::Buffer]
                if way == Direction::Up && !matches!(self.scenario().access.kind, Link | Dsl) =>
            {
                2.0
            }
            _ if self.scenario().subscribers.len() > 1 => 20.0,
            _ => return false,
        };
        let (direction, bps) = (word(way.name()), rate(self.truth(way).bps[1]));
        let flood = format!("[{{ type = \"udp\", direction = {direction}, rate = {bps} }}]");
        let sets = [
            Override::new("duration", time(seconds)),
            Override::new("subscriber.home.flow", flood),
        ];
        let scenario = self.source().resolve(&sets).expect("any line can take a flow");
        let [mtu, headers] = [scenario.tcp.mtu, scenario.core.ip.udp_header_bytes()].map(f64::from);
        let results = linelab_sim::run(&scenario).expect("a run with a duration ends");
        results.flows[0].goodput_bps.unwrap_or(0.0) * mtu / (mtu - headers) < ruling.required_bps
    }

    fn accepts_cause(&self, result: &Measurement) -> bool {
        let (truth, Some(way)) = (self.truth(self.way), result.way(self.way)) else { return false };
        let causes = || way.causes.iter().map(|it| it.cause);
        let Some(first) = causes().next() else { return false };
        let is_full = way.first_estimate_bps >= Some(UNHARMED * truth.bps[1] * self.ip_share());
        let is_far = truth.bps[1] * self.rtt_s / 8.0 > DEFAULT_PIPE_BYTES;
        match truth.causes {
            // Linux's own windows are a fault of so long a pipe.
            [Cause::Line | Cause::Buffer | Cause::Loss, ..]
                if is_far && matches!(first, Cause::SendBuffer | Cause::ReceiveWindow) =>
            {
                true
            }
            [Cause::QueueDelay] => causes().any(|it| it == Cause::QueueDelay),
            // These matter only if the test's own flow felt them.
            [Cause::Buffer | Cause::Loss | Cause::ReceiveWindow] if is_full => {
                truth.causes.contains(&first) || FULL_LINE.contains(&first)
            }
            right => right.contains(&first),
        }
    }
}

impl Verdicts {
    pub fn add(&mut self, sold: &Sold, result: &Measurement) {
        for (way, ruling) in result.contract.iter().flat_map(|it| it.rulings()) {
            if ruling.verdict == Verdict::Inconclusive {
                continue;
            }
            let (is_missed, holds) =
                (ruling.verdict == Verdict::Missed, sold.bears_out(way, ruling));
            let is_withheld = is_missed && !holds && sold.is_withheld(way, ruling);
            self.right.add(sold.seed, holds || is_withheld);
            if is_missed {
                self.withheld.add(is_withheld);
            }
        }
        for (_, way) in result.ways().filter(|it| !sold.truth(it.0).has_policer) {
            let is_named = way.causes.iter().any(|it| it.cause == Cause::Policer);
            self.no_policer.add(sold.seed, way.policer.is_none() && !is_named);
        }
        if sold.rtt_s <= 0.1 {
            self.in_time.add(sold.seed, result.duration_s <= 60.0);
        }
        let is_conclusive = result.verdict != Some(Verdict::Inconclusive);
        self.count(sold, is_conclusive, sold.accepts_cause(result));
    }

    /// A test that ended in an error has neither a verdict nor a cause.
    pub fn add_failure(&mut self, sold: &Sold) {
        self.count(sold, false, false);
    }

    fn count(&mut self, sold: &Sold, is_conclusive: bool, is_right: bool) {
        if sold.is_steady() {
            self.conclusive.add(sold.seed, is_conclusive);
            if sold.scenario().subscribers[0].lan.wifi.is_none() {
                self.conclusive_by_cable.add(is_conclusive);
            }
            if !sold.is_hidden {
                self.conclusive_in_sight.add(sold.seed, is_conclusive);
            }
        }
        self.first_cause.add(sold.seed, is_right);
        let [conclusive, first_cause] = self.kinds.entry(sold.kind).or_default();
        conclusive.add(is_conclusive);
        first_cause.add(is_right);
    }
}

impl Display for Verdicts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut table = Table::new(["Kind", "Has a verdict", "First cause right"]);
        for (&kind, [conclusive, cause]) in &self.kinds {
            table.row([kind.into(), conclusive.to_string().into(), cause.to_string().into()]);
        }
        writeln!(f, "{table}\n`met` or `missed` is right: {}", self.right)?;
        writeln!(
            f,
            "`missed` through the neighbours or a terminal's buffer alone: {}",
            self.withheld
        )?;
        writeln!(f, "Steady lines with a verdict: {}", self.conclusive.tally)?;
        writeln!(f, "Those that are tested by cable: {}", self.conclusive_by_cable)?;
        writeln!(f, "Those that a test can fill: {}", self.conclusive_in_sight)?;
        writeln!(f, "First cause right: {}", self.first_cause)?;
        writeln!(f, "Over within 60 s, at up to 100 ms: {}", self.in_time)?;
        write!(f, "No policer where there is none: {}", self.no_policer)
    }
}

impl Overheads {
    /// A policer counts no framing.
    pub fn applies(sold: &Sold) -> bool {
        sold.is_steady() && !sold.is_hidden && !sold.is_policed(sold.way)
    }

    pub fn add(&mut self, sold: &Sold, result: &Measurement) {
        self.found.add(sold.seed, result.overhead.is_some());
        if let Some(found) = result.overhead {
            let framing = sold.framing();
            let bytes: u32 = framing.parts.iter().map(|part| part.1).sum();
            let is_near = found.bytes.abs_diff(bytes) <= MAX_OVERHEAD_ERROR_BYTES;
            let is_atm = [found.coding, framing.coding].map(|it| it == Coding::Atm);
            self.right.add(sold.seed, is_near && is_atm[0] == is_atm[1]);
        }
    }
}

impl Display for Overheads {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Found: {}\nWithin 2 B, and right about ATM: {}", self.found, self.right)
    }
}
