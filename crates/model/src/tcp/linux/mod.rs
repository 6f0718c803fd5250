//! Today's Linux. Read RFC 8985 (RACK-TLP), 9937 (PRR), 2018 and 2883 (SACK) and 7323 first.
//!
//! The sender counts in segments, as Linux does.

mod receiver;
mod sender;

pub use receiver::{Receiver, compressed_stride};
pub use sender::Sender;

use crate::packet::Flags;
use crate::tcp::TcpConfig;
use crate::units::{Span, Time};

const TIMESTAMP_TICK: Span = Span::millis(1);
/// Where the count of marks starts (RFC 9768 §3.2).
const FIRST_ACE: u8 = 5;

/// The timestamp option at one end (RFC 7323).
#[derive(Clone, Copy, Debug)]
struct Timestamps {
    enabled: bool,
    /// TS.Recent: the peer's value that is to be echoed.
    recent: u32,
}

impl Timestamps {
    fn new(config: &TcpConfig) -> Self {
        Self { enabled: config.timestamps, recent: 0 }
    }

    /// The clock starts at 1, because an echo of 0 means none.
    #[inline]
    fn clock(now: Time) -> u32 {
        ((now.0 / TIMESTAMP_TICK.0) as u32).wrapping_add(1)
    }

    #[inline]
    fn option(self, now: Time) -> [u32; 2] {
        if self.enabled { [Self::clock(now), self.recent] } else { [0; 2] }
    }

    #[inline]
    fn flag(self) -> Flags {
        if self.enabled { Flags::TIMESTAMPS } else { Flags::NONE }
    }

    /// The whole ticks since our `echo` was sent, and at least one.
    #[inline]
    fn ticks_since(now: Time, echo: u32) -> Span {
        TIMESTAMP_TICK * Self::clock(now).wrapping_sub(echo).max(1).into()
    }

    /// The time since the tick in which our `echo` was sent.
    #[inline]
    fn age(now: Time, echo: u32) -> Span {
        TIMESTAMP_TICK * Self::clock(now).wrapping_sub(echo).into() + Span(now.0 % TIMESTAMP_TICK.0)
    }

    /// A SYN carries the MSS, the window scale, SACK-permitted and perhaps timestamps.
    fn syn_bytes(self, data_header: u8) -> u8 {
        data_header + if self.enabled { 8 } else { 12 }
    }
}
