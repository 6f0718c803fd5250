//! One transfer, in every form that a capture comes in.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use flate2::write::GzEncoder;
use linelab::diagnose::{Options, Transfer};
use pcap_file::DataLink;
use pcap_file::pcap::{PcapHeader, PcapPacket, PcapReader, PcapTsResolution, PcapWriter};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::common::assert_near;
use crate::{capture, diagnose, diagnose_with, largest, line, names};

static RAW: LazyLock<Vec<u8>> =
    LazyLock::new(|| capture(&line(4, "", "rate = '5 Mb/s', buffer = '30 kB'", ""), true).0);

#[derive(Clone)]
struct Frame {
    time: Duration,
    bytes: Vec<u8>,
    uncaptured: u32,
}

fn frames() -> Vec<Frame> {
    let (mut reader, mut frames) = (PcapReader::new(&RAW[..]).unwrap(), Vec::new());
    while let Some(packet) = reader.next_packet().transpose().unwrap() {
        let uncaptured = packet.orig_len() - packet.data().len() as u32;
        frames.push(Frame { time: packet.timestamp(), bytes: packet.data().into(), uncaptured });
    }
    frames
}

fn pcap(link: u32, frames: impl IntoIterator<Item = Frame>) -> Vec<u8> {
    let (datalink, ts_resolution) = (DataLink::from(link), PcapTsResolution::NanoSecond);
    let header = PcapHeader { datalink, ts_resolution, ..PcapHeader::default() };
    let mut writer = PcapWriter::with_header(Vec::new(), header).unwrap();
    for Frame { time, bytes, uncaptured } in frames {
        let packet = PcapPacket::new(time, bytes.len() as u32 + uncaptured, &bytes[..]).unwrap();
        writer.write_packet(&packet).unwrap();
    }
    writer.into_inner()
}

fn changed(link: u32, change: impl Fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    pcap(link, frames().into_iter().map(|it| Frame { bytes: change(&it.bytes), ..it }))
}

fn piped(program: &str, arguments: &[&str], input: &[u8]) -> Vec<u8> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).and_then(|()| std::io::Seek::rewind(&mut file)).unwrap();
    let output = Command::new(program).args(arguments).stdin(file).stderr(Stdio::null()).output();
    output.unwrap().stdout
}

fn gist(transfer: &Transfer) -> (u64, Option<u64>, Option<u64>, Vec<&'static str>) {
    (transfer.delivered_bytes, transfer.retransmits, transfer.lost, names(transfer))
}

#[test]
fn every_link_type_and_container_gives_the_same() {
    let (macs, ipv4) = (&[2; 12][..], &[8, 0][..]);
    let headers: [(u32, Vec<u8>); 8] = [
        (1, [macs, ipv4].concat()),
        (1, [macs, &[0x88, 0xa8, 0, 1, 0x81, 0, 0, 7], ipv4].concat()),
        (1, [macs, &[0x81, 0, 0, 7, 0x88, 0x64, 0x11, 0, 0, 1, 5, 0xde, 0, 0x21]].concat()),
        (0, vec![2, 0, 0, 0]),
        (9, vec![0xff, 3, 0, 0x21]),
        (12, vec![]),
        (113, [&[0; 14], ipv4].concat()),
        (276, [ipv4, &[0; 18]].concat()),
    ];
    let mut files: Vec<_> =
        headers.iter().map(|(link, header)| changed(*link, |ip| [header, ip].concat())).collect();
    files.push(changed(101, |ip| {
        let payload = (u16::from_be_bytes([ip[2], ip[3]]) - 20).to_be_bytes();
        let fixed = [0x60, 0, 0, 0, payload[0], payload[1], 6, 64];
        [&fixed[..], &[0x20; 12], &ip[12..16], &[0x20; 12], &ip[16..]].concat()
    }));
    let mut zipped = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zipped.write_all(&piped("tshark", &["-r", "-", "-w", "-"], &RAW)).unwrap();
    files.push(zipped.finish().unwrap());

    let expected = gist(&largest(&RAW));
    assert!(expected.2 > Some(0) && expected.3 == ["line"], "{expected:?}");
    for (index, file) in files.iter().enumerate() {
        assert_eq!(gist(&largest(file)), expected, "file {index}");
    }
}

