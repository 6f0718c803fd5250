//! Advice that looks at every flow of the subscriber, and at the neighbours.

use linelab_advise::{Advice, Harm, Party};
use linelab_model::cause::Cause;
use linelab_model::units::Rate;

use crate::{HEALTHY, advice, causes, rerun, run, sets};

/// Of a line without framing: a segment has 1448 B of payload in 1500 B.
const PAYLOAD: f64 = 1448.0 / 1500.0;

fn line(core: &str, rest: &str) -> String {
    format!("duration = '12 s'\nwarmup = '4 s'\ncore = {{ {core} }}\n{rest}")
}

fn home(rtt: &str, rest: &str) -> String {
    line(&format!("rtt = '{rtt}'"), &format!("[[subscriber]]\n{rest}"))
}

/// The first change harms nobody, and a run with it gives what was promised, which is at least this.
#[track_caller]
fn assert_first_gives(text: &str, advice: &Advice, bps: f64) {
    let first = &advice.changes[0];
    assert!(first.others.iter().all(|it| it.harms.is_empty()) && first.single_flow, "{advice}");
    let again = rerun(text, &[], first).flows[0].goodput_bps.unwrap();
    assert!((again / first.figures.goodput_bps - 1.0).abs() < 0.1, "{again}: {advice}");
    assert!(again > bps, "{again}: {advice}");
}

#[test]
fn the_first_advice_helps_a_download_and_a_ping_together() {
    let text = home(
        "20 ms",
        "down = { rate = '100 Mb/s', buffer = '30 ms' }
         up = { rate = '4 Mb/s', buffer = '250 ms' }
         flow = [{ name = 'download' }, { name = 'upload', direction = 'up' }, { type = 'ping' }]",
    );
    let advice = advice(&text, &[]);
    assert_eq!(causes(&advice)[..2], [Cause::AckPath, Cause::QueueDelay], "{advice}");
    assert_first_gives(&text, &advice, 0.9 * 100e6 * PAYLOAD);
    let ping = advice.changes[0].others.iter().find(|it| it.flow == "home.ping").unwrap();
    assert!(ping.baseline_rtt_p95_s > Some(0.2) && ping.rtt_p95_s < Some(0.07), "{advice}");

    let before = run(&text, &[]).flows[2].rtt_p95_s.unwrap();
    for change in &advice.changes {
        let after = rerun(&text, &[], change).flows[2].rtt_p95_s.unwrap();
        let mut ping = change.others.iter().filter(|it| it.flow == "home.ping");
        assert!(after < 1.25 * before || ping.any(|it| it.harms == [Harm::Delay]), "{advice}");
    }
}

#[test]
fn a_cure_that_would_fill_a_queue_comes_with_what_spares_the_ping() {
    let text = "tcp.receive_window = '16 KiB'\n".to_owned()
        + &home(
            "30 ms",
            "down = { rate = '20 Mb/s', buffer = '10 ms', policer = { rate = '30 Mb/s', burst = '1 MB' } }
             up = { rate = '5 Mb/s' }
             flow = [{ name = 'download' }, { type = 'ping' }]",
        );
    let advice = advice(&text, &[]);
    assert_first_gives(&text, &advice, 0.85 * 20e6 * PAYLOAD);
    let ping = |run: linelab_sim::Results| run.flows[1].rtt_p95_s.unwrap();
    assert!(ping(rerun(&text, &[], &advice.changes[0])) < 1.2 * ping(run(&text, &[])), "{advice}");
}

#[test]
fn a_fair_share_of_a_full_pon_is_not_health() {
    let each = "down = { rate = '1 Gb/s' }\nup = { rate = '500 Mb/s' }\nflow = [{}]";
    let text = format!(
        "duration = '0.6 s'\nwarmup = '0.3 s'\ncore.rtt = '2 ms'\naccess.type = 'gpon'
         [[subscriber]]\nname = 'home'\n{each}\n[[subscriber]]\nname = 'next'\ncount = 5\n{each}"
    );
    let advice = advice(&text, &[]);
    assert_eq!((advice.causes[0].cause, advice.causes[0].who), (Cause::Shared, Some(Party::Isp)));
    assert!(!advice.healthy && advice.changes.iter().all(|it| it.who == [Party::Isp]), "{advice}");
    // GPON carries two such lines in full, and XG-PON six.
    for cure in ["access.type=xgpon", "subscriber.next.count=1"] {
        let change = advice.changes.iter().find(|it| it.set == [cure]);
        assert!(change.is_some_and(|it| it.purchase && it.figures.goodput_bps > 900e6), "{advice}");
    }
}

