//! What both directions of a test share.

use linelab_model::config::Direction;
use linelab_model::units::Rate;

use crate::analysis::Idle;
use crate::measurement::Interface;
use crate::settings::Settings;

/// The IP bytes a second that orders and statuses take at most, in both directions together.
pub const CONTROL_BYTES_PER_S: f64 = 6_000.0;

/// A full packet's time at 1 Mb/s.
const SLOWEST_PACKET_S: f64 = 0.012;

/// What the driver knows of the path, which is no more than a host knows of itself.
#[derive(Clone, Debug)]
pub struct Path {
    pub target: String,
    pub simulated: bool,
    /// IP and UDP together.
    pub header_bytes: u8,
    /// The largest packet to use, even if TCP's are larger.
    pub max_packet_bytes: u16,
    pub interface: Option<Interface>,
}

pub struct Context {
    pub settings: Settings,
    pub path: Path,
    pub idle: Idle,
    pub max_rate: Rate,
    /// How long to keep each direction full.
    pub hold_s: f64,
}

/// What one direction may still spend.
#[derive(Clone, Copy)]
pub struct Allowance {
    pub seconds: f64,
    pub bytes: f64,
}

impl Context {
    /// How far real hosts misplace a datagram in time. Simulated ones are exact.
    pub fn noise_s(&self) -> f64 {
        if self.path.simulated { 0.0 } else { 1e-4 }
    }

    /// Rates that are closer than this share are the same.
    pub fn precision(&self) -> f64 {
        if self.path.simulated { 0.004 } else { 0.012 }
    }

    /// The time between the end of one load and the start of the next.
    pub fn gap_s(&self) -> f64 {
        0.06 + 2.0 * self.idle.least_s
    }

    /// What the check and the load at half its rate take, which no verdict can do without.
    pub fn checks_s(&self) -> f64 {
        2.0 * (self.gap_s() + if self.settings.quick { 0.65 } else { 1.0 })
    }

    pub fn spread_s(&self, direction: Direction) -> f64 {
        self.idle.spread_s[direction as usize]
    }

    /// Whether packets waited for others while the test was idle. A full one takes `packet_s`.
    pub fn was_busy(&self, direction: Direction, packet_s: f64) -> bool {
        let grants_s = if direction == Direction::Up { 0.002 } else { 0.0 };
        // Others who keep a queue full can make any line seem slow, and their own packets small.
        self.spread_s(direction)
            > 0.3 * packet_s.min(SLOWEST_PACKET_S) + 5.0 * self.noise_s() + grants_s
    }

    /// The contract's figure, and that less the tolerance.
    pub fn contract_bps(&self, direction: Direction) -> Option<[f64; 2]> {
        let contract = self.settings.contract?;
        let sold = if direction == Direction::Down { contract.down } else { contract.up }.as_bps();
        Some([sold, sold * (1.0 - self.settings.tolerance.0)])
    }
}
