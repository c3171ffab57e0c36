"""POST /alerts, as Alertmanager sends it. test_monitoring.py has the real one."""

import datetime
import json

import pytest
from control_plane import https_call, path_of, wait_until
from health import isolation_of, node_that_is, set_ready, terminating
from objects import budget, node, pod
from observations import events
from policy_kinds import timestamp
from proxy import FaultyProxy
from stock import ready_status

pytestmark = pytest.mark.usefixtures("healing_rights")
ISOLATED, UNTOUCHED = (True, "isolated"), (False, None)


def notification(status, *names, alert="NodeNotReady"):
    return json.dumps({"alerts": [{"status": status, "labels": {"alertname": alert, "node": name}} for name in names]})


def notify(server, status, *names, expected=200, **fields):
    code, text = https_call(server.port, "/alerts", "guest", notification(status, *names, **fields))
    assert code == expected, text
    return json.loads(text)["nodes"]


@pytest.fixture
def down(plane):
    """One node of eight."""
    plane.create_all(node_that_is("True", f"n{i}") for i in range(7))
    return plane.create(node_that_is("Unknown", "down"))


def resident(name, owner="ReplicaSet", **metadata):
    made = pod(name, "0", {"app": name}, nodeName="down") | {"status": ready_status()}
    if owner:
        metadata["ownerReferences"] = [{"apiVersion": "apps/v1", "kind": owner, "name": "it", "uid": "u"}]
        metadata["ownerReferences"][0]["controller"] = True
    return made | {"metadata": made["metadata"] | metadata}


def test_only_those_who_may_post_are_heard(plane, serve, down):
    port, body = serve("--heal").port, notification("firing", "down")
    assert [https_call(port, "/alerts", token, body)[0] for token in [None, "nobody", "reader"]] == [403, 401, 403]
    assert [https_call(port, "/alerts", "guest", bad)[0] for bad in ["", "{", "[]", '{"alerts": 1}']] == [400] * 4
    assert isolation_of(plane, "down") == UNTOUCHED


def test_it_is_a_dry_run_unless_told_otherwise(plane, serve, down):
    assert notify(serve(), "firing", "down") == {"down": "with --heal, it would be isolated"}
    assert isolation_of(plane, "down") == UNTOUCHED


def test_an_alert_alone_is_not_believed(plane, serve, down):
    server = serve("--heal")
    assert notify(server, "firing", "n0", "absent") == {
        "n0": "its Ready condition does not agree with the alert",
        "absent": "there is no such node",
    }
    assert notify(server, "firing", "down", alert="DiskFull") == {}
    assert [isolation_of(plane, name) for name in ["n0", "down"]] == [UNTOUCHED] * 2


def test_a_drain_spares_honours_reports_and_never_forces(plane, serve, down):
    mirror = resident("static", annotations={"kubernetes.io/config.mirror": "x"})
    brief = resident("brief", "ReplicaSet")
    brief["spec"]["terminationGracePeriodSeconds"] = 1
    plane.create_all([resident("logs", "DaemonSet"), mirror, brief, resident("web"), resident("db", "StatefulSet")])
    status = {"observedGeneration": 1, "disruptionsAllowed": 0, "currentHealthy": 1, "desiredHealthy": 1}
    guard = plane.create(budget("db", minAvailable=1) | {"status": status | {"expectedPods": 1}})
    with FaultyProxy(plane, lambda _: None) as proxy:
        server = serve("--heal", kubeconfig=proxy.kubeconfig())
        assert notify(server, "firing", "down") == {"down": "isolated"}
        (stuck,) = wait_until(lambda: events(plane, down, "EvictionStuck"), "a pod to be stuck")
        (blocked,) = events(plane, down, "EvictionBlocked")
        assert ("default/brief" in stuck["note"], "default/db" in blocked["note"]) == (True, True)
        assert (isolation_of(plane, "down"), terminating(plane)) == (ISOLATED, {"brief", "web"})
        assert server.metric('berth_healing_undrained_pods{state="blocked"}') == 1
        plane.delete(guard)
        wait_until(lambda: "db" in terminating(plane), "the drain to go on")
        assert [request for request in proxy.requests if request.startswith("DELETE")] == []
        assert len(plane.items("v1", "Pod")) == 5


