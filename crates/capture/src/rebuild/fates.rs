//! Which transmissions arrived, and when each was acknowledged.
//!
//! A repeat means that the earlier copy was lost beyond the capture, and a gap that is filled late
//! means a loss ahead of it. A gap that is acknowledged without being filled is the capture's own.

use std::collections::BTreeMap;

use super::ranges::Ranges;
use crate::connection::{Connection, Flags, Record};
use crate::{Counts, Packet};

/// No window is larger (RFC 7323 §2.3), so a segment this far off is not of the stream.
const MAX_JUMP: i64 = 1 << 30;
/// A second copy within this time is the capture's or a bridge's, if it could not be a repair.
const DUPLICATE_S: f64 = 0.002;
/// A gap that is filled within this part of a round trip was reordering.
const REORDERING: f64 = 0.25;
/// An ACK that comes within this part of the shortest answer's time is for an earlier copy.
const TOO_SOON: f64 = 0.5;

/// A [`Packet`]'s place in the stream and in the capture.
#[derive(Clone, Copy)]
pub struct Trail {
    pub start: i64,
    /// Of the record, or for a gap of the record that showed it.
    pub record: u32,
    /// For a repeat, the transmission that it was taken to replace.
    replaces: Option<u32>,
}

#[derive(Clone, Copy)]
pub struct Ack {
    pub time_s: f64,
    pub acked: i64,
    pub stamp: u32,
    pub window: u16,
}

/// Until `timing` has been over them, packets' `sent_s` is when they passed the capture, and their
/// `rtt_s` is the time from then to their ACK.
pub struct Fates<'a> {
    pub records: &'a [Record],
    pub packets: Vec<Packet>,
    pub trails: Vec<Trail>,
    pub acks: Vec<Ack>,
    /// When each passed, and its timestamp.
    pub receivers_syn: Option<(f64, u32)>,
    pub senders_syn: Option<(f64, u32)>,
    /// Each repair of a lone gap, with the time that it took.
    pub repairs: Vec<(usize, f64)>,
    pub counts: Counts,
    /// Sequence numbers count from this one.
    pub origin: u32,
    pub sent: i64,
    pub acked: i64,
    /// The last transmission that is known to have arrived, and when that became known.
    pub confirmed: Option<(usize, f64)>,
    pub segment_bytes: u32,
    /// The parts of the round trip, as far as the handshake showed them.
    ahead_s: Option<f64>,
    beyond_s: Option<f64>,
    /// First transmissions, which are in the order of the sequence, and the first not acknowledged.
    firsts: Vec<u32>,
    oldest: usize,
    /// The latest repeat of what starts at each number.
    repeats: BTreeMap<i64, u32>,
    sacked: Ranges,
    /// What has come late into gaps.
    filled: Ranges,
    gap_bytes: i64,
    /// The highest gap's end, and the gap if it opened while no other was open.
    gaps_end: i64,
    lone_gap: Option<u32>,
    is_marking: bool,
}

impl<'a> Fates<'a> {
    /// `origin` is the first byte that is not yet acknowledged, and `sent` the bytes after it.
    pub fn of(
        connection: &'a Connection,
        sender: usize,
        segment_bytes: u32,
        (origin, sent): (u32, i64),
    ) -> Self {
        let records = &connection.records[..];
        let data = connection.ends[sender].data_records;
        let mut fates = Self {
            records,
            packets: Vec::with_capacity(data + data / 16),
            trails: Vec::with_capacity(data + data / 16),
            acks: Vec::with_capacity(records.len() - data),
            receivers_syn: None,
            senders_syn: None,
            repairs: Vec::new(),
            counts: Counts::default(),
            origin,
            sent,
            acked: 0,
            confirmed: None,
            segment_bytes,
            ahead_s: connection.ends[sender].answer_s,
            beyond_s: connection.ends[1 - sender].answer_s,
            firsts: Vec::with_capacity(data),
            oldest: 0,
            repeats: BTreeMap::new(),
            sacked: Ranges::default(),
            filled: Ranges::default(),
            gap_bytes: 0,
            gaps_end: 0,
            lone_gap: None,
            // Accurate ECN's counter starts with this bit set (RFC 9768 §3.2).
            is_marking: true,
        };
        let mut sacks = &connection.sacks[..];
        for (index, record) in records.iter().enumerate() {
            let blocks;
            (blocks, sacks) = sacks.split_at(record.sacks.into());
            if usize::from(record.end) != sender {
                fates.on_ack(record, blocks);
            } else if record.payload > 0 {
                fates.on_data(index as u32, record);
            } else if record.has(Flags::SYN) && record.has(Flags::STAMPED) {
                fates.senders_syn = Some((record.time_s, record.stamp));
            }
        }
        fates.count_losses();
        fates
    }

