//! Random lines with random contracts, on which `measure` is scored.
//!
//! What a line holds follows from its settings by arithmetic. Only what neighbours leave of it needs
//! a run.

mod kinds;
mod score;
mod twins;

use std::fmt::{self, Display};

use linelab_measure::{Contract, Error, Measurement, Settings, SimulatedLine, Target, measure};
use linelab_model::cause::Cause;
use linelab_model::config::{AccessKind, Direction, Scenario};
use linelab_model::framing::Framing;
use linelab_model::units::Rate;
use linelab_scenario::Source;

use crate::dice::Dice;
use crate::draft::{Draft, rate, time, word};
use crate::line::{ample_buffer, choose_medium, fastest_bps};
use kinds::KINDS;
pub use score::{Overheads, Verdicts};
pub use twins::Twins;

pub struct Sold {
    pub seed: u64,
    /// What is special about the line, in the direction `way`.
    pub kind: &'static str,
    pub way: Direction,
    pub contract: Contract,
    draft: Draft,
    rtt_s: f64,
    /// By direction.
    truths: [Truth; 2],
    has_background: bool,
    /// No load can fill the line, so a test shows only that it holds at least so much.
    is_hidden: bool,
}

/// One direction of the line itself, without the home and without other traffic.
#[derive(Clone)]
struct Truth {
    /// The least and the most that it sustains, with framing.
    bps: [f64; 2],
    /// A figure that it might be sold by.
    nominal_bps: f64,
    /// Right as the first cause.
    causes: &'static [Cause],
    has_policer: bool,
}

/// From the ends of a line, these look alike.
const FULL_LINE: &[Cause] = &[Cause::Line, Cause::Tcont, Cause::Port, Cause::Shaper];

/// PHY rates, and what TCP gets of each (docs/models/wifi.md).
const WIFI: [(f64, f64); 3] = [(433e6, 325e6), (867e6, 551e6), (1201e6, 674e6)];

impl Sold {
    pub fn draw(seed: u64) -> Self {
        let dice = &mut Dice::new(seed, "sold");
        let kind = dice.pick(KINDS);
        let (medium, way) = (dice.pick(kind.media), dice.pick(kind.ways));
        let is_slow = matches!(medium, AccessKind::Dsl | AccessKind::Apon);
        let down_bps = if is_slow { dice.between(3e6, 1.2e8) } else { dice.between(1e7, 1e9) };
        let up_bps = (down_bps / dice.between(1.0, 12.0)).max(6e5);
        let rtt_s = dice.between(0.004, 0.12);
        let mut draft = Draft::default();
        draft.set("seed", dice.between(1.0, 1e6) as u64);
        draft.set("duration", time(3600.0));
        choose_medium(&mut draft, medium, rtt_s, dice);
        draft.set("tcp.congestion", word(dice.pick(&["cubic", "cubic", "cubic", "bbr"])));
        let truths = [(Direction::Down, down_bps), (Direction::Up, up_bps)].map(|(way, bps)| {
            let bps = (bps.min(fastest_bps(medium, way)) / 1e3).round() * 1e3;
            draft.home(&format!("{}.rate", way.name()), rate(bps));
            draft.home(&format!("{}.buffer", way.name()), ample_buffer(dice, bps, rtt_s));
            Truth { bps: [bps; 2], nominal_bps: bps, causes: FULL_LINE, has_policer: false }
        });
        let contract = Contract { down: Rate(0), up: Rate(0) };
        let (has_background, is_hidden) = (false, false);
        let mut sold = Self {
            seed,
            kind: kind.name,
            way,
            contract,
            draft,
            rtt_s,
            truths,
            has_background,
            is_hidden,
        };
        (kind.plant)(&mut sold, dice);
        let [down, up] = sold.truths.each_ref().map(|truth| {
            let factor = if dice.chance(0.4) { 1.0 } else { dice.between(0.6, 1.4) };
            Rate((factor * truth.nominal_bps) as u64)
        });
        Self { contract: Contract { down, up }, ..sold }
    }

    /// The same line under BBRv3, CAKE or L4S. A kind that is its buffer keeps its queue.
    pub fn modern(mut self) -> Self {
        let dice = &mut Dice::new(self.seed, "modern");
        let (congestion, queue) = dice.pick(&[
            ("bbr3", "fifo"),
            ("cubic", "cake"),
            ("bbr3", "cake"),
            ("prague", "dualpi2"),
        ]);
        self.draft.set("tcp.congestion", word(congestion));
        if !matches!(self.truth(self.way).causes, [Cause::Buffer | Cause::QueueDelay]) {
            self.draft.home(&format!("{}.queue", self.way.name()), word(queue));
        }
        self
    }

    /// The same line over Wi-Fi that carries at least twice its rates. Absent if none does, or if the
    /// home's network is what is special about it.
    pub fn over_wifi(mut self) -> Option<Self> {
        let (phy_bps, tcp_bps) = Dice::new(self.seed, "wifi").pick(&WIFI);
        let most_bps =
            self.truths.iter().map(|it| it.bps[1].max(it.nominal_bps)).fold(0.0, f64::max);
        let is_home = matches!(self.truth(self.way).causes, [Cause::Wifi | Cause::LanPort, ..]);
        self.draft.home("lan.wifi.phy", rate(phy_bps));
        (2.0 * most_bps <= tcp_bps && !is_home).then_some(self)
    }

    pub fn settings(&self) -> Settings {
        Settings { contract: Some(self.contract), ..Settings::default() }
    }

    pub fn measure(&self, settings: &Settings) -> Result<Measurement, Error> {
        let scenario = &self.scenario();
        let line = SimulatedLine { scenario, subscriber: None, background: self.has_background };
        measure(Target::Simulated(line), settings, &mut |_| true)
    }

    fn source(&self) -> Source {
        Source::from_text(format!("seed {}", self.seed), self.draft.to_string())
            .expect("a draft is TOML")
    }

    fn scenario(&self) -> Scenario {
        self.source().resolve_line(&[]).unwrap_or_else(|cause| panic!("{cause}\n{self}"))
    }

    fn framing(&self) -> Framing {
        self.scenario().access.framing
    }

    /// The share of the line's rate that full IP packets take.
    fn ip_share(&self) -> f64 {
        let Scenario { access, tcp, .. } = self.scenario();
        let framing = access.framing;
        framing.efficiency() * f64::from(tcp.mtu) / f64::from(framing.wire_bytes(tcp.mtu.into()))
    }

    fn truth(&self, way: Direction) -> &Truth {
        &self.truths[way as usize]
    }

    /// Whether a policer sets the rate, which then has no framing in it.
    fn is_policed(&self, way: Direction) -> bool {
        self.truth(way).has_policer && !self.is_hidden
    }

    fn is_steady(&self) -> bool {
        !self.has_background && self.truths.iter().all(|truth| truth.bps[0] == truth.bps[1])
    }
}

/// The scenario file, under the arguments that test it.
impl Display for Sold {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Contract { down, up } = self.contract;
        let background = if self.has_background { " --background" } else { "" };
        writeln!(f, "# --contract {}bps/{}bps{background}", down.0, up.0)?;
        write!(f, "# {}, {}\n{}", self.kind, self.way.name(), self.draft)
    }
}
