use crate::common::{assert_near, run};
use crate::{goodput, line, refusal};

fn dual(seconds: f64, down: &str, flows: &str) -> String {
    line(
        seconds,
        "20 ms",
        "",
        &format!("down = {{ {down} }}\nup.rate = '50 Mb/s'\nflow = [{flows}]"),
    )
}

const DUALPI2: &str = "rate = '100 Mb/s', queue = 'dualpi2'";
const PRAGUE: &str = "{ name = 'scalable', tcp.congestion = 'prague' }";
/// 1448 B of each 1500.
const FULL_BPS: f64 = 96.53e6;

/// De Schepper and others (2022): 0.1 to 0.3 ms as a rule, under 2 ms at the 99th percentile, no loss,
/// and a full line.
#[test]
fn the_l4s_queue_stays_under_2_ms_alone_and_beside_cubic() {
    for (flows, usual_s) in [(PRAGUE.into(), 0.001), (format!("{PRAGUE}, {{}}"), 0.0003)] {
        let flows = run(&dual(15.0, DUALPI2, &flows), &[]).flows;
        // The path, and the two segments that draw an ACK, take 20.25 ms.
        assert!(flows[0].rtt_mean_s.unwrap() < 0.02025 + usual_s, "{:?}", flows[0]);
        assert!(flows[0].rtt_p99_s.unwrap() < 0.022, "{:?}", flows[0]);
        assert_eq!(flows[0].loss, Some(0.0));
        assert_near(flows.iter().filter_map(|it| it.goodput_bps).sum::<f64>(), FULL_BPS, 0.03);
    }
}

/// RFC 9332 §2.1 gives about 1.15 on this path, and Heist measured over 2.
#[test]
fn prague_and_reno_get_rates_of_one_order() {
    let flows = "{ name = 'scalable', tcp.congestion = 'prague', count = 3 }, { tcp.congestion = 'reno', count = 3 }";
    let results = run(&dual(45.0, DUALPI2, flows), &[]);
    let [prague, reno] = [0..3, 3..6].map(|it| it.map(|flow| goodput(&results, flow)).sum::<f64>());
    assert!((1.0..2.3).contains(&(prague / reno)), "{prague} {reno}");
}

/// The draft has two. Random marks leave some rounds without a cut, so m = 2 + 2/m, or 2.7.
#[test]
fn steady_prague_sees_a_few_marks_a_round() {
    let text = dual(9.0, DUALPI2, &format!("{PRAGUE}, {{ count = 3 }}")).replace("20 ms", "30 ms");
    let folder = crate::captured(&text, false).0;
    let mut tshark = std::process::Command::new("tshark");
    tshark.arg("-nr").arg(folder.path().join("line.pcap"));
    let marked =
        tshark.args(["-Y", "ip.dsfield.ecn == 3 && frame.time_relative > 5"]).output().unwrap();
    let marks = marked.stdout.iter().filter(|&&it| it == b'\n').count() as f64;
    assert_near(marks / (4.0 / 0.031), 2.73, 0.35);
}

#[test]
fn without_marks_prague_is_reno() {
    let lossy = "rate = '100 Mb/s', loss = '0.5%'";
    let [prague, reno] = ["prague", "reno"].map(|name| {
        goodput(
            &run(&dual(9.0, lossy, &format!("{{ tcp.congestion = '{name}', count = 1 }}")), &[]),
            0,
        )
    });
    assert_near(prague, reno, 0.35);
    assert!(refusal(&dual(1.0, lossy, PRAGUE), &["tcp.ecn=false"]).contains("without ECN"));
}

/// The draft: ProbeRTT and the pacing margin cost about 3%, and a probe may lose up to 2%.
#[test]
fn bbr3_holds_its_rate_up_to_one_percent_of_loss_and_gives_way_at_five() {
    let share = |name: &str, loss: &str| {
        let down = format!("rate = '100 Mb/s', buffer = '40 ms', loss = '{loss}'");
        goodput(&run(&dual(30.0, &down, &format!("{{ tcp.congestion = '{name}' }}")), &[]), 0)
            / FULL_BPS
    };
    assert_near(share("bbr3", "0%"), 0.975, 0.015);
    assert!(share("bbr3", "1%") > 0.6 && share("cubic", "1%") < 0.1);
    assert!(share("bbr3", "5%") < 0.2 && share("bbr", "5%") > 0.8);
}

#[test]
fn explain_follows_bbr3_under_loss() {
    for (loss, tolerance) in [("0.3%", 0.15), ("3%", 0.4)] {
        let down = format!("rate = '100 Mb/s', buffer = '40 ms', loss = '{loss}'");
        let text = dual(30.0, &down, "{ tcp.congestion = 'bbr3' }");
        assert_near(crate::explained(&text, &[])[0], goodput(&run(&text, &[]), 0), tolerance);
    }
}
