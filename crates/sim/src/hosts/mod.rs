//! The modelled hosts, which answer packets and keep timers.

mod clients;
mod lifecycle;

use linelab_model::application::{ApplicationConfig, Session, Start};
use linelab_model::cold::seldom;
use linelab_model::config::{Direction, Scenario, Subscriber};
use linelab_model::engine::{Inlet, Layout};
use linelab_model::packet::{Ecn, Flags, Packet, Protocol};
use linelab_model::random::Random;
use linelab_model::tcp::{Receiver, Sender, TcpConfig};
use linelab_model::units::{Bytes, Span, Time};

use crate::connection::{Address, Endpoints, Transfer};
use crate::engine::Timers;
use crate::flow::{FlowState, Source};
use crate::numbering::Numbering;
use crate::observer::{Observer, counts_as_loss};
use crate::statistics::Tally;

/// Slots number the flows first and the connections after them. Each has one timer.
pub struct Hosts {
    pub timers: Timers,
    pub flows: Vec<FlowState>,
    pub connections: Vec<Option<Endpoints>>,
    /// The index in the scenario of the first of `flows`.
    pub first_flow: usize,
    pub numbering: Numbering,
    pub warmup_end: Time,
    /// The flows whose end the run waits for, and how many of them are left.
    waits_for_all: bool,
    pub unfinished: usize,
    /// Whether any connection is [boxed](Sender::boxed).
    pub has_boxed_ends: bool,
    /// Whether no flow [has them](FlowState::has_milestones).
    pub has_no_milestones: bool,
    /// A driver's packet that has just arrived.
    pub outside: Option<(Direction, Packet)>,
}

/// A connection to open.
pub struct Request<'a> {
    pub address: Address,
    pub flow: Option<u32>,
    pub tcp: &'a TcpConfig,
    /// What the sender will learn. The receiver goes by the segments that reach it.
    pub path_mtu: Option<u16>,
    pub application: &'a ApplicationConfig,
    pub size: Option<Bytes>,
    pub requested: Time,
    pub random: Random,
}

impl Request<'_> {
    pub fn into_endpoints(self) -> Endpoints {
        let mut random = self.random;
        let program = self.application.program();
        let application = program.start(Start { size: self.size, random: random.fork() });
        Endpoints {
            address: self.address,
            armed: Time::NEVER,
            sender_due: Time::NEVER,
            goal_bytes: u64::MAX,
            application_due: Time::NEVER,
            flow: self.flow,
            sender: Sender::open(self.tcp, program.write_size(), random.fork()),
            receiver: Receiver::open(&self.tcp.within_mtu(self.path_mtu), random),
            transfer: Box::new(Transfer {
                session: Session::new(application),
                requested: self.requested,
            }),
        }
    }
}

impl Hosts {
    /// The hosts of these subscribers' flows, which are the scenario's from `first_flow` on.
    pub fn new(
        scenario: &Scenario,
        layout: &Layout,
        subscribers: &[Subscriber],
        first_flow: usize,
        numbering: Numbering,
    ) -> Self {
        let listed =
            subscribers.iter().flat_map(|one| one.flows.iter().map(move |flow| (one, flow)));
        let mut flows = Vec::with_capacity(subscribers.iter().map(|one| one.flows.len()).sum());
        for (((subscriber, flow), &routes), slot) in
            listed.zip(&layout.flows[first_flow..]).zip(0..)
        {
            let id = numbering.of_flow(first_flow as u32 + slot, 0);
            let address =
                Address { id, slot, routes, direction: flow.direction, class: flow.dscp.class() };
            flows.push(FlowState::new(scenario, subscriber, flow, address));
        }
        let mut timers = Timers::new(flows.len());
        for (slot, flow) in flows.iter().enumerate() {
            timers.set(slot, flow.start.min(flow.stop));
        }
        let connecting = flows.iter().filter(|it| !matches!(it.source, Source::Datagrams(_)));
        let waits_for_all = scenario.duration.is_some();
        Self {
            timers,
            connections: Vec::with_capacity(connecting.count()),
            first_flow,
            numbering,
            warmup_end: Time::ZERO + scenario.warmup,
            waits_for_all,
            unfinished: flows.iter().filter(|flow| waits_for_all || flow.sized).count(),
            has_boxed_ends: false,
            has_no_milestones: !flows.iter().any(FlowState::has_milestones),
            outside: None,
            flows,
        }
    }

    pub fn connection(&self, slot: u32) -> Option<&Endpoints> {
        self.connections[slot as usize - self.flows.len()].as_ref()
    }

    pub fn connection_mut(&mut self, slot: u32) -> &mut Option<Endpoints> {
        &mut self.connections[slot as usize - self.flows.len()]
    }

    pub fn new_slot(&mut self, dropped: &mut Vec<u64>) -> u32 {
        self.connections.push(None);
        let slots = self.flows.len() + self.connections.len();
        self.timers.grow(slots);
        dropped.resize(slots, 0);
        slots as u32 - 1
    }

    /// Its SYN leaves when its timer fires, which is at once.
    pub fn open(&mut self, now: Time, mut endpoints: Endpoints) {
        endpoints.run_application(now);
        let slot = endpoints.address.slot;
        self.has_boxed_ends |= endpoints.sender.boxed().is_some();
        *self.connection_mut(slot) = Some(endpoints);
        self.wake(now, slot);
    }

    /// Lets a connection act on a change made from outside.
    pub fn wake(&mut self, now: Time, slot: u32) {
        if let Some(endpoints) = self.connection_mut(slot) {
            (endpoints.armed, endpoints.sender_due) = (now, now);
            self.timers.set(slot as usize, now);
        }
    }

