#!/usr/bin/env python3
"""Checks `linelab measure` on real sockets against lines whose figures are known.

Each case runs in network namespaces of its own, which vanish with it. It needs Linux, ip, tc,
nft and iperf3, and an otherwise idle machine. The exit status is 1 if a figure misses its target.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

Result = dict[str, Any]

SERVER = "10.0.2.2"
SERVER_V6 = "fd00:2::2"
WAYS = ("down", "up")
# tbf counts the Ethernet header too.
TBF_IP_SHARE = 1500 / 1514
UNSHARE = "unshare --user --map-root-user --net --mount --pid --fork --kill-child --mount-proc"


@dataclass(frozen=True)
class Figure:
    name: str
    value: str
    holds: bool


def near(name: str, value: float | None, expected: float, tolerance: float) -> Figure:
    error = (value or 0.0) / expected - 1
    return Figure(name, f"{(value or 0.0) / 1e6:.3f} Mb/s ({error:+.2%})", abs(error) <= tolerance)


def equal(name: str, value: object, expected: object) -> Figure:
    return Figure(name, str(value), value == expected)


def shell(namespace: str, *commands: str) -> None:
    subprocess.run(["ip", "netns", "exec", namespace, "sh", "-ec", "\n".join(commands)], check=True)


def start(namespace: str, *command: str) -> subprocess.Popen[str]:
    return subprocess.Popen(
        ["ip", "netns", "exec", namespace, *command],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def join(near_end: str, far_end: str, net: int) -> None:
    """Joins two namespaces by a veth pair whose ends are named after where they lead."""
    shell(near_end, f"ip link add {far_end} type veth peer {near_end} netns {far_end}")
    for host, (namespace, device) in enumerate([(near_end, far_end), (far_end, near_end)], 1):
        shell(
            namespace,
            f"ip address add 10.0.{net}.{host}/24 dev {device}",
            f"ip address add fd00:{net}::{host}/64 dev {device} nodad",
            f"ip link set {device} up",
        )


@contextmanager
def network(linelab: str, routed: bool = True) -> Iterator[None]:
    """A client and a running server, with a router that does NAT between them, or with none."""
    subprocess.run(["mount", "-t", "tmpfs", "none", "/run"], check=True)
    for namespace in ("client", "router", "server"):
        subprocess.run(["ip", "netns", "add", namespace], check=True)
    join("router" if routed else "client", "server", 2)
    if routed:
        join("router", "client", 1)
        shell("client", "ip route add default via 10.0.1.1", "ip route add default via fd00:1::1")
        shell("server", "ip route add default via fd00:2::1")
        shell(
            "router",
            "sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1",
            "nft add table ip nat",
            "nft 'add chain ip nat out { type nat hook postrouting priority 100; }'",
            "nft add rule ip nat out oifname server masquerade random",
            "nft add table inet line",
            "nft 'add chain inet line through { type filter hook forward priority 0; }'",
        )
    server = start("server", linelab, "serve", "--listen", "[::]:6349", "--open")
    try:
        yield
    finally:
        server.kill()


def tbf(namespace: str, device: str, mbps: float, queue: str = "latency 50ms") -> None:
    burst = max(3200, int(mbps * 125))
    shell(namespace, f"tc qdisc add dev {device} root tbf rate {mbps}mbit burst {burst} {queue}")


def finish(client: subprocess.Popen[str]) -> Result:
    output, errors = client.communicate()
    if not output:
        raise RuntimeError(errors)
    if folder := os.environ.get("RESULTS"):
        Path(folder, f"{sys.argv[-1]}.json").write_text(output)
    result: Result = json.loads(output)
    return result


def client(linelab: str, *options: str, server: str = SERVER) -> subprocess.Popen[str]:
    return start("client", linelab, "measure", server, "--json", *options)


def capacities(result: Result, bps: float) -> Iterator[Figure]:
    for way in WAYS:
        if result[way]:
            yield near(f"{way} capacity", result[way]["capacity_bps"], bps, 0.01)
            yield equal(f"{way} policer", result[way]["policer"], None)


def through_tbf(mbps: int, server: str, linelab: str) -> Iterator[Figure]:
    with network(linelab):
        tbf("router", "client", mbps)
        tbf("router", "server", mbps)
        result = finish(client(linelab, "--flows", "5", server=server))
    yield from capacities(result, mbps * 1e6 * TBF_IP_SHARE)


def own_tbf(linelab: str) -> Iterator[Figure]:
    """The queue is on each sender's own interface, where it pushes back on the socket."""
    with network(linelab, routed=False):
        tbf("client", "server", 50, "latency 2s")
        tbf("server", "client", 50)
        result = finish(client(linelab, "--flows", "5"))
    yield from capacities(result, 50e6 * TBF_IP_SHARE)


