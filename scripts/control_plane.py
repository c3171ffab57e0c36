"""A real etcd and kube-apiserver on loopback, for the tests and the benchmarks."""

import contextlib
import functools
import http.client
import itertools
import json
import os
import socket
import ssl
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

Object = dict[str, Any]
T = TypeVar("T")

ROOT = Path(__file__).resolve().parent.parent
USUAL_VERSION = "1.34.3"
# Those that conda-forge has.
PACKAGED_VERSIONS = ["1.32.3", "1.33.4", USUAL_VERSION]
# Each user's token is its name.
USERS = {
    "admin": "system:masters",
    "system:kube-scheduler": "schedulers",
    "reader": "readers",
    "guest": "guests",
    "auditor": "auditors",
}
CLUSTER_SCOPED = {
    "ClusterRole", "ClusterRoleBinding", "CSIDriver", "CSINode", "Namespace", "Node", "PersistentVolume",
    "PriorityClass", "RuntimeClass", "StorageClass", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
    "VolumeAttachment", "CustomResourceDefinition", "NodeLoad", "SchedulingPolicy", "Repository", "ImageTrust",
    "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "DeviceClass", "ResourceSlice",
    "NodeResourceTopology", "DeviceTaintRule",
}  # fmt: skip


class ApiError(Exception):
    def __init__(self, status: int, body: str) -> None:
        super().__init__(f"HTTP {status}: {body[:600]}")
        self.status = status


@functools.cache
def kubernetes_program(name: str, version: str = USUAL_VERSION) -> str:
    command = [str(ROOT / "scripts" / "find-kubernetes"), version]
    folder = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    return f"{folder.stdout.strip()}/{name}"


def own_ports() -> Iterator[int]:
    """Below those that the kernel gives to connections, and apart from those of pytest's other workers."""
    first, count = 11000, 2000
    first += count * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")) % 10)
    return (first + step % count for step in itertools.count(os.getpid()))


PORTS = own_ports()


def free_port() -> int:
    while True:
        port = next(PORTS)
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def wait_until(condition: Callable[[], T | None], what: str, seconds: float = 60, interval: float = 0.05) -> T:
    """Returns the first true result. A server that is not listening yet counts as a false one."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if result := condition():
                return result
        except (OSError, http.client.HTTPException):
            pass
        time.sleep(interval)
    raise TimeoutError(f"waited {seconds} s for {what}")


def https_call(port: int, path: str, token: str | None = None, body: str | None = None) -> tuple[int, str]:
    """To a scheduler's own endpoint, whose certificate is self-signed. With a body it is a POST."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    connection = http.client.HTTPSConnection("127.0.0.1", port, context=context, timeout=30)
    try:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def collection(api_version: str, kind: str, namespace: str | None = None) -> str:
    lower = kind.lower()
    plural = lower[:-1] + "ies" if lower.endswith("y") else lower + ("es" if lower.endswith("s") else "s")
    scope = f"namespaces/{namespace}/" if namespace and kind not in CLUSTER_SCOPED else ""
    return f"/{'apis' if '/' in api_version else 'api'}/{api_version}/{scope}{plural}"


def collection_of(item: Object) -> str:
    return collection(item["apiVersion"], item["kind"], item["metadata"].get("namespace", "default"))


def path_of(item: Object) -> str:
    return f"{collection_of(item)}/{item['metadata']['name']}"


class Process:
    """A child whose output goes to a file, and which is killed at the end of a `with` block."""

    def __init__(self, command: list[str], log: Path, environment: dict[str, str] | None = None) -> None:
        self.log = log
        with log.open("ab") as output:
            self.child = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT, env=environment)

    def kill(self) -> None:
        self.child.kill()
        self.child.wait()

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


