//! The signs of an upstream that sends only when it is granted time.

use linelab_diagnosis::thresholds::{ABOVE, GAIN};
use linelab_model::config::Direction;

use super::others::BUNCHED;
use super::{Level, Reading};
use crate::analysis::{Delivery, Idle};
use crate::measurement::Purpose;
use crate::procedure::leg::{Credited, Leg};

/// An idle upstream's delay that ranges over less shows no grants.
const SHORTEST_S: f64 = 4e-5;
/// An idle PON's delay ranges over less than this, and a cable modem's over more.
pub(super) const LONGEST_PON_S: f64 = 0.0012;
/// The flood's rate over the contract's.
const FLOOD: f64 = 2.0;
/// Others who send as much as the contract's rate leave the flood two thirds of what passes.
const FLOOD_MARGIN: f64 = (FLOOD + 1.0) / FLOOD;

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

    /// The size of that buffer, which it passes once in each cycle.
    pub(super) fn grant_buffer_bytes(&self) -> Option<f64> {
        let period_s = self.idle_grant_s()?;
        let [least, most] = [period_s, longest_cycle_s(period_s)].map(|it| it * self.bps / 8.0);
        let burst_bytes = self.leg.push.as_ref().map_or(0.0, |push| push.load.burst_bytes);
        // A push that got more has blurred the burst.
        let is_clear = self.returned_push().is_some() && burst_bytes > 0.0;
        Some(if is_clear { burst_bytes } else { burst_bytes.clamp(least, most) })
    }

    /// The most that any load would get through that buffer, over the level. A larger offer gets more
    /// where it pushes others out, and on cable, whose slower bursts let the buffer refill.
    pub(super) fn most_gain_under_grants(&self) -> f64 {
        let gain = |load: &Delivery| load.run.delivered_bps / self.bps;
        let is_flat =
            |push: &Credited<Delivery>| gain(&push.load) < 1.01 + self.context.precision();
        if self.leg.push.as_ref().is_some_and(is_flat) && self.idle_grant_s() < Some(LONGEST_PON_S)
        {
            return GAIN;
        }
        let is_whole = |flood: &&Delivery| {
            !flood.is_strained() && Some(ABOVE * flood.run.offered_bps) >= self.flood_bps()
        };
        let flood = self.leg.flood.as_ref().filter(is_whole);
        flood.map_or(f64::INFINITY, |flood| FLOOD_MARGIN * gain(flood).max(1.0))
    }

    pub fn flood_bps(&self) -> Option<f64> {
        self.context.contract_bps(self.leg.direction).map(|[sold_bps, _]| FLOOD * sold_bps)
    }

    /// Whether the contract is so far off that a flood which gets little more shows it to be missed.
    pub fn flood_may_decide(&self, reading: &Reading) -> bool {
        let is_far = |[_, required_bps]: [f64; 2]| {
            FLOOD_MARGIN * self.bps < required_bps && required_bps <= reading.at_most_bps
        };
        reading.grant_buffer_bytes.is_some()
            && reading.doubt.is_none()
            && self.context.contract_bps(self.leg.direction).is_some_and(is_far)
    }

    /// Under grants, a buffer that counts packets passes only its size in each cycle of report and
    /// grant. Small packets keep well below that.
    pub fn most_packet_rate(&self) -> f64 {
        let held = self.load.queue_s / self.packet_s();
        self.idle_grant_s().map_or(f64::INFINITY, |period_s| held / (5.0 * period_s))
    }
}
