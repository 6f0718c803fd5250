//! An element of the topology as a place that can fill.

use linelab_model::config::{AckFilterKind, Direction, Line, Policer, QueueKind};
use linelab_model::framing::Framer;
use linelab_model::medium::{Claim, ConstantRate, Medium};
use linelab_model::packet::Packet;
use linelab_model::topology::{Role, Topology};
use linelab_model::units::{Buffer, Rate, Span};

use super::classes::Classes;

pub struct Hop<'a> {
    /// The indices in the topology of what sets its rate, and of where its packets wait.
    pub element: usize,
    pub queue_element: usize,
    pub role: Role,
    pub direction: Direction,
    /// As the scenario gives it.
    pub rate: Rate,
    /// Framed bits per second.
    pub capacity: f64,
    /// Absent: the hop only limits the rate, and packets wait elsewhere.
    pub buffer: Option<Buffer>,
    pub queue: QueueKind,
    pub classes: Classes<'a>,
    /// The settings of its queue.
    pub settings: Option<&'a Line>,
    pub filters_acks: bool,
    pub compresses: bool,
    pub policer: Option<&'a Policer>,
    pub medium: &'a dyn Medium,
    /// A port of a shared medium: what it is sure of, and its weight in sharing the rest.
    pub claim: Option<Claim>,
    /// That of which a buffer given as a time holds so much.
    buffer_rate: Rate,
    framer: Framer,
}

impl<'a> Hop<'a> {
    pub fn of(topology: &'a Topology<'a>, index: usize) -> Self {
        let element = &topology.elements[index];
        let (role, direction, rate) = (element.role, element.direction, element.rate);
        // A peak rate spaces packets on their way to the line's buffer.
        let queue = element.queue.as_deref().filter(|_| !matches!(role, Role::PeakRate(_)));
        let subscriber = element.subscriber.map(|index| &topology.scenario.subscribers[index]);
        let line = subscriber.map(|it| it.line(direction));
        // A line's stages act on what crosses it, also where they stand in its T-CONTs.
        let stages = if role == Role::Line { line } else { queue };
        Self {
            element: index,
            queue_element: index,
            role,
            direction,
            rate,
            capacity: rate.as_bps() * element.framing.efficiency(),
            buffer: queue.map(|it| it.buffer),
            queue: stages.map(|it| it.queue).unwrap_or_default(),
            classes: Classes::new(stages, subscriber, direction),
            settings: queue,
            filters_acks: stages.is_some_and(|it| it.ack_filter != AckFilterKind::None),
            compresses: stages.is_some_and(|it| it.header_compression),
            policer: line.filter(|_| role == Role::Policer).and_then(|it| it.policer.as_ref()),
            medium: element.medium,
            claim: None,
            buffer_rate: rate,
            framer: element.framing.framer(),
        }
    }

    /// One of a line's queues as a port of the medium that the lines share, if they contend for it.
    pub fn port_of_shared_medium(topology: &'a Topology<'a>, index: usize) -> Option<Self> {
        let queue = &topology.elements[index];
        let shared = topology.shared_medium(queue.direction)?;
        let tcont = match queue.role {
            Role::Tcont(index) => index,
            Role::Line if queue.queue.is_some() => 0,
            _ => return None,
        };
        let claim =
            shared.medium.claim(&topology.scenario.subscribers[queue.subscriber?], tcont)?;
        // Its capacity has paid for the bursts, and the line's hop counts their time.
        Some(Self {
            element: topology.elements.iter().rposition(|it| std::ptr::eq(it, shared))?,
            role: shared.role,
            rate: shared.rate,
            capacity: shared.rate.as_bps() * shared.framing.efficiency(),
            claim: Some(claim),
            medium: &ConstantRate,
            ..Self::of(topology, index)
        })
    }

    /// The delay that its AQM aims for.
    pub fn target(&self) -> Option<Span> {
        self.settings?.delay_target()
    }

    /// What arrives before its grant waits so long, as does all of a burst that must be reported first.
    pub fn hold(&self) -> f64 {
        self.medium.grants().map_or(0.0, |it| (self.medium.request_time() + it.period).as_secs())
    }

    /// What its policer's bucket holds, or its shaper's.
    pub fn burst_bytes(&self) -> Option<f64> {
        let shaped = self.medium.token_bucket().and_then(|it| it.burst);
        self.policer.map(|it| it.burst).or(shaped).map(|it| it.0 as f64)
    }

    pub fn framed_bytes(&self, ip_bytes: u32) -> f64 {
        self.framer.wire_bytes(ip_bytes).into()
    }

    /// What a packet takes of `capacity`: in bursts, with what those waste.
    pub fn cost_bytes(&self, packet: &Packet, ip_bytes: u32) -> f64 {
        self.medium.cost_bytes(self.rate, packet, self.framed_bytes(ip_bytes))
    }

    /// The time that a lone packet takes to cross, the wait for a first grant aside.
    pub fn crossing_time(&self, framed_bytes: f64) -> f64 {
        let own = self.medium.crossing_time_s(self.rate, framed_bytes);
        let holds_frames = self.buffer.is_some() && self.claim.is_none();
        if holds_frames { own.unwrap_or(8.0 * framed_bytes / self.capacity) } else { 0.0 }
    }

    /// How many packets of this size may wait.
    pub fn buffer_packets(&self, framed_bytes: f64) -> f64 {
        self.buffer.map_or(0.0, |buffer| self.packets_in(buffer, framed_bytes))
    }

    pub fn packets_in(&self, buffer: Buffer, framed_bytes: f64) -> f64 {
        let bytes = buffer.bytes(self.buffer_rate, framed_bytes as u32);
        (bytes as f64 / framed_bytes.floor()).floor().max(1.0)
    }
}
