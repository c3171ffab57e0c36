"""The image of `make dist` on a real node. The files run in the order of their names, on one cluster."""

import re
import time

import pytest
from cluster import NODE, soon
from control_plane import ApiError, free_port, https_call
from device_plugin import WIDGET
from hardware import attributes
from workloads import available, deployment_of, guaranteed, refusal_of, runnable

WAYS = "berth.dev/l3-cache-ways"


def restarts(cluster):
    pods = [*cluster.pods("berth"), *cluster.pods("kube-system")]
    return {one["metadata"]["name"]: one["status"]["containerStatuses"][0]["restartCount"] for one in pods}


def cgroup_of(cluster, pod):
    container = pod["status"]["containerStatuses"][0]["containerID"].rpartition("/")[2]
    return cluster.guest.run(f"find /sys/fs/cgroup/kubepods.slice -type d -name '*{container}.scope'").strip()


@pytest.fixture(scope="module")
def crun(installed):
    runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "crun"}, "handler": "crun"}
    installed.plane.create(runtime)
    return {"runtimeClassName": "crun"}


def test_both_schedulers_bind_pods_that_run(cluster):
    pods = [cluster.plane.create(runnable(name, schedulerName=name)) for name in ["berth", "default-scheduler"]]
    assert [cluster.until_running(one)["spec"]["nodeName"] for one in pods] == [NODE, NODE]
    assert list(restarts(cluster).values()) == 4 * [0]
    assert all("forbidden" not in cluster.log_of(one) for one in [*cluster.pods("berth"), *cluster.pods("kube-system")])


def test_the_api_server_calls_the_webhook_through_its_service(cluster):
    policy = {"apiVersion": "berth.dev/v1alpha1", "kind": "SchedulingPolicy", "metadata": {"name": "bad"}}
    with pytest.raises(ApiError, match=r"guard.berth.dev.* denied"):
        cluster.plane.create(policy | {"spec": {"trust": {"roots": "no certificate"}}})


def test_the_agents_zones_are_the_kernels(cluster):
    trainer = cluster.until_running(
        cluster.plane.create(guaranteed("trainer", {"cpu": 2, "memory": "64Mi", WIDGET: 2}))
    )
    cgroup = cgroup_of(cluster, trainer)
    assert cluster.guest.run(f"cat {cgroup}/cpuset.mems.effective") == "1\n"
    soon(lambda: available(cluster.report(), WIDGET) == [1, 0], "the devices to be taken")
    assert available(cluster.report(), "cpu") == [3, 2]
    assert attributes(cluster.report()).items() >= cluster.topology.items()
    zones = [one for one in cluster.report()["zones"] if one["type"] == "Node"]
    kernels = cluster.guest.run("cat /sys/devices/system/node/node[01]/cpulist").split()
    assert [attributes(one)["cpus"] for one in zones] == kernels
    assert [attributes(one).get("memoryGroup") for one in zones] == [None, "node-1"]
    second = cluster.plane.create(guaranteed("second", {"cpu": 1, "memory": "64Mi", WIDGET: 1}))
    assert cluster.guest.run(f"cat {cgroup_of(cluster, cluster.until_running(second))}/cpuset.mems.effective") == "0\n"


def test_the_agent_sees_no_other_pods_volumes(cluster):
    process = cluster.guest.run("pgrep -f '^berth agent'").strip()
    assert (
        cluster.guest.run(f"cd /proc/{process}/root/host/kubelet && find . -not -type d")
        == "./pod-resources/kubelet.sock\n"
    )


@pytest.mark.parametrize("runtime", ["runc", "crun"])
def test_the_agents_figures_are_the_kernels(cluster, crun, runtime):
    burner = {"name": "main", "command": ["sh", "-c", "while :; do :; done"], "resources": {"limits": {"cpu": "100m"}}}
    burner = cluster.until_running(
        cluster.plane.create(runnable("burner", burner, **(crun if runtime == "crun" else {})))
    )
    cgroup, port = cgroup_of(cluster, burner), free_port()
    (agent,) = cluster.pods("berth", "app.kubernetes.io/name=berth-agent")

    def kernels():
        text = cluster.guest.run(f"cat {cgroup}/cpu.stat /proc/meminfo; echo current $(cat {cgroup}/memory.current)")
        return {name: int(number) for name, number in re.findall(r"^(\w+):?\s+(\d+)", text, re.M)}

    def agents():
        page = https_call(port, "/metrics", "admin")[1]
        own = re.findall(r'^berth_container_(\w+){.*pod="burner",container="main".*} (\S+)', page, re.M)
        load = re.findall(r'^berth_node_load{.*signal="(.+?)".*} (\S+)', page, re.M)
        return own and {name: float(number) for name, number in own + load}

    with cluster.guest.forwarding("-L", f"127.0.0.1:{port}:{agent['status']['podIP']}:10261"):
        soon(agents, "the burner's metrics")
        before, found, after = kernels(), agents(), kernels()
    assert 0 < before["usage_usec"] <= round(1e6 * found["cpu_usage_seconds_total"]) <= after["usage_usec"]
    assert before["nr_throttled"] <= found["cpu_throttled_periods_total"] <= after["nr_throttled"]
    assert found["memory_usage_bytes"] == pytest.approx(after["current"], rel=0.5)
    assert found["memory.utilization"] == pytest.approx(1 - after["MemAvailable"] / after["MemTotal"], abs=0.02)
    assert found["cpu.throttling"] > 0


