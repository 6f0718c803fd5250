//! The cycle of request and grant (RFC 8034 §2).
//!
//! A request rides on the modem's next burst. One that expects none asks at a random instant of the
//! next MAP, and never collides. Each MAP divides its time fairly among the requests that it knows of.

use std::cmp::Reverse;
use std::collections::VecDeque;

use super::{REQUEST_LOOP, Upstream};
use crate::medium::burst_train::{BurstTrain, Progress};
use crate::medium::credit::Credit;
use crate::medium::fair_queue::Ordered;
use crate::medium::{Crossed, Medium, Ports, Scheduler, ServiceGroup, Wakes};
use crate::random::Random;
use crate::settings::Subscriber;
use crate::units::{Rate, Span, Time};

/// The standard's default for Maximum Traffic Burst.
const MIN_BUCKET_BYTES: u64 = 3_044;

struct Modem {
    credit: Credit,
    /// Asked for, and not yet through its burst.
    outstanding: u64,
    /// The part of that which the CMTS knows of, and has yet to grant.
    pending: u64,
    contends: bool,
    is_listed: bool,
}

pub struct Cmts {
    rate: Rate,
    map_interval: Span,
    /// What each modem is granted in each MAP without asking.
    proactive_bytes: u64,
    modems: Vec<Modem>,
    /// Those that the next MAP has to look at.
    listed: Vec<usize>,
    contentions: Ordered,
    /// Each with the start of the MAP that first knows of it, its modem and its bytes.
    requests: VecDeque<(Time, usize, u64)>,
    next_map: Time,
    train: BurstTrain,
    random: Random,
}

impl Cmts {
    pub(super) fn new(upstream: &Upstream, group: ServiceGroup) -> Self {
        let Upstream { map_interval, proactive_rate, .. } = *upstream;
        let rate = upstream.shared.capacity;
        let cycle = upstream.saving_time();
        let modem = |subscriber: &Subscriber| {
            let rate = subscriber.up.rate;
            let credit = Credit::new(rate, rate.bytes_in(cycle).max(MIN_BUCKET_BYTES));
            Modem { credit, outstanding: 0, pending: 0, contends: false, is_listed: false }
        };
        Self {
            rate,
            map_interval,
            proactive_bytes: proactive_rate.bytes_in(map_interval),
            modems: group.subscribers.iter().map(modem).collect(),
            listed: Vec::new(),
            contentions: Ordered::new(),
            requests: VecDeque::new(),
            next_map: Time::NEVER,
            train: BurstTrain::new(rate, group.subscribers.len(), true),
            random: Random::new(group.seed, "cable group"),
        }
    }

    /// The start of the first MAP after this time.
    fn map_after(&self, time: Time) -> Time {
        Time::ZERO + self.map_interval * (time.0 / self.map_interval.0 + 1)
    }

    /// Takes on what the modem has yet to ask for, as far as its rate allows.
    fn claim(&mut self, now: Time, port: usize, most: u64, ports: &dyn Ports) -> u64 {
        let (backlog, modem) = (self.train.backlog(port, ports), &mut self.modems[port]);
        let bytes =
            backlog.saturating_sub(modem.outstanding).min(modem.credit.bytes(now)).min(most);
        modem.credit.spend(bytes);
        modem.outstanding += bytes;
        bytes
    }

    fn request(&mut self, now: Time, port: usize, ports: &dyn Ports) {
        let bytes = self.claim(now, port, u64::MAX, ports);
        if bytes > 0 {
            let map = self.map_after(now + REQUEST_LOOP);
            self.requests.push_back((map, port, bytes));
            self.next_map = self.next_map.min(map);
        } else if self.train.backlog(port, ports) > 0 {
            self.contend(now, port);
        }
    }

    fn contend(&mut self, now: Time, port: usize) {
        let (map, modem) = (self.map_after(now), &mut self.modems[port]);
        if modem.outstanding == 0 && !std::mem::replace(&mut modem.contends, true) {
            let instant = map + self.map_interval.scaled(self.random.uniform());
            self.contentions.push(Reverse((instant, port)));
        }
    }

