//! A whole run, with the guards that make sure it ends.

use linelab_model::config::{Blockage, Scenario, Traffic};
use linelab_model::network::{Layout, Watcher};
use linelab_model::units::{Span, Time};

use crate::flow::Source;
use crate::island::Pause;
use crate::simulation::Simulation;
use crate::{Results, Traces, WorldOptions, windows};

/// A run with no duration ends here at the latest, well short of the clock's 213 days.
const LONGEST_RUN: Span = Span::secs(100 * 86_400);
/// Twice as long as a host keeps retransmitting before it gives up (RFC 1122 §4.2.3.5 asks for
/// at least 100 s; Linux takes about 15 minutes).
const PATIENCE: Span = Span::secs(30 * 60);
/// Some 800 MB of descriptors, and a second's worth of 100 Gb/s.
const MOST_IN_FLIGHT: u64 = 10_000_000;
/// Events between two looks at the guards and the progress: a few hundredths of a second.
const EVENTS_PER_SLICE: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the transfer `{flow}` cannot finish: it delivered nothing for {} simulated minutes, and stands at {delivered_bytes} of \
         {size_bytes} B. Look for heavy loss, a tight policer, or a class that is never served; \
         set `duration` to see the run so far",
        PATIENCE.as_secs() / 60.0
    )]
    Stalled { flow: String, delivered_bytes: u64, size_bytes: u64 },
    #[error("the transfer `{flow}` cannot finish: {blockage}; set `duration` to see the run")]
    Blocked { flow: String, blockage: Blockage },
    #[error(
        "the transfer `{flow}` cannot finish within the limit of {} simulated days; lower its `size` or set `duration`",
        LONGEST_RUN.as_secs() / 86_400.0
    )]
    TooLong { flow: String },
    #[error(
        "more than {MOST_IN_FLIGHT} packets are queued or in flight after {at_s:.3} s; lower the buffers, the rates or the RTT"
    )]
    Crowded { at_s: f64 },
    #[error("the run was interrupted")]
    Interrupted,
}

#[derive(Default)]
pub struct Options<'a> {
    pub traces: bool,
    pub watcher: Option<&'a mut dyn Watcher>,
    /// Gets the share done so far, from 0 to 1. Returning `false` stops the run.
    pub progress: Option<&'a mut dyn FnMut(f64) -> bool>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    pub results: Results,
    pub traces: Option<Traces>,
}

pub fn run(scenario: &Scenario) -> Result<Results, Error> {
    run_with(scenario, Options::default()).map(|run| run.results)
}

pub fn run_with(scenario: &Scenario, mut options: Options) -> Result<Run, Error> {
    let mut simulation = match windows::longest_window(scenario) {
        // A watcher hears of packets in the order of time.
        Some(_) if options.watcher.is_some() => {
            Simulation::apart(scenario, Span(1), options.traces)
        }
        Some(longest) => Simulation::apart(scenario, longest, options.traces),
        None => Simulation::whole(scenario, WorldOptions { flows: true, traces: options.traces }),
    };
    let mut awaited = Awaited::all(scenario)?;
    let end = Time::ZERO + scenario.duration.unwrap_or(LONGEST_RUN);
    while simulation.is_unfinished()
        || (scenario.duration.is_some() && simulation.flow_count() == 0)
    {
        let until = if awaited.is_empty() { end } else { end.min(simulation.now + PATIENCE / 30) };
        let pause = match (options.watcher.as_deref_mut(), options.traces) {
            (Some(watcher), _) => simulation.step::<true>(until, EVENTS_PER_SLICE, watcher),
            (None, true) => simulation.step::<true>(until, EVENTS_PER_SLICE, &mut ()),
            (None, false) => simulation.step::<false>(until, EVENTS_PER_SLICE, &mut ()),
        };
        if matches!(pause, Pause::Reached)
            && Some(simulation.now.since_start()) == scenario.duration
        {
            break;
        }
        if simulation.in_flight() > MOST_IN_FLIGHT {
            return Err(Error::Crowded { at_s: simulation.frontier().as_secs() });
        }
        let mut done =
            scenario.duration.map_or(1.0, |duration| simulation.now.as_secs() / duration.as_secs());
        for transfer in &mut awaited {
            done = done.min(transfer.check(&simulation, end)?);
        }
        if options.progress.as_mut().is_some_and(|progress| !progress(done)) {
            return Err(Error::Interrupted);
        }
    }
    Ok(simulation.finish())
}

/// The names of the links, in the order of `LinkId` and of the results.
pub fn link_names(scenario: &Scenario) -> Vec<String> {
    Layout::of(scenario).links.into_iter().map(|link| link.name).collect()
}

/// A sized flow that a run with no duration waits for.
struct Awaited {
    index: usize,
    name: String,
    size_bytes: u64,
    delivered_bytes: u64,
    moved_at: Time,
}

impl Awaited {
    fn all(scenario: &Scenario) -> Result<Vec<Self>, Error> {
        let mut awaited = Vec::new();
        for (index, (subscriber, flow)) in
            scenario.flows().enumerate().filter(|_| scenario.duration.is_none())
        {
            let Some(size) = flow.size() else { continue };
            let name = format!("{}.{}", subscriber.name, flow.name);
            let rate = match flow.traffic {
                Traffic::Udp { rate, .. } => rate,
                _ => subscriber.line(flow.direction).rate,
            };
            if let Some(blockage) = subscriber.blockage(flow).filter(|_| flow.stop.is_none()) {
                return Err(Error::Blocked { flow: name, blockage });
            }
            if flow.stop.is_none() && rate.time_for(size.0) > LONGEST_RUN {
                return Err(Error::TooLong { flow: name });
            }
            awaited.push(Self {
                index,
                name,
                size_bytes: size.0,
                delivered_bytes: 0,
                moved_at: Time::ZERO,
            });
        }
        Ok(awaited)
    }

    /// The share delivered, or why the rest will never be.
    fn check(&mut self, simulation: &Simulation, end: Time) -> Result<f64, Error> {
        let flow = simulation.flow(self.index);
        if flow.ended.is_some() {
            return Ok(1.0);
        }
        let delivered_bytes = simulation.tally(self.index).delivered_bytes;
        if delivered_bytes > self.delivered_bytes {
            (self.delivered_bytes, self.moved_at) = (delivered_bytes, simulation.now);
        }
        // UDP goes on sending whatever arrives, and waits only for its last packets.
        let sends_on =
            matches!(&flow.source, Source::Datagrams(udp) if udp.source.deadline() != Time::NEVER);
        if sends_on {
            self.moved_at = simulation.now;
        }
        if flow.stop == Time::NEVER && simulation.now - self.moved_at.max(flow.start) >= PATIENCE {
            Err(Error::Stalled {
                flow: self.name.clone(),
                delivered_bytes,
                size_bytes: self.size_bytes,
            })
        } else if simulation.now >= end {
            Err(Error::TooLong { flow: self.name.clone() })
        } else {
            Ok(delivered_bytes as f64 / self.size_bytes as f64)
        }
    }
}
