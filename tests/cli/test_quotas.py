"""ResourceQuotas, LimitRanges, and the API server's rules for resources."""

import pytest
from dumps import changed, dumped, limit_range, names, not_created, plan, refusal, resource_quota, with_spec
from objects import apart, autoscaler, berth, claim, deployment, node, own_file, pod, storage_class
from replay import ask

NODES = [node("n1", "16"), node("n2", "16")]
FULL = "exceeded quota: team, requested: requests.cpu=1, used: requests.cpu=2, limited: requests.cpu=2"
TWO_CPUS = resource_quota({"requests.cpu": "2"})


def test_pods_past_a_quota_are_not_created():
    code, answer = plan([*NODES, TWO_CPUS, deployment("web", 5)])
    assert (code, answer["summary"]["placed"], not_created(answer)) == (1, 2, [("web", 3, FULL)])
    assert FULL in berth("plan", "-f", "-", given=[*NODES, TWO_CPUS, deployment("web", 5)]).stdout


def test_a_bare_pod_is_refused_too_and_explain_says_why():
    given = [*NODES, TWO_CPUS, pod("a"), pod("b"), pod("c")]
    assert not_created(plan(given)[1]) == not_created(ask(given, "explain", "c")) == [("c", 1, FULL)]


@pytest.mark.parametrize(
    ("name", "hard", "made"),
    [
        ("pods", "2", 2),
        ("count/pods", "1", 1),
        ("cpu", "3", 3),
        ("limits.cpu", "5", 2),
        ("memory", "2Gi", 2),
        ("requests.ephemeral-storage", "3Gi", 3),
        ("requests.example.com/gpu", "4", 2),
        ("limits.example.com/gpu", "1", 5),
        ("hugepages-2Mi", "4Mi", 1),
    ],
)
def test_each_resource_that_a_quota_can_count(name, hard, made):
    limits = {"cpu": "2", "memory": "1Gi", "ephemeral-storage": "1Gi", "example.com/gpu": "2", "hugepages-2Mi": "4Mi"}
    web = changed(deployment("web", 5), resources={"requests": {"cpu": "1"}, "limits": limits})
    assert plan([*NODES, resource_quota({name: hard}), web])[1]["summary"]["notCreated"] == 5 - made


def test_a_resource_under_quota_must_be_stated_unless_it_has_a_default():
    given = [*NODES, resource_quota({"limits.memory": "9Gi"}), deployment("web", 1)]
    assert not_created(plan(given)[1]) == [("web", 1, "failed quota: team: must specify limits.memory for: main")]
    assert plan([*given, limit_range(default={"memory": "1Gi"})])[0] == 0


def by_class(operator, *values):
    scope = {"scopeName": "PriorityClass", "operator": operator, "values": list(values)}
    return {"scopeSelector": {"matchExpressions": [scope]}}


@pytest.mark.parametrize(
    ("scope", "refused"),
    [
        ({"scopes": ["Terminating"]}, ["brief"]),
        ({"scopes": ["NotTerminating", "NotBestEffort"]}, ["far", "high"]),
        ({"scopes": ["BestEffort"]}, ["idle"]),
        ({"scopes": ["CrossNamespacePodAffinity"]}, ["far"]),
        (by_class("In", "system-node-critical"), ["high"]),
        (by_class("NotIn", "system-node-critical"), ["brief", "far", "idle"]),
        (by_class("Exists"), ["high"]),
    ],
)
def test_a_quota_holds_only_within_its_scopes(scope, refused):
    far = apart("x")
    far["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"][0]["namespaceSelector"] = {}
    pods = [
        pod("brief", activeDeadlineSeconds=9),
        pod("far", affinity=far),
        pod("high", priorityClassName="system-node-critical"),
        changed(pod("idle"), resources={}),
    ]
    answer = plan([*NODES, resource_quota({"pods": "0"}, **scope), *pods])[1]
    assert [name for name, _, _ in not_created(answer)] == refused


def test_what_the_status_counts_beyond_the_input_stays_used():
    stored = TWO_CPUS | {"metadata": {"name": "team", "uid": "q"}, "status": {"used": {"requests.cpu": "2"}}}
    given = [*NODES, stored, *dumped(deployment("old", 1), ["n1"]), deployment("web", 3)]
    assert plan(given)[1]["summary"]["placed"] == 0
    assert plan(given, "--scale", "deploy/old=0")[1]["summary"]["placed"] == 1
    assert plan([*given, resource_quota({"requests.cpu": "4"})])[1]["summary"]["placed"] == 2


