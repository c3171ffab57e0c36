import random
from collections import Counter

import pytest
from control_plane import path_of, wait_until
from hardware import (
    GPU,
    NIC,
    PCIE_ROOT,
    RESOURCE,
    claim_template,
    device,
    device_class,
    request,
    resource_claim,
    resource_slice,
    uses,
)
from objects import HOST, deployment, node, pod
from observations import condition, events, node_of, placements, wait_until_bound
from proxy import FaultyProxy, is_binding
from stock import controllers, kube_scheduler
from test_faults import ELECT

EACH = uses("own", key="resourceClaimTemplateName")


# Their parameters are sent with spaces, so no JSON client can change them again, even to take off the finalizer.
CONFIGURED = ["by-berth", "by-peer"]


def claims(plane):
    return plane.items(RESOURCE, "ResourceClaim")


@pytest.fixture(autouse=True)
def hardware(plane):
    """Four nodes, each with four GPUs and two NICs on two PCIe roots."""
    plane.create_all([device_class("gpu", GPU), device_class("nic", NIC)])
    for name in "abcd":
        gpus, nics = [device(f"gpu{i}", i // 2) for i in range(4)], [device(f"nic{i}", 1 - i) for i in range(2)]
        plane.create_all([node(name, "64"), resource_slice(name, GPU, gpus), resource_slice(name, NIC, nics)])
    yield
    for claim in claims(plane):
        if claim["metadata"]["name"] not in CONFIGURED:
            plane.request("PATCH", path_of(claim), {"metadata": {"finalizers": None}})
            plane.delete(claim)
        elif claim["status"]:
            plane.request("PATCH", path_of(claim) + "/status", {"status": {"allocation": None, "reservedFor": None}})


def version_now(plane):
    return plane.request("GET", f"/apis/{RESOURCE}/resourceclaims")["metadata"]["resourceVersion"]


def assert_sound(plane, since):
    """At no time has a device had two claims, and each bound pod's claims are its own and on its node."""
    holders = {}
    for claim in plane.changes(RESOURCE, "ResourceClaim", since):
        results = claim["status"].get("allocation", {}).get("devices", {}).get("results", [])
        holders[claim["metadata"]["uid"]] = [(one["driver"], one["pool"], one["device"]) for one in results]
        assert max(Counter(key for keys in holders.values() for key in keys).values(), default=1) == 1
    reserved = {one["name"]: claim for claim in claims(plane) for one in claim["status"].get("reservedFor", [])}
    for name, where in placements(plane).items():
        if where:
            assert {one["pool"] for one in reserved[name]["status"]["allocation"]["devices"]["results"]} == {where}
            assert reserved[name]["metadata"]["finalizers"] == ["resource.kubernetes.io/delete-protection"]


def test_no_device_is_given_twice_across_a_change_of_leader(plane, serve, tmp_path):
    since = version_now(plane)
    kinds = "deployment,replicaset,resourceclaim-controller"
    with FaultyProxy(plane) as proxy, controllers(plane, tmp_path, kinds):
        bindings = proxy.hold(is_binding, 3)
        leader = serve(*ELECT, kubeconfig=proxy.kubeconfig())
        leader.wait_for_log("scheduling:")
        serve(*ELECT, "--seed=9")
        plane.create_all([claim_template("own", request("gpu")), deployment("web", 18, **EACH)])
        bindings.wait()  # A claim has its device, and its pod is not bound.
        assert len(wait_until_bound(plane, 2)) == 2
        leader.kill()
        victim = next(iter(wait_until_bound(plane, 16)))
        assert_sound(plane, since)
        plane.delete(pod(victim))
        wait_until_bound(plane, 16)
        assert_sound(plane, since)


def test_faults_in_writing_claims_lose_no_device_and_give_none_twice(plane, serve):
    since, choose = version_now(plane), random.Random(1)

    def fault(call):
        is_write = call.command == "PUT" or call.path.endswith("/binding")
        return choose.choice([None, None, None, "lose reply", 500, 403]) if is_write else None

    with FaultyProxy(plane, fault) as proxy:
        serve(kubeconfig=proxy.kubeconfig())
        plane.create_all(resource_claim(f"c{i}", request("gpu", count=2)) for i in range(8))
        plane.create_all(pod(f"p{i}", **uses(f"c{i}")) for i in range(8))
        wait_until(lambda: sum(one.startswith("PUT") for one in proxy.requests) > 18, "some faults")
        proxy.fault = lambda _: None
        wait_until_bound(plane, 8)
    assert_sound(plane, since)


def test_what_is_written_is_what_kube_scheduler_writes(plane, serve, tmp_path):
    def opaque(**parameters):
        return {"opaque": {"driver": GPU, "parameters": parameters}}

    plane.create(device_class("tuned", GPU, config=[opaque(sharing="off")]))
    options = [{"name": "many", "deviceClassName": "gpu", "count": 9}, {"name": "one", "deviceClassName": "tuned"}]
    config = [opaque(z="<", a=1), opaque(b=2) | {"requests": ["gpu/many"]}, opaque(c=3) | {"requests": ["gpu/one"]}]
    wishes = {"constraints": [{"matchAttribute": PCIE_ROOT}], "config": config}
    written = []
    for name, start in zip(CONFIGURED, [serve, lambda: kube_scheduler(plane, tmp_path)], strict=True):
        with start():
            claim = plane.create(
                resource_claim(name, request("nic"), {"name": "gpu", "firstAvailable": options}, **wishes)
            )
            node_of(plane, plane.create(pod(name, nodeSelector={HOST: "a"}, **uses(name))))
        with serve():
            assert node_of(plane, plane.create(pod(f"with-{name}", **uses(name)))) == "a"
        written.append(plane.get(claim)["status"]["allocation"])
        plane.request("PATCH", path_of(claim) + "/status", {"status": {"allocation": None, "reservedFor": None}})
    assert written[0] == written[1]
    assert len(written[0]["devices"]["config"]) == 3


def test_pods_share_a_claim_that_comes_after_them(plane, serve):
    since = version_now(plane)
    serve()
    pods = [plane.create(pod(f"p{i}", **uses("shared"))) for i in range(20)]
    plane.create(resource_claim("shared", request("gpu")))
    assert len(set(wait_until_bound(plane, 20).values())) == 1
    assert events(plane, pods[0], "FailedScheduling") == []
    assert_sound(plane, since)


def test_a_claim_out_of_reach_is_deallocated(plane, serve):
    result = {"request": "gpu", "driver": GPU, "pool": "a", "device": "gpu0"}
    where = {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}]}
    status = {"allocation": {"devices": {"results": [result]}, "nodeSelector": where}}
    claim = plane.create(resource_claim("c", request("gpu")) | {"status": status})
    serve()
    assert node_of(plane, plane.create(pod("web", nodeSelector={HOST: "b"}, **uses("c")))) == "b"
    assert plane.get(claim)["status"]["allocation"]["devices"]["results"][0]["pool"] == "b"


def test_a_selector_beyond_berth_gets_a_clear_event_and_a_new_slice_wakes_a_pod(plane, serve):
    serve()
    plane.create_all(
        [
            resource_claim("odd", request("gpu", "sets.contains([1], [1])")),
            resource_claim("big", request("gpu", count=5)),
        ]
    )
    odd, big = plane.create(pod("odd", **uses("odd"))), plane.create(pod("big", **uses("big")))
    (event,) = wait_until(lambda: events(plane, odd, "FailedScheduling"), "an event")
    assert (
        "claim default/odd: selector #0 cannot be evaluated: column 1: berth does not know the name sets"
        in event["note"]
    )
    assert "4 cannot allocate all claims" in condition(plane, big)["message"]
    plane.create(resource_slice("extra", GPU, [device("gpu")], nodeName="c"))
    assert node_of(plane, big) == "c"
