//! `explain` against arithmetic, other simulators, real Linux and our own simulator.

mod alone;
#[path = "../common/mod.rs"]
mod common;
mod together;

use linelab_explain::{Cause, Explanation, FlowCeiling, Limit, explain};
use linelab_model::cause::{Cause as Kind, Confidence};
use linelab_model::config::Scenario;
use linelab_model::random::Random;
use linelab_scenario::templates;

const LINE: &str = r#"
duration = "30 s"
warmup = "10 s"
core = { rtt = "20 ms" }

[[subscriber]]
name = "home"
down = { rate = "100 Mb/s" }
up = { rate = "100 Mb/s" }
flow = [{ name = "download" }]
"#;

/// `sets` are apart by `;`.
fn changed(text: &str, sets: &str) -> Scenario {
    let sets: Vec<_> = sets.split(';').map(str::trim).filter(|set| !set.is_empty()).collect();
    common::scenario(text, &sets)
}

fn line(sets: &str) -> Scenario {
    changed(LINE, sets)
}

fn first(scenario: &Scenario) -> FlowCeiling {
    explain(scenario).flows.swap_remove(0)
}

#[track_caller]
fn assert_near(value: Option<f64>, expected: f64, tolerance: f64, case: &str) {
    let value = value.unwrap();
    assert!((value / expected - 1.0).abs() <= tolerance, "{value} is not {expected}: {case}");
}

#[track_caller]
fn assert_agrees_with_run(sets: &str, tolerance: f64) -> Explanation {
    let scenario = line(sets);
    let (explanation, results) = (explain(&scenario), linelab_sim::run(&scenario).unwrap());
    for (ours, run) in explanation.flows.iter().zip(&results.flows) {
        assert_eq!((&ours.name, &ours.subscriber), (&run.name, &run.subscriber));
        assert_near(ours.ceiling_bps, run.goodput_bps.unwrap(), tolerance, sets);
    }
    explanation
}

#[test]
fn ceilings_are_those_of_ns2() {
    for (sets, mbps, limit) in [
        ("core.rtt=100ms; tcp.receive_window=64KiB", 5.128, Limit::ReceiveWindow),
        ("core.rtt=100ms; tcp.receive_window=512KiB", 41.743, Limit::ReceiveWindow),
        ("down.rate=50Mb/s; up.rate=0.5Mb/s; tcp.receive_window=256KiB", 36.5, Limit::AckPath),
        ("down.rate=1.544Mb/s; up.rate=16kb/s; tcp.receive_window=64KiB", 1.168, Limit::AckPath),
        ("core.rtt=60ms; down.rate=20Mb/s; down.buffer=100 packets", 19.465, Limit::Line),
        ("core.rtt=60ms; down.rate=20Mb/s; down.buffer=25 packets", 17.248, Limit::Buffer),
        ("core.rtt=60ms; down.rate=20Mb/s; down.buffer=10 packets", 15.782, Limit::Buffer),
        ("core.rtt=60ms; down.rate=20Mb/s; flow.tv={type=udp,rate=12Mb/s}", 7.794, Limit::Line),
    ] {
        let flow = first(&line(&format!("tcp.profile=classic; duration=200s; {sets}")));
        assert_near(flow.ceiling_bps, mbps * 1e6, 0.01, sets);
        assert_eq!(flow.limit, Some(limit), "{sets}");
    }
}

#[test]
fn completion_times_are_those_of_ns2() {
    for (size, window, seconds, limit) in [
        ("100kB", 1, 0.1933, Limit::SlowStart),
        ("1MB", 1, 0.3243, Limit::SlowStart),
        ("1MB", 10, 0.2172, Limit::SlowStart),
        ("10MB", 1, 1.0641, Limit::Line),
    ] {
        let sets = format!("flow.download.size={size}; tcp.initial_window={window}");
        let flow = first(&line(&format!(
            "tcp.profile=classic; warmup=; down.buffer=10000 packets; {sets}"
        )));
        assert_near(flow.completion_s, seconds, 0.01, &sets);
        assert_eq!(flow.limit, Some(limit), "{sets}");
    }
}