@pytest.mark.parametrize(("unavailable", "stuck"), [(0, True), (1, False)])
def test_a_full_quota_stops_a_rollout_that_must_surge(unavailable, stuck):
    web = deployment("web", 2)
    update = with_spec(changed(web, image="new"), strategy={"rollingUpdate": {"maxUnavailable": unavailable}})
    code, answer = plan([*NODES, TWO_CPUS, *dumped(web, ["n1", "n2"]), update])
    assert (code, answer["rollouts"][0]["stuck"], answer["rollouts"][0]["outdated"]) == (stuck, stuck, 2 * stuck)


def test_a_daemon_set_makes_as_many_as_its_quota_allows():
    agent = deployment("agent", 1, "2") | {"kind": "DaemonSet"}
    del agent["spec"]["replicas"]
    answer = plan([*NODES, TWO_CPUS, agent])[1]
    assert (names(answer["placed"]), answer["summary"]["notCreated"]) == (["agent-n1"], 1)


def test_claims_are_held_to_quotas_and_limit_ranges():
    fast = storage_class("fast", "disk.example.com")
    db = with_spec(deployment("db", 3), volumeClaimTemplates=[claim("data", "fast", "5Gi")]) | {"kind": "StatefulSet"}
    quota = resource_quota({"fast.storageclass.storage.k8s.io/requests.storage": "12Gi"})
    ((_, count, reason),) = not_created(plan([*NODES, fast, quota, db])[1])
    assert (count, "used: fast.storageclass.storage.k8s.io/requests.storage=10Gi" in reason) == (1, True)
    assert "exceeded quota: team" in refusal([*NODES, fast, quota, claim("big", "fast", "13Gi")])
    bounds = limit_range("PersistentVolumeClaim", min={"storage": "1Gi"}, max={"storage": "4Gi"})
    assert "asks for at most 4Gi" in refusal([*NODES, fast, bounds, db])
    assert "asks for at least 1Gi" in refusal([*NODES, fast, bounds, claim("small", "fast", "1Mi")])


def test_no_command_counts_on_a_replacement_that_a_lowered_quota_refuses():
    given = [*NODES, resource_quota({"pods": "1"}), *dumped(deployment("web", 2), ["n1", "n2"])]
    code, drained = plan(given, "--drain", "n1")
    assert (code, drained["displaced"][0]["comesBack"], drained["summary"]["notCreated"]) == (1, False, 1)
    assert ask(given, "survive")["outages"][0]["workloads"][0]["message"].startswith("exceeded quota: team")
    given[0] = given[0] | {"spec": {"taints": [{"key": "old", "effect": "NoSchedule"}]}}
    assert ask(given, "rebalance")["moves"] == []
    assert len(ask(given[:2] + given[3:], "rebalance")["moves"]) == 1


def test_capacity_ends_at_the_quota():
    answer = ask([*NODES, TWO_CPUS, *dumped(deployment("web", 1), ["n1"])], "capacity", "deploy/web")
    assert (answer["fits"], answer["limitedBy"]) == (1, FULL)


def short(message):
    failure = {"type": "ReplicaFailure", "status": "True", "message": message}
    return dumped(deployment("web", 4), ["n1", "n2"], replicas=2, conditions=[failure])


def test_explain_says_why_a_workload_is_short():
    given = [*NODES, TWO_CPUS, *short("pods is forbidden: exceeded quota: team")]
    for name in [[], ["deploy/web"]]:
        done = berth("explain", *name, "-f", "-", given=given)
        assert (done.returncode, "2 pods of default/deployment/web" in done.stdout, FULL in done.stdout) == (1, 1, 1)
    assert plan([*given, resource_quota({"requests.cpu": "4"})])[0] == 0


@pytest.mark.parametrize("message", ['violates PodSecurity "restricted"', "pods is forbidden: exceeded quota: unseen"])
def test_a_refusal_that_berth_cannot_play_lasts_until_the_template_changes(message):
    assert not_created(plan([*NODES, *short(message)])[1]) == [("web", 2, message)]
    assert plan([*NODES, *short(message), changed(deployment("web", 4), image="mended")])[0] == 0


