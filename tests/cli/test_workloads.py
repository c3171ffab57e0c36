"""What the controllers do with an applied workload, its autoscaler, its budget and its hooks."""

import json

import pytest
from dumps import annotate, changed, dumped, job, names, not_created, plan, refusal, resource_quota, with_spec
from objects import autoscaler, berth, budget, claim, deployment, node, pod, storage_class
from replay import ask

NODES = [node("n1"), node("n2")]
WEB = deployment("web", 2)
SECRET = [{"name": "PASSWORD", "value": "hunter2"}]
CRITICAL = {"priorityClassName": "system-node-critical"}


def with_annotations(workload, annotations):
    made = changed(workload)
    made["spec"]["template"] = annotate(made["spec"]["template"], annotations)
    return made


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
@pytest.mark.parametrize(
    "update", [changed(WEB, env=SECRET), changed(WEB, args=[""]), with_annotations(WEB, {"checksum": "2"})]
)
def test_any_change_to_a_template_rolls_it(kind, update):
    dump = [*NODES, *dumped(WEB | {"kind": kind}, ["n1", "n2"])]
    assert plan([*dump, update | {"kind": kind}])[1]["rollouts"][0]["updated"] == 2
    assert plan([*dump, WEB | {"kind": kind}])[1]["rollouts"] == []


def test_a_restart_in_the_past_is_no_change():
    restarted = with_annotations(WEB, {"kubectl.kubernetes.io/restartedAt": "2026-01-01T00:00:00Z"})
    assert plan([*NODES, *dumped(restarted, ["n1", "n2"]), WEB])[1]["rollouts"] == []


def test_a_snapshot_shows_a_change_to_a_secret_and_cannot_confirm_a_guess():
    saved = berth("snapshot", "-f", "-", given=[*NODES, *dumped(changed(WEB, env=SECRET), ["n1", "n2"])]).stdout
    digests = {
        item["metadata"].get("annotations", {}).get("berth.dev/template-digest") for item in json.loads(saved)["items"]
    }
    assert ("hunter2" in saved, sorted(len(digest or "") for digest in digests)) == (False, [0, 4])
    for value, rollouts in [("hunter2", 0), ("hunter3", 1)]:
        update = changed(WEB, env=[SECRET[0] | {"value": value}])
        assert len(ask(saved + json.dumps(update), "plan")["rollouts"]) == rollouts


def test_where_the_earlier_template_is_unknown_it_rolls():
    answer = plan([*NODES, *dumped(WEB, ["n1", "n2"])[2:], WEB])[1]
    assert answer["rollouts"][0]["updated"] == 2
    assert answer["assumed"] == ["default/deployment/web rolls, since its present template is not in the input."]


def test_deletion_cost_comes_before_crowding_and_age():
    *owners, first, second, alone = dumped(deployment("web", 3), ["n1", "n1", "n2"])
    cheap = annotate(alone, {"controller.kubernetes.io/pod-deletion-cost": "-1"})
    for last, deleted in [(alone, "default/web-old-1"), (cheap, "default/web-old-2")]:
        assert plan([*NODES, *owners, first, second, last], "--scale", "deploy/web=2")[1]["deleted"] == [deleted]


def test_the_pod_that_became_ready_last_goes_first():
    *owners, first, second = dumped(WEB, ["n1", "n2"])
    for made, day in [(first, 9), (second, 1)]:
        ready = {"type": "Ready", "status": "True", "lastTransitionTime": f"2026-01-0{day}T00:00:00Z"}
        made["status"] = {"conditions": [ready]}
    assert plan([*NODES, *owners, first, second], "--scale", "deploy/web=1")[1]["deleted"] == ["default/web-old-0"]


def test_a_paused_deployment_scales_its_earlier_template():
    update = with_spec(deployment("web", 3, "99"), paused=True)
    code, answer = plan([*NODES, *dumped(WEB, ["n1", "n2"]), update])
    assert (code, answer["summary"]["placed"], answer["rollouts"]) == (0, 1, [])
    assert not_created(plan([*NODES, update])[1]) == [
        ("web", 3, "the Deployment is paused, and so makes no ReplicaSet")
    ]


