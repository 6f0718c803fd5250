//! Random lines, as the `--set` changes that make them.

use linelab_model::config::Scenario;
use linelab_model::random::Random;
use linelab_scenario::{Override, Source};

const BARE: &str = "[[subscriber]]\nname = \"home\"\n";

/// `[access]`, the range of downstream rates in Mb/s, and that of down over up.
const MEDIA: [(&str, [f64; 2], [f64; 2]); 10] = [
    ("{type=link}", [5.0, 1000.0], [1.0, 100.0]),
    ("{framing=ethernet}", [10.0, 1000.0], [1.0, 10.0]),
    ("{framing=docsis}", [30.0, 1000.0], [5.0, 50.0]),
    ("{type=dsl,framing=pppoe-llcsnap,interleaving_delay=4ms}", [2.0, 24.0], [4.0, 30.0]),
    ("{type=dsl,framing=pppoe-ptm}", [20.0, 250.0], [2.0, 10.0]),
    ("{type=gpon}", [50.0, 1000.0], [1.0, 20.0]),
    ("{type=gpon,allocation=fixed,allocation_period=1ms}", [20.0, 500.0], [5.0, 50.0]),
    ("{type=xgpon}", [100.0, 1500.0], [2.0, 10.0]),
    ("{type=xgspon}", [300.0, 2500.0], [1.0, 2.0]),
    ("{type=apon}", [5.0, 100.0], [2.0, 10.0]),
];
const CONTROLLERS: [&str; 11] = [
    "pacing=true",
    "congestion=cubic",
    "congestion=cubic",
    "congestion=cubic",
    "congestion=cubic",
    "congestion=cubic",
    "congestion=bbr",
    "congestion=bbr",
    "congestion=reno",
    "profile=classic",
    "profile=classic",
];
const AQMS: [&str; 4] = ["codel", "fq_codel", "pie", "cake"];

#[derive(Clone)]
pub struct Line {
    random: Random,
    pub sets: Vec<String>,
    /// In Mb/s, down and up.
    rates: [f64; 2],
    rtt_ms: f64,
    is_pon: bool,
    has_tconts: bool,
}

impl Line {
    pub fn one_flow(seed: u64) -> Self {
        let mut line = Self::bare(seed, "one flow", f64::INFINITY);
        let way = line.way(0.25);
        line.equip(way);
        line.tcp_flow("home", "test", way);
        line.tune_hosts();
        if line.random.chance(0.2) {
            let size = line.between(0.1, 200.0);
            line.set("warmup=0s".into());
            line.home(format!("flow.test.size={size:.2}MB"));
        }
        line
    }

    /// The flow `test` beside one to three kinds of company.
    pub fn mixed(seed: u64) -> Self {
        let mut line = Self::bare(seed, "mixed", 500.0);
        let way = line.way(0.25);
        line.equip(way);
        line.tcp_flow("home", "test", way);
        for index in 0..line.pick(&[1, 1, 1, 2, 2, 3]) {
            line.add_company(&format!("other{index}"), way);
        }
        if line.random.chance(0.25) {
            line.add_classes(way);
        }
        line
    }

    pub fn scenario(&self) -> Result<Scenario, String> {
        let sets: Result<Vec<Override>, _> = self.sets.iter().map(|set| set.parse()).collect();
        let sets = sets.map_err(|error| format!("{error}"))?;
        let resolved = Source::from_text("line.toml", BARE).and_then(|it| it.resolve(&sets));
        resolved.map_err(|error| error.to_string())
    }

    /// The same line with a round trip so many times as long.
    pub fn stretched(&self, factor: f64) -> Self {
        let mut line = self.clone();
        line.set(format!("core.rtt={:.4}ms", self.rtt_ms * factor));
        line
    }

