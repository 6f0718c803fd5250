//! A line's drop-tail queue on a shared medium. It holds notes of packets, and not the packets.
//!
//! It hears of arrivals ahead of the medium's clock, and admits them when the medium next looks.

use crate::buffer::{Backlog, Limit};
use crate::cold::seldom;
use crate::engine::prefetch::prefetch_beyond;
use crate::engine::{Counts, DropCause, LinkId, Reading, Usage};
use crate::framing::Framer;
use crate::settings::Line;
use crate::units::Time;

/// How many places ahead notes are fetched: the medium comes to too many ports in turn for the
/// processor to follow.
pub const AHEAD: usize = 6;

/// A time, and a side of the medium's own events at that time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(pub u64);

impl Moment {
    pub const NEVER: Self = Self(u64::MAX);

    /// `time` is less than 106 days.
    #[inline(always)]
    pub fn new(time: Time, is_after_medium: bool) -> Self {
        Self(time.0 << 1 | u64::from(is_after_medium))
    }

    #[inline(always)]
    pub fn time(self) -> Time {
        Time(self.0 >> 1)
    }
}

#[derive(Clone, Copy)]
pub struct Note {
    /// Of its arrival, and once it has crossed, of that.
    pub moment: Moment,
    pub wire_bytes: u32,
    pub is_ack: bool,
}

/// What the medium needs for each packet comes first.
#[repr(C)]
pub struct Port {
    /// Of packets that the network has been told of, that have crossed, that is being sent, that
    /// wait, a gap for those dropped, and of packets to come. It is on loan in the network's turn.
    pub notes: Vec<Note>,
    /// Where those that wait start and end, and where those to come start.
    head: usize,
    tail: usize,
    next: usize,
    wire_bytes: u64,
    limit: Limit,
    /// A queue of this length is no new peak and fits the buffer.
    safe_length: usize,
    usage: Usage,
    is_sending: bool,
    /// Where those start that the network has yet to be told of.
    untold: usize,
    /// The places and times of those in the gap.
    dropped: Vec<(usize, Time)>,
    counts: Counts,
    /// What the packets that waited at the start of `usage` had waited by then.
    waited_before: u128,
    link: LinkId,
    framer: Framer,
}

impl Port {
    pub fn new(link: LinkId, line: &Line, framer: Framer) -> Self {
        Self {
            notes: Vec::new(),
            head: 0,
            tail: 0,
            next: 0,
            wire_bytes: 0,
            limit: Limit::new(line.buffer, line.rate),
            safe_length: 0,
            usage: Usage::default(),
            is_sending: false,
            untold: 0,
            dropped: Vec::new(),
            counts: Counts::default(),
            waited_before: 0,
            link,
            framer,
        }
    }

    pub fn link(&self) -> LinkId {
        self.link
    }

    pub fn framer(&self) -> Framer {
        self.framer
    }

    #[inline(always)]
    pub fn backlog(&self) -> Backlog {
        Backlog { packets: (self.tail - self.head) as u64, wire_bytes: self.wire_bytes }
    }

    #[inline(always)]
    fn next_arrival(&self) -> Moment {
        self.notes.get(self.next).map_or(Moment::NEVER, |note| note.moment)
    }

    /// The arrival that the medium must hear of: one at an empty queue.
    #[inline(always)]
    pub fn wakes_at(&self) -> Moment {
        if self.head == self.tail { self.next_arrival() } else { Moment::NEVER }
    }

    #[inline(always)]
    pub fn admit_before(&mut self, moment: Moment) {
        if self.next_arrival() < moment {
            self.admit(|note| note.moment < moment);
        }
    }

    /// Whether a frame can be taken with no look at what has arrived: another waits behind it, and
    /// even all that is to come would set no record.
    #[inline(always)]
    pub fn may_admit_late(&self) -> bool {
        self.tail - self.head > 1 && self.notes.len() - self.head <= self.safe_length
    }

    /// Ends the loan of `notes`, of which none has more than `largest` wire bytes.
    #[inline]
    pub fn take_back(&mut self, (notes, largest): (Vec<Note>, u32)) {
        self.notes = notes;
        self.safe_length = self.usage.queue_max.min(self.limit.packets_of(largest.max(1))) as usize;
    }

