"""What-if on plan, rollouts, capacity and survive."""

import json
from collections import Counter

import pytest
from control_plane import ROOT
from objects import (
    ZONE,
    apart,
    berth,
    budget,
    claim,
    deployment,
    local_volume,
    node,
    pod,
    running,
    spread,
    storage_class,
)
from replay import ask

NODES = [node(name, labels={ZONE: name[0]}) for name in ["a1", "a2", "b1"]]
TWO_ZONES = [NODES[0], NODES[2]]


def daemon_set(name, cpu="1", **spec):
    made = deployment(name, 1, cpu, **spec) | {"kind": "DaemonSet"}
    del made["spec"]["replicas"]
    return made


def plan(given, *flags):
    done = berth("plan", "-f", "-", "-o", "json", *flags, given=given)
    return done.returncode, json.loads(done.stdout)


def moves(answer):
    return {entry["pod"].split("/")[1]: entry["to"] if entry["comesBack"] else "gone" for entry in answer["displaced"]}


@pytest.mark.parametrize("flag", ["--remove-node", "--drain"])
@pytest.mark.parametrize("nodes", ["a1,a2", f"{ZONE}=a", f"{ZONE} in (a, z),!absent", f"{ZONE}!=b"])
def test_displaced_pods_come_back_as_their_controllers_would_bring_them(flag, nodes):
    given = [*NODES, *running(deployment("web", 2), ["a1", "a2"]), pod("bare", nodeName="a1")]
    code, answer = plan(given + running(daemon_set("logs"), ["a1", "a2", "b1"]), flag, nodes)
    assert moves(answer) == {"web-old-0": "b1", "web-old-1": "b1", "bare": "gone"}
    assert (code, answer["summary"]["placed"], answer["summary"]["lost"]) == (1, 2, 1)


@pytest.mark.parametrize("flag", ["--remove-node", "--drain"])
def test_a_selector_gives_up_only_the_nodes_that_were_there(flag):
    given, copies = [NODES[0], *running(deployment("web", 1), ["a1"])], ["--add-node", "a1=2"]
    code, answer = plan(given, *copies, flag, f"{ZONE}=a", flag, "a1-copy-1")
    assert (code, moves(answer)) == (0, {"web-old-0": "a1-copy-2"})
    done = berth("plan", "-f", "-", *copies, flag, "kubernetes.io/hostname=a1-copy-1", given=given)
    assert (done.returncode, "give those by name" in done.stderr) == (2, True)


def test_a_drain_goes_on_for_as_long_as_replacements_find_a_place():
    web = [*running(deployment("web", 3), ["a1"] * 3), budget("web", maxUnavailable=1)]
    code, answer = plan([*TWO_ZONES, *web], "--drain", "a1")
    assert (code, list(moves(answer).values()), answer["blocked"]) == (0, ["b1"] * 3, [])
    code, answer = plan([NODES[0], node("b1", "1"), *web], "--drain", "a1")
    assert (code, list(moves(answer).values())) == (1, ["b1", None])
    assert [entry["reason"] for entry in answer["blocked"]] == [
        "it allows no disruption while the replacement of default/web-old-1 is Pending"
    ]


def test_a_budget_blocks_a_drain_and_not_a_removal():
    given = [*NODES, *running(deployment("web", 2), ["a1", "a2"]), budget("web", minAvailable=2)]
    code, answer = plan(given, "--drain", "a1")
    assert (code, answer["displaced"]) == (1, [])
    assert answer["blocked"] == [
        {"pod": "default/web-old-0", "node": "a1", "budget": "default/web", "reason": "it allows no disruption"}
    ]
    assert "BLOCKS THE DRAIN" in berth("plan", "-f", "-", "--drain", "a1", given=given).stdout
    assert plan(given, "--remove-node", "a1")[0] == 0


@pytest.mark.parametrize(
    ("least", "policy", "code"), [(1, "IfHealthyBudget", 0), (2, "IfHealthyBudget", 1), (2, "AlwaysAllow", 0)]
)
def test_an_unready_pod_is_evicted_as_its_budgets_policy_says(least, policy, code):
    web = running(deployment("web", 2), ["a1", "a2"])
    web[1]["status"] = {"conditions": [{"type": "Ready", "status": "False"}]}
    given = [*NODES, *web, budget("web", minAvailable=least, unhealthyPodEvictionPolicy=policy)]
    assert plan(given, "--drain", "a1")[0] == code


