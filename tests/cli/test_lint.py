import json
import re

import pytest
from control_plane import ROOT
from objects import HOST, ZONE, annotated, apart, berth, budget, deployment, node, pod, running, spread
from replay import ask

NODES = [node(name, labels={ZONE: name[0]}) for name in ["a1", "b1"]]
BOTH = {"cpu": "1", "memory": "1Gi"}


def container(resources, spec=None, **fields):
    made = pod("web", **(spec or {}))
    made["spec"]["containers"][0] |= {"resources": resources} | fields
    return [made]


def priority_class(name, value, **fields):
    return {
        "apiVersion": "scheduling.k8s.io/v1",
        "kind": "PriorityClass",
        "metadata": {"name": name},
        "value": value,
    } | fields


def ranked(*classes):
    return [priority_class("high", 1000), *(pod(f"p{i}", priorityClassName=name) for i, name in enumerate(classes))]


def beside(name, other):
    return deployment(name, 1, affinity={"podAffinity": apart(other)["podAntiAffinity"]})


def hpa(most, *resources):
    metrics = [{"type": "Resource", "resource": {"name": name}} for name in resources]
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "maxReplicas": most, "metrics": metrics}
    return {
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": "web"},
        "spec": spec,
    }


def vpa(**spec):
    header = {"apiVersion": "autoscaling.k8s.io/v1", "kind": "VerticalPodAutoscaler", "metadata": {"name": "web"}}
    return header | {"spec": {"targetRef": {"kind": "Deployment", "name": "web"}} | spec}


