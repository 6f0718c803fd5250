//! One transfer's evidence, and what the diagnosis makes of it.

use linelab_capture::{Flow, Vantage};
use linelab_diagnosis::{
    Cause, Evidence, Finding, Hop, Rivals, Trace, Window, diagnose, period_causes, time_shares,
};
use linelab_model::config::Direction;

use super::bottleneck::Bottleneck;
use super::group::Group;
use super::passage::Arrivals;
use super::periods::Course;
use super::statistics::{quantile, thinned};
use super::timeline;
use crate::places::{host, on_line};
use crate::{Clues, Policer, Timeline};

/// Rivals are counted among the line's largest flows, and only if they carry this part of the transfer.
const MAX_RIVALS: usize = 64;
const RIVAL_PART: u64 = 20;
/// A twin repeats at most so many chunks.
const MAX_CHUNKS: usize = 200;

/// The line around a transfer.
pub struct Surroundings<'a> {
    bottleneck: &'a Bottleneck,
    largest: Vec<&'a Flow>,
    /// The data that goes the way of its ACKs.
    reverse: &'a Arrivals,
}

pub struct Verdict {
    pub findings: Vec<Finding>,
    pub time_shares: Vec<(Cause, f64)>,
    pub connections: u64,
    pub rtt_loaded_s: Option<f64>,
    pub capacity_bps: Option<f64>,
    pub buffer_bytes: Option<f64>,
    pub buffer_at_least_bytes: Option<f64>,
    pub policer: Option<Policer>,
    pub clues: Clues,
    /// In the capture's time.
    spans: Vec<(f64, f64, Cause)>,
}

impl<'a> Surroundings<'a> {
    pub fn new(bottleneck: &'a Bottleneck, flows: &[&'a Flow], reverse: &'a Arrivals) -> Self {
        let mut largest = flows.to_vec();
        largest.sort_by_key(|it| std::cmp::Reverse(it.counts.bytes));
        largest.truncate(MAX_RIVALS);
        Self { bottleneck, largest, reverse }
    }

    fn rivals(&self, group: &Group) -> usize {
        let least = group.largest().counts.bytes / RIVAL_PART;
        let is_rival = |flow: &&&Flow| {
            flow.counts.bytes >= least
                && flow.start_s < group.end_s
                && flow.end_s > group.start_s
                && !group.flows.iter().any(|own| std::ptr::eq(*own, **flow))
        };
        self.largest.iter().filter(is_rival).count()
    }
}

impl Verdict {
    pub fn of(group: &Group, course: Course, around: &Surroundings) -> Self {
        let (line, mut clues) = (around.bottleneck, clues(group, &course, around));
        // A round trip holds no more than the window.
        let each_bytes_s =
            group.largest().counts.delivered_bytes as f64 / (group.end_s - group.start_s);
        let longest_s = clues.window_bytes.map_or(f64::INFINITY, |it| 4.0 * it / each_bytes_s);
        let course = Course { rtt_s: course.rtt_s.filter(|&it| it <= longest_s), ..course };
        let rtt_loaded_s = course.rtt_s;
        let evidence = evidence(group, course, line, &clues);
        let findings = diagnose(&evidence);
        let trace = evidence.trace.as_ref().expect("it was just given one");
        (clues.flight_ceiling_bytes, clues.loss) = (trace.flight_ceiling(), evidence.loss);
        let names = |cause: Cause| findings.iter().any(|it| it.cause() == cause);
        let buffer_bytes = line.buffer_bytes();
        Self {
            time_shares: time_shares(&evidence),
            connections: group.flows.len() as u64,
            rtt_loaded_s,
            capacity_bps: line.capacity_bps.or(line.peak_bps.filter(|_| names(Cause::Line))),
            buffer_bytes,
            buffer_at_least_bytes: line.queued_bytes.filter(|_| buffer_bytes.is_none()),
            policer: line.policer().filter(|_| names(Cause::Policer)),
            clues,
            spans: timeline::spans(&trace.periods, &period_causes(&evidence), group.start_s),
            findings,
        }
    }

    pub fn timeline(&self, flow: &Flow) -> Timeline {
        let length_s = flow.end_s - flow.start_s;
        let own = |time_s: f64| (time_s - flow.start_s).clamp(0.0, length_s);
        let spans = self.spans.iter().map(|it| (own(it.0), own(it.1), it.2));
        Timeline { points: timeline::points(flow), spans: spans.filter(|it| it.1 > it.0).collect() }
    }
}

