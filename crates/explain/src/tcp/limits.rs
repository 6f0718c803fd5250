//! What a path and its ends do to one connection, as a few numbers, and the rate that they leave it.

use linelab_model::tcp::{Congestion, TcpConfig};

use super::sawtooth::Sawtooth;
use super::{bbr, bbr3, control, ends};

/// A wait of less than this part of the round trip does not change how a window flows.
const SHORT_WAIT: f64 = 0.02;

const SAME_RATE: f64 = 1.0 + 1e-5;

/// Each cause sets some of these, and [`Limits::and`] puts causes together.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Above this, its segments or ACKs queue.
    pub rate: f64,
    pub bucket: Option<Bucket>,
    /// A shaper's bucket, and the rate that it allows in place of `rate` while it lasts.
    pub boost: Option<Bucket>,
    /// What others' queues add to the round trip.
    pub wait: f64,
    /// The most that the ends allow in flight, and the rate that they allow on an empty path.
    pub window: f64,
    pub window_rate: f64,
    /// The most that they allow at a moment, which the congestion window grows to.
    pub reach: f64,
    /// For each segment, the chance that it makes the sender back off whatever the window.
    pub loss: f64,
    /// What it may queue before the first drop, and before the buffer is full.
    pub queue: f64,
    pub buffer: f64,
    /// For how long an AQM lets `queue` stand before it drops.
    pub patience: f64,
    /// The target of that queue, if it is CAKE's, whose BLUE goes on dropping after an overflow.
    pub blue: Option<f64>,
    /// Whether its buffer is full before an AQM would drop.
    pub is_shallow: bool,
    /// The rate of that queue's hop. No queue forms there while something else is slower.
    pub queue_rate: f64,
    /// The flows that fill that queue together.
    pub flows: f64,
    /// The window whose bursts overflow something, though the path is not full.
    pub top: f64,
    /// The window at which one burst loses so much that its repair is lost too: two back-offs.
    pub cliff: f64,
    /// The same in slow start, which sends faster than its ACKs come.
    pub overrun: f64,
    /// The most that passes if it leaves at once.
    pub volley: f64,
    /// What the way back lets it send in recovery, when segments are acknowledged one by one.
    pub repair_rate: f64,
}

/// A connection's part of a token bucket.
#[derive(Clone, Copy, Debug)]
pub struct Bucket {
    pub rate: f64,
    pub size: f64,
}

#[derive(Clone, Copy)]
pub struct Connection<'a> {
    pub tcp: &'a TcpConfig,
    /// From one window to the next on an empty path.
    pub rtt: f64,
    /// The same for a window too small to form bursts and trains.
    pub least_rtt: f64,
    /// From one segment of a burst to the next.
    pub spacing: f64,
    /// The segments that an ACK covers in a steady stream.
    pub stride: f64,
    /// The ACKs that a filter leaves one of.
    pub thinning: f64,
}

impl Limits {
    pub const NONE: Self = Self {
        rate: f64::INFINITY,
        bucket: None,
        boost: None,
        wait: 0.0,
        window: f64::INFINITY,
        window_rate: f64::INFINITY,
        reach: f64::INFINITY,
        loss: 0.0,
        queue: f64::INFINITY,
        buffer: f64::INFINITY,
        queue_rate: f64::INFINITY,
        flows: 1.0,
        top: f64::INFINITY,
        cliff: f64::INFINITY,
        overrun: f64::INFINITY,
        volley: f64::INFINITY,
        repair_rate: f64::INFINITY,
        blue: None,
        is_shallow: false,
        patience: f64::INFINITY,
    };

    pub fn of_rate(rate: f64) -> Self {
        Self { rate, ..Self::NONE }
    }

    pub fn and(self, other: Self) -> Self {
        let queuing = if other.queue_rate * SAME_RATE < self.queue_rate { other } else { self };
        let (slower, faster) = if other.rate < self.rate { (other, self) } else { (self, other) };
        let peak = faster.boost.map_or(faster.rate, |it| it.rate);
        Self {
            rate: slower.rate,
            boost: slower.boost.map(|it| Bucket { rate: it.rate.min(peak), ..it }),
            bucket: [self.bucket, other.bucket].into_iter().flatten().reduce(|one, other| Bucket {
                rate: one.rate.min(other.rate),
                size: one.size.min(other.size),
            }),
            wait: self.wait + other.wait,
            window: self.window.min(other.window),
            window_rate: self.window_rate.min(other.window_rate),
            reach: self.reach.min(other.reach),
            loss: (self.loss + other.loss).min(1.0),
            queue: queuing.queue,
            buffer: queuing.buffer,
            queue_rate: queuing.queue_rate,
            flows: self.flows.max(other.flows),
            top: self.top.min(other.top),
            cliff: self.cliff.min(other.cliff),
            overrun: self.overrun.min(other.overrun),
            volley: self.volley.min(other.volley),
            repair_rate: self.repair_rate.min(other.repair_rate),
            patience: queuing.patience,
            blue: queuing.blue,
            is_shallow: queuing.is_shallow,
        }
    }

    /// What it may queue before the first drop, and before the buffer is full.
    pub fn room(&self) -> (f64, f64) {
        let forms = self.queue_rate <= SAME_RATE * self.rate || self.flows > 1.0;
        if forms { (self.queue, self.buffer) } else { (f64::INFINITY, f64::INFINITY) }
    }

    /// Whether a window that grows past this `pipe` fills the buffer before an AQM stops it.
    pub fn overflows(&self, pipe: f64) -> bool {
        self.is_shallow && pipe + self.queue <= self.top
    }

