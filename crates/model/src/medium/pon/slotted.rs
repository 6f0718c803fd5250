//! The upstream of the GPON paper: each subscriber has a slot of its own in every period, and
//! grants that do not depend on its traffic. So a frame's whole passage is known when it starts.

use super::burst::{Burst, Frame, Packer};
use super::{Allocation, Pon};
use crate::event_queue::EventQueue;
use crate::medium::{Crossed, Ports, Scheduler, ServiceGroup, Wakes};
use crate::random::Random;
use crate::settings::Subscriber;
use crate::units::{ByteClock, Span, Time};

pub struct Slotted {
    packer: Packer,
    slots: Vec<Slot>,
    events: EventQueue,
}

struct Slot {
    /// The start of its burst in period 0.
    first: Time,
    period: Span,
    grants: Grants,
    /// The period that `burst` lies in.
    index: u64,
    burst: Burst,
    /// What the frame under way will have used. Absent: the deadline is the start of a frame.
    sending: Option<u32>,
}

/// Sizes are in the standard's grant units of `unit` bytes.
enum Grants {
    /// `fraction` is in units of 2^-64.
    Fixed {
        unit: u32,
        whole: u32,
        fraction: u64,
    },
    Random {
        unit: u32,
        mean: f64,
        most: u32,
        hold: u64,
        drawn: (u64, u32),
        random: Random,
    },
}

impl Grants {
    fn new(pon: &Pon, subscriber: &Subscriber, largest: u32, seed: u64) -> Self {
        let unit = pon.standard.grant_unit;
        let mean = pon.bytes_per_period(subscriber.up.rate) / f64::from(unit);
        if pon.allocation == Allocation::Fixed {
            let fraction = (mean.fract() * (1u128 << 64) as f64) as u64;
            return Self::Fixed { unit, whole: mean as u32, fraction };
        }
        let random = Random::new(seed, &format!("{}.up.grants", subscriber.name));
        let hold = pon.grant_hold.into();
        Self::Random { unit, mean, most: largest / unit, hold, drawn: (u64::MAX, 0), random }
    }

    /// In bytes. Periods come in order, and those skipped cost nothing.
    #[inline]
    fn of_period(&mut self, index: u64) -> u32 {
        match self {
            Self::Fixed { unit, whole, fraction } => {
                let (_, carries) = index.wrapping_mul(*fraction).overflowing_add(*fraction);
                (*whole + u32::from(carries)) * *unit
            }
            Self::Random { unit, mean, most, hold, drawn, random } => {
                let block = index / *hold;
                if drawn.0 != block {
                    *drawn = (block, ((random.exponential(*mean) + 0.5) as u32).min(*most));
                }
                drawn.1 * *unit
            }
        }
    }
}

impl Slot {
    #[inline]
    fn move_to(&mut self, index: u64) {
        self.index = index;
        self.burst = Burst::new(self.first + self.period * index, self.grants.of_period(index));
    }

    /// When the next frame can start.
    #[inline]
    fn opening(&mut self, now: Time, packer: &Packer) -> Time {
        if now >= self.burst.start + self.period {
            self.move_to((now - self.first).0 / self.period.0);
        }
        loop {
            match packer.opening(&mut self.burst, now) {
                Some(time) => return time,
                None => self.move_to(self.index + 1),
            }
        }
    }

    /// Starts a frame at the opening, and gives the time of its last byte.
    #[inline]
    fn send(&mut self, wire_bytes: u32, packer: &Packer) -> Time {
        let mut frame = Frame::new(wire_bytes);
        loop {
            if let Some(end) = packer.pack(&mut self.burst, &mut frame) {
                self.sending = Some(frame.used_bytes);
                return end;
            }
            self.move_to(self.index + 1);
        }
    }
}

impl Slotted {
    pub fn new(pon: &Pon, group: ServiceGroup) -> Self {
        let subscribers = group.subscribers;
        let clock = ByteClock::new(pon.burst_rate());
        let mut free = Time::ZERO;
        let slots =
            subscribers.iter().zip(pon.largest_grants(subscribers)).map(|(one, largest)| {
                let first = free + pon.burst_gap();
                free = first + clock.time_for(largest as u32);
                let mut grants = Grants::new(pon, one, largest as u32, group.seed);
                let burst = Burst::new(first, grants.of_period(0));
                Slot {
                    first,
                    period: pon.allocation_period,
                    grants,
                    index: 0,
                    burst,
                    sending: None,
                }
            });
        let events = EventQueue::new(subscribers.len());
        Self { packer: Packer::new(pon), slots: slots.collect(), events }
    }

    #[inline]
    fn start(&mut self, now: Time, port: usize, ports: &mut dyn Ports) -> Time {
        let taken = ports.take(now, port);
        taken.map_or(Time::NEVER, |wire_bytes| self.slots[port].send(wire_bytes, &self.packer))
    }
}

impl Scheduler for Slotted {
    fn wakes(&self) -> Wakes {
        Wakes::FirstInAnyOrder
    }

    fn wake(&mut self, now: Time, port: usize, ports: &mut dyn Ports) {
        if self.events.get(port) == Time::NEVER {
            let opening = self.slots[port].opening(now, &self.packer);
            let deadline = if opening == now { self.start(now, port, ports) } else { opening };
            self.events.set(port, deadline);
        }
    }

    fn deadline(&self) -> Time {
        self.events.first().0
    }

    fn poll(&mut self, now: Time, ports: &mut dyn Ports) -> Option<Crossed> {
        let (_, port) = self.events.first();
        let sent = self.slots[port].sending.take();
        let deadline = if sent.is_some() { Time::NEVER } else { self.start(now, port, ports) };
        self.events.set(port, deadline);
        sent.map(|used_bytes| Crossed { port, used_bytes })
    }
}
