//! Why a TCP transfer gets the goodput that it does. The cure that gains most is applied to the
//! formulas, then the next, until the line is full.

use linelab_diagnosis::thresholds::{ENOUGH, GAIN, NEARLY_ENOUGH};
use linelab_diagnosis::{Confidence, Sign};
use linelab_model::tcp::{Congestion, TcpConfig};
use linelab_model::topology::Role;

use super::cure::{self, Cure};
use super::shortfall::shortfall;
use super::signs;
use super::suspect::{Next, Spot, Suspect};
use crate::obstacles::{Kind, Obstacle, together};
use crate::outlook::Outlook;
use crate::path::Passage;
use crate::tcp::{Limits, bbr};

/// The formulas for loss, buffers, buckets and waiting ACKs are good to about this factor.
pub const ROUGH: f64 = 1.5;
/// So they name no cause for a flow that gets this part of what is open to it.
pub const ROUGHLY_ENOUGH: f64 = ENOUGH.midpoint(NEARLY_ENOUGH);

const FEW_PACKETS: f64 = 6.0;

pub fn suspects(outlook: &Outlook) -> Vec<Suspect> {
    let Outlook { group, held, .. } = *outlook;
    let (all, line) = (outlook.all(), outlook.line());
    let pauses = group.chunks.is_some_and(|it| it.period_s == 0.0);
    if group.offered_bps <= outlook.steady(&all) && !pauses {
        let sign = Sign::Application { offered_bps: Some(held.copies * group.offered_bps) };
        let is_light = ROUGH * group.offered_bps <= outlook.steady(&all);
        let confidence = if is_light { Confidence::Likely } else { Confidence::Possible };
        return vec![Suspect::new(sign, Spot::Sender, confidence)];
    }
    let (expected, line_bps) = (outlook.expected(&all), outlook.steady(&line));
    // A large bucket may last for all the time that is measured.
    if expected >= ENOUGH * line_bps {
        return vec![fills_line(outlook, expected, is_beyond_doubt(outlook, line_bps))];
    }
    let mut suspects = in_order_of_gain(outlook);
    add_slow_start(outlook, expected, &mut suspects);
    if suspects.is_empty() {
        suspects.push(shortfall(outlook, expected));
    }
    suspects
}

fn in_order_of_gain(outlook: &Outlook) -> Vec<Suspect> {
    let (mut cures, mut rest) = (cure::all(outlook), outlook.held.obstacles.clone());
    let mut suspects: Vec<Suspect> = Vec::new();
    while let Some(best) = best_cure(outlook, &cures, &rest) {
        let (cure, before) = (cures.remove(best), outlook.expected(&together(&rest)));
        cures.retain(|other| !cure.covers(other));
        rest = cure.applied_to(&rest);
        let (lifted, after) = (together(&rest), outlook.expected(&together(&rest)));
        let is_firm = outlook.expected(&worse(lifted)) >= ENOUGH * after && lifted.loss == 0.0;
        let next = Some(match outlook.group.flow.size() {
            _ if !is_firm || after >= ENOUGH * outlook.group.offered_bps => Next::Rough,
            Some(size) if outlook.group.offered_bps.is_infinite() => {
                Next::Within(outlook.completion(&lifted, size.0))
            }
            _ => Next::At(outlook.held.copies * after),
        });
        let confidence = confidence(outlook, &cure, before / after);
        suspects.push(Suspect { confidence, next, ..signs::of(outlook, &cure.blamed) });
    }
    // Of two causes, the formulas may have the order wrong.
    if suspects.len() > 1 {
        suspects.iter_mut().for_each(|it| it.confidence = it.confidence.min(Confidence::Likely));
    }
    suspects
}

/// The one that gains most. Where two limits hide each other, the one that is the tighter alone.
fn best_cure(outlook: &Outlook, cures: &[Cure], rest: &[Obstacle]) -> Option<usize> {
    let now = outlook.expected(&together(rest));
    let part = now / outlook.expected(&outlook.line());
    let rank = |cure: &Cure| {
        let enough = if cure.is_exact { ENOUGH } else { ROUGHLY_ENOUGH };
        if part >= enough {
            return None;
        }
        let gain = outlook.expected(&together(&cure.applied_to(rest))) / now;
        let is_hidden = cure.left < enough && cure.left < ROUGH * GAIN * part;
        (gain * enough >= 1.0).then_some(gain).or(is_hidden.then_some(-cure.left))
    };
    let ranked = cures.iter().enumerate().rev().filter_map(|(index, it)| Some((index, rank(it)?)));
    ranked.max_by(|a, b| a.1.total_cmp(&b.1)).map(|it| it.0)
}

/// `left` is the goodput with the cause over that without it.
fn confidence(outlook: &Outlook, cure: &Cure, left: f64) -> Confidence {
    let (left, line_bps) = (left.min(cure.left), outlook.steady(&outlook.line()));
    match cure.blamed.kind {
        _ if left > NEARLY_ENOUGH => Confidence::Possible,
        Kind::Rate | Kind::Window(_) if is_beyond_doubt(outlook, cure.left * line_bps) => {
            Confidence::Sure
        }
        _ if cure.is_exact => Confidence::Likely,
        Kind::Loss | Kind::AcksWait if left * ROUGH < ENOUGH => Confidence::Likely,
        _ => Confidence::Possible,
    }
}

