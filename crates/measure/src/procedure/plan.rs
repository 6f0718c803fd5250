//! Which load comes next, and its size within the time budget and the data cap.

use linelab_diagnosis::thresholds::ABOVE;
use linelab_model::units::{Span, Time};

use super::context::{Allowance, CONTROL_BYTES_PER_S, Context};
use super::hold::{AGAINST_POLICER, DEEP_QUEUE_S, LEAST_HOLD_S, OVERLOAD, deep_factor};
use super::leg::{Leg, SECOND_CHECK, Stage};
use super::overhead::largest_factor;
use super::reading::Level;
use crate::contract::Layer;
use crate::measurement::Obstacle;
use crate::rules::MAX_LOAD;
use crate::wire::{Load, Tcp, Traffic, Udp};

/// A UDP load shows nothing with fewer datagrams.
const MIN_PACKETS: f64 = 16.0;
/// An overload that the data cap makes shorter than this gives only a doubtful figure.
const MIN_OVERLOAD_S: f64 = 0.25;
/// What a new flow sends at once (RFC 6928), paced or not.
const FIRST_FLIGHT_PACKETS: f64 = 10.0;
/// From here on a second holds so many packets that loads are shortened, to save data.
const FAST_BPS: f64 = 2e9;

/// The next load, the rest before it, and how often its receiver reports.
pub struct Plan {
    pub load: Load,
    pub rest: Span,
    pub beat: Span,
}

struct Draft {
    traffic: Traffic,
    seconds: f64,
    rest_s: f64,
    beat_s: f64,
}

/// A UDP load as it would be with no cap on data.
struct Wish {
    rate_bps: f64,
    seconds: f64,
    /// On a slow line it lasts longer, to hold this many.
    packets: f64,
    rest_s: f64,
}

impl Leg {
    pub fn next_load(&mut self, id: u32, now: Time, context: &Context) -> Option<Plan> {
        let (began, granted) = self.turn?;
        let spent_s = (now - began).as_secs();
        let left = Allowance {
            seconds: granted.seconds - spent_s - context.gap_s(),
            bytes: granted.bytes - self.load_bytes - CONTROL_BYTES_PER_S * (spent_s + 3.0),
        };
        self.left_s = left.seconds;
        let Draft { traffic, seconds, rest_s, beat_s } = loop {
            if self.stage != Stage::Done {
                self.stage = self.next_stage(context);
                self.tried.push(self.stage);
            }
            let draft = match self.stage {
                Stage::Done => return None,
                Stage::Single => Some(single(left, context)),
                Stage::Split(index) => self.split(index, left, context),
                Stage::Cross | Stage::TcpHold => self.rival_flows(left, context),
                _ => self.udp(now, left, context),
            };
            if let Some(draft) = draft {
                break draft;
            }
        };
        let duration_us = Span::from_secs(seconds).min(MAX_LOAD).as_micros();
        Some(Plan {
            load: Load { id, direction: self.direction, duration_us, traffic },
            rest: Span::from_secs(rest_s),
            beat: Span::from_secs(beat_s),
        })
    }

    /// The first that is still wanted, in the order of their worth.
    fn next_stage(&self, context: &Context) -> Stage {
        let settings = &context.settings;
        let is_new = |stage: &Stage| !self.tried.contains(stage);
        let opening = (Some(Stage::Single).filter(is_new))
            .or(self.mtu.next_size().map(Stage::Mtu))
            .or(self.search_bps.map(Stage::Search));
        let fixed = (0..settings.udp_rates.len()).map(Stage::Fixed);
        let mut closing = fixed.chain((0..settings.flows.len()).map(Stage::Split));
        opening
            .or_else(|| self.inquiry(context))
            .or_else(|| closing.find(is_new))
            .unwrap_or(Stage::Done)
    }

