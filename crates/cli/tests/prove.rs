//! Changes tried on real Linux, with margins that a busy machine keeps. These need root or user
//! namespaces, and fail without them.
#![cfg(target_os = "linux")]

use linelab::prove::Proof;
use linelab::{Input, Override, Quiet};

const TRIES: usize = 4;
const LINE: &str = "
    duration = '2.5 s'
    warmup = '1.5 s'
    core.rtt = '40 ms'
    [[subscriber]]
    name = 'neighbour'
    down.rate = '1 Mb/s'
    up.rate = '1 Mb/s'
    [[subscriber]]
    name = 'home'
    down = { rate = '8 Mb/s', buffer = '300 packets' }
    up.rate = '2 Mb/s'
    flow = [{ name = 'test' }]
";

fn prove(before: &[&str], change: &[&str]) -> Proof {
    let sets = |settings: &[&str]| -> Vec<Override> {
        settings.iter().map(|it| format!("subscriber.home.{it}").parse().unwrap()).collect()
    };
    let input = Input::from_text(LINE).unwrap().with(sets(before));
    let attempt = || linelab::prove(&input, "home.test", &sets(change), &Quiet).unwrap();
    // The figures of a run that the host held up say nothing of the line.
    let is_late = |proof: &Proof| proof.faults.iter().any(|it| it.contains("did not keep up"));
    (1..TRIES).map(|_| attempt()).find(|proof| !is_late(proof)).unwrap_or_else(attempt)
}

#[track_caller]
fn assert_within(figure: Option<f64>, range: std::ops::Range<f64>, proof: &Proof) {
    assert!(figure.is_some_and(|figure| range.contains(&figure)), "{proof}");
}

/// Ten segments in 42 ms are 2.8 Mb/s. The simulated stream leaves 5.8 Mb/s of payload.
#[test]
fn a_flows_window_and_copies_are_real_beside_simulated_traffic() {
    let before = ["flow.test.tcp.receive_window=14480B", "flow.tv={type=udp,rate=2Mb/s}"];
    let proof = prove(&before, &["flow.test.count=3"]);
    assert_within(proof.before_bps, 2.0e6..2.9e6, &proof);
    assert_within(proof.after_bps, 5.0e6..6.2e6, &proof);
    assert_eq!(proof.confirmed, proof.valid);
}

#[test]
fn cake_in_the_router_shortens_the_real_round_trip() {
    let proof = prove(&["flow.test.tcp.congestion=reno"], &["lan.ingress={rate=7Mb/s,queue=cake}"]);
    assert_within(proof.before_rtt_s, 0.15..0.6, &proof);
    assert_within(proof.after_rtt_s, 0.04..0.09, &proof);
}

/// A first window of 40 segments overflows the buffer, unless it is spread over half a round trip.
#[test]
fn the_real_sender_paces() {
    let before = [
        "down={rate=50Mb/s,buffer=4 packets}",
        "flow.test.size=57kB",
        "flow.test.tcp.initial_window=40",
    ];
    let proof = prove(&before, &["flow.test.tcp.pacing=true"]);
    assert!(proof.after_bps.unwrap() > 1.2 * proof.before_bps.unwrap(), "{proof}");
}

#[test]
fn what_linux_cannot_do_is_not_valid_and_says_why() {
    let proof = prove(&["flow.test.size=1kB"], &["flow.test.tcp.ack_every=4"]);
    assert!(!proof.valid && proof.to_string().contains("cannot make this change"), "{proof}");
    let proof = prove(&[], &["down.queue=priority", "down.classes=[{match.flow=test}]"]);
    assert!(!proof.valid && proof.before_bps.is_none() && proof.faults[0].contains("by name"));
}
