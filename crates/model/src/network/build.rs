//! Turns a scenario into links and routes.

use std::collections::BTreeMap;
use std::ops::Range;

use super::leg::Stop;
use super::routing::{Hop, Routing};
use super::transmitter::Medium;
use super::{
    Doomed, Element, Exit, FlowRoutes, Layout, Network, Owner, Pipe, Serializer, Shared,
    Transmitter, Trunk,
};
use crate::agenda::Agenda;
use crate::config::{Direction, Line, Scenario, Subscriber};
use crate::framing::Framing;
use crate::packet::Route;
use crate::pon;
use crate::random::Random;
use crate::stages::{Membership, Setting, Stages};
use crate::units::{Buffer, ByteClock, Rate, Span, Time};

/// The elements in one direction of one subscriber.
struct Equipment {
    /// By circuit.
    peak_rates: Vec<Option<Element>>,
    shaper: Option<Element>,
    port: Option<Element>,
    /// By T-CONT.
    lines: Vec<Element>,
    delay: Span,
}

/// All that sets one route of a subscriber apart from another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Path {
    rtt: Span,
    member: Membership,
    tcont: usize,
}

struct Builder<'a> {
    scenario: &'a Scenario,
    network: Network,
    layout: &'a mut Layout,
    /// Until they are cut into legs, a route is an index into these.
    paths: Vec<Vec<Hop>>,
}

impl Network {
    pub fn new(scenario: &Scenario) -> (Self, Layout) {
        let mut layout = Layout::default();
        let all = 0..scenario.subscribers.len();
        let network = Builder::new(scenario, &mut layout).build(all, |builder, direction| {
            let serializer = core_link(scenario, direction, builder.layout)?;
            Some(builder.install(serializer).hop(Membership::default()))
        });
        (network, layout)
    }

    /// A network for each subscriber, and the core link if it has a rate. Links are numbered as by
    /// [`Network::new`], but a route holds only in its subscriber's network. A PON cannot be parted.
    pub fn apart(scenario: &Scenario) -> (Vec<Self>, Option<Trunk>, Layout) {
        assert!(scenario.access.pon.is_none(), "the subscribers of a PON share its media");
        let mut layout = Layout::default();
        let networks = (0..scenario.subscribers.len()).map(|index| {
            Builder::new(scenario, &mut layout).build(index..index + 1, |_, direction| {
                scenario.core.rate.map(|_| Hop::Stop(Stop::Trunk(direction)))
            })
        });
        let networks = networks.collect();
        let [down, up] = Direction::BOTH.map(|way| core_link(scenario, way, &mut layout));
        (networks, down.zip(up).map(|both| Trunk::new(both.into())), layout)
    }
}

fn core_link(scenario: &Scenario, direction: Direction, layout: &mut Layout) -> Option<Serializer> {
    let core = &scenario.core;
    let name = format!("core.{}", direction.name());
    let link = layout.add(name, (Owner::Core, direction), core.rate?, &core.framing);
    Some(Serializer::new(link, core.rate?, core.buffer, &core.framing))
}

impl Element {
    fn hop(self, member: Membership) -> Hop {
        match self {
            Self::Serializer(index) => Hop::Serialize(index),
            Self::Transmitter(index) => Hop::Stop(Stop::Transmitter(index, member)),
        }
    }
}

impl<'a> Builder<'a> {
    fn new(scenario: &'a Scenario, layout: &'a mut Layout) -> Self {
        let media =
            Direction::BOTH.into_iter().filter_map(|direction| pon::medium(scenario, direction));
        let network = Network {
            agenda: Agenda::new(0),
            side: Time::NEVER,
            queues: Agenda::new(0),
            doomed: Doomed::new(),
            exit: Exit::default(),
            legs: Vec::new(),
            transmitters: Vec::new(),
            pipes: Vec::new(),
            serializers: Vec::new(),
            shared: media.map(Shared::new).collect(),
            elements: Vec::new(),
            feeder: 0,
            first_link: layout.links.len(),
        };
        Self { scenario, network, layout, paths: Vec::new() }
    }

    /// The network of these subscribers, whose paths take the hop that `core` gives.
    fn build(
        mut self,
        subscribers: Range<usize>,
        mut core: impl FnMut(&mut Self, Direction) -> Option<Hop>,
    ) -> Network {
        let equipment: Vec<_> = (subscribers.clone())
            .map(|index| Direction::BOTH.map(|direction| self.equip(index, direction)))
            .collect();
        let core = Direction::BOTH.map(|direction| core(&mut self, direction));
        let first_flow = self.layout.flows.len();
        for (index, equipment) in subscribers.clone().zip(&equipment) {
            self.connect(&self.scenario.subscribers[index], equipment, core);
        }
        let Self { mut network, layout, paths, .. } = self;
        let Routing { legs, starts, pipes } = Routing::new(&paths, network.serializers.len());
        let own = layout.flows[first_flow..].iter_mut().chain(&mut layout.subscribers[subscribers]);
        for route in own.flat_map(|routes| &mut routes.0) {
            *route = Route(starts[route.0 as usize] as u32);
        }
        network.legs = legs;
        network.pipes = pipes.into_iter().map(Pipe::new).collect();
        network.serializers.shrink_to_fit();
        network.transmitters.shrink_to_fit();
        network.queues = Agenda::new(network.transmitters.len());
        network.agenda = Agenda::new(network.pipes.len());
        network.refresh_side();
        network
    }

