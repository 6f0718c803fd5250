//! A healthy line with the flow `home.test`, among things that do it no harm.

use linelab_model::config::{AccessKind, Direction};

use crate::dice::Dice;
use crate::draft::{Draft, rate, size, time, word};

/// Of the lines whose medium allows it, the share above 300 Mb/s. They take most of the time.
const FAST_SHARE: f64 = 0.2;
/// Linux's default send buffer keeps a line busy up to about this many bytes in its pipe.
pub const DEFAULT_PIPE_BYTES: f64 = 2e6;

pub struct Line {
    pub draft: Draft,
    pub kind: AccessKind,
    /// Of the flow's data.
    pub way: Direction,
    /// That way, and back.
    pub bps: f64,
    pub back_bps: f64,
    pub rtt_s: f64,
    pub warmup_s: f64,
    pub connections: f64,
    /// Busy neighbours meet the flow at a medium's scheduler, which gives each the same.
    pub has_fair_share: bool,
}

impl Line {
    pub fn draw(dice: &mut Dice, kinds: &[AccessKind], ways: &[Direction]) -> Self {
        let (kind, way) = (dice.pick(kinds), dice.pick(ways));
        let is_fast =
            !matches!(kind, AccessKind::Dsl | AccessKind::Apon) && dice.chance(FAST_SHARE);
        let (bps, rtt_s) = match (is_fast, kind, way) {
            (true, ..) => (dice.between(3e8, 2.3e9), dice.between(0.003, 0.06)),
            (_, AccessKind::Dsl, Direction::Up) => {
                (dice.between(1e6, 4e7), dice.between(0.01, 0.1))
            }
            (_, AccessKind::Dsl | AccessKind::Apon, _) => {
                (dice.between(3e6, 1.2e8), dice.between(0.008, 0.12))
            }
            _ => (dice.between(5e6, 3e8), dice.between(0.004, 0.15)),
        };
        let back_bps = match way {
            Direction::Down => bps / dice.between(1.0, 20.0),
            Direction::Up => (bps * dice.between(1.0, 5.0)).min(bps.max(1.4e8)),
        };
        let (bps, back_bps) =
            (bps.min(fastest_bps(kind, way)), back_bps.min(fastest_bps(kind, way.reverse())));
        let warmup_s = if is_fast {
            (40.0 * rtt_s).max(1.0)
        } else {
            (dice.between(30.0, 100.0) * rtt_s).max(dice.between(2.0, 5.0))
        };
        let connections = dice.pick(&[1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 2.0, 4.0, 8.0]);
        let draft = Draft::default();
        let mut line = Self {
            draft,
            kind,
            way,
            bps,
            back_bps,
            rtt_s,
            warmup_s,
            connections,
            has_fair_share: false,
        };
        line.write_basics(dice);
        line.choose_tcp(dice);
        line.add_equipment(dice);
        line.add_traffic(dice);
        line.tune_queues(dice);
        line
    }

    /// The key that sets the rate of the medium that the lines share, if they do.
    pub fn shared_rate_key(&self) -> Option<String> {
        let stem = match self.kind {
            AccessKind::Link | AccessKind::Dsl => return None,
            AccessKind::Docsis => "capacity",
            _ => "line_rate",
        };
        Some(format!("access.{stem}_{}", self.way.name()))
    }

    pub fn pipe_bytes(&self) -> f64 {
        self.bps * self.rtt_s / 8.0
    }

    /// A key of the line in the direction of the flow's data.
    pub fn there(&self, key: &str) -> String {
        format!("{}.{key}", self.way.name())
    }

    pub fn back(&self, key: &str) -> String {
        format!("{}.{key}", self.way.reverse().name())
    }

    pub fn ample_buffer(&self, dice: &mut Dice, bps: f64) -> String {
        ample_buffer(dice, bps, self.rtt_s)
    }

    fn write_basics(&mut self, dice: &mut Dice) {
        let draft = &mut self.draft;
        draft.set("seed", dice.between(1.0, 1e6) as u64);
        draft.set("duration", time(dice.between(2.6, 4.0) * self.warmup_s));
        if dice.chance(0.75) {
            draft.set("warmup", time(self.warmup_s));
        }
        choose_medium(draft, self.kind, self.rtt_s, dice);
        for (way, bps) in [(self.way, self.bps), (self.way.reverse(), self.back_bps)] {
            let buffer = self.ample_buffer(dice, bps);
            self.draft.home(&format!("{}.rate", way.name()), rate(bps));
            // Many files leave it at its default.
            if dice.chance(if way == self.way { 0.85 } else { 0.5 }) {
                self.draft.home(&format!("{}.buffer", way.name()), buffer);
            }
        }
        self.draft.home("flow.test.direction", word(self.way.name()));
        self.draft.home("flow.test.count", self.connections);
        if dice.chance(0.15) {
            let bytes = 2.5 * self.warmup_s * self.bps / 8.0 / self.connections;
            self.draft.home("flow.test.size", size(bytes));
        }
    }

