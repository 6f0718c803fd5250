//! Verdicts at the rules' own limits, and from tests that show less than they seem to.

use linelab_history::Settings;
use linelab_measure::Verdict::{self, Inconclusive, Met, Missed};
use serde_json::{Value, json};

use crate::{hourly, read, result, settings};

fn terms(rule: &str) -> Settings {
    let mut settings = settings();
    (settings.contract, settings.rule) = ("100M/20M".parse().ok(), rule.parse().ok());
    if rule == "bnetza" {
        (settings.normal, settings.minimum) = ("80M/16M".parse().ok(), "50M/10M".parse().ok());
    }
    settings
}

fn verdict(results: &[Value], rule: &str) -> Verdict {
    read(results, &terms(rule)).verdict.unwrap()
}

/// A week in which the first `bad` evening hours fall just short of 80%, and all days far short.
fn fcc_week(bad: u32) -> Vec<Value> {
    hourly(7, |day, hour| match hour.checked_sub(18) {
        None => 10.0,
        Some(hour) if 6 * day + hour < bad => 79.9,
        Some(_) => 80.0,
    })
}

/// `down_mbps` gets the day's and the test's number.
fn campaign(days: [u32; 3], pause_h: f64, down_mbps: impl Fn(usize, u32) -> f64) -> Vec<Value> {
    let test = |day: usize, test: u32| {
        let hour = 8.0 + f64::from(test) / 4.0 + if test >= 5 { pause_h - 0.25 } else { 0.0 };
        result(f64::from(24 * days[day]) + hour, down_mbps(day, test))
    };
    (0..30).map(|number| test(number as usize / 10, number % 10)).collect()
}

#[test]
fn the_fcc_asks_for_34_of_42_evening_hours() {
    assert_eq!(verdict(&fcc_week(8), "fcc"), Met);
    assert_eq!(verdict(&fcc_week(9), "fcc"), Missed);
    assert_eq!(verdict(&fcc_week(42)[..24 * 6], "fcc"), Inconclusive);
    // The hour that is missing would decide.
    assert_eq!(verdict(&fcc_week(8)[..24 * 7 - 1], "fcc"), Inconclusive);
}

#[test]
fn the_fcc_asks_for_40_of_42_round_trips() {
    for (slow, expected) in [(2, Met), (3, Missed)] {
        let mut week = fcc_week(0);
        week[18..18 + slow].iter_mut().for_each(|it| it["rtt_idle_s"] = 0.101.into());
        assert_eq!(verdict(&week, "fcc"), expected);
    }
}

#[test]
fn a_burst_of_tests_in_a_bad_hour_counts_once() {
    let mut week = fcc_week(0);
    week.extend((1..50).map(|minute| result(18.0 + f64::from(minute) / 60.0, 5.0)));
    assert_eq!(verdict(&week, "fcc"), Met);
}

#[test]
fn evenings_are_those_of_the_lines_zone_with_its_summer_time() {
    // New York moves from UTC-5 to UTC-4 on 8 March, the seventh day.
    let results = hourly(21, |day, hour| {
        let local = (hour + if 24 * day + hour < 24 * 6 + 7 { 19 } else { 20 }) % 24;
        if local >= 18 { 90.0 } else { 10.0 }
    });
    let mut settings = terms("fcc");
    assert_eq!(read(&results, &settings).verdict, Some(Missed));
    settings.zone = Some("America/New_York".into());
    let reason = &read(&results, &settings).contract.unwrap().checks[0].reason;
    assert!(reason.starts_with("127 of 127 evening hours"), "{reason}");
}

#[test]
fn each_condition_of_the_german_rule_fails_a_line_alone() {
    let judge = |rate: fn(usize, u32) -> f64| verdict(&campaign([0, 2, 13], 3.0, rate), "bnetza");
    assert_eq!(judge(|day, test| if day < 2 && test == 0 { 90.0 } else { 85.0 }), Met);
    assert_eq!(judge(|day, _| if day < 1 { 100.0 } else { 89.9 }), Missed);
    assert_eq!(judge(|day, test| if day == 0 && test < 3 { 79.0 } else { 95.0 }), Met);
    assert_eq!(judge(|day, test| if day == 0 && test < 4 { 79.0 } else { 95.0 }), Missed);
    assert_eq!(judge(|day, test| if day < 1 && test < 2 { 49.0 } else { 95.0 }), Met);
    assert_eq!(judge(|day, test| if day < 2 && test < 1 { 49.0 } else { 95.0 }), Missed);
}

#[test]
fn tests_that_make_no_campaign_are_inconclusive() {
    let bad = |days, pause_h| campaign(days, pause_h, |_, _| 10.0);
    assert_eq!(verdict(&bad([0, 2, 4], 3.0), "bnetza"), Missed);
    let doubled = [&bad([0, 2, 4], 3.0)[1..], &bad([0, 2, 4], 3.0)[1..]].concat();
    for results in [bad([0, 1, 3], 3.0), bad([0, 2, 14], 3.0), bad([0, 2, 4], 2.5), doubled] {
        assert_eq!(verdict(&results, "bnetza"), Inconclusive);
    }
}

