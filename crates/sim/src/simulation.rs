//! A scenario under way: one island that holds all of it, or one for each subscriber.

use linelab_model::config::Scenario;
use linelab_model::gfr::CircuitCounters;
use linelab_model::network::{Layout, LinkId, Network, Trunk, Watcher};
use linelab_model::units::{Span, Time};

use crate::flow::FlowState;
use crate::hosts::Hosts;
use crate::island::{Island, Pause};
use crate::numbering::Numbering;
use crate::observer::Audience;
use crate::recorder::Recorder;
use crate::statistics::Tally;
use crate::windows::Windows;
use crate::{Run, WorldOptions};

pub struct Simulation {
    pub scenario: Scenario,
    pub layout: Layout,
    pub islands: Vec<Island>,
    /// If the subscribers run apart.
    windows: Option<Windows>,
    pub recorder: Option<Recorder>,
    /// The end of the warm-up, until it has passed.
    warming_until: Option<Time>,
}

impl Simulation {
    pub fn whole(scenario: &Scenario, options: WorldOptions) -> Self {
        let (network, layout) = Network::new(scenario);
        let subscribers = if options.flows { &scenario.subscribers[..] } else { &[] };
        let numbering = Numbering::new(subscribers.iter().map(|one| one.flows.len()).sum());
        let hosts = Hosts::new(scenario, &layout, subscribers, 0, numbering);
        Self::new(scenario, layout, vec![Island::new(network, hosts)], options.traces)
    }

    /// Runs the subscribers in windows of this length.
    pub fn apart(scenario: &Scenario, window: Span, traces: bool) -> Self {
        let (networks, trunk, layout) = Network::apart(scenario);
        let (numbering, mut first_flow) = (Numbering::new(layout.flows.len()), 0);
        let islands =
            networks.into_iter().zip(scenario.subscribers.chunks(1)).map(|(network, one)| {
                let hosts = Hosts::new(scenario, &layout, one, first_flow, numbering);
                first_flow += hosts.flows.len();
                Island::new(network, hosts)
            });
        let islands: Vec<_> = islands.collect();
        let windows = Some(Windows::new(&islands, trunk, window));
        Self { windows, ..Self::new(scenario, layout, islands, traces) }
    }

    fn new(scenario: &Scenario, layout: Layout, islands: Vec<Island>, traces: bool) -> Self {
        let flows = islands[0].hosts.numbering.flows();
        Self {
            scenario: scenario.clone(),
            recorder: traces.then(|| Recorder::new(scenario, flows, &layout)),
            warming_until: (scenario.warmup > Span::ZERO).then(|| Time::ZERO + scenario.warmup),
            layout,
            islands,
            windows: None,
        }
    }

    /// The time that every island has reached.
    pub fn now(&self) -> Time {
        self.windows.as_ref().map_or(self.islands[0].now, |windows| windows.now)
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
        let audience = &mut Audience { recorder: self.recorder.as_mut(), watcher };
        match &mut self.windows {
            Some(windows) => {
                windows.advance::<DETAILED>(&mut self.islands, until, events, audience)
            }
            None => self.islands[0].advance::<DETAILED>(until, events, audience),
        }
    }

    fn end_warmup(&mut self) {
        let now = self.now();
        self.warming_until = None;
        self.islands.iter_mut().for_each(|island| island.end_warmup(now));
        if let Some(Windows { trunk: Some(trunk), .. }) = &mut self.windows {
            trunk.restart_usage(now);
        }
    }

    /// Whether the run still waits for a flow.
    pub fn is_unfinished(&self) -> bool {
        self.windows.as_ref().map_or(self.islands[0].hosts.unfinished > 0, Windows::is_unfinished)
    }

    /// See [`Network::room_taken`].
    pub fn room_taken(&self) -> u64 {
        let trunk = self.windows.as_ref().and_then(|windows| windows.trunk.as_ref());
        let on_islands = self.islands.iter().map(|island| island.network.room_taken());
        on_islands.chain(trunk.map(Trunk::held)).sum()
    }

    pub fn progress(&self) -> Time {
        self.windows.as_ref().map_or(self.now(), Windows::progress)
    }

    /// The latest time that any island has reached.
    pub fn frontier(&self) -> Time {
        self.islands.iter().map(|island| island.now).fold(self.now(), Time::max)
    }

    /// The island of the scenario's flow with this index, and its index there.
    fn locate(&self, flow: usize) -> (&Island, usize) {
        let after = self.islands.partition_point(|island| island.hosts.first_flow <= flow);
        let island = &self.islands[after - 1];
        (island, flow - island.hosts.first_flow)
    }

    pub fn flow_count(&self) -> usize {
        self.islands[0].hosts.numbering.flows()
    }

    pub fn flow(&self, index: usize) -> &FlowState {
        let (island, index) = self.locate(index);
        &island.hosts.flows[index]
    }

    /// A flow's totals so far.
    pub fn tally(&self, index: usize) -> Tally {
        let (island, index) = self.locate(index);
        island.tally(self.now(), index)
    }

    pub fn circuit_counters(&self, subscriber: usize, link: LinkId) -> &[CircuitCounters] {
        let island = if self.windows.is_some() { subscriber } else { 0 };
        self.islands[island].network.circuit_counters(link)
    }

    /// The results so far. No window may be open.
    pub fn finish(mut self) -> Run {
        let now = self.now();
        let mut audience = Audience { recorder: self.recorder.as_mut(), watcher: &mut () };
        let mut readings = Vec::new();
        for Island { network, dropped, .. } in &mut self.islands {
            readings.extend(network.read(now, &mut audience.observer::<true>(dropped)));
        }
        if let Some(Windows { trunk: Some(trunk), .. }) = &mut self.windows {
            readings.extend(trunk.read(now, &mut audience.observer::<true>(&mut Vec::new())));
        }
        let results = crate::summary::summarise(&mut self, &readings);
        Run { results, traces: self.recorder.map(|recorder| recorder.finish(now)) }
    }
}
