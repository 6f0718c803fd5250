//! The stages between a packet's arrival at a line and the medium, and the regenerator after it.
//!
//! In order: refuse what exceeds the MTU, police, tag and admit, queue and filter ACKs, schedule, compress, and at the far end
//! decompress and regenerate. Every packet that goes in comes out exactly once, from
//! [`Stages::dequeue`] or among the [`Discards`].

mod classify;
mod compress;
mod filter;
mod flow_table;
mod lanes;
mod police;
mod queue;
mod regenerate;
#[cfg(test)]
mod tests;

pub use crate::settings::{
    AckFilterKind, Aqm, Class, Match, MatchProtocol, Policer, QueueKind, Regenerator,
    RegeneratorMethod, SadDuplicates, check_flow_names, check_stages as check,
};
pub use classify::Rule;
pub use queue::classes_of;
#[doc(hidden)]
pub use queue::{BLUE_STEPS, ControlLaw, PIE_MAX_BURST};

use std::collections::VecDeque;

use crate::buffer::{Backlog, DropCause, Limit, Queued};
use crate::framing::Framer;
use crate::gfr::{Circuit, CircuitCounters, Guarantees};
use crate::packet::Packet;
use crate::random::Random;
use crate::settings::Line;
use crate::units::{Span, Time};
use compress::Compressor;
use filter::AckFilter;
use lanes::{Entry, Lanes};
use police::Bucket;
use queue::Queue;
use regenerate::Restorer;

/// Which of the subscriber's flows and circuits a packet belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Membership {
    /// An index into [`Setting::flow_groups`]. Absent for real traffic.
    pub flow_group: Option<u32>,
    pub circuit: Option<u16>,
}

/// What the stages need to know of the line around them.
pub struct Setting<'a> {
    pub framer: Framer,
    pub circuits: &'a [Circuit],
    pub flow_groups: &'a [&'a str],
    pub random: Random,
}

/// Packets that a stage has removed. The caller reports and clears them.
pub type Discards = Vec<(Packet, DropCause)>;

/// The stages of one line. One packet at a time is on the medium: each that `dequeue` gives is
/// followed by `handle_crossed` or `handle_lost`.
#[derive(Debug)]
pub struct Stages {
    framer: Framer,
    mtu: u16,
    policer: Option<(Rule, Bucket)>,
    guarantees: Option<Guarantees>,
    limit: Limit,
    lanes: Lanes,
    queue: Box<dyn Queue>,
    filter: Option<AckFilter>,
    compressor: Option<Compressor>,
    regenerator: Option<Restorer>,
    /// What has crossed the medium and may go on, and since when.
    crossed: VecDeque<Packet>,
    crossed_at: Time,
}

impl Stages {
    /// `None` if the line is a plain drop-tail queue with no circuits.
    pub fn new(line: &Line, mut setting: Setting) -> Option<Self> {
        let random = setting.random.fork();
        let guarantees = Guarantees::new(line, setting.circuits, setting.framer, random);
        let filters = line.ack_filter != AckFilterKind::None;
        let plain = line.queue == QueueKind::Fifo && line.policer.is_none() && guarantees.is_none();
        if plain && !filters && !line.header_compression && line.mtu.is_none() {
            return None;
        }
        let police = |policer: &Policer| {
            (Rule::new(&policer.matches, setting.flow_groups), Bucket::new(policer))
        };
        let regenerates = line.regenerator.is_some();
        Some(Self {
            framer: setting.framer,
            mtu: line.mtu.unwrap_or(u16::MAX),
            policer: line.policer.as_ref().map(police),
            guarantees,
            limit: Limit::new(line.buffer, line.rate),
            lanes: Lanes::default(),
            queue: queue::build(line, &mut setting),
            filter: filters
                .then(|| AckFilter::new(line.ack_filter, line.sad_duplicates, regenerates)),
            compressor: line.header_compression.then(Compressor::default),
            regenerator: line.regenerator.map(Restorer::new),
            crossed: VecDeque::new(),
            crossed_at: Time::ZERO,
        })
    }

    /// With the hosts of each flow group, as [`Subscriber::hosts`](crate::settings::Subscriber::hosts) has them.
    #[must_use]
    pub fn between(mut self, hosts: Vec<[usize; 2]>) -> Self {
        self.queue.meet_hosts(hosts);
        self
    }

    /// Ahead of a medium on which packets wait this long on average, even with no queue.
    #[must_use]
    pub fn ahead_of(mut self, access_delay: Span) -> Self {
        self.queue.allow_for(access_delay);
        self
    }

    pub fn enqueue(
        &mut self,
        now: Time,
        packet: Packet,
        member: Membership,
        discards: &mut Discards,
    ) {
        let wire_bytes = self.framer.wire_bytes(packet.size.into());
        let mut item = Queued { packet, arrived: now, wire_bytes };
        match self.admit(now, &mut item, member) {
            Ok(lane) => {
                let entry = Entry { item, circuit: member.circuit, replaced: Vec::new() };
                match &mut self.filter {
                    Some(filter) => filter.enqueue(now, lane, entry, &mut self.lanes),
                    None => _ = self.lanes.push(lane, entry),
                }
                self.queue.on_queued(lane);
                if let Some(guarantees) = &mut self.guarantees {
                    guarantees.handle_queued(member.circuit, wire_bytes);
                }
            }
            Err(cause) => {
                discards.push((packet, cause));
                if let Some(guarantees) = &mut self.guarantees {
                    guarantees.handle_dropped(member.circuit);
                }
            }
        }
        self.report_dropped(discards);
    }