def test_below_its_partition_a_stateful_set_makes_pods_of_its_earlier_template():
    dump = dumped(deployment("db", 1) | {"kind": "StatefulSet"}, ["n1"])
    update = with_spec(deployment("db", 3, "99"), updateStrategy={"rollingUpdate": {"partition": 2}})
    answer = plan([*NODES, *dump, update | {"kind": "StatefulSet"}])[1]
    assert (names(answer["placed"]), names(answer["pending"])) == (["db-1"], ["db-2"])


@pytest.mark.parametrize(("replicas", "placed"), [(None, 3), (0, 0), (1, 3), (4, 4), (9, 5)])
def test_the_bounds_of_an_autoscaler_hold_at_once(replicas, placed):
    answer = plan([*NODES, with_spec(WEB, replicas=replicas), autoscaler("web", least=3, most=5)])[1]
    assert (answer["summary"]["placed"], answer["deleted"]) == (placed, [])


def test_an_autoscaler_that_is_applied_alone_scales_its_workload():
    assert plan([*NODES, *dumped(WEB, ["n1", "n2"]), autoscaler("web", least=5)])[1]["summary"]["placed"] == 3


def test_a_manifest_that_fights_its_autoscaler_is_named():
    dump = [*NODES, *dumped(deployment("web", 6), 3 * ["n1", "n2"]), autoscaler("web", least=4, most=8)]
    summary = plan([*dump, WEB])[1]["summary"]
    assert (summary["deleted"], summary["placed"]) == (4, 2)
    assert "the workload goes from 6 to 2 and then to 4" in berth("plan", "-f", "-", given=[*dump, WEB]).stderr
    assert "fights" not in berth("plan", "-f", "-", given=[*dump, with_spec(WEB, replicas=None)]).stderr


@pytest.mark.parametrize(
    ("rule", "blocked"), [({"maxUnavailable": 1}, 1), ({"minAvailable": "50%"}, 1), ({"minAvailable": 1}, 0)]
)
def test_a_budget_that_needs_the_scale_of_a_job_allows_nothing(rule, blocked):
    given = [*NODES, *dumped(WEB, ["n1", "n2"]), *dumped(job(WEB) | {"metadata": {"name": "report"}}, ["n2"])]
    given.append(budget("web", **rule))
    reasons = [entry["reason"] for entry in plan(given, "--drain", "n1")[1]["blocked"]]
    assert ["selects a pod of job/report" in reason for reason in reasons] == blocked * [True]
    assert len(ask(given, "lint", "--only", "budget-allows-none")["findings"]) == blocked


def test_a_budget_misses_the_replicas_that_do_not_exist():
    given = [*NODES, *dumped(deployment("web", 3), ["n1", "n2"]), budget("web", maxUnavailable=1)]
    assert plan(given, "--drain", "n1")[1]["summary"]["blocked"] == 1


@pytest.mark.parametrize(("least", "findings"), [(2, 1), (3, 0)])
def test_lint_holds_a_budget_to_the_fewest_replicas_that_an_autoscaler_allows(least, findings):
    given = [deployment("web", 4), autoscaler("web", least=least), budget("web", minAvailable=2)]
    assert len(ask(given, "lint", "--only", "budget-allows-none")["findings"]) == findings


def test_victims_come_back_and_a_broken_budget_is_named():
    given = [node("n1"), node("n2", "2"), *dumped(WEB, ["n1", "n1"]), deployment("big", 1, "4", **CRITICAL)]
    code, answer = plan(given)
    assert (code, [entry["to"] for entry in answer["displaced"]], answer["brokenBudgets"]) == (0, ["n2", "n2"], [])
    code, answer = plan([*given, budget("web", minAvailable=1)])
    assert (code, [(one["budget"], len(one["victims"])) for one in answer["brokenBudgets"]]) == (
        1,
        [("default/web", 1)],
    )
    assert berth("explain", "-f", "-", given=[*given, budget("web", minAvailable=1)]).returncode == 1