    fn choose_tcp(&mut self, dice: &mut Dice) {
        let others = ["paced", "bbr", "bbr3", "reno", "classic", "prague"];
        match if dice.chance(0.5) { "cubic" } else { dice.pick(&others) } {
            "prague" => {
                self.draft.home(&self.there("queue"), word("dualpi2"));
                self.draft.set("tcp.congestion", word("prague"))
            }
            "paced" => self.draft.set("tcp.pacing", true),
            "classic" => {
                // NewReno takes minutes to mend the overshoot of a slow start with no threshold.
                self.draft.set("tcp.initial_threshold", size(self.pipe_bytes().max(6e3)));
                self.draft.set("tcp.profile", word("classic"))
            }
            congestion => self.draft.set("tcp.congestion", word(congestion)),
        };
        if dice.chance(0.25) {
            let (key, value) = dice.pick(&[
                ("tcp.ecn", "true"),
                ("tcp.mtu", "1280"),
                ("tcp.ack_every", "1"),
                ("tcp.offload", "false"),
                ("tcp.hystart", "false"),
                ("tcp.subscriber_os", "\"windows\""),
                ("tcp.subscriber_os", "\"macos\""),
                ("tcp.subscriber_os", "\"linux-6.1\""),
            ]);
            self.draft.set(key, value);
        }
        if self.pipe_bytes() / self.connections > DEFAULT_PIPE_BYTES {
            for key in ["tcp.receive_window", "tcp.send_buffer"] {
                self.draft.set(key, size(self.pipe_bytes() * dice.between(2.0, 6.0)));
            }
        } else if dice.chance(0.15) {
            let key = dice.pick(&["flow.test.tcp.receive_window", "flow.test.tcp.send_buffer"]);
            self.draft.home(key, size((self.pipe_bytes() * dice.between(1.5, 6.0)).max(3e4)));
        }
    }

    fn add_equipment(&mut self, dice: &mut Dice) {
        for key in [self.there("queue"), self.back("queue")] {
            if dice.chance(0.3) {
                let pie = if self.kind == AccessKind::Docsis { "docsis_pie" } else { "pie" };
                let queues = ["fq_codel", "cake", "codel", pie, "dualpi2", "priority"];
                self.draft.home(&key, word(dice.pick(&queues)));
            }
        }
        let fastest = self.bps.max(self.back_bps);
        let ethernet =
            [1e8, 1e9, 2.5e9].into_iter().find(|&bps| bps > 1.1 * fastest).unwrap_or(1e10);
        if dice.chance(0.3) {
            self.draft.home("lan.port", rate(ethernet));
        } else if fastest < 3e8 && dice.chance(0.1) {
            self.draft.home("lan.wifi.phy", rate(dice.pick(&[867e6, 1201e6])));
        }
        if dice.chance(0.2) {
            self.draft.home(&self.there("port"), rate(dice.pick(&[ethernet, 1e10])));
        }
        if dice.chance(0.1) {
            let shaper = format!("{{ rate = {}, queue = \"fq_codel\" }}", rate(0.97 * self.bps));
            self.draft.home(&self.there("shaper"), shaper);
        }
        if dice.chance(0.08) {
            let ingress = format!(
                "{{ rate = {}, queue = \"cake\" }}",
                rate(0.97 * self.bps.max(self.back_bps))
            );
            self.draft.home("lan.ingress", ingress);
        }
        if dice.chance(0.08) {
            self.draft.home(&self.back("ack_filter"), word(dice.pick(&["cake", "scan", "sad"])));
        }
        if dice.chance(0.1) {
            let policer =
                format!("{{ rate = {}, burst = {} }}", rate(1.5 * self.bps), size(self.bps / 8.0));
            self.draft.home(&self.there("policer"), policer);
        }
        if dice.chance(0.25) {
            self.draft.set("core.rate", rate(fastest * dice.between(3.0, 30.0)));
        }
        if dice.chance(0.1) {
            self.draft.home(&self.there("loss"), word("1 ppm"));
        }
    }

    fn add_traffic(&mut self, dice: &mut Dice) {
        let (there, back) = (word(self.way.name()), word(self.way.reverse().name()));
        for kind in ["ping", "voice", "email"] {
            if dice.chance(0.2) {
                self.draft.home(&format!("flow.{kind}.type"), word(kind));
            }
        }
        for (name, direction, bps) in
            [("stream", &there, 0.03 * self.bps), ("camera", &back, 0.2 * self.back_bps)]
        {
            if dice.chance(0.15) {
                self.draft.home(&format!("flow.{name}.type"), word("udp"));
                self.draft.home(&format!("flow.{name}.direction"), direction);
                self.draft.home(&format!("flow.{name}.rate"), rate(bps));
            }
        }
        // Two-way traffic is harmless where ACKs pass it, and its own ACKs are few.
        if self.back_bps < self.bps && dice.chance(0.2) {
            self.draft.home(&self.back("queue"), word(dice.pick(&["fq_codel", "priority"])));
            self.draft.home("flow.backup.direction", &back);
        }
        if dice.chance(0.25) {
            self.add_neighbours("quiet", self.bps.min(2e7) / 2.0);
            self.draft.set("subscriber.quiet.count", dice.pick(&[1, 2, 3]));
        }
    }

