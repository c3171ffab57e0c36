"""rebalance --evict, with Kubernetes' own scheduler and controllers."""

import json
from collections import Counter

import pytest
from control_plane import ROOT, Process, wait_until
from manual import run
from objects import BERTH, ZONE, ballast, berth, budget, deployment, node, spread
from observations import placements
from proxy import FaultyProxy
from stock import controllers, kube_scheduler, kubelets


@pytest.fixture
def cluster(plane, tmp_path):
    with (
        kube_scheduler(plane, tmp_path),
        controllers(plane, tmp_path, "deployment,replicaset,disruption"),
        kubelets(plane),
    ):
        yield plane


def add_zones(plane, zones):
    plane.create_all(node(f"{zone}{i}", labels={ZONE: zone}) for zone in zones for i in (1, 2))


def skew(plane, **allowance):
    """Six pods in the zone a, and then two more zones."""
    add_zones(plane, "a")
    plane.create(deployment("web", 6, "100m", topologySpreadConstraints=[spread("web")]))
    guard = plane.create(budget("web", **allowance))
    wait_until(lambda: plane.get(guard)["status"]["currentHealthy"] == 6, "the pods to be Ready")
    add_zones(plane, "bc")


def by_zone(plane):
    return Counter(where[0] for where in placements(plane).values() if where)


def rebalance(plane, *flags):
    done = berth("rebalance", f"--kubeconfig={plane.kubeconfig()}", "-o", "json", *flags)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout) | {"code": done.returncode}


def test_each_pod_lands_where_the_plan_said_or_on_a_node_that_ties(cluster):
    skew(cluster, maxUnavailable=1)
    for _ in range(4):
        before = placements(cluster)
        (move,) = wait_until(lambda: rebalance(cluster, "--evict", "--max-moves=1")["moves"], "the budget to recover")
        after = placements(cluster)
        ((gone,), (new,)) = before.keys() - after.keys(), after.keys() - before.keys()
        assert (f"default/{gone}", after[new] in [move["to"], *move["ties"]]) == (move["pod"], True)
    assert by_zone(cluster) == {"a": 2, "b": 2, "c": 2}


def test_a_skewed_deployment_is_repaired_only_with_evict_and_stays_so(cluster):
    skew(cluster, maxUnavailable=1)
    before = placements(cluster)
    assert (len(rebalance(cluster, "--live")["moves"]), placements(cluster)) == (4, before)
    done = rebalance(cluster, "--evict")
    assert ([step["result"] for step in done["applied"]], done["code"]) == (["asPlanned"] * 4, 0)
    assert by_zone(cluster) == {"a": 2, "b": 2, "c": 2}
    assert rebalance(cluster, "--evict")["moves"] == []


def test_a_budget_that_allows_nothing_stops_it(cluster):
    skew(cluster, minAvailable=6)
    done = rebalance(cluster, "--evict")
    assert (done["moves"], done["code"], by_zone(cluster)) == ([], 1, {"a": 6})


def test_it_stops_at_the_first_surprise(cluster):
    """It is told that the scheduler packs, and the scheduler spreads."""
    cluster.create_all(node(f"n{i}") for i in range(3))
    guard = cluster.create(budget("web", maxUnavailable=1))
    cluster.create(deployment("web", 3, "100m"))
    wait_until(lambda: cluster.get(guard)["status"]["currentHealthy"] == 3, "the pods to be Ready")
    cluster.create_all([node("roomy", "64"), node("busy"), ballast("busy")])
    done = rebalance(cluster, "--evict", "--goal=empty", "--config", ROOT / "examples" / "packing.yaml")
    assert ([step["result"] for step in done["applied"]], done["code"]) == (["elsewhere", "dropped", "dropped"], 1)


def test_an_eviction_that_is_refused_costs_that_move_alone(cluster):
    skew(cluster, maxUnavailable=1)
    first = rebalance(cluster, "--live")["moves"][0]["pod"].split("/")[1]
    with FaultyProxy(cluster, lambda request: 429 if f"{first}/eviction" in request.path else None) as proxy:
        kubeconfig = proxy.kubeconfig("admin")
        done = json.loads(berth("rebalance", f"--kubeconfig={kubeconfig}", "--evict", "-o", "json").stdout)
    assert [step["result"] for step in done["applied"]] == ["dropped", *["asPlanned"] * 3]
    assert "429" in done["applied"][0]["detail"]


def test_an_interval_takes_up_what_goes_wrong_later_in_the_cluster_that_it_began_with(cluster, tmp_path):
    kubeconfig = tmp_path / "kubeconfig"
    kubeconfig.write_text(cluster.kubeconfig().read_text())
    command = [BERTH, "rebalance", f"--kubeconfig={kubeconfig}", "--evict", "--interval=1s", "--goal=spread"]
    cluster.create(node("first", "0"))
    with Process(command, tmp_path / "rebalance.log") as loop:
        wait_until(loop.log.read_text, "the first round")
        kubeconfig.write_text(cluster.kubeconfig("guest").read_text())
        skew(cluster, maxUnavailable=1)
        wait_until(lambda: by_zone(cluster) == {"a": 2, "b": 2, "c": 2}, "the repair")


def test_the_drain_that_explain_offers_makes_room(cluster):
    add_zones(cluster, "a")
    cluster.create(deployment("small", 2, "1700m"))
    wait_until(lambda: sorted(map(str, placements(cluster).values())) == ["a1", "a2"], "a pod on each node")
    cluster.create(deployment("big", 1, "3"))

    def drain():
        answer = json.loads(berth("explain", "--live", "--kubeconfig", cluster.kubeconfig(), "-o", "json").stdout)
        return next((fix for case in answer["pending"] for fix in case["fixes"] if "moves" in fix), None)

    fix = wait_until(drain, "the pods to be Ready")
    done = run(cluster, fix["command"])
    assert done.returncode == 0, done.stderr
    wait_until(lambda: Counter(placements(cluster).values()) == {fix["node"]: 1, fix["moves"][0]["to"]: 2}, "every pod")
