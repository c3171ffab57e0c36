"""Races berth against the real kube-scheduler: each gets its own copy of one cluster, and the same burst of pods."""

import functools
import statistics
from pathlib import Path

import shapes
from contenders import Contender, copy_of
from control_plane import ControlPlane, Object, wait_until


def prepare(folder: Path, node_count: int) -> None:
    with ControlPlane(folder) as plane:
        plane.create(shapes.URGENT)
        plane.create_all(shapes.nodes(node_count))
        plane.create_all(shapes.running_pods(node_count))


def seconds_per_pod(name: str, prepared: Path, pods: list[Object], in_one_burst: bool) -> float:
    with ControlPlane(copy_of(prepared)) as plane, Contender(name, plane) as scheduler:
        before = scheduler.deciding_seconds()
        if in_one_burst:
            with scheduler.paused():
                plane.create_all(pods)
        else:
            for pod in pods:
                plane.create(pod)
        wait_until(lambda: scheduler.scheduled() >= len(pods), f"{name} to schedule every pod", 1800, 1)
        wait_until(lambda: not plane.items("v1", "Pod", "fieldSelector=spec.nodeName="), "the last binding", 300, 1)
        seconds = scheduler.deciding_seconds() - before
    return seconds / len(pods)


def run(folder: Path, node_count: int, pod_count: int, names: list[str]) -> None:
    prepare(folder / "prepared", node_count)
    print(f"\nTime to decide a pod, on {node_count} nodes with {2 * node_count} running pods")
    print(f"{'shape':<20}{'pods':>6}{'kube-scheduler':>17}{'berth':>12}{'ratio':>8}", flush=True)
    for name in names:
        pods = list(shapes.SHAPES["requests" if name == "trickle" else name](pod_count))
        measure = functools.partial(
            seconds_per_pod, prepared=folder / "prepared", pods=pods, in_one_burst=name != "trickle"
        )
        # berth's whole burst takes a few of the kernel's time slices, so one run is at the mercy of one of them.
        peer, own = measure("kube-scheduler"), statistics.median(measure("berth") for _ in range(3))
        print(f"{name:<20}{len(pods):>6}{peer * 1e6:>14.0f} µs{own * 1e6:>9.1f} µs{peer / own:>8.0f}", flush=True)
