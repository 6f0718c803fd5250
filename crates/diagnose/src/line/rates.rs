//! What a line carried from one period to the next, in IP bits.

use linelab_diagnosis::Boost;
use linelab_diagnosis::thresholds::{TURN_S, VARIES};

use super::group::Group;
use super::periods::Course;
use super::statistics::{quantile, weighted_quantile};

/// A queue that stands for fewer periods may be a host's hiccup.
const MIN_BACKLOGGED: usize = 3;
/// In so many periods with a queue, a rate that moves by this factor is not the line's alone.
const MIN_VARYING: usize = 8;
const WANDER: f64 = 1.1;
/// A rate that falls by this factor, and stays there, was a boost.
const FALL: f64 = 1.15;
/// A rate over so many bytes is not moved by a few packets more or less.
const MIN_RUN_BYTES: f64 = 150_000.0;
/// So many segments keep a line busy whatever the ACKs do.
const DEEP_SEGMENTS: f64 = 3.0;

pub struct Rates(Vec<Rate>);

struct Rate {
    bps: f64,
    /// The transfer's own.
    bytes: f64,
    has_pause: bool,
    is_backlogged: bool,
    is_deep: bool,
    acks_wait: bool,
}

impl Rates {
    pub fn of(transfers: &[(Group, Course)], noise_s: f64, least_queue_bytes: f64) -> Self {
        let mut rates = Vec::new();
        for (group, course) in transfers {
            let flow = group.largest();
            let (segment, rtt_s) = (f64::from(flow.segment_bytes), flow.rtt_min_s.unwrap_or(0.0));
            let framed = flow.ip_bytes(flow.segment_bytes) / segment;
            // The first and the last period may be partly empty.
            let inner = course.periods.iter().skip(1).take(course.periods.len().saturating_sub(2));
            rates.extend(inner.map(|it| Rate {
                bps: 8.0 * framed * (it.bytes + it.rival_bytes) / it.seconds,
                bytes: it.bytes,
                has_pause: it.idle_s > 0.0,
                is_backlogged: it.is_backlogged(rtt_s, noise_s, least_queue_bytes),
                is_deep: it.is_backlogged(rtt_s, noise_s.max(TURN_S), DEEP_SEGMENTS * segment)
                    && it.ack_wait_s < it.least_wait_s,
                acks_wait: it.ack_wait_s > Some(rtt_s.max(2.0 * TURN_S)),
            }));
        }
        Self(rates)
    }

    /// Most bytes came at no more than this.
    pub fn usual_bps(&self) -> Option<f64> {
        weighted_quantile(&mut self.0.iter().map(|it| (it.bps, it.bytes)).collect::<Vec<_>>(), 0.7)
    }

    /// What passed while a queue stood.
    pub fn standing_bps(&self) -> Option<f64> {
        let backlogged = self.0.iter().filter(|it| it.is_backlogged);
        let mut rates: Vec<_> = backlogged.map(|it| (it.bps, it.bytes)).collect();
        weighted_quantile(&mut rates, 0.6).filter(|_| rates.len() >= MIN_BACKLOGGED)
    }

    pub fn are_mostly_backlogged(&self) -> bool {
        2 * self.0.iter().filter(|it| it.is_backlogged).count() > self.0.len()
    }

    pub fn do_acks_ever_wait(&self) -> bool {
        self.0.iter().any(|it| it.acks_wait)
    }

    pub fn are_acks_clear(&self) -> bool {
        10 * self.0.iter().filter(|it| it.acks_wait).count() <= self.0.len()
    }

    /// The least and the most that passed while a queue stood, if they differ.
    pub fn range_bps(&self) -> Option<[f64; 2]> {
        // A repair moves bytes from one period to the next, so they count in runs.
        let deep: Vec<f64> = self.0.iter().filter(|it| it.is_deep).map(|it| it.bps).collect();
        let each_bytes = self.0.iter().map(|it| it.bytes).sum::<f64>() / self.0.len() as f64;
        let run = ((MIN_RUN_BYTES / each_bytes).ceil() as usize).clamp(2, (deep.len() / 4).max(2));
        let mut rates: Vec<f64> =
            deep.windows(run).map(|it| it.iter().sum::<f64>() / run as f64).collect();
        let (least, most) = (quantile(&mut rates, 0.2)?, quantile(&mut rates, 0.8)?);
        // ACKs that stall and then come in a rush move the rate too.
        (self.are_acks_clear() && deep.len() >= MIN_VARYING && most > WANDER * least)
            .then_some([least, most])
    }

    /// Those rates, if they fell once and stayed there.
    pub fn boost(&self) -> Option<Boost> {
        let deep: Vec<&Rate> = self.0.iter().filter(|it| it.is_deep).collect();
        let middle =
            |of: &[&Rate]| quantile(&mut of.iter().map(|it| it.bps).collect::<Vec<_>>(), 0.5);
        let sustained_bps = middle(&deep[deep.len().checked_sub(MIN_VARYING)?..])?;
        let fall = deep.iter().rposition(|it| it.bps > FALL * sustained_bps)?;
        let (early, late) = deep.split_at(fall + 1);
        let peak_bps = middle(early)?;
        let keep_to = |of: &[&Rate], bps: f64| {
            5 * of.iter().filter(|it| (it.bps / bps - 1.0).abs() < VARIES).count() >= 4 * of.len()
        };
        let is_step = peak_bps > FALL * sustained_bps
            && early.len() >= MIN_BACKLOGGED
            && late.len() >= MIN_VARYING
            && keep_to(early, peak_bps)
            && keep_to(late, sustained_bps);
        is_step.then_some(Boost { peak_bps, sustained_bps, bytes: None, lasts_s: None })
    }

    /// Whether it keeps to one rate, as a full line does and a sawtooth does not.
    pub fn is_level(&self) -> bool {
        let mut rates: Vec<f64> =
            self.0.iter().filter(|it| !it.has_pause).map(|it| it.bps).collect();
        let [low, high] = [0.4, 0.8].map(|share| quantile(&mut rates, share));
        low.zip(high).is_some_and(|(low, high)| low >= (1.0 - VARIES) * high)
    }
}
