"""A real control plane with its controllers and scheduler, on which Karpenter buys the nodes."""

import contextlib
import json
import os
import signal
from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml  # type: ignore[import]
from catalogue import Catalogue
from control_plane import ApiError, ControlPlane, Object, Process, collection, kubernetes_program, path_of, wait_until
from karpenter import Karpenter, definitions, program

CONTROLLERS = "deployment,replicaset,daemonset"
REMOVAL_CONTROLLERS = "disruption,garbagecollector,podgc"
NO_EVENTS = "--runtime-config=/v1/events=false,events.k8s.io/v1=false"
NODE_CLASS = {"group": "karpenter.kwok.sh", "kind": "KWOKNodeClass", "name": "default"}
POOLS = ("karpenter.sh/v1", "NodePool")
CLAIMS = ("karpenter.sh/v1", "NodeClaim")
OVERLAYS = ("karpenter.sh/v1alpha1", "NodeOverlay")
# Owners come before what they own.
CLEARED = [("apps/v1", "Deployment"), ("apps/v1", "DaemonSet"), ("apps/v1", "ReplicaSet"), ("v1", "Pod")]


def karpenter_collection(api_version: str, kind: str) -> str:
    return f"/apis/{api_version}/{kind.lower()}s"


def has_condition(item: Object, kind: str, status: str = "True") -> bool:
    conditions = item.get("status", {}).get("conditions") or []
    return any(one["type"] == kind and one["status"] == status for one in conditions)


@contextlib.contextmanager
def paused(process: Process) -> Iterator[None]:
    """All that happens meanwhile reaches the process together."""
    process.child.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.child.send_signal(signal.SIGCONT)


class TaintingControlPlane(ControlPlane):
    """A new node has the not-ready taint until its kubelet reports."""

    disabled_admission_plugins = "ServiceAccount,StorageObjectInUseProtection"


class Cluster:
    def __init__(
        self, plane: ControlPlane, kubeconfig: Path, scheduler: Process, catalogue: Catalogue, zones: Sequence[str]
    ) -> None:
        self.plane = plane
        self.scheduler = scheduler
        self.catalogue = catalogue
        self.kubeconfig = kubeconfig
        self._types = plane.folder / "types.json"
        self._types.write_text(json.dumps(catalogue.for_kwok(zones)))

    def items(self, api_version: str, kind: str) -> list[Object]:
        """Of one of Karpenter's kinds."""
        found: list[Object] = self.plane.request("GET", karpenter_collection(api_version, kind))["items"]
        return found

    def pods(self) -> list[Object]:
        return self.plane.items("v1", "Pod")

    def create(self, item: Object) -> None:
        if item["apiVersion"].startswith("karpenter.sh/"):
            self.plane.request("POST", karpenter_collection(item["apiVersion"], item["kind"]), item)
        else:
            self.plane.create(item)

    @contextlib.contextmanager
    def karpenter(self, objects: list[Object], *flags: str) -> Iterator[Karpenter]:
        """Creates the objects and starts Karpenter, which then finds the pods of all Deployments at once."""
        deployments = [item for item in objects if item["kind"] == "Deployment"]
        for item in objects:
            if item["kind"] != "Deployment":
                self.create(item)
        with Karpenter(self.kubeconfig, self._types, self.plane.folder / "karpenter.log", *flags) as karpenter:
            wait_until(self._pools_are_ready, f"the NodePools and NodeOverlays (see {karpenter.log})", 60, 0.25)
            with paused(karpenter):
                for item in deployments:
                    self.create(item)
                replicas = sum(item["spec"]["replicas"] for item in deployments)
                self._wait_until_unschedulable(replicas)
            yield karpenter

    def _pools_are_ready(self) -> bool:
        pools = self.items(*POOLS)
        static_nodes = sum(pool["spec"].get("replicas", 0) for pool in pools)
        return (
            all(has_condition(pool, "Ready") for pool in pools)
            and all(
                has_condition(one, "Ready") or has_condition(one, "Ready", "False") for one in self.items(*OVERLAYS)
            )
            and sum(has_condition(claim, "Registered") for claim in self.items(*CLAIMS)) == static_nodes
        )

    def _wait_until_unschedulable(self, replicas: int) -> None:
        def all_tried() -> bool:
            return replicas == sum(
                is_replica(pod) and has_condition(pod, "PodScheduled", "False") for pod in self.pods()
            )

        wait_until(all_tried, "the scheduler to try every pod", 300, 0.2 + replicas / 500)

    def clear(self) -> None:
        """Karpenter must have stopped."""
        for kind in CLEARED:
            self.plane.delete_all(*kind)
        finalized = [path_of(node) for node in self.plane.items("v1", "Node")]
        finalized += [f"{karpenter_collection(*CLAIMS)}/{claim['metadata']['name']}" for claim in self.items(*CLAIMS)]
        for path in finalized:
            with contextlib.suppress(ApiError):
                self.plane.request("PATCH", path, {"metadata": {"finalizers": None}})
        for path in [collection("v1", "Node"), *(karpenter_collection(*kind) for kind in (CLAIMS, POOLS, OVERLAYS))]:
            self.plane.request("DELETE", path)
        wait_until(self._is_empty, "an empty cluster")

    def _is_empty(self) -> bool:
        """A controller may have replaced a pod just as its owner went."""
        left = [kind for kind in CLEARED[2:] if self.plane.items(*kind)]
        for kind in left:
            self.plane.delete_all(*kind)
        return not left and not self.plane.items("v1", "Node") and not self.items(*CLAIMS)


