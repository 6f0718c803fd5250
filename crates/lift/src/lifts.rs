//! The change that takes a cause away. It is generous, since it is a test and not advice.

use linelab_diagnosis::thresholds::CLEAR_GAIN;
use linelab_diagnosis::{Finding, Sign};
use linelab_model::config::{Direction, Flow, FlowKind, QueueKind, Subscriber};
use linelab_model::tcp::MAX_WINDOW;
use linelab_model::topology::{Element, Role};
use linelab_model::units::{Buffer, Bytes, Rate, Span};
use linelab_scenario::Override;

use crate::hops::{NEGLIGIBLE_ACKS, capping_class};
use crate::observed::Observed;
use crate::transfer::Transfer;

/// A lifted buffer holds several of the largest bursts, however short the round trip.
const MIN_LIFTED_BYTES: f64 = 262_144.0;
/// A queue that is cut to the round trip still holds this long.
const MIN_QUEUE_S: f64 = 0.01;

/// Empty for a cause that nothing lifts.
pub fn lift(observed: &Observed, transfer: &Transfer, finding: &Finding) -> Vec<Override> {
    let mut elements = Direction::BOTH
        .into_iter()
        .flat_map(|way| observed.topology.path(transfer.home, Some(transfer.flow), way));
    let element = finding.place.as_ref().and_then(|place| elements.find(|it| place.is(it)));
    let evidence = observed.evidence(transfer);
    let (line_bps, idle_s) = (observed.line_bps(transfer), evidence.rtt_idle_s.unwrap_or(0.0));
    let pipe_bytes = line_bps * idle_s / 8.0;
    let window = |key, bytes: Option<f64>| {
        let rtt_s = idle_s + evidence.added_delay_s.unwrap_or(0.0);
        let ample =
            (3.0 * line_bps * rtt_s / 8.0 / transfer.connections).max(2.0 * bytes.unwrap_or(0.0));
        let size = Bytes((ample.max(MIN_LIFTED_BYTES) as u64).min(MAX_WINDOW.0));
        vec![Override::at(
            &["subscriber", &transfer.subscriber.group, "flow", &transfer.flow.group, "tcp", key],
            size,
        )]
    };
    let (way, goodput_bps) = (transfer.flow.direction, evidence.goodput_bps.unwrap_or(0.0));
    match (&finding.sign, element) {
        (&Sign::ReceiveWindow { bytes, .. }, _) => window("receive_window", bytes),
        (&Sign::SendBuffer { bytes, .. }, _) => window("send_buffer", bytes),
        (Sign::Shared { .. }, _) => alone(observed, transfer),
        (Sign::Competing { .. }, Some(element)) => {
            let acks = link_share(observed, element).1 >= NEGLIGIBLE_ACKS
                || element.medium.is_half_duplex();
            without_flows(transfer, |flow| flow.direction == element.direction || acks)
        }
        (Sign::Full { .. }, Some(element)) if finding.role() != Some(element.role) => {
            let class = capping_class(element, &transfer.flow.group, &transfer.packets().0);
            // A class may borrow once it does not say otherwise, and an ATM circuit becomes UBR.
            let keys: &[&str] = match element.queue.as_deref().map(|it| it.queue) {
                Some(QueueKind::Atm) => &["service", "rate", "peak_rate", "burst"],
                _ => &["borrow"],
            };
            let clear = |key: &&str| staged(element, &["classes", &class?.0.to_string(), key], "");
            keys.iter().filter_map(clear).collect()
        }
        (Sign::Full { .. } | Sign::SmallBucket { .. }, Some(element)) => removed(element),
        (&(Sign::SmallBuffer { bytes, .. } | Sign::Bursts { bytes, .. }), Some(element)) => deeper(
            element,
            (2.0 * pipe_bytes).max(4.0 * bytes.unwrap_or(0.0)).max(MIN_LIFTED_BYTES),
        ),
        // These two are worth naming even where the flow would gain little.
        (Sign::Boost(_), Some(element)) if line_bps >= CLEAR_GAIN * goodput_bps => removed(element),
        (&Sign::VaryingRate { most_bps, .. }, Some(element))
            if most_bps >= CLEAR_GAIN * line_bps =>
        {
            let most = element.medium.varying_rate().map(|it| it.range()[1]);
            most.map(|rate| Override::at(&element.keys.rate, rate)).into_iter().collect()
        }
        (Sign::Mtu { .. }, Some(element)) => {
            ["mtu", "too_big"].into_iter().filter_map(|key| staged(element, &[key], "")).collect()
        }
        (&Sign::QueueDelay { added_s, .. }, Some(element)) => {
            // A buffer's time counts at the line's rate, and a shared medium may drain it far slower.
            let mtu = observed.topology.scenario.tcp.mtu.into();
            let held = element.queue.as_ref().map(|it| it.buffer.bytes(element.rate, mtu));
            let held_s = held.map_or(f64::INFINITY, |it| element.rate.time_for(it).as_secs());
            let shorter_s = idle_s.max(MIN_QUEUE_S) * (held_s / added_s).min(1.0);
            let shorter = Buffer::Time(Span::micros((1e6 * shorter_s) as u64));
            element.keys.buffer.iter().map(|key| Override::at(key, shorter)).collect()
        }
        (Sign::Loss { .. }, Some(element)) => {
            staged(element, &["loss"], "0 %").into_iter().collect()
        }
        (Sign::AcksFill { .. } | Sign::AcksWait { .. }, Some(element)) => {
            let (all, acks) = link_share(observed, element);
            let carries_data = all - acks >= NEGLIGIBLE_ACKS;
            let quiet = without_flows(transfer, |flow| flow.direction != way && carries_data);
            let waits = matches!(finding.sign, Sign::AcksWait { .. });
            let faster = if waits && !quiet.is_empty() {
                Vec::new()
            } else if element.role != Role::Line {
                removed(element)
            } else {
                // An ACK for each segment, in two ATM cells, takes a fifteenth of the data's rate.
                let rate = Rate((line_bps / 10.0) as u64).max(Rate(2 * element.rate.0));
                vec![Override::at(&element.keys.rate, rate)]
            };
            [quiet, faster].concat()
        }
        _ => Vec::new(),
    }
}

