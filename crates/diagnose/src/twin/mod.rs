//! A transfer's twin: a first `guess` from its figures, improved by simulating it.

mod guess;
mod scenario;

use linelab_diagnosis::thresholds::GAIN;
use linelab_diagnosis::{Cause, Confidence, noun};
use linelab_page::format::{percent, rate, time};
use linelab_scenario::{Override, Source};
use linelab_sim::averages::mean;
use linelab_sim::{Options, Run};
use linelab_twin::Twin;
use serde::Serialize;

use crate::{Error, Point, Transfer};
use guess::{Guess, Key};

/// A run of the fit is cut short after about so many packets, and the last one after so many.
const TRIAL_PACKETS: f64 = 3e5;
const CHECK_PACKETS: f64 = 1e7;
const MIN_ROUNDS: f64 = 40.0;
/// A twin that is off by less is left as the evidence has it.
const GOOD_FIT: f64 = 0.05;
/// Each figure is tried this many times larger and smaller, while that helps.
const STEPS: [f64; 3] = [2.0, 1.4, 1.12];
const MAX_STEPS: usize = 4;
/// These lose packets with little of a queue, so counters can hardly tell them apart.
const DROPPERS: [Cause; 3] = [Cause::Policer, Cause::Buffer, Cause::Loss];

/// What the largest transfer gets on its twin.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TwinCheck {
    pub goodput_bps: f64,
    /// Against the real transfer's, as a share with a sign.
    pub goodput_error: f64,
    /// The mean.
    pub rtt_loaded_s: Option<f64>,
    /// Its goodput or its round trip is far from the real one.
    pub is_poor: bool,
    /// The scenario file.
    #[serde(skip)]
    pub scenario: String,
    #[serde(skip)]
    pub points: Vec<Point>,
}

struct Fitter<'a> {
    transfer: &'a Transfer,
    go_on: &'a mut dyn FnMut() -> bool,
}

#[derive(Clone)]
struct Fit {
    guess: Guess,
    /// The weighted sum of the figures' log ratios.
    misfit: f64,
}

/// Where two causes fit the transfer's figures and only the other's twin repeats it, that one is
/// put first.
pub fn fit(transfer: &mut Transfer, go_on: &mut dyn FnMut() -> bool) -> Result<TwinCheck, Error> {
    if !transfer.goodput_bps.is_some_and(|bps| bps > 0.0) || transfer.causes[0].cause == Cause::Mtu
    {
        return Err(Error::NoTwin(
            "the largest transfer delivered too little to have a rate".into(),
        ));
    }
    let mut causes: Vec<Cause> = transfer.causes.iter().map(|it| it.cause).collect();
    // Of a policer and a buffer, the second stands in the first's place, and not beside it.
    causes.dedup_by(|next, first| {
        matches!((first, next), (Cause::Policer, Cause::Buffer) | (Cause::Buffer, Cause::Policer))
    });
    let mut fitter = Fitter { transfer, go_on };
    let mut best = fitter.best(causes.clone())?;
    let first = &transfer.causes[0];
    if first.confidence == Confidence::Possible && DROPPERS.contains(&first.cause) {
        let least = best.misfit / 2.0 - GOOD_FIT;
        for other in DROPPERS.into_iter().filter(|it| !causes.contains(it) && least > 0.0) {
            let rival = fitter.best([&[other], &causes[1..]].concat())?;
            best = if rival.misfit < least.min(best.misfit) { rival } else { best };
        }
    }
    let mut twin = scenario::of(transfer, &best.guess);
    let run = fitter.run(&twin, CHECK_PACKETS, true)?;
    let goodput_bps = fitter.goodput_bps(&run);
    let goodput_error = goodput_bps / transfer.goodput_bps.unwrap_or(f64::NAN) - 1.0;
    let rtts_s = run.results.flows[0].rtt_mean_s.zip(transfer.rtt_loaded_s);
    let is_late = rtts_s.is_some_and(|(twin, real)| twin.max(real) > 1.5 * twin.min(real) + 0.005);
    let mut check = TwinCheck {
        is_poor: goodput_error.abs() > 0.25 || is_late,
        goodput_bps,
        goodput_error,
        rtt_loaded_s: run.results.flows[0].rtt_mean_s,
        scenario: String::new(),
        points: points(&run, if transfer.clues.is_summed { transfer.parallel() } else { 1.0 }),
    };
    twin.notes = vec![format!("From {}: {}", transfer.file, transfer.headline()), check.sentence()];
    check.scenario = twin.to_string();
    if best.guess.causes[0] != causes[0] {
        overrule(transfer, best.guess.causes[0]);
    }
    Ok(check)
}

fn overrule(transfer: &mut Transfer, cause: Cause) {
    let first = &mut transfer.causes[0];
    let was = std::mem::replace(&mut first.cause, cause);
    first.evidence = format!(
        "The figures fit {} too, but only a twin with {} repeats the transfer.",
        noun(was),
        noun(cause)
    );
    transfer.causes.dedup_by_key(|it| it.cause);
    transfer.policer = transfer.policer.filter(|_| was != Cause::Policer);
    let share = transfer.time_shares.remove(&was);
    *transfer.time_shares.entry(cause).or_default() += share.unwrap_or(0.0);
    transfer.timeline.spans.iter_mut().filter(|it| it.2 == was).for_each(|it| it.2 = cause);
}

