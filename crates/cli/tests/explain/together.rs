//! Flows that meet.

use super::*;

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
fn thousands_of_like_flows_get_one_sentence() {
    let explanation = explain(&line("count=64; flow.download.count=64; core.rate=1Gb/s"));
    assert_eq!((explanation.flows.len(), explanation.findings.len()), (4096, 1));
    assert_near(explanation.flows[4095].ceiling_bps, 1e9 * 1448.0 / 1500.0 / 4096.0, 1e-9, "");
    assert!(explanation.to_string().lines().count() < 40);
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
fn other_traffic_takes_only_what_the_flow_leaves() {
    let sets = "down.rate=200Mb/s; up.rate=3Mb/s; up.queue=fq_codel; flow.upload={direction=up}";
    // FQ-CoDel gives the upload and the download's ACKs a half each.
    let text = &explain(&line(sets)).flows[1].causes[0].evidence;
    assert!(text.contains("takes 50% of the 3 Mb/s upstream"), "{text}");
}

#[test]
fn other_traffic_takes_no_more_than_a_short_lived_flow_leaves() {
    let flow = explain(&line("flow.early={stop=20s}")).flows.remove(1);
    let text = &flow.causes[0].evidence;
    let (_, rest) = text.split_once("takes ").unwrap();
    let percent: f64 = rest.split_once('%').unwrap().0.parse().unwrap();
    assert_near(flow.expected_bps, (100.0 - percent) * 1e6 * 1448.0 / 1500.0, 0.01, text);
}

#[test]
fn an_upload_is_held_back_by_the_acks_of_a_download() {
    let filtered = "up.rate=2Mb/s; up.queue=cake; up.ack_filter=cake";
    for sets in ["down.rate=300Mb/s; up.rate=5Mb/s; up.buffer=20ms", filtered] {
        let flow = explain(&line(&format!("{sets}; flow.upload={{direction=up}}"))).flows.remove(1);
        assert_eq!(flow.causes[0].cause, Kind::CompetingFlows, "{sets}");
        assert!(!flow.causes[0].evidence.contains(" 0%"), "{:?}", flow.causes);
    }
}

#[test]
fn random_loss_comes_before_a_rival_that_takes_what_it_leaves() {
    for loss in ["1%", "0.1%"] {
        let flow = first(&line(&format!("down.loss={loss}; flow.other={{tcp.congestion=bbr}}")));
        assert_eq!(flow.causes[0].cause, Kind::Loss, "{loss}");
    }
}

#[test]
fn datagrams_are_not_said_to_get_through_a_queue_that_acks_keep_full() {
    let stream = "up.buffer=50ms; flow.camera={type=udp,direction=up,rate=1Mb/s}";
    for (up, cause) in [("2Mb/s", Kind::CompetingFlows), ("20Mb/s", Kind::Application)] {
        let flow = explain(&line(&format!("up.rate={up}; {stream}"))).flows.remove(1);
        assert_eq!(flow.causes[0].cause, cause, "{up}");
    }
}

#[test]
fn bbr_that_joins_a_full_queue_takes_it_for_the_path() {
    assert_agrees_with_run("up.rate=20Mb/s; flow.late={start=20s,tcp.congestion=bbr}", 0.2);
}

#[test]
fn a_rare_upload_does_not_bunch_the_acks_of_a_download() {
    let sets = "core.rtt=11ms; down.rate=7.5Mb/s; down.buffer=20kB; up.rate=1.7Mb/s";
    let flow = first(&line(&format!("{sets}; flow.email={{type=email}}")));
    assert_near(flow.ceiling_bps, 7.5e6 * 1448.0 / 1500.0, 0.01, sets);
    assert_eq!(flow.causes.iter().map(|it| it.cause).collect::<Vec<_>>(), [Kind::Line]);
}

#[test]
fn a_queue_is_long_only_if_the_window_has_time_to_fill_it() {
    // From a threshold of one round trip, Reno adds some 90 packets in 10 s (RFC 5681 §3.1).
    let sets = "core.rtt=100ms; down.rate=30Mb/s; tcp.profile=classic; \
                tcp.initial_threshold=390kB; flow.call={type=voice}";
    for (time, is_long) in
        [("warmup=5s; duration=15s", false), ("warmup=200s; duration=300s", true)]
    {
        let causes = first(&line(&format!("{sets}; {time}"))).causes;
        assert_eq!(causes.iter().any(|it| it.cause == Kind::QueueDelay), is_long, "{causes:?}");
    }
}
