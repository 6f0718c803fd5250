//! One stored result, and what it shows of the line.
//!
//! Results of every release are read by their keys, so that a word which a later release adds, such
//! as a new obstacle, does not make a file unreadable.

use jiff::Timestamp;
use linelab_measure::{Layer, Verdict};
use linelab_model::config::Direction;
use serde::Deserialize;

use crate::calendar::{Calendar, Moment};

/// Causes under which a test sees less than the line.
const AHEAD_OF_LINE: [&str; 4] = ["lan_port", "wifi", "host", "udp_limit"];
/// TCP that gets this many times the capacity shows that UDP did not find the capacity.
const ABOVE_UDP: f64 = 1.1;
/// A smaller margin is only a test's own error, which many tests average out.
const TEST_ERROR: f64 = 0.02;
/// The IP rates of full Ethernet ports, with 38 bytes of framing around each 1,500.
const PORTS_BPS: [f64; 5] = [9.753e6, 97.53e6, 975.3e6, 2.438e9, 9.753e9];

#[derive(Deserialize)]
pub struct Stored {
    #[serde(default)]
    version: String,
    #[serde(default)]
    target: String,
    #[serde(default)]
    simulated: bool,
    label: Option<String>,
    started_at: Option<Timestamp>,
    duration_s: Option<f64>,
    rtt_idle_s: f64,
    rtt_idle_mean_s: Option<f64>,
    down: Option<StoredWay>,
    up: Option<StoredWay>,
    contract: Option<StoredContract>,
    verdict: Option<Verdict>,
}

#[derive(Deserialize)]
struct StoredWay {
    capacity_bps: Option<f64>,
    sustained_bps: Option<f64>,
    sustained_margins: Option<[Option<f64>; 2]>,
    capacity_held_by: Option<String>,
    capacity_spread: Option<f64>,
    line_rate_bps: Option<f64>,
    goodput_ceiling_bps: Option<f64>,
    tcp_single_bps: Option<f64>,
    tcp_multi_bps: Option<f64>,
    rtt_loaded_s: Option<f64>,
    #[serde(default)]
    causes: Vec<StoredCause>,
}

#[derive(Deserialize)]
struct StoredCause {
    cause: String,
}

#[derive(Deserialize)]
struct StoredContract {
    layer: Layer,
    down: Option<StoredRuling>,
    up: Option<StoredRuling>,
}

#[derive(Deserialize)]
struct StoredRuling {
    required_bps: f64,
    measured_bps: Option<f64>,
    verdict: Verdict,
}

#[derive(Clone, Debug)]
pub struct Test {
    pub at: Option<Moment>,
    pub label: Option<String>,
    pub target: String,
    pub version: String,
    pub simulated: bool,
    pub duration_s: Option<f64>,
    /// The least and the mean.
    pub rtt_idle_s: f64,
    pub rtt_idle_mean_s: f64,
    /// The test's own.
    pub verdict: Option<Verdict>,
    ways: [Option<Reading>; 2],
}

/// One direction of a test, at the layer that was asked for.
#[derive(Clone, Debug)]
pub struct Reading {
    /// The sustained rate. Absent where the test may have seen only a burst.
    pub bps: Option<f64>,
    /// Why that is only a lower bound.
    pub held_by: Option<String>,
    /// The line's rate lies between these.
    floor_bps: f64,
    ceiling_bps: f64,
    /// The factor by which the line's framing adds to the IP rate, where that is known.
    pub framing: Option<f64>,
    pub rtt_loaded_s: Option<f64>,
}

impl Stored {
    /// `None` if it tested neither direction.
    pub fn into_test(self, layer: Layer, calendar: &Calendar) -> Option<Test> {
        let ways = Direction::BOTH.map(|direction| self.reading(direction, layer));
        ways.iter().any(Option::is_some).then(|| Test {
            at: self.started_at.and_then(|instant| calendar.moment(instant)),
            label: self.label.map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()),
            target: self.target,
            version: self.version,
            simulated: self.simulated,
            duration_s: self.duration_s,
            rtt_idle_s: self.rtt_idle_s,
            rtt_idle_mean_s: self.rtt_idle_mean_s.unwrap_or(0.0).max(self.rtt_idle_s),
            verdict: self.verdict,
            ways,
        })
    }

    fn reading(&self, direction: Direction, layer: Layer) -> Option<Reading> {
        let mut reading = [&self.down, &self.up][direction as usize].as_ref()?.reading(layer, self);
        // What the test itself would not conclude from its figure, nothing concludes later.
        let own = self.contract.as_ref().filter(|it| it.layer != Layer::Goodput);
        let own = own.and_then(|it| [&it.down, &it.up][direction as usize].as_ref());
        match own.filter(|ruling| ruling.verdict == Verdict::Inconclusive) {
            Some(it) if it.measured_bps >= Some(it.required_bps) => reading.floor_bps = 0.0,
            Some(_) => reading.ceiling_bps = f64::INFINITY,
            None => {}
        }
        Some(reading)
    }
}

