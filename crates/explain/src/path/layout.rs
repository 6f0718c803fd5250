//! A scenario reduced to hops and to groups of like flows, so that copies cost no work.

use std::collections::BTreeMap;
use std::ops::Range;

use linelab_model::config::{Direction, Flow, Scenario, Start, Subscriber, Traffic};
use linelab_model::packet::{Flags, Packet, Protocol};
use linelab_model::tcp::TcpConfig;
use linelab_model::topology::{Step, Topology};
use linelab_model::units::Span;

use super::chunks::Chunking;
use super::hop::Hop;
use super::source::{exceeded_mtu, segment, settings, source};
use crate::tcp::bbr;

/// What RFC 1144 leaves of the headers of bulk data, and of its ACKs.
pub const COMPRESSED_DATA_HEADER: u32 = 3;
const COMPRESSED_ACK: u32 = 6;
/// More copies of a flow than this are taken to start together, when the middle one does.
const MAX_STARTS: usize = 16;

pub struct Layout<'a> {
    pub scenario: &'a Scenario,
    pub hops: Vec<Hop<'a>>,
    /// For each hop: how many subscribers have one like it.
    pub copies: Vec<f64>,
    pub groups: Vec<Group<'a>>,
    /// For each flow of the scenario: its group.
    pub group_of: Vec<usize>,
}

/// Flows that differ only in name, at subscribers that do.
pub struct Group<'a> {
    pub subscriber: &'a Subscriber,
    /// That subscriber's index. It is the first of `homes` like it.
    pub home: usize,
    pub homes: f64,
    /// At each subscriber.
    pub flows: f64,
    pub flow: &'a Flow,
    /// As its sender has it, once that knows the path's MTU.
    tcp: Option<TcpConfig>,
    pub chunks: Option<Chunking>,
    /// The direction and MTU of a line on which its packets vanish.
    pub exceeded_mtu: Option<(Direction, u16)>,
    pub payload_bytes: f64,
    /// The goodput that the source would have on a perfect path.
    pub offered_bps: f64,
    pub data: Vec<Passage>,
    pub acks: Vec<Passage>,
    /// Those and the policers among them, whose tokens they take.
    pub way_back: Vec<Passage>,
    /// Of a full packet and its answer, with empty queues and no wait for a grant.
    pub rtt: f64,
}

/// A group's packets at one hop.
#[derive(Clone, Copy)]
pub struct Passage {
    pub hop: usize,
    /// Its class there.
    pub class: usize,
    /// How many of the group's flows meet there.
    pub flows: f64,
    pub framed_bytes: f64,
    pub cost_bytes: f64,
    /// An ACK filter here, or at a slower hop before, keeps ACKs from filling it.
    pub filtered: bool,
}

/// The hops that stand for each element of the topology.
#[derive(Default)]
struct HopIndex(BTreeMap<usize, Range<usize>>);

impl HopIndex {
    fn along<'t>(&self, steps: impl Iterator<Item = Step<'t>>) -> Vec<usize> {
        let hops = steps.filter_map(|step| match step {
            Step::Element(index, _) => self.0.get(&index).cloned(),
            Step::Delay(_) => None,
        });
        hops.flatten().collect()
    }
}

impl<'a> Layout<'a> {
    pub fn of(topology: &'a Topology<'a>) -> Self {
        let scenario = topology.scenario;
        let mut layout = Self {
            scenario,
            hops: Vec::new(),
            copies: Vec::new(),
            groups: Vec::new(),
            group_of: Vec::new(),
        };
        let mut hops = HopIndex::default();
        layout.add(
            topology,
            Direction::BOTH.into_iter().filter_map(|way| topology.core(way)),
            1,
            &mut hops,
        );
        let mut index = 0;
        for alike in scenario.subscribers.chunk_by(like_subscribers) {
            layout.add(topology, topology.own(index), alike.len(), &mut hops);
            let mut own = Vec::new();
            let grouped = alike[0].flows.chunk_by(like_flows).flat_map(|flows| {
                flows.chunk_by(|one, other| flows.len() > MAX_STARTS || one.start == other.start)
            });
            for flows in grouped {
                own.resize(own.len() + flows.len(), layout.groups.len());
                let flow = Some(&flows[0]);
                let routes =
                    Direction::BOTH.map(|way| hops.along(topology.steps(index, flow, way)));
                let propagation = topology.propagation(index, flow);
                let group = layout.group((index, alike), flows, &routes, propagation);
                layout.groups.push(group);
            }
            alike.iter().for_each(|_| layout.group_of.extend(&own));
            index += alike.len();
        }
        layout.share_air(topology);
        layout
    }

