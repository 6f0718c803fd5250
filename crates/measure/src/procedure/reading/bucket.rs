//! Whether a token bucket sets the rate, how large it is, and whether it drops or queues.

use linelab_diagnosis::Bucket;
use linelab_diagnosis::thresholds::{ABOVE, CLEAR_GAIN};

use super::Level;
use super::grants::{LONGEST_PON_S, longest_cycle_s};
use crate::analysis::{Block, Delivery, Queueing, median};
use crate::procedure::course::smoothed;
use crate::procedure::leg::{Credited, LARGE_BUCKET_S, Leg};

impl Level<'_> {
    /// The excess is dropped and not queued, and what passes leaves the line idle in between.
    pub fn drops_excess(&self) -> bool {
        self.load.queue_s < self.leg.least_queue_s(self.bps, self.context)
            && self
                .load
                .idle_share()
                .is_none_or(|idle| idle > 0.02 + self.leg.random_loss().share())
            && !self.delays_messages()
    }

    /// The load's delay counts from one datagram's, which a cable modem's grant blurs. The test's
    /// messages are many, and show a shorter queue.
    fn delays_messages(&self) -> bool {
        let Some(grant_s) = self.idle_grant_s().filter(|&it| it > LONGEST_PON_S) else {
            return false;
        };
        let least_s = self.leg.least_queue_s(self.bps, self.context) - 1.5 * grant_s;
        let added_s = |it: Queueing| it.rtt_s - it.reverse_s - self.context.idle.mean_s;
        self.load.final_queueing.map(added_s) > Some(least_s)
    }

    /// The highest rate that was seen, and what a bucket must have held to give it.
    pub fn burst(&self) -> (f64, f64) {
        self.burst_of(self.udp_limit().is_none())
    }

    fn burst_of(&self, with_tcp: bool) -> (f64, f64) {
        let Leg { arrivals, hold, .. } = self.leg;
        let early_bps = self.course.as_ref().and_then(|course| course.early_bps);
        let peak_bps = early_bps.unwrap_or_else(|| arrivals.peak_bps(with_tcp)).max(self.bps);
        let bytes = arrivals.excess_bytes(self.bps * (1.0 + self.context.precision()), with_tcp);
        // A policer also spends tokens on what the line behind it then drops.
        let blocks = hold.loads.iter().flat_map(|load| smoothed(&load.blocks));
        let overflowed = blocks.filter(|it| it.bps > 0.97 * peak_bps && it.stretch > 0.98);
        let is_wasteful = early_bps > Some(ABOVE * self.bps) && self.drops_excess();
        let lost = if is_wasteful { overflowed.map(|it| it.lost).sum() } else { 0.0 };
        (peak_bps, bytes + lost * f64::from(self.load.udp.packet_bytes))
    }

    /// Whether so much has passed above this rate that only a large bucket, or a change, explains it.
    pub fn has_spent_burst(&self) -> bool {
        let (peak_bps, bytes) = self.burst();
        peak_bps > self.bps * (1.0 + 2.0 * self.noise)
            && 8.0 * bytes > LARGE_BUCKET_S / 2.0 * self.bps
    }

    /// A bucket fills in a rest, passes that much at once, and then gives its rate again.
    pub(super) fn bucket(&self, with_tcp: bool) -> Option<(Bucket, bool)> {
        let Credited { load: push, credit_bytes } =
            self.returned_push().filter(|_| !self.wanders() && !self.is_ragged())?;
        let (peak_bps, spent_bytes) = self.burst_of(with_tcp);
        let (offer_bps, drops) = (push.udp.rate_bps as f64, self.drops_excess());
        let lead_bytes = push.lead_bytes(self.bps * (1.0 + self.context.precision()));
        let waste =
            if drops { ((peak_bps - self.bps) / (offer_bps - self.bps)).min(1.0) } else { 1.0 };
        let spread_s = self.context.spread_s(self.leg.direction).min(0.02);
        let chance_bytes = self.bps / 8.0
            * (3.0 * self.packet_s()
                + 2.0 * spread_s
                + 20.0 * self.context.noise_s()
                + self.noise * 0.2);
        let is_large = spent_bytes > 0.7 * credit_bytes
            && lead_bytes > (0.35 * waste * credit_bytes).max(chance_bytes);
        if !is_large && self.overflows_under_grants() {
            return None;
        }
        // What the test's messages can pass is a queue, however short it is kept.
        let is_policer = drops
            && !self.keeps_flows_apart()
            && if is_large { !self.has_queued_at_level() } else { self.is_small_policer(push) };
        let bytes = match (is_large, is_policer) {
            (true, _) => spent_bytes.max(lead_bytes),
            (false, true) => push.burst_bytes,
            // A buffer that overflows under grants passes a little more of a larger offer.
            (false, false) if self.starves_under_grants() => return None,
            (false, false) => Some(lead_bytes).filter(|&bytes| bytes > 2.0 * chance_bytes)?,
        };
        let lends = is_policer && self.leg.arrivals.peak_bps(false) > CLEAR_GAIN * peak_bps;
        Some((Bucket { bytes, peak_bps, is_policer, lends }, is_large))
    }

    /// A queue behind a policer empties at the line's rate. One that stood at the bucket's is a shaper's,
    /// though its manager may keep it short for most of the time.
    fn has_queued_at_level(&self) -> bool {
        // A block's mean delay is off by one wait for a grant at most, and not by two.
        let spread_s = self.context.spread_s(self.leg.direction).min(0.02);
        let least_s = self.leg.least_queue_s(self.bps, self.context) - spread_s;
        let stands = |it: &&Block| {
            (it.bps / self.bps - 1.0).abs() < self.noise
                && it.stretch > 0.98
                && it.queue_s > least_s
        };
        self.leg.hold.loads.iter().flat_map(|load| &load.blocks).filter(stands).count() >= 2
    }

    fn is_small_policer(&self, push: &Delivery) -> bool {
        // A short buffer takes a burst too, but makes it wait.
        // Among other traffic, or where it holds only a few packets, that does not show.
        let least_packets = if self.was_busy() { 10.0 } else { 3.5 };
        // Under grants, a part of the buffer is taken by what waits for them on an idle line too.
        let granted_s = self.idle_grant_s().map_or(0.0, |it| longest_cycle_s(it).min(6.0 * it));
        if (3.0 * self.load.queue_s + granted_s) * self.bps / 8.0 >= push.burst_bytes
            || push.burst_bytes < least_packets * f64::from(self.load.udp.packet_bytes)
        {
            return false;
        }
        // Under grants a buffer passes its size in each cycle of report and grant. It drops in
        // runs, from when it is full until the next grant; a policer drops here and there.
        self.grant_period_s().is_none_or(|period_s| {
            let lost_each_period = self.load.run.loss * period_s / self.packet_s();
            8.0 * push.burst_bytes > self.bps * longest_cycle_s(period_s)
                || lost_each_period > 2.5 && self.load.loss_run() < 1.3
        })
    }

    /// A policer may have run dry behind a deep queue, which then shrinks though it is overloaded.
    pub(super) fn admitted_bps(&self) -> f64 {
        let longest = self.leg.hold.loads.iter().max_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let last = longest.iter().flat_map(|load| load.blocks.iter().rev().take(5));
        let draining =
            last.map(|it| if it.stretch < 0.98 { it.bps * it.stretch } else { f64::INFINITY });
        median(draining).map_or(f64::INFINITY, |bps| bps * (1.0 + self.noise))
    }

    /// The bucket that UDP meets, whether or not TCP does.
    pub fn udp_bucket_bytes(&self) -> Option<f64> {
        self.bucket(false).map(|(bucket, _)| bucket.bytes)
    }
}
