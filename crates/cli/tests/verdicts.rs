//! `measure` on lines as they really are. What is true of each follows from its settings.

mod common;

use common::assert_near;
use linelab::config::Direction::{self, Down, Up};
use linelab::framing::Coding;
use linelab::measure::{Layer, Line, Measurement, Options, Settings, Verdict, Way};
use linelab::units::Span;
use linelab::{Input, Quiet};
use linelab_diagnosis::Cause;
use linelab_faults::sold::{Overheads, Sold, Twins, Verdicts};

/// `top` goes above the subscriber's table, and `home` into it.
fn line(rtt_ms: u32, top: &str, home: &str) -> Input {
    let text = format!("core.rtt = '{rtt_ms} ms'\n{top}\n[[subscriber]]\nname = 'home'\n{home}");
    Input::from_text(&text).unwrap()
}

fn test(input: &Input, change: impl FnOnce(&mut Options)) -> Measurement {
    let mut options = Options::default();
    options.background = true;
    change(&mut options);
    linelab::measure(Line::Simulated(input), options, &Quiet).unwrap()
}

fn judge(input: &Input, contract: &str, direction: Direction) -> (Verdict, Way) {
    let result = test(input, |options| {
        options.settings.contract = contract.parse().ok();
        options.settings.direction = Some(direction);
    });
    (result.verdict.unwrap(), result.way(direction).unwrap().clone())
}

fn causes(way: &Way) -> Vec<Cause> {
    way.causes.iter().map(|it| it.cause).collect()
}

fn download(down: &str) -> Input {
    line(20, "", &format!("down = {{ {down} }}\nup.rate = '20 Mb/s'"))
}

#[test]
fn a_small_buffer_under_grants_is_no_policer() {
    let home = "down.rate = '1 Gb/s'\nup = { rate = '500 Mb/s', buffer = '48 kB' }";
    let input = line(10, "access.type = 'gpon'", home);
    let (verdict, up) = judge(&input, "900M/400M", Up);
    assert_eq!((causes(&up)[0], up.policer), (Cause::Buffer, None));
    assert_ne!(verdict, Verdict::Missed);
    // 48 kB in each millisecond of report and grant are 384 Mb/s, whatever is offered.
    assert_eq!(judge(&input, "900M/500M", Up).0, Verdict::Missed);
}

#[test]
fn a_dip_that_only_the_check_met_keeps_a_rate_from_counting_as_held() {
    let steps = "[['0 s', '688 kb/s'], ['2394.7 ms', '2570 kb/s'], ['5590.3 ms', '2408 kb/s']]";
    let text = format!(
        "seed = 916\ncore.rtt = '6.7 ms'\naccess = {{ type = 'dsl', framing = 'pppoe-ptm' }}\n\
         [[subscriber]]\ndown = {{ rate = '19296 kb/s', buffer = '24 packets' }}\n\
         up = {{ rate = {{ steps = {steps}, repeat = '7857.9 ms' }}, buffer = '37.4 ms' }}"
    );
    let contract = "20343182bps/780475bps".parse().ok();
    let result = test(&Input::from_text(&text).unwrap(), |it| it.settings.contract = contract);
    assert_ne!(result.contract.unwrap().up.unwrap().verdict, Verdict::Met);
}

#[test]
fn a_policer_that_lends_does_not_meet_a_contract_above_its_rate() {
    let home = "down.rate = '6787 kb/s'\nup = { rate = '2210 kb/s', buffer = '22 packets', \
                policer = { rate = '297 kb/s', burst = '52117 B', excess_burst = '104233 B' } }";
    let input = line(65, "tcp.congestion = 'bbr'", home);
    assert_ne!(judge(&input, "6M/350k", Up).0, Verdict::Met);
}

#[test]
fn a_limit_on_udp_does_not_fail_the_line() {
    let policer = "policer = { rate = '20 Mb/s', burst = '100 kB', match.protocol = 'udp' }";
    let input = download(&format!("rate = '100 Mb/s', buffer = '30 ms', {policer}"));
    let (verdict, down) = judge(&input, "100M/20M", Down);
    assert_eq!((verdict, causes(&down)[0]), (Verdict::Met, Cause::UdpLimit));
    assert_near(down.udp_limit_bps, 20e6, 0.02);
}

