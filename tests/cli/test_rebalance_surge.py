"""Plans in which a replacement starts first, or nodes are cordoned."""

import json
import random
from collections import Counter

import pytest
from control_plane import ROOT
from objects import HOST, ZONE, apart, autoscaler, berth, budget, claim, deployment, node, pod, running, spread, taint

PACKING = ["--config", ROOT / "examples" / "packing.yaml"]
TAINTED = [node("bad", labels={ZONE: "a"}, taints=[taint("gpu")]), node("good", labels={ZONE: "a"})]


def rebalance(given, *flags):
    done = berth("rebalance", "-f", "-", "-o", "json", *flags, given=given)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout) | {"code": done.returncode}


def routes(plan):
    return [(move["from"], move["to"], move["surge"]) for move in plan["moves"]]


def obstacle(given, *flags):
    plan = rebalance(given, *flags)
    assert plan["moves"] == []
    return plan["left"][0]["obstacle"]


def single(strategy=None, **spec):
    web = deployment("web", 1, **spec)
    web["spec"] |= {"strategy": strategy} if strategy else {}
    return [*TAINTED, *running(web, ["bad"])]


def stored(kind, name, spec, version="v1"):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, "uid": name}, "spec": spec}


def test_a_single_replica_moves_by_a_surge_in_a_snapshot_too():
    for given in [
        single(),
        berth("snapshot", "-f", "-", given=single()).stdout,
        [*single(), autoscaler("web", most=1)],
    ]:
        assert routes(rebalance(given)) == [("bad", "good", True)]
    assert "default/web-old-0 (surge)" in berth("rebalance", "-f", "-", given=single()).stdout
    assert obstacle(single(), "--surge=never") == "it is its workload's only Ready replica"


def test_other_pods_surge_only_if_told_to():
    cluster = [*TAINTED, *running(deployment("web", 2), ["bad", "good"])]
    assert routes(rebalance(cluster)) == [("bad", "good", False)]
    assert routes(rebalance(cluster, "--surge=always")) == [("bad", "good", True)]
    stateful = [*TAINTED, *running(deployment("db", 2) | {"kind": "StatefulSet"}, ["bad", "good"])]
    assert "only a Deployment" in obstacle(stateful, "--surge=always")


