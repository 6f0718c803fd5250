//! From a scenario to its advice, step by step.

use linelab_model::config::{Scenario, Traffic};
use linelab_scenario::{Override, Source, name_as_step};

use crate::advice::{Advice, Change, FORMAT};
use crate::bench::{Bench, Lifter};
use crate::budget::{Budget, Method};
use crate::candidate::{Candidate, sets};
use crate::checkup::Checkup;
use crate::commands::{linux_commands, recipes};
use crate::confirm::{Confirmed, confirm};
use crate::entry::Entry;
use crate::error::{Error, RequestError};
use crate::levers::Kind;
use crate::outcome::Outcome;
use crate::request::{Options, Request};
use crate::require::{BadRequirement, Requirement};
use crate::search::{Found, Search};
use crate::trial::Trial;
use crate::workload::Workload;
use crate::{finding, timeline};

/// The shares of the budget at which the diagnosis ends, and a search whose finds must run again.
const DIAGNOSIS_SHARE: f64 = 0.35;
const SEARCH_SHARE: f64 = 0.7;
/// The fewest seeds that give a useful interval, and the runs that must fit to make room for them.
const SEEDS: u64 = 3;
const MIN_RUNS_FOR_SEEDS: usize = 24;
/// If two seeds' goodputs differ by less than this share, one stands for all.
const STEADY: f64 = 0.01;

pub fn advise(source: &Source, overrides: &[Override], options: Options) -> Result<Advice, Error> {
    advise_on(source, overrides, Request { options, ..Request::default() }).map_err(|error| {
        match error {
            RequestError::Advice(error) => error,
            RequestError::Requirement(_) => unreachable!("no requirement was stated"),
        }
    })
}

/// The same, toward stated goals or for one party.
pub fn advise_on(
    source: &Source,
    overrides: &[Override],
    request: Request,
) -> Result<Advice, RequestError> {
    let Request { options, requirements, who, timeline, go_on } = request;
    let scenario = source.resolve(overrides).map_err(Error::from)?;
    let mut stated = stated_goals(&scenario, requirements)?;
    let named: Vec<Entry> = stated.iter().map(|it| it.0.clone()).collect();
    let entry = Entry::choose(&scenario, options.flow, &named)?;
    // A transfer that ends within the warm-up has no goodput, however good the change.
    let no_warmup = entry.may_end_in_warmup(&scenario).then(|| Override::new("warmup", "0 s"));
    let base = [overrides, no_warmup.as_slice()].concat();
    let scenario = source.resolve(&base).map_err(Error::from)?;
    let explanation = linelab_explain::explain(&scenario);
    let workload = Workload::of(&scenario, &explanation);
    let bench = Bench {
        source,
        base: &base,
        budget: Budget::new(workload, options.budget, scenario.subscribers.len() > 1),
        with_tails: has_other_tcp(&scenario, &entry)
            || requirements.iter().any(Requirement::is_about_rtt_tail),
        on_run: options.on_run,
        go_on,
        done: Default::default(),
    };

    let (reported, quick) = (reported_method(&bench, &entry)?, bench.budget.for_search());
    let baseline = bench.trial(&[], &reported)?;
    check_values(&stated, &baseline)?;
    if stated.is_empty() {
        stated = stalling_videos(&entry, &baseline);
    }
    let lifter = Lifter { bench: &bench, method: &reported, share: DIAGNOSIS_SHARE };
    let tested = linelab_lift::test(&entry.subject(), &baseline.for_lifting(), &lifter);
    let checkup = Checkup::new(&entry, &baseline, &explanation, tested, &stated);

    let is_full_length = quick.shortening == reported.shortening;
    let is_rerun = !is_full_length || reported.seeds > 1;
    let on = |method: &Method, share| -> Result<Search, Error> {
        let trial = bench.trial(&[], method)?;
        let (baseline, method) = (Outcome::of(&checkup, &trial, trial.clone()), method.clone());
        Ok(Search {
            bench: &bench,
            checkup: &checkup,
            who,
            method,
            share,
            is_full_length,
            baseline,
        })
    };
    let Found { gains, tried, untried } = match checkup.calls_for_change(&baseline) {
        true => on(&quick, if is_rerun { SEARCH_SHARE } else { 1.0 })?.run(),
        false => Found::default(),
    };
    let confirmed = confirm(on(&reported, 1.0)?, is_rerun, gains)?;
    // A change whose run was interrupted would pass for one that gains nothing.
    bench.check_not_stopped()?;

    let Confirmed { baseline, gains, in_doubt, left_out } = confirmed;
    let (baseline, index) = (&baseline.trial, entry.locate(&scenario).index);
    let all = || gains.iter().chain(&in_doubt).chain(&left_out);
    let no_gain = tried.into_iter().filter(|name| all().all(|it| !it.names().contains(&**name)));
    let after = gains.first().map(|it| &it.outcome.trial);
    let (runs, segments) = bench.work();
    let mut advice = Advice {
        format: FORMAT,
        flow: entry.name(),
        finding: String::new(),
        causes: checkup.causes(baseline),
        limit: explanation.flows[index].limit,
        healthy: !checkup.calls_for_change(baseline) && !checkup.is_too_quiet,
        requirements: checkup.verdicts(baseline),
        available_bps: checkup.open_bps,
        rtt_idle_s: checkup.idle_s[&entry],
        baseline: baseline.of(&entry).figures(),
        changes: gains.iter().map(|it| change(&bench, &checkup, it, &gains)).collect(),
        no_gain: no_gain.collect(),
        in_doubt: in_doubt.iter().map(Candidate::title).collect(),
        unconfirmed: left_out.iter().map(Candidate::title).collect(),
        untried,
        shortened: no_warmup.iter().chain(&reported.shortening).map(Override::to_string).collect(),
        runs,
        segments,
        proof: None,
        timeline: timeline
            .then(|| timeline::figure(&bench, &checkup, baseline, after))
            .transpose()?,
    };
    advice.finding = finding::words(&advice, &checkup, baseline, who);
    Ok(advice)
}