@pytest.mark.parametrize(
    ("where", "flags", "code"),
    [
        (["a1", "a2"], ["--scale", "deploy/web=3"], 0),
        (["a1", "a2", "b1"], ["--scale", "deploy/web=2"], 1),
        (["a1", "a2", "b1"], ["--remove-node", "a2,b1"], 1),
    ],
)
def test_a_budget_follows_the_other_changes(where, flags, code):
    given = [*NODES, *running(deployment("web", len(where)), where), budget("web", minAvailable=2)]
    assert len(plan(given, "--drain", "a1", *flags)[1]["blocked"]) == code
    assert berth("explain", "-f", "-", "--drain", "a1", *flags, given=given).returncode == code


def test_a_victim_of_a_displaced_pod_has_to_find_a_place_too():
    given = [
        *TWO_ZONES,
        *running(deployment("high", 1, "3", priority=9), ["a1"]),
        *running(deployment("low", 1, "3"), ["b1"]),
    ]
    code, answer = plan(given, "--drain", "a1")
    assert (code, moves(answer)) == (1, {"high-old-0": "b1", "low-old-0": None})


def test_an_unchanged_template_is_rolled_on_request():
    web = deployment("web", 3, affinity=apart("web"))
    given = [*NODES, *running(web, ["a1", "a2", "b1"]), web]
    assert "nothing to place" in berth("plan", "-f", "-", given=given).stderr
    assert plan(given, "--restart", "applied")[1]["rollouts"][0]["stuck"]
    assert plan(given[:-1], "--restart", "deploy/web")[1]["rollouts"][0]["stuck"]


