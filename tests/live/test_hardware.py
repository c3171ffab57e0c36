import json
import os
import shutil
from pathlib import Path

import pytest
from control_plane import path_of, wait_until
from hardware import pinned_container, topology
from objects import node, pod, write_config
from observations import condition, node_of, placements, wait_until_bound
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


@pytest.fixture
def kubelet(tmp_path):
    config = "kind: KubeletConfiguration\ntopologyManagerPolicy: single-numa-node\ntopologyManagerScope: pod\n"
    write(tmp_path / "kubelet" / "config.yaml", config + "reservedSystemCPUs: '0'\n")
    write(tmp_path / "kubelet" / "cpu_manager_state", {"policyName": "static", "defaultCpuSet": "0-7", "checksum": 1})
    return tmp_path / "kubelet"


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


def attributes(holder):
    return {one["name"]: one["value"] for one in holder["attributes"]}


def test_the_topology_of_this_machine(policy_plane, kubelet, tmp_path):
    policy_plane.create(node("n"))
    with Agent("n", policy_plane.kubeconfig(), tmp_path, "--topology", f"--kubelet-root={kubelet}"):
        assert sum(capacity for capacity, _, _ in amounts(policy_plane, "cpu")) == os.cpu_count()
    assert len(zones(policy_plane, "Node")) == max(1, len(list(Path("/sys/devices/system/node").glob("node[0-9]*"))))


def test_a_synthetic_machine_whose_kubelet_reserves_by_amount(policy_plane, kubelet, tmp_path):
    policy_plane.create(node("n"))
    write(kubelet / "config.yaml", "kind: KubeletConfiguration\nkubeReserved: {cpu: 1500m}\n")
    synthetic = {"HWLOC_SYNTHETIC": "package:2 numa:2 l3:2 core:2 pu:2"}
    with Agent(
        "n", policy_plane.kubeconfig(), tmp_path, "--topology", f"--kubelet-root={kubelet}", environment=synthetic
    ):
        assert amounts(policy_plane, "cpu") == [(8, 6, 6), *3 * [(8, 8, 8)]]
    assert [one["parent"] for one in zones(policy_plane, "L3Cache").values()] == [f"node-{i // 2}" for i in range(8)]
    assert attributes(report(policy_plane))["topologyManagerPolicy"] == "none"


def test_from_checkpoints_to_a_placement(policy_plane, serve, kubelet, tmp_path):
    plane = policy_plane
    machine = node("n", "64")
    machine["status"]["allocatable"] |= {GPU: "2"}
    plane.create(machine)
    old = plane.create(
        pinned("old", 2, **{GPU: 1}) | {"spec": pinned("old", 2, **{GPU: 1})["spec"] | {"nodeName": "n"}}
    )
    uid, gibibyte = old["metadata"]["uid"], 1 << 30
    write(
        kubelet / "cpu_manager_state", {"policyName": "static", "entries": {uid: {"main": "4-5"}, "gone": {"c": "1-3"}}}
    )
    table = {"total": 16 * gibibyte, "systemReserved": gibibyte, "allocatable": 15 * gibibyte, "reserved": 0}
    state = {str(i): {"memoryMap": {"memory": table | {"free": (15 - i) * gibibyte}}, "cells": [i]} for i in range(2)}
    blocks = {uid: {"main": [{"numaAffinity": [1], "type": "memory", "size": gibibyte}]}}
    write(kubelet / "memory_manager_state", {"policyName": "Static", "machineState": state, "entries": blocks})
    entry = {"PodUID": uid, "ContainerName": "main", "ResourceName": GPU, "DeviceIDs": {"1": ["GPU-b"]}}
    registered = {GPU: ["GPU-a", "GPU-b"], "example.com/nic": ["0000:80:02.0"], "example.com/fuse": ["a", "b"]}
    write(
        kubelet / "device-plugins" / "kubelet_internal_checkpoint",
        {"Data": {"PodDeviceEntries": [entry], "RegisteredDevices": registered}},
    )

    with Agent(
        "n", plane.kubeconfig(), tmp_path, "--topology", f"--kubelet-root={kubelet}", environment=TWO_SOCKETS
    ) as agent:
        assert amounts(plane, "cpu") == [(4, 3, 3), (4, 4, 2)]
        assert amounts(plane, GPU) == [(1, 1, 1), (1, 1, 0)]
        assert (amounts(plane, "example.com/nic"), amounts(plane, "example.com/fuse")) == ([(1, 1, 1)], [])
        assert [free // gibibyte for _, _, free in amounts(plane, "memory")] == [15, 14]
        assert zones(plane, "Node")["node-0"]["costs"][1] == {"name": "node-1", "value": 21}
        root = zones(plane, "PCIeRoot")["pci0000:80"]
        assert (root["parent"], attributes(root)) == ("node-1", {"gpus": "0000:81:00.0", "nics": "0000:80:02.0"})
        assert attributes(zones(plane, "L3Cache")["l3-1"]) == {"cpus": "4-7", "size": "33554432"}

        serve(*write_config(tmp_path, NodeResourceTopologyMatch={}))
        web = plane.create(pinned("web", 4, **{GPU: 1}))
        assert "1 cannot align pod" in condition(plane, web)["message"]
        plane.delete(old)
        assert node_of(plane, web) == "n"
        wait_until(lambda: [free // gibibyte for _, _, free in amounts(plane, "memory")] == [15, 15], "its memory")

        write(kubelet / "cpu_manager_state", "{")
        wait_until(lambda: "cpu_manager_state" in agent.log.read_text(), "a warning")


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

    def start(self, letter, ways, cpus, threads="1"):
        made = pinned(letter, 1, **{WAYS: ways})
        status = {"containerStatuses": [{"name": "main", "containerID": "containerd://" + 64 * letter, "image": "a"}]}
        uid = self.plane.create(made | {"spec": made["spec"] | {"nodeName": "n"}, "status": status})["metadata"]["uid"]
        for container, own in [(64 * "0", "0-3"), (64 * letter, cpus)]:
            write(self.folder / "new" / container / "cpuset.cpus.effective", own + "\n")
            write(self.folder / "new" / container / "cgroup.threads", threads + "\n")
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
    first = host.start("a", 2, "0-1", "11\n12\n13")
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
    with Agent(
        "n", kubeconfig, tmp_path, *host.flags, "--topology", f"--kubelet-root={kubelet}", "--enforce-cache-ways"
    ):
        expect_mask(group, "0=f;1=400")
        wait_until(lambda: report(plane) and WAYS in plane.get(node("n"))["status"]["capacity"], "both to be published")
    for item in objects.values():
        plane.delete(item)
