//! One direction of a test, with all its connections together. What the tool does not tell is absent.

use std::ops::RangeInclusive;

use linelab_model::config::Direction;

/// Figures beyond these come from a damaged file.
const SEGMENT_BYTES: RangeInclusive<f64> = 16.0..=65_535.0;
const RTT_S: RangeInclusive<f64> = 1e-6..=3_600.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tool {
    #[default]
    Iperf,
    Flent,
}

#[derive(Clone, Debug, Default)]
pub struct Log {
    pub tool: Tool,
    /// The client is taken for the subscriber's.
    pub client: String,
    pub server: String,
    pub is_download: bool,
    pub is_udp: bool,
    pub connections: u32,
    pub intervals: Vec<Interval>,
    /// The intervals count what the program wrote, which runs ahead of what arrives.
    pub is_senders: bool,
    pub sent_bytes: Option<f64>,
    /// With the time that they took.
    pub received: Option<(f64, f64)>,
    pub retransmits: Option<f64>,
    /// Of UDP.
    pub loss: Option<f64>,
    pub segment_bytes: Option<f64>,
    pub congestion: Option<String>,
    /// For each connection.
    pub target_bps: Option<f64>,
    pub rtt_idle_s: Option<f64>,
    /// For a test whose intervals have none.
    pub rtt_mean_s: Option<f64>,
    /// The share of a processor that the client took, and the server.
    pub busy: [Option<f64>; 2],
    /// The goodput of the other direction, if that ran at the same time.
    pub reverse_bps: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Interval {
    pub seconds: f64,
    pub bytes: f64,
    pub retransmits: Option<f64>,
    /// These three are means over the connections.
    pub rtt_s: Option<f64>,
    pub cwnd_bytes: Option<f64>,
    pub window_bytes: Option<f64>,
}

impl Interval {
    /// Of the connections' intervals at one time.
    pub fn together(all: &[Self]) -> Self {
        let mean = |pick: fn(&Self) -> Option<f64>| {
            linelab_sim::averages::mean(all.iter().filter_map(pick))
        };
        Self {
            seconds: mean(|it| Some(it.seconds)).unwrap_or(0.0),
            bytes: all.iter().map(|it| it.bytes).sum(),
            retransmits: all.iter().map(|it| it.retransmits).sum(),
            rtt_s: mean(|it| it.rtt_s),
            cwnd_bytes: mean(|it| it.cwnd_bytes),
            window_bytes: mean(|it| it.window_bytes),
        }
    }
}

impl Log {
    pub fn direction(&self) -> Direction {
        if self.is_download { Direction::Down } else { Direction::Up }
    }

    /// The payload that arrived, and the time that it took.
    pub fn delivered(&self) -> (f64, f64) {
        self.received.filter(|it| it.0 > 0.0 && it.1 > 0.0).unwrap_or_else(|| {
            let sum = |pick: fn(&Interval) -> f64| self.intervals.iter().map(pick).sum::<f64>();
            let passed = if self.is_senders { 1.0 - self.loss.unwrap_or(0.0) } else { 1.0 };
            (passed * sum(|it| it.bytes), sum(|it| it.seconds))
        })
    }

    pub fn goodput_bps(&self) -> Option<f64> {
        let (bytes, seconds) = self.delivered();
        Some(8.0 * bytes / seconds).filter(|it| it.is_finite())
    }

    fn forget_the_impossible(&mut self) {
        self.segment_bytes.take_if(|bytes| !SEGMENT_BYTES.contains(bytes));
        let of_intervals = self.intervals.iter_mut().map(|it| &mut it.rtt_s);
        for rtt_s in of_intervals.chain([&mut self.rtt_idle_s, &mut self.rtt_mean_s]) {
            rtt_s.take_if(|seconds| !RTT_S.contains(seconds));
        }
    }

    /// Of the directions of one test: keeps those that hold something, and tells each of the other.
    pub fn of_one_test(mut logs: Vec<Self>) -> Vec<Self> {
        logs.retain(|log| log.goodput_bps().is_some());
        logs.iter_mut().for_each(Self::forget_the_impossible);
        if let [one, other] = &mut logs[..] {
            (one.reverse_bps, other.reverse_bps) = (other.goodput_bps(), one.goodput_bps());
        }
        logs
    }
}
