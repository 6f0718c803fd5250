//! What the gaps between arrivals show where no queue stands.

use linelab_capture::{Flow, Vantage};
use linelab_diagnosis::thresholds::NEARLY_ENOUGH;

use super::statistics::quantile;

/// So many packets of each flow are enough, from its middle.
const SAMPLE: usize = 4000;
/// Where waits are not known, grants or Wi-Fi's turns may make gaps of this part of a round trip.
const MEDIUMS_GAP: f64 = 0.125;
/// Within a turn, Wi-Fi is faster than its mean by more than this factor.
const EVEN: f64 = 1.04;

#[derive(Clone, Copy, Debug)]
pub struct Spacing {
    /// The IP rate of packets that follow each other closely. The bottleneck's is no more.
    pub train_bps: f64,
    /// Nine in ten of the gaps give at least this rate.
    slow_bps: f64,
    /// The share of the time, pauses aside, in which no packet was at the bottleneck.
    pub idle: f64,
}

struct Arrival {
    time_s: f64,
    bytes: f64,
    /// The longest that it may have waited.
    wait_s: f64,
}

impl Spacing {
    /// Whether packets come one by one at this rate, and not in turns.
    pub fn is_even(&self, bps: f64) -> bool {
        self.train_bps < EVEN * bps && self.slow_bps > NEARLY_ENOUGH * bps
    }

    pub fn of(flows: &[&Flow]) -> Option<Self> {
        let main = flows.iter().max_by_key(|it| it.packets.len())?;
        let middle = &main.packets[main.packets.len().saturating_sub(SAMPLE) / 2..];
        let span_s = middle.first()?.sent_s..=middle.iter().take(SAMPLE).next_back()?.sent_s;
        let mut arrivals: Vec<Arrival> = Vec::new();
        for flow in flows {
            let unknown_s = MEDIUMS_GAP * flow.rtt_min_s.unwrap_or(0.0);
            let from = flow.packets.partition_point(|it| it.sent_s < *span_s.start());
            let mut bytes = 0.0;
            for packet in flow.packets[from..].iter().take_while(|it| it.sent_s <= *span_s.end()) {
                bytes += flow.ip_bytes(packet.passed_bytes());
                if packet.is_timed || flow.vantage == Some(Vantage::Receiver) && !packet.is_unseen {
                    let wait_s = packet.wait_s.map_or(unknown_s, f64::from) + flow.resolution_s;
                    let (time_s, bytes) = (packet.arrived_s(), std::mem::take(&mut bytes));
                    arrivals.push(Arrival { time_s, bytes, wait_s });
                }
            }
        }
        arrivals.sort_by(|a, b| a.time_s.total_cmp(&b.time_s));
        let gaps = || arrivals.windows(2).map(|it| (it[1].time_s - it[0].time_s, &it[1]));
        let mut rates: Vec<f64> = gaps().map(|(gap_s, it)| 8.0 * it.bytes / gap_s).collect();
        let train_bps = quantile(&mut rates, 0.75).filter(|&it| it > 0.0)?;
        let slow_bps = quantile(&mut rates, 0.1)?;

        let (mut idle_s, mut total_s) = (0.0, 0.0);
        for (gap_s, arrival) in gaps() {
            let middle_s = arrival.time_s - gap_s / 2.0;
            let pause = main.pauses.get(main.pauses.partition_point(|it| it.to_s < middle_s));
            if pause.is_none_or(|it| it.from_s > arrival.time_s) {
                idle_s += (gap_s - arrival.wait_s - 8.0 * arrival.bytes / train_bps).max(0.0);
                total_s += gap_s;
            }
        }
        (total_s > 0.0).then(|| Self { train_bps, slow_bps, idle: idle_s / total_s })
    }
}
