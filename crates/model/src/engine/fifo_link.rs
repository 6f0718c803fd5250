//! A constant rate behind a drop-tail buffer: a plain line, the core link, a port or a peak rate.
//!
//! Nothing can overtake or remove a packet here, so its departure is known as soon as its arrival
//! is, and the FIFO link needs no events. It may hear of an arrival long before it happens.

use std::collections::VecDeque;

use super::meter::{Counts, Reading, Usage};
use super::prefetch::prefetch;
use super::transmit_log::{Passage, Standing, TransmitLog};
use super::{DropCause, LinkId, Watcher};
use crate::buffer::{Limit, Queued};
use crate::framing::{Framer, Framing};
use crate::packet::Packet;
use crate::random::Random;
use crate::settings::Line;
use crate::units::{ByteClock, Span, Time};

/// What the last packet of a kind cost. The next is nearly always the same size.
#[derive(Clone, Copy, Default)]
struct Cost {
    size: u16,
    /// The same, unless the link loses packets at random.
    routine_size: u16,
    wire_bytes: u32,
    time: Span,
}

/// What [`FifoLink::offer_routine`] needs comes first, so that it takes few cache lines.
#[repr(C)]
pub struct FifoLink {
    log: TransmitLog,
    /// Other packets first, then pure ACKs.
    costs: [Cost; 2],
    free_at: Time,
    /// A queue of this length is no new peak and fits the buffer, so it needs no look.
    safe_length: u64,
    /// In a [`Duplex`](super::Duplex): its entry in its leg.
    pub in_lane: (usize, Span),
    loss: Option<Box<(f64, Random)>>,
    link: LinkId,
    framer: Framer,
    clock: ByteClock,
    limit: Limit,
    /// The number of the packet that was being sent when the queue was last looked at.
    head: u64,
    /// Each time that the queue grows longer than it has been since `since`, and its length then.
    /// Of those that have passed, only the last is kept.
    peaks: VecDeque<(Time, u64)>,
    largest_wire_bytes: u32,
    counts: Counts,
    since: Time,
    before: Standing,
}

impl FifoLink {
    pub fn new(link: LinkId, line: &Line, framing: &Framing, random: Random) -> Self {
        Self {
            link,
            framer: framing.framer(),
            clock: ByteClock::new(framing.usable(line.rate)),
            limit: Limit::new(line.buffer, line.rate),
            loss: (line.loss.0 > 0.0).then(|| Box::new((line.loss.0, random))),
            costs: Default::default(),
            free_at: Time::ZERO,
            log: TransmitLog::new(),
            head: 0,
            peaks: [(Time::ZERO, 0)].into(),
            largest_wire_bytes: 1,
            safe_length: 0,
            in_lane: (0, Span::ZERO),
            counts: Counts::default(),
            since: Time::ZERO,
            before: Standing::default(),
        }
    }

    pub fn link(&self) -> LinkId {
        self.link
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        prefetch(&self.log);
        prefetch(&self.safe_length);
    }

    #[inline(always)]
    pub fn prefetch_log(&self, packets: usize) {
        self.log.prefetch(self.safe_length, packets);
    }

    /// As [`FifoLink::offer`] with no watcher, if the packet is sure to cross and sets no record.
    #[inline(always)]
    pub fn offer_routine(
        &mut self,
        now: Time,
        arrives: Time,
        size: u16,
        is_ack: bool,
    ) -> Option<Time> {
        if self.costs[usize::from(is_ack)].routine_size != size || self.log.is_full(now) {
            None
        } else if self.free_at <= arrives {
            Some(self.take(arrives, arrives, is_ack))
        } else if self.log.holds_over(self.safe_length, arrives) {
            None
        } else {
            Some(self.take(arrives, self.free_at, is_ack))
        }
    }

    /// Gives the time at which a packet that `arrives` then has crossed, or when and why it is
    /// dropped. Arrivals come in order, and none before `now`.
    #[inline]
    pub fn offer(
        &mut self,
        now: Time,
        arrives: Time,
        packet: &Packet,
        watcher: &mut impl Watcher,
    ) -> Result<Time, (Time, DropCause)> {
        let is_ack = packet.only_acknowledges();
        let wire_bytes = self.wire_bytes(is_ack, packet.size);
        if self.log.is_full(now) {
            self.log.grow();
        }
        self.drain_until(arrives, watcher);
        if self.free_at > arrives {
            let mut backlog = self.log.behind(self.head);
            if !self.limit.admits(backlog, wire_bytes) {
                return Err((arrives, DropCause::Overflow));
            }
            backlog.packets += 1;
            backlog.wire_bytes += u64::from(wire_bytes);
            self.note_length(now, arrives, backlog.packets);
            watcher.on_backlog(arrives, self.link, backlog);
        }
        let item = Queued { packet: *packet, arrived: arrives, wire_bytes };
        watcher.on_transmit(self.free_at.max(arrives), self.link, &item);
        let ends = self.take(arrives, self.free_at.max(arrives), is_ack);
        let lost = self.loss.as_deref_mut().is_some_and(|(share, random)| random.chance(*share));
        if lost { Err((ends, DropCause::Loss)) } else { Ok(ends) }
    }

