"""After each fault every pod that fits is bound, no node is overfilled, and no hard rule is broken."""

import contextlib
import itertools
import json
import signal
import threading
import urllib.request

import pytest
from control_plane import ApiError, Process, kubernetes_program, path_of, wait_until
from objects import node, pod
from observations import (
    assert_crowd_settles,
    condition,
    crowd,
    events,
    lease_holder,
    node_of,
    placements,
    wait_until_bound,
)
from proxy import FaultyProxy, is_binding

ELECT = [
    "--leader-elect",
    "--leader-elect-lease-duration=3s",
    "--leader-elect-renew-deadline=2s",
    "--leader-elect-retry-period=200ms",
]
MOST_IN_FLIGHT = 64  # berth sends no more bindings than this at once. The rest wait in its queue.


def test_the_leader_is_killed_in_the_middle_of_a_burst(plane, serve):
    pods = crowd(plane)
    with FaultyProxy(plane) as proxy:
        bindings = proxy.hold(is_binding, 11)
        leader = serve(*ELECT, kubeconfig=proxy.kubeconfig())
        leader.wait_for_log("scheduling:")
        standby = serve(*ELECT, "--seed=9")
        plane.create_all(pods)
        bindings.wait()
        assert len(wait_until_bound(plane, 10)) == 10
        leader.kill()
        assert_crowd_settles(plane, pods)
    assert "ready to take over" in standby.log.read_text()


def test_a_leader_that_was_stopped_past_its_lease_binds_nothing_when_it_wakes(plane, serve):
    pods = crowd(plane)
    with FaultyProxy(plane) as proxy:
        bindings = proxy.hold(is_binding, 11)
        leader = serve(*ELECT, kubeconfig=proxy.kubeconfig())
        leader.wait_for_log("scheduling:")
        successor = serve(*ELECT, "--seed=9")
        plane.create_all(pods)
        bindings.wait(MOST_IN_FLIGHT)
        leader.child.send_signal(signal.SIGSTOP)
        successor.wait_for_log("scheduling:")
        before = len(proxy.requests)
        bindings.release(503)  # It wakes with bindings to repeat, and with others that it has yet to send.
        leader.child.send_signal(signal.SIGCONT)
        wait_until(
            lambda: "ready to take over" in leader.log.read_text().rpartition("scheduling:")[2], "it to stand by"
        )
        assert_crowd_settles(plane, pods)
        assert [request for request in proxy.requests[before:] if request.endswith("/binding")] == []


def test_berth_and_kube_scheduler_take_turns_under_one_lock(plane, serve, tmp_path):
    plane.create(node("n1"))
    first = serve("--leader-elect", "--leader-elect-lease-duration=300s")
    command = [
        kubernetes_program("kube-scheduler"),
        f"--kubeconfig={plane.kubeconfig('system:kube-scheduler')}",
        "--secure-port=0",
    ]
    with Process([*command, *ELECT], tmp_path / "upstream.log") as upstream:
        wait_until(lambda: "attempting to acquire" in upstream.log.read_text(), "kube-scheduler to contend")
        node_of(plane, plane.create(pod("by-berth")))
        assert "berth" in lease_holder(plane)
        first.child.send_signal(signal.SIGTERM)
        assert first.child.wait(30) == 0
        node_of(plane, plane.create(pod("by-upstream")))  # Long before the lease would have run out.
        assert "berth" not in lease_holder(plane)
        serve(*ELECT).wait_for_log("standing by")
    node_of(plane, plane.create(pod("by-berth-again")))


def test_sigterm_drains_the_writes(plane, serve):
    plane.create_all(crowd(plane, 8))
    with FaultyProxy(plane) as proxy:
        bindings = proxy.hold(is_binding, 2)
        server = serve(*ELECT, kubeconfig=proxy.kubeconfig())
        bindings.wait(MOST_IN_FLIGHT)
        assert len(wait_until_bound(plane, 1)) == 1
        server.child.send_signal(signal.SIGTERM)
        bindings.release()
        assert server.child.wait(30) == 0
        assert all(placements(plane).values())
    assert not lease_holder(plane)


