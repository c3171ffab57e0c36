"""Surges and cordons of rebalance, with Kubernetes' own scheduler and controllers."""

import contextlib
import json
import signal
import subprocess

import pytest
import yaml
from control_plane import ROOT, path_of, wait_until
from objects import BERTH, autoscaler, berth, budget, deployment, node, taint
from proxy import FaultyProxy
from stock import controllers, kube_scheduler, kubelets


@pytest.fixture(scope="module")
def running_plane(shared_plane, tmp_path_factory):
    """The user "auditor" has the shipped roles."""
    folder = tmp_path_factory.mktemp("stock")
    roles = [yaml.safe_load((ROOT / "deploy" / name).read_text()) for name in ["reader.yaml", "rebalancer.yaml"]]
    shared_plane.grant("auditor", [rule for role in roles for rule in role["rules"]])
    shared_plane.grant("reader", roles[0]["rules"])
    names = "deployment,replicaset,disruption,resourcequota,horizontalpodautoscaling"
    quick = ["--kube-api-qps=500", "--kube-api-burst=500", "--horizontal-pod-autoscaler-sync-period=200ms"]
    with kube_scheduler(shared_plane, folder), controllers(shared_plane, folder, names, *quick):
        yield


class Cluster:
    """A Deployment "web" on the node "old", beside an idle node "new". New pods become Ready only while `is_warm`."""

    def __init__(self, plane):
        self.plane = plane
        self.is_warm = True
        self.web, self.first = None, {}

    def deploy(self, replicas=1, **spec):
        self.plane.create(node("old"))
        web = deployment("web", replicas, "100m")
        self.web = self.plane.create(web | {"spec": web["spec"] | spec})
        wait_until(lambda: self.plane.get(self.web)["status"].get("readyReplicas") == replicas, "web to be Ready")
        self.plane.create(node("new"))
        self.first = self.pods()

    def pods(self):
        return {one["metadata"]["name"]: one for one in self.plane.items("v1", "Pod")}

    def places(self):
        return sorted(one["spec"].get("nodeName", "") for one in self.pods().values())

    def cordoned(self):
        return {one["metadata"]["name"] for one in self.plane.items("v1", "Node") if one["spec"].get("unschedulable")}

    def command(self, *flags, user="auditor"):
        return ["rebalance", f"--kubeconfig={self.plane.kubeconfig(user)}", "-o", "json", *flags]

    def rebalance(self, *flags, **options):
        done = berth(*self.command(*flags, **options))
        assert done.returncode in (0, 1), done.stderr
        return json.loads(done.stdout) | {"code": done.returncode}

    @contextlib.contextmanager
    def surging(self, *flags):
        """A run that has got as far as a replacement which is bound, and not Ready."""
        self.is_warm = False
        # A shell has its background jobs ignore SIGINT.
        command = ["env", "--default-signal=INT", BERTH, *self.command("--empty=old", "--evict", *flags)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
            try:
                wait_until(lambda: "new" in self.places(), "the replacement")
                yield run
            finally:
                run.kill()

    def assert_as_at_first(self):
        def marks(pods):
            keys = ["labels", "annotations", "ownerReferences"]
            return {name: [one["metadata"].get(key) for key in keys] for name, one in pods.items()}

        wait_until(lambda: marks(self.pods()) == marks(self.first), "the pods to be as they were", 20)
        assert self.cordoned() == set()
        assert [one for one in self.plane.items("v1", "Node") if one["metadata"].get("annotations")] == []

    def fewest_ready(self):
        """At any moment since deploy()."""
        pods = dict(self.first)
        counts = []
        since = max(int(one["metadata"]["resourceVersion"]) for one in pods.values())
        for one in self.plane.changes("v1", "Pod", str(since)):
            pods[one["metadata"]["name"]] = one
            counts.append(sum(map(serves, pods.values())))
        return min(counts)


def serves(pod):
    is_ready = any((one["type"], one["status"]) == ("Ready", "True") for one in pod["status"].get("conditions", []))
    return is_ready and "deletionTimestamp" not in pod["metadata"] and pod["metadata"]["labels"]["app"] == "web"


def outcome(run):
    return json.loads(run.communicate(timeout=60)[0]) | {"code": run.returncode}


def results(done):
    return [step["result"] for step in done["applied"]], done["code"]


def changes(done):
    return [(change["action"], change["name"]) for change in done["changes"]]


@pytest.fixture
def cluster(plane, running_plane):
    made = Cluster(plane)
    with kubelets(plane, lambda: made.is_warm):
        yield made
    plane.delete_all("v1", "ResourceQuota")


def pod_quota(cluster, most, used):
    header = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "team"}}
    quota = cluster.plane.create(header | {"spec": {"hard": {"pods": str(most)}}})
    wait_until(lambda: cluster.plane.get(quota)["status"].get("used") == {"pods": str(used)}, "the quota's status")