class ControlPlane:
    """Keeps all its files in `folder`, and takes up the data that an earlier one left there."""

    # Those that would wait for kubelets and controllers.
    disabled_admission_plugins = "ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection"

    def __init__(self, folder: Path, apiserver_flags: Iterable[str] = (), version: str = USUAL_VERSION) -> None:
        self.folder = folder
        self.version = version
        self.port = free_port()
        self.etcd_port = free_port()
        self.authority = folder / "certs" / "apiserver.crt"
        self._flags = list(apiserver_flags)
        self._connections = threading.local()
        self._processes: dict[str, Process] = {}

    def __enter__(self) -> "ControlPlane":
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "tokens.csv").write_text("".join(f"{u},{u},{u},{group}\n" for u, group in USERS.items()))
        self.make_accounts_key()
        client, peer = f"http://127.0.0.1:{self.etcd_port}", f"http://127.0.0.1:{free_port()}"
        self._processes["etcd"] = Process(
            ["etcd", f"--data-dir={self.folder}/etcd", "--unsafe-no-fsync", f"--listen-client-urls={client}",
             f"--advertise-client-urls={client}", f"--listen-peer-urls={peer}",
             f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}"],
            self.folder / "etcd.log",
        )  # fmt: skip
        try:
            self.start_apiserver()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for process in reversed(self._processes.values()):
            process.kill()

    def make_accounts_key(self) -> None:
        """From its next start, the API server takes no token of a ServiceAccount that it has given out before."""
        subprocess.run(["openssl", "genrsa", "-out", self.folder / "accounts.key"], check=True, capture_output=True)

    def start_apiserver(self) -> None:
        key = self.folder / "accounts.key"
        self._processes["apiserver"] = Process(
            [kubernetes_program("kube-apiserver", self.version), f"--etcd-servers=http://127.0.0.1:{self.etcd_port}",
             "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
             f"--secure-port={self.port}", f"--cert-dir={self.folder}/certs", "--authorization-mode=RBAC",
             f"--token-auth-file={self.folder}/tokens.csv", f"--service-account-key-file={key}",
             f"--service-account-signing-key-file={key}", "--service-account-issuer=https://127.0.0.1",
             "--service-cluster-ip-range=10.96.0.0/16",
             f"--disable-admission-plugins={self.disabled_admission_plugins}",
             *self._flags],
            self.folder / "apiserver.log",
        )  # fmt: skip
        wait_until(lambda: self._send("GET", "/readyz")[0] == 200, "the API server", 180, 0.1)
        wait_until(lambda: self._send("GET", "/api/v1/namespaces/default")[0] == 200, "the default namespace")

    def stop_apiserver(self) -> None:
        self._processes.pop("apiserver").kill()
        self._connections = threading.local()

    def _send(self, method: str, path: str, body: Object | None = None) -> tuple[int, str]:
        if not hasattr(self._connections, "open"):
            context = ssl.create_default_context(cafile=self.authority)
            self._connections.open = http.client.HTTPSConnection("127.0.0.1", self.port, context=context, timeout=120)
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": "Bearer admin", "Content-Type": content_type}
        try:
            self._connections.open.request(method, path, None if body is None else json.dumps(body).encode(), headers)
            response = self._connections.open.getresponse()
            return response.status, response.read().decode()
        except (OSError, http.client.HTTPException):
            del self._connections.open
            raise

    def request(self, method: str, path: str, body: Object | None = None) -> Object:
        """As the administrator."""
        try:
            status, text = self._send(method, path, body)
        except (ConnectionError, ssl.SSLEOFError):  # The server closes a connection that has been idle.
            status, text = self._send(method, path, body)
        if status >= 300:
            raise ApiError(status, text)
        answer: Object = json.loads(text)
        return answer

    def serves(self, path: str) -> bool:
        return self._send("GET", path)[0] == 200

    def get(self, item: Object) -> Object:
        return self.request("GET", path_of(item))

    def items(self, api_version: str, kind: str, query: str = "") -> list[Object]:
        found = self.request("GET", f"{collection(api_version, kind)}?{query}")["items"]
        return [{"apiVersion": api_version, "kind": kind} | item for item in found]

    def changes(self, api_version: str, kind: str, since: str) -> list[Object]:
        """Each state that an object of the kind has had after that resourceVersion, in order."""
        query = f"watch=true&timeoutSeconds=1&resourceVersion={since}"
        lines = self._send("GET", f"{collection(api_version, kind)}?{query}")[1].splitlines()
        return [json.loads(line)["object"] for line in lines]

    def create(self, item: Object) -> Object:
        """With its status, which the API server takes apart for all kinds but Node."""
        stored = self.request("POST", collection_of(item), item)
        if "status" in item and item["kind"] != "Node":
            stored = self.request("PATCH", f"{path_of(stored)}/status", {"status": item["status"]})
        return stored

    def create_all(self, items: Iterable[Object]) -> None:
        """Several at a time, in no strict order."""
        with ThreadPoolExecutor(8) as pool:
            for _ in pool.map(self.create, items):
                pass

    def delete(self, item: Object, grace_seconds: int = 0) -> None:
        self.request("DELETE", f"{path_of(item)}?gracePeriodSeconds={grace_seconds}")

    def delete_all(self, api_version: str, kind: str) -> None:
        at_once = "gracePeriodSeconds=0&propagationPolicy=Background"
        namespaces = {item["metadata"].get("namespace") for item in self.items(api_version, kind)}
        for namespace in namespaces:
            self.request("DELETE", f"{collection(api_version, kind, namespace)}?{at_once}")

    def grant(self, user: str, rules: list[Object]) -> None:
        header = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": f"test-{user}"}}
        self.create(header | {"kind": "ClusterRole", "rules": rules})
        role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": f"test-{user}"}
        self.create(
            header | {"kind": "ClusterRoleBinding", "roleRef": role, "subjects": [{"kind": "User", "name": user}]}
        )

    def kubeconfig(self, user: str = "admin", port: int | None = None) -> Path:
        cluster = {"server": f"https://127.0.0.1:{port or self.port}", "certificate-authority": str(self.authority)}
        path = self.folder / f"{user}-{port or self.port}.kubeconfig"
        path.write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": user}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }))  # fmt: skip
        return path