#[test]
fn ceilings_are_those_of_real_linux() {
    for (sets, mbps, tolerance, limit) in [
        ("", 48.26, 0.005, Limit::Line),
        ("tcp.congestion=bbr", 47.56, 0.01, Limit::Line),
        ("tcp.congestion=bbr; core.rtt=40ms; down.loss=0.1%", 47.5, 0.01, Limit::Line),
        ("tcp.congestion=reno; core.rtt=40ms; down.buffer=19 packets", 38.65, 0.05, Limit::Buffer),
        ("core.rtt=40ms; down.loss=1%", 3.35, 0.14, Limit::Loss),
        ("down.rate=100Mb/s; up.rate=1Mb/s", 63.7, 0.02, Limit::AckPath),
        ("up.rate=5Mb/s; flow.download.direction=up", 4.82, 0.005, Limit::Line),
    ] {
        let flow = first(&line(&format!(
            "down.rate=50Mb/s; up.rate=10Mb/s; down.buffer=100 packets; {sets}"
        )));
        assert_near(flow.ceiling_bps, mbps * 1e6, tolerance, sets);
        assert_eq!(flow.limit, Some(limit), "{sets}");
    }
}

#[test]
fn the_papers_download_is_held_by_its_acks() {
    let explanation = explain(&changed(templates::get("gpon").unwrap().text, ""));
    let flow = &explanation.flows[0];
    assert_eq!(flow.limit, Some(Limit::AckPath));
    assert_near(flow.asymmetry, 2.725 / 2.0, 0.001, "k");
    assert_near(flow.completion_s, 15.1, 0.01, "time");
    let finding = &explanation.findings[0].sentence;
    assert!(
        finding.contains("ACKs fill the 2 Mb/s upstream") && finding.contains("2.8 Mb/s"),
        "{finding}"
    );
}

#[test]
fn a_slow_upstream_is_named_with_the_rate_that_it_needs() {
    let dsl = "access.type=dsl; access.framing=pppoe-llcsnap; tcp.ack_every=1; down.rate=10Mb/s";
    let explanation = explain(&line(&format!("{dsl}; up.rate=0.3Mb/s")));
    let (flow, finding) = (&explanation.flows[0], &explanation.findings[0].sentence);
    // An ACK takes 2 cells, and a segment 32.
    assert_near(flow.asymmetry, 10.0 / 0.3 / 16.0, 1e-9, "k");
    assert_near(flow.ack_rate_needed_bps, 10e6 / 16.0, 1e-9, "rate");
    assert!(
        finding.contains("ACKs fill the 300 kb/s upstream") && finding.contains("625 kb/s"),
        "{finding}"
    );
    for cure in ["up.rate=630kb/s", "up.rate=0.3Mb/s; up.ack_filter=cake"] {
        assert_eq!(first(&line(&format!("{dsl}; {cure}"))).limit, Some(Limit::Line), "{cure}");
    }
}

#[test]
fn overheads_add_up_to_what_tc_cake_and_a_run_give() {
    for (framing, bytes, share, coding) in [
        ("ethernet", 38, 0.941, "mpu 84 noatm"),
        ("ether-vlan", 42, 0.939, "mpu 84 noatm"),
        ("docsis", 18, 0.954, "mpu 64 noatm"),
        ("ipoa-vcmux", 8, 0.854, "atm"),
        ("pppoa-llc", 14, 0.854, "atm"),
        ("bridged-llcsnap", 32, 0.854, "atm"),
        ("pppoe-llcsnap", 40, 0.849, "atm"),
        ("bridged-ptm", 22, 0.937, "ptm"),
        ("pppoe-ptm", 30, 0.932, "ptm"),
        ("pppoe-ptm; access.vlan=true", 34, 1440.0 / 1526.0 * 64.0 / 65.0, "ptm"),
    ] {
        let sets = format!(
            "access.framing={framing}; down.rate=20Mb/s; up.rate=20Mb/s; down.buffer=50 packets"
        );
        let explanation = assert_agrees_with_run(&sets, 0.005);
        let up = &explanation.lines[1];
        assert_near(Some(up.goodput_bps), share * 20e6, 0.001, framing);
        assert_near(up.items.last().map(|item| item.left_bps), up.goodput_bps, 1e-9, framing);
        assert_near(explanation.flows[0].ceiling_bps, up.goodput_bps, 1e-9, framing);
        let cake = format!("cake bandwidth 20mbit overhead {bytes} {coding}");
        assert!(up.cake.ends_with(&cake), "{}", up.cake);
    }
}

