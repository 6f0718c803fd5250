//! Named random streams. Each derives from the seed and its owner's name, so adding one owner
//! does not change another's draws.

use rand_core::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use sha2::{Digest, Sha256};

#[derive(Clone, Debug)]
pub struct Random(Pcg64Mcg);

/// In [0, 1).
#[derive(Clone, Copy, Debug, Default)]
pub struct Fraction(u64);

impl Fraction {
    const BITS: u32 = 53;
    pub const HALF: Self = Self(1 << (Self::BITS - 1));

    /// Rounded down.
    #[inline]
    pub fn of(self, whole: u64) -> u64 {
        ((u128::from(whole) * u128::from(self.0 << (64 - Self::BITS))) >> 64) as u64
    }
}

impl Random {
    pub fn new(seed: u64, owner: &str) -> Self {
        // PCG streams with related seeds correlate, so the whole state comes from a hash.
        let hash = Sha256::new().chain_update(seed.to_le_bytes()).chain_update(owner).finalize();
        Self(Pcg64Mcg::from_seed(std::array::from_fn(|index| hash[index])))
    }

    /// A stream of its own for one of the owner's parts.
    pub fn fork(&mut self) -> Self {
        Self(Pcg64Mcg::seed_from_u64(self.0.next_u64()))
    }

    /// Uniform in [0, 1).
    #[inline]
    pub fn uniform(&mut self) -> f64 {
        self.fraction().0 as f64 / (1u64 << Fraction::BITS) as f64
    }

    /// The same draw, for use on whole numbers.
    #[inline]
    pub fn fraction(&mut self) -> Fraction {
        Fraction(self.0.next_u64() >> (64 - Fraction::BITS))
    }

    #[inline]
    pub fn chance(&mut self, probability: f64) -> bool {
        self.uniform() < probability
    }

    pub fn exponential(&mut self, mean: f64) -> f64 {
        -mean * libm::log(1.0 - self.uniform())
    }

    /// Standard normal, by the Box-Muller transform.
    pub fn normal(&mut self) -> f64 {
        self.exponential(2.0).sqrt() * libm::cos(std::f64::consts::TAU * self.uniform())
    }
}
