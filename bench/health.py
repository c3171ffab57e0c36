"""How many nodes `rebalance` frees, and how long `simulate` takes over a week."""

import json
import random
import re
import time
from collections import Counter
from pathlib import Path

import shapes
from control_plane import ROOT, Object
from offline import write_list

from advice import berth

PACKING = ["--config", str(ROOT / "examples" / "packing.yaml")]
UNITS = {"": 1, "m": 0.001, "Mi": 2**20, "Gi": 2**30}


def amounts(quantities: dict[str, str]) -> dict[str, float]:
    parts = {name: re.findall(r"^(\d+)(\D*)$", text)[0] for name, text in quantities.items()}
    return {name: int(number) * UNITS[unit] for name, (number, unit) in parts.items()}


def fewest_nodes(nodes: list[Object], pods: list[Object]) -> int:
    """A lower bound: for the resource that needs the most, the largest nodes that cover its total."""
    requested: dict[str, float] = {"pods": len(pods)}
    for container in (container for pod in pods for container in pod["spec"]["containers"]):
        for name, amount in amounts(container["resources"]["requests"]).items():
            requested[name] = requested.get(name, 0) + amount
    sizes = [amounts(node["status"]["allocatable"]) for node in nodes]
    needed: Counter[str] = Counter()
    for name, left in requested.items():
        for size in sorted((size.get(name, 0) for size in sizes), reverse=True):
            needed[name] += left > 0
            left -= size
    return max(needed.values())


def as_owned(pod: Object, node: str) -> Object:
    """As the API server would have stored it, with a request for each limit. All have one owner, since an only
    replica is not moved."""
    for container in pod["spec"]["containers"]:
        resources = container["resources"]
        resources["requests"] = resources.get("limits", {}) | resources.get("requests", {})
    name = pod["metadata"]["name"]
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "trace", "controller": True}
    metadata = pod["metadata"] | {"uid": name, "ownerReferences": [owner]}
    return pod | {"metadata": metadata, "spec": pod["spec"] | {"nodeName": node}}


def compact(folder: Path, nodes: list[Object], pods: list[Object], below: int) -> tuple[list[Object], int]:
    """The pods after one plan, and its moves."""
    write_list(folder / "thinned.json", nodes + pods)
    flags = ["--goal=empty", f"--empty-below={below}", "-o", "json", *PACKING]
    moves = json.loads(berth("rebalance", "-f", folder / "thinned.json", *flags).stdout)["moves"]
    moved = {move["pod"].split("/")[1]: move["to"] for move in moves}
    return [as_owned(pod, moved.get(pod["metadata"]["name"], pod["spec"]["nodeName"])) for pod in pods], len(moves)


def in_use(nodes: list[Object], pods: list[Object]) -> list[Object]:
    names = {pod["spec"]["nodeName"] for pod in pods}
    return [node for node in nodes if node["metadata"]["name"] in names]


def compact_and_shrink(folder: Path, nodes: list[Object], pods: list[Object]) -> tuple[list[Object], int]:
    """With an autoscaler that removes the empty nodes before each run, until one moves nothing."""
    total, moves = 0, 1
    while moves > 0:
        pods, moves = compact(folder, in_use(nodes, pods), pods, 100)
        total += moves
    return pods, total


def run_rebalance(folder: Path, trace: Path) -> None:
    items = json.loads(trace.read_text())["items"]
    nodes = [item for item in items if item["kind"] == "Node"]
    pods = {f"default/{item['metadata']['name']}": item for item in items if item["kind"] == "Pod"}
    placements = json.loads(berth("plan", "-f", trace, "-o", "json", *PACKING).stdout)["placed"]
    placed = [as_owned(pods[one["pod"]], one["node"]) for one in placements]
    print(f"\n{trace.name}: {len(placed)} pods are packed, and 60% of them removed")
    for seed in range(3):
        kept = random.Random(seed).sample(placed, round(0.4 * len(placed)))
        before, bound = len(in_use(nodes, kept)), fewest_nodes(nodes, kept)
        print(f"seed {seed}: {before} nodes in use, and the lower bound is {bound}")
        for title, (after, moves) in [
            ("one run", compact(folder, nodes, kept, 50)),
            ("--empty-below 100", compact(folder, nodes, kept, 100)),
            ("and empty nodes removed", compact_and_shrink(folder, nodes, kept)),
        ]:
            freed = before - len(in_use(nodes, after))
            print(f"  {title:<26}frees {freed} of {before - bound} ({freed / (before - bound):.0%}) in {moves} moves")


def service(number: int) -> tuple[list[Object], Object]:
    """A Deployment with its autoscaler, and its day: up to 140 pods of one CPU, and a third of that at night."""
    name, peak = f"app-{number}", 10 + number % 8
    model = shapes.pod(name, {"app": name}, 1000, 2048, shapes.zone_spread(number) if number % 2 else {})
    template = {"metadata": {"labels": {"app": name}}, "spec": model["spec"]}
    spec = {"replicas": 45, "selector": {"matchLabels": {"app": name}}, "template": template}
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
    metric = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 70}}
    scaling = {"scaleTargetRef": target, "maxReplicas": 400, "metrics": [{"type": "Resource", "resource": metric}]}
    objects = [
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec},
        {
            "apiVersion": "autoscaling/v2",
            "kind": "HorizontalPodAutoscaler",
            "metadata": {"name": name},
            "spec": scaling,
        },
    ]
    day = [{"at": f"{peak - 9}h", "value": 3300}, {"at": f"{peak}h", "value": 9800}]
    demand = {"target": f"deploy/{name}", "load": day, "repeat": "24h", "startup": "30s", "capacity": 120}
    return objects, demand | {"perUnit": {"cpu": "10m"}}


def run_simulate(folder: Path) -> None:
    services = [service(number) for number in range(125)]
    write_list(folder / "services.json", (item for objects, _ in services for item in objects))
    pool: Object = {
        "name": "main",
        "zones": ["a", "b", "c"],
        "allocatable": {"cpu": "32", "memory": "128Gi"},
        "pricePerHour": 1,
    }
    load: Object = {"duration": "168h", "workloads": [demand for _, demand in services]}
    for kind, fields in [("Load", load), ("NodePools", {"pools": [pool]})]:
        (folder / f"{kind}.json").write_text(json.dumps({"apiVersion": "berth.dev/v1alpha1", "kind": kind} | fields))
    start = time.monotonic()
    files = [f"--load={folder}/Load.json", f"--node-pools={folder}/NodePools.json"]
    outcome = json.loads(berth("simulate", "-f", folder / "services.json", *files, "-o", "json").stdout)
    seconds, summary = time.monotonic() - start, outcome["summary"]
    scalings = sum(one["scalings"] for one in outcome["workloads"])
    print(f"\nA week of {len(services)} services on {summary['minNodes']} to {summary['maxNodes']} nodes")
    print(f"{scalings} scalings, {summary['nodesAdded']} nodes added and {summary['nodesRemoved']} removed")
    print(f"{seconds:.1f} s, or {summary['seconds'] / seconds:.0f} times faster than the clock")
