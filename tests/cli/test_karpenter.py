"""Karpenter in the simulated cluster: what it launches, what each command makes of that, and why a node stays."""

import json

import pytest
from dumps import annotate, dumped, plan, refusal
from objects import HOST, ZONE, apart, berth, budget, claim, deployment, node, own_file, pod, storage_class, taint
from pools import CAPACITY_TYPE, POOL, TYPE, node_pool, price_list, priced_node, requirement

FULL = [priced_node("n1"), *dumped(deployment("web", 1, "3"), ["n1"])]
PROTECTED = {"karpenter.sh/do-not-disrupt": "true"}
DRIVER, DRIVER_ZONE = "ebs.csi.aws.com", "topology.ebs.csi.aws.com/zone"


@pytest.fixture
def prices(tmp_path):
    return price_list(tmp_path)


@pytest.fixture
def ask(prices):
    def ask(given, *arguments):
        done = berth(*arguments, "-f", "-", "-o", "json", *prices, given=given)
        assert done.returncode != 2, done.stderr
        return done.returncode, json.loads(done.stdout)

    return ask


def added(answer, *fields):
    return [" ".join(one[field] for field in fields) for one in answer["nodePools"]["add"]]


def with_ready(pool, status):
    stored = pool | {"metadata": pool["metadata"] | {"uid": "pool"}}
    return stored | {"status": {"conditions": [{"type": "Ready", "status": status, "message": "no subnets"}]}}


def with_claim_spec(**fields):
    pool = node_pool()
    pool["spec"]["template"]["spec"] |= fields
    return pool


def overlay(instance_type, **spec):
    spec["requirements"] = [requirement(TYPE, instance_type)]
    return {"apiVersion": "karpenter.sh/v1alpha1", "kind": "NodeOverlay", "metadata": {"name": "one"}, "spec": spec}


def node_claim(**status):
    launched = priced_node("unused", "large", zone="b")
    labels = {key: value for key, value in launched["metadata"]["labels"].items() if value != "unused"}
    header = {"apiVersion": "karpenter.sh/v1", "kind": "NodeClaim", "spec": {"startupTaints": [taint("cni=down")]}}
    return header | {"metadata": {"name": "x", "uid": "x", "labels": labels}, "status": launched["status"] | status}


def daemon_set(cpu, **spec):
    made = deployment("logs", 1, cpu, **spec) | {"kind": "DaemonSet"}
    del made["spec"]["replicas"]
    return made


def mounting(name):
    return {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]}


@pytest.mark.parametrize(
    ("given", "launched"),
    [
        ([node_pool()], "default medium on-demand"),
        ([node_pool("default", requirement(CAPACITY_TYPE, "spot", "on-demand"))], "default medium spot"),
        ([node_pool("default", requirement(TYPE, "medium", operator="NotIn"))], "default large on-demand"),
        ([node_pool(), node_pool("heavy", requirement(TYPE, "huge"), weight=10)], "heavy huge on-demand"),
        ([node_pool(), node_pool("gpu", taints=[taint("gpu=yes")], weight=10)], "default medium on-demand"),
        ([node_pool(), node_pool("spent", limits={"cpu": "2"}, weight=10)], "default medium on-demand"),
        ([node_pool("default", requirement(TYPE, operator="Exists", minValues=3))], "default medium on-demand"),
        ([node_pool(), overlay("large", priceAdjustment="-60%")], "default large on-demand"),
        ([node_pool(), overlay("medium", price="9")], "default large on-demand"),
        ([node_pool(), daemon_set("1500m")], "default large on-demand"),
        ([node_pool(), daemon_set("1500m", nodeSelector={"gpu": "yes"})], "default medium on-demand"),
        ([with_ready(node_pool(), "True")], "default medium on-demand"),
    ],
)
def test_what_is_launched_for_a_pod(prices, given, launched):
    code, answer = plan([*given, pod("p", "3")], *prices)
    assert (code, added(answer, "pool", "instanceType", "capacityType")) == (0, [launched])


