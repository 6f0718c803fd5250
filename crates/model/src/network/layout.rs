//! The names and routes of a network, which packets in flight have no need of.

use super::{LinkId, Network};
use crate::config::{Direction, Scenario};
use crate::framing::Framing;
use crate::packet::Route;
use crate::units::Rate;

#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// By [`LinkId`].
    pub links: Vec<Link>,
    /// In the order of [`Scenario::flows`].
    pub flows: Vec<FlowRoutes>,
    /// Per subscriber, for traffic that the scenario does not list.
    pub subscribers: Vec<FlowRoutes>,
}

#[derive(Clone, Debug)]
pub struct Link {
    pub name: String,
    pub rate: Rate,
    /// What line coding leaves of `rate`.
    pub usable: Rate,
    pub owner: Owner,
    pub direction: Direction,
}

/// Whose a link is. A subscriber goes by its index in the scenario.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Core,
    /// The line itself, or one of its T-CONTs.
    Line(usize),
    /// A circuit's peak rate, a shaper or a port.
    Equipment(usize),
}

impl Owner {
    pub fn subscriber(self) -> Option<usize> {
        match self {
            Self::Core => None,
            Self::Line(subscriber) | Self::Equipment(subscriber) => Some(subscriber),
        }
    }
}

impl Layout {
    pub fn of(scenario: &Scenario) -> Self {
        Network::new(scenario).1
    }

    pub(super) fn add(
        &mut self,
        name: String,
        (owner, direction): (Owner, Direction),
        rate: Rate,
        framing: &Framing,
    ) -> LinkId {
        self.links.push(Link { name, rate, usable: framing.usable(rate), owner, direction });
        LinkId(self.links.len() - 1)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct FlowRoutes(pub(super) [Route; 2]);

impl FlowRoutes {
    #[inline]
    pub fn going(self, direction: Direction) -> Route {
        self.0[direction as usize]
    }
}
