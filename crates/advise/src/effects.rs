//! What a change does to the other flows, the neighbours' too.

use linelab_diagnosis::thresholds::is_bloated;

use crate::advice::{Effect, Harm};
use crate::checkup::Checkup;
use crate::entry::Entry;
use crate::needs::{harmful_loss, is_flood};
use crate::trial::{Reading, Trial};

/// A figure that changes by less than this share has not moved.
const MOVED: f64 = 0.05;
/// The share of its goodput whose loss harms one of the subscriber's flows, and a neighbour's.
const OWN_GOODPUT_HARM: f64 = 0.25;
const NEIGHBOUR_GOODPUT_HARM: f64 = 0.1;
/// A delay that grows by this factor harms, if it grows by enough to notice.
const DELAY_HARM: f64 = 1.2;
const MIN_DELAY_HARM_S: f64 = 0.001;
/// From this factor on it is mentioned, since another seed may take it past the other.
const DELAY_NOTICED: f64 = 1.1;

/// For each flow that moves.
pub fn effects(checkup: &Checkup, before: &Trial, after: &Trial) -> Vec<(Entry, Effect)> {
    let others = before.readings.iter().filter(|(entry, _)| **entry != checkup.entry);
    let firsts = [before, after].map(Trial::first);
    let effect = |(entry, was): (&Entry, &Reading)| {
        let now = after.readings.get(entry)?;
        // A rerun has the first seed alone, so a rise there is told even if the means hide it.
        let (means, first) = ([was, now], firsts.each_ref().map(|it| it.of(entry)));
        let rise = |[was, now]: [&Reading; 2]| Some(now.latency_p95_s()? / was.latency_p95_s()?);
        let is_hidden = rise(first) > Some(DELAY_HARM) && rise(means) <= Some(DELAY_NOTICED);
        let [waited, waits] = if is_hidden { first } else { means };
        let effect = Effect {
            flow: entry.name(),
            baseline_bps: was.goodput(),
            goodput_bps: now.goodput(),
            baseline_rtt_p95_s: waited.rtt_p95_s,
            rtt_p95_s: waits.rtt_p95_s,
            baseline_delay_p95_s: waited.delay_p95_s,
            delay_p95_s: waits.delay_p95_s,
            baseline_loss: was.loss,
            loss: now.loss,
            harms: harms(checkup, entry, before, after),
        };
        let figures = |it: &Reading| [Some(it.goodput()), it.latency_p95_s(), it.loss];
        let moved = figures(was).into_iter().zip(figures(now)).any(|pair| match pair {
            (Some(was), Some(now)) => (now - was).abs() > MOVED * was,
            (was, now) => was != now,
        });
        (moved || is_hidden || !effect.harms.is_empty()).then(|| (entry.clone(), effect))
    };
    others.filter_map(effect).collect()
}

/// From one delay to another.
pub fn is_later((was, now): (f64, f64)) -> bool {
    now > (DELAY_HARM * was).max(was + MIN_DELAY_HARM_S)
}

/// In what the flow does notably worse, and yet is not harmed.
pub fn lesser_costs(effect: &Effect) -> Vec<Harm> {
    let is_slower = effect.goodput_bps < (1.0 - OWN_GOODPUT_HARM) * effect.baseline_bps;
    let waits = effect.latencies_s().is_some_and(|(was, now)| now > DELAY_NOTICED * was);
    let costs = [(is_slower, Harm::Goodput), (waits, Harm::Delay)].into_iter();
    costs.filter(|it| it.0 && !effect.harms.contains(&it.1)).map(|it| it.1).collect()
}

fn harms(checkup: &Checkup, other: &Entry, before: &Trial, after: &Trial) -> Vec<Harm> {
    let (advised, idle_s) = (&checkup.entry, checkup.idle_s[other]);
    let (was, now, at) = (before.of(other), after.of(other), other.locate(&after.scenario));
    let is_own = other.subscriber == advised.subscriber;
    let kept = 1.0 - if is_own { OWN_GOODPUT_HARM } else { NEIGHBOUR_GOODPUT_HARM };
    // To give back what it had beyond an equal share is no harm.
    let is_rival = at.flow.direction == advised.locate(&after.scenario).flow.direction;
    let due = was.goodput().min(if is_rival { after.of(advised).goodput() } else { f64::INFINITY });

    let delays = was.latency_p95_s().zip(now.latency_p95_s()).or(was.rtt_s.zip(now.rtt_s));
    // A flow that fills a queue by itself needs one, and is harmed only by far too much.
    let minds = |&(_, now): &(f64, f64)| {
        !(at.is_bulk() || is_flood(after, at)) || is_bloated(now - idle_s, idle_s)
    };
    let loses = harmful_loss(after, other).is_some_and(|now| now > 2.0 * was.loss.unwrap_or(0.0));
    [
        (now.goodput() < kept * due, Harm::Goodput),
        (delays.filter(minds).is_some_and(is_later), Harm::Delay),
        (loses, Harm::Loss),
    ]
    .into_iter()
    .filter_map(|(suffers, harm)| suffers.then_some(harm))
    .collect()
}
