"""A scenario for each seed: a namespace with a pool of nodes of its own, what runs there, and an event."""

import dataclasses

from event_generator import event
from objects import ZONE, autoscaler, budget, inside, node
from workload_generator import KIND_WEIGHTS, POOL, TIER, Dice, template_of, workload

NAMES = ["web", "api", "db", "cache", "etl"]  # None has a dash, so a pod's name begins with its workload's.
NODE_SELECTOR_ANNOTATION = "scheduler.alpha.kubernetes.io/node-selector"


@dataclasses.dataclass
class Scenario:
    namespace: dict
    nodes: list
    early: list  # The quotas and LimitRanges that are there before the workloads.
    workloads: list
    late: list  # Those that came when the pods were running already, and the budgets and autoscalers.
    deletion_costs: dict  # By workload, for its pods in the order of their names.
    event: dict


def demand(workloads, node_count):
    """About how many pods there will be, and how many millicores they ask for."""
    pods = millicores = 0
    for item in workloads:
        spec = item["spec"]
        count = node_count if item["kind"] == "DaemonSet" else spec.get("replicas", spec.get("parallelism", 1))
        pods += count
        for container in template_of(item)["spec"]["containers"]:
            amounts = container["resources"].get("requests") or container["resources"].get("limits", {})
            millicores += count * int(amounts.get("cpu", "100m").removesuffix("m"))
    return pods, millicores


def node_pool(dice, namespace, count, millicores):
    zones, are_alike = "xyz"[: dice.choice([1, 2, 2, 3, 3])], dice.chance(0.15)
    share = millicores / count / dice.choice([0.35, 0.5, 0.65, 0.8, 0.9, 1.0])
    nodes = []
    for number in range(count):
        labels = {POOL: namespace, ZONE: zones[number % len(zones)], "kubernetes.io/os": "linux"}
        labels[TIER] = "a" if number == 0 else dice.choice("aab")
        cpu = max(600, round(share * (1 if are_alike else dice.uniform(0.7, 1.4)) / 50) * 50)
        nodes.append(node(f"{namespace}-n{number}", f"{cpu}m", labels))
        nodes[-1]["status"]["allocatable"]["memory"] = f"{8 if are_alike else dice.randint(4, 16)}Gi"
    return nodes


def core_object(kind, name, spec):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def resource_quota(dice, name, pods, millicores):
    """Each counts pods, by which one can tell that its status is up to date."""
    scope = dice.weighted({None: 10, "BestEffort": 1, "NotBestEffort": 2, "Terminating": 1, "NotTerminating": 2, "": 3})
    tightness = dice.choice([0.8, 1.0, 1.0, 1.1, 1.3, 1.6]) * (1 if scope in (None, "NotTerminating") else 0.6)
    amounts = {
        "pods": str(max(1, round(pods * tightness))),
        "requests.cpu": f"{round(millicores * tightness)}m",
        "cpu": f"{round(millicores * tightness)}m",
        "limits.cpu": f"{round(2 * millicores * tightness)}m",
        "requests.memory": f"{round(500 * pods * tightness)}Mi",
    }
    limited = dice.weighted({"pods": 5, "requests.cpu": 5, "cpu": 1, "limits.cpu": 1, "requests.memory": 2})
    spec = {"hard": {"pods": "50", limited: amounts[limited]}}
    if scope == "BestEffort":
        spec["hard"] = {"pods": str(dice.randint(0, 3))}
    if scope:
        spec["scopes"] = [scope]
    elif scope == "":
        rule = {"scopeName": "PriorityClass", "operator": dice.choice(["In", "In", "NotIn", "Exists"])}
        rule |= {} if rule["operator"] == "Exists" else {"values": dice.sample(["low", "high", "top"], 2)}
        spec["scopeSelector"] = {"matchExpressions": [rule]}
    return core_object("ResourceQuota", name, spec)


def limit_range(dice):
    defaults = {"defaultRequest": {"cpu": "200m", "memory": "128Mi"}}
    limits = [
        {"type": "Container"} | defaults,
        {"type": "Container", "default": {"cpu": "1", "memory": "1Gi"}} | defaults,
        {"type": "Container", "default": {"cpu": "1", "memory": "1Gi"}} | defaults,
        {"type": "Container", "default": {"cpu": "500m"}},
        {"type": "Container", "max": {"cpu": "1500m"}, "min": {"cpu": "200m"}} | defaults,
        {"type": "Container", "default": {"cpu": "1"}, "maxLimitRequestRatio": {"cpu": "5"}} | defaults,
        {"type": "Pod", "min": {"memory": "256Mi"}},
    ]
    return core_object("LimitRange", "limits", {"limits": [dice.choice(limits)]})


def disruption_budgets(dice, workloads, probability):
    def bound():
        least = {"minAvailable": dice.choice([1, 1, 2, 3, "50%", "75%", "100%"])}
        return dice.choice([least, {"maxUnavailable": dice.choice([0, 1, 1, 1, 2, "25%", "50%"])}])

    if dice.chance(probability / 3):  # Over whatever has the label, be it a Job's pod, a DaemonSet's or a bare one.
        yield budget("team", selector={"matchLabels": {"team": dice.choice(["red", "blue"])}}, **bound())
        probability /= 3
    for item in workloads:
        if dice.chance(probability if "replicas" in item["spec"] else probability / 3):
            yield budget(item["metadata"]["name"], **bound())


def autoscalers(dice, workloads):
    for item in workloads:
        if "replicas" in item["spec"] and dice.chance(0.12):
            least = dice.randint(1, 3)
            made = autoscaler(item["metadata"]["name"], least=least, most=least + dice.randint(0, 3))
            made["spec"]["scaleTargetRef"]["kind"] = item["kind"]
            yield made


def generate(seed):
    dice, name = Dice(seed), f"s{seed}"
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
    if dice.chance(0.08):
        namespace["metadata"]["annotations"] = {NODE_SELECTOR_ANNOTATION: f"{TIER}=a"}
    workloads = [workload(dice, name, one, dice.weighted(KIND_WEIGHTS)) for one in NAMES[: dice.choice([2, 3, 3, 4])]]
    deployments = [item for item in workloads if item["kind"] == "Deployment"]
    for item in deployments:
        if dice.chance(0.08):
            item["spec"]["paused"] = True
    costs = {
        item["metadata"]["name"]: [dice.choice([None, -5, 0, 10, 100]) for _ in range(item["spec"]["replicas"])]
        for item in deployments
        if dice.chance(0.25)
    }
    node_count = dice.choice([2, 3, 3, 4, 4, 5])
    pods, millicores = demand(workloads, node_count)
    nodes = node_pool(dice, name, node_count, millicores)
    happening = event(dice, name, [item["metadata"]["name"] for item in nodes], workloads)

    rules = [resource_quota(dice, f"quota{n}", pods, millicores) for n in range(dice.weighted({0: 13, 1: 6, 2: 1}))]
    rules += [limit_range(dice)] if dice.chance(0.2) else []
    early = [item for item in rules if dice.chance(0.6)]
    late = [item for item in rules if item not in early]
    late += disruption_budgets(dice, workloads, 0.65 if happening["action"] == "drain" else 0.2)
    late += autoscalers(dice, workloads)
    early, late = ([inside(name, item) for item in items] for items in (early, late))
    return Scenario(namespace, nodes, early, workloads, late, costs, happening)
