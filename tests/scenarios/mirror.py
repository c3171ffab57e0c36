"""Each scenario's objects as the API server has them, kept up to date by one watch for each kind."""

import contextlib
import http.client
import json
import ssl
import threading
import time
from collections import defaultdict

from control_plane import collection
from workload_generator import POOL

# Owners come before what they own.
KINDS = {
    "HorizontalPodAutoscaler": "autoscaling/v2",
    "PodDisruptionBudget": "policy/v1",
    "Deployment": "apps/v1",
    "ReplicaSet": "apps/v1",
    "StatefulSet": "apps/v1",
    "DaemonSet": "apps/v1",
    "Job": "batch/v1",
    "ResourceQuota": "v1",
    "LimitRange": "v1",
    "Pod": "v1",
    "Node": "v1",
}


def essence(item):
    """What must change for an update to count as activity. A scheduler's message does not: it counts others' nodes."""
    if item is None:
        return None
    if item["kind"] != "Pod":
        return item["spec"]
    status = item["status"]
    progress = status["phase"], status.get("nominatedNodeName"), len(status.get("conditions", []))
    return item["spec"].get("nodeName"), item["metadata"].get("deletionTimestamp"), progress


class View:
    """One namespace and its nodes. The objects are replaced, never changed, so any thread may keep them."""

    def __init__(self):
        self.changed = threading.Condition()
        self.active_at = time.monotonic()
        self._objects = {kind: {} for kind in KINDS}
        self._versions = dict.fromkeys(KINDS, 0)

    def record(self, item, is_deleted):
        with self.changed:
            named, name = self._objects[item["kind"]], item["metadata"]["name"]
            before = named.pop(name, None)
            if not is_deleted:
                named[name] = item
            if essence(before) != essence(named.get(name)):
                self.active_at = time.monotonic()
            self._versions[item["kind"]] = int(item["metadata"]["resourceVersion"])
            self.changed.notify_all()

    def state(self):
        """A list of objects for each kind."""
        with self.changed:
            return {kind: [named[name] for name in sorted(named)] for kind, named in self._objects.items()}

    def find(self, kind, name):
        return self._objects[kind].get(name)

    def wait_for(self, condition, what):
        with self.changed:
            if not self.changed.wait_for(condition, 60):
                raise TimeoutError(f"waited for {what}")

    def wait_to_see(self, item):
        """Until the watch has caught up with this answer of the API server's."""
        version = int(item["metadata"]["resourceVersion"])
        self.wait_for(lambda: self._versions[item["kind"]] >= version, f"the watch of {item['kind']}")

    def wait_for_silence(self, seconds, deadline):
        while (left := min(self.active_at + seconds, deadline) - time.monotonic()) > 0:
            time.sleep(left)

    def wait_for_update(self, seconds):
        with self.changed:
            self.changed.wait(seconds)


class Mirror:
    """Its threads end when the API server does."""

    def __init__(self, plane):
        self._plane = plane
        self._views = defaultdict(View)
        self._lock = threading.Lock()
        for kind in KINDS:
            version = plane.request("GET", collection(KINDS[kind], kind))["metadata"]["resourceVersion"]
            threading.Thread(target=self._watch, args=(kind, version), daemon=True).start()

    def view(self, namespace):
        with self._lock:
            return self._views[namespace]

    def _watch(self, kind, version):
        context = ssl.create_default_context(cafile=self._plane.authority)
        connection = http.client.HTTPSConnection("127.0.0.1", self._plane.port, context=context)
        with contextlib.closing(connection), contextlib.suppress(OSError, http.client.HTTPException):
            while True:
                query = f"watch=true&timeoutSeconds=86400&resourceVersion={version}"
                path = f"{collection(KINDS[kind], kind)}?{query}"
                connection.request("GET", path, headers={"Authorization": "Bearer admin"})
                for line in connection.getresponse():
                    change = json.loads(line)
                    assert change["type"] != "ERROR", change
                    metadata = change["object"]["metadata"]
                    metadata.pop("managedFields", None)
                    version = metadata["resourceVersion"]
                    view = self.view(metadata.get("namespace") or metadata["labels"][POOL])
                    view.record(change["object"], change["type"] == "DELETED")
