"""Up to three hours, each step of a series is one tick of 15 s."""

import itertools
import json

import pytest
from objects import autoscaler, berth, budget, deployment, node, own_file, running

ROOMY = node("roomy", "1000")
POOL = {"name": "a", "allocatable": {"cpu": "4", "memory": "16Gi"}, "pricePerHour": 2, "provisioningDelay": "3m"}


def steps(*levels):
    """A curve that jumps to each value at its minute."""
    points = [{"at": 0, "value": levels[0]}]
    for minute, value in levels[1:]:
        points += [{"at": f"{minute}m", "value": points[-1]["value"]}, {"at": f"{minute}m", "value": value}]
    return points


@pytest.fixture
def run(tmp_path):
    """A unit of load takes a hundredth of a CPU, and a pod serves 200."""

    def run(given, load, pools=None, duration="1h", **fields):
        demand = {"target": "deploy/web", "load": load, "capacity": 200, "perUnit": {"cpu": "10m"}} | fields
        flags = ["--load", own_file(tmp_path, "Load", duration=duration, workloads=[demand])]
        flags += ["--node-pools", own_file(tmp_path, "NodePools", **pools)] if pools else []
        return berth("simulate", "-f", "-", "-o", "json", *flags, given=given)

    return run


@pytest.fixture
def simulate(run):
    def simulate(*arguments, **fields):
        done = run(*arguments, **fields)
        assert done.returncode in (0, 1), done.stderr
        outcome = json.loads(done.stdout)
        return outcome | {"web": outcome["workloads"][0]}

    return simulate


def changes(series):
    """The seconds at which it takes each new value."""
    return {15 * at: now for at, (before, now) in enumerate(itertools.pairwise(series), 1) if now != before}


def replicas(outcome):
    return changes(outcome["web"]["series"]["replicas"])


def test_tolerance_and_the_window_for_scaling_down(simulate):
    load = steps(200, (5, 218), (10, 300), (20, 100))
    assert replicas(simulate([ROOMY, deployment("web", 4), autoscaler("web")], load)) == {600: 6, 1485: 2}


def test_a_behavior_sets_the_pace(simulate):
    up = {"policies": [{"type": "Pods", "value": 2, "periodSeconds": 60}], "stabilizationWindowSeconds": 120}
    scaler = autoscaler("web", behavior={"scaleUp": up, "scaleDown": {"selectPolicy": "Disabled"}})
    outcome = simulate([ROOMY, deployment("web", 4), scaler], steps(200, (10, 500), (30, 0)))
    assert replicas(outcome) == {705: 6, 765: 8, 825: 10}


def test_the_highest_of_several_metrics_counts(simulate):
    target = {"type": "AverageValue", "averageValue": "25"}
    scaler = autoscaler("web")
    scaler["spec"]["metrics"].append({"type": "Pods", "pods": {"metric": {"name": "requests"}, "target": target}})
    outcome = simulate(
        [ROOMY, deployment("web", 4), scaler], steps(100, (1, 200)), perUnit={"cpu": "10m", "requests": 1}
    )
    assert replicas(outcome) == {60: 8}


def test_load_goes_unserved_while_pods_start(simulate):
    outcome = simulate([ROOMY, deployment("web", 1), autoscaler("web")], steps(50, (1, 300)), startup="2m")
    assert changes(outcome["web"]["series"]["unserved"]) == {60: 100, 180: 0}
    assert outcome["web"]["unservedSeconds"] == 120


@pytest.mark.parametrize(("scale_down", "cool_down"), [({}, 600), ({"coolDown": "2m"}, 120)])
def test_nodes_come_after_their_delay_and_go_after_the_cool_down(simulate, scale_down, cool_down):
    given, pools = (
        [deployment("web", 4), autoscaler("web", least=2, most=8)],
        {"pools": [POOL], "scaleDown": scale_down},
    )
    outcome = simulate(given, steps(200, (10, 400), (30, 100)), pools)
    assert replicas(outcome) == {600: 8, 2085: 2}
    assert changes(outcome["series"]["pending"]) == {600: 4, 780: 0}
    assert (outcome["web"]["pendingSeconds"], outcome["web"]["longestPendingSeconds"]) == (720, 180)
    assert changes(outcome["series"]["nodes"]) == {780: 2, 2085 + cool_down: 1}
    assert outcome["summary"]["cost"] == pytest.approx(2 * (1 + (2085 + cool_down - 600) / 3600))


