//! The causes that `run` names: on lines that once got wrong answers, and on generated ones.

use std::cell::Cell;
use std::sync::Arc;

use linelab::{Input, Override, Quiet};
use linelab_diagnosis::{Cause, Confidence, NamedCause};
use linelab_faults::{Case, Score};
use linelab_lift::{Runner, Subject, Tested, Trial};
use linelab_model::topology::Party;

const TEN_SECONDS: &str = "duration = '10 s'\nwarmup = '3 s'";

/// `home` is the keys of the first subscriber, and may go on to others.
fn line(head: &str, rtt: &str, home: &str) -> Input {
    Input::from_text(&format!("{head}\ncore.rtt = '{rtt}'\n[[subscriber]]\nname = 'home'\n{home}"))
        .unwrap()
}

fn run(input: &Input) -> linelab::run::Run {
    linelab::run(input, Default::default(), &Quiet).unwrap()
}

/// By flow.
fn causes(input: &Input) -> Vec<Vec<NamedCause>> {
    run(input).results().flows.iter().map(|flow| flow.causes.clone().unwrap()).collect()
}

fn names(causes: &[NamedCause]) -> Vec<&'static str> {
    causes.iter().map(|it| it.cause.name()).collect()
}

#[track_caller]
fn assert_is(named: &NamedCause, cause: Cause, element: &str, who: Party) {
    assert_eq!(
        (named.cause, named.element.as_deref(), named.who),
        (cause, Some(element), Some(who)),
        "{named:?}"
    );
}

/// Runs every variant, and counts them.
struct Counting<'a>(&'a Input, Cell<usize>);

impl Runner for Counting<'_> {
    fn run(&self, variants: &[Vec<Override>]) -> Vec<Option<Trial>> {
        self.1.set(self.1.get() + variants.len());
        let trial = |sets: &Vec<Override>| {
            let scenario = self.0.clone().with(sets.clone()).scenario().expect("a lift is valid");
            let runs = vec![Arc::new(linelab_sim::run(&scenario).ok()?)];
            Some(Trial { scenario: Arc::new(scenario), runs })
        };
        variants.iter().map(trial).collect()
    }
}

/// The tested causes of a flow of `home`, and the runs that they took.
fn lifted(input: &Input, flow: &str) -> (Vec<Tested>, usize) {
    let runner = Counting(input, Cell::new(0));
    let baseline = runner.run(&[Vec::new()]).remove(0).unwrap();
    let subject = Subject { subscriber: "home".into(), flow: flow.into() };
    (linelab_lift::test(&subject, &baseline, &runner), runner.1.get() - 1)
}

#[test]
fn acks_behind_an_upload_slow_the_download_and_its_queue_delays_all() {
    let home = "down = { rate = '200 Mb/s', buffer = '40 ms' }\nup = { rate = '10 Mb/s', buffer = '300 ms' }\n\
                flow = [{ name = 'download' }, { direction = 'up' }, { type = 'ping' }]";
    let flows = causes(&line("duration = '20 s'\nwarmup = '5 s'", "15 ms", home));
    assert_is(&flows[0][0], Cause::AckPath, "home.up", Party::Subscriber);
    assert_eq!(names(&flows[0]).last(), Some(&"queue_delay"));
    assert_is(flows[2].last().unwrap(), Cause::QueueDelay, "home.up", Party::Subscriber);
}

#[test]
fn a_fair_share_of_a_full_pon_or_core_is_the_isps_to_mend() {
    let home = "count = 6\ndown.rate = '800 Mb/s'\nup.rate = '300 Mb/s'\nflow = [{}]";
    let pon = line("duration = '1.5 s'\nwarmup = '0.5 s'\naccess.type = 'gpon'", "8 ms", home);
    let home = "count = 8\ndown.rate = '50 Mb/s'\nup.rate = '10 Mb/s'\nflow = [{}]";
    let core = line(
        &format!("{TEN_SECONDS}\ncore.rate = '90 Mb/s'\ncore.buffer = '25 ms'"),
        "25 ms",
        home,
    );
    for (input, element) in [(pon, "access.down"), (core, "core.down")] {
        for flow in causes(&input) {
            assert_is(&flow[0], Cause::Shared, element, Party::Isp);
        }
    }
}

#[test]
fn the_subscribers_own_flows_are_not_taken_for_a_small_buffer() {
    for rival in ["count = 24", "tcp.congestion = 'bbr'"] {
        let home = format!(
            "down = {{ rate = '60 Mb/s', buffer = '20 ms' }}\nup.rate = '20 Mb/s'\nflow = [{{}}, {{ name = 'rival', {rival} }}]"
        );
        let flows = causes(&line("duration = '20 s'\nwarmup = '5 s'", "35 ms", &home));
        assert_is(&flows[0][0], Cause::CompetingFlows, "home.down", Party::Subscriber);
    }
}

