//! The event queue: one deadline per owner, in a tournament tree. Ties go to the lower index.

use std::hint::select_unpredictable;

use crate::cache::prefetch;
use crate::units::Time;

#[derive(Clone, Copy, Debug)]
struct Entry {
    time: Time,
    owner: usize,
}

/// A time and its owner, which compare in that order and in one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Event(u128);

impl Event {
    #[inline(always)]
    pub const fn new(time: Time, owner: usize) -> Self {
        Self((time.0 as u128) << 64 | owner as u128)
    }

    #[inline(always)]
    pub const fn time(self) -> Time {
        Time((self.0 >> 64) as u64)
    }

    #[inline(always)]
    pub const fn owner(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug)]
pub struct EventQueue {
    first: Entry,
    /// The owners, if there are only two, as on a single line.
    pair: [Time; 2],
    /// Otherwise the tree. Place `i` holds the earlier of `2i` and `2i + 1`, and the owners have
    /// the second half.
    places: Box<[Entry]>,
    /// An owner that was idle waits outside the tree for its first deadline. A pipe that holds one
    /// packet at a time then comes and goes without a match.
    newcomer: Option<Entry>,
}

impl Entry {
    const IDLE: Self = Self { time: Time::NEVER, owner: 0 };

    #[inline(always)]
    fn earlier(self, rival: Self) -> Self {
        let loses = Event::new(rival.time, rival.owner) < Event::new(self.time, self.owner);
        Self {
            time: select_unpredictable(loses, rival.time, self.time),
            owner: select_unpredictable(loses, rival.owner, self.owner),
        }
    }
}

impl EventQueue {
    pub fn new(owners: usize) -> Self {
        let places = vec![Entry::IDLE; 2 * owners.max(2)].into();
        Self { first: Entry::IDLE, pair: [Time::NEVER; 2], places, newcomer: None }
    }

    #[inline(always)]
    fn leaves(&self) -> usize {
        self.places.len() / 2
    }

    #[inline(always)]
    fn is_pair(&self) -> bool {
        self.places.len() == 4
    }

    /// The earliest deadline and its owner; [`Time::NEVER`] if there is none.
    #[inline(always)]
    pub fn first(&self) -> (Time, usize) {
        (self.first.time, self.first.owner)
    }

    #[inline]
    pub fn get(&self, owner: usize) -> Time {
        match self.newcomer {
            Some(newcomer) if newcomer.owner == owner => newcomer.time,
            _ if self.is_pair() => self.pair[owner % 2],
            _ => self.places[self.leaves() + owner].time,
        }
    }

    #[inline(always)]
    pub fn set(&mut self, owner: usize, time: Time) {
        if self.is_pair() {
            let [one, other] = if owner == 0 { [time, self.pair[1]] } else { [self.pair[0], time] };
            self.pair = [one, other];
            self.first = Entry { time: one.min(other), owner: usize::from(other < one) };
        } else {
            self.set_in_tree(owner, time);
        }
    }

    #[inline(never)]
    fn set_in_tree(&mut self, owner: usize, time: Time) {
        let (entry, place) = (Entry { time, owner }, self.leaves() + owner);
        match self.newcomer {
            None if self.places[place].time == Time::NEVER && time != Time::NEVER => {
                self.newcomer = Some(entry);
                self.first = self.first.earlier(entry);
            }
            Some(newcomer) if newcomer.owner != owner => {
                self.first = climb(&mut self.places, place, entry).earlier(newcomer);
            }
            Some(_) if time == Time::NEVER => (self.first, self.newcomer) = (self.places[1], None),
            _ => (self.first, self.newcomer) = (climb(&mut self.places, place, entry), None),
        }
    }

    /// As [`EventQueue::set`], for a deadline that has probably not moved.
    #[inline]
    pub fn update(&mut self, owner: usize, time: Time) {
        if self.get(owner) != time {
            self.set(owner, time);
        }
    }

    /// Starts to fetch an owner's first matches. The later ones are few, and stay in a cache.
    #[inline]
    pub fn prefetch(&self, owner: usize) {
        (0..5).for_each(|round| prefetch(&self.places[(self.leaves() + owner) >> round]));
    }

    /// Replaces `owners` with those whose deadline is no later than `time`, in order.
    pub fn list_due(&self, time: Time, owners: &mut Vec<usize>) {
        owners.clear();
        if self.is_pair() {
            owners.extend((0..2).filter(|&owner| self.pair[owner] <= time));
            return;
        }
        self.list_below(1, time, owners);
        owners.extend(self.newcomer.filter(|entry| entry.time <= time).map(|entry| entry.owner));
        owners.sort();
    }

    fn list_below(&self, place: usize, time: Time, owners: &mut Vec<usize>) {
        match place.checked_sub(self.leaves()) {
            _ if self.places[place].time > time => {}
            Some(owner) => owners.push(owner),
            None => {
                (2 * place..2 * place + 2).for_each(|below| self.list_below(below, time, owners))
            }
        }
    }

    /// Makes room for at least this many owners.
    pub fn grow(&mut self, owners: usize) {
        let leaves = self.leaves();
        if owners > leaves {
            let old = std::mem::replace(self, Self::new(owners.max(2 * leaves)));
            (0..leaves).for_each(|owner| self.set(owner, old.get(owner)));
        }
    }
}

/// Replays the matches from `place` up, and gives the winner of the last. It decides as
/// [`Entry::earlier`] does, but by branches, so that a match need not wait for the one before.
#[inline(never)]
fn climb(places: &mut [Entry], mut place: usize, mut winner: Entry) -> Entry {
    // An owner that moves up keeps all the matches that it had won, and its first defeat ends it.
    if winner.time < places[place].time {
        let key = |entry: Entry| (entry.time, entry.owner);
        while place > 0 && key(winner) < key(places[place]) {
            places[place] = winner;
            place /= 2;
        }
        return places[1];
    }
    while place > 1 {
        places[place] = winner;
        let rival = &places[place ^ 1];
        if rival.time <= winner.time && (rival.time < winner.time || rival.owner < winner.owner) {
            winner = *rival;
        }
        place /= 2;
    }
    places[1] = winner;
    winner
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn the_first_entry_is_the_earliest_with_the_lowest_index() {
        let mut random = Random::new(1, "events");
        let mut events = EventQueue::new(3);
        let mut deadlines = Vec::new();
        for round in 0..5000 {
            if round % 100 == 0 {
                deadlines.push(Time::NEVER);
                events.grow(deadlines.len());
            }
            let owner = (random.uniform() * deadlines.len() as f64) as usize;
            deadlines[owner] = if random.chance(0.2) {
                Time::NEVER
            } else {
                Time((random.uniform() * 20.0) as u64)
            };
            events.set(owner, deadlines[owner]);
            let expected = deadlines.iter().copied().zip(0..).min().unwrap();
            assert_eq!((events.first().0, events.get(owner)), (expected.0, deadlines[owner]));
            let (time, mut due) = (Time(round % 20), vec![0]);
            events.list_due(time, &mut due);
            assert!(due.into_iter().eq((0..deadlines.len()).filter(|&one| deadlines[one] <= time)));
            assert!(expected.0 == Time::NEVER || events.first().1 == expected.1);
        }
    }
}
