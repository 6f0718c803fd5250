//! A flow in chunks, as sums over its transfer, or over one round of its chunks if it has no end.

use linelab_model::application::Rest;
use linelab_model::config::Flow;

use super::source::repeats;

#[derive(Clone, Copy, Default)]
pub struct Chunking {
    pub bytes: f64,
    /// The chunks whose arrival the sender waits for, and their bytes.
    pub awaited: f64,
    pub awaited_bytes: f64,
    /// The pauses after those, and the periods of the others.
    pub pause_s: f64,
    pub period_s: f64,
}

impl Chunking {
    pub fn of(flow: &Flow) -> Option<Self> {
        let chunks = flow.application.program().chunks()?;
        if repeats(flow) {
            return None;
        }
        let round: f64 = chunks.iter().map(|it| it.size.0 as f64).sum();
        let size = flow.size().map(|size| size.0 as f64);
        // The rest after a transfer's last chunk is not taken.
        let rested = size.map_or(round, |size| size - 1.0);
        let mut sums = Self { bytes: size.unwrap_or(round), ..Self::default() };
        let (mut end, mut last) = (0.0, sums.bytes);
        for chunk in chunks {
            let bytes = chunk.size.0 as f64;
            end += bytes;
            let times = (rested / round).floor() + f64::from(end <= rested % round);
            last -= times * bytes;
            match chunk.then {
                Rest::Period(period) => sums.period_s += times * period.as_secs(),
                Rest::Pause(pause) => {
                    sums.pause_s += times * pause.as_secs();
                    sums.awaited += times;
                    sums.awaited_bytes += times * bytes;
                }
            }
        }
        sums.awaited += f64::from(last > 0.0);
        sums.awaited_bytes += last;
        Some(sums)
    }

    /// From the first write to the last arrival or rest. `chunk_time` is given a chunk's bytes.
    pub fn time(&self, chunk_time: impl Fn(f64) -> f64) -> f64 {
        let each = (self.awaited > 0.0).then(|| chunk_time(self.awaited_bytes / self.awaited));
        self.pause_s + self.period_s + self.awaited * each.unwrap_or_default()
    }

    /// The goodput with a line to itself, and no ramp.
    pub fn offered_bps(&self, line_bps: f64, rtt: f64) -> f64 {
        8.0 * self.bytes / self.time(|bytes| 8.0 * bytes / line_bps + rtt / 2.0)
    }
}