def test_the_published_cpu_load_is_the_kernels(cluster):
    def ticks():
        numbers = list(map(int, cluster.guest.run("head -n 1 /proc/stat").split()[1:9]))
        return sum(numbers) - numbers[3] - numbers[4], sum(numbers)

    def agrees():
        before, _, after = ticks(), cluster.guest.run("timeout 6 sh -c 'while :; do :; done' || true"), ticks()
        (load,) = cluster.plane.items("berth.dev/v1alpha1", "NodeLoad")
        busy = (after[0] - before[0]) / (after[1] - before[1])
        return busy > 0.1 and load["cpu"]["utilization"] == pytest.approx(busy, abs=0.06)

    soon(agrees, "the NodeLoad to show one busy CPU", 120)


def test_cache_ways_reach_the_threads_that_crun_keeps_in_a_child_cgroup(cluster, crun):
    """QEMU has no resctrl, so that is a folder. The cgroups are real."""
    resctrl = "/tmp/sys/fs/resctrl"
    for name, text in {"info/L3/cbm_mask": "ff", "schemata": "L3:0=0f"}.items():
        cluster.guest.write(f"{resctrl}/{name}", text + "\n")
    flags = f"--node-name={NODE} --kubeconfig=/test/root.conf --metrics-port=0 --interval=1s --sys-root=/tmp/sys"
    cluster.guest.run(f"systemd-run --unit=ways /test/berth-static agent {flags} --enforce-cache-ways")
    try:
        user = runnable("user", {"name": "main", "resources": {"limits": {WAYS: "2"}}}, **crun)
        user = cluster.until_running(cluster.plane.create(user))
        cgroup = cgroup_of(cluster, user)
        assert cluster.guest.run(f"cat {cgroup}/cgroup.threads") == ""
        threads = cluster.guest.run(f"cat {cgroup}/*/cgroup.threads")
        tasks = f"cat {resctrl}/berth-{user['metadata']['uid']}/tasks || true"
        soon(lambda: cluster.guest.run(tasks) == threads != "", "its threads to be in its group", 120)
    finally:
        cluster.guest.run("systemctl stop ways")


def test_a_pod_larger_than_a_zone_waits_for_the_memory_groups(cluster):
    small = cluster.until_running(cluster.plane.create(guaranteed("small", {"cpu": "100m", "memory": "64Mi"})))
    cluster.plane.create(deployment_of(guaranteed("large", {"cpu": "100m", "memory": "2200Mi"})))
    waiting = soon(lambda: any(map(refusal_of, pods := cluster.pods(labels="app=large"))) and pods, "a refusal")
    assert ["cannot align" in refusal_of(one) for one in waiting] == [True]
    cluster.plane.delete(small, 1)
    cluster.until_running(waiting[0])
    late = cluster.plane.create(guaranteed("late", {"cpu": "100m", "memory": "64Mi"}))
    assert "cannot align" in soon(lambda: refusal_of(cluster.plane.get(late)), "a refusal")


def test_a_workload_that_the_kubelet_rejects_is_backed_off(cluster):
    unsafe = {"sysctls": [{"name": "kernel.msgmax", "value": "65536"}]}
    cluster.plane.create(deployment_of(runnable("unsafe", securityContext=unsafe)))

    def failed():
        return [one for one in cluster.pods() if one["status"].get("reason") == "SysctlForbidden"]

    soon(failed, "the first rejection")
    start = time.monotonic()
    soon(lambda: any("lately rejected" in (refusal_of(one) or "") for one in cluster.pods()), "its successor to wait")
    cluster.until_running(cluster.plane.create(runnable("other")))
    soon(lambda: len(failed()) >= 3, "two more tries")
    assert (len(failed()), time.monotonic() - start > 25) == (3, True)


def test_new_tokens_are_taken_up_with_no_restart(cluster):
    before = restarts(cluster)
    cluster.plane.stop_apiserver()
    cluster.plane.make_accounts_key()
    cluster.plane.start_apiserver()
    (scheduler,) = cluster.pods("berth", "app.kubernetes.io/name=berth")
    soon(lambda: "Unauthorized" in cluster.log_of(scheduler), "the old token to be refused")
    cluster.start_kubelet("single-numa-node", "pod")  # It then projects new tokens.
    soon(lambda: attributes(cluster.report()).items() >= cluster.topology.items(), "a report of the new policy")
    cluster.until_running(cluster.plane.create(runnable("web")))
    assert restarts(cluster) == before
