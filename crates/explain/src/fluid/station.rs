//! A hop at which fluid waits, or is policed.

use linelab_model::stages::ControlLaw;
use linelab_model::units::Buffer;

use super::Step;
use super::flux::Flux;
use super::lane::{Lane, Load, Member};
use crate::path::{Allotment, Classes, Hop, Passage};
use crate::share::water;

pub struct Station<'a> {
    hop: &'a Hop<'a>,
    /// Each with its class, or its runner where flows wait apart.
    lanes: Vec<(usize, Lane)>,
    /// In seconds of its rate: what its bucket holds, and the most that it can.
    tokens: f64,
    bucket: f64,
    /// As multiples of its rate: what it sends while tokens last, what a shared medium leaves it,
    /// and what it last wanted of that.
    peak: f64,
    pub granted: f64,
    pub wanted: f64,
}

impl<'a> Station<'a> {
    pub fn new(hop: &'a Hop<'a>) -> Self {
        let bucket = hop.burst_bytes().map_or(0.0, |bytes| 8.0 * bytes / hop.capacity);
        let shaper = hop.medium.token_bucket();
        let peak = shaper.and_then(|it| Some(it.peak_rate?.as_bps() / it.rate.as_bps()));
        let (lanes, peak) = (Vec::new(), peak.unwrap_or(f64::INFINITY));
        Self { hop, lanes, tokens: bucket, bucket, peak, granted: f64::INFINITY, wanted: 0.0 }
    }

    pub fn join(&mut self, at: &Passage, mut member: Member) {
        let Hop { settings, capacity, ref classes, .. } = *self.hop;
        member.takes_marks &= settings.is_some_and(|it| it.marks());
        member.filter =
            settings.filter(|_| !member.is_data).map(|it| it.ack_filter).unwrap_or_default();
        let (key, copies) = match classes {
            Classes::ByFlow(_) => (member.runner, member.flows),
            _ => (at.class, 1.0),
        };
        let place = self.lanes.iter().position(|it| it.0 == key).unwrap_or_else(|| {
            let one = classes.allotment(at.class);
            let (guarantee, cap) = (copies * one.guarantee / capacity, one.cap / capacity);
            let allotment = Allotment { guarantee, cap, weight: copies * one.weight, ..one };
            let law = settings.and_then(ControlLaw::of);
            let mut lane = Lane::new(allotment, copies, law);
            lane.drops_head = matches!(classes, Classes::ByFlow(_));
            self.lanes.push((key, lane));
            self.lanes.len() - 1
        });
        self.lanes[place].1.members.push(member);
    }

    /// Replaces its members' `flux` by what leaves.
    pub fn pass(&mut self, step: Step, flux: &mut [Flux]) {
        if self.hop.policer.is_some() {
            return self.police(step, flux);
        }
        let demand: f64 = self.lanes.iter().map(|it| it.1.demand(flux)).sum();
        let own = (self.tokens + step.length).min(self.peak * step.length);
        let time = own.min(self.granted * step.length);
        self.wanted = demand.min(own) / step.length;
        self.tokens = (self.tokens + step.length - demand.min(time)).min(self.bucket);
        let is_capped = self.lanes.iter().any(|it| it.1.allotment.cap.is_finite());
        if is_capped || self.lanes.len() > 1 && demand > time {
            let asked =
                self.lanes.iter().map(|(_, it)| (it.allotment, it.demand(flux) / step.length));
            let shares = water::scheduled(time / step.length, &asked.collect::<Vec<_>>());
            for ((_, lane), share) in self.lanes.iter_mut().zip(shares) {
                lane.serve(step, share * step.length, flux);
            }
        } else {
            self.lanes.iter_mut().for_each(|it| it.1.serve(step, time, flux));
        }
        if is_capped || demand > time {
            self.overflow(step);
        }
        self.lanes.iter_mut().for_each(|it| it.1.signal(step, flux));
    }

    /// An ACK needs so few tokens that it finds them where data does not.
    fn police(&mut self, step: Step, flux: &mut [Flux]) {
        let mut tokens = self.tokens + step.length;
        for is_data in [false, true] {
            let members = self.lanes.iter().flat_map(|it| &it.1.members);
            let members = members.filter(|it| it.is_data == is_data);
            let mut load = Load::default();
            members.clone().for_each(|it| load.add(it.load(flux[it.runner].packets), 1.0));
            let share = (tokens / load.time).min(1.0);
            if share < 1.0 {
                members.for_each(|it| flux[it.runner].drop(1.0 - share, is_data));
            }
            tokens = (tokens - load.time).max(0.0);
        }
        self.tokens = tokens.min(self.bucket);
    }

    /// A class keeps to its own buffer. When the whole is full, the longest lane pays.
    fn overflow(&mut self, step: Step) {
        let mut held = Load::default();
        for (_, lane) in &mut self.lanes {
            if let Some(buffer) = lane.allotment.buffer {
                let (excess, counts_packets) = excess(self.hop, buffer, lane.backlog, step);
                lane.shed(step, excess, counts_packets);
            }
            held.add(lane.backlog, 1.0);
        }
        let length = |lane: &Lane| lane.backlog.bytes / lane.copies;
        self.lanes.sort_by(|a, b| length(&b.1).total_cmp(&length(&a.1)));
        if let Some(buffer) = self.hop.buffer {
            let (excess, counts_packets) = excess(self.hop, buffer, held, step);
            self.lanes
                .iter_mut()
                .fold(excess, |excess, it| it.1.shed(step, excess, counts_packets));
        }
    }
}

/// What is `held` beyond the buffer, and whether that is in packets. The packet that is being sent
/// takes no place, and on average half of it is left. Bytes must leave room for a whole packet.
fn excess(hop: &Hop, buffer: Buffer, held: Load, step: Step) -> (f64, bool) {
    // A packet that comes within a step finds the queue before half of the step's have left.
    let served = step.length * held.packets / held.time.max(f64::MIN_POSITIVE);
    let early = (served / 2.0).min(1.0);
    match buffer {
        Buffer::Packets(count) => (held.packets + early - 0.5 - count as f64, true),
        _ => (
            held.bytes * (1.0 + early / held.packets.max(1.0)) - hop.packets_in(buffer, 1.0),
            false,
        ),
    }
}
