"""Times `berth plan` on files: how it scales, and what it spends on a given input beside kube-scheduler."""

import itertools
import json
import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import shapes
from contenders import BERTH, Contender
from control_plane import ControlPlane, Object, wait_until


@dataclass
class Run:
    cpu_seconds: float
    schedule_seconds: float
    mebibytes: float
    placed: int


def plan(path: Path, flags: Iterable[str] = ()) -> Run:
    command = ["/usr/bin/time", "-f", "spent %U %S %M", str(BERTH), "plan", "-f", str(path), "-o", "json", "--timings"]
    done = subprocess.run([*command, *flags], capture_output=True, text=True)
    found = re.search(r"schedule +([\d.]+) ms.*spent (\S+) (\S+) (\d+)", done.stderr, re.S)
    if done.returncode not in (0, 1) or not found:
        raise RuntimeError(done.stderr)
    milliseconds, user, system, kibibytes = map(float, found.groups())
    return Run(user + system, milliseconds / 1000, kibibytes / 1024, json.loads(done.stdout)["summary"]["placed"])


def write_list(path: Path, items: Iterable[Object]) -> None:
    path.write_text(json.dumps({"apiVersion": "v1", "items": list(items), "kind": "List"}))


def run_scaling(folder: Path, node_count: int) -> None:
    print(f"\nberth plan -o json on {node_count} nodes, from one file of Pods; the median of three runs")
    print(
        f"{'shape':<20}{'pods':>8}{'placed':>8}{'CPU':>9}{'a pod':>11}{'scheduling':>13}{'peak memory':>13}", flush=True
    )
    for name, make in [("mixed", shapes.mixed), ("all-different", shapes.all_different)]:
        for count in [3 * node_count, 30 * node_count]:
            write_list(folder / "input.json", itertools.chain(shapes.nodes(node_count), make(count)))
            run = sorted((plan(folder / "input.json") for _ in range(3)), key=lambda r: r.cpu_seconds)[1]
            print(
                f"{name:<20}{count:>8}{run.placed:>8}{run.cpu_seconds:>7.2f} s{run.cpu_seconds / count * 1e6:>8.1f} µs"
                f"{run.schedule_seconds / count * 1e6:>10.1f} µs{run.mebibytes:>9.0f} MiB",
                flush=True,
            )


def run_trace(folder: Path, path: Path) -> None:
    """`path` is a JSON List of Nodes and unbound Pods."""
    items = json.loads(path.read_text())["items"]
    pods = [item for item in items if item["kind"] == "Pod"]
    with ControlPlane(folder / "trace") as plane:
        plane.create_all(item for item in items if item["kind"] == "Node")
        plane.create_all(pods)
        with Contender("kube-scheduler", plane) as peer:
            attempts = "scheduler_scheduling_algorithm_duration_seconds_count"
            wait_until(lambda: peer.metric(attempts) >= len(pods), "an attempt at every pod", 3600, 2)
            peer_seconds, peer_placed = peer.cpu_seconds(), peer.scheduled()
    own = plan(path)
    print(f"\n{path.name}: {len(pods)} pods")
    print(f"kube-scheduler placed {peer_placed:.0f} with {peer_seconds:.1f} s of CPU")
    print(f"berth plan placed {own.placed} with {own.cpu_seconds:.2f} s of CPU: 1/{peer_seconds / own.cpu_seconds:.0f}")