#[test]
fn a_thin_core_is_raised_no_further_than_its_lines_need() {
    let text = line(
        "rtt = '20 ms', rate = '40 Mb/s', buffer = '20 ms'",
        "[[subscriber]]\ncount = 6\ndown = { rate = '20 Mb/s', buffer = '20 ms' }
         up = { rate = '5 Mb/s' }\nflow = [{}]",
    );
    let advice = advice(&text, &[]);
    assert_eq!(causes(&advice), [Cause::Shared], "{advice}");
    let [only] = &advice.changes[..] else { panic!("{advice}") };
    let rate: Rate = only.set[0].strip_prefix("core.rate=").unwrap().parse().unwrap();
    assert!((108e6..=120e6).contains(&rate.as_bps()), "{advice}");
}

#[test]
fn more_flows_or_bbr_are_no_cure_for_the_subscribers_own_traffic() {
    let text = home(
        "30 ms",
        "down = { rate = '20 Mb/s', buffer = '30 ms' }\nup = { rate = '5 Mb/s' }
         flow = [{ name = 'download' }, { name = 'torrent', count = 10 }]",
    );
    let advice = advice(&text, &[]);
    assert_eq!(causes(&advice)[0], Cause::CompetingFlows, "{advice}");
    assert!(advice.changes.iter().all(|it| it.single_flow && !sets(it, "bbr")), "{advice}");
    assert_first_gives(&text, &advice, 0.4 * 20e6 * PAYLOAD);
}

#[test]
fn cubic_beside_bbr_needs_fair_queuing() {
    let text = home(
        "40 ms",
        "down = { rate = '30 Mb/s', buffer = '20 ms' }\nup = { rate = '5 Mb/s' }
         flow = [{ name = 'download' }, { name = 'video', tcp = { congestion = 'bbr' } }]",
    );
    let advice = advice(&text, &[]);
    assert_eq!(causes(&advice)[0], Cause::CompetingFlows, "{advice}");
    assert!(sets(&advice.changes[0], "queue=fq_codel"), "{advice}");
    assert_first_gives(&text, &advice, 0.4 * 30e6 * PAYLOAD);
}

#[test]
fn a_stream_that_loses_beside_a_download_is_named_and_protected() {
    let text = home(
        "20 ms",
        "down = { rate = '15 Mb/s', buffer = '20 ms' }\nup = { rate = '5 Mb/s' }
         flow = [{ name = 'download', count = 8 }, { name = 'iptv', type = 'udp', rate = '4 Mb/s' }]",
    );
    let advice = advice(&text, &[]);
    assert!(!advice.healthy && advice.finding.contains("`iptv` loses"), "{advice}");
    let first = &advice.changes[0];
    assert!(!first.purchase && first.others[0].baseline_loss > Some(0.005), "{advice}");
    assert_eq!(rerun(&text, &[], first).flows[8].loss, Some(0.0), "{advice}");
}

#[test]
fn a_grant_profile_comes_before_the_delay_that_it_causes() {
    let text = line(
        "rtt = '4 ms'",
        "access.type = 'gpon'\n[[subscriber]]\ndown = { rate = '100 Mb/s' }
         up = { rate = '40 Mb/s', buffer = '1 MB' }
         tcont = [{ name = 'data', type = 2, assured = '5 Mb/s' }]\nflow = [{ direction = 'up' }]",
    );
    let advice = advice(&text, &[]);
    assert_eq!(causes(&advice), [Cause::Tcont, Cause::QueueDelay], "{advice}");
    assert_first_gives(&text, &advice, 0.9 * 40e6 * 1448.0 / 1523.0);
    let first = &advice.changes[0];
    assert!(sets(first, "tcont.data.maximum") && first.figures.rtt_loaded_s < 0.05, "{advice}");
}