#[test]
fn a_streams_loss_is_named_though_the_line_is_full() {
    let home = "down = { rate = '24 Mb/s', buffer = '15 ms' }\nup.rate = '5 Mb/s'\n\
                flow = [{ count = 8 }, { name = 'tv', type = 'udp', rate = '2 Mb/s' }]";
    let input = line(TEN_SECONDS, "20 ms", home);
    let tv = &causes(&input)[8][0];
    assert!(tv.cause == Cause::CompetingFlows && tv.evidence.contains("the flow loses"), "{tv:?}");
    assert_eq!(lifted(&input, "tv").0[0].lifted.unwrap().loss, Some(0.0));
}

#[test]
fn a_grant_profile_comes_before_the_queue_that_it_fills() {
    let home = "down.rate = '300 Mb/s'\nup = { rate = '200 Mb/s', buffer = '3 MB' }\n\
                tcont = [{ name = 'data', type = 4, maximum = '8 Mb/s' }]\nflow = [{ direction = 'up' }]";
    let flow =
        causes(&line(&format!("{TEN_SECONDS}\naccess.type = 'gpon'"), "5 ms", home)).remove(0);
    assert_eq!(names(&flow), ["tcont", "queue_delay"]);
    assert_is(&flow[0], Cause::Tcont, "home.up.data", Party::Isp);
}

#[test]
fn a_queue_that_a_full_pon_drains_slowly_is_lifted_to_a_short_wait() {
    let home = "count = 8\ndown.rate = '100 Mb/s'\nup = { rate = '30 Mb/s', buffer = '100 ms' }\n\
                flow = [{ name = 'upload', direction = 'up' }]";
    let head =
        "duration = '20 s'\nwarmup = '8 s'\naccess = { type = 'gpon', line_rate_up = '40 Mb/s' }";
    let (tested, _) = lifted(&line(head, "20 ms", home), "upload");
    let queue = tested.iter().find(|it| it.named().cause == Cause::QueueDelay).unwrap();
    // At an eighth of the PON, 20 ms of the line's own rate would take 120 ms or more.
    assert!(queue.lifted.unwrap().rtt_s.unwrap() < 0.06, "{queue:?}");
}

#[test]
fn a_send_buffer_and_a_line_buffer_are_both_named() {
    let far = "down = { rate = '600 Mb/s', buffer = '600 kB' }\nup.rate = '60 Mb/s'\nflow = [{}]";
    let fast = "down = { rate = '2 Gb/s', buffer = '400 kB' }\nup.rate = '2 Gb/s'\nflow = [{}]";
    for input in [
        line("duration = '20 s'\nwarmup = '8 s'", "110 ms", far),
        line("duration = '6 s'\nwarmup = '2 s'\naccess.type = 'xgspon'", "28 ms", fast),
    ] {
        let mut found = names(&causes(&input)[0]);
        found.sort_unstable();
        assert_eq!(found, ["buffer", "send_buffer"]);
    }
}

#[test]
fn bursts_from_a_fast_port_are_laid_to_the_buffer() {
    let home = "down = { rate = '1 Gb/s', buffer = '96 kB', port = '10 Gb/s' }\nup.rate = '400 Mb/s'\nflow = [{}]";
    let first = &causes(&line("duration = '6 s'\nwarmup = '2 s'", "16 ms", home))[0][0];
    assert_is(first, Cause::Buffer, "home.down", Party::Isp);
    assert!(first.evidence.contains("Bursts at 10 Gb/s"), "{first:?}");
}

#[test]
fn a_class_beside_a_flood_has_its_weights_share() {
    let home = "down = { rate = '40 Mb/s', buffer = '150 packets', queue = 'wrr', classes = [{ match.protocol = 'tcp' }] }\n\
                up.rate = '10 Mb/s'\nflow = [{}, { type = 'udp', rate = '55 Mb/s' }]";
    let first = &causes(&line(TEN_SECONDS, "20 ms", home))[0][0];
    assert_eq!(first.cause, Cause::CompetingFlows);
    let share = first.evidence.split(['%', ' ']).find_map(|word| word.parse::<f64>().ok());
    assert!(share.is_some_and(|share| (45.0..55.0).contains(&share)), "{first:?}");
}

#[test]
fn too_little_traffic_gets_no_figure() {
    let home = "down.rate = '50 Mb/s'\nup.rate = '10 Mb/s'\n\
                flow = [{ type = 'email', interval = '500 s', arrivals = 'regular' }]";
    let flow = causes(&line("duration = '40 s'\nwarmup = '10 s'", "20 ms", home)).remove(0);
    assert_eq!(names(&flow), ["application"]);
    let words = &flow[0].evidence;
    assert!(words.contains("too little traffic") && !words.contains(char::is_numeric), "{words}");
}

#[test]
fn a_low_shaper_is_not_taken_for_its_queue_management() {
    let home = "down = { rate = '20 Mb/s', buffer = '500 ms' }\nup.rate = '5 Mb/s'\n\
                lan.ingress = { rate = '5 Mb/s', queue = 'fq_codel' }\nflow = [{}]";
    let flow = causes(&line(TEN_SECONDS, "20 ms", home)).remove(0);
    assert_is(&flow[0], Cause::Shaper, "home.lan.ingress", Party::Subscriber);
}

