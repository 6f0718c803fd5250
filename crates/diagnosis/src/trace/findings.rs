//! The causes that took enough of a captured transfer's time to be named.

use linelab_model::topology::Role;

use super::{Period, Trace, period_causes};
use crate::thresholds::{CLEAR_GAIN, GAIN, NEARLY_ENOUGH, TURN_S};
use crate::{Cause, Confidence, Dropper, Evidence, Finding, Hop, Place, Sign};

/// A cause that holds for less of the time is not named.
const MIN_SHARE: f64 = 0.1;
/// Rivals with less of the line are named after it.
const MINOR_RIVALS: f64 = 1.0 / 3.0;
/// So is a cause whose cure would gain less.
const MINOR_GAIN: f64 = 1.2;
/// One offload burst overflows a buffer of less, just as it would a bucket.
const BURST_BYTES: f64 = 65_536.0;
/// So many drops make a policer worth naming, however short its spell.
const POLICED_PACKETS: f64 = 15.0;
/// In so few round trips, the handshake, the ramp and the last trip take a fifth of a transfer's time.
const FEW_ROUNDS: f64 = 15.0;
/// At the receiver, so much loss hides the times that a bucket is fitted to.
const BLURRING_LOSS: f64 = 0.1;

/// A cause's part of a transfer.
#[derive(Clone, Copy)]
struct Spell {
    cause: Cause,
    seconds: f64,
    bytes: f64,
    rival_bytes: f64,
}

/// The longest first.
fn spells(evidence: &Evidence) -> Vec<Spell> {
    let mut spells: Vec<Spell> = Vec::new();
    let periods = evidence.trace.iter().flat_map(|it| &it.periods);
    for (period, cause) in periods.zip(period_causes(evidence)) {
        let pause = |cause, seconds| Spell { cause, seconds, bytes: 0.0, rival_bytes: 0.0 };
        let Period { bytes, rival_bytes, .. } = *period;
        for part in [
            Spell { cause, seconds: period.busy_s(), bytes, rival_bytes },
            pause(Cause::Application, period.idle_s),
            pause(Cause::ReceiveWindow, period.stalled_s),
        ] {
            match spells.iter_mut().find(|it| it.cause == part.cause) {
                Some(spell) => {
                    spell.seconds += part.seconds;
                    spell.bytes += part.bytes;
                    spell.rival_bytes += part.rival_bytes;
                }
                None => spells.extend((part.seconds > 0.0).then_some(part)),
            }
        }
    }
    spells.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    spells
}

/// The share of the time for which each cause held the transfer, the largest first.
pub fn time_shares(evidence: &Evidence) -> Vec<(Cause, f64)> {
    let spells = spells(evidence);
    let total_s: f64 = spells.iter().map(|it| it.seconds).sum();
    spells.iter().map(|it| (it.cause, it.seconds / total_s)).collect()
}

