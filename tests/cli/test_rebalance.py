import json

import pytest
from control_plane import ROOT
from objects import HOST, ZONE, apart, ballast, berth, budget, deployment, node, node_load, pod, running, spread, taint

PACKING = ["--config", ROOT / "examples" / "packing.yaml"]
TAINTED = [node("bad", taints=[taint("gpu")]), node("good")]


def rebalance(given, *flags):
    done = berth("rebalance", "-f", "-", "-o", "json", *flags, given=given)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout) | {"code": done.returncode, "warnings": done.stderr}


def lone(workload, node_name):
    """One replica here, and another that stays on a cordoned node."""
    far = node("far", "1", unschedulable=True)
    made, here, there = running(workload, [node_name, "far"])
    there["metadata"]["annotations"] = {"karpenter.sh/do-not-disrupt": "true"}
    return [made, here, there, far]


def routes(plan):
    return [(move["from"], move["to"], move["goal"]) for move in plan["moves"]]


def policy(folder, plugins, evictor=None, **fields):
    configs = [{"name": name, "args": args} for name, args in (plugins | {"DefaultEvictor": evictor or {}}).items()]
    profile = {"name": "main", "pluginConfig": configs, "plugins": {"balance": {"enabled": list(plugins)}}}
    body = {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", "profiles": [profile]} | fields
    (folder / "policy.json").write_text(json.dumps(body))
    return ["--policy", folder / "policy.json"]


def test_a_skewed_deployment_takes_the_fewest_moves():
    web = deployment("web", 6, "100m", topologySpreadConstraints=[spread("web")])
    plan = rebalance([*(node(zone, labels={ZONE: zone}) for zone in "abc"), *running(web, "aaaaab")], "--goal=repair")
    assert sorted(routes(plan)) == [("a", "b", "spread"), ("a", "c", "spread"), ("a", "c", "spread")]
    assert (plan["summary"]["before"]["misplaced"], plan["summary"]["after"]["misplaced"], plan["code"]) == (4, 0, 0)
    assert [one["after"]["pods"] for one in plan["nodes"]] == [2, 2, 2]


@pytest.mark.parametrize(
    ("spec", "goal", "pods"),
    [({"nodeSelector": {HOST: "b"}}, "node-affinity", "ab"), ({"affinity": apart("web")}, "pod-affinity", "aa")],
)
def test_a_broken_affinity_is_repaired(spec, goal, pods):
    plan = rebalance([node("a"), node("b"), *running(deployment("web", len(pods), **spec), pods)])
    assert routes(plan) == [("a", "b", goal)]


def test_a_pod_that_would_come_back_is_not_evicted():
    fond = {"weight": 100, "preference": {"matchExpressions": [{"key": HOST, "operator": "In", "values": ["hot"]}]}}
    web = deployment(
        "web", 7, "500m", affinity={"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [fond]}}
    )
    pods = [item | {"kind": "Pod"} for item in running(web, ["hot"] * 7)[1:]]
    plan = rebalance([node("hot"), node("cool"), *pods], "--goal=relieve")
    assert (plan["moves"], plan["code"]) == ([], 0)
    assert "would go to hot, the node that the pod is on now" in plan["left"][0]["obstacle"]


@pytest.mark.parametrize(("other", "ties"), [(0.1, [1]), (0.79, [])])
def test_a_move_is_not_made_on_a_tie_that_could_fall_badly(other, ties):
    """The scheduler knows no load, so it could choose either empty node."""
    cluster = [*map(node, ["hot", "cool", "other"]), *running(deployment("web", 4, "100m"), ["hot"] * 4)]
    for name, cpu in [("hot", 0.96), ("cool", 0.1), ("other", other)]:
        cluster.append(node_load(name, utilization=cpu, memory={"utilization": 0.1}))
    for seed in range(4):
        plan = rebalance(cluster, "--goal=relieve", "--by=load", f"--seed={seed}")
        assert [move["tieCount"] for move in plan["moves"]] == ties


def test_hot_nodes_are_relieved_until_they_are_not():
    plan = rebalance([node("hot"), node("cool"), *running(deployment("web", 8, "500m"), ["hot"] * 8)], "--goal=relieve")
    assert routes(plan) == [("hot", "cool", "relieve")] * 2
    assert [one["after"]["cpuPercent"] for one in plan["nodes"] if one["name"] == "hot"] == [75]


def test_real_load_shows_a_hot_node_that_requests_do_not():
    cluster = [node("hot"), node("cool"), *running(deployment("web", 4, "100m"), ["hot"] * 4)]
    loads = [
        node_load(name, utilization=cpu, memory={"utilization": 0.1}) for name, cpu in [("hot", 0.96), ("cool", 0.1)]
    ]
    assert rebalance(cluster + loads, "--goal=relieve")["moves"] == []
    assert routes(rebalance(cluster + loads, "--goal=relieve", "--by=load")) == [("hot", "cool", "relieve")]
    assert "fresh sample" in berth("rebalance", "-f", "-", "--by=load", given=cluster).stderr


def test_without_cordons_nodes_are_emptied_only_under_a_profile_that_packs():
    cluster = [*map(node, "abc"), *running(deployment("web", 4, "500m"), "aabc")]
    unpacked = rebalance(cluster, "--goal=empty", "--no-cordon")
    assert (unpacked["moves"], [left["subject"] for left in unpacked["left"]]) == ([], ["3 nodes"])
    plan = rebalance(cluster, "--goal=empty", *PACKING)
    assert (routes(plan), plan["summary"]["after"]["nodesInUse"]) == ([("b", "a", "empty"), ("c", "a", "empty")], 1)


def test_a_node_is_emptied_wholly_or_not_at_all():
    cluster = [*map(node, "ab"), *running(deployment("web", 6, "500m"), "aaaaab"), pod("bare", "100m", nodeName="b")]
    plan = rebalance(cluster, "--goal=empty", *PACKING)
    assert (plan["moves"], plan["left"][0]["obstacle"]) == ([], "default/bare: it has no controller to replace it")


def test_room_is_made_for_a_pending_pod():
    cluster = [*map(node, "ab"), *lone(deployment("web", 2), "a"), ballast("b"), pod("large", "4")]
    plan = rebalance(cluster, "--fit=large", *PACKING)
    assert ([move["goal"] for move in plan["moves"]], plan["summary"]["after"]["pending"], plan["code"]) == (
        ["fit"],
        0,
        0,
    )
    hopeless = rebalance([*cluster, pod("huge", "5")], "--fit=huge", *PACKING)
    assert (hopeless["moves"], hopeless["code"]) == ([], 1)


def test_what_protects_a_pod_in_the_way_holds_and_is_named(tmp_path):
    cluster = [*map(node, "ab"), *lone(deployment("web", 2), "a"), ballast("b"), pod("large", "4")]
    blocked = rebalance([*cluster, budget("web", minAvailable=2)], "--fit=large", *PACKING)
    assert blocked["left"][0]["obstacle"] == "default/web-old-0 is in the way, and its budget web allows no disruption"
    cautious = policy(tmp_path, {"RemoveDuplicates": {}}, {"ignorePodsWithoutPDB": True})
    assert rebalance(cluster, "--fit=large", *PACKING, *cautious)["moves"] == []


def test_a_threshold_on_a_resource_that_no_node_has_empties_nothing(tmp_path):
    cluster = [*map(node, "ab"), *lone(deployment("web", 2, "100m"), "a"), ballast("b")]
    for resource, moves in [("cpu", 1), ("nvidia.com/gpu", 0)]:
        flags = policy(tmp_path, {"HighNodeUtilization": {"thresholds": {resource: 20}}})
        assert len(rebalance(cluster, *PACKING, *flags)["moves"]) == moves


def owned_by(kind, version="apps/v1"):
    return {"ownerReferences": [{"apiVersion": version, "kind": kind, "name": "it", "controller": True}]}


@pytest.mark.parametrize(
    ("metadata", "spec", "why"),
    [
        (owned_by("DaemonSet"), {}, None),
        (owned_by("Node", "v1"), {}, None),
        ({"ownerReferences": []}, {}, "no controller"),
        (owned_by("Job", "batch/v1"), {}, "a Job's"),
        (owned_by("DaemonSet", "apps.kruise.io/v1alpha1"), {}, "cannot tell"),
        ({}, {"priority": 2_000_000_000, "priorityClassName": "system-cluster-critical"}, "system-critical"),
        ({}, {"volumes": [{"name": "scratch", "emptyDir": {}}]}, "local storage"),
        ({}, {"schedulerName": "another"}, "could not be judged"),
        ({"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}, {}, "annotation"),
        ({"annotations": {"karpenter.sh/do-not-disrupt": "true"}}, {}, "annotation"),
        ({"annotations": {"descheduler.alpha.kubernetes.io/prefer-no-eviction": "true"}}, {}, "annotation"),
    ],
)
def test_pods_that_are_spared_in_a_snapshot_too(metadata, spec, why):
    _, usual, other = running(deployment("web", 2), ["bad", "good"])
    assert routes(rebalance([*TAINTED, other, usual])) == [("bad", "good", "taints")]
    cluster = [*TAINTED, other, usual | {"metadata": usual["metadata"] | metadata, "spec": usual["spec"] | spec}]
    for given in [cluster, berth("snapshot", "-f", "-", given=cluster).stdout]:
        plan = rebalance(given, "--goal=taints")
        assert (plan["moves"], [why in left["obstacle"] for left in plan["left"]]) == ([], [True] if why else [])


def obstacles(given, *flags):
    """Of a plan with no moves, which a snapshot must give too."""
    plan = rebalance(given, *flags)
    assert (plan["moves"], rebalance(berth("snapshot", "-f", "-", given=given).stdout, *flags)) == ([], plan)
    return " ".join(left["obstacle"] for left in plan["left"])


@pytest.mark.parametrize(
    ("nodes", "flags"),
    [
        ([node("a", taints=[taint("gpu")]), node("b")], ["--goal=taints"]),
        ([node("a", "1"), node("b")], ["--goal=relieve"]),
        ([node("a"), node("b"), ballast("b")], ["--goal=empty", *PACKING]),
        ([node("a"), node("b"), ballast("b"), pod("large", "4")], ["--fit=large", *PACKING]),
    ],
)
def test_no_goal_takes_the_only_ready_replica(nodes, flags):
    workload, here, there, far = lone(deployment("web", 2), "a")
    assert len(rebalance([*nodes, far, workload, here, there], *flags)["moves"]) == 1
    not_ready = {"conditions": [{"type": "Ready", "status": "False"}]}
    leaving = there["metadata"] | {"deletionTimestamp": "2026-01-01T00:00:00Z"}
    for others in [
        [far],
        [far, there | {"status": not_ready}],
        [far, there | {"status": {"phase": "Pending"}}],
        [far, there | {"metadata": leaving}],
        [far | {"status": far["status"] | not_ready}, there],
    ]:
        assert "only Ready replica" in obstacles([*nodes, workload, here, *others], *flags)


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "ReplicaSet"])
@pytest.mark.parametrize(
    ("before", "after"),
    [({}, {"cpu": "100"}), ({}, {"nodeSelector": {"a": "b"}}), ({"tolerations": [{"key": "spot"}]}, {})],
)
def test_a_pod_whose_template_has_changed_is_spared(kind, before, after):
    same, *pods = running(deployment("web", 2, **before) | {"kind": kind}, ["bad", "good"])
    assert len(rebalance([*TAINTED, same, *pods], "--goal=taints")["moves"]) == 1
    changed = same | {"spec": deployment("web", 2, **after)["spec"]}
    assert "differs from its controller's template" in obstacles([*TAINTED, changed, *pods], "--goal=taints")


def test_a_revision_tells_of_a_change_that_berth_does_not_read():
    workload, *pods = running(deployment("web", 2, priorityClassName="absent") | {"kind": "StatefulSet"}, ["bad"] * 2)
    for one in pods:
        one["metadata"]["labels"] = {"app": "web", "controller-revision-hash": "web-a"}
        one["spec"] |= {"priority": 7, "containers": [one["spec"]["containers"][0] | {"image": "mirror/main:1"}]}
    current, updated = (workload | {"status": {"updateRevision": name}} for name in ["web-a", "web-b"])
    assert len(rebalance([*TAINTED, current, *pods], "--goal=taints")["moves"]) == 2
    assert "differs from its controller's template" in obstacles([*TAINTED, updated, *pods], "--goal=taints")


def test_apply_only_reads(tmp_path):
    (tmp_path / "web.json").write_text(json.dumps(running(deployment("web", 2), [])[0]))
    plan = rebalance(TAINTED, "--apply", tmp_path / "web.json")
    assert ("applied" in plan, sum(one["before"]["pods"] for one in plan["nodes"])) == (False, 2)
    assert berth("rebalance", "--apply").returncode == 2


def test_budgets_and_caps_hold():
    cluster = [*TAINTED, *running(deployment("web", 3), ["bad"] * 3)]
    assert len(rebalance([*cluster, budget("web", maxUnavailable=1)])["moves"]) == 3
    blocked = rebalance([*cluster, budget("web", minAvailable=3)])
    assert (blocked["moves"], blocked["left"][0]["obstacle"]) == ([], "its budget web allows no disruption")
    capped = rebalance(cluster, "--max-moves=2")
    assert (len(capped["moves"]), capped["code"]) == (2, 1)


def test_a_descheduler_policy_is_followed_and_the_rest_is_named(tmp_path):
    scratch = [{"name": "scratch", "emptyDir": {}}]
    cluster = [*TAINTED, *running(deployment("web", 3, volumes=scratch), ["bad"] * 3)]
    strategies = {"RemovePodsViolatingNodeTaints": {}, "PodLifeTime": {"maxPodLifeTimeSeconds": 9}}
    lifted = {"evictLocalStoragePods": True}
    plan = rebalance(cluster, *policy(tmp_path, strategies, lifted, maxNoOfPodsToEvictPerNode=2))
    assert (len(plan["moves"]), plan["unsupported"]) == (2, ["PodLifeTime"])
    assert "PodLifeTime is not supported" in plan["warnings"]
    assert rebalance(cluster, *policy(tmp_path, strategies))["moves"] == []
    for narrowed in [{"excludedTaints": ["gpu"]}, {"namespaces": {"exclude": ["default"]}}]:
        assert rebalance(cluster, *policy(tmp_path, {"RemovePodsViolatingNodeTaints": narrowed}, lifted))["moves"] == []


def test_a_policys_thresholds(tmp_path):
    cluster = [node("hot"), node("cool"), *running(deployment("web", 6, "500m"), ["hot"] * 6)]
    arguments = {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 50}}
    assert len(rebalance(cluster, *policy(tmp_path, {"LowNodeUtilization": arguments}))["moves"]) == 2
    assert (
        rebalance(cluster, *policy(tmp_path, {"LowNodeUtilization": arguments | {"numberOfNodes": 1}}))["moves"] == []
    )


@pytest.mark.parametrize(
    ("fields", "strategies", "cause"),
    [
        ({"apiVersion": "descheduler/v1alpha1"}, {}, "descheduler/v1alpha2"),
        ({}, {"HighNodeUtilization": {"threshold": {"cpu": 20}}}, 'did you mean "thresholds"'),
        ({}, {"HighNodeUtilization": {"thresholds": {"cpu": 120}}}, "thresholds.cpu"),
        ({}, {"HighNodeUtilization": {"thresholds": {"CPU": 20}}}, 'did you mean "cpu"'),
        ({}, {"LowNodeUtilisation": {}}, 'did you mean "LowNodeUtilization"'),
        ({}, {"PodLifeTime": {}}, "enables no strategy"),
        ({}, {"LowNodeUtilization": {"thresholds": {"cpu": 60}, "targetThresholds": {"cpu": 50}}}, "is above"),
    ],
)
def test_a_bad_policy_names_its_cause(tmp_path, fields, strategies, cause):
    done = berth("rebalance", "-f", "-", *policy(tmp_path, strategies, **fields), given=TAINTED)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("flag", ["--evict", "--interval=1m"])
def test_files_cannot_be_acted_on(flag):
    done = berth("rebalance", "-f", "-", flag, given=TAINTED)
    assert (done.returncode, flag.split("=")[0] in done.stderr) == (2, True)