def test_a_daemon_set_outlasts_the_nodes_that_had_its_pods(prices):
    _, daemon = dumped(daemon_set("1500m"), ["n1"])
    code, answer = plan([node_pool(), priced_node("n1"), daemon, pod("p", "3")], *prices, "--remove-node", "n1")
    assert (code, added(answer, "instanceType")) == (0, ["large"])


@pytest.mark.parametrize(
    ("pool", "waiting", "reason", "lasting"),
    [
        (node_pool(), pod("p", "17"), "the largest type that suits it has 16", True),
        (node_pool(taints=[taint("gpu=yes")]), pod("p", "3"), "does not tolerate its taint gpu=yes:NoSchedule", True),
        (node_pool(), pod("p", nodeSelector={ZONE: "c"}), f"requires {ZONE} in (a,b)", True),
        (node_pool(), pod("p", nodeSelector={"team": "x"}), "which its nodes do not have", True),
        (node_pool(limits={"cpu": "7"}), pod("p", "3"), "its limit of 7 cpu", False),
        (node_pool(limits={"memory": "20Gi"}), pod("p", "3"), "its limit of 20Gi memory", False),
        (node_pool(replicas=1), pod("p", "3"), "it is static, with 1 replica", True),
        (node_pool("default", requirement(TYPE, operator="Exists", minValues=2)), pod("p", "9"), "minValues", True),
        (with_ready(node_pool(), "False"), pod("p", "3"), "it is not ready: no subnets", False),
        (with_ready(node_pool(), "Unknown"), pod("p", "3"), "it is not ready: no subnets", False),
    ],
)
def test_why_no_node_is_launched(ask, pool, waiting, reason, lasting):
    code, answer = ask([pool, *FULL, waiting], "explain")
    assert code == 1
    [why] = answer["pending"][0]["unprovided"]
    assert reason in why["reason"]
    assert why["lasting"] == lasting


def test_explain_names_the_types(prices):
    done = berth("explain", "-f", "-", *prices, given=[node_pool(), *FULL, pod("p", "7")])
    assert done.returncode == 0
    assert "Karpenter will launch one of these types in the pool default: large, huge." in done.stdout


def test_with_no_list_only_the_clusters_types_are_launched():
    code, answer = plan([node_pool(), *FULL, pod("p", "3"), pod("big", "7")])
    assert (code, added(answer, "instanceType")) == (1, ["medium"])
    assert [why["lasting"] for why in answer["nodePools"]["unprovided"]] == [False]


def test_a_snapshot_keeps_the_pools_and_the_prices(prices):
    given = [node_pool(), overlay("medium", price="9"), *FULL, pod("p", "3")]
    saved = berth("snapshot", "-f", "-", *prices, given=given).stdout
    answer = json.loads(berth("plan", "-f", "-", "-o", "json", given=saved).stdout)
    assert answer["nodePools"] == plan(given, *prices)[1]["nodePools"]


def test_a_static_pool_is_filled(prices):
    code, answer = plan([node_pool(replicas=3), *FULL], *prices)
    assert (code, len(answer["nodePools"]["add"])) == (0, 2)


def test_a_node_claim_under_way_is_counted_once(prices):
    code, answer = plan([node_pool(limits={"cpu": "12"}), *FULL, node_claim(), pod("p", "7"), pod("q", "3")], *prices)
    assert (code, added(answer, "instanceType", "zone"), len(answer["pending"])) == (1, ["large b"], 1)


def test_a_node_that_is_starting_sheds_its_startup_taints(prices):
    starting = priced_node("n2", "large", taints=[taint("cni=down")])
    code, answer = plan([node_pool(), starting, node_claim(nodeName="n2"), pod("p", "7")], *prices)
    assert (code, answer["placed"]) == (0, [{"pod": "default/p", "node": "n2"}])


@pytest.mark.parametrize(("flags", "code"), [([], 0), (["--no-new-nodes"], 1)])
@pytest.mark.parametrize(
    "arguments",
    [["plan", "--scale", "deploy/web=3"], ["plan", "--drain", "n1"], ["survive"], ["survive", "--by", "zone"]],
)
def test_commands_count_on_new_nodes(ask, arguments, flags, code):
    given = [node_pool(), priced_node("n1"), priced_node("n2", zone="b")]
    assert ask([*given, *dumped(deployment("web", 2, "3"), ["n1", "n2"])], *arguments, *flags)[0] == code