@pytest.mark.parametrize(
    ("given", "why"),
    [
        (single({"type": "Recreate"}), "strategy is Recreate"),
        (single({"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}), "maxSurge is 0"),
        ([*TAINTED, *running(deployment("web", 1), ["bad"])[1:]], "not in the input"),
        ([*single(), stored("Service", "web", {"selector": {"pod-template-hash": "old"}})], "a Service"),
        ([*single(), stored("ReplicaSet", "stray", deployment("web", 0)["spec"], "apps/v1")], "replicaset/stray"),
        ([*single(), stored("ResourceQuota", "team", {"hard": {"pods": "1"}})], "exceeded quota: team"),
        ([*single(), budget("web", maxUnavailable=0)], "allows no disruption"),
        ([*single(), budget("web", minAvailable=2)], "allows no disruption"),
        (single(affinity=apart("web", ZONE)), "would fit nowhere while the pod runs"),
    ],
)
def test_what_forbids_a_surge_is_named_in_a_snapshot_too(given, why):
    assert why in obstacle(given, "--goal=taints")
    assert why in obstacle(berth("snapshot", "-f", "-", given=given).stdout, "--goal=taints")


def test_a_quota_with_room_and_a_budget_that_is_met_allow_a_surge():
    limits = [stored("ResourceQuota", "team", {"hard": {"pods": "2"}}), budget("web", minAvailable=1)]
    assert routes(rebalance([*single(), *limits])) == [("bad", "good", True)]


def test_only_a_claim_that_nodes_can_share_allows_a_surge():
    def cluster(mode):
        data = claim("data", "", "1Gi")
        data["metadata"] |= {"uid": "data", "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
        data["spec"] |= {"accessModes": [mode], "volumeName": "disk"}
        disk = stored("PersistentVolume", "disk", {"accessModes": [mode], "capacity": {"storage": "1Gi"}})
        return [data, disk, *single(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])]

    assert routes(rebalance(cluster("ReadWriteMany"))) == [("bad", "good", True)]
    assert "its claim data is not ReadWriteMany" in obstacle(cluster("ReadWriteOnce"))


def test_the_old_pod_counts_in_a_spread_unless_that_goes_by_revision():
    """Each zone has one pod, but for c, which has no room."""
    nodes = [*TAINTED, node("b", "1", labels={ZONE: "b"}), node("c", "0", labels={ZONE: "c"})]

    def cluster(**fields):
        web = deployment("web", 2, topologySpreadConstraints=[spread("web", **fields)])
        return [*nodes, *running(web, ["bad", "b"])]

    flags = ["--goal=taints", "--surge=always"]
    assert routes(rebalance(cluster(), "--goal=taints")) == [("bad", "good", False)]
    assert "would fit nowhere while the pod runs" in obstacle(cluster(), *flags)
    assert routes(rebalance(cluster(matchLabelKeys=["pod-template-hash"]), *flags)) == [("bad", "good", True)]


def thin(names):
    return [*map(node, dict.fromkeys(names)), *running(deployment("web", len(names), "1"), names)]


def test_the_default_profile_empties_nodes_by_cordons_and_moves_no_pod_twice():
    plan = rebalance(thin("abcdefgh"), "--goal=empty")
    assert (len(plan["cordons"]), plan["summary"]["after"]["nodesInUse"], plan["code"]) == (6, 2, 0)
    assert sorted(move["from"] for move in plan["moves"]) == plan["cordons"]


def test_nothing_is_cordoned_unless_emptying_is_asked_for_and_needs_it():
    cluster = thin("aabc")
    for flags in [[], ["--goal=empty", "--no-cordon"], ["--goal=empty", *PACKING]]:
        assert rebalance(cluster, *flags)["cordons"] == []
    assert rebalance(cluster, "--goal=empty", "--cordon", *PACKING)["cordons"] == ["b", "c"]
    cool = rebalance(cluster, "--cordon")
    assert (cool["cordons"], cool["summary"]["after"]["hotNodes"]) == (["b"], 0)


def test_an_idle_node_is_cordoned_only_if_it_would_attract_the_pods():
    idle = [node("idle"), node("reserved", taints=[taint("gpu")])]
    plan = rebalance([*idle, *thin("aab")], "--goal=empty")
    assert (plan["cordons"], routes(plan)) == (["b", "idle"], [("b", "a", False)])
    assert rebalance([*idle, *thin("aa")], "--goal=empty")["cordons"] == []


def test_a_pod_that_tolerates_a_cordon_keeps_its_node():
    web = deployment("web", 3, "100m", tolerations=[{"operator": "Exists"}])
    plan = rebalance([node("a"), node("b"), *running(web, "aab")], "--empty=b")
    assert (plan["cordons"], "the node that the pod is on now" in plan["left"][0]["obstacle"], plan["code"]) == (
        [],
        True,
        1,
    )


@pytest.mark.parametrize("flags", [["--empty=a,b"], ["--empty=a", "--empty=node/b"], [f"--empty={HOST} in (a,b)"]])
def test_named_nodes_are_emptied_however_full_and_into_idle_nodes(flags):
    plan = rebalance([node("new"), *thin("aaab")], *flags)
    assert (plan["cordons"], {move["to"] for move in plan["moves"]}, plan["code"]) == (["a", "b"], {"new"}, 0)


def test_a_named_node_that_cannot_be_emptied_is_not_cordoned_and_fails_the_run():
    plan = rebalance([*thin("abc"), pod("bare", nodeName="b")], "--empty=a,b")
    assert (plan["cordons"], [left["subject"] for left in plan["left"]], plan["code"]) == (["a"], ["b"], 1)
    crowded = rebalance(thin("aabbcc"), "--empty=a,b")
    assert (crowded["cordons"], "would fit nowhere" in crowded["left"][0]["obstacle"]) == (["a"], True)


def test_a_node_that_is_cordoned_already_is_emptied_and_not_claimed():
    plan = rebalance([node("a", unschedulable=True), *thin("ab")[1:]], "--empty=a")
    assert (plan["cordons"], routes(plan), plan["code"]) == ([], [("a", "b", False)], 0)


@pytest.mark.parametrize("seed", range(10))
def test_a_plan_with_cordons_never_overfills_a_node_and_leaves_each_cordoned_node_empty(seed):
    chance = random.Random(seed)
    names = [f"n{i}" for i in range(12)]
    given, sizes, used = [*map(node, names)], {}, Counter()
    for app in range(12):
        size, places = chance.choice([200, 500, 900]), chance.sample(names, chance.randint(1, 3))
        if all(used[name] + size <= 4000 for name in places):
            given += running(deployment(f"a{app}", len(places), f"{size}m", affinity=apart(f"a{app}")), places)
            sizes[f"default/a{app}"] = size
            used.update(dict.fromkeys(places, size))
    plan = rebalance(given, "--goal=empty")
    for move in plan["moves"]:
        size = sizes[move["pod"].split("-")[0]]
        used.update({move["to"]: size, move["from"]: -size})
        assert (used[move["to"]] <= 4000, {move["to"], *move["ties"]} & set(plan["cordons"])) == (True, set())
    assert {used[name] for name in plan["cordons"]} == {0}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--empty=goood"], 'did you mean "good"'),
        (["--empty=good", "--no-cordon"], "excludes"),
        (["--surge=yes"], "--surge"),
        (["--undo"], "takes no -f"),
        (["--undo", "--empty=good"], "excludes"),
    ],
)
def test_bad_usage_names_its_cause(flags, cause):
    done = berth("rebalance", "-f", "-", *flags, given=TAINTED)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_a_node_that_stays_says_that_idle_nodes_were_not_tried():
    (left,) = rebalance([node("idle"), *thin("aa")], "--goal=empty")["left"]
    assert "Idle nodes count as cordoned here. --empty would use them." in left["obstacle"]
    assert rebalance([node("idle"), *thin("aa")], "--empty=a")["left"] == []
