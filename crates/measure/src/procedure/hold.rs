//! Keeps the line full for long enough to outlast a boost, with an offer that follows its rate.

use super::course::{Course, smoothed};
use crate::analysis::{Block, Delivery};

/// An overload offers this much more than the line is thought to carry.
pub const OVERLOAD: f64 = 1.2;
/// A borrowing policer lends for many seconds under a slight overload, and soon stops under this.
pub const AGAINST_POLICER: f64 = 3.0;
/// A queue that is this long and still grows would not fill in time at the usual offer.
pub const DEEP_QUEUE_S: f64 = 0.5;
/// The rate counts as settled once it has been level for this long.
const SETTLED_S: f64 = 0.7;
/// A rate that has just changed shows its new level in this time.
pub const LEAST_HOLD_S: f64 = 1.8;

#[derive(Clone, Debug, Default)]
pub struct Hold {
    pub loads: Vec<Delivery>,
    /// The next load's rate. Absent before the search has found one, and when the hold is given up.
    pub offer_bps: Option<f64>,
    /// How long the line has been full, and how long the loads took.
    pub held_s: f64,
    pub spent_s: f64,
    pub is_deep: bool,
    /// The last load was cut short, and the next follows with no time for a queue to drain.
    pub is_chained: bool,
    /// It left a queue. Without one, a late first datagram has only met a grant or a policer.
    pub has_backlog: bool,
    /// When each load's last datagram arrived.
    ends_s: Vec<f64>,
    /// The first delay of the last load that began on an empty queue.
    base_delay_s: f64,
}

/// What the offer depends on, beside the loads.
pub struct Circumstances {
    pub random: f64,
    pub precision: f64,
    /// A shorter wait than this is no queue.
    pub least_queue_s: f64,
    /// A large bucket has run dry.
    pub has_spent_burst: bool,
}

/// The offer that fills a deep queue in seconds.
pub fn deep_factor(bps: f64) -> f64 {
    1.0 + (20e6 / bps).clamp(0.5, 2.0)
}

impl Hold {
    /// Counts the load's delays from an empty queue, though it may have begun behind a full one.
    pub fn rebased(&self, mut load: Delivery) -> Delivery {
        if self.is_chained && self.has_backlog {
            let shift_s = (load.first_delay_s - self.base_delay_s).max(0.0);
            load.first_delay_s -= shift_s;
            load.queue_s += shift_s;
            load.blocks.iter_mut().for_each(|block| block.queue_s += shift_s);
        }
        load
    }

    pub fn add(&mut self, load: Delivery, random: f64) {
        let idle = load.blocks.iter().take_while(|block| !block.is_full(random));
        let is_first = self.held_s == 0.0 && load.blocks.iter().any(|block| block.is_full(random));
        self.held_s += load.seconds - if is_first { idle.map(|it| it.seconds).sum() } else { 0.0 };
        self.base_delay_s = load.first_delay_s;
        self.loads.push(load);
    }

    pub fn course(&self, random: f64, precision: f64) -> Option<Course> {
        let course = Course::of(self.loads.iter(), random, precision)?;
        Some(Course { rose: course.rose || self.rose_between_loads(&course, random), ..course })
    }

    /// Whether, once the line was down to its level, more passed than a bucket can have earned.
    fn rose_between_loads(&self, course: &Course, random: f64) -> bool {
        let most_bps = course.level_bps * (1.0 + course.slack);
        let is_level = |block: &Block| block.is_full(random) && block.bps <= most_bps;
        let ends_level = |load: &Delivery| smoothed(&load.blocks).last().is_some_and(is_level);
        let Some(first) = self.loads.iter().position(ends_level) else { return false };
        let mut bits = 0.0;
        self.loads.iter().zip(&self.ends_s).skip(first + 1).any(|(load, end_s)| {
            bits += load.blocks.iter().map(|it| it.bps * it.seconds).sum::<f64>();
            bits > most_bps * (end_s - self.ends_s[first] + SETTLED_S)
        })
    }

    pub fn end_load(&mut self, at_s: f64) {
        self.ends_s.resize(self.loads.len(), at_s);
    }

    /// When the last load's last datagram arrived.
    pub fn ended_s(&self) -> f64 {
        self.ends_s.last().copied().unwrap_or(0.0)
    }

    /// The state of the line at the end of the last load.
    pub fn latest(&self) -> Option<Block> {
        smoothed(&self.loads.last()?.blocks).last().copied()
    }

    /// Whether the rate changed too late to be known well.
    pub fn is_unsettled(&self, course: &Course) -> bool {
        let seconds = self.loads.last().map_or(0.0, |load| load.seconds);
        course.settled_from_s > 0.0
            && seconds - course.settled_from_s < SETTLED_S
            && !course.wanders()
    }

    /// Another offer, if that of `load` no longer suits the line, and whether it is for a deep queue.
    pub fn better_offer(&self, load: &Delivery, given: &Circumstances) -> Option<(f64, bool)> {
        let latest = *smoothed(&load.blocks).last()?;
        let course = Course::of(self.loads.iter().chain([load]), given.random, given.precision)?;
        let offer_bps = load.udp.rate_bps as f64;
        let offer = |factor: f64| (factor * latest.bps / (1.0 - given.random)).max(offer_bps / 8.0);
        let factor = (1.0 - given.random) / latest.passed;
        if !latest.is_full(given.random) {
            return Some(((1.6 * offer_bps).max(OVERLOAD * course.most_bps), self.is_deep));
        }
        if course.wanders() {
            // It must stay above the most that the line may give next.
            return None;
        }
        if given.has_spent_burst && latest.queue_s < given.least_queue_s {
            let suits = (0.9 * AGAINST_POLICER..5.0).contains(&factor);
            return (!suits).then(|| (offer(AGAINST_POLICER), false));
        }
        let is_growing = latest.stretch > 1.05;
        if is_growing && latest.queue_s > DEEP_QUEUE_S && !self.is_deep {
            return Some((offer(deep_factor(latest.bps)), true));
        }
        (factor > if self.is_deep { 5.0 } else { 2.6 } && !is_growing)
            .then(|| (offer(OVERLOAD), false))
    }
}