def small_buffer(linelab: str) -> Iterator[Figure]:
    with network(linelab):
        tbf("router", "client", 100, "limit 64000")
        result = finish(client(linelab, "--direction", "down", "--flows", "5", "--udp-rate", "90M"))
    yield from capacities(result, 100e6 * TBF_IP_SHARE)
    loss = result["down"]["udp"][-1]["loss"]
    yield Figure("loss at 90 Mb/s", f"{loss:.3%}", loss < 0.001)


def random_loss(linelab: str) -> Iterator[Figure]:
    with network(linelab):
        tbf("router", "client", 20)
        shell("router", "nft add rule inet line through numgen random mod 100 lt 2 drop")
        result = finish(client(linelab, "--direction", "down", "--flows", "5"))
    yield from capacities(result, 20e6 * TBF_IP_SHARE)
    loss = result["down"]["loss"]
    yield Figure("loss", f"{loss:.2%}", 0.01 < loss < 0.03)


def nft_policer(linelab: str) -> Iterator[Figure]:
    """The bucket of an nftables byte limit holds one second of its rate."""
    with network(linelab):
        rule = "oifname client limit rate over 2500000 bytes/second drop"
        shell("router", f"nft add rule inet line through {rule}")
        result = finish(client(linelab, "--direction", "down", "--flows", "5"))
    yield from policer(result["down"], 20e6, 2.5e6)


def policer(way: Result, bps: float, bucket: float) -> Iterator[Figure]:
    found = way["policer"] or {"rate_bps": 0, "burst_bytes": 0}
    yield near("policer's rate", found["rate_bps"], bps, 0.05)
    burst = found["burst_bytes"]
    yield Figure("policer's bucket", f"{burst} B of {bucket:.0f}", 0.5 <= burst / bucket <= 2)


def slow_client(linelab: str) -> Iterator[Figure]:
    """The client is stopped for two thirds of the time."""
    with network(linelab):
        tbf("router", "client", 450)
        tbf("router", "server", 450, "latency 5ms")
        process = client(linelab, "--contract", "450M/450M", "--flows", "5")
        while process.poll() is None:
            time.sleep(0.15)
            process.send_signal(signal.SIGSTOP)
            time.sleep(0.3)
            process.send_signal(signal.SIGCONT)
        result = finish(process)
    for way in WAYS:
        verdict = result["contract"][way]["verdict"]
        yield Figure(
            f"{way} verdict", f"{verdict}: {result[way]['diagnosis']}", verdict != "missed"
        )
    loss, host_loss = result["down"]["loss"], result["down"]["host_loss"]
    yield Figure("line and host loss", f"{loss:.2%} and {host_loss:.2%}", loss < 0.01)


def udp_blocked(linelab: str) -> Iterator[Figure]:
    with network(linelab):
        shell("router", "nft add rule inet line through meta l4proto udp drop")
        began = time.monotonic()
        errors = client(linelab).communicate()[1]
        seconds = time.monotonic() - began
    yield Figure("message", f"after {seconds:.0f} s", "UDP is blocked" in errors and seconds < 14)


