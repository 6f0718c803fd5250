//! Causes and figures from simulated captures. What is true follows from each line's settings.

use linelab::diagnose::{Options, Transfer};
use linelab::{Input, Quiet};
use linelab_diagnosis::Confidence;
use linelab_model::topology::Party;

use crate::common::assert_near;
use crate::{capture, diagnose, diagnose_with, largest, line, names};

const FULL: &str = "rate = '20 Mb/s', buffer = '100 kB'";
const POLICED: &str = "rate = '100 Mb/s', policer = { rate = '5 Mb/s', burst = '200 kB' }";
const BOOSTED: &str = "rate = '100 Mb/s', \
    shaper = { rate = '10 Mb/s', peak_rate = '30 Mb/s', burst = '12 MB', buffer = '150 kB' }";

fn at_both_ends(text: &str) -> [Transfer; 2] {
    let download = |it: &Transfer| it.sender.starts_with("198.18.");
    [false, true].map(|at_server| {
        diagnose(&capture(text, at_server).0).transfers.into_iter().find(download).unwrap()
    })
}

#[test]
fn each_kind_of_cause_is_named_from_either_end() {
    let flow = |keys: &str| line(10, "", FULL, &format!("flow = [{keys}]"));
    let upload = line(10, "", FULL, "flow = [{}, { direction = 'up' }]");
    let cases = [
        ("line", flow("{}")),
        ("policer", line(10, "", POLICED, "")),
        ("boost", line(20, "", BOOSTED, "")),
        ("loss", line(10, "", &format!("{FULL}, loss = '1%'"), "")),
        ("buffer", line(10, "", "rate = '100 Mb/s', buffer = '20 kB'", "")),
        ("receive_window", flow("{ tcp.receive_window = '32 KiB' }")),
        ("send_buffer", flow("{ tcp.send_buffer = '40 kB' }")),
        ("slow_start", flow("{ size = '100 kB' }")),
        ("application", flow("{ chunks = { size = '20 kB', period = '200 ms' } }")),
        ("competing_flows", flow("{}, { type = 'udp', rate = '12 Mb/s' }")),
        ("ack_path", upload.replace("'5 Mb/s'", "'2 Mb/s'")),
    ];
    for (cause, text) in cases {
        for transfer in at_both_ends(&text) {
            assert_eq!(
                names(&transfer)[0],
                cause,
                "{:?}: {:?}",
                transfer.captured_at,
                transfer.causes
            );
            assert_near(transfer.time_shares.values().sum::<f64>(), 1.0, 1e-6);
        }
    }
}

#[test]
fn a_full_line_gives_its_rate_queue_and_round_trips() {
    let text = line(10, "", FULL, "");
    let retransmits = capture(&text, true).1.results().flows[0].retransmits;
    for (transfer, place) in at_both_ends(&text).into_iter().zip(["receiver", "sender"]) {
        assert_eq!((transfer.captured_at, transfer.policer), (Some(place), None));
        assert_near(transfer.capacity_bps, 20e6, 0.02);
        assert_near(transfer.buffer_bytes, 100e3, 0.1);
        assert_near(transfer.rtt_min_s, 0.04, 0.03);
        assert_near(transfer.retransmits.map(|it| it as f64), retransmits.unwrap() as f64, 0.1);
    }
}

#[test]
fn repeats_after_a_time_out_show_no_round_trip_below_the_paths() {
    let down = "rate = '10 Mb/s', buffer = '38 packets'";
    let text = line(10, "tcp = { profile = 'classic', initial_threshold = '200 kB' }", down, "");
    let transfer = largest(&capture(&text, true).0);
    assert!(transfer.retransmits > Some(20));
    assert_near(transfer.rtt_min_s, 0.04, 0.05);
}

#[test]
fn a_series_that_the_capture_cuts_short_is_still_one() {
    let flow = "flow = [{ size = '2 kB', offered_rate = '500 kb/s' }]";
    assert_eq!(names(&largest(&capture(&line(5, "", FULL, flow), true).0)), ["application"]);
}

#[test]
fn a_small_rival_is_named_after_the_line() {
    let text = line(10, "", FULL, "flow = [{}, { type = 'udp', rate = '5 Mb/s' }]");
    at_both_ends(&text).iter().for_each(|it| assert_eq!(names(it), ["line", "competing_flows"]));
}

