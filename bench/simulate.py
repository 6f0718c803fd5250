#!/usr/bin/env python3
"""Times the simulator, beside ns-2 and ns-3 where they are installed."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from statistics import fmean

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
NS3_LIBRARIES = ["applications", "internet", "point-to-point", "network", "core"]

# What bench/scenarios/w*.toml say, in the order that the peers take it: flows, access b/s,
# core b/s, down and up buffers, seconds, and the seconds over which flows start.
PEER_WORKLOADS: dict[str, list[float]] = {
    "W1": [1, 100e6, 10e9, 167, 1000, 60, 1],
    "W2": [320, 1e9, 10e9, 1667, 1667, 10, 1],
    "W3": [4096, 10e9, 100e9, 16667, 16667, 2, 0.2],
}
SECONDS = 5
# Crowds take seconds to run, and get one round for so many of the others'.
CROWD_ROUNDS = 5
# A short run is repeated for this long, so that all samples meet as much of the machine's noise.
SAMPLE_S = 0.25
LINUX = ["tcp.profile=linux"]
# No shared link is full, so that ten times the subscribers send ten times the packets.
FAST_CORE = ["core.rate=1Tb/s"]
NO_CORE = ["core.rate=", "core.buffer="]
SLOW_LINES = [
    "subscriber.home.down={rate=5Mb/s,buffer=20packets}",
    "subscriber.home.flow.download.start={uniform=[0s,1s]}",
]
LIGHT_PON = ["subscriber.home.down.rate=30Mb/s", "subscriber.home.up.rate=10Mb/s"]
IDLE_HOMES = "subscriber.idle={count=64,down={rate=1Gb/s},up={rate=500Mb/s}}"
# One of our runs, a peer's, and the least ratio of their paces.
RIVALRIES = [("W1", "ns-2 W1", 12), ("W3", "ns-2 W2", 30), ("full PON, both ways", "ns-2 W1", 2)]


@dataclass(frozen=True)
class Crowd:
    """A workload that is timed at several numbers of subscribers, each ten times the last."""

    scenario: str
    changes: list[str]
    counts: list[int]
    # The hardest cases are shown without a target; see docs/benchmarks.md.
    has_target: bool = True


CROWDS = {
    "W1's lines": Crowd("w1", [*FAST_CORE, "duration=5s"], [10, 100, 1000]),
    "PON homes": Crowd("pon", LIGHT_PON, [6, 60]),
    "slow lines": Crowd("w1", [*NO_CORE, *SLOW_LINES, "duration=3s"], [200, 2000, 20000]),
    "slow lines, core": Crowd(
        "w1", [*FAST_CORE, *SLOW_LINES, "duration=3s"], [100, 1000, 10000], has_target=False
    ),
    "slow lines, core, 1 ms": Crowd(
        "w1",
        [*FAST_CORE, *SLOW_LINES, "duration=10s", "core.rtt=1ms"],
        [100, 1000],
        has_target=False,
    ),
}


@dataclass(frozen=True)
class Timing:
    segments: int
    cpu_s: float
    peak_mib: float

    @property
    def pace(self) -> float:
        return self.segments / self.cpu_s


@dataclass(frozen=True)
class Case:
    command: list[str]
    segments_in: Callable[[str], int]


def cpu_seconds(command: list[str]) -> float:
    """User and system time of the whole process, set-up included."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed")
    return usage.ru_utime + usage.ru_stime


def sample(command: list[str]) -> float:
    runs = [cpu_seconds(command)]
    while sum(runs) < SAMPLE_S:
        runs.append(cpu_seconds(command))
    return fmean(runs)


def first_run(case: Case) -> Timing:
    # A child's own peak would include the interpreter that forked it, so GNU time measures it.
    with tempfile.NamedTemporaryFile("r") as usage:
        timed = ["time", "--format=%U %S %M", f"--output={usage.name}", *case.command]
        printed = subprocess.run(timed, stdout=subprocess.PIPE, text=True, check=True).stdout
        user_s, system_s, peak_kib = map(float, usage.read().split())
    return Timing(case.segments_in(printed), user_s + system_s, peak_kib / 1024)


