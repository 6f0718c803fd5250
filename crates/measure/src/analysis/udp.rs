//! What a UDP load delivered, with its start, the hosts' stalls and random loss accounted for.

use super::{Idle, Queueing, busy_shares, mean, median, trace};
use crate::measurement::{Purpose, UdpRun};
use crate::record::Record;
use crate::wire::{Tally, Udp};

/// The share of a load in which queues fill and buckets empty.
const SETTLING: f64 = 0.25;
/// With fewer slices than this there is nothing to pick from, and a load counts whole.
const MIN_SLICES: usize = 4;
/// A block lasts this long, and on a slow line up to four times that, to hold this many datagrams.
const BLOCK_S: f64 = 0.25;
const BLOCK_PACKETS: f64 = 40.0;

/// Datagrams offered, and how many of them the line lost.
#[derive(Clone, Copy, Debug, Default)]
pub struct Losses {
    pub offered: f64,
    pub lost: f64,
}

/// A stretch of a load in which both hosts kept up, long enough to have a rate of its own.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// From the load's first arrival.
    pub from_s: f64,
    pub seconds: f64,
    pub packets: f64,
    pub lost: f64,
    /// With the messages beside the load.
    pub bps: f64,
    /// The share of the offered rate that arrived.
    pub passed: f64,
    /// The mean one-way delay, beyond the first datagram's.
    pub queue_s: f64,
    /// The time that it took to arrive over the time that it took to send: above 1, a queue grows.
    pub stretch: f64,
}

#[derive(Clone, Debug)]
pub struct Delivery {
    pub run: UdpRun,
    pub udp: Udp,
    /// The load's settled rate while both hosts kept up, and that of the messages beside it.
    pub load_bps: f64,
    pub control_bps: f64,
    /// The robust standard deviation of the slices' rates, as a share.
    pub spread: f64,
    /// From the first arrival to the last.
    pub seconds: f64,
    pub blocks: Vec<Block>,
    pub losses: Losses,
    pub sender_lagged: bool,
    pub receiver_overflowed: bool,
    /// One-way, with the offset between the two ends' starts in it.
    pub first_delay_s: f64,
    /// The median slice's delay beyond that.
    pub queue_s: f64,
    /// What the test's own messages waited towards the end.
    pub final_queueing: Option<Queueing>,
    pub burst_bytes: f64,
    /// The receiver's seconds from the first arrival, and IP bytes since.
    totals: Vec<(f64, f64)>,
    /// Of the sender and of the receiver.
    pub busy: [f64; 2],
    /// The queue grew to the very end.
    still_filling: bool,
    settled: Slice,
}

/// What happened between two tallies, or in several such stretches together.
#[derive(Clone, Copy, Debug, Default)]
struct Slice {
    seconds: f64,
    packets: f64,
    sender_seconds: f64,
    offered: f64,
    delay_sum_s: f64,
    pairs: f64,
    pair_gaps_s: f64,
    pair_changes_s: f64,
    control_bytes: f64,
    host_drops: f64,
}

impl Losses {
    pub fn share(self) -> f64 {
        self.lost / self.offered.max(1.0)
    }

    pub fn plus(self, other: Self) -> Self {
        Self { offered: self.offered + other.offered, lost: self.lost + other.lost }
    }

    /// Whether chance explains the difference between the two shares: three standard deviations.
    pub fn agrees_with(self, other: Self) -> bool {
        let weight = 1.0 / self.offered.max(1.0) + 1.0 / other.offered.max(1.0);
        let allowance = 3.0 * (self.plus(other).share() * weight).sqrt() + weight;
        (self.share() - other.share()).abs() <= allowance
    }
}

impl Slice {
    fn between(from: &Tally, to: &Tally) -> Self {
        let rise = |pick: fn(&Tally) -> u64| pick(to).saturating_sub(pick(from)) as f64;
        Self {
            seconds: rise(|tally| tally.last_ns).max(1.0) / 1e9,
            packets: rise(|tally| tally.packets),
            sender_seconds: rise(|tally| tally.offered_ns).max(1.0) / 1e9,
            offered: rise(|tally| tally.offered),
            delay_sum_s: (to.delay_sum_us as f64 - from.delay_sum_us as f64) / 1e6,
            pairs: rise(|tally| tally.pairs),
            pair_gaps_s: rise(|tally| tally.pair_gaps_ns) / 1e9,
            pair_changes_s: rise(|tally| tally.pair_changes_ns) / 1e9,
            control_bytes: rise(|tally| tally.control_bytes),
            host_drops: rise(|tally| tally.host_drops),
        }
    }