pub fn fills_line(outlook: &Outlook, goodput: f64, is_sure: bool) -> Suspect {
    let lines = outlook.held.obstacles.iter().filter(|it| outlook.is_line(it));
    let line = lines.min_by(|a, b| a.limits.rate.total_cmp(&b.limits.rate));
    let (line_bps, copies) = (outlook.steady(&outlook.line()), outlook.held.copies);
    Suspect {
        sign: Sign::Full {
            goodput_bps: copies * goodput.min(line_bps),
            line_bps: Some(copies * line_bps),
        },
        confidence: match is_sure {
            true => Confidence::Sure,
            false if outlook.all().may_turn_blue(outlook.idle_rtt()) => Confidence::Possible,
            false => Confidence::Likely,
        },
        ..signs::of(outlook, line.expect("every path crosses the line"))
    }
}

/// With the rough formulas out by their factor.
fn worse(limits: Limits) -> Limits {
    Limits {
        loss: (limits.loss * ROUGH * ROUGH).min(1.0),
        wait: limits.wait * ROUGH,
        queue: limits.queue / ROUGH,
        buffer: limits.buffer / ROUGH,
        top: limits.top / ROUGH,
        overrun: limits.overrun / ROUGH,
        ..limits
    }
}

/// Whether the flow reaches `goodput` even then.
fn is_beyond_doubt(outlook: &Outlook, goodput: f64) -> bool {
    let is_of_acks = |it: &&Obstacle| matches!(it.kind, Kind::AcksFill | Kind::AcksWait);
    let acks = together(outlook.held.obstacles.iter().filter(is_of_acks));
    acks.wait == 0.0
        && has_firm_formulas(outlook)
        && !is_contested(outlook, goodput)
        && outlook.steady(&acks) >= ROUGH * goodput
        && outlook.expected(&worse(outlook.all())) >= ENOUGH.midpoint(1.0) * goodput
}

/// Whether rivals somewhere leave it less than a safe margin above `goodput`.
fn is_contested(outlook: &Outlook, goodput: f64) -> bool {
    let obstacles = &outlook.held.obstacles;
    let alone = |hop| obstacles.iter().find(|it| (it.hop, it.kind) == (hop, Kind::Rate));
    obstacles.iter().any(|it| {
        let Kind::Rivals { share } = it.kind else { return false };
        alone(it.hop).is_some_and(|alone| share < ENOUGH * alone.limits.share())
            && share * outlook.group.useful_bits() < ROUGH * goodput
    })
}

/// They leave out the bursts of Wi-Fi's turns, those that overflow a few packets of room, the course
/// of a rate that varies, whether BBR ever leaves start-up if its send buffer runs dry, and how BBRv3
/// and Prague answer loss and marks.
fn has_firm_formulas(outlook: &Outlook) -> bool {
    let Outlook { layout, group, .. } = *outlook;
    let is_new = |tcp: &TcpConfig| matches!(tcp.congestion, Congestion::Bbr3 | Congestion::Prague);
    let is_plain = |at: &Passage| {
        let hop = &layout.hops[at.hop];
        let bucket = hop.policer.map(|it| it.burst.0 as f64 / at.framed_bytes);
        let room = bucket.or(hop.buffer.map(|_| hop.buffer_packets(at.framed_bytes)));
        hop.role != Role::Wifi
            && hop.medium.varying_rate().is_none()
            && room.is_none_or(|it| it >= FEW_PACKETS)
    };
    let all = outlook.all();
    let may_run_dry = group.tcp().is_some_and(|tcp| {
        let flight = bbr::STARTUP_GAIN * all.share() * outlook.idle_rtt();
        bbr::is_used(tcp)
            && tcp.has_linux_send_buffer()
            && flight > group.buffers(tcp).waking_level()
    });
    group.data.iter().all(is_plain)
        && !may_run_dry
        && !all.may_turn_blue(outlook.idle_rtt())
        && !layout.groups.iter().any(|it| it.home == group.home && it.tcp().is_some_and(is_new))
}

/// It leads where it costs more time than the data takes, and nothing else costs as much.
fn add_slow_start(outlook: &Outlook, expected: f64, suspects: &mut Vec<Suspect>) {
    let Outlook { group, held, .. } = *outlook;
    let (line, all) = (outlook.line(), outlook.all());
    let Limits { window, window_rate, reach, .. } = all;
    let on_line = outlook.expected(&line);
    // A policer whose bucket holds the whole transfer is not in its way.
    let is_passed = expected >= ENOUGH * on_line;
    let rate = if is_passed { all.rate } else { all.share() };
    let smooth = Limits { window, window_rate, reach, ..Limits::of_rate(rate) };
    let (ramped, steady) = (outlook.expected(&smooth), outlook.steady(&smooth));
    // Chunks that come by the clock leave the line idle, which is no ramp.
    if ramped >= ENOUGH * steady.min(group.offered_bps) {
        return;
    }
    // Nor is it slow start that keeps a window at a few segments.
    if outlook.steady(&all) * outlook.idle_rtt() < FEW_PACKETS * group.useful_bits()
        && !suspects.is_empty()
    {
        return;
    }
    let [from, to] = outlook.layout.measured(group);
    let bytes = group.flow.size().map_or(ramped * (to - from) / 8.0, |size| size.0 as f64);
    let sign = Sign::SlowStart { bytes, rounds: None };
    let leads = 2.0 * ramped < steady && ramped / steady < expected / on_line;
    if suspects.is_empty() && !leads {
        suspects.push(match steady >= NEARLY_ENOUGH * outlook.steady(&line) {
            true => fills_line(outlook, steady, false),
            false => shortfall(outlook, steady),
        });
    }
    let is_sure = suspects.is_empty() && held.copies == 1.0 && is_beyond_doubt(outlook, ramped);
    let confidence = if is_sure { Confidence::Sure } else { Confidence::Likely };
    suspects.insert(
        if leads { 0 } else { suspects.len() },
        Suspect::new(sign, Spot::Sender, confidence),
    );
}