def test_a_preempted_daemon_waits_for_its_own_node_and_a_bare_pod_is_lost():
    agent = dumped(deployment("agent", 1) | {"kind": "DaemonSet"}, ["n1"])[1:]
    big = deployment("big", 1, "4", **CRITICAL)
    assert names(plan([node("n1"), node("n2", "2"), *agent, big])[1]["pending"]) == ["agent-0"]
    code, answer = plan([node("n1"), node("n2", "2"), pod("bare", nodeName="n1"), big])
    assert (code, answer["summary"]["lost"]) == (1, 1)


@pytest.mark.parametrize(
    ("annotations", "on_install", "on_upgrade"),
    [
        ({"helm.sh/hook": "test"}, False, False),
        ({"helm.sh/hook": "pre-delete,post-rollback"}, False, False),
        ({"helm.sh/hook": "pre-install"}, True, False),
        ({"helm.sh/hook": "pre-install, pre-upgrade"}, True, True),
        ({"argocd.argoproj.io/hook": "PostSync"}, True, True),
        ({"argocd.argoproj.io/hook": "SyncFail"}, False, False),
        ({"argocd.argoproj.io/hook": "Skip", "helm.sh/hook": "pre-upgrade"}, False, False),
    ],
)
def test_a_hook_is_made_by_its_life_cycle(annotations, on_install, on_upgrade):
    migrate = job(deployment("migrate", 1))
    done = {"conditions": [{"type": "Complete", "status": "True"}]}
    present = [*dumped(WEB, ["n1", "n2"]), migrate | {"metadata": {"name": "migrate", "uid": "m"}, "status": done}]
    for dump, is_made in [([], on_install), (present, on_upgrade)]:
        code, answer = plan([*NODES, *dump, WEB, annotate(migrate, annotations)])
        assert (code, "migrate-0" in names(answer["placed"])) == (0, is_made)


@pytest.mark.parametrize("hook", [job(deployment("migrate", 1, "3")), pod("migrate", "3")])
def test_a_hook_has_run_before_the_rest_needs_its_room(hook):
    web = deployment("web", 4)
    code, answer = plan([node("n1"), web, annotate(hook, {"helm.sh/hook": "pre-install"})])
    assert (code, answer["summary"]["placed"], answer["placed"][0]["hook"]) == (0, 5, True)
    assert plan([node("n1"), annotate(hook, {"helm.sh/hook": "post-install"}), web])[1]["summary"]["pending"] == 1


@pytest.mark.parametrize(
    "question", [["plan"], ["explain"], ["explain", "deploy/web"], ["explain", "web-0"], ["survive"]]
)
def test_the_pods_of_another_scheduler_are_not_judged_and_not_pending(question):
    given = [*NODES, deployment("web", 1, schedulerName="volcano")]
    done = berth(*question, "-f", "-", "-o", "json", given=given)
    answer = json.loads(done.stdout)
    assert (done.returncode, answer.get("pending", []), "fixes" in answer) == (1, [], False)
    assert [one["object"] for one in answer["notJudged"]] == ["default/deployment/web"]
    assert berth(*question, "-f", "-", "--ignore-kind", "Deployment.apps", given=given).returncode == 0


def test_a_scheduler_of_which_there_is_no_sign_is_taken_not_to_run():
    web = deployment("web", 1, schedulerName="packer")
    assert names(plan([*NODES, web])[1]["pending"]) == ["web-0"]
    answer = plan([*NODES, *dumped(deployment("old", 1, schedulerName="packer"), ["n1"]), web])[1]
    assert (answer["pending"], len(answer["notJudged"])) == ([], 1)


def test_a_new_count_goes_to_the_old_replica_set_first():
    dump = [node("n1", "6"), *dumped(deployment("web", 2, "2"), ["n1", "n1"])]
    assert plan([*dump, deployment("web", 2, "1")])[0] == 0
    code, answer = plan([*dump, deployment("web", 4, "1")])
    assert (code, answer["rollouts"][0]["outdated"], answer["rollouts"][0]["stuck"]) == (1, 3, True)