#[test]
fn a_borrowing_policer_is_judged_by_what_it_holds() {
    let policer = "policer = { rate = '20 Mb/s', burst = '3.75 MB', excess_burst = '7.5 MB' }";
    let input = download(&format!("rate = '100 Mb/s', buffer = '30 ms', {policer}"));
    let (verdict, down) = judge(&input, "30M/20M", Down);
    assert_eq!((verdict, causes(&down)[0]), (Verdict::Missed, Cause::Policer));
    assert_near(down.policer.map(|it| it.rate_bps), 20e6, 0.02);
    let both_ways = test(&input, |it| it.settings.contract = "30M/20M".parse().ok());
    assert_eq!(causes(&both_ways.down.unwrap())[0], Cause::Policer);
}

#[test]
fn a_boost_is_outlasted_and_both_rates_are_given() {
    for bucket in [
        "policer = { rate = '12.5 Mb/s', burst = '10.5 MB' }",
        "shaper = { rate = '12.5 Mb/s', burst = '10.5 MB', buffer = '50 ms' }",
    ] {
        let input = download(&format!("rate = '18.5 Mb/s', buffer = '50 ms', {bucket}"));
        let (verdict, down) = judge(&input, "18M/2M", Down);
        assert_eq!((verdict, causes(&down)[0]), (Verdict::Missed, Cause::Boost), "{bucket}");
        assert_near(down.sustained_bps, 12.5e6, 0.01);
        assert_near(down.boost.map(|it| it.peak_bps), 18.5e6, 0.03);
    }
}

#[test]
fn a_ripple_after_a_boost_does_not_make_it_a_rate_that_varies() {
    let steps = "[['0 s', '40 Mb/s'], ['18 s', '9.75 Mb/s'], ['19.5 s', '40 Mb/s']]";
    let shaper = "{ rate = '10 Mb/s', burst = '15 MB', peak_rate = '20 Mb/s' }";
    let down = format!("rate.steps = {steps}, buffer = '100 packets', shaper = {shaper}");
    let (verdict, down) = judge(&download(&down), "20M/1M", Down);
    assert_eq!((verdict, causes(&down)[0]), (Verdict::Missed, Cause::Boost));
    assert!(!causes(&down).contains(&Cause::Shared));
}

#[test]
fn a_slow_line_that_keeps_taking_the_whole_offer_has_no_upper_bound() {
    let steps = "[['0 s', '416 kb/s'], ['2213 ms', '834 kb/s']]";
    let up = format!("{{ rate = {{ steps = {steps}, repeat = '3301.8 ms' }}, buffer = '115 ms' }}");
    let top =
        "seed = 492\ntcp.congestion = 'bbr'\naccess = { type = 'dsl', framing = 'pppoa-vcmux' }";
    let input = line(8, top, &format!("down = {{ rate = '6 Mb/s', buffer = '12 kB' }}\nup = {up}"));
    let result = test(&input, |options| options.settings.contract = "4M/731k".parse().ok());
    assert_eq!(result.verdict, Some(Verdict::Inconclusive));
}

#[test]
fn the_holes_that_quick_dips_leave_are_not_counted_as_carried() {
    let steps = "{ steps = [['0 s', '0.3 Mb/s'], ['0.2 s', '0.6 Mb/s']], repeat = '0.7 s' }";
    let home = format!("down = {{ rate = {steps}, buffer = '50 ms' }}\nup.rate = '1 Mb/s'");
    assert_ne!(judge(&line(10, "", &home), "600k/100k", Down).0, Verdict::Met);
}

#[test]
fn a_cable_modems_grants_hide_no_policer_and_are_no_other_traffic() {
    let upload = |rtt_ms, top: &str, up: &str| {
        let input = line(rtt_ms, top, &format!("down.rate = '100 Mb/s'\nup = {{ {up} }}"));
        causes(&judge(&input, "1M/20M", Up).1)
    };
    let policed = "rate = '40 Mb/s', policer = { rate = '20 Mb/s', burst = '64 kB' }";
    assert_eq!(upload(5, "seed = 97\naccess.type = 'docsis'", policed)[0], Cause::Policer);
    let cable = "seed = 241\naccess = { type = 'docsis', version = '3.0' }";
    assert_eq!(upload(40, cable, "rate = '50 Mb/s', buffer = '10 ms'")[0], Cause::Buffer);
    // A larger offer gets more through this buffer, as it would by pushing others aside.
    let cable = "seed = 142\naccess.type = 'docsis'";
    assert_eq!(upload(15, cable, "rate = '50 Mb/s', buffer = '32 kB'")[0], Cause::Buffer);
}

