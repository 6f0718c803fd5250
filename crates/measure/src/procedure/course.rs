//! The course of the rate while the line was kept full.

use linelab_diagnosis::thresholds::VARIES;

use super::queue::TELLING_S;
use crate::analysis::{Block, Delivery, median};

/// A rate that wobbles more than this from one block to the next is not noisy: it varies.
const MAX_NOISE: f64 = 0.1;
/// Rises by this factor, once in so many blocks, are no hiccups, and smoothing would hide them.
const JUMP: f64 = 1.25;
const MAX_BLOCKS_PER_SWING: usize = 8;
const OUTAGE_S: f64 = 1.5;
const RIPPLE: f64 = 0.1;
const FINAL_BLOCKS: usize = 10;

#[derive(Clone, Debug)]
pub struct Course {
    /// The rate at which it ended, and when the last load reached that.
    pub level_bps: f64,
    pub settled_from_s: f64,
    /// Rates within this share of each other are the same.
    pub noise: f64,
    /// The least counts only where the load filled the line.
    pub least_bps: f64,
    pub most_bps: f64,
    pub mean_bps: f64,
    /// The most that it can have been in its last seconds. A slight fall shows there, where the noise
    /// of single blocks hides it.
    pub final_bps: f64,
    /// It must move by this share to have risen or dipped.
    pub slack: f64,
    /// Within some load it went up, which a bucket's never does.
    pub rose: bool,
    /// Time and again it took all of an offer that had filled it, and none was seen to bound it.
    pub outran: bool,
    /// The typical rate above the level, if the load filled the line at it for a second.
    pub early_bps: Option<f64>,
}

/// Each block as the middle one of three, so that a single hiccup does not count.
pub fn smoothed(blocks: &[Block]) -> Vec<Block> {
    let Some(last) = blocks.len().checked_sub(3) else { return Vec::new() };
    let smooth = |(index, block): (usize, &Block)| {
        let around = &blocks[index.saturating_sub(1).min(last)..][..3];
        let middle = |pick: fn(&Block) -> f64| median(around.iter().map(pick)).unwrap_or(0.0);
        Block {
            bps: middle(|it| it.bps),
            passed: middle(|it| it.passed),
            queue_s: middle(|it| it.queue_s),
            stretch: middle(|it| it.stretch),
            ..*block
        }
    };
    blocks.iter().enumerate().map(smooth).collect()
}

/// The blocks, with the typical rate where an AQM overshot: it dropped until its queue was empty,
/// and then the rate came back. A line that slows down makes the queue longer instead.
fn without_overshoots(blocks: &[Block]) -> Vec<Block> {
    let typical = |pick: fn(&Block) -> f64| median(blocks.iter().map(pick)).unwrap_or(0.0);
    let (bps, queue_s) = (typical(|it| it.bps), typical(|it| it.queue_s));
    let filled = blocks.iter().position(|it| it.queue_s > TELLING_S.max(2.0 * queue_s));
    let recovered = blocks.iter().rposition(|it| it.bps >= bps && it.queue_s >= queue_s);
    let between = filled.zip(recovered).map_or(0..0, |(from, to)| from..to);
    let mend = |(index, block): (usize, &Block)| {
        let overshot = between.contains(&index) && block.lost > 0.0 && block.queue_s < queue_s;
        Block { bps: if overshot { block.bps.max(bps) } else { block.bps }, ..*block }
    };
    blocks.iter().enumerate().map(mend).collect()
}

fn mean_bps<'a>(blocks: impl Iterator<Item = &'a Block> + Clone) -> f64 {
    blocks.clone().map(|it| it.bps * it.seconds).sum::<f64>()
        / blocks.map(|it| it.seconds).sum::<f64>()
}

impl Block {
    /// Whether the line, and not the offer, set the rate. `random` is the share lost at any rate.
    pub fn is_full(&self, random: f64) -> bool {
        self.passed < 0.955 * (1.0 - random) || self.passed > 1.04
    }
}

