//! Packets whose next stop is known, in the order they get there. Only the head needs an event.

use super::prefetch::{prefetch, prefetch_beyond, prefetch_ring};
use crate::config::Direction;
use crate::packet::Packet;
use crate::units::Time;

/// Places ahead at which a connection's boxed state, the connection, and a slot are fetched. Each
/// fetch tells where the one before it lies, and has time to arrive before that is due.
const AHEAD: [usize; 3] = [6, 14, 40];
const WRITE_AHEAD: usize = 12;
/// A ring of more slots outgrows the nearest cache, and holds enough of the network's packets for
/// its next ones to be due soon.
const LONG: usize = 256;

/// A ring that always has a vacant slot after its last packet. A packet is written there before
/// its time is known, and a vacant slot's time is never. The default only stands in for one on loan.
#[derive(Default)]
pub struct Pipe {
    /// Their number is a power of two.
    slots: Vec<Slot>,
    head: usize,
    tail: usize,
    /// The direction of its packets, if their host is at its end.
    pub host: Option<Direction>,
}

#[derive(Clone, Copy)]
pub struct Slot {
    pub due: Time,
    pub packet: Packet,
}

impl Pipe {
    pub fn new(host: Option<Direction>) -> Self {
        Self {
            slots: vec![Slot { due: Time::NEVER, packet: Packet::default() }; 2],
            head: 0,
            tail: 0,
            host,
        }
    }

    /// Where the next packet is written.
    #[inline(always)]
    pub fn vacant(&mut self) -> &mut Slot {
        &mut self.slots[self.tail]
    }

    /// The same, for the first write to it.
    #[inline(always)]
    pub fn write(&mut self) -> &mut Slot {
        let slot = self.vacant();
        prefetch_beyond(&slot.packet, WRITE_AHEAD);
        slot
    }

    /// Takes in the packet in the vacant slot, which stays until it is given a time.
    #[inline(always)]
    pub fn commit(&mut self) {
        self.advance_tail(self.head, self.tail, self.mask());
    }

    /// The same for a packet whose time is known. Says whether the pipe was empty.
    #[inline(always)]
    pub fn commit_for(&mut self, due: Time) -> bool {
        let (head, tail, mask) = (self.head, self.tail, self.mask());
        debug_assert!(head == tail || self.slots[tail.wrapping_sub(1) & mask].due <= due);
        self.slots[tail].due = due;
        self.advance_tail(head, tail, mask);
        head == tail
    }

    /// Its fields come as arguments, since the compiler would read them again after each write.
    #[inline(always)]
    fn advance_tail(&mut self, head: usize, tail: usize, mask: usize) {
        self.tail = (tail + 1) & mask;
        if self.tail == head {
            self.grow();
        }
    }

    /// Gives the items' times to packets, from the one so many places before the tail on. Says when
    /// the head is due.
    #[inline]
    pub fn date<T>(&mut self, before_tail: usize, items: &[T], due: impl Fn(&T) -> Time) -> Time {
        let first = self.tail.wrapping_sub(before_tail) & self.mask();
        let (wrapped, rest) = self.slots.split_at_mut(first);
        let (early, late) = items.split_at(items.len().min(rest.len()));
        for (slots, items) in [(rest, early), (wrapped, late)] {
            slots.iter_mut().zip(items).for_each(|(slot, item)| slot.due = due(item));
        }
        self.due()
    }

    /// Takes out undated packets, by their places before the tail in falling order.
    #[inline]
    pub fn remove<T>(
        &mut self,
        places: impl Iterator<Item = (usize, T)>,
        mut removed: impl FnMut(T, &Packet),
    ) {
        let (tail, mask) = (self.tail, self.mask());
        let slot = |before_tail: usize| tail.wrapping_sub(before_tail) & mask;
        let (mut places, mut count) = (places.peekable(), 0);
        while let Some((place, item)) = places.next() {
            removed(item, &self.slots[slot(place)].packet);
            count += 1;
            for kept in (places.peek().map_or(0, |next| next.0) + 1..place).rev() {
                self.slots[slot(kept + count)] = self.slots[slot(kept)];
            }
        }
        self.tail = slot(count);
    }

    #[cold]
    fn grow(&mut self) {
        self.slots.rotate_left(self.head);
        (self.head, self.tail) = (0, self.slots.len());
        self.slots.resize(2 * self.tail, Slot { due: Time::NEVER, packet: Packet::default() });
    }

    /// Gives the head, where it lies, and the time at which the next is due.
    #[inline(always)]
    pub fn pop(&mut self) -> (&Packet, Time) {
        let place = self.head;
        self.slots[place].due = Time::NEVER;
        self.head = (place + 1) & self.mask();
        (&self.slots[place].packet, self.due())
    }

    #[inline(always)]
    pub fn due(&self) -> Time {
        self.slots[self.head].due
    }

    /// Two packets that will leave soon, the nearer first. Either may be one that has left.
    #[inline(always)]
    pub fn upcoming(&self) -> Option<[&Packet; 2]> {
        (self.slots.len() > LONG).then(|| {
            let [near, later, far] =
                AHEAD.map(|places| &self.slots[(self.head + places) & self.mask()]);
            prefetch(far);
            [&near.packet, &later.packet]
        })
    }

    /// Starts to fetch what so many packets will need at both ends.
    #[inline(always)]
    pub fn prefetch(&self, packets: usize) {
        prefetch_ring(&self.slots, self.head, packets + 1);
        prefetch_ring(&self.slots, self.tail, packets);
    }

    #[inline(always)]
    fn mask(&self) -> usize {
        self.slots.len() - 1
    }

    /// At least this many were in it at some time: those there now, or as many as last filled the ring.
    pub fn most_held(&self) -> u64 {
        (self.tail.wrapping_sub(self.head) & self.mask()).max(self.slots.len() / 2) as u64
    }
}
