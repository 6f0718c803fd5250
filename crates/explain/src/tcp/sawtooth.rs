//! The cycle of senders that grow until they lose a segment, and back off.

use linelab_model::tcp::{Congestion, TcpConfig};

use super::control::{self, CUBIC_C};

/// Windows are those of one of `flows`.
pub struct Sawtooth<'a> {
    pub tcp: &'a TcpConfig,
    pub flows: f64,
    /// The window that fills the path, and the one that loses.
    pub pipe: f64,
    pub peak: f64,
    pub rtt: f64,
    pub stride: f64,
    /// What a loss leaves of the window.
    pub beta: f64,
}

impl Sawtooth<'_> {
    /// Flows do not all back off at once, so their sum swings less (Appenzeller et al. 2004).
    fn swing(&self) -> f64 {
        (1.0 - self.beta) / self.flows.sqrt()
    }

    /// The time from one loss to the next along the cubic curve, and along a straight line.
    fn periods(&self) -> (f64, f64) {
        let fall = (1.0 - self.beta) * self.peak;
        let increase = control::increase(self.tcp, self.stride.min(self.peak));
        (libm::cbrt(fall / CUBIC_C), self.rtt * fall / increase)
    }

    fn is_cubic(&self) -> bool {
        let (cubic, straight) = self.periods();
        self.tcp.congestion == Congestion::Cubic && cubic < straight
    }

    pub fn period(&self) -> f64 {
        let (cubic, straight) = self.periods();
        if self.is_cubic() { cubic } else { straight }
    }

    pub fn mean_window(&self) -> f64 {
        self.peak * (1.0 - self.swing() / if self.is_cubic() { 4.0 } else { 2.0 })
    }

    pub fn rate(&self) -> f64 {
        if self.peak <= self.pipe {
            // The round of a repair does not wait for the receiver's timer.
            let (hold, period) = (control::ack_hold(self.tcp).min(self.rtt), self.period());
            let saved = hold / (period + self.rtt);
            self.mean_window() / self.rtt / (1.0 - saved.min(0.5))
        } else {
            self.utilization() * self.pipe / self.rtt
        }
    }

    /// The same if so many `relapses` follow each back-off. They take CUBIC's plateau down with them,
    /// so that it climbs on the convex part of its curve (RFC 9438 §4.5).
    pub fn rate_after(&self, relapses: f64) -> f64 {
        let deeper = Self { beta: libm::pow(self.beta, 1.0 + relapses), ..*self };
        let fall = self.peak * deeper.swing();
        let trough = self.peak - fall;
        if relapses < 1.0 || !deeper.is_cubic() || trough >= self.pipe {
            return deeper.rate();
        }
        // The window is trough + fall x³, as x runs from 0 to 1; it is short of the pipe below x0.
        let x0 = libm::cbrt((self.pipe - trough) / fall).min(1.0);
        (trough * x0 + fall * libm::pow(x0, 4.0) / 4.0 + self.pipe * (1.0 - x0)) / self.rtt
    }

    /// The share of the time that the path is busy.
    fn utilization(&self) -> f64 {
        let Self { pipe, peak, .. } = *self;
        let (trough, buffer) = (peak * (1.0 - self.swing()), peak - pipe);
        if trough >= pipe {
            1.0
        } else if self.is_cubic() {
            // The window is peak - fall x³, as x runs from 1 to 0; it is short of the pipe above x0.
            let fall = peak - trough;
            let x0 = libm::cbrt(buffer / fall);
            1.0 - (fall * (1.0 - libm::pow(x0, 4.0)) / 4.0 - buffer * (1.0 - x0)) / pipe
        } else {
            let sent = (peak * peak - trough * trough) / 2.0;
            sent / (sent + (pipe - trough) * (pipe - trough) / 2.0)
        }
    }
}
