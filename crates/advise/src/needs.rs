//! What is wrong at the subscriber, as goals that a change comes nearer to or not.

use linelab_diagnosis::thresholds::{ENOUGH, STREAM_LOSS};
use linelab_diagnosis::{Cause, Confidence, Finding, Sign};
use linelab_model::config::{OnOff, Traffic};

use crate::entry::{Entry, Located};
use crate::require::Requirement;
use crate::trial::Trial;

/// Fewer lost packets than this are chance.
const MIN_LOST_PACKETS: f64 = 5.0;
/// Of a fair share.
const STARVED: f64 = 1.0 / 3.0;
/// Near a requirement is still well short of meeting it.
const NEAR_MISS: f64 = 0.8;

#[derive(Clone, Debug)]
pub struct Need {
    pub entry: Entry,
    pub goal: Goal,
}

#[derive(Clone, Debug)]
pub enum Goal {
    Goodput {
        bps: f64,
    },
    /// From the mean delay that it has to the one with empty queues.
    Delay {
        from_s: f64,
        to_s: f64,
    },
    NoLoss {
        from: f64,
    },
    /// The time that each of its transfers takes with its faults lifted.
    Completion {
        to_s: f64,
    },
    Stated(Requirement),
}

impl Need {
    /// From 0 to 1, at which it is met in full.
    pub fn progress(&self, trial: &Trial) -> f64 {
        let reading = trial.readings.get(&self.entry);
        let progress = match &self.goal {
            Goal::Goodput { bps } if *bps <= 0.0 => Some(1.0),
            Goal::Goodput { bps } => reading.map(|it| it.goodput() / bps),
            Goal::Delay { from_s, to_s } => reading
                .and_then(|it| it.latency_s())
                .map(|now_s| (from_s - now_s) / (from_s - to_s)),
            Goal::NoLoss { from } => reading.and_then(|it| it.loss).map(|now| 1.0 - now / from),
            Goal::Completion { to_s } => reading.and_then(|it| it.completion_s).map(|it| to_s / it),
            Goal::Stated(requirement) => {
                let verdict = trial.verdict(requirement);
                let weight = if verdict.holds { 1.0 } else { NEAR_MISS };
                verdict.value.map(|value| weight * requirement.bound.nearness(value))
            }
        };
        progress.unwrap_or(0.0).clamp(0.0, 1.0)
    }
}

/// A fault that holds the goodput down.
pub fn limits_rate(finding: &Finding) -> bool {
    finding.cause().is_fault() && finding.cause() != Cause::QueueDelay
}

/// What the entry could have: its fair share of the line, or of a policer whose fault is its bucket.
pub fn open_bps(trial: &Trial, entry: &Entry, findings: &[Finding]) -> f64 {
    let scenario = &*trial.scenario;
    let at = entry.locate(scenario);
    let (way, mut whole_bps) = (at.flow.direction, at.line_bps(scenario));
    if let Some(policer) = &at.subscriber.line(way).policer
        && findings.iter().any(|it| matches!(it.sign, Sign::SmallBucket { .. }))
        && let Some(tcp) = at.tcp()
    {
        let plan_bps = policer.rate.as_bps() * f64::from(tcp.mss()) / f64::from(tcp.mtu);
        // Of the bucket and the rate, the fault is the one that costs the greater factor.
        if plan_bps / trial.of(entry).goodput() > whole_bps / plan_bps {
            whole_bps = whole_bps.min(plan_bps);
        }
    }
    let demand = |other: &Entry| {
        let at = other.locate(scenario);
        (at.flow.direction == way).then(|| match at.flow.traffic {
            Traffic::Udp { rate, on_off, .. } => {
                rate.as_bps() * on_off.map_or(1.0, OnOff::duty) * at.count as f64
            }
            _ if at.is_bulk() && at.flow.size().is_none() => f64::INFINITY,
            _ => trial.of(other).goodput(),
        })
    };
    fair_share(whole_bps, entry.siblings(scenario).iter().filter_map(demand).collect())
}

/// Max-min fairness, for one who would take it all beside others who ask for so much.
fn fair_share(mut capacity: f64, mut demands: Vec<f64>) -> f64 {
    demands.sort_by(f64::total_cmp);
    for (served, demand) in demands.iter().enumerate() {
        capacity -= demand.min(capacity / (demands.len() - served + 1) as f64);
    }
    capacity
}

/// The findings of a flow beside the one advised that call for a change, each with its goal.
pub fn of_sibling(trial: &Trial, entry: &Entry) -> Vec<(Finding, Goal)> {
    let (at, findings) = (entry.locate(&trial.scenario), trial.findings(entry));
    let (bps, reading) = (open_bps(trial, entry, &findings), trial.of(entry));
    let goal = |finding: &Finding| match finding.cause() {
        _ if is_flood(trial, at) => None,
        Cause::QueueDelay => delay_goal(trial, entry, finding),
        _ if !limits_rate(finding) || finding.confidence == Confidence::Possible => None,
        _ if at.tcp().is_none() => harmful_loss(trial, entry).map(|from| Goal::NoLoss { from }),
        Cause::SlowStart => None,
        // To share is no fault, but to be starved is.
        Cause::CompetingFlows if reading.goodput() >= STARVED * bps => None,
        _ => (at.is_bulk() && reading.goodput() < ENOUGH * bps).then_some(Goal::Goodput { bps }),
    };
    findings.iter().filter_map(|it| Some((it.clone(), goal(it)?))).collect()
}

pub fn delay_goal(trial: &Trial, entry: &Entry, finding: &Finding) -> Option<Goal> {
    let Sign::QueueDelay { added_s, .. } = finding.sign else { return None };
    let from_s = trial.of(entry).latency_s()?;
    Some(Goal::Delay { from_s, to_s: (from_s - added_s).max(0.0) })
}

/// The loss of a stream or a ping, if it hurts.
pub fn harmful_loss(trial: &Trial, entry: &Entry) -> Option<f64> {
    let at = entry.locate(&trial.scenario);
    let measured_s = trial.runs[0].simulated_s - trial.scenario.warmup.as_secs();
    let packets = packets_per_second(at)? * at.count as f64 * measured_s;

    let hurts = |&loss: &f64| loss >= STREAM_LOSS && loss * packets >= MIN_LOST_PACKETS;
    trial.of(entry).loss.filter(hurts).filter(|_| !is_flood(trial, at))
}

/// A stream that offers more than its line carries has itself to blame for its loss and delay.
pub fn is_flood(trial: &Trial, at: Located) -> bool {
    let bits = 8.0 * f64::from(at.packet_bytes()) * at.count as f64;
    packets_per_second(at).is_some_and(|packets| packets * bits >= at.line_bps(&trial.scenario))
}

fn packets_per_second(at: Located) -> Option<f64> {
    match at.flow.traffic {
        Traffic::Tcp { .. } => None,
        Traffic::Ping { interval, .. } => Some(1.0 / interval.as_secs()),
        Traffic::Udp { rate, packet_size, on_off, .. } => {
            Some(rate.as_bps() * on_off.map_or(1.0, OnOff::duty) / 8.0 / f64::from(packet_size))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::fair_share;

    #[test]
    fn modest_flows_get_what_they_ask_and_the_rest_share_equally() {
        assert_eq!(fair_share(100.0, vec![]), 100.0);
        assert_eq!(fair_share(100.0, vec![f64::INFINITY, 10.0]), 45.0);
        assert_eq!(fair_share(90.0, vec![40.0, 200.0]), 30.0);
    }
}
