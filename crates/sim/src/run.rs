//! A whole run, with the guards that make sure it ends.

use linelab_model::config::Scenario;
use linelab_model::engine::Watcher;
use linelab_model::topology::Topology;
use linelab_model::units::Time;

use crate::engine::{Pause, Simulation};
use crate::error::{Error, LONGEST_RUN, MAX_IN_FLIGHT};
use crate::results::Results;
use crate::summary::Run;
use crate::watchdog::Watchdog;

/// Events between two looks at the guards and the progress: a few hundredths of a second.
const EVENTS_PER_SLICE: u64 = 1 << 20;

#[derive(Default)]
pub struct Options<'a> {
    pub traces: bool,
    pub watcher: Option<&'a mut dyn Watcher>,
    /// Gets the share done so far, from 0 to 1. Returning `false` stops the run.
    pub progress: Option<&'a mut dyn FnMut(f64) -> bool>,
}

pub fn run(scenario: &Scenario) -> Result<Results, Error> {
    run_with(scenario, Options::default()).map(|run| run.results)
}

pub fn run_with(scenario: &Scenario, mut options: Options) -> Result<Run, Error> {
    let mut simulation = Simulation::of(scenario, options.traces, options.watcher.is_some());
    let mut watchdog = Watchdog::new(&simulation)?;
    let end = Time::ZERO + scenario.duration.unwrap_or(LONGEST_RUN);
    let (mut events, mut reached) = (EVENTS_PER_SLICE, Time::ZERO);
    while simulation.is_unfinished()
        || (scenario.duration.is_some() && simulation.flow_count() == 0)
    {
        let until = if scenario.duration.is_some() {
            end
        } else {
            end.min(simulation.now() + Watchdog::INTERVAL)
        };
        let pause = match (options.watcher.as_deref_mut(), options.traces) {
            (Some(watcher), _) => simulation.step::<true>(until, &mut events, watcher),
            (None, true) => simulation.step::<true>(until, &mut events, &mut ()),
            (None, false) => simulation.step::<false>(until, &mut events, &mut ()),
        };
        match pause {
            Pause::Reached if scenario.duration.is_some() => break,
            Pause::Spent if simulation.room_taken() > MAX_IN_FLIGHT => {
                return Err(Error::Crowded { at_s: simulation.frontier().as_secs() });
            }
            Pause::Spent => events = EVENTS_PER_SLICE,
            Pause::Unsure => {
                (simulation, events) = (Simulation::whole(scenario, true, false), EVENTS_PER_SLICE)
            }
            _ => {}
        }
        reached = reached.max(simulation.progress());
        let done = match scenario.duration {
            Some(duration) => reached.as_secs() / duration.as_secs(),
            None => watchdog.look(&simulation)?,
        };
        if options.progress.as_mut().is_some_and(|progress| !progress(done)) {
            return Err(Error::Interrupted);
        }
    }
    Ok(simulation.finish())
}

/// The names of the links, in the order of `LinkId` and of the results.
pub fn link_names(scenario: &Scenario) -> Vec<String> {
    Topology::of(scenario).links().map(|link| link.name.clone()).collect()
}
