//! The retransmission, tail-loss-probe and reordering timers.

use super::scoreboard::Scoreboard;
use super::{Phase, Sender};
use crate::random::Random;
use crate::tcp::congestion::State;
use crate::tcp::rtt::Rtt;
use crate::units::{Span, Time};

/// Added to the wait for a probe or for a late segment, so that a very short round trip does not
/// set it off.
const GRACE: Span = Span::millis(2);
/// `tcp_rto_max_ms`.
const MAX_RTO: Span = Span::secs(120);

#[derive(Debug)]
pub struct Timer {
    /// Of the probe if `probing`, and otherwise of the retransmission.
    expiry: Time,
    probing: bool,
    /// Present until `expiry` has been moved to its tick.
    set_at: Option<Time>,
    reordering_expiry: Time,
    rto: Span,
    margin: Margin,
    /// SND.UNA at the last time-out.
    timed_out_at: Option<u64>,
    clock: Clock,
}

/// The host's ticks. Its clock was not started with the run.
#[derive(Clone, Copy, Debug)]
struct Clock {
    tick: Span,
    phase: Span,
}

/// What the time-out adds to the smoothed RTT: the largest 4 × RTTVAR of this round, or an average
/// of that over past rounds if it is more. A sample for every ACK would soon smooth RTTVAR away.
#[derive(Debug)]
struct Margin {
    this_round: Span,
    past_rounds: Span,
    round_end: u64,
}

impl Margin {
    #[inline]
    fn get(&self) -> Span {
        self.this_round.max(self.past_rounds)
    }

    /// The round that ends has a weight of a quarter.
    #[inline]
    fn next_round(&self, least: Span, round_end: u64) -> Self {
        let past_rounds = self.this_round + (self.get() - self.this_round) * 3 / 4;
        Self { this_round: least, past_rounds, round_end }
    }
}

impl Timer {
    pub fn new(rtt: &Rtt, random: &mut Random) -> Self {
        Self {
            expiry: Time::NEVER,
            probing: false,
            set_at: None,
            reordering_expiry: Time::NEVER,
            rto: rtt.initial_timeout(),
            margin: Margin { this_round: rtt.min_rto, past_rounds: Span::ZERO, round_end: 0 },
            timed_out_at: None,
            clock: Clock { tick: rtt.granularity, phase: rtt.granularity.scaled(random.uniform()) },
        }
    }

    #[inline]
    pub fn deadline(&self) -> Time {
        self.expiry.min(self.reordering_expiry)
    }

    pub fn rto(&self) -> Span {
        self.rto
    }

    pub fn on_connected(&mut self, rtt: &Rtt) {
        self.expiry = Time::NEVER;
        self.margin.past_rounds = rtt.variation * 4;
        self.rto = if rtt.is_measured() { rtt.smoothed + self.margin.get() } else { rtt.timeout() };
    }

    /// Linux puts the floor under the margin, where RFC 6298 puts it under the sum.
    #[inline(always)]
    pub fn on_sample(&mut self, rtt: &Rtt, board: &Scoreboard) {
        self.margin.this_round = self.margin.this_round.max(rtt.variation * 4);
        if board.unacked() > self.margin.round_end {
            self.margin = self.margin.next_round(rtt.min_rto, board.next());
        }
        self.rto = (rtt.smoothed + self.margin.get()).min(MAX_RTO);
    }

    pub fn await_reordering(&mut self, now: Time, until: Time) {
        self.reordering_expiry = match until {
            Time::NEVER => Time::NEVER,
            _ => self.clock.firing(now, until + GRACE),
        };
    }

    #[inline]
    pub fn await_ack(&mut self, now: Time) {
        self.set(now, now + self.rto, false);
    }

    #[inline]
    fn set(&mut self, now: Time, expiry: Time, probing: bool) {
        (self.set_at, self.expiry, self.probing) = (Some(now), expiry, probing);
    }

    /// Nearly every timer is set again before its time, so its tick is found only when that comes.
    fn has_fired(&mut self, now: Time) -> bool {
        if now >= self.expiry
            && let Some(set_at) = self.set_at.take()
        {
            self.expiry = self.clock.firing(set_at, self.expiry);
        }
        now >= self.expiry
    }
}

impl Clock {
    /// A timer's wait is rounded up to ticks, and counts from the next one.
    fn firing(self, set_at: Time, expiry: Time) -> Time {
        if self.tick == Span::ZERO {
            return expiry;
        }
        let into_tick = Span((set_at + self.phase).0 % self.tick.0);
        set_at + (self.tick - into_tick) + Span((expiry - set_at).0.next_multiple_of(self.tick.0))
    }
}

impl Sender {
    /// After an ACK that advanced (RFC 6298 §5.2 and §5.3).
    #[inline(always)]
    pub(super) fn restart_timer(&mut self, now: Time) {
        if self.board.outstanding() == 0 {
            self.timer.expiry = Time::NEVER;
        } else {
            self.timer.await_ack(now);
            self.schedule_probe(now, now + self.timer.rto);
        }
    }

    /// After new data has left.
    #[inline(always)]
    pub(super) fn keep_timer_running(&mut self, now: Time) {
        if self.timer.expiry == Time::NEVER {
            self.timer.await_ack(now);
        }
        let timeout = self.board.head_sent_at().unwrap_or(now) + self.timer.rto;
        self.schedule_probe(now, if timeout > now { timeout } else { Time::NEVER });
    }

    /// RFC 8985 §7.2.
    #[inline(always)]
    fn schedule_probe(&mut self, now: Time, latest: Time) {
        if self.may_probe() {
            // A lone segment's ACK may be delayed.
            let margin = if self.board.outstanding() == 1 { self.rtt.min_rto } else { GRACE };
            self.timer.set(now, (now + self.rtt.smoothed * 2 + margin).min(latest), true);
        }
    }

    #[inline]
    fn may_probe(&self) -> bool {
        !self.state.repairs()
            && self.board.sacked() == 0
            && self.episode.probe.is_none()
            && self.rtt.is_measured()
    }

    pub fn handle_timeout(&mut self, now: Time) {
        self.blocked &= now < self.deadline();
        if now >= self.timer.reordering_expiry {
            let before = self.state;
            self.detect_losses(now);
            if self.state != before && self.delivery.is_none() {
                self.reduce(1, false);
            }
        }
        if !self.timer.has_fired(now) {
            return;
        }
        if !self.timer.probing {
            self.on_retransmission_timeout(now);
        } else if self.may_probe() {
            self.plan_probe(now);
        }
        self.timer.await_ack(now);
    }

    #[cold]
    fn on_retransmission_timeout(&mut self, now: Time) {
        self.timeouts += 1;
        if self.controller.is_some() || self.timeouts > self.config.sender_os().linear_syn_timeouts
        {
            self.timer.rto = (self.timer.rto * 2).min(MAX_RTO);
        }
        if self.controller.is_none() {
            self.phase = Phase::SynDue;
            // RFC 6928 §2: one lost SYN is forgiven.
            if self.timeouts > 1 {
                self.window.cwnd = 1;
            }
        } else {
            let unacked = Some(self.board.unacked());
            let repeated = std::mem::replace(&mut self.timer.timed_out_at, unacked) == unacked;
            self.enter_loss(now, repeated && self.state == State::Loss);
        }
    }
}
