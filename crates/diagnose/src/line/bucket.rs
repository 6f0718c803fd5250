//! Finds the token bucket that would have lost the same packets.
//!
//! Replaying a bucket through a whole transfer would add up every small error in its rate. But a
//! bucket that drops is empty, so the replay starts afresh from each round's first loss. From there
//! the tokens are the lesser of two amounts, neither of which needs the bucket's size: what has
//! accrued and not been spent, and the size less the backlog that a queue of the same rate would have.

use linelab_diagnosis::FittedBucket;

use super::passage::Passage;
use super::statistics::{quantile, rank_in};

/// The search covers from the mean rate between the losses to this many times as much.
const RANGE: f64 = 1000.0;
const COARSE_STEP: f64 = 1.25;
/// Each refinement looks this many steps to either side, with steps that many times finer.
const REFINEMENT: i32 = 3;
const REFINEMENTS: u32 = 4;
/// A rate whose cost is within this of the best, in nats, is not ruled out.
const AS_GOOD: f64 = 3.0;
/// The rates at which the best is compared with its neighbours.
const NEIGHBOURS: [f64; 7] = [1.03, 1.07, 1.12, 1.2, 1.4, 2.0, 4.0];
/// Routers count a packet's bytes in their own ways, and add tokens in steps.
const SIZE_ERROR: f64 = 0.01;
/// A rate needs so many packets, since each end of a leg leaves one in doubt.
const MIN_DRAINED: f64 = 40.0;
/// A bucket that comes closer to its size may have been full.
const NEVER_FULL: f64 = 0.75;
/// Passes that are kept to learn how often the bucket is empty by chance.
const SAMPLES: usize = 512;

/// The tokens for a packet, before the bucket's size is known.
#[derive(Clone, Copy)]
struct Level {
    accrued: f64,
    backlog: f64,
}

/// From one round's first loss to the next's.
#[derive(Clone, Copy)]
struct Leg {
    /// The worst for any packet that passed.
    tightest: Level,
    /// At the last loss of the round that began it, and at the loss that ends it.
    last_loss: Option<Level>,
    end: Level,
    most_accrued: f64,
}

pub struct Replay<'a> {
    pub passages: &'a [Passage],
    /// The places of the rounds' first losses.
    pub rounds: &'a [usize],
    pub mtu: f64,
    pub resolution_s: f64,
}

#[derive(Clone, Copy)]
struct Trial {
    cost: f64,
    bucket: FittedBucket,
}

impl Level {
    fn tokens(self, size: f64) -> f64 {
        self.accrued.min(size - self.backlog)
    }
}

fn best_of(trials: &[Trial]) -> Option<Trial> {
    trials.iter().copied().min_by(|a, b| a.cost.total_cmp(&b.cost))
}

