//! The queues that may fill, and the waits at which they balance a set of windows.

use std::collections::BTreeMap;

use super::runner::{Offer, Runner};
use crate::held::Held;
use crate::path::{Classes, Layout};

/// A hop that would grant a flow this many times its least share never fills.
const AMPLE: f64 = 4.0;
const NEWTON_STEPS: usize = 8;
/// An overload that a balance does not leave.
const UNSETTLED: f64 = 0.02;

/// What a flow meets on its round trip.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    pub wait: f64,
    /// The segments a second that it sends, and the share of them that queues drop.
    pub rate: f64,
    pub loss: f64,
    /// Its share of the full queue that its data waits in; zero if there is none.
    pub share: f64,
}

struct Member {
    runner: usize,
    /// For each of its flows' data packets: the framed bits here, and the packets.
    bits: f64,
    packets: f64,
    is_data: bool,
}

struct Lane {
    /// Framed bits a second.
    room: f64,
    /// It drops at this wait, or at this many packets.
    depth: f64,
    slots: f64,
    members: Vec<Member>,
    wait: f64,
    loss: f64,
}

pub struct Lanes {
    lanes: Vec<Lane>,
    /// For each runner.
    pub seen: Vec<Seen>,
}

impl Lanes {
    /// Absent if no queue stands, or if a policer drops before one does.
    pub fn of(layout: &Layout, steady: &[&Held], runners: &[Runner]) -> Option<Self> {
        let mut lanes = BTreeMap::new();
        let mut tight = vec![false; layout.hops.len()];
        for (index, runner) in runners.iter().enumerate() {
            let (group, held) = (&layout.groups[runner.group], steady[runner.group]);
            // ACKs may be dropped, so their narrowest hop does not keep the data's from filling.
            let data = held.grants[..group.data.len()].iter();
            let least = data.map(|it| it.share).fold(f64::INFINITY, f64::min);
            for (place, (at, grant)) in
                group.data.iter().chain(&group.acks).zip(&held.grants).enumerate()
            {
                let (hop, is_data) = (&layout.hops[at.hop], place < group.data.len());
                if hop.policer.is_some() && grant.share <= least {
                    return None;
                }
                if hop.buffer.is_none() {
                    continue;
                }
                tight[at.hop] |= grant.share <= AMPLE * least;
                let class =
                    if matches!(hop.classes, Classes::ByFlow(_)) { runner.group } else { at.class };
                let (room, slots) = (grant.room, grant.slots);
                let depth = hop.target.map_or(f64::INFINITY, |it| it.as_secs());
                let depth = if slots.is_finite() { depth } else { depth.min(grant.full) };
                let empty = Lane { room, depth, slots, members: Vec::new(), wait: 0.0, loss: 0.0 };
                let each = match held.connection {
                    _ if is_data => 1.0,
                    Some(connection) if !at.filtered => 1.0 / connection.stride,
                    _ => 0.0,
                };
                let packets = each * at.flows * runner.part;
                let member =
                    Member { runner: index, bits: 8.0 * at.cost_bytes * packets, packets, is_data };
                lanes.entry((at.hop, class)).or_insert(empty).members.push(member);
            }
        }
        let lanes = lanes.into_iter().filter(|it| tight[it.0.0]).map(|it| it.1).collect();
        let queues = steady.iter().flat_map(|it| &it.grants).any(|it| it.wait > 0.0);
        queues.then(|| Self { lanes, seen: vec![Seen::default(); runners.len()] })
    }

    /// The other groups of TCP flows that it meets in a queue.
    pub fn rivals(&self, group: usize, runners: &[Runner]) -> Vec<usize> {
        let met = self
            .lanes
            .iter()
            .filter(|lane| lane.members.iter().any(|it| runners[it.runner].group == group));
        let others = met.flat_map(|lane| &lane.members).map(|it| &runners[it.runner]);
        others.filter(|it| it.group != group && it.has_window()).map(|it| it.group).collect()
    }

