"""What `berth plan` foretells from a dump, as an outcome like those of real_outcome.py."""

import json
import shlex

from objects import berth
from pod_facts import name_of, node_of, workload_of
from real_outcome import rule_in
from scenario_generator import NODE_SELECTOR_ANNOTATION


def input_of(recording):
    """The dump, and then the manifest that is applied."""
    dump, event = {"apiVersion": "v1", "kind": "List", "items": recording["dump"]}, recording["event"]
    return [dump, event["manifest"]] if "manifest" in event else [dump]


def flags_of(recording):
    event, namespace = recording["event"], recording["dump"][0]
    flags = ["-o", "json"]
    if NODE_SELECTOR_ANNOTATION in namespace["metadata"].get("annotations", {}):
        flags += ["--enable-admission-plugins", "PodNodeSelector"]
    if "nodes" in event:
        flags += [f"--{event['action']}", ",".join(event["nodes"])]
        flags += ["{key}={value}:{effect}".format(**event["taint"])] if "taint" in event else []
    elif "name" in event:
        count = f"={event['replicas']}" if "replicas" in event else ""
        flags += [f"--{event['action']}", f"{name_of(namespace)}/{event['kind'].lower()}/{event['name']}{count}"]
    return flags


def write_case(folder, recording):
    """The files and the command with which to look into a difference."""
    folder.mkdir(parents=True, exist_ok=True)
    files = []
    for name, content in zip(["dump.json", "applied.json"], input_of(recording), strict=False):
        (folder / name).write_text(json.dumps(content, indent=1))
        files += ["-f", str(folder / name)]
    (folder / "command").write_text(shlex.join(["berth", "plan", *files, *flags_of(recording)]) + "\n")
    for side in ("outcomes", "served"):
        (folder / f"{side}.jsonl").write_text("".join(json.dumps(one) + "\n" for one in recording[side]))


def pods_at_rest(recording, plan):
    """A pod that is displaced keeps its name in a plan, though it is a new pod."""
    prefix, event = name_of(recording["dump"][0]) + "/", recording["event"]
    gone = {*plan["deleted"], *(one["pod"] for one in plan.get("displaced", []))}
    gone |= {victim for one in plan["placed"] for victim in one.get("victims", [])}
    dumped = {prefix + name_of(item): item for item in recording["dump"] if item["kind"] == "Pod"}
    if event["action"] == "remove-node":  # A plan does not list the DaemonSets' pods that go with their node.
        gone |= {name for name, pod in dumped.items() if node_of(pod) in event["nodes"]}
    kept = {
        name: (pod["status"]["phase"].lower(), node_of(pod) or "") for name, pod in dumped.items() if name not in gone
    }

    pods, applied = dict(kept), event.get("manifest", {})
    is_refused = any(workload_of(one["workload"]) == name_of(applied) for one in plan.get("notCreated", []) if applied)
    if applied.get("kind") == "Pod" and node_of(applied) and not is_refused:  # It needs no placing.
        pods[prefix + name_of(applied)] = "running", node_of(applied)
    pods |= {one["pod"]: ("pending", "") for one in plan["pending"]}
    pods |= {one["pod"]: ("running", one["node"]) for one in plan["placed"]}
    pods |= {one["pod"]: ("failed", one["node"]) for one in plan.get("notRunning", [])}
    return sorted([workload_of(name), *place, name not in kept] for name, place in pods.items())


def foretell(recording, seed=0):
    """Has only `templateRefusal` where berth takes the input to be bad."""
    done = berth("plan", "-f", "-", "--seed", seed, *flags_of(recording), given=input_of(recording))
    if done.returncode == 2:
        return {"templateRefusal": rule_in(done.stderr) or done.stderr.strip()}
    plan = json.loads(done.stdout)
    missing = plan.get("notCreated", [])
    return {
        "pods": pods_at_rest(recording, plan),
        "notCreated": {workload_of(one["workload"]): one["count"] for one in missing},
        "refusals": {workload_of(one["workload"]): rule_in(one["reason"]) for one in missing},
        "stuck": sorted(workload_of(one["workload"]) for one in plan["rollouts"] if one["stuck"]),
        "blocked": sorted(workload_of(one["pod"]) for one in plan.get("blocked", [])),
    }
