"""Random DaemonSets and Deployments for the pools of generate_pools."""

from random import Random

from catalogue import CAPACITY_TYPE, ZONE, requirement
from control_plane import Object
from generate_pools import ARCH, CATEGORY, DEDICATED, DONGLE, GPU, TEAM, TEAMS, TIER, TIERS, ZONES, type_requirement

HOSTNAME = "kubernetes.io/hostname"
MILLICORES = [100, 150, 250, 300, 400, 500, 600, 750, 900, 1000, 1250, 1500, 2000, 2500, 3000, 3500, 5000, 7000]


def workload(kind: str, name: str, pod: Object, **spec: object) -> Object:
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": pod}
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": "default"},
        "spec": spec | {"selector": {"matchLabels": labels}, "template": template},
    }


def container(millicores: int, mebibytes: int) -> Object:
    requests = {"cpu": f"{millicores}m", "memory": f"{mebibytes}Mi"}
    return {"name": "app", "image": "registry.example/app:1", "resources": {"requests": requests}}


def label(dice: Random, pools: list[Object]) -> tuple[str, str]:
    """Most often one that some pool can give."""
    pool = dice.choice(pools)
    team = pool["spec"]["template"].get("metadata", {}).get("labels", {}).get(TEAM)
    has_tier = any(one["key"] == TIER for one in pool["spec"]["template"]["spec"]["requirements"])
    choices = [
        (ZONE, dice.choice(ZONES)),
        (ARCH, dice.choice(["amd64", "amd64", "arm64"])),
        (CAPACITY_TYPE, dice.choice(["on-demand", "spot"])),
        (CATEGORY, dice.choice("cmr")),
        ("karpenter.sh/nodepool", pool["metadata"]["name"]),
    ]
    choices += [(TEAM, team)] * 2 if team else []
    choices += [(TIER, dice.choice(TIERS))] * 3 if has_tier else []
    if dice.random() < 0.15:
        choices = [(TEAM, dice.choice(TEAMS)), (ZONE, "zone-d"), ("example.com/unknown", "yes")]
    return dice.choice(choices)


def term(dice: Random, pools: list[Object]) -> Object:
    def expression() -> Object:
        if dice.random() < 0.4:
            return type_requirement(dice)
        if dice.random() < 0.15:
            return requirement(dice.choice([TEAM, TIER]), dice.choice(["Exists", "DoesNotExist"]))
        key, value = label(dice, pools)
        return requirement(key, dice.choice(["In", "In", "NotIn"]), value)

    return {"matchExpressions": [expression() for _ in range(dice.choice([1, 1, 2]))]}


def toleration(dice: Random) -> Object:
    if dice.random() < 0.6:
        return {"key": DEDICATED, "operator": "Exists"}
    return {"key": DEDICATED, "value": dice.choice(TEAMS)} | dice.choice([{}, {"effect": "NoSchedule"}])


def daemon_set(dice: Random, name: str, pools: list[Object]) -> Object:
    # As in most clusters, a DaemonSet's pod preempts a replica that reached the node first.
    pod: Object = {"priorityClassName": "system-node-critical"}
    pod["containers"] = [container(dice.choice([50, 100, 200, 400]), dice.choice([64, 128, 300]))]
    if dice.random() < 0.35:
        pod["nodeSelector"] = dict([label(dice, pools)])
    if dice.random() < 0.65:
        pod["tolerations"] = [{"operator": "Exists"} if dice.random() < 0.7 else toleration(dice)]
    return workload("DaemonSet", name, pod)


def affinity(dice: Random, name: str, pools: list[Object]) -> Object:
    nodes: Object = {}
    if dice.random() < 0.25:
        terms = [term(dice, pools) for _ in range(dice.randint(1, 3))]
        nodes["requiredDuringSchedulingIgnoredDuringExecution"] = {"nodeSelectorTerms": terms}
    if dice.random() < 0.2:
        weights = dice.sample([10, 50, 100], dice.randint(1, 2))
        preferences = [{"weight": weight, "preference": term(dice, pools)} for weight in weights]
        nodes["preferredDuringSchedulingIgnoredDuringExecution"] = preferences
    found: Object = {"nodeAffinity": nodes} if nodes else {}
    if dice.random() < 0.15:
        key = dice.choice([HOSTNAME, HOSTNAME, HOSTNAME, ZONE])
        apart = {"topologyKey": key, "labelSelector": {"matchLabels": {"app": name}}}
        found["podAntiAffinity"] = {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}
    return found


def spread(dice: Random, name: str) -> Object:
    return {
        "maxSkew": dice.choice([1, 1, 2]),
        "topologyKey": dice.choice([ZONE, ZONE, HOSTNAME]),
        "whenUnsatisfiable": dice.choice(["DoNotSchedule", "DoNotSchedule", "DoNotSchedule", "ScheduleAnyway"]),
        "labelSelector": {"matchLabels": {"app": name}},
    }


def deployment(dice: Random, name: str, millicores: int, pools: list[Object], has_dongles: bool) -> Object:
    if dice.random() < 0.06:
        millicores += dice.choice([20_000, 40_000, 100_000])
    app = container(millicores, int(millicores * dice.choice([0.5, 1, 2, 2, 4, 7])))
    extended = {GPU: dice.choice(["1", "1", "2"])} if dice.random() < 0.08 else {}
    if dice.random() < (0.3 if has_dongles else 0.005):
        extended[DONGLE] = "1"
    if extended:
        app["resources"]["requests"] |= extended
        app["resources"]["limits"] = extended
    if dice.random() < 0.1:
        app["ports"] = [{"containerPort": 80, "hostPort": dice.choice([8080, 9090])}]
    pod: Object = {"containers": [app]}
    if dice.random() < 0.25:
        pod["nodeSelector"] = dict([label(dice, pools)])
    if dice.random() < 0.4:
        pod["tolerations"] = [toleration(dice)]
    if rules := affinity(dice, name, pools):
        pod["affinity"] = rules
    if dice.random() < 0.22:
        pod["topologySpreadConstraints"] = [spread(dice, name)]
    return workload("Deployment", name, pod, replicas=dice.randint(1, 6))


def workloads(dice: Random, pools: list[Object], overlays: list[Object]) -> list[Object]:
    """No two Deployments ask for the same CPU, so Karpenter's queue has one order."""
    has_dongles = any("capacity" in overlay["spec"] for overlay in overlays)
    daemons = [daemon_set(dice, f"daemon-{index}", pools) for index in range(dice.randint(0, 3))]
    sizes = dice.sample(MILLICORES, dice.randint(2, 8))
    return daemons + [deployment(dice, f"app-{index}", size, pools, has_dongles) for index, size in enumerate(sizes)]