@pytest.mark.parametrize("hook", [job(deployment("migrate", 1)), pod("migrate")])
@pytest.mark.parametrize("events", ["pre-upgrade", "post-install,pre-upgrade"])
def test_a_hook_does_not_get_the_room_that_the_upgrade_would_free(hook, events):
    dump = [node("n1", "2"), *dumped(WEB, ["n1", "n1"])]
    code, answer = plan([*dump, with_spec(WEB, replicas=1), annotate(hook, {"helm.sh/hook": events})])
    assert (code, answer["summary"]["pending"], answer["deleted"]) == (1, 1, [])


def test_a_hook_has_freed_its_quota_before_the_rest_is_applied():
    hook = annotate(job(deployment("migrate", 1)), {"helm.sh/hook": "pre-install"})
    given = [*NODES, resource_quota({"pods": "2"}), WEB, hook]
    assert plan(given)[0] == 0
    assert [berth("explain", name, "-f", "-", given=given).returncode for name in ["job/migrate", "web-0"]] == [0, 0]


def test_a_hook_cannot_use_a_claim_that_its_install_has_yet_to_make():
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    given = [*NODES, storage_class("disk", "disk.example.com"), claim("data", "disk", "1Gi"), WEB]
    for events, code in [("pre-install", 1), ("post-install", 0)]:
        assert (
            plan([*given, annotate(job(deployment("fill", 1, volumes=volumes)), {"helm.sh/hook": events})])[0] == code
        )


def test_a_job_that_exists_keeps_its_template_and_its_completions():
    report = with_spec(job(deployment("report", 1)), parallelism=3, completions=10)
    dump = [*NODES, *dumped(report, ["n1"], succeeded=9, active=1)]
    assert plan([*dump, report])[1]["placed"] == []
    assert "spec.template: differs" in refusal([*dump, changed(report, image="next")])


def test_a_budget_that_a_scale_down_has_used_up_is_broken_by_a_victim():
    allows_one = budget("web", minAvailable=1) | {"status": {"disruptionsAllowed": 1}}
    given = [node("n1"), *dumped(WEB, ["n1", "n1"]), allows_one, deployment("big", 1, "4", **CRITICAL)]
    assert len(plan(given, "--scale", "deploy/web=1")[1]["brokenBudgets"]) == 1


def test_the_status_that_kubectl_create_prints_for_a_budget_is_no_status():
    zeros = dict.fromkeys(["currentHealthy", "desiredHealthy", "disruptionsAllowed", "expectedPods"], 0)
    given = [*NODES, *dumped(WEB, ["n1", "n2"]), budget("web", minAvailable=1) | {"status": zeros}]
    assert plan(given, "--drain", "n1")[0] == 0


def test_an_unchanged_manifest_does_not_roll_in_a_dump_without_replica_sets():
    stored, _, *pods = dumped(WEB, ["n1", "n2"], observedGeneration=1, replicas=2, updatedReplicas=2)
    code, answer = plan([*NODES, stored, *(changed(one, image="mirror/main") for one in pods), WEB])
    assert (code, answer["rollouts"]) == (0, [])


def test_a_class_that_the_dump_lacks_is_known_from_its_pods():
    web = deployment("web", 1, priorityClassName="high", runtimeClassName="kata")
    *owners, running = dumped(web, ["n1"])
    running["spec"] |= {"priority": 1000, "overhead": {"cpu": "1"}}
    answer = plan([node("n1", "5"), *owners, running], "--scale", "deploy/web=3")[1]
    assert (answer["summary"]["placed"], answer["summary"]["pending"]) == (1, 1)


def test_a_long_rollout_on_a_full_cluster_ends_and_every_pod_that_is_left_has_its_reason():
    before = with_spec(deployment("web", 200), strategy={"rollingUpdate": {"maxSurge": "50%", "maxUnavailable": 1}})
    given = [*(node(f"n{i}") for i in range(50)), *dumped(before, [f"n{i % 50}" for i in range(200)])]
    _, answer = plan([*given, changed(before, image="example.com/main:2"), deployment("large", 100, "2")])
    assert (len(answer["placed"]), len(answer["deleted"])) == (200, 200)
    assert names(answer["pending"]) == sorted(f"large-{i}" for i in range(100))
    assert {entry["message"] for entry in answer["pending"]} == {"0/50 nodes are available: 50 Insufficient cpu."}
