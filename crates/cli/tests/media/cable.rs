use linelab_model::cause::Cause;

use crate::common::{assert_near, run};
use crate::{goodput, line, measured, refusal};

/// The line of draft-white-tsvwg-lld-00, table 3. The ping stands for the game, at 8 km.
fn plan(access: &str, queue: &str, load: &str) -> String {
    let home = format!(
        "down = {{ rate = '200 Mb/s', buffer = '250 ms', {queue} }}\n\
         up = {{ rate = '50 Mb/s', buffer = '250 ms', {queue} }}\n\
         flow = [{{ type = 'ping', interval = '7.3 ms', dscp = 'nqb', rtt = '80 us' }}, {load}]"
    );
    line(15.0, "20 ms", &format!("access = {{ type = 'docsis', {access} }}"), &home)
}

fn p99_ms(text: &str) -> f64 {
    1e3 * run(text, &[]).flows[0].rtt_p99_s.unwrap()
}

const UPLOADS: &str = "{ direction = 'up', count = 8 }";
const PIE: &str = "queue = 'docsis_pie'";

#[test]
fn an_idle_upstream_has_the_published_delays() {
    let mean_s = run(&plan("", "", ""), &[]).flows[0].rtt_mean_s.unwrap();
    assert!((0.004..0.008).contains(&mean_s), "RFC 8034 has 4 to 8 ms: {mean_s}");
    ["", PIE].iter().for_each(|queue| assert_near(p99_ms(&plan("", queue, "")), 7.7, 0.05));
    assert_near(p99_ms(&plan("version = 'lld'", "", "")), 4.7, 0.1);
    assert_near(p99_ms(&plan("version = 'LLD', proactive_rate = '5 Mb/s'", "", "")), 0.9, 0.25);
}

#[test]
fn a_loaded_upstream_has_its_buffers_delay_or_pies() {
    assert_near(p99_ms(&plan("version = 3.0", "", UPLOADS)), 254.0, 0.05);
    let managed = run(&plan("", PIE, UPLOADS), &[]);
    let p99_s = managed.flows[0].rtt_p99_s.unwrap();
    assert!((0.015..0.035).contains(&p99_s), "{p99_s}");
    // 1448 B of each 1518.
    assert_near((1..9).map(|it| goodput(&managed, it)).sum::<f64>(), 47.7e6, 0.02);
    assert!(p99_ms(&plan("version = 'lld'", "", UPLOADS)) < 4.8);
}

#[test]
fn a_loaded_downstream_has_its_buffers_delay_or_less_than_the_published() {
    let downloads = "{ count = 16 }";
    assert_near(p99_ms(&plan("", "", downloads)), 259.3, 0.05);
    assert!((15.0..52.1).contains(&p99_ms(&plan("", PIE, downloads))));
    assert!(p99_ms(&plan("version = 'lld'", "", downloads)) < 4.8);
}

#[test]
fn proactive_grants_keep_a_loaded_line_at_a_millisecond() {
    for load in [UPLOADS, "{ count = 16 }"] {
        assert_near(
            p99_ms(&plan("version = 'lld', proactive_rate = '5 Mb/s'", "", load)),
            0.9,
            0.25,
        );
    }
}

#[test]
fn queue_protection_keeps_a_flood_out_of_the_short_queue() {
    let flood = "{ type = 'udp', direction = 'up', rate = '60 Mb/s', dscp = 'nqb' }";
    assert!(p99_ms(&plan("version = 'lld'", "", flood)) < 8.0);
}

#[test]
fn prague_fills_the_upstream_though_it_waits_for_grants() {
    for queue in ["", "queue = 'dualpi2'"] {
        let results = run(
            &plan("version = 'lld'", queue, "{ direction = 'up', tcp.congestion = 'prague' }"),
            &[],
        );
        assert_near(goodput(&results, 1), 47.7e6, 0.05);
        assert!(
            results.flows[1].rtt_mean_s < Some(0.03) && results.flows[1].retransmits == Some(0)
        );
    }
}

/// RFC 8034 §3: the peak lasts 8B/(P - R), here 1.6 s, and carries 20 MB.
#[test]
fn the_shaper_holds_its_peak_until_its_bucket_is_empty() {
    let home = "down.rate = '1 Gb/s'\nup.rate = '200 Mb/s'\n\
        up.shaper = { rate = '50 Mb/s', peak_rate = '100 Mb/s', burst = '10 MB', queue = 'docsis_pie' }\n\
        flow = [{ type = 'udp', direction = 'up', rate = '105 Mb/s' }]";
    for (seconds, framed_bytes) in [(1.6, 20e6), (3.6, 32.5e6)] {
        let results = run(&line(seconds, "0 s", "access.type = 'docsis'", home), &[]);
        assert_near(results.flows[0].delivered_bytes as f64, framed_bytes * 1472.0 / 1518.0, 0.02);
    }
}

/// Four channels of 27 Mb/s, with 1472 B in each 1528.
#[test]
fn a_full_group_is_shared_equally() {
    let home = "count = 6\ndown.rate = '100 Mb/s'\nup.rate = '30 Mb/s'\n\
                flow = [{ type = 'udp', direction = 'up', rate = '40 Mb/s' }]";
    let results =
        run(&line(3.0, "10 ms", "access = { type = 'docsis', version = '3.0' }", home), &[]);
    (0..6).for_each(|flow| assert_near(goodput(&results, flow), 18e6 * 1472.0 / 1528.0, 0.01));
}

#[test]
fn what_cannot_work_is_named() {
    assert!(refusal(&plan("version = '4.0'", "", ""), &[]).contains("access.version"));
    assert!(refusal(&plan("proactive_rate = '1 Gb/s'", "", ""), &[]).contains("add up"));
}

/// PIE's overshoots under a flood are no dips of the line, and the wait for a grant is no rival.
#[test]
fn a_healthy_upstream_with_pie_meets_its_contract() {
    let home = format!(
        "down.rate = '50 Mb/s'\nup = {{ rate = '35 Mb/s', buffer = '250 ms', {PIE} }}\nflow = [{{}}]"
    );
    let (result, _) = measured(&line(3.0, "15 ms", "access.type = 'docsis'", &home), "45M/33M");
    assert_eq!(result.verdict, Some(linelab_measure::Verdict::Met));
    assert_eq!(result.up.unwrap().causes[0].cause, Cause::Line);
}

#[test]
fn a_small_buffer_under_grants_is_no_policer() {
    for (mbps, packets) in [(20, 10), (7, 4)] {
        let up = format!("{{ rate = '{mbps} Mb/s', buffer = '{packets} packets' }}");
        let home = format!("down.rate = '50 Mb/s'\nup = {up}\nflow = [{{}}]");
        let text = line(3.0, "20 ms", "access.type = 'docsis'", &home);
        let (result, _) = measured(&text, &format!("45M/{mbps}M"));
        assert_ne!(result.verdict, Some(linelab_measure::Verdict::Missed));
        assert_eq!(result.up.unwrap().causes[0].cause, Cause::Buffer);
    }
}
