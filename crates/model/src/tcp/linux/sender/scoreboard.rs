//! The fate of each segment that is not yet acknowledged in order, and RACK (RFC 8985 §6).
//!
//! No operation walks the window: each segment is visited a bounded number of times for each
//! time that it is sent.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::ops::Range;

use crate::units::{Span, Time};

#[derive(Debug, Default)]
pub struct Scoreboard {
    /// SND.UNA, and the number of `segments[0]`.
    first: u64,
    segments: VecDeque<Segment>,
    /// RFC 6675's `pipe`.
    in_flight: u32,
    sacked: u32,
    /// Lost and not yet sent again.
    lost: u32,
    /// Found lost and not yet delivered, whether sent again or not.
    missing: u32,
    /// The numbers of the lost segments, among some that have since been delivered.
    repairs: BinaryHeap<Reverse<u64>>,
    /// First transmissions left in order of number. Those before this have been judged.
    next_to_judge: u64,
    retransmissions: VecDeque<Transmission>,
    /// RACK.segment and RACK.rtt: the last sent of those delivered.
    newest_delivered: Transmission,
    newest_rtt: Span,
    /// RACK.fack.
    highest_delivered: u64,
    reordering_seen: bool,
}

#[derive(Clone, Copy, Debug)]
struct Segment {
    sent_at: Time,
    fate: Fate,
    retransmitted: bool,
    missing: bool,
    ends_burst: bool,
    /// Once SACKed: so many segments from this one on are SACKed.
    sacked_run: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fate {
    InFlight,
    Lost,
    Sacked,
}

/// Ordered as they were sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Transmission {
    pub at: Time,
    pub number: u64,
}

/// What one ACK has delivered.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    now: Time,
    /// A retransmission sent after this cannot be what arrived (RFC 8985 §6.2, step 2).
    pub horizon: Time,
    pub delivered: u32,
    pub bursts_ended: u32,
    /// When the first and last of them were sent, among those that were sent only once.
    pub originals: Option<(Time, Time)>,
    pub newest: Option<Transmission>,
    /// The cumulative ACK covers a retransmission.
    pub repaired: bool,
}

impl Tally {
    #[inline]
    pub fn new(now: Time, horizon: Time) -> Self {
        let (originals, newest) = (None, None);
        Self { now, horizon, delivered: 0, bursts_ended: 0, originals, newest, repaired: false }
    }
}

impl Scoreboard {
    #[inline]
    pub fn unacked(&self) -> u64 {
        self.first
    }

    #[inline]
    pub fn next(&self) -> u64 {
        self.first + self.segments.len() as u64
    }

    #[inline]
    pub fn outstanding(&self) -> u32 {
        self.segments.len() as u32
    }

    #[inline]
    pub fn in_flight(&self) -> u32 {
        self.in_flight
    }

    #[inline]
    pub fn sacked(&self) -> u32 {
        self.sacked
    }

    #[inline]
    pub fn lost(&self) -> u32 {
        self.lost
    }

    pub fn missing(&self) -> u32 {
        self.missing
    }

    pub fn reordering_seen(&self) -> bool {
        self.reordering_seen
    }

    /// Whether a retransmission was still under way when losses were last looked for.
    pub fn awaits_retransmission(&self) -> bool {
        !self.retransmissions.is_empty()
    }

    /// When the first outstanding segment was last sent.
    #[inline]
    pub fn head_sent_at(&self) -> Option<Time> {
        self.segments.front().map(|segment| segment.sent_at)
    }

    /// See [`Sender::outlying`](crate::tcp::Sender::outlying).
    #[inline]
    pub fn ends(&self) -> [Option<&dyn std::fmt::Debug>; 2] {
        [self.segments.front(), self.segments.back()].map(|end| end.map(|it| it as _))
    }

    #[inline]
    fn get(&mut self, number: u64) -> Option<&mut Segment> {
        self.segments.get_mut(number.wrapping_sub(self.first) as usize)
    }

