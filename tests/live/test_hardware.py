import json
import os
import shutil
from pathlib import Path

import pytest
from control_plane import https_call, path_of, wait_until
from hardware import attributes, pinned_container, topology
from objects import berth, node, pod, write_config
from observations import condition, node_of, placements, wait_until_bound
from pod_resources import Kubelet, devices, memory
from stock import kubeconfig_of, render_chart
from test_agent import Agent

TWO_SOCKETS = {"HWLOC_XMLFILE": str(Path(__file__).with_name("two_sockets.xml"))}
GPU, WAYS = "nvidia.com/gpu", "berth.dev/l3-cache-ways"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".new").write_text(content if isinstance(content, str) else json.dumps(content))
    path.with_suffix(".new").replace(path)


def pinned(name, cpu, **more):
    return pod(name, containers=[pinned_container("main", {"cpu": cpu} | more)])


def placed(item, **status):
    return item | {"spec": item["spec"] | {"nodeName": "n"}} | ({"status": status} if status else {})


@pytest.fixture
def kubelet(tmp_path_factory):
    made = Kubelet(tmp_path_factory.mktemp("k"))  # A socket's path must be short.
    with made.running():
        yield made


def report(plane):
    found = plane.items("topology.node.k8s.io/v1alpha2", "NodeResourceTopology")
    return found[0] if found else None


def zones(plane, kind):
    return {one["name"]: one for one in wait_until(lambda: report(plane), "a report")["zones"] if one["type"] == kind}


def amounts(plane, resource):
    listed = [
        one for zone in zones(plane, "Node").values() for one in zone.get("resources", []) if one["name"] == resource
    ]
    return [tuple(int(one[key]) for key in ["capacity", "allocatable", "available"]) for one in listed]


def test_the_topology_of_this_machine(policy_plane, kubelet, tmp_path):
    policy_plane.create(node("n"))
    with Agent("n", policy_plane.kubeconfig(), tmp_path, *kubelet.flags):
        assert sum(capacity for capacity, _, _ in amounts(policy_plane, "cpu")) == os.cpu_count()
    assert len(zones(policy_plane, "Node")) == max(1, len(list(Path("/sys/devices/system/node").glob("node[0-9]*"))))


def test_a_synthetic_machine(policy_plane, kubelet, tmp_path):
    policy_plane.create(node("n"))
    kubelet.configure("")
    kubelet.allocatable = {"cpus": range(2, 32)}
    synthetic = {"HWLOC_SYNTHETIC": "package:2 numa:2 l3:2 core:2 pu:2"}
    with Agent("n", policy_plane.kubeconfig(), tmp_path, *kubelet.flags, environment=synthetic):
        assert amounts(policy_plane, "cpu") == [(8, 6, 6), *3 * [(8, 8, 8)]]
    assert [one["parent"] for one in zones(policy_plane, "L3Cache").values()] == [f"node-{i // 2}" for i in range(8)]
    assert attributes(report(policy_plane))["topologyManagerPolicy"] == "none"


def free(plane, resource):
    return [available >> (30 if resource == "memory" else 0) for _, _, available in amounts(plane, resource)]