impl Replay<'_> {
    pub fn fit(&self) -> Option<FittedBucket> {
        let floor_bps = self.floor_bps()?;
        let steps = (RANGE.ln() / COARSE_STEP.ln()) as i32;
        let coarse = (0..steps).map(|step| floor_bps * COARSE_STEP.powi(step));
        let mut tried = self.refined(coarse, COARSE_STEP);
        // A large bucket fits only within a hair of its rate, which the coarse search steps over.
        let mut legs = self.leg_rates();
        let steady = [0.3, 0.7, 0.9, 1.0].map(|share| quantile(&mut legs, share));
        tried.extend(self.refined(steady.into_iter().flatten(), COARSE_STEP.sqrt()));
        let best = best_of(&tried)?;
        let near = NEIGHBOURS.iter().flat_map(|it| [1.0 / it, *it]);
        tried.extend(near.map(|factor| self.trial(best.bucket.rate_bps * factor)));

        // Errors of timing come back in every round, so more rounds do not make up for them.
        let margin = AS_GOOD.max(0.1 * self.rounds.len() as f64);
        let good =
            tried.iter().filter(|it| it.cost <= best.cost + margin).map(|it| it.bucket.rate_bps);
        let (least_bps, most_bps) = (good.clone().reduce(f64::min)?, good.reduce(f64::max)?);
        Some(self.drained(best.bucket).unwrap_or(FittedBucket {
            least_bps,
            most_bps,
            ..best.bucket
        }))
    }

    /// The share of the packets that pass with less backlog than a round's first loss, at the rate
    /// for which that is most. It needs no bucket to fit exactly, and is a half for random loss.
    pub fn crowding(&self) -> Option<f64> {
        let floor_bps = self.floor_bps()?;
        let rank = |factor: f64| {
            let (legs, _, samples) = self.run(factor * floor_bps / 8.0);
            let mut passes: Vec<f64> = samples.iter().map(|it| it.backlog).collect();
            passes.sort_unstable_by(f64::total_cmp);
            legs.iter().map(|leg| rank_in(&passes, leg.end.backlog)).sum::<f64>()
                / legs.len() as f64
        };
        [1.5, 1.7, 2.0, 3.0, 5.0, 10.0, 30.0, 100.0].map(rank).into_iter().reduce(f64::max)
    }

    /// From one loss to the next, a bucket that never fills passes exactly what it has earned. One
    /// that does fill hides how fast.
    fn drained(&self, bucket: FittedBucket) -> Option<FittedBucket> {
        let legs = self.run(bucket.rate_bps / 8.0).0;
        let never_full = (legs[1..].iter().zip(self.rounds.windows(2)))
            .filter(|(leg, _)| leg.most_accrued + self.mtu < NEVER_FULL * bucket.bytes);
        let legs: Vec<_> = never_full.map(|(_, ends)| (ends[0], self.passed(ends))).collect();
        let sum = |from: usize| {
            legs[from..].iter().fold((0.0, 0.0), |sum, (_, it)| (sum.0 + it.0, sum.1 + it.1))
        };
        // The line's buffer may overflow while the bucket still has tokens, which the next leg spends.
        let spends = |&at: &usize| {
            let ((bytes, seconds), (later_bytes, later_s)) = (legs[at].1, sum(at + 1));
            let surplus = bytes - seconds * later_bytes / later_s;
            later_bytes >= MIN_DRAINED * self.mtu
                && surplus > MIN_DRAINED * self.mtu
                && surplus > bytes / 5.0
        };
        let first = (0..legs.len()).rfind(spends).map_or(0, |at| at + 1);
        let (bytes, seconds) = sum(first);
        let bps = 8.0 * bytes / seconds;
        let agrees = (bps / bucket.rate_bps).ln().abs() < 2f64.ln() || first > 0;
        if bytes < MIN_DRAINED * self.mtu || !agrees {
            return None;
        }
        let (early_bytes, early_s) = self.passed(&[0, legs[first].0]);
        let spent = if first > 0 { early_bytes - bps / 8.0 * early_s } else { 0.0 };
        let (least_bps, most_bps, bytes) = (bps, bps, bucket.bytes.max(spent));
        Some(FittedBucket { rate_bps: bps, least_bps, most_bps, has_rate: true, bytes, ..bucket })
    }

    /// The bytes from one place to another, and the time.
    fn passed(&self, ends: &[usize]) -> (f64, f64) {
        let passages = &self.passages[ends[0]..=ends[1]];
        let bytes = passages[1..].iter().map(|it| f64::from(it.passed_bytes)).sum();
        (bytes, passages[passages.len() - 1].sent_s - passages[0].sent_s)
    }

    /// Trials at these rates, and ever closer around the best of them.
    fn refined(&self, rates_bps: impl Iterator<Item = f64>, mut step: f64) -> Vec<Trial> {
        let mut tried: Vec<Trial> = rates_bps.map(|bps| self.trial(bps)).collect();
        for _ in 0..REFINEMENTS {
            let Some(best) = best_of(&tried) else { break };
            step = step.powf(1.0 / f64::from(REFINEMENT));
            let around = (1 - REFINEMENT..REFINEMENT).filter(|&it| it != 0);
            tried.extend(around.map(|it| self.trial(best.bucket.rate_bps * step.powi(it))));
        }
        tried
    }

    /// The mean rate of each leg that starts empty. No bucket is slower than those.
    fn leg_rates(&self) -> Vec<f64> {
        let legs = self.rounds.windows(2).map(|ends| self.passed(ends));
        legs.map(|(bytes, seconds)| 8.0 * bytes / seconds).filter(|it| it.is_normal()).collect()
    }

    fn floor_bps(&self) -> Option<f64> {
        let after = &self.passages[*self.rounds.first()?..];
        let bytes: f64 = after.iter().map(|it| f64::from(it.passed_bytes)).sum();
        Some(0.7 * 8.0 * bytes / (after.last()?.sent_s - after[0].sent_s))
            .filter(|it| it.is_normal())
    }

    fn trial(&self, rate_bps: f64) -> Trial {
        let (legs, tail, samples) = self.run(rate_bps / 8.0);
        let slack = self.mtu + rate_bps / 8.0 * self.resolution_s;
        let mut backlogs: Vec<f64> = legs.iter().map(|it| it.tightest.backlog).collect();
        // The largest backlog that passed is the size, unless the timing's errors swelled it.
        let sizes = [1.0, 0.75, 0.4].map(|share| quantile(&mut backlogs, share).unwrap_or(0.0));
        let judge = |bytes: f64, slack: f64| {
            let surplus = |level: Level| (level.tokens(bytes) - self.mtu).max(0.0);
            let debt = |level: Level| (-level.tokens(bytes)).max(0.0);
            let misfit =
                |bytes: f64| if bytes > 0.0 { (bytes / slack).powi(2).ln_1p() / 2.0 } else { 0.0 };
            let (mut cost, mut explained, mut overdrawn) = (misfit(debt(tail)), 0.0, 0.0);
            let mut hits = 0.0;
            for leg in &legs {
                cost += misfit(surplus(leg.end)) + misfit(debt(leg.tightest));
                cost += leg.last_loss.map_or(0.0, |it| misfit(surplus(it)));
                hits += 1.0 / (1.0 + (surplus(leg.end) / slack).powi(2));
                explained += f64::from(surplus(leg.end) <= slack.max(bytes / 20.0));
                overdrawn += f64::from(debt(leg.tightest) > 2.0 * slack.max(bytes / 20.0));
            }
            let rounds = legs.len() as f64;
            let within = |slack: f64| {
                let empty = samples.iter().filter(|&&it| surplus(it) <= slack).count();
                (empty as f64 + 1.0) / (samples.len() as f64 + 1.0)
            };
            // A bucket that is always empty explains nothing.
            cost += hits * within(slack).min(3.0 * slack / bytes).ln().max(-3.0);
            let bucket = FittedBucket {
                rate_bps,
                bytes,
                explained: explained / rounds,
                chance: within(slack.max(bytes / 20.0)),
                overdrawn: overdrawn / rounds,
                ..FittedBucket::default()
            };
            Trial { cost, bucket }
        };
        let trials =
            sizes.map(|it| [slack, slack.max(SIZE_ERROR * it)].map(|slack| judge(it, slack)));
        best_of(trials.as_flattened()).expect("there are sizes")
    }

    /// The legs, the worst of what passed after the last, and a sample of the passes.
    fn run(&self, speed: f64) -> (Vec<Leg>, Level, Vec<Level>) {
        const ROOMY: Level = Level { accrued: f64::INFINITY, backlog: 0.0 };
        let (mut legs, mut samples) = (Vec::with_capacity(self.rounds.len()), Vec::new());
        let (mut level, mut tightest, mut last_loss) = (ROOMY, ROOMY, None);
        let (mut rounds, stride) =
            (self.rounds.iter().peekable(), (self.passages.len() / SAMPLES) | 1);
        let (mut now_s, mut until_sample) = (self.passages[0].sent_s, stride);
        let mut most_accrued = 0.0;
        let sees_losses = !self.passages[self.rounds[0]].is_unseen;
        for (index, passage) in self.passages.iter().enumerate() {
            let earned = speed * (passage.sent_s - std::mem::replace(&mut now_s, passage.sent_s));
            let spent = f64::from(passage.passed_bytes);
            let left = level.backlog - earned;
            let before = Level {
                accrued: level.accrued + earned,
                backlog: if left > 0.0 { left } else { 0.0 },
            };
            level = Level { accrued: before.accrued - spent, backlog: before.backlog + spent };
            if before.accrued > most_accrued {
                most_accrued = before.accrued;
            }
            if level.accrued < tightest.accrued {
                tightest.accrued = level.accrued;
            }
            if level.backlog > tightest.backlog {
                tightest.backlog = level.backlog;
            }
            if passage.lost_bytes == 0.0 {
                until_sample -= 1;
                if until_sample == 0 {
                    until_sample = stride;
                    samples.push(if sees_losses && spent <= self.mtu { before } else { level });
                }
            } else if rounds.next_if_eq(&&index).is_some() {
                legs.push(Leg { tightest, last_loss: last_loss.take(), end: level, most_accrued });
                most_accrued = 0.0;
                (level, tightest) = (Level { accrued: self.mtu / 2.0, backlog: 0.0 }, ROOMY);
            } else {
                last_loss = Some(level);
            }
        }
        (legs, tightest, samples)
    }
}
