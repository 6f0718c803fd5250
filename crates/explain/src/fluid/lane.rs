//! One first-in, first-out queue, as layers of fluid in the order in which they came.

use std::collections::VecDeque;

use linelab_model::config::AckFilterKind;
use linelab_model::stages::ControlLaw;
use linelab_model::units::Span;

use super::Step;
use super::flux::Flux;
use crate::path::Allotment;

/// The flows of one runner in a lane.
#[derive(Default)]
pub struct Member {
    pub runner: usize,
    pub flows: f64,
    /// Of one packet: its framed size, and its time on the link.
    pub bytes: f64,
    pub time: f64,
    pub is_data: bool,
    pub takes_marks: bool,
    pub filter: AckFilterKind,
    /// The packets that each flow has in the queue.
    pub queued: f64,
    /// A filter has removed all that it had in the layers that came before this.
    pub cleared_until: f64,
}

/// An amount of all members' packets.
#[derive(Clone, Copy, Default)]
pub struct Load {
    pub time: f64,
    pub bytes: f64,
    pub packets: f64,
}

/// What came in one step.
struct Layer {
    came: f64,
    load: Load,
    /// The share of it that has not left.
    left: f64,
}

pub struct Lane {
    pub members: Vec<Member>,
    /// Its rates are shares of the link.
    pub allotment: Allotment,
    /// The queues that it stands for, each with an AQM of its own.
    pub copies: f64,
    pub backlog: Load,
    law: Option<ControlLaw>,
    /// When the buffer is full, its oldest packets make room.
    pub drops_head: bool,
    /// Of what is leaving.
    wait: f64,
    layers: VecDeque<Layer>,
    /// For each layer, one for each member.
    fluid: VecDeque<Flux>,
}

impl Load {
    pub fn add(&mut self, other: Self, times: f64) {
        self.time += other.time * times;
        self.bytes += other.bytes * times;
        self.packets += other.packets * times;
    }
}

impl Member {
    pub fn load(&self, packets: f64) -> Load {
        let packets = packets * self.flows;
        Load { time: packets * self.time, bytes: packets * self.bytes, packets }
    }
}

impl Lane {
    pub fn new(allotment: Allotment, copies: f64, law: Option<ControlLaw>) -> Self {
        let (members, backlog, layers, fluid) = Default::default();
        Self {
            members,
            allotment,
            copies,
            backlog,
            law,
            drops_head: false,
            wait: 0.0,
            layers,
            fluid,
        }
    }

    /// The time on the link of what waits, and of what arrives.
    pub fn demand(&self, flux: &[Flux]) -> f64 {
        let arriving = self.members.iter().map(|it| it.load(flux[it.runner].packets).time);
        self.backlog.time + arriving.sum::<f64>()
    }

    /// Takes its members' `flux`, and puts in its place what leaves in so much `time` on the link.
    pub fn serve(&mut self, step: Step, mut time: f64, flux: &mut [Flux]) {
        if self.layers.is_empty() && self.demand(flux) <= time {
            return;
        }
        if self.members.iter().any(|it| flux[it.runner].segments + flux[it.runner].lost > 0.0) {
            self.admit(step, flux);
        }
        while let Some(layer) = self.layers.front_mut() {
            let is_whole = layer.left * layer.load.time <= time;
            let share = if is_whole { layer.left } else { time / layer.load.time };
            for (member, &fluid) in self.members.iter_mut().zip(&self.fluid) {
                flux[member.runner] += fluid * share;
                member.queued -= fluid.packets * share;
            }
            self.backlog.add(layer.load, -share);
            if !is_whole {
                layer.left -= share;
                self.wait = step.now - layer.came + layer.left * step.length;
                return;
            }
            time = (time - share * layer.load.time).max(0.0);
            self.layers.pop_front();
            self.fluid.drain(..self.members.len());
        }
        (self.backlog, self.wait) = (Load::default(), 0.0);
    }

    fn admit(&mut self, step: Step, flux: &mut [Flux]) {
        let mut load = Load::default();
        for place in 0..self.members.len() {
            let mut arrival = std::mem::take(&mut flux[self.members[place].runner]);
            self.filter(place, &mut arrival);
            let member = &mut self.members[place];
            member.queued += arrival.packets;
            load.add(member.load(arrival.packets), 1.0);
            self.fluid.push_back(arrival);
        }
        self.layers.push_back(Layer { came: step.now, load, left: 1.0 });
        self.backlog.add(load, 1.0);
    }

