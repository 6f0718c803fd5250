//! Real ping and iperf3 behind emulated lines, with margins that a busy machine keeps. These need
//! root or user namespaces, and fail without them. Exact figures are bench/emulate.py's.
#![cfg(target_os = "linux")]

use std::cell::Cell;
use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

const LINELAB: &str = env!("CARGO_BIN_EXE_linelab");
const LINE: &str = r#"
core = { rtt = "20 ms" }

[[subscriber]]
name = "home"
count = 2
down = { rate = "10 Mb/s", buffer = "50 packets" }
up = { rate = "2 Mb/s", buffer = "50 packets" }
flow = [{ name = "video", type = "udp", direction = "down", rate = "1 Mb/s" }]
"#;
const IPERF: [&str; 2] = ["--server", "iperf3 -s >/dev/null 2>&1"];
const DOWNLOAD: &str = "iperf3 -J -R -O1 -t2 -c $LINELAB_SERVER >iperf.json";
/// The receiving kernel verifies the checksums of what the line delivers.
const BAD_CHECKSUMS: &str = "nstat -asz '*Csum*' | awk '{ sum += $2 } END { print sum }'";

const TRIES: usize = 4;

/// A folder, and whether the host has failed to keep time in a run there.
struct Bench(TempDir, Cell<bool>);

/// A test of rates or delays is repeated if it fails on a host that did not keep time.
fn in_real_time(test: impl Fn(&Bench)) {
    for _ in 1..TRIES {
        let bench = Bench::new();
        match catch_unwind(AssertUnwindSafe(|| test(&bench))) {
            Ok(()) => return,
            Err(panic) if !bench.1.get() => resume_unwind(panic),
            Err(_) => {}
        }
    }
    test(&Bench::new());
}

impl Bench {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        fs::set_permissions(&folder, Permissions::from_mode(0o777)).unwrap();
        fs::write(folder.path().join("line.toml"), LINE).unwrap();
        Self(folder, Cell::new(false))
    }

    /// A setting that starts with `down.`, `up.` or `lan.` is the subscribers'.
    fn command(&self, settings: &[&str], options: &[&str]) -> Command {
        let mut command = Command::new(LINELAB);
        command.current_dir(&self.0).args(["emulate", "line.toml"]).args(options);
        for setting in settings {
            let of_line = ["down.", "up.", "lan."].iter().any(|it| setting.starts_with(it));
            command
                .arg(format!("--set={}{setting}", if of_line { "subscriber.home." } else { "" }));
        }
        command
    }

    /// The results of a script that succeeds.
    fn run(&self, settings: &[&str], options: &[&str], script: &str) -> Value {
        self.results(&mut self.command(settings, options), script)
    }

    fn results(&self, emulate: &mut Command, script: &str) -> Value {
        let printed = succeed(emulate.args(["--json", "--", "sh", "-ec", script]));
        let results: Value = serde_json::from_str(&printed).unwrap();
        self.1.set(self.1.get() || results["fidelity"]["valid"] == false);
        results
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap().trim().into()
    }

    fn iperf(&self) -> Value {
        serde_json::from_str::<Value>(&self.read("iperf.json")).unwrap()["end"].take()
    }

    fn goodput_mbps(&self) -> f64 {
        number(&self.iperf()["sum_received"]["bits_per_second"]) / 1e6
    }

    /// The numbers in a field of the captured packets that match.
    fn captured(&self, filter: &str, field: &str) -> Vec<f64> {
        let mut tshark = Command::new("tshark");
        tshark.current_dir(&self.0).args([
            "-nr",
            "line.pcap",
            "-Y",
            filter,
            "-Tfields",
            "-e",
            field,
        ]);
        tshark.args(["-otcp.check_checksum:TRUE", "-oip.check_checksum:TRUE"]);
        succeed(&mut tshark).lines().map(|line| line.parse().unwrap()).collect()
    }
}

fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    assert!(output.status.success(), "{command:?}: {}", errors(&output));
    String::from_utf8(output.stdout).unwrap()
}

fn errors(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

fn link<'a>(results: &'a Value, name: &str) -> &'a Value {
    results["links"].as_array().unwrap().iter().find(|link| link["name"] == name).unwrap()
}

