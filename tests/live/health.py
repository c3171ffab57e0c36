"""Nodes that fail, and the rights that healing needs, as they are shipped."""

import yaml
from control_plane import ROOT, path_of
from objects import node
from policy_kinds import timestamp

MONITORING = ROOT / "deploy" / "monitoring"


def rights():
    """With the user "guest" as Alertmanager."""
    role, binding = yaml.safe_load_all((MONITORING / "alert-sender.yaml").read_text())
    binding["subjects"] = [{"kind": "User", "name": "guest"}]
    return [role, binding, *yaml.safe_load_all((ROOT / "deploy" / "static-pod-healing.yaml").read_text())]


def readiness(status, since=None):
    return {"conditions": [{"type": "Ready", "status": status, "lastTransitionTime": since or timestamp()}]}


def node_that_is(status, name, **fields):
    made = node(name, **fields)
    return made | {"status": made["status"] | readiness(status)}


def set_ready(plane, name, status, since=None):
    plane.request("PATCH", path_of(node(name)) + "/status", {"status": readiness(status, since)})


def isolation_of(plane, name):
    """Whether it is cordoned, and its lifecycle label."""
    found = plane.get(node(name))
    return found["spec"].get("unschedulable", False), found["metadata"]["labels"].get("lifecycle")


def terminating(plane):
    return {p["metadata"]["name"] for p in plane.items("v1", "Pod") if "deletionTimestamp" in p["metadata"]}


def replaceable(item):
    """The pod with a controller, without which healing would spare it."""
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "it", "uid": "u", "controller": True}
    return item | {"metadata": item["metadata"] | {"ownerReferences": [owner]}}
