//! A cause of a group of flows, before it is given the names of one subscriber's equipment.

use std::collections::BTreeSet;

use linelab_diagnosis::{Cause, Confidence, Finding, NamedCause, Place, Sign, noun};
use linelab_model::topology::Topology;
use linelab_page::format::{rate, time};

use crate::path::Group;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spot {
    /// By its index in the topology, at the group's first subscriber.
    Element(usize),
    /// A class of that element that may not borrow, and its rate in b/s.
    Class(usize, u64),
    Sender,
    Receiver,
    Unknown,
}

#[derive(Clone)]
pub struct Suspect {
    pub sign: Sign,
    pub spot: Spot,
    pub confidence: Confidence,
    pub next: Option<Next>,
}

/// The goodput without a cause and those before it.
#[derive(Clone, Copy)]
pub enum Next {
    At(f64),
    /// The time that a transfer with a size then takes.
    Within(f64),
    /// It rests on a rough formula, and is not promised.
    Rough,
}

impl Suspect {
    pub fn new(sign: Sign, spot: Spot, confidence: Confidence) -> Self {
        Self { sign, spot, confidence, next: None }
    }

    pub fn is_class(&self) -> bool {
        matches!(self.spot, Spot::Class(..))
    }

    pub fn is_full_at(&self, spot: Spot) -> bool {
        matches!(self.sign, Sign::Full { .. }) && self.spot == spot
    }

    /// At the subscriber with the index `home`.
    pub fn finding(&self, topology: &Topology, group: &Group, home: usize) -> Finding {
        let way = group.flow.direction;
        let element = |index: usize| {
            let own = topology.own(group.home);
            let offset =
                if own.contains(&index) { topology.own(home).start - own.start } else { 0 };
            &topology.elements[index + offset]
        };
        let place = match self.spot {
            Spot::Unknown => return Finding::new(self.sign.clone(), None, self.confidence),
            Spot::Sender => Place::host(topology.sender(home, way), way),
            Spot::Receiver => Place::host(topology.sender(home, way.reverse()), way),
            Spot::Element(index) => Place::of(element(index)),
            Spot::Class(index, bps) => Place::of_class(element(index), bps as f64),
        };
        Finding::new(self.sign.clone(), Some(&place), self.confidence)
    }

    /// Each with the limit that its cure will meet.
    pub fn name_all(
        all: &[Self],
        topology: &Topology,
        group: &Group,
        home: usize,
    ) -> Vec<NamedCause> {
        let mut named: Vec<_> =
            all.iter().map(|it| it.finding(topology, group, home).named()).collect();
        for (index, suspect) in all.iter().enumerate() {
            let Some(goodput) = suspect.next else { continue };
            let next =
                named.get(index + 1).map(|it| it.cause).filter(|&it| it != Cause::QueueDelay);
            let (cured, next) =
                (if index == 0 { "that" } else { "that too" }, noun(next.unwrap_or(Cause::Line)));
            named[index].evidence += &match goodput {
                Next::At(bps) => {
                    format!(
                        " With {cured} cured, the next limit is {next}, at about {}.",
                        rate(bps)
                    )
                }
                Next::Within(seconds) => format!(
                    " With {cured} cured, the next limit is {next}, and it takes about {}.",
                    time(seconds)
                ),
                Next::Rough => format!(" With {cured} cured, the next limit may be {next}."),
            };
        }
        // A cause that comes back at another hop, or in another form, is named once.
        let mut seen = BTreeSet::new();
        named.retain(|it| seen.insert(it.cause));
        named
    }
}
