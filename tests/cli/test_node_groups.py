"""The cluster autoscaler's groups on EKS, GKE and AKS, and the rules by which it removes a node."""

import json

import pytest
from dumps import annotate, dumped, plan
from objects import ZONE, berth, budget, deployment, own_file, pod, taint
from pools import price_list, priced_node

EKS, GKE = "eks.amazonaws.com/nodegroup", "cloud.google.com/gke-nodepool"
UUID = "2c1f9d3b-a8e2-4f11-9c3e-8b7a6d5e4f30"
WORKERS = f"eks-workers-{UUID}"
PREFIX = "cluster-autoscaler.kubernetes.io/"
YAML_FORM = (
    "autoscalerStatus: Running\nclusterWide:\n  health:\n    status: {health}\nnodeGroups:\n",
    """- name: {name}
  health:
    status: {health}
    nodeCounts:
      registered:
        total: {registered}
        ready: {registered}
      longUnregistered: {stuck}
      unregistered: 0
    cloudProviderTarget: {target}
    minSize: {least}
    maxSize: {most}
  scaleUp:
    status: {scale_up}
""",
)
TEXT_FORM = (
    "Cluster-wide:\n  Health:      {health} (ready=1 registered=1)\n\nNodeGroups:\n",
    """  Name:        {name}
  Health:      {health} (ready={registered} unready=0 registered={registered} longUnregistered={stuck} \
cloudProviderTarget={target} (minSize={least}, maxSize={most}))
  ScaleUp:     {scale_up} (ready={registered} cloudProviderTarget={target})

""",
)
both_forms = pytest.mark.parametrize("form", [YAML_FORM, TEXT_FORM], ids=["yaml", "text"])


def status(*groups, form=YAML_FORM, cluster_health="Healthy"):
    usual = {"name": WORKERS, "health": "Healthy", "scale_up": "NoActivity"}
    usual |= {"registered": 1, "target": 1, "stuck": 0, "least": 0, "most": 3}
    text = form[0].format(health=cluster_health) + "".join(form[1].format(**usual | one) for one in groups or [{}])
    metadata = {"name": "cluster-autoscaler-status", "namespace": "kube-system"}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"status": text}}


def member(name, instance_type="medium", labels=None, **fields):
    return priced_node(name, instance_type, None, labels=labels or {EKS: "workers"}, **fields)


def instance_group(name, zone="a"):
    return f"https://www.googleapis.com/compute/v1/projects/p/zones/{zone}/instanceGroups/{name}-grp"


def added(answer, field="pool"):
    return sorted(one[field] for one in answer["nodePools"]["add"])


def explain_node(given):
    return json.loads(berth("explain", "node/n1", "-f", "-", "-o", "json", given=given).stdout)


@both_forms
@pytest.mark.parametrize(
    ("label", "node_name", "group"),
    [
        (EKS, "ip-10-0-0-1", WORKERS),
        ("alpha.eksctl.io/nodegroup-name", "ip-10-0-0-1", "eksctl-prod-nodegroup-workers-NodeGroup-1A2B3C"),
        (GKE, "gke-prod-workers-9a8b7c6d-x1z2", instance_group("gke-prod-workers-9a8b7c6d")),
        ("kubernetes.azure.com/agentpool", "aks-workers-12345678-vmss000000", "aks-workers-12345678-vmss"),
    ],
)
def test_a_group_grows_to_its_maximum(form, label, node_name, group):
    given = [member(node_name, labels={label: "workers"}), status({"name": group}, form=form)]
    code, answer = plan([*given, deployment("web", 4, "3")])
    assert (code, added(answer), len(answer["pending"])) == (1, ["workers"] * 2, 1)
    assert [why["reason"] for why in answer["nodePools"]["unprovided"]] == ["it has its maximum size, 3"]


@both_forms
@pytest.mark.parametrize(
    ("group", "cluster_health"),
    [
        ({"scale_up": "Backoff"}, "Healthy"),
        ({"scale_up": "Backoff", "least": 2, "target": 2}, "Healthy"),
        ({"health": "Unhealthy", "scale_up": "Unhealthy"}, "Healthy"),
        ({}, "Unhealthy"),
        ({"name": f"eks-workers-large-{UUID}"}, "Healthy"),
        ({"target": 3, "stuck": 2, "scale_up": "Backoff"}, "Healthy"),
    ],
    ids=["backoff", "backoff-below-minimum", "unhealthy", "cluster-unhealthy", "another-group", "never-registered"],
)
def test_a_group_that_does_not_grow(form, group, cluster_health):
    code, answer = plan(
        [member("n1"), status(group, form=form, cluster_health=cluster_health), deployment("web", 2, "3")]
    )
    assert (code, len(answer["pending"])) == (1, 1)


