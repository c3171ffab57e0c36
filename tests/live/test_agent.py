import contextlib
import os
import subprocess
import sys
import time

from control_plane import ROOT, Process, free_port, https_call, path_of, wait_until
from monitors import Prometheus, scrape_job
from objects import BERTH, berth, inside, node, node_load, pod
from observations import node_of
from policy_kinds import timestamp
from proxy import FaultyProxy
from stock import arguments_of, kubeconfig_of, render_chart

USUAL = ["--config", str(ROOT / "examples" / "load" / "config.yaml")]


class Agent(Process):
    def __init__(self, name, kubeconfig, folder, *flags, environment=None):
        self.port = free_port()
        quick = ["--interval=200ms", "--smoothing=500ms", "--heartbeat=2s"]
        common = [f"--kubeconfig={kubeconfig}", "--bind-address=127.0.0.1", f"--metrics-port={self.port}"]
        environment = os.environ | {"NODE_NAME": name} | (environment or {})
        super().__init__([BERTH, "agent", *quick, *common, *flags], folder / f"agent-{name}.log", environment)

    def metrics(self):
        status, page = https_call(self.port, "/metrics", "admin")
        assert status == 200
        return page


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


def test_a_container_gets_its_name_however_late_the_kubelet_gives_it(policy_plane, tmp_path):
    policy_plane.create(node("n1"))
    web = policy_plane.create(pod("web", nodeName="n1"))
    container = tmp_path / "cgroup" / f"pod{web['metadata']['uid']}" / (64 * "b")
    container.mkdir(parents=True)
    (container / "memory.current").write_text("1000\n")
    (tmp_path / "cgroup" / "cgroup.controllers").write_text("memory\n")
    with (
        FaultyProxy(policy_plane) as proxy,
        Agent("n1", proxy.kubeconfig("admin"), tmp_path, f"--cgroup-root={tmp_path}/cgroup") as agent,
    ):
        wait_until(lambda: sum("/pods?" in request for request in proxy.requests) > 2, "a third list")
        status = {"containerStatuses": [{"name": "main", "containerID": "containerd://" + 64 * "b"}]}
        policy_plane.request("PATCH", path_of(web) + "/status", {"status": status})
        wait_until(lambda: 'container="main"' in agent.metrics(), "its name")


def test_a_pod_at_its_own_cpu_limit_is_no_pressure_on_its_node(policy_plane, tmp_path):
    policy_plane.create(node("n1"))
    container = tmp_path / "cgroup" / "kubepods" / f"pod{32 * 'a'}" / (64 * "b")
    container.mkdir(parents=True)
    (tmp_path / "pressure").mkdir()
    (tmp_path / "cgroup" / "cgroup.controllers").write_text("cpu\n")

    def spin():
        now = time.monotonic()
        for path, text in [
            (container / "cpu.stat", f"nr_periods {now * 100:.0f}\nnr_throttled {now * 89:.0f}\n"),
            (tmp_path / "pressure" / "cpu", f"some total={now * 300_000:.0f}\n"),
        ]:
            (tmp_path / "next").write_text(text)
            (tmp_path / "next").replace(path)
        cpu = (published(policy_plane, "n1") or {}).get("cpu", {})
        return cpu.get("throttling", 0) > 0.8 and "pressure" in cpu and cpu

    roots = [f"--cgroup-root={tmp_path}/cgroup", f"--proc-root={tmp_path}"]
    with Agent("n1", policy_plane.kubeconfig(), tmp_path, *roots):
        assert wait_until(spin, "the throttling to be published")["pressure"] < 0.05


def test_the_charts_agent_checks_its_callers_and_writes_only_its_own_nodes_load(policy_plane, tmp_path):
    plane = policy_plane
    plane.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "berth"}})
    rendered = render_chart("berth", "--set=agent.enabled=true", "-s", "templates/agent.yaml")
    objects = {item["kind"]: plane.create(item) for item in rendered}
    plane.create_all([node("own"), node("other")])
    agent_pod = plane.create(inside("berth", pod("agent", nodeName="own", serviceAccountName="berth-agent")))[
        "metadata"
    ]
    bound = {"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": "agent", "uid": agent_pod["uid"]}}
    kubeconfig_of(plane, objects["ServiceAccount"], tmp_path, **bound)
    with Agent("other", tmp_path / "kubeconfig", tmp_path) as liar:
        wait_until(lambda: "only the NodeLoad of its own node" in liar.log.read_text(), "the policy to refuse")
    tls = [flag for flag in arguments_of(objects, tmp_path) if flag.startswith("--tls")]
    with Agent("own", tmp_path / "kubeconfig", tmp_path, *tls) as agent:
        wait_until(lambda: published(plane, "own"), "a NodeLoad")
        callers = [None, "nobody", "guest", "admin"]
        assert [https_call(agent.port, "/metrics", token)[0] for token in callers] == [403, 401, 403, 200]
        assert https_call(agent.port, "/healthz") == (200, "ok")
        job = scrape_job("agent-service-monitor.yaml", objects, agent.port, tmp_path)
        with Prometheus(tmp_path, scrape_configs=[job]) as prometheus:
            wait_until(lambda: prometheus.values("berth_node_load"), "a scrape")
    for item in objects.values():
        plane.delete(item)