def idle_connections(linelab: str) -> Iterator[Figure]:
    hold = (
        "import resource, socket, time\n"
        "resource.setrlimit(resource.RLIMIT_NOFILE, (2048, 2048))\n"
        f"held = [socket.create_connection(('{SERVER}', 6349), 5) for _ in range(1000)]\n"
        "print(len(held), flush=True)\n"
        "time.sleep(60)"
    )
    with network(linelab):
        tbf("router", "client", 20)
        time.sleep(0.5)
        holder = start("client", sys.executable, "-c", hold)
        assert holder.stdout
        yield equal("connections held", holder.stdout.readline().strip(), "1000")
        result = finish(client(linelab, "--direction", "down", "--flows", "5"))
    yield from capacities(result, 20e6 * TBF_IP_SHARE)
    yield equal("limit", result["down"]["limit"], "line")


def against_iperf3(linelab: str) -> Iterator[Figure]:
    with network(linelab, routed=False):
        ours = finish(client(linelab, "--direction", "up", "--flows", "2"))["up"]
        start("server", "iperf3", "--server", "--one-off")
        time.sleep(0.5)
        options = f"--client {SERVER} --udp --bitrate 0 --length 1472 --time 3 --json"
        theirs = json.loads(start("client", "iperf3", *options.split()).communicate()[0])
    our_bps = max(run["delivered_bps"] for run in ours["udp"] if run["purpose"] == "overload")
    their_bps = theirs["end"]["sum_received"]["bits_per_second"] * 1500 / 1472
    rates = f"{our_bps / 1e9:.2f} against {their_bps / 1e9:.2f} Gb/s"
    yield Figure(
        "UDP over veth", f"{rates}, {our_bps / their_bps:.1f} times", our_bps >= 2 * their_bps
    )


def emulated(
    linelab: str, rtt_ms: int, line: str, *options: str, rest: str = "", server: str | None = None
) -> Result:
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as scenario:
        scenario.write(
            f'[core]\nrtt = "{rtt_ms} ms"\n'
            f'[[subscriber]]\nname = "home"\ndown = {{ {line} }}\nup = {{ {line} }}\n{rest}\n'
        )
        scenario.flush()
        serve = f"{server or linelab} serve --listen 0.0.0.0:6349 --open"
        measure = f'{linelab} measure "$LINELAB_SERVER" --json {" ".join(options)}'
        command = [linelab, "emulate", scenario.name, "--server", serve]
        command += ["--background"] * ("subscriber.flow" in rest) + ["--", "sh", "-c", measure]
        return finish(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        )


def through_emulator(mbps: int, linelab: str) -> Iterator[Figure]:
    result = emulated(linelab, 20, f'rate = "{mbps} Mb/s", buffer = "50 ms"', "--flows", "5")
    yield from capacities(result, mbps * 1e6)


def emulated_window(linelab: str) -> Iterator[Figure]:
    result = emulated(linelab, 100, 'rate = "100 Mb/s"', rest='[tcp]\nreceive_window = "512 KiB"')
    yield from capacities(result, 100e6)
    for way in WAYS:
        five = next(run for run in result[way]["tcp"] if run["flows"] == 5)
        yield near(f"{way} one flow", result[way]["tcp_single_bps"], 524_288 * 8 / 0.1, 0.05)
        yield near(f"{way} five flows", five["goodput_bps"], 100e6 * 1448 / 1500, 0.05)
        yield equal(f"{way} limit", result[way]["limit"], "receive_window")
    yield Figure("duration", f"{result['duration_s']:.1f} s", result["duration_s"] <= 60)


def emulated_policer(linelab: str) -> Iterator[Figure]:
    line = 'rate = "1 Gb/s", policer = { rate = "500 Mb/s", burst = "64 kB" }'
    result = emulated(linelab, 20, line, "--direction", "down", "--flows", "5")
    yield from policer(result["down"], 500e6, 64e3)
    yield equal("limit", result["down"]["limit"], "policer")