    fn bare(seed: u64, kind: &str, max_rate: f64) -> Self {
        let random = Random::new(seed, kind);
        let (sets, rates) = (Vec::new(), [0.0; 2]);
        let mut line = Self { random, sets, rates, rtt_ms: 0.0, is_pon: false, has_tconts: false };
        let (access, [slow, fast], [even, lopsided]) = line.pick(&MEDIA);
        let down = line.between(slow, fast.min(max_rate));
        line.rates = [down, (down / line.between(even, lopsided)).max(0.25)];
        line.is_pon = access.contains("pon") && !access.contains("fixed");
        line.has_tconts = line.is_pon && !access.contains("apon");
        let (duration, warmup) = line.pick(&[(15, 5), (20, 5), (30, 10)]);
        line.rtt_ms = (10.0 * line.between(2.0, 200.0)).round() / 10.0;
        line.set(format!("duration={duration}s"));
        line.set(format!("warmup={warmup}s"));
        line.set(format!("core.rtt={:.1}ms", line.rtt_ms));
        line.set(format!("access={access}"));
        for way in 0..2 {
            line.on(way, format!("rate={:.3}Mb/s", line.rates[way]));
            if line.random.chance(0.75) {
                let buffer = line.buffer(line.rates[way]);
                line.on(way, format!("buffer={buffer}"));
            }
        }
        line
    }

    /// From 1 to 500 ms, but at least four packets.
    fn buffer(&mut self, rate: f64) -> String {
        let bytes = (self.between(1.0, 500.0) * rate * 125.0).max(6400.0);
        match self.random.chance(0.5) {
            true => format!("{:.0} packets", bytes / 1500.0),
            false => format!("{bytes:.0}B"),
        }
    }

    fn equip(&mut self, way: usize) {
        let rate = self.rates[way];
        for way in [way, 1 - way] {
            if self.random.chance(0.2) {
                let queue = self.pick(&AQMS);
                self.on(way, format!("queue={queue}"));
            }
        }
        if self.random.chance(0.15) {
            let loss = self.between(0.001, 2.0);
            self.on(way, format!("loss={loss:.4}%"));
        }
        if self.random.chance(0.1) {
            let rate = rate * self.between(0.1, 0.9);
            let burst = (self.between(1.0, 500.0) * rate * 125.0).max(4000.0);
            self.on(way, format!("policer={{rate={rate:.3}Mb/s,burst={burst:.0}B}}"));
        }
        if self.random.chance(0.1) {
            let rate = rate * self.between(0.3, 0.95);
            let (buffer, queue) = (self.buffer(rate), self.pick(&["fifo", "fq_codel", "cake"]));
            let key = [self.pick(&["down.shaper", "lan.ingress"]), "up.shaper"][way];
            self.home(format!("{key}={{rate={rate:.3}Mb/s,buffer=\"{buffer}\",queue={queue}}}"));
        }
        if self.has_tconts && self.random.chance(0.15) {
            let rate = self.rates[1] * self.between(0.2, 1.0);
            let kind = self.pick(&["type=1,fixed", "type=2,assured", "type=4,maximum"]);
            self.home(format!("tcont.data={{{kind}={rate:.3}Mb/s}}"));
        }
        for key in [["down.port", "up.port"][way], "lan.port"] {
            if self.random.chance(0.08) {
                let port = self.pick(&[100, 1000, 10_000]);
                self.home(format!("{key}={port}Mb/s"));
            }
        }
        if self.random.chance(0.08) {
            let rate = rate * self.between(0.3, 10.0);
            self.core(rate);
        }
        if self.random.chance(0.05) {
            let filter = self.pick(&["scan", "sad", "cake"]);
            self.on(1 - way, format!("ack_filter={filter}"));
        }
    }

    fn core(&mut self, rate: f64) {
        let buffer = self.buffer(rate);
        self.set(format!("core.rate={rate:.3}Mb/s"));
        self.set(format!("core.buffer={buffer}"));
    }