    /// The hold, and the loads that its outcome calls for.
    fn inquiry(&self, context: &Context) -> Option<Stage> {
        let Some(level) = Level::of(self, context) else {
            return self.hold.offer_bps.map(|_| Stage::Overload);
        };
        let (reading, settings) = (level.reading(), &context.settings);
        let wanted =
            |stage, is_wanted: bool| (is_wanted && !self.tried.contains(&stage)).then_some(stage);
        let is_limited = reading.udp_bps.is_some();
        let is_paused = !self.hold.is_chained
            && self.hold.loads.last().is_some_and(|load| self.doubts_udp(load, context));
        if !is_limited && !is_paused && self.hold_left_s(context).is_some() {
            return Some(Stage::Overload);
        }

        let required_bps = context.contract_bps(self.direction).map(|it| it[1]);
        let is_short = required_bps > Some(reading.at_least_bps);
        let is_steady = self.obstacle.is_none() && !level.swings();
        let single_bps = self.single.as_ref().map(|single| self.ip_bps(single, context));
        let is_outdone = single_bps > Some(ABOVE * level.bps);
        let random = self.random_loss();
        let is_check_short = self.check.as_ref().is_some_and(|it| it.is_short(0.99, random))
            && self.half_rate.is_some()
            || level.check_waits();
        let is_suspect = is_short || is_outdone || level.was_busy() || level.drops_excess();
        let is_policed = level.drops_excess() && level.has_spent_burst();
        let has_holes = level.holes() > Some(0.01) && level.grant_period_s().is_none();
        let allowed_loss = settings.check_loss.0;
        let is_check_failed = self.check.as_ref().is_some_and(|it| it.run.loss >= allowed_loss);
        let is_plain = is_steady && reading.obstacle.is_none() && reading.range_bps.is_none();
        let may_be_framing = required_bps.is_some_and(|bps| {
            let most_bps = reading.at_most_bps * largest_factor(self.packet_bytes, level.bps);
            is_short && bps <= most_bps && settings.layer == Layer::Ip && settings.framing.is_none()
        });
        let size = (self.sizes)
            .next_size(self.packet_bytes, reading.sustained_bps, level.most_packet_rate())
            .filter(|_| is_plain && (settings.find_overhead || may_be_framing))
            // What a buffer passes in each cycle of grants says nothing of framing.
            .filter(|_| reading.grant_buffer_bytes.is_none());
        let size = |is_due: bool| size.and_then(|size| wanted(Stage::Size(size), is_due));
        (wanted(
            Stage::Push,
            is_steady && (is_suspect || has_holes || is_check_short || level.has_spent_burst()),
        ))
        // A policer's bucket is still empty.
        .or(wanted(Stage::Cross, is_paused || is_steady && is_policed && self.single.is_some()))
        .or(wanted(Stage::TcpHold, is_limited))
        .or(wanted(Stage::Check(0.0), true))
        .or(wanted(Stage::Loss, self.is_check_lossy() && self.obstacle.is_none()))
        .or(size(!self.sizes.has_coding()))
        .or(wanted(Stage::Cross, is_steady && is_suspect && self.single.is_some()))
        .or(size(true))
        .or(wanted(Stage::Flood, level.flood_may_decide(&reading)))
        .or(wanted(
            SECOND_CHECK,
            is_plain && is_check_failed && random.share() < allowed_loss / 2.0,
        ))
    }

    /// How much longer the line must be kept full.
    fn hold_left_s(&self, context: &Context) -> Option<f64> {
        self.hold.offer_bps?;
        // A long queue kept the line full after the one flow had ended.
        let drained_s =
            self.single.as_ref().map_or(0.0, |it| (it.drain_s - context.gap_s()).max(0.0));
        let mut left_s = context.hold_s - self.hold.held_s - drained_s.min(context.hold_s / 2.0);
        if self.must_hurry(context) {
            left_s = left_s.min(self.left_s - context.checks_s());
        }
        let course = self.course(context);
        let is_open = self.hold.is_chained
            || self.obstacle == Some(Obstacle::Unsettled)
                && !course.as_ref().is_some_and(|it| it.wanders())
            || course.is_some_and(|course| self.hold.is_unsettled(&course));
        let is_late = left_s <= 0.3 && self.left_s < 2.0 * context.checks_s();
        let has_time = self.hold.spent_s < 1.25 * context.hold_s + 1.0 && !is_late
            || self.hold.is_chained && self.hold.loads.len() < 64;
        (has_time && (left_s > 0.3 || is_open)).then_some(left_s.max(if is_open {
            LEAST_HOLD_S
        } else {
            1.2
        }))
    }

