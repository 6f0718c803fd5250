//! What drops a line's packets, from the pattern of its losses.
//!
//! A policer and a drop-tail queue lose exactly the same packets: those that find a bucket of their
//! size full, which drains at their rate. They differ in that the queue also delays the packets
//! before. Random loss fits no bucket.

use crate::thresholds::{ENOUGH, HEAVY_LOSS, MTU, TURN_S};

/// Fewer lost packets have no pattern.
const MIN_LOST: f64 = 5.0;
/// A bucket fits if it is empty at this share of the losses,
const MIN_EXPLAINED: f64 = 0.6;
/// and chance would do as well less than once in e to this power.
const MIN_SURPRISE: f64 = 7.0;
/// No bucket drops packets that follow less traffic than most.
const MIN_CROWDING: f64 = 0.3;
/// A queue that holds a bucket's bytes delays them by all of its time. Less than this part is no queue.
const POLICER_WAIT: f64 = 0.6;
/// Of the round trip. Flach et al. take a loss after such a wait for a queue's.
const LONG_WAIT: f64 = 0.3;
/// A queue that overflows is within this part of its longest.
const FULL_QUEUE: f64 = 0.5;
/// Packets that are dropped for the queue's sake meet a longer one than this share of the others.
const LOADED_RANK: f64 = 0.7;
/// The rates of a bucket and of the line differ if they are this factor apart.
const OTHER_RATE: f64 = 1.15;
/// A bucket that fills in fewer ticks of the clock would not be seen to delay, were it a queue.
const MIN_FILL_TICKS: f64 = 2.5;
/// A queue that is this part of its longest, or less, does not overflow.
const SHORT_QUEUE: f64 = 0.25;
/// A bucket can be made to fit so few rounds at some rate, whatever dropped them.
const FEW_ROUNDS: f64 = 5.0;
/// An offload burst, or a turn on Wi-Fi, overflows a buffer of so many without a long wait.
const FEW_PACKETS: f64 = 8.0;

/// The losses of all that goes one way over a line.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Drops {
    /// In segments, and as a share of all.
    pub lost: f64,
    pub share: f64,
    /// The round trips in which there was loss, and those of them that the bucket is fitted to.
    pub rounds: f64,
    pub fitted_rounds: f64,
    /// Those among the first [`Self::OPENING`] of the packets.
    pub opening_rounds: f64,
    /// Those with far more than an even chance would give, and their share of the losses.
    pub bunches: f64,
    pub bunched: f64,
    /// The median wait in queues just before each round's first loss.
    pub wait_s: Option<f64>,
    /// The mean share of all packets that waited less than that.
    pub wait_rank: Option<f64>,
    /// What that queue held.
    pub queued_bytes: Option<f64>,
    /// The rate at which that queue emptied.
    pub drain_bps: Option<f64>,
    pub longest_wait_s: Option<f64>,
    pub rtt_s: f64,
    /// Waits may be this much longer than they seem.
    pub resolution_s: f64,
    /// In IP bits, as are the bucket's.
    pub capacity_bps: Option<f64>,
    /// Of packets that arrive close behind each other.
    pub train_bps: Option<f64>,
    pub bucket: Option<FittedBucket>,
    /// The share of all packets that follow less traffic than the lost ones do.
    pub crowding: f64,
    /// What passes stays at one rate, though the line is often idle.
    pub is_pinned: bool,
}

/// The token bucket that comes closest to losing the same packets.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FittedBucket {
    pub rate_bps: f64,
    /// Rates between these fit about as well. The least is a mere bound, unless the losses pin it down.
    pub least_bps: f64,
    pub most_bps: f64,
    pub has_rate: bool,
    pub bytes: f64,
    /// The share of the rounds whose first loss finds it empty.
    pub explained: f64,
    /// The share of the other packets that find it so.
    pub chance: f64,
    /// The share of the time between rounds in which it would have dropped what passed.
    pub overdrawn: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dropper {
    Policer,
    Queue,
    /// Loss that does not depend on load.
    Chance,
}

impl Drops {
    /// Slow start's bursts are within this share of the packets of a transfer that they cut short.
    pub const OPENING: f64 = 0.03;

