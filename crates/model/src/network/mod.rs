//! The tree of servers, core link, access node and subscribers.
//!
//! A packet's route points into a table of legs. Events come from the heads of pipes and, on the
//! side, from transmitters, PON directions and foretold drops.
//!
//! [`Network::apart`] gives each subscriber a network of its own, and leaves the core link to a
//! [`Trunk`].

mod build;
mod chronology;
mod doomed;
mod exit;
mod layout;
mod ledger;
mod leg;
mod meter;
mod pipe;
mod queues;
mod routing;
mod serializer;
mod transmitter;
mod trunk;
mod watch;

pub use layout::{FlowRoutes, Layout, Link, Owner};
pub use meter::{Counts, KindUsage, Reading, Usage};
pub use trunk::{Receipt, Trunk};
pub use watch::{DropCause, LinkId, Watcher};

use doomed::{Doomed, Loss};
use exit::Exit;
use leg::{Leg, Stop};
use pipe::Pipe;
use queues::Shared;
use serializer::Serializer;
use transmitter::Transmitter;

use crate::agenda::Agenda;
use crate::config::Direction;
use crate::gfr::CircuitCounters;
use crate::hint::{few, prefetch, seldom};
use crate::packet::{Packet, Route};
use crate::units::Time;

#[derive(Clone, Copy, Debug)]
enum Element {
    Serializer(usize),
    Transmitter(usize),
}

pub struct Network {
    /// The heads of the pipes.
    agenda: Agenda,
    /// The earliest event that is not a pipe's.
    side: Time,
    /// The transmitters' deadlines.
    queues: Agenda,
    doomed: Doomed,
    exit: Exit,
    legs: Vec<Leg>,
    transmitters: Vec<Transmitter>,
    pipes: Vec<Pipe>,
    serializers: Vec<Serializer>,
    /// Down and up on a PON; otherwise empty.
    shared: Vec<Shared>,
    /// By [`LinkId`], from `first_link` on.
    elements: Vec<Element>,
    first_link: usize,
    /// Where the last packet came from: a pipe, or else a transmitter numbered on from the pipes.
    feeder: usize,
}

impl Network {
    /// When [`Network::poll`] next has work.
    #[inline]
    pub fn deadline(&self) -> Time {
        self.agenda.first().0.min(self.side)
    }

    /// When the next packet reaches the [`Trunk`], if the network runs apart.
    #[inline]
    pub fn next_exit(&self) -> Time {
        self.exit.deadline()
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
        let (mut now, index) = self.agenda.first();
        let host = if self.side <= now && self.side_comes_before(now) {
            now = self.side;
            *packet = self.poll_side(watcher)?;
            None
        } else {
            self.feeder = index;
            let pipe = &mut self.pipes[index];
            self.agenda.set(index, pipe.pop(packet));
            pipe.host
        };
        let direction = host.or_else(|| self.forward_out_of_line(now, packet, watcher))?;
        watcher.on_delivered(now, direction, packet);
        Some(direction)
    }

    /// Packets that follow the last one from its pipe or PON port, the nearest first, so that their
    /// hosts can get ready. Any may be one that has already left.
    #[inline(always)]
    pub fn upcoming(&self) -> Option<[&Packet; 3]> {
        match self.pipes.get(self.feeder) {
            Some(pipe) => pipe.upcoming(),
            None => self.transmitters.get(self.feeder - self.pipes.len())?.upcoming(),
        }
    }

    /// Starts to fetch what any packet needs.
    #[inline(always)]
    pub fn prefetch_tables(&self) {
        few(&self.legs).for_each(prefetch);
        few(&self.pipes).for_each(prefetch);
        few(&self.serializers).for_each(Serializer::prefetch);
        few(&self.transmitters).for_each(prefetch);
    }

