//! The deadlines of the ports within one period.

use crate::units::Time;

/// Bursts follow each other in the order of their ports, so the lowest port is also the earliest.
pub struct Turns {
    times: Vec<Time>,
    /// A bit for each port that has a deadline.
    pending: Vec<u64>,
    /// The lowest of those, or else the number of ports.
    first: usize,
}

impl Turns {
    pub fn new(ports: usize) -> Self {
        let mut pending = vec![0; ports / 64 + 1];
        // One more port, which is never due, ends every search.
        pending[ports / 64] = 1 << (ports % 64);
        Self { times: vec![Time::NEVER; ports + 1], pending, first: ports }
    }

    #[inline]
    pub fn first(&self) -> (Time, usize) {
        (self.times[self.first], self.first)
    }

    #[inline(always)]
    pub fn set(&mut self, port: usize, time: Time) {
        let (mut word, bit) = (port / 64, 1 << (port % 64));
        self.times[port] = time;
        if time != Time::NEVER {
            if port != self.first {
                self.pending[word] |= bit;
                self.first = self.first.min(port);
            }
            return;
        }
        self.pending[word] &= !bit;
        if port == self.first {
            while self.pending[word] == 0 {
                word += 1;
            }
            self.first = 64 * word + self.pending[word].trailing_zeros() as usize;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn the_first_is_the_lowest_port_that_has_a_deadline() {
        let mut random = Random::new(1, "turns");
        for ports in [1, 63, 64, 200] {
            let (mut turns, mut times) = (Turns::new(ports), vec![Time::NEVER; ports]);
            for _ in 0..5000 {
                let port = (random.uniform() * ports as f64) as usize;
                times[port] = if random.chance(0.98) { Time::NEVER } else { Time(port as u64) };
                turns.set(port, times[port]);
                assert_eq!(Some(&turns.first().0), times.iter().min());
            }
        }
    }
}