    /// The bucket, if it accounts for the losses.
    pub fn fitting_bucket(&self) -> Option<FittedBucket> {
        // On a fast line, all that is fitted may be the overflow that ends slow start.
        let stands_for_all = self.fitted_rounds >= (self.rounds / 2.0).min(3.0);
        // A large bucket passes more while it lasts than ever goes before a loss.
        let is_exact = |it: &FittedBucket| {
            it.has_rate && it.overdrawn <= 0.02 && it.chance < 0.75 && self.share >= HEAVY_LOSS
        };
        let follows_load = |it: &FittedBucket| self.crowding > MIN_CROWDING || is_exact(it);
        self.bucket.filter(|it| stands_for_all && follows_load(it)).filter(|it| {
            let surprise = self.fitted_rounds * divergence(it.explained, it.chance);
            // Lone losses at one mean rate also fit a large bucket that is mostly empty.
            let is_telling =
                it.chance < 0.75 || self.crowding > 0.55 || self.share >= HEAVY_LOSS / 2.0;
            it.explained >= MIN_EXPLAINED
                && it.overdrawn <= 1.0 - MIN_EXPLAINED
                && it.explained > it.chance
                && (surprise >= MIN_SURPRISE && is_telling || self.bunched >= 0.5)
                || self.keeps_empty(*it)
        })
    }

    /// A sender that does not back off keeps a bucket empty, so that its losses are no surprise.
    fn keeps_empty(&self, bucket: FittedBucket) -> bool {
        let is_slower = self.train_bps > Some(OTHER_RATE * bucket.rate_bps);
        // Nothing else keeps a flow within a few packets of one rate for so long.
        let is_tight = bucket.overdrawn <= 0.02
            && bucket.bytes <= 16.0 * MTU
            && self.fitted_rounds >= 10.0 * FEW_ROUNDS;
        let is_flooded = bucket.overdrawn <= 0.05
            && bucket.has_rate
            && self.share >= HEAVY_LOSS
            && self.bunches >= MIN_LOST;
        is_slower && bucket.explained >= 0.95 && (is_tight || is_flooded)
    }

    /// What looks like a policer's bucket, but is so small that a buffer would not be seen to delay.
    pub fn bucket_or_buffer(&self) -> Option<FittedBucket> {
        self.fitting_bucket().filter(|&it| self.is_policer(it) && self.may_be_buffer(it))
    }

    fn may_be_buffer(&self, bucket: FittedBucket) -> bool {
        let is_far_slower = self.train_bps > Some(OTHER_RATE.powi(3) * bucket.rate_bps);
        let ticks = if is_far_slower { MIN_FILL_TICKS } else { 3.0 * MIN_FILL_TICKS };
        let may_queue = self.wait_s.is_some() && !self.is_pinned && self.lost >= MIN_LOST;
        may_queue && 8.0 * bucket.bytes / bucket.rate_bps < ticks * self.resolution_s
    }

    /// A policer's bucket of a few packets, whose drops follow a wait as a buffer's do.
    pub fn bucket_after_a_wait(&self) -> Option<FittedBucket> {
        self.fitting_bucket().filter(|it| {
            let has_waited =
                self.wait_rank >= Some(LOADED_RANK) || self.queued_bytes > Some(it.bytes / 2.0);
            it.bytes <= FEW_PACKETS * MTU && has_waited
        })
    }

    /// Whether too many come together for chance alone. A sender that leaves the line mostly idle
    /// has so small a window that it would hardly ever lose a bunch.
    pub fn come_in_bunches(&self) -> bool {
        let is_idle = |it: FittedBucket| self.train_bps > Some(OTHER_RATE.powi(3) * it.rate_bps);
        self.bunches >= 3.0 && (self.bunched >= 0.5 || self.bucket.is_some_and(is_idle))
    }

    /// Absent if there are too few losses to tell.
    pub fn dropper(&self) -> Option<Dropper> {
        if let Some(bucket) = self.fitting_bucket().filter(|_| self.lost >= MIN_LOST) {
            let is_policer = self.is_policer(bucket) && !self.may_be_buffer(bucket);
            return Some(if is_policer { Dropper::Policer } else { Dropper::Queue });
        }
        if self.come_at_a_full_queue() && !self.meet_the_usual_wait() {
            return Some(Dropper::Queue);
        }
        // The mean of so many ranks, each from 0 to 1, at the best of a few rates.
        let is_crowded =
            self.crowding > (0.55 + 2.3 / (12.0 * self.fitted_rounds).sqrt()).max(0.66);
        let is_bunched = self.bunched >= 0.5 && 3.0 * self.bunches >= self.rounds;
        // Less will do where the line's rate is known, and some bucket comes near the losses.
        let is_known = self.capacity_bps.is_some()
            && self.bucket.is_some_and(|it| it.explained > MIN_EXPLAINED / 3.0);
        let is_telling = match is_crowded {
            true => {
                self.share >= HEAVY_LOSS / if is_known { 2.0 } else { 1.0 }
                    || self.crowding > ENOUGH && self.fitted_rounds >= 2.0 * FEW_ROUNDS
            }
            false => is_known && self.is_pinned && self.share >= 2.0 * HEAVY_LOSS,
        };
        if self.spare_the_queue() && is_telling {
            return Some(Dropper::Policer);
        }
        if is_crowded && !self.spare_the_queue() || is_bunched {
            let is_policed = self.is_pinned || is_bunched && self.bunches >= MIN_LOST && is_crowded;
            return Some(if is_policed { Dropper::Policer } else { Dropper::Queue });
        }
        if self.come_at_the_opening() {
            return Some(Dropper::Queue);
        }
        (self.rounds >= 3.0).then_some(Dropper::Chance)
    }

