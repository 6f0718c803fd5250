//! When nothing of a flight arrives, a sender with SACK waits for its timer (RFC 6298 §5).

use linelab_model::tcp::congestion::State;

use super::Sender;
use super::history::TRACE;
use crate::fluid::flux::Flux;

#[derive(Default)]
pub struct Timer {
    /// The chances that a flight was lost whole add up to whole ones.
    silences: f64,
    /// Nothing leaves before this.
    pub expiry: f64,
    /// The time-outs in a row, and what had been delivered at the last.
    backoffs: i32,
    delivered: f64,
}

impl Sender<'_> {
    pub(super) fn watch_for_silence(&mut self, now: f64, acks: Flux) {
        let (history, timer) = (&self.history, &mut self.timer);
        let (heard, flight) = (acks.segments + acks.lost, history.flight_then().max(1.0));
        if heard < TRACE || now < timer.expiry || history.lost_share() == 0.0 {
            return;
        }
        timer.silences += heard / flight * libm::pow(history.lost_share(), flight);
        if timer.silences + self.phase < 1.0 {
            return;
        }
        let is_repeated = history.heard.segments - timer.delivered < 1.0;
        let backoffs = if is_repeated { timer.backoffs + 1 } else { 0 };
        // Linux puts the floor under the margin, and not under the sum.
        let timeout = history.timeout().max(history.smoothed_rtt + self.tcp.min_rto.as_secs());
        *timer = Timer {
            silences: timer.silences - 1.0,
            expiry: now - history.rtt + libm::scalbn(timeout, backoffs),
            backoffs,
            delivered: history.heard.segments,
        };
        self.begin_episode(State::Loss);
        self.controller.on_timeout();
        self.window.cwnd = 1;
    }
}
