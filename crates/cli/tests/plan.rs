//! `linelab plan`, and the variants of a sweep, through the real program.

use std::fs;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

/// Each home sends 10 Mb/s through a core of 235.
const STREAMS: &str = r#"
duration = "2 s"
core = { rtt = "10 ms", rate = "235 Mb/s", buffer = "100 packets", framing = "none" }
[[subscriber]]
down = { rate = "100 Mb/s" }
up = { rate = "10 Mb/s" }
flow = [{ name = "tv", type = "udp", rate = "10 Mb/s" }]
"#;
const HOMES: &str = "plan s.toml --json --find subscriber.home.count --require max:home.tv.loss<=0";

fn linelab(folder: &TempDir, text: &str, arguments: &str) -> Output {
    fs::write(folder.path().join("s.toml"), text).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_linelab"));
    command.current_dir(folder).args(arguments.split(' ')).output().unwrap()
}

fn answer(folder: &TempDir, text: &str, arguments: &str) -> Value {
    let output = linelab(folder, text, arguments);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn plan(arguments: &str) -> Value {
    answer(&TempDir::new().unwrap(), STREAMS, arguments)
}

#[test]
fn streams_of_a_known_rate_give_the_count_of_arithmetic() {
    let found = plan(&format!("{HOMES} --from 1 --to 64 --require home.tv.goodput_bps>=1Mb/s"));
    assert_eq!((&found["value"], &found["key"]), (&json!(23), &json!("subscriber.home.count")));
    assert_eq!([&found["surely_holds"], &found["surely_fails"]], [23, 24]);
    assert_eq!(found["fails_first"], "max:home.tv.loss<=0");
    for tried in found["tried"].as_array().unwrap() {
        assert_eq!(tried["holds"], tried["value"].as_u64() <= Some(23));
    }
}

#[test]
fn a_quantity_can_be_searched_downwards() {
    let found = plan(
        "plan s.toml --json --set subscriber.home.count=8 --set duration=20s --find core.rate \
         --from 1Gb/s --to 10Mb/s --require home.tv.loss<=0",
    );
    assert!((79.5e6..=80.8e6).contains(&found["value"].as_f64().unwrap()), "{found}");
}

#[test]
fn it_says_when_an_end_decides() {
    let all = plan(&format!("{HOMES} --from 1 --to 9"));
    assert_eq!((&all["value"], &all["holds_to_end"]), (&json!(9), &json!(true)));
    let none = plan(&format!("{HOMES} --from 30 --to 40"));
    assert_eq!((&none["value"], &none["monotonic"]), (&Value::Null, &json!(true)));
    let backwards = plan(&format!("{HOMES} --from 40 --to 1"));
    assert_eq!((&backwards["value"], &backwards["monotonic"]), (&Value::Null, &json!(false)));
    let split = plan(&format!(
        "{HOMES} --from 120 --to 140 --set access.type=gpon --set core.rate=10Gb/s --set core.buffer=1s --set duration=50ms"
    ));
    assert_eq!(split["value"], 128);
    assert!(split["notes"][0].as_str().unwrap().contains("no such scenario"));
}

#[test]
fn it_resumes_and_does_not_depend_on_the_jobs() {
    let (folder, text) = (
        TempDir::new().unwrap(),
        STREAMS.replace("\"10 Mb/s\" }]", "\"20 Mb/s\", on = \"50 ms\", off = \"50 ms\" }]"),
    );
    let ask =
        |more: &str| answer(&folder, &text, &format!("{HOMES} --from 1 --to 32 --seeds 8 {more}"));
    let (first, again, wide) = (ask("--out p --jobs 1"), ask("--out p"), ask("--jobs 5"));
    assert!(first["computed"].as_u64() > Some(20) && again["computed"] == 0);
    assert_eq!([&again["tried"], &wide["tried"]], [&first["tried"]; 2]);
    // Eleven fit even if all send at once, and 24 not even on average.
    assert!((11..24).contains(&first["value"].as_u64().unwrap()), "{first}");
    assert!(fs::read_to_string(folder.path().join("p/report.html")).unwrap().contains("<svg"));
    assert!(!folder.path().join("p/earlier-1").exists());
}

#[test]
fn a_home_that_gets_nothing_fails_and_so_does_a_page_that_is_still_loading() {
    let home = |name: &str| {
        format!(
            "[[subscriber]]\nname = '{name}'\ndown.rate = '20 Mb/s'\nup.rate = '5 Mb/s'\n\
             flow = [{{ type = 'video' }}, {{ type = 'web' }}, {{ type = 'ping' }}]\n"
        )
    };
    let text = format!("duration = '5 s'\n{}{}", home("a"), home("b"));
    for goal in
        ["min:*.video.bitrate_bps>=1kb/s", "max:*.ping.rtt_p95_s<=9s", "b.web.load_time_s<=9s"]
    {
        let question = "--find subscriber.b.down.loss --from 100% --to 99.9% --seeds 2";
        let arguments = format!("plan s.toml --json {question} --require {goal}");
        assert_eq!(answer(&TempDir::new().unwrap(), &text, &arguments)["value"], Value::Null);
    }
}

#[test]
fn a_question_that_does_not_fit_is_bad_input() {
    for (arguments, words) in [
        ("--find subscriber.home.cont --from 1 --to 9 --require home.tv.loss<=0", "count"),
        ("--find core.rtt --from 1ms --to 9Mb/s --require home.tv.loss<=0", "same kind"),
        ("--find core.rtt --from 1ms --to 9ms --require home.radio.loss<=0", "no flow is named"),
        ("--find core.rtt --from 1ms --to 9ms --require home.tv.rtt_p95_s<=1s", "only a ping"),
        ("--find core.rtt --from 1ms --to 9ms --require home.tv.mos>=4", "has no `mos`"),
        ("--find core.rtt --from 1ms --to 9ms --require home.tv.rtt_mean_s<=1s", "has no `rtt"),
        ("--find subscriber.home.count --from 1 --to 6.5 --require home.tv.loss<=0", "count"),
        ("--find seed --from 1 --to 9 --require home.tv.loss<=0", "no part of the line"),
    ] {
        let output =
            linelab(&TempDir::new().unwrap(), STREAMS, &format!("plan s.toml {arguments}"));
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && message.contains(words), "{message}");
    }
}

