//! Recovery with SACK: how long losses take to repair, and what may be sent meanwhile.

use std::collections::VecDeque;

use linelab_model::tcp::congestion::State;

use super::Sender;
use super::history::TRACE;
use crate::fluid::flux::Flux;

struct Hole {
    /// What had been delivered before it, and the place of its repair.
    delivered: f64,
    repair: f64,
    /// Whether it is in data that was first sent after the episode began.
    is_later: bool,
}

#[derive(Default)]
pub struct Sack {
    holes: VecDeque<Hole>,
    /// RFC 9937's RecoverFS, prr_delivered and prr_out.
    prior_cwnd: f64,
    delivered: f64,
    pub sent: f64,
}

impl Sack {
    /// What had been delivered before the first hole.
    pub fn first_hole(&self) -> Option<f64> {
        self.holes.front().map(|it| it.delivered)
    }

    pub fn begin_reduction(&mut self, cwnd: u32) {
        (self.prior_cwnd, self.delivered, self.sent) = (cwnd.into(), 0.0, 0.0);
    }

    pub fn take_in_later_holes(&mut self) {
        self.holes.iter_mut().for_each(|it| it.is_later = false);
    }
}

impl Sender<'_> {
    /// Repairs leave in turn, and fill their holes a round trip later (RFC 8985). One that is lost
    /// only makes the episode longer.
    pub(super) fn recover_with_sack(&mut self, before: Flux, lost: f64, marked: f64) {
        let (history, holes) = (&self.history, &mut self.sack.holes);
        if lost > 0.0 {
            let repair = (history.sent + (history.owed - 1.0).max(0.0)) * (1.0 + 2.0 * TRACE);
            let is_later = self.state.repairs()
                && before.segments + before.lost >= self.episode_end
                && (lost * (1.0 - history.repairs_then())).round() > 0.0;
            holes.push_back(Hole { delivered: before.segments, repair, is_later });
        }
        while holes.front().is_some_and(|it| it.repair <= history.place()) {
            holes.pop_front();
        }
        let is_repaired = history.place() >= self.episode_end
            && (!self.state.repairs() || holes.iter().all(|it| it.is_later));
        if self.state != State::Open && is_repaired {
            if !self.has_model() && self.state != State::Loss {
                self.window.cwnd = self.window.ssthresh;
            }
            self.state = State::Open;
        }
        if !self.sack.holes.is_empty() && !self.state.repairs() {
            self.begin_episode(State::Recovery);
        } else if marked > 0.0 && self.state == State::Open && !self.has_model() {
            self.begin_episode(State::Reducing);
        }
    }

    /// What the congestion window lets out after these ACKs, which have shown so many `lost`.
    pub(super) fn allowance_with_sack(&mut self, acks: Flux, lost: f64) -> f64 {
        let (flight, threshold) = (self.flight(), f64::from(self.window.ssthresh));
        if matches!(self.state, State::Open | State::Loss) || self.has_model() {
            return f64::from(self.window.cwnd.max(1)) - flight;
        }
        // Proportional rate reduction (RFC 9937).
        let sack = &mut self.sack;
        sack.delivered += acks.segments;
        if flight > threshold {
            return (sack.delivered * threshold / sack.prior_cwnd).round() - sack.sent;
        }
        let is_safe = lost == 0.0 && self.history.repairs_then() > 0.0;
        let extra = if is_safe { acks.packets } else { 0.0 } + (1.0 - flight).max(0.0);
        (threshold - flight).min((sack.delivered - sack.sent).max(acks.segments) + extra)
    }
}