pub fn findings(evidence: &Evidence) -> Vec<Finding> {
    let Some(trace) = &evidence.trace else { return Vec::new() };
    let mut spells = spells(evidence);
    let total_s: f64 = spells.iter().map(|it| it.seconds).sum();
    let idle_s: f64 = trace.periods.iter().map(|it| it.idle_s).sum();
    let is_policed = trace.dropper(evidence) == Some(Dropper::Policer)
        && trace.drops.is_some_and(|it| it.lost >= POLICED_PACKETS)
        && trace.periods.iter().any(|it| it.has_loss);
    if is_policed && spells.iter().all(|it| it.cause != Cause::Policer) {
        spells.push(Spell { cause: Cause::Policer, seconds: 0.0, bytes: 0.0, rival_bytes: 0.0 });
    }
    let is_brief = evidence.rtt_idle_s.is_some_and(|it| total_s < FEW_ROUNDS * it);
    if is_brief && trace.has_start && !is_policed && idle_s == 0.0 {
        // Rivals that neither drop its packets nor add much to its round trip leave the ramp as it is.
        let is_slowed = evidence.loss > Some(0.0)
            || evidence.added_delay_s > evidence.rtt_idle_s.map(|it| it / 2.0);
        let is_open = |it: &&Spell| match it.cause {
            Cause::CompetingFlows => !is_slowed,
            cause => cause != Cause::ReceiveWindow,
        };
        if let Some(first) = spells.first().filter(is_open) {
            let ramp = Spell { cause: Cause::SlowStart, ..*first };
            return vec![finding(evidence, trace, &ramp, total_s)];
        }
    }
    let is_mostly_full =
        spells.first().is_some_and(|it| it.cause == Cause::Line && 2.0 * it.seconds > total_s);
    let has_queued =
        trace.drops.is_some_and(|it| it.come_at_a_full_queue() && it.wait_s > Some(TURN_S));
    let line_bps =
        evidence.line_bps.filter(|_| trace.is_line_proven || is_mostly_full || has_queued);
    // What the transfer would gain if the cause's time went at the line's rate.
    let gain = |spell: &Spell| {
        let saved_s = spell.seconds - line_bps.map_or(0.0, |bps| 8.0 * spell.bytes / bps);
        let of_s = if spell.cause == Cause::Application { total_s } else { total_s - idle_s };
        of_s / (of_s - saved_s).max(0.0)
    };
    let weight = |spell: &Spell| {
        let share = spell.seconds / total_s;
        match spell.cause {
            Cause::Policer if is_policed => Some(3.0 * share),
            Cause::Line | Cause::Shared | Cause::Boost => Some(share).filter(|&it| it >= MIN_SHARE),
            // Connections that leave the line idle, or end in their ramps, get all that they ask for.
            Cause::Application if trace.is_series && share >= MIN_SHARE => {
                Some(if is_policed { share } else { f64::MAX })
            }
            _ if share < MIN_SHARE || gain(spell) < least_gain(spell.cause, share) => None,
            // Nothing on the line can cure these.
            Cause::Application | Cause::Unknown => Some(0.7 * share),
            Cause::SlowStart if idle_s >= MIN_SHARE * total_s => Some(0.7 * share),
            _ => Some(3.0 * share),
        }
    };
    let mut ranked: Vec<(f64, &Spell)> =
        spells.iter().filter_map(|it| Some((weight(it)?, it))).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    if ranked.is_empty() {
        let fills = evidence.goodput_bps.zip(evidence.line_bps);
        let line = Spell { cause: Cause::Line, seconds: 0.0, bytes: 0.0, rival_bytes: 0.0 };
        let longest = spells.first().filter(|it| 2.0 * it.seconds > total_s);
        let is_filled = fills.is_some_and(|(bps, line_bps)| bps >= NEARLY_ENOUGH * line_bps);
        return vec![match is_filled.then_some(&line).or(longest) {
            Some(spell) => finding(evidence, trace, spell, total_s),
            None => Finding::unknown(
                "The capture holds too little of the transfer to judge. A longer one would show more.",
            ),
        }];
    }
    let mut findings: Vec<Finding> =
        ranked.iter().map(|it| finding(evidence, trace, it.1, total_s)).collect();
    for at in (0..findings.len()).rev() {
        let other = look_alike(evidence, trace, &findings[at]);
        findings.splice(at + 1..at + 1, other);
    }
    // The transfer has most of its line, so a faster line is the larger cure.
    let is_minor = |spell: &Spell| match spell.cause {
        Cause::CompetingFlows => {
            spell.rival_bytes < MINOR_RIVALS * (spell.bytes + spell.rival_bytes)
        }
        Cause::Loss => is_mostly_full && gain(spell) < MINOR_GAIN,
        Cause::AckPath => trace.is_line_proven && gain(spell) < MINOR_GAIN,
        _ => false,
    };
    if let [(_, spell), ..] = ranked[..]
        && is_minor(spell)
    {
        findings.retain(|it| it.cause() != Cause::Line);
        findings
            .insert(0, finding(evidence, trace, &Spell { cause: Cause::Line, ..*spell }, total_s));
    }
    // A sender that does not back off for it still has to send that much again.
    let random = trace.drops.filter(|it| it.dropper() == Some(Dropper::Chance));
    if let Some(share) = random.map(|it| it.share).filter(|&it| it >= GAIN - 1.0)
        && findings.iter().all(|it| it.cause() != Cause::Loss)
    {
        let place = evidence.path.first().and_then(|it| it.place.as_ref());
        findings.push(Finding::new(Sign::Loss { share }, place, Confidence::Possible));
    }
    findings
}

