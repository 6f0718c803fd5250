//! The repair of many holes without SACK.

use linelab_model::tcp::Congestion;

use super::overshoot::Losses;
use super::progress::Progress;
use crate::tcp::window::MIN_THRESHOLD;

impl Progress<'_> {
    /// Each hole takes a round trip, and only the first restarts the timer (RFC 6582). It begins at
    /// the first hole, with the window halved.
    pub(super) fn repair_without_sack(&mut self, Losses { flight, holes, density }: Losses) {
        // Reno leaves recovery with the first repair, and halves again for the second hole. Then too
        // few duplicate ACKs are left (Fall and Floyd 1996).
        let is_reno = self.connection.tcp.congestion != Congestion::NewReno;
        if is_reno && holes > 1.0 {
            self.window.back_off(self.window.size);
        }
        let threshold = self.window.size;
        // Lost segments bring no duplicate ACKs, so they keep their place in the window.
        let moving = (threshold - holes + 1.0).max(0.0);
        let (first, later) = (self.round_trip(flight - holes), self.round_trip(moving));
        let timeout = self.timer.timeout().as_secs();
        let in_time = if is_reno { 2.0 } else { 1.0 + (timeout / later).floor() };
        let lasts = if holes <= in_time { (holes - 1.0) * later } else { timeout + self.rtt };
        // New data needs room in the ends' windows, which the holes keep from moving.
        let behind = (moving * (lasts / later + 1.0)).min(self.limits.window - flight).max(0.0);
        let end = self.sent + flight + behind;
        self.arrive((self.time + first + lasts, self.sent + (holes.min(in_time) - 1.0) / density));
        if holes <= in_time {
            self.sent = end;
            self.window.size = threshold.min(behind + 1.0).max(MIN_THRESHOLD);
        } else {
            self.window.time_out();
            self.go_back((holes - in_time) / density, density, end);
            // It takes the ACKs of what it has sent twice for a further loss (RFC 6582 §4).
            if is_reno {
                self.window.back_off(self.window.size);
            }
        }
    }

    /// After a time-out all of this `span` is sent again, and only the holes bring new ACKs. Then all
    /// up to the `end` has arrived.
    fn go_back(&mut self, mut span: f64, density: f64, end: f64) {
        while span > 0.0 {
            let sent = self.window.size.min(span.max(1.0));
            span -= sent;
            self.arrive((self.time + self.round_trip(sent), end.min(self.sent + sent)));
            self.window.count_acks((density * sent).max(1.0));
        }
        // The last ACK covers all that came behind the holes, so a whole window leaves at once.
        let flight = self.window.size.min(end - self.sent).floor();
        let passing = self.limits.volley.floor().max(1.0);
        self.arrive((self.time, end));
        // As many are still on their way for the second time.
        self.arrive((self.time + flight / self.limits.rate, end));
        if flight > passing {
            self.arrive((self.time + passing / self.limits.rate, end + passing));
            self.window.back_off(self.window.size);
            self.repair_without_sack(Losses { flight, holes: flight - passing, density: 1.0 });
        }
    }
}