fn clues(group: &Group, course: &Course, around: &Surroundings) -> Clues {
    let (flow, seconds) = (group.largest(), group.end_s - group.start_s);
    let framed = flow.ip_bytes(flow.segment_bytes) / f64::from(flow.segment_bytes);
    let windows = thinned(&flow.packets).map(|it| f64::from(it.window_bytes));
    let mut windows: Vec<f64> = windows.filter(|&it| it > 0.0).collect();
    Clues {
        direction: Some(if flow.goes_down { Direction::Down } else { Direction::Up }),
        mtu: Some(flow.segment_bytes + flow.header_bytes),
        has_timestamps: Some(flow.has_timestamps),
        lacks_handshake: !flow.has_handshake,
        is_ipv6: flow.sender.is_ipv6(),
        has_ecn: flow.counts.marks > 0,
        parallel: (!group.is_series).then_some(group.flows.len() as u32),
        peak_bps: around.bottleneck.peak_bps,
        train_bps: around.bottleneck.train_bps,
        window_bytes: quantile(&mut windows, 0.8),
        ack_wait_s: course.ack_wait_s,
        reverse_bps: Some(8.0 * around.reverse.between(group.start_s, group.end_s) / seconds),
        rivals: around.rivals(group) as u32,
        rival_bps: 8.0 * framed * course.periods.iter().map(|it| it.rival_bytes).sum::<f64>()
            / seconds,
        chunks: chunks(flow),
        ..Clues::default()
    }
}

fn window_grows(flow: &Flow) -> bool {
    let mut windows = thinned(&flow.packets).map(|it| it.window_bytes).filter(|&it| it > 0);
    windows.next().is_some_and(|first| windows.any(|it| it / 3 > first / 2))
}

/// Empty if it never pauses.
fn chunks(flow: &Flow) -> Vec<(f64, f64)> {
    let mut new = flow.packets.iter().filter(|it| !it.is_repeat).peekable();
    let mut until = |time_s: f64| {
        let sent = std::iter::from_fn(|| new.next_if(|it| it.sent_s < time_s));
        sent.map(|it| f64::from(it.bytes)).sum::<f64>()
    };
    let pauses = flow.pauses.iter().filter(|it| !it.is_stall);
    let mut chunks: Vec<(f64, f64)> = (pauses.take(MAX_CHUNKS))
        .map(|pause| (until((pause.from_s + pause.to_s) / 2.0), pause.to_s - pause.from_s))
        .collect();
    if (1..MAX_CHUNKS).contains(&chunks.len()) {
        chunks.push((until(f64::INFINITY), 0.0));
    }
    chunks.retain(|it| it.0 > 0.0);
    chunks
}

fn evidence(group: &Group, course: Course, line: &Bottleneck, clues: &Clues) -> Evidence {
    let (flow, direction) = (group.largest(), clues.direction.unwrap_or(Direction::Down));
    let sum = |count: fn(&Flow) -> u64| group.flows.iter().map(|it| count(it)).sum::<u64>() as f64;
    let (bytes, segment_bytes) =
        (sum(|it| it.counts.delivered_bytes), f64::from(flow.segment_bytes));
    let (lost, goodput_bps) =
        (sum(|it| it.counts.lost), 8.0 * bytes / (group.end_s - group.start_s));
    let line_bps = line.peak_bps.map(|bps| bps * segment_bytes / flow.ip_bytes(flow.segment_bytes));
    let rtt_idle_s = group.flows.iter().filter_map(|it| it.rtt_min_s).reduce(f64::min);

    let count = Some(clues.rivals as usize).filter(|&count| count > 0);
    let there = Hop {
        place: Some(on_line(direction)),
        capacity_bps: line_bps,
        own: Some(Rivals { count, ..Rivals::default() }),
        wait_s: course.wait_s,
        buffer_bytes: line.buffer_bytes(),
        ..Hop::default()
    };
    // Data that takes more than the ACKs do is what they wait behind.
    let has_data = clues.reverse_bps.is_some_and(|bps| bps > goodput_bps / 50.0);
    let back = Hop {
        place: Some(on_line(direction.reverse())),
        own: has_data.then(Rivals::default),
        wait_s: course.ack_wait_s,
        ..Hop::default()
    };
    Evidence {
        connections: clues.parallel.map(f64::from),
        goodput_bps: Some(goodput_bps),
        bytes: Some(bytes),
        line_bps,
        segment_bytes: Some(segment_bytes),
        rtt_idle_s,
        added_delay_s: course.rtt_s.zip(rtt_idle_s).map(|(loaded_s, idle_s)| loaded_s - idle_s),
        loss: Some(lost / (lost + bytes / segment_bytes)).filter(|it| it.is_finite()),
        receive_window: Window {
            host: Some(host(direction, false)),
            bytes: clues.window_bytes,
            ..Window::default()
        },
        send_buffer: Window { host: Some(host(direction, true)), ..Window::default() },
        path: vec![there],
        return_path: vec![back],
        trace: Some(Trace {
            periods: course.periods,
            drops: line.drops,
            has_start: flow.has_start,
            is_series: group.is_series,
            window_grows: window_grows(flow),
            is_line_proven: line.capacity_bps.is_some(),
            noise_s: line.noise_s,
            least_queue_bytes: line.least_queue_bytes,
            boost: line.boost,
            runs_out: flow.runs_out,
            is_level: line.is_level,
            is_even: line.is_even,
            is_at_home_end: flow.goes_down && flow.vantage == Some(Vantage::Receiver),
            is_behind_others: line.is_behind_others,
            range_bps: line.range_bps,
        }),
        ..Evidence::default()
    }
}