    fn equip(&mut self, index: usize, direction: Direction) -> Equipment {
        let access = &self.scenario.access;
        let subscriber = &self.scenario.subscribers[index];
        let line = subscriber.line(direction);
        let name = format!("{}.{}", subscriber.name, direction.name());
        let (on_line, ahead) =
            ((Owner::Line(index), direction), (Owner::Equipment(index), direction));
        let lines = if direction == Direction::Up && !subscriber.tconts.is_empty() {
            let queues = subscriber.tconts.iter().map(|tcont| {
                let line = Line {
                    rate: tcont.contract(line.rate).maximum,
                    buffer: tcont.buffer.unwrap_or(line.buffer),
                    ..line.clone()
                };
                self.queue(format!("{name}.{}", tcont.name), subscriber, &line, on_line)
            });
            queues.collect()
        } else {
            vec![self.queue(name.clone(), subscriber, line, on_line)]
        };
        let shaper = (line.shaper.as_ref()).map(|shaper| {
            self.queue(format!("{name}.shaper"), subscriber, &shaper.as_line(), ahead)
        });
        let port = line.port.map(|rate| {
            self.serializer(
                format!("{name}.port"),
                ahead,
                rate,
                line.port_buffer,
                &Framing::ethernet(),
            )
        });
        let peak_rates = subscriber.circuits.iter().map(|circuit| {
            let name = format!("{name}.{}", circuit.name);
            Some(self.serializer(
                name,
                ahead,
                circuit.peak_rate?,
                Buffer::default(),
                &access.framing,
            ))
        });
        Equipment {
            peak_rates: peak_rates.collect(),
            shaper,
            port,
            lines,
            delay: line.delay + access.interleaving_delay,
        }
    }

    fn install(&mut self, serializer: Serializer) -> Element {
        let element = Element::Serializer(self.network.serializers.len());
        self.network.serializers.push(serializer);
        self.network.elements.push(element);
        element
    }

    fn serializer(
        &mut self,
        name: String,
        place: (Owner, Direction),
        rate: Rate,
        buffer: Buffer,
        framing: &Framing,
    ) -> Element {
        let link = self.layout.add(name, place, rate, framing);
        self.install(Serializer::new(link, rate, buffer, framing))
    }

    /// A line, a T-CONT or a shaper.
    fn queue(
        &mut self,
        name: String,
        subscriber: &Subscriber,
        line: &Line,
        (owner, direction): (Owner, Direction),
    ) -> Element {
        let framing = &self.scenario.access.framing;
        let (framer, usable) = (framing.framer(), framing.usable(line.rate));
        let mut random = Random::new(self.scenario.seed, &format!("link {name}"));
        let (circuits, flow_groups) = (&subscriber.circuits, &subscriber.flow_groups());
        let stages =
            Stages::new(line, Setting { framer, circuits, flow_groups, random: random.fork() });
        let link = self.layout.add(name, (owner, direction), line.rate, framing);
        let index = self.network.transmitters.len();
        let medium = match owner {
            Owner::Line(_) if !self.network.shared.is_empty() => {
                let ports = &mut self.network.shared[direction as usize].ports;
                ports.push(index);
                Medium::Port(direction, ports.len() - 1)
            }
            _ if stages.is_some() => Medium::Serial(ByteClock::new(usable)),
            _ => {
                let mut serializer = Serializer::new(link, line.rate, line.buffer, framing);
                serializer.lose_at_random(line.loss.0, random);
                return self.install(serializer);
            }
        };
        self.network.elements.push(Element::Transmitter(index));
        self.network
            .transmitters
            .push(Transmitter::new(link, line, medium, framer, stages, random));
        Element::Transmitter(index)
    }

    fn connect(
        &mut self,
        subscriber: &Subscriber,
        equipment: &[Equipment; 2],
        core: [Option<Hop>; 2],
    ) {
        let groups: BTreeMap<&str, u32> = subscriber.flow_groups().into_iter().zip(0..).collect();
        let mut known = BTreeMap::new();
        let mut routes = |builder: &mut Self, path: Path| {
            *known.entry(path).or_insert_with(|| {
                FlowRoutes(Direction::BOTH.map(|way| {
                    builder.route(way, path, &equipment[way as usize], core[way as usize])
                }))
            })
        };
        for flow in &subscriber.flows {
            let circuit = flow.circuit.map(|index| index as u16);
            let member = Membership { flow_group: Some(groups[flow.group.as_str()]), circuit };
            let routes = routes(self, Path { rtt: flow.rtt, member, tcont: flow.tcont });
            self.layout.flows.push(routes);
        }
        let unlisted = routes(
            self,
            Path { rtt: self.scenario.core.rtt, member: Membership::default(), tcont: 0 },
        );
        self.layout.subscribers.push(unlisted);
    }

    fn route(
        &mut self,
        direction: Direction,
        path: Path,
        equipment: &Equipment,
        core: Option<Hop>,
    ) -> Route {
        let peak_rate =
            path.member.circuit.and_then(|circuit| equipment.peak_rates[usize::from(circuit)]);
        let line = equipment.lines[if direction == Direction::Up { path.tcont } else { 0 }];
        let elements = [peak_rate, equipment.shaper, equipment.port, Some(line)];
        let access = elements
            .into_iter()
            .flatten()
            .map(|element| element.hop(path.member))
            .chain([Hop::Delay(equipment.delay)]);
        let core = |delay| core.into_iter().chain([Hop::Delay(delay)]);
        let mut hops: Vec<_> = match direction {
            Direction::Down => core(path.rtt / 2).chain(access).collect(),
            Direction::Up => access.chain(core(path.rtt - path.rtt / 2)).collect(),
        };
        hops.push(Hop::Stop(Stop::Host(direction)));
        self.paths.push(hops);
        Route(self.paths.len() as u32 - 1)
    }
}
