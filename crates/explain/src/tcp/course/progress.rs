//! A connection from one round to the next.

use linelab_model::tcp::{Profile, Rtt};
use linelab_model::units::Span;

use super::Stall;
use crate::tcp::window::{MIN_THRESHOLD, Window};
use crate::tcp::{Connection, Limits, bbr, control};

/// The SYN, its answer, and the first data's way to the receiver, in round trips.
const FIRST_ARRIVAL: f64 = 1.5;
/// A step of congestion avoidance takes as many rounds as fit this part of the time so far.
const STEP: f64 = 0.01;
/// After so many cycles of growth and loss, their mean stands for the rest.
const CYCLES: usize = 3;
/// In seconds. A hole that is repaired sooner hardly shows in what has arrived.
const LONG_STALL: f64 = 0.5;

pub struct Progress<'a> {
    pub connection: &'a Connection<'a>,
    pub limits: &'a Limits,
    pub rtt: f64,
    /// That of slow start, whose segments leave in pairs and not in long bursts.
    pub first_rtt: f64,
    pub window: Window<'a>,
    pub timer: Rtt,
    pub time: f64,
    pub sent: f64,
    /// In slow start: the round before, and the segments in a row that have waited longer than an
    /// AQM likes.
    pub last_flight: f64,
    pub stood: f64,
    /// What is left in a policer's bucket, and in a shaper's.
    tokens: f64,
    credit: f64,
    /// The random losses still to be expected before the next one comes.
    pub luck: f64,
    cycles: usize,
    /// In the last round. Absent if it has not grown since it backed off.
    growth: Option<f64>,
    pub points: Vec<(f64, f64)>,
    pub stalls: Vec<Stall>,
}

impl<'a> Progress<'a> {
    pub fn new(connection: &'a Connection<'a>, limits: &'a Limits, idle_rtt: f64) -> Self {
        let (tcp, time) = (connection.tcp, FIRST_ARRIVAL * idle_rtt + limits.wait);
        // Linux answers at once while it opens its window.
        let held = if tcp.profile == Profile::Classic { control::ack_hold(tcp) } else { 0.0 };
        Self {
            connection,
            limits,
            rtt: connection.rtt + limits.wait,
            first_rtt: idle_rtt + held + limits.wait,
            window: Window::new(connection),
            timer: Rtt::new(tcp),
            time,
            sent: 0.0,
            last_flight: 0.0,
            stood: 0.0,
            tokens: limits.bucket.map_or(0.0, |bucket| bucket.size),
            credit: limits.boost.map_or(0.0, |boost| boost.size),
            // Half of all connections meet their first loss by then.
            luck: std::f64::consts::LN_2,
            cycles: 0,
            growth: None,
            points: vec![(time, 0.0)],
            stalls: Vec::new(),
        }
    }

    /// By this time, so many have arrived.
    pub fn arrive(&mut self, point: (f64, f64)) {
        (self.time, self.sent) = point;
        self.points.push(point);
    }

    pub fn round_trip(&self, flight: f64) -> f64 {
        self.rtt.max(flight / self.limits.share())
    }

    pub fn rate(&self) -> f64 {
        self.limits.boost.filter(|_| self.credit > 0.0).map_or(self.limits.rate, |it| it.rate)
    }

    /// The windows that a sender may pace out in a round trip, once it has sent so many segments.
    fn pace(&self, sent: f64) -> f64 {
        match self.connection.tcp {
            tcp if !tcp.pacing || sent == 0.0 => f64::INFINITY,
            // Its estimate is of the round before, which had half as many.
            tcp if bbr::is_used(tcp) => bbr::STARTUP_GAIN / 2.0,
            _ if self.window.in_slow_start() => 2.0,
            _ => control::PACING_RATIO,
        }
    }

    pub fn first_pipe(&self) -> f64 {
        self.rate() * self.first_rtt
    }

    pub fn pipe(&self) -> f64 {
        self.rate() * self.rtt
    }

    fn peak(&self) -> f64 {
        (self.pipe() + self.limits.room().0).min(self.limits.top).min(self.limits.cliff)
    }

    pub fn has_settled(&self, steady: f64) -> bool {
        let Self { limits, rtt, window, .. } = self;
        let flight = window.size.min(limits.window);
        let is_boosted =
            limits.bucket.is_some_and(|it| it.rate < limits.rate && it.rate < flight / rtt);
        if self.rate().min(limits.window_rate) > limits.rate && limits.rate < 2.0 * steady {
            return false;
        }
        if bbr::is_used(self.connection.tcp) {
            return flight >= (steady * rtt).min(limits.window)
                && (!is_boosted || self.tokens <= 0.0);
        }
        let cycles = if limits.flows > 1.0 { 1 } else { CYCLES };
        let stays_full = !window.in_slow_start()
            && flight >= self.pipe()
            && !limits.is_blue()
            && (self.peak() >= limits.reach.min(limits.cliff)
                || self.peak() / limits.rate < LONG_STALL)
            && control::beta(self.connection.tcp) * self.peak() >= self.pipe();
        let stays_open = window.size >= limits.reach
            && limits.reach <= self.peak()
            && (!window.in_slow_start() || limits.window <= limits.overrun);
        self.cycles >= cycles
            && self.growth.is_none()
            && flight <= (steady * rtt).max(MIN_THRESHOLD)
            || limits.loss == 0.0 && !is_boosted && (stays_full || stays_open)
    }

