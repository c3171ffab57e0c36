"""What berth does when it may not list something."""

import json

import pytest
import yaml
from browser import berth_ui
from control_plane import ROOT, https_call, path_of, wait_until
from custom import kueue, leader_worker_set, queue
from objects import berth, node, pod, quota, write_config
from observations import condition, lease_holder, node_of, placements
from pools import node_pool, price_list
from proxy import FaultyProxy

QUICK_LEASE = [
    "--leader-elect",
    "--leader-elect-lease-duration=3s",
    "--leader-elect-renew-deadline=2s",
    "--leader-elect-retry-period=500ms",
]


def without(role, resource):
    rules = [rule | {"resources": [one for one in rule["resources"] if one != resource]} for rule in role["rules"]]
    return {"rules": [rule for rule in rules if rule["resources"]]}


@pytest.fixture
def withhold(policy_plane):
    """Takes a resource out of a ClusterRole, and returns what puts it back."""
    restorers = []

    def take(name, resource):
        path = f"/apis/rbac.authorization.k8s.io/v1/clusterroles/{name}"
        role = policy_plane.request("GET", path)
        restorers.append(lambda: policy_plane.request("PATCH", path, {"rules": role["rules"]}))
        policy_plane.request("PATCH", path, without(role, resource))
        return restorers[-1]

    yield take
    for restore in reversed(restorers):
        restore()


def test_quotas_that_may_not_be_read_are_not_taken_for_none(policy_plane, serve, withhold, tmp_path):
    plane = policy_plane
    restore = withhold("berth:policies", "elasticquotas")
    plane.create_all([node("n1"), quota("default", most=1)])
    pods = [plane.create(pod(name)) for name in ["a", "b"]]
    server = serve(*write_config(tmp_path, DynamicWeight={}), wait=False)
    wait_until(
        lambda: server.log.read_text().count("cannot list elasticquotas") >= 3 or any(placements(plane).values()),
        "lists",
    )
    assert (placements(plane), https_call(server.port, "/readyz")[0] != 200) == ({"a": None, "b": None}, True)
    restore()
    assert node_of(plane, pods[0]) == "n1"
    assert "ElasticQuota's max" in condition(plane, pods[1])["message"]


def test_it_does_not_lead_until_it_can_list_everything(plane, serve, withhold):
    restore = withhold("system:kube-scheduler", "volumeattachments")  # As in 1.31.
    plane.create(node("n1"))
    server = serve(*QUICK_LEASE, wait=False)
    wait_until(lambda: server.log.read_text().count("cannot list volumeattachments") >= 3, "some lists to fail")
    assert lease_holder(plane) is None
    restore()
    assert node_of(plane, plane.create(pod("web"))) == "n1"


def test_a_leader_that_can_no_longer_list_leaves_the_lease_to_another(plane, serve):
    plane.create(node("n1"))
    is_forbidden = False

    def fault(request):
        if "/poddisruptionbudgets" not in request.path:
            return None
        return 403 if is_forbidden else lambda line: b"{}\n" if is_forbidden else line  # That ends its watch.

    with FaultyProxy(plane, fault) as proxy:
        serve(*QUICK_LEASE, kubeconfig=proxy.kubeconfig())
        first = wait_until(lambda: lease_holder(plane), "a leader")
        node_of(plane, plane.create(pod("before")))
        serve(*QUICK_LEASE)
        is_forbidden = True
        plane.create({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "any"}})
        wait_until(lambda: lease_holder(plane) != first, "the standby to take over", 30)
        assert node_of(plane, plane.create(pod("after"))) == "n1"


@pytest.fixture
def reader(policy_plane):
    """The flags to read the cluster with the shipped role."""
    role = yaml.safe_load((ROOT / "deploy" / "reader.yaml").read_text())
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "berth:reader"}
    binding = {key: role[key] for key in ["apiVersion", "metadata"]} | {"kind": "ClusterRoleBinding"}
    binding |= {"roleRef": reference, "subjects": [{"kind": "User", "name": "auditor"}]}
    policy_plane.create_all([role, binding, node("n1"), pod("web")])
    flags = ["--live", "--kubeconfig", policy_plane.kubeconfig("auditor")]
    wait_until(lambda: berth("plan", *flags).returncode == 0, "the role to take effect")
    yield flags
    for item in [role, binding]:
        policy_plane.request("DELETE", path_of(item))


def until_refused(*arguments):
    return wait_until(lambda: (done := berth(*arguments)).returncode == 2 and done, "the right to be withdrawn", 10)