def test_from_the_kubelets_answers_to_a_placement(policy_plane, serve, kubelet, tmp_path):
    plane = policy_plane
    machine = node("n", "64")
    machine["status"]["allocatable"] |= {GPU: "2"}
    plane.create(machine)
    old = plane.create(placed(pinned("old", 2, **{GPU: 1})))
    own = [
        devices(GPU, "GPU-a", 0),
        devices(GPU, "GPU-b", 1),
        devices("example.com/nic", "x", 1),
        devices("example.com/fuse", "y"),
    ]
    kubelet.allocatable |= {"memory": [memory(15, 0), memory(15, 1)], "devices": own}
    kubelet.pods["old"] = {"cpus": [4, 5], "memory": [memory(1, 1)], "devices": [own[1]]}

    with Agent("n", plane.kubeconfig(), tmp_path, *kubelet.flags, environment=TWO_SOCKETS):
        assert amounts(plane, "cpu") == [(4, 3, 3), (4, 4, 2)]
        assert amounts(plane, GPU) == [(1, 1, 1), (1, 1, 0)]
        assert (amounts(plane, "example.com/nic"), amounts(plane, "example.com/fuse")) == ([(1, 1, 1)], [])
        assert free(plane, "memory") == [15, 14]
        assert zones(plane, "Node")["node-0"]["costs"][1] == {"name": "node-1", "value": 21}
        root = zones(plane, "PCIeRoot")["pci0000:80"]
        assert (root["parent"], attributes(root)) == ("node-1", {"gpus": "0000:81:00.0", "nics": "0000:80:02.0"})
        assert attributes(zones(plane, "L3Cache")["l3-1"]) == {"cpus": "4-7", "size": "33554432"}

        serve(*write_config(tmp_path, NodeResourceTopologyMatch={}))
        web = plane.create(pinned("web", 4, **{GPU: 1}))
        assert "1 cannot align pod" in condition(plane, web)["message"]
        # A kubelet before 1.34 goes on listing a pod that has ended.
        plane.request("PATCH", path_of(old) + "/status", {"status": {"phase": "Succeeded"}})
        assert node_of(plane, web) == "n"
        wait_until(lambda: free(plane, "memory") == [15, 15], "its memory")


def test_what_init_containers_keep_is_not_reported_as_free(policy_plane, kubelet, tmp_path):
    plane, own = policy_plane, [devices(GPU, "a", 0), devices(GPU, "b", 1), devices(GPU, "c", 1)]
    kubelet.allocatable |= {"memory": [memory(15, 0), memory(15, 1)], "devices": own}
    kubelet.pods["db"] = {"cpus": [4], "memory": [memory(1, 1)], "devices": [own[1]]}
    db = pinned("db", 1, memory="1Gi", **{GPU: 1})
    db["spec"]["initContainers"] = [pinned_container("restore", {"cpu": 2, "memory": "4Gi", GPU: 2})]
    plane.create_all([node("n"), placed(db)])
    status = {"containerStatuses": [{"name": "main", "containerID": "containerd://" + 64 * "a", "image": "a"}]}
    shared = plane.create(placed(pod("shared"), **status))["metadata"]["uid"]
    write(tmp_path / "cgroup" / "cgroup.controllers", "cpuset\n")
    flags = [*kubelet.flags, f"--cgroup-root={tmp_path / 'cgroup'}"]
    with Agent("n", plane.kubeconfig(), tmp_path, *flags, environment=TWO_SOCKETS):
        assert [free(plane, name) for name in ["cpu", GPU, "memory"]] == [[3, 2], [1, 0], [15, 11]]
        # The main container was not given either of the init container's CPUs.
        write(tmp_path / "cgroup" / "burstable" / f"pod{shared}" / (64 * "a") / "cpuset.cpus.effective", "0-3,5\n")
        plane.request("PATCH", path_of(db) + "/status", {"status": {"phase": "Running"}})
        wait_until(
            lambda: [free(plane, name) for name in ["cpu", GPU, "memory"]] == [[3, 1], [1, 0], [15, 14]], "the truth"
        )


def test_an_agent_that_cannot_report_is_not_ready_and_its_last_report_expires(policy_plane, serve, tmp_path_factory):
    plane, folder = policy_plane, tmp_path_factory.mktemp("k")
    plane.create(node("n", "64"))
    kubelet = Kubelet(folder)
    (folder / "config.yaml").unlink()
    with Agent("n", plane.kubeconfig(), folder, *kubelet.flags, environment=TWO_SOCKETS) as agent:

        def expect(status, words):
            wait_until(lambda: (answer := https_call(agent.port, "/readyz"))[0] == status and words in answer[1], words)

        expect(503, "cannot ask the kubelet")
        with kubelet.running():
            expect(503, "give --kubelet-config")
            kubelet.configure("topologyManagerPolicy: single-numa-node\n")
            expect(200, "ok")
            serve(*write_config(folder, NodeResourceTopologyMatch={}))
            web = plane.create(pinned("web", 5))
            assert "cannot align" in condition(plane, web)["message"]
        expect(503, "cannot ask the kubelet")
        assert node_of(plane, web) == "n"

    plane.create(topology("of-another-exporter", [{"cpu": 1}]))
    assert berth("agent", "--remove-topologies", f"--kubeconfig={plane.kubeconfig()}").returncode == 0
    assert report(plane)["metadata"]["name"] == "of-another-exporter"
    assert len(plane.items("topology.node.k8s.io/v1alpha2", "NodeResourceTopology")) == 1