#[track_caller]
fn assert_within(value: f64, low: f64, high: f64) {
    assert!((low..=high).contains(&value), "{value} is outside {low} to {high}");
}

#[test]
fn an_ordinary_user_gets_the_lines_delay_rate_and_congestion_control() {
    in_real_time(|bench| {
        let program = bench.0.path().join("linelab");
        succeed(Command::new("cp").arg(LINELAB).arg(&program));
        let mut command = Command::new(program);
        if fs::metadata(&bench.0).unwrap().uid() == 0 {
            command.uid(65534).gid(65534);
        }
        let pings = "for to in $LINELAB_SERVER $LINELAB_SERVER6; do \
        ping -qc4 -i0.2 -s2000 $to | awk -F'[ /]' '/^rtt/ { print $7 }'; done";
        command.current_dir(&bench.0).args(["emulate", "line.toml"]).args(IPERF);
        bench.results(&mut command, &format!("{pings} >least; {DOWNLOAD}"));
        let least = bench.read("least");
        assert_eq!(least.lines().count(), 2);
        for rtt_ms in least.lines() {
            // Two fragments of 2,048 B in all take 8.2 ms up and 1.6 ms down.
            assert_within(rtt_ms.parse().unwrap(), 29.8, 45.0);
        }
        assert_within(bench.goodput_mbps(), 7.0, 10.5);
        assert_eq!(bench.iperf()["sender_tcp_congestion"], "cubic");
    });
}

#[test]
fn output_and_status_pass_through_and_the_default_is_a_shell() {
    let bench = Bench::new();
    let mut command = bench.command(&["tcp.ack_every=4"], &["--server", "echo noise"]);
    command.env("SHELL", "/bin/sh").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"echo $LINELAB_SERVER; exit 7").unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(7), &b"198.18.0.1\n"[..]));
    assert!(errors(&output).contains("not applied: tcp.ack_every"));
    assert!(errors(&output).contains("0 dropped outside the model"));
}

#[test]
fn failures_name_their_cause() {
    for (options, status, cause) in [
        (&["--", "no-such-program"][..], 127, "cannot run no-such-program"),
        (&["--server", "exit 3", "--", "true"], 1, "server command ended"),
        (&["--on", "home=true"], 2, "home-1, home-2"),
        (&["--on", "true"], 2, "write it as"),
    ] {
        let output = Bench::new().command(&[], options).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{}", errors(&output));
        assert!(errors(&output).contains(cause), "{}", errors(&output));
    }
}