def test_a_daemon_set_does_not_roll_past_a_node_that_is_down():
    down = node("down", taints=[{"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}])
    given = [down, *TWO_ZONES, *running(daemon_set("logs"), ["down", "a1", "b1"]), daemon_set("logs", "2")]
    assert plan(given)[1]["rollouts"][0]["stuck"]


def test_a_selector_cannot_be_changed():
    other = deployment("other", 1) | {"metadata": {"name": "web"}}
    done = berth("plan", "-f", "-", given=[*NODES, *running(deployment("web", 1), ["a1"]), other])
    assert (done.returncode, "spec.selector: differs from the cluster's" in done.stderr) == (2, True)


def test_a_no_execute_taint_honours_toleration_seconds():
    def tolerant(name, **fields):
        return running(deployment(name, 1, tolerations=[{"key": "sick", "operator": "Exists"} | fields]), ["a1"])

    given = [
        *TWO_ZONES,
        *running(deployment("plain", 1), ["a1"]),
        *tolerant("patient", tolerationSeconds=60),
        *tolerant("stays"),
    ]
    answer = plan(given, "--taint", "a1", "sick=yes:NoExecute")[1]
    assert [(entry["pod"], entry["afterSeconds"]) for entry in answer["displaced"]] == [
        ("default/plain-old-0", 0),
        ("default/patient-old-0", 60),
    ]
    assert plan(given, "--taint", "a1", "sick=yes:NoSchedule")[1]["displaced"] == []


def test_a_copy_of_a_node_runs_its_daemon_sets_first():
    given = [node("n1"), *running(daemon_set("logs"), ["n1"]), deployment("web", 12)]
    answer = plan(given, "--add-node", "n1=2")[1]
    assert Counter(entry["node"] for entry in answer["placed"]) == {"n1": 3, "n1-copy-1": 3, "n1-copy-2": 3}


def test_a_new_label_reaches_pods_and_daemon_sets():
    wants = {"nodeSelector": {"disk": "ssd"}}
    given = [*NODES, *running(daemon_set("trim", **wants), []), pod("db", **wants)]
    assert {entry["pod"]: entry["node"] for entry in plan(given, "--label", "b1", "disk=ssd")[1]["placed"]} == {
        "default/db": "b1",
        "default/trim-b1": "b1",
    }


def test_a_workload_in_a_dump_is_scaled_up_and_down():
    given = [*NODES, *running(deployment("web", 3), ["a1", "a1", "b1"])]
    assert plan(given, "--scale", "deploy/web=5")[1]["summary"]["placed"] == 2
    assert plan(given, "--scale", "default/deployments.apps/web=2")[1]["deleted"] == ["default/web-old-1"]


def test_a_scale_down_ranks_its_pods_once():
    given = [*NODES, *running(deployment("web", 7), ["a1"] * 4 + ["b1"] * 3)]
    assert sorted(plan(given, "--scale", "deploy/web=3")[1]["deleted"]) == [f"default/web-old-{i}" for i in range(4)]


def test_a_stateful_pod_is_held_by_its_local_volume_and_an_ephemeral_one_is_not():
    bound = claim("data", "local", "1Gi") | {"status": {"phase": "Bound"}}
    bound["spec"]["volumeName"] = "disk"
    db = deployment("db", 1, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    scratch = {"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": claim("", "fast", "1Gi")["spec"]}}}
    given = [
        *TWO_ZONES,
        storage_class("local"),
        storage_class("fast", "example.com/disk"),
        local_volume("disk", "a1", "1Gi"),
        bound,
    ]
    given += running(db | {"kind": "StatefulSet"}, ["a1"]) + running(deployment("web", 1, volumes=[scratch]), ["a1"])
    assert moves(plan(given, "--remove-node", "a1")[1]) == {"db-0": None, "web-old-0": "b1"}


def test_a_rollout_that_would_stick_says_so():
    before = running(deployment("web", 3, affinity=apart("web")), ["a1", "a2", "b1"])
    code, answer = plan([*NODES, *before, deployment("web", 3, "2", affinity=apart("web"))])
    assert code == 1
    assert answer["rollouts"] == [
        {"workload": "default/deployment/web", "updated": 0, "outdated": 3, "stuck": True, "skewed": []}
    ]


@pytest.mark.parametrize(("fields", "skews"), [({}, [2]), ({"matchLabelKeys": ["pod-template-hash"]}, [])])
def test_a_rollout_that_would_end_skewed_says_so(fields, skews):
    rules = {"topologySpreadConstraints": [spread("web", **fields)]}
    after = deployment("web", 2, "2", **rules)
    after["spec"]["strategy"] = {"rollingUpdate": {"maxSurge": 2, "maxUnavailable": 0}}
    (rollout,) = plan([*TWO_ZONES, *running(deployment("web", 2, **rules), ["a1", "a1"]), after])[1]["rollouts"]
    assert (rollout["stuck"], [counts["skew"] for counts in rollout["skewed"]]) == (False, skews)


def test_two_configurations_are_shown_side_by_side():
    given, flags = [*NODES, deployment("web", 3)], ["--compare-config", ROOT / "examples" / "packing.yaml"]
    answer = plan(given, *flags)[1]
    assert (answer["summary"]["nodesInUse"], answer["compared"]["summary"]["nodesInUse"]) == (3, 1)
    assert len(answer["differences"]) == 2
    assert "3 on 3 nodes  3 on 1 node" in berth("plan", "-f", "-", *flags, given=given).stdout


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["plan", "--drain", "a11"], 'no node has the name or the label "a11"; did you mean "a1"?'),
        (["plan", "--drain", "tier=web"], "no node has the labels tier=web"),
        (["plan", "--drain", "a in (b"], '"a in (b" is not a requirement'),
        (["plan", "--taint", "a1", "sick=yes"], "the effects are NoSchedule"),
        (["plan", "--label", "a1", "tier"], "neither a label"),
        (["plan", "--label", "a1", "tier-"], "there is no tier to remove from a1"),
        (["plan", "--drian", "a1"], 'there is no flag --drian; did you mean "--drain"?'),
        (["expain"], 'there is no command expain; did you mean "explain"?'),
        (["plan", "--add-node", "a1=-1"], "--add-node takes a node and a count"),
        (["plan", "--add-node", "a1=10001"], "up to 10000 nodes"),
        (["plan", "--scale", "web=2"], "--scale takes a workload"),
        (["plan", "--scale", "sts/web=2"], "no default/statefulset/web is in the input"),
        (["capacity", "deploy/wbe"], 'did you mean "web"?'),
        (["capacity", "ds/logs"], "runs once on each node"),
        (["survive", "--by", "topology.kubernetes.io/zome"], f'did you mean "{ZONE}"?'),
    ],
)
def test_a_bad_question_names_its_cause(arguments, expected):
    done = berth(*arguments, "-f", "-", given=[*NODES, deployment("web", 1), daemon_set("logs")])
    assert (done.returncode, done.stdout) == (2, "")
    assert expected in done.stderr