def emulated_shaper(linelab: str) -> Iterator[Figure]:
    line = 'rate = "1 Gb/s", shaper = { rate = "500 Mb/s", buffer = "64 kB" }'
    yield from capacities(emulated(linelab, 20, line, "--direction", "down", "--flows", "5"), 500e6)


@dataclass(frozen=True)
class Kind:
    """A line that is not plain, with the contract that it is sold by and what a test must say."""

    line: str
    contract: str
    verdicts: str
    cause: str
    capacity_bps: float | None = None
    rest: str = ""
    way: str = "down"


FAST = 'rate = "40 Mb/s", buffer = "30 ms"'
GPON = '[access]\ntype = "gpon"'
KINDS = {
    "ont-buffer": Kind(
        'rate = "300 Mb/s", buffer = "24 kB"', "1M/280M", "missed", "buffer", None, GPON, "up"
    ),
    "udp-limit": Kind(
        FAST + ', policer = { rate = "8 Mb/s", burst = "50 kB", match.protocol = "udp" }',
        "40M/1M",
        "met inconclusive",
        "udp_limit",
    ),
    "borrowing": Kind(
        'rate = "100 Mb/s", buffer = "30 ms"'
        ', policer = { rate = "20 Mb/s", burst = "3.75 MB", excess_burst = "7.5 MB" }',
        "30M/1M",
        "missed",
        "policer",
        20e6,
    ),
    "boost": Kind(
        FAST + ', shaper = { rate = "10 Mb/s", burst = "15 MB", peak_rate = "20 Mb/s" }',
        "20M/1M",
        "missed",
        "boost",
        10e6,
    ),
    "sync-rate": Kind(
        'rate = "16 Mb/s", buffer = "50 ms"',
        "16M/1M",
        "met",
        "line",
        16e6 * 1492 / 1696,
        '[access]\ntype = "dsl"\nframing = "pppoe-llcsnap"',
    ),
    "long-queue": Kind(
        'rate = "100 Mb/s", buffer = "3 MB"',
        "1M/100M",
        "missed",
        "queue_delay",
        10e6 * 1500 / 1523,
        f'tcont = [{{ name = "data", type = 4, maximum = "10 Mb/s" }}]\n{GPON}',
        "up",
    ),
    "shared": Kind(
        FAST,
        "40M/1M",
        "inconclusive",
        "shared",
        None,
        '[[subscriber.flow]]\ntype = "udp"\nrate = "20 Mb/s"',
    ),
    "own-port": Kind(FAST, "40M/1M", "inconclusive", "lan_port", None, 'lan.port = "10 Mb/s"'),
    "varying": Kind(
        'rate = { steps = [["0 s", "16 Mb/s"], ["5 s", "32 Mb/s"]], repeat = "10 s" }'
        ', buffer = "100 packets"',
        "24M/1M",
        "inconclusive",
        "varying_rate",
    ),
    "black-hole": Kind(FAST + ', mtu = 1400, too_big = "silent"', "36M/1M", "met", "mtu", 40e6),
}


def emulated_kind(kind: Kind, linelab: str) -> Iterator[Figure]:
    options = ("--direction", kind.way, "--contract", kind.contract)
    result = emulated(linelab, 20, kind.line, *options, rest=kind.rest)
    way = result[kind.way]
    causes = [cause["cause"] for cause in way["causes"]]
    yield Figure("verdict", result["verdict"], result["verdict"] in kind.verdicts.split())
    # These two come beside another cause.
    is_named = kind.cause in (causes if kind.cause in ("queue_delay", "shared") else causes[:1])
    yield Figure("causes", ", ".join(causes), is_named)
    if kind.capacity_bps:
        yield near("sustained rate", way["sustained_bps"], kind.capacity_bps, 0.02)
    if "policer" not in kind.line:
        yield equal("policer", way["policer"], None)


