//! The measurement procedure, as a state machine that takes the record of each load and names the
//! next. It grew from that of Rufini, Mellia, Tego and Matera (IET Communications, 2014).
//!
//! A `leg` keeps what one direction's loads showed, and `reading` sets them against each other.
//! From those, `plan` picks the next load, and at the end `summary` and `verdict` give the result.

mod context;
mod course;
mod diagnosis;
mod evidence;
mod hold;
mod leg;
mod mtu;
mod overhead;
mod plan;
mod progress;
mod queue;
mod reading;
mod summary;
mod unseen;
mod verdict;

use linelab_model::config::Direction;
use linelab_model::framing::Coding;
use linelab_model::units::{Rate, Span, Time};

use crate::analysis::Idle;
use crate::contract::Judgement;
use crate::error::Error;
use crate::measurement::{FORMAT, Measurement, Progress, Way};
use crate::record::{Probe, Record};
use crate::settings::Settings;
use crate::wire::Terms;
pub use context::Path;
use context::{Allowance, CONTROL_BYTES_PER_S, Context};
use leg::{Leg, Stage};
use plan::Plan;

/// Outlasts a boost of 15 s by enough to see its end.
const USUAL_HOLD_S: f64 = 16.0;
const QUICK_HOLD_S: f64 = 2.2;
/// How often a load under way is looked at.
const LOOK_INTERVAL: Span = Span::millis(250);

pub struct Procedure {
    context: Context,
    legs: Vec<Leg>,
    began: Time,
    max_duration: Span,
    /// The time that the test aims to keep to, from its start.
    budget_s: f64,
    loads: u32,
    load_bytes: f64,
    next_look: Time,
    is_cut: bool,
}

impl Procedure {
    pub fn new(settings: &Settings, path: Path) -> Self {
        Self {
            legs: settings.directions().map(Leg::new).collect(),
            context: Context {
                settings: settings.clone(),
                path,
                idle: Idle::default(),
                max_rate: Rate(0),
                hold_s: 0.0,
            },
            began: Time::NEVER,
            max_duration: Span::MAX,
            budget_s: 0.0,
            loads: 0,
            load_bytes: 0.0,
            next_look: Time::ZERO,
            is_cut: false,
        }
    }

    pub fn begin(&mut self, now: Time, terms: Terms) {
        self.began = now;
        self.context.max_rate = Rate(terms.max_rate_bps.max(1));
        self.max_duration = Span::millis(terms.max_duration_ms);
    }

    /// Sets the budget: up to 100 ms, 59.5 s for a default test and 19.5 s for a quick one.
    pub fn handle_idle(&mut self, probes: &[Probe]) {
        let Context { settings, idle, hold_s, .. } = &mut self.context;
        *idle = Idle::of(probes);
        let (usual_hold_s, rest_s) =
            if settings.quick { (QUICK_HOLD_S, 7.1) } else { (USUAL_HOLD_S, 13.3) };
        let wanted_hold_s = settings.hold.map_or(usual_hold_s, Span::as_secs);
        let extra_loads = settings.flows.len().saturating_sub(3) + settings.udp_rates.len();
        let rest_s = rest_s * (1.0 + 3.5 * (idle.least_s - 0.11).max(0.0))
            + extra_loads as f64 * (2.0 + 15.0 * idle.least_s)
            + if settings.find_overhead { 3.0 + 15.0 * idle.least_s } else { 0.0 };
        let legs = self.legs.len() as f64;
        let allowed_s = (0.85 * self.max_duration.as_secs() - 1.0) / legs;
        // Under a server's limit, a long hold gives way first, and then everything alike.
        *hold_s = wanted_hold_s.min((allowed_s - rest_s).max(0.4 * allowed_s));
        self.budget_s = 0.9 + legs * (*hold_s + rest_s).min(allowed_s);
    }

    pub fn is_near_idle(&self, probe: &Probe) -> bool {
        probe.rtt_s <= 1.1 * self.context.idle.mean_s + 0.005
    }

    fn bytes_used(&self, now: Time) -> f64 {
        self.load_bytes + CONTROL_BYTES_PER_S * (now - self.began).as_secs()
    }

