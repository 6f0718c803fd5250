//! The queue that the hold filled: its size, its delay and how it is run.

use super::context::Context;
use super::course::smoothed;
use super::leg::Leg;
use crate::analysis::{Block, median};
use crate::measurement::Discipline;

/// Under a shorter queue, no discipline can be told from another.
pub const TELLING_S: f64 = 0.03;

#[derive(Clone, Copy, Debug)]
pub struct Queue {
    /// The longest that the flood waited, and the IP bytes that were then ahead of it.
    pub top_s: f64,
    pub bytes: f64,
    /// It was still growing.
    pub is_lower_bound: bool,
    pub discipline: Discipline,
    /// What it adds to other traffic, under a load that fills the line.
    pub added_s: f64,
}

impl Queue {
    pub fn of(leg: &Leg, context: &Context) -> Option<Self> {
        let loads: Vec<Vec<Block>> = leg.hold.loads.iter().map(|it| smoothed(&it.blocks)).collect();
        let blocks = || loads.iter().flatten();
        let top_s = blocks().map(|block| block.queue_s).reduce(f64::max)?.max(0.0);
        let near_top = || blocks().filter(|block| block.queue_s >= 0.9 * top_s);
        let is_lower_bound = top_s > TELLING_S && near_top().all(|block| block.stretch > 1.05);
        // A wait that spans a change of rate does not give the size.
        let wanders = leg.course(context).is_some_and(|it| it.wanders());
        let is_telling = |block: &&Block| match wanders && !is_lower_bound {
            true => block.lost > 0.0,
            false => block.queue_s >= 0.9 * top_s,
        };
        let bytes = blocks().filter(is_telling).map(|block| block.queue_s * block.bps / 8.0);
        let bytes = if is_lower_bound { bytes.reduce(f64::max) } else { median(bytes) };

        let last = leg.hold.loads.last()?;
        let final_s = leg.hold.latest().map_or(top_s, |block| block.queue_s);
        let is_refilling = leg.hold.latest().is_some_and(|block| block.stretch > 1.05);
        let messages_s = last.final_queueing.map(|it| it.forward_s);
        let single = leg.single.as_ref();
        let tcp_s = single.and_then(|it| it.queueing).map_or(0.0, |it| it.forward_s);
        // TCP that fills the line and loses packets would fill a plain queue too.
        let keeps_tcp_short = single.is_some_and(|it| {
            it.retransmitted_bytes > 0.0
                && tcp_s < 0.25 * top_s
                && leg.ip_bps(it, context) > 0.7 * last.load_bps
        });
        let drops_early = leg.hold.loads.first().is_some_and(|first| {
            let filling = first.blocks.iter().take_while(|it| it.queue_s < 0.3 * top_s);
            filling.filter(|it| it.queue_s > TELLING_S / 3.0).map(|it| it.lost).sum::<f64>() >= 3.0
        });
        let is_lossless = leg.random_loss().share() < 1e-4;
        let is_steady = leg.course(context).is_some_and(|it| !it.wanders() && !it.fell());
        // That the test's messages pass a queue shows in a shorter one than anything else does.
        let least_s = (8.0 * leg.least_queue_s(last.load_bps, context)).min(TELLING_S / 2.0);
        let discipline = if final_s > least_s && messages_s.is_some_and(|it| it < 0.25 * final_s) {
            Discipline::Fair
        } else if top_s > TELLING_S && is_steady && final_s < 0.5 * top_s && !is_refilling
            || top_s > least_s && leg.has_hangover()
        {
            Discipline::Controlled
        } else if top_s > TELLING_S && is_lossless && (keeps_tcp_short || drops_early && is_steady)
        {
            Discipline::Managed
        } else {
            Discipline::Fifo
        };
        let added_s = match discipline {
            Discipline::Fifo => top_s,
            Discipline::Fair => messages_s.unwrap_or(0.0),
            Discipline::Controlled | Discipline::Managed => tcp_s,
        };
        Some(Self { top_s, bytes: bytes.unwrap_or(0.0), is_lower_bound, discipline, added_s })
    }
}