    #[inline(always)]
    fn take(&mut self, arrives: Time, starts: Time, is_ack: bool) -> Time {
        let Cost { wire_bytes, time, .. } = self.costs[usize::from(is_ack)];
        let ends = starts + time;
        self.free_at = ends;
        self.log.push(Passage { arrives, ends, wire_bytes, is_ack });
        self.log.add_wait(is_ack, Span(starts.0 - arrives.0));
        ends
    }

    #[inline]
    fn wire_bytes(&mut self, is_ack: bool, size: u16) -> u32 {
        let cost = &mut self.costs[usize::from(is_ack)];
        if cost.size != size {
            let wire_bytes = self.framer.wire_bytes(size.into());
            let routine_size = if self.loss.is_none() { size } else { 0 };
            *cost = Cost { size, routine_size, wire_bytes, time: self.clock.time_for(wire_bytes) };
            if wire_bytes > self.largest_wire_bytes {
                self.largest_wire_bytes = wire_bytes;
                self.work_out_safe_length();
            }
        }
        self.costs[usize::from(is_ack)].wire_bytes
    }

    fn work_out_safe_length(&mut self) {
        self.safe_length = self.peak().min(self.limit.packets_of(self.largest_wire_bytes));
    }

    /// Takes the packets that start by `time` out of the queue.
    #[inline(always)]
    pub fn drain_until(&mut self, time: Time, watcher: &mut impl Watcher) {
        self.head = self.head.max(self.log.oldest());
        while self.head < self.log.next() {
            let ends = self.log.ends(self.head);
            if ends > time {
                break;
            }
            self.head += 1;
            if self.head < self.log.next() && self.log.arrives(self.head) < ends {
                watcher.on_backlog(ends, self.link, self.log.behind(self.head));
            }
        }
    }

    #[inline]
    fn peak(&self) -> u64 {
        self.peaks.back().map_or(0, |&(_, length)| length)
    }

    #[inline]
    fn note_length(&mut self, now: Time, time: Time, length: u64) {
        if length > self.peak() {
            self.peaks.push_back((time, length));
            while self.peaks.get(1).is_some_and(|&(time, _)| time <= now) {
                self.peaks.pop_front();
            }
            self.work_out_safe_length();
        }
    }

    /// A drop that `offer` foretold has happened.
    pub fn count_drop(&mut self, cause: DropCause) -> LinkId {
        self.counts.discard(cause);
        self.link
    }

    pub fn restart_usage(&mut self, now: Time) {
        (self.since, self.before) = (now, self.log.standing(now));
        self.peaks = [(now, self.before.waiting)].into();
        self.work_out_safe_length();
        let unfinished: Vec<Passage> = self.log.unfinished(now).collect();
        for (place, passage) in unfinished.iter().enumerate().filter(|(_, it)| it.arrives > now) {
            let gone = unfinished[..place].partition_point(|it| it.ends <= passage.arrives);
            self.note_length(now, passage.arrives, (place - gone) as u64);
        }
    }

    pub fn read(&self, now: Time) -> Reading {
        let Standing { kinds, sending, waiting, waiting_picos } = self.log.standing(now);
        let (mut counts, started) = (self.counts, (kinds[0] + kinds[1]).started);
        counts.offered = started + waiting + counts.discarded(DropCause::Overflow);
        counts.sent = started - u64::from(sending) - counts.discarded(DropCause::Loss);
        let kinds = [0, 1].map(|kind| kinds[kind] - self.before.kinds[kind]);
        // Little's law: the area under the queue's length is the sum of the waits.
        let queue_integral =
            (kinds[0] + kinds[1]).waited_picos + waiting_picos - self.before.waiting_picos;
        let peak = self.peaks.iter().rfind(|&&(time, _)| time <= now);
        let queue_max = peak.map_or(0, |&(_, length)| length);
        let usage = Usage { since: self.since, queue_integral, queue_max, kinds };
        Reading { counts, usage, held: waiting + u64::from(sending) }
    }
}
