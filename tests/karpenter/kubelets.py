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


class Watch:
    """Takes the step for every object that exists, and again whenever one changes, until its `with` block ends."""

    def __init__(self, plane: ControlPlane, query: str, step: Step) -> None:
        self._plane, self._query, self._step = plane, query, step
        self._stopped = threading.Event()
        self._lock = threading.Lock()
        self._plug: socket.socket | None = None
        self._thread = threading.Thread(target=self._run)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        with self._lock, contextlib.suppress(OSError):
            if self._plug:
                self._plug.shutdown(socket.SHUT_RDWR)
        self._thread.join()

    def _run(self) -> None:
        """The API server ends a watch whose reader falls behind."""
        while not self._stopped.is_set():
            context = ssl.create_default_context(cafile=self._plane.authority)
            connection = http.client.HTTPSConnection("127.0.0.1", self._plane.port, context=context)
            with contextlib.closing(connection), contextlib.suppress(OSError, http.client.HTTPException):
                self._follow(connection)
            self._stopped.wait(0.1)

    def _follow(self, connection: http.client.HTTPSConnection) -> None:
        # Without a resourceVersion, the watch fails if the API server's cache is behind etcd.
        connection.request("GET", f"{self._query}&resourceVersion=0", headers={"Authorization": "Bearer admin"})
        # A second handle, because shutting down the TLS socket would change it under the thread that reads.
        with socket.fromfd(connection.sock.fileno(), socket.AF_INET, socket.SOCK_STREAM) as plug:
            with self._lock:
                self._plug = plug
            if self._stopped.is_set():
                return
            for line in connection.getresponse():
                if line.endswith(b"\n") and (event := json.loads(line)).get("type") in ("ADDED", "MODIFIED"):
                    self._take_step(event["object"])

    def _take_step(self, item: Object) -> None:
        try:
            self._step(self._plane, item)
        except ApiError as error:
            if error.status not in (404, 409):  # The watch is about to bring a newer state.
                raise


@contextlib.contextmanager
def kubelets(plane: ControlPlane, run_pods: bool = True) -> Iterator[None]:
    """Registered nodes become ready, bound pods run, and terminating pods go.

    Neither provisioning nor scheduling asks whether a bound pod runs, and leaving that out saves many writes.
    """
    with (
        Watch(plane, "/api/v1/nodes?watch=true", tend_node),
        Watch(plane, "/api/v1/pods?watch=true&fieldSelector=spec.nodeName!=", tend_pod if run_pods else stop_pod),
    ):
        yield
