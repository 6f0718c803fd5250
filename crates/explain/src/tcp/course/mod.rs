//! A connection from its SYN until it has settled: slow start, how that ends, and the climb after it.
//!
//! On a fast, long path the climb takes longer than most transfers, and so decides their goodput.

mod new_reno;
mod overshoot;
mod progress;
mod slow_start;

use super::limits::{Connection, Limits};

use progress::Progress;

const MAX_STEPS: usize = 2000;
/// A transfer that ends within so many rounds is followed to its end.
const LAST_ROUNDS: f64 = 20.0;

/// The segments that have arrived in order, over the time since the SYN.
pub struct Course {
    /// Straight between these, and at the `steady` rate after the last, but for the `stalls`.
    points: Vec<(f64, f64)>,
    steady: f64,
    stalls: Vec<Stall>,
}

/// Nothing beyond a hole counts until that is repaired.
struct Stall {
    /// The first hole, and the segments from there to the last.
    place: f64,
    span: f64,
    /// When the first should have arrived, when it does, and how much later the last does.
    from: f64,
    until: f64,
    later: f64,
}

impl Course {
    /// Follows it as far as `horizon` or `size`, if it does not settle first.
    pub fn of(connection: &Connection, limits: &Limits, idle_rtt: f64, until: (f64, f64)) -> Self {
        let (steady, (horizon, size)) = (connection.steady(limits), until);
        let mut progress = Progress::new(connection, limits, idle_rtt);
        for _ in 0..MAX_STEPS {
            let is_ending = size - progress.sent < LAST_ROUNDS * steady * progress.rtt;
            let is_over = progress.time >= horizon || progress.sent >= size || steady == 0.0;
            if is_over || !is_ending && progress.has_settled(steady) {
                break;
            }
            progress.step();
        }
        Self { points: progress.points, steady, stalls: progress.stalls }
    }

    /// The mean window between two ages, if it grows through all that time without a loss.
    pub fn climbing_window(
        connection: &Connection,
        limits: &Limits,
        idle_rtt: f64,
        [from, to]: [f64; 2],
    ) -> Option<f64> {
        let (mut progress, mut sum) = (Progress::new(connection, limits, idle_rtt), 0.0);
        for _ in 0..MAX_STEPS {
            let (start, window) = (progress.time, progress.window.size);
            progress.step();
            if progress.window.size < window {
                return None;
            }
            sum += window.min(limits.window) * (progress.time.min(to) - start.max(from)).max(0.0);
            if progress.time >= to {
                return (to > from).then(|| sum / (to - from));
            }
        }
        None
    }

    pub fn segments_by(&self, time: f64) -> f64 {
        let waiting =
            self.stalls.iter().filter(|it| (it.from..it.until + it.later).contains(&time));
        let repaired = |it: &Stall| it.place + it.span * ((time - it.until) / it.later).max(0.0);
        let arrived = interpolate(self.points.iter().copied(), time, self.steady);
        waiting.map(repaired).fold(arrived, f64::min)
    }

    pub fn time_for(&self, segments: f64) -> f64 {
        let before = self.stalls.iter().filter(|it| it.place < segments);
        let repaired =
            |it: &Stall| it.until + it.later * ((segments - it.place) / it.span).min(1.0);
        let points = self.points.iter().map(|&(time, segments)| (segments, time));
        before.map(repaired).fold(interpolate(points, segments, 1.0 / self.steady), f64::max)
    }
}

/// Level before the first point, and with `slope` after the last.
fn interpolate(points: impl Iterator<Item = (f64, f64)>, at: f64, slope: f64) -> f64 {
    let mut last = None;
    for (x, y) in points {
        if x >= at {
            return last.map_or(y, |(x0, y0)| y0 + (y - y0) * (at - x0) / (x - x0));
        }
        last = Some((x, y));
    }
    last.map_or(0.0, |(x, y)| y + (at - x) * slope)
}