def test_a_single_replica_moves_under_a_budget_a_quota_and_an_autoscaler_and_is_never_down(cluster):
    cluster.deploy(minReadySeconds=1)
    guard = cluster.plane.create(budget("web", minAvailable=1))
    cluster.plane.create(autoscaler("web", most=1))
    pod_quota(cluster, 2, 1)
    wait_until(lambda: cluster.plane.get(guard)["status"]["currentHealthy"] == 1, "the budget's status")
    done = cluster.rebalance("--live", "--empty=old", "--evict")
    assert (results(done), done["moves"][0]["surge"]) == ((["asPlanned"], 0), True)
    assert (cluster.places(), cluster.cordoned(), cluster.fewest_ready()) == (["new"], {"old"}, 1)
    assert cluster.plane.get(cluster.web)["metadata"]["generation"] == 1
    assert (changes(cluster.rebalance("--evict")), cluster.cordoned()) == ([], {"old"})
    assert (changes(cluster.rebalance("--undo")), cluster.cordoned()) == ([("uncordon", "old")], set())


def test_little_used_nodes_are_emptied_under_the_default_profile(cluster):
    cluster.plane.create_all(node(name) for name in "abc")
    cluster.deploy(4)
    done = cluster.rebalance("--goal=empty", "--surge=always", "--evict")
    assert (results(done), len(set(cluster.places())), cluster.fewest_ready()) == ((["asPlanned"] * 3, 0), 1, 4)
    assert cluster.cordoned() == {"a", "b", "c", "old", "new"} - set(cluster.places())


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_undoes_the_move_and_the_cordon(cluster, number):
    cluster.deploy()
    with cluster.surging() as run:
        run.send_signal(number)
        done = outcome(run)
    assert (results(done), "interrupted" in done["applied"][0]["detail"]) == ((["failed"], 1), True)
    cluster.assert_as_at_first()


def test_a_timeout_undoes_the_move_and_the_cordon(cluster):
    cluster.deploy()
    cluster.is_warm = False
    done = cluster.rebalance("--empty=old", "--evict", "--timeout=500ms")
    assert (results(done), changes(done)) == ((["failed"], 1), [("cordon", "old"), ("uncordon", "old")])
    cluster.assert_as_at_first()


@pytest.mark.parametrize("flags", [["--undo"], ["--evict", "--goal=taints"]])
def test_what_a_killed_run_leaves_is_undone_later(cluster, flags):
    cluster.deploy()
    with cluster.surging() as run:
        run.kill()
    assert "run berth rebalance --undo" in berth(*cluster.command("--live")).stderr
    (name,) = cluster.first
    done = cluster.rebalance(*flags)
    assert (changes(done), done["code"]) == ([("restore", f"default/{name}"), ("uncordon", "old")], 0)
    cluster.assert_as_at_first()


def test_a_released_pod_whose_replica_set_is_gone_is_evicted(cluster):
    cluster.deploy()
    with cluster.surging() as run:
        run.kill()
    for kind in ["Deployment", "ReplicaSet"]:
        cluster.plane.delete_all("apps/v1", kind)
    assert [action for action, _ in changes(cluster.rebalance("--undo"))] == ["evict", "uncordon"]
    wait_until(lambda: "old" not in cluster.places(), "the pod to go")


def test_a_run_whose_move_another_undoes_evicts_nothing(cluster):
    cluster.deploy()
    with cluster.surging() as run:
        cluster.rebalance("--undo")
        assert "someone else" in outcome(run)["applied"][0]["detail"]
    cluster.assert_as_at_first()


def test_only_berths_own_cordons_are_undone(cluster):
    cluster.plane.create_all([node("ours"), node("theirs", unschedulable=True), node("retaken")])
    assert changes(cluster.rebalance("--empty=ours,theirs,retaken", "--evict")) == [
        ("cordon", "ours"),
        ("cordon", "retaken"),
    ]
    for is_cordoned in [None, True]:
        cluster.plane.request("PATCH", path_of(node("retaken")), {"spec": {"unschedulable": is_cordoned}})
    assert (changes(cluster.rebalance("--undo")), cluster.cordoned()) == ([("uncordon", "ours")], {"theirs", "retaken"})


