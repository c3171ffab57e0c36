"""Holds `berth upgrade` against kubectl drain, with the real scheduler and controllers."""

import json
import subprocess

import pytest
from control_plane import kubernetes_program, path_of, wait_until
from objects import apart, berth, budget, deployment, node, pod
from stock import controllers, kube_scheduler, kubelets

# Each has the objects, the number of pods, the surge, and the kinds of blocker.
CASES = {
    "a budget that only waits": ([deployment("web", 4), budget("web", maxUnavailable=1)], 4, 1, []),
    "a single replica": ([deployment("web", 1), deployment("api", 2, affinity=apart("api"))], 3, 1, []),
    "a budget that never allows": ([deployment("web", 2), budget("web", minAvailable="100%")], 2, 1, ["budget"]),
    "two budgets": (
        [deployment("web", 2), *(budget("web", maxUnavailable=1) | {"metadata": {"name": name}} for name in "ab")],
        2,
        1,
        ["twoBudgets"],
    ),
    "a full cluster with surge": ([deployment("web", 4, "2"), budget("web", maxUnavailable=1)], 4, 1, []),
    "a full cluster without": (
        [deployment("web", 4, "2"), budget("web", maxUnavailable=1)],
        4,
        0,
        ["budgetShort", "noRoom"],
    ),
    "local data": ([deployment("web", 2, volumes=[{"name": "scratch", "emptyDir": {}}])], 2, 1, ["localData"]),
    "a bare pod": ([pod("web")], 1, 1, ["noController"]),
}
# kubectl asks again every 5 s. A drain that should be stuck gets a second try, and one that should end gets many.
SHORT, LONG = "--timeout=8s", "--timeout=60s"


def is_ready(item):
    conditions = {one["type"]: one["status"] for one in item["status"].get("conditions", [])}
    return conditions.get("Ready") == "True" and "deletionTimestamp" not in item["metadata"]


def wait_for_rest(plane, count):
    def is_at_rest():
        budgets = plane.items("policy/v1", "PodDisruptionBudget")
        # Of two budgets, the controller tells only one that a pod has changed.
        are_counted = not budgets or any(one["status"]["currentHealthy"] == count for one in budgets)
        return are_counted and [is_ready(item) for item in plane.items("v1", "Pod")] == count * [True]

    wait_until(is_at_rest, "every pod to be ready")


def replace_nodes(plane, steps, count, patience):
    """As a managed pool does. Returns the node whose drain failed, if any, and the most nodes that there were."""
    kubectl = [kubernetes_program("kubectl"), f"--kubeconfig={plane.kubeconfig()}", f"--cache-dir={plane.folder}/cache"]
    peak = 0
    for step in steps:
        (name,) = step["nodes"]
        if step["surge"]:
            plane.create(node(f"{name}-copy-1"))
        peak = max(peak, len(plane.items("v1", "Node")))
        if subprocess.run([*kubectl, "drain", name, "--ignore-daemonsets", patience], capture_output=True).returncode:
            return name, peak
        plane.request("DELETE", path_of(node(name)))
        if not step["surge"]:
            plane.create(node(f"{name}-copy-1"))
        wait_for_rest(plane, count)
    return None, peak


def apps_that_went_down(plane, before, since):
    pods, down = {item["metadata"]["uid"]: item for item in before}, set()
    apps = {item["metadata"]["labels"]["app"] for item in before if "ownerReferences" in item["metadata"]}
    for change in plane.changes("v1", "Pod", since):
        pods[change["metadata"]["uid"]] = change
        down |= apps - {item["metadata"]["labels"]["app"] for item in pods.values() if is_ready(item)}
    return down


@pytest.fixture
def cluster(plane, tmp_path):
    names = "deployment,replicaset,disruption"
    with kube_scheduler(plane, tmp_path), controllers(plane, tmp_path, names), kubelets(plane):
        yield


@pytest.mark.usefixtures("cluster")
@pytest.mark.parametrize("case", CASES)
def test_the_verdict_is_that_of_real_drains(plane, case):
    objects, count, surge, kinds = CASES[case]
    plane.create_all([node("n1"), node("n2")])
    plane.create_all(objects)
    wait_for_rest(plane, count)
    strategy = [f"--surge={surge}", f"--max-unavailable={1 - surge}"]
    answer = json.loads(
        berth("upgrade", "--live", f"--kubeconfig={plane.kubeconfig()}", *strategy, "-o", "json").stdout
    )
    assert sorted(one["kind"] for one in answer["blockers"]) == kinds

    listed = plane.request("GET", "/api/v1/pods")
    stuck_at, peak = replace_nodes(plane, answer["steps"], count, SHORT if kinds else LONG)
    assert stuck_at == min((name for one in answer["blockers"] for name in one["nodes"]), default=None)
    assert peak == answer["summary"]["peakNodes"]
    if stuck_at is None:
        expected = {one["workload"].split("/")[-1] for one in answer["losesEveryReplica"]}
        assert apps_that_went_down(plane, listed["items"], listed["metadata"]["resourceVersion"]) == expected
