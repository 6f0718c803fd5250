//! A scenario with every default filled in and every `count` expanded.
//!
//! Types that derive `Deserialize` are read from the file as they stand: their fields are the
//! keys, and their doc comments are the editor's help.

mod blockage;
mod flow;
mod line;

pub use blockage::Blockage;
pub use flow::{Arrivals, Flow, FlowKind, OnOff, Sizes, Start, Traffic, Transfers};
pub use line::{Line, Shaper};

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::framing::Framing;
use crate::gfr::Circuit;
use crate::pon::{Pon, Tcont};
use crate::tcp::TcpConfig;
use crate::units::{Buffer, Rate, Span};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Scenario {
    /// Absent: the run ends when the flows with a size have finished.
    pub duration: Option<Span>,
    pub warmup: Span,
    pub seed: u64,
    pub core: Core,
    pub access: Access,
    /// The `[tcp]` table, for connections that the scenario does not list.
    pub tcp: TcpConfig,
    pub subscribers: Vec<Subscriber>,
}

/// The path between the servers and the access node, which all subscribers share.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Core {
    /// Propagation, both ways together, server to subscriber.
    pub rtt: Span,
    /// In each direction. Absent: no limit.
    pub rate: Option<Rate>,
    pub buffer: Buffer,
    /// Includes the L2TP tunnel, if there is one.
    pub framing: Framing,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Access {
    pub kind: AccessKind,
    /// What a line's `rate` counts, on a PON too.
    pub framing: Framing,
    /// DSL interleaving, in each direction.
    pub interleaving_delay: Span,
    /// Present exactly when `kind` is a PON.
    pub pon: Option<Pon>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AccessKind {
    #[default]
    Link,
    Dsl,
    Gpon,
    Xgpon,
    Xgspon,
    Apon,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    #[default]
    Down,
    Up,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Subscriber {
    /// Unique, with its number if `count` made several: `home-2`.
    pub name: String,
    /// The name in the file, which `--set` addresses: `home`.
    pub group: String,
    pub down: Line,
    pub up: Line,
    pub circuits: Vec<Circuit>,
    /// Each has an upstream queue of its own. Empty: one best-effort T-CONT at `up.rate`.
    pub tconts: Vec<Tcont>,
    pub flows: Vec<Flow>,
}

/// A setting that cannot work. `key` is relative to the table that was checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invalid {
    pub key: String,
    pub message: String,
}

impl Invalid {
    /// Passes if `holds`, and otherwise blames `key`.
    pub fn unless(holds: bool, key: &str, message: impl Into<String>) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self { key: key.into(), message: message.into() }) }
    }

    /// The same fault, seen from the table above.
    pub fn within(self, table: &str) -> Self {
        Self { key: format!("{table}.{}", self.key), ..self }
    }
}

impl Direction {
    pub const BOTH: [Self; 2] = [Self::Down, Self::Up];

    pub fn reverse(self) -> Self {
        match self {
            Self::Down => Self::Up,
            Self::Up => Self::Down,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Down => "down",
            Self::Up => "up",
        }
    }
}

impl Subscriber {
    pub fn line(&self, direction: Direction) -> &Line {
        match direction {
            Direction::Down => &self.down,
            Direction::Up => &self.up,
        }
    }

    /// The names of this subscriber's flows as the file gives them, each once, in file order.
    pub fn flow_groups(&self) -> Vec<&str> {
        let mut groups: Vec<&str> = self.flows.iter().map(|flow| flow.group.as_str()).collect();
        let mut seen = BTreeSet::new();
        groups.retain(|group| seen.insert(*group));
        groups
    }
}

impl Scenario {
    /// The index of the subscriber that has this name in any letter case, or a message that says
    /// which there are.
    pub fn find_subscriber(&self, name: &str) -> Result<usize, String> {
        let names = || self.subscribers.iter().map(|subscriber| subscriber.name.as_str());
        let wanted = name.to_lowercase();
        names().position(|known| known.to_lowercase() == wanted).ok_or_else(|| {
            let listed: Vec<_> = names().take(8).collect();
            let more = if self.subscribers.len() > listed.len() { ", ..." } else { "" };
            format!("no subscriber is named `{name}`; there are {}{more}", listed.join(", "))
        })
    }

    /// Every flow in file order, which is also the order of results.
    pub fn flows(&self) -> impl Iterator<Item = (&Subscriber, &Flow)> {
        self.subscribers
            .iter()
            .flat_map(|subscriber| subscriber.flows.iter().map(move |flow| (subscriber, flow)))
    }

    /// For each flow in the file, the places of all its copies among [`Scenario::flows`].
    pub fn flow_entries(&self) -> Vec<Vec<usize>> {
        let (mut entries, mut places) = (Vec::new(), BTreeMap::new());
        for (index, (subscriber, flow)) in self.flows().enumerate() {
            let place = *places.entry((&subscriber.group, &flow.group)).or_insert_with(|| {
                entries.push(Vec::new());
                entries.len() - 1
            });
            entries[place].push(index);
        }
        entries
    }

    /// For each of [`Scenario::flows`], how many copies of the same entry come before it.
    pub fn earlier_copies(&self) -> Vec<usize> {
        let mut counts = vec![0; self.flows().count()];
        for (count, index) in self.flow_entries().iter().flat_map(|copies| (0..).zip(copies)) {
            counts[*index] = count;
        }
        counts
    }
}