#[test]
fn a_pcap_before_version_2_3_has_its_lengths_swapped() {
    let mut file = RAW.clone();
    let is_big = file[0] == 0xa1;
    file[6 + usize::from(is_big)] = 2;
    let mut at = 24;
    for frame in frames() {
        file[at + 8..at + 16].rotate_left(4);
        at += 16 + frame.bytes.len();
    }
    assert_eq!(gist(&largest(&file)), gist(&largest(&RAW)));
}

#[test]
fn payload_is_counted_as_tshark_does_and_may_come_through_a_pipe() {
    let lengths = piped("tshark", &["-nr", "-", "-Tfields", "-etcp.len"], &RAW);
    let sum: u64 = str::from_utf8(&lengths).unwrap().lines().flat_map(str::parse::<u64>).sum();
    let printed = piped(env!("CARGO_BIN_EXE_linelab"), &["diagnose", "-", "--json"], &RAW);
    let printed: serde_json::Value = serde_json::from_slice(&printed).unwrap();
    assert_eq!(printed["transfers"][0]["bytes"], sum);
}

#[test]
fn faults_of_the_capture_are_not_laid_to_the_path() {
    let whole = largest(&RAW);
    let twice = largest(&pcap(101, frames().into_iter().flat_map(|it| [it.clone(), it])));
    assert!(gist(&twice) == gist(&whole) && twice.duplicates > Some(1000), "{twice:?}");

    let kept = frames().into_iter().enumerate().filter(|it| it.0 % 97 != 50);
    let thinned = largest(&pcap(101, kept.map(|it| it.1)));
    assert!(thinned.missed > Some(10) && names(&thinned) == ["line"], "{thinned:?}");
    assert!(thinned.lost.unwrap().abs_diff(whole.lost.unwrap()) <= 2);

    let mut holed = frames();
    holed.drain(holed.len() / 3..holed.len() / 2);
    let holed = largest(&pcap(101, holed));
    assert_eq!(names(&holed), ["line"]);
    assert_near(holed.capacity_bps, whole.capacity_bps.unwrap(), 0.03);

    let joined = largest(&pcap(101, frames().split_off(500)));
    assert!(names(&joined) == ["line"] && joined.notes[0].contains("handshake"), "{joined:?}");
}

#[test]
fn a_file_without_a_whole_transfer_says_what_it_has() {
    let cut = diagnose(&RAW[..RAW.len() / 2 + 1]);
    assert!(cut.files[0].notes[0].contains("cut off") && cut.transfers[0].bytes > 1_000_000);
    let udp = diagnose(&changed(101, |ip| [&ip[..9], &[17], &ip[10..]].concat()));
    assert!(udp.transfers.is_empty() && udp.to_string().contains("no TCP"), "{udp}");
    for foreign in [&b""[..], b"hello", b"{\"end\": 1}"] {
        let failure = diagnose_with(foreign, Options::default()).unwrap_err();
        assert!(failure.to_string().contains("no pcap"), "{failure}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damage_gives_no_panic_and_no_figure_that_is_no_number(
        damage in prop::collection::vec((4..40_000usize, any::<u8>()), 1..200),
    ) {
        let mut file = RAW[..40_000].to_vec();
        damage.into_iter().for_each(|(at, byte)| file[at] = byte);
        let diagnosis = diagnose(&file);
        let text = diagnosis.to_string();
        prop_assert!(!text.contains("NaN") && !text.contains("inf "), "{text}");
        prop_assert!(diagnosis.transfers.iter().all(|it| !it.causes.is_empty()));
    }
}

#[test]
fn a_connection_on_both_sides_of_a_nat_counts_once() {
    let inside = |frame: &Frame| {
        let mut frame = frame.clone();
        for address in frame.bytes[12..20].chunks_mut(4).filter(|it| it[0] == 100) {
            address.copy_from_slice(&[192, 168, 1, 10]);
        }
        frame
    };
    let whole = largest(&RAW);
    for skipped in [0, 500] {
        let frames = frames().split_off(skipped);
        let both = diagnose(&pcap(101, frames.into_iter().flat_map(|it| [inside(&it), it])));
        assert!(both.transfers.len() == 1 && both.files[0].notes[0].contains("NAT"), "{both:?}");
        assert_near(both.transfers[0].capacity_bps, whole.capacity_bps.unwrap(), 0.02);
    }
}