@pytest.mark.parametrize(("flags", "fits"), [([], 3), (["--no-new-nodes"], 0)])
def test_capacity_ends_at_the_limit(ask, flags, fits):
    pool = node_pool("default", requirement(TYPE, "medium"), limits={"cpu": "16"})
    assert ask([pool, *FULL], "capacity", "deploy/web", *flags)[1]["fits"] == fits


@pytest.mark.parametrize(("flags", "blockers"), [([], 0), (["--no-new-nodes"], 1)])
def test_an_upgrade_without_surge_needs_a_new_node(ask, flags, blockers):
    answer = ask([node_pool(), *FULL], "upgrade", "--surge", "0", "--max-unavailable", "1", *flags)[1]
    assert answer["summary"]["blockers"] == blockers


@pytest.mark.parametrize(("flags", "code"), [([], 0), (["--no-new-nodes"], 1)])
@pytest.mark.parametrize("key", [HOST, ZONE])
def test_lint_counts_the_domains_that_a_pool_can_add(ask, key, flags, code):
    given = [node_pool(), priced_node("n1"), deployment("web", 2, affinity=apart("web", key))]
    assert ask(given, "lint", "--only", "too-few-domains", *flags)[0] == code


@pytest.mark.parametrize(("flags", "pending"), [([], 0), (["--no-new-nodes"], 1)])
def test_simulate_launches_nodes(ask, tmp_path, flags, pending):
    demand = {"target": "deploy/web", "load": [{"at": 0, "value": 1}], "capacity": 200, "perUnit": {"cpu": "10m"}}
    load = own_file(tmp_path, "Load", duration="10m", workloads=[demand])
    answer = ask([node_pool(), priced_node("n1"), deployment("web", 2, "3")], "simulate", "--load", load, *flags)[1]
    assert answer["series"]["pending"][-1] == pending


@pytest.mark.parametrize(
    ("lost", "selector", "zones"),
    [(f"{ZONE}=a", {}, ["b"]), (f"{ZONE}=a", {ZONE: "a"}, []), ("n1", {ZONE: "a"}, ["a"])],
)
def test_nothing_is_bought_in_an_outage(prices, lost, selector, zones):
    given = [node_pool(), priced_node("n1"), *dumped(deployment("web", 1, nodeSelector=selector), ["n1"])]
    code, answer = plan(given, *prices, "--lose", lost)
    assert (code, added(answer, "zone")) == (0 if zones else 1, zones)


@pytest.mark.parametrize("others", [[], [priced_node("n2", unschedulable=True)]])
def test_a_new_node_has_its_siblings_attach_limit(prices, others):
    """A sibling that has no CSINode yet does not lift the limit."""
    drivers = [{"name": DRIVER, "nodeID": "n1", "allocatable": {"count": 1}}]
    limit = {"apiVersion": "storage.k8s.io/v1", "kind": "CSINode", "metadata": {"name": "n1"}}
    newer = [one | {"metadata": one["metadata"] | {"creationTimestamp": "2026-01-02T00:00:00Z"}} for one in others]
    older = priced_node("n1", unschedulable=True)
    older["metadata"]["creationTimestamp"] = "2026-01-01T00:00:00Z"
    given = [node_pool(), older, *newer, limit | {"spec": {"drivers": drivers}}, storage_class("ebs", DRIVER)]
    given += [one for name in "pq" for one in [claim(name, "ebs", "1Gi"), pod(name, "100m", **mounting(name))]]
    code, answer = plan(given, *prices)
    assert (code, len({one["node"] for one in answer["placed"]})) == (0, 2)