    /// How long to send so that the line is busy for `busy_s`, with what the load leaves queued.
    fn sending_s(&self, busy_s: f64, factor: f64) -> f64 {
        let queue_s = match self.hold.latest() {
            Some(block) if block.stretch < 1.05 => block.queue_s,
            _ if self.hold.is_deep => f64::INFINITY,
            _ => 0.0,
        };
        (busy_s - queue_s).max(busy_s / factor.max(1.0))
    }

    fn overload(&mut self, context: &Context) -> Option<Wish> {
        let whole_s = if self.must_hurry(context) { LEAST_HOLD_S } else { context.hold_s };
        let busy_s = self.hold_left_s(context).unwrap_or(whole_s);
        let mut rate_bps = self.hold.offer_bps?;
        let latest = self.hold.latest();
        let mut factor = latest.map(|it| rate_bps / it.bps);
        if let Some(block) =
            latest.filter(|it| self.hold.is_deep && it.stretch < 1.05 && it.queue_s > DEEP_QUEUE_S)
            && self.course(context).is_some_and(|course| !course.wanders())
            && !self.hold.is_chained
        {
            // The queue has been sized.
            rate_bps = OVERLOAD * block.bps / (1.0 - self.random_share());
            (factor, self.hold.offer_bps) = (Some(OVERLOAD), Some(rate_bps));
        }
        let factor = factor.unwrap_or(deep_factor(rate_bps / 2.0));
        Some(Wish {
            rate_bps,
            seconds: self.sending_s(busy_s, factor),
            packets: 100.0,
            rest_s: 0.0,
        })
    }

    fn push(&mut self, now: Time, context: &Context) -> Option<Wish> {
        let level = Level::of(self, context)?;
        let held_factor = self.overload.as_ref()?.udp.rate_bps as f64 / level.bps;
        let (has_spent, drops) = (level.has_spent_burst(), level.drops_excess());
        let factor = match (has_spent && drops, held_factor > 2.4 && !has_spent && !drops) {
            (true, _) => held_factor.max(AGAINST_POLICER),
            (_, true) => OVERLOAD,
            _ => (1.6 * held_factor).clamp(2.0, 3.0),
        };
        let idle_s = 8.0 * self.credit_bytes(now.as_secs()) / level.bps + context.idle.least_s;
        // A slight boost takes long to spend a little.
        let credit_s = if has_spent { (level.burst().0 / level.bps - 1.0).min(0.3) } else { 0.3 };
        let rest_s = if has_spent || drops { (credit_s - idle_s).max(0.0) } else { 0.0 };
        // A borrowing policer lends its last tokens at half the offer.
        let peak_factor =
            (level.burst().0 / level.bps).min(if drops { factor / 2.0 } else { factor });
        let burst_s = match (has_spent, drops) {
            (true, true) => {
                // What a policer lets through at once may wait in a queue behind it.
                let queued_s =
                    self.hold.loads.iter().flat_map(|it| &it.blocks).map(|it| it.queue_s);
                let queued_s = queued_s
                    .chain(self.single.as_ref().map(|it| it.top_delay_s))
                    .fold(0.0, f64::max);
                let drain_s =
                    queued_s.min(idle_s + rest_s) / (level.burst().0 / level.bps - 1.0).max(0.02);
                ((idle_s + rest_s) / (factor / 2.0 - 1.0).max(0.5)).max(drain_s)
            }
            (true, false) => {
                (idle_s + rest_s + context.idle.least_s) / (peak_factor - 1.0).max(0.02)
            }
            _ => 0.25,
        };
        let rate_bps = factor * level.bps / (1.0 - self.random_share());
        self.push_burst_s = (1.3 * burst_s).min(3.5);
        let seconds = self.sending_s(self.push_burst_s + 0.6, factor);
        Some(Wish { rate_bps, seconds, packets: 100.0, rest_s })
    }