    /// Queues the next arrival or drops it, and so those after it while they `have_come`.
    #[inline(always)]
    pub fn admit(&mut self, have_come: impl Fn(&Note) -> bool) {
        let (mut backlog, mut next, notes) = (self.backlog(), self.next, &mut self.notes[..]);
        loop {
            let note = notes[next];
            prefetch_beyond(&notes[next], AHEAD);
            if self.limit.admits(backlog, note.wire_bytes) {
                notes[self.head + backlog.packets as usize] = note;
                backlog.packets += 1;
                backlog.wire_bytes += u64::from(note.wire_bytes);
            } else {
                seldom();
                self.counts.discard(DropCause::Overflow);
                self.dropped.push((next, note.moment.time()));
            }
            next += 1;
            if !notes.get(next).is_some_and(&have_come) {
                break;
            }
        }
        (self.tail, self.next) = (self.head + backlog.packets as usize, next);
        self.wire_bytes = backlog.wire_bytes;
        self.usage.queue_max = self.usage.queue_max.max(backlog.packets);
    }

    /// As [`Ports::take`](crate::medium::Ports::take).
    #[inline(always)]
    pub fn take(&mut self, now: Time) -> Option<u32> {
        if self.head == self.tail {
            return None;
        }
        let note = &self.notes[self.head];
        prefetch_beyond(note, AHEAD);
        (self.head, self.is_sending) = (self.head + 1, true);
        self.wire_bytes -= u64::from(note.wire_bytes);
        let kind = &mut self.usage.kinds[usize::from(note.is_ack)];
        kind.started += 1;
        kind.waited_picos += u128::from(now.0 - note.moment.time().0);
        Some(note.wire_bytes)
    }

    /// The frame's last byte has crossed.
    #[inline(always)]
    pub fn finish(&mut self, now: Time, used_bytes: u32) {
        let note = &mut self.notes[self.head - 1];
        (note.moment, self.is_sending) = (Moment::new(now, false), false);
        self.usage.kinds[usize::from(note.is_ack)].wire_bytes += u64::from(used_bytes);
    }

    /// The drops since the last [`Port::forget_told`]: when, and how far from the last note's end.
    pub fn dropped(&self) -> impl Iterator<Item = (usize, Time)> {
        self.dropped.iter().map(|&(place, time)| (self.notes.len() - place, time))
    }

    /// The packets that have crossed, since then too.
    pub fn crossed(&self) -> &[Note] {
        &self.notes[self.untold..self.head - usize::from(self.is_sending)]
    }

    /// The packets in the network's pipe that have no time yet, once those dropped are out.
    pub fn undated(&self) -> usize {
        self.notes.len() - self.untold - (self.next - self.tail)
    }

    pub fn forget_told(&mut self) {
        let crossed = self.crossed().len();
        self.counts.sent += crossed as u64;
        self.untold += crossed;
        if !self.dropped.is_empty() {
            self.dropped.clear();
            self.notes.drain(self.tail..self.next);
            self.next = self.tail;
        }
        if self.untold > self.notes.len() / 2 {
            let gone = std::mem::take(&mut self.untold);
            self.notes.drain(..gone);
            [self.head, self.tail, self.next] =
                [self.head, self.tail, self.next].map(|place| place - gone);
        }
    }

    fn waited_so_far(&self, now: Time) -> u128 {
        let waiting = self.notes[self.head..self.tail].iter();
        waiting.map(|note| u128::from((now - note.moment.time()).0)).sum()
    }

    pub fn restart_usage(&mut self, now: Time) {
        self.usage = Usage { since: now, queue_max: self.backlog().packets, ..Usage::default() };
        (self.waited_before, self.safe_length) = (self.waited_so_far(now), 0);
    }

    pub fn read(&self, now: Time) -> Reading {
        let (mut counts, mut usage) = (self.counts, self.usage);
        let held = self.backlog().packets + u64::from(self.is_sending);
        counts.offered = counts.sent + held + counts.discarded(DropCause::Overflow);
        // Little's law: the area under the queue's length is the sum of the waits.
        let waited = (usage.kinds[0] + usage.kinds[1]).waited_picos + self.waited_so_far(now);
        usage.queue_integral = waited - self.waited_before;
        Reading { counts, usage, held }
    }
}