def is_replica(pod: Object) -> bool:
    return any(owner["kind"] == "ReplicaSet" for owner in pod["metadata"].get("ownerReferences", []))


def lightened(definition: Object) -> Object:
    """Only Karpenter writes NodeClaims, and checking them would be much of the API server's work."""
    if definition["spec"]["names"]["kind"] == "NodeClaim":
        for version in definition["spec"]["versions"]:
            for part in ("spec", "status"):
                schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
                version["schema"]["openAPIV3Schema"]["properties"][part] = schema
    return definition


def define_kinds(plane: ControlPlane) -> None:
    created = [plane.create(lightened(yaml.safe_load(file.read_text()))) for file in definitions()]
    kind = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    wait_until(lambda: all(has_condition(plane.get(one | kind), "Established") for one in created), "the definitions")
    header = {"apiVersion": f"{NODE_CLASS['group']}/v1alpha1", "kind": NODE_CLASS["kind"]}
    node_class = header | {"metadata": {"name": NODE_CLASS["name"]}, "spec": {}}
    plane.request("POST", f"/apis/{header['apiVersion']}/kwoknodeclasses", node_class)


def start(name: str, plane: ControlPlane, *flags: str) -> Process:
    command = [kubernetes_program(name), "--secure-port=0", "--leader-elect=false", *flags]
    return Process(command, plane.folder / f"{name}.log")


@contextlib.contextmanager
def open_cluster(folder: Path, catalogue: Catalogue, zones: Sequence[str], lean: bool = False) -> Iterator[Cluster]:
    """Every type is offered in every zone. `Cluster.karpenter` and `kubelets` start the two parts that are left.

    A `lean` cluster is quicker: it has no events, and none of the controllers that are needed when nodes go.
    """
    program(), definitions()  # Fails before anything has started.
    os.environ.setdefault("GOGC", "400")  # The Go programs then use less CPU, and more memory.
    controllers = CONTROLLERS if lean else f"{CONTROLLERS},{REMOVAL_CONTROLLERS}"
    flags = ["--enable-priority-and-fairness=false", *([NO_EVENTS] if lean else [])]
    with TaintingControlPlane(folder, flags) as plane:
        define_kinds(plane)
        kubeconfig = plane.kubeconfig()
        configuration = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(kubeconfig), "qps": 2000, "burst": 2000},
            "podMaxBackoffSeconds": 1,
        }
        (folder / "scheduler.json").write_text(json.dumps(configuration))
        client = [f"--kubeconfig={kubeconfig}", "--kube-api-qps=2000", "--kube-api-burst=2000"]
        with (
            start("kube-controller-manager", plane, f"--controllers={controllers}", *client),
            start("kube-scheduler", plane, f"--config={folder}/scheduler.json") as scheduler,
        ):
            yield Cluster(plane, kubeconfig, scheduler, catalogue, zones)