def test_the_api_server_restarts_in_the_middle_of_a_burst(plane, serve):
    pods = crowd(plane)
    with FaultyProxy(plane) as proxy:
        bindings = proxy.hold(is_binding, 11)
        serve(*ELECT, kubeconfig=proxy.kubeconfig())
        plane.create_all(pods)
        bindings.wait()
        assert len(wait_until_bound(plane, 10)) == 10
        plane.stop_apiserver()
        bindings.release()  # They find no server, and their connections break.
        plane.start_apiserver()
        assert_crowd_settles(plane, pods)


def test_etcd_is_compacted_under_a_watch(plane, serve):
    plane.create_all([node("n1"), node("n2")])
    leaving = plane.create(pod("leaving", "4", nodeName="n1"))
    server = serve()
    server.child.send_signal(signal.SIGSTOP)
    plane.stop_apiserver()
    plane.start_apiserver()
    plane.delete(leaving)
    plane.create(pod("arrived", "4", nodeName="n2"))
    waiting = plane.create(pod("waiting", "4"))
    compaction = json.dumps({"revision": waiting["metadata"]["resourceVersion"], "physical": True}).encode()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    direct.open(f"http://127.0.0.1:{plane.etcd_port}/v3/kv/compaction", compaction).close()
    plane.stop_apiserver()  # So that its cache forgets too.
    plane.start_apiserver()
    server.child.send_signal(signal.SIGCONT)
    assert node_of(plane, waiting) == "n1"
    server.wait_for_log("the watch on pods cannot be resumed")


def test_a_connection_goes_silent(plane, serve):
    pods = crowd(plane, 3)
    with FaultyProxy(plane, lambda request: "hang" if proxy.silenced.is_set() else None) as proxy:
        serve("--emulated-version=1.34", kubeconfig=proxy.kubeconfig())  # So that only its probe asks for /version.
        wait_until(lambda: any("/pods?" in request and "watch" in request for request in proxy.requests), "the watch")
        proxy.silenced.set()
        plane.create_all(pods)
        wait_until(lambda: "GET /version" in proxy.requests, "berth to ask for a sign of life")
        proxy.silenced.clear()  # New connections work. Those that fell silent stay so.
        assert_crowd_settles(plane, pods)


@pytest.mark.parametrize("fault", ["lose reply", 429, 503])
def test_every_third_binding_goes_wrong(plane, serve, fault):
    pods = crowd(plane, 4)
    plane.create_all(pods)
    turns = itertools.cycle([fault, None, None])
    with FaultyProxy(plane, lambda request: next(turns) if is_binding(request) else None) as proxy:
        serve(kubeconfig=proxy.kubeconfig())
        assert_crowd_settles(plane, pods)
        # A binding whose reply was lost has taken effect, and is sent again only after a back-off.
        wait_until(lambda: sum(one.endswith("/binding") for one in proxy.requests) > len(pods), "a repeated binding")


@contextlib.contextmanager
def during_first_binding(plane, serve, action):
    """Runs `action` while the first binding is on its way to the API server."""
    once = threading.Lock()
    with FaultyProxy(
        plane, lambda request: action() and None if is_binding(request) and once.acquire(False) else None
    ) as proxy:
        serve(kubeconfig=proxy.kubeconfig())
        wait_until(once.locked, "a binding")
        yield


def test_a_pod_is_deleted_while_being_bound(plane, serve):
    plane.create(node("n1"))
    first = plane.create(pod("first", "4", priorityClassName="system-node-critical"))
    second = plane.create(pod("second", "4"))
    with during_first_binding(plane, serve, lambda: plane.delete(first)):
        assert node_of(plane, second) == "n1"


