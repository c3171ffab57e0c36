"""Why a pod is Pending, and the fixes: each is applied afresh from its printed command."""

import json
import subprocess

import pytest
from control_plane import ROOT
from objects import HOST, ZONE, apart, berth, claim, deployment, node, pod, running, spread, storage_class, taint
from replay import after_fix, ask, failed_fixes, read_objects

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
CONTROL_PLANE = taint("node-role.kubernetes.io/control-plane")


def needing(key, *values):
    term = {"matchExpressions": [{"key": key, "operator": "In", "values": values}]}
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}


def with_port(item, port):
    item["spec"]["containers"][0]["ports"] = [{"containerPort": 9}, {"containerPort": 80, "hostPort": port}]
    return item


def with_resources(item, **resources):
    item["spec"]["containers"][0]["resources"] = resources
    return item


def using(claim_name):
    return pod("db", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": claim_name}}])


def zoned(*names, **spec):
    return [node(name, labels={ZONE: name[0]}, **spec) for name in names]


def zonal_class(zone):
    topologies = [{"matchLabelExpressions": [{"key": ZONE, "values": [zone]}]}]
    return storage_class("zonal", "example.com/disk") | {"allowedTopologies": topologies}


def stuck_rollout():
    nodes = [node(f"n{i}") for i in range(3)]
    before = running(deployment("web", 3, affinity=apart("web")), ["n0", "n1", "n2"])
    return [*nodes, *before, deployment("web", 3, "2", affinity=apart("web"))]


CASES = {
    "Tolerate the taint dedicated=gpu:NoSchedule": [node("n1", taints=[taint("dedicated=gpu")]), deployment("web", 2)],
    "Lower the pod's request for cpu from 2 to 1500m": [node("n1", "1500m"), pod("web", "2")],
    "Lower the pod's request for cpu from 5 to 4": [node("n1"), with_resources(pod("web"), limits={"cpu": "5"})],
    'Select gpu="" instead of gpu=true': [node("n1", labels={"gpu": ""}), pod("web", nodeSelector={"gpu": "true"})],
    "Select example.com/tier=a instead of example.com/teir=a": [
        node("n1", labels={"example.com/tier": "a"}),
        pod("web", nodeSelector={"example.com/teir": "a"}),
    ],
    "Label node n1 with disk=ssd": [node("n1"), deployment("web", 1, affinity=needing("disk", "ssd"))],
    "Uncordon node n1": [
        node("n1", unschedulable=True, taints=[taint("node.kubernetes.io/unschedulable")]),
        pod("web"),
    ],
    "Set schedulerName to default-scheduler": [node("n1"), deployment("web", 1, schedulerName="default-schedular")],
    "Remove the scheduling gate wait": [node("n1"), pod("web", schedulingGates=[{"name": "wait"}])],
    "Set nodeTaintsPolicy: Honor on the spread over topology.kubernetes.io/zone": [
        *zoned("a1", "b1"),
        *zoned("c1", taints=[taint("dedicated")]),
        deployment("web", 4, topologySpreadConstraints=[spread("web")]),
    ],
    "Drop minDomains on the spread over topology.kubernetes.io/zone": [
        *zoned("a1", "b1"),
        deployment("web", 4, topologySpreadConstraints=[spread("web", minDomains=3)]),
    ],
    "Make the required anti-affinity to app=web by kubernetes.io/hostname a preference": [
        *zoned("a1", "b1"),
        deployment("web", 4, affinity=apart("web")),
    ],
    "Make the required node affinity a preference": [*zoned("a1"), pod("web", affinity=needing(ZONE, "z"))],
    "Lower the pod's request for cpu from 500 to 500m": [node("n1"), deployment("web", 2, "500")],
    "Lower the pod's request for cpu from 4 to 2": [node("n1"), node("n2", "3"), deployment("web", 3, "4")],
    "Add a node like a1, labelled topology.kubernetes.io/zone=b": [
        *zoned("a1"),
        zonal_class("b"),
        claim("data", "zonal", "1Gi"),
        using("data"),
    ],
    "Remove hostPort 8080": [node("n1"), with_port(pod("old", nodeName="n1"), 8080), with_port(pod("web"), 8080)],
    "Add 3 nodes like n1": [node("n1"), deployment("web", 4, "4")],
    "Add a node like n1, with 1 example.com/gpu": [
        node("n1"),
        with_resources(pod("web"), limits={"example.com/gpu": 1}),
    ],
    "Roll with maxSurge: 0 and maxUnavailable: 1, so that an old pod leaves first": stuck_rollout(),
    "Create the claim data, of class fast": [node("n1"), storage_class("fast", "example.com/disk"), using("data")],
    "Create the claim data, of class local, and create a local volume on node n1 for the claim data": [
        node("n1"),
        storage_class("local"),
        using("data"),
    ],
    "Create a local volume on node n1 for the claim data": [
        node("n1"),
        storage_class("local"),
        claim("data", "local", "5Gi"),
        using("data"),
    ],
    "Set schedulerName to default-scheduler, and tolerate the taint spot:NoSchedule": [
        node("n1", taints=[taint("spot")]),
        pod("web", schedulerName="default-sheduler", tolerations=[{"key": "other", "operator": "Exists"}]),
    ],
}


@pytest.mark.parametrize("best", CASES)
def test_the_best_fix_is_the_expected_one_and_every_fix_works_afresh(best):
    (case,) = ask(CASES[best], "explain")["pending"]
    assert case["fixes"][0]["summary"] == best
    assert failed_fixes(CASES[best], case) == []


def test_a_pod_whose_room_is_held_for_a_nominee_on_a_node_of_best_effort_pods_gets_a_fix():
    idle = [with_resources(pod(f"idle-{i}", nodeName="n1")) for i in range(10)]
    nominee = pod("nominee", priority=9) | {"status": {"nominatedNodeName": "n1"}}
    (fix,) = ask([node("n1", "1"), *idle, nominee, pod("web")], "explain", "web")["fixes"]
    assert fix["summary"] == "Add a node like n1"


def test_the_fixes_for_the_example_work_afresh():
    objects = read_objects(ROOT / "examples" / "cluster.yaml", ROOT / "examples" / "shop.yaml")
    (case,) = ask(objects, "explain")["pending"]
    assert case["fixes"]
    assert failed_fixes(objects, case) == []


@pytest.mark.parametrize("guard", [CONTROL_PLANE, taint("node.kubernetes.io/disk-pressure")])
def test_a_guarding_taint_is_tolerated_only_after_every_harmless_fix(guard):
    fixes = ask([node("guarded", taints=[guard]), node("small", "1"), pod("web", "3")], "explain", "web")["fixes"]
    assert [fix["harmful"] for fix in fixes] == [False, False, True]
    assert fixes[-1]["summary"].startswith("Tolerate")


def summaries(given, *flags):
    return [(fix["summary"], fix["harmful"]) for fix in ask(given, "explain", *flags)["pending"][0]["fixes"]]


def test_what_can_break_the_pod_or_its_neighbours_is_marked_harmful():
    linux = node("n1", labels={"kubernetes.io/os": "linux", "tier": "realtime"})
    given = [linux, pod("web", nodeSelector={"kubernetes.io/os": "windows"})]
    assert summaries(given) == [
        ("Add a node like n1, but running windows", False),
        ("Select kubernetes.io/os=linux instead of kubernetes.io/os=windows", True),
    ]
    given = [
        linux,
        pod("old", nodeName="n1", nodeSelector={"tier": "realtime"}),
        pod("web", nodeSelector={"tier": "batch"}),
    ]
    assert summaries(given)[-1] == ("Label node n1 with tier=batch", True)


def test_a_gpu_node_is_offered_first_only_to_pods_that_need_a_gpu():
    gpu = node("gpu", "64", taints=[taint("gpu")])
    gpu["status"]["allocatable"] |= {"nvidia.com/gpu": "1"}
    assert summaries([node("n1"), gpu, pod("web", "5")])[0][0].startswith("Lower")
    trainers = deployment("train", 3)
    with_resources(trainers["spec"]["template"], limits={"nvidia.com/gpu": 1})
    assert summaries([node("n1"), gpu, trainers])[0][0] == "Add 2 nodes like gpu, and tolerate the taint gpu:NoSchedule"


def test_no_fix_undoes_the_drain_that_was_asked_about():
    given = [node("n1"), *running(deployment("web", 1), ["n1"])]
    assert summaries(given, "--drain", "n1") == [("Add a node like n1", False)]
    assert ask(given, "explain", "web-old-0", "--drain", "n1")["node"] is None


def test_every_pending_pod_of_a_replica_set_is_replaced():
    dump = running(deployment("web", 2) | {"kind": "ReplicaSet"}, ["", ""])
    given = [node("n1", taints=[taint("spot")]), *dump]
    fix = ask(given, "explain")["pending"][0]["fixes"][0]
    assert ask(after_fix(given, fix), "plan")["summary"]["pending"] == 0


def test_a_patch_holds_for_a_template_that_the_input_lacks():
    limited = deployment("web", 1)
    with_resources(limited["spec"]["template"], limits={"cpu": "5"})
    stored = running(deployment("web", 1), [""])[1]
    stored = with_resources(json.loads(json.dumps(stored)), requests={"cpu": "5"}, limits={"cpu": "5"})
    fix = ask([node("n1"), stored], "explain")["pending"][0]["fixes"][0]
    assert ask(after_fix([node("n1"), limited], fix), "plan")["summary"]["placed"] == 1


def test_a_fix_warns_of_the_rollout_that_it_starts():
    dump = running(deployment("web", 3, affinity=apart("web")), ["n0", "n1", ""])
    given = [node("n0"), node("n1"), node("n2", taints=[taint("spot")]), *dump]
    assert ask(given, "explain", "deploy/web")["fixes"][0]["caveats"] == [
        "This rolls its 2 running pods too.",
        "There is then no room to surge, so that rollout stalls unless maxUnavailable is at least 1.",
    ]


def test_a_missing_storage_class_is_named():
    given = [node("n1"), storage_class("gp3"), claim("data", "gp2", "1Gi"), using("data")]
    expected = 'The claim data asks for the StorageClass gp2, which does not exist; did you mean "gp3"?'
    assert expected in ask(given, "explain", "db")["findings"]


def test_no_request_is_lowered_past_a_limit_range():
    limits = {"limits": [{"type": "Container", "min": {"cpu": "2"}}]}
    least = {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "least"}, "spec": limits}
    fixes = ask([node("n1", "1"), least, pod("web", "2")], "explain", "web")["fixes"]
    assert [fix["summary"] for fix in fixes] == ["Add a node like n1, with 2 cpu"]