    fn tune_hosts(&mut self) {
        for key in ["receive_window", "send_buffer"] {
            if self.random.chance(0.1) {
                let size = self.between(32.0, 16_000.0);
                self.set(format!("tcp.{key}={size:.0}kB"));
            }
        }
        if self.random.chance(0.08) {
            let every = self.pick(&["1", "4", "timer"]);
            self.set(format!("tcp.ack_every={every}"));
        }
    }

    fn tcp_flow(&mut self, subscriber: &str, name: &str, way: usize) {
        let (controller, direction) = (self.pick(&CONTROLLERS), ["down", "up"][way]);
        let flow = format!("{{direction={direction},tcp={{{controller}}}}}");
        self.set(format!("subscriber.{subscriber}.flow.{name}={flow}"));
    }

    fn add_company(&mut self, name: &str, way: usize) {
        match self.pick(&["tcp", "tcp", "tcp", "reverse", "reverse", "udp", "udp", "neighbours"]) {
            "tcp" => {
                self.tcp_flow("home", name, way);
                let count = self.pick(&[1, 1, 1, 2, 4, 16]);
                self.home(format!("flow.{name}.count={count}"));
                if self.random.chance(0.3) {
                    let rtt = self.between(2.0, 200.0);
                    self.home(format!("flow.{name}.rtt={rtt:.1}ms"));
                }
            }
            "reverse" => self.tcp_flow("home", name, 1 - way),
            "udp" => {
                let way = if self.random.chance(0.25) { 1 - way } else { way };
                let (rate, direction) = (self.rates[way] * self.between(0.05, 1.2), ["down", "up"]);
                let keys = format!("direction={},rate={rate:.3}Mb/s", direction[way]);
                self.home(format!("flow.{name}={{type=udp,{keys}}}"));
            }
            _ => self.add_neighbours(name, way),
        }
    }

    /// They fill the core, or half of the time the PON, from a third to three times over.
    fn add_neighbours(&mut self, name: &str, way: usize) {
        let ([down, up], count) = (self.rates, self.pick(&[1, 2, 3, 5]));
        let lines = format!("down={{rate={down:.3}Mb/s}},up={{rate={up:.3}Mb/s}}");
        self.set(format!("subscriber.{name}={{count={count},{lines}}}"));
        self.tcp_flow(name, "bulk", way);
        let shared = self.rates[way] * f64::from(count + 1) * self.between(0.3, 1.5);
        if self.is_pon && self.random.chance(0.5) {
            let key = ["line_rate_down", "line_rate_up"][way];
            self.set(format!(
                "access.{key}={:.3}Mb/s",
                shared.max(1.3 * self.rates[way]).clamp(10.0, 1244.0)
            ));
        } else {
            self.core(shared);
        }
    }

    fn add_classes(&mut self, way: usize) {
        let way = if self.random.chance(0.25) { 1 - way } else { way };
        let selected = self.pick(&["flow=test", "protocol=tcp", "protocol=udp", "ack=true"]);
        let (queue, keys) = match self.pick(&["priority", "wrr", "cbq"]) {
            "wrr" => ("wrr", format!(",weight={}", self.pick(&[1, 2, 4]))),
            "cbq" => ("cbq", format!(",rate={:.3}Mb/s", self.rates[way] * self.between(0.1, 0.8))),
            queue => (queue, String::new()),
        };
        self.on(way, format!("queue={queue}"));
        self.on(way, format!("classes=[{{match={{{selected}}}{keys}}}]"));
    }

    fn way(&mut self, chance_of_up: f64) -> usize {
        self.random.chance(chance_of_up).into()
    }

    fn on(&mut self, way: usize, set: String) {
        self.home(format!("{}.{set}", ["down", "up"][way]));
    }

    fn home(&mut self, set: String) {
        self.set(format!("subscriber.home.{set}"));
    }

    fn set(&mut self, set: String) {
        self.sets.push(set);
    }

    /// Even on a logarithmic scale.
    fn between(&mut self, low: f64, high: f64) -> f64 {
        low * libm::pow(high / low, self.random.uniform())
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[(self.random.uniform() * choices.len() as f64) as usize]
    }
}
