//! What one flow of a group gets in a steady state.

use crate::obstacles::{Obstacle, Situation};
use crate::path::{Group, Layout};
use crate::share::Grant;
use crate::tcp::Connection;

#[derive(Clone)]
pub struct Held<'a> {
    pub connection: Option<Connection<'a>>,
    /// The flows of its entry in the file that one subscriber runs at this time.
    pub copies: f64,
    /// The window that it has had time to reach, if that is what counts.
    pub grown: f64,
    /// For each passage of its data, and then of its ACKs.
    pub grants: Vec<Grant>,
    pub obstacles: Vec<Obstacle>,
    /// Data packets a second.
    pub rate: f64,
    /// For each passage of its data.
    pub company: Vec<Company>,
}

/// The other traffic at a hop: its share of the hop, and its flows or subscribers.
#[derive(Clone, Copy, Default)]
pub struct Company {
    pub own: (f64, f64),
    pub neighbours: (f64, f64),
}

impl Held<'_> {
    pub fn situation<'s>(&'s self, layout: &'s Layout, group: &'s Group) -> Situation<'s> {
        let Self { connection, copies, grown, ref grants, .. } = *self;
        Situation { layout, group, connection, grants, copies, grown }
    }

    /// Whether it is TCP that sends all that it can.
    pub fn is_eager(&self, group: &Group) -> bool {
        self.connection.is_some() && self.rate < group.offered_packets()
    }

    /// The share of its data that other flows make queues drop.
    pub fn dropped(&self, group: &Group) -> f64 {
        1.0 - self.grants[..group.data.len()].iter().map(|it| 1.0 - it.loss).product::<f64>()
    }

    pub fn goodput(&self, group: &Group) -> f64 {
        let arriving = if self.connection.is_some() { 1.0 } else { 1.0 - self.dropped(group) };
        self.rate * arriving * group.useful_bits()
    }
}
