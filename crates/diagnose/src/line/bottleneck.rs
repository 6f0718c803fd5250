//! What all the flows that go one way over a line show of it together.

use linelab_capture::Flow;
use linelab_diagnosis::thresholds::{HEAVY_LOSS, NEARLY_ENOUGH, TURN_S, VARIES};
use linelab_diagnosis::{Boost, Dropper, Drops};

use super::group::Group;
use super::losses::{self, Path};
use super::periods::Course;
use super::rates::Rates;
use super::spacing::Spacing;
use super::statistics::{quantile, thinned};
use super::{capacity, passage, sharing};
use crate::Policer;

/// Of the usual timestamp clock.
const TICK_S: f64 = 0.001;
/// Drops at waits within this part of the longest are a full buffer's, and no queue manager's.
const AT_THE_BRIM: f64 = 0.7;

/// Rates are in IP bits.
#[derive(Clone, Debug, Default)]
pub struct Bottleneck {
    pub capacity_bps: Option<f64>,
    /// Where that is not known, what passed while the line was seen to be busy.
    pub peak_bps: Option<f64>,
    pub train_bps: Option<f64>,
    pub drops: Option<Drops>,
    /// The most that was seen to wait.
    pub queued_bytes: Option<f64>,
    /// Otherwise a queue may have stood all the while, and passed for part of the round trip.
    pub has_handshake: bool,
    /// So much of the line's traffic is not TCP that its packets are missed in the queue's count.
    pub has_other_traffic: bool,
    pub noise_s: f64,
    /// A queue of less is a burst's own.
    pub least_queue_bytes: f64,
    pub is_level: bool,
    /// Packets come one by one at the line's rate, and not in turns.
    pub is_even: bool,
    pub is_behind_others: bool,
    pub boost: Option<Boost>,
    /// What passed while a queue stood, if that moved: the least and the most.
    pub range_bps: Option<[f64; 2]>,
}

/// A queue that is full with hardly a packet of this line's, and at other times held many, is full
/// of others'.
fn is_behind_others(drops: Drops, most_bytes: f64, mtu: f64) -> Option<bool> {
    let (wait_s, own_bytes) = drops.wait_s.zip(drops.queued_bytes)?;
    let is_full = wait_s > (2.0 * TURN_S).max(0.4 * drops.longest_wait_s?);
    Some(
        is_full
            && drops.share >= HEAVY_LOSS
            && own_bytes <= 2.0 * mtu
            && most_bytes >= 5.0 * own_bytes.max(mtu / 2.0),
    )
}

/// The rate of a queue that overflows, where its losses and its packets' times agree on it.
fn overflowing_bps(drops: Drops) -> Option<f64> {
    let (bucket, drain_bps) = drops.fitting_bucket().zip(drops.drain_bps)?;
    ((bucket.rate_bps / drain_bps - 1.0).abs() < VARIES).then_some(drain_bps)
}

/// The rate of a long queue that drops, if packets never follow each other faster.
fn draining_bps(drops: Drops) -> Option<f64> {
    let (drain_bps, train_bps) = drops.drain_bps.zip(drops.train_bps)?;
    let is_long = drops.wait_s > Some(2.0 * TURN_S);
    (is_long && (train_bps / drain_bps - 1.0).abs() < VARIES).then_some(drain_bps)
}