#[test]
fn gigabit_ethernet_gives_941() {
    let flow = first(&line("access.framing=ethernet; down.rate=1Gb/s; core.rtt=1ms"));
    assert_near(flow.ceiling_bps, 941.5e6, 0.0005, "");
}

#[test]
fn every_hop_can_be_the_limit() {
    for (sets, cause) in [
        ("core.rate=20Mb/s", Cause::Core),
        ("core.rate=20Mb/s; count=4; tcp.receive_window=64KiB", Cause::Core),
        ("down.port=10Mb/s", Cause::Port),
        ("down.shaper.rate=20Mb/s", Cause::Shaper),
        ("down.policer={rate=20Mb/s,burst=4MB}", Cause::PolicerRate),
        ("tcp.send_buffer=64KiB", Cause::SendBuffer),
        ("core.rtt=200ms; down.rate=200Mb/s; down.buffer=4MB; warmup=20s", Cause::SendBuffer),
        (
            "access.type=gpon; access.line_rate_up=50Mb/s; count=4; flow.download.direction=up",
            Cause::Pon,
        ),
        (
            "access.type=gpon; tcont.data={type=2,assured=20Mb/s}; flow.download.direction=up",
            Cause::Line,
        ),
        ("tcp={profile=classic,receive_window=64KiB,ack_every=timer}", Cause::ReceiveWindow),
        (
            "tcp={profile=classic,receive_window=64KiB}; up.rate=20kb/s; up.header_compression=true",
            Cause::AckRate,
        ),
        (
            "tcp={profile=classic,receive_window=64KiB}; up.rate=1Mb/s; flow.upload={direction=up}",
            Cause::AckQueue,
        ),
    ] {
        let explanation = assert_agrees_with_run(sets, 0.06);
        assert_eq!(explanation.flows[0].cause, Some(cause), "{sets}");
    }
}

#[test]
fn random_window_and_ack_limited_lines_agree_with_a_run() {
    const MEDIA: [&str; 8] = [
        "",
        "access.framing=ethernet",
        "access={type=dsl,framing=pppoe-llcsnap}",
        "access={type=dsl,framing=pppoe-ptm,interleaving_delay=8ms}",
        "access={type=gpon,allocation=fixed,allocation_period=1ms}",
        "access.type=gpon",
        "access.type=xgspon",
        "access.type=apon",
    ];
    let mut random = Random::new(7, "lines");
    let mut between = |low: f64, high: f64| low * (high / low).powf(random.uniform());
    let mut seen = Vec::new();
    for case in 0..96 {
        let (down, rtt) = (between(10.0, 60.0), between(5.0, 100.0));
        let (up, window) = (down / between(10.0, 200.0), between(16e3, 200e3));
        // Linux acknowledges the odd end of each offload burst, which is up to chance.
        let tcp = ["profile=classic", "profile=classic,ack_every=1", "offload=false"][case % 3];
        let sets = format!(
            "{}; tcp={{{tcp},receive_window={window:.0}B}}; core.rtt={rtt:.1}ms; down.rate={down:.1}Mb/s; \
             up.rate={:.3}Mb/s; duration=20s",
            MEDIA[case % MEDIA.len()],
            up.max(0.2)
        );
        seen.extend(assert_agrees_with_run(&sets, 0.05).flows[0].limit);
    }
    for limit in [Limit::ReceiveWindow, Limit::AckPath] {
        assert!(seen.iter().filter(|&&it| it == limit).count() >= 20, "too few {limit:?}");
    }
}