    fn unwrap(&self, number: u32) -> i64 {
        let highest = self.origin.wrapping_add(self.sent as u32);
        self.sent + i64::from(number.wrapping_sub(highest) as i32)
    }

    pub fn end_of(&self, index: usize) -> i64 {
        self.trails[index].start + i64::from(self.packets[index].bytes)
    }

    fn segments(&self, bytes: i64) -> u64 {
        (bytes as u64).div_ceil(self.segment_bytes.into())
    }

    fn push(&mut self, record: u32, start: i64, packet: Packet) -> u32 {
        self.packets.push(packet);
        self.trails.push(Trail { start, record, replaces: None });
        self.packets.len() as u32 - 1
    }

    fn on_data(&mut self, index: u32, record: &Record) {
        self.counts.bytes += u64::from(record.payload);
        let start = self.unwrap(record.seq) + i64::from(record.has(Flags::SYN));
        let (end, time_s) = (start + i64::from(record.payload), record.time_s);
        let is_keep_alive = record.payload == 1 && end == self.acked;
        if is_keep_alive || (start - self.sent).abs() > MAX_JUMP {
            return;
        }
        if start < self.sent {
            self.on_old_data(index, start, end.min(self.sent));
        } else if start > self.sent {
            self.open_gap(index, start);
        }
        if end > self.sent {
            let (bytes, is_marked) = ((end - self.sent) as u32, record.has(Flags::MARKED));
            let packet = Packet { sent_s: time_s, bytes, is_marked, ..Packet::default() };
            let first = self.push(index, self.sent, packet);
            self.firsts.push(first);
            self.sent = end;
        }
    }

    fn open_gap(&mut self, index: u32, end: i64) {
        let sent_s =
            self.packets.last().map_or(self.records[index as usize].time_s, |it| it.sent_s);
        let bytes = (end - self.sent) as u32;
        let gap = self.push(
            index,
            self.sent,
            Packet { sent_s, bytes, is_unseen: true, ..Packet::default() },
        );
        self.firsts.push(gap);
        if self.gaps_end <= self.acked {
            self.lone_gap = Some(gap);
        }
        self.gap_bytes += i64::from(bytes);
        (self.gaps_end, self.sent) = (end, end);
    }

    /// The place in `firsts` of the one that holds this byte, or else of the next.
    fn first_at(&self, byte: i64) -> usize {
        self.firsts.partition_point(|&it| self.end_of(it as usize) <= byte)
    }

    /// The latest transmission of this byte, and the end of what it is the latest for.
    fn latest_at(&self, byte: i64) -> Option<(usize, i64)> {
        let repeat = self.repeats.range(..=byte).next_back().map(|it| *it.1 as usize);
        let index = repeat.filter(|&it| self.end_of(it) > byte).or_else(|| {
            let first = *self.firsts.get(self.first_at(byte))? as usize;
            (self.trails[first].start <= byte).then_some(first)
        })?;
        let next = self.repeats.range(byte + 1..).next().map_or(i64::MAX, |it| *it.0);
        Some((index, self.end_of(index).min(next)))
    }

