import pytest
import yaml
from cluster import Cluster, is_ready, soon
from control_plane import ROOT

PLUGINS = {"multiPoint": {"enabled": [{"name": "NodeResourceTopologyMatch"}, {"name": "RealTimeLoadAware"}]}}


@pytest.fixture(scope="session")
def values():
    quick = ["--interval=1s", "--smoothing=2s", "--heartbeat=20s"]
    # Under emulation, the agent needs more than its usual share to measure that often.
    agent = {"enabled": True, "topology": True, "extraArgs": quick, "resources": {"limits": {"cpu": "1"}}}
    chosen = {"replicas": 1, "agent": agent, "webhook": {"enabled": True, "replicas": 1}}
    return chosen | {"profiles": [{"schedulerName": "berth", "plugins": PLUGINS}]}


@pytest.fixture(scope="session")
def installed(tmp_path_factory, values):
    """No kube-scheduler runs. berth as a static pod is the default scheduler, and so binds the chart's pods."""
    with Cluster(tmp_path_factory.mktemp("node")).running() as cluster:
        cluster.plane.create_all(yaml.safe_load_all((ROOT / "deploy" / "static-pod-policies.yaml").read_text()))
        cluster.guest.run("install -m 600 /test/scheduler.conf /etc/kubernetes")
        cluster.guest.write(
            "/etc/kubernetes/manifests/kube-scheduler.yaml", (ROOT / "deploy" / "static-pod.yaml").read_text()
        )
        cluster.apply_chart(values)
        soon(lambda: any(map(is_ready, cluster.pods("kube-system"))), "the static pod to be Ready")
        yield cluster


@pytest.fixture
def cluster(installed):
    yield installed
    for item in installed.pods("berth"):
        print(installed.log_of(item))
    installed.clear()
