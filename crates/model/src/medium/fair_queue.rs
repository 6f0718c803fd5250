//! A shared downstream: each subscriber is held to its rate, and those that contend take turns
//! byte for byte (start-time fair queuing), so that small frames are not put at a disadvantage.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::pacer::Pacer;
use super::{Claim, Crossed, Medium, Ports, Scheduler, ServiceGroup, Shared, Wakes};
use crate::event_queue::Event;
use crate::settings::{QueueKind, Subscriber};
use crate::sorted_queue::SortedQueue;
use crate::units::{ByteClock, Rate, Span, Time};

/// Ports by a time, and then by their number.
pub type Ordered = BinaryHeap<Reverse<(Time, usize)>>;

/// One whose capacity does not depend on who uses it.
#[derive(Debug)]
pub struct Broadcast {
    pub shared: Shared,
    pub usual_queue: QueueKind,
}

impl Medium for Broadcast {
    fn scheduler(&self, group: ServiceGroup) -> Option<Box<dyn Scheduler>> {
        Some(Box::new(FairQueue::new(self.shared.capacity, group)))
    }

    fn shared(&self, _: &[Subscriber]) -> Option<Shared> {
        Some(self.shared)
    }

    fn claim(&self, _: &Subscriber, _: usize) -> Option<Claim> {
        Some(Claim::EQUAL)
    }

    fn usual_queue(&self) -> QueueKind {
        self.usual_queue
    }
}

pub struct FairQueue {
    clock: ByteClock,
    ports: Vec<Port>,
    /// Frames that their subscriber's rate still holds back, by when they may start.
    paced: Ordered,
    /// Frames that may start as soon as the medium is free, by their start in virtual time.
    ready: SortedQueue<Event>,
    free_at: Time,
    /// The virtual start of the frame sent last.
    virtual_now: Time,
}

struct Port {
    pacer: Pacer,
    /// Of the frame under way, if there is one.
    wire_bytes: Option<u32>,
    /// That frame's time on the medium.
    duration: Span,
    virtual_finish: Time,
}

impl FairQueue {
    pub fn new(capacity: Rate, group: ServiceGroup) -> Self {
        let ports = group.subscribers.iter().map(|subscriber| Port {
            pacer: Pacer::new(subscriber.down.rate, capacity, group),
            wire_bytes: None,
            duration: Span::ZERO,
            virtual_finish: Time::ZERO,
        });
        Self {
            clock: ByteClock::new(capacity),
            ports: ports.collect(),
            paced: Ordered::new(),
            ready: SortedQueue::new(),
            free_at: Time::ZERO,
            virtual_now: Time::ZERO,
        }
    }

    #[inline]
    fn virtual_start(&self, port: usize) -> Time {
        self.ports[port].virtual_finish.max(self.virtual_now)
    }
}

impl Scheduler for FairQueue {
    fn wakes(&self) -> Wakes {
        Wakes::FirstInAnyOrder
    }

    fn as_any(&mut self) -> Option<&mut dyn std::any::Any> {
        Some(self)
    }

    #[inline(always)]
    fn wake(&mut self, now: Time, port: usize, ports: &mut dyn Ports) {
        let state = &mut self.ports[port];
        if state.wire_bytes.is_some() {
            return;
        }
        let Some(wire_bytes) = ports.take(now, port) else { return };
        state.wire_bytes = Some(wire_bytes);
        state.duration = self.clock.time_for(wire_bytes);
        let start = (state.pacer.due(now, wire_bytes) - state.duration).max(now);
        if start <= self.free_at {
            self.ready.push(Event::new(self.virtual_start(port), port));
        } else {
            self.paced.push(Reverse((start, port)));
        }
    }

    // A frame's start needs no event: whatever arrives after it cannot come before it.
    #[inline(always)]
    fn deadline(&self) -> Time {
        match (self.ready.first(), self.paced.peek()) {
            (Some(next), _) => self.free_at + self.ports[next.owner()].duration,
            (None, Some(&Reverse((start, port)))) => start + self.ports[port].duration,
            (None, None) => Time::NEVER,
        }
    }

    #[inline(always)]
    fn poll(&mut self, now: Time, _: &mut dyn Ports) -> Option<Crossed> {
        let port;
        (self.virtual_now, port) = match self.ready.pop() {
            Some(next) => (next.time(), next.owner()),
            None => self.paced.pop().map(|Reverse((_, port))| (self.virtual_start(port), port))?,
        };
        self.free_at = now;
        let state = &mut self.ports[port];
        state.virtual_finish = self.virtual_now + state.duration;
        state.pacer.handle_crossed(now);
        let crossed = state.wire_bytes.take().map(|used_bytes| Crossed { port, used_bytes });
        while let Some(&Reverse((start, next))) = self.paced.peek()
            && start <= now
        {
            self.paced.pop();
            self.ready.push(Event::new(self.virtual_start(next), next));
        }
        crossed
    }
}
