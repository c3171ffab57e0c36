"""The plugins that go by real load, and the queue order that goes with them."""

from collections import Counter

import pytest
from control_plane import ROOT
from objects import berth, deployment, node, node_load, pod, running, write_config
from replay import ask

USUAL = ["--config", ROOT / "examples" / "load" / "config.yaml"]


def scores(given, plugin, *flags, subject=None):
    answer = ask([*given, subject or pod("web", "400m")], "explain", "web", *flags)
    return {one["name"]: one["scores"][plugin] for one in answer["nodes"] if one["feasible"]}


def loaded(**shares):
    return [item for name, share in shares.items() for item in [node(name), node_load(name, utilization=share)]]


@pytest.fixture
def load_scores(tmp_path):
    return lambda given, **args: scores(given, "RealTimeLoadAware", *write_config(tmp_path, RealTimeLoadAware=args))


def test_scores_stay_high_up_to_the_target_and_then_fall_steeply(load_scores):
    found = load_scores(loaded(idle=0, at=0.5, past=0.52, full=0.9), targetLoad=60)
    assert found == {"idle": 96, "at": 77, "past": 29, "full": 0}


def test_memory_and_pressure_count_against_a_node_and_throttling_does_not(load_scores):
    extras = {
        "plain": {},
        "pressed": {"io": {"pressure": 0.5}},
        "throttled": {"cpu": {"throttling": 0.5}},
        "short": {"memory": {"utilization": 0.9}},
    }
    given = [item for name, extra in extras.items() for item in [node(name), node_load(name, utilization=0, **extra)]]
    assert load_scores(given) == {"plain": 96, "pressed": 48, "throttled": 96, "short": 13}


@pytest.mark.parametrize(
    ("cpu", "expected"),
    [
        ({}, 92),
        ({"throttling": 0.89, "pressure": 0.3}, 92),
        ({"throttling": 1, "pressure": 0.95}, 92),
        ({"pressure": 0.95}, 83),
        ({"throttling": 0, "pressure": 0.5}, 46),
    ],
)
def test_a_pod_at_its_own_cpu_limit_does_not_make_its_node_look_contended(load_scores, cpu, expected):
    given = [node("idle"), node_load("idle", utilization=0.1, cpu=cpu), *loaded(past=0.52)]
    assert load_scores(given) == {"idle": expected, "past": 29}


def test_a_threshold_on_cpu_pressure_refuses_only_a_node_that_is_contended(load_scores):
    cpu = {"throttling": 0.89, "pressure": 0.5}
    given = [node("idle"), node_load("idle", utilization=0.1, cpu=cpu)]
    given += [node("busy"), node_load("busy", utilization=0.9, cpu=cpu)]
    assert list(load_scores(given, thresholds={"cpu.pressure": 20})) == ["idle"]


def test_every_source_gives_the_same_score_and_stale_data_falls_back_to_requests(load_scores):
    metrics = {"apiVersion": "metrics.k8s.io/v1beta1", "kind": "NodeMetricsList", "items": []}
    metrics["items"] = [
        {"metadata": {"name": name}, "timestamp": "2026-01-31T08:59:00Z", "usage": {"cpu": cpu}}
        for name, cpu in [("metrics", "1000000000n"), ("agent", "4")]
    ]
    annotated = node("annotated")
    annotated["metadata"]["annotations"] = {"berth.dev/load": "cpu.utilization=0.25, timestamp=2026-01-31T08:59:00Z"}
    stale = [node("stale"), node_load("stale", "2026-01-31T08:56:59Z", 0.99), pod("old", nodeName="stale")]
    given = [*loaded(agent=0.25), node("metrics"), metrics, annotated, *stale]
    assert set(load_scores(given).values()) == {87}
    assert load_scores(given, maxSampleAge="10m")["stale"] == 0


def test_a_pod_counts_as_an_estimate_until_a_sample_can_have_seen_it(load_scores):
    def started(name, time):
        return pod(f"on-{name}", nodeName=name) | {"status": {"startTime": f"2026-01-31T{time}Z"}}

    given = [*loaded(old=0.25, new=0.25, sum=0.5), started("old", "08:58:00"), started("new", "08:59:30")]
    slow = started("slow", "08:00:00")
    slow["status"]["containerStatuses"] = [
        {"name": "main", "state": {"running": {"startedAt": "2026-01-31T08:59:30Z"}}}
    ]
    pulling = started("pulling", "08:00:00")
    pulling["status"]["phase"] = "Pending"
    found = load_scores([*given, *loaded(slow=0.25, pulling=0.25), slow, pulling])
    assert found["old"] > found["new"] == found["slow"] == found["pulling"] == found["sum"]


def test_an_annotation_without_a_time_has_seen_the_pods_that_run(load_scores):
    annotated = node("a")
    annotated["metadata"]["annotations"] = {"berth.dev/load": "cpu.utilization=0.25"}
    old = pod("old", "2", nodeName="a") | {"status": {"startTime": "2026-01-31T08:00:00Z"}}
    assert load_scores([annotated, old]) == {"a": 87}


