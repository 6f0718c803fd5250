//! GEM and XGEM: how frames are cut and packed into upstream bursts (G.984.3 §8.3, G.987.3 §9.3).

use super::Pon;
use crate::units::{ByteClock, Rate, Time};

/// The part of a burst that carries one port's frames.
#[derive(Clone, Copy, Debug, Default)]
pub struct Burst {
    pub start: Time,
    grant: u32,
    /// Bytes that have gone, as frames or as idle filling.
    spent: u32,
    /// When the last of those has.
    opening: Time,
}

/// A frame under way.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// What it still needs of a burst, with one header.
    pub bytes_left: u32,
    /// What it has taken of bursts so far.
    pub used_bytes: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Packer {
    rate: Rate,
    clock: ByteClock,
    header: u32,
    least_fragment: u32,
}

impl Burst {
    pub fn new(start: Time, grant: u32) -> Self {
        Self { start, grant, spent: 0, opening: start }
    }
}

impl Frame {
    pub fn new(wire_bytes: u32) -> Self {
        Self { bytes_left: wire_bytes, used_bytes: 0 }
    }
}

impl Packer {
    pub fn new(pon: &Pon) -> Self {
        let rate = pon.burst_rate();
        Self {
            rate,
            clock: ByteClock::new(rate),
            header: pon.standard.fragment_header,
            least_fragment: pon.standard.least_fragment,
        }
    }

    pub fn end_of(&self, burst: &Burst) -> Time {
        self.time_of(burst, burst.grant)
    }

    /// The first time from `now` on at which a fragment can start in `burst`, if there is one.
    #[inline]
    pub fn opening(&self, burst: &mut Burst, now: Time) -> Option<Time> {
        if now > burst.opening {
            if now >= self.end_of(burst) {
                return None;
            }
            self.spend(burst, burst.grant.min(self.rate.bytes_in(now - burst.start) as u32 + 1));
        }
        self.has_room(burst).then_some(burst.opening)
    }

    /// Puts as much of `frame` into `burst` as fits. Gives the time of its last byte if all does.
    #[inline]
    pub fn pack(&self, burst: &mut Burst, frame: &mut Frame) -> Option<Time> {
        let room = burst.grant - burst.spent;
        if frame.bytes_left <= room {
            self.spend(burst, burst.spent + frame.bytes_left);
            let useless_rest = if self.has_room(burst) { 0 } else { room - frame.bytes_left };
            frame.used_bytes += frame.bytes_left + useless_rest;
            return Some(burst.opening);
        }
        if self.has_room(burst) {
            frame.bytes_left = (frame.bytes_left - room + self.header).max(self.least_fragment);
        }
        frame.used_bytes += room;
        self.spend(burst, burst.grant);
        None
    }

    #[inline]
    fn spend(&self, burst: &mut Burst, spent: u32) {
        (burst.spent, burst.opening) = (spent, self.time_of(burst, spent));
    }

    #[inline]
    fn has_room(&self, burst: &Burst) -> bool {
        burst.grant - burst.spent >= self.least_fragment
    }

    #[inline]
    fn time_of(&self, burst: &Burst, byte: u32) -> Time {
        burst.start + self.clock.time_for(byte)
    }
}