    pub fn next_load(&mut self, now: Time) -> Option<Plan> {
        let seconds = self.budget_s - (now - self.began).as_secs();
        let cap = self.context.settings.max_data.map_or(f64::INFINITY, |cap| cap.0 as f64);
        let bytes = cap - self.bytes_used(now);
        self.loads += 1;
        let count = self.legs.len();
        self.legs.iter_mut().enumerate().find_map(|(index, leg)| {
            let legs_left = (count - index) as f64;
            let allowance = Allowance { seconds: seconds / legs_left, bytes: bytes / legs_left };
            leg.turn.get_or_insert((now, allowance));
            leg.next_load(self.loads, now, &self.context)
        })
    }

    fn leg(&self, direction: Direction) -> Option<&Leg> {
        self.legs.iter().find(|leg| leg.direction == direction)
    }

    /// Whether the load under way should end now. Its record is then due at once.
    pub fn cuts_short(&mut self, now: Time, record: &Record) -> bool {
        if now >= self.next_look {
            self.next_look = now + LOOK_INTERVAL;
            let leg = self.leg(record.load.direction);
            self.is_cut = leg.is_some_and(|leg| leg.cuts_short(record, &self.context));
        }
        self.is_cut
    }

    pub fn handle_record(&mut self, record: &Record) -> Result<(), Error> {
        self.load_bytes += record.bytes_used();
        let is_cut = std::mem::take(&mut self.is_cut);
        let leg = self.legs.iter_mut().find(|leg| leg.direction == record.load.direction);
        leg.map_or(Ok(()), |leg| leg.handle_record(record, is_cut, &self.context))
    }

    pub fn progress(&self, now: Time, record: Option<&Record>) -> Progress {
        let current = self.legs.iter().position(|leg| leg.stage != Stage::Done);
        let (share, step) = match (self.loads, self.began, current) {
            (0, Time::NEVER, _) => (0.0, "reaching the server".into()),
            (0, ..) => (0.0, "idle round trip".into()),
            (.., None) => (1.0, "done".into()),
            (.., Some(index)) => {
                let (part, step) = progress::of(&self.legs[index], now, record, &self.context);
                ((index as f64 + part) / self.legs.len() as f64, step)
            }
        };
        Progress { share, step, waiting: false }
    }

    pub fn conclude(self, now: Time) -> Measurement {
        let Context { settings, path, idle, .. } = &self.context;
        let [down, up] = Direction::BOTH.map(|direction| {
            let reverse = self.leg(direction.reverse());
            self.leg(direction).map(|leg| summary::way(leg, reverse, &self.context))
        });
        let ([down, up], [down_ruling, up_ruling]) = {
            let (down, up) = (down.unzip(), up.unzip());
            ([down.0, up.0], [down.1.flatten(), up.1.flatten()])
        };
        let contract = settings.contract.map(|_| Judgement {
            layer: settings.layer,
            tolerance: settings.tolerance.0,
            down: down_ruling,
            up: up_ruling,
        });
        // A policer or a shaper counts less than the line behind it does.
        let rank = |way: &&Way| {
            let overhead = way.overhead.filter(|it| it.coding == Coding::Atm);
            (way.policer.is_some(), overhead.map_or(u32::MAX, |it| it.within_bytes))
        };
        let framed = down.iter().chain(&up).filter(|way| way.overhead.is_some()).min_by_key(rank);
        Measurement {
            format: FORMAT,
            version: linelab_sim::VERSION.into(),
            target: path.target.clone(),
            simulated: path.simulated,
            label: None,
            started_at: None,
            duration_s: (now - self.began).as_secs(),
            data_bytes: self.bytes_used(now) as u64,
            rtt_idle_s: idle.least_s,
            rtt_idle_mean_s: idle.mean_s,
            framing: settings.framing.as_ref().map(|framing| framing.name.into()),
            overhead: framed.and_then(|way| way.overhead),
            interface: path.interface,
            twin: None,
            down,
            up,
            verdict: contract.as_ref().and_then(Judgement::verdict),
            contract,
        }
    }
}
