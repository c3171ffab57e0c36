"""Random NodePools and NodeOverlays over types.csv."""

from random import Random

from catalogue import CAPACITY_TYPE, INSTANCE_TYPE, ZONE, requirement
from cluster import NODE_CLASS
from control_plane import Object

ZONES = ["zone-a", "zone-b", "zone-c"]
ARCH = "kubernetes.io/arch"
CATEGORY, FAMILY, GENERATION, CPU = (
    f"karpenter.k8s.aws/instance-{name}" for name in ("category", "family", "generation", "cpu")
)
FAMILIES = ["ash", "birch", "cedar", "elm", "fir", "hazel", "larch", "maple", "oak", "pine", "rowan", "spruce"]
TEAM, TEAMS = "example.com/team", ["red", "green", "blue"]
TIER, TIERS = "example.com/tier", ["gold", "silver", "bronze"]
DEDICATED = "example.com/dedicated"
GPU, DONGLE = "nvidia.com/gpu", "example.com/dongle"


def some(dice: Random, values: list[str], least: int, most: int) -> list[str]:
    return sorted(dice.sample(values, dice.randint(least, most)))


def type_requirement(dice: Random) -> Object:
    return dice.choice([
        requirement(ARCH, "In", "amd64"),
        requirement(ARCH, "In", *some(dice, ["amd64", "arm64"], 1, 2)),
        requirement(CATEGORY, "In", *some(dice, ["c", "m", "r", "t", "g"], 2, 4)),
        requirement(CATEGORY, "NotIn", *some(dice, ["c", "m", "t", "g"], 1, 2)),
        requirement(FAMILY, "In", *some(dice, FAMILIES, 3, 7)),
        requirement(FAMILY, "NotIn", *some(dice, FAMILIES, 1, 4)),
        requirement(GENERATION, "Gt", dice.randint(2, 5)),
        requirement(GENERATION, "Lt", dice.randint(5, 7)),
        requirement(GENERATION, dice.choice(["Exists", "Exists", "DoesNotExist"])),
        requirement(CPU, "Gt", dice.choice([1, 2, 4])),
        requirement(CPU, "Lt", dice.choice([5, 9, 17, 33])),
        requirement(CPU, "In", *some(dice, ["2", "4", "8", "16", "32"], 2, 4)),
    ])  # fmt: skip


def dynamic_requirements(dice: Random) -> list[Object]:
    found = [type_requirement(dice) for _ in range(dice.choice([0, 1, 1, 2, 2, 3]))]
    if dice.random() < 0.2:
        key, most = dice.choice([(FAMILY, 4), (INSTANCE_TYPE, 12), (CATEGORY, 3)])
        found.append(requirement(key, "Exists") | {"minValues": dice.randint(2, most)})
    if dice.random() < 0.25:
        found.append(dice.choice([
            requirement(TIER, "In", *some(dice, TIERS, 1, 3)),
            requirement(TIER, "In", *some(dice, TIERS, 2, 3)),
            requirement(TIER, "NotIn", dice.choice(TIERS)),
            requirement(TIER, "Exists"),
            requirement(TIER, "DoesNotExist"),
        ]))  # fmt: skip
    return found


def node_template(dice: Random, requirements: list[Object], taint_chance: float) -> Object:
    zones = ZONES if dice.random() < 0.7 else some(dice, ZONES, 1, 2)
    requirements = [requirement(ZONE, "In", *zones), *requirements]
    choices: list[list[str]] = [[], ["on-demand"], ["on-demand"], ["spot"], ["on-demand", "spot"]]
    if capacity_types := dice.choice(choices):
        requirements.append(requirement(CAPACITY_TYPE, "In", *capacity_types))
    spec: Object = {"nodeClassRef": NODE_CLASS, "requirements": requirements}
    if dice.random() < taint_chance:
        effect = dice.choice(["NoSchedule", "NoSchedule", "NoExecute", "PreferNoSchedule"])
        spec["taints"] = [{"key": DEDICATED, "value": dice.choice(TEAMS), "effect": effect}]
    if dice.random() < 0.15:
        spec["startupTaints"] = [{"key": "example.com/starting", "effect": "NoSchedule"}]
    return {"spec": spec} | ({"metadata": {"labels": {TEAM: dice.choice(TEAMS)}}} if dice.random() < 0.4 else {})


def node_pool(name: str, spec: Object) -> Object:
    spec = spec | {"disruption": {"consolidateAfter": "Never"}}
    return {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": name}, "spec": spec}


def dynamic_pool(dice: Random, name: str, taint_chance: float) -> Object:
    spec: Object = {"template": node_template(dice, dynamic_requirements(dice), taint_chance)}
    if dice.random() < 0.55:
        spec["weight"] = dice.choice([10, 10, 50, 100])
    if dice.random() < 0.25:
        cpu, memory = {"cpu": str(dice.choice([8, 16, 32, 64]))}, {"memory": f"{dice.choice([32, 64, 256])}Gi"}
        spec["limits"] = dice.choice([cpu, cpu, memory, cpu | memory, {GPU: "1"}, {"nodes": str(dice.randint(1, 3))}])
    return node_pool(name, spec)


def static_pool(dice: Random, name: str) -> Object:
    """Some type always meets its requirements; Karpenter would otherwise try for ever."""
    requirements = [requirement(CATEGORY, "In", dice.choice("cm")), requirement(CPU, "In", dice.choice([2, 4, 8]))]
    return node_pool(name, {"replicas": dice.randint(1, 2), "template": node_template(dice, requirements, 0.2)})


def node_pools(dice: Random) -> list[Object]:
    names = dice.sample(["pool-a", "pool-b", "pool-c", "pool-d"], dice.choice([1, 2, 2, 3, 3, 4]))
    pools = [dynamic_pool(dice, name, 0.4 if index else 0.08) for index, name in enumerate(names)]
    if len(pools) > 1 and dice.random() < 0.15:
        pools[-1] = static_pool(dice, names[-1])
    return pools


def node_overlay(dice: Random, index: int) -> Object:
    requirements = [dice.choice([
        requirement(FAMILY, "In", *some(dice, FAMILIES, 1, 4)),
        requirement(CATEGORY, "In", dice.choice("cmrt")),
        requirement(ARCH, "In", dice.choice(["amd64", "arm64"])),
        requirement(CPU, "Gt", dice.choice([2, 4, 8])),
    ])]  # fmt: skip
    if dice.random() < 0.25:
        requirements.append(requirement(CAPACITY_TYPE, "In", dice.choice(["on-demand", "spot"])))
    changes: list[Object] = [
        {"price": dice.choice(["0.011", "0.15", "2.5"])},
        {"priceAdjustment": dice.choice(["-60%", "-25%", "+40%", "+200%"])},
        {"priceAdjustment": dice.choice(["-0.005", "+0.05", "+0.5"])},
        {"capacity": {DONGLE: str(dice.randint(1, 4))}},
    ]
    spec = {"weight": 10 * (index + 1), "requirements": requirements} | dice.choice(changes)
    header = {"apiVersion": "karpenter.sh/v1alpha1", "kind": "NodeOverlay"}
    return header | {"metadata": {"name": f"overlay-{index}"}, "spec": spec}


def node_overlays(dice: Random) -> list[Object]:
    return [node_overlay(dice, index) for index in range(dice.randint(1, 3))] if dice.random() < 0.3 else []
