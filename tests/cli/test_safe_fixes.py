"""Fixes that cost running pods, and fixes for pods of an earlier template."""

import copy
import json
import subprocess

import pytest
from objects import apart, berth, deployment, node, pod, running, taint
from replay import after_fix, ask

SPOT = [node("n1"), node("n2", taints=[taint("spot")])]


def of_kind(kind, workload, **spec):
    version = {"Job": "batch/v1", "ReplicationController": "v1"}.get(kind, "apps/v1")
    made = workload | {"apiVersion": version, "kind": kind, "spec": workload["spec"] | spec}
    if kind in ("Job", "DaemonSet"):
        del made["spec"]["replicas"]
    if kind == "ReplicationController":
        del made["spec"]["selector"]
    return made


def dump(workload, node_names):
    made, *pods = running(workload, node_names)
    for one in pods:
        one["metadata"]["ownerReferences"][0]["apiVersion"] = workload["apiVersion"]
    return copy.deepcopy([made, *pods])


def fixes(given):
    found = ask(given, "explain")["pending"][0]["fixes"]
    assert ask(berth("snapshot", "-f", "-", given=given).stdout, "explain")["pending"][0]["fixes"] == found
    return found


def job(node_names, **status):
    made, *pods = dump(of_kind("Job", deployment("web", 1, "3", restartPolicy="Never"), parallelism=2), node_names)
    return [made | {"status": status}, *pods]


def test_starting_a_job_again_is_harmful_and_last_if_it_has_running_pods():
    found = fixes([*SPOT, *job(["n1", ""])])
    assert [(fix["harmful"], "--force" in fix["command"]) for fix in found] == [(False, False), *[(True, True)] * 2]
    assert found[-1]["caveats"][0] == "This deletes the Job's 1 running pod."


@pytest.mark.parametrize(("succeeded", "harmful"), [(0, False), (3, True)])
def test_starting_a_job_again_is_harmful_if_it_repeats_finished_work(succeeded, harmful):
    found = fixes([SPOT[1], *job([""], succeeded=succeeded)])
    assert {fix["harmful"] for fix in found if "--force" in fix["command"]} == {harmful}


@pytest.mark.parametrize(
    ("strategy", "harmful"),
    [({}, False), ({"type": "Recreate"}, True), ({"rollingUpdate": {"maxUnavailable": "100%"}}, True)],
)
def test_a_patch_is_harmful_if_its_rollout_stops_every_pod(strategy, harmful):
    found = fixes([*SPOT, *dump(of_kind("Deployment", deployment("web", 2, "3"), strategy=strategy), ["n1", ""])])
    assert {fix["harmful"] for fix in found if "patch" in fix} == {harmful}
    assert [fix["harmful"] for fix in found] == sorted(fix["harmful"] for fix in found)


@pytest.mark.parametrize("given", [job(["n1"]), dump(of_kind("StatefulSet", deployment("web", 1, "3")), ["n1"])])
def test_a_pod_that_only_a_what_if_makes_pending_is_still_running(given):
    found = ask([*SPOT, *given], "explain", "--drain", "n1")["pending"][0]["fixes"]
    assert {fix["harmful"] for fix in found if "patch" in fix} == {True}


def test_giving_up_the_only_old_pod_is_harmful():
    before, after = (deployment("web", 1, cpu, affinity=apart("web")) for cpu in "12")
    found = ask([node("n1"), *running(before, ["n1"]), after], "explain")["pending"][0]["fixes"]
    assert (found[-1]["summary"].startswith("Roll with maxSurge: 0"), found[-1]["harmful"]) == (True, True)


def test_the_copy_goes_to_a_new_private_file(tmp_path):
    (work := tmp_path / "work").mkdir()
    (work / "web.json").write_text("mine")
    command = fixes([*SPOT, *job(["n1", ""])])[-1]["command"]
    script = 'kubectl() { if [ "$1" = get ]; then echo job; else cat; fi; }; ' + command
    environment = {"TMPDIR": str(tmp_path), "PATH": "/usr/bin:/bin"}
    done = subprocess.run(["sh", "-c", script], cwd=work, env=environment, capture_output=True, text=True)
    (saved,) = set(tmp_path.iterdir()) - {work}
    assert [path.read_text() for path in work.iterdir()] == ["mine"]
    assert (saved.read_text(), saved.stat().st_mode & 0o777, str(saved) in done.stdout) == ("job\n", 0o600, True)


def corrected(kind, cpu="1", node_names=("",), **spec):
    """Its pods ask for 100 CPUs, and its template no longer does."""
    _, *pods = dump(of_kind(kind, deployment("web", len(node_names), "100")), node_names)
    return [dump(of_kind(kind, deployment("web", len(node_names), cpu), **spec), [])[0], *pods]


KINDS = ["StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_pod_of_a_corrected_template_only_has_to_be_deleted(kind):
    (fix,) = fixes([node("n1"), *corrected(kind)])
    assert (fix["command"], fix["harmful"]) == ("kubectl delete pod web-0 -n default --ignore-not-found", False)


@pytest.mark.parametrize("kind", [*KINDS, "Deployment"])
def test_what_is_still_wrong_is_mended_in_the_current_template(kind):
    given = [node("n1"), *corrected(kind, "5")]
    fix = fixes(given)[0]
    assert fix["summary"].startswith("Lower the pod's request for cpu from 5 to 4, and ")
    assert ask(after_fix(given, fix), "plan")["summary"]["pending"] == 0


def test_a_deployment_replaces_its_outdated_pod_once_it_is_resumed():
    status = "kubectl rollout status deployment/web -n default"
    assert [fix["command"] for fix in fixes([node("n1"), *corrected("Deployment")])] == [status]
    (fix,) = fixes([node("n1"), *corrected("Deployment", paused=True)])
    assert fix["command"] == f"kubectl rollout resume deployment/web -n default && {status}"


def test_a_partition_that_holds_the_pod_back_is_lowered_and_that_is_harmful():
    held = corrected("StatefulSet", node_names=["", "big"], updateStrategy={"rollingUpdate": {"partition": 2}})
    (fix,) = fixes([node("n1"), node("big", "100"), *held])
    assert (json.dumps({"partition": 0}, separators=",:") in fix["command"], fix["harmful"]) == (True, True)


def test_a_pod_that_a_webhook_has_changed_is_not_taken_for_an_outdated_one():
    workload, stale = corrected("StatefulSet")
    workload["status"] = {"updateRevision": "web-a"}
    stale["metadata"]["labels"]["controller-revision-hash"] = "web-a"
    assert fixes([node("n1"), workload, stale])[0]["summary"].startswith(("Lower", "Add a node"))


def test_a_pod_that_is_applied_by_itself_was_made_from_no_earlier_template():
    stored, applied = running(deployment("web", 1) | {"kind": "ReplicaSet"}, [""])
    applied["spec"] = pod("web", "99")["spec"]
    del applied["metadata"]["uid"]
    fixes = ask([node("n1"), stored, applied], "explain", "web-0")["fixes"]
    assert fixes
    assert [fix for fix in fixes if "current template" in fix["summary"]] == []
