"""plan --node-pools, and recommend."""

import json
import shlex
from collections import Counter

import pytest
from objects import (
    ZONE,
    berth,
    budget,
    deployment,
    gang,
    node,
    own_file,
    pod,
    running,
    spread,
    taint,
    write_config,
)
from usage import usage


def pool(name, cpu, **fields):
    return {"name": name, "allocatable": {"cpu": str(cpu), "memory": "16Gi"}} | fields


@pytest.fixture
def size(tmp_path):
    def run(given, *pools, flags=(), **fields):
        path = own_file(tmp_path, "NodePools", pools=pools, **fields)
        done = berth("plan", "-f", "-", "--node-pools", path, "-o", "json", *flags, given=given)
        assert done.returncode in (0, 1), done.stderr
        plan = json.loads(done.stdout)
        return plan["nodePools"] | plan["summary"]

    return run


def added(sizing, key="pool"):
    return Counter(one[key] for one in sizing["add"])


def test_least_waste_and_price_choose_differently(size):
    pools = [pool("snug", 3, pricePerHour=1), pool("cheap", 8, pricePerHour=1.5)]
    assert added(size([deployment("web", 4, "3")], *pools)) == {"snug": 4}
    by_price = size([deployment("web", 4, "3")], *pools, choose="price")
    assert (added(by_price), by_price["pricePerHour"]["added"], by_price["pending"]) == ({"cheap": 2}, 3, 0)


def test_daemon_sets_take_their_part_of_each_new_node(size):
    daemon = deployment("logs", 1) | {"kind": "DaemonSet"}
    del daemon["spec"]["replicas"]
    assert added(size([deployment("web", 12)], pool("a", 4))) == {"a": 3}
    sizing = size([deployment("web", 12), daemon], pool("a", 4))
    assert (added(sizing), sizing["placed"]) == ({"a": 4}, 12)


def test_nodes_go_to_the_zones_that_a_spread_needs(size):
    web = deployment("web", 6, topologySpreadConstraints=[spread("web", minDomains=3)])
    sizing = size([node("old", labels={ZONE: "x"}), web], pool("a", 4, zones=["x", "y", "z"]))
    assert (added(sizing, "zone"), sizing["pending"]) == ({"y": 1, "z": 1}, 0)


def test_a_spread_does_not_hide_that_large_nodes_are_cheaper(size):
    web = deployment("web", 8, "2", topologySpreadConstraints=[spread("web", minDomains=2)])
    pools = [pool("small", 2, zones=["x", "y"], pricePerHour=2), pool("large", 8, zones=["x", "y"], pricePerHour=5)]
    assert added(size([web], *pools, choose="price")) == {"large": 2}


def test_taints_labels_and_bounds_hold(size):
    pools = [pool("kept", 4, taints=[taint("gpu")]), pool("ssd", 4, labels={"disk": "ssd"}, maxNodes=2)]
    sizing = size([deployment("web", 3, "4"), pod("picky", nodeSelector={"disk": "tape"})], *pools)
    assert (added(sizing), sizing["pending"]) == ({"ssd": 2}, 2)
    reasons = {one["pool"]: one["reason"] for one in sizing["unprovided"] if "web" in one["pod"]}
    assert ("taint" in reasons["kept"], reasons["ssd"]) == (True, "it has its maxNodes, 2")
    assert added(size([pod("web")], pool("a", 4, minNodes=3))) == {"a": 3}


def test_a_gang_gets_all_its_nodes_or_none(size, tmp_path):
    flags = write_config(tmp_path, Coscheduling={})
    assert added(size(gang("train", 3, cpu="4"), pool("a", 4), flags=flags)) == {"a": 3}
    assert added(size(gang("train", 3, cpu="4"), pool("a", 4, maxNodes=2), flags=flags)) == {}