@pytest.mark.parametrize(("before", "bounds", "after"), [(1, {"least": 2}, 2), (2, {"most": 1}, 1)])
def test_an_autoscaler_may_scale_meanwhile(cluster, before, bounds, after):
    cluster.deploy(before)
    with cluster.surging("--surge=always") as run:
        cluster.plane.create(autoscaler("web", **bounds))
        (replica_set,) = cluster.plane.items("apps/v1", "ReplicaSet")
        wait_until(lambda: cluster.plane.get(replica_set)["status"]["observedGeneration"] == 2, "the autoscaler")
        cluster.is_warm = True
        assert results(outcome(run)) == (["asPlanned"] * before, 0)
    assert (cluster.places(), cluster.fewest_ready()) == (["new"] * after, 1)


def test_a_rollout_that_begins_meanwhile_gets_its_pod_back(cluster):
    cluster.deploy()
    with cluster.surging() as run:
        change = {"spec": {"template": {"metadata": {"annotations": {"restarted": "now"}}}}}
        cluster.plane.request("PATCH", path_of(cluster.web), change)
        assert outcome(run)["applied"][0]["detail"] == "its Deployment began a rollout; the move was undone"
    cluster.is_warm = True
    wait_until(lambda: len(pods := cluster.pods()) == 1 and pods.keys() != cluster.first.keys(), "the rollout")
    assert cluster.fewest_ready() == 1


def is_release(request):
    return request.command == "PATCH" and b"berth.dev/released" in request.body and b"Deployment" in request.body


def through(cluster, fault):
    with FaultyProxy(cluster.plane, fault) as proxy:
        flags = [f"--kubeconfig={proxy.kubeconfig('auditor')}", "--empty=old", "--evict", "-o", "json"]
        return json.loads(berth("rebalance", *flags).stdout)


def test_a_quota_that_fills_after_the_plan_undoes_the_move(cluster):
    cluster.deploy()
    done = through(cluster, lambda request: pod_quota(cluster, 1, 1) if is_release(request) else None)
    assert "exceeded quota: team" in done["applied"][0]["detail"]
    cluster.assert_as_at_first()


def test_a_release_that_gets_no_answer_is_undone(cluster):
    cluster.deploy()
    cluster.is_warm = False
    done = through(cluster, lambda request: "lose reply" if is_release(request) else None)
    assert done["applied"][0]["detail"].endswith("the move was undone")
    cluster.assert_as_at_first()


def test_a_replacement_that_lands_elsewhere_is_taken_back(cluster):
    """It is told that the scheduler packs, and the scheduler spreads."""
    cluster.deploy()
    cluster.plane.create(node("small", "200m"))
    cluster.is_warm = False
    done = cluster.rebalance("--empty=old", "--evict", "--config", ROOT / "examples" / "packing.yaml")
    assert (results(done), done["moves"][0]["to"]) == ((["elsewhere"], 1), "small")
    cluster.assert_as_at_first()


def test_without_the_rights_nothing_changes(cluster):
    cluster.deploy()
    refused = cluster.rebalance("--empty=old", "--evict", user="reader")
    assert (results(refused), "forbidden" in refused["changes"][0]["error"]) == ((["failed"], 1), True)
    cluster.plane.request("PATCH", path_of(node("old")), {"spec": {"taints": [taint("gpu")]}})
    assert results(cluster.rebalance("--evict", user="reader")) == (["dropped"], 1)
    cluster.assert_as_at_first()


BY_HASH = {"matchExpressions": [{"key": "pod-template-hash", "operator": "Exists"}]}


@pytest.mark.parametrize(
    ("namespace", "spec", "moves"),
    [
        ("default", {"podSelector": BY_HASH}, False),
        ("kube-system", {"ingress": [{"from": [{"namespaceSelector": {}, "podSelector": BY_HASH}]}]}, False),
        ("kube-system", {"podSelector": BY_HASH, "egress": [{"to": [{"podSelector": BY_HASH}]}]}, True),
    ],
    ids=["its-subject", "its-peer", "in-another-namespace"],
)
def test_no_surge_takes_a_pod_out_of_a_network_policy(cluster, namespace, spec, moves):
    cluster.deploy()
    path = f"/apis/networking.k8s.io/v1/namespaces/{namespace}/networkpolicies"
    cluster.plane.request("POST", path, {"metadata": {"name": "fence"}, "spec": {"podSelector": {}} | spec})
    try:
        done = cluster.rebalance("--empty=old", "--evict")
    finally:
        cluster.plane.request("DELETE", f"{path}/fence")
    assert cluster.places() == ["new" if moves else "old"]
    assert (f"the NetworkPolicy {namespace}/fence selects it" in json.dumps(done)) != moves
