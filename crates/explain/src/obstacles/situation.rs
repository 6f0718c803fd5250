//! A group of flows with what its hops grant it.

use linelab_model::topology::Role;

use crate::path::{Group, Hop, Layout, Passage};
use crate::share::Grant;
use crate::tcp::{Bucket, Connection};

#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub layout: &'a Layout<'a>,
    pub group: &'a Group<'a>,
    pub connection: Option<Connection<'a>>,
    /// For each passage of its data, and then of its ACKs.
    pub grants: &'a [Grant],
    /// The flows of its entry in the file that one subscriber runs at this time.
    pub copies: f64,
    /// The window that it has had time to reach.
    pub grown: f64,
}

impl<'a> Situation<'a> {
    pub fn data(&self) -> impl Iterator<Item = (&'a Passage, &'a Grant)> + Clone + use<'a> {
        self.group.data.iter().zip(self.grants)
    }

    pub fn acks(&self) -> impl Iterator<Item = (&'a Passage, &'a Grant)> + Clone + use<'a> {
        self.group.acks.iter().zip(&self.grants[self.group.data.len()..])
    }

    /// The packets of this kind that the hop sends in a second.
    pub fn capacity(&self, at: &Passage) -> f64 {
        self.layout.hops[at.hop].capacity / (8.0 * at.cost_bytes)
    }

    /// A shaper's burst, for a flow that gets `rate` of it.
    pub fn boost(&self, at: &Passage, rate: f64) -> Option<Bucket> {
        let shaper = self.layout.hops[at.hop].medium.token_bucket()?;
        let peak = shaper.peak_rate.map_or(f64::INFINITY, |it| it.as_bps() / shaper.rate.as_bps());
        let part = (rate / self.capacity(at)).min(1.0);
        let size = part * shaper.burst?.0 as f64 / at.framed_bytes;
        (rate > 0.0).then_some(Bucket { rate: peak * rate, size })
    }

    /// The rate at which a window travels past these: that of the slowest that queues it.
    pub fn train(&self, passages: &[Passage]) -> f64 {
        let queuing = passages.iter().filter(|at| self.layout.hops[at.hop].policer.is_none());
        queuing.map(|at| self.capacity(at)).fold(f64::INFINITY, f64::min)
    }

    /// The same for what comes to a later hop. A line that has T-CONTs comes after their queues.
    pub fn feed(&self, before: &[Passage]) -> f64 {
        let is_gate =
            |hop: &Hop| hop.buffer.is_none() && matches!(hop.role, Role::Line | Role::GrantCap);
        let spacing = before.iter().filter(|at| !is_gate(&self.layout.hops[at.hop]));
        self.train(&spacing.copied().collect::<Vec<_>>())
    }

    /// The hop that grants its data least; of equals, the first that has a buffer.
    pub fn narrowest(&self) -> (&'a Passage, &'a Grant) {
        let share = |(at, grant): &(&Passage, &Grant)| {
            grant.share * if self.layout.hops[at.hop].buffer.is_some() { 1.0 } else { 1.0 + 1e-5 }
        };
        let least = self.data().min_by(|a, b| share(a).total_cmp(&share(b)));
        least.expect("every path crosses the line")
    }
}
