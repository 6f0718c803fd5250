//! Runs subscribers apart on a shared medium, for speed alone.
//!
//! What a server sends needs half a round trip to reach the medium, and so does what the medium
//! carries to reach a server. So in a window of that length the downstream can run first, then each
//! subscriber in turn, and then the upstream. The results are those of a single event queue. Where
//! that cannot be known, it gives up, and the run starts again on one.

#[cfg(test)]
mod tests;

use linelab_model::config::{Direction, Flow, Scenario, Traffic};
use linelab_model::engine::{SharedMedia, Unsure};
use linelab_model::event_queue::EventQueue;
use linelab_model::units::{Span, Time};

use super::partition::{Partition, Pause};
use super::prefetch;
use crate::error::LONGEST_RUN;
use crate::observer::Taps;

/// The packets of a longer window would no longer stay in a cache until the medium takes them.
const LONGEST_WINDOW: Span = Span::millis(20);
/// In shorter windows a home has so few packets that turns cost more than they gain.
pub const SHORTEST_WINDOW: Span = Span::micros(1_500);
/// The guards of a run look only between windows.
const MAX_EVENTS_A_WINDOW: u64 = 1 << 21;

pub struct Rounds {
    pub media: SharedMedia,
    /// The time that all partitions and both media have reached.
    pub now: Time,
    /// The first instant that no window has covered.
    next: Time,
    length: Span,
    /// The partitions' deadlines. One that has packets with the media keeps its old one, and so
    /// stays due.
    deadlines: EventQueue,
    due: Vec<usize>,
    /// The partitions that have flows to wait for.
    unfinished: usize,
}

/// The downstream runs ahead, so the run must not end before its time. And a sized UDP flow must
/// hear of drops at once.
pub fn may_suit(scenario: &Scenario) -> bool {
    let flows = || scenario.flows().map(|(_, flow)| flow);
    let Some(duration) = scenario.duration.filter(|&span| span <= LONGEST_RUN) else {
        return false;
    };
    let outlasts = |flow: &Flow| !flow.ends_by_itself() && flow.stop.is_none_or(|it| it > duration);
    scenario.subscribers.len() > 1
        && flows().any(outlasts)
        && !flows().any(|flow| matches!(flow.traffic, Traffic::Udp { size: Some(_), .. }))
}

impl Rounds {
    pub fn new(partitions: &[Partition], media: SharedMedia) -> Self {
        let mut deadlines = EventQueue::new(partitions.len());
        for (index, partition) in partitions.iter().enumerate() {
            deadlines.set(index, partition.deadline());
        }
        Self {
            now: Time::ZERO,
            next: Time::ZERO,
            length: media.lookahead().min(LONGEST_WINDOW),
            media,
            deadlines,
            due: Vec::new(),
            unfinished: partitions.iter().filter(|it| it.hosts.unfinished > 0).count(),
        }
    }

    /// As [`Partition::advance`], for all partitions, and with nobody watching.
    pub fn advance(
        &mut self,
        partitions: &mut [Partition],
        until: Time,
        events: &mut u64,
    ) -> Result<Pause, Unsure> {
        while self.next <= until {
            if *events == 0 {
                return Ok(Pause::Spent);
            }
            let start = self.deadlines.first().0.clamp(self.next, until);
            let handled = self.run(partitions, until.min(start + self.length - Span(1)))?;
            *events = events.saturating_sub(handled);
        }
        // An empty window brings the books up to date with the upstream.
        self.run(partitions, until).map(|_| Pause::Reached)
    }

    /// Runs the window that ends then, and gives the number of events.
    #[inline(never)]
    fn run(&mut self, partitions: &mut [Partition], end: Time) -> Result<u64, Unsure> {
        let (mut left, mut is_sure) = (MAX_EVENTS_A_WINDOW, true);
        let taps = &mut Taps { recorder: None, watcher: &mut () };
        self.media.run(Direction::Down, end)?;
        self.deadlines.list_due(end, &mut self.due);
        for &index in &self.due {
            let partition = &mut partitions[index];
            let crossed = self.media.attach(index, &mut partition.network);
            if crossed > 2 * partition.hosts.connections.len() {
                prefetch::all_connections(&partition.hosts);
            }
            loop {
                match partition.advance::<false>(end, &mut left, taps) {
                    Pause::Reached => break,
                    Pause::FlowsFinished if self.unfinished > 1 => self.unfinished -= 1,
                    _ => return Err(Unsure),
                }
            }
            let Partition { network, hosts, dropped, .. } = partition;
            let observer = &mut taps.observer::<false>(dropped);
            self.media.detach(index, network, observer, |time, packet| {
                is_sure &= hosts.backdate_drop(time, packet);
            });
            if !self.media.has_packets_of(index) {
                self.deadlines.set(index, partition.deadline());
            }
        }
        self.media.run(Direction::Up, end)?;
        (self.now, self.next) = (end, end + Span(1));
        if is_sure { Ok(MAX_EVENTS_A_WINDOW - left + 1) } else { Err(Unsure) }
    }
}
