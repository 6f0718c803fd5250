//! What a sender has sent and what has come of it, from which its round trips and rates are read.

use std::collections::VecDeque;

use linelab_model::tcp::congestion::RateSample;
use linelab_model::tcp::{Rtt, TcpConfig};
use linelab_model::units::Span;

use crate::fluid::Step;
use crate::fluid::flux::Flux;

/// Less than this is rounding.
pub const TRACE: f64 = 1e-9;

/// What was sent in one step, and how things stood then.
#[derive(Clone, Copy, Default)]
struct Stamp {
    time: f64,
    places: [f64; 2],
    heard: Flux,
    heard_at: f64,
    /// When the segment that was last heard of had been sent.
    first_sent_at: f64,
    flight: f64,
    is_held_back: bool,
    /// The share of it that was sent for the second time.
    repairs: f64,
}

pub struct History {
    pub sent: f64,
    /// The sum of all ACKs.
    pub heard: Flux,
    /// What is known to be lost, and has yet to be sent again.
    pub owed: f64,
    pub rtt: f64,
    pub smoothed_rtt: f64,
    least_rtt: f64,
    /// From one sample in each round trip, the next of which is of this place.
    timer: Rtt,
    timed: f64,
    heard_at: f64,
    /// Oldest first, from that of the segment that was last heard of.
    stamps: VecDeque<Stamp>,
}

impl History {
    pub fn new(tcp: &TcpConfig, start: f64, rtt: f64) -> Self {
        let stamps = [Stamp { time: start, ..Stamp::default() }].into();
        let heard = Flux::default();
        let mut timer = Rtt::new(tcp);
        timer.add(Span::from_secs(rtt));
        Self {
            timer,
            timed: 0.0,
            owed: 0.0,
            sent: 0.0,
            heard,
            rtt,
            smoothed_rtt: rtt,
            least_rtt: rtt,
            heard_at: start,
            stamps,
        }
    }

    /// The segments whose fate is known. A flow's fluid keeps its order, so they are the first.
    pub fn place(&self) -> f64 {
        self.heard.segments + self.heard.lost
    }

    pub fn flight(&self) -> f64 {
        (self.sent - self.place()).max(0.0)
    }

    /// What was in flight when the segment that was last heard of had left.
    pub fn flight_then(&self) -> f64 {
        self.stamps[0].flight
    }

    /// The share of repairs among what was last heard of.
    pub fn repairs_then(&self) -> f64 {
        self.stamps[0].repairs
    }

    /// The share of that flight that was lost.
    pub fn lost_share(&self) -> f64 {
        let then = self.stamps[0].heard;
        let lost = self.heard.lost - then.lost;
        lost / (lost + self.heard.segments - then.segments).max(self.flight_then()).max(1.0)
    }

    pub fn on_sent(&mut self, now: f64, segments: f64, is_held_back: bool) {
        let is_idle = self.flight() < TRACE;
        self.stamps.push_back(Stamp {
            time: now,
            places: [self.sent, self.sent + segments],
            heard: self.heard,
            heard_at: if is_idle { now } else { self.heard_at },
            first_sent_at: if is_idle { now } else { self.stamps[0].time },
            flight: self.flight() + segments,
            is_held_back,
            repairs: (self.owed / segments).min(1.0),
        });
        self.owed = (self.owed - segments).max(0.0);
        self.sent += segments;
    }

    pub fn on_acks(&mut self, step: Step, acks: Flux) {
        self.heard += acks;
        self.owed += acks.lost;
        if acks.segments + acks.lost < TRACE {
            return;
        }
        let place = self.place();
        while self.stamps.len() > 1 && self.stamps[0].places[1] < place * (1.0 - TRACE) {
            self.stamps.pop_front();
        }
        let Stamp { time, places: [from, to], .. } = self.stamps[0];
        let unheard = ((to - place) / (to - from).max(TRACE)).clamp(0.0, 1.0);
        self.rtt = (step.now - time + unheard * step.length).max(self.least_rtt);
        // RFC 6298 §2.3: each ACK counts for an eighth.
        self.smoothed_rtt += (self.rtt - self.smoothed_rtt) * acks.packets / (acks.packets + 8.0);
        self.heard_at = step.now;
        if place > self.timed {
            self.timer.add(Span::from_secs(self.rtt));
            self.timed = self.sent;
        }
    }

    pub fn timeout(&self) -> f64 {
        self.timer.timeout().as_secs()
    }

    /// draft-cheng-iccrg-delivery-rate-estimation-00 §3.3.
    pub fn rate_sample(&self, now: f64) -> RateSample {
        let (then, heard) = (self.stamps[0], self.heard);
        let interval = (now - then.heard_at).max(then.time - then.first_sent_at);
        RateSample {
            rate: (interval > 0.0).then(|| (heard.segments - then.heard.segments) / interval),
            delivered: heard.segments as u64,
            prior_delivered: then.heard.segments as u64,
            lost: heard.lost as u64,
            app_limited: then.is_held_back,
            sent_in_flight: then.flight as u32,
            lost_since: (heard.lost - then.heard.lost) as u64,
        }
    }
}
