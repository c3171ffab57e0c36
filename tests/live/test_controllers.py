"""With the real kube-controller-manager, and a stand-in for the kubelets."""

import pytest
from control_plane import path_of, wait_until
from objects import HOST, ZONE, apart, claim, deployment, local_volume, node, pod, storage_class
from observations import condition, node_of, placements, wait_until_bound
from stock import controllers, kubelets

CONTROLLERS = "deployment,replicaset,statefulset,disruption,persistentvolume-binder,ephemeral-volume"


@pytest.fixture
def cluster(plane, serve, tmp_path):
    with controllers(plane, tmp_path, CONTROLLERS), kubelets(plane):
        serve()
        yield plane


def test_a_deployment_rolls_out(cluster):
    cluster.create_all(node(f"n{i}") for i in range(4))
    web = cluster.create(deployment("web", 3, affinity=apart("web")))
    old = wait_until_bound(cluster, 3)
    cluster.request("PATCH", path_of(web), {"spec": {"template": {"metadata": {"annotations": {"version": "2"}}}}})
    wait_until(lambda: not old.keys() & placements(cluster).keys(), "the old pods to go")
    assert len(set(wait_until_bound(cluster, 3).values())) == 3


def test_a_stateful_set_takes_the_smallest_local_volumes_that_do(cluster):
    cluster.create_all([storage_class("local"), *(node(f"n{i}") for i in range(4))])
    sizes = {"n0": "1Gi", "n1": "10Gi", "n2": "10Gi", "n3": "10Gi"}
    cluster.create_all(
        [*(local_volume(f"on-{name}", name, size) for name, size in sizes.items()), local_volume("huge", "n1", "1Ti")]
    )
    wait_until(
        lambda: all(one["status"]["phase"] == "Available" for one in cluster.items("v1", "PersistentVolume")),
        "the controller to offer every volume",
    )
    db = deployment("db", 3, affinity=apart("db")) | {"kind": "StatefulSet"}
    db["spec"]["volumeClaimTemplates"] = [claim("data", "local", "5Gi")]
    cluster.create(db)
    where = wait_until_bound(cluster, 3)
    volumes = {c["metadata"]["name"]: c["spec"]["volumeName"] for c in cluster.items("v1", "PersistentVolumeClaim")}
    assert volumes == {f"data-{name}": f"on-{node_name}" for name, node_name in where.items()}


def test_a_pod_waits_for_its_provisioner_and_tries_again_when_that_fails(cluster):
    zonal = storage_class("zonal", "disk.example.com") | {
        "allowedTopologies": [{"matchLabelExpressions": [{"key": ZONE, "values": ["b"]}]}]
    }
    cluster.create_all([zonal, node("a1", "16", {ZONE: "a"}), node("b1", labels={ZONE: "b"})])
    template = {"spec": claim("", "zonal", "1Gi")["spec"]}
    web = cluster.create(pod("web", volumes=[{"name": "scratch", "ephemeral": {"volumeClaimTemplate": template}}]))
    annotation = "volume.kubernetes.io/selected-node"

    def ordered():
        return next(
            (
                c
                for c in cluster.items("v1", "PersistentVolumeClaim")
                if annotation in c["metadata"].get("annotations", {})
            ),
            None,
        )

    first = wait_until(ordered, "a node to be selected")
    assert (first["metadata"]["annotations"][annotation], placements(cluster)["web"]) == ("b1", None)
    cluster.request("PATCH", path_of(first), {"metadata": {"annotations": {annotation: None}}})
    wait_until(lambda: "provisioning failed" in condition(cluster, web)["message"], "the failure to be noticed")
    second = wait_until(ordered, "a node to be selected again")
    volume = local_volume("made", "b1", "1Gi", "zonal")
    volume["spec"]["claimRef"] = {key: second["metadata"][key] for key in ["name", "namespace", "uid"]}
    cluster.create(volume)
    assert node_of(cluster, web) == "b1"


def test_preemption_steers_around_a_disruption_budget(cluster):
    cluster.create_all([node("n1"), node("n2")])
    cluster.create(deployment("guarded", 1, "4", nodeSelector={HOST: "n1"}))
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "guarded"}}}
    cluster.create(pod("dearer", "4", nodeName="n2", priorityClassName="system-cluster-critical"))
    budget = cluster.create(
        {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "guarded"}, "spec": spec}
    )
    wait_until(lambda: cluster.get(budget)["status"]["currentHealthy"] == 1, "the budget's status")
    assert node_of(cluster, cluster.create(pod("urgent", "4", priorityClassName="system-node-critical"))) == "n2"
    assert sorted(placements(cluster).values()) == ["n1", "n2"]