#[test]
fn a_longer_hold_finds_a_longer_boost() {
    // 8 × 30 MB / (20 − 14) Mb/s is 40 s.
    let shaper = "shaper = { rate = '14 Mb/s', burst = '30 MB', peak_rate = '20 Mb/s' }";
    let input = download(&format!("rate = '100 Mb/s', {shaper}"));
    let held = |hold| {
        test(&input, |it| {
            (it.settings.contract, it.settings.hold) = ("20M/20M".parse().ok(), hold);
            it.settings.direction = Some(Down);
        })
    };
    let usual = held(None).contract.unwrap().down.unwrap();
    assert!(usual.verdict == Verdict::Met && usual.reason.contains("was held for"), "{usual:?}");
    assert_eq!(held(Some(Span::secs(60))).verdict, Some(Verdict::Missed));
}

#[test]
fn an_atm_line_that_is_sold_by_its_sync_rate_is_not_failed() {
    let access = "access = { type = 'dsl', framing = 'pppoe-llcsnap' }";
    let home = "down = { rate = '16 Mb/s', buffer = '50 ms' }\n\
                up = { rate = '1 Mb/s', buffer = '100 ms' }";
    let input = line(25, access, home);
    let judged = |contract: &str| test(&input, |it| it.settings.contract = contract.parse().ok());
    for (_, ruling) in judged("16M/1M").contract.unwrap().rulings() {
        assert_eq!((ruling.verdict, ruling.layer), (Verdict::Met, Some(Layer::Line)));
        assert!(ruling.reason.contains("ATM"), "{}", ruling.reason);
    }
    assert_eq!(judged("18M/1M").verdict, Some(Verdict::Missed));
}

#[test]
fn a_queue_of_seconds_is_sized_in_its_direction() {
    let home = "down.rate = '500 Mb/s'\nup = { rate = '250 Mb/s', buffer = '4 MB' }\n\
                tcont = [{ name = 'data', type = 4, maximum = '10 Mb/s' }]";
    let (verdict, up) = judge(&line(4, "access.type = 'gpon'", home), "500M/250M", Up);
    assert!(verdict == Verdict::Missed && causes(&up).contains(&Cause::QueueDelay));
    assert_near(up.queue_delay_s, 8.0 * 4e6 / 10e6, 0.05);
    assert_near(up.buffer_bytes.map(|it| it as f64), 4e6, 0.05);
}

#[test]
fn a_pon_that_the_neighbours_fill_is_named() {
    let rates = "down.rate = '250 Mb/s'\nup.rate = '100 Mb/s'";
    let home = format!("{rates}\n[[subscriber]]\ncount = 8\n{rates}\nflow = [{{ name = 'load' }}]");
    let top = "duration = '1 h'\naccess = { type = 'gpon', line_rate_down = '622 Mb/s' }";
    let (verdict, down) = judge(&line(10, top, &home), "250M/100M", Down);
    assert!(causes(&down).contains(&Cause::Shared), "{:?}", down.causes);
    assert!(verdict != Verdict::Met && !causes(&down).contains(&Cause::Buffer));
}

#[test]
fn the_hosts_own_port_fails_no_line() {
    let home = "down.rate = '500 Mb/s'\nup.rate = '50 Mb/s'\nlan.port = '100 Mb/s'";
    let (verdict, down) = judge(&line(10, "", home), "500M/50M", Down);
    assert_eq!((verdict, causes(&down)[0]), (Verdict::Inconclusive, Cause::LanPort));
}

#[test]
fn a_rate_that_moves_across_the_contract_is_inconclusive() {
    let rate = "rate = { steps = [['0 s', '16 Mb/s'], ['5 s', '32 Mb/s']], repeat = '10 s' }";
    let input = download(&format!("{rate}, buffer = '100 packets'"));
    let (verdict, down) = judge(&input, "24M/5M", Down);
    assert_eq!((verdict, causes(&down)[0]), (Verdict::Inconclusive, Cause::VaryingRate));
    for (found, expected) in down.rate_range_bps.unwrap().into_iter().zip([16e6, 32e6]) {
        assert_near(found, expected, 0.03);
    }
}

