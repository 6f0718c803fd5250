//! The event loop, and the tricks that make it fast.
//!
//! A scenario under way is one partition that holds all of it, or one for each subscriber. The two
//! order simultaneous events differently, so speed never decides between them: `windows::lookahead`
//! is the one rule. Only `rounds`, which orders them as one partition does, is chosen for speed.

mod partition;
mod prefetch;
mod rounds;
mod timers;
mod windows;

pub use partition::Pause;
pub use timers::Timers;

use std::borrow::Cow;

use linelab_model::config::Scenario;
use linelab_model::engine::{CoreLink, Layout, LinkId, Network, Reading, Watcher};
use linelab_model::gfr::CircuitCounters;
use linelab_model::units::{Span, Time};

use crate::error::MAX_IN_FLIGHT;
use crate::flow::FlowState;
use crate::hosts::Hosts;
use crate::numbering::Numbering;
use crate::observer::Taps;
use crate::recorder::Recorder;
use crate::statistics::Tally;
use partition::Partition;
use rounds::Rounds;
use windows::Windows;

pub struct Simulation<'a> {
    pub scenario: Cow<'a, Scenario>,
    pub layout: Layout,
    pub partitions: Vec<Partition>,
    /// If the subscribers run apart.
    windows: Option<Windows>,
    /// If they do so on a shared medium.
    rounds: Option<Rounds>,
    pub recorder: Option<Recorder>,
    /// The end of the warm-up, until it has passed.
    warming_until: Option<Time>,
}

impl<'a> Simulation<'a> {
    /// With `in_order`, a watcher hears of all subscribers' packets in the order of time.
    pub fn of(scenario: &'a Scenario, traces: bool, in_order: bool) -> Self {
        match windows::window_length(scenario) {
            Some(_) if in_order => Self::apart(scenario, Span(1), traces),
            Some(window) => Self::apart(scenario, window, traces),
            None if traces || in_order => Self::whole(scenario, true, traces),
            None => Self::sharing(scenario, rounds::SHORTEST_WINDOW)
                .unwrap_or_else(|| Self::whole(scenario, true, false)),
        }
    }

    /// Without `flows`, only a driver's packets cross the network.
    pub fn whole(scenario: &'a Scenario, flows: bool, traces: bool) -> Self {
        let (network, layout) = Network::new(scenario);
        let subscribers = if flows { &scenario.subscribers[..] } else { &[] };
        let numbering = Numbering::new(subscribers.iter().map(|one| one.flows.len()).sum());
        let hosts = Hosts::new(scenario, &layout, subscribers, 0, numbering);
        Self::new(scenario, layout, vec![Partition::new(network, hosts)], traces)
    }

    /// Runs the subscribers in windows of this length.
    fn apart(scenario: &'a Scenario, window: Span, traces: bool) -> Self {
        let (networks, core, layout) = Network::apart(scenario);
        let partitions = with_hosts(scenario, &layout, networks);
        let windows = Some(Windows::new(&partitions, core, window));
        Self { windows, ..Self::new(scenario, layout, partitions, traces) }
    }

    /// Runs the subscribers of a shared medium apart, if it can in windows of `shortest` or more.
    fn sharing(scenario: &'a Scenario, shortest: Span) -> Option<Self> {
        let (networks, media, layout) =
            rounds::may_suit(scenario).then(|| Network::sharing(scenario))??;
        if media.lookahead() < shortest {
            return None;
        }
        let partitions = with_hosts(scenario, &layout, networks);
        let rounds = Some(Rounds::new(&partitions, media));
        Some(Self { rounds, ..Self::new(scenario, layout, partitions, false) })
    }

    fn new(
        scenario: &'a Scenario,
        layout: Layout,
        partitions: Vec<Partition>,
        traces: bool,
    ) -> Self {
        let flows = partitions[0].hosts.numbering.flows();
        Self {
            scenario: Cow::Borrowed(scenario),
            recorder: traces.then(|| Recorder::new(scenario, flows, &layout)),
            warming_until: (scenario.warmup > Span::ZERO).then(|| Time::ZERO + scenario.warmup),
            layout,
            partitions,
            windows: None,
            rounds: None,
        }
    }

