"""What `serve` writes for the devices of 1.36, with the chart's rights.

The API server is the usual one with those gates on, unless LATER_VERSION names one that has them by default.
"""

import os

import pytest
from control_plane import USUAL_VERSION, ControlPlane, path_of, wait_until
from hardware import GPU, RESOURCE, device, device_class, request, resource_claim, resource_slice, uses
from objects import node, pod
from observations import condition, node_of, placements, wait_until_bound
from policy_kinds import timestamp
from stock import kubeconfig_of, render_chart

VERSION = os.environ.get("LATER_VERSION", USUAL_VERSION)
GATES = "--feature-gates=DRAConsumableCapacity=true,DRADeviceBindingConditions=true,DRAExtendedResource=true"


@pytest.fixture(scope="module")
def shared_plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("plane"), [GATES], VERSION) as plane:
        for item in render_chart("default"):
            plane.create(item)
        yield plane


@pytest.fixture(autouse=True)
def server(plane, serve, tmp_path):
    plane.create_all([node("a", "64"), device_class("gpu", GPU, extendedResourceName="example.com/gpu")])
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "berth"}}
    kubeconfig = kubeconfig_of(plane, account, tmp_path)
    started = serve("--kube-version=1.36", "--authentication-skip-lookup", kubeconfig=kubeconfig)
    yield started
    started.kill()
    for claim in plane.items(RESOURCE, "ResourceClaim"):
        plane.request("PATCH", path_of(claim), {"metadata": {"finalizers": None}})
        plane.delete(claim)
    assert "forbidden" not in started.log.read_text()


def results_of(claim):
    return claim.get("status", {}).get("allocation", {}).get("devices", {}).get("results", [])


def test_a_device_class_meets_an_extended_resource(plane):
    plane.create(resource_slice("a", GPU, [device(f"gpu{i}") for i in range(5)]))
    pods = [pod(f"train-{i}") for i in range(3)]
    for one in pods:
        one["spec"]["containers"][0]["resources"]["limits"] = {"example.com/gpu": "2"}
    plane.create_all(pods)
    bound = wait_until_bound(plane, 2)
    (left,) = placements(plane).keys() - bound.keys()
    assert "cannot allocate all claims" in condition(plane, pod(left))["message"]

    claims = {claim["metadata"]["name"]: claim for claim in plane.items(RESOURCE, "ResourceClaim")}
    assert len({result["device"] for claim in claims.values() for result in results_of(claim)}) == 4
    for stored in (plane.get(pod(name)) for name in bound):
        recorded = stored["status"]["extendedResourceClaimStatus"]
        claim = claims.pop(recorded["resourceClaimName"])
        assert claim["metadata"]["ownerReferences"][0]["uid"] == stored["metadata"]["uid"]
        assert claim["status"]["reservedFor"][0]["uid"] == stored["metadata"]["uid"]
        assert [one["requestName"] for one in recorded["requestMappings"]] == [results_of(claim)[0]["request"]]
    assert claims == {}


def test_a_device_is_shared_until_its_capacity_is_used_up(plane):
    plane.create(resource_slice("a", GPU, [device("gpu0") | {"allowMultipleAllocations": True}]))
    share = request("gpu", capacity={"requests": {"memory": "5Gi"}})
    plane.create_all(resource_claim(f"share-{i}", share) for i in range(5))
    plane.create_all(pod(f"infer-{i}", **uses(f"share-{i}")) for i in range(5))
    bound = wait_until_bound(plane, 3)
    for name in placements(plane).keys() - bound.keys():
        assert condition(plane, pod(name))["status"] == "False"
    results = [result for claim in plane.items(RESOURCE, "ResourceClaim") for result in results_of(claim)]
    assert [result["consumedCapacity"] for result in results] == 3 * [{"memory": "5Gi"}]
    assert len({result["shareID"] for result in results}) == 3


def test_a_pod_is_bound_only_once_the_driver_has_attached_its_device(plane):
    def report(kind):
        met = {"type": kind, "status": "True", "reason": kind, "message": "", "lastTransitionTime": timestamp()}
        status = {"devices": [{"driver": GPU, "pool": "a", "device": "gpu0", "conditions": [met]}]}
        plane.request("PATCH", path_of(claim) + "/status", {"status": status})

    def is_fresh():
        stored = plane.get(claim)
        return results_of(stored) and not stored["status"].get("devices")

    conditions = {"bindingConditions": ["Attached"], "bindingFailureConditions": ["Failed"]}
    plane.create(resource_slice("a", GPU, [device("gpu0") | conditions]))
    claim = plane.create(resource_claim("own", request("gpu")))
    waiting = plane.create(pod("train", **uses("own")))
    wait_until(is_fresh, "the allocation")
    wait_until(lambda: plane.get(waiting)["status"].get("nominatedNodeName") == "a", "the nomination")
    report("Failed")
    wait_until(is_fresh, "the device to be given back, and allocated again")
    assert placements(plane) == {"train": None}
    report("Attached")
    assert node_of(plane, waiting) == "a"


def test_a_victim_that_awaits_its_binding_goes_back_to_the_queue(plane):
    conditions = {"bindingConditions": ["Attached"], "bindingFailureConditions": ["Failed"]}
    plane.create_all([resource_slice("a", GPU, [device("gpu0") | conditions]), resource_claim("own", request("gpu"))])
    victim = plane.create(pod("victim", "64", **uses("own")))
    wait_until(lambda: plane.get(victim)["status"].get("nominatedNodeName") == "a", "the victim to await its device")
    assert node_of(plane, plane.create(pod("urgent", "64", priorityClassName="system-node-critical"))) == "a"
    assert condition(plane, victim)["status"] == "False"
    assert "deletionTimestamp" not in plane.get(victim)["metadata"]
