//! A line whose faults are known, and shown by simulation to matter.

use std::fmt::{self, Display};
use std::sync::Arc;

use linelab_lift::{Figures, Subject, Trial};
use linelab_model::cause::{Cause, NamedCause};
use linelab_model::config::Traffic;
use linelab_page::format::rate;
use linelab_scenario::{Override, Source};

use crate::dice::Dice;
use crate::line::Line;
use crate::plant::{FAULTS, grounds};

/// With nothing planted, the flow gets this part of what its line's rate and framing leave.
const MIN_HEALTHY_SHARE: f64 = 0.85;
/// Nor does a stream or a ping beside it lose more than this.
const MAX_LOSS: f64 = 0.005;
/// Undoing a fault multiplies the goodput by this. Of two that differ by less, either may lead.
const MIN_GAIN: f64 = 1.2;
/// Undoing a long queue halves the round trip, and takes this much off it.
const MIN_DELAY_CUT_S: f64 = 0.08;
/// Some pairs of faults hardly ever matter both. After so many lines, others are drawn.
const MAX_TRIES: u64 = 12;

#[derive(Clone, Debug)]
pub struct Case {
    pub seed: u64,
    /// How many lines were drawn and dropped before it.
    pub(crate) attempt: u64,
    /// The scenario file. The flow in question is `home.test`.
    pub text: String,
    /// The one whose lifting helps most comes first.
    pub planted: Vec<Planted>,
    /// What is planted as `shared` is a scheduler's fair share, and not a queue that all use.
    pub has_fair_share: bool,
    pub baseline: Figures,
    /// With all that was planted lifted.
    pub lifted: Figures,
}

#[derive(Clone, Debug)]
pub struct Planted {
    pub cause: Cause,
    /// Undoes it.
    pub lift: Vec<Override>,
    /// Whether it is right as the first cause.
    pub may_lead: bool,
}

/// A line as it is drawn, before any run.
pub(crate) struct Drawn {
    pub line: Line,
    pub text: String,
    source: Source,
    pub planted: Vec<Planted>,
}

impl Case {
    /// One in five has no fault, and one in four has two.
    pub fn generate(seed: u64) -> Self {
        (0..)
            .find_map(|attempt| Drawn::of(seed, attempt)?.check(seed, attempt))
            .expect("the tries have no end")
    }

    /// A scenario file from the same lines, with no run to check that its faults matter.
    pub fn draw(seed: u64) -> String {
        (0..).find_map(|attempt| Drawn::of(seed, attempt)).expect("the tries have no end").text
    }

    pub fn subject() -> Subject {
        Subject { subscriber: "home".into(), flow: "test".into() }
    }

    pub fn source(&self) -> Source {
        Source::from_text(format!("seed {}", self.seed), &self.text)
            .expect("it has been read before")
    }

    /// The first cause other than `line`, if there is one, since `queue_delay` follows that.
    pub fn leading(causes: &[NamedCause]) -> Option<&NamedCause> {
        causes.iter().find(|it| it.cause != Cause::Line).or(causes.first())
    }

    /// Whether the first cause is right. On a healthy line that is `line`, with no fault after it.
    pub fn accepts(&self, causes: &[NamedCause]) -> bool {
        Self::leading(causes).is_some_and(|first| match &self.planted[..] {
            [] => first.cause == Cause::Line,
            planted => planted.iter().any(|it| it.may_lead && it.cause == first.cause),
        })
    }
}

/// The scenario file, under a comment on what was planted.
impl Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for planted in &self.planted {
            let sets: Vec<String> = planted.lift.iter().map(ToString::to_string).collect();
            writeln!(f, "# {}, lifted by {}", planted.cause.name(), sets.join(" and "))?;
        }
        let [before, after] = [self.baseline, self.lifted].map(|it| rate(it.goodput_bps));
        write!(f, "# {before} as it is, {after} with nothing planted\n{}", self.text)
    }
}