    fn udp(&mut self, now: Time, left: Allowance, context: &Context) -> Option<Draft> {
        let settings = &context.settings;
        let level = Level::of(self, context);
        let reading = level.as_ref().map(Level::reading);
        let bucket = reading.as_ref().and_then(|it| it.bucket);
        let load_bps = self.overload.as_ref().map_or(0.0, |overload| overload.load_bps);
        // A rate that varies is checked below its least.
        let carried_bps =
            reading.as_ref().and_then(|it| it.range_bps).map_or(load_bps, |it| 0.9 * it[0]);
        let wish = |rate_bps, seconds, packets| Wish { rate_bps, seconds, packets, rest_s: 0.0 };
        let mut packet_bytes = self.packet_bytes;
        let (wish, data_share) = match self.stage {
            Stage::Mtu(size) => {
                packet_bytes = size;
                (wish(1e6, 0.0, 5.5), f64::INFINITY)
            }
            Stage::Search(rate) => (wish(rate, 0.1, MIN_PACKETS), 0.2),
            Stage::Overload => (self.overload(context)?, 0.6),
            Stage::Push => (self.push(now, context)?, 0.5),
            Stage::Check(extra) => {
                let rate = carried_bps * (1.0 - settings.check_margin.0 - extra);
                // A borrowing policer drops until its debt is paid.
                let debt_s =
                    bucket.filter(|it| it.is_policer).map_or(0.0, |it| 8.0 * it.bytes / load_bps);
                let rest_s = debt_s.min(3.0).min(left.seconds - context.checks_s()).max(0.0);
                (Wish { rest_s, ..wish(rate, if settings.quick { 0.7 } else { 1.0 }, 60.0) }, 0.5)
            }
            Stage::Loss => {
                (wish(carried_bps / 2.0, if settings.quick { 0.6 } else { 1.0 }, 40.0), 0.5)
            }
            Stage::Flood => (wish(level.as_ref()?.flood_bps()?, 0.6, 100.0), 0.3),
            Stage::Size(size) => {
                packet_bytes = size;
                let expected_bps = self.sizes.expected_bps(size, reading.as_ref()?.sustained_bps);
                // What a bucket earns between two loads must be a small part of the next.
                let burst_s = bucket.map_or(0.0, |it| {
                    let earned_s = context.gap_s().min(8.0 * it.bytes / load_bps);
                    let factor = if it.is_policer { 2.0 } else { it.peak_bps / load_bps };
                    earned_s / (factor.clamp(1.15, 2.0) - 1.0)
                });
                let factor = if burst_s > 0.02 { 2.0 } else { 1.25 };
                let packets = 300.0 + 2e5 * self.random_share().min(0.01);
                let packets = if self.sizes.has_coding() { packets / 3.0 } else { packets };
                (wish(factor * expected_bps, 0.3 + 4.5 * burst_s, packets), 0.3)
            }
            Stage::Fixed(index) => (wish(settings.udp_rates[index].as_bps(), 2.0, 60.0), 0.5),
            _ => return None,
        };
        let udp = Udp {
            rate_bps: (wish.rate_bps as u64).clamp(1, context.max_rate.0),
            packet_bytes,
            header_bytes: context.path.header_bytes,
            // With a drain a little too fast, only a real burst gets ahead of it.
            drain_bps: (1.01 * load_bps) as u64,
        };
        let packet_s = udp.packet_bits() / udp.rate_bps as f64;
        let is_brief =
            matches!(self.stage, Stage::Check(_) | Stage::Loss) && wish.rate_bps >= FAST_BPS;
        let longest_s = match self.stage {
            Stage::Size(_) => 1.5,
            Stage::Check(_) => (left.seconds - wish.rest_s - context.checks_s()).min(4.0),
            Stage::Loss => (left.seconds - context.gap_s()).min(4.0),
            _ => 4.0,
        };
        let wanted_s = (wish.seconds * if is_brief { 0.6 } else { 1.0 })
            .max((wish.packets * packet_s).min(longest_s));
        let is_optional = match self.stage {
            Stage::Check(extra) => extra > 0.0 || self.tcp_hold.is_some(),
            Stage::Size(_) => !settings.find_overhead,
            Stage::Push | Stage::Flood => true,
            _ => false,
        };
        let reserve_s = match self.stage {
            Stage::Size(_) if self.sizes.has_coding() => 0.3,
            Stage::Push => wish.rest_s + context.checks_s() / 2.0,
            _ => 0.0,
        };
        if is_optional && left.seconds < wanted_s + reserve_s {
            return None;
        }
        let seconds = self.affordable_s(
            wanted_s,
            8.0 * data_share * left.bytes.max(1.0) / udp.rate_bps as f64,
            packet_s,
        )?;
        // A heavy overload loses most messages, so more are sent.
        let slowest_s = if self.hold.is_deep && self.stage == Stage::Overload { 0.05 } else { 0.1 };
        Some(Draft {
            traffic: Traffic::Udp(udp),
            seconds,
            rest_s: wish.rest_s,
            beat_s: match self.stage {
                Stage::Mtu(_) => 0.02,
                _ => (seconds / 20.0).clamp(0.02, 0.04).max(12.0 * packet_s).min(slowest_s),
            },
        })
    }

