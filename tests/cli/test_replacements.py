"""The pod that a controller makes in place of one that is drained, lost or preempted."""

import pytest
from dumps import changed, dumped, limit_range, names, not_created, plan, resource_quota, with_spec
from objects import deployment, node, pod
from replay import ask

NODES = [node("n1"), node("n2", "2")]
WEB = deployment("web", 1)
BARE = changed(WEB, resources={})
DB = deployment("db", 3) | {"kind": "StatefulSet"}


def priority_class(name, value):
    header = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
    return header | {"metadata": {"name": name, "uid": name}, "value": value}


REFUSED_BY_WEBHOOK = {"conditions": [{"type": "ReplicaFailure", "status": "True", "message": "it is not signed"}]}


@pytest.mark.parametrize(
    ("dump", "reason"),
    [
        ([limit_range(default={"cpu": "500m"}), *dumped(WEB, ["n1"])], "default limit of 500m"),
        (dumped(WEB, ["n1"], **REFUSED_BY_WEBHOOK), "it is not signed"),
        (
            [
                priority_class("system-node-critical", 2000001000),
                *dumped(deployment("web", 1, priorityClassName="gone"), ["n1"]),
            ],
            "PriorityClass gone no longer exists",
        ),
    ],
)
def test_no_command_counts_on_a_pod_that_admission_would_refuse_today(dump, reason):
    given = [*NODES, *dump]
    code, answer = plan(given, "--drain", "n1")
    assert (code, answer["displaced"][0]["comesBack"]) == (1, False)
    assert [reason in text for _, _, text in not_created(answer)] == [True]
    assert reason in ask(given, "survive")["outages"][0]["workloads"][0]["message"]
    assert ask(given, "capacity", "deploy/web")["fits"] == 0


def test_it_gets_the_defaults_of_a_later_limit_range():
    given = [*NODES, *dumped(BARE, ["n1"])]
    assert names(plan([*given, limit_range(defaultRequest={"cpu": "3"})], "--drain", "n1")[1]["pending"]) == [
        "web-old-0"
    ]
    stated = [resource_quota({"requests.cpu": "9"}), limit_range(defaultRequest={"cpu": "1"})]
    assert plan([*given, *stated], "--drain", "n1")[0] == 0


def test_a_stateful_set_makes_it_from_its_present_template():
    small = with_spec(DB, replicas=1, updateStrategy={"type": "OnDelete"})
    given = [*NODES, *dumped(small, ["n1"]), changed(small, resources={"requests": {"cpu": "3"}})]
    assert plan(given)[0] == 0
    assert names(plan(given, "--drain", "n1")[1]["pending"]) == ["db-0"]
    assert ask(given, "survive")["outages"][0]["workloads"][0]["notRescheduled"] == 1


@pytest.mark.parametrize(("policy", "pending", "waiting"), [("OrderedReady", 1, 2), ("Parallel", 3, 0)])
@pytest.mark.parametrize("is_applied", [False, True])
def test_the_pods_of_an_ordered_stateful_set_come_back_in_turn(policy, pending, waiting, is_applied):
    db = with_spec(DB, podManagementPolicy=policy)
    dump = [node("n1"), *dumped(db, 3 * ["n1"]), *is_applied * [db]]
    for what_if in ["--drain", "--remove-node"]:
        summary = plan([*dump, node("n2", "0")], what_if, "n1")[1]["summary"]
        assert (summary["pending"], summary["notCreated"]) == (pending, waiting)
        assert plan([*dump, node("n2")], what_if, "n1")[0] == 0


def test_it_waits_for_the_quota_that_a_lost_pod_frees():
    given = [*NODES, resource_quota({"pods": "1"}), *dumped(WEB, ["n1"]), pod("zombie", nodeName="n1")]
    given[-1]["metadata"]["uid"] = "zombie"
    answer = plan(given, "--remove-node", "n1")[1]
    assert (names(answer["placed"]), answer["notCreated"]) == (["web-old-0"], [])


def test_a_template_that_names_a_node_runs_on_no_other():
    given = [*NODES, *dumped(deployment("web", 1, nodeName="n1"), ["n1"])]
    assert "names the node n1" in not_created(plan(given, "--drain", "n1")[1])[0][2]
    assert ask(given, "capacity", "deploy/web")["nodes"] == [{"name": "n1", "fits": 3}]


def test_a_daemon_that_is_not_made_again_is_missed():
    agent = WEB | {"kind": "DaemonSet", "spec": {key: WEB["spec"][key] for key in ["selector", "template"]}}
    big = deployment("big", 1, "4", priorityClassName="system-node-critical")
    given = [node("n1"), resource_quota({"pods": "0"}), *dumped(agent, ["n1"]), agent]
    code, answer = plan([*given, big | {"metadata": {"name": "big", "namespace": "other"}}])
    assert (code, answer["summary"]["notCreated"]) == (1, 1)


@pytest.mark.parametrize("what_if", [["--remove-node", "n2"], ["--taint", "n2", "old=yes:NoExecute"]])
def test_a_pending_daemon_goes_with_its_node(what_if):
    daemon = dumped(deployment("agent", 1, "3") | {"kind": "DaemonSet"}, [None])[1]
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n2"]}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    daemon["spec"]["affinity"] = {"nodeAffinity": required}
    code, answer = plan([*NODES, daemon], *what_if)
    assert (code, answer["deleted"]) == (0, ["default/agent-0"])
