"""What the API server shows of the scheduler's work."""

from control_plane import wait_until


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
