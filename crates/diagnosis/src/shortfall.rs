//! What may keep a TCP transfer from a rate that is open to it: slow ACKs, drops, a busy host.

use crate::limits::{self, Limit};
use crate::thresholds::{ACKS_FILL, ACKS_WAIT, BUSY_HOST, ENOUGH, NEARLY_ENOUGH};
use crate::transfer::Transfer;
use crate::{Confidence, Finding, Hop, Sign};

/// The formula for the rate under random loss is good to about this factor.
const LOSS_FORMULA_ERROR: f64 = 2.0;
/// Later ACKs stand in for lost ones, until this share is lost.
const HARMFUL_ACK_LOSS: f64 = 0.1;
/// Backing off by half leaves a line with no buffer this busy. Less than that takes bursts.
const SAWTOOTH_FLOOR: f64 = 0.75;
/// What a sender with offload lets go at once.
const BURST_BYTES: f64 = 65_536.0;

/// The likeliest first. A full ACK path also exhausts the window and makes bursts, so it leads.
pub fn suspects(transfer: &Transfer, open_bps: f64) -> Vec<Finding> {
    let evidence = transfer.evidence;
    let loss = random_loss(transfer).filter(|it| it.alone_bps < LOSS_FORMULA_ERROR * open_bps);
    let loss = loss.map(|it| it.finding);
    let (sure_loss, other_loss) = if loss_explains(transfer) { (loss, None) } else { (None, loss) };
    let windows = limits::window_findings(transfer).into_iter();
    let windows = windows.filter(|it| limits::is_held(transfer, it.0) && !acks_are_slow(transfer));
    let host = evidence.busy_host.as_ref().filter(|it| it.1 > BUSY_HOST).map(|(host, _)| {
        let sign = Sign::Host { at_least_bps: Some(transfer.goodput_bps) };
        Finding::new(sign, Some(host), Confidence::Likely)
    });
    let mut dropping: Vec<&Hop> = evidence.path.iter().filter(|hop| hop.drops()).collect();
    dropping.sort_by(|a, b| b.dropped.unwrap_or(0.0).total_cmp(&a.dropped.unwrap_or(0.0)));

    let mut suspects: Vec<Finding> = (evidence.return_path.iter())
        .filter_map(|hop| slow_acks(transfer, hop))
        .chain(windows.map(|it| it.1))
        .chain(host)
        .chain(sure_loss)
        .chain(dropping.into_iter().filter_map(|hop| too_small(transfer, hop, open_bps)))
        .chain(other_loss)
        .chain(evidence.return_path.iter().filter_map(lost_acks))
        .collect();
    let nearly_fills = transfer.goodput_bps >= NEARLY_ENOUGH * transfer.line_bps;
    // Behind rivals, or between short transfers, a window also grows without a loss.
    let is_free = open_bps >= NEARLY_ENOUGH * transfer.line_bps && evidence.offered_bps.is_none();
    if suspects.is_empty() && evidence.still_ramping == Some(true) && !nearly_fills && is_free {
        suspects.push(transfer.slow_start(Confidence::Likely));
    }
    if suspects.len() > 1 || is_close(transfer, open_bps) {
        suspects.iter_mut().for_each(|it| it.confidence = Confidence::Possible);
    }
    suspects
}

fn is_close(transfer: &Transfer, open_bps: f64) -> bool {
    transfer.goodput_bps >= NEARLY_ENOUGH * transfer.after_ramp(open_bps)
}

pub fn acks_are_slow(transfer: &Transfer) -> bool {
    transfer.evidence.return_path.iter().any(|hop| slow_acks(transfer, hop).is_some())
}

fn slow_acks(transfer: &Transfer, hop: &Hop) -> Option<Finding> {
    let rtt_s = transfer.evidence.rtt_loaded_s();
    let wait_s = hop.wait_s.filter(|&wait_s| rtt_s.is_some_and(|it| wait_s >= ACKS_WAIT * it));
    let is_full = hop.utilization.is_some_and(|share| share >= ENOUGH);
    let loses = hop.dropped.is_some_and(|share| share >= HARMFUL_ACK_LOSS);
    let acks = hop.ack_utilization.unwrap_or(0.0);
    // Where the rest of the load is unseen, a quarter is much: framing can double an ACK.
    let are_most = acks >= hop.utilization.unwrap_or(0.5) / 2.0;
    // A fair queue gives them half of a full link, and no more.
    let are_capped = is_full && acks >= ACKS_FILL / 2.0;
    let sign = if acks >= ACKS_FILL || are_capped || (wait_s.is_some() || loses) && are_most {
        Sign::AcksFill { share: hop.ack_utilization, needed_bps: None }
    } else if hop.is_policer() && loses {
        Sign::AcksFill { share: None, needed_bps: None }
    } else {
        Sign::AcksWait { wait_s: wait_s? }
    };
    Some(Finding::new(sign, hop.place.as_ref(), Confidence::Likely))
}

