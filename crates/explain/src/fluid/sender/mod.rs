//! A sender whose segments are a fluid. Its congestion control is the model's own.

mod control;
mod ends;
mod gaps;
mod history;
mod new_reno;
mod pacer;
mod sack;
mod timer;

use linelab_model::random::Random;
use linelab_model::tcp::congestion::{self, Controller, Start, State, Window};
use linelab_model::tcp::{Profile, TcpConfig};
use linelab_model::units::{Span, Time};

use super::Step;
use super::flux::{Flux, SLACK};
use super::receiver::Urgency;
use crate::held::Held;
use crate::obstacles::{Kind, Situation, together};
use crate::path::Group;
use crate::tcp::control::MIN_BURST;
use crate::tcp::{Connection, Limits};

use control::News;
use ends::Ends;
use history::{History, TRACE};
use new_reno::NewReno;
use sack::Sack;
use timer::Timer;

pub struct Sender<'a> {
    tcp: &'a TcpConfig,
    controller: Box<dyn Controller>,
    window: Window,
    state: State,
    /// What had been sent at the last back-off.
    episode_end: f64,
    history: History,
    news: News,
    sack: Sack,
    new_reno: NewReno,
    timer: Timer,
    ends: Ends,
    /// When its pacer lets the next burst go.
    release: f64,
    /// What happens within a step: random loss, and what bursts overflow.
    limits: Limits,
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
        // A handshake waits in the queue that an earlier flow has built, and BBR takes that for the path.
        let idle = connection.prompt_rtt(held.rate);
        let is_earlier = |it: &Group| it.start() + idle < situation.group.start();
        let is_late = situation.layout.groups.iter().any(is_earlier);
        let wait: f64 = held.grants.iter().filter(|_| is_late).map(|it| it.wait).sum();
        let (tcp, rtt) = (connection.tcp, idle + wait);
        let (now, random) =
            (Time::ZERO + Span::from_secs(start), Random::new(phase.to_bits(), "fluid"));
        let threshold = tcp.initial_threshold.map(|bytes| (bytes.0 / u64::from(tcp.mss())) as u32);
        let (cwnd, ssthresh) = (tcp.initial_window, threshold.unwrap_or(u32::MAX));
        let is_unseen = |kind| {
            matches!(kind, Kind::Window(_) | Kind::Loss | Kind::Bursts { .. } | Kind::Bucket)
        };
        Self {
            tcp,
            controller: congestion::controller(
                tcp,
                Start { now, rtt: Some(Span::from_secs(rtt)), random },
            ),
            window: Window { cwnd, ssthresh, fraction: 0.0, holding_back: false },
            state: State::Open,
            episode_end: 0.0,
            history: History::new(tcp, start, rtt),
            news: News::default(),
            sack: Sack::default(),
            new_reno: NewReno::default(),
            timer: Timer::default(),
            ends: Ends::of(&situation.group.buffers(tcp)),
            release: 0.0,
            limits: together(held.obstacles.iter().filter(|it| is_unseen(it.kind))),
            train: situation.train(&situation.group.data),
            phase,
        }
    }

    pub fn random_loss(&self) -> f64 {
        self.limits.loss
    }

    /// What its receiver knows, a little sooner.
    pub fn urgency(&self) -> Urgency {
        let is_opening = self.has_sack() && self.tcp.receive_window.is_none();
        if self.state.repairs() || self.out_of_order() > 0.0 {
            Urgency::Disorder
        } else if is_opening && !self.has_model() && self.window.in_slow_start() {
            Urgency::Opening
        } else {
            Urgency::None
        }
    }

    pub fn flight(&self) -> f64 {
        self.history.flight()
    }

    /// The segments that have arrived twice.
    pub fn needless(&self) -> f64 {
        self.new_reno.needless
    }

    /// The segments that have arrived behind a hole.
    pub fn out_of_order(&self) -> f64 {
        let first = self.sack.first_hole().or(self.new_reno.gaps.first_hole());
        first.map_or(0.0, |before| self.history.heard.segments - self.needless() - before)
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
        let lost = self.hear(step, acks);
        if step.now < self.timer.expiry {
            return 0.0;
        }
        let open = match self.has_sack() {
            true => self.allowance_with_sack(acks, lost),
            false => self.allowance_without_sack(),
        };
        let open = (open.min(self.room(lost)) + SLACK).floor();
        let open = if open < self.least_to_send() { 0.0 } else { open };
        let sent = self.pace(step, open).max(self.urgent_repair());
        if sent > 0.0 {
            self.sack.sent += sent;
            self.history.on_sent(step.now, sent, self.window.holding_back);
        }
        sent
    }

    /// Gives the segments that are newly found lost.
    fn hear(&mut self, step: Step, acks: Flux) -> f64 {
        let (before, prior_flight) = (self.history.heard, self.flight());
        self.history.on_acks(step, acks);
        let (heard, phase) = (self.history.heard, self.phase);
        let whole = |from: f64, to: f64| (to + phase).floor() - (from + phase).floor();
        let lost = whole(before.lost, heard.lost).max(self.lost_to_bursts(acks));
        let marked = whole(before.marked, heard.marked);
        if lost > 0.0 {
            self.grow_until_loss(acks);
        }
        let delivered = if self.has_sack() {
            self.recover_with_sack(before, lost, marked);
            whole(before.segments, heard.segments)
        } else {
            let before = self.new_reno.new_acks;
            self.recover_without_sack(step.now, acks, lost);
            whole(before, self.new_reno.new_acks)
        };
        (self.news.lost, self.news.marked) = (self.news.lost + lost, self.news.marked + marked);
        if delivered > 0.0 {
            self.control(step, acks, delivered, prior_flight);
        }
        if self.has_sack() {
            self.watch_for_silence(step.now, acks);
        }
        lost
    }

    /// An ACK covers two segments, so Linux's open window moves in pairs unless it is paced.
    fn least_to_send(&self) -> f64 {
        let is_clocked = self.state == State::Open && !self.tcp.pacing && self.flight() > TRACE;
        let pair = MIN_BURST.min(self.window.cwnd.into()).min(self.ends.reach);
        if is_clocked && self.has_sack() { pair } else { 1.0 }
    }

    /// One, if these ACKs are of a window whose bursts overflow something.
    fn lost_to_bursts(&self, acks: Flux) -> f64 {
        let is_past_episode = self.state == State::Open && self.history.place() > self.episode_end;
        let is_news = acks.segments > TRACE && is_past_episode;
        f64::from(is_news && !self.has_model() && self.history.flight_then() > self.limits.top)
    }

    fn begin_episode(&mut self, state: State) {
        // A window that a mark has cut is not cut again.
        if self.state == State::Open {
            self.sack.begin_reduction(self.window.cwnd);
            self.controller.on_congestion(&mut self.window);
            self.window.fraction = 0.0;
        }
        self.sack.take_in_later_holes();
        (self.state, self.episode_end) = (state, self.history.sent);
    }
}
