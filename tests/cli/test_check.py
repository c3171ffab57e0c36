"""berth check judges only what a change makes worse."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml
from control_plane import ROOT
from objects import BERTH, EXAMPLE, ZONE, apart, berth, budget, deployment, node, own_file, pod, running, spread
from replay import ask

ZONED = [node(name, labels={ZONE: name}) for name in "ab"]
STUCK = running(deployment("stuck", 2, "9"), ["", ""])
WEB = running(deployment("web", 2, "2"), ["a", "b"])
WORKFLOW = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "metadata": {"name": "flow"}}
URGENT = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "urgent"}, "value": 9}


def stored(item):
    return item | {"metadata": item["metadata"] | {"uid": item["metadata"]["name"]}}


def check(given, *flags):
    """The exit code and the findings, with one lint rule that few of these inputs break."""
    done = berth("check", "-f", "-", "-o", "json", "--only", "budget-allows-none", *flags, given=given)
    assert done.returncode < 2, done.stderr
    return done.returncode, [(one["rule"], one["object"]) for one in json.loads(done.stdout)["findings"]]


def test_old_pending_pods_fail_nobody():
    given = [*ZONED, *STUCK, deployment("api", 1)]
    assert berth("plan", "-f", "-", given=given).returncode == 1
    assert check(given) == check([*given, deployment("stuck", 2, "9")]) == (0, [])
    assert ask(given, "check")["summary"]["pendingBefore"] == 2


def test_nor_does_a_stateful_set_that_was_short_and_is_applied_again():
    database = deployment("db", 3, "9") | {"kind": "StatefulSet"}
    assert check([*ZONED, *running(database, [""]), database]) == (0, [])


def test_more_pending_pods_do():
    assert check([*ZONED, *STUCK, deployment("stuck", 3, "9")]) == (1, [("pending", "default/deployment/stuck")])
    (finding,) = ask([*ZONED, *STUCK, deployment("api", 1, "5")], "check", "--only", "tiny-memory")["findings"]
    assert (
        finding["message"]
        == "1 pod stays Pending. The pod needs 5 CPUs. The largest of the 2 eligible nodes has 4, even when empty."
    )
    assert (finding["fix"], finding["line"]) == ("Lower the pod's request for cpu from 5 to 4.", 6)


def test_a_rollout_that_sticks_is_one_finding():
    given = [*ZONED, *running(deployment("web", 2, affinity=apart("web")), ["a", "b"])]
    assert check([*given, deployment("web", 2, "2", affinity=apart("web"))]) == (
        1,
        [("stuck-rollout", "default/deployment/web")],
    )


def test_a_quota_that_refuses_pods():
    quota = {
        "apiVersion": "v1",
        "kind": "ResourceQuota",
        "metadata": {"name": "q", "uid": "q"},
        "spec": {"hard": {"pods": "1"}},
    }
    assert check([*ZONED, quota, deployment("api", 2)]) == (1, [("not-created", "default/deployment/api")])


def test_a_victim_is_a_warning_which_the_threshold_can_make_fail():
    given = [node("a"), node("small", "2"), *running(deployment("web", 1, "2"), ["a"]), URGENT]
    given.append(deployment("api", 1, "4", priorityClassName="urgent"))
    findings = [("preemption", "default/deployment/api")]
    assert (check(given), check(given, "--fail-on", "warning")) == ((0, findings), (1, findings))


def test_a_victim_that_is_lost_is_an_error():
    given = [
        node("a"),
        stored(pod("bare", nodeName="a")),
        URGENT,
        deployment("api", 1, "4", priorityClassName="urgent"),
    ]
    assert check(given) == (1, [("lost-pod", "default/bare"), ("preemption", "default/deployment/api")])


def test_only_new_findings_of_lint_count():
    strict = budget("web", minAvailable=2)
    assert check([*ZONED, *WEB, strict]) == (1, [("budget-allows-none", "default/poddisruptionbudget/web")])
    assert check([*ZONED, *WEB, stored(strict), strict]) == (0, [])


def test_lost_tolerance_of_an_outage_is_judged_on_request():
    given = [*ZONED, *WEB, deployment("api", 2, topologySpreadConstraints=[spread("api", nodeTaintsPolicy="Honor")])]
    assert check(given) == (0, [])
    code, findings = check(given, "--survive", "zone")
    assert (code, findings[0]) == (1, ("lost-tolerance", "default/deployment/web"))
    assert check([*ZONED, *running(deployment("lone", 1), ["a"]), deployment("api", 1)], "--survive", "zone") == (
        0,
        [("no-tolerance", "default/deployment/api")],
    )


def test_a_what_if_is_a_part_of_the_change():
    assert check([*ZONED, *WEB], "--scale", "deploy/web=5") == (1, [("pending", "default/deployment/web")])
    assert check([*ZONED, *WEB, stored(budget("web", minAvailable=2))], "--drain", "a")[1][0][0] == "blocked-drain"


def test_the_change_in_cost_leaves_out_the_nodes_that_old_pods_wait_for(tmp_path):
    pool = {"name": "more", "allocatable": {"cpu": "10", "memory": "16Gi"}, "pricePerHour": 1, "maxNodes": 9}
    pools = own_file(tmp_path, "NodePools", pools=[pool])
    answer = ask([*ZONED, *STUCK, deployment("api", 1, "9")], "check", "--node-pools", pools)
    assert (answer["summary"]["newNodes"], answer["bill"]["perMonthAdded"]) == (1, 730)


def test_what_the_change_leaves_unjudged_fails_and_what_was_so_before_does_not():
    assert check([*ZONED, WORKFLOW])[0] == 1
    foreign = running(deployment("batch", 2, schedulerName="volcano"), ["a", ""])
    assert check([*ZONED, *foreign, deployment("api", 1)]) == (0, [])
    assert check([*ZONED, *foreign, deployment("batch", 3, schedulerName="volcano")])[0] == 1


def test_an_input_with_no_change_is_refused():
    done = berth("check", "-f", "-", given=[*ZONED, *WEB])
    assert (done.returncode, "no change to check" in done.stderr) == (2, True)


def test_a_cluster_written_by_hand_is_not_taken_for_the_change(tmp_path):
    (tmp_path / "cluster.json").write_text("\n".join(map(json.dumps, [*ZONED, deployment("stuck", 1, "9")])))
    assert check([deployment("api", 1)], "-f", tmp_path / "cluster.json") == (0, [])


def test_sarif_points_at_the_manifest_with_a_rule_that_it_lists():
    (run,) = json.loads(berth("check", *EXAMPLE, "-o", "sarif").stdout)["runs"]
    rules = [rule["id"] for rule in run["tool"]["driver"]["rules"]]
    assert [rules[result["ruleIndex"]] for result in run["results"]] == [one["ruleId"] for one in run["results"]]
    (pending,) = [
        one for one in run["results"] if one["message"]["text"].startswith("default/deployment/ranker: 1 pod")
    ]
    assert pending["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].endswith("examples/shop.yaml")


def test_a_name_stays_text_in_markdown():
    odd = deployment("api", 1, schedulerName="x|<b>@team [a](b) `c` #1\n/close")
    text = berth("check", "-f", "-", "-o", "markdown", given=[*ZONED, odd]).stdout
    assert text.startswith("### The change has ")
    assert r"x\|\<b\>\@<!-- -->team \[a\](b) \`c\` \#<!-- -->1?/close" in text


def run_script(script, folder, **variables):
    path = f"{folder}:{Path(BERTH).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path} | {name: str(value) for name, value in variables.items()}
    return subprocess.run(["bash", "-e", "-o", "pipefail", "-c", script], cwd=folder, env=environment).returncode


@pytest.mark.parametrize(("cpu", "code"), [("1", 0), ("9", 1), ("many", 2)])
def test_the_action_and_the_job_end_as_berth_does_and_leave_their_reports(tmp_path, cpu, code):
    (tmp_path / "my cluster.json").write_text("\n".join(map(json.dumps, ZONED)))
    (tmp_path / "change.json").write_text(json.dumps(deployment("api", 1, cpu)))
    (step,) = yaml.safe_load((ROOT / "deploy/github-action/action.yml").read_text())["runs"]["steps"]
    given = {"BERTH_CLUSTER": "my cluster.json", "BERTH_MANIFESTS": "change.json", "BERTH_FLAGS": "--survive zone"}
    assert set(given) | {"BERTH_COMMENT", "GH_TOKEN", "PULL_REQUEST"} == set(step["env"])
    (tmp_path / "gh").write_text('#!/bin/sh\necho "$@" > commented\n')
    (tmp_path / "gh").chmod(0o755)
    github = {"GITHUB_STEP_SUMMARY": tmp_path / "summary.md", "BERTH_COMMENT": "true", "PULL_REQUEST": 7}
    assert run_script(step["run"], tmp_path, **given, **github) == code
    if code < 2:
        assert (tmp_path / "summary.md").read_text().startswith("### The change")
        assert json.loads((tmp_path / "berth.sarif").read_text())["version"] == "2.1.0"
        assert (tmp_path / "commented").read_text().startswith("pr comment 7 ")
    job = yaml.safe_load((ROOT / "deploy/gitlab-ci.yaml").read_text())[".berth-check"]
    assert set(job["variables"]) == set(given)
    assert run_script("\n".join(job["script"]), tmp_path, **given) == code
    assert code == 2 or all((tmp_path / name).stat().st_size for name in job["artifacts"]["paths"])


def test_a_stateful_set_that_had_pods_yet_to_make_cannot_hide_new_ones():
    database = deployment("db", 3, "1") | {"kind": "StatefulSet"}
    larger = deployment("db", 3, "9") | {"kind": "StatefulSet"}
    assert check([*ZONED, *running(database, ["a"]), database]) == (0, [])
    assert check([*ZONED, *running(database, ["a"]), larger])[0] == 1


def test_fewer_running_pods_are_worse_though_no_more_are_pending():
    changed = deployment("web", 2, "9")
    changed["spec"]["strategy"] = {"type": "Recreate"}
    given = [*ZONED, *running(deployment("web", 4, "3"), ["a", "b", "", ""]), changed]
    code, findings = check(given)
    assert (code, [name for _, name in findings]) == (1, ["default/deployment/web"])


def test_a_new_node_is_a_change_where_the_cluster_is_a_real_one(tmp_path):
    (tmp_path / "cluster.json").write_text("\n".join(map(json.dumps, map(stored, ZONED))))
    given = [node("c"), deployment("big", 1, "9")]
    assert check(given, "-f", tmp_path / "cluster.json") == (1, [("pending", "default/deployment/big")])


def test_a_config_map_is_a_change_and_a_second_dump_is_not(tmp_path):
    (tmp_path / "cluster.json").write_text("\n".join(map(json.dumps, map(stored, ZONED))))
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}
    assert check([settings], "-f", tmp_path / "cluster.json") == (0, [])
    assert berth("check", "-f", "-", "-f", tmp_path / "cluster.json", given=WEB).returncode == 2


def test_a_what_if_leaves_a_hand_written_cluster_as_the_cluster():
    assert check([*ZONED, deployment("stuck", 1, "9"), deployment("web", 1)], "--scale", "deploy/web=2") == (0, [])


def test_the_command_for_the_detail_hides_no_namespace():
    text = berth("check", "-f", "-", "-n", "shop", given=[*ZONED, deployment("api", 1, "9")]).stdout
    assert "berth explain -A -f - -n shop" in text


def test_a_lost_pod_points_at_the_workload_that_preempts_it():
    given = [node("a"), stored(pod("bare", nodeName="a")), URGENT, deployment("quiet", 0)]
    findings = ask([*given, deployment("api", 1, "4", priorityClassName="urgent")], "check", "--only", "tiny-memory")
    lost, preemption = findings["findings"]
    assert (lost["rule"], lost["line"]) == ("lost-pod", preemption["line"])


def test_a_finding_of_a_flag_shows_no_file():
    given = [*ZONED, *WEB, stored(budget("web", minAvailable=2))]
    said = berth("check", "-f", "-", "--drain", "a", given=given).stdout
    assert ("[blocked-drain]" in said, "<flags>" in said) == (True, False)


def daemons(**spec):
    made = deployment("logs", 2, **spec) | {"kind": "DaemonSet"}
    del made["spec"]["replicas"]
    return made


@pytest.mark.parametrize(
    ("spec", "code", "rules"),
    [
        ({"nodeSelector": {ZONE: "typo"}}, 1, ["no-daemon-pods"]),
        ({"nodeSelector": {ZONE: "a"}}, 0, ["fewer-daemon-pods"]),
        ({"tolerations": [{"operator": "Exists"}]}, 0, []),
    ],
)
def test_a_daemon_set_that_leaves_its_nodes(spec, code, rules):
    given = [*ZONED, *running(daemons(), "ab"), daemons(**spec)]
    assert check(given) == (code, [(rule, "default/daemonset/logs") for rule in rules])


def test_a_daemon_set_does_not_leave_a_node_that_is_removed():
    assert check([*ZONED, *running(daemons(), "ab")], "--remove-node", "a") == (0, [])


@pytest.mark.parametrize(("cpu", "findings"), [("4", []), ("5", [("pending", "default/statefulset/db")])])
def test_a_template_that_is_not_rolled_out_must_fit_too(cpu, findings):
    def database(request):
        made = deployment("db", 2, request) | {"kind": "StatefulSet"}
        made["spec"]["updateStrategy"] = {"type": "OnDelete"}
        return made

    assert check([*ZONED, *running(database("1"), "ab"), database(cpu)]) == (len(findings), findings)


def test_the_pods_that_wait_behind_a_pending_one_are_counted():
    (finding,) = ask([*ZONED, deployment("db", 3, "9") | {"kind": "StatefulSet"}], "check", "--only", "tiny-memory")[
        "findings"
    ]
    assert finding["message"].endswith("The workload is short of 2 more pods too.")


def test_the_cause_is_that_of_the_new_template():
    (finding,) = ask([*ZONED, *STUCK, deployment("stuck", 2, "90")], "check", "--only", "tiny-memory")["findings"]
    assert ("The pod needs 90 CPUs" in finding["message"], "short of" in finding["message"]) == (True, False)


def test_a_new_node_without_a_price_leaves_the_change_in_cost_unknown(tmp_path):
    priced = {"name": "small", "allocatable": {"cpu": "5", "memory": "16Gi"}, "pricePerHour": 1, "maxNodes": 9}
    unpriced = {"name": "large", "allocatable": {"cpu": "10", "memory": "16Gi"}, "maxNodes": 9}
    flags = ["--node-pools", own_file(tmp_path, "NodePools", pools=[priced, unpriced])]
    given = [*ZONED, *running(deployment("old", 1, "5"), [""]), deployment("api", 1, "9")]
    assert ask(given, "check", *flags)["bill"]["perMonthAdded"] is None
    assert "The change to the bill is not known" in berth("check", "-f", "-", *flags, given=given).stdout
