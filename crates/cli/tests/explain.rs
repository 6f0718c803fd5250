//! `explain` against arithmetic, other simulators, real Linux and our own simulator.

mod common;

use linelab_explain::{Cause, Explanation, FlowCeiling, Limit, explain};
use linelab_model::cause::Cause as Kind;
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
fn flows_whose_acks_are_dropped_get_no_more_than_their_line() {
    let flood = "flow.flood={type=udp,direction=up,rate=14.911Mb/s}";
    let cases = [
        format!(
            "down.rate=61Mb/s;up.rate=14.946Mb/s;flow.b={{count=16,tcp.congestion=bbr}};{flood}"
        ),
        "down.rate=13.6Mb/s;down.buffer=4packets;up.rate=250kb/s;flow.b={direction=up}".into(),
    ];
    for home in cases {
        let home =
            format!("{home};up.buffer=4packets;flow.a={{}}").replace(';', ";subscriber.home.");
        let sets = format!("duration=15s;warmup=5s;core.rtt=2.1ms;subscriber.home.{home}");
        let scenario = changed("[[subscriber]]\nname = 'home'", &sets);
        for flow in explain(&scenario).flows {
            let line_bps = scenario.subscribers[0].line(flow.direction).rate.as_bps();
            assert!(flow.expected_bps.is_some_and(|it| it <= line_bps), "{sets}: {flow:?}");
        }
    }
}