    /// The lane that a packet may join. An ACK filter removes nothing unless it does.
    fn admit(
        &mut self,
        now: Time,
        item: &mut Queued,
        member: Membership,
    ) -> Result<usize, DropCause> {
        let (packet, wire_bytes) = (&mut item.packet, item.wire_bytes);
        if packet.size > self.mtu {
            if let Some(guarantees) = &mut self.guarantees {
                guarantees.handle_policed(member.circuit);
            }
            return Err(DropCause::TooBig);
        }
        if let Some((rule, bucket)) = &mut self.policer
            && rule.selects(packet, member)
            && !bucket.conforms(now, packet.size)
        {
            if let Some(guarantees) = &mut self.guarantees {
                guarantees.handle_policed(member.circuit);
            }
            return Err(DropCause::Policer);
        }
        if self.guarantees.as_mut().is_some_and(|g| !g.admit(now, member.circuit, wire_bytes)) {
            return Err(DropCause::Admission);
        }
        self.queue.on_arrival(now);
        let lane = self.queue.lane(packet, member);
        loop {
            let freed = self.filter.as_mut().map(|filter| filter.choose(packet, lane, &self.lanes));
            let freed = freed.unwrap_or_default();
            let rest = |backlog: Backlog| Backlog {
                packets: backlog.packets - freed.packets,
                wire_bytes: backlog.wire_bytes - freed.wire_bytes,
            };
            if !self.queue.lane_admits(lane, rest(self.lanes.backlog(lane)), wire_bytes) {
                return Err(DropCause::Overflow);
            }
            if self.limit.admits(rest(self.lanes.total()), wire_bytes) {
                break;
            }
            if !self.queue.make_room(now, lane, wire_bytes, &mut self.lanes) {
                return Err(DropCause::Overflow);
            }
        }
        if self.queue.drops_early(now, packet, &self.lanes) {
            Err(DropCause::Aqm)
        } else {
            Ok(lane)
        }
    }

    fn report_dropped(&mut self, discards: &mut Discards) {
        for (entry, cause) in self.lanes.dropped.drain(..) {
            discards.push((entry.item.packet, cause));
            if let Some(guarantees) = &mut self.guarantees {
                guarantees.handle_left(entry.circuit, entry.item.wire_bytes);
                if cause != DropCause::AckFilter {
                    guarantees.handle_dropped(entry.circuit);
                }
            }
        }
    }

    /// The packet to put on the medium now, with its final size on the wire.
    pub fn dequeue(&mut self, now: Time, discards: &mut Discards) -> Option<Queued> {
        let entry = self.queue.dequeue(now, &mut self.lanes);
        self.report_dropped(discards);
        let Entry { mut item, circuit, replaced } = entry?;
        if let Some(guarantees) = &mut self.guarantees {
            guarantees.handle_left(circuit, item.wire_bytes);
        }
        let packet = &item.packet;
        let bytes =
            self.compressor.as_mut().map_or(packet.size.into(), |c| c.compress(now, packet));
        let note = self.regenerator.as_mut().map_or(0, |r| r.handle_sent(packet, replaced));
        item.wire_bytes = self.framer.wire_bytes(bytes + note);
        Some(item)
    }

    /// The bytes of the packet last dequeued that have crossed already, as interleaved cells.
    pub fn sent_ahead(&self) -> u32 {
        self.queue.sent_ahead()
    }

    /// After `dequeue` gave nothing: when it will give something, if nothing else arrives.
    pub fn ready_at(&self) -> Time {
        self.queue.ready_at(&self.lanes)
    }

    pub fn backlog(&self) -> Backlog {
        self.lanes.total()
    }

    /// The packet last dequeued has crossed the medium. It comes back from `poll_release`,
    /// behind any ACKs regenerated from it, or is discarded if it cannot be decompressed.
    pub fn handle_crossed(&mut self, now: Time, packet: Packet, discards: &mut Discards) {
        if self.compressor.as_ref().is_some_and(Compressor::garbled) {
            return discards.push((packet, DropCause::Loss));
        }
        self.crossed_at = now;
        match &mut self.regenerator {
            Some(regenerator) => regenerator.handle_crossed(now, packet, &mut self.crossed),
            None => self.crossed.push_back(packet),
        }
    }

    /// The medium lost the packet last dequeued.
    pub fn handle_lost(&mut self, packet: &Packet) {
        if let Some(compressor) = &mut self.compressor {
            compressor.handle_lost(packet);
        }
    }

    /// When `poll_release` next has a packet.
    pub fn release_at(&self) -> Time {
        if !self.crossed.is_empty() {
            return self.crossed_at;
        }
        self.regenerator.as_ref().map_or(Time::NEVER, Restorer::release_at)
    }

    pub fn poll_release(&mut self, now: Time) -> Option<Packet> {
        self.crossed.pop_front().or_else(|| self.regenerator.as_mut()?.poll_release(now))
    }

    /// One entry per circuit.
    pub fn circuit_counters(&self) -> &[CircuitCounters] {
        self.guarantees.as_ref().map_or(&[], Guarantees::counters)
    }
}
