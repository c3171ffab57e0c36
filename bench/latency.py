"""How long a pod waits: at a steady rate of arrival, and for a scheduler that has just started on a large cluster."""

import statistics
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import shapes
from contenders import NAMES, Contender, copy_of
from control_plane import ControlPlane, Object, wait_until
from pod_watch import PodWatch


def create_steadily(plane: ControlPlane, pods: Iterable[Object], rate: float) -> None:
    start = time.monotonic()
    for number, pod in enumerate(pods):
        time.sleep(max(0, start + number / rate - time.monotonic()))
        plane.create(pod)


def run_steady(folder: Path, node_count: int, rate: int, seconds: int) -> None:
    print(f"\nFrom creation to bound, on {node_count} nodes at {rate} pods a second for {seconds} s")
    print(f"{'':<16}{'median':>10}{'P99':>12}", flush=True)
    with ControlPlane(folder / "steady") as plane:
        plane.create_all(shapes.nodes(node_count))
    for name in NAMES:
        with ControlPlane(copy_of(folder / "steady")) as plane, Contender(name, plane), PodWatch(plane) as watch:
            create_steadily(plane, shapes.mixed(rate * seconds), rate)
            watch.wait_until_bound(rate * seconds)
            waits = [watch.bound[pod] - watch.created[pod] for pod in watch.bound]
        median, p99 = statistics.median(waits), statistics.quantiles(waits, n=100)[98]
        print(f"{name:<16}{median * 1e3:>7.1f} ms{p99 * 1e3:>9.1f} ms", flush=True)


def settled_pods(node_count: int, count: int) -> Iterator[Object]:
    for i in range(count):
        app = i // shapes.REPLICAS
        spec = {"nodeName": f"node-{i % node_count:05}"}
        yield shapes.pod(f"old-{i}", {"app": f"old-{app}"}, 100 + 25 * (app % 40), 128 + app % 1024, spec)


def first_binding(name: str, prepared: Path, pod: Object) -> tuple[float, float]:
    """The seconds from the start of the process, and its peak memory until then."""
    with ControlPlane(copy_of(prepared)) as plane:
        plane.create(pod)
        start = time.monotonic()
        with Contender(name, plane, awaits_readiness=False) as scheduler:
            wait_until(lambda: "nodeName" in plane.get(pod)["spec"], "the first binding", 600, 0.02)
            return time.monotonic() - start, scheduler.mebibytes("VmHWM")


def run_start(folder: Path, node_count: int, running: int) -> None:
    print(f"\nFrom the start to the first binding, on {node_count} nodes with {running} running pods; median of three")
    with ControlPlane(folder / "start") as plane:
        plane.create_all(shapes.nodes(node_count))
        plane.create_all(settled_pods(node_count, running))
    for name in NAMES:
        runs = [first_binding(name, folder / "start", shapes.pod("first", {}, 100, 64, {})) for _ in range(3)]
        seconds, mebibytes = map(statistics.median, zip(*runs, strict=True))
        print(f"{name:<16}{seconds:>7.2f} s{mebibytes:>7.0f} MiB", flush=True)