/// On a healthy line too, a sawtooth leaves a little idle and a ramp takes time. Random loss, waiting
/// ACKs and rivals are no part of one.
fn least_gain(cause: Cause, time_share: f64) -> f64 {
    match cause {
        Cause::Loss | Cause::AckPath | Cause::CompetingFlows => GAIN,
        Cause::SendBuffer if time_share > 0.5 => MINOR_GAIN,
        Cause::SendBuffer | Cause::Unknown => CLEAR_GAIN,
        _ => GAIN.midpoint(CLEAR_GAIN),
    }
}

/// Another cause that would leave the same packets, or that hides behind this one.
fn look_alike(evidence: &Evidence, trace: &Trace, finding: &Finding) -> Option<Finding> {
    let line = evidence.path.first().and_then(|it| it.place.as_ref());
    let (sign, place) = match finding.cause() {
        Cause::Shared => {
            let [least_bps, most_bps] = trace.range_bps?;
            (Sign::VaryingRate { least_bps, most_bps, mean_bps: None }, line)
        }
        Cause::Policer => {
            let drops = trace.drops?;
            let bucket = drops.fitting_bucket().filter(|it| !it.has_rate);
            let bucket = bucket.or(drops.bucket_after_a_wait())?;
            (Sign::BufferLikeBucket { bytes: bucket.bytes }, line)
        }
        Cause::Buffer => {
            (Sign::BucketLikeBuffer { bytes: trace.drops?.bucket_or_buffer()?.bytes }, line)
        }
        Cause::ReceiveWindow => {
            let (back, idle_s) = evidence.return_path.first().zip(evidence.rtt_idle_s)?;
            let wait_s = back.wait_s.filter(|&it| it > idle_s / 2.0)?;
            (acks_delay(back, wait_s), back.place.as_ref())
        }
        Cause::SendBuffer if trace.runs_out.is_some() => {
            (Sign::Application { offered_bps: None }, finding.place.as_ref())
        }
        _ => return None,
    };
    Some(Finding::new(sign, place, Confidence::Possible))
}

/// ACKs wait behind data, or behind each other.
fn acks_delay(back: &Hop, wait_s: f64) -> Sign {
    if back.own.is_some() { Sign::AcksWait { wait_s } } else { Sign::AcksQueue { wait_s } }
}

