//! What passes a point in one step, for one flow.

use std::ops::{AddAssign, Mul};

/// Less than a whole segment by this much is rounding.
pub const SLACK: f64 = 1e-4;

#[derive(Clone, Copy, Default)]
pub struct Flux {
    /// What takes room. ACKs are fewer than the segments that they cover.
    pub packets: f64,
    pub segments: f64,
    /// The segments that are missing among these, and those that are marked.
    pub lost: f64,
    pub marked: f64,
}

impl Flux {
    pub fn of_data(segments: f64) -> Self {
        Self { packets: segments, segments, ..Self::default() }
    }

    /// Drops this share of its packets. Later ACKs make up for those that are dropped.
    pub fn drop(&mut self, share: f64, is_data: bool) {
        self.packets *= 1.0 - share;
        if is_data {
            self.lost += self.segments * share;
            self.segments *= 1.0 - share;
        }
    }
}

impl AddAssign for Flux {
    fn add_assign(&mut self, other: Self) {
        self.packets += other.packets;
        self.segments += other.segments;
        self.lost += other.lost;
        self.marked += other.marked;
    }
}

impl Mul<f64> for Flux {
    type Output = Self;

    fn mul(self, by: f64) -> Self {
        let Self { packets, segments, lost, marked } = self;
        Self {
            packets: packets * by,
            segments: segments * by,
            lost: lost * by,
            marked: marked * by,
        }
    }
}
