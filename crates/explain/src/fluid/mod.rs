//! Flows that meet in a queue, as a fluid (Misra, Gong and Towsley, SIGCOMM 2000).
//!
//! The steady shares come from many losses. A run often sees only a few, and then shares and delay
//! are those of the windows as they grow. So the windows are followed together, as `tcp::Course`
//! follows one. The work depends on the round trips in a run, and not on its rates or packets.

mod flux;
mod lane;
mod network;
mod receiver;
mod runner;
mod sender;
mod station;

use linelab_model::config::{Direction, FlowKind, QueueKind};
use linelab_model::tcp::{Congestion, Profile};
use linelab_model::topology::Role;
use linelab_model::units::{Span, Time};

use crate::held::Held;
use crate::path::{Classes, Group, Hop, Layout, repeats};

use flux::Flux;
use network::Network;
use runner::{Part, Runner, Sums};

const MAX_GROUPS: usize = 12;
/// A run takes about so many steps, but its shortest round trip takes from 6 to 64.
const STEPS: f64 = 24_000.0;
const STEPS_PER_ROUND: [f64; 2] = [6.0, 64.0];
/// Steps times runners. To keep within it, a step grows up to a whole round trip.
const MAX_WORK: f64 = 1_200_000.0;

/// In seconds.
#[derive(Clone, Copy)]
struct Step {
    now: f64,
    length: f64,
    is_measured: bool,
}

impl Step {
    fn time(self) -> Time {
        Time::ZERO + Span::from_secs(self.now)
    }
}

/// One flow's means over the time that a run measures.
#[derive(Clone, Copy)]
pub struct Outcome {
    /// In segments.
    pub window: f64,
    pub goodput_bps: f64,
}

/// For each group, given its steady state; absent where that state is all there is to go by.
pub fn outcomes(layout: &Layout, steady: &[&Held]) -> Vec<Option<Outcome>> {
    let groups = &layout.groups;
    let (parts, sums) = follow(layout, steady).unwrap_or_default();
    let outcome = |group: &Group| {
        let mut all = Sums::default();
        for (part, sums) in parts.iter().zip(&sums).filter(|it| groups[it.0.group].is_like(group)) {
            all.add(sums, part.flows * part.homes);
        }
        let goodput_bps = (8.0 * group.payload_bytes * all.segments.floor() / all.time).max(0.0);
        (all.time > 0.0).then(|| Outcome { window: all.flight / all.time, goodput_bps })
    };
    groups.iter().map(outcome).collect()
}

fn follow(layout: &Layout, steady: &[&Held]) -> Option<(Vec<Part>, Vec<Sums>)> {
    let (groups, end) = (&layout.groups, layout.scenario.duration?.as_secs());
    if !can_follow(layout) {
        return None;
    }
    let is_eager = |index: usize| steady[index].is_eager(&groups[index]);
    let parts: Vec<Part> = (groups.iter().enumerate())
        .flat_map(|(index, group)| Part::all(index, group, is_eager(index)))
        .collect();
    let eager = (0..groups.len()).filter(|&it| is_eager(it)).map(|it| steady[it]);
    let rtt = eager.filter_map(|it| Some(it.connection?.prompt_rtt(it.rate))).reduce(f64::min)?;
    let length = step_length(rtt, end, parts.len())?;

    let runner = |(index, part): (usize, &Part)| {
        Runner::new(layout, &groups[part.group], steady[part.group], length, phase(index))
    };
    let mut runners: Vec<Runner> = parts.iter().enumerate().map(runner).collect();
    let [mut down, mut up] = Direction::BOTH.map(|way| Network::of(layout, &parts, way));
    let mut flux = vec![Flux::default(); runners.len()];
    let warmup = layout.scenario.warmup.as_secs();
    for now in (0..(end / length) as u32).map(|index| f64::from(index) * length) {
        let step = Step { now, length, is_measured: now >= warmup };
        runners.iter_mut().zip(&mut flux).for_each(|(it, flux)| *flux = it.at_server(step, *flux));
        down.pass(step, &mut flux);
        runners.iter_mut().zip(&mut flux).for_each(|(it, flux)| *flux = it.at_home(step, *flux));
        up.pass(step, &mut flux);
    }
    Some((parts, runners.iter().map(Runner::sums).collect()))
}

/// Whether unlike flows meet, and all that they meet has a fluid form.
fn can_follow(layout: &Layout) -> bool {
    let Layout { groups, hops, .. } = layout;
    let mut loads = groups.iter().filter(|it| it.flow.kind != FlowKind::Ping && !it.is_blocked());
    let is_mixed = loads.next().is_some_and(|first| loads.any(|it| !it.is_like(first)));
    let is_plain_flow = |it: &Group| {
        let comes_and_goes = repeats(it.flow) || it.flow.size().is_some();
        let is_rare = it.tcp().is_some_and(|tcp| {
            let is_old = tcp.profile == Profile::Classic && tcp.congestion == Congestion::Reno;
            is_old || tcp.congestion == Congestion::Prague
        });
        !comes_and_goes && !is_rare && it.subscriber.tconts.len() <= 1
    };
    let is_plain_hop = |it: &Hop| {
        let is_special =
            it.settings.is_some_and(|it| it.queue == QueueKind::Atm || it.regenerator.is_some());
        let is_circuit =
            matches!(it.role, Role::PeakRate(_)) || matches!(it.classes, Classes::ByCircuit(_));
        !is_special && !is_circuit
    };
    groups.len() <= MAX_GROUPS
        && is_mixed
        && groups.iter().all(is_plain_flow)
        && hops.iter().all(is_plain_hop)
}

/// A whole part of the shortest `rtt`. Absent if the run has too many of those.
fn step_length(rtt: f64, end: f64, runners: usize) -> Option<f64> {
    let (rounds, [few, many]) = (end / rtt, STEPS_PER_ROUND);
    let steps = (STEPS / rounds).clamp(few, many).min(MAX_WORK / (rounds * runners as f64));
    (steps >= 1.0).then(|| rtt / steps.floor())
}

/// The golden ratio spreads any number of runners evenly, so that they do not lose in step.
fn phase(runner: usize) -> f64 {
    (0.5 + runner as f64 * (5_f64.sqrt() - 1.0) / 2.0).fract()
}
