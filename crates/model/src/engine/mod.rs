//! The engine that carries packets along a [`Topology`](crate::topology::Topology), through the
//! stages and media that model them. The tricks that make it fast stay in here.
//!
//! - A drop-tail link of constant rate needs no events: see `fifo_link`.
//! - A packet takes every such link ahead of it in one step, a `leg`, and then waits in a `pipe`.
//!   Events come from the heads of pipes and, on the side, from any other link's `interface`, from
//!   `media`, and from drops that are known before they are due.
//! - Subscribers that meet only at the core link each get a network of their own: see `partition`.
//! - So do those that share only their lines' media: see `sharing`.
//! - Where each direction has only one way, no route is looked up: see `duplex`.
//! - What the next packets need is fetched early: see [`prefetch`].

mod build;
mod carrier;
mod duplex;
mod fifo;
mod fifo_link;
mod interface;
mod layout;
mod leg;
mod media;
mod meter;
mod partition;
mod pending_drops;
mod pipe;
pub mod prefetch;
mod routing;
mod sharing;
mod too_big;
mod transmit_log;
mod watch;

pub use crate::buffer::DropCause;
pub use crate::topology::LinkId;
pub use carrier::{Addressee, Carrier, Inlet, Polled};
pub use duplex::Duplex;
pub use fifo::Fifo;
pub use layout::{FlowRoutes, Layout, Link, Owner};
pub use meter::{Counts, KindUsage, Reading, Usage};
pub use partition::{CoreLink, Receipt};
pub use sharing::{SharedMedia, Unsure};
pub use watch::Watcher;

use fifo_link::FifoLink;
use interface::Interface;
use leg::{Leg, Stop};
use media::ScheduledMedium;
use partition::Handoff;
use pending_drops::{Loss, PendingDrops};
use pipe::Pipe;
use sharing::Outlets;

use crate::cold::seldom;
use crate::event_queue::EventQueue;
use crate::gfr::CircuitCounters;
use crate::packet::{Packet, Route};
use crate::settings::Direction;
use crate::units::Time;

#[derive(Clone, Copy, Debug)]
enum LinkIndex {
    FifoLink(usize),
    Interface(usize),
    /// A line whose queue is with the [`SharedMedia`].
    Port(Direction),
}

pub struct Network {
    pipe_events: EventQueue,
    /// The earliest event that is not a pipe's.
    side: Time,
    interface_events: EventQueue,
    medium_events: EventQueue,
    drops: PendingDrops,
    handoff: Handoff,
    outlets: Outlets,
    legs: Vec<Leg>,
    interfaces: Vec<Interface>,
    pipes: Vec<Pipe>,
    fifo_links: Vec<FifoLink>,
    media: Vec<ScheduledMedium>,
    /// By [`LinkId`], from `first_link` on.
    links: Vec<LinkIndex>,
    first_link: usize,
    /// Where the last packet came from: a pipe, or else an interface numbered on from the pipes.
    feeder: usize,
    /// By direction, the leg and the pipe of a [`Duplex`].
    lanes: Option<[(usize, usize); 2]>,
}

impl Network {
    /// When [`Network::poll`] next has work.
    #[inline]
    pub fn deadline(&self) -> Time {
        self.pipe_events.first().0.min(self.side)
    }

    /// Takes a packet from a host. No deadline may lie before `now`.
    #[inline(always)]
    pub fn send(&mut self, now: Time, packet: &Packet, watcher: &mut impl Watcher) {
        let delivered = self.forward(now, packet, watcher);
        debug_assert!(delivered.is_none(), "every route crosses a line");
    }

    /// Handles the one event that is due at [`Network::deadline`]. If a packet reaches its host
    /// then, this gives its direction and leaves it in `packet`, which spares a copy.
    #[inline(always)]
    pub fn poll(&mut self, packet: &mut Packet, watcher: &mut impl Watcher) -> Option<Direction> {
        let (mut now, index) = self.pipe_events.first();
        let host = if self.side <= now && self.side_comes_before(now) {
            now = self.side;
            *packet = self.poll_side(watcher)?;
            None
        } else {
            self.feeder = index;
            let pipe = &mut self.pipes[index];
            let (head, due) = pipe.pop();
            *packet = *head;
            self.pipe_events.set(index, due);
            pipe.host
        };
        let direction = host.or_else(|| self.forward_out_of_line(now, packet, watcher))?;
        watcher.on_delivered(now, direction, packet);
        Some(direction)
    }

