//! Turns a topology's elements into links, and its paths into routes.

use std::collections::BTreeMap;
use std::ops::Range;

use super::interface::{MediumPort, Timing};
use super::leg::Stop;
use super::routing::{Hop, Routing};
use super::sharing::{Outlets, Port};
use super::too_big::way_back;
use super::{
    FifoLink, FlowRoutes, Handoff, Interface, Layout, LinkIndex, Network, PendingDrops, Pipe,
    ScheduledMedium,
};
use crate::config::{Direction, Flow, Scenario};
use crate::event_queue::EventQueue;
use crate::packet::Route;
use crate::random::Random;
use crate::stages::{Membership, Setting, Stages};
use crate::topology::{Element, Role, Step, Topology};
use crate::units::{ByteClock, Time};

pub(super) struct Builder<'a> {
    topology: &'a Topology<'a>,
    network: Network,
    layout: &'a mut Layout,
    /// By direction: the scheduler that all lines feed, if they share a medium.
    shared: [Option<usize>; 2],
    /// The scheduler of a half-duplex medium, until its other direction has joined it.
    half_duplex: Option<usize>,
    core: [Option<Hop>; 2],
    /// By direction, if plain lines are to be ports of media outside the network.
    ports: Option<[Option<Port>; 2]>,
    /// Until they are cut into legs, a route is an index into these.
    paths: Vec<Vec<Hop>>,
}

impl Network {
    pub fn new(scenario: &Scenario) -> (Self, Layout) {
        let topology = Topology::of(scenario);
        let mut layout = Layout::without_routes(&topology);
        let network = Builder::new(&topology, &mut layout)
            .build(0..scenario.subscribers.len(), |builder, core| {
                builder.add_link(core).hop(Membership::default())
            });
        (network, layout)
    }
}

/// The stream from which an element's stages and losses draw.
fn random_of(scenario: &Scenario, element: &Element) -> Random {
    Random::new(scenario.seed, &format!("link {}", element.name))
}

/// For an element that has a queue, no stages and a constant rate.
pub(super) fn fifo_link(scenario: &Scenario, element: &Element) -> FifoLink {
    let (link, line) = element.link.zip(element.queue.as_ref()).expect("it has a queue");
    FifoLink::new(link, line, element.framing, random_of(scenario, element))
}

impl LinkIndex {
    fn hop(self, member: Membership) -> Hop {
        match self {
            Self::FifoLink(index) => Hop::Serialize(index),
            Self::Interface(index) => Hop::Stop(Stop::Interface(index, member)),
            Self::Port(direction) => Hop::Stop(Stop::Port(direction, Route::default())),
        }
    }
}

impl<'a> Builder<'a> {
    pub fn new(topology: &'a Topology<'a>, layout: &'a mut Layout) -> Self {
        let network = Network {
            pipe_events: EventQueue::new(0),
            side: Time::NEVER,
            interface_events: EventQueue::new(0),
            medium_events: EventQueue::new(0),
            drops: PendingDrops::new(),
            handoff: Handoff::default(),
            outlets: Outlets::default(),
            legs: Vec::new(),
            interfaces: Vec::new(),
            pipes: Vec::new(),
            fifo_links: Vec::new(),
            media: Vec::new(),
            links: Vec::new(),
            feeder: 0,
            lanes: None,
            first_link: 0,
        };
        Self {
            topology,
            network,
            layout,
            shared: [None; 2],
            half_duplex: None,
            core: [None; 2],
            ports: None,
            paths: Vec::new(),
        }
    }

    pub fn with_ports(self) -> Self {
        Self { ports: Some([None, None]), ..self }
    }

    pub fn take_ports(&mut self) -> [Option<Port>; 2] {
        self.ports.take().unwrap_or_default()
    }

    /// The network of these subscribers, whose paths take the hop that `core` gives for the core link.
    pub fn build(
        mut self,
        subscribers: Range<usize>,
        core: impl FnMut(&mut Self, &Element) -> Hop,
    ) -> Network {
        let topology = self.topology;
        self.shared = Direction::BOTH.map(|way| self.add_medium(topology.shared_medium(way)?));
        let routing = self.route(subscribers, core);
        self.finish(routing, Outlets::default())
    }

    /// Adds the subscribers' links, and cuts their paths into legs.
    pub fn route(
        &mut self,
        subscribers: Range<usize>,
        mut core: impl FnMut(&mut Self, &Element) -> Hop,
    ) -> Routing {
        let topology = self.topology;
        let own = subscribers.clone().flat_map(|index| &topology.elements[topology.own(index)]);
        let own: Vec<&Element> = own.filter(|element| element.queue.is_some()).collect();
        self.network.first_link = own.first().and_then(|first| first.link).map_or(0, |link| link.0);
        for element in own {
            self.add_link(element);
        }
        self.core =
            Direction::BOTH.map(|way| Some(core(self, &topology.elements[topology.core(way)?])));
        let first_flow = self.layout.flows.len();
        subscribers.clone().for_each(|subscriber| self.connect(subscriber));

        let Self { network, layout, paths, .. } = self;
        let routing = Routing::new(paths, network.fifo_links.len());
        let own = layout.flows[first_flow..].iter_mut().chain(&mut layout.subscribers[subscribers]);
        for route in own.flat_map(|routes| &mut routes.0) {
            *route = Route(routing.starts[route.0 as usize] as u32);
        }
        routing
    }

