//! What a search found. These types are the JSON of `linelab plan`.

use linelab_advise::require::{Requirement, Verdict};
use linelab_explain::{FlowCeiling, Limit};
use linelab_model::config::FlowKind;
use linelab_page::format::{counted, printable};
use linelab_scenario::{Amount, Unit};
use serde::{Serialize, Serializer};

use crate::search::Found;
use crate::trial::Trial;
use crate::{FORMAT, Planner};

#[derive(Clone, Debug, Serialize)]
pub struct Answer {
    pub format: u32,
    pub version: String,
    pub key: String,
    /// The furthest at which every requirement holds. Absent if even the start fails.
    pub value: Option<Value>,
    pub finding: String,
    /// The end of the range itself holds, so the edge lies beyond it.
    pub holds_to_end: bool,
    /// No value that holds lies beyond one that clearly fails.
    pub monotonic: bool,
    /// The answer's uncertainty: the nearest values that hold, and that fail, by more than the noise.
    pub surely_holds: Option<Value>,
    pub surely_fails: Option<Value>,
    /// The requirement that the next value misses by most.
    pub fails_first: Option<String>,
    /// Further sentences on all of these.
    pub notes: Vec<String>,
    /// From the start of the range to its end.
    pub tried: Vec<Tried>,
    /// The runs that the folder did not hold already.
    pub computed: usize,
    #[serde(skip)]
    pub(crate) requirements: Vec<Requirement>,
    /// The scenario's name, and the changes to it.
    #[serde(skip)]
    pub(crate) origin: (String, Vec<String>),
}

/// In JSON, a count or a number in SI units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Value(pub Amount);

#[derive(Clone, Debug, Serialize)]
pub struct Tried {
    pub value: Value,
    pub holds: bool,
    pub seeds: usize,
    pub requirements: Vec<Verdict>,
    /// For each of them, half the width of its 95% interval.
    pub margins: Vec<Option<f64>>,
    /// Why the value makes no scenario.
    pub invalid: Option<String>,
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.0.unit {
            Unit::Whole | Unit::Packets | Unit::Size => to.serialize_u64(self.0.value as u64),
            _ => to.serialize_f64(self.0.value),
        }
    }
}

impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0.text())
    }
}

impl Tried {
    fn new(value: Value, trial: &Trial, requirements: &[Requirement]) -> Self {
        let numbered = || requirements.iter().enumerate();
        Self {
            value,
            holds: trial.holds(requirements),
            seeds: trial.samples.len(),
            requirements: numbered().map(|(at, it)| it.verdict(trial.value(at, it))).collect(),
            margins: numbered().map(|(at, it)| trial.margin(at, it)).collect(),
            invalid: trial.invalid.clone(),
        }
    }

    fn worst(&self, requirements: &[Requirement]) -> Option<&Verdict> {
        let nearness = |(verdict, it): &(&Verdict, &Requirement)| {
            verdict.value.map_or(0.0, |value| it.bound.nearness(value))
        };
        let failing = self.requirements.iter().zip(requirements).filter(|it| !it.0.holds);
        let worst = failing.min_by(|one, other| nearness(one).total_cmp(&nearness(other)));
        worst.filter(|_| self.invalid.is_none()).map(|it| it.0)
    }

    fn failure(&self, requirements: &[Requirement]) -> String {
        match self.worst(requirements) {
            Some(it) => format!("`{}` fails, with {}", printable(&it.requirement), it.shown),
            None => {
                format!("there is no such scenario ({})", self.invalid.as_deref().unwrap_or(""))
            }
        }
    }
}

