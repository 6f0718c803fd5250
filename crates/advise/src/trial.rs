//! One variant of the scenario, run on the first few seeds, and what each entry got in it.

use std::collections::BTreeMap;
use std::sync::Arc;

use linelab_diagnosis::Finding;
use linelab_model::config::Scenario;
use linelab_sim::Results;
use linelab_sim::results::FlowResult;
use linelab_sweep::Estimate;

use crate::advice::Figures;
use crate::entry::Entry;
use crate::require::{Requirement, Verdict};

#[derive(Clone)]
pub struct Trial {
    pub scenario: Arc<Scenario>,
    pub runs: Vec<Arc<Results>>,
    pub readings: Arc<BTreeMap<Entry, Reading>>,
}

/// Means over an entry's copies and the seeds. What no run measured is absent.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// On each seed: of the copies at one subscriber together.
    pub goodputs: Vec<f64>,
    pub rtt_s: Option<f64>,
    pub rtt_p95_s: Option<f64>,
    /// UDP's, one way.
    pub delay_s: Option<f64>,
    pub delay_p95_s: Option<f64>,
    pub loss: Option<f64>,
    pub completion_s: Option<f64>,
}

impl Trial {
    pub fn new(scenario: Arc<Scenario>, runs: Vec<Arc<Results>>) -> Self {
        let flows: Vec<_> = scenario.flows().collect();
        let read = |copies: Vec<usize>| {
            let (subscriber, flow) = flows[copies[0]];
            let each = copies.iter().take_while(|&&it| flows[it].0.name == subscriber.name).count();
            let subscribers = (copies.len() / each) as f64;
            let entry = Entry::of(subscriber, flow);
            // Copies that end at different times each count their own, so their sum would overstate.
            let is_split = each > 1 && flow.size().is_some();
            let goodput = |run: &Arc<Results>| {
                if is_split {
                    let (scenario, runs) = (scenario.clone(), vec![run.clone()]);
                    let alone = linelab_lift::Trial { scenario, runs };
                    return linelab_lift::Figures::of(&entry.subject(), &alone).goodput_bps;
                }
                let all = copies.iter().filter_map(|&copy| run.flows[copy].goodput_bps);
                all.fold(0.0, |sum, bps| sum + bps) / subscribers
            };
            let mean = |value: fn(&FlowResult) -> Option<f64>| {
                let all = runs.iter().flat_map(|run| copies.iter().map(|&copy| &run.flows[copy]));
                Estimate::of(all.filter_map(value)).map(|it| it.mean)
            };
            let reading = Reading {
                goodputs: runs.iter().map(goodput).collect(),
                rtt_s: mean(|it| it.rtt_mean_s),
                rtt_p95_s: mean(|it| it.rtt_p95_s),
                delay_s: mean(|it| it.delay_mean_s),
                delay_p95_s: mean(|it| it.delay_p95_s),
                loss: mean(|it| it.loss),
                completion_s: mean(|it| it.transfers.as_ref()?.completion_mean_s),
            };
            (entry, reading)
        };
        let readings = Arc::new(scenario.flow_entries().into_iter().map(read).collect());
        Self { scenario, runs, readings }
    }

    /// On the scenario's own seed alone.
    pub fn first(&self) -> Self {
        Self::new(self.scenario.clone(), self.runs[..1].to_vec())
    }

    /// Of one of the subscriber's own entries.
    pub fn of(&self, entry: &Entry) -> &Reading {
        &self.readings[entry]
    }

    pub fn verdict(&self, requirement: &Requirement) -> Verdict {
        requirement.judge(&self.scenario, self.runs.iter().map(|run| &**run))
    }

    pub fn for_lifting(&self) -> linelab_lift::Trial {
        linelab_lift::Trial { scenario: self.scenario.clone(), runs: self.runs.clone() }
    }

    /// The entry's causes, as far as these runs alone show them.
    pub fn findings(&self, entry: &Entry) -> Vec<Finding> {
        linelab_lift::read(&entry.subject(), &self.for_lifting())
    }
}

impl Reading {
    pub fn goodput(&self) -> f64 {
        self.goodputs.iter().sum::<f64>() / self.goodputs.len() as f64
    }

    /// The mean RTT, or UDP's mean delay.
    pub fn latency_s(&self) -> Option<f64> {
        self.rtt_s.or(self.delay_s)
    }

    pub fn latency_p95_s(&self) -> Option<f64> {
        self.rtt_p95_s.or(self.delay_p95_s)
    }

    pub fn figures(&self) -> Figures {
        Figures {
            goodput_bps: self.goodput(),
            rtt_loaded_s: self.rtt_s.unwrap_or(f64::NAN),
            completion_s: self.completion_s,
            seeds: self.goodputs.len() as u64,
            goodput_margin_bps: Estimate::of(self.goodputs.clone()).and_then(|it| it.half_width),
            rerun_bps: self.goodputs[0],
        }
    }
}