#[test]
fn a_black_hole_is_named_and_a_slow_writer_is_no_full_line() {
    let hole = line(10, "", &format!("{FULL}, mtu = 1400, too_big = 'silent'"), "");
    assert_eq!(names(&largest(&capture(&hole, true).0)), ["mtu"]);
    let writer = "flow = [{ chunks = { size = '5 kB', period = '10 ms' } }]";
    for transfer in at_both_ends(&line(10, "", FULL, writer)) {
        assert!(names(&transfer).contains(&"application"), "{:?}", transfer.causes);
    }
}

#[test]
fn a_cause_is_named_where_another_sign_could_hide_it() {
    let cable = "access.type = 'docsis'";
    let window = "flow = [{ direction = 'up', tcp.send_buffer = '7 kB' }]";
    let rivals = "flow = [{ tcp.receive_window = '16 KiB' }, { count = 2, rtt = '30 ms' }]";
    let flood = "flow = [{}]\n[[subscriber]]\ncount = 4\ndown.rate = '20 Mb/s'\nup.rate = '5 Mb/s'\n\
                 flow = [{ type = 'udp', rate = '11 Mb/s' }]";
    let policed = "rate = '36 Mb/s', policer = { rate = '9 Mb/s', burst = '50 kB' }";
    let rare = "rate = '400 Mb/s', buffer = '40 ms', loss = '0.01%'";
    let cases = [
        ("send_buffer", line(8, cable, FULL, window).replace("40 ms", "10 ms")),
        ("receive_window", line(8, "", FULL, rivals)),
        ("shared", line(15, "", FULL, flood).replace("'1 Gb/s'", "'30 Mb/s', buffer = '80 ms'")),
        ("policer", line(8, "tcp.congestion = 'bbr'", policed, "flow = [{ count = 4 }]")),
        ("loss", line(4, "", rare, "").replace("'5 Mb/s'", "'100 Mb/s'")),
    ];
    assert_first_flows_cause_at_both_ends(cases);
}

#[test]
fn a_level_rate_is_a_full_line_only_if_nothing_else_explains_it() {
    let neighbours = "flow = [{}]\n[[subscriber]]\ncount = 3\ndown.rate = '20 Mb/s'\nup.rate = '5 Mb/s'\n\
                      flow = [{ type = 'udp', rate = '12 Mb/s' }]";
    let (bbr, thin) = ("tcp = { congestion = 'bbr3', ack_every = 1 }", "'500 kb/s'");
    let window = "flow = [{ tcp.receive_window = '9 kB' }]";
    let cases = [
        (
            "shared",
            line(10, "", FULL, neighbours).replace("'1 Gb/s'", "'48 Mb/s', buffer = '50 ms'"),
        ),
        ("ack_path", line(5, bbr, "rate = '100 Mb/s'", "").replace("'5 Mb/s'", thin)),
        ("line", line(10, "", "rate = '1 Mb/s'", window)),
    ];
    assert_first_flows_cause_at_both_ends(cases);
}

/// The writer wakes to an empty line, and its burst overflows the buffer now and then.
#[test]
fn a_small_send_buffer_is_not_taken_for_the_lines() {
    let text = line(
        8,
        "",
        "rate = '27 Mb/s', buffer = '110 kB'",
        "flow = [{ tcp.send_buffer = '100 kB' }]",
    );
    for transfer in at_both_ends(&text) {
        assert_eq!(names(&transfer)[0], "send_buffer", "{:?}", transfer.causes);
        assert!(transfer.capacity_bps.is_none_or(|bps| bps > 25e6), "{:?}", transfer.capacity_bps);
    }
}

#[test]
fn losses_that_all_come_in_the_first_bursts_are_not_random() {
    let text = line(6, "", "rate = '65 Mb/s', buffer = '10 kB'", "");
    at_both_ends(&text).iter().for_each(|it| assert_eq!(names(it)[0], "buffer", "{:?}", it.causes));
}

#[test]
fn the_isp_is_not_blamed_for_wifi_or_given_a_policer_for_pie() {
    let fast = "rate = '190 Mb/s', buffer = '30 ms'";
    let both = "lan.wifi.phy = '144 Mb/s'\nflow = [{}, { direction = 'up' }]";
    let shallow = "lan = { wifi.phy = '72 Mb/s', buffer = '10 packets' }";
    for home in [both, shallow] {
        let text = line(6, "", fast, home).replace("'5 Mb/s'", "'190 Mb/s'");
        for causes in at_both_ends(&text).map(|it| it.causes) {
            assert!(causes.iter().all(|it| it.who != Some(Party::Isp)), "{causes:?}");
            assert!(causes.iter().any(|it| it.evidence.contains("by cable")), "{causes:?}");
        }
    }
    let pie = line(10, "access.type = 'docsis'", FULL, "flow = [{ direction = 'up' }]")
        .replace("up.rate = '5 Mb/s'", "up = { rate = '20 Mb/s', queue = 'docsis_pie' }")
        .replace("40 ms", "20 ms");
    for at_server in [false, true] {
        assert!(!names(&largest(&capture(&pie, at_server).0)).contains(&"policer"));
    }
}

