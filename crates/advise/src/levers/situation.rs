//! What the levers are chosen from: a variant's scenario and runs, and one flow in it.

use std::fmt::Display;

use linelab_diagnosis::Finding;
use linelab_model::config::{Direction, Line, Scenario};
use linelab_model::topology::{Element, Party, Topology};
use linelab_scenario::Override;
use linelab_sim::results::LinkResult;

use crate::checkup::Checkup;
use crate::entry::{Entry, Located};
use crate::outcome::Outcome;

/// The scenario with further changes, if it takes them.
type Resolve<'a> = &'a (dyn Fn(&[Override]) -> Option<Scenario> + Sync);

pub struct Situation<'a> {
    pub checkup: &'a Checkup,
    pub outcome: &'a Outcome,
    /// Nothing has been changed yet.
    pub is_baseline: bool,
    /// The only party that may act, if there is one.
    pub who: Option<Party>,
    pub resolve: Resolve<'a>,
    pub topology: Topology<'a>,
}

/// One of the subscriber's flows in a situation.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub situation: &'a Situation<'a>,
    pub scenario: &'a Scenario,
    pub entry: &'a Entry,
    pub at: Located<'a>,
    pub idle_s: f64,
}

impl<'a> Situation<'a> {
    pub fn new(
        checkup: &'a Checkup,
        outcome: &'a Outcome,
        is_baseline: bool,
        who: Option<Party>,
        resolve: Resolve<'a>,
    ) -> Self {
        let topology = Topology::of(&outcome.trial.scenario);
        Self { checkup, outcome, is_baseline, who, resolve, topology }
    }

    pub fn case(&'a self, entry: &'a Entry) -> Case<'a> {
        let (scenario, idle_s) = (self.topology.scenario, self.checkup.idle_s[entry]);
        Case { situation: self, scenario, entry, at: entry.locate(scenario), idle_s }
    }

    pub fn allows(&self, party: Party) -> bool {
        self.who.is_none_or(|who| who == party)
    }
}

impl<'a> Case<'a> {
    /// The direction of the data.
    pub fn forward(self) -> Direction {
        self.at.flow.direction
    }

    pub fn line(self, direction: Direction) -> &'a Line {
        self.at.subscriber.line(direction)
    }

    pub fn path(self, direction: Direction) -> impl Iterator<Item = &'a Element<'a>> {
        self.situation.topology.path(self.at.subscriber_index, Some(self.at.flow), direction)
    }

    /// Where the finding is, if that is an element on the flow's way there or back.
    pub fn element(self, finding: &Finding) -> Option<&'a Element<'a>> {
        let place = finding.place.as_ref()?;
        Direction::BOTH.into_iter().flat_map(|way| self.path(way)).find(|it| place.is(it))
    }

    /// The queue of the line, or of the flow's T-CONT.
    pub fn line_queue(self, direction: Direction) -> &'a Element<'a> {
        let mut queues = self.path(direction).filter(|it| it.queue.is_some());
        queues.find(|it| it.role.is_line()).expect("every path crosses the line")
    }

    /// The queue in which the flow's packets wait longest.
    pub fn longest_queue(self) -> Option<&'a Element<'a>> {
        let elements = Direction::BOTH.into_iter().flat_map(|way| self.path(way));
        let waits = elements.filter_map(|it| Some((it, self.link(it)?.delay_mean_s?)));
        waits.filter(|it| it.0.queue.is_some()).max_by(|a, b| a.1.total_cmp(&b.1)).map(|it| it.0)
    }

    pub fn link(self, element: &Element) -> Option<&'a LinkResult> {
        element.link.map(|link| &self.situation.outcome.trial.runs[0].links[link.0])
    }

    /// Who runs the host that sends in this direction.
    pub fn sender(self, direction: Direction) -> Party {
        self.situation.topology.sender(self.at.subscriber_index, direction).owner
    }

    /// The subscriber's other bulk flows that go the same way.
    pub fn rivals(self) -> Vec<Located<'a>> {
        let siblings = self.entry.siblings(self.scenario);
        let all = siblings.iter().map(|entry| entry.locate(self.scenario));
        all.filter(|at| at.is_bulk() && at.flow.direction == self.forward()).collect()
    }

    /// Whether the element's rate is too low for what the advised flow could have.
    pub fn is_held_by(self, element: &Element) -> bool {
        element.rate.as_bps() < self.situation.checkup.open_bps
    }

    /// The bytes in flight that fill the line.
    pub fn pipe_bytes(self) -> f64 {
        self.at.line_bps(self.scenario) * self.idle_s / 8.0
    }

    pub fn set_subscriber(self, steps: &[&str], value: impl Display) -> Override {
        Override::at(&[&["subscriber", &self.entry.subscriber], steps].concat(), value)
    }

    pub fn set_flow(self, steps: &[&str], value: impl Display) -> Override {
        self.set_subscriber(&[&["flow", &self.entry.flow], steps].concat(), value)
    }

    pub fn is_advised(self) -> bool {
        *self.entry == self.situation.checkup.entry
    }

    /// Nothing for the advised flow, and else words that say which is meant.
    pub fn whose(self) -> String {
        if self.is_advised() { String::new() } else { format!(" for `{}`", self.entry.flow) }
    }
}

/// As in "the buffer of the ONT".
pub fn label(element: &Element) -> String {
    let terminal = element.medium.terminal().filter(|_| element.role.is_line());
    terminal.map_or_else(|| element.role.label(element.direction), String::from)
}

/// Sets a key in the same table as `key`.
pub fn set_beside(key: &[&str], last: &str, value: impl Display) -> Override {
    Override::at(&[&key[..key.len() - 1], &[last]].concat(), value)
}
