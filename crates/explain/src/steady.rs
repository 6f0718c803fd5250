//! The steady state of flows that run together.
//!
//! Each hop is divided in turn, given what the other hops allow its flows, until they all agree.

use std::collections::BTreeMap;

use linelab_model::config::Direction;

use crate::company;
use crate::fluid::Outcome;
use crate::held::Held;
use crate::obstacles::{self, Obstacle, together};
use crate::path::{Allotment, Group, Layout, Passage};
use crate::share::{self, Arrival, Crowd, Grant, Kind, Stream, water};
use crate::tcp::Limits;

const MAX_TURNS: usize = 16;
/// Of hops that allow a flow the same, the first is where it queues.
const LATER_HOP: f64 = 1.0 + 1e-6;
/// A crowd that leaves more of what a flow wants makes no queue for it.
const UNCROWDED: f64 = 0.98;
const AGREEMENT: f64 = 1e-4;

struct Solver<'a> {
    layout: &'a Layout<'a>,
    groups: Vec<&'a Group<'a>>,
    held: Vec<Held<'a>>,
    /// For each hop: the groups that cross it, and which of their passages that is.
    crossings: Vec<Vec<(usize, usize)>>,
}

/// One for each of the `active` groups. `followed` has the fluid's outcome for every group.
pub fn solve<'a>(
    layout: &'a Layout<'a>,
    active: &[usize],
    followed: &[Option<Outcome>],
) -> Vec<Held<'a>> {
    let mut solver = Solver::new(layout, active.iter().map(|&it| &layout.groups[it]).collect());
    let followed: Vec<Option<Outcome>> = active.iter().map(|&index| followed[index]).collect();
    for (held, outcome) in solver.held.iter_mut().zip(&followed) {
        held.grown = outcome.map_or(f64::INFINITY, |it| it.window);
    }
    solver.update();
    for _ in 0..MAX_TURNS {
        let before: Vec<Vec<Grant>> = solver.held.iter().map(|it| it.grants.clone()).collect();
        Direction::BOTH.into_iter().for_each(|way| solver.divide(way));
        let after = solver.held.iter().flat_map(|it| &it.grants);
        let agrees = |a: f64, b: f64| a == b || (a - b).abs() <= AGREEMENT * b;
        let mut pairs = before.iter().flatten().zip(after);
        if pairs.all(|(a, b)| agrees(a.rate, b.rate) && agrees(a.wait, b.wait)) {
            break;
        }
    }
    company::add(layout, &solver.groups, &followed, &mut solver.held);
    solver.held
}

fn passages<'g>(group: &'g Group) -> impl Iterator<Item = &'g Passage> {
    group.data.iter().chain(&group.acks)
}

impl<'a> Solver<'a> {
    fn new(layout: &'a Layout<'a>, groups: Vec<&'a Group<'a>>) -> Self {
        let mut crossings = vec![Vec::new(); layout.hops.len()];
        let mut tcp_flows = vec![0.0; layout.hops.len()];
        let mut copies = BTreeMap::new();
        for (index, group) in groups.iter().enumerate() {
            for (place, at) in passages(group).enumerate() {
                crossings[at.hop].push((index, place));
            }
            tcp_flows[layout.line(&group.data).hop] += group.tcp().map_or(0.0, |_| group.flows);
            *copies.entry(group.entry()).or_insert(0.0) += group.flows;
        }
        let held = |group: &&'a Group<'a>| Held {
            connection: layout.connection(group, tcp_flows[layout.line(&group.data).hop]),
            copies: copies[&group.entry()],
            grown: f64::INFINITY,
            grants: vec![Grant::OPEN; passages(group).count()],
            obstacles: Vec::new(),
            rate: 0.0,
            company: Vec::new(),
        };
        Self { layout, held: groups.iter().map(held).collect(), groups, crossings }
    }

    /// Divides the hops of one direction.
    fn divide(&mut self, way: Direction) {
        let hops = &self.layout.hops;
        let going = (0..hops.len()).filter(|&it| hops[it].direction == way);
        let (ports, own): (Vec<usize>, Vec<usize>) =
            going.partition(|&it| hops[it].claim.is_some());
        // The core comes first among the hops, and is divided once the lines have limited its flows.
        for hop in own.into_iter().rev() {
            self.serve(hop, hops[hop].capacity - self.policed_acks(hop));
        }
        for (&port, room) in ports.iter().zip(self.divide_medium(&ports)) {
            self.serve(port, room);
        }
        self.update();
    }

    /// The tokens of a policer that ACKs take, in bits a second. They find them first.
    fn policed_acks(&self, hop: usize) -> f64 {
        let Some(policer) = Some(&self.layout.hops[hop]).filter(|it| it.policer.is_some()) else {
            return 0.0;
        };
        let taken = |(group, held): (&&Group, &Held)| {
            let at = group.way_back.iter().find(|at| at.hop == hop && !at.filtered)?;
            Some(8.0 * at.cost_bytes * at.flows * held.rate / held.connection?.stride)
        };
        let all: f64 = self.groups.iter().zip(&self.held).filter_map(taken).sum();
        all.min(policer.capacity)
    }

