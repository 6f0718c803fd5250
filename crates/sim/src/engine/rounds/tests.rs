//! Rounds against a single event queue. Times are round numbers, so that ties are common.

use linelab_model::config::Scenario;
use linelab_model::random::Random;
use linelab_model::units::{Span, Time};

use crate::engine::{Pause, Simulation};
use crate::{Options, Results};

fn scenario(text: &str) -> Scenario {
    let source = linelab_scenario::Source::from_text("test.toml", text);
    source.and_then(|source| source.resolve(&[])).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn random_homes(case: u64) -> String {
    let mut random = Random::new(case, "homes");
    let mut pick =
        |choices: &[&'static str]| choices[(random.uniform() * choices.len() as f64) as usize];
    let mut text = format!(
        "seed = {case}\nduration = '400 ms'\n{}\ncore.rtt = '{} ms'\naccess = {{ {} }}\ntcp = {{ {} }}\n",
        pick(&["", "warmup = '125 ms'"]),
        pick(&["2", "20", "70"]),
        pick(&[
            "type = 'gpon'",
            "type = 'gpon', line_rate_down = '60 Mb/s', line_rate_up = '40 Mb/s'",
            "type = 'gpon', allocation = 'fixed'",
            "type = 'xgspon', allocation = 'random'",
            "type = 'epon'",
            "type = 'docsis', capacity_down = '50 Mb/s', capacity_up = '20 Mb/s'",
            "type = 'docsis', proactive_rate = '1 Mb/s'",
        ]),
        pick(&["profile = 'classic'", "", "host_timing = false", "congestion = 'bbr'"]),
    );
    for _ in 0..3 {
        let [down, up] = ["30", "8"].map(|rate| {
            let buffer = pick(&["3 packets", "40 packets", "20 kB"]);
            let delay = pick(&["", "", ", delay = '0.5 ms'", ", delay = '3 ms'"]);
            format!("rate = '{rate} Mb/s', buffer = '{buffer}'{delay}")
        });
        let flows = [
            pick(&["type = 'ping', interval = '5 ms'", "count = 2", "direction = 'up'"]),
            pick(&["size = '90 kB'", "direction = 'up', stop = '250 ms'", "rtt = '12 ms'"]),
            pick(&[
                "type = 'udp', rate = '48 Mb/s', stop = '200 ms'",
                "type = 'udp', direction = 'up', rate = '12 Mb/s', count = 2",
                "size = '10 kB', interval = '20 ms', rtt = '30 ms'",
                "type = 'game'",
                "transport = 'quic'",
            ]),
        ];
        let flows = flows.map(|flow| {
            let start = pick(&["'0 s'", "'5 ms'", "{ uniform = ['0 s', '50 ms'] }"]);
            format!("{{ {flow}, start = {start} }}")
        });
        text += &format!(
            "[[subscriber]]\nlan = {{ {} }}\ncount = {}\ndown = {{ {down} }}\nup = {{ {up}{} }}\nflow = [{}]\n",
            pick(&[
                "",
                "",
                "port = '20 Mb/s', buffer = '9 packets'",
                "ingress = { rate = '9 Mb/s', queue = 'fq_codel' }",
                "wifi = { phy = '65 Mb/s' }",
            ]),
            pick(&["1", "2"]),
            pick(&["", "", ", shaper = { rate = '6 Mb/s' }"]),
            flows.join(", ")
        );
    }
    text + "[[subscriber]]\nname = 'idle'\ndown.rate = '1 Mb/s'\nup.rate = '1 Mb/s'\n"
}

/// Runs to the end, so many events at a time, unless it is unsure.
fn results(mut simulation: Simulation, events: u64) -> Option<Results> {
    let end = Time::ZERO + simulation.scenario.duration?;
    loop {
        match simulation.step::<false>(end, &mut { events }, &mut ()) {
            Pause::Spent => {}
            Pause::Unsure => return None,
            _ => return Some(simulation.finish().results),
        }
    }
}

#[test]
fn rounds_of_any_length_give_the_results_of_a_single_event_queue() {
    const CASES: u64 = 100;
    let (mut sure, mut drops) = (0, 0);
    for case in 0..CASES {
        let text = random_homes(case);
        let scenario = scenario(&text);
        let expected = results(Simulation::whole(&scenario, true, false), u64::MAX).unwrap();
        for (parts, events) in [(1, u64::MAX), (7, 50)] {
            let Some(mut simulation) = Simulation::sharing(&scenario, Span::ZERO) else { continue };
            let rounds = simulation.rounds.as_mut().unwrap();
            rounds.length = (rounds.length / parts).max(Span(1));
            let Some(found) = results(simulation, events) else { continue };
            assert!(found == expected, "windows cut in {parts}:\n{text}");
            sure += 1;
            drops += found.links.iter().map(|link| link.dropped).sum::<u64>();
        }
    }
    assert!(sure > CASES && drops > 1000, "{sure} runs were sure, with {drops} drops");
}

#[test]
fn a_run_that_is_unsure_starts_again_and_its_progress_never_falls() {
    // Two modems that ask at one instant draw from one random stream.
    let scenario = scenario(
        "duration = '300 ms'\nwarmup = '50 ms'\ncore.rtt = '20 ms'\naccess.type = 'docsis'
        [[subscriber]]\ncount = 2\ndown = { rate = '50 Mb/s' }
        up = { rate = '10 Mb/s' }
        flow = [{ direction = 'up', start = '100 ms' }]",
    );
    assert!(results(Simulation::sharing(&scenario, Span::ZERO).unwrap(), u64::MAX).is_none());
    let mut reached = 0.0;
    let mut progress = |done| std::mem::replace(&mut reached, done) <= done;
    let run =
        crate::run_with(&scenario, Options { progress: Some(&mut progress), ..Options::default() });
    assert!(
        run.ok().map(|run| run.results)
            == results(Simulation::whole(&scenario, true, false), u64::MAX)
    );
}
