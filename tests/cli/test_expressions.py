"""DTCL and the topology hierarchy, which a pod drives by its annotations."""

import pytest
from objects import ZONE, annotated, berth, deployment, inside, node, node_load, pod, running, write_config
from replay import after_fix, ask

REGION, RACK = "topology.kubernetes.io/region", "topology.kubernetes.io/rack"
CLUSTER = [
    node("a", "4", {"env": "production", REGION: "east", ZONE: "z1", RACK: "r1", "a.io/gen": "5", "gpu": "true"}),
    node("b", "8", {"env": "dev", REGION: "east", ZONE: "z2", RACK: "r1", "a.io/gen": "10"}),
    node("c", "2", {"zone": "own", ZONE: "z1"}),
    node_load("a", utilization=0.8, cpu={"throttling": 0.2}, memory={"pressure": 0.01}, io={"saturation": 0.9}),
    node_load("b", utilization=0.1),
    pod("db", "1", {"app": "db"}, nodeName="a"),
    inside("other", pod("db", "1", {"app": "db"}, nodeName="c")),
]


def explain(cluster, *flags, **directives):
    return ask([*cluster, annotated(pod("web", "100m"), **directives)], "explain", "web", *flags)


def feasible(answer):
    return "".join(one["name"] for one in answer["nodes"] if one["feasible"])


def scores(answer, plugin):
    return {one["name"]: one["scores"][plugin] for one in answer["nodes"] if one["feasible"]}


