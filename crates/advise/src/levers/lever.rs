//! One thing that can be changed, and the values to try.

use linelab_model::topology::Party;
use linelab_scenario::Override;

/// A queue in which packets wait for no longer than CoDel allows is held down.
pub const HELD_DOWN_S: f64 = 0.005;

#[derive(Clone, Debug)]
pub struct Lever {
    pub name: String,
    pub kind: Kind,
    /// It removes a cause, where others work around it.
    pub addresses_cause: bool,
    /// That cause holds the advised flow's goodput down.
    pub lifts_rate: bool,
    /// From the least change to the greatest.
    pub steps: Vec<Step>,
    /// For a shaper: the link whose queue it must keep short.
    pub holds_down: Option<String>,
    /// Its place among those proposed, the likeliest first.
    pub order: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Setting,
    /// It takes new equipment or a dearer plan.
    Purchase,
    /// Only some programs can do this.
    ParallelFlows,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub title: String,
    /// All of these must act.
    pub who: Vec<Party>,
    pub sets: Vec<Override>,
}

impl Lever {
    pub fn setting(name: impl Into<String>, steps: impl IntoIterator<Item = Step>) -> Self {
        let mut steps: Vec<Step> = steps.into_iter().filter(|it| !it.sets.is_empty()).collect();
        steps.dedup();
        let (name, kind) = (name.into(), Kind::Setting);
        let (addresses_cause, lifts_rate) = (false, false);
        Self { name, kind, addresses_cause, lifts_rate, steps, holds_down: None, order: 0 }
    }

    pub fn purchase(name: impl Into<String>, steps: impl IntoIterator<Item = Step>) -> Self {
        Self { kind: Kind::Purchase, ..Self::setting(name, steps) }
    }
}

impl Step {
    pub fn new(
        title: impl Into<String>,
        who: Party,
        sets: impl IntoIterator<Item = Override>,
    ) -> Self {
        Self { title: title.into(), who: vec![who], sets: sets.into_iter().collect() }
    }
}

/// Rounded up to two digits, as a person would set it.
pub fn round(value: f64) -> u64 {
    // A ladder's last value must not be rounded up for an error in its last bits.
    let value = (value * (1.0 - 1e-9)).ceil().max(1.0) as u64;
    let unit = 10u64.pow(value.ilog10().saturating_sub(1));
    value.div_ceil(unit).saturating_mul(unit)
}

/// Round values above `now` that rise evenly, in ratio, to `most`.
pub fn ladder(now: f64, most: f64) -> impl Iterator<Item = u64> + Clone {
    const MAX_STEPS: f64 = 16.0;
    const MIN_RATIO: f64 = 1.2;
    let range = most / now.max(1.0);
    let steps = (libm::log(range) / libm::log(MIN_RATIO)).ceil().clamp(0.0, MAX_STEPS);
    (1..=steps as u32)
        .map(move |step| round(now.max(1.0) * libm::pow(range, f64::from(step) / steps)))
}
