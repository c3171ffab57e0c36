"""What someone on call reads: plain causes, the fixes that an engineer would choose, and one screen."""

import datetime
import json
import shlex

import pytest
from control_plane import ROOT
from objects import (
    ZONE,
    apart,
    berth,
    budget,
    claim,
    deployment,
    inside,
    local_volume,
    node,
    own_file,
    pod,
    running,
    spread,
    storage_class,
    taint,
)
from replay import after_fix, ask, failed_fixes

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
POOL, TYPE, GPU = "karpenter.sh/nodepool", "node.kubernetes.io/instance-type", "nvidia.com/gpu"


def offering(item, **amounts):
    return item | {"status": {"allocatable": item["status"]["allocatable"] | amounts}}


def asking(name, limits, replicas=1):
    made = deployment(name, replicas)
    made["spec"]["template"]["spec"]["containers"][0]["resources"] = {"limits": limits}
    return made


def zoned(*names, cpu="4"):
    return [node(name, cpu, {ZONE: name[0]}) for name in names]


def volume_on(node_name):
    volume, bound = local_volume("disk", node_name, "1Gi"), claim("data", "local", "1Gi")
    bound["metadata"] |= {"uid": "data", "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    bound["spec"]["volumeName"], volume["spec"]["claimRef"] = "disk", {"namespace": "default", "name": "data"}
    return [storage_class("local"), volume, bound]


DATABASE = deployment("db", 1, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
GPU_NODE = offering(node("gpu", taints=[taint("gpu")]), **{GPU: "1"})
FRAGMENTED = [
    *zoned("a1", "b1"),
    *running(deployment("small", 2, "1700m"), ["a1", "b1"]),
    *running(deployment("big", 1, "3"), [""]),
]
CAUSES = {
    "Every node with 1 GPU free has the taint gpu:NoSchedule, which the pod does not tolerate.": [
        *zoned("a1", "a2"),
        node("other", taints=[taint("other")]),
        GPU_NODE,
        asking("web", {GPU: 1}),
    ],
    "The pod needs 3 CPUs. The 2 eligible nodes have 4.6 free in total, but no node has more than 2.3.": FRAGMENTED,
    "The pod needs 512 GiB of memory. The largest of the 2 eligible nodes has 16 GiB, even when empty.": [
        *zoned("a1", "b1"),
        asking("web", {"memory": "512Gi"}),
    ],
    "The pod needs 1 GPU, and no eligible node has any. Free instead: 7 nvidia.com/mig-1g.5gb.": [
        offering(node("n1"), **{GPU: "0", "nvidia.com/mig-1g.5gb": "7"}),
        asking("web", {GPU: 1}),
    ],
    "No node is labelled capacity=ondemand. 1 node has capacity=on-demand.": [
        node("n1", labels={"capacity": "on-demand"}),
        deployment("web", 1, nodeSelector={"capacity": "ondemand"}),
    ],
    "Every node labelled pool=db is cordoned.": [
        node("n1"),
        node("n2", labels={"pool": "db"}, unschedulable=True),
        deployment("web", 1, nodeSelector={"pool": "db"}),
    ],
    "Every node already has a pod labelled app=zk in its zone, which the pod's anti-affinity forbids.": [
        *zoned("a1", "a2", "b1"),
        *running(deployment("zk", 3, affinity=apart("zk", ZONE)), ["a1", "b1", ""]),
    ],
    "Every eligible node would break the pod's spread by zone, which has maxSkew 1.": [
        *zoned("a1"),
        node("b1", labels={ZONE: "b"}, taints=[taint("other")]),
        deployment("web", 2, topologySpreadConstraints=[spread("web")]),
    ],
    "The PersistentVolumeClaim data does not exist.": [node("n1"), DATABASE],
    "The claim data is bound to the volume disk, whose node is gone (kubernetes.io/hostname=gone).": [
        node("n1"),
        *volume_on("gone"),
        DATABASE,
    ],
}


def fixes_for(given, *flags):
    return ask(given, "explain", *flags)["pending"][0]["fixes"]


def summaries(given, *flags):
    return [fix["summary"] for fix in fixes_for(given, *flags)]


def case_about(words):
    return next(given for sentence, given in CAUSES.items() if words in sentence)


@pytest.mark.parametrize("sentence", CAUSES)
def test_the_cause_is_plain_and_every_fix_works_afresh(sentence):
    (case,) = ask(CAUSES[sentence], "explain")["pending"]
    assert case["why"] == sentence
    assert failed_fixes(CAUSES[sentence], case) == []


def test_the_cause_of_a_gpu_pod_that_lacks_a_toleration_is_the_taint():
    assert "untolerated taint" in ask(case_about("1 GPU free"), "explain")["pending"][0]["cause"]


def test_free_slices_are_offered():
    assert "Request nvidia.com/mig-1g.5gb instead of nvidia.com/gpu" in summaries(case_about("Free instead"))


def test_free_slices_are_offered_although_a_node_without_gpus_comes_first():
    given = [node("a"), *case_about("Free instead")]
    assert summaries(given)[0] == "Request nvidia.com/mig-1g.5gb instead of nvidia.com/gpu"


def test_a_pod_is_moved_to_make_room_unless_it_is_a_single_replica():
    fix = fixes_for(FRAGMENTED)[0]
    assert fix["command"].split(" && ") == [
        "kubectl label pod/small-old-0 berth.dev/move=true -n default --overwrite",
        "kubectl drain node/a1 --pod-selector=berth.dev/move=true",
        "kubectl uncordon node/a1",
    ]
    assert fix["moves"] == [{"pod": "default/small-old-0", "from": "a1", "to": "b1"}]
    singles = [item for name in ["a1", "b1"] for item in running(deployment(name, 1, "1700m"), [name])]
    assert [fix for fix in fixes_for([*FRAGMENTED[:2], *singles, *FRAGMENTED[-2:]]) if "moves" in fix] == []


def test_more_replicas_than_zones_can_share_them_or_scale_down():
    given = case_about("app=zk")
    scaled, shared = fixes_for(given)
    assert shared["summary"].endswith("from required to preferred, and roll with maxUnavailable: 2")
    assert (scaled["harmful"], shared["harmful"]) == (False, True)
    assert scaled["command"] == "kubectl scale deployment/zk -n default --replicas=2"
    assert [ask(after_fix(given, shared), "plan")["rollouts"][0][key] for key in ["updated", "stuck"]] == [3, False]


def test_a_daemon_set_that_surges_onto_its_own_port_is_told_not_to():
    def agent(cpu):
        made = deployment("agent", 1, cpu) | {"kind": "DaemonSet"}
        del made["spec"]["replicas"]
        made["spec"]["updateStrategy"] = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
        made["spec"]["template"]["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
        return made

    given = [node("n1"), *running(agent("1"), ["n1"]), agent("2")]
    (case,) = ask(given, "explain")["pending"]
    assert case["why"].startswith("The pod's node, n1, already has host port 80 in use")
    assert (case["fixes"][0]["harmful"], "maxSurge: 0" in case["fixes"][0]["summary"]) == (False, True)
    assert not ask(after_fix(given, case["fixes"][0]), "plan")["rollouts"][0]["stuck"]


def test_a_claim_is_given_up_only_if_its_node_is_really_gone():
    (fix,) = fixes_for(case_about("whose node is gone"))
    assert (fix["summary"].startswith("Delete the claim data"), fix["harmful"]) == (True, True)
    given = [node("n1"), node("n2"), *volume_on("n2"), *running(DATABASE, ["n2"])]
    assert [one for one in summaries(given, "--remove-node", "n2") if "claim" in one] == []


@pytest.mark.parametrize("typo", ["ondemand", "on-demnad", "On-Demand"])
def test_no_node_is_labelled_with_a_typo(typo):
    nodes = [node("n1", labels={"capacity": "on-demand"})]
    term = {"matchExpressions": [{"key": "capacity", "operator": "In", "values": [typo]}]}
    for rule in [
        {"nodeSelector": {"capacity": typo}},
        {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}},
    ]:
        given = [*nodes, deployment("web", 1, **rule)]
        assert summaries(given) == [f"Select capacity=on-demand instead of capacity={typo}"]
        assert failed_fixes(given, ask(given, "explain")["pending"][0]) == []


def test_no_x86_node_is_called_arm64_and_no_new_node_is_in_a_lost_zone():
    given = [node("n1", labels={"kubernetes.io/arch": "amd64", TYPE: "m5.large"}), node("unlabelled")]
    fixes = fixes_for([*given, pod("web", nodeSelector={"kubernetes.io/arch": "arm64"})])
    assert fixes[0]["summary"] == "Add a node like n1, but with an arm64 processor"
    assert TYPE not in fixes[0]["nodes"][0]["metadata"]["labels"]
    assert [fix for fix in fixes if "kubectl label" in fix["command"]] == []
    given = [*zoned("a1", "b1"), *running(deployment("web", 2, "3"), ["a1", "b1"])]
    added = [one for fix in fixes_for(given, "--lose", f"{ZONE}=a") for one in fix.get("nodes", [])]
    assert {one["metadata"]["labels"][ZONE] for one in added} == {"b"}


def on_call():
    labels = {POOL: "general-purpose", TYPE: "m5.2xlarge"}
    nodes = [node(f"ip-10-0-{i}-212.ec2.internal", "8", labels | {ZONE: "us-east-1" + "abc"[i % 3]}) for i in range(30)]
    hour_ago = (datetime.datetime.now(datetime.UTC) - datetime.timedelta(minutes=61)).strftime("%Y-%m-%dT%H:%M:%SZ")
    items = []
    for number in range(9):
        for item in running(deployment(f"recommendation-service-{number}", 2, f"{9 + number}"), ["", ""]):
            item["metadata"]["creationTimestamp"] = hour_ago
            items.append(inside("shop" if number else "search", item))
    return [*nodes, *items]


@pytest.mark.parametrize("columns", ["", 80])
def test_explain_fits_one_screen(columns):
    lines = berth("explain", "-f", "-", given=on_call(), columns=columns).stdout.splitlines()
    assert lines[0] == "18 pods of 9 workloads are Pending."
    assert lines[3].split()[:3] == ["search/deployment/recommendation-service-0", "2", "61m"]
    assert sum("Fix: " in line for line in lines) == 9
    assert max(map(len, lines)) <= (columns or 120)
    assert len(lines) <= 50


def test_a_bare_name_gives_the_detail_with_nodes_by_pool_type_and_zone():
    text = berth("explain", "recommendation-service-0", "-f", "-", given=on_call()).stdout
    row = text.partition("Why each node was rejected:\n")[2].splitlines()[1]
    assert " ".join(row.split()) == "30 general-purpose m5.2xlarge us-east-1a, 1b, 1c needs 9 CPUs, has 8 free"


def test_a_bare_name_that_is_not_unique_is_refused():
    given = [node("n1"), inside("a", deployment("web", 1)), inside("b", deployment("web", 1))]
    assert "each of the namespaces a, b" in berth("explain", "web", "-f", "-", given=given).stderr
    assert ask(given, "explain", "web", "-n", "b")["pod"] == "b/web-0"
    given = [node("n1"), deployment("web", 1), deployment("web", 1) | {"kind": "StatefulSet"}]
    assert "could be default/deployment/web or" in berth("explain", "web", "-f", "-", given=given).stderr


def test_a_namespace_filters_and_all_namespaces_does_not():
    counts = [
        ask(on_call(), "explain", *flags)["summary"]["pending"] for flags in [["-n", "search"], ["-n", "search", "-A"]]
    ]
    assert counts == [2, 18]
    assert berth("explain", "-f", "-", "-n", "quiet", given=on_call()).returncode == 0


def test_workloads_that_are_left_out_are_counted():
    given = [node("n1"), *(deployment(f"app-{i}", 1, "9") for i in range(14))]
    assert "... and 4 more workloads (--all shows them)" in berth("explain", "-f", "-", given=given).stdout


def at_risk():
    lone, web = running(deployment("lone", 1, "0"), ["a1"]), running(deployment("web", 2, "3"), ["a1", "b1"])
    return [*zoned("a1", "b1"), *lone, *web, budget("lone", minAvailable=1)]


def test_survive_puts_the_worst_first_with_its_cause_and_a_fix():
    web, lone = ask(at_risk(), "survive", "--by", "zone")["workloads"]
    assert web == {
        "workload": "default/deployment/web",
        "harm": "1 of its 2 pods does not come back.",
        "why": "The pod needs 3 CPUs. The only eligible node, b1, has 1 free.",
        "fix": "Add a node like b1.",
    }
    assert lone["why"] == "It has a single replica."


def test_status_has_four_topics_and_the_command_of_each_agrees_with_it(tmp_path):
    path = tmp_path / "my cluster.json"
    path.write_text("\n".join(map(json.dumps, (inside("default", one) for one in [*at_risk(), pod("huge", "9")]))))
    done = berth("status", "-f", path, "-o", "json")
    topics = {key: json.loads(done.stdout)[key] for key in ["pending", "zoneLoss", "upgrade", "waste"]}
    firsts = [topic["items"][0]["subject"] for topic in topics.values() if not topic["ok"]]
    assert (done.returncode, firsts) == (
        1,
        ["default/pod/huge", "default/deployment/web", "default/poddisruptionbudget/lone"],
    )
    assert topics["waste"]["summary"].startswith("In the whole cluster, 2 of 8 CPUs and 32 of 32 GiB are not requested")
    assert [berth(*shlex.split(topic["command"])[1:]).returncode for topic in topics.values()][:3] == [1, 1, 1]
    assert berth("status", "-f", path, "-n", "other").returncode == 0


def test_status_is_quiet_on_a_sound_cluster():
    done = berth(
        "status",
        "-f",
        "-",
        given=[*zoned("a1", "b1"), *running(deployment("web", 2), ["a1", "b1"]), budget("web", minAvailable=1)],
    )
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "Nothing needs attention.")


def test_help_is_grouped_by_job():
    assert "On call:\n  status " in berth("--help").stdout


def only_case(given, *flags):
    (case,) = ask(given, "explain", *flags)["pending"]
    return case


def test_a_node_with_no_pod_slot_is_not_said_to_have_a_taint():
    full = offering(node("full"), pods="1")
    given = [full, pod("other", nodeName="full"), node("kept", taints=[taint("a=b")]), pod("p")]
    assert "needs 1 pod slot. The only eligible node, full, has none" in berth("explain", "-f", "-", given=given).stdout


def test_a_node_without_the_key_of_a_spread_is_said_to_lack_it():
    given = [node("a", labels={"disk": "ssd"}), node("b", labels={ZONE: "b"})]
    given.append(deployment("web", 1, nodeSelector={"disk": "ssd"}, topologySpreadConstraints=[spread("web")]))
    assert f"Every node labelled disk=ssd lacks the label {ZONE}" in berth("explain", "-f", "-", given=given).stdout


def test_another_model_of_gpu_is_no_typo():
    case = only_case([node("a", labels={"model": "a100"}), pod("p", nodeSelector={"model": "h100"})])
    assert "Add a node like a, labelled model=h100" in [fix["summary"] for fix in case["fixes"]]


def test_a_pod_that_only_lacks_room_is_not_sent_to_nodes_kept_for_others():
    given = [node("a"), pod("other", "4", nodeName="a"), node("data", taints=[taint("dedicated=data")]), pod("p", "4")]
    assert only_case(given)["fixes"][0]["summary"] == "Add a node like a"


def test_a_stateful_set_is_not_scaled_down_over_a_running_pod():
    database = deployment("db", 3, affinity=apart("db")) | {"kind": "StatefulSet"}
    database["spec"]["podManagementPolicy"] = "Parallel"
    for places, is_offered in ((["a", "b", ""], True), (["", "a", "b"], False)):
        fixes = only_case([node("a"), node("b"), *running(database, places)])["fixes"]
        assert any(fix["summary"].startswith("Scale down") for fix in fixes) == is_offered


def test_no_fix_scales_down_because_of_a_node_that_is_gone_only_in_a_what_if():
    web = deployment("web", 2, affinity=apart("web"))
    really_gone = only_case([node("a"), *running(web, ["a", ""])])
    imagined = only_case([node("a"), node("b"), *running(web, "ab")], "--remove-node", "b")
    offers = [any(fix["summary"].startswith("Scale down") for fix in case["fixes"]) for case in (really_gone, imagined)]
    assert offers == [True, False]


def test_no_fix_moves_running_pods_in_a_what_if():
    given = [node("a"), node("b"), node("c", "1"), *running(deployment("web", 2, "2"), "ab")]
    given += running(deployment("big", 1, "3"), [""])
    cases = [only_case(given), only_case(given, "--remove-node", "c")]
    assert [any("to make room" in fix["summary"] for fix in case["fixes"]) for case in cases] == [True, False]


def test_survive_blames_the_spread_that_holds_pods_until_the_lost_nodes_are_deleted():
    web = deployment("web", 4, topologySpreadConstraints=[spread("web")])
    database = deployment("db", 2) | {"kind": "StatefulSet"}
    nodes = [node(name, "8", labels={ZONE: name}) for name in "ab"]
    answer = ask([*nodes, *running(web, "aabb"), *running(database, "ab")], "survive", "--by", "zone")
    (weak,) = answer["workloads"]
    assert weak["why"].startswith("Every node would break the pod's spread by zone")
    assert "nodeTaintsPolicy: Honor" in weak["fix"]


def test_the_detail_of_one_workload_leaves_out_the_nodes_that_others_wait_for(tmp_path):
    pool = {"name": "more", "allocatable": {"cpu": "8", "memory": "16Gi"}, "pricePerHour": 1, "maxNodes": 9}
    flags = ("-f", "-", "--node-pools", own_file(tmp_path, "NodePools", pools=[pool]))
    given = [node("a"), deployment("huge", 1, "99"), deployment("wide", 1, "6")]
    text = berth("explain", "huge", *flags, given=given).stdout
    assert "wide" not in text
    assert "The counts include 1 node that an autoscaler would add" in text
    assert "An autoscaler would add a node for 1 other pod." in berth("status", *flags, given=given).stdout


def test_no_fix_takes_credit_for_a_node_that_came_too_late(tmp_path):
    """Scheduled afresh, small would take the new node, and leave all of a to big."""
    pool = {"name": "more", "allocatable": {"cpu": "16", "memory": "64Gi"}, "labels": {"kind": "new"}, "maxNodes": 1}
    pools = own_file(tmp_path, "NodePools", pools=[pool | {"pricePerHour": 1}])
    given = [node("a", labels={"kind": "old"}), pod("small"), pod("picky", nodeSelector={"kind": "new"})]
    given.append(pod("big", "4", nodeSelector={"kind": "old"}))
    summaries = [fix["summary"] for fix in only_case(given, "--node-pools", pools)["fixes"]]
    assert "Lower the pod's request for cpu from 4 to 3" in summaries


def test_only_the_pod_that_is_in_the_way_is_moved_and_not_its_siblings():
    waiting = running(deployment("wide", 1, "2", nodeSelector={"kind": "a"}), [""])
    given = [node("a", labels={"kind": "a"}), node("b"), *running(deployment("web", 2, "2"), "aa"), *waiting]
    (fix,) = [fix for fix in only_case(given)["fixes"] if "moves" in fix]
    assert [(move["from"], move["to"]) for move in fix["moves"]] == [("a", "b")]


@pytest.mark.parametrize("command", ["explain", "status"])
def test_a_pod_that_waits_for_another_scheduler_is_not_called_none(command):
    given = [
        node("n1"),
        *running(deployment("old", 1, schedulerName="other"), ["n1"]),
        pod("new", schedulerName="other"),
    ]
    done = berth(command, "-f", "-", given=given)
    assert (done.returncode, "1 pod waits for the scheduler other." in done.stdout) == (1, True)
    assert "No pod is Pending" not in done.stdout
    assert "Nothing needs attention" not in done.stdout
    assert (
        "waits for the scheduler"
        not in berth(command, "-f", "-", "-n", "elsewhere", given=[*given[:-1], inside("team", given[-1])]).stdout
    )


def test_nodes_without_the_resource_are_not_counted_as_having_some_free():
    nodes = [node("plain"), *(offering(node(name), **{GPU: "1"}) for name in "ab")]
    shown = berth("explain", "-f", "-", given=[*nodes, asking("train", {GPU: "1"}, 3)]).stdout
    assert "The 2 eligible nodes with that resource have none free." in shown


@pytest.mark.parametrize("command", ["serve", "agent", "webhook"])
def test_a_server_takes_only_flags(command):
    assert f"Usage: berth {command} [OPTIONS]\n" in berth(command, "--help").stdout


def test_a_comparison_of_no_pods_says_what_it_needs():
    shown = berth("plan", "-f", "-", "--compare-config", ROOT / "examples/packing.yaml", given=[node("n1")]).stdout
    assert "nothing to compare" in shown


def test_status_names_the_namespace_that_it_speaks_of_and_warns_if_that_is_empty():
    given = [*zoned("a1", "b1"), *running(deployment("web", 1), ["a1"])]
    done = berth("status", "-f", "-", "-n", "shop", given=[inside("default", one) for one in given[2:]] + given[:2])
    assert ("Every workload in shop would survive" in done.stdout, "Nothing in shop would" in done.stdout) == (
        True,
        True,
    )
    assert "no pod in the namespace shop" in done.stderr
