//! What the reverse path does to a flow: its ACKs fill it, or wait there behind data.

use linelab_diagnosis::thresholds::ACKS_WAIT;
use linelab_model::tcp::{Congestion, Profile};

use super::obstacle::{Kind, Obstacle};
use super::situation::Situation;
use crate::path::{Classes, Passage};
use crate::share::Grant;
use crate::tcp::control::CODEL_INTERVAL;
use crate::tcp::{Connection, Limits, bbr, control};

/// The data packets that come back to back: what an ACK of two releases while its window grows.
const DATA_AHEAD: f64 = 3.0;
/// In bytes, with one block and its padding (RFC 2018 §3).
const SACK_OPTION: u32 = 12;

pub fn obstacles(situation: &Situation, connection: &Connection) -> Vec<Obstacle> {
    let mut found = Vec::new();
    for (at, grant) in situation.acks() {
        if !at.filtered {
            let rate = thinned(situation, connection, at, grant);
            let repair_rate = repair_rate(situation, connection, at, grant);
            let limits = Limits { repair_rate, ..Limits::of_rate(rate) };
            found.push(Obstacle::at(at.hop, Kind::AcksFill, limits));
        }
        if grant.is_behind_data && grant.wait > 0.0 {
            found.push(Obstacle::at(
                at.hop,
                Kind::AcksWait,
                waiting(situation, connection, at, grant),
            ));
        }
    }
    found
}

/// The time for which ACKs gather before they go on together: in a turn of each host, and for a grant
/// or behind a burst of data.
pub fn gap(situation: &Situation, connection: &Connection) -> f64 {
    let at_hop = |(at, grant): (&Passage, &Grant)| {
        let hop = &situation.layout.hops[at.hop];
        let longest_wait =
            if matches!(hop.classes, Classes::One) { grant.full } else { grant.wait };
        let burst = DATA_AHEAD * 8.0 * hop.framed_bytes(connection.tcp.mtu.into()) / hop.capacity;
        let behind_data = if grant.is_behind_data { burst.min(longest_wait) } else { 0.0 };
        behind_data.max(hop.medium.burst_spacing().as_secs())
    };
    2.0 * connection.tcp.ack_turn().as_secs() + situation.acks().map(at_hop).fold(0.0, f64::max)
}

/// The segments a second that duplicate ACKs can answer. Linux's carry a SACK block.
fn repair_rate(situation: &Situation, connection: &Connection, at: &Passage, grant: &Grant) -> f64 {
    let (tcp, open) = (connection.tcp, situation.narrowest().1.share);
    let plain = u32::from(tcp.ack_bytes());
    let option =
        if tcp.profile == Profile::Linux && tcp.ack_size.is_none() { SACK_OPTION } else { 0 };
    let hop = &situation.layout.hops[at.hop];
    let larger = hop.framed_bytes(plain + option) / hop.framed_bytes(plain);
    grant.share / connection.stride / larger * tcp.segments_per_duplicate_ack(open)
}

/// A window with more ACKs than their queue can hold loses some, and the rest cover more each.
fn thinned(situation: &Situation, connection: &Connection, at: &Passage, grant: &Grant) -> f64 {
    let Situation { layout, group, .. } = *situation;
    let (hop, tcp) = (&layout.hops[at.hop], connection.tcp);
    let [from, to] = layout.ages(group);
    let age = from.midpoint(to);
    let (wait, dropped) = match hop.target() {
        Some(target) if hop.queue.is_proportional() => (target.as_secs().min(grant.full), 0.0),
        // While the queue stands, its drops a second grow in step with the time.
        Some(_) => (grant.full, age / (2.0 * CODEL_INTERVAL * CODEL_INTERVAL)),
        None => (grant.full, 0.0),
    };
    let (open, rtt) = (situation.narrowest().1.share, connection.rtt + wait);
    let share = with_odd_ends(connection, grant.share);
    let passing = share.max((share + dropped * connection.stride).min(open));
    if age < control::SETTLING_ROUNDS * rtt || hop.buffer.is_none() {
        return passing;
    }
    let passage = layout.line(&group.data);
    let line = &layout.hops[passage.hop];
    let queue = line.buffer_packets(passage.framed_bytes);
    let held = open * connection.rtt + queue;
    let grown = match tcp.congestion {
        // Its window overflows only a queue of under a round trip; then its estimate rises.
        Congestion::Bbr | Congestion::Bbr3 if rtt < bbr::WINDOW_GAIN * connection.rtt => {
            f64::INFINITY
        }
        Congestion::Bbr | Congestion::Bbr3 => 0.0,
        // It grows with the cube of the time, whatever the RTT (RFC 9438 §4.2).
        Congestion::Cubic => control::beta(tcp) * held + control::CUBIC_C * age * age * age,
        Congestion::Reno | Congestion::NewReno | Congestion::Prague => {
            control::beta(tcp) * held + control::increase(tcp, connection.stride) * age / rtt
        }
    };
    // Once it fills the line it backs off, and again for the bursts that the ACKs then release.
    let (buffers, beta) = (group.buffers(tcp), control::beta(tcp));
    let peak = open * rtt + line.target().map_or(queue, |it| it.as_secs() * open);
    let swings = !bbr::is_used(tcp) && peak <= buffers.reach();
    let mean = if swings { peak.midpoint(beta * beta * peak) } else { f64::INFINITY };
    passing.max(grown.min(mean).min(buffers.largest()) / rtt)
}

/// Linux also acknowledges the odd end of a burst. That slows it, until its bursts are even again.
fn with_odd_ends(connection: &Connection, by_pairs: f64) -> f64 {
    let burst = control::burst(connection.tcp, by_pairs).floor();
    match connection.stride == 2.0 && burst % 2.0 == 1.0 {
        true => (by_pairs * burst / (burst + 1.0)).max(burst / control::BURST_TIME),
        false => by_pairs,
    }
}

fn waiting(situation: &Situation, connection: &Connection, at: &Passage, grant: &Grant) -> Limits {
    let Situation { layout, group, .. } = *situation;
    let (Connection { tcp, rtt, .. }, wait) = (*connection, grant.wait);
    // A short wait is not what has kept a window from growing.
    let window = if wait >= ACKS_WAIT * (rtt + wait) { situation.grown } else { f64::INFINITY };
    let limits = Limits { wait, window, ..Limits::NONE };
    let (narrowest, &Grant { share, .. }) = situation.narrowest();
    if bbr::is_used(tcp) {
        // Until its first drain, its window is made for the idle path.
        let covered = (bbr::WINDOW_GAIN * rtt + bbr::MAX_AGGREGATION.min(wait)) / (rtt + wait);
        let later = bbr::share_after_first_drain(layout.ages(group));
        let rate =
            if covered < 1.0 { share * (later + (1.0 - later) * covered) } else { f64::INFINITY };
        return Limits { window_rate: rate, ..limits };
    }
    if tcp.pacing {
        return limits;
    }
    let hop = &layout.hops[narrowest.hop];
    let buffer = hop.buffer_packets(narrowest.framed_bytes) / situation.copies;
    let top = if at.filtered && wait * share > buffer {
        // The one ACK that is left releases all that arrived while it waited.
        buffer * (rtt + wait) / wait
    } else if wait > rtt {
        // ACKs close up in the queue, and the window leaves as they come (Zhang et al. 1991).
        share * rtt + buffer
    } else {
        f64::INFINITY
    };
    Limits { top: top.max(control::burst(tcp, 0.0)), ..limits }
}