    /// What a shared medium grants each of its ports.
    fn divide_medium(&self, ports: &[usize]) -> Vec<f64> {
        let Layout { hops, copies, .. } = self.layout;
        let Some(&first) = ports.first() else { return Vec::new() };
        let asked = |&port: &usize| {
            let (claim, copies) = (hops[port].claim?, copies[port]);
            let want: f64 = self.arrivals(port).iter().map(|it| it.stream.want(0.0)).sum();
            Some((Allotment::of_claim(claim, copies), want * copies))
        };
        let asked: Vec<_> = ports.iter().filter_map(asked).collect();
        let rooms = water::scheduled(hops[first].capacity, &asked);
        let (crowd, used) =
            (self.crowd(ports), asked.iter().zip(&rooms).map(|it| it.0.1.min(*it.1)));
        let spare = hops[first].capacity - used.sum::<f64>();
        let room_of = |((&port, room), &(_, want)): ((&usize, f64), &(Allotment, f64))| {
            let stays = |it: &(usize, usize)| {
                self.is_data(*it) && self.groups[it.0].offered_bps.is_infinite()
            };
            let has_room =
                crowd.mean > 0.0 && want <= room && self.crossings[port].iter().any(stays);
            let left = has_room.then(|| {
                crowd.leaves(spare + want + crowd.mean, copies[port], want / copies[port])
            });
            left.filter(|it| it * copies[port] < UNCROWDED * want).unwrap_or(room / copies[port])
        };
        ports.iter().zip(rooms).zip(&asked).map(room_of).collect()
    }

    fn is_data(&self, (group, place): (usize, usize)) -> bool {
        self.groups[group].tcp().is_some() && place < self.groups[group].data.len()
    }

    /// The transfers at these ports that come and go.
    fn crowd(&self, ports: &[usize]) -> Crowd {
        let Layout { hops, copies, .. } = self.layout;
        let (mut mean, mut weighted) = (0.0, 0.0);
        for &port in ports {
            for &(index, place) in self.crossings[port].iter().filter(|it| self.is_data(**it)) {
                let group = self.groups[index];
                if !self.held[index].is_eager(group) {
                    let bps = copies[port] * self.arrival(index, place).stream.want(0.0);
                    mean += bps;
                    weighted += bps * hops[self.layout.line(&group.data).hop].capacity;
                }
            }
        }
        Crowd { mean, peak: weighted / mean }
    }

    fn serve(&mut self, hop: usize, capacity: f64) {
        let grants = share::serve(&self.layout.hops[hop], capacity, &self.arrivals(hop));
        for (&(group, place), grant) in self.crossings[hop].iter().zip(grants) {
            self.held[group].grants[place] = grant;
        }
    }

    fn arrivals(&self, hop: usize) -> Vec<Arrival<'a>> {
        self.crossings[hop].iter().map(|&(group, place)| self.arrival(group, place)).collect()
    }

    fn arrival(&self, index: usize, place: usize) -> Arrival<'a> {
        let (group, held) = (self.groups[index], &self.held[index]);
        let passage = *passages(group).nth(place).expect("one of its own");
        let kind = match held.connection {
            None => Kind::Datagrams,
            Some(_) if place < group.data.len() => Kind::Data,
            Some(_) => Kind::Acks,
        };
        let mut elsewhere = group.offered_packets();
        for (other, grant) in held.grants[..group.data.len()].iter().enumerate() {
            if other < place {
                elsewhere = elsewhere.min(grant.rate);
            } else if other > place && kind != Kind::Datagrams {
                elsewhere = elsewhere.min(grant.rate * LATER_HOP);
            }
        }
        let away = held.obstacles.iter().filter(|it| !it.is_rate());
        let away = together(
            away.filter(|it| it.hop != passage.hop || it.kind != obstacles::Kind::AcksFill),
        );
        let elsewhere = elsewhere.min(away.rate * LATER_HOP);
        let waits_here =
            |it: &&Obstacle| it.hop == passage.hop && it.kind == obstacles::Kind::AcksWait;
        let own_wait = together(held.obstacles.iter().filter(waits_here)).wait;
        let limits = Limits { wait: (away.wait - own_wait).max(0.0), ..away };
        let window_rate = held.connection.map_or(f64::INFINITY, |it| held.grown / it.rtt);
        let limits = limits.and(Limits { window: held.grown, window_rate, ..Limits::NONE });

        let mut each =
            held.connection.filter(|_| kind == Kind::Acks).map_or(1.0, |it| 1.0 / it.stride);
        if kind == Kind::Acks && passage.filtered {
            // A filter leaves a flow one ACK in the queue, and what the line can send of it.
            let line = self.layout.line(&group.acks);
            let sending = 8.0 * line.cost_bytes * line.flows / self.layout.hops[line.hop].capacity;
            each = each.min(1.0 / (held.rate * (held.grants[place].wait + 2.0 * sending)));
        }
        let (flows, ages) = (passage.flows, self.layout.ages(group));
        let bits = 8.0 * passage.cost_bytes * flows * each;
        let stream =
            Stream { kind, flows, bits, elsewhere, connection: held.connection, limits, ages };
        Arrival { stream, passage, packets: flows * each * held.rate }
    }

    fn update(&mut self) {
        for (group, held) in self.groups.iter().zip(&mut self.held) {
            held.obstacles = obstacles::all(&held.situation(self.layout, group));
            let limits = together(&held.obstacles);
            let rate = held.connection.map_or(limits.rate, |it| it.steady(&limits));

            held.rate = if group.is_blocked() { 0.0 } else { rate.min(group.offered_packets()) };
        }
    }
}
