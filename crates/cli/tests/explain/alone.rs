//! One flow against buffers, buckets and its own ACKs.

use super::*;

#[test]
fn a_peak_rate_spaces_bursts_out_before_they_reach_the_port() {
    let sets = "subscriber.home.circuit=[{name=vc,minimum_rate=1Mb/s,peak_rate=500Mb/s}]; \
        flow.download.circuit=vc; down.rate=1Gb/s; down.port=1Gb/s; down.port_buffer=2packets; \
        core.rtt=2ms; duration=2s; warmup=1s";
    let flow = &assert_agrees_with_run(sets, 0.02).flows[0];
    assert_eq!(flow.cause, Some(Cause::Shaper));
    assert_near(flow.steady_bps, 500e6 * 1448.0 / 1500.0, 0.001, "the peak rate's payload");
}

#[test]
fn acks_that_come_in_bunches_overflow_a_buffer_of_a_few_packets() {
    let small = "duration=8s; warmup=3s; down.rate=80Mb/s; up.rate=12Mb/s; down.buffer=7 packets";
    let upload = "flow.upload={direction=up}; up.buffer=8 packets";
    for bunching in ["access.type=docsis", "access={type=xgpon,allocation_period=2ms}", upload] {
        let scenario = line(&format!("{small}; {bunching}"));
        let (flow, run) = (first(&scenario), linelab_sim::run(&scenario).unwrap());
        assert_eq!(flow.cause, Some(Cause::Burst), "{bunching}");
        let ratio = flow.expected_bps.unwrap() / run.flows[0].goodput_bps.unwrap();
        assert!((0.4..2.5).contains(&ratio), "{ratio}: {bunching}");
    }
}

#[test]
fn a_plain_send_buffer_goes_once_in_each_round_trip() {
    // 36 segments of 1448 B, in 2.1 ms and what two frames and the hosts add.
    let sets = "duration=3s; warmup=1s; core.rtt=2.1ms; down.rate=230Mb/s; tcp.send_buffer=53kB";
    assert_near(assert_expects_the_run(sets, 0.03).expected_bps, 177e6, 0.03, sets);
}

#[test]
fn holes_stall_a_window_that_the_ends_limit() {
    for loss in [0.1, 0.3, 2.0] {
        let sets = format!("tcp.congestion=bbr; tcp.send_buffer=200kB; down.loss={loss}%");
        assert_expects_the_run(&format!("core.rtt=60ms; {sets}"), 0.05);
    }
}

#[test]
fn a_buffer_of_about_one_burst_holds_less_than_that() {
    for hosts in ["tcp.congestion=cubic", "tcp.congestion=reno", "tcp.pacing=true"] {
        let sets = format!("duration=8s; warmup=3s; core.rtt=8ms; down.buffer=8 packets; {hosts}");
        assert_expects_the_run(&sets, 0.15);
    }
}

#[test]
fn a_bucket_of_two_packets_passes_about_two_in_a_round_trip() {
    for tcp in ["tcp.congestion=cubic", "tcp.congestion=reno", "tcp.profile=classic"] {
        let sets = format!("down.rate=8Mb/s; down.policer={{rate=5Mb/s,burst=4000B}}; {tcp}");
        let flow = assert_expects_the_run(&sets, 0.2);
        assert_near(flow.expected_bps, 2.0 * 8.0 * 1448.0 / flow.rtt_s, 0.2, &sets);
    }
}

#[test]
fn a_policer_with_no_tokens_for_a_repair_passes_a_bucket_for_each_time_out() {
    let policer = "down.rate=8Mb/s; down.policer={rate=1Mb/s,burst=15100B}";
    for tcp in ["tcp.congestion=cubic", "tcp.profile=classic"] {
        assert_expects_the_run(&format!("core.rtt=3ms; {policer}; {tcp}"), 0.15);
    }
}

