"""One real control plane, on which many scenarios play at once."""

import contextlib
import itertools
import json

from control_plane import ControlPlane, Process, free_port
from mirror import Mirror
from objects import BERTH, inside, pod
from stock import controllers, kube_scheduler
from workload_generator import POOL, PRIORITIES

CONTROLLERS = (
    "deployment,replicaset,statefulset,daemonset,job,disruption,resourcequota,horizontalpodautoscaling,"
    "taint-eviction-controller"
)
CONTROLLER_FLAGS = [
    "--kube-api-qps=2000",
    "--kube-api-burst=2000",
    "--horizontal-pod-autoscaler-sync-period=1s",
    "--resource-quota-sync-period=10s",
]
# Events would be a third of all writes, and nothing here reads them.
APISERVER_FLAGS = [
    "--enable-admission-plugins=PodNodeSelector",
    "--enable-priority-and-fairness=false",
    "--runtime-config=/v1/events=false,events.k8s.io/v1=false",
]
BACKOFF_SECONDS = 1


def priority_class(name, value):
    header = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}}
    return header | {"value": value} | ({"preemptionPolicy": "Never"} if name in ("patient", "probe") else {})


def start_scheduler(plane, with_berth):
    configuration = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(plane.kubeconfig()), "qps": 2000, "burst": 2000},
        "podMaxBackoffSeconds": BACKOFF_SECONDS,
    }
    (plane.folder / "config.json").write_text(json.dumps(configuration))
    config = f"--config={plane.folder}/config.json"
    if not with_berth:
        return kube_scheduler(plane, plane.folder, config)
    flags = [config, "--leader-elect=false", "--bind-address=127.0.0.1", f"--secure-port={free_port()}"]
    return Process([BERTH, "serve", *flags], plane.folder / "berth.log")


class Stage:
    def __init__(self, plane):
        self.plane = plane
        self.mirror = Mirror(plane)
        plane.create(priority_class("probe", -1000))
        self.priority_classes = [plane.create(priority_class(*one)) for one in PRIORITIES.items()]
        self._probes = itertools.count()

    def wait_for_scheduler(self):
        """Until it has tried a pod that fits nowhere and is last in the queue, and so all that were ready before."""
        name, view = f"probe-{next(self._probes)}", self.mirror.view("default")
        probe = self.plane.create(inside("default", pod(name, priorityClassName="probe", nodeSelector={POOL: "none"})))
        view.wait_to_see(probe)
        view.wait_for(lambda: view.find("Pod", name)["status"].get("conditions"), "the scheduler")
        self.plane.delete(probe)

    @contextlib.contextmanager
    def scheduler(self, with_berth=False):
        """`with_berth` puts `berth serve` in the place of kube-scheduler."""
        with start_scheduler(self.plane, with_berth):
            self.wait_for_scheduler()
            yield


@contextlib.contextmanager
def open_stage(folder):
    """It has no scheduler yet."""
    with ControlPlane(folder, APISERVER_FLAGS) as plane, controllers(plane, folder, CONTROLLERS, *CONTROLLER_FLAGS):
        yield Stage(plane)