impl StoredWay {
    fn reading(&self, layer: Layer, test: &Stored) -> Reading {
        let has = |cause: &str| self.causes.iter().any(|it| it.cause == cause);
        let goodput = self.tcp_single_bps.into_iter().chain(self.tcp_multi_bps).reduce(f64::max);
        let was_held = self.sustained_bps.is_some();
        let hides_tcp =
            !was_held && self.capacity_bps.zip(goodput).is_some_and(|it| it.1 > ABOVE_UDP * it.0);
        // Under a limit on UDP, TCP's hold bounds the rate, and the margins say how closely.
        let is_by_tcp =
            has("udp_limit") && self.sustained_margins.is_some_and(|it| it[1].is_some());
        let is_open = |cause: &&str| !(is_by_tcp && matches!(*cause, "unsettled" | "udp_limit"));
        let held_by = self.capacity_held_by.as_deref().filter(is_open);
        let may_be_burst =
            matches!(held_by, Some("data_cap" | "unsettled")) || has("boost") && !was_held;
        let held_by = (held_by
            .or(AHEAD_OF_LINE.into_iter().filter(is_open).find(|cause| has(cause))))
        .or(hides_tcp.then_some("udp_limit"));

        let ip_bps = self.sustained_bps.or(self.capacity_bps).filter(|it| *it >= 0.0);
        let factor = |bps: Option<f64>| Some(bps? / self.capacity_bps?).filter(|it| it.is_normal());
        let framing = factor(self.line_rate_bps);
        let open_bps = ip_bps.filter(|_| !may_be_burst).and_then(|bps| match layer {
            Layer::Ip => Some(bps),
            Layer::Line => Some(bps * framing?),
            Layer::Goodput => Some(bps * factor(self.goodput_ceiling_bps)?),
        });
        let bps = match layer {
            Layer::Goodput => open_bps.zip(goodput).map(|(open, got)| open.min(got)),
            _ => open_bps,
        };

        // Release 0.1 did not look at the host's own port.
        let is_port = |bps: f64| PORTS_BPS.iter().any(|port| (bps / port - 1.0).abs() < 0.005);
        let may_be_port = test.version.starts_with("0.1.") && ip_bps.is_some_and(is_port);
        let swing = 2.0 * self.capacity_spread.unwrap_or(0.0).max(0.0);
        let [below, above] = self.sustained_margins.unwrap_or([Some(0.0); 2]).map(|share| {
            share.map_or(f64::INFINITY, |share| if share < TEST_ERROR { 0.0 } else { share })
        });
        let below = below.max(if has("varying_rate") { swing } else { 0.0 });
        Reading {
            bps,
            floor_bps: bps.unwrap_or(0.0) * (1.0 - below).max(0.0),
            ceiling_bps: (open_bps.filter(|_| held_by.is_none() && !may_be_port))
                .map_or(f64::INFINITY, |bps| bps * (1.0 + swing.max(above))),
            held_by: held_by.map(String::from),
            framing,
            rtt_loaded_s: self.rtt_loaded_s,
        }
    }
}

impl Test {
    pub fn way(&self, direction: Direction) -> Option<&Reading> {
        self.ways[direction as usize].as_ref()
    }
}

impl Reading {
    /// Whether the line carried this rate, if the test shows it either way.
    pub fn reaches(&self, bps: f64) -> Option<bool> {
        if self.floor_bps >= bps { Some(true) } else { (self.ceiling_bps < bps).then_some(false) }
    }

    /// The test saw all of the line.
    pub fn is_exact(&self) -> bool {
        self.bps.is_some() && self.held_by.is_none()
    }
}