/// Each requirement, with the first entry that it names.
fn stated_goals(
    scenario: &Scenario,
    requirements: &[Requirement],
) -> Result<Vec<(Entry, Requirement)>, BadRequirement> {
    let flows: Vec<_> = scenario.flows().collect();
    let with_entry = |requirement: &Requirement| {
        let (subscriber, flow) = flows[requirement.flows(scenario)?[0]];
        Ok((Entry::of(subscriber, flow), requirement.clone()))
    };
    requirements.iter().map(with_entry).collect()
}

/// A video that stalls is not healthy, though it fills its line. So that it should not is a goal.
fn stalling_videos(entry: &Entry, baseline: &Trial) -> Vec<(Entry, Requirement)> {
    let scenario = &*baseline.scenario;
    let goal = |it: Entry| {
        let (home, flow) = (name_as_step(&it.subscriber), name_as_step(&it.flow));
        let goal: Requirement = format!("{home}.{flow}.stall_s<=0s").parse().ok()?;
        let stalls = baseline.verdict(&goal).value > Some(0.0);
        stalls.then_some((it, goal))
    };
    [entry.clone()].into_iter().chain(entry.siblings(scenario)).filter_map(goal).collect()
}

/// Refuses a key that a flow of this type never has, such as a ping's goodput.
fn check_values(stated: &[(Entry, Requirement)], baseline: &Trial) -> Result<(), BadRequirement> {
    for (entry, requirement) in stated {
        let verdict = baseline.verdict(requirement);
        let may_come = requirement.suits(entry.locate(&baseline.scenario).flow)
            || baseline.of(entry).latency_s().is_none();
        if verdict.value.is_none() && !may_come {
            let message = format!("a flow of this type has no `{}`", requirement.key);
            return Err(requirement.refusal(message));
        }
    }
    Ok(())
}

fn has_other_tcp(scenario: &Scenario, entry: &Entry) -> bool {
    let mut others = scenario.flows().filter(|it| Entry::of(it.0, it.1) != *entry);
    others.any(|it| matches!(it.1.traffic, Traffic::Tcp { .. }))
}

/// Several seeds where they fit, and two of them show that chance plays a part.
fn reported_method(bench: &Bench, entry: &Entry) -> Result<Method, Error> {
    let method = bench.budget.reported();
    if bench.room(1.0, &method) < MIN_RUNS_FOR_SEEDS {
        return Ok(method);
    }
    let look = bench.trial(&[], &method.on_seeds(2))?;
    let goodputs = &look.of(entry).goodputs;
    let is_steady = (goodputs[0] - goodputs[1]).abs() <= STEADY * goodputs[0];
    Ok(if is_steady { method } else { method.on_seeds(SEEDS) })
}

/// As it is reported, among `all` the changes.
fn change(bench: &Bench, checkup: &Checkup, candidate: &Candidate, all: &[Candidate]) -> Change {
    let Candidate { parts, outcome } = candidate;
    let between = |from: usize, to: usize| {
        let [before, after] = [from, to].map(|count| bench.resolve(&sets(&parts[..count])).ok());
        before.zip(after).map_or_else(Vec::new, |(before, after)| {
            recipes(&before, &after, checkup.entry.locate(&before).subscriber_index)
        })
    };
    let recipes = between(0, parts.len());
    let without_commands = parts.iter().enumerate().filter(|it| between(it.0, it.0 + 1).is_empty());
    let rtt_s = |it: &Candidate| it.outcome.trial.of(&checkup.entry).rtt_s.unwrap_or(f64::INFINITY);
    Change {
        title: candidate.title(),
        set: sets(&candidate.parts).iter().map(Override::to_string).collect(),
        figures: outcome.trial.of(&checkup.entry).figures(),
        delay_rank: 1 + all.iter().filter(|other| rtt_s(other) < rtt_s(candidate)).count(),
        addresses_cause: candidate.addresses_cause(),
        who: candidate.who(),
        commands: linux_commands(&recipes),
        recipes,
        without_commands: without_commands.map(|it| it.1.step().title.clone()).collect(),
        others: outcome.effects.iter().map(|it| it.1.clone()).collect(),
        purchase: candidate.has(Kind::Purchase),
        single_flow: !candidate.has(Kind::ParallelFlows),
        next_limit: outcome.limit.as_ref().map(|it| it.named()),
        requirements: checkup.verdicts(&outcome.trial),
    }
}