def test_repeats_and_restarts_are_harmless_and_a_round_has_a_cap(plane, serve, down):
    plane.create_all(resident(f"web-{i}") for i in range(4))

    def begins_the_next_round(request):
        lists_nodes = request.path.startswith("/api/v1/nodes?") and "watch=true" not in request.path
        return lists_nodes and any("/eviction" in earlier for earlier in proxy.requests)

    with FaultyProxy(plane) as proxy:
        next_round = proxy.hold(begins_the_next_round, 1)
        first = serve("--heal", "--heal-max-evictions=1", kubeconfig=proxy.kubeconfig())
        notify(first, "firing", "down")
        next_round.wait()
        assert len(terminating(plane)) == 1
        first.kill()
    version = plane.get(down)["metadata"]["resourceVersion"]
    second = serve("--heal")
    wait_until(lambda: len(terminating(plane)) == 4, "the drain to go on with no new alert")
    assert notify(second, "firing", "down") == {"down": "it is isolated already"}
    assert plane.get(down)["metadata"]["resourceVersion"] == version
    assert notify(second, "resolved", "down") == {"down": "released"}
    assert notify(second, "resolved", "down") == {"down": "berth has not isolated it"}
    assert (isolation_of(plane, "down"), "annotations" in plane.get(down)["metadata"]) == (UNTOUCHED, False)


def test_it_undoes_only_what_it_did(plane, serve, down):
    plane.request(
        "PATCH", path_of(down), {"metadata": {"labels": {"lifecycle": "spot"}}, "spec": {"unschedulable": True}}
    )
    plane.create(node("by-hand", labels={"lifecycle": "isolated"}, unschedulable=True))
    server = serve("--heal")
    notify(server, "firing", "down")
    assert isolation_of(plane, "down") == ISOLATED
    notify(server, "resolved", "down", "by-hand")
    assert (isolation_of(plane, "down"), isolation_of(plane, "by-hand")) == ((True, "spot"), ISOLATED)


def test_a_node_that_has_long_been_ready_is_released_although_the_resolution_was_lost(plane, serve, down):
    notify(serve("--heal"), "firing", "down")
    set_ready(plane, "down", "True", timestamp(datetime.timedelta(minutes=-11)))
    wait_until(lambda: isolation_of(plane, "down") == UNTOUCHED, "the release")


def test_it_refuses_loudly_to_isolate_too_many(plane, serve, down):
    server = serve("--heal")
    for name in ["n0", "n1"]:
        set_ready(plane, name, "False")
    assert all("3 of 8 nodes" in why for why in notify(server, "firing", "down", "n0", "n1", expected=409).values())
    assert [isolation_of(plane, name) for name in ["down", "n0", "n1"]] == [UNTOUCHED] * 3
    assert events(plane, down, "IsolationRefused")
    notify(server, "firing", "down", expected=409)
    set_ready(plane, "n1", "True")
    notify(server, "firing", "down", "n0")
    set_ready(plane, "n1", "False")
    notify(server, "firing", "n1", expected=409)
    assert [isolation_of(plane, name) for name in ["down", "n0", "n1"]] == [ISOLATED, ISOLATED, UNTOUCHED]
    assert server.metric('berth_healing_actions_total{action="refused"}') == 5


def test_a_drain_pauses_while_the_outage_is_wide(plane, serve, down):
    server = serve("--heal")
    notify(server, "firing", "down")
    for name in ["n0", "n1"]:
        set_ready(plane, name, "Unknown")
    plane.create(resident("web"))
    wait_until(lambda: "draining is paused: 3 of 8 nodes" in server.log.read_text() or terminating(plane), "a round")
    assert terminating(plane) == set()
    set_ready(plane, "n0", "True")
    wait_until(lambda: terminating(plane) == {"web"}, "the drain to go on")


def test_a_pod_that_would_lose_by_it_is_left_on_its_node(plane, serve, down):
    outage = {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute"}
    specs = {
        "scratch": {"volumes": [{"name": "data", "emptyDir": {}}]},
        "for-ever": {"tolerations": [outage]},
        "for-an-hour": {"tolerations": [outage | {"tolerationSeconds": 3600}]},
    }
    spared = [resident(name) | {"spec": resident(name)["spec"] | spec} for name, spec in specs.items()]
    spared += [resident("bare", None)]
    spared += [resident("marked", annotations={"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"})]
    plane.create_all([*spared, resident("web")])
    notify(serve("--heal"), "firing", "down")
    wait_until(lambda: len(events(plane, down, "EvictionSkipped")) + len(terminating(plane)) == 6, "a round")
    assert terminating(plane) == {"web"}
