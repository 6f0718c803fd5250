//! Runs subscribers apart, each through a window of time before the next has its turn.
//!
//! In the order of time, every event would find its subscriber's state in a far cache, at the end
//! of a deep event queue. But subscribers on lines of their own meet only at the core link, and
//! what crosses it needs half a round trip to reach anything. So within such a window they cannot
//! affect each other (conservative synchronisation, as in parallel simulation). The length of the
//! windows changes no result.

mod choice;
#[cfg(test)]
mod tests;

pub use choice::window_length;

use linelab_model::agenda::Agenda;
use linelab_model::hint::prefetch;
use linelab_model::network::Trunk;
use linelab_model::units::{Span, Time};

use crate::island::{Island, Pause};
use crate::observer::Audience;

/// The state of this many islands no longer fits a processor's nearer caches.
const CROWD: usize = 128;
/// Turns ahead at which an island's packets, its tables and the island itself are fetched.
const PREFETCH_TURNS: [usize; 3] = [1, 3, 4];

pub struct Windows {
    pub trunk: Option<Trunk>,
    /// The time that all islands have reached.
    pub now: Time,
    length: Span,
    /// The islands' deadlines. One that has packets on the trunk keeps its old one, and so stays due.
    agenda: Agenda,
    /// The islands that have flows to wait for, and when the others' last one ended.
    unfinished: usize,
    finished_at: Time,
    /// The first instant that no window has covered.
    next: Time,
    /// The one in which the events ran out.
    interrupted: Option<Window>,
    /// The islands that have work in the window, in order.
    due: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Window {
    start: Time,
    /// Its last instant.
    end: Time,
    /// The run might yet end before `end`.
    is_tentative: bool,
    /// How many of the due islands are through.
    turns_taken: usize,
}

/// The events have run out. What was called goes on from there when it is called again.
struct Spent;

impl Windows {
    pub fn new(islands: &[Island], trunk: Option<Trunk>, length: Span) -> Self {
        let mut agenda = Agenda::new(islands.len());
        for (index, island) in islands.iter().enumerate() {
            agenda.set(index, island.deadline());
        }
        Self {
            trunk,
            now: Time::ZERO,
            length,
            agenda,
            unfinished: islands.iter().filter(|island| island.hosts.unfinished > 0).count(),
            finished_at: Time::ZERO,
            next: Time::ZERO,
            interrupted: None,
            due: Vec::new(),
        }
    }

    /// As [`Island::advance`], for all islands.
    pub fn advance<const DETAILED: bool>(
        &mut self,
        islands: &mut [Island],
        until: Time,
        events: &mut u64,
        audience: &mut Audience,
    ) -> Pause {
        while let Some(mut window) = self.interrupted.take().or_else(|| self.open(until)) {
            if let Err(Spent) = self.run::<DETAILED>(&mut window, islands, events, audience) {
                self.interrupted = Some(window);
                return Pause::Spent;
            }
            if let Some(trunk) = &mut self.trunk {
                trunk.cross(window.start, &mut audience.observer::<DETAILED>(&mut Vec::new()));
            }
            (self.now, self.next) = (window.end, window.end + Span(1));
        }
        self.now = self.end_of_run().unwrap_or(until);
        if self.unfinished == 0 { Pause::FlowsFinished } else { Pause::Reached }
    }

    pub fn is_unfinished(&self) -> bool {
        self.unfinished > 0 || self.interrupted.is_some()
    }

    /// The time that the islands have reached on average.
    pub fn progress(&self) -> Time {
        self.interrupted.map_or(self.now, |Window { start, end, turns_taken, .. }| {
            start + (end - start) / self.due.len() as u64 * turns_taken as u64
        })
    }

    fn end_of_run(&self) -> Option<Time> {
        (self.unfinished == 0).then_some(self.finished_at)
    }

    /// The last window before a pause is empty, and only brings packets back from the trunk.
    fn open(&mut self, until: Time) -> Option<Window> {
        let until = self.end_of_run().unwrap_or(until);
        let start = Some(self.agenda.first().0).filter(|&first| first <= until)?.max(self.next);
        let end = until.min(start + self.length - Span(1));
        self.agenda.list_due(end, &mut self.due);
        Some(Window { start, end, is_tentative: true, turns_taken: 0 })
    }

