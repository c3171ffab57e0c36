"""Workloads as a dump has them, and as they are applied again."""

import copy
import json

from objects import berth, running


def plan(given, *flags):
    """The exit code and the answer, which must be the same from a snapshot of the input."""
    done = berth("plan", "-f", "-", "-o", "json", *flags, given=given)
    assert done.returncode != 2, done.stderr
    saved = berth("snapshot", "-f", "-", given=given).stdout
    assert berth("plan", "-f", "-", "-o", "json", *flags, given=saved).stdout == done.stdout
    return done.returncode, json.loads(done.stdout)


def refusal(given, *flags):
    done = berth("plan", "-f", "-", *flags, given=given)
    assert done.returncode == 2, done.stdout
    return done.stderr


def dumped(workload, node_names, **status):
    """With its pods last, which the caller may change."""
    stored, *pods = json.loads(json.dumps(running(workload, node_names)))
    stored |= {"status": status} if status else {}
    if workload["kind"] != "Deployment":
        return [stored, *pods]
    name = workload["metadata"]["name"]
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name, "controller": True}
    replica_set = copy.deepcopy(stored) | {"kind": "ReplicaSet"}
    replica_set["metadata"] = {"name": f"{name}-old", "uid": f"{name}-old", "ownerReferences": [owner]}
    replica_set["spec"]["template"]["metadata"]["labels"]["pod-template-hash"] = "old"
    return [stored, replica_set, *pods]


def changed(workload, **container):
    """A copy whose first container has these fields."""
    made = copy.deepcopy(workload)
    made["spec"].get("template", made)["spec"]["containers"][0] |= container
    return made


def with_spec(workload, **spec):
    return workload | {"spec": workload["spec"] | spec}


def annotate(item, annotations):
    return item | {"metadata": item["metadata"] | {"annotations": annotations}}


def job(template_of):
    """With the name and the template of that Deployment."""
    template = copy.deepcopy(template_of["spec"]["template"])
    template["spec"]["restartPolicy"] = "Never"
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": template_of["metadata"],
        "spec": {"template": template},
    }


def resource_quota(hard, name="team", **spec):
    return {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": name}, "spec": {"hard": hard} | spec}


def limit_range(kind="Container", **bounds):
    spec = {"limits": [{"type": kind} | bounds]}
    return {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "bounds"}, "spec": spec}


def names(entries):
    return sorted(entry["pod"].split("/")[1] for entry in entries)


def not_created(answer):
    return [(entry["workload"].split("/")[2], entry["count"], entry["reason"]) for entry in answer["notCreated"]]