#[test]
fn a_system_without_user_namespaces_is_told_what_is_missing() {
    let bench = Bench::new();
    // The limit is that of a user namespace made for the purpose.
    let script = "echo 0 >/proc/sys/user/max_user_namespaces; \
        setpriv --bounding-set=-all $0 emulate line.toml -- true";
    let mut command = Command::new("unshare");
    let output =
        command.current_dir(&bench.0).args(["-Ur", "sh", "-ec", script, LINELAB]).output().unwrap();
    assert!(errors(&output).contains("needs root or user namespaces"), "{}", errors(&output));
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn a_missing_capability_is_named_and_the_kernel_is_not_blamed() {
    let bench = Bench::new();
    for (dropped, named) in [("-net_admin", "CAP_NET_ADMIN"), ("-net_raw", "CAP_NET_RAW")] {
        let mut command = Command::new("unshare");
        command.current_dir(&bench.0).args(["-Ur", "setpriv", "--bounding-set", dropped]);
        let output =
            command.args([LINELAB, "emulate", "line.toml", "--", "true"]).output().unwrap();
        let errors = errors(&output);
        assert!(errors.contains(named) && !errors.contains("CONFIG_"), "{errors}");
        assert_eq!(output.status.code(), Some(1));
    }
}

#[test]
fn subscribers_have_their_own_lines_and_background_flows_run_on_request() {
    in_real_time(|bench| {
        let options = ["--on", "home-2=ping -c3 -i0.2 $LINELAB_SERVER", "--out", "out"];
        let alone = bench.run(&[], &options, "ping -c1 $LINELAB_SERVER6");
        let sent = ["home-1.up", "home-2.up", "home-2.down"]
            .map(|name| number(&link(&alone, name)["sent"]));
        assert_eq!(sent, [1.0, 3.0, 3.0]);
        assert!(bench.read("out/report.html").contains("8 real packets crossed the line"));
        let busy = bench.run(&[], &["--background"], "sleep 1");
        assert_within(number(&busy["flows"][1]["goodput_bps"]), 0.9e6, 1e6);
    });
}

#[test]
fn an_ack_filter_lifts_a_download_and_regenerated_acks_are_sound() {
    in_real_time(|bench| {
        // An ACK of 52 B for every 1,448 B of data: 100 kb/s of them allow 2.8 Mb/s.
        let starved = [
            "up.rate=100kb/s",
            "up.buffer=1000 packets",
            "tcp.ack_every=1",
            "tcp.receive_window=64kB",
        ];
        bench.run(&starved, &IPERF, DOWNLOAD);
        let plain = bench.goodput_mbps();
        assert_within(plain, 1.5, 4.5);
        let filtered = [&starved[..], &["up.ack_filter=scan", "up.regenerator={}"]].concat();
        let server = format!("iperf3 -s1 >/dev/null; {BAD_CHECKSUMS} >bad");
        let script = format!("{DOWNLOAD}; until [ -s bad ]; do sleep 0.1; done");
        let results = bench.run(&filtered, &["--server", &server], &script);
        assert_within(bench.goodput_mbps(), 1.5 * plain, 10.5);
        assert!(number(&link(&results, "home-1.up")["acks_regenerated"]) > 100.0);
        assert_eq!(bench.read("bad"), "0");
    });
}

#[test]
fn a_capture_shows_acks_in_bursts_at_the_allocation_period() {
    in_real_time(|bench| {
        let gpon = ["access.type=gpon", "access.allocation=fixed", "access.allocation_period=10ms"];
        let options = [&IPERF[..], &["--pcap", "line.pcap", "--pcap-at", "server"]].concat();
        bench.run(&gpon, &options, "iperf3 -R -t1 -c $LINELAB_SERVER");
        let times =
            bench.captured("ip.dst == 198.18.0.1 && tcp.checksum.status == 1", "frame.time_epoch");
        let periods: Vec<f64> = times.windows(2).map(|pair| (pair[1] - pair[0]) / 0.01).collect();
        assert!(periods.iter().all(|gap| (gap - gap.round()).abs() < 0.05), "{periods:?}");
        let count = |whole: f64| periods.iter().filter(|gap| gap.round() == whole).count();
        assert!(count(0.0) > 50 && count(1.0) > 20, "{periods:?}");
    });
}

#[test]
fn ecn_marks_reach_the_receiver() {
    in_real_time(|bench| {
        let options = [&IPERF[..], &["--pcap", "line.pcap"]].concat();
        let script = format!("iperf3 -R -t1 -c $LINELAB_SERVER; {BAD_CHECKSUMS} >bad");
        bench.run(
            &["tcp.ecn=true", "down.queue=fq_codel", "tcp.congestion=reno"],
            &options,
            &script,
        );
        let marked = bench.captured("ip.dsfield.ecn == 3", "ip.checksum.status");
        assert!(!marked.is_empty() && marked.iter().all(|&status| status == 1.0), "{marked:?}");
        assert_eq!(bench.read("bad"), "0");
    });
}

#[test]
fn real_hosts_learn_the_mtu_unless_the_line_is_a_black_hole() {
    in_real_time(|bench| {
        let pings = "for peer in $LINELAB_SERVER $LINELAB_SERVER6; do \
        ping -c1 -W0.3 -s1400 -Mdo $peer || true; ip route get $peer; done >told 2>&1";
        let results =
            bench.run(&["down.mtu=1000", "up.mtu=1300"], &IPERF, &format!("{pings}; {DOWNLOAD}"));
        assert_eq!(bench.read("told").matches(" mtu 1300 ").count(), 2, "{}", bench.read("told"));
        assert_within(bench.goodput_mbps(), 6.0, 10.0 * 948.0 / 1000.0 * 1.1);
        assert_within(number(&link(&results, "home-1.down")["drops"]["too_big"]), 1.0, 30.0);

        let script = format!("ping -c1 -s1272 $LINELAB_SERVER; {pings}");
        let results = bench.run(&["up.mtu=1300", "up.too_big=silent"], &[], &script);
        assert!(!bench.read("told").contains("mtu"), "{}", bench.read("told"));
        assert_eq!(link(&results, "home-1.up")["drops"]["too_big"], 2);
    });
}

#[test]
fn real_tcp_gets_a_shapers_burst_on_top_of_its_rate() {
    in_real_time(|bench| {
        let shaper = "down.shaper={rate=2Mb/s,burst=1MB,peak_rate=8Mb/s,buffer=50packets}";
        bench.run(&[shaper], &IPERF, "iperf3 -J -R -t2 -c $LINELAB_SERVER >iperf.json");
        assert_within(bench.goodput_mbps(), 4.0, 2.0 + 8.0 / 2.0);
    });
}

#[test]
fn a_window_limits_goodput_as_the_formula_says() {
    in_real_time(|bench| {
        bench.run(&["core.rtt=100ms", "tcp.receive_window=32KiB"], &IPERF, DOWNLOAD);
        assert_within(bench.goodput_mbps(), 1.5, 32768.0 * 8.0 / 0.1 / 1e6 * 1.1);
    });
}

#[test]
fn pure_delay_loses_nothing_and_merged_data_arrives_intact() {
    in_real_time(|bench| {
        let sent: Vec<u8> = (0..5_000_000_u32).flat_map(u32::to_le_bytes).collect();
        fs::write(bench.0.path().join("sent"), &sent).unwrap();
        let roomy = ["down.rate=1Gb/s", "up.rate=1Gb/s", "down.buffer=50MB", "tcp.mtu=1400"];
        let script = "bash -c 'cat </dev/tcp/$LINELAB_SERVER6/80 >received'";
        let server = "python3 -c \"import socket; \
        socket.create_server(('::', 80), family=socket.AF_INET6).accept()[0].sendfile(open('sent', 'rb'))\"";
        let results = bench.run(&roomy, &["--server", server], script);
        assert!(fs::read(bench.0.path().join("received")).unwrap() == sent);
        let (down, fidelity) = (link(&results, "home-1.down"), &results["fidelity"]);
        assert_eq!([&down["dropped"], &fidelity["device_drops"], &fidelity["refused"]], [0, 0, 0]);
        assert!(number(&down["sent"]) > 20e6 / 1328.0 && number(&fidelity["merged"]) > 1000.0);
    });
}

#[test]
fn a_host_that_stalls_makes_the_run_invalid() {
    let script = "ping -qc40 -i0.01 $LINELAB_SERVER & sleep 0.2; \
        kill -STOP $PPID; sleep 0.5; kill -CONT $PPID; wait";
    let results = Bench::new().run(&[], &[], script);
    assert_eq!(results["fidelity"]["valid"], false);
    assert!(number(&results["fidelity"]["late_max_s"]) > 0.3);
}

#[test]
fn a_stall_pauses_the_line_while_its_hosts_wait() {
    let line = ["core.rtt=200ms", "tcp.receive_window=48kB"];
    let stall = "for stall in 1 2 3 4; do \
        sleep 0.3; kill -STOP $PPID; sleep 0.25; kill -CONT $PPID; done";
    let script = format!("iperf3 -R -t3 -c $LINELAB_SERVER & sleep 0.8; {stall}; wait");
    let results = Bench::new().run(&line, &IPERF, &script);
    // Each stall outlasts the round trip, so some packet waits for at least the difference.
    assert!(number(&results["fidelity"]["paused_s"]) > 0.1, "{}", results["fidelity"]);
    assert_eq!(results["fidelity"]["valid"], false);
}

#[test]
fn sigkill_leaves_no_process_behind() {
    let bench = Bench::new();
    let stubborn = "trap '' TERM HUP; setsid sleep 60 & echo $!; echo $$; exec sleep 60";
    let server = format!("({stubborn}) >server & exec iperf3 -s");
    let mut command = bench.command(&[], &["--server", &server, "--", "sh", "-c", stubborn]);
    let mut lab = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let printed = BufReader::new(lab.stdout.take().unwrap()).lines().take(2);
    let mut pids: Vec<String> = printed.map(Result::unwrap).collect();
    pids.extend(bench.read("server").lines().map(String::from));
    let alive =
        || pids.iter().filter(|pid| fs::metadata(format!("/proc/{pid}/ns/net")).is_ok()).count();
    assert_eq!(alive(), 4);
    lab.kill().unwrap();
    lab.wait().unwrap();
    for _ in (0..200).take_while(|_| alive() > 0) {
        std::thread::sleep(Duration::from_millis(50));
    }
    assert_eq!(alive(), 0);
}

#[test]
fn the_callers_servers_are_reachable_and_its_network_is_left_as_it_was() {
    let bench = Bench::new();
    let script = r#"
        state() { ip address; ip route show table all; ip -6 route show table all; }
        ip link set lo up; ip address add 192.0.2.7/32 dev lo; state >before
        timeout 30 iperf3 -s1 >/dev/null 2>&1 &
        until ss -Hltn | grep -q 5201; do sleep 0.1; done
        $0 emulate line.toml --host-network -- iperf3 -J -R -O1 -t1 -c 192.0.2.7 >iperf.json
        state | cmp before
        $0 emulate line.toml -- sh -c '! ping -c1 -W0.3 192.0.2.7'
        $0 emulate line.toml --host-network -- sh -c \
            'ip address >during; kill -KILL $PPID; sleep 30' || true
        for try in $(seq 100); do state | cmp -s before && exit; sleep 0.1; done; exit 1"#;
    succeed(
        Command::new("unshare").current_dir(&bench.0).args(["-Urn", "sh", "-ec", script, LINELAB]),
    );
    assert!(bench.read("during").contains("198.18.0.2"));
    assert_within(bench.goodput_mbps(), 5.0, 11.0);
}

/// Makes the subscriber's namespace a router that shapes with the kernel's tbf, and runs `$LOAD` on
/// a host behind it.
const BEHIND_A_ROUTER: &str = r#"
    PATH=$PATH:/usr/sbin:/sbin
    unshare --net sleep 30 & host=$!
    until [ "$(readlink /proc/$host/ns/net)" != "$(readlink /proc/self/ns/net)" ]; do sleep 0.01; done
    ip link add lan type veth peer name eth0 netns $host
    ip address add 198.18.0.254/32 dev linelab0
    ip address delete $LINELAB_CLIENT/32 dev linelab0
    ip link set lan up
    ip route add $LINELAB_CLIENT dev lan
    echo 1 >/proc/sys/net/ipv4/ip_forward
    tc qdisc add dev lan root tbf rate $RATE burst 1600 limit 30000
    nsenter --net=/proc/$host/ns/net sh -ec "
        ip address add $LINELAB_CLIENT dev eth0
        ip link set eth0 up
        ip route add default via 198.18.0.254 dev eth0 onlink
        $LOAD"
    kill $host
"#;

#[test]
fn an_ingress_shaper_does_to_the_lines_queue_what_tbf_on_a_router_does() {
    let download = "iperf3 -R -t3 -c $LINELAB_SERVER";
    let flood = "iperf3 -R -u -b20M -t3 -c $LINELAB_SERVER";
    // The line's full queue takes 120 ms.
    let cases = [(9, download, 0.0, 0.01), (11, download, 0.05, 0.125), (9, flood, 0.095, 0.125)];
    std::thread::scope(|scope| {
        for (mbps, load, low_s, high_s) in cases {
            let modelled = (format!("lan.ingress={{rate={mbps}Mb/s,buffer=30kB}}"), load.into());
            let real = (
                "lan.ingress=".into(),
                format!("RATE={mbps}mbit LOAD='{load}'\n{BEHIND_A_ROUTER}"),
            );
            for (ingress, script) in [modelled, real] {
                scope.spawn(move || {
                    in_real_time(|bench| {
                        let results =
                            bench.run(&["down.buffer=100packets", &ingress], &IPERF, &script);
                        let wait_s = number(&link(&results, "home-1.down")["delay_mean_s"]);
                        println!("{ingress}: {load} through {mbps} Mb/s waits {wait_s} s");
                        assert_within(wait_s, low_s, high_s);
                    })
                });
            }
        }
    });
}
