"""The cluster and the workloads of the benchmarks."""

import random
from collections.abc import Callable, Iterable, Iterator

from control_plane import Object

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
REPLICAS = 50

URGENT: Object = {
    "apiVersion": "scheduling.k8s.io/v1",
    "kind": "PriorityClass",
    "metadata": {"name": "urgent"},
    "value": 1000,
}


def nodes(count: int) -> Iterator[Object]:
    """Three zones and five pools. One pool is tainted hard, and another in part softly."""
    for i in range(count):
        name = f"node-{i:05}"
        labels = {HOST: name, ZONE: f"zone-{i % 3}", "pool": f"pool-{i % 5}", "disk": "ssd" if i % 7 < 3 else "hdd"}
        taints = [{"key": "dedicated", "value": "batch", "effect": "NoSchedule"}] if i % 5 == 0 else []
        taints += [{"key": "spot", "effect": "PreferNoSchedule"}] if i % 10 == 1 else []
        size = {"cpu": "32", "memory": f"{128 + 64 * (i % 4)}Gi", "pods": "110"}
        yield {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": labels},
            "spec": {"taints": taints},
            "status": {"capacity": size, "allocatable": size},
        }


def namespace(name: str, labels: dict[str, str] | None = None) -> Object:
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels or {}}}


def pod(
    name: str, labels: dict[str, str], millicores: int, mebibytes: int, spec: Object, where: str = "default"
) -> Object:
    requests = {"cpu": f"{millicores}m", "memory": f"{mebibytes}Mi"}
    containers = [{"name": "main", "image": "example.com/main:1", "resources": {"requests": requests}}]
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": where, "labels": labels},
            "spec": {"containers": containers, "terminationGracePeriodSeconds": 0} | spec}  # fmt: skip


def running_pods(node_count: int) -> Iterator[Object]:
    """Two a node, which leave it 8 to 12 CPUs."""
    for i in range(2 * node_count):
        app = i // REPLICAS
        yield pod(
            f"old-{i}",
            {"app": f"old-{app}"},
            10_000 + 500 * (app % 5),
            16_384,
            {"nodeName": f"node-{i % node_count:05}"},
        )


def own_pods(app: int, key: str) -> Object:
    return {"topologyKey": key, "labelSelector": {"matchLabels": {"app": f"app-{app}"}}}


def node_affinity(app: int) -> Object:
    pools = {"key": "pool", "operator": "In", "values": [f"pool-{(app + step) % 5}" for step in range(3)]}
    fast = {"weight": 50, "preference": {"matchExpressions": [{"key": "disk", "operator": "In", "values": ["ssd"]}]}}
    affinity = {REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [pools]}]}, PREFERRED: [fast]}
    tolerations = [{"key": "dedicated", "value": "batch"}] if app % 2 else []
    return {"affinity": {"nodeAffinity": affinity}, "tolerations": tolerations}


def zone_spread(app: int) -> Object:
    return {"topologySpreadConstraints": [own_pods(app, ZONE) | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}]}


def anti_affinity(app: int) -> Object:
    return {"affinity": {"podAntiAffinity": {REQUIRED: [own_pods(app, HOST)]}}}


def spread_and_preference(app: int) -> Object:
    apart = {"weight": 100, "podAffinityTerm": own_pods(app, HOST)}
    return zone_spread(app) | {"affinity": {"podAntiAffinity": {PREFERRED: [apart]}}}


def requests_only(_app: int) -> Object:
    return {}


def replicas(
    count: int, spec: Callable[[int], Object] = requests_only, least_millicores: int = 100, interleaved: bool = True
) -> Iterator[Object]:
    """Apps of 50 replicas, each app with requests of its own."""
    apps = max(1, count // REPLICAS)
    for i in range(count):
        app = i % apps if interleaved else i // REPLICAS % apps
        yield pod(f"new-{i:06}", {"app": f"app-{app}"}, least_millicores + 25 * (app % 40), 128 + app % 1024, spec(app))


def owners(count: int) -> Iterator[Object]:
    """A ReplicaSet and a Service for each app of deployments()."""
    for app in range(max(1, count // REPLICAS)):
        labels = {"app": f"app-{app}", "pod-template-hash": "1"}
        template = {"metadata": {"labels": labels}, "spec": pod("", {}, 100, 128, {})["spec"]}
        spec: Object = {"replicas": REPLICAS, "selector": {"matchLabels": labels}, "template": template}
        yield {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"name": f"app-{app}-1"}, "spec": spec}
        spec = {"clusterIP": "None", "selector": {"app": f"app-{app}"}}
        yield {"apiVersion": "v1", "kind": "Service", "metadata": {"name": f"app-{app}"}, "spec": spec}


def deployments(pods: Iterable[Object]) -> Iterator[Object]:
    """Gives replicas() their owners(), so that the scheduler's default spread constraints apply."""
    for made in pods:
        name = made["metadata"]["labels"]["app"] + "-1"
        made["metadata"]["labels"]["pod-template-hash"] = "1"
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "uid": name, "controller": True}
        made["metadata"]["ownerReferences"] = [owner]
        yield made


def all_different(count: int) -> Iterator[Object]:
    sizes = random.Random(1)
    for i in range(count):
        yield pod(f"new-{i:06}", {"app": f"build-{i}", "build": str(i)}, sizes.randint(50, 1200), 64 + i % 4096, {})


def mixed(count: int) -> Iterator[Object]:
    kinds = [requests_only, node_affinity, zone_spread, anti_affinity, spread_and_preference]
    return replicas(count, lambda app: kinds[app % len(kinds)](app))


SHAPES: dict[str, Callable[[int], Iterator[Object]]] = {
    "deployments": lambda count: deployments(replicas(count, interleaved=False)),
    "interleaved": lambda count: deployments(replicas(count)),
    "node-affinity": lambda count: deployments(replicas(count, node_affinity)),
    "zone-spread": lambda count: deployments(replicas(count, zone_spread)),
    "anti-affinity": lambda count: deployments(replicas(count, anti_affinity)),
    "spread-preferred": lambda count: deployments(replicas(count, spread_and_preference)),
    "preemption": lambda count: deployments(replicas(count // 4, lambda _app: {"priorityClassName": "urgent"}, 16_000)),
    "all-different": all_different,
}