/// What everything takes of an element, and what ACKs do.
fn link_share(observed: &Observed, element: &Element) -> (f64, f64) {
    let link = element.link.and_then(|link| observed.results.links.get(link.0));
    link.map_or((0.0, 0.0), |link| (link.utilization, link.ack_utilization))
}

/// A key beside the element's `queue`.
fn staged(element: &Element, steps: &[&str], value: impl std::fmt::Display) -> Option<Override> {
    Some(Override::at(&[element.keys.stages.as_deref()?, steps].concat(), value))
}

/// The path as it is without this element. The line cannot go.
fn removed(element: &Element) -> Vec<Override> {
    let (key, clear) = (&element.keys.rate[..], |key: &[&str]| Override::at(key, ""));
    let table = &key[..key.len() - 1];
    let beside = |last: &'static str| [table, &[last]].concat();
    match element.role {
        Role::Shaper | Role::Ingress | Role::Policer => vec![clear(table)],
        Role::Port | Role::LanPort | Role::PeakRate(_) | Role::GrantCap => {
            [key].into_iter().chain(element.keys.buffer.as_deref()).map(clear).collect()
        }
        Role::Wifi => {
            [table].into_iter().chain(element.keys.buffer.as_deref()).map(clear).collect()
        }
        Role::Core => ["rate", "buffer", "framing", "l2tp"].map(|last| clear(&beside(last))).into(),
        // Type 5 keeps its guarantees, and may take what else the line has.
        Role::Tcont(_) => vec![Override::at(&beside("type"), 5), clear(&beside("maximum"))],
        _ => Vec::new(),
    }
}

fn deeper(element: &Element, bytes: f64) -> Vec<Override> {
    let Some((key, queue)) = element.keys.buffer.as_ref().zip(element.queue.as_deref()) else {
        return Vec::new();
    };
    let bytes = (bytes as u64).max(queue.buffer.bytes(element.rate, 1500));
    let mut sets = vec![Override::at(key, Buffer::Bytes(Bytes(bytes)))];
    if queue.delay_target().is_some() {
        let plain = [("queue", "fifo"), ("aqm", ""), ("cake", "")];
        sets.extend(plain.into_iter().filter_map(|(key, value)| staged(element, &[key], value)));
    }
    sets
}

/// The subscriber's other flows that `goes` picks. Pings are no load, and stay.
fn without_flows(transfer: &Transfer, goes: impl Fn(&Flow) -> bool) -> Vec<Override> {
    let subscriber = transfer.subscriber;
    let others = subscriber.flows.iter().filter(|it| it.group != transfer.flow.group);
    let mut groups: Vec<&str> =
        others.filter(|it| it.kind != FlowKind::Ping && goes(it)).map(|it| &*it.group).collect();
    groups.sort_unstable();
    groups.dedup();
    let none = |group| Override::at(&["subscriber", &subscriber.group, "flow", group, "count"], 0);
    groups.into_iter().map(none).collect()
}

fn alone(observed: &Observed, transfer: &Transfer) -> Vec<Override> {
    let groups = observed.topology.scenario.subscribers.chunk_by(|a, b| a.group == b.group);
    let count = |copies: &[Subscriber]| {
        let kept = usize::from(copies[0].group == transfer.subscriber.group);
        (copies.len() > kept)
            .then(|| Override::at(&["subscriber", &copies[0].group, "count"], kept))
    };
    groups.filter_map(count).collect()
}