def test_capacity_tells_how_many_where_and_what_runs_out():
    given = [*NODES, node("off", unschedulable=True), *running(deployment("web", 2, "1500m"), ["a1", "b1"])]
    answer = ask(given, "capacity", "deploy/web")
    assert (answer["fits"], answer["zones"], answer["limitedBy"]) == (4, {"a": 3, "b": 1}, "Insufficient cpu")
    assert answer["nodes"][0] == {"name": "a2", "fits": 2}
    assert ask(given, "capacity", "web-old-0")["fits"] == 4
    assert plan(given, "--scale", "deploy/web=7")[1]["summary"]["pending"] == 1
    assert ask(given, "capacity", "deploy/web", "--limit", "3")["atLeast"]


def test_capacity_counts_what_is_left_after_waiting_pods_and_what_ifs():
    given = [*TWO_ZONES, *running(deployment("web", 1), ["a1"]), deployment("batch", 3)]
    assert ask(given, "capacity", "deploy/web")["fits"] == 4
    assert ask(given, "capacity", "deploy/web", "--add-node", "a1")["fits"] == 8
    assert ask(given, "capacity", "deploy/web", "--scale", "deploy/web=0")["fits"] == 5
    assert berth("capacity", "deploy/web", "--drain", "a1", "-f", "-", given=given).returncode == 1


def test_capacity_keeps_to_the_hard_rules_and_never_preempts():
    assert ask([*NODES, deployment("web", 0, affinity=apart("web"))], "capacity", "deploy/web")["fits"] == 3
    assert (
        ask([*NODES, deployment("web", 0, topologySpreadConstraints=[spread("web")])], "capacity", "deploy/web")["fits"]
        == 9
    )
    full = [node("n1"), pod("low", "3", nodeName="n1"), pod("high", priorityClassName="system-node-critical")]
    assert berth("capacity", "high", "-f", "-", given=full).returncode == 1


def test_each_copy_of_a_stateful_pod_needs_a_volume_of_its_own():
    db = deployment("db", 0) | {"kind": "StatefulSet"}
    db["spec"]["volumeClaimTemplates"] = [claim("data", "local", "1Gi")]
    volumes = [local_volume(f"disk-{i}", "a1", "1Gi") for i in range(2)]
    assert ask([*NODES, storage_class("local"), *volumes, db], "capacity", "sts/db")["fits"] == 2


def harm(given, *flags):
    return {
        (outage["lost"], hurt["workload"].split("/")[-1]): (hurt["losesEveryReplica"], hurt["notRescheduled"])
        for outage in ask(given, "survive", *flags)["outages"]
        for hurt in outage["workloads"]
    }


def test_survive_finds_what_loses_every_replica_and_what_cannot_come_back():
    given = [
        *NODES,
        *running(deployment("near", 2), ["a1", "a2"]),
        *running(daemon_set("logs", "0"), ["a1", "a2", "b1"]),
    ]
    given += running(deployment("lone", 3, "0", affinity=apart("lone")), ["a1", "a2", "b1"])
    assert harm(given) == {(name, "lone"): (False, 1) for name in ["a1", "a2", "b1"]}
    assert harm(given, "--by", "zone") == {
        ("a", "near"): (True, 0),
        ("a", "lone"): (False, 2),
        ("b", "lone"): (False, 1),
    }


@pytest.mark.parametrize(("policy", "code"), [("Ignore", 1), ("Honor", 0)])
def test_a_lost_zone_still_counts_for_hard_spread(policy, code):
    web = deployment("web", 4, topologySpreadConstraints=[spread("web", nodeTaintsPolicy=policy)])
    assert berth("survive", "--by", "zone", "-f", "-", given=[*TWO_ZONES, web]).returncode == code


def test_survive_follows_preemption_to_its_victims():
    high = running(deployment("high", 2, "3", priority=9), ["a1", "a2"])
    assert harm([*NODES, *high, *running(deployment("low", 2, "2"), ["b1", "b1"])])["a1", "low"] == (True, 2)


def test_a_replica_that_is_not_ready_keeps_nothing_up():
    web = running(deployment("web", 2), ["a1", "b1"])
    web[2]["status"] = {"conditions": [{"type": "Ready", "status": "False"}]}
    assert harm([*NODES, *web]) == {("a1", "web"): (True, 0)}


def test_a_pod_that_tolerates_everything_is_never_replaced():
    web = running(deployment("web", 2, tolerations=[{"operator": "Exists"}]), ["a1", "b1"])
    assert harm([*NODES, *web]) == {("a1", "web"): (False, 1), ("b1", "web"): (False, 1)}