impl Drawn {
    pub fn of(seed: u64, attempt: u64) -> Option<Self> {
        let count =
            Dice::new(seed, "count").pick(&[[0; 4], [1; 4], [1; 4], [1, 1, 1, 2], [2; 4]].concat());
        let mut dice = Dice::new(seed, &format!("faults {}", attempt / MAX_TRIES));
        let faults: Vec<_> = (0..count).map(|_| dice.pick(FAULTS)).collect();
        let causes: Vec<Cause> = faults.iter().map(|it| it.0).collect();
        let (mut dice, (kinds, ways)) =
            (Dice::new(seed, &format!("line {attempt}")), grounds(&causes));
        let mut line = Line::draw(&mut dice, kinds, ways);
        let planted: Vec<Planted> = (faults.into_iter())
            .map(|(cause, plant)| Planted {
                cause,
                lift: plant(&mut line, &mut dice),
                may_lead: true,
            })
            .collect();
        if let [one, other] = &planted[..]
            && (one.cause == other.cause
                || one.lift.iter().any(|it| other.lift.iter().any(|set| set.key() == it.key())))
        {
            return None;
        }
        let text = line.draft.to_string();
        let source = Source::from_text("drawn", &text).ok().filter(|it| it.resolve(&[]).is_ok())?;
        Some(Self { line, text, source, planted })
    }

    fn run(&self, lifted: &[Planted]) -> Option<(Trial, Figures)> {
        let lifts: Vec<Override> = lifted.iter().flat_map(|it| it.lift.clone()).collect();
        let scenario = self.source.resolve(&lifts).ok()?;
        let runs = vec![Arc::new(linelab_sim::run(&scenario).ok()?)];
        let trial = Trial { scenario: Arc::new(scenario), runs };
        let figures = Figures::of(&Case::subject(), &trial);
        Some((trial, figures))
    }

    fn is_healthy(&self, trial: &Trial, figures: Figures) -> bool {
        let (framing, tcp) = (&trial.scenario.access.framing, &trial.scenario.tcp);
        let payload = f64::from(tcp.mss()) / f64::from(framing.wire_bytes(tcp.mtu.into()));
        figures.goodput_bps >= MIN_HEALTHY_SHARE * self.line.bps * framing.efficiency() * payload
            && figures.rtt_s.is_some_and(|loaded_s| loaded_s <= self.longest_rtt_s())
    }

    /// On a healthy line.
    fn longest_rtt_s(&self) -> f64 {
        self.line.rtt_s + (1.5 * self.line.rtt_s).max(0.05)
    }

    fn check(mut self, seed: u64, attempt: u64) -> Option<Case> {
        let (trial, lifted) = self.run(&self.planted)?;
        // A download that ruins a call is no healthy line.
        let mut flows = trial.scenario.flows().zip(&trial.runs[0].flows);
        let harms = flows.any(|((subscriber, flow), it)| {
            let delay_s = it.rtt_mean_s.or(it.delay_mean_s).filter(|_| subscriber.group == "home");
            !matches!(flow.traffic, Traffic::Tcp { .. }) && it.loss > Some(MAX_LOSS)
                || delay_s > Some(self.longest_rtt_s())
        });
        if !self.is_healthy(&trial, lifted) || self.planted.is_empty() && harms {
            return None;
        }
        let helps = |cause: Cause, with: Figures| match with.rtt_s.zip(lifted.rtt_s) {
            Some((long_s, short_s)) if cause == Cause::QueueDelay => {
                long_s >= (2.0 * short_s).max(short_s + MIN_DELAY_CUT_S)
                    && MIN_GAIN * with.goodput_bps > lifted.goodput_bps
            }
            _ => MIN_GAIN * with.goodput_bps <= lifted.goodput_bps,
        };
        let baseline = if self.planted.is_empty() { lifted } else { self.run(&[])?.1 };
        let mut rate_faults = self.planted.iter().filter(|it| it.cause != Cause::QueueDelay);
        let first = rate_faults.next().or(self.planted.first());
        if first.is_some_and(|it| !helps(it.cause, baseline)) {
            return None;
        }
        if self.planted.len() == 2 {
            // Each must matter with the other gone. A lift that does harm by itself gains nothing.
            let mut without = [0.0; 2];
            for (index, goodput_bps) in without.iter_mut().enumerate() {
                let figures = self.run(&self.planted[index..=index])?.1;
                *goodput_bps = helps(self.planted[1 - index].cause, figures)
                    .then_some(figures.goodput_bps.max(baseline.goodput_bps))?;
            }
            for (index, it) in self.planted.iter_mut().enumerate() {
                it.may_lead =
                    it.cause != Cause::QueueDelay && MIN_GAIN * without[index] > without[1 - index];
            }
            if without[1] > without[0] {
                self.planted.reverse();
            }
        }
        let Self { text, planted, line: Line { has_fair_share, .. }, .. } = self;
        Some(Case { seed, attempt, text, planted, has_fair_share, baseline, lifted })
    }
}
