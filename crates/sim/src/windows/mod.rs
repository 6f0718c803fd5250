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

pub use choice::longest_window;

use linelab_model::agenda::Agenda;
use linelab_model::hint::prefetch;
use linelab_model::network::Trunk;
use linelab_model::units::{Span, Time};

use crate::island::{Island, Pause};
use crate::observer::Audience;

/// Without a core link a window is this share of the time so far, so that progress and the guards
/// of a run stay in step.
const SHARE_OF_PAST: u64 = 8;

/// The state of this many islands no longer fits a processor's nearer caches.
const CROWD: usize = 128;
/// Turns ahead at which an island's packets, its tables and the island itself are fetched.
const LOOKAHEAD: [usize; 3] = [1, 3, 4];

pub struct Windows {
    pub trunk: Option<Trunk>,
    longest: Span,
    /// The islands' deadlines. One that has packets on the trunk keeps its old one, and so stays due.
    agenda: Agenda,
    /// The islands that have flows to wait for, and when the others' last one ended.
    unfinished: usize,
    finished_at: Time,
    /// The first instant that no window has covered.
    next: Time,
    window: Option<Window>,
    /// The islands that have work in the window, in order.
    due: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Window {
    start: Time,
    /// Its last instant.
    end: Time,
    /// How many of the due islands are through; none while the run might end in this window.
    visited: Option<usize>,
}

impl Windows {
    pub fn new(islands: &[Island], trunk: Option<Trunk>, longest: Span) -> Self {
        let mut agenda = Agenda::new(islands.len());
        for (index, island) in islands.iter().enumerate() {
            agenda.set(index, island.deadline());
        }
        Self {
            trunk,
            longest,
            agenda,
            unfinished: islands.iter().filter(|island| island.hosts.unfinished > 0).count(),
            finished_at: Time::ZERO,
            next: Time::ZERO,
            window: None,
            due: Vec::new(),
        }
    }

    /// As [`Island::advance`], for all islands. `now` is the time that all have reached.
    pub fn advance<const DETAILED: bool>(
        &mut self,
        (islands, now): (&mut [Island], &mut Time),
        until: Time,
        events: &mut u64,
        audience: &mut Audience,
    ) -> Pause {
        loop {
            let Some(mut window) = self.window.take().or_else(|| self.open(until)) else {
                *now = self.limit(until);
                return if self.unfinished == 0 { Pause::FlowsFinished } else { Pause::Reached };
            };
            if self.run::<DETAILED>(&mut window, islands, events, audience).is_none() {
                self.window = Some(window);
                return Pause::Spent;
            }
            if let Some(trunk) = &mut self.trunk {
                trunk.cross(window.start, &mut audience.observer::<DETAILED>(&mut Vec::new()));
            }
            (*now, self.next) = (window.end, window.end + Span(1));
        }
    }

    pub fn is_open(&self) -> bool {
        self.window.is_some()
    }

    fn limit(&self, until: Time) -> Time {
        if self.unfinished == 0 { self.finished_at } else { until }
    }

    /// The last window before a pause is empty, and only brings packets back from the trunk.
    fn open(&mut self, until: Time) -> Option<Window> {
        let until = self.limit(until);
        let start = Some(self.agenda.first().0).filter(|&first| first <= until)?.max(self.next);
        let length =
            Trunk::LONGEST_BATCH.max(start.since_start() / SHARE_OF_PAST).min(self.longest);
        let end = until.min(start + length - Span(1));
        self.agenda.list_due(end, &mut self.due);
        Some(Window { start, end, visited: None })
    }

    /// Takes the due islands to the window's end. `None`: the events ran out first.
    #[inline(never)]
    fn run<const DETAILED: bool>(
        &mut self,
        window: &mut Window,
        islands: &mut [Island],
        events: &mut u64,
        audience: &mut Audience,
    ) -> Option<()> {
        if window.visited.is_none() {
            // No island may run past the end of the run, so those that could end it go first.
            for place in 0..self.due.len() {
                let island = &mut islands[self.due[place]];
                if island.hosts.unfinished > 0
                    && !self.visit::<DETAILED>(island, window.end, events, audience)?
                {
                    break;
                }
            }
            window.end = self.limit(window.end);
        }
        let visited = window.visited.get_or_insert(0);
        while *visited < self.due.len() {
            self.take_turn::<DETAILED>(islands, *visited, window.end, events, audience)?;
            *visited += 1;
        }
        Some(())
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
    ) -> Option<()> {
        // Without a trunk, turns are so long that the start of one hardly counts.
        let (index, is_crowd) = (self.due[place], self.trunk.is_some() && islands.len() > CROWD);
        let (island, later) = islands[index..].split_first_mut()?;
        let [next, soon, last] = LOOKAHEAD.map(|turns| {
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
        while self.visit::<DETAILED>(island, end, events, audience)? {}
        soon.iter().for_each(|soon| soon.hosts.prefetch_tables());
        island.receipt = self.trunk.as_mut().and_then(|trunk| trunk.detach(&mut island.network));
        if island.receipt.is_none() {
            self.agenda.set(index, island.deadline());
        }
        Some(())
    }

    /// Stops before `end` if the island's flows end, and says whether they did.
    #[inline(always)]
    fn visit<const DETAILED: bool>(
        &mut self,
        island: &mut Island,
        end: Time,
        events: &mut u64,
        audience: &mut Audience,
    ) -> Option<bool> {
        self.trunk.iter().for_each(|trunk| island.take_back::<DETAILED>(trunk, audience));
        match island.advance::<DETAILED>(end, events, audience) {
            Pause::Spent => None,
            Pause::FlowsFinished => {
                self.unfinished -= 1;
                self.finished_at = self.finished_at.max(island.now);
                Some(true)
            }
            Pause::Reached | Pause::Outside(..) => Some(false),
        }
    }
}
