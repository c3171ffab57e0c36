import json

import pytest
from dumps import changed, dumped, plan, refusal, with_spec
from hardware import GPU, device, device_class, request, resource_claim, resource_slice, uses
from objects import EXAMPLE, berth, claim, deployment, node, pod, storage_class, taint, with_kubelet, write_config
from replay import ask

NUMERIC = "--feature-gates=TaintTolerationComparisonOperators=true"


def stored(item):
    return item | {"metadata": item["metadata"] | {"uid": item["metadata"]["name"]}}


def answer_of(given, *flags):
    return ask(given, "plan", *flags)


def nodes_of(answer):
    return [one["node"] for one in answer["placed"]]


def test_the_version_comes_from_the_flag_the_snapshot_the_newest_kubelet_or_the_default():
    nodes = [with_kubelet(node("a"), "v1.33.4-gke.100"), with_kubelet(node("b"), "v1.32.9+k3s1")]
    saved = berth("snapshot", "-f", "-", "--kube-version=1.35.2", given=nodes).stdout
    answers = [answer_of([node("a")]), plan(nodes)[1], answer_of(saved), answer_of(saved, "--kube-version=1.32")]
    assert [(one["kubeVersion"]["version"], one["kubeVersion"]["source"]) for one in answers] == [
        ("1.34.3", "default"),
        ("1.33.4", "kubelet"),
        ("1.35.2", "snapshot"),
        ("1.32.3", "flag"),
    ]


@pytest.mark.parametrize(
    ("asked", "sentence"),
    [
        ("v1.36.1", "Simulated as Kubernetes 1.36.1, as asked."),
        ("1.29", "Simulated as Kubernetes 1.32.3, the nearest that berth knows to 1.29, as asked."),
        ("1.37", "1.37.1, as asked. berth is not verified against this version."),
        ("1.40", "1.37.1, the nearest that berth knows to 1.40, as asked. berth is not verified against this version."),
    ],
)
def test_a_table_says_which_version_and_with_what_reservation(asked, sentence):
    assert sentence in berth("plan", "-f", "-", f"--kube-version={asked}", given=[node("a")]).stdout


@pytest.mark.parametrize(
    "command",
    ["plan", "explain", "explain ranker-0", "capacity deploy/ranker", "survive", "upgrade", "lint", "rebalance"],
)
def test_every_answer_has_its_version(command):
    flags = [*command.split(), *EXAMPLE, "--kube-version=1.35"]
    assert "Simulated as Kubernetes 1.35.6" in berth(*flags).stdout
    assert json.loads(berth(*flags, "-o", "json").stdout)["kubeVersion"]["version"] == "1.35.6"


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--kube-version=34", "expected a version such as"),
        ("--kube-version=1.x", "expected a version such as"),
        ("--feature-gates=PodLevelResources", "is not a setting such as"),
        (NUMERIC, "Kubernetes 1.34 has no feature gate TaintTolerationComparisonOperators"),
    ],
)
def test_a_version_or_a_gate_that_there_is_not_is_refused(flag, cause):
    assert cause in refusal([node("a")], flag)


def test_a_gate_that_berth_does_not_follow_is_owned_up_to():
    (assumed,) = answer_of([node("a")], "--feature-gates=PodLevelResource=false")["assumed"]
    assert assumed.endswith('berth does not follow it; did you mean "PodLevelResources"?')


def test_devices_of_an_alpha_api_are_not_judged():
    old = device_class("gpu", GPU) | {"apiVersion": "resource.k8s.io/v1alpha3"}
    assert "whose fields differ" in answer_of([node("a"), old], "--kube-version=1.32")["notJudged"][0]["reason"]


def test_a_message_changes_with_the_patch_that_changed_it():
    given = [node("a", taints=[taint("pool=gpu")]), pod("web")]
    messages = [answer_of(given, f"--kube-version={one}")["pending"][0]["message"] for one in ["1.34.1", "1.34.2"]]
    assert ["{pool: gpu}" in message for message in messages] == [True, False]


def test_before_1_34_2_the_reason_against_preemption_names_the_taint_too(tmp_path):
    flags = write_config(tmp_path, {"filter": {"enabled": [{"name": "NodeResourcesFit"}]}})
    urgent = pod("urgent", "3", priorityClassName="system-node-critical")
    given = [node("a", taints=[taint("pool=gpu")]), stored(pod("low", "3", nodeName="a")), urgent]
    assert "taint {pool: gpu}" in answer_of(given, "--kube-version=1.33", *flags)["pending"][0]["noPreemption"]