    /// The most overloaded lane fills first, which relieves the others.
    pub fn balance(&mut self, offers: &[Offer]) {
        self.seen.fill(Seen::default());
        self.lanes.iter_mut().for_each(|lane| (lane.wait, lane.loss) = (0.0, 0.0));
        let mut filled = Vec::new();
        loop {
            let open = self.lanes.iter().enumerate().filter(|it| !filled.contains(&it.0));
            let loads =
                open.map(|(index, lane)| (index, lane.load(offers, &self.seen, 0.0).0 / lane.room));
            let Some((index, 1.000_001..)) = loads.max_by(|a, b| a.1.total_cmp(&b.1)) else {
                break;
            };
            self.lanes[index].fill(offers, &mut self.seen);
            filled.push(index);
        }
        for &index in filled.iter().filter(|_| filled.len() > 1).chain(filled.iter().skip(1)) {
            self.lanes[index].fill(offers, &mut self.seen);
        }
        for (seen, offer) in self.seen.iter_mut().zip(offers) {
            seen.rate = offer.rate(seen.wait);
        }
        self.lanes.iter().for_each(|lane| lane.drop_excess(&mut self.seen));
        for lane in filled.iter().map(|&index| &self.lanes[index]).filter(|it| it.wait > 0.0) {
            for member in lane.members.iter().filter(|it| it.is_data) {
                let seen = &mut self.seen[member.runner];
                seen.share = (member.bits * seen.rate * (1.0 - seen.loss) / lane.room).min(1.0);
            }
        }
    }
}

impl Lane {
    /// With this `wait` here: the bits a second that arrive, how fast they fall with it, and the packets.
    fn load(&self, offers: &[Offer], seen: &[Seen], wait: f64) -> (f64, f64, f64) {
        self.members.iter().fold((0.0, 0.0, 0.0), |(bits, slope, packets), member| {
            let (offer, seen) = (&offers[member.runner], &seen[member.runner]);
            let (paced, wait) = (offer.pace, seen.wait + wait);
            let sent = offer.rate(wait);
            let rate = sent * (1.0 - seen.loss);
            let falls = if sent < paced { member.bits * rate / (offer.rtt + wait) } else { 0.0 };
            (bits + member.bits * rate, slope + falls, packets + member.packets * rate)
        })
    }

    fn fill(&mut self, offers: &[Offer], seen: &mut [Seen]) {
        self.account(seen, -1.0);
        let (mut low, mut high, mut wait) = (0.0, f64::INFINITY, 0.0);
        (self.wait, self.loss) = (0.0, 0.0);
        for _ in 0..NEWTON_STEPS {
            let (bits, slope, packets) = self.load(offers, seen, wait);
            let depth = self.depth.min(self.slots * bits / (packets * self.room));
            let excess = bits / self.room - 1.0;
            self.wait = wait;
            if excess.abs() < 1e-4 || excess < 0.0 && wait == 0.0 {
                break;
            }
            if excess > 0.0 && wait >= depth * (1.0 - 1e-3) {
                (self.wait, self.loss) = (depth, 1.0 - self.room / bits);
                break;
            }
            *if excess > 0.0 { &mut low } else { &mut high } = wait;
            // The reciprocal of the load is nearly straight.
            let next = (wait + bits * excess / slope).min(depth);
            wait = if low < next && next < high { next } else { low.midpoint(high.min(depth)) };
        }
        self.account(seen, 1.0);
    }

    /// Lanes that hang on each other may not have settled, but none passes more data than its room.
    fn drop_excess(&self, seen: &mut [Seen]) {
        let data = || self.members.iter().filter(|it| it.is_data);
        let passed = |seen: &Seen| seen.rate * (1.0 - seen.loss);
        let load = data().map(|it| it.bits * passed(&seen[it.runner])).sum::<f64>() / self.room;
        for member in data().filter(|_| load > 1.0 + UNSETTLED) {
            let loss = &mut seen[member.runner].loss;
            *loss = 1.0 - (1.0 - *loss) / load;
        }
    }

    /// Adds its wait and its loss to what its members see, or with a `sign` of -1 takes them out.
    fn account(&self, seen: &mut [Seen], sign: f64) {
        for member in &self.members {
            let seen = &mut seen[member.runner];
            seen.wait = (seen.wait + sign * self.wait).max(0.0);
            // Later ACKs make up for those that are dropped.
            if member.is_data && self.loss > 0.0 {
                seen.loss = (1.0 - (1.0 - seen.loss) * libm::pow(1.0 - self.loss, sign)).max(0.0);
            }
        }
    }
}