    fn on_old_data(&mut self, index: u32, start: i64, end: i64) {
        let record = &self.records[index as usize];
        let earlier = self.latest_at(start).map(|it| it.0);
        if earlier.is_some_and(|it| self.is_duplicate(record, it, start)) {
            self.counts.duplicates += self.segments(end - start);
            return;
        }
        if let Some(gap) = earlier.filter(|&it| self.packets[it].is_unseen) {
            let shown_by = &self.records[self.trails[gap].record as usize];
            let late_s = record.time_s - shown_by.time_s;
            if self.is_reordered(record, shown_by, late_s) {
                return self.fill(start, end);
            }
            if self.lone_gap.take_if(|lone| *lone as usize == gap).is_some() {
                self.repairs.push((self.packets.len(), late_s));
            }
        }
        self.counts.retransmits += self.segments(end - start);
        let mut at = start.max(self.acked);
        let mut replaces = None;
        // An offload packet may repeat many, but no more than it has segments.
        for _ in 0..=2 * self.segments(end - start) {
            let Some((earlier, until)) = self.latest_at(at).filter(|_| at < end) else { break };
            let until = until.min(end);
            if self.packets[earlier].is_unseen {
                self.fill(at, until);
            }
            if !self.sacked.covers(at, until) {
                let lost = &mut self.packets[earlier];
                lost.lost_bytes = lost.bytes.min(lost.lost_bytes + (until - at) as u32);
                replaces = replaces.or(Some(earlier as u32));
            }
            at = until;
        }
        let (sent_s, bytes) = (record.time_s, (end - start) as u32);
        let repeat =
            self.push(index, start, Packet { sent_s, bytes, is_repeat: true, ..Packet::default() });
        self.trails[repeat as usize].replaces = replaces;
        self.repeats.insert(start, repeat);
    }

    fn fill(&mut self, start: i64, end: i64) {
        self.filled.insert(start, end, |from, to| self.gap_bytes -= to - from);
    }

    /// A sender gives a repeat a new IP id and a later timestamp.
    fn is_duplicate(&self, record: &Record, earlier: usize, start: i64) -> bool {
        let copied = &self.records[self.trails[earlier].record as usize];
        let since_s = record.time_s - copied.time_s;
        let rtt_s = self.ahead_s.zip(self.beyond_s).map(|(ahead, beyond)| ahead + beyond);
        let is_prompt = since_s <= rtt_s.map_or(DUPLICATE_S, |it| it * TOO_SOON);
        let has_stamp = record.has(Flags::STAMPED) && record.stamp == copied.stamp;
        // A router's two interfaces may see one offload packet and its segments.
        let is_part = has_stamp && copied.payload > record.payload && is_prompt;
        let is_copy = (record.id, record.stamp) == (copied.id, copied.stamp)
            && self.trails[earlier].start == start
            && (record.id != 0 || is_prompt || has_stamp && rtt_s.is_some_and(|it| it > 0.01));
        !self.packets[earlier].is_unseen && (is_copy || is_part)
    }

    /// Whether it was sent before the packet that overtook it.
    fn is_reordered(&self, record: &Record, overtaker: &Record, late_s: f64) -> bool {
        let later_by = record.stamp.wrapping_sub(overtaker.stamp) as i32;
        if record.has(Flags::STAMPED) && later_by != 0 {
            return later_by < 0;
        }
        let rtt_s = self.ahead_s.map(|ahead_s| ahead_s + self.beyond_s.unwrap_or(0.0));
        late_s < rtt_s.map_or(DUPLICATE_S, |it| REORDERING * it)
    }

