//! The token bucket that policers and markers are made of.
//!
//! Tokens are picobits, so that a rate times a span needs no rounding.

use crate::units::{PICOBITS_PER_BYTE, Rate, Span};

#[inline]
pub fn for_bytes(bytes: u64) -> i128 {
    i128::from(bytes) * PICOBITS_PER_BYTE as i128
}

/// None for a debt.
#[inline]
pub fn whole_bytes(tokens: i128) -> u64 {
    // Dividing by the twos first nearly always spares a 128-bit division.
    const TWOS: u32 = PICOBITS_PER_BYTE.trailing_zeros();
    let (rest, odd) = (tokens.max(0) >> TWOS, (PICOBITS_PER_BYTE >> TWOS) as u64);
    u64::try_from(rest).map_or_else(|_| (rest / i128::from(odd)) as u64, |rest| rest / odd)
}

#[inline]
pub fn earned(rate: Rate, elapsed: Span) -> i128 {
    i128::from(rate.0).saturating_mul(elapsed.0.into())
}

/// Starts full.
#[derive(Clone, Debug)]
pub struct TokenBucket {
    /// Below zero, this is a debt.
    pub level: i128,
    depth: i128,
}

impl TokenBucket {
    pub fn new(bytes: u64) -> Self {
        Self { level: for_bytes(bytes), depth: for_bytes(bytes) }
    }

    /// Gives what overflows.
    #[inline]
    pub fn fill(&mut self, tokens: i128) -> i128 {
        let taken = tokens.min(self.depth - self.level);
        self.level += taken;
        tokens - taken
    }

    #[inline]
    pub fn try_take(&mut self, tokens: i128) -> bool {
        let enough = self.level >= tokens;
        if enough {
            self.level -= tokens;
        }
        enough
    }
}
