//! A sender whose segments are a fluid. Its congestion control is the model's own.

mod history;
mod recovery;

use linelab_model::random::Random;
use linelab_model::tcp::congestion::{self, Controller, Sample, Start, State, Window};
use linelab_model::tcp::{Congestion, Profile, TcpConfig};
use linelab_model::units::{Span, Time};

use super::Step;
use super::flux::Flux;
use crate::held::Held;
use crate::obstacles::{Kind, Situation, together};
use crate::tcp::{Connection, Limits, control};

use history::{History, TRACE};
use recovery::Episode;

/// HyStart is shown so many of a step's ACKs one by one.
const SINGLE_ACKS: f64 = 32.0;

pub struct Sender<'a> {
    tcp: &'a TcpConfig,
    controller: Box<dyn Controller>,
    window: Window,
    state: State,
    history: History,
    episode: Episode,
    /// What a fluid cannot show: random loss, and what bursts overflow.
    limits: Limits,
    /// When no more than this is unacknowledged, the ends let it write up to their `reach`.
    waking_level: f64,
    reach: f64,
    written: f64,
    /// The rate of its slowest hop.
    train: f64,
    /// Parts of losses and marks add up to whole ones, beginning with this.
    phase: f64,
}

impl<'a> Sender<'a> {
    pub fn new(
        situation: &Situation,
        held: &Held,
        connection: Connection<'a>,
        start: f64,
        phase: f64,
    ) -> Self {
        let (tcp, rtt) = (connection.tcp, connection.rtt_at(held.rate));
        let (now, random) =
            (Time::ZERO + Span::from_secs(start), Random::new(phase.to_bits(), "fluid"));
        let threshold = tcp.initial_threshold.map(|bytes| (bytes.0 / u64::from(tcp.mss())) as u32);
        let (cwnd, ssthresh) = (tcp.initial_window, threshold.unwrap_or(u32::MAX));
        let is_unseen = |kind| matches!(kind, Kind::Loss | Kind::Bursts { .. } | Kind::Bucket);
        let buffers = situation.group.buffers(tcp);
        Self {
            tcp,
            controller: congestion::controller(
                tcp,
                Start { now, rtt: Some(Span::from_secs(rtt)), random },
            ),
            window: Window { cwnd, ssthresh, fraction: 0.0, holding_back: false },
            state: State::Open,
            history: History::new(start, rtt),
            episode: Episode::default(),
            limits: together(held.obstacles.iter().filter(|it| is_unseen(it.kind))),
            waking_level: buffers.waking_level(),
            reach: buffers.reach(),
            written: 0.0,
            train: situation.train(&situation.group.data),
            phase,
        }
    }

    pub fn random_loss(&self) -> f64 {
        self.limits.loss
    }

    /// In its first slow start each segment opens Linux's window further, and is answered at once.
    pub fn gets_quick_acks(&self) -> bool {
        let is_opening = self.has_sack() && self.tcp.receive_window.is_none();
        is_opening && !self.has_model() && self.window.in_slow_start()
    }

    pub fn flight(&self) -> f64 {
        self.history.flight()
    }

    fn has_sack(&self) -> bool {
        self.tcp.profile == Profile::Linux
    }

    /// Whether its controller sets the rate from a model of the path.
    fn has_model(&self) -> bool {
        self.controller.pacing_rate().is_some()
    }

    /// The segments that it sends in a step that has brought these ACKs.
    pub fn answer(&mut self, step: Step, acks: Flux) -> f64 {
        let (before, prior_flight) = (self.history.heard, self.flight());
        self.history.on_acks(step, acks);
        let (heard, phase) = (self.history.heard, self.phase);
        let whole =
            |of: fn(Flux) -> f64| (of(heard) + phase).floor() - (of(before) + phase).floor();
        let (lost, marked) =
            (whole(|it| it.lost).max(self.lost_to_bursts(acks)), whole(|it| it.marked));
        // Classic TCP counts ACKs.
        let delivered = if self.has_sack() {
            self.recover_with_sack(before.segments, lost, marked);
            whole(|it| it.segments)
        } else {
            self.recover_without_sack(step.now, before, lost);
            whole(|it| it.packets)
        };
        if delivered + lost > 0.0 {
            let sample = Sample {
                delivered: delivered as u32,
                lost: lost as u32,
                marked: marked as u32,
                prior_in_flight: prior_flight as u32,
                ..self.sample(step)
            };
            self.control(step, sample, acks);
        }
        let allowed = self.allowance(acks.segments).min(self.room(lost)).min(self.paced(step));
        if allowed < self.least_to_send() {
            return 0.0;
        }
        self.history.on_sent(step.now, allowed, self.window.holding_back);
        allowed
    }

