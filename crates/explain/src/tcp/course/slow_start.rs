//! A round of slow start, how that ends, and the repair of what its last rounds lose.

use linelab_model::tcp::{Congestion, Profile};

use super::Progress;
use crate::tcp::Connection;
use crate::tcp::control::{self, HYSTART_GAP, HYSTART_WINDOW};

impl Progress<'_> {
    /// `lost` is the place in the round of a segment that is lost to no buffer.
    pub(super) fn slow_start(&mut self, flight: f64, lost: f64, (start, before): (f64, f64)) {
        let (limits, pipe, gain) = (self.limits, self.pipe(), self.window.gain());
        let full = (pipe + limits.room().1).min(limits.overrun).min(limits.top).min(limits.cliff);
        let first_loss = full.min(lost);
        match self.hystart(flight) {
            Some(acked) if acked <= first_loss && flight <= first_loss => {
                self.window.leave_slow_start((flight + acked).min(2.0 * limits.window));
                // What those ACKs released is already on its way, at twice their rate.
                if (2.0 * acked).min(limits.window) > limits.overrun {
                    self.window.back_off(self.window.size);
                    if self.is_stalled() {
                        self.window.back_off(self.window.size);
                    }
                }
            }
            // The window goes on growing until the ACKs of what came before the loss are in.
            _ if self.window.size.min(limits.reach) > first_loss => {
                let size = flight + gain * first_loss;
                self.window.back_off(size.min(limits.reach / (1.0 - gain / 2.0)));
                // From then on, what the sender adds to the rate of its ACKs is lost.
                let excess = size.min(limits.window) * gain / (1.0 + gain);
                let holes = if self.luck <= 0.0 { 1.0 } else { excess };
                self.repair(holes, first_loss, (start, before));
            }
            // An AQM lets the queue stand for a while before its first drop.
            _ if flight > (1.0 + gain) * self.peak() => self.window.back_off(flight),
            _ if self.window.size >= 2.0 * limits.reach => {}
            _ => self.time += self.window.double(flight),
        }
    }

    /// The segments of this round that are acknowledged before HyStart ends slow start, if it does.
    fn hystart(&self, flight: f64) -> Option<f64> {
        let (Connection { tcp, stride, .. }, pipe) = (*self.connection, self.pipe());
        if tcp.congestion != Congestion::Cubic || !tcp.hystart || flight < HYSTART_WINDOW / 2.0 {
            return None;
        }
        let is_train = stride / self.rate() <= HYSTART_GAP;
        let rise = control::hystart_rise(self.rtt);
        let acked = match is_train {
            true => Some(pipe / 2.0).filter(|&half| flight > half),
            false => Some(0.0).filter(|_| flight > pipe + rise * self.rate()),
        };
        acked.map(|acked| acked.max(HYSTART_WINDOW - flight))
    }

    /// Whether the window that has just lost, and the one after it, are more than the ends allow. The
    /// holes then stall their window, which opens at once with the last repair.
    fn is_stalled(&self) -> bool {
        self.window.size * (1.0 + 1.0 / control::beta(self.connection.tcp)) > self.limits.window
    }

    /// Without SACK each hole takes a round trip, and only the first restarts the timer (RFC 6582).
    /// After a time-out the sender goes back to the first hole.
    fn repair(&mut self, holes: f64, lost_at: f64, (start, before): (f64, f64)) {
        let first = (start + lost_at / self.limits.rate, before + lost_at);
        let tcp = self.connection.tcp;
        if tcp.profile != Profile::Classic {
            // Losses in what follows begin a second recovery. They come after a stall, or if CUBIC goes
            // on at 0.7 of the rate with much of a round to come.
            let (beta, size) = (control::beta(tcp), self.window.size);
            let is_early =
                lost_at < beta * (size / beta - lost_at) && tcp.congestion == Congestion::Cubic;
            if holes > 1.0 && (self.is_stalled() || is_early) {
                self.window.back_off(self.window.size);
            }
            return;
        }
        let loaded = self.rtt.max(lost_at / self.limits.rate);
        let timeout = control::timeout(tcp, loaded);
        let repairs = if tcp.congestion == Congestion::NewReno { holes } else { f64::INFINITY };
        if holes > 1.0 && (repairs - 1.0) * loaded > timeout {
            self.points.pop();
            self.points.push(first);
            (self.time, self.sent) = first;
            self.hold_window(2.0 * loaded + timeout);
            self.window.time_out();
        } else {
            self.hold_window(holes * self.rtt);
        }
    }

    /// Duplicate ACKs keep the halved window moving while the holes are filled.
    fn hold_window(&mut self, time: f64) {
        let rate = (self.window.size / self.rtt).min(self.limits.share());
        // New data needs room in the ends' windows, which the holes keep from moving.
        self.time += time;
        self.sent += (time * rate).min(self.limits.window);
    }
}