/// This is why a score takes `line` for such a share.
#[test]
fn a_fair_share_of_a_pon_leaves_the_figures_of_a_slower_line() {
    let pon = "access = { type = 'gpon', line_rate_down = '100 Mb/s' }";
    let down = |bps: f64| format!("rate = '{bps:.0} b/s', buffer = '100 kB'");
    let busy = "flow = [{}]\n[[subscriber]]\ncount = 4\ndown.rate = '60 Mb/s'\nup.rate = '5 Mb/s'\n\
                flow = [{ type = 'udp', rate = '50 Mb/s' }]";
    let shared = largest(&capture(&line(10, pon, &down(60e6), busy), false).0);
    let slow = largest(&capture(&line(10, pon, &down(100e6 / 5.0), ""), false).0);
    assert_eq!((names(&shared), shared.causes[0].who), (names(&slow), slow.causes[0].who));
    assert!(shared.causes[0].evidence.contains("steady share"));
    assert_near(shared.capacity_bps, slow.capacity_bps.unwrap(), 0.05);
    assert_near(shared.rtt_loaded_s, slow.rtt_loaded_s.unwrap(), 0.05);
}

/// The lab of Flach et al.: chunks of 2 MB, at 100 ms, with no offload.
#[test]
fn policers_are_told_from_shapers_whatever_their_size() {
    let lab = |limit: String, count: u32| {
        let flow =
            format!("size = '6 MB', chunks = {{ size = '2 MB', pause = '1 s' }}, count = {count}");
        let down = format!("rate = '100 Mb/s', {limit}");
        let text = line(600, "tcp.offload = false", &down, &format!("flow = [{{ {flow} }}]"));
        largest(&capture(&text.replace("40 ms", "100 ms"), true).0)
    };
    for (mbps, kb, count) in [(0.5, 8, 1), (10.0, 8, 1), (1.5, 100, 2), (10.0, 1000, 1)] {
        let rate = format!("rate = '{mbps} Mb/s'");
        let policed = lab(format!("policer = {{ {rate}, burst = '{kb} kB' }}"), count);
        let policer =
            policed.policer.unwrap_or_else(|| panic!("{mbps} {kb}: {:?}", policed.causes));
        assert_near(policer.burst_bytes, f64::from(kb) * 1e3, 0.2);
        assert!(policer.rate_bps < 1.1e6 * mbps && (kb == 8 || !policer.rate_is_lower_bound));
        assert!(policer.rate_is_lower_bound || policer.rate_bps > 0.9e6 * mbps);

        let shaped = lab(format!("shaper = {{ {rate}, burst = '10 kB', buffer = '{kb} kB' }}"), 1);
        assert!(!names(&shaped).contains(&"policer"), "{mbps} {kb}: {:?}", shaped.causes);
    }
}

#[test]
fn the_twin_repeats_the_transfer_and_advice_on_it_names_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let (mut options, twin) = (Options::default(), folder.path().join("twin.toml"));
    (options.scenario, options.out) = (Some(twin.clone()), Some(folder.path().join("out")));
    let flow = "flow = [{ size = '4 MB', chunks = { size = '1 MB', pause = '500 ms' } }]";
    let (bytes, run) = capture(&line(30, "", POLICED, flow), false);
    let diagnosis = diagnose_with(&bytes, options).unwrap();
    let goodput_bps = run.results().flows[0].goodput_bps.unwrap();
    assert_near(diagnosis.twin.unwrap().goodput_bps, goodput_bps, 0.1);
    let page = std::fs::read_to_string(folder.path().join("out/report.html")).unwrap();
    assert!(page.contains("held back by a policer"));

    let advice = linelab::advise(&Input::read(&twin).unwrap(), Default::default(), &Quiet).unwrap();
    assert_eq!(advice.causes[0].cause.name(), "policer");
}

