//! What random loss costs BBR version 3 (draft-ietf-ccwg-bbr). In all else it is taken for version 1.

/// A probe ends at the first round that loses more than this share.
const LOSS_THRESHOLD: f64 = 0.02;
/// It cruises this far below its long-term bound, and paces this far below its estimate.
const HEADROOM: f64 = 0.15;
const PACING_MARGIN: f64 = 0.01;
/// It probes after 2 to 3 s, or after as many rounds as its window has segments, up to 63.
const PROBE_WAIT: f64 = 2.5;
const MAX_ROUNDS: f64 = 63.0;

/// Beyond the threshold only a round without loss raises the bound. It settles where half have none.
pub fn rate_under_loss(loss: f64, rtt: f64) -> f64 {
    match loss < LOSS_THRESHOLD {
        true => f64::INFINITY,
        false => (1.0 - HEADROOM) * std::f64::consts::LN_2 / loss / rtt,
    }
}

/// The share of `rate` that it keeps. Until the next probe, each round with a loss lowers its pace to
/// what that round delivered.
pub fn share_under_loss(loss: f64, rate: f64, rtt: f64) -> f64 {
    let window = rate * rtt;
    let rounds = window.min(MAX_ROUNDS).min(PROBE_WAIT / rtt);
    let decay = rounds * -libm::expm1(-loss * window) * (loss + PACING_MARGIN);
    if decay > 0.0 { -libm::expm1(-decay) / decay } else { 1.0 }
}