    fn sum(slices: &[Self]) -> Self {
        Self::weighted(slices, |_| 1.0)
    }

    /// Weights that average 1 and make a rate the slope of a least-squares line. Where arrivals come
    /// in bursts, that errs less than the line between the two ends.
    fn fitted(slices: &[Self]) -> Self {
        let n = slices.len() as f64;
        Self::weighted(slices, |index| 6.0 * (index + 1.0) * (n - index) / ((n + 1.0) * (n + 2.0)))
    }

    fn weighted(slices: &[Self], weight: impl Fn(f64) -> f64) -> Self {
        let sum = |pick: fn(&Self) -> f64| {
            slices.iter().zip(0u32..).map(|(slice, index)| weight(index.into()) * pick(slice)).sum()
        };
        Self {
            seconds: sum(|slice| slice.seconds),
            packets: sum(|slice| slice.packets),
            sender_seconds: sum(|slice| slice.sender_seconds),
            offered: sum(|slice| slice.offered),
            delay_sum_s: sum(|slice| slice.delay_sum_s),
            pairs: sum(|slice| slice.pairs),
            pair_gaps_s: sum(|slice| slice.pair_gaps_s),
            pair_changes_s: sum(|slice| slice.pair_changes_s),
            control_bytes: sum(|slice| slice.control_bytes),
            host_drops: sum(|slice| slice.host_drops),
        }
    }

    fn packet_rate(&self) -> f64 {
        self.packets / self.seconds
    }

    /// The mean one-way delay beyond the first datagram's.
    fn queue_s(&self) -> f64 {
        self.delay_sum_s / self.packets.max(1.0)
    }

    /// Whether the sender kept its pace, or a queue kept the line busy while it did not.
    fn is_well_fed(&self, udp: &Udp) -> bool {
        let missed_s = self.sender_seconds - self.offered * udp.packet_bits() / udp.rate_bps as f64;
        missed_s <= (0.03 * self.sender_seconds).max(self.queue_s() / 2.0)
    }
}

impl Delivery {
    /// `None` if fewer than two datagrams arrived.
    pub fn of(record: &Record, udp: &Udp, purpose: Purpose, idle: &Idle) -> Option<Self> {
        Self::settled_after(0.0, record, udp, purpose, idle)
    }