def test_the_pod_that_repels_is_named_and_deleting_it_is_marked_harmful():
    given = [node("n1"), pod("jealous", nodeName="n1", affinity=apart("web")), pod("web", labels={"app": "web"})]
    answer = ask(given, "explain", "web")
    assert answer["nodes"][0]["reasons"][0]["pod"] == "default/jealous"
    assert [(fix["summary"], fix["harmful"]) for fix in answer["fixes"]] == [
        ("Add a node like n1", False),
        ("Delete pod default/jealous", True),
    ]
    assert ask(after_fix(given, answer["fixes"][1]), "explain", "web")["node"] == "n1"


def test_a_name_stays_one_word_in_a_real_shell(tmp_path):
    name = "n 1'; touch pwned; $(touch pwned) `touch pwned` \"\\"
    cordoned = node("n1", unschedulable=True)
    cordoned["metadata"]["name"] = name
    command = ask([cordoned, pod("web")], "explain", "web", "--context", "it's")["fixes"][0]["command"]
    script = 'kubectl() { printf "%s\\n" "$@"; }; ' + command
    printed = subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True, text=True).stdout
    assert printed.splitlines() == ["--context=it's", "uncordon", f"node/{name}"]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("taken", "needed", "verdict"), [("2", "3", "fragmentation"), ("3", "3", "shortage"), ("0", "5", "tooLarge")]
)
def test_fragmentation_is_told_from_shortage(taken, needed, verdict):
    given = [item for name in "ab" for item in [node(name), pod(f"on-{name}", taken, nodeName=name)]]
    given += [node("spare", "64", taints=[taint("dedicated")]), pod("web", needed)]
    (cpu,) = ask(given, "explain", "web")["resources"]
    assert (cpu["verdict"], cpu["nodes"], cpu["freeInSum"]) == (verdict, 2, str(8 - 2 * int(taken)))


