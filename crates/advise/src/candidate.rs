//! A change that has been simulated, and the order of such changes.

use std::collections::BTreeSet;
use std::sync::Arc;

use linelab_diagnosis::thresholds::ENOUGH;
use linelab_model::topology::Party;
use linelab_scenario::Override;

use crate::levers::{Kind, Lever, Step};
use crate::outcome::{Outcome, TIE};

/// A lever at one of its steps.
#[derive(Clone)]
pub struct Part {
    pub lever: Arc<Lever>,
    pub step: usize,
}

#[derive(Clone)]
pub struct Candidate {
    pub parts: Vec<Part>,
    pub outcome: Outcome,
}

impl Part {
    pub fn step(&self) -> &Step {
        &self.lever.steps[self.step]
    }
}

pub fn sets(parts: &[Part]) -> Vec<Override> {
    parts.iter().flat_map(|part| part.step().sets.clone()).collect()
}

pub fn without(parts: &[Part], index: usize) -> Vec<Part> {
    [&parts[..index], &parts[index + 1..]].concat()
}

impl Candidate {
    pub fn title(&self) -> String {
        self.parts.iter().map(|it| it.step().title.as_str()).collect::<Vec<_>>().join(", and ")
    }

    pub fn names(&self) -> BTreeSet<&str> {
        self.parts.iter().map(|it| it.lever.name.as_str()).collect()
    }

    pub fn addresses_cause(&self) -> bool {
        self.parts[0].lever.addresses_cause
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.parts.iter().any(|it| it.lever.kind == kind)
    }

    /// Least for a setting that suits any program.
    pub fn kinds(&self) -> [bool; 2] {
        [Kind::Purchase, Kind::ParallelFlows].map(|kind| self.has(kind))
    }

    pub fn who(&self) -> Vec<Party> {
        let all = self.parts.iter().flat_map(|it| it.step().who.iter().copied());
        all.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Whether some of its parts alone do as well, or it is a purchase that a setting far outdoes.
    pub fn is_needless_beside(&self, other: &Self) -> bool {
        let (own, others) = (sets(&self.parts), sets(&other.parts));
        let is_part = other.parts.len() < self.parts.len()
            && other.names().is_subset(&self.names())
            || others.len() < own.len() && others.iter().all(|set| own.contains(set));
        let is_outdone = self.has(Kind::Purchase)
            && !(other.has(Kind::Purchase) || other.has(Kind::ParallelFlows))
            && self.outcome.merit() < ENOUGH * other.outcome.merit();
        (is_part || is_outdone) && other.outcome.is_as_good_as(&self.outcome, TIE / 2.0)
    }
}

/// Those that meet more requirements come first, then those that harm nobody, then those of more
/// merit. Among ties: settings, what suits a single flow, what delays no other, what leaves least
/// wrong, what removes the cause, and the simplest.
pub fn rank(mut rest: Vec<Candidate>) -> Vec<Candidate> {
    let class = |it: &Candidate| (it.outcome.unmet, it.outcome.harms());
    rest.sort_by(|a, b| {
        class(a).cmp(&class(b)).then(b.outcome.merit().total_cmp(&a.outcome.merit()))
    });
    let mut ranked = Vec::new();
    while let Some(best) = rest.first().cloned() {
        let is_tied = |it: &Candidate| {
            // What is enough beats a purchase, or more connections, that give a little more.
            let is_enough = it.outcome.ailments <= best.outcome.ailments
                && it.outcome.merit() >= ENOUGH * best.outcome.merit();
            it.outcome.is_near(&best.outcome, TIE) || is_enough && it.kinds() < best.kinds()
        };
        let key = |it: &Candidate| {
            let effort = (it.parts.len(), it.who().len(), it.parts[0].lever.order);
            let works_around = it.parts.iter().any(|part| !part.lever.addresses_cause);
            (it.kinds(), it.outcome.delays_others(), it.outcome.ailments, works_around, effort)
        };
        let next = (0..rest.len())
            .filter(|&it| class(&rest[it]) == class(&best) && is_tied(&rest[it]))
            .min_by_key(|&it| key(&rest[it]));
        ranked.push(rest.remove(next.unwrap_or(0)));
    }
    ranked
}