impl Course {
    /// `None` if the last load is too short to have one.
    pub fn of<'a>(
        loads: impl Iterator<Item = &'a Delivery> + Clone,
        random: f64,
        precision: f64,
    ) -> Option<Self> {
        let raw = || loads.clone().flat_map(|load| &load.blocks);
        let pairs = loads.clone().flat_map(|load| load.blocks.windows(2));
        // No rise can show more than the offer, which may be less than a jump above the rate.
        let outruns = |pair: &&[Block]| {
            pair[0].passed < (1.0 - VARIES) * (1.0 - random) && pair[1].passed > 1.0 - precision
        };
        let outrun_bps = || pairs.clone().filter(outruns).map(|pair| pair[1].bps);
        let jumps = |pair: &&[Block]| {
            pair[0].is_full(random) && pair[1].bps > JUMP * pair[0].bps || outruns(pair)
        };
        let jumps = pairs.clone().filter(jumps).count();
        let swings = jumps >= 2 && jumps * MAX_BLOCKS_PER_SWING >= pairs.clone().count();
        let smooth = |load: &Delivery| match swings {
            true => load.blocks.clone(),
            false => smoothed(&without_overshoots(&load.blocks)),
        };
        let smooth: Vec<Vec<Block>> = loads.clone().map(smooth).collect();
        let last = *smooth.last()?.last()?;
        let wobble = median(pairs.clone().map(|pair| (pair[1].bps / pair[0].bps - 1.0).abs()))?;
        // A line that loses or serves at random moves by whole packets.
        let chance = if wobble > 0.001 || random > 0.0 { 2.0 } else { 0.5 } / last.packets;
        // Loss that leaves most blocks alike is rarer than `random`, which may be a guess.
        let chance =
            chance + if wobble > 0.001 { 3.0 * (random / last.packets).sqrt() } else { 0.0 };
        let noise = precision + (4.0 * wobble).max(chance).min(MAX_NOISE);

        let final_load = &smooth[smooth.len() - 1];
        let is_level = |block: &&Block| (block.bps / last.bps - 1.0).abs() <= 1.5 * noise;
        let settled = final_load.len() - final_load.iter().rev().take_while(is_level).count();
        let tail = &loads.clone().last()?.blocks[settled..];
        let level_bps = median(tail.iter().map(|block| block.bps))?;

        let ending = &tail[tail.len().saturating_sub(FINAL_BLOCKS)..];

        let all = || smooth.iter().flatten();
        let full = || all().filter(|block| block.is_full(random)).map(|block| block.bps);
        // A block lasts until enough has arrived, so an outage is a single long one.
        let outages =
            raw().filter(|it| it.seconds > OUTAGE_S && it.bps < level_bps / 2.0).map(|it| it.bps);
        let most_bps = all().map(|block| block.bps).fold(level_bps, f64::max);
        // A ripple that is small beside a fall does not explain it.
        let slack = (2.0 * noise).max((RIPPLE * (most_bps / level_bps - 1.0)).min(VARIES / 2.0));
        let rises = |load: &Vec<Block>| {
            let mut least = f64::INFINITY;
            load.iter().any(|block| {
                least = if block.is_full(random) { least.min(block.bps) } else { least };
                block.bps > least * (1.0 + slack)
            })
        };
        let early: Vec<f64> = full().filter(|&bps| bps > level_bps * (1.0 + slack)).collect();
        Some(Self {
            level_bps,
            // The block before may be partly of the old rate, and partly smoothed away.
            settled_from_s: if settled == 0 { 0.0 } else { tail[0].from_s + tail[0].seconds },
            noise,
            least_bps: full().chain(outages).fold(level_bps, f64::min),
            most_bps,
            slack,
            mean_bps: mean_bps(raw()),
            final_bps: mean_bps(ending.iter()) * (1.0 + noise / (ending.len() as f64).sqrt()),
            rose: smooth.iter().any(rises),
            outran: outrun_bps().filter(|bps| JUMP * bps > most_bps).count() >= 2,
            early_bps: median(early.iter().copied()).filter(|_| early.len() >= 4),
        })
    }

    /// Whether it did anything that a token bucket cannot: rise, or dip below where it ended.
    pub fn wanders(&self) -> bool {
        self.rose || self.least_bps < self.level_bps * (1.0 - self.slack)
    }

    pub fn fell(&self) -> bool {
        self.most_bps > self.level_bps * (1.0 + 2.0 * self.noise)
    }
}
