//! The state of one of the scenario's flows.

use linelab_model::application::{ApplicationConfig, Client, Exchange, Occasion};
use linelab_model::config::{Flow, FlowKind, Scenario, Subscriber, Traffic, Transfers};
use linelab_model::packet::Packet;
use linelab_model::random::Random;
use linelab_model::tcp::{Sender, TcpConfig};
use linelab_model::traffic::cadence::{Cadence, Game};
use linelab_model::traffic::{DatagramSource, TransferSource};
use linelab_model::units::{Bytes, Span, Time};

use crate::connection::Address;
use crate::statistics::{Durations, Tally};

pub struct FlowState {
    pub address: Address,
    pub start: Time,
    pub stop: Time,
    pub sized: bool,
    pub source: Source,
    pub application: ApplicationConfig,
    pub path_mtu: Option<u16>,
    pub random: Random,
    /// Every connection slot that it has used. A slot never passes to another flow, so packets
    /// that outlive their connection are still charged to the right one.
    pub slots: Vec<u32>,
    pub free_slots: Vec<u32>,
    pub connections_opened: u64,
    /// The totals of closed connections, or of datagrams.
    pub settled: Tally,
    pub at_warmup: Tally,
    /// When it completed or was stopped, and its totals then.
    pub ended: Option<(Time, Tally)>,
    pub completed: bool,
    /// Of an L4S flow, whose queue no ping can enter.
    pub rtts: Option<Box<Durations>>,
}

pub enum Source {
    Single { tcp: TcpConfig, size: Option<Bytes> },
    Repeated(Box<Repeats>),
    Datagrams(Box<Datagrams>),
    Client(Box<Asking>),
}

pub struct Asking {
    pub tcp: TcpConfig,
    pub client: Box<dyn Client>,
    /// For each of its connections. One has no slot until it is first used.
    pub exchanges: Vec<Exchange>,
    pub slots: Vec<Option<u32>>,
    /// The least time that a request takes.
    pub request_time: Span,
    /// Of the tasks that were asked for after the warm-up.
    pub completions: Durations,
}

pub struct Repeats {
    pub tcp: TcpConfig,
    pub arrivals: TransferSource,
    pub max_connections: usize,
    /// These three leave out transfers that arrived during the warm-up.
    pub offered: u64,
    pub offered_bytes: u64,
    pub completions: Durations,
}

pub struct Datagrams {
    pub source: DatagramSource,
    pub received: u64,
    pub last_arrival: Option<Time>,
    /// One way for UDP, and both ways for ping.
    pub delays: Durations,
    pub last_delay: Option<Span>,
    pub delay_changes_picos: u128,
}

impl FlowState {
    pub fn new(
        scenario: &Scenario,
        subscriber: &Subscriber,
        flow: &Flow,
        address: Address,
    ) -> Self {
        let mut random =
            Random::new(scenario.seed, &format!("flow {}.{}", subscriber.name, flow.name));
        let start = flow.start.draw(&mut random);
        Self {
            address,
            start,
            stop: flow.stop.map_or(Time::NEVER, |stop| Time::ZERO + stop),
            sized: flow.ends_by_itself(),
            source: Source::new(subscriber, flow, start, random.fork())
                .with_client(scenario, flow, start),
            application: flow.application.clone(),
            path_mtu: subscriber.line(flow.direction).told_mtu(),
            random,
            slots: Vec::new(),
            free_slots: Vec::new(),
            connections_opened: 0,
            settled: Tally::default(),
            at_warmup: Tally::default(),
            ended: None,
            completed: false,
            rtts: None,
        }
    }

    /// Whether one end's progress can reach the other at once, as when a transfer ends.
    pub fn has_milestones(&self) -> bool {
        match (&self.source, &self.application) {
            (Source::Single { size: None, .. }, ApplicationConfig::Bulk(_)) => {
                self.stop != Time::NEVER
            }
            (source, _) => !matches!(source, Source::Datagrams(_)),
        }
    }