#[test]
fn german_rates_that_are_not_given_are_not_guessed() {
    let mut settings = terms("bnetza");
    (settings.normal, settings.minimum) = (None, None);
    for (mbps, expected) in [(100.0, Met), (95.0, Inconclusive), (89.0, Missed)] {
        assert_eq!(read(&hourly(5, |_, _| mbps), &settings).verdict, Some(expected));
    }
}

#[test]
fn a_long_history_tells_its_present_from_its_past() {
    let mended = hourly(40, |day, _| if day < 20 { 40.0 } else { 100.0 });
    let german = read(&mended, &terms("bnetza"));
    assert!(german.verdict == Some(Met) && german.to_string().contains("The line failed"));
    let mut settings = terms("fcc");
    let whole = read(&mended, &settings);
    assert!(whole.verdict == Some(Missed) && whole.to_string().contains("the contract is met."));
    settings.since = "2026-03-22".parse().ok();
    assert_eq!(read(&mended, &settings).verdict, Some(Met));
}

/// The verdict of all three rules on a line of `mbps`, whose every result has these further keys.
fn altered(mbps: f64, keys: Value) -> Verdict {
    let mut results = hourly(7, |_, _| mbps);
    for result in &mut results {
        for (key, value) in keys.as_object().unwrap() {
            *key.split('.').fold(&mut *result, |at, step| &mut at[step]) = value.clone();
        }
    }
    let verdicts = ["", "fcc", "bnetza"].map(|rule| verdict(&results, rule));
    assert_eq!(verdicts, [verdicts[0]; 3], "{keys}");
    verdicts[0]
}

#[test]
fn a_lower_bound_can_meet_a_contract_and_never_miss_it() {
    assert_eq!(altered(30.0, json!({})), Missed);
    let own = json!({"required_bps": 95e6, "measured_bps": 30e6, "verdict": "inconclusive"});
    for keys in [
        json!({"down.capacity_held_by": "this_host"}),
        json!({"down.capacity_held_by": "a word of a later release"}),
        json!({"down.causes": [{"cause": "wifi"}]}),
        json!({"down.tcp_single_bps": 96e6}),
        json!({"contract": {"layer": "ip", "down": own}}),
    ] {
        assert_eq!(altered(30.0, keys.clone()), Inconclusive, "{keys}");
        assert_eq!(altered(100.0, keys), Met);
    }
    assert_eq!(altered(9.753, json!({"version": "0.1.0"})), Inconclusive);
}

#[test]
fn under_a_limit_on_udp_the_bounds_of_tcps_hold_decide() {
    let limited = |above: Option<f64>| {
        json!({
            "down.causes": [{"cause": "udp_limit"}], "down.capacity_held_by": "unsettled",
            "down.sustained_margins": [0.01, above],
        })
    };
    assert_eq!(altered(30.0, limited(Some(0.05))), Missed);
    assert_eq!(altered(100.0, limited(Some(0.05))), Met);
    assert_eq!(altered(30.0, limited(None)), Inconclusive);
}

#[test]
fn a_boost_or_a_burst_meets_no_contract() {
    assert_eq!(
        altered(120.0, json!({"down.sustained_bps": 60e6, "down.tcp_single_bps": 110e6})),
        Missed
    );
    assert_eq!(altered(120.0, json!({"down.capacity_held_by": "data_cap"})), Inconclusive);
}

#[test]
fn one_direction_can_miss_a_contract_and_never_meet_it() {
    assert_eq!(altered(100.0, json!({"up": null})), Inconclusive);
    assert_eq!(altered(30.0, json!({"up": null})), Missed);
}

#[test]
fn simulations_do_not_count_for_a_real_line() {
    let mut results = hourly(7, |_, _| 10.0);
    results[1..].iter_mut().for_each(|it| it["simulated"] = true.into());
    results[0] = result(0.0, 100.0);
    assert_eq!([verdict(&results, ""), verdict(&results, "fcc")], [Met, Inconclusive]);
}

#[test]
fn without_a_rule_dips_and_framing_leave_the_verdict_open() {
    assert_eq!(
        verdict(&hourly(2, |_, hour| if hour >= 18 { 50.0 } else { 100.0 }), ""),
        Inconclusive
    );
    // A perfect ADSL line carries 1,500 bytes in 32 cells of 53.
    let mut settings = terms("");
    settings.contract = "16M/1M".parse().ok();
    assert_eq!(read(&[result(0.0, 16.0 * 1500.0 / 1696.0)], &settings).verdict, Some(Inconclusive));
    assert_eq!(read(&[result(0.0, 12.0)], &settings).verdict, Some(Missed));
}
