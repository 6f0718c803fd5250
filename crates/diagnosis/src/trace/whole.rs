//! What is known of a captured transfer as a whole, against which each period is judged.

use super::{Period, Trace};
use crate::thresholds::{ACKS_WAIT, ENOUGH, HEAVY_LOSS, TURN_S};
use crate::{Dropper, Drops, Evidence};

/// Losses in no more round trips than this may all be slow start's.
const SELDOM: f64 = 3.0;
/// A bucket that fits so many rounds is not slow start's alone.
const MANY_ROUNDS: f64 = 20.0;
/// BBR probes for more in about this share of the periods, or in more.
const PROBING: f64 = 1.0 / 15.0;

pub struct Whole<'a> {
    pub evidence: &'a Evidence,
    pub trace: &'a Trace,
    pub rtt_s: f64,
    pub dropper: Option<Dropper>,
    /// The goodput that a policer passes.
    pub policed_bps: Option<f64>,
    /// The flight at which the sender keeps stopping, and whether it never goes beyond.
    pub ceiling: Option<f64>,
    pub is_ceiling_hard: bool,
    pub is_seldom_lost: bool,
    /// Hardly a period has a loss or a mark.
    pub is_lossless: bool,
    /// Rivals overflow a buffer that would do for the transfer alone.
    pub is_crowded_out: bool,
    /// Now and then a queue grows, and it is always the ACKs'.
    pub probes_meet_acks: bool,
}

impl<'a> Whole<'a> {
    pub fn of(evidence: &'a Evidence, trace: &'a Trace) -> Self {
        let bucket = trace.drops.and_then(|it| it.fitting_bucket()).filter(|it| it.has_rate);
        let is_seldom_lost = trace.drops.is_none_or(|it| it.rounds <= SELDOM);
        // A congestion window lingers near its last loss too, but then goes beyond it.
        let ceiling = trace.flight_ceiling();
        let is_ceiling_hard = ceiling.is_some_and(|it| trace.keeps_under(it));
        let lossy = trace.periods.iter().filter(|it| it.has_loss).count();
        let rtt_s = evidence.rtt_idle_s.unwrap_or(0.0);
        let has_rivals = trace.periods.iter().map(Period::rivals_surplus).sum::<f64>() > 0.0;
        let whole = Self {
            evidence,
            trace,
            rtt_s,
            dropper: trace.dropper(evidence),
            policed_bps: bucket.map(|it| it.rate_bps * trace.payload_share(evidence)),
            ceiling: ceiling.filter(|_| is_ceiling_hard || is_seldom_lost),
            is_ceiling_hard,
            is_seldom_lost,
            is_lossless: 20 * lossy < trace.periods.len(),
            is_crowded_out: has_rivals && trace.drops.and_then(|it| it.wait_s) > Some(rtt_s / 2.0),
            probes_meet_acks: false,
        };
        Self { probes_meet_acks: lossy == 0 && whole.only_acks_peak(), ..whole }
    }

    fn only_acks_peak(&self) -> bool {
        let peak_s = self.evidence.return_path.first().and_then(|it| Some(3.0 * it.wait_s?));
        let periods = &self.trace.periods;
        let peaks = periods.iter().filter(|it| self.acks_wait(it) && it.ack_wait_s > peak_s);
        peaks.count() as f64 > PROBING * periods.len() as f64
            && !periods.iter().any(|it| self.is_backlogged(it))
    }

    pub fn is_backlogged(&self, period: &Period) -> bool {
        period.is_backlogged(self.rtt_s, self.trace.noise_s, self.trace.least_queue_bytes)
    }

    /// Beside losses, a wait leads only if it doubles the round trip.
    pub fn acks_wait(&self, period: &Period) -> bool {
        let part = if period.has_loss { 0.5 } else { ACKS_WAIT };
        let is_long = |it: f64| it > self.trace.noise_s && it >= part * (self.rtt_s + it);
        period.ack_wait_s.is_some_and(is_long)
    }

    pub fn loses_much(&self) -> bool {
        self.trace.drops.is_some_and(|it| it.share >= HEAVY_LOSS)
    }

    /// Whether bursts keep overflowing a buffer that is too small to be seen to delay.
    pub fn overflows(&self) -> bool {
        let is_prompt = |it: Drops| it.wait_s.is_some_and(|wait_s| wait_s < it.noise_s());
        self.dropper == Some(Dropper::Queue)
            && !self.is_seldom_lost
            && self.trace.drops.is_some_and(is_prompt)
    }

    /// Whether packets come one by one at one rate, and later than on an idle path.
    pub fn is_never_idle(&self) -> bool {
        let Evidence { added_delay_s, rtt_idle_s, .. } = *self.evidence;
        let is_late = added_delay_s.zip(rtt_idle_s).is_some_and(|(it, idle_s)| 3.0 * it > idle_s);
        self.trace.is_even && self.trace.is_level && is_late
    }

    /// Whether the buffer holds half of what is under way on a full line.
    pub fn is_buffer_ample(&self) -> bool {
        let Evidence { path, line_bps, .. } = self.evidence;
        let buffer_bytes = path.first().and_then(|it| it.buffer_bytes);
        buffer_bytes.zip(*line_bps).is_some_and(|(it, bps)| 16.0 * it > bps * self.rtt_s)
    }

    /// Whether the queue was seen to hold enough for a sender that backs off to keep most of the line.
    pub fn has_held_enough(&self) -> bool {
        let longest_s = self.trace.drops.and_then(|it| it.longest_wait_s);
        self.trace.is_line_proven && longest_s > Some((self.rtt_s / 4.0).max(4.0 * TURN_S))
    }

    /// Slow start overflows an ample buffer too, but that does not explain lone losses after it.
    pub fn is_overflow_past(&self) -> bool {
        self.trace.drops.filter(|_| self.is_buffer_ample()).is_some_and(|it| {
            let are_lone = it.rounds > (2.0 * it.bunches).max(it.bunches + 1.0);
            let is_brimful = it.wait_s >= it.longest_wait_s.map(|longest_s| ENOUGH * longest_s);
            let has_room = it.wait_rank < Some(ENOUGH) && !(is_brimful && self.is_seldom_lost);
            are_lone
                && has_room
                && (it.fitted_rounds < MANY_ROUNDS || it.fitting_bucket().is_none())
        })
    }
}
