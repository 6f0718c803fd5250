//! An AQM's control law apart from its queue, for a model that has amounts and no packets.

use super::cobalt::Cobalt;
use super::{Line, QueueKind, Time, codel, pie};
use crate::settings::Tuning;
use crate::units::Span;

/// That of one lane. Every AQM that drops by a probability is taken for PIE, at its own target.
#[derive(Debug)]
pub struct ControlLaw(Law);

#[derive(Debug)]
enum Law {
    Codel(codel::Control, codel::Parameters),
    Cobalt(Cobalt, Tuning),
    Pie(pie::Control),
}

impl ControlLaw {
    /// Absent if the queue drops only when it is full.
    pub fn of(line: &Line) -> Option<Self> {
        let target = line.delay_target()?;
        Some(Self(match line.queue {
            QueueKind::Cake => Law::Cobalt(Cobalt::default(), line.cake.tuning(line.rate)),
            queue if queue.is_proportional() => Law::Pie(pie::Control::new(target, &line.aqm)),
            _ => Law::Codel(codel::Control::default(), codel::Parameters::new(&line.aqm, false)),
        }))
    }

    /// Whether it acts on packets as they arrive, and not as they leave.
    pub fn acts_on_arrival(&self) -> bool {
        matches!(self.0, Law::Pie(_))
    }

    pub fn handle_overflow(&mut self, now: Time) {
        if let Law::Cobalt(cobalt, tuning) = &mut self.0 {
            cobalt.handle_overflow(now, tuning);
        }
    }

    /// How many it drops or marks of the `packets` that have left since the last call, after this
    /// `wait`.
    pub fn signals(&mut self, now: Time, wait: Span, packets: f64) -> f64 {
        let count = |signals: &mut dyn FnMut() -> bool| {
            (0..packets.ceil().max(1.0) as u64).take_while(|_| signals()).count() as f64
        };
        match &mut self.0 {
            Law::Codel(control, parameters) => {
                count(&mut || control.signals(now, wait, parameters))
            }
            Law::Cobalt(cobalt, tuning) => {
                if wait == Span::ZERO {
                    cobalt.ease_blue(now, tuning);
                }
                packets * cobalt.drop_probability
                    + count(&mut || cobalt.signals(now, wait > tuning.tolerated_wait(), tuning))
            }
            Law::Pie(control) => {
                control.catch_up(now);
                control.qdelay = wait;
                packets * control.drop_prob().map_or(0.0, pie::dropped_share)
            }
        }
    }
}
