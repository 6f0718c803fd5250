//! Whether a scenario's subscribers can run apart, and whether that is quicker. This depends on the
//! scenario alone, so that neither traces nor a capture change the order of simultaneous packets.

use linelab_model::config::{Scenario, Traffic};
use linelab_model::network::Trunk;
use linelab_model::units::{Rate, Span};

const FULL_PACKET_BITS: f64 = 12_000.0;
/// A window's packets are all held at once, even those that the core link will drop.
const MOST_PACKETS_A_WINDOW: f64 = 1e6;
/// With a core link, windows cost a turn for each subscriber, and save more the more subscribers
/// there are. Timed on `bench/scenarios/w1.toml`, they pay from about 4 subscribers at 10 or more
/// packets a turn, 25 at 4 packets, and 400 at one.
const FEWEST_SUBSCRIBERS: usize = 4;
const BREAK_EVEN: f64 = 400.0;

/// The longest window, if windows are sound and pay.
pub fn longest_window(scenario: &Scenario) -> Option<Span> {
    let (sound, count) = (lookahead(scenario)?, scenario.subscribers.len());
    let Some(core) = scenario.core.rate else { return (count > 1).then_some(sound) };
    let packets = packets_per_s(scenario, core) * sound.as_secs();
    let cuts = (packets / MOST_PACKETS_A_WINDOW).ceil().max(1.0);
    let packets_a_turn = packets / cuts / count as f64;
    let pays =
        count >= FEWEST_SUBSCRIBERS && count as f64 * packets_a_turn * packets_a_turn >= BREAK_EVEN;
    pays.then(|| (sound / cuts as u64).max(Span(1)))
}

/// How long it takes at least for one subscriber's doings to reach another. `None`: no time at
/// all, or there are no flows.
pub fn lookahead(scenario: &Scenario) -> Option<Span> {
    let delay = scenario.flows().map(|(_, flow)| flow.rtt / 2).min()?;
    if scenario.access.pon.is_some() {
        return None;
    } else if scenario.core.rate.is_none() {
        return Some(Span(u64::MAX));
    }
    // A sized UDP flow ends when none of its packets is left, so it must hear of drops at once.
    let awaits_drops = scenario
        .flows()
        .any(|(_, flow)| matches!(flow.traffic, Traffic::Udp { size: Some(_), .. }));
    (!awaits_drops && delay > Span::ZERO).then(|| delay.min(Trunk::LONGEST_BATCH))
}

/// Roughly what the core link is offered. TCP fills its line or the core, and UDP heeds neither.
fn packets_per_s(scenario: &Scenario, core: Rate) -> f64 {
    let (mut datagrams, mut tcp_bps) = (0.0, 0.0);
    for subscriber in &scenario.subscribers {
        let mut fastest = Rate(0);
        for flow in &subscriber.flows {
            match flow.traffic {
                Traffic::Tcp { .. } => fastest = fastest.max(subscriber.line(flow.direction).rate),
                Traffic::Udp { rate, packet_size, .. } => {
                    datagrams += rate.as_bps() / (8.0 * f64::from(packet_size))
                }
                Traffic::Ping { interval, .. } => datagrams += 1.0 / interval.as_secs(),
            }
        }
        tcp_bps += fastest.as_bps();
    }
    datagrams + core.as_bps().min(tcp_bps) / FULL_PACKET_BITS
}
