//! Whether TCP gets more than UDP does, and what the line then holds.

use linelab_diagnosis::thresholds::{ABOVE, CLEAR_GAIN, VARIES};

use super::{Level, Reading};
use crate::analysis::median;
use crate::measurement::Obstacle;
use crate::procedure::leg::Credited;

/// Several flows that queue for this part of a round trip, on average, never leave the line idle.
const STANDING: f64 = 0.25;
const RAMP_S: f64 = 1.0;
/// Of a trace. They take two seconds or more.
const STRETCH_POINTS: usize = 10;

impl Level<'_> {
    /// What several TCP flows got, if that is more than the limit that UDP met can have passed.
    pub(super) fn cross_bps(&self) -> Option<f64> {
        let Credited { load, credit_bytes } = self.leg.cross.as_ref()?;
        let bps = self.leg.ip_bps(load, self.context);
        let steady_s = (load.seconds - load.run.ramp_s).max(0.1);
        let is_above = match self.bucket(false).or(self.bucket(true)) {
            Some((_, true)) => -8.0 * credit_bytes > 0.1 * self.bps && bps > ABOVE * self.bps,
            Some((bucket, false)) => bps > ABOVE * self.bps + 8.0 * bucket.bytes / steady_s,
            None => bps > (ABOVE + self.noise) * self.bps,
        };
        // Data that waited behind a loss arrives at once, so the whole transfer must bear it out.
        let whole_bps =
            8.0 * load.run.bytes as f64 / load.seconds / self.leg.payload_share(self.context);
        let is_even = load.run.efficiency > Some(0.99);
        (is_above && (is_even || whole_bps > 0.85 * self.bps)).then_some(bps)
    }

    /// Under fair queuing more flows take more from others too, but then one flow gets what UDP does.
    pub fn udp_limit(&self) -> Option<f64> {
        let cross_bps = self.cross_bps().filter(|_| !self.wanders())?;
        let single_bps = self.leg.single.as_ref().map(|it| self.leg.ip_bps(it, self.context));
        let is_policed = self.bucket(false).is_some_and(|(bucket, _)| bucket.is_policer);
        let drops = self.drops_excess();
        // Where UDP too was faster at first, it is the line that has changed.
        let is_alone_and_level =
            !self.was_busy() && self.course.as_ref().is_none_or(|it| !it.fell());
        let margin = if drops { ABOVE } else { 1.2 };
        (is_policed || single_bps > Some(margin * self.bps) && (drops || is_alone_and_level))
            .then_some(cross_bps)
    }

    /// Whether TCP's hold kept a queue of its own all along.
    fn is_filled_by_tcp(&self) -> bool {
        let least_s = (STANDING * self.context.idle.least_s)
            .max(self.leg.least_queue_s(self.bps, self.context));
        let queueing = self.leg.tcp_hold.as_ref().and_then(|it| it.queueing);
        queueing.is_some_and(|it| it.forward_s > least_s) && !self.was_busy()
    }

    /// The least and the most of TCP's hold, over stretches that are long enough to even out repairs.
    fn tcp_range_bps(&self) -> Option<[f64; 2]> {
        let points = &self.leg.tcp_hold.as_ref()?.run.trace.rate_bps;
        let ramped_s = points.first()?.0 + RAMP_S.max(20.0 * self.context.idle.least_s);
        let steady = &points[points.partition_point(|it| it.0 < ramped_s)..];
        let share = self.leg.payload_share(self.context);
        let rates = steady.windows(STRETCH_POINTS + 1).map(|stretch| {
            let bits: f64 = stretch.windows(2).map(|it| it[1].1 * (it[1].0 - it[0].0)).sum();
            bits / (stretch[STRETCH_POINTS].0 - stretch[0].0) / share
        });
        Some([rates.clone().reduce(f64::min)?, rates.reduce(f64::max)?])
    }

    /// Where UDP is limited, the line holds at least what TCP kept up to the end.
    pub(super) fn by_tcp(&self, cross_bps: f64, reading: Reading) -> Reading {
        let (leg, context) = (self.leg, self.context);
        let transfers = leg.single.iter().chain(&leg.splits);
        let seen_bps = transfers.map(|it| leg.ip_bps(it, context)).fold(cross_bps, f64::max);
        let held = leg.tcp_hold.as_ref().map(|hold| {
            let last = hold.run.trace.rate_bps.iter().rev().take(5).map(|point| point.1);
            let last_bps = median(last).unwrap_or(0.0) / leg.payload_share(context);
            (leg.ip_bps(hold, context), last_bps, hold.seconds)
        });
        let (steady_bps, last_bps, held_s) = held.unwrap_or((seen_bps, self.bps, reading.held_s));
        let range = self.tcp_range_bps();
        let swing = range.filter(|[least, most]| *most > CLEAR_GAIN * least);
        // Repairs and lost packets cost TCP a little of a full line.
        let most_bps = range.filter(|_| self.is_filled_by_tcp() && swing.is_none());
        let most_bps =
            most_bps.map_or(f64::INFINITY, |it| it[1].max(seen_bps) * (1.0 + VARIES / 2.0));
        // What was seen in seconds is not all that there is.
        let least_bps = swing.map_or(f64::INFINITY, |[least, most]| least * least / most);
        Reading {
            sustained_bps: match swing {
                _ if last_bps < 0.8 * steady_bps && held.is_some() => last_bps,
                Some([least_bps, _]) => least_bps,
                None => steady_bps,
            },
            at_least_bps: steady_bps.min(last_bps).min(least_bps) * (1.0 - context.precision()),
            at_most_bps: most_bps,
            held_s,
            obstacle: Some(Obstacle::Unsettled),
            udp_bps: Some(self.bps),
            ..reading
        }
    }
}
