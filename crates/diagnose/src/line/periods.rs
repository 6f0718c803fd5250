//! A transfer's time, cut into periods of a few round trips.

use linelab_diagnosis::Period;

use super::group::Group;
use super::passage::Arrivals;
use super::statistics::{quantile, thinned};

const MAX_PERIODS: usize = 400;
/// A period holds a whole flight wherever it starts, and enough packets to give a rate.
const ROUND_TRIPS: f64 = 2.0;
const MIN_PACKETS: usize = 24;
const MIN_PERIOD_S: f64 = 0.01;
/// In more periods than this, they are long enough to give a rate within a few percent.
const FEW_PERIODS: usize = 8;

pub struct Course {
    pub periods: Vec<Period>,
    pub width_s: f64,
    /// The medians of the round trips, of the data's waits, and of the ACKs'.
    pub rtt_s: Option<f64>,
    pub wait_s: Option<f64>,
    pub ack_wait_s: Option<f64>,
    /// When none of its connections was sending for want of data.
    pub idle: Vec<(f64, f64)>,
}

impl Course {
    /// `line` is all that arrived, if anything else did.
    pub fn of(group: &Group, line: Option<&Arrivals>) -> Self {
        let packets = || group.flows.iter().flat_map(|it| thinned(&it.packets));
        let median = |values: &mut dyn Iterator<Item = f32>| {
            quantile(&mut values.map(f64::from).collect::<Vec<_>>(), 0.5)
        };
        let rtt_s = median(&mut packets().filter_map(|it| it.rtt_s));
        let (seconds, largest) = (group.end_s - group.start_s, group.largest());
        let least_s = (ROUND_TRIPS * rtt_s.or(largest.rtt_min_s).unwrap_or(0.0))
            .max(MIN_PERIOD_S)
            .max(10.0 * largest.resolution_s);
        let most = (group.packets() / MIN_PACKETS).clamp(FEW_PERIODS, MAX_PERIODS);
        let count = ((seconds / least_s) as usize).clamp(1, most);
        let mut course = Self {
            periods: vec![Period { seconds: seconds / count as f64, ..Period::default() }; count],
            width_s: seconds / count as f64,
            rtt_s,
            wait_s: median(&mut packets().filter(|it| it.is_timed).filter_map(|it| it.wait_s)),
            ack_wait_s: median(&mut packets().filter_map(|it| it.ack_wait_s)),
            idle: Vec::new(),
        };
        course.add_packets(group, line);
        course.add_pauses(group);
        course
    }

    fn add_packets(&mut self, group: &Group, line: Option<&Arrivals>) {
        let (last, per_s) = (self.periods.len() - 1, 1.0 / self.width_s);
        let mut sums = vec![Sums::EMPTY; self.periods.len()];
        for flow in &group.flows {
            let place = |time_s: f64| (((time_s - group.start_s) * per_s) as usize).min(last);
            let (mut next_seen, mut next_wait_s) = (0, f32::INFINITY);
            for packet in flow.packets.iter().rev() {
                let at = place(packet.arrived_s());
                if !packet.is_unseen {
                    next_seen = at;
                } else if let Some(covered @ [_, _, _, ..]) =
                    sums.get_mut(place(packet.sent_s)..=next_seen)
                {
                    // What the capture missed passed at some time until the next packet.
                    let each = u64::from(packet.passed_bytes()) / covered.len() as u64;
                    covered[0].has_loss |= packet.lost_bytes > 0;
                    covered.iter_mut().for_each(|sum| sum.bytes += each);
                    continue;
                }
                let sum = &mut sums[at];
                sum.bytes += u64::from(packet.passed_bytes());
                sum.has_loss |= packet.lost_bytes > 0 || packet.is_marked;
                sum.flight_bytes = sum.flight_bytes.max(packet.flight_bytes);
                if packet.window_bytes > 0 {
                    // A window that has no room for another segment is full.
                    let taken = (packet.flight_bytes as f32 + flow.segment_bytes as f32).max(0.0);
                    sum.window_use = sum.window_use.max(taken / packet.window_bytes as f32);
                }
                if let Some(wait_s) = packet.wait_s.filter(|_| packet.is_timed) {
                    // The queue may have emptied before the next packet, in a later period.
                    sum.least_wait_s = sum.least_wait_s.min(wait_s).min(next_wait_s);
                    next_wait_s = wait_s;
                }
                if let Some(wait_s) = packet.ack_wait_s {
                    sum.ack_waits = (sum.ack_waits.0 + wait_s, sum.ack_waits.1 + 1.0);
                }
            }
        }
        let largest = group.largest();
        let payload_share =
            f64::from(largest.segment_bytes) / largest.ip_bytes(largest.segment_bytes);
        let known = |value: f32| Some(f64::from(value)).filter(|it| it.is_finite());
        for (index, (period, sum)) in self.periods.iter_mut().zip(sums).enumerate() {
            let from_s = group.start_s + index as f64 * self.width_s;
            let all = line.map_or(0.0, |it| it.between(from_s, from_s + self.width_s));
            *period = Period {
                bytes: sum.bytes as f64,
                rival_bytes: (all * payload_share - sum.bytes as f64).max(0.0),
                flight_bytes: Some(f64::from(sum.flight_bytes)).filter(|&it| it > 0.0),
                window_use: known(sum.window_use).filter(|&it| it > 0.0),
                least_wait_s: known(sum.least_wait_s),
                ack_wait_s: known(sum.ack_waits.0 / sum.ack_waits.1),
                has_loss: sum.has_loss,
                ..*period
            };
        }
    }

    /// The transfer pauses while none of its connections is at work.
    fn add_pauses(&mut self, group: &Group) {
        // Each changes the numbers of connections that are at work, and that are stalled.
        let mut changes: Vec<(f64, i32, i32)> = Vec::new();
        for flow in &group.flows {
            changes.extend([(flow.start_s, 1, 0), (flow.end_s, -1, 0)]);
            for pause in &flow.pauses {
                let stalled = i32::from(pause.is_stall);
                changes.extend([(pause.from_s, -1, stalled), (pause.to_s, 1, -stalled)]);
            }
        }
        changes.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut working, mut stalled) = (0, 0);
        for pair in changes.windows(2) {
            (working, stalled) = (working + pair[0].1, stalled + pair[0].2);
            let [from_s, to_s] = [pair[0].0, pair[1].0].map(|it| it - group.start_s);
            if working > 0 || to_s <= from_s {
                continue;
            }
            self.idle.extend((stalled == 0).then_some((from_s, to_s)));
            let covered =
                self.periods.iter_mut().enumerate().skip((from_s / self.width_s) as usize);
            for (index, period) in covered.take_while(|it| it.0 as f64 * self.width_s < to_s) {
                let start_s = index as f64 * self.width_s;
                let part_s = (to_s.min(start_s + self.width_s) - from_s.max(start_s)).max(0.0);
                *(if stalled > 0 { &mut period.stalled_s } else { &mut period.idle_s }) += part_s;
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Sums {
    bytes: u64,
    flight_bytes: u32,
    window_use: f32,
    least_wait_s: f32,
    /// Their sum and their number.
    ack_waits: (f32, f32),
    has_loss: bool,
}

impl Sums {
    const EMPTY: Self = Self {
        bytes: 0,
        flight_bytes: 0,
        window_use: 0.0,
        least_wait_s: f32::INFINITY,
        ack_waits: (0.0, 0.0),
        has_loss: false,
    };
}
