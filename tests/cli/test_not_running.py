"""Pods that have a node, and do not run on it."""

import pytest
from dumps import changed, dumped, plan, with_spec
from objects import ZONE, apart, berth, claim, deployment, node, pod, spread, taint
from replay import ask

NODES = [node("n1"), node("n2")]
PORT = [{"containerPort": 80, "hostPort": 80}]
DATA = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]


def failures(answer):
    return [(entry["node"], entry["reason"]) for entry in answer["notRunning"]]


def disk(mode="ReadWriteOnce"):
    spec = {"capacity": {"storage": "1Gi"}, "accessModes": [mode], "storageClassName": "disk"}
    spec["csi"] = {"driver": "disk.example.com", "volumeHandle": "1"}
    wanted = with_spec(claim("data", "disk", "1Gi"), accessModes=[mode], volumeName="data")
    return [{"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "data"}, "spec": spec}, wanted]


@pytest.mark.parametrize(
    ("named", "reason"),
    [
        (pod("big", "4", nodeName="n1"), "OutOfcpu"),
        (pod("picky", nodeName="n1", nodeSelector={"disk": "ssd"}), "NodeAffinity"),
        (changed(pod("web", nodeName="n1"), ports=PORT), "NodePorts"),
        (deployment("web", 2, "2", nodeName="n1"), "OutOfcpu"),
    ],
)
def test_the_kubelet_judges_a_pod_that_names_its_node(named, reason):
    code, answer = plan([*NODES, changed(pod("first", nodeName="n1"), ports=PORT), named])
    assert (code, failures(answer)) == (1, [("n1", reason)])


def test_only_a_no_execute_taint_keeps_out_a_pod_that_names_its_node():
    for effect, expected in [("NoSchedule", []), ("NoExecute", [("n1", "TaintToleration")])]:
        assert failures(plan([node("n1", taints=[taint("a", effect)]), pod("web", nodeName="n1")])[1]) == expected


def test_a_rejected_pod_holds_no_room_and_a_running_one_is_not_judged_again():
    assert plan([node("n1"), pod("big", "9", nodeName="n1"), pod("web")])[1]["summary"]["placed"] == 1
    assert plan([node("n1"), pod("big", "9", nodeName="n1") | {"status": {"phase": "Running"}}])[0] == 0


def test_every_command_knows_that_a_pod_does_not_run_on_another_os():
    nodes = [node("n1", labels={"kubernetes.io/os": "linux"}), node("w1", "64", {"kubernetes.io/os": "windows"})]
    web = deployment("web", 1, os={"name": "linux"})
    for question in [["plan"], ["explain"], ["explain", "deploy/web"], ["explain", "web-0"]]:
        assert failures(ask([*nodes, web], *question)) == [("w1", "PodOSNotSupported")]
        assert berth(*question, "-f", "-", given=[*nodes, web]).returncode == 1
    dump = [*nodes, *dumped(web, ["n1"])]
    assert plan(dump, "--restart", "deploy/web")[1]["rollouts"][0]["stuck"]
    assert ask(dump, "capacity", "deploy/web")["limitedBy"] == "PodOSNotSupported"
    assert "goes to w1 and does not run" in ask(dump, "survive")["outages"][0]["workloads"][0]["message"]


NO_ATTACHING = {
    "apiVersion": "storage.k8s.io/v1",
    "kind": "CSIDriver",
    "metadata": {"name": "disk.example.com"},
    "spec": {"attachRequired": False},
}


@pytest.mark.parametrize(
    ("storage", "strategy", "stuck"),
    [
        (disk(), {}, True),
        (disk(), {"type": "Recreate"}, False),
        (disk(), {"rollingUpdate": {"maxUnavailable": 1}}, False),
        (disk("ReadWriteMany"), {}, False),
        ([*disk(), NO_ATTACHING], {}, False),
    ],
)
def test_a_rollout_sticks_while_the_old_pod_holds_the_disk(storage, strategy, stuck):
    web = deployment("web", 1, "3", volumes=DATA)
    code, answer = plan(
        [*NODES, *storage, *dumped(web, ["n1"]), with_spec(changed(web, image="new"), strategy=strategy)]
    )
    assert (code, answer["rollouts"][0]["stuck"], failures(answer)) == (
        stuck,
        stuck,
        stuck * [("n2", "FailedAttachVolume")],
    )


def test_a_pod_starts_once_the_holder_of_its_disk_has_gone():
    old = deployment("old", 1, volumes=DATA, affinity=apart("old"))
    given = [*NODES, *disk(), *dumped(old, ["n1"]), deployment("new", 1, "4", volumes=DATA)]
    assert failures(plan(given)[1]) == [("n2", "FailedAttachVolume")]
    given[-2]["metadata"]["ownerReferences"] = []
    assert failures(plan(given, "--drain", "n1")[1]) == []


def test_a_drain_reports_the_local_data_that_it_deletes():
    cache = deployment("cache", 1, volumes=[{"name": "scratch", "emptyDir": {}}])
    given = [*NODES, *dumped(cache, ["n1"]), *dumped(deployment("web", 1), ["n1"])]
    displaced = plan(given, "--drain", "n1")[1]["displaced"]
    assert [entry["pod"] for entry in displaced if entry.get("losesLocalData")] == ["default/cache-old-0"]
    assert "--delete-emptydir-data" in berth("plan", "-f", "-", "--drain", "n1", given=given).stdout


@pytest.mark.parametrize(("kind", "waiting", "stranded"), [("StatefulSet", ["default/db-0"], 0), ("Deployment", [], 1)])
def test_a_stateful_pod_waits_until_its_node_is_deleted_and_is_judged_then(kind, waiting, stranded):
    nodes = [node(name, labels={ZONE: name}) for name in ["a", "b"]]
    db = deployment("db", 2, topologySpreadConstraints=[spread("db")]) | {"kind": kind}
    dump = dumped(db, ["a", "b"])
    for made in dump[-2:]:
        made["spec"]["tolerations"] = [{"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}]
    outage = ask([*nodes, *dump], "survive")["outages"][0]
    assert (outage["waitingForNodeDeletion"], len(outage["workloads"])) == (waiting, stranded)


def test_a_pod_of_the_dump_that_waits_for_its_disk_is_found():
    *dump, late = dumped(deployment("web", 2, volumes=DATA), ["n1", "n2"])
    given = [*NODES, *disk(), *dump, late | {"status": {"phase": "Pending"}}]
    for question in [["plan"], ["explain"], ["explain", "deploy/web"], ["explain", "web-old-1"]]:
        assert failures(ask(given, *question)) == [("n2", "FailedAttachVolume")]


def test_a_template_may_name_a_node_that_is_not_there():
    assert failures(plan([*NODES, deployment("web", 1, nodeName="n9")])[1]) == [("n9", "NodeNotFound")]
