//! When a receiver answers the fluid that reaches it, and with how many ACKs.

use linelab_model::tcp::{Profile, TcpConfig};

use super::flux::{Flux, SLACK};

/// Why ACKs do not wait.
#[derive(Clone, Copy, PartialEq)]
pub enum Urgency {
    None,
    /// In the first slow start each segment opens Linux's window further.
    Opening,
    Disorder,
}

pub struct Receiver {
    /// The segments that an ACK covers: as a rule, while the window opens, and behind a hole.
    stride: f64,
    opening_stride: f64,
    disorder_stride: f64,
    /// Its timer. Absent if the end of each burst is answered at once.
    delay: Option<f64>,
    /// What awaits an ACK, and since when.
    held: Flux,
    since: Option<f64>,
    /// What is still to come of the first segment, which is answered at once.
    first: f64,
}

impl Receiver {
    /// A steady stream has this `stride`, and a burst arrives at the rate of a `train`.
    pub fn new(tcp: &TcpConfig, stride: f64, train: f64) -> Self {
        let (stride, delay) = match tcp.segments_per_ack() {
            Some(1 | 2) if tcp.profile == Profile::Linux => (stride, None),
            count => (count.map_or(f64::INFINITY, f64::from), Some(tcp.ack_delay.as_secs())),
        };
        Self {
            stride,
            opening_stride: (train * tcp.ack_turn().as_secs()).max(1.0),
            disorder_stride: tcp.segments_per_duplicate_ack(train),
            delay,
            held: Flux::default(),
            since: None,
            first: f64::from(stride.is_finite()),
        }
    }

    pub fn answer(&mut self, now: f64, arrived: Flux, urgency: Urgency) -> Flux {
        self.held += arrived;
        let Self { held, stride, .. } = *self;
        let whole_acks = ((held.packets + SLACK) / stride).floor();
        let (share, packets) = match self.delay {
            _ if urgency == Urgency::Disorder => (1.0, held.packets / self.disorder_stride),
            _ if urgency == Urgency::Opening => (1.0, held.packets / self.opening_stride),
            _ if self.first > SLACK => (1.0, held.packets),
            None => (1.0, held.packets / stride),
            _ if held.lost > 0.0 => (1.0, (held.packets / stride).max(held.lost.min(1.0))),
            _ if whole_acks > 0.0 => ((whole_acks * stride / held.packets).min(1.0), whole_acks),
            Some(delay) if self.since.is_some_and(|since| now >= since + delay) => (1.0, 1.0),
            _ => (0.0, 0.0),
        };
        self.held = held * (1.0 - share);
        self.first -= held.segments * share;
        let since = self.since.filter(|_| share == 0.0).unwrap_or(now);
        self.since = (self.held.packets > SLACK).then_some(since);
        Flux { packets, ..held * share }
    }
}