#[test]
fn a_far_server_needs_its_send_buffer_and_the_lines_buffer_at_once() {
    let text = "duration = '30 s'\nwarmup = '10 s'\ncore.rtt = '90 ms'\ntcp.send_buffer = '200 kB'
        [[subscriber]]\ndown = { rate = '50 Mb/s', buffer = '30 kB' }\nup = { rate = '10 Mb/s' }
        flow = [{}]";
    let advice = advice(text, &[]);
    let named = causes(&advice);
    assert!(named.contains(&Cause::SendBuffer) && named.contains(&Cause::Buffer), "{advice}");
    let first = &advice.changes[0];
    assert!(sets(first, "send_buffer") && sets(first, "down.buffer"), "{advice}");
    assert_eq!(first.who, [Party::Isp, Party::ServerOwner]);
    assert_first_gives(text, &advice, 0.9 * 50e6 * PAYLOAD);
}

#[test]
fn a_shaper_ahead_of_the_downstream_is_the_isps() {
    let text = home(
        "20 ms",
        "down = { rate = '100 Mb/s', buffer = '16 kB', port = '10 Gb/s' }
         up = { rate = '50 Mb/s' }\nflow = [{}]",
    );
    let advice = advice(&text, &[]);
    assert_eq!(causes(&advice), [Cause::Buffer], "{advice}");
    let shaper = advice.changes.iter().find(|it| sets(it, "down.shaper"));
    assert!(shaper.is_some_and(|it| it.who == [Party::Isp]), "{advice}");
    assert!(advice.changes.iter().any(|it| sets(it, "pacing")), "{advice}");
    assert_first_gives(&text, &advice, 0.9 * 100e6 * PAYLOAD);
}

#[test]
fn a_class_beside_udp_gets_its_weight_and_only_a_faster_line_gives_more() {
    let text = home(
        "20 ms",
        "down = { rate = '10 Mb/s', buffer = '40 packets', queue = 'wrr', classes = [{ match = { protocol = 'tcp' } }] }
         up = { rate = '5 Mb/s' }\nflow = [{}, { name = 'flood', type = 'udp', rate = '12 Mb/s' }]",
    );
    let advice = advice(&text, &[]);
    assert_eq!(causes(&advice)[0], Cause::CompetingFlows, "{advice}");
    assert!((advice.baseline.goodput_bps / (5e6 * PAYLOAD) - 1.0).abs() < 0.05, "{advice}");
    let rate = advice.changes[0].set[0].strip_prefix("subscriber.home.down.rate=").unwrap();
    // Twice the rate gives its half what the whole line has now.
    assert!((19e6..=24e6).contains(&rate.parse::<Rate>().unwrap().as_bps()), "{advice}");
}

#[test]
fn too_little_traffic_gives_no_invented_figure() {
    let advice = advice(HEALTHY, &["subscriber.home.flow.download={type=email,interval=1000s}"]);
    assert!(advice.finding.contains("too little traffic") && advice.changes.is_empty(), "{advice}");
    assert!(serde_json::to_value(&advice).unwrap()["baseline"]["rtt_loaded_s"].is_null());
}

#[test]
fn a_slow_lan_port_is_replaced_by_the_slowest_that_carries_the_line() {
    let advice = advice(HEALTHY, &["subscriber.home.lan={port=10Mb/s,buffer=20ms}"]);
    assert_eq!(causes(&advice), [Cause::LanPort], "{advice}");
    assert_eq!(advice.changes[0].set, ["subscriber.home.lan.port=100 Mb/s"]);
    assert_eq!(advice.changes[0].who, [Party::Subscriber]);
}

#[test]
fn an_ingress_shaper_that_is_set_too_low_is_raised_or_removed() {
    let advice = advice(HEALTHY, &["subscriber.home.lan.ingress={rate=5Mb/s,queue=fq_codel}"]);
    assert_eq!(causes(&advice)[0], Cause::Shaper, "{advice}");
    for key in ["ingress=", "ingress.rate"] {
        let change = advice.changes.iter().find(|it| sets(it, key));
        assert!(change.is_some_and(|it| it.figures.goodput_bps > 16e6), "{advice}");
    }
}

