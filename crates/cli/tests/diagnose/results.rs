//! Results of iperf3 and Flent, written here in their layouts.

use serde_json::{Value, json};

use crate::common::assert_near;
use crate::{diagnose, largest, names};

/// Ten seconds of one stream, each with these keys.
fn iperf(mbps: f64, each: impl Fn(u32) -> Value) -> String {
    let sum = |from: u32, to: u32| {
        let seconds = f64::from(to - from);
        json!({ "start": from, "end": to, "seconds": seconds, "bytes": mbps * 125e3 * seconds })
    };
    let with = |mut base: Value, more: Value| {
        base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        base
    };
    let streams: Vec<Value> = (0..10).map(|it| with(sum(it, it + 1), each(it))).collect();
    let resent: f64 = streams.iter().filter_map(|it| it["retransmits"].as_f64()).sum();
    let document = json!({
        "start": {
            "connected": [{ "socket": 5, "local_host": "192.0.2.2", "remote_host": "192.0.2.1" }],
            "version": "iperf 3.9",
            "connecting_to": { "host": "192.0.2.1", "port": 5201 },
            "tcp_mss_default": 1448,
            "test_start": { "protocol": "TCP", "num_streams": 1, "reverse": 0 },
        },
        "intervals": streams.iter().map(|it| json!({ "streams": [it], "sum": it })).collect::<Vec<_>>(),
        "end": {
            "sum_sent": with(sum(0, 10), json!({ "retransmits": resent })),
            "sum_received": sum(0, 10),
        },
    });
    let parts = ["start", "intervals", "end"].map(|key| format!("\"{key}\": {:#}", document[key]));
    format!("{{\n{}\n}}\n", parts.join(",\n"))
}

fn bloated() -> String {
    iperf(19.0, |it| json!({ "rtt": if it == 0 { 20_000 } else { 400_000 }, "retransmits": 0 }))
}

const TEXT: &str = "\
Connecting to host 192.0.2.1, port 5201
Reverse mode, remote host 192.0.2.1 is sending
[  5] local 192.0.2.2 port 40000 connected to 192.0.2.1 port 5201
[ ID] Interval           Transfer     Bitrate
[  5]   0.00-1.00   sec  2.00 MBytes  16.8 Mbits/sec
[  5]   1.00-2.00   sec  1.00 MBytes  8.39 Mbits/sec
[  5]   2.00-3.00   sec  3.00 MBytes  25.2 Mbits/sec
- - - - - - - - - - - - - - - - - - - - - - - - -
[ ID] Interval           Transfer     Bitrate         Retr
[  5]   0.00-3.04   sec  6.50 MBytes  17.9 Mbits/sec    3             sender
[  5]   0.00-3.00   sec  6.00 MBytes  16.8 Mbits/sec                  receiver
";

#[test]
fn counters_name_a_cause_but_are_never_sure_of_it() {
    let full = largest(bloated().as_bytes());
    assert_eq!(names(&full), ["line", "queue_delay"]);
    assert_near(full.goodput_bps, 19e6, 1e-9);
    // Mathis et al.: 1448 B × √(1.5 / 0.01) in 50 ms is 2.8 Mb/s.
    let lossy = largest(iperf(2.8, |_| json!({ "rtt": 50_000, "retransmits": 2 })).as_bytes());
    assert_eq!(names(&lossy), ["loss"]);
    for cause in full.causes.iter().chain(&lossy.causes) {
        assert_ne!(cause.confidence.name(), "sure");
    }
}

#[test]
fn text_that_shows_too_little_gives_the_command_that_would_settle_it() {
    let transfer = largest(TEXT.as_bytes());
    assert_eq!((&*transfer.sender, transfer.retransmits), ("192.0.2.1", Some(3)));
    assert_near(transfer.goodput_bps, 6.0 * 8.0 * 1_048_576.0 / 3.0, 0.005);
    assert!(names(&transfer) == ["unknown"] && transfer.notes[0].contains("tcpdump"));
}

#[test]
fn a_result_as_users_save_it_reads_as_a_clean_one() {
    for clean in [bloated(), TEXT.into()] {
        let utf16 = "\u{feff}".encode_utf16().chain(clean.encode_utf16());
        let variants = [
            clean.replace('\n', "\r\n").into_bytes(),
            format!("\u{feff}{clean}").into_bytes(),
            format!("$ iperf3 -c 192.0.2.1\n^C{clean}\n$ ").into_bytes(),
            utf16.flat_map(u16::to_le_bytes).collect(),
        ];
        let expected = diagnose(clean.as_bytes()).to_string();
        variants.iter().for_each(|it| assert_eq!(diagnose(it).to_string(), expected));
    }
}

#[test]
fn a_test_that_was_cut_off_or_failed_says_so() {
    let fields: Value = serde_json::from_str(&bloated()).unwrap();
    let whole =
        format!(r#"{{"start": {}, "intervals": {}}}"#, fields["start"], fields["intervals"]);
    let cut = diagnose(&whole.as_bytes()[..whole.len() * 2 / 3]);
    assert!(cut.files[0].notes[0].contains("cut off") && cut.transfers.len() == 1, "{cut}");
    let failed = diagnose(br#"{"start": {}, "intervals": [], "end": {}, "error": "refused"}"#);
    assert!(failed.transfers.is_empty() && failed.to_string().contains("refused"));
}

#[test]
fn flent_shows_a_long_queue_by_its_ping() {
    let is_loaded = |step: &usize| (25..325).contains(step);
    let series = |idle: Value, loaded: f64| -> Vec<Value> {
        (0..350).map(|it| if is_loaded(&it) { loaded.into() } else { idle.clone() }).collect()
    };
    let document = json!({
        "version": 4,
        "metadata": { "NAME": "tcp_upload", "HOST": "192.0.2.1", "STEP_SIZE": 0.2, "LENGTH": 60 },
        "x_values": (0..350).map(|it| f64::from(it) * 0.2).collect::<Vec<_>>(),
        "results": { "TCP upload": series(Value::Null, 19.0), "Ping (ms) ICMP": series(20.0.into(), 300.0) },
    });
    let transfer = largest(document.to_string().as_bytes());
    assert_eq!(names(&transfer), ["line", "queue_delay"]);
    assert_near(transfer.rtt_loaded_s, 0.3, 1e-9);
    assert_near(transfer.goodput_bps, 19e6, 0.01);
}

#[test]
fn figures_that_no_line_has_are_left_out() {
    let damaged = bloated().replace("1448", "1e-300").replace("20000", "1e-300");
    let transfer = largest(damaged.as_bytes());
    assert_near(transfer.rtt_min_s, 0.4, 1e-9);
    assert!(transfer.capacity_bps.is_none_or(|bps| bps < 21e6), "{transfer:?}");
}
