//! Takes the causes away one after another, the one that helps most first, until the line is full.

use linelab_diagnosis::thresholds::{CLEAR_GAIN, GAIN, NEARLY_ENOUGH, STREAM_LOSS};
use linelab_diagnosis::{Cause, Confidence, Evidence, Finding, Sign, Transport, diagnose};
use linelab_scenario::Override;

use crate::lifts::lift;
use crate::observed::Observed;
use crate::{Figures, Runner, Subject, Tested, Trial};

const MAX_ROUNDS: usize = 3;
/// In one round.
const MAX_SUSPECTS: usize = 3;

/// Every cause that matters, in order. A flow that fills its line costs no run, and none costs more
/// than 13. What the runner does not run is left as the evidence has it.
pub fn test(subject: &Subject, baseline: &Trial, runner: &dyn Runner) -> Vec<Tested> {
    Search { subject, copy: 0, runner }.causes(baseline)
}

pub struct Search<'a> {
    pub subject: &'a Subject,
    /// Which of the subject's transfers gives the evidence.
    pub copy: usize,
    pub runner: &'a dyn Runner,
}

/// The scenario with some causes lifted.
#[derive(Clone)]
struct State {
    lifts: Vec<Override>,
    evidence: Evidence,
    figures: Figures,
    /// What limits the rate there, and a queue that delays too much.
    limits: Vec<Tested>,
    delay: Option<Tested>,
    /// The sender sets the rate, so the flow can gain only by losing less.
    has_own_rate: bool,
}

enum Round {
    /// These causes, lifted together, lead to this state.
    Gained(Vec<Tested>, Box<State>),
    NoGain,
    NotRun,
}

impl Search<'_> {
    pub fn causes(&self, baseline: &Trial) -> Vec<Tested> {
        let Some(first) = self.state(Vec::new(), baseline) else { return Vec::new() };
        let (mut found, mut state) = (Vec::<Tested>::new(), first.clone());
        for round in 0..=MAX_ROUNDS {
            state.limits.retain(|it| !found.iter().any(|old| is_same(old, it)));
            let outcome =
                if round < MAX_ROUNDS { self.round(&state, round > 0) } else { Round::NotRun };
            match outcome {
                Round::Gained(gained, next) => {
                    // No lift tests these, so they keep the lead that the evidence gave them.
                    let is_senders = |it: &&Tested| {
                        matches!(it.finding.cause(), Cause::SlowStart | Cause::Application)
                    };
                    found.extend(state.limits.first().filter(is_senders).cloned());
                    found.extend(gained);
                    state = *next;
                    continue;
                }
                Round::NoGain => state.limits.retain(|it| it.lift.is_empty()),
                Round::NotRun => {}
            }
            // What the flow meets once its faults are gone is no cause of what it gets now.
            let is_pause = |it: &&Tested| it.finding.cause() == Cause::Application;
            let remains = |it: &Tested| match it.finding.cause() {
                _ if round == 0 => Some(it.clone()),
                Cause::Application => first.limits.iter().find(is_pause).cloned(),
                cause => (cause.is_fault() && it.finding.confidence > Confidence::Possible)
                    .then(|| it.clone()),
            };
            found.extend(state.limits.iter().filter_map(remains));
            break;
        }
        if found.is_empty() && !first.limits.is_empty() {
            found.push(Tested::untested(all_refuted(&first), Vec::new()));
        }
        found.extend(first.delay.clone().map(|delay| self.shorten_queue(delay, &first)));
        found
    }

    fn state(&self, lifts: Vec<Override>, trial: &Trial) -> Option<State> {
        let observed = Observed::of(&trial.scenario, &trial.runs[0]);
        let transfer = observed.copy_of(self.subject, self.copy)?;
        let evidence = observed.evidence(transfer);
        let findings = diagnose(&evidence);
        let has_own_rate = evidence.transport != Transport::Tcp
            || findings.first().is_some_and(|it| it.cause() == Cause::Application);
        let suspect = |finding: Finding| {
            let lift = lift(&observed, transfer, &finding);
            Tested { has_own_rate, ..Tested::untested(finding, lift) }
        };
        let mut limits: Vec<Tested> = findings.into_iter().map(suspect).collect();
        let delay = limits.pop_if(|it| it.finding.cause() == Cause::QueueDelay);
        // What waited behind a loss in the warm-up counts later, and can seem to beat every link.
        let links = evidence.path.iter().filter(|hop| hop.wait_s.is_some());
        let figures = Figures::of(self.subject, trial);
        let goodput_bps =
            links.filter_map(|hop| hop.capacity_bps).fold(figures.goodput_bps, f64::min);
        Some(State {
            lifts,
            figures: Figures { goodput_bps, ..figures },
            evidence,
            limits,
            delay,
            has_own_rate,
        })
    }

    /// `from` with each set of causes lifted as well.
    fn run(&self, from: &State, sets: &[&[Tested]]) -> Vec<Option<State>> {
        let variant = |set: &&[Tested]| {
            // Removals go last, so that no other lift sets a key of what is gone.
            let mut lifts: Vec<Override> =
                from.lifts.iter().chain(set.iter().flat_map(|it| &it.lift)).cloned().collect();
            lifts.sort_by_key(|it| it.value().is_empty());
            lifts
        };
        let variants: Vec<Vec<Override>> = sets.iter().map(variant).collect();
        let trials = self.runner.run(&variants);
        variants.into_iter().zip(trials).map(|(lifts, trial)| self.state(lifts, &trial?)).collect()
    }

    fn round(&self, state: &State, follows: bool) -> Round {
        let liftable = state.limits.iter().filter(|it| !it.lift.is_empty());
        let suspects: Vec<Tested> = liftable.take(MAX_SUSPECTS).cloned().collect();
        if suspects.is_empty() {
            return Round::NotRun;
        }
        let alone = self.run(state, &suspects.chunks(1).collect::<Vec<_>>());
        let gains: Vec<f64> =
            alone.iter().map(|it| it.as_ref().map_or(0.0, |it| gain(state, it))).collect();
        let most = gains.iter().copied().fold(0.0, f64::max);
        if alone[0].is_none() {
            return Round::NotRun;
        }
        if most >= GAIN {
            // Chance sets two runs a little apart, so the evidence's order decides between equals.
            let is_best = |&gain: &f64| gain >= GAIN && gain * GAIN.sqrt() >= most;
            let best = gains.iter().position(is_best).expect("the greatest is one");
            let has_rival = gains
                .iter()
                .enumerate()
                .any(|(at, &it)| at != best && it >= GAIN && it * CLEAR_GAIN > most);
            let next = alone[best].clone().expect("it gained");
            // Any cut in delay helps a window or a ramp, so if one was not tried, it may matter more.
            let is_untried = |it: &Tested| {
                matches!(
                    it.finding.cause(),
                    Cause::SlowStart | Cause::ReceiveWindow | Cause::SendBuffer
                ) && !suspects.iter().any(|tried| is_same(tried, it))
            };
            let has_rival = has_rival || next.limits.first().is_some_and(is_untried);
            let is_clear = most >= CLEAR_GAIN && !has_rival && alone.iter().all(Option::is_some);
            return confirmed(vec![suspects[best].clone()], next, is_clear, follows);
        }
        if alone.iter().any(Option::is_none) {
            return Round::NotRun;
        }

        // Two may bind together, and the second may show only once the first is gone.
        let revealed = alone[0].iter().flat_map(|it| &it.limits).filter(|it| !it.lift.is_empty());
        let second = revealed.chain(&suspects).find(|it| !is_same(it, &suspects[0]));
        let Some(pair) = second.map(|second| vec![suspects[0].clone(), second.clone()]) else {
            return Round::NoGain;
        };
        match self.run(state, &[&pair]).pop().flatten() {
            Some(next) if gain(state, &next) >= GAIN => {
                let is_clear = gain(state, &next) >= CLEAR_GAIN
                    && suspects.iter().any(|it| is_same(it, &pair[1]));
                confirmed(pair, next, is_clear, follows)
            }
            Some(_) => Round::NoGain,
            None => Round::NotRun,
        }
    }

    fn shorten_queue(&self, mut delay: Tested, baseline: &State) -> Tested {
        if delay.lift.is_empty() {
            return delay;
        }
        let lifted = self.run(baseline, &[std::slice::from_ref(&delay)]).pop().flatten();
        let lifted = lifted.map(|it| it.figures);
        let delays_s = lifted.and_then(|it| it.rtt_s).zip(baseline.figures.rtt_s);
        if delays_s.is_some_and(|(is, was)| GAIN * is > was) {
            // The queue only moves.
            delay.finding.confidence = delay.finding.confidence.min(Confidence::Likely);
        }
        Tested { lifted, ..delay }
    }
}

