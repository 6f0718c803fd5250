//! Packets whose next stop is known, in the order they get there. Only the head needs an event.

use super::prefetch::{prefetch, prefetch_beyond, prefetch_ring};
use crate::config::Direction;
use crate::packet::Packet;
use crate::units::Time;

/// Places ahead at which a connection's boxed state, the connection, and a slot are fetched. Each
/// fetch tells where the one before it lies, and has time to arrive before that is due.
const AHEAD: [usize; 3] = [1, 4, 12];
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

    /// Where the next packet is to be written.
    #[inline(always)]
    pub fn vacant(&mut self) -> &mut Slot {
        let slot = &mut self.slots[self.tail];
        prefetch_beyond(&slot.packet, AHEAD[1] + 1);
        slot
    }

    /// Takes in the packet in the vacant slot, and says whether the pipe was empty. A packet that is
    /// never due stays until it is given a time.
    #[inline(always)]
    pub fn commit(&mut self) -> bool {
        let was_empty = self.head == self.tail;
        let due = |place: usize| self.slots[place & self.mask()].due;
        debug_assert!(was_empty || due(self.tail.wrapping_sub(1)) <= due(self.tail));
        self.tail = (self.tail + 1) & self.mask();
        if self.tail == self.head {
            self.grow();
        }
        was_empty
    }

    /// Gives times to packets, from the one so many places before the tail on. Says when the head
    /// is due.
    #[inline]
    pub fn date(&mut self, before_tail: usize, times: impl Iterator<Item = Time>) -> Time {
        let (first, mask) = (self.tail.wrapping_sub(before_tail), self.mask());
        for (place, due) in times.enumerate() {
            self.slots[first.wrapping_add(place) & mask].due = due;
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

    /// Moves the head to `packet`, and gives the time at which the next is due.
    #[inline(always)]
    pub fn pop(&mut self, packet: &mut Packet) -> Time {
        let slot = &mut self.slots[self.head];
        (*packet, slot.due) = (slot.packet, Time::NEVER);
        self.head = (self.head + 1) & self.mask();
        self.due()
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
            prefetch(&far.packet);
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