    pub fn step(&mut self) {
        let (limits, is_slow) = (self.limits, self.window.in_slow_start());
        let flight = self.window.open(limits.window);
        let is_bbr = bbr::is_used(self.connection.tcp);
        let is_ramp = is_slow || is_bbr && flight < self.pipe();
        let rtt = if is_ramp && flight < limits.window { self.first_rtt } else { self.rtt };
        let rate = self.rate().min(limits.rate * flight / (flight - self.credit).max(0.0));
        let period = rtt.max(flight / rate.min(limits.window_rate));
        let to_loss = if limits.loss > 0.0 { self.luck / limits.loss } else { f64::INFINITY };
        let rounds = (STEP * self.time / period).min(to_loss / flight).floor();
        let rounds = if is_slow { 1.0 } else { rounds.max(1.0) };
        // BBR sends no more than was delivered of a first window that overflows.
        let is_overrun = is_bbr && self.sent == 0.0 && flight > limits.overrun;
        let kept = if is_overrun { limits.overrun } else { flight };
        let passing = self.police(kept * rounds, period * rounds);
        let (start, before) = (self.time, self.sent);
        self.time += period * rounds;
        if is_slow {
            // The segment that is timed leaves first, and waits behind the round before.
            let sample = self.round_trip(self.last_flight);
            self.timer.add(Span::from_secs(sample).min(Span::secs(60)));
        }
        self.sent += passing;
        if let Some(boost) = limits.boost {
            let earned = limits.rate * period * rounds;
            self.credit = (self.credit + earned - passing).clamp(0.0, boost.size).floor();
        }
        self.luck -= passing * limits.loss;
        if rounds == 1.0 {
            let rate = rate.min(self.pace(before) * flight / period);
            self.points.push((start + passing / rate, self.sent));
        }

        let policed = if passing < flight * rounds { passing / rounds } else { f64::INFINITY };
        if is_bbr {
            let next = if is_overrun { kept } else { 2.0 * flight };
            let window = next.min(self.pipe()).max(bbr::MIN_WINDOW);
            self.window.leave_slow_start(window);
            self.window.size = window.min(self.connection.demand(limits, 0.0) * rtt).ceil();
        } else if is_slow {
            self.slow_start(flight, [policed, to_loss], (start, before));
        } else {
            self.avoid_congestion(flight, flight > policed, (rounds, period));
        }
        if self.luck <= 0.0 {
            self.luck = 1.0;
        }
        self.points.push((self.time, self.sent));
    }

    /// After so many `rounds` of this `flight`, each of which took a `period`.
    fn avoid_congestion(&mut self, flight: f64, is_policed: bool, (rounds, period): (f64, f64)) {
        let (limits, tcp, size) = (self.limits, self.connection.tcp, self.window.size);
        let most = size.min(limits.reach).floor();
        // A train has no gaps, so all that the window grows by in a round waits in the queue.
        let room = (limits.room().1 + 1.0 - control::burst(tcp, flight / period)).max(1.0);
        let is_steep = !tcp.pacing && size < limits.window && self.growth > Some(room);
        let is_full = most > self.peak();
        if is_full || is_steep || is_policed || self.luck <= 0.0 {
            let growth = self.growth.take();
            let has_grown = growth.is_some();
            self.cycles += usize::from(has_grown || self.luck <= 0.0 || flight <= MIN_THRESHOLD);
            let overflows = most > self.pipe() + limits.room().0 && limits.patience.is_infinite();
            if overflows && period > LONG_STALL {
                self.stall(
                    flight,
                    period,
                    (size - self.pipe() - limits.room().0) / growth.unwrap_or(1.0),
                );
            }
            self.window.back_off(size);
            self.time += self.connection.repair_delay(limits, most);
            // The window goes on growing for as long as an AQM is patient.
            let last = (size + growth.unwrap_or(0.0) * limits.patience / period).min(limits.reach);
            let overshoots = last > self.pipe() + limits.room().1;
            if is_steep || is_full && (limits.overflows(self.pipe()) || overshoots) {
                self.relapse(0.0);
            }
            if is_full {
                self.back_off_again(self.connection.prompt_relapses(limits, size));
            }
            let stalls = self.connection.stall_relapses(limits, size);
            self.back_off_again(stalls.max(f64::from(most > limits.cliff)));
        } else if size < limits.reach {
            self.window.grow(rounds, period * rounds);
            self.growth = Some((self.window.size - size) / rounds);
        }
    }

    /// The round that has just ended overflowed in its last `part`. The repairs wait in the full queue.
    fn stall(&mut self, flight: f64, period: f64, part: f64) {
        let (part, rtt) = (part.clamp(0.0, 1.0), self.peak() / self.limits.rate);
        let (from, place) = (self.time - part * period, self.sent - part * flight);
        self.stalls.push(Stall { place, span: flight, from, until: from + rtt, later: rtt });
    }

    /// It has just backed off for so many that were `lost` to a full buffer.
    pub fn relapse(&mut self, lost: f64) {
        let window = self.window.size / control::beta(self.connection.tcp);
        self.back_off_again(self.connection.blue_relapses(self.limits, lost, window));
    }

    fn back_off_again(&mut self, times: f64) {
        for _ in 0..times.round() as u32 {
            self.window.back_off(self.window.size);
        }
    }

    /// How many of `segments` the policer passes in `time`.
    fn police(&mut self, segments: f64, time: f64) -> f64 {
        let Some(bucket) = self.limits.bucket else { return segments };
        let tokens = self.tokens + bucket.rate * time;
        self.tokens = (tokens - segments).clamp(0.0, bucket.size);
        segments.min(tokens)
    }
}
