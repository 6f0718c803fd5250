//! Why a TCP transfer gets the goodput that it does.
//!
//! Arithmetic gives the `limits`: what each rate, rival and window would allow. If the flow falls
//! short of the tightest of those too, the `shortfall` is laid to what the evidence shows going on.

use crate::limits::{self, Limit};
use crate::thresholds::{ENOUGH, GAIN, NEARLY_ENOUGH};
use crate::{Cause, Confidence, Evidence, Finding, Hop, Place, Sign, shortfall, stream};

/// Slow start has no cure, so it leads only where it is tighter than other causes by this factor.
const RAMP_HANDICAP: f64 = 1.5;

/// Sending this share again makes a short transfer wait for time-outs.
const HEAVY_LOSS: f64 = 0.05;

/// Evidence that has a goodput, and a line to compare it with.
#[derive(Clone, Copy)]
pub struct Transfer<'a> {
    pub evidence: &'a Evidence,
    pub goodput_bps: f64,
    pub line_bps: f64,
}

pub fn findings(evidence: &Evidence) -> Vec<Finding> {
    let sender = evidence.send_buffer.host.as_ref();
    let application = Finding::new(
        Sign::Application { offered_bps: evidence.offered_bps },
        sender,
        Confidence::Sure,
    );
    if evidence.offered_bps == Some(0.0) {
        return vec![application];
    }
    let Some(transfer) = Transfer::of(evidence) else {
        return vec![Finding::unknown(match evidence.goodput_bps {
            None => "The flow sent nothing in the time that is measured. Run for longer.",
            Some(_) => "The line's capacity is not known. A test with UDP would give it.",
        })];
    };
    let Transfer { goodput_bps, line_bps, .. } = transfer;
    if goodput_bps >= ENOUGH * line_bps {
        return vec![transfer.fills_line(Confidence::Sure)];
    }
    let fills_a_hop = evidence.narrowest().is_some_and(|(_, bps)| goodput_bps >= ENOUGH * bps);
    if !fills_a_hop && evidence.offered_bps.is_some_and(|bps| goodput_bps >= ENOUGH * bps) {
        // What it offers may get through only by being sent again and again.
        // Its own bursts overflow a buffer now and then, at no cost worth naming.
        let is_heavy = evidence.loss.is_some_and(|loss| loss >= HEAVY_LOSS);
        let is_harm = |it: &Finding| match it.cause() {
            Cause::Shared | Cause::CompetingFlows | Cause::Loss => true,
            cause => is_heavy && cause.is_fault(),
        };
        let mut harms: Vec<Finding> =
            stream::losses(evidence).into_iter().filter(is_harm).collect();
        harms.extend(limits::stopping_windows(&transfer));
        let confidence = if harms.is_empty() { Confidence::Sure } else { Confidence::Likely };
        return [vec![Finding { confidence, ..application }], harms].concat();
    }
    transfer.short_of_line()
}

impl<'a> Transfer<'a> {
    pub fn of(evidence: &'a Evidence) -> Option<Self> {
        let line_bps = evidence.line_bps.or_else(|| Some(evidence.narrowest()?.1));
        Some(Self { evidence, goodput_bps: evidence.goodput_bps?, line_bps: line_bps? })
            .filter(|it| it.line_bps > 0.0)
    }

    /// What is left of a steady rate once the ramp is paid for.
    pub fn after_ramp(&self, bps: f64) -> f64 {
        let (evidence, connections) = (self.evidence, self.evidence.connections());
        match evidence.ramp.zip(evidence.rtt_idle_s) {
            Some((ramp, rtt_s)) if bps > 0.0 => {
                connections * ramp.goodput_bps(bps / connections, rtt_s)
            }
            _ => bps,
        }
    }

    /// The bytes in flight that fill this rate.
    pub fn pipe_bytes(&self, bps: f64) -> Option<f64> {
        Some(bps * self.evidence.rtt_idle_s? / 8.0)
    }

    pub fn slow_start(&self, confidence: Confidence) -> Finding {
        let evidence = self.evidence;
        let ramp = evidence.ramp.zip(evidence.rtt_idle_s);
        let rounds =
            ramp.map(|(ramp, rtt_s)| ramp.rounds(self.line_bps / evidence.connections(), rtt_s));
        let size = evidence.ramp.and_then(|ramp| ramp.bytes).unwrap_or(f64::INFINITY);
        let bytes = size.min(evidence.bytes.unwrap_or(0.0) / evidence.connections());
        let sign = Sign::SlowStart { bytes, rounds: rounds.filter(|&rounds| rounds > 0.0) };
        Finding::new(sign, evidence.send_buffer.host.as_ref(), confidence)
    }

