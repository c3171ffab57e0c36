"""When each pod was created and bound, by one watch and one clock."""

import http.client
import itertools
import json
import ssl
import threading
import time

from control_plane import ControlPlane, wait_until


class PodWatch:
    """Covers the pods that are created or bound within its `with` block, by name. The times are time.monotonic()'s."""

    def __init__(self, plane: ControlPlane) -> None:
        self.created: dict[str, float] = {}
        self.bound: dict[str, float] = {}
        self._since = plane.request("GET", "/api/v1/pods?limit=1")["metadata"]["resourceVersion"]
        context = ssl.create_default_context(cafile=plane.authority)
        self._connection = http.client.HTTPSConnection("127.0.0.1", plane.port, context=context)
        self._is_over = threading.Event()
        self._reader = threading.Thread(target=self._read)

    def __enter__(self) -> "PodWatch":
        self._reader.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over.set()
        self._reader.join()
        self._connection.close()

    def _read(self) -> None:
        """The server ends a watch at its timeout, and sooner in a burst."""
        while not self._is_over.is_set():
            path = f"/api/v1/pods?watch=true&timeoutSeconds=10&resourceVersion={self._since}"
            self._connection.request("GET", path, headers={"Authorization": "Bearer admin"})
            for line in self._connection.getresponse():
                now, pod = time.monotonic(), json.loads(line)["object"]
                self._since = pod["metadata"]["resourceVersion"]
                self.created.setdefault(pod["metadata"]["name"], now)
                if pod["spec"].get("nodeName"):
                    self.bound.setdefault(pod["metadata"]["name"], now)

    def wait_until_bound(self, count: int) -> None:
        wait_until(lambda: len(self.bound) >= count, f"{count} pods to be bound", 120, 0.1)

    def longest_pause(self) -> float:
        """Between two bindings."""
        return max(later - earlier for earlier, later in itertools.pairwise(sorted(self.bound.values())))