#[test]
fn a_black_hole_is_named_and_the_line_measured_with_packets_that_fit() {
    let input = download("rate = '100 Mb/s', mtu = 1400, too_big = 'silent'");
    let (_, down) = judge(&input, "90M/18M", Down);
    assert_eq!((causes(&down)[0], down.mtu_bytes), (Cause::Mtu, Some(1400)));
    assert_near(down.capacity_bps, 100e6, 0.005);
}

#[test]
fn a_quick_test_takes_20_s() {
    let home = "down.rate = '50 Mb/s'\nup.rate = '5 Mb/s'";
    let result = test(&line(100, "", home), |it| it.settings.quick = true);
    assert!(result.duration_s <= 20.0, "{}", result.duration_s);
    assert_near(result.up.unwrap().capacity_bps, 5e6, 0.005);
}

/// The two files describe lines that treat every packet alike, and agree in little else.
#[test]
fn twin_diagnosis_and_overhead_know_only_the_packets() {
    let named = line(
        30,
        "access = { type = 'dsl', framing = 'pppoa-vcmux' }",
        "down = { rate = '8 Mb/s', buffer = '40 packets' }\nup.rate = '1 Mb/s'",
    );
    let disguised = line(
        30,
        "access = { type = 'link', overhead = '10 B', coding = 'atm' }",
        "down = { rate = '8 Mb/s', buffer = '40 packets', mtu = 9000, \
                  policer = { rate = '1 Gb/s', burst = '1 GB' } }\n\
         up.rate = '1 Mb/s'\nflow = [{ direction = 'up', start = '1 h', size = '1 MB' }]",
    );
    let [one, other] = [named, disguised].map(|input| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("twin.toml");
        let result = test(&input, |it| {
            (it.settings.find_overhead, it.scenario) = (true, Some(path.clone()));
        });
        let named = Direction::BOTH.map(|way| causes(result.way(way).unwrap()));
        (std::fs::read_to_string(path).unwrap(), result.overhead, named)
    });
    assert_eq!(one, other);
    let found = one.1.unwrap();
    assert_eq!((found.bytes, found.coding), (10, Coding::Atm));
}

/// The whole score is a benchmark: see docs/measure.md.
#[test]
fn generated_lines_get_right_verdicts_twins_and_overheads() {
    let slow = (0..).map(Sold::draw).filter(|line| line.contract.down.as_bps() < 3e7);
    let (mut verdicts, mut twins) = (Verdicts::default(), Twins::default());
    let mut overheads = Overheads::default();
    for (index, line) in slow.take(60).enumerate() {
        verdicts.add(&line, &line.measure(&line.settings()).unwrap());
        if index < 12 {
            line.twin_errors().into_iter().for_each(|errors| twins.add(&line, errors));
        } else if index < 30 && Overheads::applies(&line) {
            let settings = Settings { find_overhead: true, ..Settings::default() };
            overheads.add(&line, &line.measure(&settings).unwrap());
        }
    }
    for check in [&verdicts.right, &verdicts.no_policer, &overheads.right] {
        assert!(check.missed_seeds.is_empty() && check.tally.of > 5, "{verdicts}\n{overheads}");
    }
    assert!(verdicts.first_cause.tally.hits >= 54, "{verdicts}");
    assert!(twins.median_error() <= 0.05, "{twins}");
}

/// Each line holds its contract, and hides that from one load or another.
#[test]
fn what_hides_a_good_line_does_not_fail_it() {
    let both = |rates: [u32; 2], queue: &str, rest: &str| {
        let [down, up] = rates.map(|mbps| format!("{{ rate = '{mbps} Mb/s', {queue} }}"));
        format!("down = {down}\nup = {up}\n{rest}")
    };
    let (cake, pie) = ("buffer = '10 ms', queue = 'cake'", "buffer = '10 ms', queue = 'pie'");
    let bbr = "flow = [{ tcp.congestion = 'bbr' }]";
    let udp = "policer = { rate = '50 Mb/s', burst = '100 kB', match.protocol = 'udp' }";
    let ingress = "lan.ingress = { rate = '21 Mb/s', queue = 'cake' }";
    let fixed = "access = { type = 'gpon', allocation = 'fixed', allocation_period = '5 ms' }";
    let cases = [
        (10, "", both([25, 5], cake, bbr), "25M/5M", Down),
        (100, "", both([10, 5], cake, "flow = [{ direction = 'up', count = 4 }]"), "10M/5M", Up),
        (100, "", both([50, 2], pie, bbr), "50M/2M", Up),
        (100, "tcp.receive_window = '64 KiB'", both([100, 20], udp, ""), "100M/20M", Down),
        (20, "", both([25, 5], "buffer = '30 ms'", ingress), "25M/5M", Down),
        (20, fixed, both([52, 50], "buffer = '34 kB'", ""), "50M/50M", Up),
    ];
    for (rtt_ms, top, home, contract, direction) in cases {
        let input = line(rtt_ms, &format!("duration = '1 h'\n{top}"), &home);
        assert_ne!(judge(&input, contract, direction).0, Verdict::Missed, "{home}");
    }
}

