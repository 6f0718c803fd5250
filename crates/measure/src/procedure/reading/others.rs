//! The signs of other traffic at the narrowest point, and how much of the line it may hide.

use linelab_diagnosis::Others;
use linelab_diagnosis::thresholds::TURN_S;

use super::{Level, Reading};
use crate::analysis::Delivery;
use crate::measurement::{Discipline, Obstacle};
use crate::procedure::queue::TELLING_S;

/// Datagrams that are less even than this come in bunches, and their gaps tell nothing.
pub(super) const BUNCHED: f64 = 0.75;
/// Others that take less than this share are not worth a word.
const FEW_OTHERS: f64 = 0.03;
/// From this share on, all that is known is that they take most of it.
const MOST_OTHERS: f64 = 0.9;

impl Level<'_> {
    /// Whether packets waited for others while the test was idle.
    pub fn was_busy(&self) -> bool {
        self.context.was_busy(self.leg.direction, self.packet_s()) && !self.starves_under_grants()
    }

    /// Whether they did so for longer than a cable modem's request and grant can explain.
    fn was_clearly_busy(&self) -> bool {
        self.was_busy() && self.grant_period_s().is_none_or(|it| it > TURN_S)
    }

    /// Whether they did, and it was not only for grants: then a stream at the full rate loses none.
    pub fn has_rivals(&self) -> bool {
        let is_clear = self.leg.check.as_ref().is_some_and(|it| it.losses.lost == 0.0);
        let is_alone = self.grant_period_s().is_some() && is_clear && !self.check_waits();
        self.was_clearly_busy() && !is_alone
    }

    /// The share of a serial line that packets other than the test's took, by the holes they left.
    pub fn holes(&self) -> Option<f64> {
        let unevenness = self.load.unevenness(self.context.noise_s()).filter(|&it| it < BUNCHED)?;
        // The test's own messages leave holes too, and framing can make them twice as large.
        Some((unevenness / 2.0 - 2.0 * self.load.control_bps / self.bps).max(0.0))
    }

    /// Whether the test's messages passed the queue in which a load waited.
    pub(super) fn keeps_flows_apart(&self) -> bool {
        let least_s = self.leg.least_queue_s(self.bps, self.context);
        let is_passed = |load: &Delivery| {
            let messages_s = load.final_queueing.map(|it| it.forward_s);
            messages_s.is_some_and(|it| load.queue_s > (2.0 * it).max(it + least_s))
        };
        // The push is too brief and too large for a queue's manager to keep it short.
        self.discipline() == Some(Discipline::Fair)
            || is_passed(self.leg.push.as_ref().map_or(self.load, |it| &it.load))
    }

    /// Whether a stream just below the rate had to queue. Alone on a steady line, it would not.
    pub fn check_waits(&self) -> bool {
        self.leg.check.as_ref().is_some_and(|check| {
            let error_s = check.seconds * self.context.precision() / 2.0;
            let least_s = self.leg.least_queue_s(self.bps, self.context) + error_s;
            !check.is_strained() && check.final_queueing.is_some_and(|it| it.forward_s > least_s)
        })
    }

    /// Whether it lost what others pushed out of a queue that they keep full.
    pub(super) fn check_is_crowded_out(&self) -> bool {
        let is_short = |check: &Delivery| check.is_short(0.98, self.leg.random_loss());
        self.was_clearly_busy() && self.leg.check.as_ref().is_some_and(is_short)
    }

    /// Whether only the check fell short, as it does among others who yield to a flood.
    pub(super) fn is_pushed_aside(&self) -> bool {
        let is_short = |check: &Delivery| check.is_short(0.985, self.leg.random_loss());
        let pushed_bps = self.leg.push.as_ref().map(|it| it.load.run.delivered_bps);
        (self.check_is_crowded_out() || self.check_waits() && !self.wanders())
            && !self.swings()
            && self.leg.check.as_ref().is_some_and(is_short)
            && pushed_bps > Some(self.bps * (1.0 - self.noise))
    }

    /// The capacity of a queue whose other traffic yields to a larger offer. With capacity C and
    /// others' rate x, an offer O gets C·O/(O + x), so 1/rate is linear in 1/O.
    pub(super) fn shared_capacity_bps(&self) -> Option<f64> {
        let push = &self.leg.push.as_ref().filter(|it| !it.load.is_strained())?.load;
        let point =
            |load: &Delivery| (1.0 / load.udp.rate_bps as f64, 1.0 / load.run.delivered_bps);
        let (held, pushed) = (point(self.load), point(push));
        let slope = (pushed.1 - held.1) / (pushed.0 - held.0);
        let differs = (pushed.1 / held.1 - 1.0).abs() > self.context.precision() + self.noise / 3.0;
        let (inverse, least) = (held.1 - slope * held.0, held.1 * (1.0 - MOST_OTHERS));
        // No capacity gives so large a rise. The line has changed, unless others' TCP backed off.
        let fits = slope > 0.0 && (inverse > 0.0 || self.was_busy());
        ((pushed.0 / held.0 - 1.0).abs() > 0.2 && fits && differs).then(|| 1.0 / inverse.max(least))
    }

    /// Other traffic hides a part of the line. It shows as a rate that follows the offer, as holes
    /// in an even stream, or as more for many flows than for one.
    pub(super) fn allow_for_others(&self, shared_bps: Option<f64>, reading: &mut Reading) {
        let holes = self.holes().filter(|_| !self.drops_excess()).unwrap_or(0.0);
        // Grants leave holes too, even in a load that is too slow to come in bunches. Others in one
        // long queue would have yielded to the push.
        let is_quiet = self.idle_grant_s().is_some()
            && !self.was_busy()
            && self.returned_push().is_some()
            && self.load.queue_s > TELLING_S / 2.0
            && self.discipline() == Some(Discipline::Fifo);
        let holes = if is_quiet || self.grant_period_s().is_some() { 0.0 } else { holes };
        let cross_bps = self.cross_bps().filter(|_| reading.range_bps.is_none());
        // Each estimate is rough, and errs towards too little.
        let whole_bps = [shared_bps, cross_bps, Some(self.bps / (1.0 - holes))];
        let whole_bps = whole_bps.into_iter().flatten().fold(self.bps, f64::max);
        let share = 1.0 - self.bps / whole_bps;
        reading.at_most_bps *= if share < 0.2 { 1.0 + 2.0 * share } else { f64::INFINITY };
        let has_waited = self.was_busy() && self.idle_grant_s().is_none_or(|it| it > TURN_S);
        let is_shown = shared_bps.is_some() || cross_bps.is_some() || has_waited;
        // Others' TCP gives way to a flood by fits and starts, but not to one flow.
        let single_bps = self.leg.single.as_ref().map(|it| self.leg.ip_bps(it, self.context));
        let is_crowded = self.was_clearly_busy()
            && single_bps.zip(reading.range_bps).is_some_and(|(bps, range)| bps < 0.7 * range[0]);
        let has_holes = holes > 2.0 * FEW_OTHERS && self.idle_grant_s().is_none();
        let is_sized = share > FEW_OTHERS && (is_shown || has_holes);
        if is_sized || is_crowded || self.is_pushed_aside() {
            let sold_bps = self.context.contract_bps(self.leg.direction).map(|it| it[0]);
            let are_on_line =
                shared_bps.is_none() || share < 0.25 || sold_bps > Some(0.9 * whole_bps);
            let share = Some(share).filter(|&it| is_sized && it < 0.99 * MOST_OTHERS);
            reading.others = Some(Others { share, are_on_line });
            reading.obstacle = reading.obstacle.or(Some(Obstacle::SharedLoad));
            reading.at_most_bps = f64::INFINITY;
            reading.at_least_bps = reading.at_least_bps.min(self.bps);
            reading.bucket = reading.bucket.filter(|it| !it.is_policer || shared_bps.is_none());
            if reading.range_bps.is_none() {
                reading.sustained_bps = self.bps;
            }
        }
    }
}
