import json

import pytest
from dumps import annotate, dumped, job, resource_quota
from objects import (
    HOST,
    ZONE,
    berth,
    budget,
    claim,
    deployment,
    local_volume,
    node,
    pod,
    spread,
    with_kubelet,
    write_config,
)
from replay import after_fix

NODES = [node("n1"), node("n2")]


def upgrade(given, *flags):
    done = berth("upgrade", "-f", "-", "-o", "json", *flags, given=given)
    assert done.returncode != 2, done.stderr
    assert berth("upgrade", "-f", "-", *flags, given=given).returncode == done.returncode
    return done.returncode, json.loads(done.stdout)


def blockers(answer):
    return [(one["kind"], one["subject"].split("/")[-1]) for one in answer["blockers"]]


def bound_to_node(name, node_name):
    """A claim, and its local volume."""
    bound = annotate(claim(name, "local", "1Gi"), {"pv.kubernetes.io/bind-completed": "yes"})
    bound["spec"]["volumeName"] = name
    return [bound | {"status": {"phase": "Bound"}}, local_volume(name, node_name, "1Gi")]


def test_nodes_go_a_few_at_a_time_and_one_zone_after_another():
    nodes = [node(f"n{i}", labels={ZONE: "ba"[i % 2], "pool": "web"}) for i in range(7)]
    master = node("master", labels={"node-role.kubernetes.io/control-plane": ""})
    code, answer = upgrade([*nodes, master], "--surge=2", "--max-unavailable=1")
    assert [(step["nodes"], step["surge"]) for step in answer["steps"]] == [
        (["n1", "n3", "n5"], 2),
        (["n0", "n2", "n4"], 2),
        (["n6"], 1),
    ]
    assert (code, answer["summary"]) == (0, {"nodes": 8, "replaced": 7, "peakNodes": 10, "blockers": 0})
    assert upgrade([*nodes, master], "--nodes", f"pool=web,{ZONE}=a")[1]["summary"]["replaced"] == 3


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--surge=33%"], "expected a whole number"),
        (["--surge=0"], "are both 0"),
        (["--nodes=pool=none"], "no node has the labels"),
        (["--to=next"], "expected a version"),
        (["--to=1.33", "--kube-version=1.35"], "is older than the cluster"),
    ],
)
def test_a_strategy_that_means_nothing_is_refused(flags, cause):
    done = berth("upgrade", "-f", "-", *flags, given=NODES)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_replicas_that_go_together_are_down_unless_a_budget_makes_them_wait():
    given = [*NODES, *dumped(deployment("web", 2), ["n1", "n1"]), *dumped(job(deployment("batch", 1)), ["n1"])]
    code, answer = upgrade(given, "--nodes=n1")
    assert (code, answer["blockers"]) == (1, [])
    assert answer["losesEveryReplica"] == [{"workload": "default/deployment/web", "replicas": 2, "steps": [1]}]
    code, answer = upgrade([*given, budget("web", maxUnavailable=1)], "--nodes=n1")
    assert (code, answer["waits"]) == (0, [{"budget": "default/web", "pods": ["default/web-old-1"]}])


def test_a_budget_counts_the_pods_that_are_being_applied():
    code, answer = upgrade([*NODES, deployment("web", 4), budget("web", minAvailable=3)])
    assert (code, len(answer["waits"])) == (0, 1)


def test_a_budget_whose_status_allows_less_than_its_pods_would_is_believed():
    stuck = budget("web", maxUnavailable=1) | {"status": {"disruptionsAllowed": 0}}
    _, answer = upgrade([*NODES, *dumped(deployment("web", 2), ["n1", "n2"]), stuck])
    assert [one["command"] for one in answer["blockers"]] == ["kubectl describe pdb/web -n default"]


def test_a_pod_that_has_moved_to_an_old_node_moves_again():
    given = [*NODES, *dumped(deployment("web", 1), ["n1"])]
    _, answer = upgrade(given, "--surge=0", "--max-unavailable=1")
    assert [step["evicted"] for step in answer["steps"]] == [1, 1]
    assert answer["losesEveryReplica"][0]["steps"] == [1, 2]


@pytest.mark.parametrize("spec", [{"maxUnavailable": 0}, {"minAvailable": 2}, {"minAvailable": "90%"}, {}])
def test_a_budget_that_can_never_allow_an_eviction_has_a_fix_that_works(spec):
    given = [*NODES, *dumped(deployment("web", 2), ["n1", "n2"]), budget("web", **spec)]
    code, answer = upgrade(given)
    assert (code, blockers(answer), answer["blockers"][0]["nodes"]) == (1, [("budget", "web")], ["n1", "n2"])
    command = answer["blockers"][0]["command"].replace("pdb/", "poddisruptionbudget/")
    assert upgrade(after_fix(given, {"command": command}))[0] == 0


def test_a_budget_that_waits_for_a_broken_pod_is_told_apart():
    web = dumped(deployment("web", 2), ["n1", "n2"])
    web[-1]["status"] = {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}
    _, answer = upgrade([*NODES, *web, budget("web", maxUnavailable=1)], "--nodes=n1")
    assert blockers(answer) == [("budgetShort", "web")]
    assert "with 1 of 2 pods ready" in answer["blockers"][0]["reason"]