def job(**spec):
    template = {"spec": pod("job")["spec"]}
    return [
        {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job"}, "spec": {"template": template} | spec}
    ]


def rolling(made, **limits):
    made["spec"]["strategy"] = {"rollingUpdate": limits}
    return made


def overcommitted(**limits):
    return [node("n1"), *container({"requests": BOTH, "limits": limits}, {"nodeName": "n1"})]


def spread_over(key="", **fields):
    return deployment("web", 2, topologySpreadConstraints=[spread("web", key or ZONE, **fields)])


MEMORY_ONLY = {"containerPolicies": [{"containerName": "*", "controlledResources": ["memory"]}]}
# For each rule, input that breaks it, and the nearest input that does not.
PAIRS = [
    ("bad-annotation", [annotated(pod("web"), prefer="a = 1")], [annotated(pod("web"), prefer="a == 1")]),
    ("missing-requests", container({"requests": {"cpu": "1"}}), container({"requests": BOTH})),
    ("missing-requests", container({}), container({}, {"resources": {"requests": BOTH}})),
    ("missing-limits", container({"limits": {"cpu": "1"}}), container({"limits": BOTH})),
    ("limits-without-requests", container({"limits": BOTH}), container({"requests": BOTH, "limits": BOTH})),
    (
        "limit-ratio",
        container({"requests": {"cpu": "99m"}, "limits": BOTH}),
        container({"requests": {"cpu": "100m"}, "limits": BOTH}),
    ),
    (
        "jvm-heap",
        container({"limits": BOTH}, args=["-Xmx717m"]),
        container({"limits": BOTH}, args=["-Xmx2g", "-Xmx716M"]),
    ),
    (
        "jvm-heap",
        container({"limits": BOTH}, env=[{"name": "JAVA_TOOL_OPTIONS", "value": "-Xms1m -Xmx1G -ea"}]),
        container({}, command=["sh", "-c", "java -Xmx1G"]),
    ),
    ("node-overcommit", overcommitted(cpu="12001m"), overcommitted(cpu="12")),
    ("node-overcommit", overcommitted(memory="25Gi"), overcommitted(memory="24Gi")),
    ("replicas-not-spread", [spread_over(HOST)], [spread_over(ZONE)]),
    (
        "replicas-not-spread",
        [deployment("web", 2, affinity=apart("db"))],
        [deployment("web", 2, affinity=apart("web"))],
    ),
    ("no-budget", [deployment("web", 2), budget("db")], [deployment("web", 2), budget("web")]),
    (
        "budget-leaves-too-few",
        [deployment("web", 5), budget("web", maxUnavailable="80%")],
        [deployment("web", 5), budget("web", minAvailable=2)],
    ),
    (
        "budget-allows-none",
        [deployment("web", 2), budget("web", minAvailable="51%")],
        [deployment("web", 2), budget("web", minAvailable=1)],
    ),
    (
        "too-few-domains",
        [*NODES, deployment("web", 3, affinity=apart("web", ZONE))],
        [*NODES, deployment("web", 2, affinity=apart("web", ZONE))],
    ),
    (
        "no-room-to-surge",
        [*NODES, deployment("web", 2, affinity=apart("web"))],
        [*NODES, rolling(deployment("web", 2, affinity=apart("web")), maxUnavailable=1)],
    ),
    ("empty-selector", [spread_over(labelSelector={})], [spread_over()]),
    ("tiny-memory", container({"requests": {"memory": "512m"}}), container({"requests": {"memory": "1Mi"}})),
    ("replicas-not-spread", [spread_over(labelSelector={"matchLabels": {"app": "db"}})], [spread_over()]),
    (
        "budgets-overlap",
        [deployment("web", 2), budget("web"), budget("all", selector={})],
        [deployment("web", 2), budget("web"), budget("db")],
    ),
    ("empty-selector", [budget("web", selector={})], [budget("web")]),
    ("unknown-topology-key", [*NODES, spread_over("rack")], [*NODES, spread_over()]),
    ("unknown-topology-key", [*NODES, node("bare"), spread_over()], [*NODES, node("bare"), spread_over(HOST)]),
    (
        "circular-affinity",
        [beside("a", "b"), beside("b", "c"), beside("c", "a")],
        [beside("a", "b"), beside("b", "c"), beside("c", "c")],
    ),
    (
        "priority-without-guarantee",
        ranked("high"),
        [*ranked(), *container({"limits": BOTH}, {"priorityClassName": "high"})],
    ),
    ("mostly-high-priority", ranked("high", "high", ""), ranked("high", "high", "", "")),
    (
        "two-global-defaults",
        [priority_class(name, 1, globalDefault=True) for name in "ab"],
        [priority_class(name, 1, globalDefault=name == "a") for name in "ab"],
    ),
    ("unserved-scheduler", [pod("web", schedulerName="packer")], [pod("web", schedulerName="default-scheduler")]),
    ("hpa-on-cpu-alone", [hpa(3)], [hpa(3, "cpu", "memory")]),
    ("hpa-cannot-fit", [*NODES, deployment("web", 2), hpa(9)], [*NODES, deployment("web", 2), hpa(8)]),
    ("hpa-and-vpa", [hpa(3, "cpu"), vpa()], [hpa(3, "cpu"), vpa(updatePolicy={"updateMode": "Off"})]),
    (
        "hpa-and-vpa",
        [hpa(3, "memory"), vpa(resourcePolicy=MEMORY_ONLY)],
        [hpa(3, "cpu"), vpa(resourcePolicy=MEMORY_ONLY)],
    ),
    ("job-without-failure-policy", job(), job(podFailurePolicy={"rules": []})),
]


def rules_broken(given, *flags):
    return {finding["rule"] for finding in ask(given, "lint", *flags)["findings"]}


@pytest.mark.parametrize(("rule", "bad", "good"), PAIRS, ids=[pair[0] for pair in PAIRS])
def test_a_rule_tells_bad_from_good(rule, bad, good):
    assert rule in rules_broken(bad)
    assert rule not in rules_broken(good)


def test_every_rule_is_tested_and_documented():
    listed = set(re.findall(r"^([a-z-]+) +(?:warning|error)", berth("lint", "--rules").stdout, re.M))
    assert listed == {pair[0] for pair in PAIRS} | {"packing-undone"}
    assert [rule for rule in listed if f"`{rule}`" not in (ROOT / "docs" / "lint.md").read_text()] == []


def test_a_packing_profile_must_empty_the_default_spread(tmp_path):
    whole = ROOT / "examples" / "packing.yaml"
    (tmp_path / "half.yaml").write_text(whole.read_text().split("  # Without this")[0])
    findings = ask([node("n1")], "lint", "--config", tmp_path / "half.yaml")["findings"]
    assert [(finding["rule"], finding["line"]) for finding in findings] == [("packing-undone", 5)]
    assert rules_broken([node("n1")], "--config", whole) == set()


def test_rules_have_switches_and_thresholds():
    given = container({"requests": {"cpu": "200m"}, "limits": {"cpu": "1"}})
    assert rules_broken(given) == {"missing-requests", "missing-limits"}
    assert rules_broken(given, "--disable", "missing-limits,missing-requests", "--set", "limit-ratio=4.5") == {
        "limit-ratio"
    }
    assert rules_broken(given, "--only", "missing-limits") == {"missing-limits"}
    given[0]["metadata"]["annotations"] = {"berth.dev/lint-ignore": "missing-limits, missing-requests"}
    assert berth("lint", "-f", "-", given=given).returncode == 0
    for flags, expected in [
        (["--only", "no-budgt"], 'did you mean "no-budget"'),
        (["--set", "jvm-heap=nan"], "a number"),
    ]:
        assert expected in berth("lint", "-f", "-", *flags, given=given).stderr


def test_a_dump_has_one_finding_for_a_workload_and_none_with_applied_only():
    dump = running(deployment("web", 3), ["a1", "a1", "b1"])
    for given in [dump, dump[1:]]:
        findings = ask(given, "lint", "--only", "missing-limits,no-budget")["findings"]
        assert [finding["object"] for finding in findings] == ["default/deployment/web"] * 2
    assert rules_broken(dump, "--applied-only") == set()


def test_a_chart_needs_neither_nodes_nor_its_priority_class():
    answer = ask([deployment("web", 1, priorityClassName="elsewhere")], "lint")
    assert "too-few-domains" in answer["skipped"]


def test_findings_point_at_their_line_in_text_and_in_sarif(tmp_path):
    path = tmp_path / "my web.yaml"
    path.write_text(
        "kind: Pod\napiVersion: v1\nmetadata: {name: w}\nspec:\n  containers:\n  - name: c\n  schedulerName: '[x]{0}'\n"
    )
    flags = ["lint", "-f", path, "--only", "unserved-scheduler"]
    assert berth(*flags).stdout.startswith(f"{path}:7: error: default/pod/w: no profile serves")
    sarif = json.loads(berth(*flags, "-o", "sarif").stdout)
    (run,) = sarif["runs"]
    (result,) = run["results"]
    assert (sarif["version"], run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"]) == ("2.1.0", result["ruleId"])
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": path.as_uri()},
        "region": {"startLine": 7},
    }
    assert "\\[x\\]{{0}}" in result["message"]["text"]