    fn on_ack(&mut self, record: &Record, blocks: &[(u32, u32)]) {
        if record.has(Flags::SYN) && record.has(Flags::STAMPED) {
            self.receivers_syn = Some((record.time_s, record.stamp));
        }
        let acked = self.unwrap(record.ack);
        if !record.has(Flags::ACK) || record.has(Flags::SYN) || (acked - self.sent).abs() > MAX_JUMP
        {
            return;
        }
        let acked = acked.min(self.sent);
        // The last sent of what it newly acknowledges is what drew it.
        let mut newest = None;
        if acked > self.acked {
            newest = self.on_cumulative(acked, record.time_s);
        }
        for (place, &(start, end)) in blocks.iter().enumerate() {
            let (start, end) = (self.unwrap(start), self.unwrap(end).min(self.sent));
            // RFC 2883 §4: the first block may report a needless repeat.
            let second = blocks.get(1).map(|it| (self.unwrap(it.0), self.unwrap(it.1)));
            if place == 0 && (end <= acked || second.is_some_and(|it| it.0 <= start && end <= it.1))
            {
                self.acquit(start);
            } else if start < end && end > self.acked {
                let mut last = None;
                self.sacked.insert(start.max(self.acked), end, |_, to| last = Some(to - 1));
                newest = newest.max(last.and_then(|byte| self.arrival_at(byte, record.time_s)));
            }
        }
        if let Some(index) = newest {
            let packet = &mut self.packets[index];
            if !packet.is_unseen && self.confirmed.is_none_or(|it| it.0 <= index) {
                // RFC 6298 §3: the ACK may be another copy's, so a repeat sets no new least.
                let least_s = self.beyond_s.filter(|_| packet.is_repeat).unwrap_or(0.0);
                let answer_s = record.time_s - packet.sent_s;
                packet.rtt_s =
                    (!packet.is_repeat || answer_s >= least_s).then_some(answer_s as f32);
            }
            // Classic ECN echoes a mark until the sender answers.
            packet.is_marked |= record.has(Flags::MARK_ECHO) && !self.is_marking;
            self.confirmed = Some((index.max(self.confirmed.map_or(0, |it| it.0)), record.time_s));
        }
        self.is_marking = record.has(Flags::MARK_ECHO);
        let Record { time_s, stamp, window, .. } = *record;
        self.acks.push(Ack { time_s, acked: self.acked, stamp, window });
    }

    fn on_cumulative(&mut self, acked: i64, time_s: f64) -> Option<usize> {
        let from = std::mem::replace(&mut self.acked, acked);
        while self.firsts.get(self.oldest).is_some_and(|&it| self.end_of(it as usize) < acked) {
            self.oldest += 1;
        }
        let first = self.firsts.get(self.oldest).map(|&it| it as usize);
        let is_news = !self.sacked.covers(acked - 1, acked);
        let mut newest = first.filter(|&it| is_news && self.trails[it].start < acked);
        if self.repeats.last_key_value().is_some_and(|it| self.end_of(*it.1 as usize) > from) {
            let repeated: Vec<i64> = self.repeats.range(from..acked).map(|it| *it.0).collect();
            for start in repeated {
                if !self.sacked.covers(start, start + 1) {
                    newest = newest.max(self.arrival_at(start, time_s));
                }
            }
        }
        if !self.sacked.is_empty() {
            self.sacked.forget(acked);
        }
        newest
    }

    /// The transmission of this byte that an ACK at this time is for.
    fn arrival_at(&mut self, byte: i64, time_s: f64) -> Option<usize> {
        let (latest, _) = self.latest_at(byte)?;
        let since_s = time_s - self.packets[latest].sent_s;
        if self.packets[latest].is_repeat && self.beyond_s.is_some_and(|it| since_s < TOO_SOON * it)
        {
            let earlier = self.trails[latest].replaces.map(|it| it as usize);
            if earlier.is_none_or(|it| !self.packets[it].is_unseen) {
                self.acquit(byte);
                return earlier;
            }
        }
        Some(latest)
    }

    /// The repeat that starts here was needless.
    fn acquit(&mut self, start: i64) {
        let Some(&repeat) = self.repeats.get(&start) else { return };
        if let Some(earlier) = self.trails[repeat as usize].replaces.take() {
            let bytes = self.packets[repeat as usize].bytes;
            let earlier = &mut self.packets[earlier as usize];
            earlier.lost_bytes = earlier.lost_bytes.saturating_sub(bytes);
        }
    }

    fn count_losses(&mut self) {
        // A gap that is still open at the end was lost, or may yet be found to be.
        for place in self.oldest..self.firsts.len() {
            let index = self.firsts[place] as usize;
            let (start, end) = (self.trails[index].start, self.end_of(index));
            if self.packets[index].is_unseen && end > self.acked && !self.acks.is_empty() {
                self.fill(start, end);
                if !self.sacked.covers(start, end) && self.sacked.covers(end, end + 1) {
                    self.packets[index].lost_bytes = self.packets[index].bytes;
                }
            }
        }
        let lost = self.packets.iter().filter(|it| it.lost_bytes > 0);
        self.counts.lost = lost.map(|it| self.segments(it.lost_bytes.into())).sum();
        self.counts.marks = self.packets.iter().filter(|it| it.is_marked).count() as u64;
        self.counts.missed = self.segments(self.gap_bytes.max(0));
    }
}
