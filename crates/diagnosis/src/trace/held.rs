//! What held a captured transfer at each moment.

use super::whole::Whole;
use super::{Period, slack};
use crate::thresholds::{ENOUGH, NEARLY_ENOUGH};
use crate::{Cause, Dropper, Evidence};

/// A window that is in flight to this part stops the sender, which waits to send whole bursts.
const WINDOW_FULL: f64 = 0.9;
/// The largest flight of a sender that is out of buffer is this many times its mean, or more.
const DRAINING: f64 = 1.3;
/// Slow start grows the flight by more than this from one period to the next.
const RAMP_GROWTH: f64 = 1.2;

/// What has happened up to the end of a period.
#[derive(Clone, Copy, Default)]
struct Past {
    is_ramping: bool,
    has_lost: bool,
    flight_bytes: f64,
    most_flight_bytes: f64,
}

struct Moment<'a> {
    whole: &'a Whole<'a>,
    period: &'a Period,
    past: Past,
}

/// What held the transfer in each period, while its sender was not pausing.
pub fn period_causes(evidence: &Evidence) -> Vec<Cause> {
    let Some(trace) = &evidence.trace else { return Vec::new() };
    let whole = &Whole::of(evidence, trace);
    let mut past = Past { is_ramping: trace.has_start, ..Past::default() };
    let cause = |period| {
        past = past.after(period);
        Moment { whole, period, past }.cause()
    };
    // Where the sender runs out every round trip or two, a larger window would send no more.
    let pausing = trace.periods.iter().filter(|it| it.idle_s > 0.0 && it.bytes > 0.0).count();
    let is_choppy = pausing >= 8 && 10 * pausing >= 7 * trace.periods.len();
    let in_series = |cause| match cause {
        Cause::SlowStart | Cause::SendBuffer if trace.is_series || is_choppy => Cause::Application,
        Cause::Unknown if trace.is_series => Cause::Application,
        Cause::ReceiveWindow if trace.is_series && trace.window_grows => Cause::Application,
        Cause::SendBuffer | Cause::Unknown if trace.runs_out == Some(true) => Cause::Application,
        _ => cause,
    };
    trace.periods.iter().map(cause).map(in_series).collect()
}

impl Past {
    fn after(self, period: &Period) -> Self {
        let flight_bytes = period.flight_bytes.unwrap_or(0.0);
        let grows = flight_bytes >= RAMP_GROWTH * self.flight_bytes;
        Self {
            is_ramping: period.idle_s > 0.0 || self.is_ramping && grows && !period.has_loss,
            has_lost: self.has_lost || period.has_loss,
            flight_bytes,
            most_flight_bytes: self.most_flight_bytes.max(flight_bytes),
        }
    }
}