def test_a_limit_range_that_refuses_a_stored_template_is_no_bad_input():
    code, answer = plan([*NODES, limit_range(min={"cpu": "2"}), *short("minimum cpu usage per Container is 2")])
    assert (code, "LimitRange bounds asks for at least 2" in answer["notCreated"][0]["reason"]) == (1, True)


def test_an_error_names_the_default_that_caused_it():
    message = refusal([*NODES, limit_range(default={"cpu": "500m"}), deployment("web", 1)])
    assert "1 is above the limit of 500m; LimitRange bounds gives main its default limit of 500m" in message
    stated = changed(deployment("web", 1), resources={"requests": {"cpu": "2"}, "limits": {"cpu": "1"}})
    assert "LimitRange" not in refusal([*NODES, limit_range(default={"cpu": "500m"}), stated])


@pytest.mark.parametrize(
    ("resources", "cause"),
    [
        ({"limits": {"example.com/gpu": "500m"}}, "500m is not a whole number"),
        ({"requests": {"example.com/gpu": 1}}, "must be set to the request, 1"),
        ({"requests": {"example.com/gpu": 1}, "limits": {"example.com/gpu": 2}}, "must be set to the request, 1"),
        ({"requests": {"cpu": 1, "hugepages-2Mi": "2Mi"}}, "must be set to the request, 2Mi"),
    ],
)
def test_what_cannot_be_overcommitted_is_whole_and_has_its_limit(resources, cause):
    assert cause in refusal([*NODES, changed(pod("web"), resources=resources)])


def test_simulate_scales_no_further_than_the_quota(tmp_path):
    load = {"target": "deploy/web", "capacity": 9, "perUnit": {"cpu": "1"}, "load": [{"at": "0s", "value": 9}]}
    flags = ["--load", own_file(tmp_path, "Load", duration="10m", workloads=[load])]
    given = [*NODES, deployment("web", 1), autoscaler("web")]
    free, held = (ask(given + more, "simulate", *flags)["workloads"][0]["maxReplicas"] for more in ([], [TWO_CPUS]))
    assert (free > 2, held) == (True, 2)


def test_a_claim_that_grows_and_an_ephemeral_one_count():
    given = [*NODES, storage_class("fast", "disk.example.com"), resource_quota({"requests.storage": "12Gi"})]
    stored = claim("data", "fast", "10Gi") | {"metadata": {"name": "data", "uid": "data"}}
    assert plan([*given, stored, claim("data", "fast", "12Gi")])[0] == 0
    assert "requested: requests.storage=3Gi" in refusal([*given, stored, claim("data", "fast", "13Gi")])
    scratch = {"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": claim("", "fast", "5Gi")["spec"]}}}
    assert plan([*given, deployment("web", 3, volumes=[scratch])])[1]["summary"]["notCreated"] == 1


@pytest.mark.parametrize(
    ("kind", "applied"),
    [("deployments", deployment("new", 1)), ("replicasets", changed(deployment("web", 1), image="next"))],
)
def test_workloads_are_counted(kind, applied):
    given = [*NODES, *dumped(deployment("web", 1), ["n1"]), applied]
    assert plan([*given, resource_quota({f"count/{kind}.apps": "2"})])[0] == 0
    assert (
        f"limited: count/{kind}.apps=1"
        in not_created(plan([*given, resource_quota({f"count/{kind}.apps": "1"})])[1])[0][2]
    )


def test_a_later_limit_range_does_not_refuse_a_manifest_that_makes_no_pod():
    web = deployment("web", 1)
    given = [*NODES, limit_range(max={"cpu": "500m"}), *dumped(web, ["n1"])]
    done = berth("plan", "-f", "-", given=[*given, web])
    assert (done.returncode, "could not be replaced" in done.stderr) == (0, True)
    assert "LimitRange" in refusal([*given, deployment("pinned", 1, nodeName="n1")])


@pytest.mark.parametrize("name", ["big", "default/big", "pod/big"])
def test_explain_knows_a_bare_pod_that_was_refused(name):
    assert ask([*NODES, TWO_CPUS, pod("big", "3")], "explain", name)["notCreated"][0]["workload"] == "default/pod/big"