    /// For a load whose rate is known to have changed until `settling_s` after its first arrival.
    pub fn settled_after(
        settling_s: f64,
        record: &Record,
        udp: &Udp,
        purpose: Purpose,
        idle: &Idle,
    ) -> Option<Self> {
        let tallies = record.tallies();
        let last = *tallies.last().filter(|last| last.packets > 1)?;
        // The first arrival, taken to be the first datagram sent.
        let first = Tally { packets: 1, offered: 1, last_ns: last.first_ns, ..Tally::default() };
        let whole = Slice::between(&first, &last);
        let slices: Vec<Slice> =
            tallies.windows(2).map(|pair| Slice::between(&pair[0], &pair[1])).collect();
        let settling_s = settling_s.max(SETTLING * whole.seconds);
        let settling = |tally: &Tally| Slice::between(&first, tally).seconds < settling_s;
        let mut late = slices.get(tallies.partition_point(settling)..).unwrap_or_default();
        if late.len() < MIN_SLICES {
            late = std::slice::from_ref(&whole);
        }

        let well_fed = late.iter().filter(|slice| slice.is_well_fed(udp)).count();
        let overflowed = |index: usize| has_spilled(late, index);
        let unspilled = (0..late.len()).filter(|&index| !overflowed(index)).count();
        let clean: Vec<Slice> = (0..late.len())
            .filter(|&index| late[index].is_well_fed(udp) && !overflowed(index))
            .map(|index| late[index])
            .collect();
        // Not every host can count what it drops, so a receiver with no time to spare is suspect.
        let busy = busy_shares(record);
        let strained =
            Slice::sum(&clean).seconds < 0.4 * Slice::sum(late).seconds || busy[1] > 0.95;
        let (typical, spread) = without_outliers(if strained { late } else { &clean });
        let settled = if strained { Slice::sum(late) } else { Slice::fitted(&typical) };

        let missing = last.offered.saturating_sub(last.packets) as f64;
        let in_host = missing.min(whole.host_drops);
        let losses = Losses { offered: last.offered.max(1) as f64, lost: missing - in_host };
        let control_bps = 8.0 * settled.control_bytes / settled.seconds;
        let load_bps = settled.packet_rate() * udp.packet_bits();
        // A load that stays above the drain gets ahead of it with no burst.
        let drift_bytes = (load_bps - udp.drain_bps as f64).max(0.0) * whole.seconds / 8.0;
        let planned_s = record.sent_s();
        let queueing = Queueing::of(record, idle, SETTLING * planned_s, planned_s);
        let totals = tallies.iter().map(|tally| {
            (tally.last_ns as f64 / 1e9, tally.packets as f64 * f64::from(udp.packet_bytes))
        });
        let run = UdpRun {
            purpose,
            offered_bps: whole.offered / whole.sender_seconds * udp.packet_bits() + control_bps,
            delivered_bps: load_bps + control_bps,
            packets: last.offered,
            loss: losses.share(),
            host_loss: in_host / losses.offered,
            jitter_s: mean(tallies.iter().map(|tally| tally.jitter_ns as f64 / 1e9))?,
            rtt_s: queueing.map(|queueing| queueing.rtt_s),
            trace: trace(record, totals),
        };
        Some(Self {
            run,
            udp: *udp,
            load_bps,
            control_bps,
            spread,
            seconds: whole.seconds,
            blocks: blocks(&slices, Slice::between(&first, &tallies[0]).seconds, udp),
            losses,
            sender_lagged: strained && well_fed < unspilled,
            receiver_overflowed: strained && well_fed >= unspilled,
            first_delay_s: last.first_delay_ns as f64 / 1e9,
            queue_s: median(late.iter().map(Slice::queue_s))?,
            final_queueing: Queueing::of(record, idle, 0.7 * planned_s, planned_s),
            burst_bytes: (last.burst_bytes as f64 - drift_bytes).max(0.0),
            totals: (tallies.iter().map(|tally| Slice::between(&first, tally)))
                .map(|it| (it.seconds, it.packets * f64::from(udp.packet_bytes) + it.control_bytes))
                .collect(),
            busy,
            still_filling: still_filling(late),
            settled,
        })
    }

    pub fn is_strained(&self) -> bool {
        self.sender_lagged || self.receiver_overflowed
    }

    /// Whether less came through than `share` of what random loss leaves of the load.
    pub fn is_short(&self, share: f64, random: Losses) -> bool {
        let weight = 1.0 / self.settled.packets.max(1.0) + 1.0 / random.offered.max(1.0);
        let chance = 2.5 * (random.share() * weight).sqrt();
        self.load_bps < (share - chance) * (1.0 - random.share()) * self.udp.rate_bps as f64
    }

    /// Whether the load filled the line: a queue grew under it, or the line dropped the excess.
    pub fn has_filled(&self, random: Losses) -> bool {
        0.93 * self.settled.seconds > self.settled.sender_seconds || self.is_short(0.95, random)
    }

    /// Whether a short load met the line's limit: a queue stretched it, or it lost far more than
    /// chance could, on a line that may lose `random_share` at any rate.
    pub fn is_held_back(&self, random_share: f64) -> bool {
        let Slice { seconds, sender_seconds, offered, .. } = self.settled;
        let chance = 1.3 / offered.max(1.0).sqrt();
        0.85 * seconds > sender_seconds
            || self.load_bps < (0.85 * (1.0 - random_share) - chance) * self.udp.rate_bps as f64
    }

    /// The share of the time in which no delivered datagram was on the line, if the gap between
    /// consecutive ones is the time that one takes.
    pub fn idle_share(&self) -> Option<f64> {
        let slice = &self.settled;
        (slice.pairs > 0.0).then(|| 1.0 - slice.pair_gaps_s / slice.pairs * slice.packet_rate())
    }

    /// How much the gap between consecutive datagrams changes, as a share of it. A line that sends
    /// nothing else keeps it even. Another's packet widens one gap, which counts twice, and
    /// grants or Wi-Fi bunch them, which gives more than 1. `noise_s` is what hosts add.
    pub fn unevenness(&self, noise_s: f64) -> Option<f64> {
        let Slice { pairs, pair_gaps_s, pair_changes_s, .. } = self.settled;
        (pairs >= 10.0).then(|| (pair_changes_s - noise_s * pairs).max(0.0) / pair_gaps_s.max(1e-9))
    }