    /// An ACK covers two segments, so an open window without pacing moves in pairs.
    fn least_to_send(&self) -> f64 {
        let is_clocked = self.state == State::Open && !self.tcp.pacing && self.flight() > TRACE;
        let pair = control::MIN_BURST.min(self.window.cwnd.into()).min(self.reach);
        if is_clocked { pair * (1.0 - TRACE.sqrt()) } else { TRACE }
    }

    /// One, if these ACKs are of a window whose bursts overflow something.
    fn lost_to_bursts(&self, acks: Flux) -> f64 {
        let is_news = acks.segments > TRACE && self.state == State::Open && self.is_past_episode();
        f64::from(is_news && !self.has_model() && self.history.flight_then() > self.limits.top)
    }

    /// How things stand, with nothing newly acknowledged.
    fn sample(&self, step: Step) -> Sample {
        let Self { history, window, .. } = self;
        // In slow start the window may run up to twice what is used (RFC 7661).
        let usable = self.reach * if window.in_slow_start() { 2.0 } else { 1.0 };
        let fills_window = f64::from(window.cwnd) < usable;
        Sample {
            now: step.time(),
            delivered: 0,
            lost: 0,
            marked: 0,
            rtt: Some(Span::from_secs(history.rtt)),
            unacked: history.place() as u64,
            next: history.sent as u64,
            prior_in_flight: self.flight() as u32,
            in_flight: self.flight() as u32,
            state: self.state,
            may_grow: fills_window && self.state == State::Open,
            fills_window,
            next_release: self.tcp.pacing.then_some(step.time()),
            delivery: self.has_model().then(|| history.rate_sample(step.now)),
        }
    }

    /// HyStart listens to the spacing of ACKs, so in slow start they are spread over their train.
    fn control(&mut self, step: Step, sample: Sample, acks: Flux) {
        if !self.window.in_slow_start() || self.tcp.congestion != Congestion::Cubic {
            return self.controller.on_ack(&mut self.window, &sample);
        }
        let (delivered, heard) = (f64::from(sample.delivered), acks.segments + acks.lost);
        let count = acks.packets.min(delivered).clamp(1.0, SINGLE_ACKS).round();
        let lasts =
            step.length.min(if self.tcp.pacing { f64::INFINITY } else { delivered / self.train });
        for index in 0..count as u32 {
            let [from, to] = [index, index + 1].map(|it| f64::from(it) / count);
            let one = Sample {
                now: sample.now + Span::from_secs(lasts * from),
                delivered: ((delivered * to).round() - (delivered * from).round()) as u32,
                unacked: (self.history.place() - heard * (1.0 - to)).ceil() as u64,
                ..sample
            };
            self.controller.on_ack(&mut self.window, &one);
        }
    }

    /// What the ends let out. Holes keep their window from moving, but a repair needs no room.
    fn room(&mut self, lost: f64) -> f64 {
        let (delivered, flight) = (self.history.heard.segments, self.flight());
        let acknowledged = delivered - self.out_of_order();
        if self.written - acknowledged <= self.waking_level * (1.0 + TRACE) {
            self.written = acknowledged + self.reach;
        }
        let room = (self.written - delivered - flight).max(lost).max(1.0 - flight);
        room.min(self.limits.window_rate * self.history.rtt - flight)
    }

    /// What its pace lets out. The first window leaves at once.
    fn paced(&self, step: Step) -> f64 {
        if !self.tcp.pacing {
            return f64::INFINITY;
        }
        let Self { window, history, controller, .. } = self;
        let ratio =
            if window.cwnd < window.ssthresh / 2 { 2.0 } else { controller.avoidance_ratio() };
        let segments = f64::from(window.cwnd).max(self.flight() + self.out_of_order());
        let rate = controller.pacing_rate().unwrap_or(ratio * segments / history.smoothed_rtt);
        (rate * step.length).max(f64::from(self.tcp.initial_window) - history.sent)
    }
}