@pytest.mark.parametrize(
    ("expression", "nodes"),
    [
        ("env in ['production'] && cpu.utilization < 0.85", "a"),
        ("env != 'dev'", "ac"),
        ("env < 'zzz'", "ab"),
        ("!(env in ['dev', \"production\"])", "c"),
        ("labels['a.io/gen'] >= 6", "b"),
        ("labels['a.io/gen'] != 5", "bc"),
        ("labels['a.io/gen'] in [5, 7]", "a"),
        ("has(labels.env) && !('gpu' in labels)", "b"),
        ("gpu == true", "a"),
        ("env.startsWith('prod') || zone == 'own'", "ac"),
        ("region == 'east' && zone == 'z1' && rack == 'r1'", "a"),
        ("free.cpu >= 3 && allocatable.cpu - free.cpu == 1", "a"),
        ("free.memory == quantity('16Gi') && free['a.io/gpu'] == 0 && free.pods < 110", "ac"),
        ("cpu.utilization == 0.5", "c"),
        ("cpu.throttling < 0.5 && memory.pressure < 0.5 && io.saturation > 0.5", "a"),
        ("!has(io.saturation) || io.saturation < 0.5", "bc"),
        ("pods(rack, 'app=db') == 0", "b"),
        ("pods(region, 'app in (db, x)') > 0", "ab"),
        ("pods(node, 'app=db', 'other') == 1 && pods(cluster, 'app=db') == 1", "c"),
        ("1 + 2 * 3 == 7 && -free.cpu < -7 && 1 / 0 != 1 / 0", "b"),
        ("env == 'dev' ? free.cpu > 9 : true", "ac"),
        ("// Not the small ones.\r\n  allocatable.cpu > 2\r\n", "ab"),
    ],
)
def test_an_expression_selects_its_nodes_with_no_configuration(expression, nodes):
    assert feasible(explain(CLUSTER, require=expression)) == nodes


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("env = 'dev'", 'column 5: expected an operator, found "="; did you mean ==?'),
        ("env == 'é' &&\n", "column 14: expected a value, found the end"),
        ("env == 'dev", "column 12: expected a closing quote"),
        (
            "true &&\n  cpu.utilisation < 1",
            'line 2, column 3: there is no cpu.utilisation; did you mean "cpu.utilization"?',
        ),
        ("env == production", "column 8: text goes in quotes"),
        ("env in [production]", "column 9: expected text in quotes"),
        ("disk-type == 'ssd'", "column 1: a name cannot hold a hyphen"),
        ("free.memory > 4Gi", "column 16: expected a plain number, or an amount such as quantity('4Gi')"),
        ("free.memory > '4Gi'", "quantity('4Gi')"),
        ("free.gpu > 1", "free['nvidia.com/gpu']"),
        ("cpu.utilization < 75", "column 19: cpu.utilization runs from 0 to 1; did you mean 0.75?"),
        ("free.cpu", "expected a condition"),
        ("gpu && true", "gpu is a label, not a condition"),
        ("env.matches('a')", "column 5: there is no such function"),
        ("pods('app=db') > 0", "pods(rack, 'app=web')"),
        ("pods(node, '" + "a," * 40 + "a') > 0", "32 requirements"),
        ("(" * 2000 + "true" + ")" * 2000, "nested more than 32 deep"),
        ("!" * 4000 + "true", "nested more than 32 deep"),
        ("1" + " + 1" * 40 + " > 0", "nested more than 32 deep"),
        (" || ".join(["a == 'b'"] * 250), "more than 200 steps"),
        (" + ".join(["pods(node, 'a')"] * 9) + " > 0", "more than 8 times"),
        ("true" + " " * 5000, "longer than 4096 bytes"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_expression_holds_its_pod_alone_and_lint_finds_it(expression, message):
    given = [node("a"), annotated(deployment("web", 1), require=expression), pod("other")]
    plan = ask(given, "plan")
    (held,) = plan["pending"]
    assert held["message"].startswith("berth.dev/require: ")
    assert message in held["message"]
    assert [one["pod"] for one in plan["placed"]] == ["default/other"]
    (finding,) = ask(given, "lint", "--only", "bad-annotation")["findings"]
    assert finding["message"] == held["message"]


def test_explain_gives_each_failed_clause_with_its_values_and_says_where_there_is_no_sample():
    answer = explain(CLUSTER, require="env == 'production' && cpu.utilization < 0.05")
    assert {one["name"]: [reason["detail"] for reason in one["reasons"]] for one in answer["nodes"]} == {
        "a": ["cpu.utilization is 0.8"],
        "b": ["env is 'dev'", "cpu.utilization is 0.1"],
        "c": ["env is missing", "cpu.utilization is 0.5 (no fresh sample, so requests over allocatable)"],
    }
    assert "2 node(s) didn't satisfy env == 'production'" in answer["message"]
    assert "for 1 of 3 nodes, so there it is requests over allocatable" in answer["notes"][0]


def test_a_preference_scores_100_or_its_own_number_and_says_nothing_of_other_pods():
    assert scores(explain(CLUSTER, prefer="env == 'dev'"), "DTCL") == {"a": 0, "b": 100, "c": 0}
    assert scores(explain(CLUSTER, prefer="labels['a.io/gen'] * 15"), "DTCL") == {"a": 75, "b": 100, "c": 0}
    assert "DTCL" not in explain(CLUSTER)["nodes"][0]["scores"]
    assert explain(CLUSTER, prefer="env ==")["message"].startswith("berth.dev/prefer: column 7")


def test_replicas_keep_apart_by_rack_and_preempt_for_a_clause_that_eviction_can_cure():
    plan = ask([*CLUSTER, annotated(deployment("web", 3), require="pods(rack, 'app=web') == 0")], "plan")
    assert sorted(one["node"] for one in plan["placed"]) == ["a", "b"]
    urgent = annotated(pod("web", priority=9), require="env == 'production' && free.cpu >= 4")
    assert ask([*CLUSTER, urgent], "plan")["placed"] == [{"pod": "default/web", "node": "a", "victims": ["default/db"]}]


def test_a_changed_expression_rolls_and_survives_a_snapshot():
    changed = annotated(deployment("web", 1), require="env == 'dev'")
    given = [*CLUSTER, *running(deployment("web", 1), ["a"]), changed]
    plan = ask(given, "plan")
    assert ([one["node"] for one in plan["placed"]], plan["deleted"]) == (["b"], ["default/web-old-0"])
    assert ask(berth("snapshot", "-f", "-", given=given).stdout, "plan") == plan


def test_a_rule_is_never_ignored_because_its_plugin_is_off_or_its_name_is_misspelt(tmp_path):
    off = write_config(tmp_path, {"multiPoint": {"disabled": [{"name": "DTCL"}]}})
    assert "needs the DTCL plugin" in explain(CLUSTER, *off, require="true")["message"]
    assert "needs the TopologyHierarchy plugin" in explain(CLUSTER, topology="east")["message"]
    done = berth("plan", "-f", "-", given=[node("a"), annotated(pod("web"), requires="false")])
    assert 'did you mean "berth.dev/require"?' in done.stderr


@pytest.mark.parametrize(
    ("directives", "summary"),
    [
        ({"require": "pool == 'fast'"}, "Label node a with pool=fast"),
        ({"require": "free.cpu > 99"}, "Make berth.dev/require a berth.dev/prefer"),
        ({"topology": "east.z9"}, "Widen berth.dev/topology to east"),
    ],
)
@pytest.mark.parametrize("make", [lambda: pod("web-0"), lambda: deployment("web", 1)], ids=["pod", "deployment"])
def test_each_fix_places_the_pod(tmp_path, directives, summary, make):
    flags, given = write_config(tmp_path, TopologyHierarchy={}), [CLUSTER[0], annotated(make(), **directives)]
    fixes = ask(given, "explain", "web-0", *flags)["fixes"]
    assert fixes[0]["summary"] == summary
    assert all(ask(after_fix(given, fix), "plan", *flags)["pending"] == [] for fix in fixes)


def placed_at(name, *path):
    return node(name, labels={key: part for key, part in zip([REGION, ZONE, RACK], path, strict=False) if part})


HIERARCHY = [
    placed_at("a", "cn-east", "zone-b", "r1"),
    placed_at("b", "cn-east", "zone-b", "r1"),
    placed_at("c", "cn-east", "zone-b", "r2"),
    placed_at("d", "cn-east", "zone-bb", "r1"),
    placed_at("e", "cn-west", "zone-b", "r1"),
    placed_at("f", "cn-east", "", "r1"),
    placed_at("g", "cn-east"),
    pod("db", "0", {"app": "db"}, nodeName="a"),
]


@pytest.mark.parametrize(
    ("arguments", "pin", "nodes"),
    [
        ({}, "", "abcdeg"),
        ({"requireFullPath": True}, "", "abcde"),
        ({}, "cn-east", "abcdg"),
        ({}, "cn-east.zone-b", "abc"),
        ({}, "cn-east/zone-b/r2", "c"),
        ({}, "zone-b", ""),
        ({"keys": [ZONE, RACK]}, "zone-b.r1", "abe"),
    ],
)
def test_the_hierarchy_refuses_gaps_and_pins_whole_levels(tmp_path, arguments, pin, nodes):
    assert feasible(explain(HIERARCHY, *write_config(tmp_path, TopologyHierarchy=arguments), topology=pin)) == nodes


def test_the_hierarchy_scores_by_hops_and_racks_of_one_name_are_apart(tmp_path):
    flags = write_config(tmp_path, TopologyHierarchy={})
    answer = explain(HIERARCHY, *flags, near="app=db")
    assert scores(answer, "TopologyHierarchy") == {"a": 100, "b": 75, "c": 50, "d": 25, "e": 0, "g": 25}
    assert answer["nodes"][5]["reasons"][0]["detail"] == f"has no label {ZONE}"
    assert "No placed pod" in explain(HIERARCHY, *flags, near="app=nothing")["notes"][0]
    assert explain(HIERARCHY, *flags, near="app==(")["message"].startswith("berth.dev/near: ")