def least_memory(case: Case) -> Timing:
    """How much of the program's file is mapped in varies by a tenth of a small run's memory."""
    first = first_run(case)
    more = [first_run(case) for _ in range(3 if first.cpu_s < 1 else 0)]
    return min([first, *more], key=lambda timing: timing.peak_mib)


def time_all(cases: dict[str, Case], rounds: int) -> dict[str, Timing]:
    """The mean of several rounds. Cases take turns, so that a busy spell strikes them alike."""
    timings = {name: least_memory(case) for name, case in cases.items()}
    samples = [{name: sample(case.command) for name, case in cases.items()} for _ in range(rounds)]
    return {
        name: replace(timing, cpu_s=fmean(turn[name] for turn in samples))
        for name, timing in timings.items()
    }


def our_case(binary: Path, scenario: str, changes: list[str]) -> Case:
    command = [str(binary), "run", str(BENCH / "scenarios" / f"{scenario}.toml"), "--json"]
    return Case(command + [f"--set={change}" for change in changes], segments_in_json)


def our_cases(binary: Path) -> dict[str, Case]:
    workloads: dict[str, tuple[str, list[str]]] = {
        "W1": ("w1", []),
        "W1, 10 x duration": ("w1", ["duration=600s"]),
        "W1, 10 x subscribers": ("w1", ["subscriber.home.count=10"]),
        "W1, linux": ("w1", LINUX),
        "W3": ("w3", []),
        "W2": ("w2", []),
        "W2, 10 x flows": ("w2", ["subscriber.home.flow.download.count=3200"]),
        "W2, linux": ("w2", LINUX),
        "GPON example": ("../../crates/scenario/templates/gpon", []),
        "full PON, one way": ("pon", ["subscriber.home.flow.upload.direction=down"]),
        "full PON, both ways": ("pon", []),
        "full PON, 64 idle homes more": ("pon", [IDLE_HOMES]),
        "full EPON": ("pon", ["access.allocation=", "access.type=epon"]),
        "full cable group": ("pon", ["access.allocation=", "access.type=docsis"]),
    }
    return {name: our_case(binary, *workload) for name, workload in workloads.items()}


def crowd_cases(binary: Path) -> dict[str, Case]:
    return {
        f"{count} {name}": our_case(
            binary, crowd.scenario, [*crowd.changes, f"subscriber.home.count={count}"]
        )
        for name, crowd in CROWDS.items()
        for count in crowd.counts
    }


def segments_in_json(printed: str) -> int:
    return int(json.loads(printed)["segments_delivered"])


def build_ns3() -> list[str] | None:
    if not (shutil.which("g++") and Path("/usr/include/ns3").is_dir()):
        return None
    source, binary = BENCH / "peers" / "ns3.cc", ROOT / "target" / "ns3-peer"
    if not binary.exists() or binary.stat().st_mtime < source.stat().st_mtime:
        binary.parent.mkdir(exist_ok=True)
        libraries = [f"-lns3-{name}" for name in NS3_LIBRARIES]
        subprocess.run(["g++", "-O2", "-std=c++17", source, "-o", binary, *libraries], check=True)
    return [str(binary)]


def peer_cases(full: bool) -> dict[str, Case]:
    ns2 = ["ns", str(BENCH / "peers" / "ns2.tcl")] if shutil.which("ns") else None
    cases = {}
    for peer, program, quick in [("ns-2", ns2, ["W1", "W2"]), ("ns-3", build_ns3(), ["W1"])]:
        if program is None:
            print(f"{peer} is not installed; see docs/benchmarks.md", file=sys.stderr)
            continue
        for workload in PEER_WORKLOADS if full else quick:
            arguments = list(PEER_WORKLOADS[workload])
            if peer == "ns-3":
                arguments[SECONDS] /= 2 if full else 4
            command = program + [f"{value:.12g}" for value in arguments]
            cases[f"{peer} {workload}"] = Case(command, int)
    return cases