const PLAIN: &str =
    "down = { rate = '20 Mb/s', buffer = '40 ms' }\nup.rate = '5 Mb/s'\nflow = [{}]";

#[test]
fn lifting_gives_each_limit_in_turn() {
    let plain = line(TEN_SECONDS, "40 ms", PLAIN);
    let (healthy, runs) = lifted(&plain, "download");
    assert_eq!((healthy.len(), healthy[0].finding.cause(), runs), (1, Cause::Line, 0));

    // Twenty segments in 41 ms are 5.6 Mb/s, the shaper passes 11.6 Mb/s and the line 19.3.
    let shaper = "{ rate = '12 Mb/s', buffer = '40 ms' }";
    let input =
        plain.set("tcp.receive_window", "28960 B").set("subscriber.home.down.shaper", shaper);
    let (tested, _) = lifted(&input, "download");
    let expected =
        [(Cause::ReceiveWindow, 11.58e6, Cause::Shaper), (Cause::Shaper, 19.31e6, Cause::Line)];
    assert_eq!(tested.len(), 2, "{tested:?}");
    for (it, (cause, bps, next)) in tested.iter().zip(expected) {
        assert_eq!((it.finding.cause(), it.finding.confidence), (cause, Confidence::Sure));
        assert!((it.lifted.unwrap().goodput_bps / bps - 1.0).abs() < 0.03, "{it:?}");
        assert_eq!(it.next.as_ref().unwrap().cause(), next);
    }
}

#[test]
fn two_that_bind_together_are_both_named() {
    let input = line(TEN_SECONDS, "40 ms", PLAIN)
        .set("tcp", "{ receive_window = '30 kB', send_buffer = '30 kB' }");
    let (tested, _) = lifted(&input, "download");
    let found: Vec<_> = tested.iter().map(|it| (it.finding.cause(), it.together)).collect();
    assert_eq!(found, [(Cause::ReceiveWindow, true), (Cause::SendBuffer, false)]);
}

#[test]
fn json_text_and_report_have_the_causes_and_csv_stays_flat() {
    let folder = tempfile::tempdir().unwrap();
    let mut options = linelab::run::Options::default();
    options.out = Some(folder.path().into());
    let input = line(TEN_SECONDS, "40 ms", PLAIN).set("subscriber.home.down.loss", "1 %");
    let run = linelab::run(&input, options, &Quiet).unwrap();
    let first = serde_json::to_value(&run).unwrap()["flows"][0]["causes"][0].take();
    assert_eq!([&first["cause"], &first["who"], &first["element"]], ["loss", "isp", "home.down"]);
    let evidence = first["evidence"].as_str().unwrap();
    let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
    assert!(run.to_string().lines().nth(1).unwrap().ends_with(evidence));
    assert!(read("report.html").contains(evidence) && read("results.json").contains(evidence));
    assert!(!read("flows.csv").contains("causes"));
}

#[test]
fn generated_faults_are_found() {
    let (mut of_run, mut of_evidence) = (Score::default(), Score::default());
    for case in (0..40).map(Case::generate) {
        let run = run(&case.source().into());
        of_run.add(&case, run.results().flows[0].causes.as_ref().unwrap());
        of_evidence.add(&case, &linelab_lift::read_causes(run.scenario(), run.results())[0]);
    }
    // The benchmark holds 95% over 500 lines. So few leave more to chance.
    // The evidence alone, which is all that a large run has, cannot order two faults as well.
    for (score, least) in [(of_run, 37), (of_evidence, 34)] {
        assert!(score.first.hits >= least && score.false_alarms.of >= 5, "{score}");
        assert_eq!(score.false_alarms.hits, 0, "{score}");
    }
}

#[test]
fn a_floods_own_wait_in_a_fair_queue_is_not_laid_on_the_ping() {
    let home = "down = { rate = '20 Mb/s', buffer = '200 ms' }\nup.rate = '5 Mb/s'\n\
                lan.ingress = { rate = '18 Mb/s', queue = 'cake' }\n\
                flow = [{ type = 'ping' }, { type = 'udp', rate = '25 Mb/s' }]";
    let causes = causes(&line(TEN_SECONDS, "20 ms", home));
    assert_is(&causes[0][0], Cause::QueueDelay, "home.down", Party::Isp);
    assert_is(&causes[1][0], Cause::Shaper, "home.lan.ingress", Party::Subscriber);
}

#[test]
fn a_flow_that_rivals_starve_or_that_repeats_is_not_over_in_its_slow_start() {
    for (seed, cause) in [(7_400_020, Cause::Shared), (7_400_009, Cause::Application)] {
        assert_eq!(
            causes(&Input::from_text(&Case::generate(seed).text).unwrap())[0][0].cause,
            cause
        );
    }
}

/// Lifting the wait of the ACKs helps only since the window is too small.
#[test]
fn a_cause_is_not_sure_to_lead_a_window_that_was_not_tried() {
    let input = Input::from_text(&Case::generate(7_400_288).text).unwrap();
    let first = &causes(&input)[0][0];
    assert!(
        first.cause == Cause::ReceiveWindow || first.confidence < Confidence::Sure,
        "{first:?}"
    );
}
