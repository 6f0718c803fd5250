//! What a buffer leaves to a sender that paces.

use linelab_model::config::QueueKind;

use super::Arrival;
use crate::root;
use crate::tcp::{Limits, bbr, control, ends};

impl Arrival<'_> {
    /// Both are in packets. `room` is what a train that waits for its grant leaves of the `buffer`.
    pub(super) fn paced(&self, buffer: f64, room: f64) -> Limits {
        let is_granted = self.hop.hold() > 0.0;
        if bbr::is_used(self.connection.tcp) {
            let by_bursts = match is_granted {
                true => self.granted_rate(buffer, 1.0) / (1.0 - bbr::LOSS_TOLERANCE),
                false => self.bbr_rate(room),
            };
            let window_rate = by_bursts.min(self.refill_rate(room)).min(self.blue_rate(room));
            return Limits { window_rate, ..Limits::NONE };
        }
        let top = match is_granted.then(|| self.granted_rate(buffer, control::PACING_RATIO)) {
            Some(rate) if rate < self.grant.share => (rate * self.rtt).max(buffer),
            Some(_) => f64::INFINITY,
            None => self.offload_top(room),
        };
        Limits { top, ..Limits::NONE }
    }

    /// One flow's rate, if it paces at this `gain`, when a burst and what waits for its grant fill
    /// the `buffer`.
    fn granted_rate(&self, buffer: f64, gain: f64) -> f64 {
        let waits = gain * self.hop.hold() * self.grant.flows;
        let burst = |rate| control::burst(self.connection.tcp, rate * gain / control::PACING_RATIO);
        let fits = |rate: f64| rate * waits + burst(rate) * self.excess(f64::INFINITY) < buffer;
        root::linear(buffer / waits, fits)
    }

    /// BBR's probes that overflow CAKE keep BLUE dropping. Holes stall the ends' window, and ingress
    /// mode counts drops as sent, so that they rise to all that BBR bears.
    fn blue_rate(&self, room: f64) -> f64 {
        let (Self { hop, rtt, .. }, share) = (*self, self.grant.share);
        let flight = (share * rtt).min(self.waking_level);
        let probe = flight * self.excess(bbr::PROBE_GAIN * flight / rtt);
        let overflow = probe + control::burst(self.connection.tcp, share) - room;
        if hop.queue != QueueKind::Cake || overflow <= 0.0 || self.grant.flows > 1.0 {
            return f64::INFINITY;
        }
        let loss = overflow / (flight * bbr::CYCLE_ROUNDS);
        let stalled = ends::rate_with_holes(self.waking_level.midpoint(self.reach), loss, rtt);
        let is_ingress = hop.settings.is_some_and(|it| it.cake.ingress == Some(true));
        if is_ingress { stalled.min(share * (1.0 - bbr::LOSS_TOLERANCE)) } else { stalled }
    }

    /// What BBR keeps when Linux's send buffer cannot fill its window. Holes stall that buffer.
    fn refill_rate(&self, room: f64) -> f64 {
        let (Self { waking_level, reach, rtt, .. }, share) = (*self, self.grant.share);
        let (pipe, write) = (share * rtt, reach - waking_level);
        let queued = write * self.excess(bbr::STARTUP_GAIN * share);
        if write == 0.0 || bbr::STARTUP_GAIN * pipe < waking_level + queued {
            return f64::INFINITY;
        }
        let free = share.min(waking_level / rtt);
        if room < queued {
            // These losses end start-up. Each later probe that overflows costs up to a round.
            let overflows = room < write.min(pipe) * self.excess(bbr::PROBE_GAIN * free);
            let idle = (2.0 - waking_level / pipe).clamp(0.0, 1.0);
            return if overflows { free / (1.0 + idle / bbr::CYCLE_ROUNDS) } else { f64::INFINITY };
        }
        // A buffer that runs dry marks its samples as limited by the application, so start-up never
        // ends. In traces each overflow then costs two round trips, for the holes and for their lost
        // repairs, while the buffer is refilled twice.
        let cycle = 2.0 * rtt + waking_level.midpoint(reach) / share;
        let stalled = free.min(2.0 * waking_level / cycle);
        match self.hop.target() {
            // An AQM's first drops mostly end start-up too.
            None if waking_level + queued > pipe + room => stalled,
            // A drain frees two writes at once, and so does each stall that follows.
            None if room < 2.0 * queued && pipe < reach => {
                free + (stalled - free) * bbr::share_after_first_drain(self.ages)
            }
            _ => f64::INFINITY,
        }
    }
}