    /// CAKE's tins and hosts, and a cable modem's proactive grants.
    fn tune_queues(&mut self, dice: &mut Dice) {
        let has = |key: &str, value: &str| self.draft.get(key) == Some(&word(value));
        let is_cake = has(&format!("subscriber.home.{}", self.there("queue")), "cake");
        if has("access.version", "lld") && dice.chance(0.5) {
            let bps = self.bps.min(self.back_bps) * dice.between(0.02, 0.1);
            self.draft.set("access.proactive_rate", rate(bps));
        }
        if is_cake {
            let tins = dice.pick(&["besteffort", "diffserv3", "diffserv4"]);
            let hosts = dice.pick(&["flows", "dual_srchost", "dual_dsthost", "triple_isolate"]);
            let cake = format!("{{ diffserv = {}, isolation = {} }}", word(tins), word(hosts));
            self.draft.home(&self.there("cake"), cake);
            self.draft.home("flow.test.device", word("laptop"));
            self.draft.home("flow.test.dscp", word(dice.pick(&["be", "cs1", "af41"])));
        }
    }

    /// Each has one flow the same way. There are none until their `count` is set.
    pub fn add_neighbours(&mut self, name: &str, bps: f64) {
        let buffer = time(self.rtt_s.max(0.02));
        for (key, value) in [
            ("count".into(), "0".into()),
            (self.there("rate"), rate(bps)),
            (self.there("buffer"), buffer),
            (self.back("rate"), rate(bps / 2.0)),
            ("flow.load.direction".into(), word(self.way.name())),
        ] {
            self.draft.set(&format!("subscriber.{name}.{key}"), value);
        }
    }
}

/// The most that a plan on this medium offers.
pub fn fastest_bps(kind: AccessKind, way: Direction) -> f64 {
    match (kind, way) {
        (AccessKind::Epon, _) => 9e8,
        (AccessKind::Docsis, Direction::Down) => 1e9,
        (AccessKind::Docsis, Direction::Up) => 1e8,
        _ => f64::INFINITY,
    }
}

/// About one round trip at this rate, in any of the units.
pub fn ample_buffer(dice: &mut Dice, bps: f64, rtt_s: f64) -> String {
    let bytes = (bps * rtt_s.max(0.015) * dice.between(0.7, 2.0) / 8.0).max(12_000.0);
    match dice.pick(&[0, 1, 2]) {
        0 => format!("\"{:.0} packets\"", bytes / 1500.0),
        1 => size(bytes),
        _ => time(8.0 * bytes / bps),
    }
}

/// Sets the round trip, the version of IP, the medium and its framing.
pub fn choose_medium(draft: &mut Draft, kind: AccessKind, rtt_s: f64, dice: &mut Dice) {
    draft.set("core.rtt", time(rtt_s));
    draft.set("access.type", word(kind.name()));
    if dice.chance(0.2) {
        draft.set("core.ip", 6);
    }
    let framings: &[&str] = match kind {
        AccessKind::Link => &["none", "ethernet", "docsis", "pppoe"],
        AccessKind::Dsl => &["pppoe-llcsnap", "pppoa-vcmux", "pppoe-ptm", "bridged-ptm"],
        AccessKind::Apon => &[],
        _ if dice.chance(0.15) => &["pppoe"],
        _ => &[],
    };
    if !framings.is_empty() {
        draft.set("access.framing", word(dice.pick(framings)));
    }
    if kind == AccessKind::Dsl && dice.chance(0.3) {
        draft.set("access.interleaving_delay", time(rtt_s / 4.0));
        draft.set("core.rtt", time(rtt_s / 2.0));
    }
    let options: &[_] = match kind {
        AccessKind::Link | AccessKind::Dsl | AccessKind::Apon => &[],
        AccessKind::Epon | AccessKind::TenGepon => &[("access.service", "gated")],
        AccessKind::Docsis => &[("access.version", "3.0"), ("access.version", "lld")],
        AccessKind::Gpon | AccessKind::Xgpon | AccessKind::Xgspon => &[
            ("access.allocation_period", "250 us"),
            ("access.allocation_period", "1 ms"),
            ("access.allocation_period", "2 ms"),
            ("access.allocation", "fixed"),
            ("access.algorithm", "max_min"),
        ],
    };
    if !options.is_empty() && dice.chance(0.4) {
        let (key, value) = dice.pick(options);
        draft.set(key, word(value));
    }
}