impl Moment<'_> {
    fn cause(&self) -> Cause {
        let Self { whole: whole @ Whole { trace, .. }, period, past } = *self;
        let (full, is_backlogged) = (self.when_full(), whole.is_backlogged(period));
        let (at_window, acks_wait) = (self.is_at_window(), whole.acks_wait(period));
        let shows_no_queue = period.least_wait_s.is_some() && !is_backlogged;
        let is_capped = whole.is_ceiling_hard && whole.is_lossless && shows_no_queue;
        // A sender that does not back off keeps one rate through any small buffer.
        let spills = whole.loses_much() && shows_no_queue || whole.overflows() && !is_backlogged;
        let is_level = trace.is_level && trace.runs_out.is_none() && (trace.is_even || !spills);
        if self.is_policed() {
            Cause::Policer
        } else if trace.is_behind_others && past.has_lost {
            Cause::Shared
        } else if at_window && self.needs_larger_window() {
            Cause::ReceiveWindow
        } else if trace.is_line_proven && self.fills(ENOUGH) && (is_backlogged || !acks_wait) {
            full
        } else if acks_wait {
            Cause::AckPath
        } else if is_backlogged && (self.fills(0.5) || !trace.is_line_proven || full != Cause::Line)
            || whole.is_never_idle() && self.fills(ENOUGH)
        {
            full
        } else if past.is_ramping {
            Cause::SlowStart
        } else if at_window {
            Cause::ReceiveWindow
        } else if whole.probes_meet_acks && is_level {
            Cause::AckPath
        } else if self.is_at_ceiling() && is_capped {
            Cause::SendBuffer
        } else if self.fills(ENOUGH) && is_level {
            full
        } else if self.is_at_ceiling() && !period.has_loss && !self.may_be_plateau() {
            Cause::SendBuffer
        } else if trace.is_line_proven
            && self.fills(NEARLY_ENOUGH)
            && (!past.has_lost || trace.drops.is_none())
        {
            full
        } else if past.has_lost {
            self.after_backing_off()
        } else if trace.has_start && !trace.is_level {
            Cause::SlowStart
        } else {
            Cause::Unknown
        }
    }

    /// What has left the congestion window too small for the line.
    fn after_backing_off(&self) -> Cause {
        let Self { whole, period, past } = *self;
        let (trace, full) = (whole.trace, self.when_full());
        let is_filled =
            self.fills(if trace.is_level && !trace.is_line_proven { 0.5 } else { NEARLY_ENOUGH });
        let overflowed_once = whole.is_buffer_ample() && whole.is_seldom_lost;
        let is_growing = trace.has_start && past.flight_bytes > 0.95 * past.most_flight_bytes;
        match whole.dropper {
            Some(Dropper::Chance) => Cause::Loss,
            Some(_) if full == Cause::CompetingFlows && is_filled => full,
            Some(_) if whole.is_crowded_out => Cause::CompetingFlows,
            Some(_) if whole.is_overflow_past() => Cause::Loss,
            Some(_) if whole.is_buffer_ample() && !period.has_loss && self.drains() => {
                Cause::SendBuffer
            }
            Some(Dropper::Queue) if whole.has_held_enough() && self.fills(0.5) => full,
            Some(_) if overflowed_once && trace.has_start => Cause::SlowStart,
            Some(_) if whole.evidence.rtt_idle_s.is_some() => Cause::Buffer,
            // Marks come from a queue, though its manager may keep that too short to be seen.
            None if trace.drops.is_none() && self.fills(2.0 / 3.0) => full,
            None if trace.drops.is_none() && is_growing => Cause::SlowStart,
            _ => Cause::Unknown,
        }
    }

    /// What sets the transfer's rate if the bottleneck is busy.
    fn when_full(&self) -> Cause {
        let Self { whole: Whole { trace, .. }, period, .. } = *self;
        match period.rivals_surplus() > 0.0 {
            true => Cause::CompetingFlows,
            false if trace.boost.is_some() => Cause::Boost,
            false if trace.range_bps.is_some() => Cause::Shared,
            false => Cause::Line,
        }
    }

    fn carried_bps(&self) -> f64 {
        8.0 * (self.period.bytes + self.period.rival_bytes) / self.period.busy_s()
    }

    fn fills(&self, part: f64) -> bool {
        self.whole.evidence.line_bps.is_some_and(|bps| self.carried_bps() >= part * bps)
    }

    fn is_policed(&self) -> bool {
        let Self { whole, period, past } = *self;
        let is_backlogged = whole.is_backlogged(period);
        let is_held = match whole.policed_bps {
            Some(bps) if self.carried_bps() >= ENOUGH * bps => !is_backlogged || period.has_loss,
            // Behind so many holes, any window is full.
            _ if period.has_loss && whole.loses_much() => !is_backlogged,
            _ => !is_backlogged && !self.is_at_window() && !whole.acks_wait(period),
        };
        whole.dropper == Some(Dropper::Policer) && past.has_lost && is_held
    }

    fn is_at_window(&self) -> bool {
        self.period.window_use.is_some_and(|it| it >= WINDOW_FULL)
    }

    /// Rivals take what the window leaves, or it would not fill the line even if no ACK waited.
    fn needs_larger_window(&self) -> bool {
        let Whole { evidence, rtt_s, .. } = *self.whole;
        let most_bps = 8.0 * self.past.flight_bytes * evidence.connections() / rtt_s;
        self.when_full() == Cause::CompetingFlows && !self.period.has_loss
            || self.whole.acks_wait(self.period)
                && Some(most_bps / NEARLY_ENOUGH) < evidence.line_bps
    }

    fn is_at_ceiling(&self) -> bool {
        self.whole.ceiling.is_some_and(|it| (self.past.flight_bytes - it).abs() <= 2.0 * slack(it))
    }

    /// CUBIC's window lingers where it last lost a packet (RFC 9438 §4.2).
    fn may_be_plateau(&self) -> bool {
        self.past.has_lost && !self.whole.is_ceiling_hard && !self.drains()
    }

    /// A congestion window is kept full, but a writer is woken only once its buffer has drained.
    fn drains(&self) -> bool {
        let Self { whole: Whole { evidence, rtt_s, .. }, period, past } = *self;
        let waits_s = period.least_wait_s.unwrap_or(0.0) + period.ack_wait_s.unwrap_or(0.0);
        let mean_bytes =
            period.bytes / period.busy_s() * (rtt_s + waits_s) / evidence.connections();
        past.flight_bytes > DRAINING * mean_bytes
    }
}