#[test]
fn an_isps_trace_is_summed_by_subscriber_and_can_be_anonymous() {
    let others = "[[subscriber]]\ncount = 3\ndown.rate = '20 Mb/s'\nup.rate = '5 Mb/s'\n\
                  flow = [{ tcp.receive_window = '16 KiB' }]";
    let bytes = capture(&line(5, "", POLICED, &format!("flow = [{{}}]\n{others}")), true).0;
    let leading: Vec<_> = (diagnose(&bytes).subscribers.into_iter())
        .map(|it| (it.address, it.time_shares.into_iter().find(|it| it.1 > 0.5).unwrap().0.name()))
        .collect();
    assert_eq!(leading[0], ("100.64.0.1".into(), "policer"));
    assert!(leading.len() == 4 && leading[1..].iter().all(|it| it.1 == "receive_window"));

    let (folder, mut options) = (tempfile::tempdir().unwrap(), Options::default());
    (options.anonymize, options.out) = (true, Some(folder.path().into()));
    options.scenario = Some(folder.path().join("twin.toml"));
    let mut written = diagnose_with(&bytes, options).unwrap().to_string();
    for name in ["twin.toml", "report.html", "diagnosis.json"] {
        written += &std::fs::read_to_string(folder.path().join(name)).unwrap();
    }
    assert!(!written.contains("100.64.") && !written.contains("198.18.0."));
}

/// Slow start overflows the line's buffer long before the bucket is empty.
#[test]
fn a_large_bucket_gives_its_rate_though_the_line_dropped_first() {
    let down =
        "rate = '50 Mb/s', buffer = '30 ms', policer = { rate = '1.5 Mb/s', burst = '2 MB' }";
    for transfer in at_both_ends(&line(20, "", down, "").replace("40 ms", "100 ms")) {
        let policer = transfer.policer.unwrap();
        assert_near(policer.rate_bps, 1.5e6, 0.1);
        assert_near(policer.burst_bytes, 2e6, 0.25);
    }
}

#[test]
fn a_large_bucket_is_found_though_its_losses_follow_little_traffic() {
    let down =
        "rate = '100 Mb/s', buffer = '200 ms', policer = { rate = '500 kb/s', burst = '2 MB' }";
    let flow = "flow = [{ chunks = { size = '250 kB', pause = '0.5 s' } }]";
    let transfer = largest(&capture(&line(20, "", down, flow).replace("40 ms", "100 ms"), true).0);
    assert_near(transfer.policer.map(|it| it.rate_bps), 0.5e6, 0.1);
}

#[test]
fn heavy_random_loss_is_no_buffer() {
    let lossy = |down| ("loss", line(20, "", down, "").replace("40 ms", "100 ms"));
    let downs = ["rate = '50 Mb/s', loss = '6%'", "rate = '5 Mb/s', loss = '10%'"];
    assert_first_flows_cause_at_both_ends(downs.map(lossy));
}

#[test]
fn a_shapers_first_burst_is_no_neighbour() {
    let down = "rate = '20 Mb/s', shaper = { rate = '3 Mb/s', burst = '1 MB', buffer = '15 kB' }";
    for transfer in at_both_ends(&line(10, "", down, "")) {
        assert!(!names(&transfer).contains(&"shared"), "{:?}", transfer.causes);
    }
}

fn assert_first_flows_cause_at_both_ends(cases: impl IntoIterator<Item = (&'static str, String)>) {
    for (cause, text) in cases {
        for at_server in [false, true] {
            let transfers = diagnose(&capture(&text, at_server).0).transfers;
            let first = transfers.iter().find(|it| it.sender.ends_with(":49152")).unwrap();
            assert_eq!(names(first)[0], cause, "{at_server}: {:?}", first.causes);
        }
    }
}

#[test]
fn no_dropper_is_likely_where_another_would_lose_the_same_packets() {
    for (wrong, down) in [
        (
            "loss",
            "rate = '100 Mb/s', loss = '0.3%', policer = { rate = '5 Mb/s', burst = '100 kB' }",
        ),
        (
            "loss",
            "rate = '100 Mb/s', policer = { rate = '10 Mb/s', burst = '50 kB', excess_burst = '100 kB' }",
        ),
        ("policer", "rate = '20 Mb/s', buffer = '1 packets'"),
    ] {
        for transfer in at_both_ends(&line(15, "", down, "")) {
            let named = transfer.causes.iter().find(|it| it.cause.name() == wrong);
            assert!(
                named.is_none_or(|it| it.confidence == Confidence::Possible),
                "{down}: {named:?}"
            );
        }
    }
}

#[test]
fn a_queue_holds_the_datagrams_beside_a_transfer_too() {
    let text = line(15, "", FULL, "flow = [{}, { type = 'udp', rate = '10 Mb/s' }]");
    assert_near(at_both_ends(&text)[0].buffer_bytes, 100e3, 0.15);
}
