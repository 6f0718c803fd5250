//! COBALT, which manages each of CAKE's lanes: CoDel for flows that respond to a signal, and BLUE
//! (Feng and others, 2002) for those that do not.

use super::Time;
use crate::settings::Tuning;
use crate::units::Span;

const BLUE_INCREMENT: f64 = 1.0 / 256.0;
const BLUE_DECREMENT: f64 = 1.0 / 4096.0;
pub const BLUE_STEPS: [f64; 2] = [BLUE_INCREMENT, BLUE_DECREMENT];

#[derive(Clone, Copy, Debug, Default)]
pub struct Cobalt {
    /// CoDel's count, which sets the pace of signals.
    count: u32,
    above_target: bool,
    /// When `count` next rises, with a signal, or falls.
    next_step: Time,
    /// BLUE's.
    pub drop_probability: f64,
    /// Until then BLUE's probability stays as it is.
    frozen_until: Time,
}

impl Cobalt {
    /// Whether CoDel signals with the packet that leaves now.
    pub fn signals(&mut self, now: Time, above_target: bool, tuning: &Tuning) -> bool {
        // Where RFC 8289 keeps or forgets the count, this runs its ramp backwards.
        while !self.above_target && self.count > 0 && now >= self.next_step {
            self.count -= 1;
            self.next_step += self.spacing(tuning);
        }
        if above_target && !self.above_target {
            self.count = self.count.max(1);
            self.next_step = now + self.spacing(tuning);
        }
        self.above_target = above_target;
        let due = above_target && now >= self.next_step;
        if due {
            self.count = self.count.saturating_add(1);
            self.next_step += self.spacing(tuning);
        }
        due
    }

    pub fn handle_overflow(&mut self, now: Time, tuning: &Tuning) {
        self.adjust_blue(now, BLUE_INCREMENT, tuning);
    }

    pub fn handle_empty(&mut self, now: Time, tuning: &Tuning) {
        self.above_target = false;
        self.ease_blue(now, tuning);
    }

    pub fn ease_blue(&mut self, now: Time, tuning: &Tuning) {
        if self.drop_probability > 0.0 {
            self.adjust_blue(now, -BLUE_DECREMENT, tuning);
        }
    }

    fn adjust_blue(&mut self, now: Time, step: f64, tuning: &Tuning) {
        if now >= self.frozen_until {
            self.drop_probability = (self.drop_probability + step).clamp(0.0, 1.0);
            self.frozen_until = now + tuning.target;
        }
    }

    fn spacing(&self, tuning: &Tuning) -> Span {
        tuning.interval.scaled(1.0 / f64::from(self.count.max(1)).sqrt())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Cake;
    use crate::units::Rate;

    #[test]
    fn blue_moves_by_its_steps_at_most_once_per_target() {
        let (mut cobalt, tuning) = (Cobalt::default(), Cake::default().tuning(Rate::mbps(100)));
        let at = |millis| Time::ZERO + Span::millis(millis);
        (0..50).for_each(|millis| cobalt.handle_overflow(at(millis), &tuning));
        assert_eq!(cobalt.drop_probability, 10.0 / 256.0);
        (50..130).for_each(|millis| cobalt.handle_empty(at(millis), &tuning));
        assert_eq!(cobalt.drop_probability, 10.0 / 256.0 - 16.0 / 4096.0);
    }

    /// Five signals leave a count of 6, whose next step is due at 364 ms. It falls to 5 then, and
    /// to 4, 3, 2 and 1 at 409, 459, 517 and 587 ms.
    #[test]
    fn the_count_falls_by_the_law_by_which_it_rose() {
        let tuning = Cake::default().tuning(Rate::mbps(100));
        for (calm_until, wait) in [(340, 41), (420, 50), (530, 71), (2000, 100)] {
            let mut cobalt = Cobalt::default();
            let signals: Vec<u64> = (0..3000)
                .filter(|&millis| {
                    let above = !(330..calm_until).contains(&millis);
                    cobalt.signals(Time::ZERO + Span::millis(millis), above, &tuning)
                })
                .collect();
            assert_eq!(signals[..6], [100, 171, 229, 279, 324, calm_until + wait]);
        }
    }
}
