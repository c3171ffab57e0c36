"""Resource claims beside kube-scheduler, and what the kubelet's NUMA rule makes of a burst."""

import random
import subprocess
from pathlib import Path

import race
import shapes
from contenders import NAMES, Contender
from control_plane import ROOT, ControlPlane, Object, kubernetes_program, wait_until
from hardware import (
    GPU,
    device,
    device_class,
    pinned_container,
    request,
    resource_claim,
    resource_slice,
    topology,
    uses,
)
from kubelet_rule import Kubelet

CARD = "nvidia.com/gpu"


def run_claims(folder: Path, node_count: int, pod_count: int) -> None:
    """Each pod has a claim of its own, for one or two GPUs of some size."""
    with ControlPlane(folder / "devices") as plane:
        plane.create(device_class("gpu", GPU))
        plane.create_all(shapes.nodes(node_count))
        gpus = [device(f"gpu-{i}", i // 4, "80Gi" if i % 2 else "40Gi") for i in range(8)]
        plane.create_all(resource_slice(one["metadata"]["name"], GPU, gpus) for one in shapes.nodes(node_count))
        sizes = [f"device.capacity['{GPU}'].memory.compareTo(quantity('{size}Gi')) >= 0" for size in [20, 40, 80]]
        plane.create_all(
            resource_claim(f"c{i}", request("gpu", sizes[i % 3], count=1 + i % 2)) for i in range(pod_count)
        )
    pods = [shapes.pod(f"new-{i}", {}, 100, 128, uses(f"c{i}")) for i in range(pod_count)]
    peer, own = (race.spent_per_pod(name, folder / "devices", pods, in_one_burst=True).deciding for name in NAMES)
    print(f"\nTime to decide a pod with a claim, {pod_count} on {node_count} nodes of 8 devices")
    print(f"kube-scheduler {peer:.0f} µs, berth {own:.1f} µs, ratio {peer / own:.0f}", flush=True)


def burst(node_count: int) -> list[Object]:
    """They ask for about all the CPUs and GPUs that there are."""
    choose, pods = random.Random(1), []
    for i in range(8 * node_count):
        gpus = choose.choice([0, 0, 0, 1, 2, 3])
        amounts = {"cpu": choose.choice([2, 4, 6, 8, 12, 16])} | ({CARD: gpus} if gpus else {})
        pods.append(shapes.pod(f"new-{i:05}", {}, 0, 0, {"containers": [pinned_container("main", amounts)]}))
    return pods


def run_numa(folder: Path, node_count: int) -> None:
    """No report comes during the burst. Each kubelet sees its pods in the order in which they were bound."""
    print(f"\nA burst on {node_count} nodes of two sockets, each with 32 CPUs and 4 GPUs, under single-numa-node")
    nodes, pods = list(shapes.nodes(node_count)), burst(node_count)
    for node in nodes:
        size = {"cpu": "64", "memory": "256Gi", "pods": "110", CARD: "8"}
        node |= {"spec": {}, "status": {"capacity": size, "allocatable": size}}
    reports = {name: topology(name, 2 * [{"cpu": 32, CARD: 4}]) for name in (one["metadata"]["name"] for one in nodes)}
    definition = ROOT / "deploy" / "chart" / "other-crds" / "noderesourcetopologies.yaml"
    for label, plugins in [("without the plugin", []), ("with the plugin", [{"name": "NodeResourceTopologyMatch"}])]:
        with ControlPlane(folder / label.replace(" ", "-")) as plane:
            kubectl = [kubernetes_program("kubectl"), f"--kubeconfig={plane.kubeconfig()}"]
            subprocess.run([*kubectl, "create", f"--filename={definition}"], check=True, capture_output=True)
            wait_until(lambda: plane.serves("/apis/topology.node.k8s.io/v1alpha2/noderesourcetopologies"), "the kind")
            plane.create_all([*nodes, *reports.values(), *pods])
            with Contender("berth", plane, {"plugins": {"multiPoint": {"enabled": plugins}}}):
                wait_until(
                    lambda: all("conditions" in one["status"] for one in plane.items("v1", "Pod")), "verdicts", 300, 1
                )
            bound = [one for one in plane.items("v1", "Pod") if "nodeName" in one["spec"]]
        kubelets = {name: Kubelet(report) for name, report in reports.items()}
        bound.sort(key=lambda one: int(one["metadata"]["resourceVersion"]))
        rejected = sum(not kubelets[one["spec"]["nodeName"]].admit(one["spec"]) for one in bound)
        print(f"{label:<20}{len(pods):>6} pods{len(bound):>6} bound{rejected:>6} rejected", flush=True)