    /// Whether CAKE's buffer overflows in each cycle, so that BLUE drops too.
    pub fn is_blue(&self) -> bool {
        self.blue.is_some() && self.is_shallow && self.reach > self.buffer
    }

    /// Whether slow start may overflow a CAKE that holds less than the path, as BLUE then costs much.
    pub fn may_turn_blue(&self, rtt: f64) -> bool {
        let pipe = self.queue_rate * rtt;
        self.is_blue()
            || self.blue.is_some() && self.buffer < pipe && pipe + self.buffer < self.reach
    }

    /// The least of the rates.
    pub fn share(&self) -> f64 {
        self.bucket.map_or(self.rate, |bucket| bucket.rate.min(self.rate))
    }
}

impl<'a> Connection<'a> {
    pub fn sawtooth(&self, flows: f64, pipe: f64, peak: f64, rtt: f64) -> Sawtooth<'a> {
        let (tcp, stride) = (self.tcp, self.covered());
        Sawtooth { tcp, flows, pipe, peak, rtt, stride, beta: control::beta(tcp) }
    }

    /// The segments that an ACK covers when it reaches the sender.
    pub fn covered(&self) -> f64 {
        self.stride * self.thinning
    }

    /// Bursts and trains shrink with the rate.
    pub fn rtt_at(&self, rate: f64) -> f64 {
        self.least_rtt + (self.rtt - self.least_rtt) * (rate * self.spacing).min(1.0)
    }

    /// The same, less the wait for a timer that sends every ACK.
    pub fn prompt_rtt(&self, rate: f64) -> f64 {
        self.rtt_at(rate) - control::ack_hold(self.tcp)
    }

    pub fn rate_under_loss(&self, loss: f64, rtt: f64) -> f64 {
        match self.tcp.congestion {
            Congestion::Bbr if loss > bbr::LOSS_TOLERANCE => bbr::MIN_WINDOW / rtt,
            Congestion::Bbr => f64::INFINITY,
            Congestion::Bbr3 => bbr3::rate_under_loss(loss, rtt).max(bbr::MIN_WINDOW / rtt),
            _ => {
                let at = |rtt| control::rate_under_loss(self.tcp, self.covered(), loss, rtt);
                at(rtt - self.rtt + self.rtt_at(at(rtt)))
            }
        }
    }

    /// What the round of recovery from this `window` takes longer, if its duplicate ACKs queue.
    pub fn repair_delay(&self, limits: &Limits, window: f64) -> f64 {
        let round = (window / limits.share()).max(self.rtt + limits.wait);
        (control::beta(self.tcp) * window / limits.repair_rate - round).max(0.0)
    }

    /// What it would send if no rate held it back, and it waited `longer` somewhere.
    pub fn demand(&self, limits: &Limits, longer: f64) -> f64 {
        let wait = limits.wait + longer;
        let rtt = self.rtt + wait;
        let mut rate = limits.window_rate.min(self.rate_under_loss(limits.loss, rtt));
        if wait > SHORT_WAIT * self.rtt {
            rate = rate.min(limits.window / rtt);
        }
        if limits.loss > 0.0 {
            rate = rate.min(ends::rate_with_holes(limits.window, limits.loss, rtt));
        }
        if limits.top < limits.reach {
            rate = rate.min(self.sawtooth(1.0, f64::INFINITY, limits.top, rtt).rate());
        }
        if limits.cliff < limits.reach {
            let sawtooth = self.sawtooth(1.0, f64::INFINITY, limits.cliff, rtt);
            rate = rate.min(Sawtooth { beta: sawtooth.beta * sawtooth.beta, ..sawtooth }.rate());
        }
        rate
    }

    /// Its rate in the long run.
    pub fn steady(&self, limits: &Limits) -> f64 {
        let (share, rtt) = (limits.share(), self.rtt + limits.wait);
        let (free, pipe) = (self.demand(limits, 0.0).min(share), share * rtt);
        if self.tcp.congestion == Congestion::Bbr3 && free.is_finite() {
            return free * bbr3::share_under_loss(limits.loss, free, rtt);
        }
        if bbr::is_used(self.tcp) || free == 0.0 || limits.reach <= pipe {
            return free;
        }
        let busy = match limits.bucket.filter(|bucket| bucket.rate < limits.rate) {
            Some(bucket) => {
                // A policer queues nothing, but its bucket saves some of what a back-off leaves.
                let sawtooth = self.sawtooth(limits.flows, pipe, pipe, rtt);
                let repaired = sawtooth.rate() + bucket.size / sawtooth.period();
                // With no tokens a round later, the repair is dropped too and the timer must run out.
                let timed =
                    (bucket.size + control::MIN_BURST) / (rtt + control::timeout(self.tcp, rtt));
                if pipe * limits.flows < 1.0 { timed } else { repaired }
            }
            None => {
                let peak = (pipe + limits.room().0).min(limits.top);
                let sawtooth = self.sawtooth(limits.flows, pipe, peak, rtt);
                let relapses = self.blue_relapses(limits, 0.0, peak)
                    * f64::from(limits.overflows(pipe))
                    + self.prompt_relapses(limits, peak)
                    + self.stall_relapses(limits, peak);
                let longer = self.repair_delay(limits, peak);
                let rate = sawtooth.rate_after(relapses) / (1.0 + longer / sawtooth.period());
                if limits.reach > peak { rate } else { free }
            }
        };
        free.min(busy)
    }
}
