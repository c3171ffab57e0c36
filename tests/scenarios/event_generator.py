"""The one thing that happens to a cluster at rest."""

import copy

from workload_generator import KIND_WEIGHTS, TAINT, resources, template_of, workload

ROLLING_KINDS = ("Deployment", "StatefulSet", "DaemonSet")


def new_workload(dice, namespace, nodes):
    made = workload(dice, namespace, "fresh", dice.weighted(KIND_WEIGHTS | {"Pod": 4}))
    spec = template_of(made)["spec"]
    if dice.chance(0.35):
        spec["priorityClassName"] = "top"
    # A controller would replace a pod that the kubelet refuses for ever, so only bare pods give it cause to.
    if made["kind"] == "Pod" and dice.chance(0.5):
        spec["nodeName"] = dice.choice(nodes)
        spec["containers"][0]["resources"] = {"requests": {"cpu": dice.choice(["200m", "1", "1500m"])}}
    elif made["kind"] == "Pod" and dice.chance(0.5):
        spec["os"] = {"name": dice.choice(["linux", "windows", "windows"])}
    return made


def change_template(dice, manifest):
    """Returns the name of the change."""
    template = template_of(manifest)
    container = template["spec"]["containers"][0]
    change = dice.weighted({"env": 3, "image": 3, "resources": 5, "annotation": 1})
    if change == "env":
        container["env"] = [{"name": "MODE", "value": "second"}]
    elif change == "image":
        container["image"] = "example.com/main:2"
    elif change == "resources":
        container["resources"] = resources(dice)
    else:
        template["metadata"]["annotations"] = {"example.com/checksum": "2"}
    if "replicas" in manifest["spec"] and dice.chance(0.12):
        manifest["spec"]["replicas"] = dice.randint(1, 6)
    elif "replicas" in manifest["spec"] and dice.chance(0.1):
        del manifest["spec"]["replicas"]
    if manifest["spec"].get("paused") and dice.chance(0.3):
        manifest["spec"]["paused"] = False
    return change


def event(dice, namespace, nodes, workloads):
    """`action` says what is done, and `label` is its line in the tally."""

    def of_kinds(*kinds):
        return [item for item in workloads if item["kind"] in kinds]

    rolling, scalable, jobs = of_kinds(*ROLLING_KINDS), of_kinds("Deployment", "StatefulSet"), of_kinds("Job")
    restartable = [item for item in rolling if not item["spec"].get("paused")]  # kubectl refuses the others.
    weights = {"new": 17, "drain": 18, "taint": 6, "remove-node": 7}
    weights |= {"change": 22, "unchanged": 6} if rolling else {}
    weights |= {"restart": 8} if restartable else {}
    weights |= {"scale": 15} if scalable else {}
    weights |= {"suspend": 5} if jobs else {}
    choice = dice.weighted(weights)
    if choice == "new":
        return {"action": "apply", "label": "apply a new workload", "manifest": new_workload(dice, namespace, nodes)}
    if choice == "change":
        manifest = copy.deepcopy(dice.choice(rolling))
        return {"action": "apply", "label": f"apply a changed {change_template(dice, manifest)}", "manifest": manifest}
    if choice == "unchanged":
        return {"action": "apply", "label": "apply an unchanged manifest", "manifest": dice.choice(rolling)}
    if choice == "suspend":
        manifest = copy.deepcopy(dice.choice(jobs))
        manifest["spec"]["suspend"] = not manifest["spec"]["suspend"]
        return {"action": "apply", "label": "suspend or resume a Job", "manifest": manifest}
    common = {"action": choice, "label": choice}
    if choice in ("restart", "scale"):
        target = dice.choice(restartable if choice == "restart" else scalable)
        common |= {"kind": target["kind"], "name": target["metadata"]["name"]}
        return common | ({"replicas": dice.choice([0, 1, 1, 2, 2, 3, 4, 5, 6, 8])} if choice == "scale" else {})
    common["nodes"] = sorted(dice.sample(nodes, 2 if len(nodes) > 2 and dice.chance(0.25) else 1))
    return common | ({"taint": {"key": TAINT, "value": "now", "effect": "NoExecute"}} if choice == "taint" else {})
