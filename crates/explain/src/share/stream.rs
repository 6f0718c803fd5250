//! A group's packets at one hop: what they ask for, and what they are granted.

use crate::tcp::{Connection, Limits, bbr};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Datagrams,
    Acks,
    Data,
}

/// Rates are one flow's, in data packets a second, also where its ACKs are meant.
#[derive(Clone, Copy)]
pub struct Stream<'a> {
    pub kind: Kind,
    pub flows: f64,
    /// The framed bits that all its flows need for one data packet each.
    pub bits: f64,
    /// What its source and the other hops allow.
    pub elsewhere: f64,
    pub connection: Option<Connection<'a>>,
    /// Without this hop's wait.
    pub limits: Limits,
    /// When a run begins and ends measuring it.
    pub ages: [f64; 2],
}

#[derive(Clone, Copy, Debug)]
pub struct Grant {
    /// What it could have here, and what its window makes of that behind the others' queue.
    pub share: f64,
    pub rate: f64,
    pub wait: f64,
    pub is_behind_data: bool,
    /// The share of packets that senders of data make the queue drop.
    pub loss: f64,
    /// The wait at which the queue is full, and at which senders back off in a sawtooth.
    pub full: f64,
    pub depth: f64,
    /// The TCP flows whose data is in the queue.
    pub flows: f64,
    pub bias: Option<Bias>,
}

/// Why the flows in a queue get unequal shares.
#[derive(Clone, Copy, Debug)]
pub enum Bias {
    Bbr,
    /// Some win back a loss faster than others.
    Growth,
}

impl Grant {
    pub const OPEN: Self = Self {
        share: f64::INFINITY,
        rate: f64::INFINITY,
        wait: 0.0,
        is_behind_data: false,
        loss: 0.0,
        full: f64::INFINITY,
        depth: f64::INFINITY,
        flows: 1.0,
        bias: None,
    };
}

impl Stream<'_> {
    pub fn is_bbr(&self) -> bool {
        self.connection.is_some_and(|it| bbr::is_used(it.tcp))
    }

    pub fn rtt(&self, wait: f64) -> f64 {
        self.connection.map_or(0.0, |it| it.rtt) + self.limits.wait + wait
    }

    /// What its window allows if it waits so long here.
    pub fn demand(&self, wait: f64) -> f64 {
        self.connection.map_or(f64::INFINITY, |it| it.demand(&self.limits, wait))
    }

    /// In framed bits a second, for all its flows.
    pub fn want(&self, wait: f64) -> f64 {
        self.bits * self.elsewhere.min(self.demand(wait))
    }
}
