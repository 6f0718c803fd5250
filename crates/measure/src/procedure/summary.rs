//! One direction's loads, put together as its result.

use linelab_diagnosis::{Cause, FullQueue, Survey};
use linelab_model::packet::IpVersion;

use super::context::Context;
use super::course::smoothed;
use super::diagnosis;
use super::evidence::{Seen, host};
use super::leg::Leg;
use super::queue::Queue;
use super::reading::{Doubt, Level, Reading};
use super::unseen::unseen_bps;
use super::verdict::Trial;
use crate::analysis::Transfer;
use crate::contract::Ruling;
use crate::measurement::{
    Boost, Discipline, Hints, Limit, Obstacle, Policer, Purpose, TcpRun, Way, line_factor,
};

pub fn way(leg: &Leg, reverse: Option<&Leg>, context: &Context) -> (Way, Option<Ruling>) {
    let level = Level::of(leg, context);
    let mut reading = level.as_ref().map(Level::reading);
    let queue = level.as_ref().and_then(|it| it.queue).filter(|_| leg.obstacle.is_none());
    let mut way = figures(leg, reading.as_ref(), queue, context);
    way.tcp_limit_bps = tcp_limit_bps(&way, context);
    way.hints = hints(leg, level.as_ref(), reading.as_ref(), queue, context);
    let reverse_bps = reverse.and_then(|leg| leg.overload.as_ref()).map(|it| it.run.delivered_bps);

    let trial = Trial { leg, way: &way, reading: reading.as_ref(), reverse_bps, context };
    let survey = survey(&trial, queue);
    let is_at_home = survey.port().is_some() || survey.is_wireless && survey.falls_short;
    let seen = leg.single.as_ref().zip(way.goodput_ceiling_bps).map(|(single, ceiling_bps)| Seen {
        way: &way,
        leg,
        single,
        idle: &context.idle,
        ceiling_bps,
        reverse_bps,
        queue,
        was_busy: level.as_ref().is_some_and(Level::has_rivals),
    });
    let findings = diagnosis::findings(seen.as_ref(), survey, context.idle.mean_s);
    way.capacity_held_by = way.capacity_held_by.or(is_at_home.then_some(Obstacle::ThisHost));
    if findings.iter().any(|it| it.cause() == Cause::CompetingFlows) {
        reading.iter_mut().for_each(|it| it.leave_open(Doubt::Busy));
    }
    diagnosis::tell(&mut way, leg, findings);
    way.sustained_margins = reading.as_ref().map(|it| {
        let least_bps = way.tcp_limit_bps.unwrap_or(it.at_least_bps);
        let is_cut = leg.is_cut_by_cap(context) || leg.is_cut_by_time(context);
        let below = if is_cut { 1.0 } else { 1.0 - least_bps / it.sustained_bps };
        let most_bps = it.at_most_bps + unseen_bps(leg, reverse_bps, context);
        [Some(below), Some(most_bps / it.sustained_bps - 1.0).filter(|it| it.is_finite())]
    });
    let ruling = Trial { leg, way: &way, reading: reading.as_ref(), reverse_bps, context }.ruling();
    (way, ruling)
}

