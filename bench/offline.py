"""Times `berth plan` on files: how it scales, and what it spends on a given input beside kube-scheduler."""

import itertools
import json
import re
import subprocess
from collections.abc import Callable, Iterable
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
    with path.open("w") as file:
        file.write('{"apiVersion": "v1", "items": [')
        file.writelines((", " if number else "") + json.dumps(item) for number, item in enumerate(items))
        file.write('], "kind": "List"}')


def served_deployments(count: int) -> Iterable[Object]:
    """A ReplicaSet in a file would make pods of its own, and the Services are enough for default spread."""
    services = (item for item in shapes.owners(count) if item["kind"] == "Service")
    return itertools.chain(services, shapes.SHAPES["deployments"](count))


def run_scaling(folder: Path, node_count: int) -> None:
    print("\nberth plan -o json, from one file of Nodes and Pods; the median of three runs")
    print(f"{'shape':<16}{'nodes':>7}{'pods':>9}{'placed':>9}{'CPU':>9}{'a pod':>11}{'scheduling':>13}{'memory':>11}")
    makers: dict[str, Callable[[int], Iterable[Object]]] = {
        "deployments": served_deployments,
        "mixed": shapes.mixed,
        "all-different": shapes.all_different,
    }
    for name, make in makers.items():
        for nodes in [node_count, 10 * node_count]:
            count = 20 * nodes
            write_list(folder / "input.json", itertools.chain(shapes.nodes(nodes), make(count)))
            run = sorted((plan(folder / "input.json") for _ in range(3)), key=lambda r: r.cpu_seconds)[1]
            print(
                f"{name:<16}{nodes:>7}{count:>9}{run.placed:>9}{run.cpu_seconds:>7.1f} s"
                f"{run.cpu_seconds / count * 1e6:>8.1f} µs{run.schedule_seconds / count * 1e6:>10.1f} µs"
                f"{run.mebibytes:>7.0f} MiB",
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
