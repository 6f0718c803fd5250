//! What a line may carry beside the load, with no sign of it in the load's direction.

use linelab_diagnosis::thresholds::TURN_S;

use super::context::Context;
use super::leg::Leg;
use super::reading::Level;

/// An ACK for each segment takes two ATM cells for 32, and less under any other framing.
const MAX_ACK_SHARE: f64 = 1.0 / 16.0;
/// A probe may or may not fit a grant of less, so that its delay ranges over two periods.
const SMALL_GRANT_BYTES: f64 = 200.0;

/// The most that others' ACKs and a PON's fragments may take together.
pub fn unseen_bps(leg: &Leg, reverse_bps: Option<f64>, context: &Context) -> f64 {
    others_acks_bps(leg, reverse_bps, context) + fragments_bps(leg, context)
}

/// They are too small and even to leave holes.
pub fn others_acks_bps(leg: &Leg, reverse_bps: Option<f64>, context: &Context) -> f64 {
    let back = leg.direction.reverse();
    let bps = reverse_bps.unwrap_or(context.contract_bps(back).map_or(0.0, |it| it[0]));
    let packet_s = 8.0 * f64::from(leg.packet_bytes) / bps;
    // UDP draws no ACKs, so a queue on its way back is others'. They may have begun late.
    let mut queueings = leg.overload.iter().chain(&leg.check).filter_map(|it| it.final_queueing);
    let is_queued = queueings.any(|it| it.reverse_s > TURN_S + 2.0 * packet_s);
    if is_queued || context.was_busy(back, packet_s) { MAX_ACK_SHARE * bps } else { 0.0 }
}

/// XGEM's header of 8 B, once in each grant (G.987.3 §9.3).
pub fn fragments_bps(leg: &Leg, context: &Context) -> f64 {
    let Some(level) = Level::of(leg, context) else { return 0.0 };
    level.idle_grant_s().map_or(0.0, |spread_s| {
        let periods = if spread_s * level.bps / 8.0 < 2.0 * SMALL_GRANT_BYTES { 2.0 } else { 1.0 };
        64.0 / (spread_s / periods).max(125e-6)
    })
}