#[test]
fn variants_are_compared_on_common_seeds_and_copies_are_added_up() {
    let text = STREAMS.replace("\"10 Mb/s\" }]", "\"10 Mb/s\", on = \"50 ms\", off = \"50 ms\" }]")
        + r#"
        [sweep]
        replications = 5
        [sweep.variants]
        one = {}
        "=farther" = { core.rtt = "30 ms" }
        four = { "subscriber.home.flow.tv" = { type = "udp", rate = "10 Mb/s", count = 4 } }
        "#;
    let folder = TempDir::new().unwrap();
    let sweep = answer(&folder, &text, "sweep s.toml --json --out v");
    assert_eq!(sweep["variants"]["=farther"], json!(["core.rtt=30 ms"]));
    let four = &sweep["points"][2];
    assert_eq!(four["set"]["variant"], "four");
    let total = four["results"]["home.tv.total_goodput_bps"]["mean"].as_f64().unwrap();
    assert!((total / (40e6 * 1472.0 / 1500.0) - 1.0).abs() < 0.01);
    let pairs = fs::read_to_string(folder.path().join("v/pairs.csv")).unwrap();
    let row = pairs.lines().find(|row| row.contains("=farther,one,home.tv.delay_p95_s")).unwrap();
    let numbers: Vec<f64> = row.split(',').skip(3).map(|it| it.parse().unwrap()).collect();
    assert!((numbers[0] - 0.010).abs() < 2e-4 && numbers[1] < 1e-5 && numbers[2] == 5.0, "{row}");
    assert!(!row.starts_with('='), "a spreadsheet would run it");

    for clash in ["core.rtt=5ms", "sweep.vary.core.rtt=[5ms,9ms]"] {
        let output = linelab(&folder, &text, &format!("sweep s.toml --out w --set {clash}"));
        assert!(String::from_utf8_lossy(&output.stderr).contains("`=farther` sets core.rtt"));
    }
    let output = linelab(&folder, &text.replace("{ core.rtt", "{ core.rt"), "sweep s.toml --out w");
    assert!(
        output.status.code() == Some(2)
            && String::from_utf8_lossy(&output.stderr).contains("core.rt")
    );
}

#[test]
fn an_overload_that_the_queue_hides_is_noted() {
    let text = "duration = '2 s'\ncore.rtt = '20 ms'\n[[subscriber]]\nname = 'home'\n\
        down = { rate = '10 Mb/s', buffer = '1000 packets' }\nup.rate = '1 Mb/s'\n\
        flow = [{ name = 'tv', type = 'udp', rate = '1 Mb/s' }]";
    let notes = |requirement: &str| {
        let question =
            "plan s.toml --json --seeds 2 --find subscriber.home.flow.tv.rate --from 1Mb/s";
        let arguments = format!("{question} --to 50Mb/s --require home.tv.{requirement}");
        answer(&tempfile::tempdir().unwrap(), text, &arguments)["notes"].to_string()
    };
    assert!(notes("loss<=0").contains("home.tv already offers more"));
    assert!(!notes("delay_p95_s<=12ms").contains("offers more"));
}
