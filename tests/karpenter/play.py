"""Plays one case on an empty cluster, and says what Karpenter and the scheduler did."""

import contextlib
import json
import time
from collections import Counter
from collections.abc import Iterable

from catalogue import CAPACITY_TYPE, INSTANCE_TYPE, ZONE
from cluster import CLAIMS, Cluster, is_replica, paused
from control_plane import ApiError, Object, path_of, wait_until
from karpenter import Batch, Karpenter
from kubelets import kubelets

BATCH_FLAGS = ["--batch-idle-duration=200ms", "--batch-max-duration=2s"]
MOST_ROUNDS = 20
# How long the scheduler gets to bind a pod for which Karpenter sees room on an existing node.
PATIENCE_SECONDS = 4


class SplitBatchError(Exception):
    """Karpenter's first batch lacked a pod or a pool."""


def deployment_of(pod_name: str) -> str:
    return pod_name.rsplit("-", 2)[0]


def by_deployment(pod_names: Iterable[str]) -> dict[str, int]:
    return dict(Counter(map(deployment_of, pod_names)))


def with_messages(messages: dict[str, str]) -> Object:
    last = {deployment_of(pod): message for pod, message in sorted(messages.items())}
    return {name: {"count": count, "message": last[name]} for name, count in by_deployment(messages).items()}


def in_order(nodes: Iterable[Object]) -> list[Object]:
    return sorted(nodes, key=lambda node: json.dumps(node, sort_keys=True))


def pool_of(node: Object) -> Object:
    return {"pool": node["metadata"]["labels"]["karpenter.sh/nodepool"]}


def offering_of(cluster: Cluster, node: Object) -> Object:
    labels, price = node["metadata"]["labels"], cluster.catalogue.price_of(node)
    found = {"instanceType": labels[INSTANCE_TYPE], "zone": labels[ZONE], "capacityType": labels[CAPACITY_TYPE]}
    overlaid = float(labels["eks-node-viewer/instance-price"])
    return found | {"pricePerHour": price} | ({"overlaidPricePerHour": overlaid} if overlaid != price else {})


def first_claims(cluster: Cluster, batch: Batch, static_names: set[str]) -> list[Object]:
    found = []
    for claim in cluster.items(*CLAIMS):
        name = claim["metadata"]["name"]
        if name in batch.new:
            (types,) = (one["values"] for one in claim["spec"]["requirements"] if one["key"] == INSTANCE_TYPE)
            entry: Object = {"instanceTypes": len(types), "pods": by_deployment(batch.new[name])}
        elif pool_of(claim)["pool"] in static_names:
            entry = {"static": True, "pods": by_deployment(batch.existing.get(name, []))}
        else:
            continue
        found.append(pool_of(claim) | entry | {"launched": offering_of(cluster, claim)})
    return in_order(found)


def wait_for_nodes(karpenter: Karpenter) -> None:
    wait_until(karpenter.nodes_are_initialized, f"nodes to start (see {karpenter.log})", 60, 0.15)


def placements(cluster: Cluster, replicas: int) -> list[tuple[str, str]] | None:
    """The node of every pod, unless the scheduler has yet to try one or one is being replaced."""
    pods = cluster.pods()
    resting = all("deletionTimestamp" not in pod["metadata"] and pod["status"].get("conditions") for pod in pods)
    if not resting or sum(map(is_replica, pods)) != replicas:
        return None
    return [(pod["metadata"]["name"], pod["spec"].get("nodeName", "")) for pod in pods]


def unbound_replicas(cluster: Cluster) -> list[Object]:
    return [pod for pod in cluster.pods() if is_replica(pod) and "nodeName" not in pod["spec"]]


def next_batch(cluster: Cluster, karpenter: Karpenter, seen: int) -> bool:
    """Karpenter would look at a pending pod again after 10 s, but does so at once if it changes."""
    for _ in range(30):
        if not (unbound := unbound_replicas(cluster)):
            return False
        with contextlib.suppress(ApiError):
            touch = {"metadata": {"annotations": {"example.com/touched": str(time.time())}}}
            cluster.plane.request("PATCH", path_of(unbound[0]), touch)
        with contextlib.suppress(TimeoutError):
            return wait_until(lambda: len(karpenter.batches()) > seen, "a batch", 1.5, 0.1)
    raise TimeoutError(f"Karpenter starts no batch; see {karpenter.log}")


def come_to_rest(cluster: Cluster, karpenter: Karpenter, replicas: int) -> bool:
    """False if Karpenter keeps buying nodes."""
    changed = time.monotonic()
    while sum(bool(batch.new) for batch in karpenter.batches()) < MOST_ROUNDS:
        wait_for_nodes(karpenter)
        before = wait_until(lambda: placements(cluster, replicas), "the scheduler", 60, 0.3)
        seen = len(karpenter.batches())
        if not next_batch(cluster, karpenter, seen):
            time.sleep(0.25)  # A DaemonSet's pod may yet come and preempt.
        batches = karpenter.batches()[seen:]
        buying = any(batch.new for batch in batches) or not karpenter.nodes_are_initialized()
        if buying or placements(cluster, replicas) != before:
            changed = time.monotonic()
        elif not batches or not batches[-1].existing or time.monotonic() - changed > PATIENCE_SECONDS:
            return True
    return False


def resting_nodes(cluster: Cluster) -> list[Object]:
    bound = [(pod["metadata"]["name"], pod["spec"].get("nodeName")) for pod in cluster.pods() if is_replica(pod)]
    return in_order(
        pool_of(node)
        | offering_of(cluster, node)
        | {"pods": by_deployment(pod for pod, host in bound if host == node["metadata"]["name"])}
        for node in cluster.plane.items("v1", "Node")
    )


def play(cluster: Cluster, objects: list[Object]) -> Object:
    replicas = sum(item["spec"]["replicas"] for item in objects if item["kind"] == "Deployment")
    static = {item["metadata"]["name"] for item in objects if item["kind"] == "NodePool" and "replicas" in item["spec"]}
    with cluster.karpenter(objects, *BATCH_FLAGS) as karpenter, contextlib.ExitStack() as stack:
        # The scheduler finds all nodes of the first batch at once, and not in the order in which they came.
        with paused(cluster.scheduler):
            first = wait_until(karpenter.batches, "the first batch", 30, 0.1)[0]
            if len(first.pods()) != replicas or first.skipped_a_pool:
                raise SplitBatchError(f"the first batch had {len(first.pods())} of {replicas} pods, or lacked a pool")
            stack.enter_context(kubelets(cluster.plane, run_pods=False))
            wait_for_nodes(karpenter)
        outcome: Object = {"first": first_claims(cluster, first, static), "refusedFirst": with_messages(first.refused)}
        outcome["settled"] = come_to_rest(cluster, karpenter, replicas)
        refused = karpenter.batches()[-1].refused
        names = [pod["metadata"]["name"] for pod in unbound_replicas(cluster)]
        pending = {name: refused.get(name, "nominated to a node, but not bound by the scheduler") for name in names}
        outcome |= {"atRest": resting_nodes(cluster), "pending": with_messages(pending)}
    return outcome
