//! Purchases: a faster line, port, core or PON, and a smaller split.

use linelab_diagnosis::thresholds::ENOUGH;
use linelab_model::config::{AccessKind, Direction, Subscriber};
use linelab_model::topology::{Element, Role, Topology};
use linelab_model::units::{Buffer, Bytes, Rate};
use linelab_scenario::Override;

use super::lever::{Lever, Step, ladder, round};
use super::situation::{Case, label, set_beside};

const ETHERNET_MBPS: [u64; 7] = [10, 100, 1_000, 2_500, 5_000, 10_000, 25_000];
/// A line is made at most this many times as fast.
const MAX_UPGRADE: f64 = 4.0;

/// The Ethernet rates that carry this one, slowest first.
pub fn ethernet_for(rate: Rate) -> impl Iterator<Item = Rate> {
    let all = ETHERNET_MBPS.into_iter().map(Rate::mbps);
    all.filter(move |port| port.as_bps() >= ENOUGH * rate.as_bps())
}

fn raised(at: &Element, what: &str, bps: u64) -> Step {
    let set = Override::at(&at.keys.rate, Rate(bps));
    Step::new(format!("raise the {what} to {}", Rate(bps)), at.owner, [set])
}

fn line<'a>(it: Case<'a>, way: Direction) -> Option<&'a Element<'a>> {
    it.path(way).find(|at| at.role == Role::Line)
}

pub fn faster_line(it: Case, way: Direction) -> Option<Lever> {
    let (at, what) = (line(it, way)?, format!("{}stream", way.name()));
    let rates = ladder(at.rate.as_bps(), MAX_UPGRADE * at.rate.as_bps());
    Some(Lever::purchase(format!("a faster {what}"), rates.map(|bps| raised(at, &what, bps))))
}

pub fn room_for_acks(it: Case, at: &Element, needed_bps: Option<f64>) -> Option<Lever> {
    let Some(needed_bps) = needed_bps.filter(|&bps| bps > at.rate.as_bps()) else {
        return faster_line(it, at.direction);
    };
    let what = format!("{}stream", at.direction.name());
    let step = |headroom: f64| raised(at, &what, round(headroom * needed_bps));
    Some(Lever::purchase(format!("a faster {what}"), [1.0, 1.1, 1.25, 1.5, 2.0].map(step)))
}

pub fn faster_port(it: Case, at: &Element) -> Option<Lever> {
    let line = it.line(it.forward()).rate;
    let most = ethernet_for(line).next()?;
    let rates = ethernet_for(at.rate).filter(|&rate| rate > at.rate && rate <= most);
    let step = |rate| {
        let title = match at.role {
            Role::LanPort => format!("connect the host to the router at {rate}"),
            _ => format!("run the {} at {rate}", label(at)),
        };
        Step::new(title, at.owner, [Override::at(&at.keys.rate, rate)])
    };
    Some(Lever::purchase(format!("a faster {}", label(at)), rates.map(step)))
}

/// In place of Wi-Fi.
pub fn cable(it: Case, at: &Element) -> Lever {
    let lan = &it.at.subscriber.lan;
    let keys = ["wifi"]
        .into_iter()
        .chain((lan.port.is_none() && lan.buffer != Buffer::default()).then_some("buffer"));
    let sets = keys.map(|key| it.set_subscriber(&["lan", key], ""));
    Lever::setting(
        "a cable",
        [Step::new("connect the host to the router by cable", at.owner, sets)],
    )
}

