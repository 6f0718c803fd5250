//! How long a sender's losses take to repair, and what it may send meanwhile.

use std::collections::VecDeque;

use linelab_model::tcp::congestion::State;

use super::Sender;
use super::history::TRACE;
use crate::fluid::flux::Flux;
use crate::tcp::control;

struct Hole {
    place: f64,
    /// What had been delivered before it, and the place of its repair.
    delivered: f64,
    repair: f64,
}

#[derive(Default)]
pub struct Episode {
    /// What had been sent when it began, and the window then.
    end: f64,
    prior_cwnd: f64,
    /// With SACK.
    holes: VecDeque<Hole>,
    /// Without: the holes in all and those that are left, what had been delivered before the first,
    /// and when the next is filled and the timer runs out.
    found: f64,
    unfilled: f64,
    delivered: f64,
    next_repair: f64,
    deadline: f64,
}

impl Sender<'_> {
    /// The segments that have arrived behind a hole.
    pub fn out_of_order(&self) -> f64 {
        let (episode, delivered) = (&self.episode, self.history.heard.segments);
        match episode.holes.front() {
            Some(hole) => delivered - hole.delivered,
            None => (delivered - episode.delivered) * episode.unfilled / episode.found.max(1.0),
        }
    }

    /// Whether what was last heard of left after the last back-off.
    pub(super) fn is_past_episode(&self) -> bool {
        self.history.place() > self.episode.end
    }

    /// Every hole is repaired a round trip after it is found (RFC 8985).
    pub(super) fn recover_with_sack(&mut self, delivered_before: f64, lost: f64, marked: f64) {
        let (place, episode) = (self.history.place(), &mut self.episode);
        if lost > 0.0 {
            let repair = self.history.sent * (1.0 + 2.0 * TRACE);
            episode.holes.push_back(Hole { place, delivered: delivered_before, repair });
        }
        while episode.holes.front().is_some_and(|it| it.repair <= place) {
            episode.holes.pop_front();
        }
        let oldest = episode.holes.front().map_or(f64::INFINITY, |it| it.place);
        let is_repaired = place >= episode.end && oldest > episode.end * (1.0 + TRACE);
        if self.state != State::Open && is_repaired {
            self.state = State::Open;
            if !self.has_model() {
                self.window.cwnd = self.window.ssthresh;
            }
        }
        if oldest.is_finite() && !self.state.repairs() {
            self.begin_episode(State::Recovery);
        } else if marked > 0.0 && self.state == State::Open && !self.has_model() {
            self.begin_episode(State::Reducing);
        }
    }

    /// One hole is repaired in each round trip, and only the first restarts the timer (RFC 6582).
    pub(super) fn recover_without_sack(&mut self, now: f64, before: Flux, lost: f64) {
        let rtt = self.history.rtt;
        if self.state == State::Open {
            if lost > 0.0 && self.is_past_episode() {
                self.window.cwnd = self.window.cwnd.min(self.reach as u32);
                self.begin_episode(State::Recovery);
                let episode = &mut self.episode;
                (episode.found, episode.unfilled, episode.delivered) =
                    (lost, lost, before.segments);
                (episode.next_repair, episode.deadline) = (now + rtt, f64::INFINITY);
            }
            return;
        }
        let episode = &mut self.episode;
        if before.segments + before.lost <= episode.end {
            (episode.found, episode.unfilled) = (episode.found + lost, episode.unfilled + lost);
        }
        if now >= episode.deadline {
            (episode.unfilled, episode.end, self.state) = (0.0, self.history.sent, State::Open);
            (self.window.cwnd, self.window.ssthresh) = (1, (self.window.ssthresh / 2).max(2));
        } else if now >= episode.next_repair {
            let timeout = control::timeout(self.tcp, self.history.smoothed_rtt);
            (episode.next_repair, episode.deadline) =
                (now + rtt, episode.deadline.min(now + timeout));
            episode.unfilled -= 1.0;
            if episode.unfilled <= 0.0 {
                self.state = State::Open;
                self.window.cwnd = self.window.ssthresh.min(self.history.flight() as u32 + 2);
            }
        }
    }

    fn begin_episode(&mut self, state: State) {
        // A window that a mark has cut is not cut again.
        if self.state == State::Open {
            self.episode.prior_cwnd = self.window.cwnd.into();
            self.controller.on_congestion(&mut self.window);
            self.window.fraction = 0.0;
        }
        (self.state, self.episode.end) = (state, self.history.sent);
    }

    /// What the congestion window lets out, when so much has just been `delivered`.
    pub(super) fn allowance(&self, delivered: f64) -> f64 {
        let (flight, threshold) = (self.history.flight(), f64::from(self.window.ssthresh));
        match self.state {
            _ if self.state == State::Open || self.has_model() => {
                f64::from(self.window.cwnd) - flight
            }
            // Lost segments bring no duplicate ACKs, so they keep their place in the window.
            _ if !self.has_sack() => (threshold - self.episode.unfilled + 1.0).max(1.0) - flight,
            // Proportional rate reduction (RFC 9937).
            _ if flight > threshold => delivered * threshold / self.episode.prior_cwnd,
            _ => (threshold - flight).min(2.0 * delivered + (1.0 - flight).max(0.0)),
        }
    }
}