impl Bottleneck {
    /// `other_bytes` are of what is not TCP.
    pub fn of(flows: &[&Flow], transfers: &[(Group, Course)], other_bytes: f64) -> Self {
        let Some(main) = flows.iter().max_by_key(|it| it.counts.bytes) else {
            return Self::default();
        };
        let (mtu, resolution_s) = (main.ip_bytes(main.segment_bytes), main.resolution_s);
        let noise_s = Drops { resolution_s, ..Drops::default() }.noise_s();
        // Without losses only a window can keep a queue so short.
        let has_lost = flows.iter().any(|it| it.counts.lost + it.counts.marks > 0);
        let busy = flows.iter().filter(|it| 4 * it.counts.bytes > main.counts.bytes).count();
        let least_queue_bytes = if has_lost { 0.0 } else { 2.0 * mtu * busy as f64 };

        // Upstream, a packet may wait for its grant with no queue ahead of it.
        let turn_s =
            if main.goes_down { 0.0 } else { TURN_S.min(0.4 * main.rtt_min_s.unwrap_or(0.0)) };
        // The least round trip is a small packet's, so a full one seems to wait for its own sending.
        let spacing = Spacing::of(flows);
        let sending_s = spacing.map_or(0.0, |it| (8.0 * mtu / it.train_bps).min(TURN_S));
        let noise_s = noise_s.max(turn_s).max(sending_s);
        let rates = Rates::of(transfers, noise_s, least_queue_bytes);
        let passages = passage::merged(flows);
        let idle = spacing.map(|it| it.idle);
        let busy_bps = rates.usual_bps().zip(idle).map(|(bps, idle)| bps / (1.0 - idle).max(0.01));
        // A stall or a host makes packets wait too, but a line is no slower than it was while busy.
        let at_least =
            |least_bps: Option<f64>| move |bps: &f64| Some(bps / NEARLY_ENOUGH) >= least_bps;
        let standing_bps = rates.standing_bps().filter(at_least(rates.usual_bps()));
        let capacity_bps = standing_bps.or_else(|| {
            let least_bps = busy_bps.map(|bps| bps.min(2.0 * rates.usual_bps().unwrap_or(bps)));
            // While ACKs queue, a timestamp's tick blurs which part of a wait was the data's.
            let blur_s =
                if rates.do_acks_ever_wait() { resolution_s.max(TICK_S) } else { resolution_s };
            capacity::of_trains(&passages, mtu, blur_s).filter(at_least(least_bps))
        });
        let waiting = thinned(&passages).filter(|it| it.wait_s() > Some(noise_s));
        let mut queued: Vec<f64> = waiting.map(|it| it.ahead_bytes.into()).collect();
        let boost = rates.boost();
        let capacity_bps = boost.map(|it| it.sustained_bps).or(capacity_bps);
        let is_level = rates.is_level();
        let path = Path {
            rtt_s: main.rtt_min_s.unwrap_or(0.1).max(0.001),
            mtu,
            resolution_s,
            capacity_bps,
            is_mostly_backlogged: rates.are_mostly_backlogged(),
            train_bps: spacing.map(|it| it.train_bps),
            is_pinned: is_level && standing_bps.is_none() && idle > Some(1.0 - NEARLY_ENOUGH),
        };
        let drops = losses::drops(&passages, &path);
        // Trains through a buffer of a few packets are too short to time well.
        let dropping_bps = drops.filter(|_| standing_bps.is_none()).and_then(|it| {
            draining_bps(it).or(overflowing_bps(it).filter(|_| capacity_bps.is_some()))
        });
        let capacity_bps = dropping_bps.or(capacity_bps);
        let peak_bps = capacity_bps.or(busy_bps);
        let most_bytes = quantile(&mut queued, 0.99);
        let crowded_bps = (drops.zip(most_bytes))
            .filter(|&(drops, bytes)| is_behind_others(drops, bytes, mtu) == Some(true))
            .and(rates.usual_bps().zip(path.train_bps))
            .filter(|(own_bps, train_bps)| *train_bps > 3.0 * own_bps);
        let is_behind_others = crowded_bps.is_some();
        let shared_bps = || {
            let bps =
                standing_bps.filter(|_| rates.are_acks_clear() && path.is_mostly_backlogged)?;
            sharing::range_bps(&passages, bps, mtu, noise_s)
        };
        Self {
            capacity_bps,
            peak_bps,
            train_bps: path.train_bps,
            drops,
            is_even: spacing.zip(peak_bps).is_some_and(|(it, bps)| it.is_even(bps)),
            queued_bytes: most_bytes.filter(|&it| it > 0.0 && capacity_bps.is_some()),
            is_behind_others,
            has_handshake: flows.iter().any(|it| it.has_handshake),
            has_other_traffic: other_bytes
                > VARIES * flows.iter().map(|it| it.counts.bytes as f64).sum::<f64>(),
            boost,
            noise_s,
            least_queue_bytes,
            is_level,
            range_bps: rates.range_bps().or(crowded_bps.map(Into::into)).or_else(shared_bps),
        }
    }

    fn dropped_by(&self, dropper: Dropper) -> Option<Drops> {
        self.drops.filter(|it| it.dropper() == Some(dropper))
    }

    pub fn buffer_bytes(&self) -> Option<f64> {
        let drops = self
            .dropped_by(Dropper::Queue)
            // One loss may have had any cause.
            .filter(|it| self.has_handshake && !self.is_behind_others && it.lost > 1.0)?;
        let (capacity_bps, wait_s) = (self.capacity_bps?, drops.wait_s?);
        let is_brimful = wait_s > self.noise_s && wait_s >= AT_THE_BRIM * drops.longest_wait_s?;
        let unseen_bytes = capacity_bps * drops.resolution_s / 16.0;
        let counted = if self.has_other_traffic { Some(f64::INFINITY) } else { drops.queued_bytes };
        let queued_bytes = counted.map(|it| it.min(capacity_bps * wait_s / 8.0));
        let held = queued_bytes.filter(|_| is_brimful).map(|it| it + unseen_bytes);
        let is_line = |bps: f64| (bps / capacity_bps - 1.0).abs() < 0.2;
        held.or(drops.fitting_bucket().filter(|it| is_line(it.rate_bps)).map(|it| it.bytes))
    }

    pub fn policer(&self) -> Option<Policer> {
        let bucket = self.dropped_by(Dropper::Policer)?.fitting_bucket()?;
        Some(Policer {
            // A bucket that is somewhat larger than it seems could do with a lower rate.
            rate_bps: bucket.least_bps * if bucket.has_rate { 1.0 } else { NEARLY_ENOUGH },
            rate_is_lower_bound: !bucket.has_rate,
            burst_bytes: Some(bucket.bytes),
        })
    }
}