    /// The length of the load under the data cap, or `None` if too little of it is left.
    fn affordable_s(&mut self, wanted_s: f64, affordable_s: f64, packet_s: f64) -> Option<f64> {
        if affordable_s >= wanted_s {
            return Some(wanted_s);
        }
        self.is_capped |= self.stage == Stage::Overload;
        let is_useless = affordable_s < MIN_PACKETS * packet_s;
        match self.stage {
            Stage::Search(rate) => {
                (self.search_bps, self.hold.offer_bps) = (None, Some(rate));
                None
            }
            Stage::Overload => {
                self.hold.offer_bps = None;
                let is_doubtful = is_useless || affordable_s < MIN_OVERLOAD_S;
                if is_doubtful && (self.overload.is_none() || self.hold.is_chained) {
                    self.obstacle = Some(Obstacle::DataCap);
                }
                (!is_useless && (!is_doubtful || self.overload.is_none())).then_some(affordable_s)
            }
            Stage::Push | Stage::Flood | Stage::Size(_) if affordable_s < 0.7 * wanted_s => None,
            _ if is_useless => {
                let name = self.purpose().name();
                self.skipped.push(format!("The {name} is left out: the data cap is spent."));
                None
            }
            _ => Some(affordable_s),
        }
    }

    /// Flows that together ask for more than UDP got. Their number is none of the splits'.
    fn rival_flows(&mut self, left: Allowance, context: &Context) -> Option<Draft> {
        let level = Level::of(self, context)?;
        let first_flight_bits = 8.0 * FIRST_FLIGHT_PACKETS * f64::from(self.packet_bytes);
        let fit = (0.4 * level.bps / first_flight_bits).clamp(3.0, 8.0) as u8;
        let is_free = |flows: &u8| !context.settings.flows.contains(flows);
        let flows = (fit..).find(is_free)?;
        let (pace_bps, seconds) = if self.stage == Stage::Cross {
            let factor = if level.drops_excess() { 2.0 } else { 1.4 };
            let seconds =
                1.2 + if level.drops_excess() { 14.0 } else { 8.0 } * context.idle.least_s;
            let is_urgent = self.hold_left_s(context).is_some();
            let left_s = left.seconds - if self.check.is_none() { context.checks_s() } else { 0.0 };
            if left_s < 0.7 * seconds && !is_urgent {
                return None;
            }
            let pace_bps = factor * level.bps * self.payload_share(context) / f64::from(flows);
            (Some(pace_bps as u64), if is_urgent { seconds } else { seconds.min(left_s) })
        } else if left.seconds < 0.85 * context.hold_s {
            self.skipped.push("There is no time left for TCP to keep the line full.".into());
            return None;
        } else {
            (None, context.hold_s.min(left.seconds))
        };
        if 8.0 * 0.6 * left.bytes < 2.0 * level.bps * seconds {
            return None;
        }
        let bytes = left.bytes.is_finite().then_some((0.6 * left.bytes) as u64);
        let traffic = Traffic::Tcp(Tcp { flows, pace_bps, bytes });
        Some(Draft { traffic, seconds, rest_s: 0.0, beat_s: self.tcp_beat_s(level.bps) })
    }

