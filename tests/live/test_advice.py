"""Questions put to a real cluster, and the printed fixes run on it with the real kubectl and kube-scheduler."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from control_plane import kubernetes_program, wait_until
from objects import (
    HOST,
    ZONE,
    apart,
    berth,
    budget,
    claim,
    deployment,
    local_volume,
    node,
    pod,
    spread,
    storage_class,
    taint,
)
from observations import placements, wait_until_bound
from stock import controllers, kube_scheduler

CONTROLLERS = "deployment,replicaset,statefulset,job,garbagecollector,disruption,persistentvolume-binder"


@pytest.fixture(scope="module")
def stock_cluster(shared_plane, tmp_path_factory):
    """Kubernetes' own scheduler and controllers, and a user who may only list."""
    shared_plane.grant("reader", [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]}])
    # kube-scheduler can retry a pod before its own cache has the new volume, and then leaves it to the next flush.
    retry = "--pod-max-in-unschedulable-pods-duration=1s"
    logs = tmp_path_factory.mktemp("stock")
    with kube_scheduler(shared_plane, logs, retry), controllers(shared_plane, logs, CONTROLLERS):
        yield
    for kind in ["clusterrolebindings", "clusterroles"]:
        shared_plane.request("DELETE", f"/apis/rbac.authorization.k8s.io/v1/{kind}/test-reader")


def ask_live(plane, *arguments):
    done = berth(*arguments, "--live", f"--kubeconfig={plane.kubeconfig('reader')}", "--context=test")
    assert done.returncode in (0, 1), done.stderr
    return done.stdout


def carry_out(plane, fix):
    command = fix["command"].replace(str(plane.kubeconfig("reader")), str(plane.kubeconfig()))
    path = f"{Path(kubernetes_program('kubectl')).parent}:{os.environ['PATH']}"
    environment = {"PATH": path, "HOME": str(plane.folder), "TMPDIR": str(plane.folder)}
    subprocess.run(["sh", "-c", command], env=environment, cwd=plane.folder, check=True, timeout=60)


def job(**spec):
    template = {"spec": pod("job", restartPolicy="Never", **spec)["spec"]}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job"}, "spec": {"template": template}}


def stateful_set(**spec):
    return deployment("db", 1, **spec) | {"kind": "StatefulSet"}


def keyed_by_label():
    """The API server folds these keys into the selectors. Its request has the pod made again."""
    affinity = apart("web")
    affinity["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"][0]["matchLabelKeys"] = ["rev"]
    rules = {"affinity": affinity, "topologySpreadConstraints": [spread("web", HOST, matchLabelKeys=["rev"])]}
    return pod("web", "5", {"app": "web", "rev": "1"}, **rules)


def selected_by_hand():
    made = job()
    made["spec"] |= {"manualSelector": True, "selector": {"matchLabels": {"app": "job"}}}
    made["spec"]["template"]["metadata"] = {"labels": {"app": "job"}}
    return made