def test_the_conflict_is_the_smallest_one_and_not_merely_one_that_cannot_shrink():
    labels = [{"a": "1", "b": "1"}, {"c": "1", "d": "1", "b": "1"}, {"c": "1", "d": "1", "a": "1"}]
    given = [node(f"n{i}", labels=one) for i, one in enumerate(labels)]
    wanted = pod("web", nodeSelector={"0": "1", "a": "1", "b": "1", "c": "1"})
    assert ask([*given, wanted], "explain", "web")["conflict"] == ["nodeSelector 0=1"]
    del wanted["spec"]["nodeSelector"]["0"]
    assert ask([*given, wanted], "explain", "web")["conflict"] == [f"nodeSelector {key}=1" for key in "abc"]


def test_a_workload_is_explained_once_its_other_pods_are_placed():
    given = [*zoned("a1", "a2", "a3", "b1"), node("b2", labels={ZONE: "b"}, unschedulable=True)]
    given.append(deployment("web", 5, affinity=apart("web"), topologySpreadConstraints=[spread("web")]))
    answer = ask(given, "explain", "deploy/web")
    assert answer["pods"] == ["default/web-3", "default/web-4"]
    assert answer["spread"][0]["counts"] == {"a": 2, "b": 1}
    assert answer["conflict"] == [
        "not tolerating a cordon",
        f"required anti-affinity to app=web by {HOST}",
        f"spread over {ZONE} with maxSkew 1",
    ]
    assert [(group["nodes"], len(group["reasons"])) for group in answer["groups"]] == [(1, 1), (1, 1), (1, 2), (2, 3)]
    assert "explain default/deployment/web" in berth("explain", "web-4", "-f", "-", given=given).stderr