#[test]
fn a_flow_that_ends_gives_its_share_back() {
    // 25 MB at half of 97.3 Mb/s, and the line to itself for the rest of the time.
    let sets = "tcp.profile=classic; warmup=; flow.file={size=25MB}";
    assert_near(first(&line(sets)).ceiling_bps, 1460.0 / 15.0 * 1e6 - 200e6 / 30.0, 1e-6, sets);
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
fn thousands_of_like_flows_get_one_sentence() {
    let explanation = explain(&line("count=64; flow.download.count=64; core.rate=1Gb/s"));
    assert_eq!((explanation.flows.len(), explanation.findings.len()), (4096, 1));
    assert_near(explanation.flows[4095].ceiling_bps, 1e9 * 1448.0 / 1500.0 / 4096.0, 1e-9, "");
    assert!(explanation.to_string().lines().count() < 40);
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
fn a_peak_rate_spaces_bursts_out_before_they_reach_the_port() {
    let sets = "subscriber.home.circuit=[{name=vc,minimum_rate=1Mb/s,peak_rate=500Mb/s}]; \
        flow.download.circuit=vc; down.rate=1Gb/s; down.port=1Gb/s; down.port_buffer=2packets; \
        core.rtt=2ms; duration=2s; warmup=1s";
    let flow = &assert_agrees_with_run(sets, 0.02).flows[0];
    assert_eq!(flow.cause, Some(Cause::Shaper));
    assert_near(flow.steady_bps, 500e6 * 1448.0 / 1500.0, 0.001, "the peak rate's payload");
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

#[test]
fn rivals_that_leave_early_are_still_the_cause_of_a_low_mean() {
    let text = LINE.replace("}]", "}, { name = 'other', count = 4, stop = '19 s' }]");
    let flow = first(&changed(&text, ""));
    assert_eq!(flow.causes[0].cause.name(), "competing_flows");
}

#[test]
fn a_class_that_may_not_borrow_is_a_shaper_and_no_rival() {
    let class = "down.classes=[{match={flow=download},rate=20Mb/s,borrow=false}]";
    let flow = first(&line(&format!("down.queue=cbq; {class}")));
    assert_eq!((flow.cause, flow.causes[0].cause.name()), (Some(Cause::Shaper), "shaper"));
    assert_eq!(flow.bounds[0].cause, Cause::Shaper);
    assert_near(flow.ceiling_bps, 20e6 * 1448.0 / 1500.0, 0.01, class);
}

#[test]
fn acks_that_come_in_bunches_overflow_a_buffer_of_a_few_packets() {
    let small = "duration=8s; warmup=3s; down.rate=80Mb/s; up.rate=12Mb/s; down.buffer=7 packets";
    let upload = "flow.upload={direction=up}; up.buffer=8 packets";
    for bunching in ["access.type=docsis", "access={type=xgpon,allocation_period=2ms}", upload] {
        let scenario = line(&format!("{small}; {bunching}"));
        let (flow, run) = (first(&scenario), linelab_sim::run(&scenario).unwrap());
        assert_eq!(flow.cause, Some(Cause::Burst), "{bunching}");
        let ratio = flow.expected_bps.unwrap() / run.flows[0].goodput_bps.unwrap();
        assert!((0.4..2.5).contains(&ratio), "{ratio}: {bunching}");
    }
}

#[track_caller]
fn assert_expects_the_run(sets: &str, tolerance: f64) -> FlowCeiling {
    let scenario = line(sets);
    let (flow, results) = (first(&scenario), linelab_sim::run(&scenario).unwrap());
    assert_near(flow.expected_bps, results.flows[0].goodput_bps.unwrap(), tolerance, sets);
    flow
}

#[test]
fn a_plain_send_buffer_goes_once_in_each_round_trip() {
    // 36 segments of 1448 B, in 2.1 ms and what two frames and the hosts add.
    let sets = "duration=3s; warmup=1s; core.rtt=2.1ms; down.rate=230Mb/s; tcp.send_buffer=53kB";
    assert_near(assert_expects_the_run(sets, 0.03).expected_bps, 177e6, 0.03, sets);
}

#[test]
fn holes_stall_a_window_that_the_ends_limit() {
    for loss in [0.1, 0.3, 2.0] {
        let sets = format!("tcp.congestion=bbr; tcp.send_buffer=200kB; down.loss={loss}%");
        assert_expects_the_run(&format!("core.rtt=60ms; {sets}"), 0.05);
    }
}

#[test]
fn a_buffer_of_about_one_burst_holds_less_than_that() {
    for hosts in ["tcp.congestion=cubic", "tcp.congestion=reno", "tcp.pacing=true"] {
        let sets = format!("duration=8s; warmup=3s; core.rtt=8ms; down.buffer=8 packets; {hosts}");
        assert_expects_the_run(&sets, 0.15);
    }
}

#[test]
fn a_bucket_of_two_packets_passes_about_two_in_a_round_trip() {
    for tcp in ["tcp.congestion=cubic", "tcp.congestion=reno", "tcp.profile=classic"] {
        let sets = format!("down.rate=8Mb/s; down.policer={{rate=5Mb/s,burst=4000B}}; {tcp}");
        let flow = assert_expects_the_run(&sets, 0.2);
        assert_near(flow.expected_bps, 2.0 * 8.0 * 1448.0 / flow.rtt_s, 0.2, &sets);
    }
}

#[test]
fn a_policer_with_no_tokens_for_a_repair_passes_a_bucket_for_each_time_out() {
    let policer = "down.rate=8Mb/s; down.policer={rate=1Mb/s,burst=15100B}";
    for tcp in ["tcp.congestion=cubic", "tcp.profile=classic"] {
        assert_expects_the_run(&format!("core.rtt=3ms; {policer}; {tcp}"), 0.15);
    }
}

#[test]
fn reno_backs_off_once_at_the_end_of_slow_start() {
    let sets = "core.rtt=100ms; down.buffer=130 packets; tcp.congestion=reno";
    assert_expects_the_run(sets, 0.1);
}

#[test]
fn classic_tcp_times_out_after_slow_start_and_goes_back() {
    for sets in [
        "core.rtt=45ms; down.buffer=160 packets",
        "core.rtt=45ms; down.buffer=400 packets; warmup=0s; flow.download.size=20MB",
        "core.rtt=70ms; down.rate=500Mb/s; down.policer={rate=200Mb/s,burst=750kB}",
        "core.rtt=40ms; tcp.congestion=reno; duration=20s; warmup=0s",
    ] {
        assert_expects_the_run(&format!("tcp.profile=classic; {sets}"), 0.05);
    }
}

#[test]
fn a_hole_in_a_queue_of_seconds_holds_up_the_end_of_a_run() {
    let sets = "access={type=dsl,framing=pppoe-llcsnap}; down.rate=2.2Mb/s; core.rtt=40ms";
    assert_expects_the_run(sets, 0.1);
}

#[test]
fn blue_goes_on_dropping_after_cake_has_overflowed() {
    let small = "core.rtt=2.4ms; down.rate=700Mb/s; down.buffer=95 packets; duration=8s; warmup=2s";
    assert_expects_the_run(&format!("{small}; down.queue=cake"), 0.1);
    let gigabit = first(&line("down.rate=1Gb/s; down.queue=cake"));
    assert_eq!(gigabit.causes[0].cause, Kind::Buffer);
}

#[test]
fn bbr_loses_where_the_send_buffer_is_about_the_size_of_the_path() {
    assert_expects_the_run("tcp.congestion=bbr; core.rtt=180ms; down.rate=130Mb/s", 0.15);
}

#[test]
fn datagrams_keep_the_line_that_tcp_cannot_take_from_them() {
    let cake = "down.queue=cake; down.buffer=64kB; core.rtt=200ms; tcp.congestion=reno";
    for (mbps, sets) in [(120, ""), (96, "down.buffer=20ms"), (120, cake)] {
        let flood = format!("flow.download={{type=udp,rate={mbps}Mb/s}}; flow.b={{count=4}}");
        assert_expects_the_run(&format!("duration=20s; warmup=0s; {flood}; {sets}"), 0.1);
    }
}

#[test]
fn acks_take_a_policers_tokens_from_the_upload_and_not_from_their_own_flow() {
    let sets = "up.rate=10Mb/s; flow.b={direction=up}; up.policer={rate=1Mb/s,burst=32kB}";
    assert_expects_the_run(sets, 0.05);
    let upload = explain(&line(sets)).flows.swap_remove(1);
    assert!(upload.expected_bps < Some(0.1e6), "{upload:?}");
    assert_eq!(upload.causes[0].cause, Kind::Policer);
}

#[test]
fn a_transfer_that_fits_a_bucket_is_held_by_slow_start() {
    let sets =
        "core.rtt=50ms; warmup=0s; flow.download.size=1MB; down.policer={rate=20Mb/s,burst=1MB}";
    assert_eq!(first(&line(sets)).causes[0].cause, Kind::SlowStart);
}

#[test]
fn acks_beside_other_traffic_fill_only_their_share() {
    let queues = "down.queue=fq_codel; up.queue=fq_codel";
    let sets = &format!("down.rate=200Mb/s; up.rate=5Mb/s; {queues}; flow.upload={{direction=up}}");
    let evidence = first(&line(sets)).causes.swap_remove(0).evidence;
    assert!(evidence.starts_with("ACKs take 50%"), "{evidence}");
}

#[test]
fn flows_that_meet_get_what_a_run_gives_them() {
    let lopsided = "down.rate=50Mb/s; up.rate=10Mb/s; flow.upload={direction=up}";
    for sets in [
        format!("{lopsided}; down.buffer=100 packets; up.buffer=100 packets; core.rtt=50ms"),
        format!("{lopsided}; tcp.congestion=bbr"),
        format!("{lopsided}; up.queue=fq_codel"),
        "down.rate=20Mb/s; down.queue=codel; flow.download.tcp.congestion=bbr; flow.b={}".into(),
        "down.rate=20Mb/s; down.queue=cake; flow.b={tcp.congestion=bbr3}".into(),
    ] {
        assert_expects_the_run(&sets, 0.2);
    }
}

#[test]
fn flows_that_meet_keep_within_their_line_and_their_causes() {
    let mut random = Random::new(1, "meetings");
    let mut between = |low: f64, high: f64| low * (high / low).powf(random.uniform());
    for turn in 0..60 {
        let (down, up, rtt) = (between(5.0, 500.0), between(1.0, 50.0), between(4.0, 150.0));
        let buffers = [between(5.0, 2000.0), between(5.0, 2000.0)].map(f64::round);
        let queue = ["fifo", "fifo", "codel", "pie", "cake"][turn % 5];
        let other = ["direction=up", "tcp.congestion=bbr", "tcp.profile=classic,count=4"][turn % 3];
        let sets = format!(
            "down.rate={down:.1}Mb/s; up.rate={up:.1}Mb/s; core.rtt={rtt:.1}ms; up.queue={queue}; \
             down.buffer={} packets; up.buffer={} packets; flow.other={{{other}}}",
            buffers[0], buffers[1]
        );
        let explanation = explain(&line(&sets));
        let (flows, line_bps) = (&explanation.flows, explanation.lines[0].goodput_bps);
        let downloads = flows.iter().filter(|it| it.direction == flows[0].direction);
        // Classic TCP has no timestamps, and so 1% more payload.
        let total: f64 = downloads.map(|it| it.expected_bps.unwrap()).sum();
        assert!(total <= 1.04 * line_bps, "{sets}: {total}");
        let share = flows[0].expected_bps.unwrap() / line_bps;
        let is_full = flows[0].causes[0].cause == Kind::Line;
        assert!(if is_full { share > 0.75 } else { share < 0.95 }, "{sets}: {:?}", flows[0]);
    }
}

#[test]
fn a_shortfall_beside_other_traffic_is_laid_to_nothing_slight() {
    let queues = "down.queue=fq_codel; up.queue=fq_codel; flow.upload={direction=up}";
    let lone = "flow.download={direction=up,rtt=150ms,tcp.profile=classic}; flow.call={type=voice}";
    for (sets, cause) in [
        (format!("down.rate=200Mb/s; up.rate=5Mb/s; {queues}"), Kind::AckPath),
        (format!("duration=20s; warmup=5s; up.rate=50Mb/s; up.queue=pie; {lone}"), Kind::Buffer),
    ] {
        assert_eq!(first(&line(&sets)).causes[0].cause, cause, "{sets}");
    }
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

#[test]
fn a_small_buffer_is_given_its_own_size() {
    let evidence = first(&line("down.buffer=20 packets")).causes.swap_remove(0).evidence;
    assert!(evidence.contains("30 kB"), "{evidence}");
}
