//! The stations of a layout, in the order in which fluid meets them.

use std::collections::BTreeMap;

use linelab_model::config::{AckFilterKind, Direction};
use linelab_model::topology::Role;

use super::Step;
use super::flux::Flux;
use super::lane::Member;
use super::runner::Part;
use super::station::Station;
use crate::path::{Allotment, Layout, Passage};
use crate::share::water;

/// A station as a port of a shared medium. Rates are shares of the medium.
struct Port {
    station: usize,
    allotment: Allotment,
    /// What its subscribers take of the medium while it is busy.
    load: f64,
}

/// One direction.
pub struct Network<'a> {
    stations: Vec<Station<'a>>,
    order: Vec<usize>,
    ports: Vec<Port>,
}

impl<'a> Network<'a> {
    pub fn of(layout: &'a Layout<'a>, parts: &[Part], way: Direction) -> Self {
        let (mut stations, mut places, mut ports) = (Vec::new(), Vec::new(), Vec::<Port>::new());
        let mut known = BTreeMap::new();
        for (runner, part) in parts.iter().enumerate() {
            let group = &layout.groups[part.group];
            let is_data = group.flow.direction == way;
            let route = if is_data { &group.data } else { &group.acks };
            let hop_of = |at: &Passage| &layout.hops[at.hop];
            let time = |at: &Passage| 8.0 * at.cost_bytes / hop_of(at).capacity;
            // A line that has T-CONTs, and a largest grant, slow the queue that feeds them.
            let is_gate = |at: &&Passage| {
                hop_of(at).buffer.is_none()
                    && matches!(hop_of(at).role, Role::Line | Role::GrantCap)
            };
            let gated = route.iter().filter(is_gate).map(time).fold(0.0, f64::max);
            let holds = |at: &&Passage| {
                let hop = hop_of(at);
                hop.claim.is_none() && (hop.buffer.is_some() || hop.policer.is_some())
            };
            for (place, at) in route.iter().filter(holds).enumerate() {
                let (hop, is_own) = (hop_of(at), hop_of(at).role != Role::Core);
                let home = if is_own { part.home } else { 0 };
                let index = *known.entry((at.hop, home)).or_insert_with(|| {
                    stations.push(Station::new(hop));
                    places.push(0);
                    stations.len() - 1
                });
                places[index] = places[index].max(place);
                let time = time(at).max(if hop.role.is_line() { gated } else { 0.0 });
                let member = Member {
                    runner,
                    flows: part.flows * if is_own { 1.0 } else { part.homes },
                    bytes: at.framed_bytes,
                    time,
                    is_data,
                    takes_marks: is_data && group.tcp().is_some_and(|tcp| tcp.ecn),
                    filter: AckFilterKind::None,
                    queued: 0.0,
                };
                stations[index].join(at, member);

                let port = route.iter().find(|it| hop_of(it).claim.is_some());
                let Some(port) = port.filter(|_| hop.role.is_line()) else { continue };
                let (medium, claim) = (hop_of(port), hop_of(port).claim.expect("it was sought"));
                let load = part.homes * 8.0 * port.cost_bytes / medium.capacity / time;
                let allotment = Allotment {
                    guarantee: part.homes * claim.guarantee.as_bps() / medium.capacity,
                    weight: part.homes * claim.weight.max(f64::EPSILON),
                    ..Allotment::EQUAL
                };
                match ports.iter_mut().find(|it| it.station == index) {
                    Some(known) if is_data => known.load = load,
                    Some(_) => {}
                    None => ports.push(Port { station: index, allotment, load }),
                }
            }
        }
        let mut order: Vec<usize> = (0..stations.len()).collect();
        order.sort_by_key(|&index| places[index]);
        if ports.iter().map(|it| it.load).sum::<f64>() <= 1.0 {
            ports.clear();
        }
        Self { stations, order, ports }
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