def test_a_gate_is_honoured_and_is_on_where_the_cluster_shows_that():
    whole = pod("whole", "1", resources={"requests": {"cpu": "5"}})
    assert nodes_of(answer_of([node("a"), whole])) == []
    assert nodes_of(answer_of([node("a"), whole], "--feature-gates=PodLevelResources=false")) == ["a"]
    old = with_kubelet(node("a"), "v1.33.4")
    assert (
        "spec.resources needs --feature-gates PodLevelResources=true"
        in berth("plan", "-f", "-", given=[old, whole]).stderr
    )
    _, answer = plan([old, stored(whole)])
    assert (nodes_of(answer), answer["assumed"]) == (
        [],
        ["The feature gate PodLevelResources is on, since the cluster has the Pod whole."],
    )


def test_a_numeric_toleration_counts_behind_its_gate_and_ends_no_command():
    picky = pod("picky", tolerations=[{"key": "sla", "operator": "Gt", "value": "900"}])
    nodes = [node(name, taints=[taint(f"sla={name}")]) for name in ["800", "950"]]
    assert nodes_of(answer_of([*nodes, picky], "--kube-version=1.35", NUMERIC)) == ["950"]
    assert "needs --feature-gates TaintTolerationComparisonOperators=true" in refusal(
        [*nodes, picky], "--kube-version=1.35"
    )
    code, answer = plan([*nodes, stored(picky)])
    assert (code, len(answer["pending"])) == (1, 1)


@pytest.mark.parametrize(
    ("spec", "named"),
    [
        ({"schedulingGroup": {"podGroupName": "gang"}}, "schedulingGroup"),
        ({"placementHints": {"near": "db"}}, "spec.placementHints"),
        ({"tolerations": [{"key": "a", "operator": "SemverGt", "value": "1.0.0"}]}, "SemverGt"),
        ({"affinity": {"rackAffinity": {"a": "b"}}}, "spec.affinity.rackAffinity"),
    ],
)
def test_a_stored_pod_with_a_field_that_berth_does_not_know_is_not_judged(spec, named):
    running = stored(pod("running", "2", nodeName="a", **spec))
    code, answer = plan([node("a"), running, stored(pod("later", **spec)), pod("fits", "2"), pod("too-many", "2")])
    assert (code, [one["pod"] for one in answer["placed"]]) == (1, ["default/fits"])
    ((subject, reason),) = [(one["object"], one["reason"]) for one in answer["notJudged"]]
    assert (subject, named in reason) == ("default/pod/later", True), reason


def test_a_slice_with_a_field_that_berth_does_not_know_offers_nothing():
    gpus = stored(resource_slice("a", GPU, [device("gpu0")], needsCooling=True))
    given = [node("a"), device_class("gpu", GPU), gpus, resource_claim("own", request("gpu")), pod("p", **uses("own"))]
    code, answer = plan(given)
    assert (code, nodes_of(answer), {one["object"] for one in answer["notJudged"]}) == (
        1,
        [],
        {f"resourceslice/a.{GPU}"},
    )


def test_what_is_applied_must_be_of_the_clusters_api():
    grouped = deployment("web", 1, schedulingGroup={"podGroupName": "gang"})
    assert "does not have this field, which comes in 1.36; if the cluster is newer" in refusal([node("a"), grouped])
    assert answer_of([node("a"), grouped], "--kube-version=1.36")["notJudged"][0]["object"] == "default/deployment/web"
    given = [with_kubelet(node("a"), "v1.33.4"), device_class("gpu", GPU)]
    cause = 'serves no DeviceClass in "resource.k8s.io/v1", which comes in 1.34; use resource.k8s.io/v1beta2'
    assert cause in refusal(given, "--kube-version=1.33")
    done = berth("plan", "-f", "-", given=given)
    assert (done.returncode, cause in done.stderr) == (0, True)