def test_a_new_node_has_the_drivers_zone_label(prices):
    topologies = [{"matchLabelExpressions": [{"key": DRIVER_ZONE, "values": ["b"]}]}]
    given = [node_pool(), priced_node("n1", labels={DRIVER_ZONE: "a"}), claim("p", "ebs", "1Gi")]
    given += [storage_class("ebs", DRIVER) | {"allowedTopologies": topologies}, pod("p", **mounting("p"))]
    code, answer = plan(given, *prices)
    assert (code, added(answer, "zone")) == (0, ["b"])


def little_used(pool=None, node_annotations=None, pod_annotations=None):
    *owners, running = dumped(deployment("web", 1, "3"), ["n1"])
    host = annotate(priced_node("n1", "huge"), node_annotations or {})
    return [pool or node_pool(), host, *owners, annotate(running, pod_annotations or {})]


def disrupting(**disruption):
    return little_used(node_pool(disruption={"consolidateAfter": "0s"} | disruption))


@pytest.mark.parametrize(
    ("given", "obstacle", "command"),
    [
        (little_used(node_annotations=PROTECTED), "it has the annotation", "annotate node n1"),
        (little_used(pod_annotations=PROTECTED), "default/web-old-0: it has the annotation", "patch deployment/web"),
        ([*little_used(), budget("web", minAvailable=1)], "its budget web allows no disruption", "patch pdb/web"),
        (disrupting(consolidationPolicy="WhenEmpty"), "consolidationPolicy: WhenEmpty", "WhenEmptyOrUnderutilized"),
        (disrupting(consolidateAfter="Never"), "consolidateAfter: Never", '"consolidateAfter":"5m"'),
        (disrupting(budgets=[{"nodes": "0"}]), "allows no node to go", "/spec/disruption/budgets/0/nodes"),
    ],
)
def test_what_keeps_a_node_and_what_frees_it(ask, prices, given, obstacle, command):
    answer = ask(given, "explain", "node/n1")[1]
    assert not answer["goes"]
    assert [obstacle in one for one in answer["obstacles"]] == [True]
    assert [command in fix["commands"][0] for fix in answer["fixes"]] == [True]
    assert answer["removal"]["savingPerHour"] == pytest.approx(0.6)
    assert ask(berth("snapshot", "-f", "-", given=given).stdout, "explain", "node/n1")[1] == answer


@pytest.mark.parametrize(
    ("given", "goes", "delays"),
    [
        (little_used(), True, 0),
        (disrupting(consolidateAfter="10m"), True, 1),
        (disrupting(budgets=[{"nodes": "0", "reasons": ["Drifted"]}]), True, 0),
        (disrupting(budgets=[{"nodes": "0", "schedule": "0 9 * * 1-5", "duration": "8h"}]), True, 1),
        (disrupting(budgets=[{"nodes": "0", "schedule": "@daily", "duration": "24h"}]), False, 0),
        (little_used(node_pool(replicas=1)), False, 0),
        (little_used(node_pool("default", requirement(TYPE, "huge"))), False, 0),
        (little_used(node_pool("other")), False, 0),
    ],
)
def test_whether_a_node_goes(ask, given, goes, delays):
    answer = ask(given, "explain", "node/n1")[1]
    assert (answer["goes"], len(answer["delays"])) == (goes, delays)


@pytest.mark.parametrize(
    ("pool", "field"),
    [
        (node_pool(weight=101), "spec.weight"),
        (node_pool(replicas=-1), "spec.replicas"),
        (node_pool(limit={"cpu": "1"}), "spec.limit"),
        (node_pool(limits={"cpu": "lots"}), "spec.limits"),
        (node_pool(disruption={"consolidationPolicy": "Always"}), "consolidationPolicy"),
        (node_pool(disruption={"budgets": [{"nodes": "200%"}]}), "nodes"),
        (node_pool(disruption={"budgets": [{"nodes": "0", "schedule": "@daily"}]}), "duration"),
        (node_pool("default", requirement(TYPE, "small", operator="Is")), "operator"),
        (node_pool("default", requirement(TYPE)), "values"),
        (node_pool("default", requirement("size", "big", operator="Gt")), "values"),
        (node_pool("default", requirement(TYPE, "small", minValues=2)), "minValues"),
        (node_pool("default", requirement(POOL, "default")), POOL),
        (node_pool(replicas=1, limits={"cpu": "100"}), "spec.limits"),
        (node_pool(replicas=1, weight=5), "spec.weight"),
    ],
)
def test_a_pool_that_the_api_server_would_refuse(prices, pool, field):
    assert field in refusal([pool, *FULL, pod("p", "3")], *prices)


