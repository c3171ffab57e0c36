"""serve --shadow, and a configuration that changes under it."""

import json
import random

import pytest
from control_plane import ROOT, https_call, path_of, wait_until
from objects import HOST, ZONE, apart, ballast, node, pod, spread, taint, write_config
from observations import assert_crowd_settles, crowd, node_of, placements, wait_until_bound
from proxy import FaultyProxy, is_binding
from stock import kube_scheduler

VERDICTS = ["same", "bettered", "settled", "refused"]


def verdicts(server):
    return {name: server.metric(f'berth_shadow_bindings_total{{verdict="{name}"}}') for name in VERDICTS}


def judged(server, count):
    return wait_until(lambda: sum((found := verdicts(server)).values()) >= count and found, "the verdicts", 180, 0.5)


def mixed_app(number):
    """Fifty pods, with one of eight kinds of need."""
    app = f"app-{number}"
    own = {"topologyKey": ZONE, "labelSelector": {"matchLabels": {"app": app}}}
    needs = [
        {},
        {"affinity": apart(app)},
        {"topologySpreadConstraints": [spread(app)]},
        {"topologySpreadConstraints": [spread(app), spread(app, HOST, whenUnsatisfiable="ScheduleAnyway")]},
        {"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [own]}}},
        {"nodeSelector": {"disk": "ssd"}},
        {"tolerations": [{"key": "batch", "operator": "Exists"}], "topologySpreadConstraints": [spread(app, HOST)]},
        {},
    ]
    pods = [pod(f"{app}-{i}", f"{100 * (1 + number % 5)}m", {"app": app}, **needs[number % 8]) for i in range(50)]
    for one in pods if number % 8 == 7 else []:
        one["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 8000 + number}]
    return pods


def test_beside_kube_scheduler_it_refuses_none_of_2000_bindings_and_writes_nothing(plane, serve, tmp_path):
    plane.create_all(
        node(f"n{i}", "16", {ZONE: "abc"[i % 3], "disk": "ssd" if i % 2 else "hdd"}, taints=[taint("batch")] * (i < 9))
        for i in range(90)
    )
    pods = [one for number in range(40) for one in mixed_app(number)]
    random.Random(1).shuffle(pods)
    with FaultyProxy(plane, lambda _: None) as proxy:
        server = serve("--shadow", "--leader-elect", kubeconfig=proxy.kubeconfig())
        plane.create_all(pods)
        assert set(placements(plane).values()) == {None}
        with kube_scheduler(plane, tmp_path):
            found = judged(server, 2000)
        print(found)
        assert (found["refused"], sum(found.values()), found["same"] > 0) == (0, 2000, True)
        assert {
            request for request in proxy.requests if not request.startswith("GET") and "reviews" not in request
        } == set()


def bind(plane, item, name):
    plane.create(item)
    target = {"apiVersion": "v1", "kind": "Binding", "metadata": item["metadata"], "target": {"name": name}}
    plane.request("POST", path_of(item) + "/binding", target)


def test_a_refusal_counts_only_if_it_outlasts_the_settling_time(plane, serve):
    plane.create_all([node("a", labels={ZONE: "a"}), node("b", "16", {ZONE: "b"})])
    server = serve("--shadow", "--shadow-settle=5s")
    for name, where in [("first", "b"), ("third", "b"), ("second", "a")]:
        bind(plane, pod(name, "1", {"app": "web"}, topologySpreadConstraints=[spread("web")]), where)
    assert judged(server, 3) == {"same": 2, "bettered": 0, "settled": 1, "refused": 0}
    bind(plane, pod("crowding", "2"), "a")
    bind(plane, pod("picky", nodeSelector={ZONE: "b"}), "a")
    assert judged(server, 5) == {"same": 2, "bettered": 1, "settled": 1, "refused": 1}
    server.wait_for_log("default/crowding was bound to a; berth would have chosen b")
    server.wait_for_log("default/picky was bound to a; berth would have refused: node(s) didn't match")
    server.child.terminate()
    assert server.child.wait(30) == 0
    server.wait_for_log("so far berth agrees with 2 bindings, prefers another node for 1, and refuses 1; 1 fitted")


@pytest.mark.parametrize("election", ["--leader-elect=false", "--leader-elect"])
def test_a_changed_configuration_is_taken_up_and_a_bad_one_is_not(plane, serve, tmp_path, election):
    plane.create_all([node("n1"), node("n2"), ballast("n1")])
    flags = write_config(tmp_path)
    server, path = serve(*flags, election), tmp_path / "config.json"
    assert node_of(plane, plane.create(pod("spread", "100m"))) == "n2"
    waiting = plane.create(pod("waiting", "100m", schedulerName="packing"))

    path.write_text((ROOT / "examples" / "packing.yaml").read_text().replace("default-scheduler", "packing"))
    assert node_of(plane, waiting) == "n1"
    for bad, cause in [
        ("MostAllocated", "MostAlocated"),
        ("profiles:", "leaderElection: {resourceName: x}\nprofiles:"),
    ]:
        good, refusals = path.read_text(), server.log.read_text().count("is refused")
        path.write_text(good.replace(bad, cause))
        wait_until(lambda refusals=refusals: server.log.read_text().count("is refused") > refusals, "the refusal")
        assert node_of(plane, plane.create(pod(f"later-{refusals}", "100m", schedulerName="packing"))) == "n1"
        path.write_text(good)
    assert ("MostAlocated" in server.log.read_text(), "takes a restart" in server.log.read_text()) == (True, True)
    (profile,) = json.loads(https_call(server.port, "/configz", "admin")[1])["componentconfig"]["profiles"]
    assert (profile["schedulerName"], server.metric('berth_config_reloads_total{result="refused"}')) == ("packing", 2)


def test_no_node_is_overfilled_by_reloads_in_the_midst_of_a_backlog(plane, serve, tmp_path):
    pods = crowd(plane)
    plane.create_all(pods[:50])
    with FaultyProxy(plane) as proxy:
        bindings = proxy.hold(is_binding, 2)
        server = serve(*write_config(tmp_path), kubeconfig=proxy.kubeconfig())
        bindings.wait()
        write_config(tmp_path, NodeResourcesFit={"scoringStrategy": {"type": "MostAllocated"}})
        server.wait_for_log("is taken up")
        plane.create_all(pods[50:])  # The new profile must place these around the bindings of the old one.
        assert len(wait_until_bound(plane, 1)) == 1
        bindings.release()
        assert_crowd_settles(plane, pods)