    /// Each direction of a half-duplex hop has what the other leaves, and at least half.
    fn share_air(&mut self, topology: &Topology) {
        let mut loads = BTreeMap::<usize, f64>::new();
        for group in &self.groups {
            let packets = |at: &Passage| self.hops[at.hop].capacity / (8.0 * at.cost_bytes);
            let sent = group
                .data
                .iter()
                .map(packets)
                .fold(group.flows * group.offered_packets(), f64::min);
            for at in group.data.iter().filter(|at| self.hops[at.hop].medium.is_half_duplex()) {
                *loads.entry(self.hops[at.hop].element).or_default() += sent / packets(at);
            }
        }
        for hop in &mut self.hops {
            let opposite = topology.opposite(&topology.elements[hop.element]);
            hop.capacity *=
                1.0 - opposite.and_then(|it| loads.get(&it)).map_or(0.0, |it| it.min(0.5));
        }
    }

    fn add(
        &mut self,
        topology: &'a Topology<'a>,
        elements: impl Iterator<Item = usize>,
        copies: usize,
        index: &mut HopIndex,
    ) {
        for place in elements {
            let first = self.hops.len();
            self.hops.push(Hop::of(topology, place));
            self.hops.extend(Hop::port_of_shared_medium(topology, place));
            index.0.insert(place, first..self.hops.len());
        }
        self.copies.resize(self.hops.len(), copies as f64);
    }

    fn group(
        &self,
        (home, subscribers): (usize, &'a [Subscriber]),
        flows: &'a [Flow],
        routes: &[Vec<usize>; 2],
        propagation: Span,
    ) -> Group<'a> {
        let (subscriber, flow) = (&subscribers[0], &flows[flows.len() / 2]);
        let tcp = match &flow.traffic {
            Traffic::Tcp { tcp, .. } => Some(settings(subscriber, tcp, flow.direction)),
            _ => None,
        };
        let (packet, offered_bps) = source(flow, tcp.as_ref());
        let passages = |direction: Direction, packet: Packet| {
            let mut thinned_to = f64::INFINITY;
            let hops = routes[direction as usize].iter().map(|&index| (index, &self.hops[index]));
            hops.filter(|(_, hop)| hop.policer.is_none_or(|it| it.applies_to(&flow.group, &packet)))
                .map(|(index, hop)| {
                    if hop.filters_acks && packet.protocol == Protocol::Tcp {
                        thinned_to = thinned_to.min(hop.capacity);
                    }
                    let size = size_at(hop, &packet);
                    Passage {
                        hop: index,
                        class: hop.classes.of(flow, &packet),
                        flows: (flows.len() * subscribers.len()) as f64 / self.copies[index],
                        framed_bytes: hop.framed_bytes(size),
                        cost_bytes: hop.cost_bytes(&packet, size),
                        filtered: thinned_to <= hop.capacity,
                    }
                })
                .collect::<Vec<_>>()
        };
        let data = passages(flow.direction, packet);
        let answer =
            tcp.as_ref().map_or(packet, |tcp| segment(tcp, tcp.ack_bytes(), tcp.ack_bytes()));
        let mut acks = passages(flow.direction.reverse(), answer);
        let crossing =
            |passage: &Passage| self.hops[passage.hop].crossing_time(passage.framed_bytes);
        let rtt = propagation.as_secs() + data.iter().chain(&acks).map(crossing).sum::<f64>();
        acks.retain(|_| tcp.is_some());
        let way_back = acks.clone();
        // A policer drops ACKs without delaying the rest, and those acknowledge all the same.
        acks.retain(|passage| self.hops[passage.hop].policer.is_none());
        let payload_bytes = packet.payload().max(1).into();
        let (homes, flows) = (subscribers.len() as f64, flows.len() as f64);
        let chunks = Chunking::of(flow);
        let line_bps = self.hops[self.line(&data).hop].capacity;
        let offered_bps = chunks.map_or(offered_bps, |it| it.offered_bps(line_bps, rtt));
        Group {
            subscriber,
            home,
            homes,
            flows,
            flow,
            tcp,
            chunks,
            exceeded_mtu: exceeded_mtu(subscriber, flow, packet.size),
            payload_bytes,
            offered_bps,
            data,
            acks,
            way_back,
            rtt,
        }
    }