def test_a_pod_that_is_being_resized_as_a_whole_still_holds_what_it_had():
    shrinking = stored(pod("shrinking", "0", nodeName="a", resources={"requests": {"memory": "4Gi"}}))
    shrinking["status"] = {"resources": {"requests": {"memory": "14Gi"}}, "allocatedResources": {"memory": "14Gi"}}
    given = [node("a"), shrinking, pod("next", "0", resources={"requests": {"memory": "10Gi"}})]
    assert [nodes_of(answer_of(given, f"--kube-version={one}")) for one in ["1.35", "1.36"]] == [["a"], []]


def test_settings_that_only_another_version_takes_are_warned_of(tmp_path):
    flags = write_config(tmp_path, DynamicResources={"bindingTimeout": "1m"})
    warnings = [
        berth("plan", "-f", "-", *flags, f"--kube-version={one}", given=[node("a")]).stderr for one in ["1.34", "1.36"]
    ]
    assert ["does not start with this" in text for text in warnings] == [True, False]


def test_1_37_prefers_the_node_with_more_free_storage():
    def capacity(name, size):
        header = {"apiVersion": "storage.k8s.io/v1", "kind": "CSIStorageCapacity", "metadata": {"name": name}}
        topology = {"matchLabels": {"kubernetes.io/hostname": name}}
        return header | {"storageClassName": "fast", "capacity": size, "nodeTopology": topology}

    driver = {"apiVersion": "storage.k8s.io/v1", "kind": "CSIDriver", "metadata": {"name": "disk.example.com"}}
    given = [node("a", "5"), node("b"), capacity("a", "11Gi"), capacity("b", "100Gi"), claim("data", "fast", "10Gi")]
    given += [driver | {"spec": {"storageCapacity": True}}, storage_class("fast", "disk.example.com")]
    given += [pod("db", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])]
    assert [nodes_of(answer_of(given, f"--kube-version={one}")) for one in ["1.36", "1.37"]] == [["a"], ["b"]]


def test_1_37_keeps_a_pod_off_the_nodes_that_lack_its_driver_if_that_asks():
    def pending(must_be_installed):
        header = {"apiVersion": "storage.k8s.io/v1", "metadata": {"name": "disk.example.com"}}
        driver = header | {"kind": "CSIDriver", "spec": {"preventPodSchedulingIfMissing": must_be_installed}}
        given = [node("a"), driver, storage_class("fast", "disk.example.com"), claim("data", "fast", "1Gi")]
        given += [pod("db", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])]
        return [one["message"] for one in answer_of(given, "--kube-version=1.37")["pending"]]

    assert pending(False) == []
    assert pending(True) == ["0/1 nodes are available: 1 disk.example.com CSI driver is not installed on the node."]


def test_1_37_rolls_as_many_pods_of_a_stateful_set_as_max_unavailable_allows():
    db = deployment("db", 3) | {"kind": "StatefulSet"}
    too_large = with_spec(changed(db, resources={"requests": {"cpu": "9"}}), podManagementPolicy="Parallel")
    too_large["spec"]["updateStrategy"] = {"rollingUpdate": {"maxUnavailable": 2}}
    given = [node("a"), *dumped(with_spec(db, podManagementPolicy="Parallel"), 3 * ["a"]), too_large]
    assert [len(answer_of(given, f"--kube-version={one}")["pending"]) for one in ["1.36", "1.37"]] == [1, 2]


def test_1_37_taints_devices_by_rule():
    rule = {"apiVersion": "resource.k8s.io/v1", "kind": "DeviceTaintRule", "metadata": {"name": "repair"}}
    rule["spec"] = {"deviceSelector": {"pool": "a"}, "taint": {"key": "broken", "effect": "NoSchedule"}}
    given = [node("a", "64"), node("b"), *(resource_slice(name, GPU, [device("gpu0")]) for name in "ab")]
    given += [device_class("gpu", GPU), resource_claim("own", request("gpu")), pod("p", **uses("own"))]
    assert [nodes_of(answer_of(given + rules, "--kube-version=1.37")) for rules in [[], [rule]]] == [["a"], ["b"]]


def test_an_extended_resource_is_met_by_a_device_class_from_1_36():
    wanting = deployment("train", 3)
    wanting["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {"example.com/gpu": "1"}
    given = [node("a"), node("b"), device_class("gpu", GPU, extendedResourceName="example.com/gpu")]
    given += [resource_slice("b", GPU, [device("gpu0"), device("gpu1")]), wanting]
    assert [nodes_of(answer_of(given, f"--kube-version={one}")) for one in ["1.35", "1.36"]] == [[], ["b", "b"]]
