//! What a direction's loads show when they are set against each other.

mod bucket;
mod grants;
mod others;
mod udp_limit;

use linelab_diagnosis::thresholds::{ABOVE, VARIES};
use linelab_diagnosis::{Bucket, Others};
use linelab_model::config::Direction;

use super::context::Context;
use super::course::Course;
use super::leg::{Credited, Leg};
use super::queue::Queue;
use crate::analysis::Delivery;
use crate::measurement::{Discipline, Obstacle};

/// Rates are at the IP layer.
#[derive(Clone, Debug)]
pub struct Reading {
    /// Once any boost is over, or the mean of a rate that varies.
    pub sustained_bps: f64,
    /// What the line is sure to hold, and the most that it may.
    pub at_least_bps: f64,
    pub at_most_bps: f64,
    pub held_s: f64,
    pub obstacle: Option<Obstacle>,
    pub bucket: Option<Bucket>,
    pub range_bps: Option<[f64; 2]>,
    /// Where UDP is limited: what it gets.
    pub udp_bps: Option<f64>,
    pub others: Option<Others>,
    pub grant_buffer_bytes: Option<f64>,
    pub doubt: Option<Doubt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// There are signs of other traffic, and no load could size it.
    Busy,
    /// TCP lost nothing to the policer that UDP met.
    OnlyUdp,
    /// The upstream keeps flows apart. That is the home's router as a rule, and hides steady traffic.
    FairQueue,
}

impl Reading {
    /// The line may be any amount faster, though no load got more.
    pub fn leave_open(&mut self, doubt: Doubt) {
        self.doubt.get_or_insert(doubt);
        self.at_most_bps = f64::INFINITY;
    }
}

/// The end of the hold, against which the other loads are set.
pub struct Level<'a> {
    leg: &'a Leg,
    context: &'a Context,
    load: &'a Delivery,
    course: Option<Course>,
    pub queue: Option<Queue>,
    /// What arrived, with no allowance for random loss.
    pub bps: f64,
    noise: f64,
}

impl<'a> Level<'a> {
    pub fn of(leg: &'a Leg, context: &'a Context) -> Option<Self> {
        let (load, course) = (leg.overload.as_ref()?, leg.course(context));
        let noise = course.as_ref().map_or(context.precision() + load.spread, |it| it.noise);
        let queue = Queue::of(leg, context);
        Some(Self { leg, context, load, course, queue, bps: load.run.delivered_bps, noise })
    }

    fn packet_s(&self) -> f64 {
        self.load.udp.packet_bits() / self.bps
    }

    fn discipline(&self) -> Option<Discipline> {
        self.queue.map(|it| it.discipline)
    }

    pub fn wanders(&self) -> bool {
        self.course.as_ref().is_some_and(Course::wanders)
    }

    /// Whether it wanders too far to compare one load with another.
    pub fn swings(&self) -> bool {
        let is_wide = |it: &Course| it.least_bps < it.most_bps * (1.0 - VARIES);
        self.course.as_ref().is_some_and(|it| it.wanders() && is_wide(it))
    }

    /// Whether the rate scatters more than counting whole packets explains. No bucket does that.
    fn is_ragged(&self) -> bool {
        self.noise.min(self.load.spread) >= VARIES && self.packet_s() < 0.005
    }

