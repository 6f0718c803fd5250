//! Granted bursts that follow each other on one channel, and the frames that fill them.

use std::collections::VecDeque;

use super::{Crossed, Ports};
use crate::units::{ByteClock, Rate, Time};

#[derive(Clone, Copy)]
pub struct Burst {
    pub port: usize,
    pub start: Time,
    pub granted: u64,
    /// Once it has begun: what waited then, and what it has carried since.
    pub backlog: u64,
    pub sent: u64,
}

pub enum Progress {
    Crossed(Crossed),
    /// It is full, or its queue is empty.
    Ended(Burst),
    Underway,
}

/// A frame that has left its queue.
#[derive(Clone, Copy, Default)]
struct Frame {
    bytes: u32,
    unsent: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Before,
    Sending,
    BetweenFrames,
}

pub struct BurstTrain {
    clock: ByteClock,
    /// Whether a frame may be split between bursts.
    fragments: bool,
    bursts: VecDeque<Burst>,
    frames: Vec<Frame>,
    /// Of the first burst, and when that changes.
    phase: Phase,
    due: Time,
}

impl BurstTrain {
    pub fn new(rate: Rate, ports: usize, fragments: bool) -> Self {
        Self {
            clock: ByteClock::new(rate),
            fragments,
            bursts: VecDeque::new(),
            frames: vec![Frame::default(); ports],
            phase: Phase::Before,
            due: Time::NEVER,
        }
    }

    /// It starts no earlier than the last one ends. Gives its own end.
    pub fn book(&mut self, port: usize, start: Time, granted: u64) -> Time {
        if self.bursts.is_empty() {
            self.due = start;
        }
        self.bursts.push_back(Burst { port, start, granted, backlog: 0, sent: 0 });
        start + self.clock.time_for(granted.try_into().unwrap_or(u32::MAX))
    }

    pub fn booked(&self) -> usize {
        self.bursts.len()
    }

    /// What is left of the frame that the port's last burst had no room for.
    pub fn held_bytes(&self, port: usize) -> u64 {
        self.frames[port].unsent.into()
    }

    pub fn backlog(&self, port: usize, ports: &dyn Ports) -> u64 {
        ports.backlog(port).wire_bytes + self.held_bytes(port)
    }

    #[inline(always)]
    pub fn deadline(&self) -> Time {
        self.due
    }

    /// Goes on with a burst at once, which saves an event for each frame.
    #[inline(always)]
    pub fn wake(&mut self, now: Time, port: usize, ports: &mut dyn Ports) {
        if self.phase == Phase::BetweenFrames && self.bursts[0].port == port {
            self.send_next(now, ports);
        }
    }

    #[inline(always)]
    pub fn poll(&mut self, now: Time, ports: &mut dyn Ports) -> Progress {
        let port = self.bursts[0].port;
        match self.phase {
            Phase::Before => self.bursts[0].backlog = self.backlog(port, ports),
            Phase::Sending if self.frames[port].unsent == 0 => {
                self.phase = Phase::BetweenFrames;
                return Progress::Crossed(Crossed { port, used_bytes: self.frames[port].bytes });
            }
            Phase::Sending | Phase::BetweenFrames => {}
        }
        if self.send_next(now, ports) {
            return Progress::Underway;
        }
        let ended = self.bursts.pop_front().expect("it was under way");
        self.phase = Phase::Before;
        self.due = self.bursts.front().map_or(Time::NEVER, |next| next.start.max(now));
        Progress::Ended(ended)
    }

    #[inline(always)]
    fn send_next(&mut self, now: Time, ports: &mut dyn Ports) -> bool {
        let burst = &mut self.bursts[0];
        let (frame, room) = (&mut self.frames[burst.port], burst.granted - burst.sent);
        if frame.unsent == 0 && room > 0 {
            let bytes = ports.take(now, burst.port).unwrap_or(0);
            *frame = Frame { bytes, unsent: bytes };
        }
        let part = room.min(frame.unsent.into()) as u32;
        if part == 0 || part < frame.unsent && !self.fragments {
            return false;
        }
        frame.unsent -= part;
        burst.sent += u64::from(part);
        (self.phase, self.due) = (Phase::Sending, now + self.clock.time_for(part));
        true
    }
}
