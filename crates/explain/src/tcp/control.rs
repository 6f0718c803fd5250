//! The rules of Reno and CUBIC, and the size of a sender's bursts.

use linelab_model::tcp::{Congestion, Profile, TcpConfig};

/// CoDel's gap between drops is this over the root of their count (RFC 8289 §3.3).
pub const CODEL_INTERVAL: f64 = 0.1;
/// RFC 9438 §4.2 and §4.6.
pub const CUBIC_C: f64 = 0.4;
const CUBIC_BETA: f64 = 0.7;
/// Marks take about a segment each round. This is as near to that as a sawtooth comes.
const PRAGUE_BETA: f64 = 0.95;

/// A window needs about this many round trips to outgrow a queue and settle.
pub const SETTLING_ROUNDS: f64 = 20.0;

/// Linux paces at so many times the rate of its window, and sizes an offload burst to 1/1024 s of that.
pub const PACING_RATIO: f64 = 1.2;
pub const BURST_TIME: f64 = PACING_RATIO / 1024.0;
pub const MIN_BURST: f64 = 2.0;
pub const MAX_BURST_BYTES: f64 = 65_536.0;

/// HyStart (Ha and Rhee 2011) with Linux's thresholds: the least window, and the longest gap in a
/// train of ACKs.
pub const HYSTART_WINDOW: f64 = 16.0;
pub const HYSTART_GAP: f64 = 0.002;

/// The wait at which HyStart ends slow start.
pub fn hystart_rise(rtt: f64) -> f64 {
    (rtt / 8.0).clamp(0.004, 0.016)
}

/// What each round trip takes longer, if only the timer sends ACKs.
pub fn ack_hold(tcp: &TcpConfig) -> f64 {
    tcp.segments_per_ack().map_or(tcp.ack_delay.as_secs(), |_| 0.0)
}

/// The segments that leave back to back at `rate`.
pub fn burst(tcp: &TcpConfig, rate: f64) -> f64 {
    let most = if tcp.offload { MAX_BURST_BYTES / f64::from(tcp.mss()) } else { 0.0 };
    (rate * BURST_TIME).min(most).max(MIN_BURST)
}

/// The highest rate at which bursts stay within `segments`.
pub fn rate_with_bursts_of(tcp: &TcpConfig, segments: f64) -> f64 {
    if segments >= burst(tcp, f64::MAX) { f64::INFINITY } else { segments / BURST_TIME }
}

/// The share of the window that is left after a loss.
pub fn beta(tcp: &TcpConfig) -> f64 {
    match tcp.congestion {
        Congestion::Cubic => CUBIC_BETA,
        Congestion::Prague => PRAGUE_BETA,
        _ => 0.5,
    }
}

/// Segments gained each round trip in congestion avoidance; for CUBIC, its least (RFC 9438 §4.3).
/// Classic TCP counts ACKs, each of which covers `stride` segments.
pub fn increase(tcp: &TcpConfig, stride: f64) -> f64 {
    match (tcp.congestion, tcp.profile) {
        (Congestion::Cubic, _) => 3.0 * (1.0 - CUBIC_BETA) / (1.0 + CUBIC_BETA),
        (_, Profile::Linux) => 1.0,
        (_, Profile::Classic) => 1.0 / stride,
    }
}

/// The rate of a sender that backs off for random `loss`.
///
/// One loss ends each cycle of growth, and costs a round trip to repair (Padhye et al. 1998).
pub fn rate_under_loss(tcp: &TcpConfig, stride: f64, loss: f64, rtt: f64) -> f64 {
    if loss == 0.0 {
        return f64::INFINITY;
    }
    let beta = beta(tcp);
    let squared = 2.0 / (loss * (1.0 - beta * beta));
    // However rare ACKs are, each window gets one.
    let increase = increase(tcp, stride).max(increase(tcp, libm::cbrt(squared)));
    let peak = (squared * increase).sqrt();
    // CUBIC's back-off and its target are both rounded down to whole segments.
    let rounding = if tcp.congestion == Congestion::Cubic { 0.5 } else { 0.0 };
    let rounds = ((1.0 - beta) * peak + rounding) / increase + 1.0;
    // The timer repairs a lost repair. Without SACK it also repairs a loss that too few duplicate
    // ACKs follow, which under limited transmit takes a second loss (RFC 3042).
    let timeouts = match tcp.profile {
        Profile::Linux => loss,
        Profile::Classic if tcp.limited_transmit => 2.0 * loss,
        Profile::Classic => 3.0 / peak,
    };
    let cycle = rounds * rtt + timeouts.min(1.0) * timeout(tcp, rtt) / (1.0 - loss);
    let additive = (1.0 / loss + beta * peak) / cycle;
    if tcp.congestion != Congestion::Cubic {
        return additive;
    }
    // RFC 9438 §5.1, figure 6.
    let scale = CUBIC_C * (3.0 + beta) / (4.0 * (1.0 - beta));
    additive.max((scale / (rtt * loss * loss * loss)).sqrt().sqrt())
}

pub fn timeout(tcp: &TcpConfig, rtt: f64) -> f64 {
    tcp.min_rto.as_secs().max(2.0 * rtt)
}
