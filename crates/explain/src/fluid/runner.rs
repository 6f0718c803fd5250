//! Flows that act as one: their two ends, and the round trip between them.

use std::collections::VecDeque;

use linelab_model::config::Direction;

use super::Step;
use super::flux::Flux;
use super::receiver::{Receiver, Urgency};
use super::sender::Sender;
use crate::held::Held;
use crate::path::{Group, Layout};
use crate::tcp::control::MIN_BURST;

/// Copies of a flow, or of a subscriber, act in this many parts, so that not all back off at once.
const PARTS: f64 = 8.0;

/// A part of a group.
#[derive(Clone, Copy)]
pub struct Part {
    pub group: usize,
    /// Which part of the group's subscribers it is at, how many those are, and its flows at each.
    pub home: usize,
    pub homes: f64,
    pub flows: f64,
}

impl Part {
    pub fn all(index: usize, group: &Group, is_eager: bool) -> impl Iterator<Item = Self> {
        let by_home = group.homes.min(PARTS);
        let by_flow = if is_eager && by_home == 1.0 { group.flows.min(PARTS) } else { 1.0 };
        let (homes, flows) = (group.homes / by_home, group.flows / by_flow);
        let parts = 0..(by_home * by_flow) as usize;
        parts.map(move |part| Self { group: index, home: part % by_home as usize, homes, flows })
    }
}

/// One flow's sums over the time that a run measures.
#[derive(Clone, Copy, Default)]
pub struct Sums {
    pub time: f64,
    /// The segments that have arrived in order, and those in flight times the time.
    pub segments: f64,
    pub flight: f64,
}

impl Sums {
    pub fn add(&mut self, other: &Self, times: f64) {
        self.time += other.time * times;
        self.segments += other.segments * times;
        self.flight += other.flight * times;
    }
}

pub struct Runner<'a> {
    sums: Sums,
    /// How much more waits behind holes than when the measuring began.
    held_up: f64,
    direction: Direction,
    /// Absent for datagrams, and for an application that sends less than it could. Those send
    /// `rate` segments a second.
    sender: Option<Sender<'a>>,
    rate: f64,
    /// The share of its data that the medium loses.
    loss: f64,
    receiver: Option<Receiver>,
    life: [f64; 2],
    /// The round trip, all of which is spent at the server's end.
    path: VecDeque<Flux>,
}

impl<'a> Runner<'a> {
    /// `phase` is the part of a loss that it starts with.
    pub fn new(layout: &Layout, group: &Group, held: &Held<'a>, step: f64, phase: f64) -> Self {
        let rtt = held.connection.map_or(group.rtt, |it| it.prompt_rtt(held.rate));
        // A download meets the line half a round trip after it has left.
        let way_down = if group.flow.direction == Direction::Down { group.rtt / 2.0 } else { 0.0 };
        let start = group.start() + way_down + held.connection.map_or(0.0, |_| rtt);
        let situation = held.situation(layout, group);
        let train = situation.train(&group.data);
        let connection = held.connection.filter(|_| held.is_eager(group) && !group.is_blocked());
        let sender = connection.map(|it| Sender::new(&situation, held, it, start, phase));
        // A pair that needs more than a step to cross the line spends that time in its lane.
        let in_lane = connection.map_or(0.0, |it| (MIN_BURST * it.spacing - step / 2.0).max(0.0));
        let steps = ((rtt - in_lane).min(layout.end(group)) / step).round().max(1.0);
        Self {
            sums: Sums::default(),
            held_up: 0.0,
            direction: group.flow.direction,
            loss: sender.as_ref().map_or(0.0, Sender::random_loss),
            sender,
            rate: if group.is_blocked() { 0.0 } else { group.offered_packets() },
            receiver: held.connection.map(|it| Receiver::new(it.tcp, it.stride, train)),
            life: [start, layout.end(group)],
            // The step itself is one.
            path: vec![Flux::default(); steps as usize - 1].into(),
        }
    }

    /// What had arrived before the measuring does not count, though a repair may release it.
    pub fn sums(&self) -> Sums {
        Sums { segments: self.sums.segments - self.held_up.max(0.0), ..self.sums }
    }

    /// What its server sends down, when `arrived` has come up.
    pub fn at_server(&mut self, step: Step, arrived: Flux) -> Flux {
        self.path.push_back(arrived);
        let arrived = self.path.pop_front().unwrap_or_default();
        self.answer(step, arrived, Direction::Down)
    }

    pub fn at_home(&mut self, step: Step, arrived: Flux) -> Flux {
        self.answer(step, arrived, Direction::Up)
    }

    fn answer(&mut self, step: Step, mut arrived: Flux, way: Direction) -> Flux {
        let is_running = (self.life[0]..self.life[1]).contains(&step.now);
        let is_measured = step.is_measured && is_running;
        if way != self.direction {
            arrived.drop(self.loss, true);
            self.sums.segments += if is_measured { arrived.segments } else { 0.0 };
            let urgency = self.sender.as_ref().map_or(Urgency::None, Sender::urgency);
            let receiver = self.receiver.as_mut();
            return receiver.map_or(Flux::default(), |it| it.answer(step.now, arrived, urgency));
        }
        let Some(sender) = self.sender.as_mut().filter(|_| is_running) else {
            let sends = is_running && self.sender.is_none();
            let sent = |time: f64| (self.rate * time).floor();
            return Flux::of_data(if sends {
                sent(step.now + step.length) - sent(step.now)
            } else {
                0.0
            });
        };
        let (out_of_order, needless) = (sender.out_of_order(), sender.needless());
        let sent = sender.answer(step, arrived);
        if is_measured {
            self.sums.time += step.length;
            self.held_up += sender.out_of_order() - out_of_order;
            self.sums.segments -= sender.needless() - needless;
            self.sums.flight += sender.flight() * step.length;
        }
        Flux::of_data(sent)
    }
}