@both_forms
@pytest.mark.parametrize(
    ("nodes", "group", "coming"),
    [(1, {"target": 3}, 2), (3, {"target": 3}, 0), (1, {"target": 3, "stuck": 1}, 1), (1, {"least": 3}, 0)],
    ids=["asked-for", "joined-since", "never-registered", "minimum-is-not-enforced"],
)
def test_nodes_under_way(form, nodes, group, coming):
    answer = plan([*(member(f"n{i}") for i in range(nodes)), status(group, form=form)])[1]
    assert len(answer.get("nodePools", {}).get("add", [])) == coming


@pytest.mark.parametrize(
    ("given", "assumption"),
    [([], "found no ConfigMap cluster-autoscaler-status"), ([status({"name": "gpu"})], "The node group gpu adds no")],
)
def test_what_is_not_known_is_said(given, assumption):
    code, answer = plan([member("n1"), *given, deployment("web", 2, "3")])
    assert code == 1
    assert assumption in json.dumps(answer["assumed"])


def test_gke_has_a_group_in_each_zone():
    groups = [{"name": instance_group("gke-prod-web-aaaa"), "most": 1}]
    groups += [{"name": instance_group("gke-prod-web-bbbb", "b"), "registered": 0, "target": 0, "most": 2}]
    given = [member("gke-prod-web-aaaa-x1z2", labels={GKE: "web"}), status(*groups), deployment("web", 4, "3")]
    assert added(plan(given)[1], "zone") == ["b", "b"]


def test_gke_pools_whose_names_are_cut_to_the_same():
    """Only the second is resized."""
    nodes = [member(f"gke-prod-general-purpose-{end * 4}-x1z2", labels={GKE: f"general-purpose-{end}"}) for end in "ab"]
    given = [*nodes, status({"name": instance_group("gke-prod-general-purpose-bbbb")}), deployment("web", 3, "3")]
    assert added(plan(given)[1]) == ["general-purpose-b"]


@pytest.mark.parametrize(
    ("taints", "code"),
    [
        ([taint("gpu=yes")], 1),
        ([taint("ToBeDeletedByClusterAutoscaler=1")], 0),
        ([taint("node.kubernetes.io/not-ready")], 0),
    ],
)
def test_a_new_node_has_the_groups_lasting_taints(taints, code):
    assert plan([member("n1", taints=taints), status(), pod("p")])[0] == code


@pytest.mark.parametrize(("priority", "code"), [(-10, 0), (-11, 1)])
def test_no_node_is_added_for_an_expendable_pod(priority, code):
    low = {
        "apiVersion": "scheduling.k8s.io/v1",
        "kind": "PriorityClass",
        "metadata": {"name": "low"},
        "value": priority,
    }
    assert plan([member("n1"), status(), low, deployment("web", 2, "3", priorityClassName="low")])[0] == code


@pytest.mark.parametrize(
    ("flags", "code"), [([], 0), (["--no-new-nodes"], 1), (["--lose", f"{ZONE}=a"], 1), (["--lose", "n1"], 0)]
)
def test_flags_that_forbid_new_nodes(flags, code):
    assert plan([member("n1"), status(), deployment("web", 2, "3")], *flags)[0] == code


@pytest.mark.parametrize(("zones", "size", "code"), [("ab", 3, 0), ("ab", 4, 1), ("abc", 4, 0)])
def test_it_halts_when_over_three_nodes_and_45_percent_are_not_ready(zones, size, code):
    nodes = {f"{zone}{i}": zone for zone in zones for i in range(size)}
    given = [member(name, zone=zone) for name, zone in nodes.items()]
    given += [status({"registered": len(nodes), "target": len(nodes), "most": 20})]
    given += dumped(deployment("web", len(nodes), "3"), nodes)
    assert berth("survive", "--by", "zone", "-f", "-", given=given).returncode == code


def little_used(cpu="1", annotations=None, **spec):
    """The other node is too full to go, and has room for the pod of n1."""
    *owners, running = dumped(deployment("web", 1, cpu, **spec), ["n1"])
    busy = dumped(deployment("busy", 1, "2"), ["n2"])
    return [member("n1"), member("n2"), *busy, *owners, annotate(running, annotations or {})]


def scratch(**empty_dir):
    return [{"name": "scratch", "emptyDir": empty_dir}]


