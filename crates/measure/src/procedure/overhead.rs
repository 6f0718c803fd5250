//! Finds a line's framing from the time that it takes over packets of several sizes.
//!
//! That time is proportional to the packet and its overhead or, under ATM, to their whole cells.
//! Two sizes that differ by whole cells give the slope either way. A third, half a cell on, lies on
//! the line or on a stair. The stair's edge then gives the overhead.

use linelab_model::framing::{CELL_BYTES, CELL_PAYLOAD_BYTES, Coding};

use crate::measurement::Overhead;

const CELL: u16 = CELL_PAYLOAD_BYTES as u16;
/// Nearly half a cell. It is no multiple of 4, so that XGEM's padding averages out.
const HALF_CELL: u16 = 22;
/// Hosts keep up with this many datagrams a second, so a fast line gets larger ones.
const MAX_PACKET_RATE: f64 = 120e3;
/// More than any stack of tunnels adds. A limit on packets a second looks like more.
const MAX_OVERHEAD_BYTES: f64 = 130.0;

/// An IP size, and the line's time for it.
type Timing = (u16, f64);

#[derive(Clone, Debug, Default)]
pub struct Sizes {
    timings: Vec<Timing>,
}

pub struct Framed {
    pub overhead: Overhead,
    /// The line's rate over the IP rate, for packets of the full size.
    pub factor: f64,
}

/// The most that framing adds to the rate of packets of this size: ATM, which no fast line has,
/// or else PPPoE in tagged Ethernet.
pub fn largest_factor(size: u16, bps: f64) -> f64 {
    const FASTEST_ATM_BPS: f64 = 160e6;
    let cells = f64::from(CELL_BYTES) * f64::from((size + CELL).div_ceil(CELL));
    (if bps < FASTEST_ATM_BPS { cells } else { f64::from(size) + 50.0 }) / f64::from(size)
}

impl Sizes {
    pub fn note(&mut self, size: u16, capacity_bps: f64) {
        self.timings.push((size, 8.0 * f64::from(size) / capacity_bps));
    }

    /// Whether the coding, and so the line's rate, has had its two loads.
    pub fn has_coding(&self) -> bool {
        self.timings.len() >= 2
    }

    /// The IP rate that the line should give packets of this size, or a little more.
    pub fn expected_bps(&self, size: u16, capacity_bps: f64) -> f64 {
        self.timings.first().map_or(capacity_bps, |first| 8.0 * f64::from(size) / first.1)
    }

    /// `full` is the size for which the capacity is known. The line may pass no more than
    /// `packet_rate`, however small they are.
    pub fn next_size(&self, full: u16, capacity_bps: f64, packet_rate: f64) -> Option<u16> {
        match self.timings[..] {
            [] => {
                let least = capacity_bps / 8.0 / packet_rate.min(MAX_PACKET_RATE);
                let least = least.clamp(120.0, 600.0) as u16;
                let cells = full.saturating_sub(least) / CELL;
                (cells >= 6).then(|| full - cells * CELL)
            }
            [(small, _)] => Some(small + HALF_CELL),
            _ => {
                let [same, next] = self.stair(full, capacity_bps)?;
                (next > same + 1).then(|| same.midpoint(next))
            }
        }
    }

    /// The time of one cell's payload, from the smallest and the full size.
    fn cell_s(&self, full: u16, capacity_bps: f64) -> Option<f64> {
        let (small, small_s) = *self.timings.first()?;
        let full_s = 8.0 * f64::from(full) / capacity_bps;
        Some((full_s - small_s) / f64::from((full - small) / CELL)).filter(|&cell_s| cell_s > 0.0)
    }

    /// Under ATM: the largest size seen to take as many cells as the first, and the least that
    /// takes one more.
    fn stair(&self, full: u16, capacity_bps: f64) -> Option<[u16; 2]> {
        let (cell_s, (small, small_s)) = (self.cell_s(full, capacity_bps)?, self.timings[0]);
        let mut edge = [small, small + CELL];
        for &(size, seconds) in &self.timings[1..] {
            match (seconds - small_s) / cell_s {
                -0.22..=0.22 => edge[0] = edge[0].max(size),
                0.72..=1.3 => edge[1] = edge[1].min(size),
                _ => return None,
            }
        }
        Some(edge)
    }

    /// `None` if the times fit neither a line nor a stair. Each rate may be out by `precision`.
    pub fn framed(&self, full: u16, capacity_bps: f64, precision: f64) -> Option<Framed> {
        let [small, half, ..] = self.timings[..] else { return None };
        let cell_s = self.cell_s(full, capacity_bps)?;
        let (bytes, coding, within_bytes, wire_bytes) = match self.stair(full, capacity_bps) {
            Some([same, next]) => {
                let cells = (small.1 / cell_s).round();
                if (small.1 / cell_s - cells).abs() > 0.3 {
                    return None;
                }
                let bytes = cells * f64::from(CELL) - f64::from(same + next - 1) / 2.0;
                let full_cells = cells + f64::from((full - small.0) / CELL);
                (bytes, Coding::Atm, (next - same) / 2, full_cells * f64::from(CELL_BYTES))
            }
            None => {
                let [first, second] = [small, half]
                    .map(|(size, seconds)| seconds / cell_s * f64::from(CELL) - f64::from(size));
                if (first - second).abs() > 8.0 || self.timings.len() > 2 {
                    return None;
                }
                let bytes = first.midpoint(second);
                let within_bytes = (precision * (f64::from(small.0) + bytes)) as u16;
                (bytes, Coding::None, within_bytes, f64::from(full) + bytes.round().max(0.0))
            }
        };
        (-4.0..=MAX_OVERHEAD_BYTES).contains(&bytes).then(|| Framed {
            overhead: Overhead {
                bytes: bytes.round().max(0.0) as u32,
                coding,
                within_bytes: within_bytes.into(),
            },
            factor: wire_bytes / f64::from(full),
        })
    }
}
