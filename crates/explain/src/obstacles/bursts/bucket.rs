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
            Limits { top, volley, cliff: self.cliff(size), overrun, ..limits }
        }
    }

    /// The window that passes as one train. Tokens that come meanwhile pay for the rest of it.
    fn train_top(&self, size: f64) -> f64 {
        // The ACK that opens the window releases one more than it covers.
        let covered = self.connection.stride.min(control::MIN_BURST);
        let opening = covered + 1.0;
        match self.connection.tcp.profile {
            // No window can grow past the whole packets that fit.
            _ if size < 1.0 + covered * self.excess(f64::INFINITY) => size.floor() + 0.5,
            // Linux's recoveries spread its train, which makes up for that.
            Profile::Classic if size >= opening => {
                opening + (size - opening) / self.excess(self.train)
            }
            _ => size / self.excess(self.train),
        }
    }
}