    /// Says whether the run's last flow has just finished.
    #[inline(always)]
    pub fn handle_packet<const DETAILED: bool>(
        &mut self,
        now: Time,
        direction: Direction,
        packet: &Packet,
        network: impl Inlet,
        observer: &mut Observer<DETAILED>,
    ) -> bool {
        let Some(index) = (packet.handle as usize).checked_sub(self.flows.len()) else {
            seldom();
            self.handle_datagram(now, direction, packet, network, observer);
            return false;
        };
        let Some(endpoints) = &mut self.connections[index] else { return false };
        if endpoints.address.id != packet.flow {
            seldom();
            return false;
        }
        let (deadline, milestone) = if direction == endpoints.address.direction {
            let before = endpoints.receiver.delivered_bytes();
            let send = endpoints.address.outlet(now, direction.reverse(), network, observer);
            let (deadline, delivered) = endpoints.receiver.respond(now, packet, send);
            observer
                .record(|recorder| recorder.note_delivery(now, endpoints.flow, delivered - before));
            (deadline, delivered >= endpoints.goal_bytes)
        } else {
            let send = endpoints.address.outlet(now, direction.reverse(), network, observer);
            let (deadline, is_drained) = endpoints.sender.respond(now, packet, send);
            observer.record(|recorder| recorder.note_sender(now, endpoints));
            // Only L4S sends ACKs that are ECN-capable.
            if packet.ecn != Ecn::NotCapable
                && now >= self.warmup_end
                && let Some(flow) = endpoints.flow
            {
                self.flows[flow as usize - self.first_flow].note_rtt(now, &endpoints.sender);
            }
            endpoints.sender_due = deadline;
            (deadline, is_drained)
        };
        if deadline < endpoints.armed {
            endpoints.armed = deadline;
            self.timers.bring_forward(now, packet.handle as usize, deadline.max(now));
        }
        milestone && self.handle_milestone(now, packet.handle, observer.dropped)
    }

    #[inline(never)]
    fn handle_datagram<const DETAILED: bool>(
        &mut self,
        now: Time,
        direction: Direction,
        packet: &Packet,
        mut network: impl Inlet,
        observer: &mut Observer<DETAILED>,
    ) {
        // A source of datagrams keeps to its packet size.
        if packet.next_hop_mtu().is_some() {
            return;
        }
        let flow = &mut self.flows[packet.handle as usize];
        if packet.protocol == Protocol::Icmp && !packet.flags.any(Flags::ACK) {
            flow.address.send(
                now,
                direction.reverse(),
                Packet { flags: Flags::ACK, ..*packet },
                &mut network,
                observer,
            );
        } else if let Source::Datagrams(datagrams) = &mut flow.source {
            datagrams.receive(now, packet, self.warmup_end);
            flow.settled.delivered_bytes += u64::from(packet.payload());
            observer.record(|recorder| recorder.note_datagram(now, packet));
        }
    }

    /// Fires the earliest timer, and says whether the run's last flow has just finished.
    #[inline(never)]
    pub fn handle_timer<const DETAILED: bool>(
        &mut self,
        now: Time,
        network: &mut impl Inlet,
        observer: &mut Observer<DETAILED>,
    ) -> bool {
        let Some(slot) = self.timers.poll() else { return false };
        let Some(index) = slot.checked_sub(self.flows.len()) else {
            return self.handle_flow_timer(now, slot, network, observer);
        };
        let Some(endpoints) = &mut self.connections[index] else {
            self.timers.set(slot, Time::NEVER);
            return false;
        };
        if endpoints.application_due <= now {
            return self.handle_milestone(now, slot as u32, observer.dropped);
        }
        if endpoints.sender_due <= now {
            let Endpoints { address, sender, sender_due, .. } = endpoints;
            *sender_due =
                sender.expire(now, address.outlet(now, address.direction, &mut *network, observer));
        }
        let Endpoints { address, receiver, .. } = endpoints;
        let send = address.outlet(now, address.direction.reverse(), network, observer);
        let receiver_due = receiver.expire(now, send);
        observer.record(|recorder| recorder.note_sender(now, endpoints));
        endpoints.armed = endpoints.sender_due.min(receiver_due).min(endpoints.application_due);
        debug_assert!(endpoints.armed > now, "a timer that stays due would stop the clock");
        self.timers.set_lazily(now, slot, endpoints.armed.max(now + Span(1)));
        false
    }

    /// Adds a drop that became known late to the totals of a flow that has ended since. Gives
    /// `false` for one at the very instant of the end, which may have come after it.
    #[cold]
    pub fn backdate_drop(&mut self, time: Time, packet: &Packet) -> bool {
        if let Some((flow, _)) = self.numbering.origin(packet.flow)
            && let Some((end, tally)) = &mut self.flows[flow - self.first_flow].ended
        {
            tally.dropped_packets += u64::from(time <= *end && counts_as_loss(packet));
            return time != *end;
        }
        true
    }

    /// A flow's totals so far.
    pub fn tally(&self, now: Time, index: usize, dropped: &[u64]) -> Tally {
        let flow = &self.flows[index];
        let dropped_packets =
            dropped[index] + flow.slots.iter().map(|&slot| dropped[slot as usize]).sum::<u64>();
        let open = flow.slots.iter().filter_map(|&slot| self.connection(slot));
        open.fold(Tally { dropped_packets, ..flow.settled }, |sum, endpoints| {
            sum + endpoints.tally(now)
        })
    }
}
