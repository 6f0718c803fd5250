//! What the two ends' buffers let a sender have outstanding.

use linelab_model::tcp::congestion::State;

use super::Sender;
use super::history::TRACE;
use crate::tcp::control;
use crate::tcp::ends::Buffers;

/// When no more than the `waking_level` is unacknowledged, it may write up to their `reach`.
pub struct Ends {
    waking_level: f64,
    pub reach: f64,
    written: f64,
}

impl Ends {
    pub fn of(buffers: &Buffers) -> Self {
        Self { waking_level: buffers.waking_level(), reach: buffers.reach(), written: 0.0 }
    }
}

impl Sender<'_> {
    /// Holes keep the ends' window from moving, but a repair needs no room.
    pub(super) fn room(&mut self, lost: f64) -> f64 {
        let (delivered, flight) = (self.history.heard.segments, self.flight());
        let (acknowledged, ends) = (delivered - self.out_of_order(), &mut self.ends);
        if ends.written - acknowledged <= ends.waking_level * (1.0 + TRACE) {
            ends.written = acknowledged + ends.reach;
        }
        if self.state == State::Loss && !self.has_sack() {
            return f64::INFINITY;
        }
        let room = (self.ends.written - delivered - flight).max(lost).max(1.0 - flight);
        let cycle = self.history.rtt + control::ack_hold(self.tcp);
        room.min(self.limits.window_rate * cycle - flight)
    }
}
