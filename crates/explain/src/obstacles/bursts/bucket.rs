//! The window that passes a policer's bucket.

use linelab_model::tcp::Profile;

use super::Arrival;
use crate::tcp::{Bucket, Limits, bbr, control};

impl Arrival<'_> {
    /// `size` is in packets.
    pub(super) fn in_bucket(&self, size: f64) -> Limits {
        let (tcp, flows) = (self.connection.tcp, self.grant.flows);
        let bucket = Some(Bucket { rate: f64::INFINITY, size: size / flows });
        let limits = Limits { bucket, flows, ..Limits::NONE };
        if bbr::is_used(tcp) {
            Limits { window_rate: self.bbr_rate(size), ..limits }
        } else if tcp.pacing {
            // Its window is a train at a little more than its mean rate.
            let spare = (size - control::burst(tcp, self.grant.share)) / flows;
            let top = (self.grant.share * self.rtt / control::PACING_RATIO + spare).max(size);
            Limits { top: top.min(self.offload_top(size)), ..limits }
        } else {
            let top = self.train_top(size).min(self.burst_top(size));
            let overrun = size / self.excess(self.doubled());
            let volley = size / self.excess(f64::INFINITY);
            let window_rate = self.crawl(size) / flows;
            Limits { top, volley, window_rate, cliff: self.cliff(size), overrun, ..limits }
        }
    }

    fn covered(&self) -> f64 {
        self.connection.stride.min(control::MIN_BURST)
    }

    /// Whether the ACK that opens the window releases more than passes.
    fn stops_growth(&self, size: f64) -> bool {
        size < 1.0 + self.covered() * self.excess(f64::INFINITY)
    }

    /// Linux then goes round five rounds: the whole packets that fit in four, and one segment as it
    /// leaves recovery.
    fn crawl(&self, size: f64) -> f64 {
        let is_whole = self.connection.tcp.profile == Profile::Linux && self.is_prompt();
        match is_whole && self.stops_growth(size) {
            true => (4.0 * size.floor() + 1.0) / (5.0 * self.rtt),
            false => f64::INFINITY,
        }
    }

    /// The window that passes as one train. Tokens that come meanwhile pay for the rest of it.
    fn train_top(&self, size: f64) -> f64 {
        // The ACK that opens the window releases one more than it covers.
        let opening = self.covered() + 1.0;
        let whole = match size >= opening {
            true => opening + (size - opening) / self.excess(self.train),
            false => size / self.excess(self.train),
        };
        // A train must have room for such a release on each side of a cut.
        let stays_whole = self.is_prompt()
            && self.covered() > 1.0
            && size >= opening
            && whole < 2.0 * opening + 1.0;
        match self.connection.tcp.profile {
            // No window can grow past the whole packets that fit.
            _ if self.stops_growth(size) => size.floor() + 0.5,
            // Linux's recoveries cut its train in two at some place, and the bucket fills between them.
            // On average the longer part has three quarters.
            Profile::Linux if !stays_whole => size / self.excess(self.train) / 0.75,
            _ => whole,
        }
    }

    /// Where the round trip is long, delayed ACKs part a small window, and more passes.
    fn is_prompt(&self) -> bool {
        self.rtt < self.connection.tcp.ack_delay.as_secs()
    }
}
