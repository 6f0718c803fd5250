//! How far one variant meets the subscriber's needs, and whether that is a gain.

use linelab_diagnosis::thresholds::{ENOUGH, GAIN, NEARLY_ENOUGH};
use linelab_diagnosis::{Cause, Finding};
use linelab_sweep::Estimate;
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::advice::Effect;
use crate::checkup::Checkup;
use crate::effects::{effects, is_later};
use crate::entry::Entry;
use crate::needs::{self, Goal};
use crate::trial::Trial;

/// Progress within this of another's is as good. Even a run without chance moves by nearly as much
/// when a small change shifts its losses.
pub const TIE: f64 = 0.05;
/// A change for the sake of delay or loss must take this share of it away.
const MIN_CUT: f64 = 0.25;

#[derive(Clone)]
pub struct Outcome {
    pub trial: Trial,
    /// For each of the needs.
    pub progress: Vec<f64>,
    /// What still calls for a change, the advised flow's first.
    pub faults: Vec<(Entry, Finding)>,
    /// What the advised flow meets, if only the line.
    pub limit: Option<Finding>,
    pub effects: Vec<(Entry, Effect)>,
    /// Requirements that do not hold.
    pub unmet: usize,
    /// The flows' long delays and harmful losses that are left, or new.
    pub ailments: usize,
}

impl Outcome {
    pub fn of(checkup: &Checkup, baseline: &Trial, trial: Trial) -> Self {
        let advised = &checkup.entry;
        let findings = trial.findings(advised);
        let mut faults: Vec<_> = (findings.iter().filter(|it| it.cause().is_fault()))
            .map(|it| (advised.clone(), it.clone()))
            .collect();
        let mut ailments = findings.iter().filter(|it| it.cause() == Cause::QueueDelay).count();
        for sibling in &checkup.siblings {
            for (finding, goal) in needs::of_sibling(&trial, sibling) {
                ailments += usize::from(!matches!(goal, Goal::Goodput { .. }));
                faults.push((sibling.clone(), finding));
            }
        }
        Self {
            progress: checkup.needs.iter().map(|need| need.progress(&trial)).collect(),
            faults,
            limit: findings.into_iter().next(),
            effects: effects(checkup, baseline, &trial),
            unmet: checkup.verdicts(&trial).iter().filter(|it| !it.holds).count(),
            ailments,
            trial,
        }
    }

    pub fn harms(&self) -> bool {
        self.effects.iter().any(|it| !it.1.harms.is_empty())
    }

    /// Even a flow that does not mind.
    pub fn delays_others(&self) -> bool {
        self.effects.iter().filter_map(|it| it.1.latencies_s()).any(is_later)
    }

    /// The advised flow's goodput counts for twice as much as all the other needs together.
    pub fn merit(&self) -> f64 {
        match self.progress[..] {
            [own] => own,
            [own, ref rest @ ..] => {
                (2.0 * own + rest.iter().sum::<f64>() / rest.len() as f64) / 3.0
            }
            [] => unreachable!("the advised flow's goodput is always a need"),
        }
    }

    /// Whether the advised flow gets less than it should.
    pub fn is_short(&self) -> bool {
        self.progress[0] < ENOUGH
    }

    /// Nothing is left for a further change to do.
    pub fn is_complete(&self) -> bool {
        self.ailments == 0 && !self.harms() && self.progress.iter().all(|&it| it >= 1.0 - TIE)
    }

    /// Whether it comes within `margin` of the other on every need.
    pub fn is_near(&self, other: &Self, margin: f64) -> bool {
        self.progress.iter().zip(&other.progress).all(|(own, other)| *own >= (1.0 - margin) * other)
    }

    /// The same, and it leaves nothing more wrong.
    pub fn is_as_good_as(&self, other: &Self, margin: f64) -> bool {
        let wrong =
            |it: &Self| [it.unmet, it.ailments, it.harms().into(), it.delays_others().into()];
        self.is_near(other, margin) && wrong(self).iter().zip(wrong(other)).all(|(a, b)| *a <= b)
    }

    /// Whether it beats `before` on some need, at no great cost to the advised flow. With
    /// `beyond_noise`, a rise in goodput must also stand out from the spread of the seeds.
    pub fn gains(&self, checkup: &Checkup, before: &Self, beyond_noise: bool) -> bool {
        let mut needs = checkup.needs.iter().zip(self.progress.iter().zip(&before.progress));
        let improves = needs.any(|(need, (&now, &was))| match need.goal {
            Goal::Goodput { .. } => {
                let [was_on, now_on] = [before, self].map(|it| &it.trial.of(&need.entry).goodputs);
                now > (1.0 + TIE) * was && (!beyond_noise || rises(was_on, now_on))
            }
            Goal::Delay { .. } | Goal::NoLoss { .. } => now > was + MIN_CUT,
            Goal::Completion { .. } => now > GAIN * was,
            Goal::Stated(_) => now > (1.0 + TIE) * was,
        });
        let is_cheap = self.progress[0] >= NEARLY_ENOUGH * before.progress[0];
        self.unmet < before.unmet || improves && is_cheap && self.unmet == before.unmet
    }
}

/// Whether the mean rises with 95% confidence, from the differences on common seeds.
fn rises(from: &[f64], to: &[f64]) -> bool {
    let differences = to.iter().zip(from).map(|(to, from)| to - from);
    Estimate::of(differences).is_some_and(|rise| {
        // Only a rise matters, so all of the 5% goes to one side of the interval.
        let student = StudentsT::new(0.0, 1.0, rise.count as f64 - 1.0);
        let one_sided = student.map_or(0.0, |t| t.inverse_cdf(0.95) / t.inverse_cdf(0.975));
        rise.mean > one_sided * rise.margin()
    })
}

#[cfg(test)]
mod tests {
    use super::rises;

    #[test]
    fn a_rise_within_the_spread_of_the_seeds_is_none() {
        let before = [10.0, 14.0, 12.0];
        assert!(!rises(&before, &[15.0, 12.0, 14.0]));
        // Common seeds cancel a spread that both sides share.
        assert!(rises(&before, &[11.0, 15.1, 12.9]));
    }
}
