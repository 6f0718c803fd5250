//! A connection from its SYN until it has settled: slow start, how that ends, and the climb after it.
//!
//! On a fast, long path the climb takes longer than most transfers, and so decides their goodput.

mod slow_start;

use linelab_model::tcp::Profile;

use super::limits::{Connection, Limits};
use super::window::{MIN_THRESHOLD, Window};
use super::{bbr, control};

/// The SYN, its answer, and the first data's way to the receiver, in round trips.
const FIRST_ARRIVAL: f64 = 1.5;
const MAX_STEPS: usize = 2000;
/// A step of congestion avoidance takes as many rounds as fit this part of the time so far.
const STEP: f64 = 0.01;
/// After so many cycles of growth and loss, their mean stands for the rest.
const CYCLES: usize = 3;
/// A transfer that ends within so many rounds is followed to its end.
const LAST_ROUNDS: f64 = 20.0;

/// The segments that have arrived, over the time since the SYN.
pub struct Course {
    /// Straight between these, and at the `steady` rate after the last.
    points: Vec<(f64, f64)>,
    steady: f64,
}

struct Progress<'a> {
    connection: &'a Connection<'a>,
    limits: &'a Limits,
    rtt: f64,
    window: Window<'a>,
    time: f64,
    sent: f64,
    /// What is left in a policer's bucket, and in a shaper's.
    tokens: f64,
    credit: f64,
    /// The random losses still to be expected before the next one comes.
    luck: f64,
    cycles: usize,
    has_grown: bool,
    points: Vec<(f64, f64)>,
}

impl Course {
    /// Follows it as far as `horizon` or `size`, if it does not settle first.
    pub fn of(connection: &Connection, limits: &Limits, idle_rtt: f64, until: (f64, f64)) -> Self {
        let (steady, (horizon, size)) = (connection.steady(limits), until);
        let time = FIRST_ARRIVAL * idle_rtt + limits.wait;
        // Linux answers at once while it opens its window.
        let is_held = connection.tcp.segments_per_ack().is_none()
            && connection.tcp.profile == Profile::Classic;
        let held = if is_held { connection.tcp.ack_delay.as_secs() } else { 0.0 };
        let mut progress = Progress {
            connection,
            limits,
            rtt: connection.rtt + limits.wait,
            window: Window::new(connection),
            time,
            sent: 0.0,
            tokens: limits.bucket.map_or(0.0, |bucket| bucket.size),
            credit: limits.boost.map_or(0.0, |boost| boost.size),
            // Half of all connections meet their first loss by then.
            luck: std::f64::consts::LN_2,
            cycles: 0,
            has_grown: false,
            points: vec![(time, 0.0)],
        };
        for _ in 0..MAX_STEPS {
            let is_ending = size - progress.sent < LAST_ROUNDS * steady * progress.rtt;
            let is_over = progress.time >= horizon || progress.sent >= size || steady == 0.0;
            if is_over || !is_ending && progress.has_settled(steady) {
                break;
            }
            progress.step(idle_rtt + held + limits.wait);
        }
        Self { points: progress.points, steady }
    }

    pub fn segments_by(&self, time: f64) -> f64 {
        interpolate(self.points.iter().copied(), time, self.steady)
    }

    pub fn time_for(&self, segments: f64) -> f64 {
        let points = self.points.iter().map(|&(time, segments)| (segments, time));
        interpolate(points, segments, 1.0 / self.steady)
    }
}

/// Level before the first point, and with `slope` after the last.
fn interpolate(points: impl Iterator<Item = (f64, f64)>, at: f64, slope: f64) -> f64 {
    let mut last = None;
    for (x, y) in points {
        if x >= at {
            return last.map_or(y, |(x0, y0)| y0 + (y - y0) * (at - x0) / (x - x0));
        }
        last = Some((x, y));
    }
    last.map_or(0.0, |(x, y)| y + (at - x) * slope)
}

impl Progress<'_> {
    fn rate(&self) -> f64 {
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

    fn pipe(&self) -> f64 {
        self.rate() * self.rtt
    }

    fn peak(&self) -> f64 {
        (self.pipe() + self.limits.room().0).min(self.limits.top).min(self.limits.cliff)
    }

    fn has_settled(&self, steady: f64) -> bool {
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
            && control::beta(self.connection.tcp) * self.peak() >= self.pipe();
        let stays_open = window.size >= limits.reach
            && limits.reach <= self.peak()
            && (!window.in_slow_start() || limits.window <= limits.overrun);
        self.cycles >= cycles && !self.has_grown && flight <= (steady * rtt).max(MIN_THRESHOLD)
            || limits.loss == 0.0 && !is_boosted && (stays_full || stays_open)
    }

    /// `first_rtt` is that of slow start, whose segments leave in pairs and not in long bursts.
    fn step(&mut self, first_rtt: f64) {
        let (limits, is_slow) = (self.limits, self.window.in_slow_start());
        let flight = self.window.open(limits.window);
        let is_bbr = bbr::is_used(self.connection.tcp);
        let is_ramp = is_slow || is_bbr && flight < self.pipe();
        let rtt = if is_ramp && flight < limits.window { first_rtt } else { self.rtt };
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
        let most = self.window.size.min(limits.reach).floor();
        if is_bbr {
            let next = if is_overrun { kept } else { 2.0 * flight };
            let window = next.min(self.pipe()).max(bbr::MIN_WINDOW);
            self.window.leave_slow_start(window);
            self.window.size = window.min(self.connection.demand(limits, 0.0) * rtt).ceil();
        } else if is_slow {
            self.slow_start(flight, policed.min(to_loss), (start, before));
        } else if most > self.peak() || flight > policed || self.luck <= 0.0 {
            let has_grown = std::mem::take(&mut self.has_grown);
            self.cycles += usize::from(has_grown || self.luck <= 0.0 || flight <= MIN_THRESHOLD);
            self.window.back_off(self.window.size);
            if most > limits.cliff {
                self.window.back_off(self.window.size);
            }
        } else if self.window.size < limits.reach {
            self.window.grow(rounds, period * rounds);
            self.has_grown = true;
        }
        if self.luck <= 0.0 {
            self.luck = 1.0;
        }
        self.points.push((self.time, self.sent));
    }

    /// How many of `segments` the policer passes in `time`.
    fn police(&mut self, segments: f64, time: f64) -> f64 {
        let Some(bucket) = self.limits.bucket else { return segments };
        let tokens = self.tokens + bucket.rate * time;
        self.tokens = (tokens - segments).clamp(0.0, bucket.size);
        segments.min(tokens)
    }
}