def emulated_overhead(framing: str, overhead: int, coding: str, linelab: str) -> Iterator[Figure]:
    line, rest = 'rate = "12 Mb/s", buffer = "50 ms"', f'[access]\nframing = "{framing}"'
    options = ("--direction", "down", "--quick", "--find-overhead")
    found = emulated(linelab, 20, line, *options, rest=rest)["overhead"] or {}
    yield equal("coding", found.get("coding"), coding)
    yield Figure("overhead", str(found), abs(found.get("bytes", -9) - overhead) <= 2)


def with_release(role: str, linelab: str) -> Iterator[Figure]:
    """One end is the binary of an earlier release."""
    released = os.environ["RELEASED"]
    ours, server = (linelab, released) if role == "server" else (released, linelab)
    line = 'rate = "20 Mb/s", buffer = "50 ms"'
    result = emulated(ours, 20, line, "--contract", "20M/20M", server=server)
    yield from capacities(result, 20e6)
    yield equal("verdict", result["verdict"], "met")


CASES: dict[str, Callable[[str], Iterator[Figure]]] = {
    **{f"tbf-{mbps}": partial(through_tbf, mbps, SERVER) for mbps in (5, 100, 500)},
    "tbf-ipv6": partial(through_tbf, 20, SERVER_V6),
    "tbf-own": own_tbf,
    "small-buffer": small_buffer,
    "random-loss": random_loss,
    "nft-policer": nft_policer,
    "slow-client": slow_client,
    "udp-blocked": udp_blocked,
    "idle-connections": idle_connections,
    "iperf3": against_iperf3,
    **{f"emulator-{mbps}": partial(through_emulator, mbps) for mbps in (5, 100, 500)},
    "emulator-window": emulated_window,
    "emulator-policer": emulated_policer,
    "emulator-shaper": emulated_shaper,
    **{f"emulator-{name}": partial(emulated_kind, kind) for name, kind in KINDS.items()},
    # The totals are those of tc-cake(8).
    "emulator-atm": partial(emulated_overhead, "pppoa-vcmux", 10, "atm"),
    "emulator-ptm": partial(emulated_overhead, "pppoe-ptm", 30, "none"),
    **{f"emulator-released-{role}": partial(with_release, role) for role in ("client", "server")},
}


def run_case(name: str, linelab: str) -> bool:
    figures = list(CASES[name](linelab))
    for figure in figures:
        print(f"{'ok  ' if figure.holds else 'MISS'} {name}: {figure.name}: {figure.value}")
    return all(figure.holds for figure in figures)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Cases: " + ", ".join(CASES))
    parser.add_argument("cases", nargs="*", metavar="CASE", help="default: all")
    parser.add_argument("--linelab", type=Path, default=Path("target/release/linelab"))
    parser.add_argument("--together", action="store_true", help="run at once; for low rates only")
    parser.add_argument("--results", type=Path, help="a folder for each case's JSON")
    parser.add_argument("--released", type=Path, help="an earlier release, to test against")
    parser.add_argument("--inside", choices=CASES, help=argparse.SUPPRESS)
    args = parser.parse_args()
    linelab = str(args.linelab.resolve())
    if args.inside:
        return 0 if run_case(args.inside, linelab) else 1
    if unknown := set(args.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    if args.results:
        args.results.mkdir(parents=True, exist_ok=True)
        os.environ["RESULTS"] = str(args.results)
    if args.released:
        os.environ["RELEASED"] = str(args.released.resolve())
    elif any("released" in name for name in args.cases):
        parser.error("that case needs --released")

    processes = []
    for name in args.cases or [name for name in CASES if args.released or "released" not in name]:
        # The emulator makes its own namespaces.
        isolation = [] if name.startswith("emulator") else UNSHARE.split()
        command = [sys.executable, __file__, "--linelab", linelab, "--inside", name]
        processes.append(subprocess.Popen(isolation + command))
        if not args.together:
            processes[-1].wait()
    return max(process.wait() != 0 for process in processes)


if __name__ == "__main__":
    sys.exit(main())