    /// Takes the due islands to the window's end.
    #[inline(never)]
    fn run<const DETAILED: bool>(
        &mut self,
        window: &mut Window,
        islands: &mut [Island],
        events: &mut u64,
        audience: &mut Audience,
    ) -> Result<(), Spent> {
        if window.is_tentative {
            window.end = self.find_end::<DETAILED>(islands, window.end, events, audience)?;
            window.is_tentative = false;
        }
        while window.turns_taken < self.due.len() {
            self.take_turn::<DETAILED>(islands, window.turns_taken, window.end, events, audience)?;
            window.turns_taken += 1;
        }
        Ok(())
    }

    /// The end of the run, if it comes by `end`. No island may run past it, so those that have flows
    /// to wait for go first, until one shows that the run goes on.
    fn find_end<const DETAILED: bool>(
        &mut self,
        islands: &mut [Island],
        end: Time,
        events: &mut u64,
        audience: &mut Audience,
    ) -> Result<Time, Spent> {
        for place in 0..self.due.len() {
            let island = &mut islands[self.due[place]];
            if island.hosts.unfinished > 0 {
                self.trunk.iter().for_each(|trunk| island.take_back::<DETAILED>(trunk, audience));
                if let Pause::Reached = self.visit::<DETAILED>(island, end, events, audience)? {
                    break;
                }
            }
        }
        Ok(self.end_of_run().unwrap_or(end))
    }

    /// The turn of the island at this place among those due.
    ///
    /// Meanwhile the next ones' state is fetched, in stages of which each tells where the following
    /// one lies. Fetches that came all at once would only queue, so they are spread over the turn.
    #[inline(always)]
    fn take_turn<const DETAILED: bool>(
        &mut self,
        islands: &mut [Island],
        place: usize,
        end: Time,
        events: &mut u64,
        audience: &mut Audience,
    ) -> Result<(), Spent> {
        // Without a trunk, turns are so long that the start of one hardly counts.
        let (index, is_crowd) = (self.due[place], self.trunk.is_some() && islands.len() > CROWD);
        let (so_far, later) = islands.split_at_mut(index + 1);
        let island = &mut so_far[index];
        let [next, soon, last] = PREFETCH_TURNS.map(|turns| {
            self.due.get(place + turns).filter(|_| is_crowd).map(|other| &later[other - index - 1])
        });
        last.into_iter().for_each(prefetch);
        if let Some(trunk) = &mut self.trunk {
            island.receipt.iter().filter(|_| is_crowd).for_each(|&receipt| trunk.prefetch(receipt));
            trunk.attach(&mut island.network, end);
            soon.iter().for_each(|soon| soon.network.prefetch_tables());
            island.take_back::<DETAILED>(trunk, audience);
        }
        next.into_iter().for_each(Island::prefetch_packets);
        while let Pause::FlowsFinished = self.visit::<DETAILED>(island, end, events, audience)? {}
        soon.iter().for_each(|soon| soon.hosts.prefetch_tables());
        island.receipt = self.trunk.as_mut().and_then(|trunk| trunk.detach(&mut island.network));
        match island.receipt {
            // One event can send a whole window of packets, and the guards must see them pile up.
            Some(receipt) => *events = events.saturating_sub(receipt.packets() as u64),
            None => self.agenda.set(index, island.deadline()),
        }
        Ok(())
    }

    /// Advances the island, and notes if its flows finish.
    #[inline(always)]
    fn visit<const DETAILED: bool>(
        &mut self,
        island: &mut Island,
        end: Time,
        events: &mut u64,
        audience: &mut Audience,
    ) -> Result<Pause, Spent> {
        let pause = island.advance::<DETAILED>(end, events, audience);
        if let Pause::FlowsFinished = pause {
            self.unfinished -= 1;
            self.finished_at = self.finished_at.max(island.now);
        }
        if let Pause::Spent = pause { Err(Spent) } else { Ok(pause) }
    }
}
