"""Races berth against the real kube-scheduler: each gets its own copy of one cluster, and the same burst of pods."""

import statistics
from pathlib import Path
from typing import NamedTuple

import shapes
from contenders import NAMES, Contender, copy_of
from control_plane import ControlPlane, Object, wait_until


class Spent(NamedTuple):
    """In µs a pod."""

    deciding: float  # Wall-clock time, by the scheduler's own metrics.
    main_thread: float
    process: float


def prepare(folder: Path, node_count: int, pod_count: int) -> None:
    with ControlPlane(folder) as plane:
        plane.create(shapes.URGENT)
        plane.create_all(shapes.nodes(node_count))
        plane.create_all(shapes.running_pods(node_count))
        plane.create_all(shapes.owners(pod_count))


def spent_per_pod(name: str, prepared: Path, pods: list[Object], in_one_burst: bool) -> Spent:
    with ControlPlane(copy_of(prepared)) as plane, Contender(name, plane) as scheduler:
        clocks = [scheduler.deciding_seconds, scheduler.main_thread_seconds, scheduler.cpu_seconds]
        before = [clock() for clock in clocks]
        if in_one_burst:
            with scheduler.paused():
                plane.create_all(pods)
        else:
            for pod in pods:
                plane.create(pod)
        wait_until(lambda: scheduler.scheduled() >= len(pods), f"{name} to schedule every pod", 1800, 1)
        wait_until(lambda: not plane.items("v1", "Pod", "fieldSelector=spec.nodeName="), "the last binding", 300, 1)
        return Spent(*((clock() - start) / len(pods) * 1e6 for clock, start in zip(clocks, before, strict=True)))


def with_range(values: list[float]) -> str:
    return f"{statistics.median(values):.0f} ({min(values):.0f} to {max(values):.0f})"


def run(folder: Path, node_count: int, pod_count: int, names: list[str]) -> None:
    prepare(folder / "prepared", node_count, pod_count)
    print(f"\nµs a pod, on {node_count} nodes with {2 * node_count} running pods; the median and range of three runs")
    for name in names:
        pods = list(shapes.SHAPES["interleaved" if name == "trickle" else name](pod_count))
        turns = [[spent_per_pod(one, folder / "prepared", pods, name != "trickle") for one in NAMES] for _ in range(3)]
        print(f"{name}, {len(pods)} pods: ratio {with_range([peer.deciding / own.deciding for peer, own in turns])}")
        for contender, runs in zip(NAMES, zip(*turns, strict=True), strict=True):
            deciding, thread, process = (with_range(list(values)) for values in zip(*runs, strict=True))
            own_thread = f", of its deciding thread {thread}" if contender == "berth" else ""
            print(f"  {contender:<16}deciding {deciding}; CPU {process}{own_thread}", flush=True)
