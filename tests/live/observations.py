"""What the API server shows of the scheduler's work."""

from collections import Counter

from control_plane import wait_until
from objects import apart, node, pod


def placements(plane):
    return {p["metadata"]["name"]: p["spec"].get("nodeName") for p in plane.items("v1", "Pod")}


def wait_until_bound(plane, count):
    def bound():
        found = {name: where for name, where in placements(plane).items() if where}
        return len(found) >= count and found

    return wait_until(bound, f"{count} pods to be bound", interval=0.1)


def node_of(plane, pod):
    return wait_until(lambda: plane.get(pod)["spec"].get("nodeName"), f"{pod['metadata']['name']} to be bound")


def condition(plane, pod, kind="PodScheduled"):
    def find():
        return next((c for c in plane.get(pod)["status"].get("conditions", []) if c["type"] == kind), None)

    return wait_until(find, f"the {kind} condition of {pod['metadata']['name']}")


def events(plane, pod, reason):
    uid = pod["metadata"]["uid"]
    return [
        e for e in plane.items("events.k8s.io/v1", "Event") if (e["regarding"].get("uid"), e["reason"]) == (uid, reason)
    ]


def lease_holder(plane):
    leases = plane.items("coordination.k8s.io/v1", "Lease", "fieldSelector=metadata.name=kube-scheduler")
    return leases[0]["spec"].get("holderIdentity") if leases else None


def crowd(plane, nodes=10):
    """Makes nodes, and returns as many pods as exactly fill them: ten a node, in apps that allow one a node."""
    plane.create_all(node(f"n{i}", "10") for i in range(nodes))
    return [
        pod(f"a{app}-{i}", labels={"app": f"a{app}"}, affinity=apart(f"a{app}"))
        for i in range(nodes)
        for app in range(10)
    ]


def assert_crowd_settles(plane, pods):
    """Every pod is bound, no node is overfilled, and no app is twice on a node."""
    where = wait_until_bound(plane, len(pods))
    assert len({(name.split("-")[0], node_name) for name, node_name in where.items()}) == len(pods)
    assert max(Counter(where.values()).values()) == 10
