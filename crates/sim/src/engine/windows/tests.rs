//! Windows against the order of time. Flows start at random instants, so that no two subscribers'
//! packets meet at the same picosecond.

use linelab_model::config::{Direction, Scenario};
use linelab_model::engine::Watcher;
use linelab_model::packet::Packet;
use linelab_model::random::Random;
use linelab_model::units::{Span, Time};

use super::choice::{lookahead, window_length};
use crate::engine::{Pause, Simulation};
use crate::{Options, Results};

fn scenario(text: &str) -> Scenario {
    let source = linelab_scenario::Source::from_text("test.toml", text);
    source.and_then(|source| source.resolve(&[])).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn random_lines(case: u64) -> String {
    let mut random = Random::new(case, "lines");
    let mut pick =
        |choices: &[&'static str]| choices[(random.uniform() * choices.len() as f64) as usize];
    let mut text = format!(
        "seed = {case}\n{}\n{}\ncore = {{ rtt = '{} ms'{} }}\ntcp.profile = '{}'\n",
        pick(&["", "duration = '900 ms'"]),
        pick(&["", "warmup = '333 ms'"]),
        pick(&["1", "20", "200"]),
        pick(&["", ", rate = '1 Gb/s'", ", rate = '9 Mb/s', buffer = '12 packets'"]),
        pick(&["classic", "linux"]),
    );
    for _ in 0..2 {
        let [down, up] = [(); 2].map(|()| {
            let extra = pick(&[
                "",
                ", loss = '1 %'",
                ", queue = 'fq_codel'",
                ", delay = '3 ms', ack_filter = 'scan'",
                ", port = '4.7 Mb/s', port_buffer = '5 packets'",
                ", shaper = { rate = '1.9 Mb/s' }",
            ]);
            format!("rate = '{} Mb/s', buffer = '30 packets'{extra}", pick(&["1.1", "7.3"]))
        });
        let flows = [
            "size = '90 kB'",
            pick(&["direction = 'up', stop = '500 ms'", "rtt = '37 ms'", "type = 'ping'"]),
            pick(&[
                "type = 'udp', rate = '5 Mb/s', stop = '400 ms'",
                "size = '10 kB', interval = '50 ms'",
            ]),
        ];
        let flows = flows.map(|flow| format!("{{ {flow}, start.uniform = ['0 s', '200 ms'] }}"));
        text += &format!(
            "[[subscriber]]\nlan = {{ {} }}\ncount = {}\ndown = {{ {down} }}\nup = {{ {up} }}\nflow = [{}]\n",
            pick(&["", "port = '5.3 Mb/s'", "ingress = { rate = '1 Mb/s', queue = 'fq_codel' }"]),
            pick(&["1", "3"]),
            flows.join(", ")
        );
    }
    text
}

/// Runs to the end, so many events at a time.
fn results(mut simulation: Simulation, events: u64) -> Results {
    let end = simulation.scenario.duration.map_or(Time::NEVER, |span| Time::ZERO + span);
    while matches!(simulation.step::<false>(end, &mut { events }, &mut ()), Pause::Spent) {}
    simulation.finish().results
}

#[test]
fn windows_of_any_length_give_the_results_of_the_order_of_time() {
    let mut core_drops = 0;
    for case in 0..120 {
        let text = random_lines(case);
        let scenario = scenario(&text);
        let expected = results(Simulation::whole(&scenario, true, false), u64::MAX);
        let longest = lookahead(&scenario).unwrap();
        for (window, events) in [(longest, u64::MAX), (longest, 3), (longest / 7, 50), (Span(1), 9)]
        {
            let apart = results(Simulation::apart(&scenario, window, false), events);
            assert!(apart == expected, "{window:?}, {events} events at a time:\n{text}");
        }
        let core = expected.links.iter().filter(|link| link.name.starts_with("core."));
        core_drops += core.map(|link| link.dropped).sum::<u64>();
    }
    assert!(core_drops > 1000, "the cases must load the core link");
}

const BUSY_CORE: &str = "
    duration = '300 ms'
    core = { rtt = '20 ms', rate = '400 Mb/s', buffer = '20 packets' }
    [[subscriber]]
    count = 8
    down.rate = '100 Mb/s'
    up.rate = '20 Mb/s'
    flow = [{ count = 2 }, { direction = 'up' }]
";

/// Checks that it hears of packets in the order of time, and counts them.
#[derive(Default)]
struct Clock {
    latest: Time,
    packets: u64,
}

impl Watcher for Clock {
    fn on_sent(&mut self, now: Time, _: Direction, _: &Packet) {
        assert!(std::mem::replace(&mut self.latest, now) <= now);
        self.packets += 1;
    }

    fn on_delivered(&mut self, now: Time, direction: Direction, packet: &Packet) {
        self.on_sent(now, direction, packet);
    }
}

#[test]
fn a_watcher_hears_in_order_and_changes_nothing_even_where_packets_tie() {
    let scenario = scenario(BUSY_CORE);
    assert_eq!(window_length(&scenario), Some(Span::millis(10)));
    let mut clock = Clock::default();
    let watched = Options { traces: true, watcher: Some(&mut clock), progress: None };
    let watched = crate::run_with(&scenario, watched).unwrap();
    let traced =
        crate::run_with(&scenario, Options { traces: true, ..Options::default() }).unwrap();
    assert!(watched == traced && traced.results == crate::run(&scenario).unwrap());
    assert!(clock.packets > 2 * traced.results.segments_delivered);
}

#[test]
fn no_window_changes_a_run_even_where_packets_tie() {
    for (count, rtt) in [("2", "'20 ms'"), ("3", "'1 ms'"), ("8", "'20 ms'")] {
        let text =
            BUSY_CORE.replace("count = 8", &format!("count = {count}")).replace("'20 ms'", rtt);
        let scenario = scenario(&text.replace("400 Mb/s", "150 Mb/s"));
        let (run, longest) = (crate::run(&scenario).unwrap(), lookahead(&scenario).unwrap());
        for window in [Span(1), longest / 3, longest] {
            assert!(results(Simulation::apart(&scenario, window, false), 1000) == run, "{text}");
        }
    }
}

#[test]
fn packets_on_their_way_to_the_core_link_count_as_in_flight() {
    let flood = "{ type = 'udp', rate = '1 Gb/s' }";
    let scenario = scenario(&BUSY_CORE.replace("{ count = 2 }, { direction = 'up' }", flood));
    let mut simulation = Simulation::apart(&scenario, Span::millis(10), false);
    let idle = simulation.room_taken();
    // Each event sends a packet, and the first turn has 834 of them.
    for sent in [300, 600] {
        assert!(matches!(simulation.step::<false>(Time::NEVER, &mut 300, &mut ()), Pause::Spent));
        assert!((sent..=2 * sent).contains(&(simulation.room_taken() - idle)));
    }
    // Six more turns go straight into the batch.
    simulation.step::<false>(Time::NEVER, &mut (2 * 7 * 834), &mut ());
    assert!(simulation.room_taken() >= 7 * 834);
}

#[test]
fn a_burst_that_has_drained_within_its_turn_still_takes_room() {
    let burst = "
        duration = '40 ms'
        core.rtt = '20 ms'
        [[subscriber]]
        count = 5
        down.rate = '10 Gb/s'
        up.rate = '1 Gb/s'
        flow = [{ type = 'udp', rate = '6 Gb/s', packet_size = '1500 B', stop = '5 ms' }, { type = 'ping' }]
    ";
    let scenario = scenario(burst);
    let mut simulation = Simulation::apart(&scenario, Span(u64::MAX), false);
    simulation.step::<false>(Time::ZERO + Span::millis(40), &mut { u64::MAX }, &mut ());
    // Each burst of 2500 packets was all in flight at once, and rings double.
    assert!((5 * 1250..=5 * 2600).contains(&simulation.room_taken()));
}

#[test]
fn progress_moves_within_a_window() {
    let late = BUSY_CORE
        .replace("'300 ms'", "'61 s'")
        .replace(", rate = '400 Mb/s', buffer = '20 packets'", "")
        .replace(
            "{ count = 2 }, { direction = 'up' }",
            "{ type = 'udp', rate = '12 Mb/s', packet_size = '1500 B', start = '60 s' }",
        );
    let scenario = scenario(&late);
    let mut simulation = Simulation::apart(&scenario, window_length(&scenario).unwrap(), false);
    // Each of the 8 subscribers has a thousand packets to send, and nearly as many to deliver.
    simulation.step::<false>(Time::ZERO + Span::secs(61), &mut 8100, &mut ());
    assert_eq!(simulation.progress(), Time::ZERO + Span::millis(60_500));
}

#[test]
fn huge_initial_windows_are_not_held_in_a_batch() {
    let many = BUSY_CORE.replace("{ count = 2 }", "{ count = 600, tcp.initial_window = 1000 }");
    assert_eq!(window_length(&scenario(&many)), None);
}

#[test]
fn a_flood_shortens_the_windows() {
    let flood = "{ type = 'udp', rate = '500 Gb/s', packet_size = '1250 B' }";
    let scenario = scenario(&BUSY_CORE.replace("{ count = 2 }, { direction = 'up' }", flood));
    // 400 million packets a second.
    assert_eq!(window_length(&scenario), Some(Span::millis(10) / 4));
}

#[test]
fn subscribers_without_flows_run_to_the_end() {
    let idle = "duration = '1 s'\nsubscriber = [{ count = 2, down.rate = '1 Mb/s', up.rate = '1 Mb/s', flow = [] }]";
    assert_eq!(crate::run(&scenario(idle)).unwrap().simulated_s, 1.0);
}

#[test]
fn subscribers_that_affect_each_other_at_once_stay_together() {
    for (from, to) in [
        ("'20 ms'", "'0 ms'"),
        ("{ count = 2 }", "{ rtt = '0 ms' }"),
        ("{ count = 2 }", "{ type = 'udp', rate = '90 Mb/s', size = '1 MB' }"),
        ("duration", "access.type = 'gpon'\nduration"),
    ] {
        assert_eq!(lookahead(&scenario(&BUSY_CORE.replace(from, to))), None, "{to}");
    }
}

#[test]
fn a_duplex_gives_the_results_of_its_network() {
    for (profile, rest) in [("classic", "loss = '1 %'"), ("linux", "port = '12 Mb/s'")] {
        let scenario = scenario(&format!(
            "duration = '2 s'\nwarmup = '0.5 s'\ntcp.profile = '{profile}'
            core = {{ rtt = '20 ms', rate = '30 Mb/s', buffer = '9 packets' }}
            [[subscriber]]\nlan.port = '15 Mb/s'\nup = {{ rate = '10 Mb/s', buffer = '20 kB' }}
            down = {{ rate = '10 Mb/s', buffer = '12 packets', {rest} }}
            flow = [{{ count = 3 }}, {{ direction = 'up', stop = '1 s' }}, {{ type = 'ping' }}]"
        ));
        let mut simulation = Simulation::whole(&scenario, true, false);
        assert!(simulation.partitions[0].network.as_duplex(|_| ()).is_some());
        let traced = crate::run_with(&scenario, Options { traces: true, ..Options::default() });
        assert!(results(simulation, 7) == traced.unwrap().results);
    }
}

#[test]
fn a_direction_that_runs_ahead_changes_no_result() {
    for case in 0..100 {
        let mut random = Random::new(case, "endless");
        let mut pick =
            |choices: &[&'static str]| choices[(random.uniform() * choices.len() as f64) as usize];
        let [down, up] = [(); 2].map(|()| {
            let (rate, loss) = (pick(&["2", "10", "30"]), pick(&["0", "0", "2"]));
            format!("{{ rate = '{rate} Mb/s', buffer = '20 packets', loss = '{loss} %' }}")
        });
        let text = format!(
            "seed = {case}\nduration = '1.5 s'\nwarmup = '0.5 s'\ncore.rtt = '{} ms'
            tcp = {{ {} }}\n[[subscriber]]\ndown = {down}\nup = {up}\nflow = [{{ count = 3 }}, {}]",
            pick(&["0", "2", "60"]),
            pick(&[
                "profile = 'classic'",
                "profile = 'classic', ack_delay = '1 ms', min_rto = '10 ms'",
                "pacing = true",
                "ack_every = 4",
            ]),
            pick(&[
                "{ direction = 'up', start = '0.3 s' }",
                "{ type = 'ping' }",
                "{ transport = 'quic' }",
                "{ type = 'udp', rate = '3 Mb/s', stop = '1 s' }",
                "{ type = 'udp', rate = '3 Mb/s', direction = 'up', size = '200 kB' }",
            ]),
        );
        let scenario = scenario(&text);
        let simulation = Simulation::whole(&scenario, true, false);
        assert!(simulation.partitions[0].hosts.has_no_milestones);
        let traced = crate::run_with(&scenario, Options { traces: true, ..Options::default() });
        assert!(results(simulation, 100) == traced.unwrap().results, "{text}");
    }
}