fn lost_acks(hop: &Hop) -> Option<Finding> {
    let share = hop.random_loss.filter(|&share| share >= HARMFUL_ACK_LOSS)?;
    Some(Finding::new(Sign::Loss { share }, hop.place.as_ref(), Confidence::Likely))
}

/// What random loss leaves Reno (Mathis et al., 1997) or CUBIC (RFC 9438 §5.1), whichever is more.
pub fn loss_bound_bps(share: f64, rtt_s: f64, segment_bytes: f64) -> f64 {
    let segments = (1.5 / share).sqrt().max(1.054 * libm::pow(rtt_s / share, 0.75));
    8.0 * segment_bytes * segments * (1.0 - share) / rtt_s
}

fn random_loss(transfer: &Transfer) -> Option<Limit> {
    let evidence = transfer.evidence;
    let lossy = evidence.path.iter().filter_map(|hop| Some((hop, hop.random_loss?)));
    let (hop, share) = lossy.filter(|it| it.1 > 0.0).max_by(|a, b| a.1.total_cmp(&b.1))?;
    let (rtt_s, segment_bytes) = evidence.rtt_idle_s.zip(evidence.segment_bytes)?;
    let bps = evidence.connections() * loss_bound_bps(share, rtt_s, segment_bytes);
    Some(Limit::new(Sign::Loss { share }, hop, bps, f64::INFINITY))
}

/// Loss beside limits that account for the goodput. A flow well above the formula does not back off.
pub fn loss_limit(transfer: &Transfer) -> Option<Limit> {
    let limit = random_loss(transfer)?;
    (transfer.goodput_bps <= LOSS_FORMULA_ERROR * limit.alone_bps)
        .then(|| Limit { alone_bps: limit.alone_bps.max(transfer.goodput_bps), ..limit })
}

pub fn loss_explains(transfer: &Transfer) -> bool {
    random_loss(transfer)
        .is_some_and(|it| it.alone_bps <= LOSS_FORMULA_ERROR * transfer.goodput_bps)
}

/// The buffer or bucket of a hop that drops, unless it holds what the round trip needs.
fn too_small(transfer: &Transfer, hop: &Hop, open_bps: f64) -> Option<Finding> {
    let (bytes, loss) = (hop.buffer_bytes, transfer.evidence.loss);
    let rate_bps = hop.capacity_bps.map_or(transfer.line_bps, |bps| bps.min(transfer.line_bps));
    let pipe_bytes = transfer.pipe_bytes(rate_bps);
    let needed_bytes = pipe_bytes.filter(|&pipe| bytes.is_none_or(|bytes| pipe > bytes));
    let is_ample = bytes
        .zip(transfer.pipe_bytes(open_bps))
        .is_some_and(|(bytes, pipe)| bytes >= pipe.max(BURST_BYTES));
    let sign = if hop.is_policer() {
        Sign::SmallBucket { bytes, needed_bytes, loss }
    } else if is_ample && transfer.evidence.still_ramping != Some(false) {
        return None;
    } else if (is_ample || hop.is_managed == Some(true)) && is_close(transfer, open_bps) {
        // A little goodput is the price of a short queue.
        return None;
    } else if hop.is_managed == Some(true) && bytes.is_none() {
        Sign::SmallBuffer { bytes, needed_bytes: None, loss }
    } else if needed_bytes.is_some() && transfer.goodput_bps >= SAWTOOTH_FLOOR * ENOUGH * open_bps {
        Sign::SmallBuffer { bytes, needed_bytes, loss }
    } else {
        Sign::Bursts { bytes, from_bps: hop.feed_bps, loss }
    };
    let confidence = if is_ample { Confidence::Possible } else { Confidence::Likely };
    Some(Finding::new(sign, hop.place.as_ref(), confidence))
}