impl Answer {
    pub(crate) fn new(planner: &Planner, found: &Found, computed: usize) -> Self {
        let (Found { trials, edge, clear }, requirements) = (found, &planner.question.requirements);
        let at = |place: usize| Value(planner.scale.amount(place));
        let tried = |place: usize| Tried::new(at(place), &trials[&place], requirements);
        let holds = |place: &usize| trials[place].holds(requirements);
        let next = trials.range(edge.map_or(0, |edge| edge + 1)..).next().map(|it| tried(*it.0));
        let furthest = edge.or(trials.keys().copied().rfind(holds));
        // Close to the edge, a failure before a success is the seeds' noise.
        let is_gap = |place: &usize| {
            let is_far = edge.is_none() || Some(*place) < clear[0];
            let is_clear = trials[place].clear_verdict(requirements) == Some(false);
            !holds(place) && Some(*place) < furthest && (is_clear || is_far)
        };
        let gap = trials.keys().copied().find(is_gap);
        let key = printable(&planner.question.key);
        let finding = match (edge, &next) {
            (Some(edge), Some(_)) => {
                format!("Every requirement holds as far as {key} = {}.", at(*edge))
            }
            (Some(edge), None) => format!(
                "Every requirement still holds at the end of the range, {key} = {}.",
                at(*edge)
            ),
            (None, _) => {
                format!("Even at the start of the range, {key} = {}, a requirement fails.", at(0))
            }
        };
        let mut notes = Vec::new();
        notes.extend(
            next.iter().map(|it| format!("At {}, {}.", it.value, it.failure(requirements))),
        );
        notes.extend(gap.zip(furthest).map(|(gap, furthest)| match edge {
            Some(_) => format!(
                "The answer is not monotonic: on the way there, at {}, {}.",
                at(gap),
                tried(gap).failure(requirements)
            ),
            None => format!(
                "All hold at {}, though. To search from that side, swap `from` and `to`.",
                at(furthest)
            ),
        }));
        notes.extend(
            edge.map(|edge| {
                uncertainty(&trials[&edge], clear.map(|it| it.map(at)), next.is_some())
            }),
        );
        notes.extend(edge.and_then(|edge| overload(planner, edge)));
        let changes = planner.overrides.iter().map(|set| format!("--set {set}")).collect();
        Self {
            format: FORMAT,
            version: linelab_sim::VERSION.into(),
            key: planner.question.key.clone(),
            value: edge.map(at),
            finding,
            holds_to_end: edge.is_some() && next.is_none(),
            monotonic: gap.is_none(),
            surely_holds: clear[0].map(at),
            surely_fails: clear[1].map(at),
            fails_first: next
                .as_ref()
                .and_then(|it| Some(it.worst(requirements)?.requirement.clone())),
            notes,
            tried: trials.keys().copied().map(tried).collect(),
            computed,
            requirements: requirements.clone(),
            origin: (planner.source.name().into(), changes),
        }
    }
}

/// A queue that is still growing when the run ends has dropped nothing yet.
fn overload(planner: &Planner, place: usize) -> Option<String> {
    let scenario = planner.source.resolve(&planner.changes(place)).ok()?;
    let flows = linelab_explain::explain(&scenario).flows;
    let is_over = |it: &&FlowCeiling| {
        it.kind == FlowKind::Udp && matches!(it.limit, Some(Limit::Line | Limit::Core))
    };
    let flow = flows.iter().find(is_over)?;
    Some(format!(
        "There {}.{} already offers more than its path carries. A queue can hide that for a while: \
         check with a longer `duration`.",
        printable(&flow.subscriber),
        printable(&flow.name)
    ))
}

fn uncertainty(edge: &Trial, clear: [Option<Value>; 2], has_next: bool) -> String {
    let seeds = counted(edge.samples.len() as u64, "seed");
    if edge.are_all_alike() {
        return format!("All {seeds} give the same figures there.");
    }
    let range = match (clear, has_next) {
        ([Some(holds), Some(fails)], _) => {
            format!("they clearly hold at {holds}, and clearly fail at {fails}")
        }
        ([Some(holds), None], false) => format!("they clearly hold at {holds}"),
        ([Some(holds), None], true) => format!(
            "they clearly hold at {holds}, but no value near it clearly fails; more `seeds` would tell"
        ),
        ([None, _], _) => {
            "no value near it holds by more than the noise; more `seeds` would tell".into()
        }
    };
    format!("That is on {seeds}. Allowing for other seeds, {range}.")
}
