//! The causes of a transfer whose packets were captured.
//!
//! A trace shows what held the sender at each moment, so its time is split among the causes. Those
//! that cost enough goodput are named, by the time that they took.

mod findings;
mod held;
mod whole;

pub use findings::{findings, time_shares};
pub use held::period_causes;

use crate::thresholds::{CLEAR_GAIN, MTU, NEARLY_ENOUGH};
use crate::{Boost, Dropper, Drops, Evidence, FittedBucket};

/// A queue stands if it never falls below this part of the idle round trip.
const STANDING: f64 = 0.1;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    pub periods: Vec<Period>,
    pub drops: Option<Drops>,
    /// The first period is the transfer's first.
    pub has_start: bool,
    /// It is one short connection after another.
    pub is_series: bool,
    /// The receiver opens its window by half or more as a connection goes on.
    pub window_grows: bool,
    /// The line's rate was seen to hold packets back. Otherwise it is only the most that passed.
    pub is_line_proven: bool,
    /// A shorter wait is not known to be a queue's.
    pub noise_s: f64,
    /// A smaller queue is a burst's own.
    pub least_queue_bytes: f64,
    /// The line keeps carrying one rate, as it does when it is full, and not under a sawtooth.
    pub is_level: bool,
    /// Packets come one by one at that rate, and not in faster bunches.
    pub is_even: bool,
    /// It was taken where a download arrives, so any turns of a last hop would show in it.
    pub is_at_home_end: bool,
    /// The least and the most that passed while a queue stood, if they differ. In IP bits.
    pub range_bps: Option<[f64; 2]>,
    /// The queue that drops the packets holds hardly any of them.
    pub is_behind_others: bool,
    /// The same, if it fell once and stayed there.
    pub boost: Option<Boost>,
    /// Absent unless the sender keeps running out of data. Then, whether more comes without an ACK.
    pub runs_out: Option<bool>,
}

/// A few round trips of a transfer.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Period {
    pub seconds: f64,
    /// Of those, the sender had nothing to send, and the receiver had closed its window.
    pub idle_s: f64,
    pub stalled_s: f64,
    /// The payload that passed: the transfer's, and that of the line's other traffic.
    pub bytes: f64,
    pub rival_bytes: f64,
    /// The most of one connection, and the most as a share of the receive window.
    pub flight_bytes: Option<f64>,
    pub window_use: Option<f64>,
    /// In queues: the data's least, and the ACKs' mean.
    pub least_wait_s: Option<f64>,
    pub ack_wait_s: Option<f64>,
    /// A packet was lost or marked.
    pub has_loss: bool,
}

/// The flights of a sender that is out of buffer stay this close: a few percent, or a segment.
fn slack(flight_bytes: f64) -> f64 {
    (0.04 * flight_bytes).max(MTU)
}

impl Period {
    pub fn busy_s(&self) -> f64 {
        (self.seconds - self.idle_s - self.stalled_s).max(0.0)
    }

    /// What rivals took beyond the share at which they begin to matter.
    fn rivals_surplus(&self) -> f64 {
        self.rival_bytes - (CLEAR_GAIN - 1.0) * self.bytes
    }

    /// Whether the bottleneck was never idle, so that what passed is all that it gave.
    pub fn is_backlogged(&self, rtt_idle_s: f64, noise_s: f64, least_bytes: f64) -> bool {
        let least_s = least_bytes * self.seconds / (self.bytes + self.rival_bytes);
        self.busy_s() >= self.seconds
            && self
                .least_wait_s
                .is_some_and(|it| it > noise_s.max(STANDING * rtt_idle_s).max(least_s))
    }
}

impl Trace {
    /// What keeps a full line at one rate, with no bucket to be seen, is its queue's manager.
    fn dropper(&self, evidence: &Evidence) -> Option<Dropper> {
        let (drops, line_bps) = (self.drops?, evidence.line_bps.filter(|_| self.is_line_proven));
        let is_full =
            evidence.goodput_bps.zip(line_bps).is_some_and(|(it, bps)| it >= NEARLY_ENOUGH * bps);
        // Where single packets' waits are not known, the round trip may still show the bucket's.
        let delays = |it: FittedBucket| {
            drops.wait_s.is_none() && evidence.added_delay_s > Some(4.0 * it.bytes / it.rate_bps)
        };
        match drops.dropper()? {
            Dropper::Policer if drops.fitting_bucket().map_or(is_full, delays) => {
                Some(Dropper::Queue)
            }
            dropper => Some(dropper),
        }
    }

    fn payload_share(&self, evidence: &Evidence) -> f64 {
        const HEADER_BYTES: f64 = 52.0;
        evidence.segment_bytes.map_or(1.0, |bytes| bytes / (bytes + HEADER_BYTES))
    }

    /// Whether no flight went much beyond this one, as a congestion window's probing would.
    fn keeps_under(&self, bytes: f64) -> bool {
        self.periods.iter().all(|it| it.flight_bytes <= Some(bytes + 2.0 * slack(bytes)))
    }

    /// The flight at which the sender keeps stopping, if there is one.
    pub fn flight_ceiling(&self) -> Option<f64> {
        let busy = self.periods.iter().filter(|it| it.idle_s == 0.0);
        let flights: Vec<f64> = busy.filter_map(|it| it.flight_bytes).collect();
        let mut sorted = flights.clone();
        sorted.sort_by(f64::total_cmp);
        let high = *sorted.get(flights.len() * 4 / 5)?;
        let level: Vec<f64> =
            flights.iter().copied().filter(|it| (it - high).abs() <= slack(high)).collect();
        // A congestion window creeps through such a band, and may end the capture inside it.
        let rises = level.windows(2).filter(|it| it[1] > it[0]).count();
        let creeps = 5 * rises > 4 * level.len();
        (level.len() >= 4 && 5 * level.len() >= 2 * flights.len() && !creeps).then_some(high)
    }
}