def test_nodes_that_could_go(size):
    nodes = [node(name, labels={"pool": "a"}) for name in "abcd"]
    cluster = [
        *nodes,
        *running(deployment("web", 4), "aaab"),
        *running(deployment("db", 1), "c"),
        budget("db", minAvailable=1),
    ]
    sizing = size(cluster, pool("a", 4, labels={"pool": "a"}, pricePerHour=2))
    assert ([one["name"] for one in sizing["remove"]], sizing["pricePerHour"]["removed"]) == (["d", "b"], 4)
    assert all("budget" in one["obstacle"] for one in sizing["keep"])
    assert len(size(cluster, pool("a", 4, labels={"pool": "a"}, minNodes=3))["remove"]) == 1


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"pools": []}, "pools: is empty"),
        ({"pools": [pool("a", 4), pool("a", 8)]}, "another pool has this name"),
        ({"pools": [pool("a", 4)], "choose": "price"}, "is needed to choose by price"),
        ({"pools": [pool("a", 4, maxNode=3)]}, 'did you mean "maxNodes"'),
        ({"pools": [pool("a", "four")]}, "allocatable.cpu"),
    ],
)
def test_bad_pools_name_their_cause(tmp_path, fields, cause):
    done = berth("plan", "-f", "-", "--node-pools", own_file(tmp_path, "NodePools", **fields), given=[pod("web")])
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


WASTEFUL = [*map(node, "abcd"), *running(deployment("web", 4, "3"), "abcd")]


def recommend(*flags, given=WASTEFUL):
    done = berth("recommend", "-f", "-", "-o", "json", *flags, given=given)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def millicores(advice, bound="target"):
    text = advice["workloads"][0]["containers"][0]["cpu"][bound]
    return int(text[:-1]) if text.endswith("m") else 1000 * int(text)


def test_requests_are_a_percentile_with_a_margin_and_save_nodes(tmp_path):
    """The spike is a twentieth of the time, so the CPU's P90 misses it. Memory goes by each day's peak."""
    cpu = usage(tmp_path / "cpu", [3 if hour % 24 == 0 else 0.5 for hour in range(192)])
    memory = usage(tmp_path / "memory", [1e9 if hour % 24 == 0 else 1e8 for hour in range(192)])
    advice = recommend("--cpu-usage", cpu, "--memory-usage", memory)
    # 587m is what the VPA is known to give for half a CPU: the end of that bucket, 511m, and 15%.
    assert millicores(advice) in (587, 588)
    assert millicores(advice, "lowerBound") <= millicores(advice) < millicores(advice, "upperBound")
    (workload,) = advice["workloads"]
    assert 1.15e9 <= int(workload["containers"][0]["memory"]["target"].removesuffix("Mi")) * 2**20 <= 1.15e9 * 1.06
    assert (advice["summary"]["nodesNeededBefore"], advice["summary"]["nodesSaved"]) == (4, 3)
    assert json.loads(shlex.split(workload["command"])[-1]) == workload["patch"]


@pytest.mark.parametrize(
    ("flag", "value", "cause"), [("--cpu-usage", -1, "negative"), ("--memory-usage", 0.5, "bytes")]
)
def test_usage_that_cannot_be_is_refused(tmp_path, flag, value, cause):
    done = berth("recommend", "-f", "-", flag, usage(tmp_path / "usage", [value]), given=WASTEFUL)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_old_usage_decays(tmp_path):
    falling, rising = [2] * 96 + [0.5] * 96, [0.5] * 180 + [2] * 12
    assert millicores(recommend("--cpu-usage", usage(tmp_path / "cpu", falling))) < 600
    assert millicores(recommend("--cpu-usage", usage(tmp_path / "cpu", rising))) > 2300


def test_a_patch_that_would_leave_pods_pending_is_withheld(tmp_path):
    advice = recommend("--cpu-usage", usage(tmp_path / "cpu", [5] * 3))
    (workload,) = advice["workloads"]
    assert (len(advice["unplaced"]), workload["patch"], "find no node" in workload["notes"][0]) == (4, None, True)
    assert advice["summary"]["cpu"] == {"before": "12", "after": "12"}


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ({"pod_name": "other-0"}, "default/other-0"),
        ({"pod_name": "web-migrate-x7k2p"}, "no workload of the input owns"),
        ({"container": "app"}, "the container app of default/deployment/web"),
        ({"__name__": "container_cpu_usage_seconds_total"}, "is a counter"),
    ],
)
def test_usage_that_is_of_no_use_names_its_cause(tmp_path, labels, cause):
    done = berth("recommend", "-f", "-", "--cpu-usage", usage(tmp_path / "cpu", [1], **labels), given=WASTEFUL)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
