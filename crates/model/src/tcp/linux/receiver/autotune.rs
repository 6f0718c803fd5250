//! The advertised window, by dynamic right-sizing (Fisk and Feng, 2001) as Linux does it.

use crate::tcp::TcpConfig;
use crate::tcp::os::window_of;
use crate::units::{Bytes, Span, Time};

/// `tcp_rmem[1]`.
const INITIAL_BUFFER: Bytes = Bytes(128 << 10);
/// What that gives before the first segment shows its cost in memory.
const INITIAL_WINDOW: u64 = 65_535;

#[derive(Debug)]
pub struct Autotuning {
    fixed: bool,
    /// The window that the buffer allows, and the most that it can grow to.
    buffer: u64,
    max_buffer: u64,
    /// The offer opens towards `buffer` by two segments for each one that arrives.
    opened: u64,
    /// The right edge, which never moves back.
    edge: u64,
    /// What the application has read in all, and the most in one round trip.
    read: u64,
    best_round: u64,
    round_start: Time,
    round_offset: u64,
    /// The receiver's own estimate; zero until it has one.
    rtt: Span,
    /// A window cannot arrive in less than a round trip, so its time bounds the estimate.
    timed_edge: u64,
    timed_since: Time,
}

impl Autotuning {
    pub fn new(config: &TcpConfig) -> Self {
        let max_buffer = config.receive_limit().0;
        let fixed = config.receive_window.is_some();
        let mss = u64::from(config.mss());
        let opened = if fixed { max_buffer } else { INITIAL_WINDOW.max(mss) };
        Self {
            fixed,
            buffer: opened.max(if fixed { 0 } else { window_of(INITIAL_BUFFER).0 }),
            max_buffer,
            opened,
            edge: 0,
            read: 0,
            best_round: opened.min(10 * mss),
            round_start: Time::ZERO,
            round_offset: 0,
            rtt: Span::ZERO,
            timed_edge: 0,
            timed_since: Time::ZERO,
        }
    }

    pub fn rtt(&self) -> Span {
        self.rtt
    }

    /// Whether the offer takes all of the buffer, so that data shrinks it until it is read.
    #[inline]
    pub fn is_fully_open(&self) -> bool {
        self.opened >= self.buffer && self.buffer < self.max_buffer
    }

    /// The estimate falls at once and rises slowly.
    #[inline(always)]
    pub fn on_rtt_sample(&mut self, sample: Span) {
        self.rtt = if self.rtt == Span::ZERO || sample < self.rtt {
            sample
        } else {
            self.rtt + (sample - self.rtt) / 8
        };
    }

    /// `next` is RCV.NXT, and `held` how far the data beyond a hole reaches past it. Says
    /// whether the offer has opened further.
    #[inline]
    pub fn on_segment(&mut self, now: Time, payload: u32, next: u64, held: u64) -> bool {
        if self.fixed {
            return false;
        }
        let readable = std::mem::replace(&mut self.read, next) != next;
        let before = self.opened;
        self.opened = (self.opened + 2 * u64::from(payload))
            .min(self.buffer.saturating_sub(held))
            .max(before);
        if next >= self.timed_edge {
            self.time_window(now, next);
        }
        if now - self.round_start >= self.rtt && self.rtt > Span::ZERO && readable {
            self.end_round(now, next);
        }
        if held > 0 {
            self.grow(2 * self.best_round + held);
        }
        self.opened > before
    }

    #[cold]
    fn time_window(&mut self, now: Time, next: u64) {
        let taken = now - self.timed_since;
        if self.timed_edge == 0 {
            self.round_start = now;
        } else if self.rtt == Span::ZERO || taken < self.rtt {
            self.rtt = taken.max(Span::micros(1));
        }
        (self.timed_edge, self.timed_since) = (self.edge.max(next + 1), now);
    }

    /// The window offered now is used two rounds after the one just measured. It leaves room for
    /// a sender that doubles, and for twice the growth just seen on top of that.
    #[cold]
    fn end_round(&mut self, now: Time, next: u64) {
        let read = (next - self.round_offset).min(self.max_buffer);
        (self.round_start, self.round_offset) = (now, next);
        let record = self.best_round;
        if read > record {
            let doubled = 2 * read;
            self.best_round = read;
            self.grow(doubled * (2 * read - record) / record);
        }
    }

    fn grow(&mut self, window: u64) {
        self.buffer = self.buffer.max(window.min(self.max_buffer));
    }

    #[inline]
    pub fn advertise(&mut self, next: u64, held: u64) -> u32 {
        let free = if self.fixed { self.buffer } else { self.buffer.saturating_sub(held) };
        self.edge = self.edge.max(next + self.opened.min(free));
        (self.edge - next) as u32
    }
}
