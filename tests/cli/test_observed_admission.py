"""What a cluster's admission adds to new pods, as its own pods and namespaces show it."""

import json

import pytest
from dumps import annotate, changed, dumped, plan, refusal
from objects import berth, deployment, node, pod, taint

PROXY = {"name": "proxy", "image": "mesh:1", "resources": {"requests": {"cpu": "1"}}}
GPU = {"requests": {"cpu": "1", "example.com/gpu": "1"}, "limits": {"example.com/gpu": "1"}}
NAMESPACE = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default", "uid": "default"}}
WEB = deployment("web", 1)


def with_pod(workload, node_name="n1", **spec):
    """A dump of the workload, whose one pod has these fields."""
    *owners, made = dumped(workload, [node_name])
    return [*owners, made | {"spec": made["spec"] | spec}]


def meshed(workload):
    return with_pod(workload, containers=[*workload["spec"]["template"]["spec"]["containers"], PROXY])


def nodes_of(answer):
    return [entry["node"] for entry in answer["placed"]]


def test_new_pods_get_the_sidecar_that_their_workload_has():
    given = [node("n1", "7"), *meshed(WEB), *dumped(deployment("plain", 1, "0"), ["n1"])]
    answer = plan(given, "--scale", "deploy/web=4")[1]
    assert answer["summary"]["placed"] == 2
    assert answer["assumed"] == [
        "Admission gives the pods of default/deployment/web the container proxy, as its present pods have."
    ]
    assert answer["assumed"][0] in berth("plan", "-f", "-", "--scale", "deploy/web=4", given=given).stdout
    off = plan(given, "--scale", "deploy/web=4", "--disable-admission-plugins", "MutatingAdmissionWebhook")[1]
    assert (off["summary"]["placed"], off["assumed"]) == (3, [])


@pytest.mark.parametrize(("neighbours", "placed"), [([], 2), (dumped(deployment("plain", 1, "0"), ["n1"]), 4)])
def test_a_new_workload_gets_what_all_pods_of_its_namespace_have(neighbours, placed):
    assert plan([node("n1", "6"), *meshed(WEB), *neighbours, deployment("new", 9)])[1]["summary"]["placed"] == placed


def test_a_container_that_a_change_removes_is_not_taken_for_injected():
    before = changed(WEB)
    before["spec"]["template"]["spec"]["containers"].append(PROXY)
    code, answer = plan([node("n1", "3"), *dumped(before, ["n1"]), WEB])
    assert (code, answer["rollouts"][0]["updated"], answer["assumed"]) == (0, 1, [])


def test_tolerations_selectors_and_default_requests_are_learnt():
    nodes = [node("n1", "2", {"pool": "a"}, taints=[taint("pool=a")]), node("n2", "64")]
    bare = changed(WEB, resources={})
    containers = WEB["spec"]["template"]["spec"]["containers"]
    stored = with_pod(bare, nodeSelector={"pool": "a"}, tolerations=[taint("pool=a")], containers=containers)
    answer = plan([*nodes, *stored], "--scale", "deploy/web=3")[1]
    assert (nodes_of(answer), answer["summary"]["pending"]) == (["n1"], 1)


def test_extended_resource_toleration_is_played_where_a_pod_or_a_flag_shows_it():
    gpus = node("n1", taints=[taint("example.com/gpu=present")])
    gpus["status"] = {"allocatable": gpus["status"]["allocatable"] | {"example.com/gpu": "4"}}
    new = [changed(deployment("new", 1), resources=GPU), pod("plain")]
    tolerant = [{"key": "example.com/gpu", "operator": "Exists", "effect": "NoSchedule"}]
    shown = with_pod(changed(WEB, resources=GPU), tolerations=tolerant)
    assert plan([gpus, *new])[1]["summary"]["pending"] == 2
    for answer in [
        plan([gpus, *new], "--enable-admission-plugins", "ExtendedResourceToleration")[1],
        plan([gpus, *shown, *new])[1],
    ]:
        assert [entry["pod"] for entry in answer["pending"]] == ["default/plain"]
    assert "runs ExtendedResourceToleration, since default/web-old-0 tolerates" in answer["assumed"][0]


def test_a_namespace_confines_its_pods_unless_they_show_that_it_does_not():
    given = [
        node("n1", "2", {"realm": "test"}),
        node("n2"),
        annotate(NAMESPACE, {"scheduler.alpha.kubernetes.io/node-selector": "realm=test"}),
    ]
    new = deployment("new", 3)
    assert nodes_of(plan([*given, new])[1]) == ["n1", "n1"]
    assert plan([*given, new], "--disable-admission-plugins", "PodNodeSelector")[0] == 0
    assert plan([*given, *dumped(WEB, ["n2"]), new])[0] == 0
    assert "conflicts with" in refusal([*given, pod("other", nodeSelector={"realm": "prod"})])


def test_a_namespace_gives_and_restricts_tolerations():
    own = {"key": "team", "operator": "Exists", "effect": "NoSchedule"}
    usual = [
        {"key": f"node.kubernetes.io/{key}", "operator": "Exists"}
        for key in ["not-ready", "unreachable", "memory-pressure"]
    ]
    annotations = {"defaultTolerations": [own], "tolerationsWhitelist": [own, *usual]}
    space = annotate(NAMESPACE, {f"scheduler.alpha.kubernetes.io/{k}": json.dumps(v) for k, v in annotations.items()})
    given = [node("n1", taints=[taint("team=a")]), space]
    assert plan([*given, WEB])[0] == 0
    assert 'does not allow "gpu"' in refusal(
        [*given, pod("greedy", tolerations=[{"key": "gpu", "operator": "Exists"}])]
    )


def test_an_unknown_plugin_is_refused():
    assert "PodNodeSelector" in refusal([node("n1"), WEB], "--enable-admission-plugins", "PodNodeSelecter")


@pytest.mark.parametrize(
    ("sidecar", "annotations"),
    [("istio-proxy", {"sidecar.istio.io/inject": "false"}), ("linkerd-proxy", {"linkerd.io/inject": "disabled"})],
)
def test_a_pod_that_declines_its_mesh_gets_no_sidecar_and_is_no_sign_that_others_get_none(sidecar, annotations):
    dump = with_pod(WEB, containers=[*WEB["spec"]["template"]["spec"]["containers"], PROXY | {"name": sidecar}])
    declining = deployment("plain", 4)
    declining["spec"]["template"] = annotate(declining["spec"]["template"], annotations)
    assert plan([node("n1", "6"), *dump, declining])[0] == 0
    neighbour = annotate(pod("old", "0", nodeName="n1") | {"metadata": {"name": "old", "uid": "old"}}, annotations)
    assert plan([node("n1", "6"), *dump, neighbour, deployment("new", 4)])[1]["summary"]["placed"] == 2