#[test]
fn transfers_that_repeat_are_judged_by_the_time_that_each_takes() {
    let text = home(
        "20 ms",
        "down = { rate = '100 Mb/s', buffer = '30 ms' }\nup.rate = '10 Mb/s'\n\
         flow = [{ size = '500 kB', interval = '1 s', tcp.receive_window = '16 KiB' }]",
    );
    let advice = advice(&text, &[]);
    assert_eq!(causes(&advice), [Cause::Application, Cause::ReceiveWindow], "{advice}");
    // 31 windows take as many round trips. Slow start from ten segments takes 6, after the SYN's.
    assert!(advice.baseline.completion_s > Some(31.0 * 0.02), "{advice}");
    assert!(advice.changes[0].figures.completion_s < Some(10.0 * 0.02), "{advice}");
}

#[test]
fn a_full_line_is_not_healthy_while_another_flow_starves() {
    let text = home(
        "40 ms",
        "down = { rate = '50 Mb/s', buffer = '5 ms' }\nup.rate = '10 Mb/s'\n\
         flow = [{ name = 'video', tcp.congestion = 'bbr' }, { name = 'download' }]",
    );
    let advice = advice(&text, &[]);
    let starved = rerun(&text, &[], &advice.changes[0]).flows[1].goodput_bps;
    assert!(!advice.healthy && starved > Some(0.7 * 25e6 * PAYLOAD), "{advice}");
}

#[test]
fn a_call_that_acks_crowd_out_is_protected_where_it_loses() {
    let text = home(
        "20 ms",
        "down = { rate = '50 Mb/s', buffer = '30 ms' }\n\
         up = { rate = '1 Mb/s', buffer = '5 packets' }\n\
         flow = [{ name = 'download' }, { name = 'call', type = 'voice', off = '0 s' }]",
    );
    let advice = advice(&text, &[]);
    assert!(sets(&advice.changes[0], ".up."), "{advice}");
    assert_first_gives(&text, &advice, 0.98 * 50e6 * PAYLOAD);
}

#[test]
fn a_cure_of_delay_does_not_stand_in_for_a_cure_of_the_rate() {
    let text = "access.type = 'gpon'\n".to_owned()
        + &home(
            "10 ms",
            "down = { rate = '100 Mb/s' }
             up = { rate = '40 Mb/s', buffer = '150 ms' }
             tcont = [{ name = 'data', type = 4, maximum = '20 Mb/s' }]
             flow = [{ name = 'upload', direction = 'up' }, { type = 'voice' }]",
        );
    assert_first_gives(&text, &advice(&text, &[]), 0.85 * 40e6 * PAYLOAD);
}

#[test]
fn two_limits_that_hide_each_other_are_lifted_together() {
    let text = home(
        "20 ms",
        "down = { rate = '40 Mb/s', buffer = '20 ms', shaper = { rate = '10 Mb/s' } }
         up = { rate = '10 Mb/s' }
         lan = { port = '10 Mb/s', buffer = '300 ms' }
         flow = [{ name = 'download' }]",
    );
    assert_first_gives(&text, &advice(&text, &[]), 0.85 * 40e6 * PAYLOAD);
}

#[test]
fn loss_at_a_policer_is_not_cured_in_the_queue_behind_it() {
    let text = home(
        "7 ms",
        "down = { rate = '15 Mb/s', buffer = '35 packets', policer = { rate = '3.5 Mb/s', burst = '27 kB', excess_burst = '54 kB' } }
         up = { rate = '2.5 Mb/s' }
         flow = [{ count = 4, tcp.congestion = 'bbr' }, { type = 'ping', interval = '20 ms' }]",
    );
    let advice = advice(&text, &[]);
    assert!(advice.finding.contains("`ping` loses"), "{advice}");
    for change in &advice.changes {
        assert!(sets(change, "policer") || sets(change, "shaper"), "{advice}");
        assert!(!change.title.contains("remove"), "{advice}");
    }
    assert!(advice.to_string().contains(" 0% loss"), "{advice}");
}
