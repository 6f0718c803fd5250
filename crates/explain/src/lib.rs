//! Closed-form ceilings of a line, and the causes that hold each flow back.
//!
//! [`explain`] reduces a scenario to hops and groups of like flows (`path`), splits the run where
//! flows start and end (`timeline`), and divides the hops in each stretch (`steady`, `share`). Unlike
//! flows that meet are also followed as a `fluid`, as their windows may have no time to settle. What
//! a flow is granted gives its `obstacles`, the formulas in `tcp` give its `outlook` with any of
//! them, and those that matter are its `causes`. [`gpon`] holds one paper's equations.

mod causes;
mod ceiling;
mod company;
mod connections;
mod explanation;
mod fluid;
pub mod gpon;
mod held;
mod limit;
mod obstacles;
mod outlook;
mod overheads;
mod path;
mod root;
mod sentence;
mod share;
mod steady;
mod tcp;
mod text;
mod timeline;

pub use explanation::{Bound, Explanation, FORMAT, Finding, FlowCeiling, Overhead, Overheads};
pub use limit::{Cause, Limit};
pub use overheads::{cake_command, cake_shaping, tc_rate};

use linelab_model::config::Scenario;
use linelab_model::topology::{Role, Topology};

use causes::Suspect;
use outlook::Outlook;
use path::Layout;

pub fn explain(scenario: &Scenario) -> Explanation {
    let apart = connections::apart(scenario);
    let topology = Topology::of(&apart);
    let layout = Layout::of(&topology);
    let lives = timeline::lives(&layout);
    let outlook = |index: usize| Outlook {
        layout: &layout,
        group: &layout.groups[index],
        held: &lives[index].usual,
    };
    let weigh = |index: usize| {
        let (outlook, group) = (outlook(index), &layout.groups[index]);
        let mut suspects = match lives[index].setback(group) {
            Some(held) => causes::for_a_time(&Outlook { held, ..outlook }),
            None => causes::of(&outlook),
        };
        if let Some(goodput_bps) = lives[index].followed_bps {
            causes::reconcile(&outlook, &mut suspects, goodput_bps);
        }
        let first = suspects.first().map(|it| it.finding(&topology, group, group.home));
        let cause = first.as_ref().and_then(Cause::nearest);
        (ceiling::of(&outlook, &lives[index], cause), suspects)
    };
    let weighed: Vec<_> = (0..lives.len()).map(weigh).collect();

    let homes = scenario.subscribers.iter().enumerate();
    let flows = homes.flat_map(|(home, it)| it.flows.iter().map(move |flow| (home, flow)));
    let groups: Vec<usize> =
        connections::firsts(scenario).into_iter().map(|first| layout.group_of[first]).collect();
    let flows: Vec<FlowCeiling> = (flows.zip(&groups))
        .map(|((home, flow), &index)| FlowCeiling {
            name: flow.name.clone(),
            subscriber: scenario.subscribers[home].name.clone(),
            causes: Suspect::name_all(&weighed[index].1, &topology, &layout.groups[index], home),
            ..connections::together(flow, weighed[index].0.clone())
        })
        .collect();
    let finding = |mut copies: Vec<usize>| {
        copies.retain(|&copy| flows[copy].ceiling_bps.is_some());
        let (first, count) = (*copies.first()?, copies.len());
        let outlook = outlook(groups[first]);
        Some(Finding {
            group: format!("{}.{}", outlook.group.subscriber.group, outlook.group.flow.group),
            count,
            flow: first,
            sentence: sentence::of(&outlook, &flows[first], count),
        })
    };
    let findings = scenario.flow_entries().into_iter().filter_map(finding).collect();
    let group_of = |index: usize| &scenario.subscribers[index].group;
    let firsts = (0..scenario.subscribers.len())
        .filter(|&index| index == 0 || group_of(index - 1) != group_of(index));
    let lines = firsts
        .flat_map(|index| topology.own(index))
        .filter(|&index| topology.elements[index].role == Role::Line)
        .map(|line| overheads::of(&topology, line))
        .collect();
    Explanation { format: FORMAT, findings, flows, lines }
}