    /// Starts to fetch what those tables lead to, for so many packets each way.
    #[inline(always)]
    pub fn prefetch_packets(&self, packets: usize) {
        let packets = packets.min(Pipe::SELF_FETCHING);
        few(&self.legs).filter_map(|leg| leg.serializers.first()).for_each(prefetch);
        few(&self.pipes).for_each(|pipe| pipe.prefetch(packets));
        few(&self.serializers).for_each(|serializer| serializer.prefetch_ledger(packets));
    }

    /// Takes the packet over its next leg, and gives its direction if that ends at its host.
    #[inline(always)]
    fn forward(
        &mut self,
        now: Time,
        packet: &Packet,
        watcher: &mut impl Watcher,
    ) -> Option<Direction> {
        let (route, kind) = (packet.route.next(), (packet.size, packet.is_pure_ack()));
        let stop = &self.legs[packet.route.0 as usize].stop;
        if let Stop::Pipe(index) = *stop {
            let write = |stored: &mut Packet| *stored = Packet { route, ..*packet };
            self.travel_to_pipe((now, now), packet.route, index, write, kind, watcher);
            return None;
        }
        seldom();
        match *stop {
            Stop::Trunk(direction) => self.leave(now, direction, packet, watcher),
            Stop::Transmitter(index, member) => {
                self.enqueue(now, index, &Packet { route, ..*packet }, member, watcher)
            }
            Stop::Host(direction) => return Some(direction),
            Stop::Pipe(_) => {}
        }
        None
    }

    /// Takes the packet in a pipe's vacant slot over the leg that ends there. Only a packet from the
    /// trunk sets out at another time than now.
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
        let stored = pipe.vacant();
        write(stored);
        match leg.travel(times, stored, kind, &mut self.serializers, &mut self.doomed, watcher) {
            Some(due) if pipe.commit(due) => self.agenda.set(index, due),
            Some(_) => {}
            None => self.side = self.side.min(self.doomed.deadline()),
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
    fn drop_doomed(&mut self, watcher: &mut impl Watcher) {
        if let Some((now, Loss { serializer, cause, packet })) = self.doomed.pop() {
            watcher.on_dropped(now, self.serializers[serializer].count_drop(cause), &packet, cause);
        }
    }

    /// Starts every link's [`Usage`] afresh, as at the end of a warm-up.
    pub fn restart_usage(&mut self, now: Time) {
        self.serializers.iter_mut().for_each(|serializer| serializer.restart_usage(now));
        self.transmitters.iter_mut().for_each(|transmitter| transmitter.restart_usage(now));
    }

    /// The books of its links, in the order of [`LinkId`]. The watcher first hears how their queues have drained.
    pub fn read(&mut self, now: Time, watcher: &mut impl Watcher) -> Vec<Reading> {
        // A run can end between two events of one instant.
        while self.doomed.deadline() <= now {
            self.drop_doomed(watcher);
        }
        self.refresh_side();
        self.serializers.iter_mut().for_each(|serializer| serializer.drain_until(now, watcher));
        let read = |element: &Element| match *element {
            Element::Serializer(index) => self.serializers[index].read(now),
            Element::Transmitter(index) => self.transmitters[index].read(now),
        };
        self.elements.iter().map(read).collect()
    }

    /// The packets between their hosts, with each queue and pipe at its fullest so far, since it
    /// keeps the memory that it once needed.
    pub fn room_taken(&self) -> u64 {
        let queued = self.transmitters.iter().map(Transmitter::most_held);
        queued.chain(self.pipes.iter().map(Pipe::most_held)).sum::<u64>()
            + self.doomed.held()
            + self.exit.most_held()
    }

    /// One entry per circuit of the link's subscriber; empty for other links.
    pub fn circuit_counters(&self, link: LinkId) -> &[CircuitCounters] {
        match self.elements[link.0 - self.first_link] {
            Element::Serializer(_) => &[],
            Element::Transmitter(index) => self.transmitters[index].circuit_counters(),
        }
    }
}