    fn list(&mut self, port: usize) {
        if !std::mem::replace(&mut self.modems[port].is_listed, true) {
            self.listed.push(port);
        }
    }

    fn make_map(&mut self, now: Time, ports: &dyn Ports) {
        while let Some(&(_, port, bytes)) = self.requests.front().filter(|it| it.0 <= now) {
            self.requests.pop_front();
            self.modems[port].pending += bytes;
            self.list(port);
        }
        let (whole, mut listed) =
            (self.rate.bytes_in(self.map_interval), std::mem::take(&mut self.listed));
        if self.proactive_bytes > 0 {
            for &port in &listed {
                self.modems[port].pending += self.claim(now, port, self.proactive_bytes, ports);
            }
        }
        // Max-min fairness: the smallest request first, each up to an equal part of what is left.
        listed.sort_unstable_by_key(|&port| (self.modems[port].pending, port));
        let wanted: u64 = listed.iter().map(|&port| self.modems[port].pending).sum();
        let mut room = whole - self.proactive_bytes * (self.modems.len() - listed.len()) as u64;
        // Proactive grants keep to their beat. Others may lie anywhere in the MAP.
        let slack = if self.proactive_bytes > 0 { 0 } else { room.saturating_sub(wanted) };
        let mut start = now + self.rate.time_for(slack).scaled(self.random.uniform());
        for (place, &port) in listed.iter().enumerate() {
            let modem = &mut self.modems[port];
            let granted = modem.pending.min(room / (listed.len() - place) as u64);
            modem.pending -= granted;
            room = room.saturating_sub(granted.max(self.proactive_bytes));
            if granted > 0 {
                start = self.train.book(port, start, granted);
            }
        }
        listed.retain(|&port| {
            let is_served = self.proactive_bytes > 0 && self.train.backlog(port, ports) > 0;
            let modem = &mut self.modems[port];
            modem.is_listed = modem.pending > 0 || is_served;
            modem.is_listed
        });
        self.next_map = match listed.is_empty() {
            true => self.requests.front().map_or(Time::NEVER, |it| it.0),
            false => now + self.map_interval,
        };
        self.listed = listed;
    }
}

impl Scheduler for Cmts {
    // Modems draw from one random stream.
    fn wakes(&self) -> Wakes {
        Wakes::First
    }

    fn as_any(&mut self) -> Option<&mut dyn std::any::Any> {
        Some(self)
    }

    #[inline(always)]
    fn wake(&mut self, now: Time, port: usize, ports: &mut dyn Ports) {
        self.train.wake(now, port, ports);
        if self.proactive_bytes > 0 {
            self.list(port);
            self.next_map = self.next_map.min(self.map_after(now));
        } else if self.modems[port].outstanding == 0 {
            self.contend(now, port);
        }
    }

    #[inline(always)]
    fn deadline(&self) -> Time {
        let contention = self.contentions.peek().map_or(Time::NEVER, |next| next.0.0);
        self.train.deadline().min(self.next_map).min(contention)
    }

    #[inline(always)]
    fn poll(&mut self, now: Time, ports: &mut dyn Ports) -> Option<Crossed> {
        if self.train.deadline() == now {
            match self.train.poll(now, ports) {
                Progress::Crossed(crossed) => return Some(crossed),
                Progress::Underway => {}
                Progress::Ended(burst) => {
                    let modem = &mut self.modems[burst.port];
                    modem.outstanding -= burst.granted;
                    modem.credit.refund(burst.granted - burst.sent);
                    self.request(now, burst.port, ports);
                }
            }
        } else if self.next_map == now {
            self.make_map(now, ports);
        } else {
            let Reverse((_, port)) = self.contentions.pop()?;
            self.modems[port].contends = false;
            self.request(now, port, ports);
        }
        None
    }
}
