//! BBR version 1, alone and beside senders that back off.

use linelab_model::tcp::TcpConfig;

use super::control;
use crate::root;

/// It drains the path for 200 ms in every 10 s, to see its least RTT.
const MIN_RTT_LIFETIME: f64 = 10.0;
const DRAIN_TIME: f64 = 0.2;
/// It probes at 5/4 of its estimate for one round in eight.
pub const PROBE_GAIN: f64 = 1.25;
pub const CYCLE_ROUNDS: f64 = 8.0;
/// So the estimate decays once a fifth is lost.
pub const LOSS_TOLERANCE: f64 = 1.0 - 1.0 / PROBE_GAIN;
/// Its window is twice the pipe, and at least four segments.
pub const WINDOW_GAIN: f64 = 2.0;
pub const MIN_WINDOW: f64 = 4.0;
/// Start-up paces at 2/ln 2 times its estimate.
pub const STARTUP_GAIN: f64 = 2.0 / std::f64::consts::LN_2;
/// It adds room for ACKs that come in bunches, up to this time.
pub const MAX_AGGREGATION: f64 = 0.1;

pub fn is_used(tcp: &TcpConfig) -> bool {
    tcp.congestion.is_bbr()
}

/// The share of the time that the sender tries to fill the path. Its flight takes an `rtt` to fall.
pub fn duty(tcp: &TcpConfig, rtt: f64) -> f64 {
    let drain = DRAIN_TIME.max(rtt) + rtt;
    if is_used(tcp) { MIN_RTT_LIFETIME / (MIN_RTT_LIFETIME + drain) } else { 1.0 }
}

/// What its window has beyond twice the pipe: three bursts.
pub fn headroom(tcp: &TcpConfig, rate: f64) -> f64 {
    3.0 * control::burst(tcp, rate)
}

/// The share of the time between two ages in which it has measured its least RTT again.
pub fn share_after_first_drain([from, to]: [f64; 2]) -> f64 {
    let before = (MIN_RTT_LIFETIME - from).max(0.0);
    if before == 0.0 { 1.0 } else { (1.0 - before / (to - from)).max(0.0) }
}

/// The loss in a queue of `depth` round trips, which BBR's window can overflow, while other senders
/// have `others` of the rate.
///
/// A probe at 5/4 x wins the estimate x = 1 - 4/5 `others`, so the queue is offered a fifth of
/// `others` too much (Ware et al. 2019). Probes lose what does not fit besides.
pub fn loss_beside(others: f64, depth: f64) -> f64 {
    LOSS_TOLERANCE * others + (PROBE_GAIN - 1.0 - depth).max(0.0) / CYCLE_ROUNDS
}

/// Its share of a queue of `depth` round trips that senders with this `beta` keep full.
///
/// It takes what they leave in the queue after backing off for part of the path, and keeps twice
/// that pipe in flight (Mishra, Tiu and Leong 2022, equations 18 to 20). Until its first drain its
/// window is made for the idle path, and covers only one round trip of the queue.
pub fn share_of_deep_queue(depth: f64, beta: f64, after_first_drain: f64) -> f64 {
    if depth <= 1.0 {
        return 1.0;
    }
    let trough = (depth - 1.0) / 2.0;
    let share = root::linear(1.0, |share| {
        trough + trough / (trough + share * depth) < beta * (1.0 - share) * (depth + 1.0)
    });
    share * (after_first_drain + (1.0 - after_first_drain) / depth)
}
