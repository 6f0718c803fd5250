//! Whether a scenario's subscribers can run apart, and whether that is quicker. This depends on the
//! scenario alone, so that neither traces nor a capture change the order of simultaneous packets.

use linelab_model::config::{Scenario, Subscriber, Traffic};
use linelab_model::network::Trunk;
use linelab_model::units::Span;

const FULL_PACKET_BITS: f64 = 12_000.0;
/// With a core link, windows cost a turn for each subscriber and a sort, and save more the more
/// subscribers there are. Timed on `bench/scenarios/w1.toml`, they pay from about 4 subscribers at 10
/// or more packets a turn, 25 at 4 packets, and 400 at one.
const FEWEST_SUBSCRIBERS: usize = 4;
const BREAK_EVEN: f64 = 400.0;

/// The longest window, if windows are sound and pay.
pub fn longest_window(scenario: &Scenario) -> Option<Span> {
    lookahead(scenario).filter(|&window| pays(scenario, window))
}

/// How long it takes at least for one subscriber's doings to reach another.
pub fn lookahead(scenario: &Scenario) -> Option<Span> {
    if scenario.access.pon.is_some() {
        return None;
    } else if scenario.core.rate.is_none() {
        return Some(Span(u64::MAX));
    }
    // A sized UDP flow ends when none of its packets is left, so it must hear of drops at once.
    let awaits_drops = scenario
        .flows()
        .any(|(_, flow)| matches!(flow.traffic, Traffic::Udp { size: Some(_), .. }));
    let delay = scenario.flows().map(|(_, flow)| flow.rtt / 2).min()?;
    (!awaits_drops && delay > Span::ZERO).then(|| delay.min(Trunk::LONGEST_BATCH))
}

fn pays(scenario: &Scenario, window: Span) -> bool {
    let count = scenario.subscribers.len();
    let Some(core) = scenario.core.rate else { return count > 1 };
    let fastest_bps = |one: &Subscriber| {
        one.flows.iter().map(|flow| one.top_rate(flow).as_bps()).fold(0.0, f64::max)
    };
    let total_bps = scenario.subscribers.iter().map(fastest_bps).sum::<f64>().min(core.as_bps());
    let packets_a_turn = total_bps * window.as_secs() / FULL_PACKET_BITS / count as f64;
    count >= FEWEST_SUBSCRIBERS && count as f64 * packets_a_turn * packets_a_turn >= BREAK_EVEN
}
