"""Pending pods beside a nomination, with berth and with kube-scheduler."""

import pytest
from control_plane import wait_until
from objects import HOST, apart, node, pod
from observations import condition, node_of
from stock import kube_scheduler

HIGH = {"priorityClassName": "system-cluster-critical"}
# Far longer than these tests wait, so only a change in the cluster, and no timer, can bring a pod back.
BACKOFF = {"podInitialBackoffSeconds": 100, "podMaxBackoffSeconds": 1000}


@pytest.fixture(params=["berth", "kube-scheduler"])
def scheduler(request, plane, serve, tmp_path):
    if request.param == "berth":
        header = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
        (tmp_path / "config.yaml").write_text(header + "".join(f"{key}: {value}\n" for key, value in BACKOFF.items()))
        yield serve("--config", tmp_path / "config.yaml")
    else:
        with kube_scheduler(plane, tmp_path) as process:
            yield process


def beside_a_nomination(plane, **spec):
    """h has preempted two pods on n0, of which one has gone. Then the pod that fills n1 goes too."""
    plane.create_all([node("n0", "10"), node("n1", "10")])
    filler = plane.create(pod("filler", "10", nodeName="n1", **HIGH))
    victims = [plane.create(pod(name, "5", nodeName="n0", terminationGracePeriodSeconds=600)) for name in ["v1", "v2"]]
    condition(plane, plane.create(pod("sentinel", "99")))
    high = plane.create(pod("h", "10", **HIGH))
    wait_until(lambda: plane.get(high)["status"].get("nominatedNodeName") == "n0", "the nomination")
    wait_until(lambda: all("deletionTimestamp" in plane.get(one)["metadata"] for one in victims), "the evictions")
    plane.delete(victims[0])
    low = plane.create(pod("l", "5", **spec))
    assert condition(plane, low)["status"] == "False"
    plane.delete(filler)
    return high, low


def test_the_room_that_a_nomination_held_is_given_out_when_its_pod_goes_elsewhere(plane, scheduler):
    high, low = beside_a_nomination(plane, nodeSelector={HOST: "n0"})
    assert (node_of(plane, high), node_of(plane, low)) == ("n1", "n0")


@pytest.mark.parametrize("scheduler", ["berth"], indirect=True)
def test_what_comes_free_goes_to_the_more_important_pod(plane, scheduler):
    high, low = beside_a_nomination(plane)
    assert (node_of(plane, high), node_of(plane, low)) == ("n1", "n0")


def test_only_a_pod_that_stands_in_the_way_brings_another_back(plane, serve):
    plane.create(node("n1"))
    rival, other = (plane.create(pod(name, labels={"app": name}, nodeName="n1")) for name in ["rival", "other"])
    server = serve()
    shy = plane.create(pod("shy", affinity=apart("rival")))
    condition(plane, shy)
    plane.delete(other)
    node_of(plane, plane.create(pod("later")))
    assert not server.metric('scheduler_queue_incoming_pods_total{event="AssignedPodDelete",queue="backoff"}')
    plane.delete(rival)
    assert node_of(plane, shy) == "n1"
    assert server.metric('scheduler_queue_incoming_pods_total{event="AssignedPodDelete",queue="backoff"}')
