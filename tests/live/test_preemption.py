"""Quotas and gangs under the real controllers."""

import contextlib

import pytest
from control_plane import ApiError, wait_until
from health import terminating
from objects import deployment, gang, inside, node, pod, quota, write_config
from observations import condition, node_of
from stock import controllers


@pytest.fixture
def plane(plane, policy_kinds):
    """With three tenants' namespaces, and two priorities."""
    namespaces = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": f"tenant-{name}"}} for name in "abc"]
    header = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
    classes = [header | {"metadata": {"name": f"p{value}"}, "value": value} for value in [20, 30]]
    for item in namespaces:
        with contextlib.suppress(ApiError):  # Nothing here could finish deleting a namespace.
            plane.create(item)
    plane.create_all(classes)
    yield plane
    for item in classes:
        plane.delete(item)


def sized(tenant, name, replicas, cpu, memory, **spec):
    made = deployment(name, replicas, cpu, terminationGracePeriodSeconds=0, **spec)
    made["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["memory"] = memory
    return inside(f"tenant-{tenant}", made)


def waits_in_vain(status):
    return status.get("conditions") and not status.get("nominatedNodeName")


def test_quotas_and_priorities_come_to_rest(policy_plane, serve, tmp_path):
    plane = policy_plane
    machine = node("n1", "8")
    machine["status"]["allocatable"]["memory"] = "8Gi"
    quotas = [quota("tenant-a", 3), quota("tenant-b", 0), quota("tenant-c", 2)]
    quotas[1]["spec"]["min"]["memory"] = "6Gi"
    plane.create_all([machine, *quotas])
    plane.create(sized("a", "a0", 2, "1", "2Gi", priorityClassName="p20"))
    plane.create(sized("a", "a2", 1, "3", "1Gi"))
    plane.create(sized("b", "b0", 1, "0", "3Gi"))
    plane.create(sized("c", "c0", 1, "4", "3Gi", priorityClassName="p30"))

    def settled():
        pods = [one for one in plane.items("v1", "Pod") if "deletionTimestamp" not in one["metadata"]]
        is_decided = all(one["spec"].get("nodeName") or waits_in_vain(one["status"]) for one in pods)
        return len(pods) == 5 and is_decided and {one["metadata"]["name"]: one["spec"].get("nodeName") for one in pods}

    def attempts():
        return server.metric("scheduler_scheduling_algorithm_duration_seconds_count")

    def stir():
        """Has the Pending pods tried again."""
        before, unrelated = attempts(), plane.create(pod("unrelated", "0", nodeName="n1"))
        plane.delete(unrelated)
        wait_until(lambda: attempts() > before, "another attempt")
        return wait_until(settled, "the pods to settle")

    with controllers(plane, tmp_path, "deployment-controller,replicaset-controller"):
        server = serve(*write_config(tmp_path, DynamicWeight={}))
        wait_until(settled, "the pods to settle")
        states = [stir() for _ in range(12)]
    assert states[-6:] == [states[-1]] * 6
    assert {name[:2] for name, where in states[-1].items() if where} == {"a0", "a2", "b0"}
    assert "in a circle" not in server.log.read_text()


def test_preemption_spares_a_gang_and_then_takes_it_whole(policy_plane, serve, tmp_path):
    plane = policy_plane
    group, *members = gang("g", 2, cpu="4")
    plane.create_all([node("n0"), node("n1"), group, *members])
    serve(*write_config(tmp_path, Coscheduling={}))
    assert {node_of(plane, member) for member in members} == {"n0", "n1"}
    plain = [plane.create(pod(f"plain-{i}", "2", nodeName="n2")) for i in range(2)]
    plane.create(node("n2"))
    condition(plane, plane.create(pod("sentinel", "99")))
    first = plane.create(pod("first", "4", priorityClassName="p30"))
    wait_until(lambda: terminating(plane), "an eviction")
    wait_until(lambda: terminating(plane) == {"plain-0", "plain-1"}, "the ordinary pods to be evicted", 10)
    for one in plain:
        plane.delete(one)
    assert node_of(plane, first) == "n2"
    plane.create(pod("second", "4", priorityClassName="p30"))
    wait_until(lambda: terminating(plane) == {"g-0", "g-1"}, "the whole gang to be evicted", 10)
