"""Manifests of devices and NUMA zones, for the tests and the benchmarks."""

from collections.abc import Iterable
from typing import Any

from control_plane import Object

RESOURCE = "resource.k8s.io/v1"
GPU, NIC, PCIE_ROOT = "gpu.example.com", "nic.example.com", "resource.kubernetes.io/pcieRoot"


def selectors(*expressions: str) -> list[Object]:
    return [{"cel": {"expression": expression}} for expression in expressions]


def device_class(name: str, driver: str, **spec: Any) -> Object:
    spec = {"selectors": selectors(f"device.driver == '{driver}'")} | spec
    return {"apiVersion": RESOURCE, "kind": "DeviceClass", "metadata": {"name": name}, "spec": spec}


def device(name: str, root: int = 0, memory: str = "16Gi", **traits: Object) -> Object:
    traits[PCIE_ROOT] = {"string": f"pci0000:{root:02x}"}
    return {"name": name, "attributes": traits, "capacity": {"memory": {"value": memory}}}


def resource_slice(node: str, driver: str, devices: Iterable[Object], **spec: Any) -> Object:
    pool = {"name": node, "generation": 1, "resourceSliceCount": 1}
    reach = {} if spec.keys() & {"allNodes", "nodeSelector"} else {"nodeName": node}
    spec = {"driver": driver, "pool": pool, "devices": list(devices)} | reach | spec
    return {"apiVersion": RESOURCE, "kind": "ResourceSlice", "metadata": {"name": f"{node}.{driver}"}, "spec": spec}


def request(name: str, *expressions: str, **fields: Any) -> Object:
    """Of the class of the same name, by default."""
    return {"name": name, "exactly": {"deviceClassName": name, "selectors": selectors(*expressions)} | fields}


def resource_claim(name: str, *requests: Object, **fields: Any) -> Object:
    spec = {"devices": {"requests": list(requests)} | fields}
    return {"apiVersion": RESOURCE, "kind": "ResourceClaim", "metadata": {"name": name}, "spec": spec}


def claim_template(name: str, *requests: Object, **fields: Any) -> Object:
    claim = resource_claim(name, *requests, **fields)
    return claim | {"kind": "ResourceClaimTemplate", "spec": {"spec": claim["spec"]}}


def uses(*names: str, key: str = "resourceClaimName") -> Object:
    """For a pod's spec."""
    return {"resourceClaims": [{"name": f"claim-{i}", key: name} for i, name in enumerate(names)]}


def topology(
    name: str, zones: list[dict[str, Any]], policy: str = "single-numa-node", scope: str = "container"
) -> Object:
    """Each zone maps a resource to its amount, or to its capacity, its allocatable and its available amount."""

    def resource(key: str, amounts: Any) -> Object:
        three = map(str, amounts if isinstance(amounts, tuple) else 3 * [amounts])
        return {"name": key} | dict(zip(["capacity", "allocatable", "available"], three, strict=True))

    listed = [
        {"name": f"node-{i}", "type": "Node", "resources": [resource(*entry) for entry in zone.items()]}
        for i, zone in enumerate(zones)
    ]
    stated = [{"name": "topologyManagerPolicy", "value": policy}, {"name": "topologyManagerScope", "value": scope}]
    header = {"apiVersion": "topology.node.k8s.io/v1alpha2", "kind": "NodeResourceTopology", "metadata": {"name": name}}
    return header | {"attributes": stated, "zones": listed}


def attributes(holder: Object) -> dict[str, str]:
    """Of a NodeResourceTopology, or of one of its zones."""
    return {one["name"]: one["value"] for one in holder["attributes"]}


def pinned_container(name: str, amounts: dict[str, Any], **fields: Any) -> Object:
    """Its pod is Guaranteed if all its containers are like this."""
    limits = {"memory": "1"} | {key: str(amount) for key, amount in amounts.items()}
    return {"name": name, "image": "example.com/main:1", "resources": {"requests": limits, "limits": limits}} | fields
