import json

import pytest
from objects import ZONE, berth, claim, deployment, local_volume, node, pod, storage_class


def plan(*given):
    answer = json.loads(berth("plan", "-f", "-", "-o", "json", given=given).stdout)
    return {p["pod"].split("/")[1]: p.get("node") or p["message"] for p in answer["placed"] + answer["pending"]}


def stateful_set(replicas, class_name):
    db = deployment("db", replicas) | {"kind": "StatefulSet"}
    db["spec"]["volumeClaimTemplates"] = [claim("data", class_name, "5Gi")]
    return db


def attach_limit(node_name, driver, count):
    header = {"apiVersion": "storage.k8s.io/v1", "kind": "CSINode", "metadata": {"name": node_name}}
    return header | {"spec": {"drivers": [{"name": driver, "allocatable": {"count": count}}]}}


def using(name, claim_name):
    return pod(name, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": claim_name}}])


def test_claim_templates_become_claims_and_use_up_the_volumes():
    volumes = [local_volume("a", "n1", "5Gi"), local_volume("b", "n1", "9Gi"), local_volume("small", "n2", "1Gi")]
    assert plan(stateful_set(4, "local"), storage_class("local"), node("n1"), node("n2"), *volumes) == {
        "db-0": "n1",
        "db-1": "n1",
        "db-2": "0/2 nodes are available: 2 node(s) didn't find available persistent volumes to bind.",
    }


def test_the_default_class_provisions_within_its_topologies_and_the_attach_limit():
    usual = storage_class("usual", "disk.example.com", "Immediate")
    usual["metadata"]["annotations"] = {"storageclass.kubernetes.io/is-default-class": "true"}
    usual["allowedTopologies"] = [{"matchLabelExpressions": [{"key": ZONE, "values": ["b"]}]}]
    limit = attach_limit("b1", "disk.example.com", 1)
    outcome = plan(stateful_set(2, None), usual, limit, node("a1", "16", {ZONE: "a"}), node("b1", labels={ZONE: "b"}))
    assert outcome["db-0"] == "b1"
    assert "1 node(s) exceed max volume count" in outcome["db-1"]


def test_a_claim_that_cannot_be_bound_keeps_its_pod_pending():
    assert plan(node("n1"), using("a", "absent"), using("b", "classless"), claim("classless", "", "1Gi")) == {
        "a": '0/1 nodes are available: persistentvolumeclaim "absent" not found.',
        "b": "0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims.",
    }


@pytest.mark.parametrize(("zones", "counts"), [("us-east1-b__us-east1-c", True), ("us-east1-b__us-west1-c", False)])
def test_a_regional_gce_disk_counts_against_the_limit_only_if_its_zones_share_a_region(zones, counts):
    disk = {
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": {"name": "disk", "labels": {ZONE: zones}},
        "spec": {"gcePersistentDisk": {"pdName": "disk"}, "capacity": {"storage": "1Gi"}},
    }
    bound = claim("data", "", "1Gi")
    bound["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    bound["spec"]["volumeName"] = "disk"
    outcome = plan(node("n1"), attach_limit("n1", "pd.csi.storage.gke.io", 0), disk, bound, using("db", "data"))
    assert outcome["db"] == ("0/1 nodes are available: 1 node(s) exceed max volume count." if counts else "n1")
