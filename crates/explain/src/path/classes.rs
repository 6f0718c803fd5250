//! How a hop sorts packets into classes, and what it promises each.

use linelab_model::config::{
    Circuit, Class, Direction, Flow, Line, QueueKind, Subscriber, Traffic,
};
use linelab_model::medium::Claim;
use linelab_model::packet::Packet;
use linelab_model::stages::{Match, Membership, Rule};
use linelab_model::units::Buffer;

use super::cake;

/// A class's part of its hop. Rates are framed bits a second.
#[derive(Clone, Copy)]
pub struct Allotment {
    pub guarantee: f64,
    pub cap: f64,
    /// Of what the guarantees leave, lower numbers take all that they want, and equal ones share by
    /// weight.
    pub priority: usize,
    pub weight: f64,
    pub buffer: Option<Buffer>,
}

impl Allotment {
    pub const EQUAL: Self =
        Self { guarantee: 0.0, cap: f64::INFINITY, priority: 0, weight: 1.0, buffer: None };

    /// That of so many like ports of a shared medium.
    pub fn of_claim(claim: Claim, ports: f64) -> Self {
        let weight = ports * claim.weight.max(f64::EPSILON);
        Self { guarantee: ports * claim.guarantee.as_bps(), weight, ..Self::EQUAL }
    }
}

pub enum Classes<'a> {
    One,
    /// Every flow waits apart. Unless all are equal, this has one flow's part for each entry's name.
    ByFlow(Vec<(&'a str, Allotment)>),
    ByRule(&'a Line, Vec<Class>),
    /// Flows outside all circuits come last.
    ByCircuit(&'a [Circuit]),
}

impl<'a> Classes<'a> {
    pub fn new(line: Option<&'a Line>, subscriber: Option<&'a Subscriber>, way: Direction) -> Self {
        let Some((line, subscriber)) = line.zip(subscriber) else { return Self::One };
        let circuits = &subscriber.circuits[..];
        let is_l4s = |it: &Flow| matches!(&it.traffic, Traffic::Tcp { tcp, .. } if tcp.is_l4s());
        // Buffer sharing aims at the shares that a round robin over circuits gives.
        let shares_buffer = line.tagging.is_some() || line.admission.is_some();
        match line.queue {
            QueueKind::Cake => Self::ByFlow(cake::allotments(line, subscriber, way)),
            // The coupling of a dual queue aims at equal rates too.
            queue
                if queue.isolates_flows()
                    || queue.is_dual() && subscriber.flows.iter().any(is_l4s) =>
            {
                Self::ByFlow(Vec::new())
            }
            QueueKind::Wrr if line.classes.is_empty() && !circuits.is_empty() => {
                Self::ByCircuit(circuits)
            }
            QueueKind::Priority | QueueKind::Custom | QueueKind::Wrr | QueueKind::Cbq => {
                Self::ByRule(line, classes_of(line))
            }
            _ if shares_buffer && !circuits.is_empty() => Self::ByCircuit(circuits),
            _ => Self::One,
        }
    }

    pub fn of(&self, flow: &Flow, packet: &Packet) -> usize {
        match self {
            Self::One => 0,
            Self::ByFlow(entries) => {
                entries.binary_search_by_key(&&*flow.group, |it| it.0).unwrap_or(usize::MAX)
            }
            Self::ByCircuit(circuits) => flow.circuit.unwrap_or(circuits.len()),
            Self::ByRule(_, classes) => {
                let member = Membership { flow_group: Some(0), circuit: None };
                let selects =
                    |it: &Class| Rule::new(&it.matches, &[&flow.group]).selects(packet, member);
                classes.iter().position(selects).unwrap_or(classes.len() - 1)
            }
        }
    }

    pub fn allotment(&self, index: usize) -> Allotment {
        let (line, classes) = match self {
            Self::One => return Allotment::EQUAL,
            Self::ByFlow(entries) => return entries.get(index).map_or(Allotment::EQUAL, |it| it.1),
            Self::ByCircuit(circuits) => {
                let rate = circuits.get(index).map_or(0.0, |it| it.minimum_rate.as_bps());
                return Allotment { weight: rate.max(1.0), ..Allotment::EQUAL };
            }
            Self::ByRule(line, classes) => (line, classes),
        };
        let class = &classes[index];
        let plain = Allotment { buffer: class.buffer, ..Allotment::EQUAL };
        match line.queue {
            QueueKind::Priority => Allotment { priority: index, ..plain },
            QueueKind::Custom => Allotment { weight: class.quantum() as f64, ..plain },
            QueueKind::Cbq => {
                let rate = class.rate_among(classes, line.rate).as_bps();
                Allotment {
                    guarantee: rate,
                    cap: if class.borrows() { f64::INFINITY } else { rate },
                    priority: class.priority().into(),
                    weight: rate.max(1.0),
                    ..plain
                }
            }
            _ => Allotment { weight: class.weight().into(), ..plain },
        }
    }
}

/// The line's classes, or else one for pure ACKs, and then one for whatever is left.
fn classes_of(line: &Line) -> Vec<Class> {
    let matches = Match { ack: Some(true), ..Match::default() };
    let acks = Class { matches, priority: Some(0), ..Class::default() };
    let given = if line.classes.is_empty() { vec![acks] } else { line.classes.clone() };
    given.into_iter().chain([Class::default()]).collect()
}
