use linelab_model::cause::Cause;

use crate::common::{assert_near, run};
use crate::{advice, explained, goodput, line, refusal};

fn sixteen(access: &str, flows: &str) -> String {
    let home = format!("count = 16\ndown.rate = '1 Gb/s'\nup.rate = '1 Gb/s'\nflow = [{flows}]");
    line(0.6, "0 s", &format!("access = {{ type = 'epon', {access} }}"), &home)
}

/// 1448 B of 1538, and at 10 Gb/s 216 B of each 248.
#[test]
fn tcp_reaches_what_framing_and_coding_leave() {
    for (kind, rate, bps) in [("epon", "1 Gb/s", 941.5e6), ("10gepon", "10 Gb/s", 8_200e6)] {
        let ways =
            ["down", "up"].map(|way| format!("{way} = {{ rate = '{rate}', buffer = '5 ms' }}"));
        let text = line(
            0.3,
            "1 ms",
            &format!("access.type = '{kind}'"),
            &(ways.join("\n") + "\nflow = [{}]"),
        );
        assert_near(goodput(&run(&text, &[]), 0), bps, 0.005);
        assert_near(explained(&text, &[])[0], bps, 0.005);
    }
}

/// Aurzada and others (2008): about four one-way times, of which the file's `rtt` holds one.
#[test]
fn gated_service_delays_by_three_one_way_times_up_to_high_load() {
    // 46 Mb/s from each are 75% of the upstream.
    let bursts = "on = '1 ms', off = '1 ms'";
    for (mbps, keys) in [(2, bursts), (80, bursts), (46, "count = 1")] {
        let flow = format!("{{ type = 'udp', direction = 'up', rate = '{mbps} Mb/s', {keys} }}");
        let results = run(&sixteen("service = 'gated'", &flow), &[]);
        let delays_s = results.flows.iter().map(|it| it.delay_mean_s.unwrap());
        assert_near(delays_s.sum::<f64>() / 16.0 + 100e-6, 400e-6, 0.2);
    }
}

/// IPACT's defaults make a 2 ms cycle, and nine frames of 1538 B fit a window of 15,000 B. That
/// is 874 Mb/s of frames, where Hajduczenia and others (2006) give 820 to 900.
#[test]
fn limited_service_wastes_the_tail_of_each_window() {
    let flood = "{ type = 'udp', direction = 'up', rate = '80 Mb/s' }";
    let text = sixteen("guard_time = '5 us', max_window = '15000 B'", flood);
    let (results, bps) = (run(&text, &[]), 9.0 * 1472.0 * 8.0 / 2e-3);
    (0..16).for_each(|flow| assert_near(goodput(&results, flow), bps, 0.015));
    assert_near(explained(&text, &[])[0], bps, 0.015);
}

#[test]
fn a_frame_above_the_window_still_passes() {
    let jumbo = "{ type = 'udp', direction = 'up', rate = '1 Mb/s', packet_size = '9000 B' }";
    let results = run(&sixteen("max_window = '2 kB'", jumbo), &[]);
    assert!(results.flows.iter().all(|it| it.delivered_bytes > 60_000));
}

#[test]
fn keys_of_other_media_are_refused() {
    assert!(refusal(&sixteen("allocation = 'fixed'", "{}"), &[]).contains("applies only where"));
    assert!(refusal(&sixteen("max_window = '100 B'", "{}"), &[]).contains("one full frame"));
}

/// One segment of 1448 B in each loop of 200 µs and the ONU's 16 µs.
#[test]
fn a_small_window_is_named_and_cured() {
    let home = "down.rate = '200 Mb/s'\nup.rate = '200 Mb/s'\nflow = [{ direction = 'up' }]";
    let text = line(3.0, "5 ms", "access = { type = 'epon', max_window = '1542 B' }", home);
    assert_near(goodput(&run(&text, &[]), 0), 8.0 * 1448.0 / 216.4e-6, 0.01);
    let advice = advice(&text);
    assert_eq!(advice.causes[0].cause, Cause::Tcont);
    assert!(advice.to_string().contains("Best: let each ONU's largest grant"), "{advice}");
}