#[test]
fn a_line_that_gives_its_rate_to_udp_alone_has_not_met_its_contract() {
    let policer = "policer = { rate = '20 Mb/s', burst = '100 kB', match.protocol = 'tcp' }";
    let input = download(&format!("rate = '100 Mb/s', buffer = '30 ms', {policer}"));
    let (verdict, down) = judge(&input, "100M/20M", Down);
    assert_eq!(verdict, Verdict::Inconclusive);
    assert_near(down.tcp_limit_bps, 20e6, 0.1);
}

#[test]
fn orders_get_through_a_full_queue_behind_a_busy_port() {
    let home = "down.rate = '37 Mb/s'\nup = { rate = '7 Mb/s', buffer = '13 packets' }\n\
                lan.port = '10 Mb/s'";
    for seed in 0..20 {
        let input = line(4, &format!("seed = {seed}"), home);
        assert_near(judge(&input, "37M/7M", Up).1.capacity_bps, 7e6, 0.01);
    }
}

#[test]
fn a_healthy_pon_is_not_failed_for_its_fragments() {
    let home = "down.rate = '12 Mb/s'\nup = { rate = '1139 kb/s', buffer = '12000 B' }";
    let input = line(42, "access = { type = 'gpon', allocation = 'fixed' }", home);
    assert_ne!(judge(&input, "9M/1139k", Up).0, Verdict::Missed);
}

/// The rate of the line is 160 to 600 kb/s, so that a load holds few packets.
#[test]
fn a_slow_line_is_not_failed_below_what_a_load_got() {
    let line = Sold::draw(2_100_040);
    let result = line.measure(&line.settings()).unwrap();
    assert_ne!(result.contract.unwrap().up.unwrap().verdict, Verdict::Missed);
}

#[test]
fn the_holes_that_grants_leave_in_a_slow_load_excuse_no_shortfall() {
    let home = "down.rate = '36 Mb/s'\nup = { rate = '5912 kb/s', buffer = '50 packets' }";
    assert_eq!(
        judge(&line(76, "access.type = 'xgspon'", home), "30M/6458k", Up).0,
        Verdict::Missed
    );
}

/// What is true of each follows from its settings: `verdicts --show SEED` prints them.
#[test]
fn generated_lines_that_are_hard_to_read_get_no_wrong_verdict() {
    let among_others = [800_074, 1_000_577, 1_001_425, 1_004_501, 1_004_790, 1_005_400, 3_501_544];
    let (rises_unseen, barely) = ([1_400_614], [1_500_529, 1_600_955, 1_601_833, 2_500_236]);
    let (small_buffers, slow) = (
        [1_100_856, 1_101_010, 1_702_240, 1_702_956, 2_500_604, 3_900_701],
        [800_548, 800_914, 1_100_062, 4_601_615],
    );
    let late = [4_300_734];
    let mut verdicts = Verdicts::default();
    for seed in [&among_others[..], &small_buffers, &slow, &rises_unseen, &barely, &late].concat() {
        let line = Sold::draw(seed);
        verdicts.add(&line, &line.measure(&line.settings()).unwrap());
    }
    for check in [&verdicts.right, &verdicts.no_policer, &verdicts.in_time] {
        assert!(check.missed_seeds.is_empty() && check.tally.of > 0, "{verdicts}");
    }
}

#[test]
fn a_line_on_which_many_flows_outdo_the_flood_is_not_failed() {
    let line = Sold::draw(3_100_228).modern();
    assert_eq!(line.measure(&line.settings()).unwrap().verdict, Some(Verdict::Inconclusive));
}

