"""Stand-ins for the kubelets of Karpenter's nodes, and for the agents that remove startup taints."""

import contextlib
import http.client
import json
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator

from control_plane import ApiError, ControlPlane, Object, path_of

NOT_READY = "node.kubernetes.io/not-ready"
Step = Callable[[ControlPlane, Object], None]


def true_condition(kind: str) -> Object:
    return {"type": kind, "status": "True", "lastTransitionTime": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())}


def tend_node(plane: ControlPlane, node: Object) -> None:
    labels = node["metadata"].get("labels", {})
    if "karpenter.sh/registered" not in labels or "karpenter.sh/initialized" in labels:
        return
    unchanged = {"metadata": {"resourceVersion": node["metadata"]["resourceVersion"]}}
    if not node["status"].get("conditions"):
        status = {"phase": "Running", "conditions": [true_condition("Ready")]}
        plane.request("PATCH", f"{path_of(node)}/status", unchanged | {"status": status})
        return
    (owner,) = node["metadata"]["ownerReferences"]
    claim = plane.request("GET", f"/apis/karpenter.sh/v1/nodeclaims/{owner['name']}")
    passing = {NOT_READY, *(taint["key"] for taint in claim["spec"].get("startupTaints", []))}
    taints = node["spec"].get("taints", [])
    if (kept := [taint for taint in taints if taint["key"] not in passing]) != taints:
        plane.request("PATCH", path_of(node), unchanged | {"spec": {"taints": kept}})


def stop_pod(plane: ControlPlane, pod: Object) -> None:
    if "deletionTimestamp" in pod["metadata"]:
        plane.delete(pod)


def tend_pod(plane: ControlPlane, pod: Object) -> None:
    stop_pod(plane, pod)
    if "deletionTimestamp" not in pod["metadata"] and pod["status"]["phase"] == "Pending":
        ready = true_condition("Ready")
        conditions = [*pod["status"].get("conditions", []), ready]
        status = {"phase": "Running", "startTime": ready["lastTransitionTime"], "conditions": conditions}
        plane.request("PATCH", f"{path_of(pod)}/status", {"status": status})


@contextlib.contextmanager
def watching(plane: ControlPlane, query: str, step: Step) -> Iterator[None]:
    """Takes the step for every object that exists, and again whenever one changes."""
    context = ssl.create_default_context(cafile=plane.authority)
    connection = http.client.HTTPSConnection("127.0.0.1", plane.port, context=context)
    # Without a resourceVersion, the watch fails if the API server's cache is behind etcd.
    connection.request(
        "GET", f"{query}&resourceVersion=0&timeoutSeconds=604800", headers={"Authorization": "Bearer admin"}
    )
    response = connection.getresponse()
    # A second handle, because shutting down the TLS socket would change it under the thread that reads.
    plug = socket.fromfd(connection.sock.fileno(), socket.AF_INET, socket.SOCK_STREAM)

    def handle(event: Object) -> None:
        if event["type"] == "ERROR":
            raise ApiError(event["object"]["code"], event["object"]["message"])
        try:
            if event["type"] != "DELETED":
                step(plane, event["object"])
        except ApiError as error:
            if error.status not in (404, 409):  # The watch is about to bring a newer state.
                raise

    def play() -> None:
        with contextlib.suppress(OSError, http.client.HTTPException):
            for line in response:
                if line.endswith(b"\n"):
                    handle(json.loads(line))

    thread = threading.Thread(target=play)
    thread.start()
    try:
        yield
    finally:
        with plug, contextlib.suppress(OSError):
            plug.shutdown(socket.SHUT_RDWR)
        thread.join()
        connection.close()


@contextlib.contextmanager
def kubelets(plane: ControlPlane, run_pods: bool = True) -> Iterator[None]:
    """Registered nodes become ready, bound pods run, and terminating pods go.

    Neither provisioning nor scheduling asks whether a bound pod runs, and leaving that out saves many writes.
    """
    with (
        watching(plane, "/api/v1/nodes?watch=true", tend_node),
        watching(plane, "/api/v1/pods?watch=true&fieldSelector=spec.nodeName!=", tend_pod if run_pods else stop_pod),
    ):
        yield
