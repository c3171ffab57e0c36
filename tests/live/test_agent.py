import contextlib
import os
import subprocess
import sys
import urllib.request

from control_plane import ROOT, Process, collection, free_port, wait_until
from objects import BERTH, berth, node, node_load, pod
from observations import node_of
from policy_kinds import timestamp
from stock import kubeconfig_of, render_chart

USUAL = ["--config", str(ROOT / "examples" / "load" / "config.yaml")]


class Agent(Process):
    def __init__(self, name, kubeconfig, folder, *flags, environment=None):
        self.port = free_port()
        quick = ["--interval=200ms", "--smoothing=500ms", "--heartbeat=2s"]
        common = [f"--kubeconfig={kubeconfig}", "--bind-address=127.0.0.1", f"--metrics-port={self.port}"]
        environment = os.environ | {"NODE_NAME": name} | (environment or {})
        super().__init__([BERTH, "agent", *quick, *common, *flags], folder / f"agent-{name}.log", environment)

    def metrics(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self.port}/metrics", timeout=30) as response:
            return response.read().decode()


def published(plane, name):
    return next((one for one in plane.items("berth.dev/v1alpha1", "NodeLoad") if one["metadata"]["name"] == name), None)


def test_the_real_load_of_this_machine_steers_serve_away_from_its_node(policy_plane, serve, tmp_path):
    plane = policy_plane
    # By requests, this machine is by far the better node.
    plane.create_all([node("here", "64"), node("other"), pod("old", "2", nodeName="other")])
    plane.create(node_load("other", timestamp(), 0.2))
    with contextlib.ExitStack() as stack:
        agent = stack.enter_context(Agent("here", plane.kubeconfig(), tmp_path))
        for i in range(os.cpu_count()):
            stack.enter_context(Process([sys.executable, "-c", "while True: pass"], tmp_path / f"burner-{i}.log"))
        wait_until(lambda: (published(plane, "here") or {}).get("cpu", {}).get("utilization", 0) > 0.7, "a busy node")
        load = published(plane, "here")
        assert 0 < load["memory"]["utilization"] < 1
        assert load["metadata"]["ownerReferences"][0]["uid"] == plane.get(node("here"))["metadata"]["uid"]
        web = plane.create(pod("web", "100m"))
        assert "goes to here" in berth("explain", "web", "--live", "--kubeconfig", plane.kubeconfig()).stdout
        serve(*USUAL)
        assert node_of(plane, web) == "other"
        agent.child.terminate()
        assert agent.child.wait(30) == 0


def test_container_metrics_for_each_cgroup_layout_and_missing_sources_are_absent(policy_plane, tmp_path):
    plane = policy_plane
    plane.create(node("n1", labels={"node-role.kubernetes.io/edge": ""}))
    ids = {
        name: digit * 64
        for name, digit in zip(["systemd", "cgroupfs", "dockershim", "plain", "scope"], "abcde", strict=True)
    }
    statuses = [{"name": name, "containerID": f"containerd://{ids[name]}"} for name in list(ids)[:3]]
    uid = plane.create(pod("web", nodeName="n1") | {"status": {"containerStatuses": statuses}})["metadata"]["uid"]
    pod_slice = f"kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{uid.replace('-', '_')}.slice"
    files = {
        "cpu.stat": "usage_usec 2500000\nnr_periods 10\nnr_throttled 4\nthrottled_usec 500000\n",
        "memory.current": "1000\n",
        "memory.stat": "anon 1\ninactive_file 300\n",
        "io.stat": "8:0 rbytes=5 wbytes=7 rios=1\n8:16 rbytes=6 wbytes=0\n",
    }
    for folder in [
        f"{pod_slice}/cri-containerd-{ids['systemd']}.scope",
        f"kubepods/besteffort/pod{uid}/{ids['cgroupfs']}",
        f"{pod_slice}/docker-{ids['dockershim']}.scope",
        f"docker/{ids['plain']}",
        f"system.slice/docker-{ids['scope']}.scope",
    ]:
        (tmp_path / "cgroup" / folder).mkdir(parents=True)
        for name, text in files.items():
            (tmp_path / "cgroup" / folder / name).write_text(text)
    (tmp_path / "cgroup" / "cgroup.controllers").write_text("cpu memory io\n")
    roots = [f"--cgroup-root={tmp_path}/cgroup", f"--proc-root={tmp_path}", f"--sys-root={tmp_path}"]

    with Agent("n1", plane.kubeconfig(), tmp_path, *roots) as agent:
        page = wait_until(lambda: "pod=" in agent.metrics() and agent.metrics(), "the containers' metrics")
    for name, container_id in ids.items():
        named = (
            f'namespace="default",pod="web",container="{name}"'
            if name in list(ids)[:3]
            else 'namespace="",pod="",container=""'
        )
        labels = f'{{node_id="n1",role="edge",{named},id="{container_id[:12]}"}}'
        for metric, value in [
            ("cpu_usage_seconds_total", 2.5),
            ("memory_working_set_bytes", 700),
            ("io_read_bytes_total", 11),
        ]:
            assert f"berth_container_{metric}{labels} {value}\n" in page
    assert "pressure" not in page
    subprocess.run(["promtool", "check", "metrics"], input=page, text=True, check=True)
    load = published(plane, "n1")
    assert (load["cpu"], "memory" in load, "io" in load) == ({"throttling": 0}, False, False)

    with Agent("n1", plane.kubeconfig(), tmp_path, *roots, environment={"NODE_ID": 'a"\nb', "NODE_ROLE": "x"}) as agent:
        wait_until(lambda: '{node_id="a\\"\\nb",role="x",' in agent.metrics(), "the overridden labels")


def test_the_charts_agent_can_write_its_own_nodes_load_and_no_other(policy_plane, tmp_path):
    plane = policy_plane
    rendered = render_chart("default", "--set=agent.enabled=true", "-s", "templates/agent.yaml", release="b")
    objects = {item["kind"]: plane.create(item) for item in rendered}
    plane.create_all([node("own"), node("other")])
    agent_pod = plane.create(pod("agent", nodeName="own", serviceAccountName="b-agent"))["metadata"]
    bound = {"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": "agent", "uid": agent_pod["uid"]}}
    kubeconfig_of(plane, objects["ServiceAccount"], tmp_path, **bound)
    with Agent("other", tmp_path / "kubeconfig", tmp_path) as liar:
        wait_until(lambda: "only the NodeLoad of its own node" in liar.log.read_text(), "the policy to refuse")
    with Agent("own", tmp_path / "kubeconfig", tmp_path):
        wait_until(lambda: published(plane, "own"), "a NodeLoad")
    plane.request("DELETE", collection("apps/v1", "DaemonSet", "default"))
