//! The subscriber as it is: the causes of each flow, and what a change should achieve.

use std::collections::BTreeMap;
use std::mem::discriminant;

use linelab_diagnosis::thresholds::ENOUGH;
use linelab_diagnosis::{Cause, Finding, NamedCause};
use linelab_explain::Explanation;
use linelab_lift::Tested;
use linelab_model::config::Traffic;
use linelab_page::format::printable;

use crate::entry::Entry;
use crate::needs::{self, Goal, Need};
use crate::require::{Requirement, Verdict};
use crate::trial::Trial;

/// Of the subscriber's other flows, so many are diagnosed.
const MAX_SIBLINGS: usize = 8;

pub struct Checkup {
    /// The flow that the advice is for.
    pub entry: Entry,
    pub siblings: Vec<Entry>,
    pub tested: Vec<Tested>,
    /// What calls for a change, the advised flow's first.
    pub faults: Vec<(Entry, Finding)>,
    /// The first is the advised flow's goodput, which counts even where it is enough.
    pub needs: Vec<Need>,
    /// With empty queues.
    pub idle_s: BTreeMap<Entry, f64>,
    /// What the advised flow could have.
    pub open_bps: f64,
    /// Its transfers are so rare that none was measured.
    pub is_too_quiet: bool,
}

impl Checkup {
    pub fn new(
        entry: &Entry,
        baseline: &Trial,
        explanation: &Explanation,
        tested: Vec<Tested>,
        stated: &[(Entry, Requirement)],
    ) -> Self {
        let scenario = &*baseline.scenario;
        let (at, reading) = (entry.locate(scenario), baseline.of(entry));
        let findings: Vec<Finding> = tested.iter().map(|it| it.finding.clone()).collect();
        let mut faults: Vec<_> = (findings.iter().filter(|it| it.cause().is_fault()))
            .map(|it| (entry.clone(), it.clone()))
            .collect();
        let delays = findings.iter().filter_map(|it| needs::delay_goal(baseline, entry, it));
        let mut further: Vec<Need> =
            delays.map(|goal| Need { entry: entry.clone(), goal }).collect();
        let lifted = tested.iter().filter(|it| needs::limits_rate(&it.finding));
        let soonest_s = lifted.filter_map(|it| it.lifted?.completion_s).reduce(f64::min);
        let keeps_up = findings.first().is_some_and(|it| it.cause() == Cause::Application);
        let sooner = soonest_s.filter(|_| keeps_up).map(|to_s| Goal::Completion { to_s });
        further.extend(sooner.map(|goal| Need { entry: entry.clone(), goal }));
        let mut siblings = entry.siblings(scenario);
        siblings.truncate(MAX_SIBLINGS);
        for sibling in &siblings {
            for (finding, goal) in needs::of_sibling(baseline, sibling) {
                faults.push((sibling.clone(), finding));
                further.push(Need { entry: sibling.clone(), goal });
            }
        }
        further
            .dedup_by(|a, b| a.entry == b.entry && discriminant(&a.goal) == discriminant(&b.goal));

        let (goodput, open_bps) = (reading.goodput(), needs::open_bps(baseline, entry, &findings));
        let is_unmet = |it: &(Entry, Requirement)| !baseline.verdict(&it.1).holds;
        let is_short = |it: &Finding| needs::limits_rate(it) || it.cause() == Cause::Unknown;
        let bps = if stated.iter().any(is_unmet) {
            // The stated goals say what is enough.
            further.clear();
            goodput.min(open_bps)
        } else if keeps_up && soonest_s.is_some() || !findings.iter().any(is_short) {
            goodput.min(open_bps)
        } else if goodput >= ENOUGH * open_bps && further.is_empty() {
            // It has its fair share, so only more for all would help.
            at.line_bps(scenario)
        } else {
            open_bps
        };
        let stated =
            stated.iter().cloned().map(|it| Need { entry: it.0, goal: Goal::Stated(it.1) });
        let own = Need { entry: entry.clone(), goal: Goal::Goodput { bps } };
        let entries = scenario.flows().map(|(subscriber, flow)| Entry::of(subscriber, flow));
        let transfers = baseline.runs[0].flows[at.index].transfers.as_ref();
        Self {
            entry: entry.clone(),
            siblings,
            tested,
            faults,
            needs: [own].into_iter().chain(further).chain(stated).collect(),
            idle_s: entries.zip(explanation.flows.iter().map(|it| it.rtt_s)).collect(),
            open_bps,
            is_too_quiet: reading.rtt_s.is_none() && transfers.is_some_and(|it| it.offered == 0),
        }
    }

    /// An unknown cause is no clean bill of health.
    pub fn calls_for_change(&self, baseline: &Trial) -> bool {
        let is_unknown = self.tested.iter().any(|it| it.finding.cause() == Cause::Unknown);
        !self.faults.is_empty()
            || is_unknown && !self.is_too_quiet
            || self.verdicts(baseline).iter().any(|it| !it.holds)
    }

    pub fn verdicts(&self, trial: &Trial) -> Vec<Verdict> {
        self.stated().map(|(_, requirement)| trial.verdict(requirement)).collect()
    }

    pub fn stated(&self) -> impl Iterator<Item = (&Entry, &Requirement)> {
        self.needs.iter().filter_map(|need| match &need.goal {
            Goal::Stated(requirement) => Some((&need.entry, requirement)),
            _ => None,
        })
    }

    /// The advised flow's, and then what only its siblings suffer from.
    pub fn causes(&self, baseline: &Trial) -> Vec<NamedCause> {
        let mut causes: Vec<NamedCause> = self.tested.iter().map(Tested::named).collect();
        for (sibling, finding) in self.faults.iter().filter(|it| it.0 != self.entry) {
            let mut named = finding.named();
            let is_stream =
                matches!(sibling.locate(&baseline.scenario).flow.traffic, Traffic::Udp { .. });
            let is_lost = is_stream && needs::limits_rate(finding);
            if is_lost
                || causes.iter().all(|it| (it.cause, &it.element) != (named.cause, &named.element))
            {
                named.evidence = format!("For `{}`: {}", printable(&sibling.flow), named.evidence);
                causes.push(named);
            }
        }
        causes
    }
}
