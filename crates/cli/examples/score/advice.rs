//! The first change that `advise` gives, run again and set against lifting what was planted.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::Arc;

use linelab::advise::Change;
use linelab::page::Table;
use linelab_advise::require::fill_in_rtt_tails;
use linelab_faults::{Case, Check, Tally};
use linelab_lift::{Figures, Trial};
use linelab_model::cause::Cause;

use crate::Scorer;
use crate::line::{Command, Line};

/// Of the gain from lifting.
const REACH: f64 = 0.9;
/// A cure of delay alone may cost the rest of the goodput.
const KEPT_GOODPUT: f64 = 0.8;
const MAX_RTT_RISE: f64 = 1.2;
const MAX_RERUN_ERROR: f64 = 0.1;

#[derive(Default)]
pub struct Cures {
    /// By the leading fault.
    reached: BTreeMap<Cause, Tally>,
    reaches: Check,
    announces: Check,
    /// With every `--set` that is printed, against the figure that is printed for one run.
    repeats: Check,
    /// At full length, against the table's mean over seeds.
    is_near_mean: Tally,
}

/// The other faults are what the subscriber sends, so lifting them changes the task, not the line.
pub fn is_curable(case: &Case) -> bool {
    let is_task = |it| matches!(it, Cause::Application | Cause::SlowStart | Cause::CompetingFlows);
    !case.planted.is_empty() && !case.planted.iter().any(|it| is_task(it.cause))
}

fn run(case: &Case, sets: &[String]) -> Trial {
    let sets: Vec<_> = sets.iter().map(|set| set.parse().expect("advice can be pasted")).collect();
    let scenario = case.source().resolve(&sets).expect("advice can be pasted");
    let options = linelab_sim::Options { traces: true, ..Default::default() };
    let run = linelab_sim::run_with(&scenario, options).expect("advice can be run");
    Trial { runs: vec![Arc::new(fill_in_rtt_tails(&scenario, run))], scenario: Arc::new(scenario) }
}

fn reaches(case: &Case, after: Figures) -> bool {
    let Case { baseline, lifted, .. } = case;
    let is_delay = |it: &linelab_faults::Planted| it.cause == Cause::QueueDelay;
    let least_bps = match case.planted.iter().all(is_delay) {
        true => KEPT_GOODPUT * lifted.goodput_bps,
        false => baseline.goodput_bps + REACH * (lifted.goodput_bps - baseline.goodput_bps),
    };
    let [was, goal, now] = [*baseline, *lifted, after].map(|it| it.rtt_s.unwrap_or(f64::NAN));
    after.goodput_bps >= least_bps
        && (!case.planted.iter().any(is_delay) || was - now >= REACH * (was - goal))
}

/// Of each entry, by its name, the mean over its copies.
fn rtts_p95_s(trial: &Trial) -> BTreeMap<String, f64> {
    let flows: Vec<_> = trial.scenario.flows().collect();
    let of_entry = |copies: Vec<usize>| {
        let (subscriber, flow) = flows[copies[0]];
        let rtts = copies.iter().filter_map(|&copy| trial.runs[0].flows[copy].rtt_p95_s);
        Some((format!("{}.{}", subscriber.group, flow.group), linelab_sim::averages::mean(rtts)?))
    };
    trial.scenario.flow_entries().into_iter().filter_map(of_entry).collect()
}

fn announces(change: &Change, before: &Trial, after: &Trial) -> bool {
    let (was, said) = (rtts_p95_s(before), change.costs().concat());
    rtts_p95_s(after).into_iter().filter(|it| it.0 != "home.test").all(|(name, now)| {
        let rose = was.get(&name).is_some_and(|was| now > MAX_RTT_RISE * was);
        !rose
            || said
                .split(&format!("`{name}`"))
                .skip(1)
                .any(|rest| rest.split('`').next().is_some_and(|its| its.contains("delay rises")))
    })
}

impl Scorer for Cures {
    fn asks(&self) -> Vec<Command> {
        vec![Command::Advise]
    }

    fn add(&mut self, line: &Line) {
        let case = &line.case;
        let mut has_reached = false;
        if let Some((first, cut)) =
            line.advice().and_then(|it| Some((it.changes.first()?, &it.shortened)))
        {
            let after = run(case, &first.set);
            let figures = Figures::of(&Case::subject(), &after);
            let error = figures.goodput_bps / first.figures.goodput_bps - 1.0;
            self.is_near_mean.add(error.abs() <= MAX_RERUN_ERROR);
            let as_printed = match cut.is_empty() {
                true => figures,
                false => Figures::of(&Case::subject(), &run(case, &[&first.set[..], cut].concat())),
            };
            let error = as_printed.goodput_bps / first.figures.rerun_bps - 1.0;
            self.repeats.add(case.seed, error.abs() <= MAX_RERUN_ERROR);
            let is_alone = after.scenario.flow_entries().len() == 1;
            self.announces.add(case.seed, is_alone || announces(first, &run(case, &[]), &after));
            has_reached = reaches(case, figures);
        }
        if is_curable(case) {
            self.reaches.add(case.seed, has_reached);
            self.reached.entry(case.planted[0].cause).or_default().add(has_reached);
        }
    }
}

impl Display for Cures {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut table = Table::new(["Planted", "Reaches 90% of the gain"]);
        for (cause, tally) in &self.reached {
            table.row([cause.name().into(), tally.to_string().into()]);
        }
        write!(f, "{table}")?;
        for (what, check) in [
            ("Reaches 90% of the gain", &self.reaches),
            ("Raises no other flow's RTT unannounced", &self.announces),
            ("A rerun agrees within 10%", &self.repeats),
        ] {
            write!(f, "\n{what}: {check}")?;
        }
        write!(f, "\nAt full length, it is within 10% of the mean: {}", self.is_near_mean)
    }
}