    /// The mean length of a run of lost datagrams.
    pub fn loss_run(&self) -> f64 {
        let slice = &self.settled;
        (slice.offered - slice.packets) / (slice.packets - slice.pairs).max(1.0)
    }

    /// The most by which arrivals ran ahead of this rate, counted from the first.
    pub fn lead_bytes(&self, bps: f64) -> f64 {
        self.totals.iter().map(|(seconds, bytes)| bytes - bps * seconds / 8.0).fold(0.0, f64::max)
    }

    /// The IP rate of a line that this load filled, given its loss when it is not full.
    ///
    /// A datagram lost at random has still taken its time on the line, so it counts. Few losses
    /// fall in a short test, and their share is better taken from this load than from another.
    pub fn capacity_bps(&self, random: Losses) -> f64 {
        let slice = &self.settled;
        let explained = |share: f64| {
            let own = Losses { offered: slice.packets, lost: share.max(0.0) * slice.packets };
            share > -0.002 && (share < random.share() || own.agrees_with(random))
        };
        // On a serial line each such loss leaves a hole in an even stream. Loss ahead of the
        // bottleneck leaves none, and costs no capacity.
        let is_even = slice.pair_changes_s < 0.5 * slice.pair_gaps_s;
        let is_queued = slice.queue_s() * slice.packet_rate() > 1.0;
        let holes = self.idle_share().filter(|&share| is_even && is_queued && explained(share));
        // Until the queue overflows, all that is missing was lost at random.
        let missing = Losses { offered: slice.offered, lost: slice.offered - slice.packets };
        let is_random = self.still_filling && random.lost > 0.0 && missing.agrees_with(random);
        let missing = is_random.then(|| missing.share());
        let wasted = holes.or(missing).unwrap_or(random.share()).clamp(0.0, 0.9);
        self.load_bps / (1.0 - wasted) + self.control_bps
    }
}

/// The slices whose rate lies near the median, and their spread. `slices` is not empty.
fn without_outliers(slices: &[Slice]) -> (Vec<Slice>, f64) {
    let middle = median(slices.iter().map(Slice::packet_rate)).unwrap_or(1.0);
    let off = |slice: &Slice| (slice.packet_rate() / middle - 1.0).abs();
    // The median deviation of a normal distribution is its standard deviation over 1.48.
    let spread = 1.48 * median(slices.iter().map(off)).unwrap_or(0.0);
    let is_near = |slice: &&Slice| off(slice) <= (4.0 * spread).max(0.01).max(4.0 / slice.packets);
    (slices.iter().filter(is_near).copied().collect(), spread)
}

fn still_filling(slices: &[Slice]) -> bool {
    let [first, .., before, _, last] = slices else { return false };
    let mean_step_s = (last.queue_s() - first.queue_s()) / slices.len() as f64;
    mean_step_s > 0.0 && last.queue_s() - before.queue_s() > mean_step_s
}

fn blocks(slices: &[Slice], mut from_s: f64, udp: &Udp) -> Vec<Block> {
    let (mut blocks, mut open) = (Vec::new(), Vec::new());
    for (index, slice) in slices.iter().enumerate() {
        from_s += slice.seconds;
        if !slice.is_well_fed(udp) || has_spilled(slices, index) {
            continue;
        }
        open.push(*slice);
        let sum = Slice::sum(&open);
        if sum.seconds >= BLOCK_S * if sum.packets < BLOCK_PACKETS { 4.0 } else { 1.0 } {
            let load_bps = sum.packet_rate() * udp.packet_bits();
            blocks.push(Block {
                from_s: from_s - sum.seconds,
                seconds: sum.seconds,
                packets: sum.packets,
                lost: (sum.offered - sum.packets).max(0.0),
                bps: load_bps + 8.0 * sum.control_bytes / sum.seconds,
                passed: load_bps / udp.rate_bps as f64,
                queue_s: sum.queue_s(),
                stretch: sum.seconds / sum.sender_seconds,
            });
            open.clear();
        }
    }
    blocks
}

/// A drop shows as a gap only once the datagrams queued before it have been read.
fn has_spilled(slices: &[Slice], index: usize) -> bool {
    slices[index.saturating_sub(1)..=index].iter().any(|slice| slice.host_drops > 0.0)
}
