"""How each command's CPU time grows when the cluster grows tenfold."""

import contextlib
import json
import resource
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import shapes
from contenders import BERTH
from control_plane import Object
from offline import write_list

APP_SIZE, PODS_A_NODE, MOST_SECONDS = 20, 10, 120
OWN = {"apiVersion": "berth.dev/v1alpha1"}
POOL = {"name": "all", "zones": ["zone-0", "zone-1", "zone-2"], "allocatable": {"cpu": "16", "memory": "64Gi"}}


def stored(item: Object, owner: Object | None = None) -> Object:
    metadata = item["metadata"] | {"uid": item["kind"] + item["metadata"]["name"]}
    if owner:
        reference = {"apiVersion": "apps/v1", "kind": owner["kind"], "name": owner["metadata"]["name"]}
        metadata["ownerReferences"] = [reference | {"controller": True}]
    return item | {"metadata": metadata}


def nodes(count: int) -> Iterator[Object]:
    for i in range(count):
        labels = {shapes.HOST: f"n{i}", shapes.ZONE: f"zone-{i % 3}", "berth.dev/node-pool": "all"}
        status = {"allocatable": {"cpu": "16", "memory": "64Gi", "pods": "110"}}
        yield {"apiVersion": "v1", "kind": "Node", "metadata": {"name": f"n{i}", "labels": labels}, "status": status}


def workload(app: int, millicores: int, spec: Object, kind: str = "Deployment", replicas: int = APP_SIZE) -> Object:
    labels = {"app": f"app-{app}"}
    template = {"metadata": {"labels": labels}, "spec": shapes.pod("", {}, millicores, 512, spec)["spec"]}
    body = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": f"app-{app}"}, "spec": body}


def cluster(
    size: int,
    millicores: int = 1000,
    spec: Callable[[int], Object] = shapes.requests_only,
    kind: str = "Deployment",
    is_skewed: bool = False,
) -> list[Object]:
    """Ten running pods a node. If it is skewed, each app is in one zone."""
    items = [shapes.URGENT, *nodes(size)]
    for app in range(size * PODS_A_NODE // APP_SIZE):
        owner = workload(app, millicores, spec(app), kind)
        items.append(stored(owner))
        if kind == "Deployment":
            parent, owner = owner, owner | {"kind": "ReplicaSet"}
            items.append(stored(owner, parent))
        for i in range(APP_SIZE):
            turn = app // 3 * APP_SIZE + i
            node = (3 * turn + app % 3) % (size // 3 * 3) if is_skewed else (app * APP_SIZE + i) % size
            placed = spec(app) | {"nodeName": f"n{node}"}
            items.append(stored(shapes.pod(f"app-{app}-{i}", {"app": f"app-{app}"}, millicores, 512, placed), owner))
    return items


def is_urgent(app: int) -> Object:
    return {"priorityClassName": "urgent", "priority": 1000} if app % 2 else {}


def one_long_rollout(size: int) -> list[Object]:
    """The cluster is full, so the surge waits and one pod is replaced at a time."""
    before = workload(0, 3200, {}, replicas=5 * size)
    replica_set = before | {"kind": "ReplicaSet"}
    pods = (shapes.pod(f"old-{i}", {"app": "app-0"}, 3200, 512, {"nodeName": f"n{i % size}"}) for i in range(5 * size))
    after = workload(0, 3199, {}, replicas=5 * size)
    after["spec"]["strategy"] = {"rollingUpdate": {"maxUnavailable": 1}}
    return [
        *nodes(size),
        stored(before),
        stored(replica_set, before),
        *(stored(one, replica_set) for one in pods),
        after,
    ]


def with_usage(size: int) -> list[Object]:
    """Also writes cpu.json, with a week of hours for one pod of each app."""
    values = [[1_767_225_600 + 3600 * hour, "0.3"] for hour in range(170)]
    pods = (f"app-{app}-0" for app in range(size * PODS_A_NODE // APP_SIZE))
    series = [{"metric": {"namespace": "default", "pod": pod, "container": "main"}, "values": values} for pod in pods]
    Path("cpu.json").write_text(json.dumps({"status": "success", "data": {"resultType": "matrix", "result": series}}))
    return cluster(size)


QUESTIONS: dict[str, tuple[str, Callable[[int], list[Object]]]] = {
    "plan, new apps": ("plan", lambda n: [*nodes(n), *(workload(i, 1000, {}) for i in range(n // 2))]),
    "plan, preemption": (
        "plan",
        lambda n: [
            *cluster(n, 1600),
            *(workload(n + i, 3000, {"priorityClassName": "urgent"}) for i in range(n // 40)),
        ],
    ),
    "plan, one long rollout": ("plan", one_long_rollout),
    "plan, StatefulSets roll": (
        "plan",
        lambda n: [*cluster(n, kind="StatefulSet"), *(workload(i, 900, {}, "StatefulSet") for i in range(n // 2))],
    ),
    "plan, nodes to add": (
        "plan --node-pools pools.json",
        lambda n: [*nodes(3), *(workload(i, 1500 + i, shapes.zone_spread(i)) for i in range(n // 4))],
    ),
    "explain": ("explain", lambda n: [*cluster(n), workload(n, 9000, {})]),
    "status": ("status", lambda n: [*cluster(n), workload(n, 9000, {})]),
    "check": ("check --survive node", lambda n: [*cluster(n), *(workload(n + i, 500, {}) for i in range(n // 20))]),
    "capacity": ("capacity deploy/app-0", cluster),
    "survive": ("survive", cluster),
    "survive, priorities": ("survive --by zone", lambda n: cluster(n, 1400, is_urgent)),
    "upgrade": ("upgrade --to 1.35", cluster),
    "lint": ("lint", cluster),
    "rebalance, spread": ("rebalance --goal spread", lambda n: cluster(n, spec=shapes.zone_spread, is_skewed=True)),
    "rebalance, empty": ("rebalance --goal empty", lambda n: cluster(n, 600)),
    "recommend": ("recommend --cpu-usage cpu.json", with_usage),
    "cost": ("cost --node-pools pools.json", cluster),
    "simulate": ("simulate --load load.json", cluster),
    "snapshot": ("snapshot", cluster),
}


def cpu_seconds(command: str) -> float:
    """Of the fastest of three runs, or of one that is slow."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 3:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        done = subprocess.run(
            [BERTH, *command.split(), "-f", "input.json"],
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS)),
        )
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
        if done.returncode not in (0, 1) and times[-1] < MOST_SECONDS - 1:
            raise RuntimeError(done.stderr)
    return min(times)


def run(folder: Path, node_count: int) -> None:
    print(f"\nCPU time on {node_count // 10} nodes and on {node_count}; a run is ended after {MOST_SECONDS} s")
    with contextlib.chdir(folder):
        pools = [POOL | {"pricePerHour": 1, "maxNodes": 10_000}]
        Path("pools.json").write_text(json.dumps(OWN | {"kind": "NodePools", "pools": pools}))
        load = {
            "target": "deploy/app-0",
            "load": [{"at": "0s", "value": 100}],
            "perUnit": {"cpu": "8m"},
            "capacity": 50,
        }
        Path("load.json").write_text(json.dumps(OWN | {"kind": "Load", "duration": "24h", "workloads": [load]}))
        for name, (command, make) in QUESTIONS.items():
            times = []
            for size in (node_count // 10, node_count):
                write_list(Path("input.json"), make(size))
                times.append(cpu_seconds(command))
            print(f"{name:<26}{times[0]:>7.2f} s{times[1]:>8.2f} s{times[1] / times[0]:>6.0f} times", flush=True)