    fn tcp_beat_s(&self, bps: f64) -> f64 {
        (12.0 * 8.0 * f64::from(self.packet_bytes) / bps).clamp(0.04, 0.1)
    }

    fn split(&mut self, index: usize, left: Allowance, context: &Context) -> Option<Draft> {
        let Context { settings, idle, .. } = context;
        let flows = settings.flows[index];
        if self.single.is_none() && self.mtu.mtu_bytes() < self.segment_bytes {
            return None;
        }
        let reading = Level::of(self, context).map(|level| level.reading());
        let capacity_bps = reading.as_ref().map_or(0.0, |it| it.sustained_bps);
        let packet_bytes = f64::from(self.packet_bytes);
        let first_flight_bytes = |flows: u8| f64::from(flows) * FIRST_FLIGHT_PACKETS * packet_bytes;
        let floods = |flows: u8| 8.0 * first_flight_bytes(flows) > 1.5 * capacity_bps;
        let runs_left = 1.0
            + settings.flows[index + 1..].iter().filter(|&&later| !floods(later)).count() as f64;
        // Paced flows leave little of a queue on the line, but their ACKs may on the way back.
        let drain_s = self.splits.last().or(self.single.as_ref()).map_or(0.0, |last| {
            let back_s = last.queueing.map_or(0.0, |queueing| queueing.reverse_s);
            if settings.free_flows || last.run.pace_bps.is_some() { last.drain_s } else { back_s }
        });
        let gap_s = context.gap_s().max(drain_s);
        let wanted_s =
            (2.0 + 10.0 * idle.least_s).max(2.0 * 8.0 * first_flight_bytes(flows) / capacity_bps);
        let seconds = wanted_s.min((left.seconds + context.gap_s()) / runs_left - gap_s);
        let least_s = 0.55 * wanted_s;
        let budget_bytes = 0.6 * left.bytes / runs_left;

        let obstacle = if budget_bytes < 4.0 * first_flight_bytes(flows) {
            Some("the data cap is spent")
        } else if floods(flows) {
            Some("their first windows alone would flood the line")
        } else {
            (seconds < least_s).then_some("time is short")
        };
        if let Some(obstacle) = obstacle {
            if !settings.quick {
                self.skipped
                    .push(format!("The transfer over {flows} flows is left out: {obstacle}."));
            }
            return None;
        }

        let control_bps = self.check.as_ref().map_or(0.0, |check| check.control_bps);
        let share_bps =
            (capacity_bps - control_bps) * self.payload_share(context) / f64::from(flows);
        let is_known = reading.is_some_and(|it| it.obstacle.is_none() && it.range_bps.is_none());
        let tcp = Tcp {
            flows,
            pace_bps: (!settings.free_flows && is_known).then_some(share_bps as u64),
            bytes: budget_bytes.is_finite().then_some(budget_bytes as u64),
        };
        let beat_s = self.tcp_beat_s(capacity_bps);
        Some(Draft { traffic: Traffic::Tcp(tcp), seconds, rest_s: 0.0, beat_s })
    }
}

fn single(left: Allowance, context: &Context) -> Draft {
    let bytes = left.bytes.is_finite().then(|| (0.2 * left.bytes).max(1e4) as u64);
    let share = if context.settings.quick { 0.24 } else { 0.36 };
    Draft {
        traffic: Traffic::Tcp(Tcp { flows: 1, pace_bps: None, bytes }),
        // Slow start alone takes up to twenty round trips.
        seconds: (3.0 + 20.0 * context.idle.least_s)
            .max(5.0)
            .min(share * (left.seconds - if context.settings.quick { 0.0 } else { context.hold_s }))
            .max(0.5),
        rest_s: 0.0,
        beat_s: if bytes.is_some() { 0.04 } else { 0.08 },
    }
}
