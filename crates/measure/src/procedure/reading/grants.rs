//! The signs of an upstream that sends only when it is granted time.

use linelab_model::config::Direction;

use super::Level;
use super::others::BUNCHED;
use crate::analysis::{Delivery, Idle};
use crate::measurement::Purpose;
use crate::procedure::leg::{Credited, Leg};

/// An idle upstream's delay that ranges over less shows no grants.
const SHORTEST_S: f64 = 4e-5;
/// An idle PON's delay ranges over less than this, and a cable modem's over more.
const LONGEST_PON_S: f64 = 0.0012;

/// From a report to the end of its grant. A cable modem's delay ranges over most of that, and a PON's
/// only over one period of the several that it takes.
pub(super) fn longest_cycle_s(period_s: f64) -> f64 {
    0.002 + (4.0 * period_s).min(2.0 * (period_s + LONGEST_PON_S))
}

impl Level<'_> {
    /// The time between grants, if the idle upstream's delay ranges as it does under them.
    pub fn idle_grant_s(&self) -> Option<f64> {
        let Idle { least_s, mean_s, .. } = self.context.idle;
        // Half of a dozen probes can wait alike by chance, but the load's bunches still show grants.
        let is_bunched = self.load.unevenness(self.context.noise_s()) > Some(BUNCHED);
        let spread_s = match self.context.spread_s(Direction::Up) {
            ..SHORTEST_S if is_bunched => 2.0 * (mean_s - least_s),
            spread_s => spread_s,
        };
        Some(spread_s)
            .filter(|it| self.leg.direction == Direction::Up && (SHORTEST_S..0.02).contains(it))
    }

    /// The same, if the load came in bunches too.
    pub fn grant_period_s(&self) -> Option<f64> {
        // Where each bunch ends in a loss, the gaps within it are even, but shorter than at the sender.
        let is_hastened = self.load.idle_share().is_some_and(|idle| {
            self.load.load_bps > 1.2 * (1.0 - idle) * self.load.udp.rate_bps as f64
        });
        let is_bunched =
            is_hastened || self.load.unevenness(self.context.noise_s() / 2.0) > Some(0.15);
        self.idle_grant_s().filter(|_| is_bunched || self.overflows_under_grants())
    }

    /// An even stream just below the rate loses packets, as one at half of it does not. A bucket would
    /// pass both. This shows also where a load is too slow to come in bunches.
    pub(super) fn overflows_under_grants(&self) -> bool {
        let Leg { udp_runs, half_rate, .. } = self.leg;
        let check = udp_runs.iter().find(|it| it.purpose == Purpose::Check);
        let losses = check.zip(half_rate.as_ref()).map(|(check, half)| (check.loss, half.run.loss));
        // PIE keeps a queue short too, but not from the start.
        let least_s = self.leg.least_queue_s(self.bps, self.context);
        losses.is_some_and(|(near, half)| near > 0.005 && near > 4.0 * half)
            && self.idle_grant_s().is_some()
            && (self.drops_excess() || self.queue.is_some_and(|it| it.top_s < least_s))
    }

    pub(super) fn starves_under_grants(&self) -> bool {
        self.drops_excess() && self.grant_period_s().is_some() || self.overflows_under_grants()
    }

    /// Whether no load would get much more through that buffer. A larger offer does get more where
    /// it pushes others out, and on cable, whose slower bursts let the buffer refill.
    pub(super) fn is_capped_by_grants(&self) -> bool {
        let is_flat = |push: &Credited<Delivery>| {
            push.load.run.delivered_bps < self.bps * (1.0 + 0.01 + self.context.precision())
        };
        self.leg.push.as_ref().is_some_and(is_flat) && self.idle_grant_s() < Some(LONGEST_PON_S)
    }

    /// Under grants, a buffer that counts packets passes only its size in each cycle of report and
    /// grant. Small packets keep well below that.
    pub fn most_packet_rate(&self) -> f64 {
        let held = self.load.queue_s / self.packet_s();
        self.idle_grant_s().map_or(f64::INFINITY, |period_s| held / (5.0 * period_s))
    }
}