def test_a_pod_is_made_again_under_its_name_while_being_bound(plane, serve):
    plane.create_all([node("small", "2", {"size": "small"}), node("large", "8")])
    web = plane.create(pod("web", nodeSelector={"size": "small"}))
    remade = threading.Event()

    def remake():
        plane.delete(web)
        plane.create(pod("web", "8"))
        remade.set()

    with during_first_binding(plane, serve, remake):
        assert remade.wait(30)
        assert node_of(plane, web) == "large"


def test_a_binding_is_fenced_by_any_change_to_its_pod(plane):
    web = plane.create(pod("web"))
    plane.request("PATCH", path_of(web), {"metadata": {"labels": {"changed": "yes"}}})
    stale = {key: web["metadata"][key] for key in ["name", "uid", "resourceVersion"]}
    with pytest.raises(ApiError, match="HTTP 409"):
        plane.request(
            "POST",
            path_of(web) + "/binding",
            {"apiVersion": "v1", "kind": "Binding", "metadata": stale, "target": {"name": "n1"}},
        )


def test_a_pod_changes_while_being_bound(plane, serve):
    plane.create(node("n1"))
    web = plane.create(pod("web", "4"))
    with during_first_binding(
        plane, serve, lambda: plane.request("PATCH", path_of(web), {"metadata": {"labels": {"a": "b"}}})
    ):
        assert node_of(plane, web) == "n1"
        assert events(plane, web, "FailedScheduling") == []


def test_a_node_is_deleted_while_a_pod_is_assumed_on_it(plane, serve):
    only = plane.create(node("n1"))
    first = plane.create(pod("first", "3"))
    with during_first_binding(plane, serve, lambda: plane.delete(only)):
        assert node_of(plane, first) == "n1"  # As with kube-scheduler; the pod collector cleans up after both.
        plane.create(node("n1"))
        second = plane.create(pod("second", "3"))
        wait_until(lambda: "Insufficient cpu" in condition(plane, second)["message"], "the first pod to count again")


def test_a_pod_arrives_before_its_node(plane, serve):
    serve()
    plane.create(pod("early", "3", nodeName="n1"))
    large = plane.create(pod("large", "2"))
    assert condition(plane, large)["message"] == "no nodes available to schedule pods"
    plane.create(node("n1"))
    assert node_of(plane, plane.create(pod("small", "1"))) == "n1"
    assert placements(plane)["large"] is None


def test_an_object_that_cannot_be_decoded_holds_only_itself(plane, serve):
    plane.create_all([node("n1", "8"), node("n2", "2"), pod("opaque", "777m", nodeName="n1")])
    odd = plane.create(pod("odd", "777m"))
    with FaultyProxy(plane, lambda _: lambda line: line.replace(b'"777m"', b'"777 parsecs"')) as proxy:
        serve(kubeconfig=proxy.kubeconfig())
        assert "777 parsecs" in wait_until(lambda: events(plane, odd, "FailedScheduling"), "an event")[0]["note"]
        assert (
            node_of(plane, plane.create(pod("plain"))) == "n2"
        )  # What n1's pod holds is unknown, so n1 counts as full.
        assert placements(plane)["odd"] is None


def test_a_list_with_a_garbled_page_is_not_taken_for_whole(plane, serve):
    plane.create_all([node("a-roomy", "8"), *(node(f"n{i}", "1") for i in range(600))])
    pages = itertools.count()

    def garble_the_first(request):
        if request.path.startswith("/api/v1/nodes?limit") and next(pages) == 0:
            return lambda line: line.replace(b'"allocatable":', b'"allocatable"')

    waiting = plane.create(pod("large", "4"))
    with FaultyProxy(plane, garble_the_first) as proxy:
        serve(kubeconfig=proxy.kubeconfig())
        assert node_of(plane, waiting) == "a-roomy"
        assert next(pages) == 4  # The second was asked for before the first was read.
        assert not events(plane, waiting, "FailedScheduling")