def test_with_no_name_all_that_is_pending_is_grouped_by_cause():
    given = [
        node("n1"),
        deployment("big", 3, "9"),
        deployment("picky", 2, nodeSelector={"a": "b"}),
        pod("huge", "99"),
        pod("fine"),
    ]
    done = berth("explain", "-f", "-", "-o", "json", given=given)
    answer = json.loads(done.stdout)
    assert [(case["workload"], case["cause"]) for case in answer["pending"]] == [
        ("default/deployment/big", "Insufficient cpu"),
        ("default/pod/huge", "Insufficient cpu"),
        ("default/deployment/picky", "didn't match Pod's node affinity/selector"),
    ]
    assert (done.returncode, answer["summary"]) == (
        1,
        {
            "pending": 6,
            "placed": 1,
            "victims": 0,
            "lost": 0,
            "blocked": 0,
            "brokenBudgets": 0,
            "notCreated": 0,
            "notRunning": 0,
        },
    )
    assert berth("explain", "-f", "-", given=[node("n1"), pod("fine")]).returncode == 0


def test_the_nearest_label_is_named():
    answer = ask([node("n1", labels={"gpu": ""}), pod("web", affinity=needing("gpu", "true"))], "explain", "web")
    assert answer["nearLabels"] == [{"wanted": {"gpu": "true"}, "found": {"gpu": ""}, "nodes": 1}]


@pytest.mark.parametrize(
    ("resources", "qos"),
    [
        ({}, "BestEffort"),
        ({"limits": {"cpu": "1"}}, "Burstable"),
        ({"limits": {"cpu": "1", "memory": "4Gi"}}, "Guaranteed"),
    ],
)
def test_a_placed_pod_has_its_qos_class_and_its_lead(resources, qos):
    given = [
        node("n1"),
        node("n2", taints=[taint("spot", "PreferNoSchedule")]),
        with_resources(pod("web"), **resources),
    ]
    answer = ask(given, "explain", "web")
    assert (answer["qosClass"], answer["findings"]) == (qos, ["That node beats n2 by 300: TaintToleration +300."])