#[test]
fn reno_backs_off_once_at_the_end_of_slow_start() {
    let sets = "core.rtt=100ms; down.buffer=130 packets; tcp.congestion=reno";
    assert_expects_the_run(sets, 0.1);
}

#[test]
fn classic_tcp_times_out_after_slow_start_and_goes_back() {
    for sets in [
        "core.rtt=45ms; down.buffer=160 packets",
        "core.rtt=45ms; down.buffer=400 packets; warmup=0s; flow.download.size=20MB",
        "core.rtt=70ms; down.rate=500Mb/s; down.policer={rate=200Mb/s,burst=750kB}",
        "core.rtt=40ms; tcp.congestion=reno; duration=20s; warmup=0s",
    ] {
        assert_expects_the_run(&format!("tcp.profile=classic; {sets}"), 0.05);
    }
}

#[test]
fn a_hole_in_a_queue_of_seconds_holds_up_the_end_of_a_run() {
    let sets = "access={type=dsl,framing=pppoe-llcsnap}; down.rate=2.2Mb/s; core.rtt=40ms";
    assert_expects_the_run(sets, 0.1);
}

#[test]
fn blue_goes_on_dropping_after_cake_has_overflowed() {
    let small = "core.rtt=2.4ms; down.rate=700Mb/s; down.buffer=95 packets; duration=8s; warmup=2s";
    assert_expects_the_run(&format!("{small}; down.queue=cake"), 0.1);
    let gigabit = first(&line("down.rate=1Gb/s; down.queue=cake"));
    assert_eq!(gigabit.causes[0].cause, Kind::Buffer);
}

#[test]
fn bbr_loses_where_the_send_buffer_is_about_the_size_of_the_path() {
    assert_expects_the_run("tcp.congestion=bbr; core.rtt=180ms; down.rate=130Mb/s", 0.15);
}

#[test]
fn a_transfer_that_fits_a_bucket_is_held_by_slow_start() {
    let sets =
        "core.rtt=50ms; warmup=0s; flow.download.size=1MB; down.policer={rate=20Mb/s,burst=1MB}";
    assert_eq!(first(&line(sets)).causes[0].cause, Kind::SlowStart);
}

#[test]
fn a_small_buffer_is_given_its_own_size() {
    let evidence = first(&line("down.buffer=20 packets")).causes.swap_remove(0).evidence;
    assert!(evidence.contains("30 kB"), "{evidence}");
}

#[test]
fn bbr_that_stays_in_start_up_overflows_a_buffer_that_it_would_fit() {
    // Linux 7.3 behind `linelab emulate` gets 173 Mb/s of the 213 that this line carries.
    let sets = "tcp.congestion=bbr; core.rtt=72ms; down.rate=221Mb/s; duration=9s; warmup=3s";
    let flow = assert_expects_the_run(sets, 0.15);
    assert_near(flow.expected_bps, 173e6, 0.15, sets);
    assert_eq!(flow.causes[0].cause, Kind::Buffer);
    // Early losses end start-up, and a larger buffer has room for it.
    for packets in [400, 2000] {
        assert_expects_the_run(&format!("{sets}; down.buffer={packets} packets"), 0.05);
    }
}

#[test]
fn a_larger_ont_buffer_never_gives_a_paced_flow_less() {
    let pon = "access.type=xgpon; core.rtt=4ms; up.rate=250Mb/s; duration=3s; warmup=1s";
    for sender in ["tcp.congestion=bbr", "tcp.pacing=true"] {
        let goodputs = [8, 16, 24, 32].map(|packets| {
            let upload = format!("flow.download.direction=up; up.buffer={packets} packets");
            assert_expects_the_run(&format!("{pon}; {sender}; {upload}"), 0.15).expected_bps
        });
        assert!(goodputs.is_sorted(), "{sender}: {goodputs:?}");
    }
}

#[test]
fn a_paced_flows_bursts_do_not_depend_on_the_lines_rate() {
    for mbps in [250, 900] {
        let sets = "tcp.pacing=true; core.rtt=3ms; down.buffer=16 packets; duration=3s; warmup=1s";
        assert_expects_the_run(&format!("{sets}; down.rate={mbps}Mb/s"), 0.15);
    }
}

