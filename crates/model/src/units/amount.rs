//! Sizes, rates, shares and buffer limits.

use super::Span;
use crate::cold::seldom;

pub(crate) const PICOBITS_PER_BYTE: u128 = 8_000_000_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bytes(pub u64);

/// Bits per second.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rate(pub u64);

/// A fraction from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Share(pub f64);

/// How much may wait in a queue. The packet being sent does not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Buffer {
    Packets(u64),
    /// Counted with framing, as the line's rate is. A cell counts 53 bytes.
    Bytes(Bytes),
    /// What the line sends in this time.
    Time(Span),
}

impl Rate {
    pub const fn kbps(count: u64) -> Self {
        Self(count * 1_000)
    }

    pub const fn mbps(count: u64) -> Self {
        Self(count * 1_000_000)
    }

    #[inline]
    pub fn as_bps(self) -> f64 {
        self.0 as f64
    }

    /// The time that `bytes` take, rounded up. Per packet, [`ByteClock`] is quicker.
    pub fn time_for(self, bytes: u64) -> Span {
        match u128::from(self.0) {
            0 => Span::MAX,
            bps => Span(saturate((u128::from(bytes) * PICOBITS_PER_BYTE).div_ceil(bps))),
        }
    }

    /// The whole bytes sent in `span`.
    pub fn bytes_in(self, span: Span) -> u64 {
        saturate(u128::from(self.0) * u128::from(span.0) / PICOBITS_PER_BYTE)
    }
}

impl Default for Buffer {
    fn default() -> Self {
        Self::Packets(1000)
    }
}

impl Buffer {
    /// The size in bytes on a line of this rate, if it is filled with packets of `packet_bytes`.
    pub fn bytes(self, rate: Rate, packet_bytes: u32) -> u64 {
        match self {
            Self::Packets(count) => count.saturating_mul(packet_bytes.into()),
            Self::Bytes(bytes) => bytes.0,
            Self::Time(span) => rate.bytes_in(span),
        }
    }
}

/// Turns bytes into time at a fixed rate without dividing. It errs by at most a picosecond a
/// packet, and always upwards, so that no link beats its rate.
#[derive(Clone, Copy, Debug)]
pub struct ByteClock {
    whole_picos: u64,
    /// In units of 2^-32 ps.
    fraction: u64,
}

impl ByteClock {
    pub fn new(rate: Rate) -> Self {
        let per_byte = (PICOBITS_PER_BYTE << 32).div_ceil(u128::from(rate.0.max(1)));
        Self { whole_picos: (per_byte >> 32) as u64, fraction: u64::from(per_byte as u32) }
    }

    #[inline]
    pub fn time_for(self, bytes: u32) -> Span {
        let bytes = u64::from(bytes);
        let whole = self.whole_picos.checked_mul(bytes).unwrap_or_else(|| {
            seldom();
            u64::MAX
        });
        Span(whole) + Span((self.fraction * bytes + 0xffff_ffff) >> 32)
    }
}

fn saturate(value: u128) -> u64 {
    value.try_into().unwrap_or(u64::MAX)
}

/// Saturates, since rates come from users' files.
impl std::iter::Sum for Rate {
    fn sum<I: Iterator<Item = Self>>(rates: I) -> Self {
        Self(rates.fold(0, |total, rate| total.saturating_add(rate.0)))
    }
}