TAINTED = node("n1", taints=[taint("dedicated=gpu")])
DATA = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
ELSEWHERE = {
    "nodeSelectorTerms": [{"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]} for zone in "yz"]
}
SAMPLE = {
    "Tolerate": [TAINTED, deployment("web", 1)],
    "Tolerate the": [TAINTED, pod("web")],
    "Tolerate the taint": [TAINTED, job()],
    "Tolerate the taint dedicated": [TAINTED, keyed_by_label()],
    "Tolerate the taint dedicated=": [TAINTED, selected_by_hand()],
    "Lower": [node("n1"), pod("web", "5")],
    "Select": [node("n1", labels={"gpu": ""}), stateful_set(nodeSelector={"gpu": "true"})],
    "Label": [node("n1"), pod("web", nodeSelector={"disk": "ssd"})],
    "Uncordon": [node("n1", unschedulable=True), pod("web")],
    "Remove the scheduling gate": [node("n1"), pod("web", schedulingGates=[{"name": "wait"}])],
    "Make the required anti": [
        node("n1"),
        pod("db", labels={"app": "db"}, nodeName="n1"),
        deployment("web", 1, affinity=apart("db")),
    ],
    "Make the required node": [
        node("n1", labels={ZONE: "a"}),
        pod("web", affinity={"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": ELSEWHERE}}),
    ],
    "Set whenUnsatisfiable": [
        node("n1"),
        deployment("web", 1, topologySpreadConstraints=[spread("web", minDomains=1)]),
    ],
    "Create a local": [node("n1"), claim("data", "", "1Gi"), pod("db", volumes=DATA)],
    "Create a local volume": [
        node("n1"),
        storage_class("local"),
        claim("data", "local", "1Gi"),
        pod("db", volumes=DATA),
    ],
}


@pytest.mark.usefixtures("stock_cluster")
@pytest.mark.parametrize("start", SAMPLE)
def test_a_printed_command_gets_the_pod_bound_by_kube_scheduler(plane, start):
    for item in SAMPLE[start]:
        plane.create(item)
    (case,) = wait_until(lambda: json.loads(ask_live(plane, "explain", "-o", "json"))["pending"], "a Pending pod")
    bound_before = sum(map(bool, placements(plane).values()))
    fix = case["fixes"][0]
    assert fix["summary"].startswith(start)
    carry_out(plane, fix)
    wait_until_bound(plane, bound_before + 1)


@pytest.mark.usefixtures("stock_cluster")
def test_deleting_the_stale_pod_of_a_corrected_stateful_set_gets_it_bound(plane):
    def first_fix():
        cases = json.loads(ask_live(plane, "explain", "-o", "json"))["pending"]
        return cases[0]["fixes"][0] if cases else None

    plane.create(node("n1"))
    plane.create(stateful_set(cpu="100"))
    assert "current template" not in wait_until(first_fix, "a Pending pod")["summary"]
    carry_out(plane, {"command": f"kubectl --kubeconfig={plane.kubeconfig()} set resources sts/db --requests=cpu=1"})
    wait_until(lambda: first_fix()["summary"].startswith("Delete the pod"), "the new revision")
    carry_out(plane, first_fix())
    wait_until_bound(plane, 1)


@pytest.mark.usefixtures("stock_cluster")
def test_a_snapshot_keeps_no_secret_and_gives_the_same_answers(plane, tmp_path):
    web = deployment("web", 5, affinity=apart("web"), topologySpreadConstraints=[spread("web")])
    web["metadata"]["annotations"] = web["spec"]["template"]["metadata"]["annotations"] = {"note": "s3cret"}
    web["spec"]["template"]["spec"]["containers"][0] |= {
        "command": ["s3cret"],
        "args": ["s3cret"],
        "env": [{"name": "KEY", "value": "s3cret"}],
    }
    scaler = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "maxReplicas": 9}
    plane.create_all(node(name, labels={ZONE: name[0]}) for name in ["a1", "a2", "b1"])
    plane.create_all(
        [
            web,
            budget("web", minAvailable=3),
            storage_class("local"),
            local_volume("disk", "a1", "1Gi"),
            claim("data", "local", "1Gi"),
            pod("db", volumes=DATA),
        ]
    )
    plane.create(
        {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "web"}, "spec": scaler}
    )
    wait_until_bound(plane, 4)

    def answers(ask):
        questions = [
            ["plan", "--drain", "a1"],
            ["explain"],
            ["explain", "db"],
            ["capacity", "db"],
            ["survive", "--by", "zone"],
        ]
        findings = json.loads(ask("lint", "-o", "json"))["findings"]
        return [ask(*words, "-o", "json") for words in questions], sorted(
            (one["rule"], one["object"], one["message"]) for one in findings
        )

    def once_settled():
        """The controllers may still be writing, so the snapshot is taken between two equal readings."""
        before, saved = answers(lambda *words: ask_live(plane, *words)), ask_live(plane, "snapshot")
        return before == answers(lambda *words: ask_live(plane, *words)) and (before, saved)

    live, saved = wait_until(once_settled, "the cluster to settle")
    (tmp_path / "snapshot.json").write_text(saved)
    same_cluster = [f"--kubeconfig={plane.kubeconfig('reader')}", "--context=test"]

    def ask_snapshot(*words):
        answer = berth(*words, "-f", tmp_path / "snapshot.json", *same_cluster).stdout
        return answer.replace('"source": "snapshot"', '"source": "apiServer"')

    assert answers(ask_snapshot) == live
    assert "hpa-cannot-fit" in [rule for rule, *_ in live[1]]
    assert "s3cret" not in saved
    assert json.loads(saved)["kind"] == "List"