def test_a_sketch_of_a_pool_is_judged_and_told_what_it_lacks(prices):
    given = [with_claim_spec(nodeClassRef=None), *FULL, pod("p", "3")]
    assert (
        "nodeClassRef, without which the API server refuses it" in berth("plan", "-f", "-", *prices, given=given).stdout
    )


@pytest.mark.parametrize(("zone", "code"), [("a", 0), ("b", 1)])
def test_a_pool_launches_only_where_its_class_has_a_subnet(tmp_path, zone, code):
    header = {"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": {"name": "default"}}
    given = [node_pool(), header | {"status": {"subnets": [{"zone": "a"}]}}, pod("web", nodeSelector={ZONE: zone})]
    assert berth("plan", "-f", "-", *price_list(tmp_path), given=given).returncode == code


@pytest.mark.parametrize(("cpus", "surge"), [("4", 0), ("8", 1)])
def test_a_pool_at_its_limit_gets_no_surge_node(cpus, surge):
    given = [node_pool(limits={"cpu": cpus}), priced_node("n1")]
    answer = json.loads(berth("upgrade", "-f", "-", "-o", "json", given=given).stdout)
    assert [step["surge"] for step in answer["steps"]] == [surge]


@pytest.mark.parametrize(("preferred", "code"), [("default", 0), ("other", 1)])
def test_a_preference_that_contradicts_the_selected_pool_gets_no_node(tmp_path, preferred, code):
    term = {"weight": 1, "preference": {"matchExpressions": [requirement("karpenter.sh/nodepool", preferred)]}}
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [term]}}
    given = [node_pool(), pod("web", nodeSelector={"karpenter.sh/nodepool": "default"}, affinity=affinity)]
    assert berth("plan", "-f", "-", *price_list(tmp_path), given=given).returncode == code


def test_of_two_nodes_that_could_each_go_alone_one_is_needed(ask):
    pool = node_pool("default", requirement(TYPE, "small"))
    given = [pool, priced_node("n1", "small"), priced_node("n2", "small"), *dumped(deployment("web", 2), ["n1", "n2"])]
    stays, goes = sorted((ask(given, "explain", f"node/n{i}")[1] for i in (1, 2)), key=lambda one: one["goes"])
    assert (stays["goes"], goes["goes"]) == (False, True)
    assert stays["obstacles"] == ["the autoscaler would first remove or replace other nodes, and then needs this one"]


def test_a_node_that_no_autoscaler_manages_is_kept_by_local_data(ask):
    web = deployment("web", 1, volumes=[{"name": "scratch", "emptyDir": {}}])
    answer = ask([node("n1"), node("n2"), *dumped(web, ["n1"])], "explain", "node/n1")[1]
    assert answer["obstacles"][1:] == ["default/web-old-0: it has local storage"]
    assert answer["message"].startswith("Once you have dealt with what keeps it")
    assert "--delete-emptydir-data" in answer["message"]


@pytest.mark.parametrize("command", ["explain", "status"])
def test_counts_that_include_new_nodes_say_so(prices, command):
    given = [node_pool(), deployment("web", 1), deployment("huge", 1, "99"), deployment("vast", 1, "98")]
    said = " ".join(berth(command, "-f", "-", *prices, given=given).stdout.split())
    assert ("The counts include 1 node that" if command == "explain" else "include the new nodes") in said


def test_a_workload_says_how_many_of_its_pods_wait_for_nodes(prices):
    said = berth("explain", "web", "-f", "-", *prices, given=[node_pool(), deployment("web", 3, "9")]).stdout
    assert said.startswith("3 pods of default/deployment/web wait for new nodes.")