impl Fitter<'_> {
    fn best(&mut self, causes: Vec<Cause>) -> Result<Fit, Error> {
        let first = Guess::of(self.transfer, causes);
        let mut best = self.judge(first.clone())?;
        let is_told = scenario::told_congestion(self.transfer).is_some();
        // No packet names the sender's controller. Another must fit far better to be believed.
        let others = ["bbr", "reno"].into_iter().filter(|_| !is_told);
        let others = others.map(|name| Guess { congestion: Some(name), ..first.clone() });
        for guess in [Guess { offload: false, ..first.clone() }].into_iter().chain(others) {
            if best.misfit > GOOD_FIT {
                let (factor, fit) =
                    (if guess.congestion.is_some() { 1.5 } else { GAIN }, self.judge(guess)?);
                best = if factor * fit.misfit < best.misfit { fit } else { best };
            }
        }
        for step in STEPS {
            for &key in &first.free {
                best = self.improve(best, key, step)?;
            }
        }
        Ok(best)
    }

    fn improve(&mut self, mut best: Fit, key: Key, step: f64) -> Result<Fit, Error> {
        for factor in [step, 1.0 / step] {
            let before = best.misfit;
            for _ in 0..MAX_STEPS {
                if best.misfit <= GOOD_FIT {
                    break;
                }
                let fit = self.judge(best.guess.scaled(key, factor))?;
                if GAIN * fit.misfit >= best.misfit {
                    break;
                }
                best = fit;
            }
            if best.misfit < before {
                break;
            }
        }
        Ok(best)
    }

    fn judge(&mut self, guess: Guess) -> Result<Fit, Error> {
        /// Losses below this share are all alike.
        const FEW: f64 = 0.002;
        let transfer = self.transfer;
        let run = self.run(&scenario::of(transfer, &guess), TRIAL_PACKETS, false)?;
        let flow = &run.results.flows[0];
        let off = |twin: Option<f64>, real: Option<f64>| {
            twin.zip(real).map_or(0.0, |(twin, real)| (twin / real).ln().abs().min(10.0))
        };
        let misfit = off(Some(self.goodput_bps(&run)), transfer.goodput_bps)
            + 0.3 * off(flow.rtt_mean_s, transfer.rtt_loaded_s)
            + 0.1 * off(flow.loss.map(|it| it + FEW), transfer.clues.loss.map(|it| it + FEW));
        Ok(Fit { guess, misfit })
    }

    /// Counted as the transfer's own is.
    fn goodput_bps(&self, run: &Run) -> f64 {
        let own = run.results.flows.iter().take(self.transfer.parallel() as usize);
        let each_bps = mean(own.map(|it| it.goodput_bps.unwrap_or(0.0))).unwrap_or(0.0);
        each_bps * if self.transfer.clues.is_summed { self.transfer.parallel() } else { 1.0 }
    }

    fn run(&mut self, twin: &Twin, packets: f64, traces: bool) -> Result<Run, Error> {
        let transfer = self.transfer;
        let bps = transfer.total_bps() + transfer.clues.rival_bps;
        let longest_s = (12e3 * packets / bps).max(MIN_ROUNDS * transfer.rtt_min_s.unwrap_or(0.0));
        let cut = (longest_s < transfer.duration_s)
            .then(|| Override::new("duration", format!("{:.6} s", longest_s.max(0.01))));
        let scenario = Source::from_text("twin", twin.to_string())
            .and_then(|source| source.resolve(cut.as_slice()))
            .map_err(|cause| Error::NoTwin(cause.to_string()))?;
        let progress: Option<&mut dyn FnMut(f64) -> bool> = Some(&mut |_| (self.go_on)());
        linelab_sim::run_with(&scenario, Options { traces, watcher: None, progress }).map_err(
            |cause| match cause {
                linelab_sim::Error::Interrupted => Error::Stopped,
                _ => Error::NoTwin(cause.to_string()),
            },
        )
    }
}

/// Of the first flow, which stands for `count` like it.
fn points(run: &Run, count: f64) -> Vec<Point> {
    let Some(flow) = run.traces.as_ref().and_then(|it| it.flows.first()) else { return Vec::new() };
    let at = |samples: &[linelab_sim::traces::Sample], time_s: f64| {
        let index = samples.partition_point(|it| it.time_s <= time_s);
        Some(samples[index.checked_sub(1)?].mean)
    };
    let point = |sent: &linelab_sim::traces::Sample| Point {
        time_s: sent.time_s,
        bytes: count * sent.max,
        rtt_s: at(&flow.rtt_s, sent.time_s),
        flight_bytes: at(&flow.cwnd_bytes, sent.time_s),
        ..Point::default()
    };
    flow.sequence_bytes.iter().map(point).collect()
}

impl TwinCheck {
    pub fn sentence(&self) -> String {
        let error = percent((self.goodput_error.abs() * 1e3).round() / 1e3);
        let side = if self.goodput_error < 0.0 { "less" } else { "more" };
        let rtt = self.rtt_loaded_s.map(|it| format!(", at a round trip of {}", time(it)));
        let doubt = match self.is_poor {
            true => " That is a poor fit: do not rely on advice from it.",
            false => "",
        };
        let (goodput, rtt) = (rate(self.goodput_bps), rtt.unwrap_or_default());
        format!("On the twin the transfer gets {goodput}{rtt}: {error} {side} than it did.{doubt}")
    }
}