#[test]
fn an_ingress_cake_counts_what_bbr_loses() {
    let cake = "lan.ingress={rate=60Mb/s,queue=cake,buffer=\"10 packets\"}";
    assert_expects_the_run(&format!("tcp.congestion=bbr; core.rtt=30ms; {cake}"), 0.1);
}

#[test]
fn a_bucket_of_three_packets_does_not_part_a_train() {
    let sets = "down.rate=28.8Mb/s; core.rtt=25ms; down.policer={rate=14.4Mb/s,burst=5200B}";
    assert_expects_the_run(sets, 0.15);
}

#[test]
fn recovery_does_not_wait_for_a_timer_that_sends_the_acks() {
    let small = "down.rate=18Mb/s; core.rtt=14ms; down.buffer=4 packets";
    let managed = "down.rate=87Mb/s; core.rtt=57ms; down.queue=fq_codel; down.buffer=3000 packets";
    for sets in [small, managed] {
        assert_expects_the_run(&format!("tcp.ack_every=timer; {sets}"), 0.15);
    }
}

#[test]
fn duplicate_acks_slow_recovery_on_a_thin_upstream() {
    let adsl = "access={type=dsl,framing=pppoe-llcsnap,interleaving_delay=4ms}; core.rtt=3ms";
    let rates = "down.rate=7Mb/s; up.rate=269kb/s; down.buffer=7 packets";
    assert_expects_the_run(&format!("{adsl}; {rates}"), 0.05);
}

#[test]
fn bursts_of_three_take_two_acks() {
    // 1,600 ACKs of 52 B a second would carry 37 Mb/s in pairs.
    let sets = "duration=15s; warmup=5s; up.rate=665.6kb/s; up.buffer=5000 packets";
    assert!(assert_expects_the_run(sets, 0.1).expected_bps < Some(33e6));
}

#[test]
fn a_filter_ahead_of_grants_slows_classic_slow_start() {
    let pon = "access.type=xgspon; down.rate=1.2Gb/s; up.rate=1Gb/s; up.ack_filter=scan";
    let transfer = "tcp.profile=classic; core.rtt=7ms; warmup=0s; flow.download.size=5MB";
    assert_expects_the_run(&format!("{pon}; {transfer}"), 0.2);
}

#[test]
fn a_cake_that_slow_start_may_overflow_is_not_said_to_fill_the_line() {
    let flow = first(&line("down.rate=1Gb/s; down.queue=cake; core.rtt=15ms"));
    assert_eq!(flow.causes[0].confidence, Confidence::Possible);
}

#[test]
fn a_saved_up_rate_sends_a_small_window_in_one_burst() {
    let upload = "flow.download.direction=up; up.buffer=16kB";
    for medium in ["access.type=epon", "access.type=docsis; up.rate=50Mb/s"] {
        assert_expects_the_run(&format!("{upload}; {medium}"), 0.15);
    }
}

#[test]
fn codel_misses_a_short_round_of_recovery() {
    assert_expects_the_run("tcp.ack_every=timer; down.queue=fq_codel; up.rate=20Mb/s", 0.1);
}

#[test]
fn cubic_nearly_fills_a_gigabit_with_the_usual_buffer() {
    assert_expects_the_run("down.rate=940Mb/s; up.rate=50Mb/s", 0.05);
}

#[test]
fn bbr_is_not_sure_to_fill_the_line_if_its_send_buffer_runs_dry() {
    for (mbps, is_sure) in [(400, false), (100, true)] {
        let sets = format!("down.rate={mbps}Mb/s; down.buffer=50ms; core.rtt=32ms");
        let flow = first(&line(&format!("tcp.congestion=bbr; {sets}")));
        assert_eq!(flow.causes[0].confidence == Confidence::Sure, is_sure, "{sets}");
    }
}
