//! The way in for drivers that bring their own packets or connections.

use linelab_model::config::{Direction, Scenario};
use linelab_model::dscp::ServiceClass;
use linelab_model::engine::Watcher;
use linelab_model::packet::{Packet, Route};
use linelab_model::random::Random;
use linelab_model::tcp::{Receiver, Sender, TcpConfig};
use linelab_model::units::{Bytes, Rate, Time};

use crate::connection::{Address, Endpoints};
use crate::engine::{Pause, Simulation};
use crate::hosts::{Hosts, Request};
use crate::numbering::{Numbering, is_outside};
use crate::observer::Taps;
use crate::summary::Run;

#[derive(Clone, Copy, Debug, Default)]
pub struct WorldOptions {
    /// Run the scenario's own flows.
    pub flows: bool,
    pub traces: bool,
}

/// A TCP connection that a driver opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Connection(u32);

/// A simulation that keeps the order of time, so that a driver can act between any two events.
pub struct World {
    simulation: Simulation<'static>,
    connections_opened: u64,
}

impl World {
    pub fn new(scenario: &Scenario, options: WorldOptions) -> Self {
        Self {
            simulation: Simulation::whole(scenario, options.flows, options.traces).into_owned(),
            connections_opened: 0,
        }
    }

    fn hosts(&mut self) -> &mut Hosts {
        &mut self.simulation.partitions[0].hosts
    }

    pub fn now(&self) -> Time {
        self.simulation.now()
    }

    /// The time of the next event.
    pub fn deadline(&self) -> Time {
        self.simulation.partitions[0].deadline()
    }

    pub fn numbering(&self) -> Numbering {
        self.simulation.partitions[0].hosts.numbering
    }

    /// The route for a driver's own packets to or from a subscriber.
    pub fn route(&self, subscriber: usize, direction: Direction) -> Route {
        self.simulation.layout.subscribers[subscriber].going(direction)
    }

    /// Sends a driver's packet now. Its `flow` comes from [`outside_flow`](crate::outside_flow),
    /// its `route` from [`World::route`].
    pub fn inject(&mut self, packet: Packet, watcher: &mut dyn Watcher) {
        assert!(is_outside(packet.flow), "an injected packet needs an outside flow");
        let now = self.now();
        let Simulation { partitions, recorder, .. } = &mut self.simulation;
        let (partition, mut taps) =
            (&mut partitions[0], Taps { recorder: recorder.as_mut(), watcher });
        partition.network.send(now, &packet, &mut taps.observer::<true>(&mut partition.dropped));
    }

    /// Runs to `until`, but returns early with each injected packet that reaches its host.
    /// [`World::now`] is then its time of arrival. For one above a line's `mtu`, this may be the
    /// ICMP message that reaches its sender: see [`Packet::next_hop_mtu`].
    pub fn advance(
        &mut self,
        until: Time,
        watcher: &mut dyn Watcher,
    ) -> Option<(Direction, Packet)> {
        loop {
            match self.simulation.step::<true>(until, &mut { u64::MAX }, watcher) {
                Pause::Reached => return None,
                Pause::Outside(direction, packet) => return Some((direction, packet)),
                Pause::FlowsFinished | Pause::Spent | Pause::Unsure => {}
            }
        }
    }

    /// Opens a connection whose data goes in `direction`. Without a `size` it sends until closed.
    pub fn open_tcp(
        &mut self,
        subscriber: usize,
        direction: Direction,
        tcp: &TcpConfig,
        size: Option<Bytes>,
    ) -> Connection {
        let now = self.now();
        let Simulation { scenario, layout, partitions, .. } = &mut self.simulation;
        let partition = &mut partitions[0];
        let id = partition.hosts.numbering.of_driver(self.connections_opened);
        self.connections_opened += 1;
        let slot = partition.hosts.new_slot(&mut partition.dropped);
        let address = Address {
            id,
            slot,
            routes: layout.subscribers[subscriber],
            direction,
            class: ServiceClass::Standard,
        };
        let random = Random::new(scenario.seed, &format!("connection {}", id.0));
        let tcp = &scenario.subscribers[subscriber].tcp(tcp, direction);
        let path_mtu = scenario.subscribers[subscriber].line(direction).told_mtu();
        let application = &Default::default();
        let request = Request {
            address,
            flow: None,
            tcp,
            path_mtu,
            application,
            size,
            requested: now,
            random,
        };
        partition.hosts.open(now, request.into_endpoints());
        Connection(slot)
    }

    fn endpoints(&self, connection: Connection) -> &Endpoints {
        self.simulation.partitions[0]
            .hosts
            .connection(connection.0)
            .expect("the connection is open")
    }

    /// # Panics
    /// If the connection was closed.
    pub fn sender(&self, connection: Connection) -> &Sender {
        &self.endpoints(connection).sender
    }

    /// # Panics
    /// If the connection was closed.
    pub fn receiver(&self, connection: Connection) -> &Receiver {
        &self.endpoints(connection).receiver
    }

    pub fn limit_pacing(&mut self, connection: Connection, rate: Rate) {
        let now = self.now();
        self.hosts()
            .connection_mut(connection.0)
            .iter_mut()
            .for_each(|endpoints| endpoints.sender.limit_pacing(rate));
        self.hosts().wake(now, connection.0);
    }

    /// Ends a connection at once, as a reset would. Its packets under way still load the line.
    pub fn close_tcp(&mut self, connection: Connection) {
        *self.hosts().connection_mut(connection.0) = None;
    }

    /// The results up to [`World::now`].
    pub fn finish(self) -> Run {
        self.simulation.finish()
    }
}