#[test]
fn extreme_lines_get_finite_figures() {
    for sets in [
        "down.loss=100%",
        "down.loss=100%; flow.download.size=1MB",
        "core.rtt=0ms; down.rate=100Gb/s",
        "down.rate=1kb/s; up.rate=1kb/s; core.rtt=10s",
        "down.buffer=1 packet; up.buffer=1 packet; flow.upload={direction=up}",
        "down.policer={rate=1Mb/s,burst=1500B}; tcp.congestion=bbr",
        "flow.flood={type=udp,rate=1Gb/s}; flow.back={type=udp,direction=up,rate=1Gb/s}",
        "flow.download.start=29s; flow.download.size=1B; flow.ping={type=ping}",
        "flow.download.size=1MB; flow.download.interval=1ms",
        "core.rtt=0ms; down.rate=100Gb/s; flow.upload={direction=up}",
        "down.rate=1kb/s; up.rate=1kb/s; core.rtt=10s; flow.upload={direction=up}",
        "down.loss=100%; flow.upload={direction=up}",
        "flow.download.start=29.99s; flow.b={tcp.congestion=bbr,stop=1ms,rtt=60s}",
    ] {
        let explanation = explain(&line(sets));
        let flow = &explanation.flows[0];
        let rates = flow.bounds.iter().map(|bound| bound.goodput_bps);
        let rates = rates.chain([flow.ceiling_bps.unwrap(), flow.expected_bps.unwrap()]);
        assert!(
            rates.chain(flow.completion_s).all(|it| it.is_finite() && it >= 0.0),
            "{sets}: {flow:?}"
        );
    }
}

#[test]
fn a_filter_on_the_way_down_does_not_thin_the_acks_on_the_core() {
    let ack_bounds = |filter: &str| {
        let sets = "flow.download.direction=up; core.rate=10Mb/s; down.rate=1Mb/s; down.ack_filter";
        let bounds = first(&line(&format!("{sets}={filter}"))).bounds;
        bounds.iter().filter(|bound| bound.cause.limit() == Limit::AckPath).count()
    };
    assert!(ack_bounds("cake") > 0, "the core still carries every ACK");
}

#[test]
fn a_line_that_passes_nothing_is_given_nothing() {
    for (sets, limit) in [
        ("up.loss=100%", Limit::Loss),
        ("down.loss=100%", Limit::Loss),
        ("down.policer={rate=5Mb/s,burst=1kB}", Limit::Policer),
    ] {
        let explanation = explain(&line(sets));
        let flow = &explanation.flows[0];
        assert_eq!((flow.ceiling_bps, flow.limit), (Some(0.0), Some(limit)), "{sets}");
        assert!(explanation.findings[0].sentence.starts_with("Nothing of `download` arrives"));
    }
}

#[test]
fn a_window_that_binds_is_smaller_than_the_one_needed() {
    let flow = first(&line("core.rtt=2ms; down.rate=20Gb/s; up.rate=20Gb/s; down.buffer=50ms"));
    assert_eq!(flow.cause, Some(Cause::SendBuffer));
    // Linux 7.3 keeps 1992 segments in flight for a program that fills its send buffer.
    let in_use = 1992.0 * 1448.0;
    let growth = 20e9 * 1448.0 / 1500.0 / flow.ceiling_bps.unwrap();
    assert_near(flow.window_needed_bytes, growth * in_use, 0.01, "the window");
}

#[track_caller]
fn assert_expects_the_run(sets: &str, tolerance: f64) -> FlowCeiling {
    let scenario = line(sets);
    let (flow, results) = (first(&scenario), linelab_sim::run(&scenario).unwrap());
    assert_near(flow.expected_bps, results.flows[0].goodput_bps.unwrap(), tolerance, sets);
    flow
}

#[test]
fn what_the_formulas_leave_out_is_not_called_sure() {
    for sets in [
        "down.rate=500Mb/s; down.queue=cake; core.rtt=42ms",
        "down.rate=1Gb/s; down.queue=cake",
        "down.rate=8Mb/s; up.rate=400kb/s; flow.download={type=udp,direction=up,rate=480kb/s}; flow.b={}",
        "down.rate={steps=[[0s,100Mb/s],[10s,10Mb/s]]}; warmup=0s; flow.download.start=10s",
    ] {
        assert_ne!(first(&line(sets)).causes[0].confidence, linelab_diagnosis::Confidence::Sure);
    }
}