fn finding(evidence: &Evidence, trace: &Trace, spell: &Spell, total_s: f64) -> Finding {
    let (share, none) = (spell.seconds / total_s, Hop::default());
    let hop = evidence.path.first().unwrap_or(&none);
    let line_bps = evidence.line_bps.filter(|_| trace.is_line_proven);
    let pipe_bytes = |bps: Option<f64>| Some(bps? * evidence.rtt_idle_s? / 8.0);
    let needed = |bytes: Option<f64>, connections: f64| {
        let needed = pipe_bytes(line_bps).map(|it| it / connections);
        needed.filter(|&needed| bytes.is_none_or(|bytes| needed > bytes))
    };
    let spell_bps = 8.0 * spell.bytes / spell.seconds;
    let goodput_bps =
        Some(spell_bps).filter(|it| it.is_normal()).or(evidence.goodput_bps).unwrap_or(0.0);
    let (sender, receiver) = (&evidence.send_buffer, &evidence.receive_window);
    let (loss, time_share, connections) = (evidence.loss, Some(share), evidence.connections());
    let mut place = hop.place.clone();
    let mut is_clear = share >= 0.5;
    let sign = match spell.cause {
        Cause::Line => {
            is_clear &= trace.is_line_proven;
            Sign::Full { goodput_bps, line_bps: line_bps.map(|it| it.max(goodput_bps)) }
        }
        Cause::Boost if trace.boost.is_some() => {
            // So would a line whose rate fell once.
            is_clear = false;
            Sign::Boost(trace.boost.expect("it was just seen"))
        }
        Cause::Shared => {
            let [least_bps, most_bps] = trace.range_bps.unwrap_or_default();
            is_clear = false;
            Sign::UnseenRivals { least_bps, most_bps }
        }
        Cause::CompetingFlows => Sign::Competing {
            flows: hop.own.and_then(|it| it.count),
            share: Some(spell.rival_bytes / (spell.bytes + spell.rival_bytes)),
            loss: None,
        },
        Cause::Policer => {
            let bucket = trace.drops.and_then(|it| it.fitting_bucket());
            let rate_bps = bucket.filter(|it| it.has_rate).map(|it| it.rate_bps);
            place = place.map(|it| Place { role: Some(Role::Policer), rate_bps, ..it });
            is_clear = bucket.is_some_and(|it| it.has_rate || it.bytes > BURST_BYTES);
            // Where no wait can be seen, a shaper's short queue would drop the same.
            is_clear &= trace
                .drops
                .is_some_and(|it| it.wait_s.is_some() && it.bucket_after_a_wait().is_none());
            let carried_bps = goodput_bps + 8.0 * spell.rival_bytes / spell.seconds.max(1e-9);
            match bucket.filter(|it| carried_bps < NEARLY_ENOUGH * it.least_bps) {
                Some(it) => Sign::SmallBucket {
                    bytes: Some(it.bytes),
                    needed_bytes: pipe_bytes(rate_bps).filter(|&needed| needed > it.bytes),
                    loss,
                },
                None => Sign::Full {
                    goodput_bps: rate_bps
                        .map_or(goodput_bps, |bps| bps * trace.payload_share(evidence)),
                    line_bps: line_bps.filter(|&bps| bps > CLEAR_GAIN * goodput_bps),
                },
            }
        }
        Cause::Buffer => {
            let (bytes, needed_bytes) = (hop.buffer_bytes, needed(hop.buffer_bytes, 1.0));
            is_clear &=
                bytes.is_some() && trace.drops.and_then(|it| it.bucket_or_buffer()).is_none();
            match line_bps.is_some_and(|bps| goodput_bps >= 2.0 / 3.0 * bps) {
                true => Sign::SmallBuffer { bytes, needed_bytes, loss },
                false => Sign::Bursts { bytes, from_bps: None, loss },
            }
        }
        Cause::Loss if trace.drops.is_some_and(|it| it.come_in_bunches()) => {
            is_clear = false;
            Sign::BunchedLoss { share: loss.unwrap_or(0.0) }
        }
        Cause::Loss => {
            is_clear &= trace
                .drops
                .is_some_and(|it| it.rounds >= POLICED_PACKETS && it.share < BLURRING_LOSS);
            Sign::Loss { share: loss.unwrap_or(0.0) }
        }
        Cause::AckPath => {
            let back = evidence.return_path.first().unwrap_or(&none);
            place = back.place.clone();
            // Where they wait only while the sender probes, the usual wait says nothing.
            let peak_s = || trace.periods.iter().filter_map(|it| it.ack_wait_s).reduce(f64::max);
            let wait_s = back.wait_s.filter(|&it| it > trace.noise_s).or_else(peak_s);
            acks_delay(back, wait_s.unwrap_or(0.0))
        }
        Cause::ReceiveWindow => {
            place = receiver.host.clone();
            let stalled_s: f64 = trace.periods.iter().map(|it| it.stalled_s).sum();
            match stalled_s > spell.seconds / 2.0 {
                true => Sign::SlowReader { time_share: stalled_s / total_s },
                false => {
                    let needed_bytes = needed(receiver.bytes, connections);
                    Sign::ReceiveWindow { bytes: receiver.bytes, needed_bytes, time_share }
                }
            }
        }
        Cause::SendBuffer => {
            // Where the receive window is not known, it would look the same.
            (place, is_clear) = (sender.host.clone(), is_clear && receiver.bytes.is_some());
            is_clear &= trace.runs_out.is_none();
            let bytes = trace.flight_ceiling();
            Sign::SendBuffer { bytes, needed_bytes: needed(bytes, connections), time_share }
        }
        Cause::SlowStart => {
            place = sender.host.clone();
            let restarts =
                trace.periods.windows(2).filter(|it| it[0].idle_s > 0.0 && it[1].idle_s == 0.0);
            let parts = connections * (1 + restarts.count()) as f64;
            Sign::SlowStart { bytes: evidence.bytes.unwrap_or(0.0) / parts, rounds: None }
        }
        Cause::Application => {
            place = sender.host.clone();
            let idle_s: f64 = trace.periods.iter().map(|it| it.idle_s).sum();
            match trace.is_series || spell.seconds > GAIN * idle_s {
                true => Sign::Application { offered_bps: evidence.goodput_bps },
                false => Sign::Pauses { time_share: share },
            }
        }
        _ => {
            return Finding::unknown(
                "No window, loss or queue in the capture accounts for the rate. A longer capture, \
                 taken at the sender from before the connection opens, would show more.",
            );
        }
    };
    let confidence = if is_clear { Confidence::Likely } else { Confidence::Possible };
    Finding::new(sign, place.as_ref(), confidence)
}