fn figures(leg: &Leg, reading: Option<&Reading>, queue: Option<Queue>, context: &Context) -> Way {
    let settings = &context.settings;
    let payload_share = leg.payload_share(context);
    let several =
        || leg.splits.iter().chain(&leg.tcp_hold).chain(leg.cross.iter().map(|it| &it.load));
    let tcp_single_bps = leg.single.as_ref().map(|single| single.run.goodput_bps);
    let tcp_multi_bps = several().map(|it| it.run.goodput_bps).reduce(f64::max);
    let [first_estimate_bps, second_estimate_bps] =
        [tcp_single_bps, tcp_multi_bps].map(|goodput| goodput.map(|bps| bps / payload_share));
    let by_tcp = || first_estimate_bps.into_iter().chain(second_estimate_bps).reduce(f64::max);
    let capacity_bps = reading.map(|it| it.sustained_bps).or_else(by_tcp);
    let goodput_ceiling_bps = capacity_bps.map(|bps| bps * payload_share);
    let found = leg.overload.as_ref().zip(capacity_bps).and_then(|(load, bps)| {
        leg.sizes.framed(leg.packet_bytes, leg.timing_bps(load, bps, context), context.precision())
    });
    let stated = settings.framing.as_ref().map(|framing| line_factor(framing, leg.packet_bytes));
    let with_ratio = |transfer: &Transfer| TcpRun {
        transfer_time_ratio: goodput_ceiling_bps
            .map(|ceiling| transfer.seconds / (8.0 * transfer.run.bytes as f64 / ceiling)),
        ..transfer.run.clone()
    };
    let tcp: Vec<TcpRun> = leg.single.iter().chain(several()).map(with_ratio).collect();
    let lasting = leg.udp_runs.iter().filter(|run| run.purpose != Purpose::Search);
    let full = queue.filter(|it| it.discipline == Discipline::Fifo);
    let rtts = (tcp.iter().map(|run| run.rtt_s).chain(lasting.map(|run| run.rtt_s)))
        .chain([full.map(|it| context.idle.mean_s + it.added_s)]);
    let check = leg.check.as_ref().map(|check| &check.run);
    let bucket = reading.and_then(|it| it.bucket).zip(capacity_bps);
    Way {
        tcp_single_bps,
        tcp_multi_bps,
        capacity_bps,
        capacity_held_by: reading.map_or(leg.obstacle, |it| it.obstacle),
        capacity_spread: leg.overload.as_ref().map(|overload| overload.spread),
        line_rate_bps: (capacity_bps.zip(stated.or(found.as_ref().map(|it| it.factor))))
            .map(|(bps, factor)| bps * factor),
        goodput_ceiling_bps,
        first_estimate_bps,
        second_estimate_bps,
        packet_bytes: leg.packet_bytes,
        loss: check.map(|run| run.loss),
        host_loss: check.map(|run| run.host_loss),
        jitter_s: check.map(|run| run.jitter_s),
        check_passed: check.map(|run| run.loss < settings.check_loss.0),
        rtt_loaded_s: rtts.flatten().reduce(f64::max),
        limit: Limit::Unknown,
        diagnosis: String::new(),
        evidence: Vec::new(),
        causes: Vec::new(),
        policer: bucket.filter(|it| it.0.is_policer).map(|(bucket, rate_bps)| Policer {
            rate_bps,
            burst_bytes: bucket.bytes as u64,
            burst_is_lower_bound: false,
        }),
        tcp,
        udp: leg.udp_runs.clone(),
        sustained_bps: capacity_bps,
        held_s: reading.map(|it| it.held_s),
        boost: bucket.filter(|(bucket, bps)| bucket.is_boost(*bps)).map(|(bucket, bps)| Boost {
            peak_bps: bucket.peak_bps,
            burst_bytes: bucket.bytes as u64,
            duration_s: bucket.peak_time_s(bps),
        }),
        rate_range_bps: reading.and_then(|it| it.range_bps),
        udp_limit_bps: reading.and_then(|it| it.udp_bps),
        mtu_bytes: leg.mtu.mtu_bytes().filter(|_| !leg.is_swamped()),
        buffer_bytes: (reading.and_then(|it| it.grant_buffer_bytes).or(queue.map(|it| it.bytes)))
            .filter(|_| reading.is_some_and(|it| it.udp_bps.is_none()))
            .filter(|&bytes| bytes >= f64::from(leg.packet_bytes))
            .map(|bytes| bytes as u64),
        queue_delay_s: queue.map(|it| it.added_s),
        buffer_is_lower_bound: queue.is_some_and(|it| it.is_lower_bound),
        overhead: found.map(|it| it.overhead),
        tcp_limit_bps: None,
        sustained_margins: None,
        hints: Hints::default(),
    }
}

