"""Karpenter's objects, nodes that have a price, and a made-up price list."""

from objects import ZONE, node

POOL, TYPE, CAPACITY_TYPE = "karpenter.sh/nodepool", "node.kubernetes.io/instance-type", "karpenter.sh/capacity-type"
# By name: CPUs, and the price of an hour on demand. Each CPU comes with 4 GiB, and spot costs half.
TYPES = {"small": (2, 0.1), "medium": (4, 0.2), "large": (8, 0.4), "huge": (16, 0.8)}


def price_list(folder, types=TYPES):
    """The flags for a CSV of these types."""
    rows = [f"{name},{price},{price / 2},amd64,{cpu},{4 * cpu}Gi,110" for name, (cpu, price) in types.items()]
    (folder / "types.csv").write_text("\n".join(["name,pricePerHour,spotPricePerHour,arch,cpu,memory,pods", *rows]))
    return ["--instance-types", str(folder / "types.csv")]


def requirement(key, *values, operator="In", **fields):
    return {"key": key, "operator": operator, "values": list(values)} | fields


def node_pool(name="default", *requirements, labels=None, taints=(), **spec):
    """It buys on demand in the zones a and b, unless the requirements speak of those."""
    usual = [requirement(CAPACITY_TYPE, "on-demand"), requirement(ZONE, "a", "b")]
    given = {one["key"] for one in requirements}
    claim = {
        "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"},
        "requirements": [*requirements, *(one for one in usual if one["key"] not in given)],
        "taints": list(taints),
    }
    spec["template"] = {"metadata": {"labels": labels or {}}, "spec": claim}
    return {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": name}, "spec": spec}


def priced_node(name, instance_type="medium", pool="default", zone="a", labels=None, **spec):
    """A node of one of TYPES. With no `pool`, it is not Karpenter's."""
    cpu = TYPES[instance_type][0]
    own = {TYPE: instance_type, ZONE: zone, "kubernetes.io/arch": "amd64", "kubernetes.io/os": "linux"}
    own |= {POOL: pool, CAPACITY_TYPE: "on-demand"} if pool else {}
    size = {"cpu": str(cpu), "memory": f"{4 * cpu}Gi", "pods": "110"}
    return node(name, labels=own | (labels or {}), **spec) | {"status": {"capacity": size, "allocatable": size}}