    #[inline]
    pub fn on_sent(&mut self, now: Time, burst: u32) {
        self.in_flight += burst;
        for left in (0..burst).rev() {
            self.segments.push_back(Segment {
                sent_at: now,
                fate: Fate::InFlight,
                retransmitted: false,
                missing: false,
                ends_burst: left == 0,
                sacked_run: 0,
            });
        }
    }

    /// The lowest lost segment.
    pub fn next_repair(&mut self) -> Option<u64> {
        while let Some(&Reverse(number)) = self.repairs.peek() {
            if self.get(number).is_some_and(|segment| segment.fate == Fate::Lost) {
                return Some(number);
            }
            self.repairs.pop();
        }
        None
    }

    pub fn on_retransmitted(&mut self, now: Time, number: u64) {
        let Some(segment) = self.get(number) else { return };
        (segment.sent_at, segment.retransmitted) = (now, true);
        if segment.fate == Fate::Lost {
            segment.fate = Fate::InFlight;
            self.lost -= 1;
            self.in_flight += 1;
        }
        self.retransmissions.push_back(Transmission { at: now, number });
    }

    /// The short way through an ACK of `count` segments, if all were sent once and none is missing.
    #[inline(always)]
    pub fn acknowledge_intact(&mut self, now: Time, count: u32) -> Option<Tally> {
        if count == 0 || self.in_flight != self.outstanding() || !self.retransmissions.is_empty() {
            return None;
        }
        let mut tally = Tally::new(now, now);
        let first = self.head_sent_at()?;
        let mut at = first;
        while tally.delivered < count
            && let Some(segment) = self.segments.pop_front()
        {
            tally.delivered += 1;
            tally.bursts_ended += u32::from(segment.ends_burst);
            at = segment.sent_at;
        }
        self.first += u64::from(tally.delivered);
        self.in_flight -= tally.delivered;
        let newest = Transmission { at, number: self.first - 1 };
        (self.newest_delivered, self.newest_rtt) = (newest, now - at);
        Some(Tally { originals: Some((first, at)), newest: Some(newest), ..tally })
    }

    /// Takes in the cumulative ACK of `count` segments.
    #[inline]
    pub fn acknowledge(&mut self, count: u32, tally: &mut Tally) {
        for _ in 0..count {
            let Some(segment) = self.segments.pop_front() else { break };
            tally.repaired |= segment.retransmitted;
            if segment.fate == Fate::Sacked {
                self.sacked -= 1;
            } else {
                self.deliver(self.first, segment, tally);
            }
            self.first += 1;
        }
    }

    pub fn sack(&mut self, block: Range<u64>, tally: &mut Tally) {
        let start = block.start.max(self.first);
        let mut number = start;
        while number < block.end
            && let Some(segment) = self.get(number)
        {
            if segment.fate != Fate::Sacked {
                let before = *segment;
                (segment.fate, segment.sacked_run) = (Fate::Sacked, 1);
                self.sacked += 1;
                self.deliver(number, before, tally);
                number += 1;
            } else {
                number += u64::from(segment.sacked_run);
            }
        }
        // The next ACK repeats this block, and jumps over it in one step.
        if number > start
            && let Some(segment) = self.get(start)
        {
            segment.sacked_run = (number - start) as u32;
        }
    }

    #[inline]
    fn deliver(&mut self, number: u64, segment: Segment, tally: &mut Tally) {
        match segment.fate {
            Fate::Lost => self.lost -= 1,
            _ => self.in_flight -= 1,
        }
        self.missing -= u32::from(segment.missing);
        tally.delivered += 1;
        tally.bursts_ended += u32::from(segment.ends_burst);
        let at = segment.sent_at;
        if !segment.retransmitted {
            self.reordering_seen |= number < self.highest_delivered;
            let (first, last) = tally.originals.unwrap_or((at, at));
            tally.originals = Some((first.min(at), last.max(at)));
        } else if at > tally.horizon {
            return;
        }
        tally.newest = tally.newest.max(Some(Transmission { at, number }));
    }

    /// Closes the account of one ACK.
    #[inline]
    pub fn conclude(&mut self, tally: &Tally) {
        if let Some(newest) = tally.newest {
            self.newest_rtt = tally.now - newest.at;
            self.newest_delivered = self.newest_delivered.max(newest);
            self.highest_delivered = self.highest_delivered.max(newest.number);
        }
    }