/// CAKE and DualPI2 go on dropping for seconds after a flood.
#[test]
fn what_a_managed_queue_drops_after_the_hold_is_not_the_lines_loss() {
    let mut verdicts = Verdicts::default();
    for seed in [2_800_012, 2_800_023, 2_800_326, 2_800_448, 2_800_457, 2_800_554] {
        let line = Sold::draw(seed).modern();
        verdicts.add(&line, &line.measure(&line.settings()).unwrap());
    }
    for check in [&verdicts.right, &verdicts.first_cause] {
        assert!(check.missed_seeds.is_empty() && check.tally.of > 0, "{verdicts}");
    }
}

#[test]
fn a_limit_on_udp_does_not_excuse_a_line_that_tcp_fills() {
    let policer = "policer = { rate = '10 Mb/s', burst = '100 kB', match.protocol = 'udp' }";
    let input = download(&format!("rate = '40 Mb/s', buffer = '30 ms', {policer}"));
    let (verdict, down) = judge(&input, "60M/20M", Down);
    assert_eq!((verdict, causes(&down)[0]), (Verdict::Missed, Cause::UdpLimit));
}

#[test]
fn a_moving_rate_is_not_hidden_by_a_limit_on_udp_or_taken_for_one() {
    let steps = |first: u32, second: u32, seconds: u32| {
        let steps = format!("[['0 s', '{first} Mb/s'], ['{seconds} s', '{second} Mb/s']]");
        format!("rate = {{ steps = {steps}, repeat = '{} s' }}, buffer = '50 ms'", 2 * seconds)
    };
    let policer = "policer = { rate = '5 Mb/s', burst = '100 kB', match.protocol = 'udp' }";
    for (rates, contract) in [(steps(32, 15, 10), "30M/5M"), (steps(15, 35, 10), "20M/5M")] {
        let input = download(&format!("{rates}, {policer}"));
        assert_eq!(judge(&input, contract, Down).0, Verdict::Inconclusive, "{rates}");
    }
    let (verdict, down) = judge(&download(&steps(30, 18, 12)), "25M/5M", Down);
    assert_eq!((verdict, down.udp_limit_bps), (Verdict::Inconclusive, None));
}

#[test]
fn the_acks_of_downloads_that_begin_late_do_not_fail_the_upstream() {
    let home = "down = { rate = '100 Mb/s', buffer = '50 ms' }\nup = { rate = '10 Mb/s', buffer = '30 ms' }\n\
                flow = [{ count = 8, start = '3 s' }]";
    assert_ne!(judge(&line(20, "duration = '1 h'", home), "100M/10M", Up).0, Verdict::Missed);
}

#[test]
fn a_policer_just_under_the_lines_rate_keeps_its_bucket() {
    let policer = "policer = { rate = '49 Mb/s', burst = '500 kB' }";
    let input = download(&format!("rate = '50 Mb/s', buffer = '50 ms', {policer}"));
    let bytes = judge(&input, "50M/20M", Down).1.policer.map(|it| it.burst_bytes);
    assert!(bytes < Some(2_000_000), "{bytes:?}");
}

#[test]
fn what_pie_drops_after_a_flood_is_no_random_loss() {
    let home = "down.rate = '100 Mb/s'\nup = { rate = '20 Mb/s', queue = 'docsis_pie' }";
    let result = test(&line(20, "access.type = 'docsis'", home), |_| ());
    assert!(!causes(&result.up.unwrap()).contains(&Cause::Loss));
}

#[test]
fn framing_does_not_excuse_a_policer_on_a_faster_line() {
    let policer = "policer = { rate = '20 Mb/s', burst = '15 MB' }";
    let input = download(&format!("rate = '30 Mb/s', buffer = '30 ms', {policer}"));
    assert_eq!(judge(&input, "23M/20M", Down).0, Verdict::Missed);
}

#[test]
fn no_upstream_is_failed_for_what_the_homes_own_queue_or_stream_takes() {
    let stream = |mbps: f64| {
        format!(
            "flow = [{{ type = 'udp', direction = 'up', rate = '{mbps} Mb/s', packet_size = '200 B' }}]"
        )
    };
    for (access, up, flow) in [
        ("gpon", "buffer = '8 kB'", stream(12.0)),
        ("gpon", "buffer = '100 ms', queue = 'cake'", stream(6.0)),
        ("link", "shaper = { rate = '34 Mb/s', queue = 'cake' }", String::new()),
        // A larger offer may get enough through it.
        ("docsis", "buffer = '32 kB'", String::new()),
    ] {
        let home = format!("down.rate = '50 Mb/s'\nup = {{ rate = '40 Mb/s', {up} }}\n{flow}");
        let input = line(10, &format!("duration = '1 h'\naccess.type = '{access}'"), &home);
        assert_eq!(judge(&input, "50M/40M", Up).0, Verdict::Inconclusive, "{home}");
    }
}

