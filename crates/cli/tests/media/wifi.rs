use linelab_model::cause::Cause;
use linelab_model::topology::Party;

use crate::common::{assert_near, run};
use crate::{advice, captured, explained, goodput, line, measured};

fn home(wifi: &str, flows: &str) -> String {
    let home = format!(
        "down.rate = '2 Gb/s'\nup.rate = '2 Gb/s'\nlan.wifi = {{ {wifi} }}\nflow = [{flows}]"
    );
    line(3.0, "5 ms", "", &home)
}

/// ns-3's wifi-aggregation example has 30 to 31 Mb/s, and 59 to 60.
#[test]
fn aggregation_doubles_what_udp_gets() {
    for (frames, bps) in [(1, 30.5e6), (64, 59.5e6)] {
        let text = home(
            &format!("phy = '65 Mb/s', aggregate = {frames}"),
            "{ type = 'udp', rate = '70 Mb/s' }",
        );
        assert_near(goodput(&run(&text, &[]), 0), bps, 0.02);
        assert_near(explained(&text, &[])[0], bps, 0.02);
    }
}

/// 64 frames in one turn and 32 ACKs in the next, each with 200 µs of overhead.
#[test]
fn tcp_pays_for_the_turns_of_its_acks() {
    for (phy, bps) in [(433, 325e6), (867, 551e6), (1201, 674e6)] {
        let text = home(&format!("phy = '{phy} Mb/s'"), "{}");
        assert_near(goodput(&run(&text, &[]), 0), bps, 0.04);
        assert_near(explained(&text, &[])[0], bps, 0.02);
    }
}

#[test]
fn both_directions_share_the_air() {
    let flood =
        |way| format!("{{ name = '{way}', type = 'udp', rate = '70 Mb/s', direction = '{way}' }}");
    let text = home("phy = '65 Mb/s'", &["down", "up"].map(flood).join(","));
    let (results, ceilings) = (run(&text, &[]), explained(&text, &[]));
    for (flow, &ceiling) in ceilings.iter().enumerate() {
        assert_near(goodput(&results, flow), 59.5e6 / 2.0, 0.02);
        assert_near(ceiling, 59.5e6 / 2.0, 0.02);
    }
}

#[test]
fn the_cure_is_a_cable() {
    let text = home("phy = '65 Mb/s'", "{}").replace("2 Gb/s", "200 Mb/s");
    let advice = advice(&text);
    assert_eq!(
        (advice.causes[0].cause, advice.causes[0].who),
        (Cause::Wifi, Some(Party::Subscriber))
    );
    assert!(
        advice.to_string().contains("Best: connect the host to the router by cable"),
        "{advice}"
    );
}

#[test]
fn a_capture_does_not_lay_it_to_the_isp() {
    for (phy, way) in [(6, "down"), (300, "down"), (65, "up")] {
        for at_server in [false, true] {
            let text = home(&format!("phy = '{phy} Mb/s'"), &format!("{{ direction = '{way}' }}"));
            let causes = captured(&text, at_server).1.swap_remove(0).causes;
            assert!(causes.iter().all(|it| it.who != Some(Party::Isp)), "{causes:?}");
            assert!(causes[0].evidence.contains("by cable"), "{causes:?}");
        }
    }
}

#[test]
fn a_test_does_not_lay_it_to_the_isp() {
    for wifi in ["phy = '65 Mb/s', aggregate = 1", "phy = '24 Mb/s'"] {
        let (result, twin) = measured(&home(wifi, "{}"), "500M/100M");
        assert_eq!(result.verdict, Some(linelab_measure::Verdict::Inconclusive));
        for (_, way) in result.ways() {
            assert_eq!(way.causes[0].cause, Cause::Wifi);
            assert!(way.causes.iter().all(|it| it.who != Some(Party::Isp)), "{:?}", way.causes);
        }
        assert!(twin.contains("on Wi-Fi"), "{twin}");
    }
}

#[test]
fn a_test_does_not_lay_a_slow_line_to_fast_wifi() {
    let text = "core.rtt = '20 ms'\n[[subscriber]]\nname = 'home'\nlan.wifi.phy = '867 Mb/s'\n\
        down.rate = '50 Mb/s'\nup.rate = '10 Mb/s'";
    let first = |contract| measured(text, contract).0.down.unwrap().causes.swap_remove(0);
    assert_eq!(first("50M/10M").cause, Cause::Line);
    let short = first("80M/10M");
    assert_eq!(short.confidence, linelab_diagnosis::Confidence::Possible);
    assert!(short.evidence.contains("or the line: test by cable"), "{short:?}");
}

#[test]
fn the_gaps_between_turns_are_not_other_traffic() {
    let text = "core.rtt = '20 ms'\n[[subscriber]]\nname = 'home'\nlan.wifi.phy = '867 Mb/s'\n\
        down.rate = '500 Mb/s'\nup.rate = '20 Mb/s'\n\
        down.shaper = { rate = '50 Mb/s', burst = '20 MB', peak_rate = '100 Mb/s' }";
    for contract in ["50M/20M", "100M/20M"] {
        let causes = measured(text, contract).0.down.unwrap().causes;
        assert_eq!(causes[0].cause, Cause::Boost, "{causes:?}");
        assert!(causes.iter().all(|it| it.cause != Cause::Shared), "{causes:?}");
    }
}

#[test]
fn flows_that_share_the_air_are_offered_a_cable_too() {
    let text = home("phy = '65 Mb/s'", "{ name = 'a' }, { name = 'b' }");
    let advice = advice(&text.replace("2 Gb/s", "200 Mb/s")).to_string();
    assert!(advice.contains("connect the host to the router by cable"), "{advice}");
}
