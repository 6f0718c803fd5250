//! What `advise` finds. These types are the JSON of `linelab advise`.

use linelab_explain::Limit;
use linelab_model::cause::NamedCause;
pub use linelab_model::topology::Party;
use linelab_page::Figure;
use serde::Serialize;

use crate::commands::Recipe;
use crate::proof::Proof;
use crate::require::Verdict;

/// The version of the JSON layout. It rises only when old documents would be misread.
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Advice {
    pub format: u32,
    /// The flows that the advice is for, by their names in the file: `home.download`.
    pub flow: String,
    /// The state of the line and the first thing to do, in plain sentences.
    pub finding: String,
    /// Most important first: the flow's own, then what only the subscriber's other flows suffer from.
    pub causes: Vec<NamedCause>,
    /// The kind of limit nearest to the first cause.
    pub limit: Option<Limit>,
    /// None of the subscriber's flows has a fault, and every requirement holds.
    pub healthy: bool,
    /// As things are.
    pub requirements: Vec<Verdict>,
    /// The flows' fair share of their line, or of a policer's rate if its bucket is the fault.
    pub available_bps: f64,
    pub rtt_idle_s: f64,
    pub baseline: Figures,
    /// Best first.
    pub changes: Vec<Change>,
    /// Changes that were simulated, and gained nothing.
    pub no_gain: Vec<String>,
    /// Changes that gained on average, but within the spread of the seeds that the budget allowed.
    pub in_doubt: Vec<String>,
    /// Changes that gained in the search, and that the budget did not allow to run again.
    pub unconfirmed: Vec<String>,
    /// Changes that might help, and that the budget did not allow to try.
    pub untried: Vec<String>,
    /// The `--set` pairs that cut the runs behind these figures short; empty if none did.
    pub shortened: Vec<String>,
    /// Runs that were simulated in all, and the TCP segments that they delivered.
    pub runs: u64,
    pub segments: u64,
    /// The first change on real Linux, if that was asked for.
    pub proof: Option<Proof>,
    /// The flows over time, before and after the first change, if that was asked for.
    #[serde(skip)]
    pub timeline: Option<Figure>,
}

/// Means over seeds.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Figures {
    /// Of the flows together, for each subscriber.
    pub goodput_bps: f64,
    /// Their mean RTT. NaN, and `null` in JSON, if no round trip was measured.
    pub rtt_loaded_s: f64,
    /// Of transfers that repeat, the mean time that each takes.
    pub completion_s: Option<f64>,
    pub seeds: u64,
    /// Half the width of the goodput's 95% interval.
    pub goodput_margin_bps: Option<f64>,
    /// The goodput on the scenario's own seed, which one run gives again.
    pub rerun_bps: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    pub title: String,
    /// `KEY=VALUE` for each `--set`.
    pub set: Vec<String>,
    #[serde(flatten)]
    pub figures: Figures,
    /// Its place if the changes are ordered by `rtt_loaded_s`, from 1.
    pub delay_rank: usize,
    /// It removes the cause, where other changes work around it.
    pub addresses_cause: bool,
    /// All of these must act.
    pub who: Vec<Party>,
    /// What `recipes` apply on Linux.
    pub commands: Vec<String>,
    /// The commands for each machine, with the way back.
    pub recipes: Vec<Recipe>,
    /// The titles of its parts that no command makes.
    pub without_commands: Vec<String>,
    /// The other flows whose goodput, delay or loss it moves.
    pub others: Vec<Effect>,
    /// It takes new equipment or a dearer plan.
    pub purchase: bool,
    /// It does not rest on opening more connections.
    pub single_flow: bool,
    /// What the flow meets once the change is made.
    pub next_limit: Option<NamedCause>,
    pub requirements: Vec<Verdict>,
}

/// Goodput is that of the flow's copies at one subscriber together, and zero for a ping.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Effect {
    pub flow: String,
    pub baseline_bps: f64,
    pub goodput_bps: f64,
    pub baseline_rtt_p95_s: Option<f64>,
    pub rtt_p95_s: Option<f64>,
    /// UDP's, one way.
    pub baseline_delay_p95_s: Option<f64>,
    pub delay_p95_s: Option<f64>,
    pub baseline_loss: Option<f64>,
    pub loss: Option<f64>,
    /// In what it is harmed.
    pub harms: Vec<Harm>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Harm {
    Goodput,
    Delay,
    Loss,
}

impl PartialEq for Figures {
    fn eq(&self, other: &Self) -> bool {
        let fields = |it: &Self| (it.goodput_bps, it.rtt_s(), it.seeds, it.goodput_margin_bps);
        fields(self) == fields(other)
            && (self.completion_s, self.rerun_bps) == (other.completion_s, other.rerun_bps)
    }
}

impl Figures {
    pub fn rtt_s(&self) -> Option<f64> {
        Some(self.rtt_loaded_s).filter(|rtt| !rtt.is_nan())
    }
}

impl Effect {
    /// The 95th percentile of the RTT or of UDP's delay, before and after.
    pub fn latencies_s(&self) -> Option<(f64, f64)> {
        let delays = self.baseline_delay_p95_s.zip(self.delay_p95_s);
        self.baseline_rtt_p95_s.zip(self.rtt_p95_s).or(delays)
    }
}