#[test]
fn a_cable_modems_buffer_that_no_flood_gets_through_fails_the_contract() {
    let home = "down.rate = '50 Mb/s'\nup = { rate = '40 Mb/s', buffer = '8 kB' }";
    let (verdict, up) = judge(&line(10, "access.type = 'docsis'", home), "50M/40M", Up);
    assert_eq!((verdict, causes(&up)[0], up.overhead), (Verdict::Missed, Cause::Buffer, None));
    // The contract would need the buffer to be emptied every 2 ms, and a request takes longer.
    let flood = up.udp.iter().find(|it| it.offered_bps > 75e6).unwrap();
    assert!(flood.delivered_bps < 8.0 * 8e3 / 0.004, "{flood:?}");
}

#[test]
fn a_buffer_whose_burst_does_not_show_is_sized_by_what_it_passes() {
    let home = "down.rate = '300 Mb/s'\nup = { rate = '100 Mb/s', buffer = '32 kB' }";
    let (_, up) = judge(&line(15, "access.type = 'docsis'", home), "300M/100M", Up);
    assert!((8_000..64_000).contains(&up.buffer_bytes.unwrap()), "{:?}", up.buffer_bytes);
}

#[test]
fn a_stream_of_the_homes_that_swamps_the_upstream_fails_no_contract() {
    let dsl = "type = 'dsl', framing = 'pppoe-llcsnap'";
    for (seed, access, mbps) in [(109, dsl, 2), (154, dsl, 10), (160, "type = 'docsis'", 10)] {
        let home = format!(
            "down = {{ rate = '16 Mb/s', buffer = '100 ms' }}\n\
             up = {{ rate = '{mbps} Mb/s', buffer = '20 packets' }}\n\
             flow = [{{ type = 'udp', direction = 'up', rate = '{} Mb/s' }}]",
            2 * mbps
        );
        let input =
            line(20, &format!("seed = {seed}\nduration = '1 h'\naccess = {{ {access} }}"), &home);
        let (verdict, up) = judge(&input, &format!("13M/{}k", 800 * mbps), Up);
        assert!(verdict != Verdict::Missed && !causes(&up).contains(&Cause::Mtu), "{up:?}");
    }
}

#[test]
fn a_slight_boost_on_a_slow_line_meets_no_contract_above_its_rate() {
    for mbps in [3.0, 5.0] {
        // 15% more, for 12 s.
        let (peak, burst) = (1.15 * mbps, 0.15 * mbps * 12.0 * 125.0);
        let down = format!(
            "rate = '1 Gb/s', shaper = {{ rate = '{mbps} Mb/s', peak_rate = '{peak:.2} Mb/s', \
             burst = '{burst:.0} kB', buffer = '20 ms' }}"
        );
        let (verdict, down) = judge(&download(&down), &format!("{:.2}M/20M", 1.08 * mbps), Down);
        assert_ne!(verdict, Verdict::Met);
        assert_near(down.sustained_bps, mbps * 1e6, 0.02);
    }
}

#[test]
fn a_boost_with_a_short_queue_on_cable_is_no_policer_and_no_other_traffic() {
    for (rtt_ms, shaper) in [
        (20, "peak_rate = '100 Mb/s', burst = '18750 kB', buffer = '50 ms', queue = 'cake'"),
        (20, "peak_rate = '100 Mb/s', burst = '18750 kB', buffer = '24 kB'"),
        (80, "peak_rate = '57.5 Mb/s', burst = '8437 kB', buffer = '20 ms'"),
    ] {
        let home = format!(
            "down.rate = '100 Mb/s'\nup = {{ rate = '105 Mb/s', shaper = {{ rate = '50 Mb/s', {shaper} }} }}"
        );
        let (_, up) = judge(&line(rtt_ms, "access.type = 'docsis'", &home), "60M/60M", Up);
        assert_eq!((causes(&up)[0], up.policer), (Cause::Boost, None), "{shaper}");
        assert_near(up.sustained_bps, 50e6 * 1500.0 / 1518.0, 0.01);
    }
}
