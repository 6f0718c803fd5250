//! A round of slow start, how that ends, and the repair of what its last rounds lose.

use linelab_model::tcp::{Congestion, Profile};

use super::Stall;
use super::overshoot::Losses;
use super::progress::Progress;
use crate::tcp::Connection;
use crate::tcp::control::{self, HYSTART_GAP, HYSTART_WINDOW};

impl Progress<'_> {
    /// A policer and the medium lose the segments at these `places` of the round, which began at
    /// this time and segment.
    pub(super) fn slow_start(&mut self, flight: f64, places: [f64; 2], start: (f64, f64)) {
        let (limits, gain) = (self.limits, self.window.gain());
        let first = self.first_loss(flight, places);
        match self.hystart(flight) {
            Some(acked) if acked <= first.place && flight <= first.place => {
                self.window.leave_slow_start((flight + acked).min(2.0 * limits.window));
                // What those ACKs released is already on its way, at twice their rate.
                if (2.0 * acked).min(limits.window) > limits.overrun {
                    self.window.back_off(self.window.size);
                    if self.is_stalled() {
                        self.window.back_off(self.window.size);
                    }
                    self.relapse(acked - limits.overrun / 2.0);
                }
            }
            // The window goes on growing until the ACKs of what came before the loss are in.
            _ if self.window.size.min(limits.reach) > first.place => {
                let size = flight + gain * first.place;
                let losses = self.losses(flight, size.min(limits.window), first);
                self.window.back_off(size.min(limits.reach / (1.0 - gain / 2.0)));
                (self.stood, self.last_flight) = (0.0, 0.0);
                let hole = (start.0 + first.place / limits.rate, start.1 + first.place);
                if self.connection.tcp.profile == Profile::Classic {
                    self.points.retain(|it| it.0 <= start.0);
                    self.arrive(hole);
                    self.repair_without_sack(losses);
                } else {
                    self.repair_with_sack(losses, first.place, hole);
                }
            }
            _ => {
                self.leave_queue(flight);
                if self.window.size < 2.0 * limits.reach {
                    self.time += self.window.double(flight);
                }
            }
        }
    }

    /// The segments of this round that are acknowledged before HyStart ends slow start, if it does.
    fn hystart(&self, flight: f64) -> Option<f64> {
        let (Connection { tcp, stride, .. }, pipe) = (*self.connection, self.first_pipe());
        if tcp.congestion != Congestion::Cubic || !tcp.hystart || flight < HYSTART_WINDOW / 2.0 {
            return None;
        }
        let stride = if tcp.segments_per_ack().is_some() { stride } else { 1.0 };
        let is_train = stride / self.rate() <= HYSTART_GAP;
        // Unpaced, the next round's train is twice as long, and is already on its way.
        let enough = if tcp.pacing { pipe } else { pipe / 2.0 };
        let rise = control::hystart_rise(self.first_rtt);
        let acked = match is_train {
            true => Some(enough).filter(|_| flight > enough),
            false => Some(0.0).filter(|_| flight > pipe + rise * self.rate()),
        };
        acked.map(|acked| acked.max(HYSTART_WINDOW - flight))
    }

    /// Whether the window that has just lost, and the one after it, are more than the ends allow. The
    /// holes then stall their window, which opens at once with the last repair.
    fn is_stalled(&self) -> bool {
        self.window.size * (1.0 + 1.0 / control::beta(self.connection.tcp)) > self.limits.window
    }

    /// The first hole is at `lost_at` in its round, and at this time and segment of the transfer.
    fn repair_with_sack(&mut self, losses: Losses, lost_at: f64, (from, place): (f64, f64)) {
        let (Losses { flight, holes, density }, size) = (losses, self.window.size);
        // A random loss may as well come after the transfer's end.
        if self.luck > 0.0 {
            let (span, until) = (holes / density, from + self.round_trip(flight - holes));
            let later = self.round_trip(size) * (holes / size).max(span / flight);
            self.stalls.push(Stall { place, span, from, until, later });
        }
        if holes > 1.0 {
            // Losses in what follows begin a second recovery. They come after a stall, or if CUBIC
            // goes on at 0.7 of the rate with much of a round to come.
            let tcp = self.connection.tcp;
            let beta = control::beta(tcp);
            let is_early = lost_at < size - beta * lost_at && tcp.congestion == Congestion::Cubic;
            if self.is_stalled() || is_early {
                self.window.back_off(size);
            }
            self.relapse(holes);
        }
    }
}
