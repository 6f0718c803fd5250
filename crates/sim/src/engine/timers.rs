//! The hosts' timers: one for each slot. Ties go to the lower slot.
//!
//! A Linux receiver sets one for a fraction of a millisecond at nearly every segment, and then goes
//! back to a distant one. So those that are due soon wait in a short list, and the event queue holds
//! only a time before which each of the others is not due.

use linelab_model::cold::out_of_line;
use linelab_model::engine::prefetch::prefetch;
use linelab_model::event_queue::{Event, EventQueue};
use linelab_model::units::{Span, Time};

const SOON: Span = Span::millis(1);
/// A longer list takes more to keep in order than the event queue does.
const PLACES: usize = 32;
const VACANT: Event = Event::new(Time::NEVER, usize::MAX);

pub struct Timers {
    first: Event,
    soon: List,
    bounds: EventQueue,
    slots: Vec<Timer>,
}

#[derive(Clone, Copy)]
struct Timer {
    due: Time,
    /// Its entry in `bounds`.
    bound: Time,
    is_soon: bool,
}

/// A ring of events in order, which always has a vacant place.
struct List {
    places: Box<[Event; PLACES]>,
    head: usize,
    tail: usize,
}

impl Timers {
    pub fn new(slots: usize) -> Self {
        let soon = List { places: Box::new([VACANT; PLACES]), head: 0, tail: 0 };
        let mut timers =
            Self { first: VACANT, soon, bounds: EventQueue::new(slots), slots: Vec::new() };
        timers.grow(slots);
        timers
    }

    pub fn grow(&mut self, slots: usize) {
        self.bounds.grow(slots);
        self.slots.resize(slots, Timer { due: Time::NEVER, bound: Time::NEVER, is_soon: false });
    }

    /// No timer is due before this.
    #[inline(always)]
    pub fn deadline(&self) -> Time {
        self.first.time()
    }

    /// Starts to fetch what the first will need, and gives its slot.
    #[inline]
    pub fn prefetch_first(&self) -> usize {
        let slot = self.first.owner();
        if let Some(timer) = self.slots.get(slot) {
            prefetch(timer);
            self.bounds.prefetch(slot);
        }
        slot
    }

    /// The slot that is due at the deadline, if any is. It stays due until it is set again.
    #[inline(always)]
    pub fn poll(&mut self) -> Option<usize> {
        let slot = self.first.owner();
        if self.slots[slot].due != self.deadline() {
            self.correct_bound(slot);
            return None;
        }
        Some(slot)
    }

    pub fn set(&mut self, slot: usize, due: Time) {
        let timer = &mut self.slots[slot];
        if std::mem::take(&mut timer.is_soon) {
            self.soon.remove(slot);
        }
        timer.due = due;
        self.correct_bound(slot);
    }

    /// As [`Timers::set`], for a timer that will probably be set again before long.
    #[inline(always)]
    pub fn set_lazily(&mut self, now: Time, slot: usize, due: Time) {
        let timer = &mut self.slots[slot];
        if timer.is_soon {
            self.soon.remove(slot);
        }
        (timer.due, timer.is_soon) = (due, due - now < SOON && self.soon.has_room());
        if timer.is_soon {
            self.soon.insert(Event::new(due, slot));
        } else if due < timer.bound || timer.bound <= now {
            return self.correct_bound(slot);
        }
        self.find_first();
    }

    /// The same, for a time no later than the one that it has.
    #[inline(never)]
    pub fn bring_forward(&mut self, now: Time, slot: usize, due: Time) {
        let timer = &mut self.slots[slot];
        if timer.is_soon || due >= now + SOON || !self.soon.has_room() {
            return out_of_line(|| self.set_lazily(now, slot, due));
        }
        (timer.due, timer.is_soon) = (due, true);
        self.soon.insert(Event::new(due, slot));
        self.first = self.first.min(Event::new(due, slot));
    }

    #[inline(never)]
    fn correct_bound(&mut self, slot: usize) {
        let timer = &mut self.slots[slot];
        timer.bound = if timer.is_soon { Time::NEVER } else { timer.due };
        self.bounds.set(slot, timer.bound);
        self.find_first();
    }

    #[inline(always)]
    fn find_first(&mut self) {
        let (bound, slot) = self.bounds.first();
        self.first = Event::new(bound, slot).min(*self.soon.at(self.soon.head));
    }
}

impl List {
    #[inline(always)]
    fn at(&mut self, place: usize) -> &mut Event {
        &mut self.places[place % PLACES]
    }

    #[inline(always)]
    fn has_room(&self) -> bool {
        self.tail - self.head < PLACES - 1
    }

    #[inline(always)]
    fn insert(&mut self, event: Event) {
        let mut place = self.tail;
        while place > self.head && event < *self.at(place - 1) {
            *self.at(place) = *self.at(place - 1);
            place -= 1;
        }
        *self.at(place) = event;
        self.tail += 1;
    }

    /// It is nearly always the first.
    #[inline(always)]
    fn remove(&mut self, owner: usize) {
        let mut place = self.head;
        let mut displaced = std::mem::replace(self.at(place), VACANT);
        while displaced.owner() != owner {
            place += 1;
            std::mem::swap(self.at(place), &mut displaced);
        }
        self.head += 1;
    }
}

#[cfg(test)]
mod tests {
    use linelab_model::random::Random;

    use super::*;

    #[test]
    fn they_fire_in_the_order_of_an_event_queue() {
        const SLOTS: usize = 90;
        let mut random = Random::new(1, "timers");
        let mut below = |end: usize| (random.uniform() * end as f64) as usize;
        let (mut timers, mut expected) = (Timers::new(SLOTS), EventQueue::new(SLOTS));
        let mut now = Time::ZERO;
        for step in 0..50_000 {
            let mut slot = below(SLOTS);
            if step % 2 == 1 && expected.first().0 < Time::NEVER {
                (now, slot) = loop {
                    if let (now, Some(slot)) = (timers.deadline(), timers.poll()) {
                        break (now, slot);
                    }
                };
                assert_eq!((now, slot), expected.first());
            }
            let due = now + [Span::micros(200), SOON, Span::MAX][below(3)] * below(6) as u64;
            match below(4) {
                0 => timers.set(slot, due),
                1 if due <= expected.get(slot) => timers.bring_forward(now, slot, due),
                _ => timers.set_lazily(now, slot, due),
            }
            expected.set(slot, due);
        }
    }
}
