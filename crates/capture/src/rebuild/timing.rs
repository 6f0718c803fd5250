//! Round trips and waits, from the two parts of the round trip that a capture sees.
//!
//! Beyond the capture lies the time from data to its ACK. Ahead of it lies the time from an ACK to
//! the data that it releases, which shows in the timestamp that the data echoes.

use super::clock::Clock;
use super::fates::Fates;
use crate::connection::{Flags, Record};
use crate::{Packet, Vantage};

/// A part of the round trip is a host's own time, and no path, if it is below both of these.
const LOCAL_S: f64 = 0.003;
const LOCAL_PART: f64 = 0.2;
/// A round trip that grows by this much at once, after as long a silence, was held up by a host:
/// an ACK was delayed, or there was nothing to send.
const HOLD_UP_S: f64 = 0.015;
/// Hosts' own timing varies by about this.
const JITTER_S: f64 = 0.0002;

pub struct Timing {
    pub vantage: Option<Vantage>,
    /// The least of each part.
    pub ahead_s: Option<f64>,
    pub beyond_s: Option<f64>,
    pub resolution_s: f64,
    /// For each packet, how long before it the sender's latest ACK had passed the capture. Empty at
    /// the sender.
    pub lags_s: Vec<f32>,
}

impl Timing {
    /// Fills in the packets' times. `known_s` is what earlier packets showed of the least parts.
    pub fn of(fates: &mut Fates, known_s: [Option<f64>; 2], has_stamps: bool) -> Self {
        drop_impossible(fates, known_s[1]);
        drop_delayed_acks(fates);
        let answers = || fates.packets.iter().filter_map(|it| it.rtt_s.map(f64::from));
        let beyond_s = least(answers().chain(known_s[1]));
        let is_local = |part_s: f64, other_s: Option<f64>| {
            part_s <= LOCAL_S && other_s.is_none_or(|other_s| part_s <= LOCAL_PART * other_s)
        };
        let is_at_sender = |ahead_s: f64| is_local(ahead_s, beyond_s);
        let echoes = match has_stamps && !known_s[0].is_some_and(is_at_sender) {
            true => echoes(fates),
            false => Vec::new(),
        };
        let repairs = &fates.repairs;
        let ahead_s = least(echoes.iter().map(|it| it.1).chain(known_s[0]))
            .or_else(|| least(repairs.iter().map(|it| it.1)));
        // A queue may lie beyond a capture that is next to the receiver, so the usual time counts.
        let prompt = answers().filter(|&it| is_local(it, ahead_s)).count();
        let vantage = match (ahead_s, beyond_s) {
            (_, None) => None,
            (Some(ahead_s), _) if is_at_sender(ahead_s) => Some(Vantage::Sender),
            _ if 2 * prompt >= answers().count().max(1) => Some(Vantage::Receiver),
            (Some(ahead_s), Some(beyond_s))
                if beyond_s <= LOCAL_PART * ahead_s && prompt == 0 && answers().count() < 4 =>
            {
                Some(Vantage::Receiver)
            }
            (Some(_), _) => Some(Vantage::Between),
            (None, _) => Some(Vantage::Sender),
        };
        let resolution_s = capture_tick_s(fates.records).max(JITTER_S);
        let mut timing = Self { vantage, ahead_s, beyond_s, resolution_s, lags_s: Vec::new() };
        timing.time_beyond(fates, has_stamps);
        if vantage != Some(Vantage::Sender) {
            let samples = if has_stamps { echoes } else { std::mem::take(&mut fates.repairs) };
            timing.time_ahead(fates, &samples, has_stamps);
        }
        timing
    }

    pub fn rtt_min_s(&self) -> Option<f64> {
        let ahead_s = self.ahead_s.or((self.vantage? == Vantage::Sender).then_some(0.0));
        Some(ahead_s? + self.beyond_s?).filter(|&it| it > 0.0)
    }