    /// Where the line's own rate is not known, the narrowest hop stands for it.
    pub fn fills_line(&self, confidence: Confidence) -> Finding {
        let is_line = |hop: &&Hop| hop.capacity_bps == Some(self.line_bps);
        let role = |hop: &Hop| hop.place.as_ref()?.role;
        let lines = || self.evidence.path.iter().filter(is_line);
        let hop = lines().find(|hop| role(hop).is_some_and(|it| it.is_line())).or(lines().next());
        let place: Option<&Place> = hop.and_then(|hop| hop.place.as_ref());
        let is_seen = place.is_some_and(|it| it.name.is_some());
        let is_policed = place.is_some_and(Place::is_policer);
        Finding::new(
            Sign::Full {
                goodput_bps: if is_policed { self.line_bps } else { self.goodput_bps },
                // A speed test's figure can lie above the line's rate.
                line_bps: Some(self.line_bps.max(self.goodput_bps))
                    .filter(|&bps| !is_policed && bps < 1.01 * self.line_bps),
            },
            place,
            if is_seen { confidence } else { confidence.min(Confidence::Likely) },
        )
    }

    fn short_of_line(&self) -> Vec<Finding> {
        let mut all = limits::all(self);
        let open_bps = all.iter().map(|it| it.open_bps).fold(self.line_bps, f64::min);
        let (expected_bps, ramped_bps) =
            (self.after_ramp(open_bps), self.after_ramp(self.line_bps));
        let is_explained =
            self.goodput_bps >= ENOUGH * expected_bps || all.iter().any(|it| it.is_reached);
        all.extend(shortfall::loss_limit(self).filter(|_| is_explained));

        let tightest = all.iter().find(|it| it.open_bps == open_bps);
        let tightest = tightest.and_then(|it| it.finding.place.clone());
        let matters = |limit: &Limit| {
            limit.alone_bps < ENOUGH * self.line_bps
                && GAIN * self.after_ramp(limit.alone_bps) <= ramped_bps
        };
        let mut ranked: Vec<(f64, Finding)> =
            all.into_iter().filter(matters).map(|it| (it.alone_bps, it.finding)).collect();
        if expected_bps < ENOUGH * open_bps {
            ranked.push((RAMP_HANDICAP * ramped_bps, self.slow_start(Confidence::Likely)));
        }
        if !is_explained {
            let part = self.goodput_bps / expected_bps;
            for finding in shortfall::suspects(self, open_bps) {
                // At the tightest limit it takes a part of any rate. Elsewhere it has a rate of its own.
                let alone_bps = match finding.sign {
                    Sign::SlowStart { .. } => RAMP_HANDICAP * part * self.line_bps,
                    Sign::AcksWait { .. } => part * self.line_bps,
                    _ if finding.place == tightest || part >= NEARLY_ENOUGH => part * self.line_bps,
                    _ => part * open_bps,
                };
                ranked.push((alone_bps, finding));
            }
        }
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut findings = distinct(ranked.into_iter().map(|it| it.1));

        match &mut findings[..] {
            [] if is_explained || self.goodput_bps >= NEARLY_ENOUGH * self.line_bps => {
                findings.push(self.fills_line(Confidence::Likely));
            }
            [] => findings.push(Finding::unknown(
                "No rate, window, loss or queue that was seen accounts for the shortfall. A longer \
                 transfer, with nothing else on the path, would narrow it down.",
            )),
            [only] if is_explained && only.place.as_ref().is_some_and(|it| it.name.is_some()) => {
                only.confidence = Confidence::Sure;
            }
            _ => {}
        }
        findings
    }
}

/// A cause is named once at each place. A policer's bucket says more than its rate.
fn distinct(findings: impl Iterator<Item = Finding>) -> Vec<Finding> {
    let mut kept: Vec<Finding> = Vec::new();
    for finding in findings {
        let is_rival = matches!(finding.sign, Sign::Shared { .. } | Sign::Competing { .. });
        let same = |it: &&mut Finding| {
            it.cause() == finding.cause() && (is_rival || it.place == finding.place)
        };
        match kept.iter_mut().find(same) {
            Some(earlier) if matches!(finding.sign, Sign::SmallBucket { .. }) => {
                earlier.sign = finding.sign;
            }
            Some(_) => {}
            None => kept.push(finding),
        }
    }
    kept
}
