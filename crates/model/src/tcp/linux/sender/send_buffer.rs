//! The kernel's send buffer, which wakes the application when it has room.

use crate::tcp::TcpConfig;
use crate::tcp::congestion::offload::MAX_BURST_BYTES;
use crate::units::{Bytes, Rate, Time};

/// The memory that each queued burst takes beside its payload, as `ss -m` shows it.
const BURST_OVERHEAD: u64 = 832;
/// What Linux sets aside in a segment's buffer for headers and shared state, and beside it.
const SEGMENT_HEADROOM: u64 = 588;
const SEGMENT_DESCRIPTOR: u64 = 256;
/// In captures of a refill, 64 KiB leave every 21 µs.
const COPY_RATE: Rate = Rate::mbps(25_000);

#[derive(Debug)]
pub struct SendBuffer {
    /// It has taken in the segments before this, as far as the application has any.
    written: u64,
    /// A set `send_buffer`, or another system's, is a plain limit on the segments outstanding.
    fixed: Option<u64>,
    capacity: u64,
    max_capacity: u64,
    /// The capacity that each segment of the congestion window earns.
    capacity_per_segment: u64,
    /// Sent and not yet delivered.
    bursts: u64,
    mss: u64,
    /// The most that the application writes before it asks for room again.
    write_size: u64,
    writing_until: Time,
}

impl SendBuffer {
    pub fn new(config: &TcpConfig, write_size: Option<Bytes>) -> Self {
        let mss = u64::from(config.mss());
        Self {
            written: 0,
            fixed: (!config.has_linux_send_buffer()).then(|| config.send_limit().0 / mss),
            capacity: 0,
            max_capacity: config.send_limit().0,
            capacity_per_segment: 0,
            bursts: 0,
            mss,
            writing_until: Time::ZERO,
            write_size: write_size.map_or(u64::MAX, |size| size.0),
        }
    }

    /// Makes the buffer hold so many windows. Memory comes in powers of two.
    pub fn expect_growth(&mut self, windows: u32) {
        let memory = (self.mss + SEGMENT_HEADROOM).next_power_of_two() + SEGMENT_DESCRIPTOR;
        self.capacity_per_segment = u64::from(windows) * memory;
    }

    #[inline]
    pub fn written(&self) -> u64 {
        self.written
    }

    #[inline]
    pub fn on_burst_sent(&mut self) {
        self.bursts += 1;
    }

    /// What is outstanding has become `more` segments, of a smaller `mss`, in no burst.
    pub fn on_recut(&mut self, mss: u32, more: u64) {
        let mss = u64::from(mss);
        self.fixed = self.fixed.map(|segments| segments * self.mss / mss);
        (self.mss, self.written, self.bursts) = (mss, self.written + more, 0);
    }

    /// Frees what was delivered, and says whether the application wrote more.
    #[inline(always)]
    pub fn refill(&mut self, now: Time, unacked: u64, bursts_delivered: u32, cwnd: u32) -> bool {
        self.bursts -= u64::from(bursts_delivered);
        if let Some(segments) = self.fixed {
            self.written = unacked + segments;
            return false;
        }
        let earned = self.capacity_per_segment * u64::from(cwnd.max(10));
        self.capacity = self.capacity.max(earned.min(self.max_capacity));
        let before = self.written;
        loop {
            let used = (self.written - unacked) * self.mss + self.bursts * BURST_OVERHEAD;
            // The writer sleeps until a third of the buffer is free.
            let is_writing = now < self.writing_until && used < self.capacity;
            if !is_writing && used * 3 > self.capacity * 2 {
                return self.written > before;
            }
            self.write(now, self.capacity - used);
        }
    }

    /// Any room at all is enough to begin another block. A writer that runs out of room also takes
    /// what ACKs free while it is still copying.
    #[inline(never)]
    fn write(&mut self, now: Time, room: u64) {
        let block = (u64::from(MAX_BURST_BYTES) / self.mss).max(1);
        let fits = room.div_ceil(block * self.mss + BURST_OVERHEAD) * block;
        let segments = fits.min(self.write_size.div_ceil(self.mss));
        self.written += segments;
        if segments == fits && now >= self.writing_until {
            self.writing_until = now + COPY_RATE.time_for(fits * self.mss);
        }
    }
}