@pytest.mark.parametrize(
    ("given", "obstacle"),
    [
        (little_used(), None),
        (little_used("2"), "50% of it is requested"),
        (little_used(volumes=scratch()), "it has local storage"),
        (little_used(volumes=[{"name": "logs", "hostPath": {"path": "/var/log"}}]), "it has local storage"),
        (little_used(volumes=scratch(medium="Memory")), None),
        (little_used(volumes=scratch(), annotations={f"{PREFIX}safe-to-evict": "true"}), None),
        (little_used(volumes=scratch(), annotations={f"{PREFIX}safe-to-evict-local-volumes": "scratch"}), None),
        (little_used(annotations={f"{PREFIX}safe-to-evict": "false"}), "its annotation forbids eviction"),
        (little_used(annotations={"karpenter.sh/do-not-disrupt": "true"}), None),
        ([*little_used(), budget("web", minAvailable=1)], "its budget web allows no disruption"),
        ([*little_used(), pod("bare", "100m", nodeName="n1")], "it has no controller"),
        ([annotate(member("n1"), {f"{PREFIX}scale-down-disabled": "true"})], "scale-down-disabled"),
    ],
)
def test_what_keeps_a_node(given, obstacle):
    given = [*given, status({"registered": 2, "target": 2})]
    answer = explain_node(given)
    assert answer["goes"] == (obstacle is None)
    assert [obstacle in one for one in answer["obstacles"]] == ([True] if obstacle else [])
    assert explain_node(berth("snapshot", "-f", "-", given=given).stdout) == answer


def test_an_empty_node_goes_first_and_the_little_used_one_then_stays():
    given = [member("n1"), member("n2"), *dumped(deployment("web", 1), ["n1"]), status({"registered": 2, "target": 2})]
    assert explain_node(given)["obstacles"] == [
        "the autoscaler would first remove or replace other nodes, and then needs this one"
    ]


def test_a_group_keeps_its_minimum():
    answer = explain_node([*little_used(), status({"registered": 2, "target": 2, "least": 2})])
    assert answer["obstacles"] == ["the pool workers has its minimum of 2 nodes"]


def test_the_dearest_node_goes_first(tmp_path):
    given = [member("cheap"), member("dear", "huge", {EKS: "big"}), *dumped(deployment("web", 1), ["dear"])]
    answer = plan([*given, status({}, {"name": f"eks-big-{UUID}"})], *price_list(tmp_path))[1]
    assert [one["name"] for one in answer["nodePools"]["remove"]] == ["dear"]


def test_a_pool_file_of_800_types(tmp_path):
    pools = [
        {
            "name": f"t{cpu}",
            "zones": ["a", "b", "c"],
            "allocatable": {"cpu": cpu, "memory": "16Gi"},
            "pricePerHour": cpu,
        }
        for cpu in range(1, 801)
    ]
    code, answer = plan([pod("p", "700")], "--node-pools", own_file(tmp_path, "NodePools", pools=pools, choose="price"))
    assert (code, added(answer)) == (0, ["t700"])


def flags(*arguments):
    program = deployment("cluster-autoscaler", 0)
    container = {"image": "registry.k8s.io/autoscaling/cluster-autoscaler:v1.34.0", "command": ["./run", *arguments]}
    program["spec"]["template"]["spec"]["containers"][0] |= container
    return program


@pytest.mark.parametrize(
    ("arguments", "nodes", "reason"),
    [
        (["--max-nodes-total=2"], 1, "--max-nodes-total, 2"),
        (["--max-nodes-total", "2"], 1, "--max-nodes-total, 2"),
        (["--cores-total=0:11"], 1, "--cores-total"),
        (["--memory-total=0:16"], 0, "--memory-total"),
        (["--expendable-pods-priority-cutoff=1"], 0, "below 1,"),
        (["--max-nodes-total=0"], 2, "maximum size"),
    ],
)
def test_the_flags_of_the_cluster_autoscaler_hold(arguments, nodes, reason):
    code, answer = plan([member("n1"), status(), flags(*arguments), deployment("web", 4, "3")])
    assert (code, len(added(answer))) == (1, nodes)
    assert reason in answer["nodePools"]["unprovided"][0]["reason"]


def test_a_flag_that_cannot_be_read_is_not_judged_and_a_snapshot_keeps_no_other():
    given = [member("n1"), status(), flags("--token=hunter2", "--max-nodes-total=$(MOST)")]
    assert berth("plan", "-f", "-", given=given).returncode == 1
    assert "hunter2" not in berth("snapshot", "-f", "-", given=given).stdout
