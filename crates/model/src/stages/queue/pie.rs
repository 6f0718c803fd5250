//! PIE (RFC 8033), with delay read from timestamps, and the options of §5.1, §5.4 and §5.5.

use super::{Entry, Lanes, Line, Packet, Queue, Setting, Time, mark};
use crate::random::Random;
use crate::stages::Aqm;
use crate::units::Span;

/// The weights of the delay's error and of its trend, per second (§4.2).
const ALPHA: f64 = 0.125;
const BETA: f64 = 1.25;
pub const MAX_BURST: Span = Span::millis(150);
/// From this probability on, ECN-capable packets are dropped too (§5.1).
const MARK_ECNTH: f64 = 0.1;
/// A step is divided while the probability is below each bound (§4.2).
const SCALES: [(f64, f64); 6] =
    [(1e-6, 2048.0), (1e-5, 512.0), (1e-4, 128.0), (1e-3, 32.0), (1e-2, 8.0), (1e-1, 2.0)];
/// §5.4: the sum of probabilities since the last drop at which the next may come, and must.
const ACCU_PROB: [f64; 2] = [0.85, 8.5];

#[derive(Debug)]
struct Pie {
    control: Control,
    ecn: bool,
    random: Random,
    accu_prob: f64,
}

/// The drop probability, as the delay moves it.
#[derive(Debug)]
pub struct Control {
    qdelay_ref: Span,
    t_update: Span,
    drop_prob: f64,
    /// The wait of the packet last sent, or zero once the queue has emptied.
    pub qdelay: Span,
    qdelay_old: Span,
    burst_allowance: Span,
    next_update: Time,
}

pub fn build(line: &Line, setting: &mut Setting) -> Box<dyn Queue> {
    Box::new(Pie {
        control: Control::new(line.aqm.pie_target(), &line.aqm),
        ecn: line.marks(),
        random: setting.random.fork(),
        accu_prob: 0.0,
    })
}

impl Queue for Pie {
    /// §4.1 and §4.4.
    fn drops_early(&mut self, now: Time, packet: &mut Packet, lanes: &Lanes) -> bool {
        self.control.catch_up(now);
        let Some(drop_prob) = self.control.drop_prob().filter(|_| lanes.total().packets > 2) else {
            return false;
        };
        // §5.4: drops come neither too close together nor too far apart.
        self.accu_prob = if drop_prob > 0.0 { self.accu_prob + drop_prob } else { 0.0 };
        let [least, most] = ACCU_PROB;
        let chosen =
            self.accu_prob >= most || (self.accu_prob >= least && self.random.chance(drop_prob));
        if !chosen {
            return false;
        }
        self.accu_prob = 0.0;
        !(self.ecn && drop_prob < MARK_ECNTH && mark(packet))
    }

    fn make_room(&mut self, _now: Time, _lane: usize, _bytes: u32, _lanes: &mut Lanes) -> bool {
        self.accu_prob = 0.0;
        false
    }

    fn dequeue(&mut self, now: Time, lanes: &mut Lanes) -> Option<Entry> {
        self.control.catch_up(now);
        let entry = lanes.pop(0);
        let waited = entry.as_ref().filter(|_| lanes.total().packets > 0);
        self.control.qdelay = waited.map_or(Span::ZERO, |entry| now - entry.item.arrived);
        entry
    }
}

impl Control {
    pub fn new(qdelay_ref: Span, aqm: &Aqm) -> Self {
        Self {
            qdelay_ref,
            t_update: aqm.interval.unwrap_or(Span::millis(15)),
            drop_prob: 0.0,
            qdelay: Span::ZERO,
            qdelay_old: Span::ZERO,
            burst_allowance: MAX_BURST,
            next_update: Time::ZERO,
        }
    }

    /// Absent while a burst is allowed, or the load is light.
    pub fn drop_prob(&self) -> Option<f64> {
        let light = self.qdelay_old < self.qdelay_ref / 2 && self.drop_prob < 0.2;
        (self.burst_allowance == Span::ZERO && !light).then_some(self.drop_prob)
    }

    /// Runs the updates that have fallen due, so that PIE needs no timer.
    pub fn catch_up(&mut self, now: Time) {
        while self.next_update <= now {
            let before = (self.drop_prob, self.qdelay_old, self.burst_allowance);
            self.update();
            // Once an update changes nothing, nor will the rest.
            let settled = before == (self.drop_prob, self.qdelay_old, self.burst_allowance);
            let skipped = if settled { (now - self.next_update).0 / self.t_update.0 } else { 0 };
            self.next_update += self.t_update * (skipped + 1);
        }
    }

    /// §4.2.
    fn update(&mut self) {
        let delay = self.qdelay.as_secs();
        let step = ALPHA * (delay - self.qdelay_ref.as_secs())
            + BETA * (delay - self.qdelay_old.as_secs());
        self.drop_prob += scaled_step(self.drop_prob, step);
        let longer = self.qdelay.max(self.qdelay_old);
        if longer == Span::ZERO {
            self.drop_prob *= 0.98;
        }
        self.drop_prob = self.drop_prob.clamp(0.0, 1.0);
        let calm = self.drop_prob == 0.0 && longer < self.qdelay_ref / 2;
        self.burst_allowance = if calm { MAX_BURST } else { self.burst_allowance - self.t_update };
        self.qdelay_old = self.qdelay;
    }
}

/// §5.4: after a drop, some packets are spared before chance has its turn.
pub fn dropped_share(drop_prob: f64) -> f64 {
    1.0 / ((ACCU_PROB[0] / drop_prob).ceil() - 1.0 + 1.0 / drop_prob)
}

/// §4.2 and §5.5: a small probability moves in small steps, and a large one rises by at most 0.02.
pub fn scaled_step(drop_prob: f64, step: f64) -> f64 {
    match SCALES.iter().find(|(bound, _)| drop_prob < *bound) {
        Some((_, divisor)) => step / divisor,
        None => step.min(0.02),
    }
}