    /// RFC 8985 §6.2, step 5. Gives the number newly lost, and when to look again.
    pub fn detect_losses(&mut self, now: Time, reordering_window: Span) -> (u32, Time) {
        self.judge(now, self.newest_rtt + reordering_window, self.newest_delivered)
    }

    /// RFC 8985 §6.3: the first segment is lost, and so is any that is overdue.
    pub fn on_timeout(&mut self, now: Time, reordering_window: Span) -> u32 {
        let head = u32::from(self.mark_lost(self.first));
        let everything = Transmission { at: Time::NEVER, number: 0 };
        head + self.judge(now, self.newest_rtt + reordering_window, everything).0
    }

    /// Marks what was sent before `limit` and has had `patience` to arrive.
    fn judge(&mut self, now: Time, patience: Span, limit: Transmission) -> (u32, Time) {
        let mut lost = 0;
        let mut again = Time::NEVER;
        let mut is_overdue = |sent: Transmission| {
            let due = sent.at + patience;
            if sent < limit && due > now {
                again = again.min(due);
            }
            sent < limit && due <= now
        };
        let mut number = self.next_to_judge.max(self.first);
        while let Some(&mut segment) = self.get(number) {
            if segment.fate == Fate::InFlight && !segment.retransmitted {
                if !is_overdue(Transmission { at: segment.sent_at, number }) {
                    break;
                }
                lost += u32::from(self.mark_lost(number));
            }
            number += 1;
        }
        self.next_to_judge = number;
        while let Some(&sent) = self.retransmissions.front() {
            let awaited = |segment: &mut Segment| {
                segment.fate == Fate::InFlight && segment.sent_at == sent.at
            };
            if self.get(sent.number).is_some_and(awaited) {
                if !is_overdue(sent) {
                    break;
                }
                lost += u32::from(self.mark_lost(sent.number));
            }
            self.retransmissions.pop_front();
        }
        (lost, again)
    }

    fn mark_lost(&mut self, number: u64) -> bool {
        let Some(segment) = self.get(number).filter(|segment| segment.fate == Fate::InFlight)
        else {
            return false;
        };
        segment.fate = Fate::Lost;
        let is_news = !std::mem::replace(&mut segment.missing, true);
        self.missing += u32::from(is_news);
        self.in_flight -= 1;
        self.lost += 1;
        self.repairs.push(Reverse(number));
        true
    }

    /// Puts `count` segments in the place of those outstanding. All are to be sent, and none counts
    /// as missing.
    pub fn start_over(&mut self, count: u32) {
        let segment = Segment {
            sent_at: self.head_sent_at().unwrap_or_default(),
            fate: Fate::Lost,
            retransmitted: true,
            missing: false,
            ends_burst: false,
            sacked_run: 0,
        };
        self.segments = vec![segment; count as usize].into();
        self.repairs = (self.first..self.next()).map(Reverse).collect();
        self.retransmissions.clear();
        (self.in_flight, self.sacked, self.lost, self.missing) = (0, 0, count, 0);
    }

    /// Takes back the verdict on the lost segments, which RACK may then judge again.
    pub fn unmark_losses(&mut self) {
        for Reverse(number) in std::mem::take(&mut self.repairs) {
            let Some(segment) = self.get(number).filter(|segment| segment.fate == Fate::Lost)
            else {
                continue;
            };
            (segment.fate, segment.missing) = (Fate::InFlight, false);
            if segment.retransmitted {
                let at = segment.sent_at;
                self.retransmissions.push_back(Transmission { at, number });
            }
            self.next_to_judge = self.next_to_judge.min(number);
        }
        self.retransmissions.make_contiguous().sort_unstable();
        for Transmission { number, .. } in &self.retransmissions {
            let index = number.wrapping_sub(self.first) as usize;
            self.segments.get_mut(index).into_iter().for_each(|segment| segment.missing = false);
        }
        self.missing = 0;
        self.in_flight += std::mem::take(&mut self.lost);
    }
}
