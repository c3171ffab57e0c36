import copy
import json
import os
import pty
import subprocess
from collections import Counter

import pytest
from objects import BERTH, EXAMPLE, ZONE, berth, deployment, node, pod


def answer(*arguments, given):
    done = berth(*arguments, "-f", "-", "-o", "json", given=given)
    return done.returncode, json.loads(done.stdout)


def test_plan_lists_placed_pending_and_victims():
    given = [
        node("n1"),
        pod("old", "3", nodeName="n1"),
        pod("urgent", "2", priorityClassName="system-node-critical"),
        pod("late", "3"),
    ]
    code, plan = answer("plan", given=given)
    assert code == 1
    assert plan["placed"] == [{"pod": "default/urgent", "node": "n1", "victims": ["default/old"]}]
    assert [(p["pod"], p["message"]) for p in plan["pending"]] == [
        ("default/late", "0/1 nodes are available: 1 Insufficient cpu.")
    ]
    assert plan["summary"] == {
        "placed": 1,
        "pending": 1,
        "notCreated": 0,
        "notRunning": 0,
        "victims": 1,
        "deleted": 0,
        "displaced": 1,
        "lost": 1,
        "blocked": 0,
    }


def test_explain_judges_one_pod_without_placing_others():
    given = [node("n1"), node("n2", "1500m"), pod("first", "4"), pod("web", "2")]
    code, explanation = answer("explain", "web", given=given)
    scores = {"TaintToleration": 300, "NodeResourcesFit": 74, "NodeResourcesBalancedAllocation": 75}
    reasons = [{"plugin": "NodeResourcesFit", "reason": "Insufficient cpu", "detail": "needs 2, 1500m free"}]
    assert (code, explanation["node"]) == (0, "n1")
    assert explanation["nodes"] == [
        {"name": "n1", "feasible": True, "scores": scores, "total": 449},
        {"name": "n2", "feasible": False, "reasons": reasons},
    ]


def test_explain_takes_a_running_pod_off_its_node_first():
    code, explanation = answer("explain", "web", given=[node("n1"), pod("web", "4", nodeName="n1")])
    assert (code, explanation["boundTo"], explanation["node"]) == (0, "n1", "n1")


def test_pods_queue_by_age_and_then_in_input_order():
    def aged(name, time):
        return pod(name) | {"metadata": {"name": name, "creationTimestamp": time}}

    given = [
        pod("z"),
        deployment("web", 1),
        pod("a"),
        aged("newer", "2026-01-02T00:00:00Z"),
        aged("older", "2026-01-01T00:00:00Z"),
        node("n1", "9"),
    ]
    assert [p["pod"].split("/")[1] for p in answer("plan", given=given)[1]["placed"]] == [
        "older",
        "newer",
        "z",
        "web-0",
        "a",
    ]


def test_a_dump_makes_no_pods_until_it_is_applied(tmp_path):
    dumped = deployment("web", 2)
    dumped["metadata"]["uid"] = "1"
    (tmp_path / "dump.json").write_text(json.dumps({"kind": "List", "items": [node("n1"), dumped]}))
    as_is = berth("plan", "-f", tmp_path)
    assert as_is.returncode == 0
    assert "--apply" in as_is.stderr
    assert json.loads(berth("plan", "--apply", tmp_path, "-o", "json").stdout)["summary"]["placed"] == 2


def test_an_edited_dump_counts_the_pods_that_it_already_has():
    def owned_by(item, kind, name):
        item["metadata"]["ownerReferences"] = [
            {"apiVersion": "apps/v1", "kind": kind, "name": name, "controller": True}
        ]
        return item

    replica_set = copy.deepcopy(deployment("web", 1)) | {"kind": "ReplicaSet", "metadata": {"name": "web-abc"}}
    replica_set["spec"]["template"]["metadata"]["labels"]["pod-template-hash"] = "abc"
    running = pod("web-abc-x", labels={"app": "web", "pod-template-hash": "abc"}, nodeName="n1")
    given = [
        node("n1"),
        deployment("web", 3),
        owned_by(replica_set, "Deployment", "web"),
        owned_by(running, "ReplicaSet", "web-abc"),
    ]
    summary = json.loads(berth("plan", "--apply", "-", "-o", "json", given=given).stdout)["summary"]
    assert (summary["placed"], summary["deleted"]) == (2, 0)


def test_the_same_input_and_seed_give_the_same_bytes():
    given = [*(node(f"n{i}") for i in range(50)), deployment("web", 20)]
    outputs = [berth("plan", "-f", "-", "--all", "--seed", seed, given=given).stdout for seed in [1, 1, 2]]
    assert outputs[0] == outputs[1] != outputs[2]


def test_a_full_cluster_is_not_overfilled_and_its_table_stays_short():
    nodes = [node(f"n{i}", labels={ZONE: "abc"[i % 3]}) for i in range(5000)]
    sizes = {f"app{i}": 300 + 37 * i for i in range(100)}
    given = nodes + [deployment(name, 110, f"{size}m") for name, size in sizes.items()]
    used = Counter()
    for placed in answer("plan", given=given)[1]["placed"]:
        used[placed["node"]] += sizes[placed["pod"].split("/")[1].rsplit("-")[0]]
    assert max(used.values()) <= 4000
    table = berth("plan", "-f", "-", given=given)
    assert table.returncode == 1
    assert len(table.stdout.splitlines()) < 100
    assert max(map(len, table.stdout.splitlines())) <= 120


@pytest.mark.parametrize(
    ("arguments", "given", "expected"),
    [
        (["plan"], None, "there is no input"),
        (["plan", "-f", "absent.yaml"], None, "absent.yaml: No such file or directory"),
        (["plan", "-f", "-"], [pod("web")], "the input holds no nodes; save the cluster's with"),
        (
            ["plan", "-f", "-"],
            [pod("web", "lots")],
            '<stdin>:1: Pod web: spec.containers[0].resources.requests.cpu: "lots"',
        ),
        (["plan", "-f", "-", "-f", "-"], "", "only once"),
        (["plan", "-f", "-", "-o", "yaml"], "", "yaml not in {table,json,html}"),
        (["explain", "wbe-0", *EXAMPLE], None, 'did you mean "web-0"?'),
        (
            ["explain", "db-1", "-f", "-"],
            [node("n1"), deployment("db", 2, "9") | {"kind": "StatefulSet"}],
            "db-1 is not made until earlier pods of db are ready",
        ),
        (["serve", "--kubeconfig", "absent"], None, "absent: No such file or directory"),
    ],
)
def test_bad_input_exits_with_two_and_names_the_cause(arguments, given, expected):
    done = berth(*arguments, given=given)
    assert (done.returncode, done.stdout) == (2, "")
    assert expected in done.stderr


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with open(tmp_path / "huge.yaml", "wb") as sparse:
        sparse.truncate(17 << 30)
    assert "larger than 16 GiB" in berth("plan", "-f", tmp_path / "huge.yaml").stderr


def test_colour_is_for_a_terminal_and_names_cannot_drive_it():
    assert "\x1b" not in berth("plan", "-f", "-", given=[node("n1"), pod("a\x1b[2J")]).stdout
    reader, terminal = pty.openpty()
    subprocess.run([BERTH, "plan", *EXAMPLE], stdout=terminal, env={"TERM": "xterm"})
    assert b"\x1b[31m" in os.read(reader, 1 << 16)
    os.close(reader)
    os.close(terminal)