    #[inline(never)]
    pub fn note_rtt(&mut self, now: Time, sender: &Sender) {
        if let Some(rtt) = sender.info(now).latest_rtt {
            self.rtts.get_or_insert_default().record(rtt);
        }
    }
}

impl Source {
    fn new(subscriber: &Subscriber, flow: &Flow, start: Time, random: Random) -> Self {
        let source = match flow.traffic {
            Traffic::Tcp {
                ref tcp,
                transfers: Transfers::Repeated { sizes, interval, arrivals, max_connections },
            } => {
                return Self::Repeated(Box::new(Repeats {
                    tcp: subscriber.tcp(tcp, flow.direction),
                    arrivals: TransferSource::new(start, sizes, interval, arrivals, random),
                    max_connections: max_connections as usize,
                    offered: 0,
                    offered_bytes: 0,
                    completions: Durations::default(),
                }));
            }
            Traffic::Tcp { ref tcp, .. } => {
                return Self::Single {
                    tcp: subscriber.tcp(tcp, flow.direction),
                    size: flow.size(),
                };
            }
            Traffic::Ping { interval, packet_size } => {
                DatagramSource::ping(start, interval, packet_size)
            }
            Traffic::Udp { rate, packet_size, size, on_off } => {
                let cadence = match flow.kind {
                    FlowKind::Game => {
                        Some(Cadence::Game(Game::going(flow.direction), random.clone()))
                    }
                    FlowKind::Call => Some(Cadence::call(start, rate, flow.ip)),
                    _ => None,
                };
                let steady =
                    DatagramSource::udp(start, rate, packet_size, size).with_cadence(cadence);
                on_off
                    .into_iter()
                    .fold(steady, |steady, means| steady.with_silences(means, random.clone()))
            }
        };
        Self::Datagrams(Box::new(Datagrams {
            source: source.over(flow.ip),
            received: 0,
            last_arrival: None,
            delays: Durations::default(),
            last_delay: None,
            delay_changes_picos: 0,
        }))
    }

    /// A client takes over the connections, and the arrivals.
    fn with_client(self, scenario: &Scenario, flow: &Flow, start: Time) -> Self {
        let (tcp, arrivals) = match &self {
            Self::Single { tcp, .. } => (tcp, None),
            Self::Repeated(repeats) => (&repeats.tcp, Some(repeats.arrivals.clone())),
            _ => return self,
        };
        let end = flow.stop.into_iter().chain(scenario.duration).min();
        let life = start..end.map_or(Time::NEVER, |end| Time::ZERO + end);
        let arrivals = arrivals.map(|it| Box::new(it) as _);
        let occasion = Occasion { life, warmup_end: Time::ZERO + scenario.warmup, arrivals };
        let Some(client) = flow.application.program().client(occasion) else { return self };
        Self::Client(Box::new(Asking {
            tcp: tcp.clone(),
            client,
            exchanges: Vec::new(),
            slots: Vec::new(),
            request_time: flow.rtt / 2,
            completions: Durations::default(),
        }))
    }
}

impl Repeats {
    /// The next transfer's arrival time and size.
    pub fn take_arrival(&mut self, warmup_end: Time) -> (Time, Bytes) {
        let (arrived, size) = (self.arrivals.deadline(), self.arrivals.poll_arrival());
        if arrived >= warmup_end {
            self.offered += 1;
            self.offered_bytes = self.offered_bytes.saturating_add(size.0);
        }
        (arrived, size)
    }
}

impl Datagrams {
    pub fn receive(&mut self, now: Time, packet: &Packet, warmup_end: Time) {
        self.received += 1;
        self.last_arrival = Some(now);
        if now >= warmup_end {
            let delay = now - packet.sent_at();
            self.delays.record(delay);
            self.delay_changes_picos +=
                self.last_delay.replace(delay).map_or(0, |last| last.0.abs_diff(delay.0).into());
        }
    }
}