def test_pods_stay_pending_at_a_pools_limit(run):
    done = run([deployment("web", 4), autoscaler("web", most=12)], steps(900), {"pools": [POOL | {"maxNodes": 2}]})
    assert (done.returncode, json.loads(done.stdout)["summary"]["pendingAtEnd"]) == (1, 4)
    assert [one["reason"] for one in json.loads(done.stdout)["unprovided"]] == ["it has its maxNodes, 2"]


def test_a_stateful_set_without_its_manifest_keeps_its_ordinals(simulate):
    pods = running(deployment("db", 8) | {"kind": "StatefulSet"}, ["roomy"] * 8)[-3:]
    scaler = autoscaler("db", least=3, most=4)
    scaler["spec"]["scaleTargetRef"]["kind"] = "StatefulSet"
    outcome = simulate([ROOMY, *pods, scaler], steps(100, (1, 300)), target="sts/db")
    assert replicas(outcome) == {60: 4}


def test_an_autoscaler_that_is_not_played_is_named(run):
    assert "default/wbe is not played" in run([ROOMY, deployment("web", 1), autoscaler("wbe")], steps(1)).stderr


def test_no_pod_takes_two_loads(tmp_path):
    demands = [{"target": target, "load": steps(1), "capacity": 1} for target in ["deploy/web", "rs/web-old"]]
    load = own_file(tmp_path, "Load", duration="1h", workloads=demands)
    done = berth("simulate", "-f", "-", "--load", load, given=[ROOMY, *running(deployment("web", 1), ["roomy"])])
    assert (done.returncode, "have a load already" in done.stderr) == (2, True)


def vertical(mode):
    spec = {"targetRef": {"kind": "Deployment", "name": "web"}, "updatePolicy": {"updateMode": mode}}
    spec["resourcePolicy"] = {"containerPolicies": [{"containerName": "*", "controlledResources": ["cpu"]}]}
    return {
        "apiVersion": "autoscaling.k8s.io/v1",
        "kind": "VerticalPodAutoscaler",
        "metadata": {"name": "web"},
        "spec": spec,
    }


@pytest.mark.parametrize(
    ("mode", "others", "evictions", "cpu"),
    [
        ("Recreate", [], 4, 2.35),
        ("InPlaceOrRecreate", [], 0, 2.35),
        ("Recreate", [budget("web", minAvailable=4)], 0, 0.4),
        ("Initial", [], 0, 0.4),
        ("Off", [], 0, 0.4),
    ],
)
def test_vertical_updates(simulate, mode, others, evictions, cpu):
    web = simulate([ROOMY, deployment("web", 4, "100m"), vertical(mode), *others], steps(200), startup="30s")["web"]
    assert (web["evictions"], web["series"]["cpuRequested"][-1]) == (evictions, pytest.approx(cpu, abs=0.01))
    assert min(web["series"]["ready"]) >= 2


def test_a_curve_repeats_and_a_long_run_has_few_steps(simulate):
    day = [{"at": "3h", "value": 100}, {"at": "15h", "value": 1000}]
    outcome = simulate([ROOMY, deployment("web", 2), autoscaler("web")], day, duration="168h", repeat="24h")
    load = outcome["web"]["series"]["load"]
    assert len(load) <= 720
    assert sum(before < 550 <= now for before, now in itertools.pairwise(load)) == 7


@pytest.mark.parametrize(
    ("scaler", "fields", "cause"),
    [
        (autoscaler("web"), {"perUnit": {"memory": "1Mi"}}, "it scales on cpu"),
        (autoscaler("web", {"type": "External", "external": {}}), {}, "Object and External are not simulated"),
        (autoscaler("web"), {"target": "deploy/wbe"}, "wbe"),
        (vertical("off"), {}, "updateMode: expected one of Off"),
        (autoscaler("web", least=9, most=5), {}, "minReplicas is 9"),
        (autoscaler("web"), {"capacity": 0}, "capacity: must be above zero"),
        (autoscaler("web"), {"duration": "100000h"}, "duration"),
    ],
)
def test_what_cannot_be_simulated_is_refused(run, scaler, fields, cause):
    done = run([ROOMY, deployment("web", 1), scaler], steps(1), **fields)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
