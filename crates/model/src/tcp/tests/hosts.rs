//! The time that hosts take, and what their systems change.

use super::at;
use super::path::Path;
use crate::packet::Packet;
use crate::random::Random;
use crate::tcp::{Host, Os, Receiver, TcpConfig, TcpSettings, wire};
use crate::units::{Bytes, Rate, Span, Time};

/// Feeds a receiver one segment each `spacing`, and gives its ACKs with their times.
fn acks(config: &TcpConfig, spacing: Span, segments: u64) -> Vec<(Time, Packet)> {
    let mut receiver = Receiver::open(config, Random::new(1, "host"));
    let mut acks = Vec::new();
    for index in 0..segments {
        let now = Time::ZERO + spacing * index;
        while receiver.deadline() <= now {
            let due = receiver.deadline();
            receiver.handle_timeout(due);
            receiver.transmit_all(due, |ack| acks.push((due, ack)));
        }
        receiver.handle_segment(now, &wire::data(index * 1448, 1448, 52));
        receiver.transmit_all(now, |ack| acks.push((now, ack)));
    }
    acks
}

fn fixed_window() -> TcpConfig {
    TcpConfig { receive_window: Some(Bytes(1 << 20)), ..TcpConfig::default() }
}

/// A capture at 1 Gb/s shows an ACK for nine segments every 110 µs.
#[test]
fn a_gigabit_stream_is_acknowledged_once_a_turn_where_segments_are_merged() {
    for (coalesce, expected) in [(true, 9.0), (false, 2.0)] {
        let config = TcpConfig { coalesce: Some(coalesce), ..fixed_window() };
        let per_ack = 20_000.0 / acks(&config, Span::micros(12), 20_000).len() as f64;
        assert!((per_ack / expected - 1.0).abs() < 0.05, "{per_ack}");
    }
}

#[test]
fn acks_keep_their_order_and_take_the_stated_mean_time() {
    let config = TcpConfig { ack_delay: Span::ZERO, ..fixed_window() };
    for spacing in [Span::millis(1), Span::millis(20)] {
        let acks = acks(&config, spacing, 2001);
        assert!(acks.iter().map(|(_, ack)| ack.ack.0).is_sorted() && acks.len() == 2000);
        let delays = acks.iter().zip(0..).map(|((left, _), index)| left.0 - spacing.0 * index);
        let mean = delays.sum::<u64>() as f64 / 2000.0;
        assert!((mean / config.host_delay(spacing).0 as f64 - 1.0).abs() < 0.03, "{mean}");
    }
}

/// Captures at 120 Mb/s show an ACK for 12 to 18 segments every four or five seconds.
#[test]
fn a_lone_segment_is_acknowledged_after_the_delay_or_else_its_turn() {
    let spacing = Span::millis(50);
    for ack_delay in [Span::ZERO, Span::micros(20), Span::millis(40)] {
        let acks = acks(&TcpConfig { ack_delay, ..fixed_window() }, spacing, 60);
        assert_eq!(acks.len(), 59);
        // The first sixteen are quick ACKs. The hosts take less than a millisecond, twice.
        for (time, _) in &acks[16..] {
            let wait = Span(time.0 % spacing.0);
            assert!(ack_delay <= wait && wait < ack_delay + Span::millis(1), "{wait:?}");
        }
    }
}

#[test]
fn a_reader_s_pause_now_and_then_stretches_an_ack() {
    let stretched = |config: &TcpConfig| {
        let acks = acks(config, Span::micros(100), 1_000_000);
        acks.windows(2).filter(|pair| pair[1].1.ack.beyond(pair[0].1.ack) > 10 * 1448).count()
    };
    assert!((12..=35).contains(&stretched(&fixed_window())));
    assert_eq!(stretched(&TcpConfig { host_timing: false, ..fixed_window() }), 0);
}

#[test]
fn each_system_s_largest_window_caps_a_long_fast_path() {
    use Os::{Linux, Linux6_1, MacOs, Windows};
    // The window once in 100 ms: 3, 4 and 16 MiB.
    for (subscriber_os, server_os, mbps) in [
        (Linux6_1, Windows, 251.7),
        (MacOs, Windows, 335.5),
        (Linux, MacOs, 335.5),
        (Windows, Windows, 1342.0),
    ] {
        let mut path =
            Path::new(&TcpConfig { subscriber_os, server_os, ..TcpConfig::default() }, None);
        (path.rate, path.one_way) = (Rate::mbps(10_000), Span::millis(50));
        path.run(at(3_000), |_| true);
        let before = path.receiver.delivered_bytes();
        path.run(at(6_000), |_| true);
        let found = (path.receiver.delivered_bytes() - before) as f64 * 8.0 / 3e6;
        assert!((found / mbps - 1.0).abs() < 0.04, "{found} for {subscriber_os:?}");
    }
}

#[test]
fn timers_are_those_of_the_end_that_keeps_them() {
    let (subscriber_os, server_os) = (Some(Os::MacOs), Some(Os::Windows));
    let settings = TcpSettings { subscriber_os, server_os, ..TcpSettings::default() };
    let [down, up] =
        [Host::Server, Host::Subscriber].map(|sender| settings.resolve_for(sender, 1500).unwrap());
    assert_eq!([down.min_rto, down.ack_delay], [300, 100].map(Span::millis));
    assert_eq!([up.min_rto, up.ack_delay], [200, 40].map(Span::millis));
    assert_eq!(down.sent_by(Host::Subscriber), up);
}