/// The factor by which goodput rose. A flow with a rate of its own also gains by losing less or,
/// if it is made of transfers, by ending them sooner.
fn gain(before: &State, after: &State) -> f64 {
    let (was, is) = (before.figures, after.figures);
    let of_goodput = is.goodput_bps / was.goodput_bps.max(1.0);
    let of_time = was.completion_s.zip(is.completion_s).map(|(was, is)| was / is);
    let of_loss = was.loss.zip(is.loss).map(|(was, is)| (was / is.max(STREAM_LOSS / 10.0)).sqrt());
    of_time.or(of_loss).filter(|_| before.has_own_rate).map_or(of_goodput, |it| it.max(of_goodput))
}

/// By role and not by name, which changes when a subscriber's copies go.
fn is_same(one: &Tested, other: &Tested) -> bool {
    let spot = |it: &Tested| it.finding.place.as_ref().map(|place| (place.role, place.direction));
    let cause = one.finding.cause();
    cause == other.finding.cause()
        && (spot(one) == spot(other) || matches!(cause, Cause::Shared | Cause::CompetingFlows))
}

fn confirmed(mut causes: Vec<Tested>, next: State, is_clear: bool, follows: bool) -> Round {
    let last = causes.len() - 1;
    for (index, cause) in causes.iter_mut().enumerate() {
        cause.finding.confidence = if is_clear { Confidence::Sure } else { Confidence::Likely };
        (cause.together, cause.follows) = (index < last, follows || index > 0);
    }
    causes[last].lifted = Some(next.figures);
    causes[last].next = next.limits.first().map(|it| it.finding.clone());
    causes[last].then_delays = next.delay.is_some();
    Round::Gained(causes, Box::new(next))
}

fn all_refuted(state: &State) -> Finding {
    let evidence = &state.evidence;
    match evidence.goodput_bps.zip(evidence.line_bps) {
        Some((goodput_bps, line_bps)) if goodput_bps >= NEARLY_ENOUGH * line_bps => {
            let mut places = evidence.path.iter().filter_map(|hop| hop.place.as_ref());
            let line = places.find(|place| place.role.is_some_and(|it| it.is_line()));
            Finding::new(
                Sign::Full { goodput_bps, line_bps: Some(line_bps) },
                line,
                Confidence::Likely,
            )
        }
        _ => Finding::unknown(
            "The flow gains nothing from lifting what the run points to. A longer run, or other \
             seeds, would show whether chance or its start holds it back.",
        ),
    }
}
