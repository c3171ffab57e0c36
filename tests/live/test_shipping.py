import json

import yaml
from control_plane import ROOT, Process, https_call, wait_until
from health import replaceable, set_ready, terminating
from objects import BERTH, claim, local_volume, node, pod, storage_class
from observations import condition, events, node_of, wait_until_bound
from peer_leases import wait_until_shared
from stock import arguments_of, kubeconfig_of, render_chart


def test_the_static_pods_command_runs_unchanged(plane, tmp_path):
    manifest = yaml.safe_load((ROOT / "deploy" / "static-pod.yaml").read_text())
    plane.request("POST", "/api/v1/namespaces/kube-system/pods?dryRun=All&fieldValidation=Strict", manifest)
    program, *flags = manifest["spec"]["containers"][0]["command"]
    (tmp_path / program).symlink_to(BERTH)
    flags = [
        flag.replace("/etc/kubernetes/scheduler.conf", str(plane.kubeconfig("system:kube-scheduler"))) for flag in flags
    ]
    plane.create(node("n1"))
    with Process([tmp_path / program, *flags, "--secure-port=0"], tmp_path / "log"):
        assert node_of(plane, plane.create(pod("web"))) == "n1"


def test_the_chart_grants_what_peers_need(plane, serve, tmp_path):
    chosen = "--set=peers.enabled=true,peers.partitionLabel=rack"
    objects = {item["kind"]: plane.create(item) for item in render_chart("default", chosen)}
    kubeconfig_of(plane, objects["ServiceAccount"], tmp_path)
    flags = arguments_of(objects, tmp_path)
    plane.create_all(node(f"n{i}", labels={"rack": str(i)}) for i in range(2))
    for count in [1, 2]:
        serve(*flags, "--leader-elect", kubeconfig=tmp_path / "kubeconfig")
        wait_until_shared(plane, count, 2)
    plane.create_all(pod(f"web-{i}", "4", schedulerName="berth") for i in range(2))
    assert set(wait_until_bound(plane, 2).values()) == {"n0", "n1"}
    for item in objects.values():
        plane.delete(item)


def test_the_chart_grants_what_berth_needs_and_its_profile_packs(plane, serve, tmp_path):
    chosen = ["--set=heal=true,cronJobMetrics=true", "--set=extraArgs={--heal-max-share=1}"]
    objects = {item["kind"]: plane.create(item) for item in render_chart("default", *chosen)}
    kubeconfig_of(plane, objects["ServiceAccount"], tmp_path)
    flags = arguments_of(objects, tmp_path)
    service = {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": "web"},
        "spec": {"clusterIP": "None", "selector": {"app": "web"}},
    }
    plane.create_all([service, *(node(f"n{i}") for i in range(3))])
    server = serve(*flags, "--leader-elect", kubeconfig=tmp_path / "kubeconfig")

    plane.create_all(
        pod(f"web-{i}", "500m", {"app": "web"}, schedulerName="berth-packing", terminationGracePeriodSeconds=0)
        for i in range(6)
    )
    (packed,) = set(wait_until_bound(plane, 6).values())
    urgent = plane.create(
        pod(
            "urgent",
            "4",
            schedulerName="berth",
            priorityClassName="system-node-critical",
            nodeSelector={"kubernetes.io/hostname": packed},
        )
    )
    assert node_of(plane, urgent) == packed
    wait_until(lambda: events(plane, urgent, "Scheduled"), "an event")
    volume = local_volume("disk", "n0", "1Gi") | {"status": {"phase": "Available"}}
    plane.create_all([storage_class("local"), volume, claim("data", "local", "1Gi")])
    plane.create(
        pod(
            "db", "0", schedulerName="berth", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
        )
    )
    wait_until(lambda: "claimRef" in plane.get(volume)["spec"], "the volume to be reserved")
    assert condition(plane, plane.create(pod("huge", "99", schedulerName="berth")))["reason"] == "Unschedulable"
    plane.create(replaceable(pod("stranded", "0", nodeName=packed)))
    set_ready(plane, packed, "Unknown")
    alert = {"status": "firing", "labels": {"alertname": "NodeNotReady", "node": packed}}
    assert https_call(server.port, "/alerts", "admin", json.dumps({"alerts": [alert]}))[0] == 200
    wait_until(lambda: "stranded" in terminating(plane), "the drain")
    assert "forbidden" not in server.log.read_text()
