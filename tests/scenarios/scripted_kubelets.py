"""The steps that kubelets would take, and the paces at which a run takes them."""

import contextlib
import functools

from control_plane import ApiError, path_of
from pod_facts import is_terminating, name_of, node_of, thousandths
from stock import ready_status

PACES = ["stop first", "one at a time", "start first"]


def requested(pod, resource):
    requests = (container["resources"].get("requests", {}) for container in pod["spec"]["containers"])
    return sum(thousandths(amounts.get(resource, "0")) for amounts in requests)


def kubelet_refusal(pod, state):
    """Only a pod that went round the scheduler can find its node full."""
    (node,) = (node for node in state["Node"] if name_of(node) == node_of(pod))
    if pod["spec"].get("os", {}).get("name", "linux") != node["metadata"]["labels"]["kubernetes.io/os"]:
        return "PodOSNotSupported"
    if pod["status"].get("conditions"):
        return None
    if not pod["spec"]["nodeSelector"].items() <= node["metadata"]["labels"].items():
        return "NodeAffinity"
    running = [one for one in state["Pod"] if node_of(one) == node_of(pod) and one["status"]["phase"] == "Running"]
    for resource in ("cpu", "memory"):
        if sum(requested(one, resource) for one in [pod, *running]) > thousandths(
            node["status"]["allocatable"][resource]
        ):
            return f"OutOf{resource}"
    return None


@contextlib.contextmanager
def unless_gone():
    try:
        yield
    except ApiError as error:
        if error.status not in (404, 409):
            raise


class Kubelets:
    def __init__(self, plane, view):
        self._plane = plane
        self._view = view

    def starts(self, state):
        waiting = [pod for pod in state["Pod"] if node_of(pod) and pod["status"]["phase"] == "Pending"]
        return [functools.partial(self._start, pod, state) for pod in waiting if not is_terminating(pod)]

    def stops(self, state):
        return [functools.partial(self.remove, pod) for pod in state["Pod"] if is_terminating(pod)]

    def _start(self, pod, state):
        status = ready_status()
        status["conditions"] += pod["status"].get("conditions", [])
        if reason := kubelet_refusal(pod, state):
            status = {"phase": "Failed", "reason": reason}
        with unless_gone():
            self._view.wait_to_see(self._plane.request("PATCH", f"{path_of(pod)}/status", {"status": status}))

    def remove(self, pod):
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
        with unless_gone():
            answer = self._plane.request("DELETE", path_of(pod), options)
            # If another request has just deleted it, the answer is a Status, or a Pod with no version.
            if "resourceVersion" in answer["metadata"]:
                self._view.wait_to_see(answer)


def choose(pace, dice, starts, stops, retries):
    """The steps to take before the controllers are next waited for. `retries` are those of a drain."""
    if pace == "one at a time":
        steps = starts + stops + retries
        return [dice.choice(steps)] if steps else []
    steps = (stops or starts if pace == "stop first" else starts or stops) or retries
    return dice.sample(steps, len(steps))