/// UDP has the rate and the queue stays short, yet any number of flows lose packets at one lower rate.
fn tcp_limit_bps(way: &Way, context: &Context) -> Option<f64> {
    let (one_bps, several_bps) = way.first_estimate_bps.zip(way.second_estimate_bps)?;
    let short_s = context.idle.least_s + way.queue_delay_s? / 4.0;
    let is_dropped =
        |run: &TcpRun| run.efficiency.is_some_and(|it| it < 0.98) && run.rtt_s < Some(short_s);
    let has_room =
        way.queue_delay_s > Some(0.25 * context.idle.mean_s) && way.buffer_bytes > Some(50_000);
    let is_clear = way.check_passed == Some(true)
        && way.capacity_held_by.is_none()
        && way.rate_range_bps.is_none();
    Some(one_bps.max(several_bps))
        .filter(|&bps| Some(bps / 0.7) < way.capacity_bps)
        .filter(|_| has_room && is_clear && way.tcp.iter().all(is_dropped))
}

fn survey(trial: &Trial, queue: Option<Queue>) -> Survey {
    let Trial { leg, way, reading, context, .. } = *trial;
    let interface = context.path.interface.unwrap_or_default();
    let slow_host = leg.obstacle.and_then(|obstacle| match obstacle {
        Obstacle::ThisHost | Obstacle::ServerHost | Obstacle::ServerLimit => {
            let sends = (leg.host(true) == Obstacle::ThisHost) == (obstacle == Obstacle::ThisHost);
            Some(host(leg, sends))
        }
        _ => None,
    });
    let black_hole = way.mtu_bytes.zip(leg.segment_bytes.or(Some(context.path.max_packet_bytes)));
    let full = queue.filter(|it| it.discipline == Discipline::Fifo);
    Survey {
        direction: leg.direction,
        capacity_bps: way.capacity_bps,
        packet_bytes: leg.packet_bytes,
        falls_short: trial.falls_short(),
        black_hole: black_hole.filter(|it| leg.single.is_none() && it.0 < it.1).map(Into::into),
        udp_bps: way.udp_limit_bps,
        tcp_bps: way.tcp_limit_bps,
        bucket: reading.and_then(|it| it.bucket),
        range_bps: way.rate_range_bps,
        others: reading.and_then(|it| it.others),
        grant_buffer_bytes: reading.and_then(|it| it.grant_buffer_bytes),
        full_queue: full.map(|Queue { added_s, bytes, is_lower_bound, .. }| FullQueue {
            added_s,
            bytes,
            is_lower_bound,
        }),
        port_bps: interface.speed_bps.filter(|_| !interface.wireless),
        is_wireless: interface.wireless,
        slow_host,
    }
}

fn hints(
    leg: &Leg,
    level: Option<&Level>,
    reading: Option<&Reading>,
    queue: Option<Queue>,
    context: &Context,
) -> Hints {
    let single = leg.single.as_ref();
    let blocks = leg.hold.loads.iter().flat_map(|load| smoothed(&load.blocks));
    let is_limited = reading.is_some_and(|it| it.udp_bps.is_some());
    Hints {
        peak_bps: leg.arrivals.peak_bps(true),
        random_loss: leg.random_loss().share(),
        discipline: queue.map(|it| it.discipline).unwrap_or_default(),
        bucket_bytes: match is_limited {
            true => level.and_then(Level::udp_bucket_bytes),
            false => reading.and_then(|it| it.bucket).map(|it| it.bytes),
        },
        grant_period_s: level.and_then(Level::grant_period_s),
        is_grant_limited: reading.is_some_and(|it| it.grant_buffer_bytes.is_some()),
        tcp_delay_s: single.map_or(0.0, |it| it.top_delay_s),
        segment_bytes: leg.segment_bytes,
        is_ipv6: u16::from(context.path.header_bytes) == IpVersion::V6.udp_header_bytes(),
        fixed_window_bytes: single.and_then(|it| match it.window_limited > 0.3 {
            true => it.run.receive_window_bytes,
            false => it.fixed_window_bytes,
        }),
        send_buffer_bytes: single
            .filter(|it| it.send_buffer_limited > 0.2)
            .map(|it| it.flight_bytes),
        steps: blocks.map(|block| (block.seconds, block.bps)).collect(),
    }
}
