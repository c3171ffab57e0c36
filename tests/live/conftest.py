import contextlib

import pytest
from control_plane import ControlPlane, Process, free_port, https_get, wait_until
from objects import BERTH


class Server(Process):
    """`berth serve`, with no more than the stock rights of kube-scheduler."""

    def __init__(self, plane, log, *flags, kubeconfig=None):
        self.port = free_port()
        kubeconfig = kubeconfig or plane.kubeconfig("system:kube-scheduler")
        common = [f"--kubeconfig={kubeconfig}", "--bind-address=127.0.0.1", f"--secure-port={self.port}"]
        super().__init__([BERTH, "serve", *common, "--leader-elect=false", *flags], log)

    def wait_until_ready(self):
        wait_until(lambda: https_get(self.port, "/readyz")[0] == 200, "berth to be ready")
        return self


@pytest.fixture(scope="session")
def shared_plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("plane")) as plane:
        yield plane


@pytest.fixture
def plane(shared_plane):
    yield shared_plane
    for kind in [("v1", "Pod"), ("v1", "Node"), ("apps/v1", "Deployment"), ("policy/v1", "PodDisruptionBudget")]:
        shared_plane.delete_all(*kind)


@pytest.fixture
def serve(plane, tmp_path):
    """Starts a Server. None may have died by the end of the test, unless the test ended it."""
    with contextlib.ExitStack() as stack:
        servers = []

        def start(*flags, **options):
            servers.append(
                stack.enter_context(Server(plane, tmp_path / f"berth-{len(servers)}.log", *flags, **options))
            )
            return servers[-1].wait_until_ready()

        yield start
        for server in servers:
            print(server.log.read_text())
            assert server.child.returncode is not None or server.child.poll() is None
