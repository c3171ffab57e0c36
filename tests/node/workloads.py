from cluster import TOOLS
from hardware import pinned_container


def runnable(name, *containers, **spec):
    """For the chart's scheduler."""
    listed = [one | {"image": TOOLS} for one in containers or [{"name": "main"}]]
    spec = {"schedulerName": "berth", "terminationGracePeriodSeconds": 1, "automountServiceAccountToken": False} | spec
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": {"containers": listed} | spec}


def guaranteed(name, amounts, **spec):
    return runnable(name, pinned_container("main", amounts), **spec)


def deployment_of(pod):
    labels = {"app": pod["metadata"]["name"]}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod["spec"]}}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": pod["metadata"], "spec": spec}


def available(report, resource):
    listed = [one for zone in report["zones"] for one in zone.get("resources", []) if one["name"] == resource]
    return [int(one["available"]) for one in listed]


def refusal_of(pod):
    """The scheduler's message, if it has found no node."""
    conditions = pod["status"].get("conditions", [])
    return next((one["message"] for one in conditions if one.get("reason") == "Unschedulable"), None)