@pytest.mark.parametrize("plugin", ["KubeletRejectionBackoff", "NodeResourceTopologyMatch", "RealTimeSort"])
def test_a_workload_keeps_off_a_node_whose_kubelet_has_rejected_it(policy_plane, serve, tmp_path, plugin):
    plane = policy_plane
    plane.create(node("n"))
    server = serve(*write_config(tmp_path, **{plugin: {}}))

    def replica(name, owner):
        made = pod(name)
        reference = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": owner, "uid": owner, "controller": True}
        return plane.create(made | {"metadata": made["metadata"] | {"ownerReferences": [reference]}})

    first = replica("web-0", "web")
    node_of(plane, first)
    plane.request("PATCH", path_of(first) + "/status", {"status": {"phase": "Failed", "reason": "SMTAlignmentError"}})
    server.wait_for_log("has rejected default/web-0")
    second = replica("web-1", "web")
    assert ("lately rejected" in condition(plane, second).get("message", "")) == (plugin != "RealTimeSort")
    assert condition(plane, replica("api-0", "api"))["status"] == "True"
    assert node_of(plane, second) == "n"


def test_a_burst_does_not_overbook_a_zone_and_a_new_report_counts_it_once(policy_plane, serve, tmp_path):
    plane = policy_plane
    plane.create_all([node("n", "64"), topology("n", 2 * [{"cpu": 8}])])
    serve(*write_config(tmp_path, NodeResourceTopologyMatch={}))
    pods = [plane.create(pinned(f"p{i}", 3)) for i in range(5)]
    assert "cannot align container" in condition(plane, pods[-1])["message"]
    assert len(wait_until_bound(plane, 4)) == 4
    plane.request("PATCH", path_of(topology("n", [])), {"zones": topology("n", 2 * [{"cpu": (8, 8, 2)}])["zones"]})
    for name in ["small-0", "small-1"]:
        node_of(plane, plane.create(pinned(name, 2)))
    assert "cannot align" in condition(plane, plane.create(pinned("last", 1)))["message"]
    assert placements(plane)["p4"] is None