    pub fn finish(self, Routing { legs, starts, pipes }: Routing, outlets: Outlets) -> Network {
        let mut network = Network { outlets, ..self.network };
        network.legs = legs;
        network.pipes = pipes.into_iter().map(|kind| Pipe::new(kind.host)).collect();
        network.find_lanes(&starts);
        network.fifo_links.shrink_to_fit();
        network.interfaces.shrink_to_fit();
        network.pipe_events = EventQueue::new(network.pipes.len());
        network.interface_events = EventQueue::new(network.interfaces.len());
        network.medium_events = EventQueue::new(network.media.len());
        (0..network.media.len()).for_each(|medium| network.refresh_medium(medium));
        network.refresh_side();
        network
    }

    /// The scheduler of the element's medium, if it has one.
    fn add_medium(&mut self, element: &Element) -> Option<usize> {
        let scenario = self.topology.scenario;
        let served = element
            .subscriber
            .map_or(&scenario.subscribers[..], |one| &scenario.subscribers[one..=one]);
        let scheduler = element.medium.scheduler(scenario.service_group(served))?;
        self.network.media.push(ScheduledMedium { scheduler, ports: Vec::new() });
        Some(self.network.media.len() - 1)
    }

    fn add_link(&mut self, element: &Element) -> LinkIndex {
        let (scenario, framing) = (self.topology.scenario, element.framing);
        let (link, line) = element.link.zip(element.queue.as_ref()).expect("it has a queue");
        let mut random = random_of(scenario, element);
        let stages = element.keys.stages.as_ref().and(element.subscriber).and_then(|index| {
            let subscriber = &scenario.subscribers[index];
            let (circuits, flow_groups) = (&subscriber.circuits, &subscriber.flow_groups());
            let setting =
                Setting { framer: framing.framer(), circuits, flow_groups, random: random.fork() };
            let stages = Stages::new(line, setting)?.between(subscriber.hosts(element.direction));
            Some(stages.ahead_of(element.medium.access_delay()))
        });
        if let Some(ports) = &mut self.ports
            && element.role.is_line()
            && stages.is_none()
            && line.loss.0 == 0.0
        {
            ports[element.direction as usize] = Some(Port::new(link, line, framing.framer()));
            self.network.links.push(LinkIndex::Port(element.direction));
            return LinkIndex::Port(element.direction);
        }
        let shared = self.shared[element.direction as usize].filter(|_| element.role.is_line());
        let medium = match element.medium.is_half_duplex() {
            true => self.half_duplex.take().or_else(|| {
                self.half_duplex = self.add_medium(element);
                self.half_duplex
            }),
            false => shared.or_else(|| self.add_medium(element)),
        };
        let Network { fifo_links, interfaces, media, links, .. } = &mut self.network;
        let index = if medium.is_none() && stages.is_none() {
            fifo_links.push(FifoLink::new(link, line, framing, random));
            LinkIndex::FifoLink(fifo_links.len() - 1)
        } else {
            let timing = medium.map_or(
                Timing::Constant(ByteClock::new(framing.usable(line.rate))),
                |medium| {
                    media[medium].ports.push(interfaces.len());
                    Timing::Scheduled(MediumPort { medium, port: media[medium].ports.len() - 1 })
                },
            );
            interfaces.push(Interface::new(link, line, timing, framing.framer(), stages, random));
            LinkIndex::Interface(interfaces.len() - 1)
        };
        links.push(index);
        index
    }

    /// Adds the routes of a subscriber's flows. Those whose paths are alike share them.
    fn connect(&mut self, index: usize) {
        let subscriber = &self.topology.scenario.subscribers[index];
        let groups: BTreeMap<&str, u32> = subscriber.flow_groups().into_iter().zip(0..).collect();
        let mut known = BTreeMap::new();
        for flow in &subscriber.flows {
            let circuit = flow.circuit.map(|index| index as u16);
            let member = Membership { flow_group: Some(groups[flow.group.as_str()]), circuit };
            let routes = known
                .entry((flow.rtt, member, flow.tcont))
                .or_insert_with(|| self.routes(index, Some(flow), member));
            self.layout.flows.push(*routes);
        }
        let unlisted = self.routes(index, None, Membership::default());
        self.layout.subscribers.push(unlisted);
    }

    fn routes(&mut self, subscriber: usize, flow: Option<&Flow>, member: Membership) -> FlowRoutes {
        FlowRoutes(Direction::BOTH.map(|direction| {
            let hops =
                self.topology.steps(subscriber, flow, direction).filter_map(|step| match step {
                    Step::Delay(delay) => Some(Hop::Delay(delay)),
                    Step::Element(_, element) if element.role == Role::Core => {
                        self.core[direction as usize]
                    }
                    Step::Element(_, element) => {
                        let link = element.queue.as_ref().and(element.link)?;
                        Some(self.network.links[link.0 - self.network.first_link].hop(member))
                    }
                });
            let path = hops.chain([Hop::Stop(Stop::Host(direction))]).collect();
            let route = Route(self.paths.len() as u32);
            self.paths.push(path);
            self.paths
                .extend(way_back(self.topology.steps(subscriber, flow, direction), direction));
            route
        }))
    }
}