    fn time_beyond(&self, fates: &mut Fates, has_stamps: bool) {
        let (Some(Vantage::Sender | Vantage::Between), Some(least_s)) =
            (self.vantage, self.beyond_s)
        else {
            return fates.packets.iter_mut().for_each(|it| it.rtt_s = None);
        };
        // The handshake gave the least round trip, and may be all that met no queue.
        let stamps = fates.acks.iter().map(|it| (it.time_s, it.stamp));
        let stamps = fates.receivers_syn.into_iter().chain(stamps);
        let clock = has_stamps.then(|| Clock::fit(stamps)).flatten();
        let (mut ack, mut wait_s, ahead_s) = (0, 0.0, self.ahead_s.unwrap_or(0.0));
        for packet in &mut fates.packets {
            if let Some(rtt_s) = packet.rtt_s.map(f64::from) {
                let answered_s = packet.sent_s + rtt_s * (1.0 - 1e-6);
                while fates.acks.get(ack + 1).is_some() && fates.acks[ack].time_s < answered_s {
                    ack += 1;
                }
                let (answer, added_s) = (fates.acks[ack], rtt_s - least_s);
                let back_s = clock.map(|it| it.wait_s(answer.time_s, answer.stamp).min(added_s));
                wait_s = (added_s - back_s.unwrap_or(0.0)) as f32;
                packet.ack_wait_s = back_s.map(|it| it as f32);
                (packet.rtt_s, packet.is_timed) = (Some((rtt_s + ahead_s) as f32), true);
            }
            packet.wait_s = Some(wait_s);
        }
    }

    fn time_ahead(&mut self, fates: &mut Fates, samples: &[(usize, f64)], has_stamps: bool) {
        let Fates { packets, trails, records, senders_syn, .. } = fates;
        let stamped = trails.iter().map(|it| &records[it.record as usize]);
        let stamps = senders_syn.iter().copied().chain(stamped.map(|it| (it.time_s, it.stamp)));
        let clock = has_stamps.then(|| Clock::fit(stamps)).flatten();
        let (least_s, beyond_s) = (self.ahead_s.unwrap_or(0.0), self.beyond_s.unwrap_or(0.0));
        let is_last_stop = self.vantage != Some(Vantage::Between);
        if let Some(clock) = clock.filter(|_| is_last_stop) {
            self.resolution_s = self.resolution_s.max(clock.tick_s);
        }
        let (mut samples, mut lag_s, mut wait_s) = (samples.iter().peekable(), least_s, 0.0);
        self.lags_s.reserve_exact(packets.len());
        for (index, (packet, trail)) in packets.iter_mut().zip(&*trails).enumerate() {
            let sample_s = samples.next_if(|it| it.0 == index).map(|it| it.1);
            if has_stamps {
                lag_s = sample_s.unwrap_or(lag_s);
            }
            self.lags_s.push(lag_s as f32);
            let added_s = (sample_s.unwrap_or(lag_s) - least_s).max(0.0);
            if let Some(clock) = clock {
                if !packet.is_unseen {
                    wait_s = clock.wait_s(packet.sent_s, records[trail.record as usize].stamp);
                }
                packet.sent_s -= wait_s;
                packet.wait_s = Some(packet.wait_s.unwrap_or(0.0) + wait_s as f32);
                packet.is_timed |= is_last_stop && !packet.is_unseen;
            }
            let back_s = clock.map(|it| (added_s - wait_s - it.tick_s).max(0.0) as f32);
            if is_last_stop {
                packet.rtt_s = sample_s.map(|it| (it + beyond_s) as f32);
                packet.ack_wait_s = back_s.filter(|_| sample_s.is_some());
            } else {
                packet.rtt_s = packet.rtt_s.map(|it| it + added_s as f32);
                packet.ack_wait_s = packet.ack_wait_s.map(|it| it + back_s.unwrap_or(0.0));
            }
        }
    }
}