    /// Chance would spread them over all the packets.
    fn come_at_the_opening(&self) -> bool {
        let share = self.opening_rounds / self.rounds;
        share > 0.5 && self.rounds * divergence(share, Self::OPENING) >= MIN_SURPRISE
    }

    pub fn come_at_a_full_queue(&self) -> bool {
        let wait_s = self.wait_s.unwrap_or(0.0);
        let is_full = self.longest_wait_s.is_some_and(|it| wait_s >= FULL_QUEUE * it);
        let is_loaded = self.wait_rank >= Some(LOADED_RANK) && self.queued_bytes > Some(MTU);
        wait_s > self.noise_s() && (is_full || is_loaded)
    }

    /// Under grants every packet waits a while, and those that are lost no longer than the rest.
    fn meet_the_usual_wait(&self) -> bool {
        let are_like_the_rest = self.wait_rank < Some(0.55) && self.crowding < 0.58;
        are_like_the_rest && self.wait_s < Some(TURN_S) && self.fitted_rounds >= 4.0 * FEW_ROUNDS
    }

    /// At other times the queue held far more, and dropped nothing.
    fn spare_the_queue(&self) -> bool {
        self.wait_s.zip(self.longest_wait_s).is_some_and(|(wait_s, longest_s)| {
            SHORT_QUEUE * longest_s > wait_s.max(self.resolution_s)
        })
    }

    fn is_policer(&self, bucket: FittedBucket) -> bool {
        let FittedBucket { rate_bps, least_bps, most_bps, bytes, has_rate, .. } = bucket;
        // A shaper's own bucket passes a burst too, but then its queue drains at that rate.
        let margin = if has_rate { OTHER_RATE } else { OTHER_RATE.powi(2) };
        let lowest_bps = margin * rate_bps.min(OTHER_RATE * least_bps);
        let is_shaped = self.drain_bps.is_some_and(|bps| bps < lowest_bps);
        // A bucket that fills as fast as the line sends is the line's buffer.
        let is_buffer = self.train_bps.is_some_and(|bps| bps < OTHER_RATE * most_bps)
            && self.train_bps.is_some_and(|bps| {
                8.0 * bytes / bps < 2.0 * self.noise_s() + 2.0 * self.wait_s.unwrap_or(0.0)
            });
        // A queue manager's sawtooth also fits a large bucket at its mean rate.
        let is_rate_proven =
            has_rate && self.fitted_rounds >= FEW_ROUNDS && self.wait_s < Some(3.0 * TURN_S);
        let is_long = !is_rate_proven && self.wait_s > Some(LONG_WAIT * self.rtt_s);
        // All that the bucket would hold was seen to wait.
        let is_held =
            has_rate && self.wait_s > Some(TURN_S) && self.queued_bytes > Some(ENOUGH * bytes);
        let is_queue =
            (is_shaped || is_long || is_held) && self.wait_s > Some(self.noise_s()) || is_buffer;
        if is_queue {
            return false;
        }
        let is_slower = self.capacity_bps.or(self.train_bps).map(|bps| OTHER_RATE * rate_bps < bps);
        let part = self.wait_s.map(|it| (it + self.resolution_s) / (8.0 * bytes / rate_bps));
        match (part, is_slower) {
            (Some(..POLICER_WAIT), _) => true,
            (None, _) => {
                self.fitted_rounds >= FEW_ROUNDS
                    && self.train_bps > Some(OTHER_RATE.powi(3) * rate_bps)
            }
            (Some(..1.0), Some(true)) => has_rate,
            _ => false,
        }
    }

    /// A shorter wait is not known to be a queue's.
    pub fn noise_s(&self) -> f64 {
        const HOSTS_S: f64 = 0.002;
        HOSTS_S.max(self.resolution_s / 2.0)
    }
}

/// Kullback and Leibler's, of one coin from another. Times the throws, it is how unlikely they are.
fn divergence(seen: f64, expected: f64) -> f64 {
    let term = |p: f64, q: f64| if p > 0.0 { p * libm::log(p / q.max(1e-4)) } else { 0.0 };
    term(seen, expected) + term(1.0 - seen, 1.0 - expected)
}
