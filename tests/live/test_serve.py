import json
import signal
from collections import Counter

from control_plane import https_call, path_of, wait_until
from objects import apart, berth, deployment, node, pod
from observations import condition, node_of, placements, wait_until_bound


def test_binds_what_was_waiting_and_what_comes_later(plane, serve):
    plane.create_all(node(f"n{i}", "10") for i in range(10))
    plane.create_all(pod(f"early-{i}", "100m") for i in range(700))  # More than a page, and than may be open at once.
    serve()
    plane.create_all(pod(f"late-{i}", "100m") for i in range(310))
    assert Counter(wait_until_bound(plane, 1000).values()) == {f"n{i}": 100 for i in range(10)}


def test_a_burst_keeps_its_hard_rules_and_waits_for_a_new_node(plane, serve):
    plane.create_all([node("n1"), node("n2")])
    serve()
    replicas = [pod(f"web-{i}", labels={"app": "web"}, affinity=apart("web")) for i in range(3)]
    for replica in replicas:
        plane.create(replica)
    refused = condition(plane, replicas[2])
    assert (refused["status"], refused["reason"]) == ("False", "Unschedulable")
    assert refused["message"] == (
        "0/2 nodes are available: 2 node(s) didn't match pod anti-affinity rules. "
        "preemption: 0/2 nodes are available: 2 No preemption victims found for incoming pod."
    )
    plane.create(node("n3"))
    assert sorted(wait_until_bound(plane, 3).values()) == ["n1", "n2", "n3"]


def test_a_finished_pod_frees_its_room(plane, serve):
    plane.create(node("n1"))
    done = plane.create(pod("done", "4", nodeName="n1"))
    serve()
    waiting = plane.create(pod("waiting", "4"))
    assert condition(plane, waiting)["status"] == "False"
    plane.request("PATCH", path_of(done) + "/status", {"status": {"phase": "Succeeded"}})
    assert node_of(plane, waiting) == "n1"


def test_leaves_alone_what_is_gated_foreign_or_without_its_claim(plane, serve):
    plane.create(node("n1"))
    serve()
    gated = plane.create(pod("gated", schedulingGates=[{"name": "example.com/wait"}]))
    plane.create(pod("foreign", schedulerName="other"))
    plane.create(pod("claiming", resourceClaims=[{"name": "gpu", "resourceClaimName": "gpu"}]))
    node_of(plane, plane.create(pod("plain")))
    assert placements(plane) == {"gated": None, "foreign": None, "claiming": None, "plain": "n1"}
    plane.request("PATCH", path_of(gated), {"spec": {"schedulingGates": None}})
    assert node_of(plane, gated) == "n1"


def test_preempts_and_holds_the_room_until_the_victim_has_gone(plane, serve):
    plane.create(node("n1"))
    victim = plane.create(pod("victim", "3", nodeName="n1"))
    serve()
    urgent = plane.create(pod("urgent", "4", priorityClassName="system-cluster-critical"))
    assert condition(plane, victim, "DisruptionTarget")["reason"] == "PreemptionByScheduler"
    wait_until(lambda: plane.get(victim)["metadata"].get("deletionGracePeriodSeconds") == 30, "a graceful deletion")
    wait_until(lambda: plane.get(urgent)["status"].get("nominatedNodeName") == "n1", "the nomination")
    assert condition(plane, plane.create(pod("small", "1")))["status"] == "False"
    plane.delete(victim)
    assert node_of(plane, urgent) == "n1"


def test_serves_health_and_opens_metrics_only_when_told(plane, serve):
    plane.create(node("n1"))
    closed = serve()
    assert https_call(closed.port, "/healthz") == (200, "ok")
    assert https_call(closed.port, "/metrics")[0] == 403
    closed.child.send_signal(signal.SIGTERM)
    assert closed.child.wait(30) == 0
    opened = serve("--authorization-always-allow-paths=/readyz,/metrics")
    node_of(plane, plane.create(pod("web")))
    assert "\nscheduler_scheduling_algorithm_duration_seconds_count 1\n" in https_call(opened.port, "/metrics")[1]


def test_carries_on_after_the_api_server_restarts(plane, serve):
    plane.create(node("n1"))
    serve()
    node_of(plane, plane.create(pod("before")))
    plane.stop_apiserver()
    plane.start_apiserver()
    assert node_of(plane, plane.create(pod("after"))) == "n1"


def test_plan_reads_a_live_cluster_and_changes_nothing(plane):
    plane.grant("reader", [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]}])
    plane.create_all([node("n1"), pod("running", "2", nodeName="n1"), pod("waiting"), deployment("stored", 5)])
    done = berth(
        "plan",
        "--live",
        "--kubeconfig",
        plane.kubeconfig("reader"),
        "-f",
        "-",
        "-o",
        "json",
        given=[deployment("web", 2)],
    )
    plan = json.loads(done.stdout)
    assert [p["pod"] for p in plan["placed"]] == ["default/waiting", "default/web-0"]
    assert [p["pod"] for p in plan["pending"]] == ["default/web-1"]
    assert placements(plane) == {"running": "n1", "waiting": None}
    refused = berth("plan", "--live", "--kubeconfig", plane.kubeconfig("guest"))
    assert (refused.returncode, "cannot list pods" in refused.stderr) == (2, True)
