//! `--require`, `--who` and `--out`.

use linelab::advise::{Advice, Options, Party};
use linelab::{Failure, Input, Quiet};
use linelab_model::units::Rate;

use crate::{HEALTHY, rerun, sets};

const BLOATED: [&str; 2] =
    ["subscriber.home.down.buffer=500ms", "subscriber.home.flow.ping={type=ping}"];

fn advise(sets: &[&str], choose: impl FnOnce(&mut Options)) -> Result<Advice, Failure> {
    let input = Input::from_text(HEALTHY).unwrap();
    let input = input.with(sets.iter().map(|set| set.parse().unwrap()));
    let mut options = Options::default();
    choose(&mut options);
    linelab::advise(&input, options, &Quiet)
}

fn requiring(sets: &[&str], goals: &[&str]) -> Result<Advice, Failure> {
    advise(sets, |it| it.require = goals.iter().map(|goal| goal.parse().unwrap()).collect())
}

#[test]
fn the_subscriber_alone_holds_the_isps_queue_down_with_an_ingress_shaper() {
    let advice = advise(&BLOATED, |it| it.who = Some(Party::Subscriber)).unwrap();
    assert!(advice.changes.iter().all(|it| it.who == [Party::Subscriber]), "{advice}");
    let first = &advice.changes[0];
    assert!(sets(first, "lan.ingress.rate") && first.figures.goodput_bps > 16e6, "{advice}");
    let after = rerun(HEALTHY, &BLOATED, first);
    assert!(after.links[0].delay_mean_s < Some(0.005) && after.flows[1].rtt_p95_s < Some(0.03));
}

#[test]
fn a_party_that_can_do_nothing_is_told_whose_the_cause_is() {
    let shaped = ["subscriber.home.down.shaper={rate=5Mb/s,buffer=20ms}"];
    let advice = advise(&shaped, |it| it.who = Some(Party::ServerOwner)).unwrap();
    assert!(advice.changes.is_empty() && advice.finding.contains("for the ISP"), "{advice}");
}

#[test]
fn a_requirement_that_a_healthy_line_misses_is_met_by_a_setting() {
    let ping = &BLOATED[1..];
    let advice = requiring(ping, &["home.ping.rtt_p95_s<=25ms"]).unwrap();
    let first = &advice.changes[0];
    assert!(!advice.healthy && !advice.requirements[0].holds && !first.purchase, "{advice}");
    assert!(rerun(HEALTHY, ping, first).flows[1].rtt_p95_s.unwrap() <= 0.025, "{advice}");
    assert!(requiring(ping, &["home.ping.rtt_p95_s<=50ms"]).unwrap().healthy);
}

#[test]
fn a_purchase_is_the_smallest_that_meets_the_requirements() {
    let goals = ["home.download.goodput_bps>=30Mb/s", "home.download.rtt_p95_s<=50ms"];
    let advice = requiring(&[], &goals).unwrap();
    let first = &advice.changes[0];
    assert!(first.purchase && first.requirements.iter().all(|it| it.holds), "{advice}");
    let rate = first.set[0].strip_prefix("subscriber.home.down.rate=").unwrap();
    // 30 Mb/s of goodput takes 31.1 on the line, and the steps are a fifth apart.
    assert!((31.1e6..37.3e6).contains(&rate.parse::<Rate>().unwrap().as_bps()), "{advice}");
}

#[test]
fn a_requirement_that_nothing_meets_is_said_to_be_so() {
    let advice = requiring(&BLOATED, &["home.ping.rtt_p95_s<=10ms"]).unwrap();
    assert!(advice.finding.contains("No change that was tried meets"), "{advice}");
}

#[test]
fn a_requirement_that_cannot_apply_is_bad_input() {
    for (goal, cause) in
        [("home.pong.loss<=1%", "home.ping"), ("home.ping.goodput_bps>=1", "has no `goodput_bps`")]
    {
        let failure = requiring(&BLOATED, &[goal]).unwrap_err();
        assert!(failure.is_bad_input() && failure.message().contains(cause), "{failure}");
    }
}

#[test]
fn the_report_has_the_cause_the_evidence_and_the_cures_and_names_stay_text() {
    let folder = tempfile::tempdir().unwrap();
    let sets = [BLOATED[0], "subscriber.home.flow.<i>={type=ping}"];
    let advice = advise(&sets, |it| it.out = Some(folder.path().into())).unwrap();
    let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
    let page = read("print.html");
    for part in ["A long queue", "after change 1", &advice.changes[0].set[0], "RTT, 95th"] {
        assert!(page.contains(part), "{part}");
    }
    assert!(!page.contains("<i>") && !read("evidence.svg").contains("<i>"));
    let stored: serde_json::Value = serde_json::from_str(&read("advice.json")).unwrap();
    assert_eq!(stored["causes"][1]["cause"], "queue_delay");
}

#[test]
fn the_subscriber_alone_can_spare_a_stream_at_a_policer() {
    for (way, rate) in [("down", "10Mb/s"), ("up", "3Mb/s")] {
        let line = [
            format!("subscriber.home.{way}.policer={{rate={rate},burst=50kB}}"),
            format!("subscriber.home.flow.download.direction={way}"),
            format!("subscriber.home.flow.tv={{type=udp,direction={way},rate=2Mb/s}}"),
            "subscriber.home.flow.download.count=4".into(),
        ];
        let line = line.each_ref().map(String::as_str);
        let advice = advise(&line, |it| it.who = Some(Party::Subscriber)).unwrap();
        let loss = |run: linelab_sim::Results| run.flows[4].loss.unwrap();
        assert!(loss(crate::run(HEALTHY, &line)) > 0.01, "{way}");
        assert!(loss(rerun(HEALTHY, &line, &advice.changes[0])) < 0.005, "{advice}");
    }
}

#[test]
fn a_shaper_that_was_added_on_the_way_does_not_stop_a_goal() {
    let line = [
        "subscriber.home.up={rate=20Mb/s,port=10Mb/s,shaper={rate=9Mb/s}}",
        "subscriber.home.flow.download.direction=up",
        "subscriber.home.flow.game={type=game}",
    ];
    let advice = requiring(&line, &["home.download.goodput_bps>=12Mb/s"]).unwrap();
    assert!(
        rerun(HEALTHY, &line, &advice.changes[0]).flows[0].goodput_bps > Some(12e6),
        "{advice}"
    );
}

#[test]
fn a_part_that_only_undoes_the_excess_of_another_is_left_out() {
    let line = [
        "core.rtt=40ms",
        "subscriber.home.down={rate=50Mb/s,buffer=1000 packets}",
        "subscriber.home.flow.download.tcp.receive_window=32kB",
        "subscriber.home.flow.ping={type=ping}",
    ];
    let advice = advise(&line, |_| ()).unwrap();
    assert_eq!(advice.changes[0].who, [Party::Subscriber], "{advice}");
    assert!(advice.changes[0].set.iter().all(|it| it.contains("receive_window")), "{advice}");
}
