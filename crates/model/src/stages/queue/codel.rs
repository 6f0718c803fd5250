//! CoDel (RFC 8289). The variables keep the names of its §5.

use super::{Entry, Lanes, Line, Queue, Time, mark};
use crate::buffer::DropCause;
use crate::stages::Aqm;
use crate::units::Span;

/// What all of a queue's lanes share.
#[derive(Debug)]
pub struct Parameters {
    target: Span,
    interval: Span,
    ecn: bool,
    /// The largest packet so far, which stands for the MTU.
    maxpacket: u32,
}

/// The state of one lane.
#[derive(Clone, Copy, Debug, Default)]
pub struct Control {
    first_above_time: Option<Time>,
    drop_next: Time,
    count: u32,
    lastcount: u32,
    dropping: bool,
}

#[derive(Debug)]
struct Codel(Parameters, Control);

pub fn build(line: &Line) -> Box<dyn Queue> {
    Box::new(Codel(Parameters::new(&line.aqm, line.marks()), Control::default()))
}

impl Queue for Codel {
    fn dequeue(&mut self, now: Time, lanes: &mut Lanes) -> Option<Entry> {
        self.1.dequeue(now, &mut self.0, 0, lanes)
    }
}

impl Parameters {
    pub fn new(aqm: &Aqm, ecn: bool) -> Self {
        let target = aqm.codel_target();
        Self { target, interval: aqm.interval.unwrap_or(Span::millis(100)), ecn, maxpacket: 0 }
    }

    fn control_law(&self, from: Time, count: u32) -> Time {
        from + self.interval.scaled(1.0 / f64::from(count).sqrt())
    }
}

impl Control {
    /// §5.5.
    pub fn dequeue(
        &mut self,
        now: Time,
        parameters: &mut Parameters,
        lane: usize,
        lanes: &mut Lanes,
    ) -> Option<Entry> {
        // The packet after the first drop of an episode always goes.
        let mut entered = false;
        let mut dropped = false;
        loop {
            let Some(mut entry) = lanes.pop(lane) else {
                (self.first_above_time, self.dropping) = (None, self.dropping && entered);
                return None;
            };
            let ok_to_drop = self.ok_to_drop(now, parameters, &entry, lanes);
            if entered {
                return Some(entry);
            }
            if !ok_to_drop {
                self.dropping = false;
                return Some(entry);
            }
            if dropped {
                self.drop_next = parameters.control_law(self.drop_next, self.count);
            }
            if !self.dropping {
                self.start_dropping(now, parameters);
                entered = true;
            } else if now >= self.drop_next {
                self.count = self.count.saturating_add(1);
                dropped = true;
            } else {
                return Some(entry);
            }
            if parameters.ecn && mark(&mut entry.item.packet) {
                if !entered {
                    self.drop_next = parameters.control_law(self.drop_next, self.count);
                }
                return Some(entry);
            }
            lanes.dropped.push((entry, DropCause::Aqm));
        }
    }

    /// The same with no packets at hand: whether a drop is due while those that leave `wait` so long.
    pub fn signals(&mut self, now: Time, wait: Span, parameters: &Parameters) -> bool {
        if !self.has_stood(now, wait >= parameters.target, parameters) {
            self.dropping = false;
        } else if !self.dropping {
            self.start_dropping(now, parameters);
            return true;
        } else if now >= self.drop_next {
            self.count = self.count.saturating_add(1);
            self.drop_next = parameters.control_law(self.drop_next, self.count);
            return true;
        }
        false
    }

    /// Soon after the last episode, dropping resumes at the rate that ended it.
    fn start_dropping(&mut self, now: Time, parameters: &Parameters) {
        let delta = self.count - self.lastcount;
        let recent = now - self.drop_next < parameters.interval * 16;
        self.count = if delta > 1 && recent { delta } else { 1 };
        self.lastcount = self.count;
        self.drop_next = parameters.control_law(now, self.count);
        self.dropping = true;
    }

    /// §5.6: whether the delay has stayed at or above the target for an interval.
    fn ok_to_drop(&mut self, now: Time, p: &mut Parameters, entry: &Entry, lanes: &Lanes) -> bool {
        p.maxpacket = p.maxpacket.max(entry.item.wire_bytes);
        let is_long = now - entry.item.arrived >= p.target;
        self.has_stood(now, is_long && lanes.total().wire_bytes > p.maxpacket.into(), p)
    }

    fn has_stood(&mut self, now: Time, is_above_target: bool, p: &Parameters) -> bool {
        if !is_above_target {
            self.first_above_time = None;
            return false;
        }
        now >= *self.first_above_time.get_or_insert(now + p.interval)
    }
}
