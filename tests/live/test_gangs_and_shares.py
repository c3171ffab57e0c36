"""Gangs in one domain, the statuses that serve writes, and shares of GPUs."""

import pytest
from control_plane import path_of, wait_until
from custom import RACK, gpu_node, gpu_pod, racks
from dumps import annotate
from objects import gang, node, pod, quota, write_config
from observations import condition, events, node_of, placements, wait_until_bound


@pytest.fixture
def gangs(policy_plane, serve, tmp_path):
    serve(*write_config(tmp_path, Coscheduling={}))
    return policy_plane


def wait_for_status(plane, item, **wanted):
    wait_until(lambda: wanted.items() <= plane.get(item).get("status", {}).items(), f"the status {wanted}")


def test_a_gang_waits_for_a_rack_that_holds_it(gangs):
    group, *members = gang("g", 5)
    gangs.create_all([*racks(a=[2, 2], b=[3]), annotate(group, {"berth.dev/required-topology": RACK}), *members])
    wait_until(lambda: RACK in condition(gangs, members[0])["message"], "a verdict")
    assert not any(placements(gangs).values())
    gangs.create(node("b1", "2", {RACK: "b"}))
    wait_until_bound(gangs, 5)
    assert {where[0] for where in placements(gangs).values()} == {"b"}


def test_a_leader_is_bound_where_its_workers_will_fit(policy_plane, serve, tmp_path):
    prefix = "leaderworkerset.sigs.k8s.io/"
    policy_plane.create_all(racks(a=[3], b=[2, 2]))
    serve(*write_config(tmp_path, Coscheduling={}))
    leader = pod("x-0", labels={prefix + "group-key": "key", prefix + "worker-index": "0"})
    leader = annotate(leader, {prefix + "exclusive-topology": RACK, prefix + "size": "4"})
    assert node_of(policy_plane, policy_plane.create(leader))[0] == "b"


def test_a_pod_groups_phase_follows_its_pods(gangs):
    def set_phase(phase):
        for one in members:
            gangs.request(
                "PATCH", path_of(one) + "/status", {"status": {"phase": phase, "startTime": "2026-01-01T00:00:00Z"}}
            )

    group, *members = gang("g", 2)
    gangs.create_all([node("n1"), group])
    wait_for_status(gangs, group, phase="Pending")
    gangs.create_all(members)
    wait_for_status(gangs, group, phase="Scheduling")
    wait_until_bound(gangs, 2)
    set_phase("Running")
    wait_for_status(gangs, group, phase="Running", running=2)
    set_phase("Succeeded")
    wait_for_status(gangs, group, phase="Finished", running=0, succeeded=2)


def test_a_quotas_status_has_what_its_pods_use(policy_plane, serve, tmp_path):
    plane, own = policy_plane, quota("default", 1, 4)
    plane.create_all([node("n1"), own])
    serve(*write_config(tmp_path, DynamicWeight={}))
    first, _ = plane.create(pod("a", "1500m")), plane.create(pod("b", "1"))
    wait_for_status(plane, own, used={"cpu": "2500m"})
    plane.delete(first)
    wait_for_status(plane, own, used={"cpu": "1"})


def test_serve_binds_no_share_that_nothing_would_enforce(plane, serve):
    plane.create(gpu_node("n1", 2))
    serve()
    share = plane.create(gpu_pod("share", 0.5))
    assert node_of(plane, plane.create(gpu_pod("whole", 1))) == "n1"
    (event,) = wait_until(lambda: events(plane, share, "FailedScheduling"), "the reason")
    assert ("nothing on the node would enforce" in str(event), placements(plane)["share"]) == (True, None)
