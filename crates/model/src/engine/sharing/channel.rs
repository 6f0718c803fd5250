//! One direction of a shared medium, run through a window in one go.

use std::cell::RefCell;

use super::Unsure;
use super::port::{Moment, Note, Port};
use crate::buffer::Backlog;
use crate::event_queue::EventQueue;
use crate::medium::pon::dba::Dba;
use crate::medium::{Cmts, FairQueue, Ports, Scheduler, Wakes};
use crate::units::{Span, Time};

pub struct Channel {
    scheduler: Box<dyn Scheduler>,
    queues: Queues,
}

struct Queues {
    /// A look at a backlog first admits what has arrived.
    ports: Vec<RefCell<Port>>,
    /// What arrives before this has arrived.
    horizon: Moment,
    /// Each port's [`Port::wakes_at`].
    wakes: EventQueue,
    heeds_ties: bool,
    /// When the scheduler was last woken by an arrival, and for which port.
    woken: (Time, usize),
}

impl Channel {
    /// `None` if the scheduler must hear of every arrival.
    pub fn new(scheduler: Box<dyn Scheduler>, ports: usize) -> Option<Self> {
        let wakes = scheduler.wakes();
        (wakes != Wakes::All).then(|| Self {
            scheduler,
            queues: Queues {
                ports: Vec::with_capacity(ports),
                horizon: Moment(0),
                wakes: EventQueue::new(ports),
                heeds_ties: wakes == Wakes::First,
                woken: (Time::NEVER, 0),
            },
        })
    }

    pub fn add(&mut self, port: Port) {
        self.queues.ports.push(RefCell::new(port));
    }

    pub fn ports(&mut self) -> impl Iterator<Item = &mut Port> {
        self.queues.ports.iter_mut().map(RefCell::get_mut)
    }

    #[inline]
    pub fn caught_up(&mut self, port: usize) -> &mut Port {
        let port = self.queues.ports[port].get_mut();
        port.admit_before(self.queues.horizon);
        port
    }

    #[inline]
    pub fn take_back(&mut self, port: usize, loan: (Vec<Note>, u32)) {
        self.queues.ports[port].get_mut().take_back(loan);
        self.queues.watch(port);
    }

    pub fn run(&mut self, until: Time) -> Result<(), Unsure> {
        let Self { scheduler, queues } = self;
        // A loop that knows the scheduler's type has its calls inlined.
        if let Some(any) = scheduler.as_any() {
            if let Some(fair_queue) = any.downcast_mut::<FairQueue>() {
                return queues.run(fair_queue, until);
            } else if let Some(dba) = any.downcast_mut::<Dba>() {
                return queues.run(dba, until);
            } else if let Some(cmts) = any.downcast_mut::<Cmts>() {
                return queues.run(cmts, until);
            }
        }
        queues.run(scheduler.as_mut(), until)
    }
}

impl Queues {
    #[inline(never)]
    fn run(
        &mut self,
        scheduler: &mut (impl Scheduler + ?Sized),
        until: Time,
    ) -> Result<(), Unsure> {
        let end = until + Span(1);
        loop {
            let (due, (Time(arrival), port)) = (scheduler.deadline().min(end), self.wakes.first());
            if Moment(arrival) < Moment::new(due, due < end) {
                let now = Moment(arrival).time();
                if self.heeds_ties && self.woken.0 == now && self.woken.1 != port {
                    return Err(Unsure);
                }
                (self.woken, self.horizon) = ((now, port), Moment::new(now, false));
                self.ports[port].get_mut().admit(|_| false);
                scheduler.wake(now, port, self);
                self.watch(port);
            } else if due < end {
                self.horizon = Moment::new(due, true);
                let Some(crossed) = scheduler.poll(due, self) else { continue };
                let port = self.ports[crossed.port].get_mut();
                port.finish(due, crossed.used_bytes);
                if port.backlog().packets > 0 {
                    scheduler.wake(due, crossed.port, self);
                }
            } else {
                self.horizon = Moment::new(end, false);
                return Ok(());
            }
        }
    }

    #[inline(never)]
    fn watch(&mut self, port: usize) {
        self.wakes.update(port, Time(self.ports[port].get_mut().wakes_at().0));
    }
}

impl Ports for Queues {
    #[inline(always)]
    fn backlog(&self, port: usize) -> Backlog {
        let mut port = self.ports[port].borrow_mut();
        port.admit_before(self.horizon);
        port.backlog()
    }

    #[inline(always)]
    fn take(&mut self, now: Time, index: usize) -> Option<u32> {
        let port = self.ports[index].get_mut();
        if !port.may_admit_late() {
            port.admit_before(self.horizon);
        }
        let wire_bytes = port.take(now)?;
        if port.backlog().packets == 0 {
            self.watch(index);
        }
        Some(wire_bytes)
    }
}