    /// New ACKs remove the member's oldest, and carry on what those covered. Under SAD they take no
    /// new place.
    fn filter(&mut self, place: usize, arrival: &mut Flux) {
        let (count, member) = (self.members.len(), &mut self.members[place]);
        let kept = match member.filter {
            AckFilterKind::None => return,
            AckFilterKind::Sad => {
                return arrival.packets = arrival.packets.min(1.0 - member.queued).max(0.0);
            }
            AckFilterKind::Cake => 2.0,
            _ => 1.0,
        };
        arrival.packets = arrival.packets.min(kept);
        let mut surplus = member.queued + arrival.packets - kept;
        let first = self.layers.partition_point(|it| it.came < member.cleared_until);
        let fluid = self.fluid.range_mut(first * count..).skip(place).step_by(count);
        for (layer, flux) in self.layers.range_mut(first..).zip(fluid) {
            if surplus <= 0.0 {
                break;
            }
            member.cleared_until = layer.came;
            let packets = flux.packets * layer.left;
            let share = if packets > surplus { surplus / packets } else { 1.0 };
            *arrival += Flux { packets: 0.0, ..*flux * (share * layer.left) };
            let load = member.load(flux.packets * share);
            layer.load.add(load, -1.0);
            self.backlog.add(load, -layer.left);
            member.queued -= packets * share;
            *flux = *flux * (1.0 - share);
            surplus -= packets;
        }
    }

    /// An AQM like CoDel marks what has just left, or drops from the head of the queue.
    pub fn signal(&mut self, step: Step, flux: &mut [Flux]) {
        let Some(law) = &mut self.law else { return };
        let left: f64 = self.members.iter().map(|it| it.flows * flux[it.runner].packets).sum();
        // No AQM drops a packet that has none behind it.
        let wait = if self.backlog.packets > 2.0 * self.copies { self.wait } else { 0.0 };
        let signals = law.signals(step.time(), Span::from_secs(wait), left / self.copies);
        if signals == 0.0 || left == 0.0 {
            return;
        }
        let share = signals * self.copies / left;
        if law.acts_on_arrival() {
            return self.signal_on_arrival(step, share);
        }
        for member in &self.members {
            let flux = &mut flux[member.runner];
            match member.takes_marks {
                true => flux.marked += share * flux.packets,
                false => flux.drop(share.min(1.0), member.is_data),
            }
        }
        // At a low rate, one packet is more than leaves in a step.
        let oldest = 0..self.layers.len();
        self.drop_from(oldest, left * (share - 1.0), |it| f64::from(!it.takes_marks));
    }

    /// One like PIE marks or drops this share of what has just come.
    fn signal_on_arrival(&mut self, step: Step, share: f64) {
        let Some(layer) = self.layers.back().filter(|it| it.came == step.now) else { return };
        let (newest, mut unmarked) = (self.layers.len() - 1, layer.load.packets);
        let all = self.members.iter().zip(self.fluid.range_mut(newest * self.members.len()..));
        for (member, flux) in all.filter(|it| it.0.takes_marks) {
            flux.marked += share * flux.packets;
            unmarked -= member.flows * flux.packets;
        }
        let amount = share * unmarked * layer.left;
        self.drop_from(newest..=newest, amount, |it| f64::from(!it.takes_marks));
    }

    /// Drops so many packets, or bytes, as the buffer has no room for, and gives what it had too few for.
    pub fn shed(&mut self, step: Step, excess: f64, counts_packets: bool) -> f64 {
        if let Some(law) = self.law.as_mut().filter(|_| excess > 0.0) {
            law.handle_overflow(step.time());
        }
        if self.drops_head {
            let size = |it: &Member| if counts_packets { 1.0 } else { it.bytes };
            return self.drop_from(0..self.layers.len(), excess, size);
        }
        let newest = (0..self.layers.len()).rev();
        if counts_packets {
            return self.drop_from(newest, excess, |_| 1.0);
        }
        // An ACK needs so few bytes that it finds room where data does not.
        let data = |it: &Member| if it.is_data { it.bytes } else { 0.0 };
        let excess = self.drop_from(newest.clone().take(1), excess, data);
        self.drop_from(newest, excess, |it| it.bytes)
    }

    /// Drops `amount` from these layers in turn, each packet counting as its `size`. Those of no
    /// size are spared. Gives what is still to be dropped.
    fn drop_from(
        &mut self,
        layers: impl Iterator<Item = usize>,
        mut amount: f64,
        size: impl Fn(&Member) -> f64,
    ) -> f64 {
        for index in layers {
            if amount <= 0.0 {
                break;
            }
            let (layer, first) = (&mut self.layers[index], index * self.members.len());
            let held = self.members.iter().zip(self.fluid.range(first..));
            let held =
                layer.left * held.map(|(it, flux)| size(it) * it.flows * flux.packets).sum::<f64>();
            let share = (amount / held).min(1.0);
            let all = self.members.iter_mut().zip(self.fluid.range_mut(first..));
            for (member, flux) in all.filter(|it| held > 0.0 && size(it.0) > 0.0) {
                let load = member.load(flux.packets * share);
                member.queued -= flux.packets * share * layer.left;
                layer.load.add(load, -1.0);
                self.backlog.add(load, -layer.left);
                flux.drop(share, member.is_data);
            }
            amount -= held;
        }
        amount.max(0.0)
    }
}