def judge(ours: dict[str, Timing], peers: dict[str, Timing]) -> bool:
    w1, w2, longer = ours["W1"], ours["W2"], ours["W1, 10 x duration"]
    gpon = ours["full PON, both ways"]
    floors = [
        ("W3's pace over W1's", ours["W3"].pace / w1.pace, 0.5),
        ("linux's pace over classic's, W1", ours["W1, linux"].pace / w1.pace, 0.4),
        ("linux's pace over classic's, W2", ours["W2, linux"].pace / w2.pace, 0.4),
        ("full PON one way, times real time", 10 / ours["full PON, one way"].cpu_s, 5),
        ("full PON both ways, times real time", 10 / ours["full PON, both ways"].cpu_s, 5),
        ("full GPON's CPU over EPON's", gpon.cpu_s / ours["full EPON"].cpu_s, 1),
        ("full GPON's CPU over cable's", gpon.cpu_s / ours["full cable group"].cpu_s, 1),
        ("cable's pace over the full GPON's", ours["full cable group"].pace / gpon.pace, 1),
    ]
    ceilings = [
        ("CPU with idle homes", ours["full PON, 64 idle homes more"].cpu_s / gpon.cpu_s, 1.1),
        ("W3, MiB", ours["W3"].peak_mib, 64),
        ("memory for 10 x duration", longer.peak_mib / w1.peak_mib, 1.1),
        ("CPU for 10 x duration", longer.cpu_s / w1.cpu_s, 15),
        ("CPU for 10 x flows", ours["W2, 10 x flows"].cpu_s / w2.cpu_s, 15),
        ("CPU for 10 x subscribers", ours["W1, 10 x subscribers"].cpu_s / w1.cpu_s, 15),
    ]
    print()
    for name, crowd in CROWDS.items():
        for few, many in pairwise(crowd.counts):
            growth = ours[f"{many} {name}"].cpu_s / ours[f"{few} {name}"].cpu_s
            label = f"CPU for {many} {name} over {few}"
            if crowd.has_target:
                ceilings.append((label, growth, 15))
            else:
                print(f"{label}: {growth:.1f}")
    for name, peer in peers.items():
        ratio = ours[name.split()[1]].pace / peer.pace
        print(f"pace over {name}: {ratio:.1f}")
    for name, peer_name, least in RIVALRIES:
        if peer_name in peers:
            ratio = ours[name].pace / peers[peer_name].pace
            floors.append((f"pace of {name} over {peer_name}", ratio, least))
    rows = [(name, value, f"at least {goal}", value >= goal) for name, value, goal in floors]
    rows += [(name, value, f"at most {goal}", value <= goal) for name, value, goal in ceilings]
    for name, value, goal, met in rows:
        print(f"{name}: {value:.2f} ({goal}: {'met' if met else 'MISSED'})")
    return all(met for *_, met in rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--full", action="store_true", help="run the peers on all workloads (minutes)"
    )
    parser.add_argument("--rounds", type=int, default=25, help="rounds to average over")
    parser.add_argument("--linelab", type=Path, help="the binary to time, instead of building one")
    options = parser.parse_args()
    if not shutil.which("time"):
        sys.exit("GNU time is needed to measure memory: apt-get install time")
    if options.linelab is None:
        subprocess.run(["cargo", "build", "--release"], cwd=ROOT, check=True)
    print(f"| {'':32} | {'Segments':>10} | {'CPU s':>7} | {'Per CPU s':>12} | {'MiB':>5} |")
    print(f"|{'-' * 34}|{'-' * 11}:|{'-' * 8}:|{'-' * 13}:|{'-' * 6}:|")
    binary = options.linelab or ROOT / "target" / "release" / "linelab"
    peers = peer_cases(options.full)
    # The peer that has targets runs in every round. The other takes seconds.
    rival = {name: case for name, case in peers.items() if name.startswith("ns-2")}
    timings = time_all(rival | our_cases(binary), options.rounds)
    timings |= time_all(crowd_cases(binary), max(1, options.rounds // CROWD_ROUNDS))
    timings |= {name: first_run(case) for name, case in peers.items() if name not in rival}
    for name, timing in timings.items():
        print(
            f"| {name:32} | {timing.segments:10,} | {timing.cpu_s:7.3f} "
            f"| {timing.pace:12,.0f} | {timing.peak_mib:5.0f} |"
        )
    return 0 if judge(timings, {name: timings[name] for name in peers}) else 1


if __name__ == "__main__":
    sys.exit(main())