/// The policer holds the subscriber to a plan, so a higher rate is a dearer one.
pub fn higher_policer(it: Case, at: &Element) -> Option<Lever> {
    let line = it.line(at.direction);
    let policer = line.policer.as_ref()?;
    let step = |bps: u64| {
        let bps = bps.min(line.rate.0);
        let mut step = raised(at, "policer's rate", bps);
        // The bucket lasts as long as it did.
        let scaled = |size: Bytes| Bytes(round(size.0 as f64 * bps as f64 / at.rate.as_bps()));
        let buckets = [("burst", Some(policer.burst)), ("excess_burst", policer.excess_burst)];
        let buckets = buckets.into_iter().filter_map(|(key, size)| Some((key, scaled(size?))));
        step.sets.extend(buckets.map(|(key, size)| set_beside(&at.keys.rate, key, size)));
        step.title += &format!(", with a bucket of {}", scaled(policer.burst));
        step
    };
    let steps = ladder(at.rate.as_bps(), line.rate.as_bps()).map(step);
    Some(Lever::purchase("a higher policer rate", steps))
}

/// Up to what all the busy lines carry together.
pub fn faster_core(it: Case, at: &Element) -> Option<Lever> {
    let is_busy = |one: &&Subscriber| !one.flows.is_empty();
    let lines =
        it.scenario.subscribers.iter().filter(is_busy).map(|one| one.line(at.direction).rate);
    let packet = it.at.packet_bytes();
    let framed = f64::from(at.framing.wire_bytes(packet))
        / f64::from(it.scenario.access.framing.wire_bytes(packet));
    let rates = ladder(at.rate.as_bps(), framed * lines.sum::<Rate>().as_bps());
    Some(Lever::purchase("a faster core", rates.map(|bps| raised(at, "core link", bps))))
}

/// The later generations of the same medium or, after the last, higher rates of its own.
pub fn faster_medium(it: Case, at: &Element) -> Option<Lever> {
    let Role::SharedMedium(name) = at.role else { return None };
    let generation = |kind: &AccessKind| {
        let set = Override::at(&["access", "type"], kind.name());
        let scenario = (it.situation.resolve)(std::slice::from_ref(&set))?;
        let topology = Topology::of(&scenario);
        let capacity =
            |way| topology.shared_medium(way).filter(|it| it.role == at.role).map(|it| it.rate);
        let (there, back) = (capacity(at.direction)?, capacity(at.direction.reverse())?);
        let title = format!("move to a faster {name}, `{}`", kind.name());
        (ENOUGH * there.as_bps() > at.rate.as_bps())
            .then(|| ((there, back), Step::new(title, at.owner, [set])))
    };
    let mut generations: Vec<_> = AccessKind::ALL.iter().filter_map(generation).collect();
    generations.sort_by_key(|it| it.0);
    let mut steps: Vec<Step> = generations.into_iter().map(|it| it.1).collect();
    if steps.is_empty() {
        steps.extend(
            [2.0, 4.0].map(|times| raised(at, &label(at), round(times * at.rate.as_bps()))),
        );
    }
    Some(Lever::purchase(format!("a faster {name}"), steps))
}

/// Each entry of the file keeps its part of the subscribers.
pub fn smaller_split(it: Case, at: &Element) -> Option<Lever> {
    let Role::SharedMedium(name) = at.role else { return None };
    let all = it.scenario.subscribers.len();
    let mut groups: Vec<_> = it.scenario.subscribers.chunk_by(|a, b| a.group == b.group).collect();
    groups.sort_by_key(|copies| copies[0].group != it.entry.subscriber);
    let step = |kept: usize| {
        // Rounding up leaves the advised subscriber, who comes first, on it.
        let up_to = |place: usize| (place * kept).div_ceil(all);
        let mut before = 0;
        let sets = groups.iter().filter_map(|copies| {
            let count = up_to(before + copies.len()) - up_to(before);
            before += copies.len();
            let key = ["subscriber", &copies[0].group, "count"];
            (count < copies.len()).then(|| Override::at(&key, count))
        });
        let subscribers = linelab_page::format::counted(kept as u64, "such subscriber");
        Step::new(format!("split the {name}, to {subscribers} on each"), at.owner, sets)
    };
    let sizes: Vec<usize> =
        [1].into_iter().chain(ladder(1.0, all as f64).map(|it| it as usize)).collect();
    let steps = sizes.into_iter().rev().filter(|&kept| kept < all).map(step);
    Some(Lever::purchase("a smaller split", steps))
}
