//! A congestion window from one round trip to the next.

use linelab_model::tcp::{Congestion, Profile, TcpConfig};

use super::control::{self, CUBIC_C};
use super::limits::Connection;

/// RFC 5681 equation 4.
pub const MIN_THRESHOLD: f64 = 2.0;
/// Each round trip, CUBIC grows by at most half (RFC 9438 §4.2). Before its first loss Linux grows
/// by at least a twentieth.
const MAX_GROWTH: f64 = 1.5;
const MIN_FIRST_GROWTH: f64 = 1.05;

pub struct Window<'a> {
    tcp: &'a TcpConfig,
    stride: f64,
    thinning: f64,
    pub size: f64,
    threshold: f64,
    /// Classic TCP: what has arrived, and waits for enough to make up an ACK.
    unacknowledged: f64,
    is_first_round: bool,
    /// CUBIC's W_max, which is zero before the first loss, and its curve since.
    w_max: f64,
    epoch: Option<Epoch>,
}

struct Epoch {
    origin: f64,
    /// From the curve's plateau; negative before it.
    time: f64,
    w_est: f64,
}

impl<'a> Window<'a> {
    pub fn new(&Connection { tcp, stride, thinning, .. }: &Connection<'a>) -> Self {
        let threshold = tcp.initial_threshold.map(|bytes| bytes.0 as f64 / f64::from(tcp.mss()));
        Self {
            tcp,
            stride,
            thinning,
            size: tcp.initial_window.into(),
            threshold: threshold.unwrap_or(f64::INFINITY),
            unacknowledged: 0.0,
            is_first_round: true,
            w_max: 0.0,
            epoch: None,
        }
    }

    pub fn in_slow_start(&self) -> bool {
        self.size < self.threshold
    }

    /// What may leave in this round.
    pub fn open(&self, limit: f64) -> f64 {
        (self.size.min(limit).floor() - self.unacknowledged).max(1.0)
    }

    /// What each segment acknowledged adds in slow start.
    pub fn gain(&self) -> f64 {
        if self.tcp.profile == Profile::Linux { 1.0 } else { 1.0 / (self.stride * self.thinning) }
    }

    /// One round of slow start. Gives the time for which the receiver holds its only ACK back.
    pub fn double(&mut self, sent: f64) -> f64 {
        let (mut growth, mut held) = (sent, 0.0);
        if self.tcp.profile == Profile::Classic {
            let first = f64::from(std::mem::take(&mut self.is_first_round));
            let arrived = self.unacknowledged + sent - first;
            growth = first + (arrived / self.stride).floor();
            self.unacknowledged = arrived % self.stride;
            let is_timed = self.tcp.segments_per_ack().is_none();
            if growth == 0.0 || is_timed {
                growth = first + (arrived / self.stride).ceil();
                self.unacknowledged = 0.0;
                held = if is_timed { 0.0 } else { self.tcp.ack_delay.as_secs() };
            }
            // However many a filter takes, one is left in each round.
            growth = 1.0 + (growth - 1.0) / self.thinning;
        }
        self.size = (self.size + growth).min(self.threshold);
        held
    }

    /// Classic TCP, for so many ACKs of new data.
    pub fn count_acks(&mut self, acks: f64) {
        let slow = acks.min(self.threshold - self.size).max(0.0);
        self.size += slow + (acks - slow) / self.size;
    }

    pub fn leave_slow_start(&mut self, size: f64) {
        (self.size, self.threshold, self.unacknowledged) = (size, size, 0.0);
    }

    /// Congestion avoidance for so many `rounds`, which take `time`.
    pub fn grow(&mut self, rounds: f64, time: f64) {
        let increase =
            rounds * control::increase(self.tcp, (self.stride * self.thinning).min(self.size));
        self.unacknowledged = 0.0;
        if self.tcp.congestion != Congestion::Cubic {
            self.size += increase;
            return;
        }
        let (origin, size) = (self.w_max.max(self.size), self.size);
        let epoch = self.epoch.get_or_insert_with(|| Epoch {
            origin,
            time: -libm::cbrt((origin - size) / CUBIC_C),
            w_est: size,
        });
        (epoch.time, epoch.w_est) = (epoch.time + time, epoch.w_est + increase);
        let target = epoch.w_est.max(epoch.origin + CUBIC_C * epoch.time * epoch.time * epoch.time);
        let least = if self.w_max == 0.0 { libm::pow(MIN_FIRST_GROWTH, rounds) } else { 1.0 };
        self.size = target.clamp(size * least, size * libm::pow(MAX_GROWTH, rounds));
    }

    /// A loss is found at this `size`. CUBIC converges fast (RFC 9438 §4.7).
    pub fn back_off(&mut self, size: f64) {
        let beta = control::beta(self.tcp);
        self.w_max = if size < self.w_max { size * (1.0 + beta) / 2.0 } else { size };
        self.epoch = None;
        self.leave_slow_start((size * beta).floor().max(MIN_THRESHOLD));
    }

    /// A time-out during recovery halves the threshold again.
    pub fn time_out(&mut self) {
        (self.size, self.threshold) = (1.0, (self.threshold / 2.0).max(MIN_THRESHOLD));
    }
}