def test_the_shipped_role_is_enough(reader):
    done = berth("snapshot", *reader)
    assert done.stderr == ""
    assert (done.returncode, {"Node", "Pod"} <= {item["kind"] for item in json.loads(done.stdout)["items"]}) == (
        0,
        True,
    )


def test_the_shipped_role_may_watch_what_the_ui_follows(policy_plane, reader):
    with FaultyProxy(policy_plane) as proxy, berth_ui("--live", "--kubeconfig", proxy.kubeconfig("auditor")):
        wait_until(lambda: [one for one in proxy.requests if "/api/v1/pods" in one and "watch=true" in one], "a watch")
        rules = yaml.safe_load((ROOT / "deploy" / "reader.yaml").read_text())["rules"]
        watched = {one.partition("?")[0].rpartition("/")[2] for one in proxy.requests if "watch=true" in one}
    assert watched <= {name for rule in rules if "watch" in rule["verbs"] for name in rule["resources"]}


def definition(kind, version, group="karpenter.sh", scope="Cluster"):
    plural = kind.lower() + "s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}}
    spec["versions"] = [{"name": version, "served": True, "storage": True, "schema": schema}]
    head = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    return head | {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}


def test_the_shipped_role_reads_the_node_autoscalers_and_no_other_config_map(policy_plane, reader, tmp_path):
    kinds = {"NodePool": "v1", "NodeClaim": "v1", "NodeOverlay": "v1alpha1"}
    definitions = [definition(*one) for one in kinds.items()]
    maps = [
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "kube-system"}}
        for name in ["cluster-autoscaler-status", "private"]
    ]
    policy_plane.create_all([*definitions, *maps, pod("large", "12")])
    try:
        paths = [f"/apis/karpenter.sh/{version}/{kind.lower()}s" for kind, version in kinds.items()]
        wait_until(lambda: all(map(policy_plane.serves, paths)), "the kinds to be served")
        policy_plane.request("POST", "/apis/karpenter.sh/v1/nodepools", node_pool())
        answer = json.loads(berth("plan", *reader, *price_list(tmp_path), "--strict", "-o", "json").stdout)
        assert [one["instanceType"] for one in answer["nodePools"]["add"]] == ["huge"]
        saved = json.loads(berth("snapshot", *reader).stdout)["items"]
        assert [one["metadata"]["name"] for one in saved if one["kind"] == "ConfigMap"] == ["cluster-autoscaler-status"]
    finally:
        for item in [*definitions, *maps]:
            policy_plane.request("DELETE", path_of(item))


def test_the_shipped_role_reads_custom_resources_and_kueues_queues(policy_plane, reader):
    group = leader_worker_set(1, 3)
    group["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "a"}
    objects = {}
    for item in [group, kueue("ResourceFlavor", "any"), *queue("a", {"any": 2})]:
        is_namespaced = item["kind"] in ("LeaderWorkerSet", "LocalQueue")
        path = f"/apis/{item['apiVersion']}{'/namespaces/default' * is_namespaced}/{item['kind'].lower()}s"
        api_group, version = item["apiVersion"].split("/")
        objects[path] = item, definition(item["kind"], version, api_group, "Namespaced" if is_namespaced else "Cluster")
    policy_plane.create_all(made for _, made in objects.values())
    try:
        wait_until(lambda: all(map(policy_plane.serves, objects)), "the kinds to be served")
        for path, (item, _) in objects.items():
            policy_plane.request("POST", path, item)
        answer = json.loads(berth("plan", *reader, "--scale", "lws/x=1", "--strict", "-o", "json").stdout)
        assert ["more than 2 cpu, and they need 3" in one["message"] for one in answer["pending"]] == [True] * 3
    finally:
        for _, made in objects.values():
            policy_plane.request("DELETE", path_of(made))


def test_a_list_that_is_forbidden_is_an_error_that_names_the_role(reader, withhold):
    withhold("berth:reader", "poddisruptionbudgets")
    for command in ["plan", "lint", "snapshot"]:
        done = until_refused(command, *reader)
        assert (done.stdout, "poddisruptionbudgets.policy" in done.stderr, "berth:reader" in done.stderr) == (
            "",
            True,
            True,
        )
    assert berth("plan", *reader, "--ignore-kind", "PodDisruptionBudget.policy").returncode == 0


@pytest.mark.parametrize(
    ("resource", "plugin"), [("elasticquotas", "DynamicWeight"), ("nodeloads", "RealTimeLoadAware")]
)
def test_unless_nothing_reads_that_kind(reader, withhold, tmp_path, resource, plugin):
    withhold("berth:reader", resource)
    assert resource in until_refused("plan", *reader, *write_config(tmp_path, **{plugin: {}})).stderr
    assert berth("plan", *reader, "--strict").returncode == 0