class Host:
    """resctrl as the kernel's documentation lays it out: two caches of twelve ways, with two CPUs each."""

    def __init__(self, plane, folder):
        self.plane, self.folder, self.resctrl = plane, folder, folder / "sys" / "fs" / "resctrl"
        files = {"info/L3/cbm_mask": "fff", "info/L3/min_cbm_bits": "1", "info/L3/shareable_bits": "800"}
        files |= {
            "schemata": "    L3:0=00f;1=00f\n    MB:0=100;1=100",
            "theirs/schemata": "L3:0=010;1=fff",
            "theirs/tasks": "13",
        }
        for name, text in files.items():
            write(self.resctrl / name, text + "\n")
        for cpu in range(4):
            for index, (level, number) in enumerate([(2, cpu), (3, cpu // 2)]):
                for name, value in [("level", level), ("id", number)]:
                    write(folder / f"sys/devices/system/cpu/cpu{cpu}/cache/index{index}" / name, f"{value}\n")
        write(folder / "cgroup" / "cgroup.controllers", "cpuset\n")
        self.flags = [f"--sys-root={folder / 'sys'}", f"--cgroup-root={folder / 'cgroup'}"]

    def start(self, letter, ways, cpus, threads="1", child=""):
        made = pinned(letter, 1, **{WAYS: ways})
        status = {"containerStatuses": [{"name": "main", "containerID": "containerd://" + 64 * letter, "image": "a"}]}
        uid = self.plane.create(placed(made, **status))["metadata"]["uid"]
        for container, own in [(64 * "0", "0-3"), (64 * letter, cpus)]:
            write(self.folder / "new" / container / child / "cpuset.cpus.effective", own + "\n")
            write(self.folder / "new" / container / child / "cgroup.threads", threads + "\n")
        (self.folder / "new").rename(self.folder / "cgroup" / f"pod{uid}")
        return self.resctrl / f"berth-{uid}"

    def end(self, group):
        shutil.rmtree(self.folder / "cgroup" / group.name.replace("berth-", "pod"))
        wait_until(lambda: not group.exists(), "its group to go")


def expect_mask(group, text):
    wait_until(lambda: (group / "schemata").read_text() == f"L3:{text}\n", f"the mask {text}")


def test_cache_ways_are_advertised_and_enforced(policy_plane, tmp_path):
    plane, host = policy_plane, Host(policy_plane, tmp_path)
    plane.create(node("n"))
    untouched = {path: path.read_text() for path in host.resctrl.rglob("*") if path.is_file()}
    first = host.start("a", 2, "0-1", "11\n12\n13", child="container")  # As crun has it.
    with Agent("n", plane.kubeconfig(), tmp_path, *host.flags):
        wait_until(lambda: plane.get(node("n"))["status"]["capacity"].get(WAYS) == "6", "the ways")
    assert not first.exists()
    with Agent("n", plane.kubeconfig(), tmp_path, *host.flags, "--enforce-cache-ways"):
        expect_mask(first, "0=600;1=f")
        wait_until(lambda: (first / "tasks").read_text() == "11\n12\n", "its threads")
        second = host.start("b", 2, "1-2")
        expect_mask(second, "0=180;1=600")
    with Agent("n", plane.kubeconfig(), tmp_path, *host.flags, "--enforce-cache-ways") as agent:
        host.end(first)
        expect_mask(second, "0=180;1=600")
        third = host.start("c", 4, "0")  # The free ways are on both sides of the second's.
        expect_mask(third, "0=1e0;1=f")
        expect_mask(second, "0=600;1=600")
        fourth = host.start("d", 1, "0")
        wait_until(lambda: "has no 1 free ways" in agent.log.read_text(), "a warning")
        assert not fourth.exists()
    assert {path: path.read_text() for path in untouched} == untouched


def test_the_charts_agent_has_the_rights_for_all_of_it(policy_plane, kubelet, tmp_path):
    plane, host = policy_plane, Host(policy_plane, tmp_path)
    values = "--set=agent.enabled=true,agent.topology=true,agent.cacheWays=enforce"
    objects = {one["kind"]: one for one in render_chart("default", values, "-s", "templates/agent.yaml", release="h")}
    daemon_set = objects.pop("DaemonSet")
    daemon_set["spec"]["template"]["spec"]["containers"][0]["securityContext"].pop(
        "privileged"
    )  # Which this server bars.
    plane.request("POST", "/apis/apps/v1/namespaces/default/daemonsets?dryRun=All&fieldValidation=Strict", daemon_set)
    plane.create_all([node("n"), *objects.values()])
    own = plane.create(pod("agent", nodeName="n", serviceAccountName="h-agent"))["metadata"]
    bound = {"apiVersion": "v1", "kind": "Pod", "name": "agent", "uid": own["uid"]}
    kubeconfig = kubeconfig_of(plane, objects["ServiceAccount"], tmp_path, boundObjectRef=bound)
    group = host.start("a", 1, "3")
    with Agent("n", kubeconfig, tmp_path, *host.flags, *kubelet.flags, "--enforce-cache-ways"):
        expect_mask(group, "0=f;1=400")
        wait_until(lambda: report(plane) and WAYS in plane.get(node("n"))["status"]["capacity"], "both to be published")
    for item in objects.values():
        plane.delete(item)
