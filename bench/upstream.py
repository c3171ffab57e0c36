"""The workloads of Kubernetes' scheduler_perf, by the parameters of their 5,000-node cases."""

import contextlib
import itertools
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import shapes
from contenders import NAMES, Contender, copy_of
from control_plane import ControlPlane, Object, collection_of, wait_until
from shapes import HOST, REQUIRED, ZONE

HIGH: Object = shapes.URGENT | {"metadata": {"name": "high"}, "value": 10}
Disturbance = Callable[[ControlPlane, int], None]


@dataclass
class Workload:
    """`before` is there, with its pods on their nodes, when the scheduler starts."""

    before: list[Object]
    measured: list[Object]
    disturb: Disturbance | None = None
    interval: float = 0
    namespaces: list[Object] = field(default_factory=list)


def node(name: str, labels: dict[str, str], pods: int = 110) -> Object:
    size = {"cpu": "4", "memory": "32Gi", "pods": str(pods)}
    metadata = {"name": name, "labels": {HOST: name} | labels}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": {"capacity": size, "allocatable": size}}


def nodes(count: int, zones: int = 0) -> list[Object]:
    return [node(f"node-{i:05}", {ZONE: f"zone-{i % zones}"} if zones else {}) for i in range(count)]


def pods(count: int, where: str, color: str = "", spec: Object | None = None) -> list[Object]:
    labels = {"color": color} if color else {}
    return [shapes.pod(f"{where}-{i}", labels, 100, 500, spec or {}, where) for i in range(count)]


def placed(waiting: list[Object], node_count: int) -> list[Object]:
    """One to a node, as far as the nodes go."""
    return [one | {"spec": one["spec"] | {"nodeName": f"node-{i % node_count:05}"}} for i, one in enumerate(waiting)]


def term(color: str, key: str) -> Object:
    return {"topologyKey": key, "labelSelector": {"matchLabels": {"color": color}}}


def affinity(kind: str, one: Object) -> Object:
    return {"affinity": {kind: {REQUIRED: [one]}}}


def basic(n: int) -> Workload:
    return Workload(nodes(n) + placed(pods(n // 5, "sched-0"), n), pods(n // 5, "sched-1"))


def daemon_set(n: int) -> Workload:
    """With a tenth of upstream's pods. With all of them, most of kube-scheduler's attempts end in errors."""
    pinned = {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["big"]}]}]}
    spec = {"affinity": {"nodeAffinity": {REQUIRED: pinned}}}
    measured = [shapes.pod(f"daemon-{i}", {}, 0, 0, spec, "sched-1") for i in range(6 * n // 10)]
    return Workload([node("big", {}, 90_000), *nodes(3 * n)], measured)


def spread(n: int, when: str) -> Workload:
    spec = {"topologySpreadConstraints": [term("blue", ZONE) | {"maxSkew": 5, "whenUnsatisfiable": when}]}
    return Workload(nodes(n, 3) + placed(pods(n, "sched-0"), n), pods(2 * n // 5, "sched-1", "blue", spec))


def pod_affinity(n: int) -> Workload:
    spec = affinity("podAffinity", term("blue", ZONE) | {"namespaces": ["sched-0", "sched-1"]})
    return Workload(nodes(n, 1) + placed(pods(n, "sched-0", "blue", spec), n), pods(n // 5, "sched-1", "blue", spec))


def anti_affinity(n: int) -> Workload:
    spec = affinity("podAntiAffinity", term("green", HOST) | {"namespaces": ["sched-0", "sched-1"]})
    before = nodes(n) + placed(pods(n // 5, "sched-0", "green", spec), n)
    return Workload(before, pods(n // 5, "sched-1", "green", spec))


def namespace_selector(n: int) -> Workload:
    devops = {"team": "devops"}
    spec = affinity("podAntiAffinity", term("green", HOST) | {"namespaceSelector": {"matchLabels": devops}})
    names = [f"init-{i}" for i in range(n // 50)]
    before = nodes(n) + placed([one for name in names for one in pods(40, name, "green", spec)], n)
    namespaces = [shapes.namespace(name, devops) for name in [*names, "measured"]]
    return Workload(before, pods(n // 5, "measured", "green", spec), namespaces=namespaces)


def too_large(number: int) -> Object:
    return shapes.pod(f"large-{number}", {}, 9000, 500, {"priorityClassName": "high"}, "sched-0")


def churn(n: int) -> Workload:
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "churn"}, "spec": {"ports": [{"port": 80}]}}
    items = [node("churn", {}), too_large(0), service]

    def recreate(plane: ControlPlane, tick: int) -> None:
        for item in items:
            plane.delete(item) if tick % 2 else plane.create(item)

    return Workload(nodes(n), pods(2 * n // 5, "sched-1"), recreate, 1)


def unschedulable(n: int) -> Workload:
    def add(plane: ControlPlane, tick: int) -> None:
        plane.create(too_large(tick))

    return Workload(nodes(n) + placed(pods(n // 50, "sched-0"), n), pods(n // 5, "sched-1"), add, 0.2)


WORKLOADS: dict[str, Callable[[int], Workload]] = {
    "basic": basic,
    "DaemonSet": daemon_set,
    "spread": lambda n: spread(n, "DoNotSchedule"),
    "preferred spread": lambda n: spread(n, "ScheduleAnyway"),
    "affinity": pod_affinity,
    "anti-affinity": anti_affinity,
    "namespace selector": namespace_selector,
    "churn": churn,
    "unschedulable": unschedulable,
}


@contextlib.contextmanager
def disturbed(plane: ControlPlane, workload: Workload) -> Iterator[None]:
    done = threading.Event()

    def keep_on() -> None:
        for tick in itertools.count():
            if workload.disturb is None or done.is_set():
                return
            workload.disturb(plane, tick)
            done.wait(workload.interval)

    thread = threading.Thread(target=keep_on)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def measure(name: str, prepared: Path, workload: Workload) -> tuple[float, float]:
    """Pods a second, and the seconds of deciding for each."""
    count = len(workload.measured)
    unbound = collection_of(workload.measured[0]) + "?fieldSelector=spec.nodeName=&limit=1"
    with ControlPlane(copy_of(prepared)) as plane, Contender(name, plane) as scheduler:
        before = scheduler.deciding_seconds()
        with scheduler.paused():
            plane.create_all(workload.measured)
        start = time.monotonic()
        with disturbed(plane, workload):
            wait_until(lambda: not plane.request("GET", unbound)["items"], f"{name} to bind every pod", 600)
            return count / (time.monotonic() - start), (scheduler.deciding_seconds() - before) / count


def run(folder: Path, node_count: int) -> None:
    print("\nscheduler_perf's workloads: pods a second, and the time to decide one")
    print(f"{'':<20}{'pods':>6}{'kube-scheduler':>16}{'berth':>8}{'kube-scheduler':>18}{'berth':>12}{'ratio':>8}")
    for title, make in WORKLOADS.items():
        workload, prepared = make(node_count), folder / title.replace(" ", "-")
        with ControlPlane(prepared) as plane:
            plane.create_all([HIGH, shapes.namespace("sched-0"), shapes.namespace("sched-1"), *workload.namespaces])
            plane.create_all(workload.before)
        (peer_rate, peer), (own_rate, own) = (measure(name, prepared, workload) for name in NAMES)
        print(
            f"{title:<20}{len(workload.measured):>6}{peer_rate:>16.0f}{own_rate:>8.0f}"
            f"{peer * 1e6:>15.0f} µs{own * 1e6:>9.1f} µs{peer / own:>8.0f}",
            flush=True,
        )