/// Of the waits, the part that was the ACKs'.
pub fn ack_part(packets: &[Packet]) -> f32 {
    let waits = packets.iter().filter_map(|it| it.wait_s.zip(it.ack_wait_s));
    let (data_s, acks_s) = waits.fold((0.0, 0.0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    if acks_s > 0.0 { acks_s / (data_s + acks_s) } else { 0.0 }
}

/// Timestamps do not show in which direction a queue is that stands all through a stretch. It is
/// taken to be where the `earlier` part of the waits was. Gives that part anew.
pub fn share_standing_queue(packets: &mut [Packet], timing: &Timing, earlier: f32) -> f32 {
    let rtts_s = packets.iter().filter(|it| it.ack_wait_s.is_some()).filter_map(|it| it.rtt_s);
    let Some((least_s, idle_s)) = rtts_s.reduce(f32::min).zip(timing.rtt_min_s()) else {
        return earlier;
    };
    // So far it is all laid to the direction that timestamps do not cover.
    let part = if timing.vantage == Some(Vantage::Receiver) { 1.0 - earlier } else { -earlier };
    let moved_s = part * (least_s - idle_s as f32).max(0.0);
    for packet in &mut *packets {
        packet.wait_s = packet.wait_s.map(|it| (it + moved_s).max(0.0));
        packet.ack_wait_s = packet.ack_wait_s.map(|it| (it - moved_s).max(0.0));
        packet.sent_s -= f64::from(moved_s.max(0.0));
    }
    ack_part(packets)
}

fn least(times_s: impl Iterator<Item = f64>) -> Option<f64> {
    times_s.reduce(f64::min)
}

/// The least step of the capture's own clock, which is 10 ms in old captures.
fn capture_tick_s(records: &[Record]) -> f64 {
    let steps = records.windows(2).take(1000).map(|it| it[1].time_s - it[0].time_s);
    let has_ties =
        steps.clone().filter(|&step_s| step_s == 0.0).count() > records.len().min(1000) / 2;
    least(steps.filter(|&step_s| step_s > 0.0)).filter(|_| has_ties).unwrap_or(0.0).min(0.01)
}

/// A capture that is out of order, or has gaps, pairs a few packets with the ACKs of others.
fn drop_impossible(fates: &mut Fates, known_s: Option<f64>) {
    let answers = fates.packets.iter().filter_map(|it| it.rtt_s);
    let floor_s = known_s.unwrap_or(0.0) as f32 / 2.0;
    let (quick, all) = answers.fold((0, 0), |sum, it| (sum.0 + u32::from(it < floor_s), sum.1 + 1));
    if quick > 0 && 100 * quick < all {
        fates.packets.iter_mut().for_each(|it| _ = it.rtt_s.take_if(|it| *it < floor_s));
    }
}

/// A receiver delays the ACK of a lone segment (RFC 9293 §3.8.6.3), which looks like a queue.
fn drop_delayed_acks(fates: &mut Fates) {
    let (mut usual_s, mut bytes, mut was_dropped) = (f32::INFINITY, 0, false);
    let full = fates.segment_bytes;
    for packet in &mut fates.packets {
        bytes = packet.passed_bytes().saturating_add(bytes);
        let Some(rtt_s) = packet.rtt_s else { continue };
        let is_lone = std::mem::take(&mut bytes) <= full || packet.bytes % full != 0;
        // Twice in a row, it is a queue on a slow line.
        was_dropped = is_lone && !was_dropped && f64::from(rtt_s - usual_s) > 2.0 * HOLD_UP_S;
        match was_dropped {
            true => packet.rtt_s = None,
            false => usual_s = rtt_s,
        }
    }
}

/// The packets that are the first to echo a timestamp, each with the time since that passed.
fn echoes(fates: &Fates) -> Vec<(usize, f64)> {
    let (mut samples, mut acks) = (Vec::new(), &fates.acks[..]);
    let (mut last, mut usual_s): (Option<&Record>, f64) = (None, f64::INFINITY);
    let mut least_s = f64::INFINITY;
    for (index, trail) in fates.trails.iter().enumerate() {
        let record = &fates.records[trail.record as usize];
        if fates.packets[index].is_unseen || !record.has(Flags::STAMPED) {
            continue;
        }
        let Some(before) = last.replace(record).filter(|it| it.echo != record.echo) else {
            continue;
        };
        while acks.first().is_some_and(|it| (record.echo.wrapping_sub(it.stamp) as i32) > 0) {
            acks = &acks[1..];
        }
        let Some(ack) = acks.first().filter(|it| it.stamp == record.echo) else { continue };
        let sample_s = record.time_s - ack.time_s;
        let jump_s = sample_s - usual_s;
        let silence_s = record.time_s - before.time_s;
        let is_held_up = jump_s > HOLD_UP_S.max(usual_s / 2.0) && silence_s > jump_s;
        // After a segment that was not full the sender had run out, and the queue has drained since.
        let has_run_out = !before.payload.is_multiple_of(fates.segment_bytes)
            && silence_s > LOCAL_S.max(2.0 * (sample_s - least_s));
        if has_run_out && sample_s > least_s {
            samples.push((index, least_s));
        } else if sample_s >= 0.0 && !is_held_up {
            samples.push((index, sample_s));
            (usual_s, least_s) = (sample_s, least_s.min(sample_s));
        }
    }
    samples
}