    pub fn into_owned(self) -> Simulation<'static> {
        let Self { scenario, layout, partitions, windows, rounds, recorder, warming_until } = self;
        let scenario = Cow::Owned(scenario.into_owned());
        Simulation { scenario, layout, partitions, windows, rounds, recorder, warming_until }
    }

    /// The time that every partition has reached.
    pub fn now(&self) -> Time {
        match (&self.windows, &self.rounds) {
            (Some(Windows { now, .. }), _) | (_, Some(Rounds { now, .. })) => *now,
            _ => self.partitions[0].now,
        }
    }

    /// Runs through `until`, and takes what it handles off `events`.
    pub fn step<const DETAILED: bool>(
        &mut self,
        until: Time,
        events: &mut u64,
        watcher: &mut dyn Watcher,
    ) -> Pause {
        if let Some(warm) = self.warming_until.filter(|&warm| warm <= until) {
            match self.advance::<DETAILED>(warm, events, watcher) {
                Pause::Reached => self.end_warmup(),
                pause => return pause,
            }
        }
        self.advance::<DETAILED>(until, events, watcher)
    }

    fn advance<const DETAILED: bool>(
        &mut self,
        until: Time,
        events: &mut u64,
        watcher: &mut dyn Watcher,
    ) -> Pause {
        if let Some(rounds) = &mut self.rounds {
            let pause = rounds.advance(&mut self.partitions, until, events);
            // A single event queue counts the room otherwise, and its count decides.
            let is_crowded = self.room_taken() > MAX_IN_FLIGHT / 4;
            return pause.ok().filter(|_| !is_crowded).unwrap_or(Pause::Unsure);
        }
        let taps = &mut Taps { recorder: self.recorder.as_mut(), watcher };
        match &mut self.windows {
            Some(windows) => windows.advance::<DETAILED>(&mut self.partitions, until, events, taps),
            None => self.partitions[0].advance::<DETAILED>(until, events, taps),
        }
    }

    fn end_warmup(&mut self) {
        let now = self.now();
        self.warming_until = None;
        self.partitions.iter_mut().for_each(|partition| partition.end_warmup(now));
        if let Some(Windows { core: Some(core), .. }) = &mut self.windows {
            core.restart_usage(now);
        }
        self.rounds.iter_mut().for_each(|rounds| rounds.media.restart_usage(now));
    }

    /// Whether the run still waits for a flow.
    pub fn is_unfinished(&self) -> bool {
        let in_one = self.rounds.is_some() || self.partitions[0].hosts.unfinished > 0;
        self.windows.as_ref().map_or(in_one, Windows::is_unfinished)
    }

    /// See [`Network::room_taken`].
    pub fn room_taken(&self) -> u64 {
        let core = self.windows.as_ref().and_then(|windows| windows.core.as_ref());
        let on_partitions = self.partitions.iter().map(|partition| partition.network.room_taken());
        on_partitions.chain(core.map(CoreLink::held)).sum()
    }

    pub fn progress(&self) -> Time {
        self.windows.as_ref().map_or(self.now(), Windows::progress)
    }

    /// The latest time that any partition has reached.
    pub fn frontier(&self) -> Time {
        self.partitions.iter().map(|partition| partition.now).fold(self.now(), Time::max)
    }

    /// The partition of the scenario's flow with this index, and its index there.
    fn locate(&self, flow: usize) -> (&Partition, usize) {
        let after = self.partitions.partition_point(|partition| partition.hosts.first_flow <= flow);
        let partition = &self.partitions[after - 1];
        (partition, flow - partition.hosts.first_flow)
    }

    pub fn flow_count(&self) -> usize {
        self.partitions[0].hosts.numbering.flows()
    }

    pub fn flow(&self, index: usize) -> &FlowState {
        let (partition, index) = self.locate(index);
        &partition.hosts.flows[index]
    }

    /// A flow's totals so far.
    pub fn tally(&self, index: usize) -> Tally {
        let (partition, index) = self.locate(index);
        partition.tally(self.now(), index)
    }

    pub fn circuit_counters(&self, subscriber: usize, link: LinkId) -> &[CircuitCounters] {
        let partition = if self.partitions.len() > 1 { subscriber } else { 0 };
        self.partitions[partition].network.circuit_counters(link)
    }

    /// The books of the links that have a queue, by `LinkId`. No window may be open.
    pub fn read_links(&mut self) -> Vec<Reading> {
        let now = self.now();
        let mut taps = Taps { recorder: self.recorder.as_mut(), watcher: &mut () };
        let mut readings = Vec::new();
        for Partition { network, dropped, .. } in &mut self.partitions {
            readings.extend(network.read(now, &mut taps.observer::<true>(dropped)));
        }
        if let Some(Windows { core: Some(core), .. }) = &mut self.windows {
            readings.extend(core.read(now, &mut taps.observer::<true>(&mut Vec::new())));
        }
        match &mut self.rounds {
            Some(rounds) => rounds.media.read(now, readings),
            None => readings,
        }
    }
}

/// A partition for each subscriber's network.
fn with_hosts(scenario: &Scenario, layout: &Layout, networks: Vec<Network>) -> Vec<Partition> {
    let (numbering, mut first_flow) = (Numbering::new(layout.flows.len()), 0);
    let partitions =
        networks.into_iter().zip(scenario.subscribers.chunks(1)).map(|(network, one)| {
            let hosts = Hosts::new(scenario, layout, one, first_flow, numbering);
            first_flow += hosts.flows.len();
            Partition::new(network, hosts)
        });
    partitions.collect()
}