    /// The mean wait for grants in one round trip.
    pub fn access_delay(&self) -> f64 {
        Direction::BOTH
            .into_iter()
            .map(|way| self.scenario.access.media.going(way).access_delay().as_secs())
            .sum()
    }

    /// The subscriber's own line among `passages`; its T-CONT, if it has them.
    pub fn line(&self, passages: &[Passage]) -> Passage {
        let line = passages.iter().rfind(|passage| self.hops[passage.hop].role.is_line());
        *line.expect("every path crosses the line")
    }

    /// When the run or the flow's `stop` ends it; infinite if neither does.
    pub fn end(&self, group: &Group) -> f64 {
        let ends = [group.flow.stop, self.scenario.duration].into_iter().flatten();
        ends.min().map_or(f64::INFINITY, |end| end.as_secs())
    }

    /// The flow's age when a run begins to measure it, and when it ends.
    pub fn measured(&self, group: &Group) -> [f64; 2] {
        [self.scenario.warmup.as_secs(), self.end(group)].map(|it| (it - group.start()).max(0.0))
    }

    /// The same, but no later than the line needs for its size.
    pub fn ages(&self, group: &Group) -> [f64; 2] {
        let line = &self.hops[self.line(&group.data).hop];
        let bits = group.flow.size().map_or(f64::INFINITY, |size| 8.0 * size.0 as f64);
        self.measured(group).map(|age| age.min(bits / line.capacity))
    }
}

impl Group<'_> {
    pub fn tcp(&self) -> Option<&TcpConfig> {
        self.tcp.as_ref()
    }

    /// Whether nothing of it can arrive.
    pub fn is_blocked(&self) -> bool {
        self.exceeded_mtu.is_some() || self.subscriber.blockage(self.flow).is_some()
    }

    pub fn start(&self) -> f64 {
        match self.flow.start {
            Start::At(time) => time.as_secs(),
            Start::Uniform(from, to) => from.as_secs().midpoint(to.as_secs()),
        }
    }

    /// Whether only their names tell the two apart.
    pub fn is_like(&self, other: &Self) -> bool {
        let route = |group: &Self| -> Vec<_> {
            group.data.iter().chain(&group.acks).map(|at| (at.hop, at.class)).collect()
        };
        let life = |group: &Self| (group.flow.start, group.flow.stop, group.offered_bps);
        (self.tcp(), self.rtt, life(self)) == (other.tcp(), other.rtt, life(other))
            && route(self) == route(other)
    }

    /// Its subscriber and its entry in the file, whose copies are one transfer.
    pub fn entry(&self) -> (usize, &str) {
        (self.home, &self.flow.group)
    }

    /// The data packets a second that the source offers.
    pub fn offered_packets(&self) -> f64 {
        self.offered_bps / self.tcp().map_or(8.0 * self.payload_bytes, |_| self.useful_bits())
    }

    /// The goodput that each packet a second on the path comes to.
    pub fn useful_bits(&self) -> f64 {
        let duty = self.tcp().map_or(1.0, |tcp| bbr::duty(tcp, self.rtt));
        8.0 * self.payload_bytes * duty * (1.0 - self.loss()).max(f64::EPSILON)
    }

    /// The share of its data that the medium loses.
    pub fn loss(&self) -> f64 {
        self.subscriber.line(self.flow.direction).loss.0
    }
}

fn like_subscribers(one: &Subscriber, other: &Subscriber) -> bool {
    let Subscriber { name: _, group, down, up, lan, circuits, tconts, flows } = one;
    (group, down, up, lan) == (&other.group, &other.down, &other.up, &other.lan)
        && (circuits, tconts, flows) == (&other.circuits, &other.tconts, &other.flows)
}

fn like_flows(one: &Flow, other: &Flow) -> bool {
    Flow { name: other.name.clone(), start: other.start, ..one.clone() } == *other
}

/// Timestamps change from packet to packet, which defeats header compression.
fn size_at(hop: &Hop, packet: &Packet) -> u32 {
    if !hop.compresses || packet.protocol != Protocol::Tcp || packet.flags.any(Flags::TIMESTAMPS) {
        packet.size.into()
    } else if packet.is_pure_ack() {
        COMPRESSED_ACK
    } else {
        COMPRESSED_DATA_HEADER + packet.payload()
    }
}