def test_a_burst_fills_each_node_to_the_target_and_herds_without_estimates(tmp_path):
    given = [*loaded(a=0.05, b=0.35, c=0.55, d=0.7), deployment("web", 17, "200m")]
    assert Counter(one["node"] for one in ask(given, "plan", *USUAL)["placed"]) == {"a": 11, "b": 5, "c": 1}
    blind = write_config(
        tmp_path,
        {"score": {"enabled": [{"name": "RealTimeLoadAware", "weight": 80}]}},
        RealTimeLoadAware={"estimatePercent": 0},
    )
    assert {one["node"] for one in ask(given, "plan", *blind)["placed"]} == {"a"}


def test_the_usual_profile_keeps_the_default_plugins_and_thresholds_spare_a_daemon_set():
    answer = ask([*loaded(a=0.1, b=0.85), pod("web", "400m")], "explain", "web", *USUAL)
    assert {"TaintToleration", "NodeResourcesFit", "RealTimeLoadAware"} <= set(answer["nodes"][0]["scores"])
    assert answer["nodes"][1]["reasons"] == [
        {
            "plugin": "RealTimeLoadAware",
            "reason": "node(s) would be past 90% cpu.utilization",
            "detail": "cpu.utilization is 0.85, and 0.95 with this pod",
        }
    ]
    agent = deployment("agent", 1) | {"kind": "DaemonSet"}
    del agent["spec"]["replicas"]
    assert ask([*loaded(a=0.99), agent], "plan", *USUAL)["pending"] == []


def test_target_load_packing_has_the_formula_of_scheduler_plugins(tmp_path):
    given = [*loaded(low=0.05, at=0.25, past=0.55, over=0.9), node("unmeasured")]
    usual = write_config(tmp_path, TargetLoadPacking={})
    assert scores(given, "TargetLoadPacking", *usual) == {"low": 70, "at": 100, "past": 20, "over": 0, "unmeasured": 0}
    limited, bare = pod("web", "100m"), pod("web")
    limited["spec"]["containers"][0]["resources"]["limits"] = {"cpu": "1"}
    bare["spec"]["containers"][0]["resources"] = {}
    assert scores(given, "TargetLoadPacking", *usual, subject=limited)["low"] == 85
    arguments = {"targetUtilization": 80, "defaultRequests": {"cpu": "2000m"}, "defaultRequestsMultiplier": "2"}
    flags = write_config(tmp_path, TargetLoadPacking=arguments | {"watcherAddress": "http://127.0.0.1:2020"})
    assert scores(given, "TargetLoadPacking", *flags, subject=bare)["low"] == 94
    assert scores(given, "TargetLoadPacking", *flags)["low"] == 86
    assert "does not ask load-watcher" in berth("plan", "-f", "-", *flags, given=given).stderr


@pytest.mark.parametrize(
    ("given", "arguments", "code", "message"),
    [
        ([node_load("a", utilization=75)], {}, 2, "cpu.utilization: expected a number from 0 to 1"),
        ([node_load("a", "yesterday")], {}, 2, "is not a time"),
        ([node_load("a", "-292277022657-02-01T00:00:00Z")], {}, 2, "is not a time"),
        ([], {"targetLoad": 0.6}, 2, "targetLoad: expected a number from 1 to 100"),
        ([], {"thresholds": {"cpu": 80}}, 2, "thresholds.cpu"),
        ([], {"metricProvider": {"type": "Prometheus", "address": "prometheus"}}, 2, "expected a URL"),
        ([node("b") | {"metadata": {"name": "b", "annotations": {"berth.dev/load": "cpu=1"}}}], {}, 0, "not a signal"),
    ],
)
def test_bad_load_input_names_its_cause(tmp_path, given, arguments, code, message):
    done = berth("plan", "-f", "-", *write_config(tmp_path, RealTimeLoadAware=arguments), given=[node("a"), *given])
    assert (done.returncode, message in done.stderr) == (code, True), done.stderr


def test_arguments_for_a_plugin_that_is_off_are_a_warning(tmp_path):
    flags = write_config(tmp_path, {"score": {}}, RealTimeLoadAware={"targetLoad": 60})
    given = [node("a"), *running(deployment("web", 1), ["a"])]
    assert "RealTimeLoadAware is not enabled" in berth("plan", "-f", "-", *flags, given=given).stderr


@pytest.mark.parametrize(
    ("arguments", "label", "values"),
    [
        ({}, "berth.dev/business-priority", ["2", "10"]),
        ({"label": "line", "values": ["pay", "ads"]}, "line", ["ads", "pay"]),
    ],
)
def test_real_time_sort_goes_by_priority_then_qos_then_label_then_arrival(tmp_path, arguments, label, values):
    best_effort, guaranteed = pod("best-effort", labels={label: values[1]}), pod("guaranteed")
    best_effort["spec"]["containers"][0]["resources"] = {}
    guaranteed["spec"]["containers"][0]["resources"] = {"limits": {"cpu": "1", "memory": "1Gi"}}
    labelled = [pod(name, labels={label: value}) for name, value in zip(["low", "high"], values, strict=True)]
    given = [node("a", "9"), best_effort, pod("first"), pod("second"), *labelled, guaranteed, pod("urgent", priority=1)]
    flags = write_config(tmp_path, {"queueSort": {"enabled": [{"name": "RealTimeSort"}]}}, RealTimeSort=arguments)
    order = [one["pod"].split("/")[1] for one in ask(given, "plan", *flags)["placed"]]
    assert order == ["urgent", "guaranteed", "high", "low", "first", "second", "best-effort"]
