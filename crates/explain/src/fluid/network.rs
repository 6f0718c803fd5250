//! The stations of a layout, in the order in which fluid meets them.

use linelab_model::config::Direction;
use linelab_model::topology::Role;

use super::Step;
use super::flux::Flux;
use super::lane::Member;
use super::runner::Part;
use super::station::Station;
use crate::path::{Allotment, Hop, Layout, Passage};
use crate::share::water;

/// A station as a port of a shared medium. Rates are shares of the medium.
struct Port {
    station: usize,
    allotment: Allotment,
    /// What its subscribers take of the medium while it is busy.
    load: f64,
}

/// One direction.
#[derive(Default)]
pub struct Network<'a> {
    stations: Vec<Station<'a>>,
    /// For each station: its hop and part of the subscribers, and how many stand before it on a route.
    keys: Vec<(usize, usize)>,
    depths: Vec<usize>,
    order: Vec<usize>,
    ports: Vec<Port>,
}

/// The time that one of these packets takes at its hop.
fn time_at(layout: &Layout, at: &Passage) -> f64 {
    8.0 * at.cost_bytes / layout.hops[at.hop].capacity
}

impl<'a> Network<'a> {
    pub fn of(layout: &'a Layout<'a>, parts: &[Part], way: Direction) -> Self {
        let mut network = Self::default();
        parts.iter().enumerate().for_each(|(runner, part)| network.join(layout, runner, part, way));
        network.order = (0..network.stations.len()).collect();
        network.order.sort_by_key(|&index| network.depths[index]);
        if network.ports.iter().map(|it| it.load).sum::<f64>() <= 1.0 {
            network.ports.clear();
        }
        network
    }

    fn join(&mut self, layout: &'a Layout<'a>, runner: usize, part: &Part, way: Direction) {
        let group = &layout.groups[part.group];
        let is_data = group.flow.direction == way;
        let route = if is_data { &group.data } else { &group.way_back };
        let hops = || route.iter().map(|at| (at, &layout.hops[at.hop]));
        // A line that has T-CONTs, and a largest grant, slow the queue that feeds them.
        let gates = hops().filter(|it| matches!(it.1.role, Role::Line | Role::GrantCap));
        let gated = gates.map(|it| time_at(layout, it.0)).fold(0.0, f64::max);
        let port = hops().find_map(|(at, hop)| Some((at, hop.claim?)));
        let holds =
            |hop: &Hop| hop.claim.is_none() && (hop.buffer.is_some() || hop.policer.is_some());
        for (depth, (at, hop)) in hops().filter(|it| holds(it.1)).enumerate() {
            let (home, homes) =
                if hop.role == Role::Core { (0, part.homes) } else { (part.home, 1.0) };
            let station = self.station((at.hop, home), hop, depth);
            let time = time_at(layout, at).max(if hop.role.is_line() { gated } else { 0.0 });
            let takes_marks = is_data && group.tcp().is_some_and(|tcp| tcp.ecn);
            let (flows, bytes) = (part.flows * homes, at.framed_bytes);
            let member =
                Member { runner, flows, bytes, time, is_data, takes_marks, ..Member::default() };
            self.stations[station].join(at, member);
            if let Some((port, claim)) = port.filter(|_| hop.role.is_line()) {
                let mut allotment = Allotment::of_claim(claim, part.homes);
                allotment.guarantee /= layout.hops[port.hop].capacity;
                let load = part.homes * time_at(layout, port) / time;
                self.connect(Port { station, allotment, load }, is_data);
            }
        }
    }

    fn station(&mut self, key: (usize, usize), hop: &'a Hop<'a>, depth: usize) -> usize {
        let index = self.keys.iter().position(|&it| it == key).unwrap_or_else(|| {
            self.stations.push(Station::new(hop));
            self.keys.push(key);
            self.depths.push(0);
            self.keys.len() - 1
        });
        self.depths[index] = self.depths[index].max(depth);
        index
    }

    /// A port's load is that of its data, if it has any.
    fn connect(&mut self, port: Port, is_data: bool) {
        match self.ports.iter_mut().find(|it| it.station == port.station) {
            Some(known) if is_data => *known = port,
            Some(_) => {}
            None => self.ports.push(port),
        }
    }

    /// Replaces what each runner sends in this direction by what comes out at the far end.
    pub fn pass(&mut self, step: Step, flux: &mut [Flux]) {
        self.order.iter().for_each(|&index| self.stations[index].pass(step, flux));
        if self.ports.is_empty() {
            return;
        }
        let asked = |port: &Port| (port.allotment, port.load * self.stations[port.station].wanted);
        let rooms = water::scheduled(1.0, &self.ports.iter().map(asked).collect::<Vec<_>>());
        for (port, room) in self.ports.iter().zip(rooms) {
            self.stations[port.station].granted = room / port.load;
        }
    }
}
