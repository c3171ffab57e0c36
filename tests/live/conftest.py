import contextlib
import functools

import pytest
from control_plane import ControlPlane, Process, free_port, https_call, wait_until
from health import rights
from objects import BERTH
from policy_kinds import POLICY_KINDS, install_policy_kinds

MADE_BY_TESTS = [
    ("autoscaling/v2", "HorizontalPodAutoscaler"),
    ("batch/v1", "CronJob"),
    ("batch/v1", "Job"),
    ("apps/v1", "Deployment"),
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "StatefulSet"),
    ("policy/v1", "PodDisruptionBudget"),
    ("v1", "Pod"),
    ("v1", "Node"),
    ("resource.k8s.io/v1", "DeviceClass"),
    ("resource.k8s.io/v1", "ResourceSlice"),
    ("resource.k8s.io/v1", "ResourceClaimTemplate"),
    ("v1", "PersistentVolumeClaim"),
    ("v1", "PersistentVolume"),
    ("storage.k8s.io/v1", "StorageClass"),
    ("coordination.k8s.io/v1", "Lease"),
]


class Server(Process):
    """`berth serve`, with no more than the stock rights of kube-scheduler."""

    def __init__(self, plane, log, *flags, kubeconfig=None):
        self.port = free_port()
        kubeconfig = kubeconfig or plane.kubeconfig("system:kube-scheduler")
        common = [f"--kubeconfig={kubeconfig}", "--bind-address=127.0.0.1", f"--secure-port={self.port}"]
        super().__init__([BERTH, "serve", *common, "--leader-elect=false", *flags], log)

    def wait_for_log(self, text):
        wait_until(lambda: text in self.log.read_text(), f"berth to log {text!r}")

    def metric(self, series):
        """The value of one series, written as /metrics has it. None if it is not there."""
        lines = https_call(self.port, "/metrics", "admin")[1].splitlines()
        return next((float(line.split()[-1]) for line in lines if line.startswith(series + " ")), None)

    def wait_until_ready(self):
        wait_until(lambda: https_call(self.port, "/readyz")[0] == 200, "berth to be ready")
        return self


@pytest.fixture(scope="module")
def shared_plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("plane")) as plane:
        yield plane


@pytest.fixture
def plane(shared_plane):
    yield shared_plane
    for kind in MADE_BY_TESTS:
        shared_plane.delete_all(*kind)


@pytest.fixture(scope="module")
def policy_kinds(shared_plane):
    install_policy_kinds(shared_plane)


@pytest.fixture
def policy_plane(plane, policy_kinds):
    yield plane
    for kind in POLICY_KINDS:
        plane.delete_all(*kind)


@pytest.fixture
def healing_rights(plane):
    plane.create_all(rights())
    yield
    for item in rights():
        plane.delete(item)


@pytest.fixture
def start_server(tmp_path):
    """Starts a Server. None may have died by the end of the test, unless the test ended it."""
    with contextlib.ExitStack() as stack:
        servers = []

        def start(plane, *flags, wait=True, **options):
            servers.append(
                stack.enter_context(Server(plane, tmp_path / f"berth-{len(servers)}.log", *flags, **options))
            )
            return servers[-1].wait_until_ready() if wait else servers[-1]

        yield start
        for server in servers:
            print(server.log.read_text())
            assert server.child.returncode is not None or server.child.poll() is None
            assert "Sanitizer" not in server.log.read_text()


@pytest.fixture
def serve(plane, start_server):
    return functools.partial(start_server, plane)
