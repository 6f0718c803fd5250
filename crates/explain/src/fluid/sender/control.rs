//! A step's ACKs, as the samples that a congestion controller takes.

use linelab_model::tcp::Congestion;
use linelab_model::tcp::congestion::{Sample, State};
use linelab_model::units::Span;

use super::Sender;
use super::history::TRACE;
use crate::fluid::Step;
use crate::fluid::flux::Flux;

/// HyStart is shown so many of a step's ACKs one by one.
const SINGLE_ACKS: f64 = 32.0;

/// What the controller has yet to hear of, as nothing has been delivered since.
#[derive(Default)]
pub struct News {
    pub lost: f64,
    pub marked: f64,
}

impl Sender<'_> {
    /// A queue overflows at the end of a step, so in slow start what came before still counts.
    pub(super) fn grow_until_loss(&mut self, acks: Flux) {
        if self.state == State::Open && self.window.in_slow_start() && !self.has_model() {
            let each = if self.has_sack() { 1.0 } else { acks.packets / acks.segments.max(TRACE) };
            self.window.cwnd += ((acks.segments - acks.lost) * each) as u32;
        }
    }

    /// HyStart listens to the spacing of ACKs, so in slow start they are spread over their train.
    pub(super) fn control(&mut self, step: Step, acks: Flux, delivered: f64, prior_flight: f64) {
        let sample = self.sample(step, delivered, prior_flight);
        if !self.window.in_slow_start() || self.tcp.congestion != Congestion::Cubic {
            return self.controller.on_ack(&mut self.window, &sample);
        }
        let heard = acks.segments + acks.lost;
        let count = acks.packets.min(delivered).clamp(1.0, SINGLE_ACKS).round();
        let lasts =
            step.length.min(if self.tcp.pacing { f64::INFINITY } else { delivered / self.train });
        for index in 0..count as u32 {
            let [from, to] = [index, index + 1].map(|it| f64::from(it) / count);
            let one = Sample {
                now: sample.now + Span::from_secs(lasts * from),
                delivered: ((delivered * to).round() - (delivered * from).round()) as u32,
                unacked: (self.history.place() - heard * (1.0 - to)).ceil() as u64,
                ..sample
            };
            self.controller.on_ack(&mut self.window, &one);
        }
    }

    fn sample(&mut self, step: Step, delivered: f64, prior_flight: f64) -> Sample {
        let News { lost, marked } = std::mem::take(&mut self.news);
        let Self { history, window, .. } = &*self;
        // In slow start the window may run up to twice what is used (RFC 7661).
        let usable = self.ends.reach * if window.in_slow_start() { 2.0 } else { 1.0 };
        let fills_window = f64::from(window.cwnd) < usable;
        Sample {
            now: step.time(),
            delivered: delivered as u32,
            lost: lost as u32,
            marked: marked as u32,
            rtt: Some(Span::from_secs(history.rtt)),
            unacked: history.place() as u64,
            next: history.sent as u64,
            prior_in_flight: prior_flight as u32,
            in_flight: self.flight() as u32,
            state: self.state,
            may_grow: fills_window && matches!(self.state, State::Open | State::Loss),
            fills_window,
            next_release: self.tcp.pacing.then_some(step.time()),
            delivery: self.has_model().then(|| history.rate_sample(step.now)),
        }
    }
}