    /// The push, if it ended at the level's rate.
    fn returned_push(&self) -> Option<&'a Credited<Delivery>> {
        let push = self.leg.push.as_ref()?;
        let off = (push.load.run.delivered_bps / self.bps - 1.0).abs();
        (off <= (0.01 + 1.5 * self.noise).min(VARIES) || push.load.is_strained()).then_some(push)
    }

    /// The rates at which loads other than the hold filled the line.
    fn other_rates_bps(&self) -> Vec<f64> {
        let Leg { single, push, check, .. } = self.leg;
        let single_bps = single.as_ref().map(|it| self.leg.ip_bps(it, self.context));
        let push = push.as_ref().map(|it| &it.load).filter(|_| self.returned_push().is_none());
        // After a flood, a queue's manager goes on dropping for a while, though its queue is empty.
        let is_controlled = self.discipline().is_some_and(|it| it != Discipline::Fifo);
        let is_short = |it: &&Delivery| {
            let is_hangover =
                is_controlled && it.queue_s < self.leg.least_queue_s(self.bps, self.context);
            it.is_short(0.95, self.leg.random_loss())
                && !(it.is_strained() || is_hangover || self.is_pushed_aside())
        };
        let loads = push.into_iter().chain(check.iter().filter(is_short));
        let loads = loads.map(|load| load.run.delivered_bps);
        loads.chain(single_bps.filter(|&bps| bps > (ABOVE + self.noise) * self.bps)).collect()
    }

    pub fn reading(&self) -> Reading {
        let Self { leg, context, load, .. } = *self;
        let mut reading = Reading {
            sustained_bps: self.bps,
            at_least_bps: self.bps,
            at_most_bps: f64::INFINITY,
            held_s: leg.hold.held_s,
            obstacle: leg.obstacle,
            bucket: None,
            range_bps: None,
            udp_bps: None,
            others: None,
            grant_buffer_bytes: None,
            doubt: None,
        };
        if leg.obstacle.is_some() && !self.wanders() {
            // Where UDP could not fill the line, TCP may have shown more of it, but not for long.
            let transfers = leg.single.iter().chain(&leg.splits);
            reading.sustained_bps =
                transfers.map(|it| leg.ip_bps(it, context)).fold(self.bps, f64::max);
            // Another load may have met a dip, and the next one may be deeper.
            let rates = self
                .other_rates_bps()
                .into_iter()
                .chain(self.course.as_ref().map(|it| it.least_bps));
            let least_bps = rates.fold(self.bps, f64::min);
            reading.at_least_bps = least_bps * least_bps / self.bps;
            return reading;
        }
        if let Some(cross_bps) = self.udp_limit() {
            return self.by_tcp(cross_bps, reading);
        }
        reading.obstacle = leg.obstacle.filter(|&it| it != Obstacle::Unsettled);
        let bucket = self.bucket(true);
        let is_large = bucket.is_some_and(|it| it.1);
        reading.bucket = bucket.map(|it| it.0);

        let mut rates = if is_large { Vec::new() } else { self.other_rates_bps() };
        rates.retain(|&bps| bucket.is_none() || bps < self.bps);
        if let Some(course) = &self.course {
            rates.push(course.least_bps);
            let is_paid = is_large || bucket.is_some_and(|it| it.0.is_policer);
            rates.extend((!is_paid).then_some(course.most_bps));
            rates.extend(
                (!is_large && course.mean_bps < self.bps && !course.fell())
                    .then_some(course.mean_bps),
            );
        }
        let least_bps = rates.iter().copied().fold(self.bps, f64::min);
        let most_bps = rates.iter().copied().fold(self.bps, f64::max);
        // What a buffer passes in each cycle of grants depends a little on the offer.
        let is_starved = self.starves_under_grants() && least_bps > 0.8 * most_bps;
        let varies = least_bps < most_bps * (1.0 - VARIES.max(2.0 * self.noise)) && !is_starved;
        let is_level = self.course.as_ref().is_none_or(|it| it.wanders() || !it.fell());
        let may_yield = is_level && !is_large && !self.swings() && !self.starves_under_grants();
        let shared_bps = self.shared_capacity_bps().filter(|_| may_yield);

        let random = leg.random_loss();
        // What other traffic pushes out of a queue has taken no time on the line.
        let is_crowded = self.was_busy() && (self.wanders() || self.grant_period_s().is_none());
        let is_granted = random.lost == 0.0 && self.idle_grant_s().is_some();
        let capacity_bps = if is_crowded || is_granted {
            self.bps
        } else {
            load.capacity_bps(random).max(self.bps)
        };
        let gain = capacity_bps / self.bps;
        let deviation = (random.share() / random.offered.max(1.0)).sqrt();
        let error = context.precision() / 2.0 + 2.0 * deviation;
        reading.sustained_bps = capacity_bps;
        reading.at_least_bps =
            (gain * least_bps * (1.0 + self.noise)).min(capacity_bps * (1.0 - error));
        reading.at_most_bps =
            (gain * most_bps * (1.0 - self.noise)).max(capacity_bps * (1.0 + error));
        // A rate that dips leaves holes too, so they count only as far as loss was seen.
        let lossless_bps = self.bps / (1.0 - random.share() - error).max(0.1);
        reading.at_least_bps =
            reading.at_least_bps.min(gain * self.admitted_bps()).min(lossless_bps);
        if let Some(course) = &self.course {
            let gain = if random.lost == 0.0 { 1.0 } else { gain };
            reading.at_least_bps = reading.at_least_bps.min(gain * course.final_bps);
        }
        // The search sent too few datagrams to rule out the loss that TCP saw.
        let unseen = leg.resent().filter(|_| leg.has_hangover()).unwrap_or_default();
        reading.at_most_bps /= 1.0 - unseen.share();
        // However noisy the hold, the line has carried what each load got, unless a bucket paid.
        let unpaid = leg.hold.loads.iter().filter(|it| bucket.is_none() && it.seconds >= 1.0);
        let loads = unpaid.chain(leg.push.iter().map(|it| &it.load));
        reading.at_most_bps =
            loads.map(|it| it.run.delivered_bps).fold(reading.at_most_bps, f64::max);
        // A policer that has lent drops at any rate until it is repaid, which looks like random loss.
        let has_lent = bucket.is_some_and(|it| it.0.is_policer) && random.share() > VARIES;
        if has_lent {
            reading.sustained_bps = self.bps;
        }
        // Grants leave holes too, so those count as random loss only if some of that was seen.
        if has_lent || random.lost == 0.0 {
            reading.at_least_bps = reading.at_least_bps.min(self.bps * (1.0 - error));
        }
        if varies && shared_bps.is_none() {
            // Loss in a dip is not random, and what was seen in seconds is not all that there is.
            let width = most_bps / least_bps;
            reading.sustained_bps = self.course.as_ref().map_or(self.bps, |it| it.mean_bps);
            (reading.at_least_bps, reading.at_most_bps) =
                (least_bps / width, gain * most_bps * width);
            reading.range_bps = Some([least_bps, most_bps]);
            reading.bucket = None;
        }
        self.allow_for_others(shared_bps, &mut reading);
        if let Some(doubt) = self.doubt(&reading) {
            reading.leave_open(doubt);
        }
        if reading.at_most_bps.is_infinite() {
            // On a line that is not shown to be quiet, a dip may be more than noise.
            let pushed_bps = leg.push.as_ref().map_or(least_bps, |it| it.load.run.delivered_bps);
            reading.at_least_bps = reading.at_least_bps.min(gain * least_bps.min(pushed_bps));
        }
        let drops = self.drops_excess() || self.overflows_under_grants();
        if drops && reading.bucket.is_none() && reading.others.is_none() && !varies {
            reading.grant_buffer_bytes = self.grant_buffer_bytes();
        }
        // The terminal's buffer is the ISP's.
        if reading.grant_buffer_bytes.is_some() {
            reading.at_most_bps *= self.most_gain_under_grants();
        }
        reading
    }

    fn doubt(&self, reading: &Reading) -> Option<Doubt> {
        let Leg { single, cross, splits, push, .. } = self.leg;
        let is_checked = push.is_some() && cross.is_some();
        let is_disturbed = self.was_busy() || self.wanders() && reading.range_bps.is_none();
        // Many flows get more than one flood only where the queue shares by flow, and not all are ours.
        let mut several = splits.iter().chain(cross.iter().map(|it| &it.load));
        let most_bps = reading.range_bps.map_or(reading.at_most_bps, |it| it[1]);
        let is_outdone = reading.bucket.is_none()
            && several.any(|it| self.leg.ip_bps(it, self.context) > ABOVE * most_bps);
        let is_contested = self.check_waits()
            || self.check_is_crowded_out()
            || is_outdone
            || self.leg.is_swamped();
        let is_restless = self.is_ragged() || self.course.as_ref().is_some_and(|it| it.outran);
        if is_disturbed && !is_checked || is_restless || is_contested {
            return Some(Doubt::Busy);
        }
        if self.leg.direction == Direction::Up && self.keeps_flows_apart() {
            return Some(Doubt::FairQueue);
        }
        let chance = 3.0 * self.leg.random_loss().share() + 0.002;
        let mut transfers = single.iter().chain(splits).chain(cross.iter().map(|it| &it.load));
        let has_lost =
            transfers.any(|it| it.run.efficiency.is_none_or(|share| 1.0 - share > chance));
        let is_policed = reading.bucket.is_some_and(|it| it.is_policer) && single.is_some();
        (is_policed && !has_lost).then_some(Doubt::OnlyUdp)
    }
}