def test_one_run_finds_every_blocker():
    held = {"karpenter.sh/do-not-disrupt": "true"}
    trainer, cache = dumped(deployment("trainer", 1), ["n1"]), deployment("cache", 1, "0")
    cache["spec"]["template"]["spec"]["volumes"] = [{"name": "scratch", "emptyDir": {}}]
    db = deployment("db", 1, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    given = [
        annotate(NODES[0], held),
        NODES[1],
        *trainer[:-1],
        annotate(trainer[-1], held),
        *dumped(cache, ["n1"]),
        pod("bare", nodeName="n1"),
        *dumped(deployment("pinned", 1, nodeSelector={HOST: "n2"}), ["n2"]),
        *dumped(db, ["n2"]),
        *bound_to_node("data", "n2"),
    ]
    assert sorted(blockers(upgrade(given)[1])) == [
        ("doNotDisrupt", "n1"),
        ("doNotDisrupt", "trainer"),
        ("localData", "cache"),
        ("localData", "db"),
        ("noController", "bare"),
        ("noRoom", "pinned"),
    ]


def test_a_pod_that_fits_only_its_own_node_needs_surge():
    given = [*NODES, *dumped(deployment("web", 2, "3"), ["n1", "n2"])]
    assert upgrade(given)[0] == 0
    _, answer = upgrade(given, "--surge=0", "--max-unavailable=1")
    assert blockers(answer) == [("noRoom", "web")]
    assert "until its own is replaced" in answer["blockers"][0]["reason"]


def test_a_pod_that_was_pending_takes_the_surge_node_first():
    waiting = pod("waiting", "3") | {"metadata": {"name": "waiting", "uid": "waiting"}}
    _, answer = upgrade([*NODES, *dumped(deployment("web", 2, "3"), ["n1", "n2"]), waiting], "--nodes=n1")
    assert blockers(answer) == [("noRoom", "web")]


def test_a_bare_pod_that_a_replacement_preempts_is_a_blocker():
    urgent = dumped(deployment("urgent", 1, "3", priorityClassName="system-node-critical", priority=2000001000), ["n1"])
    _, answer = upgrade(
        [*NODES, *urgent, pod("bare", "3", nodeName="n2")], "--nodes=n1", "--surge=0", "--max-unavailable=1"
    )
    assert blockers(answer) == [("noController", "bare")]


def test_nothing_is_concluded_from_the_pods_of_another_scheduler():
    given = [
        *NODES,
        *dumped(deployment("web", 2, schedulerName="volcano"), ["n1", "n2"]),
        budget("web", minAvailable=1),
    ]
    code, answer = upgrade(given)
    assert (code, answer["blockers"], answer["losesEveryReplica"], len(answer["notJudged"])) == (1, [], [], 1)


@pytest.mark.parametrize(("fields", "kinds"), [({}, ["noRoom"]), ({"nodeTaintsPolicy": "Honor"}, [])])
def test_a_cordoned_node_counts_in_a_spread_unless_that_honours_taints(fields, kinds):
    web = deployment("web", 4, "0", topologySpreadConstraints=[spread("web", HOST, **fields)])
    _, answer = upgrade(
        [*NODES, *dumped(web, ["n1", "n1", "n2", "n2"]), budget("web", maxUnavailable="100%")], "--nodes=n1"
    )
    assert [one["kind"] for one in answer["blockers"] if "nodeTaintsPolicy: Honor" in one["fix"]] == kinds
    assert len(answer["blockers"]) == len(kinds)


def test_every_local_volume_of_a_stateful_set_is_named():
    db = deployment("db", 2) | {"kind": "StatefulSet"}
    given = dumped(db, ["n1", "n2"])
    for member in given[1:]:
        name = member["metadata"]["name"]
        member["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]
        given += bound_to_node(name, member["spec"]["nodeName"])
    ((kind, nodes),) = [(one["kind"], one["nodes"]) for one in upgrade([*NODES, *given])[1]["blockers"]]
    assert (kind, nodes) == ("localData", ["n1", "n2"])


@pytest.mark.parametrize("source", [{"emptyDir": {}}, {"hostPath": {"path": "/data"}}])
def test_the_fix_for_an_empty_dir_names_the_flag_that_kubectl_needs(source):
    web = dumped(deployment("web", 2, volumes=[{"name": "scratch"} | source]), ["n1", "n2"])
    (blocker,) = upgrade([*NODES, *web])[1]["blockers"]
    assert ("--delete-emptydir-data" in blocker["fix"]) == ("emptyDir" in source)


def test_a_volume_that_may_be_lost_is_no_blocker():
    web = dumped(deployment("web", 2, volumes=[{"name": "scratch", "emptyDir": {}}]), ["n1", "n2"])
    key = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
    marked = [annotate(web[-2], {key: "other,scratch"}), annotate(web[-1], {key: "other"})]
    assert [one["nodes"] for one in upgrade([*NODES, *web[:-2], *marked])[1]["blockers"]] == [["n2"]]


def test_a_replacement_that_a_quota_refuses_is_a_blocker():
    given = [*NODES, *dumped(deployment("web", 2), ["n1", "n2"]), resource_quota({"pods": "1"})]
    assert blockers(upgrade(given)[1]) == [("notCreated", "web")]


@pytest.mark.parametrize("is_applied", [False, True])
def test_daemons_take_their_room_on_the_new_nodes(is_applied):
    daemons = deployment("logs", 1, "2") | {"kind": "DaemonSet"}
    del daemons["spec"]["replicas"]
    given = [*NODES, *([daemons] if is_applied else dumped(daemons, ["n1", "n2"]))]
    code, answer = upgrade([*given, *dumped(deployment("web", 2, "2"), ["n1", "n2"])])
    assert (code, [step["evicted"] for step in answer["steps"]]) == (0, [1, 1])
    # It would fit on a new node that lacked its daemon.
    big = [node("n3", taints=[{"key": "a", "effect": "NoSchedule"}]), *dumped(deployment("big", 1, "3"), ["n3"])]
    assert blockers(upgrade([*given, *big])[1]) == [("noRoom", "big")]


def test_to_lists_what_stops_working(tmp_path):
    nodes = [with_kubelet(node("n1"), "v1.32.9-eks-1"), with_kubelet(node("n2"), "v1.33.4")]
    policy = {"apiVersion": "admissionregistration.k8s.io/v1beta1", "kind": "ValidatingAdmissionPolicy"}
    given = [*nodes, policy | {"metadata": {"name": "rule"}}, budget("web") | {"apiVersion": "policy/v1beta1"}]
    ratio = {"requestedToCapacityRatio": {"shape": [{"utilization": 0, "score": 0}]}}
    flags = write_config(tmp_path, NodeResourcesFit={"scoringStrategy": {"type": "MostAllocated"} | ratio})
    code, answer = upgrade(given, "--to=1.36", *flags, "--feature-gates=InPlacePodVerticalScaling=false")
    change = answer["to"]
    assert (code, change["controlPlaneSteps"]) == (1, ["1.34", "1.35", "1.36"])
    assert [(one["object"], one["reason"].split("; ")[1]) for one in change["removedApis"]] == [
        ("ValidatingAdmissionPolicy rule", "use admissionregistration.k8s.io/v1"),
        ("PodDisruptionBudget web", "use policy/v1"),
    ]
    assert change["skewedKubelets"] == [{"node": "n1", "version": "1.32.9"}]
    assert ["requestedToCapacityRatio" in one for one in change["refusedSettings"]] == [True, False]
    assert "InPlacePodVerticalScaling" in change["refusedSettings"][1]
    assert upgrade(nodes, "--to=1.35", *flags)[0] == 0


def test_to_lists_the_workloads_that_are_placed_differently_or_not_at_all():
    restarting = deployment("restarting", 1, "0")
    rule = {"action": "RestartAllContainers", "exitCodes": {"operator": "In", "values": [1]}}
    restarting["spec"]["template"]["spec"]["containers"][0] |= {"restartPolicy": "Never", "restartPolicyRules": [rule]}
    _, answer = upgrade([*NODES, restarting], "--to=1.36")
    ((workload, before, after, message),) = [tuple(one.values()) for one in answer["to"]["placements"]]
    assert (workload, before, after) == ("default/deployment/restarting", ["n1", "n2"], [])
    assert "didn't match Pod's required features" in message

    # Until 1.36 a node is scored by its balance with the pod, and from then on by the change that the pod makes.
    uneven, even = pod("uneven", "0", nodeName="n1"), pod("even", "1", nodeName="n2")
    uneven["spec"]["containers"][0]["resources"]["requests"] |= {"cpu": "1m", "memory": "9Gi"}
    even["spec"]["containers"][0]["resources"]["requests"]["memory"] = "4Gi"
    given = [
        *NODES,
        uneven,
        even,
        node("n3", taints=[{"key": "a", "effect": "NoSchedule"}]),
        deployment("web", 1, "300m"),
    ]
    code, answer = upgrade(given, "--to=1.36", "--nodes=n3")
    (moved,) = [one for one in answer["to"]["placements"] if one["workload"].endswith("web")]
    assert (code, moved["before"], moved["after"]) == (0, ["n2"], ["n1"])


def test_a_replica_that_was_pending_and_takes_the_place_of_another_blocks_nothing():
    code, answer = upgrade([*NODES, *dumped(deployment("web", 3, "3"), ["n1", "n2", ""])])
    assert (code, answer["blockers"]) == (0, [])


def test_a_pod_with_no_room_has_its_cause_in_plain_words():
    (blocker,) = upgrade([*NODES, *dumped(deployment("web", 1, nodeSelector={HOST: "n2"}), ["n2"])])[1]["blockers"]
    assert blocker["reason"].startswith(f"it fits on no other node. No node is labelled {HOST}=n2.")
