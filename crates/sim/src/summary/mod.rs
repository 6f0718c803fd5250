//! Turns the state at the end of a run into its results.

mod circuits;
mod experience;
mod links;

use linelab_model::config::{Direction, Flow, FlowKind, Subscriber, Traffic};
use linelab_model::topology::Topology;
use linelab_model::units::{Span, Time};

use crate::averages::{jain_index, ratio};
use crate::engine::Simulation;
use crate::flow::Source;
use crate::results::{FORMAT, FlowResult, Results};
use crate::statistics::{Tally, mean_s};
use crate::traces::Traces;
use circuits::circuit_results;
use links::link_results;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    pub results: Results,
    pub traces: Option<Traces>,
}

impl Simulation<'_> {
    /// The results so far.
    pub fn finish(mut self) -> Run {
        let (now, results) = (self.now(), summarise(&mut self));
        Run { results, traces: self.recorder.map(|recorder| recorder.finish(now)) }
    }
}

fn summarise(simulation: &mut Simulation) -> Results {
    let readings = simulation.read_links();
    count_waiting_transfers(simulation);
    for hosts in simulation.partitions.iter_mut().map(|partition| &mut partition.hosts) {
        for index in 0..hosts.flows.len() {
            hosts.read_responses(index);
        }
    }
    let links = link_results(&Topology::of(&simulation.scenario), &readings, simulation.now());
    let totals: Vec<_> =
        (0..simulation.flow_count()).map(|index| simulation.tally(index)).collect();
    let flows: Vec<_> = (simulation.scenario.flows().zip(&totals).enumerate())
        .map(|(index, ((subscriber, flow), &total))| {
            flow_result(simulation, index, subscriber, flow, total)
        })
        .collect();
    let circuits = circuit_results(simulation, &flows);
    let fairness = |direction| {
        // A client asks for only what it needs, or on several connections.
        let competes = |flow: &&FlowResult| flow.retransmits.is_some() && !flow.kind.has_client();
        let rivals = flows.iter().filter(|flow| flow.direction == direction).filter(competes);
        jain_index(rivals.filter_map(|flow| flow.goodput_bps))
    };
    Results {
        format: FORMAT,
        version: crate::VERSION.into(),
        seed: simulation.scenario.seed,
        simulated_s: simulation.now().as_secs(),
        segments_delivered: totals.iter().map(|total| total.delivered_segments).sum(),
        fairness_down: fairness(Direction::Down),
        fairness_up: fairness(Direction::Up),
        fairness_circuits: jain_index(
            circuits.iter().filter_map(|circuit| circuit.guarantee_ratio),
        ),
        flows,
        links,
        circuits,
    }
}

/// Transfers that never got their turn were offered all the same. An overloaded flow may leave
/// billions, so past a fraction of a second's worth of draws they are counted from their means.
fn count_waiting_transfers(simulation: &mut Simulation) {
    let (mut draws_left, warmup_end) = (10_000_000, Time::ZERO + simulation.scenario.warmup);
    let now = simulation.now();
    for flow in simulation.partitions.iter_mut().flat_map(|partition| &mut partition.hosts.flows) {
        let Source::Repeated(repeats) = &mut flow.source else { continue };
        let end = now.min(flow.stop);
        while draws_left > 0 && repeats.arrivals.deadline() < end {
            repeats.take_arrival(warmup_end);
            draws_left -= 1;
        }
        let (count, bytes) = repeats.arrivals.expected_in(warmup_end..end);
        repeats.offered += count;
        repeats.offered_bytes = repeats.offered_bytes.saturating_add(bytes.0);
    }
}

/// The time over which a flow's rates are taken.
fn window(simulation: &Simulation, index: usize) -> (Time, Time) {
    let flow = simulation.flow(index);
    (
        flow.start.max(Time::ZERO + simulation.scenario.warmup),
        flow.ended.map_or(simulation.now(), |(end, _)| end),
    )
}

fn flow_result(
    simulation: &Simulation,
    index: usize,
    subscriber: &Subscriber,
    flow: &Flow,
    total: Tally,
) -> FlowResult {
    let state = simulation.flow(index);
    let (from, end) = window(simulation, index);
    let at_end = state.ended.map_or(total, |(_, tally)| tally);
    let window_s = (end - from).as_secs();
    let counted = if window_s > 0.0 { at_end - state.at_warmup } else { Tally::default() };
    let common = FlowResult {
        name: flow.name.clone(),
        subscriber: subscriber.name.clone(),
        kind: flow.kind,
        direction: flow.direction,
        start_s: state.start.as_secs(),
        goodput_bps: ratio(8.0 * counted.delivered_bytes as f64, window_s),
        delivered_bytes: total.delivered_bytes,
        completion_s: state.completed.then(|| (end - state.start).as_secs()),
        loss: ratio(counted.dropped_packets as f64, counted.sent_packets as f64)
            .map(|share| share.min(1.0)),
        ..FlowResult::default()
    };
    let common = match &state.source {
        Source::Datagrams(datagrams) => {
            let delays = &datagrams.delays;
            let (mean, p95) = (delays.mean_s(), delays.quantile_s(0.95));
            let jitter_s = mean_s(datagrams.delay_changes_picos, delays.count().saturating_sub(1));
            return match flow.traffic {
                Traffic::Ping { .. } => FlowResult {
                    goodput_bps: None,
                    rtt_mean_s: mean,
                    rtt_p95_s: p95,
                    rtt_p99_s: delays.quantile_s(0.99),
                    jitter_s,
                    ..common
                },
                _ => {
                    let is_speech = matches!(flow.kind, FlowKind::Voice | FlowKind::Call);
                    let loss = common.loss.filter(|_| is_speech);
                    let mos = loss.map(|loss| experience::opinion_score(delays, loss));
                    FlowResult { delay_mean_s: mean, delay_p95_s: p95, jitter_s, mos, ..common }
                }
            };
        }
        Source::Single { .. } => common,
        Source::Repeated(it) => {
            let transfers = experience::transfers(it.offered, it.offered_bytes, &it.completions);
            FlowResult { transfers: Some(transfers), ..common }
        }
        Source::Client(asking) => experience::of_client(asking, end, common),
    };
    let share = |limited: Span| ratio(limited.as_secs(), window_s).map(|share| share.min(1.0));
    FlowResult {
        retransmits: Some(total.retransmits),
        timeouts: Some(total.timeouts),
        acks_sent: Some(total.acks_sent),
        rtt_mean_s: ratio(counted.rtt_sum_s, counted.rtt_samples as f64),
        rtt_p95_s: state.rtts.as_ref().and_then(|it| it.quantile_s(0.95)),
        rtt_p99_s: state.rtts.as_ref().and_then(|it| it.quantile_s(0.99)),
        window_limited: share(counted.window_limited),
        send_buffer_limited: share(counted.send_buffer_limited),
        ..common
    }
}
