//! The packets that a FIFO link has taken: totals of all, and the times of the latest.
//!
//! A FIFO link hears of packets before they arrive, so the totals run ahead of the clock. What
//! held at an instant is the totals less the packets that were still to start.

use super::meter::KindUsage;
use super::prefetch::{prefetch_beyond, prefetch_ring};
use crate::buffer::Backlog;
use crate::units::{Span, Time};

/// How many places ahead the ring is fetched.
const AHEAD: usize = 32;

/// A packet starts when it arrives, or else when the one before it ends.
#[derive(Clone, Copy, Default)]
pub struct Passage {
    pub arrives: Time,
    pub ends: Time,
    pub wire_bytes: u32,
    pub is_ack: bool,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    arrives: Time,
    ends: Time,
    /// Twice the wire bytes of all packets before it, and one more if it is an ACK.
    mark: u64,
}

/// Packets are numbered from 0, in the order they arrive.
#[repr(C)]
pub struct TransmitLog {
    /// A ring, whose length is a power of two. It holds every passage that has not ended.
    latest: Box<[Entry]>,
    next: u64,
    ack_bytes: u64,
    /// Other packets first, then pure ACKs.
    waited_picos: [u128; 2],
    acks: u64,
    /// Twice the wire bytes of all packets.
    mark: u64,
}

/// How a link stood at one instant.
#[derive(Clone, Copy, Default)]
pub struct Standing {
    /// The packets that had started: others first, then pure ACKs.
    pub kinds: [KindUsage; 2],
    pub sending: bool,
    pub waiting: u64,
    /// The sum of the waiting packets' waits so far.
    pub waiting_picos: u128,
}

impl Passage {
    fn usage(self, waited: Span) -> KindUsage {
        KindUsage { started: 1, waited_picos: waited.0.into(), wire_bytes: self.wire_bytes.into() }
    }
}

impl TransmitLog {
    pub fn new() -> Self {
        let latest = vec![Entry::default(); 4].into();
        Self { latest, next: 0, mark: 0, waited_picos: [0; 2], acks: 0, ack_bytes: 0 }
    }

    /// The number of the next packet.
    #[inline(always)]
    pub fn next(&self) -> u64 {
        self.next
    }

    /// The number of the earliest packet that is still in the ring.
    #[inline]
    pub fn oldest(&self) -> u64 {
        self.next().saturating_sub(self.latest.len() as u64)
    }

    #[inline(always)]
    fn place(&self, number: u64) -> usize {
        number as usize & (self.latest.len() - 1)
    }

    /// For a number outside the ring, some other entry or a blank one.
    #[inline(always)]
    fn entry(&self, number: u64) -> &Entry {
        &self.latest[self.place(number)]
    }

    #[inline(always)]
    pub fn arrives(&self, number: u64) -> Time {
        self.entry(number).arrives
    }

    #[inline(always)]
    pub fn ends(&self, number: u64) -> Time {
        self.entry(number).ends
    }

    /// The wire bytes of the packets before this one.
    #[inline]
    fn bytes_before(&self, number: u64) -> u64 {
        if number == self.next { self.mark / 2 } else { self.entry(number).mark / 2 }
    }

    fn get(&self, number: u64) -> Passage {
        let Entry { arrives, ends, mark } = *self.entry(number);
        let wire_bytes = (self.bytes_before(number + 1) - mark / 2) as u32;
        Passage { arrives, ends, wire_bytes, is_ack: mark % 2 == 1 }
    }

    /// Whether more than `packets` are still there at `time`. That must be fewer than the ring holds.
    #[inline(always)]
    pub fn holds_over(&self, packets: u64, time: Time) -> bool {
        let entry = self.entry(self.next().wrapping_sub(packets + 1));
        prefetch_beyond(entry, AHEAD);
        entry.ends > time
    }

    /// Starts to fetch what so many packets will need, if they ask whether it holds over `held`.
    #[inline(always)]
    pub fn prefetch(&self, held: u64, packets: usize) {
        for number in [self.next().wrapping_sub(held + 1), self.next()] {
            prefetch_ring(&self.latest, number as usize, packets);
        }
    }

    #[inline(always)]
    pub fn is_full(&self, now: Time) -> bool {
        self.ends(self.next()) > now
    }

    #[cold]
    pub fn grow(&mut self) {
        let (first, held) = (self.next(), self.latest.len() as u64);
        // In a ring that is repeated, each entry stands at its new place too.
        self.latest = self.latest.repeat(2).into();
        (first..first + held).for_each(|free| self.latest[self.place(free)] = Entry::default());
    }

    /// The ring must not be full.
    #[inline(always)]
    pub fn push(&mut self, Passage { arrives, ends, wire_bytes, is_ack }: Passage) {
        let mark = self.mark + u64::from(is_ack);
        let entry = &mut self.latest[self.place(self.next)];
        *entry = Entry { arrives, ends, mark };
        prefetch_beyond(entry, AHEAD);
        self.next += 1;
        self.mark += 2 * u64::from(wire_bytes);
        if is_ack {
            self.acks += 1;
            self.ack_bytes += u64::from(wire_bytes);
        }
    }

    #[inline(always)]
    pub fn add_wait(&mut self, is_ack: bool, waited: Span) {
        self.waited_picos[usize::from(is_ack)] += u128::from(waited.0);
    }

    /// What waits while the packet with this number is being sent.
    #[inline]
    pub fn behind(&self, number: u64) -> Backlog {
        if number == self.next() {
            return Backlog::default();
        }
        let wire_bytes = self.mark / 2 - self.bytes_before(number + 1);
        Backlog { packets: self.next() - number - 1, wire_bytes }
    }

    pub fn unfinished(&self, now: Time) -> impl Iterator<Item = Passage> {
        (self.oldest()..self.next())
            .filter(move |&number| self.ends(number) > now)
            .map(|number| self.get(number))
    }

    pub fn standing(&self, now: Time) -> Standing {
        let [others, acks] = self.waited_picos;
        let kinds = [
            KindUsage {
                started: self.next - self.acks,
                waited_picos: others,
                wire_bytes: self.mark / 2 - self.ack_bytes,
            },
            KindUsage { started: self.acks, waited_picos: acks, wire_bytes: self.ack_bytes },
        ];
        let (mut standing, mut free) = (Standing { kinds, ..Standing::default() }, Time::ZERO);
        for passage in self.unfinished(now) {
            let starts = std::mem::replace(&mut free, passage.ends).max(passage.arrives);
            if starts <= now {
                standing.sending = true;
                continue;
            }
            let kind = &mut standing.kinds[usize::from(passage.is_ack)];
            *kind = *kind - passage.usage(starts - passage.arrives);
            standing.waiting += u64::from(passage.arrives <= now);
            standing.waiting_picos += u128::from((now - passage.arrives).0);
        }
        standing
    }
}
