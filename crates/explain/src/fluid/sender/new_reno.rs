//! Recovery without SACK: one hole in each round trip (RFC 6582), until the timer runs out and the
//! sender goes back to the first (RFC 5681 §3.1).

use linelab_model::tcp::congestion::State;

use super::Sender;
use super::gaps::{Gaps, Holes};
use super::history::TRACE;
use crate::fluid::flux::{Flux, SLACK};

/// RFC 5681 §3.2.
const DUPLICATE_THRESHOLD: f64 = 3.0;

#[derive(Default)]
pub struct NewReno {
    pub gaps: Gaps,
    /// The ACKs that have moved the window, which grows by their count.
    pub new_acks: f64,
    pub needless: f64,
    repair: Repair,
    is_partly_recovered: bool,
    deadline: Option<f64>,
    /// What was sent before this place no longer counts as in flight.
    written_off: f64,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Repair {
    #[default]
    None,
    Due,
    /// At this place.
    Sent(f64),
}

impl Sender<'_> {
    pub(super) fn recover_without_sack(&mut self, now: f64, acks: Flux, lost: f64) {
        let (place, reno) = (self.history.place(), &mut self.new_reno);
        if self.state == State::Loss {
            return self.go_back(acks);
        } else if place <= reno.written_off {
            return;
        }
        if lost > 0.0 {
            let among = acks.segments * (lost - 1.0) / lost;
            let delivered = self.history.heard.segments - reno.needless;
            reno.gaps.add(Holes { count: lost, among, delivered, place: place - among - lost });
        }
        if reno.gaps.first().is_none() {
            reno.new_acks += acks.packets;
        } else if now >= *reno.deadline.get_or_insert_with(|| now + self.history.timeout()) {
            self.time_out();
        } else if matches!(reno.repair, Repair::Sent(sent) if place >= sent) {
            self.on_repair(now);
        } else if self.state == State::Open && self.out_of_order() + SLACK >= DUPLICATE_THRESHOLD {
            self.window.cwnd = self.window.cwnd.min(self.ends.reach as u32);
            self.begin_episode(State::Recovery);
            (self.new_reno.repair, self.new_reno.is_partly_recovered) = (Repair::Due, false);
        }
    }

    fn on_repair(&mut self, now: f64) {
        let reno = &mut self.new_reno;
        reno.gaps.fill(1.0);
        if reno.gaps.first().is_some_and(|it| it.place <= self.episode_end) {
            reno.repair = Repair::Due;
            // Only the first partial ACK restarts the timer.
            if !std::mem::replace(&mut reno.is_partly_recovered, true) {
                reno.deadline = Some(now + self.history.timeout());
            }
        } else {
            (reno.repair, reno.deadline) = (Repair::None, None);
            let outstanding = self.flight() + self.out_of_order();
            self.window.cwnd = self.window.ssthresh.min(outstanding as u32 + 2);
            self.state = State::Open;
        }
    }

    fn time_out(&mut self) {
        let (reno, window) = (&mut self.new_reno, &mut self.window);
        (reno.repair, reno.deadline, reno.written_off) = (Repair::None, None, self.history.sent);
        let allowed = if self.state == State::Open { window.cwnd } else { window.ssthresh };
        (window.cwnd, window.ssthresh, self.state) = (1, (allowed / 2).max(2), State::Loss);
    }

    /// All from the first hole on is sent again, and only the holes bring new ACKs.
    fn go_back(&mut self, acks: Flux) {
        let (history, reno) = (&self.history, &mut self.new_reno);
        let (place, missing) = (history.place(), reno.gaps.missing);
        let mut resent = (place - reno.written_off).min(acks.segments);
        while let Some(first) = reno.gaps.first().filter(|_| resent > 0.0) {
            // Each window begins with a hole.
            let length = (first.count + first.among).min(first.count * f64::from(self.window.cwnd));
            let used = resent.min(length);
            let filled = used * first.count / length;
            (resent, reno.needless) = (resent - used, reno.needless + used - filled);
            if reno.gaps.fill(filled) {
                // The ACK covers all before the next hole, and so much may leave at once.
                let next = reno.gaps.first_hole().unwrap_or(history.heard.segments - reno.needless);
                let from = reno.written_off.max(place - resent);
                let covered = (next - first.delivered).min(history.sent - from).max(0.0);
                (reno.written_off, resent) = (from + covered, resent - covered);
                reno.needless += covered;
            }
        }
        reno.new_acks += (missing - reno.gaps.missing) * acks.packets / acks.segments.max(TRACE);
        if reno.gaps.first().is_none() {
            self.state = State::Open;
        }
    }

    /// Lost segments bring no duplicate ACKs, so they keep their place in the window.
    pub(super) fn allowance_without_sack(&self) -> f64 {
        let Self { history, new_reno: reno, window, .. } = self;
        let flight = history.flight().min(history.sent - reno.written_off);
        match self.state {
            State::Open => f64::from(window.cwnd) - reno.gaps.missing - flight,
            State::Loss => f64::from(window.cwnd) - flight,
            _ => f64::from(window.ssthresh) + 1.0 - reno.gaps.missing - flight,
        }
    }

    /// One segment, if a retransmission must leave whatever the windows say.
    pub(super) fn urgent_repair(&mut self) -> f64 {
        let is_due = self.new_reno.repair == Repair::Due;
        if is_due {
            self.new_reno.repair = Repair::Sent(self.history.sent + 0.5);
        }
        f64::from(is_due)
    }
}