    /// Takes the packet over its next leg, and gives its direction if that ends at its host.
    #[inline(always)]
    fn forward(
        &mut self,
        now: Time,
        packet: &Packet,
        watcher: &mut impl Watcher,
    ) -> Option<Direction> {
        let (route, kind) = (packet.route.next(), (packet.size, packet.only_acknowledges()));
        let Leg { stop, delay, .. } = &self.legs[packet.route.0 as usize];
        match *stop {
            Stop::Pipe(index) => {
                let write = |stored: &mut Packet| *stored = Packet { route, ..*packet };
                self.travel_to_pipe((now, now), packet.route, index, write, kind, watcher);
            }
            Stop::Port(direction, route) => {
                let write = |stored: &mut Packet| *stored = Packet { route, ..*packet };
                self.let_out(now + *delay, direction, write, kind);
            }
            // A copy, so that the packet of the usual cases can stay in registers.
            _ => return self.forward_to_stop(now, &{ *packet }, watcher),
        }
        None
    }

    #[inline(never)]
    fn forward_to_stop(
        &mut self,
        now: Time,
        packet: &Packet,
        watcher: &mut impl Watcher,
    ) -> Option<Direction> {
        match self.legs[packet.route.0 as usize].stop {
            Stop::CoreLink(direction) => self.leave(now, direction, packet, watcher),
            Stop::Interface(index, member) => {
                let packet = Packet { route: packet.route.next(), ..*packet };
                self.enqueue(now, index, &packet, member, watcher)
            }
            Stop::Host(direction) => return Some(direction),
            Stop::Pipe(_) | Stop::Port(..) => unreachable!("`forward` takes those"),
        }
        None
    }

    /// Takes the packet in a pipe's vacant slot over the leg that ends there. Only a packet from the
    /// core link sets out at another time than now.
    #[inline(always)]
    fn travel_to_pipe(
        &mut self,
        times: (Time, Time),
        leg: Route,
        index: usize,
        write: impl FnOnce(&mut Packet),
        kind: (u16, bool),
        watcher: &mut impl Watcher,
    ) {
        let (leg, pipe) = (&self.legs[leg.0 as usize], &mut self.pipes[index]);
        let slot = pipe.write();
        write(&mut slot.packet);
        let (links, drops) = (&mut self.fifo_links, &mut self.drops);
        let Some(due) = leg.travel(times, &slot.packet, kind, links, drops, watcher) else {
            return self.side = self.side.min(self.drops.deadline());
        };
        if pipe.commit_for(due) {
            seldom();
            self.pipe_events.set(index, due);
        }
    }

    /// Keeps the event loop small.
    #[inline(never)]
    fn forward_out_of_line(
        &mut self,
        now: Time,
        packet: &Packet,
        watcher: &mut impl Watcher,
    ) -> Option<Direction> {
        self.forward(now, packet, watcher)
    }

    #[cold]
    fn drop_pending(&mut self, watcher: &mut impl Watcher) {
        if let Some((now, Loss { fifo_link, cause, packet })) = self.drops.pop() {
            watcher.on_dropped(now, self.fifo_links[fifo_link].count_drop(cause), &packet, cause);
        }
    }

    /// Starts every link's [`Usage`] afresh, as at the end of a warm-up.
    pub fn restart_usage(&mut self, now: Time) {
        self.fifo_links.iter_mut().for_each(|fifo_link| fifo_link.restart_usage(now));
        self.interfaces.iter_mut().for_each(|interface| interface.restart_usage(now));
    }

    /// The books of its links, in the order of [`LinkId`]. The watcher first hears how their queues have drained.
    pub fn read(&mut self, now: Time, watcher: &mut impl Watcher) -> Vec<Reading> {
        // A run can end between two events of one instant.
        while self.drops.deadline() <= now {
            self.drop_pending(watcher);
        }
        self.refresh_side();
        self.fifo_links.iter_mut().for_each(|fifo_link| fifo_link.drain_until(now, watcher));
        let read = |link: &LinkIndex| match *link {
            LinkIndex::FifoLink(index) => Some(self.fifo_links[index].read(now)),
            LinkIndex::Interface(index) => Some(self.interfaces[index].read(now)),
            LinkIndex::Port(_) => None,
        };
        self.links.iter().filter_map(read).collect()
    }

    /// The packets between their hosts, with each queue and pipe at its fullest so far, since it
    /// keeps the memory that it once needed.
    pub fn room_taken(&self) -> u64 {
        let queued = self.interfaces.iter().map(Interface::most_held);
        queued.chain(self.pipes.iter().map(Pipe::most_held)).sum::<u64>()
            + self.drops.held()
            + self.handoff.most_held()
    }

    /// One entry per circuit of the link's subscriber; empty for other links.
    pub fn circuit_counters(&self, link: LinkId) -> &[CircuitCounters] {
        match self.links[link.0 - self.first_link] {
            LinkIndex::FifoLink(_) | LinkIndex::Port(_) => &[],
            LinkIndex::Interface(index) => self.interfaces[index].circuit_counters(),
        }
    }
}
