"""Kueue's admission."""

import pytest
from custom import RACK, job_set, kueue, leader_worker_set, queue, racks, replicated_job
from dumps import annotate, dumped, job, plan, refusal, with_spec
from objects import HOST, berth, deployment, node, pod, taint
from replay import ask

QUEUE_NAME = "kueue.x-k8s.io/queue-name"
IN_ONE_RACK = {"kueue.x-k8s.io/podset-required-topology": RACK}
CLUSTER = [node("n1", "64"), kueue("ResourceFlavor", "any")]
HIGH = {
    "apiVersion": "kueue.x-k8s.io/v1beta2",
    "kind": "WorkloadPriorityClass",
    "metadata": {"name": "high"},
    "value": 9,
}


def in_queue(item, name):
    return item | {"metadata": item["metadata"] | {"labels": {QUEUE_NAME: name}}}


def queued(name, pods, queue_name="a", urgent=False, annotations=None, **spec):
    """A Job whose pods have one CPU each."""
    made = in_queue(with_spec(job(deployment(name, 0, **spec)), parallelism=pods, suspend=True), queue_name)
    made["metadata"]["labels"] |= {"kueue.x-k8s.io/priority-class": "high"} if urgent else {}
    made["spec"]["template"]["metadata"]["annotations"] = annotations or {}
    return made


def admitted(name, pods, queue_name, minute=0):
    """The same as a dump has it, running on n1, with its Workload."""
    made = with_spec(queued(name, pods, queue_name), suspend=False)
    pod_set = {"name": "main", "count": pods}
    workload = kueue(
        "Workload", f"job-{name}", queueName=queue_name, podSets=[pod_set | {"template": made["spec"]["template"]}]
    )
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": name, "controller": True}
    workload["metadata"] |= {"uid": f"job-{name}", "ownerReferences": [owner]}
    assignment = pod_set | {"flavors": {"cpu": "any"}, "resourceUsage": {"cpu": str(pods)}}
    reserved = {"type": "QuotaReserved", "status": "True", "lastTransitionTime": f"2026-01-01T00:{minute:02}:00Z"}
    workload["status"] = {
        "admission": {"clusterQueue": queue_name, "podSetAssignments": [assignment]},
        "conditions": [reserved],
    }
    stored, *running = dumped(made, ["n1"] * pods)
    return [in_queue(stored, queue_name), *running, workload]


def jobs(entries, key="pod"):
    return sorted({entry[key].split("/")[-1].split("-")[0] for entry in entries})


def started(*objects):
    return jobs(plan([*CLUSTER, HIGH, *objects])[1]["placed"])


def reason(*objects):
    code, answer = plan([*CLUSTER, *objects])
    assert (code, answer["placed"]) == (1, [])
    return answer["pending"][0]["message"]


def test_a_job_is_admitted_whole_or_not_at_all():
    assert plan([*CLUSTER, *queue("a", {"any": 4}), queued("x", 4)])[0] == 0
    assert "can never give more than 4 cpu, and they need 5" in reason(*queue("a", {"any": 4}), queued("x", 5))
    assert "has 1 cpu unused, and they need 2" in reason(
        *queue("a", {"any": 4}), *admitted("old", 3, "a"), queued("x", 2)
    )


def test_quota_is_no_promise_of_room():
    given = [node("n1", "2"), kueue("ResourceFlavor", "any"), *queue("a", {"any": 4}), queued("x", 3)]
    text = berth("explain", "-f", "-", given=given).stdout
    assert "Kueue admits it to the ClusterQueue a" in text
    assert "Insufficient cpu" in text


@pytest.mark.parametrize(("strategy", "expected"), [("BestEffortFIFO", ["first", "small"]), ("StrictFIFO", ["first"])])
def test_a_small_job_passes_a_blocked_one_unless_the_queue_is_strict(strategy, expected):
    waiting = [queued("first", 2), queued("large", 3), queued("small", 1)]
    assert started(*queue("a", {"any": 4}, queueingStrategy=strategy), *waiting) == expected


def test_priority_goes_before_age():
    assert started(*queue("a", {"any": 4}), queued("early", 3), queued("late", 3, urgent=True)) == ["late"]


def test_flavors_are_tried_in_order_and_give_their_labels_and_tolerations():
    spot = taint("spot=yes")
    given = [
        node("own", "8", {"pool": "own"}),
        node("spot", "8", {"pool": "spot"}, taints=[spot]),
        kueue("ResourceFlavor", "own", nodeLabels={"pool": "own"}),
        kueue("ResourceFlavor", "spot", nodeLabels={"pool": "spot"}, tolerations=[spot]),
        *queue("a", {"own": 2, "spot": 8}),
        queued("picky", 1, nodeSelector={"pool": "spot"}),
        queued("first", 2),
        queued("second", 1),
    ]
    where = {(jobs([entry])[0], entry["node"]) for entry in plan(given)[1]["placed"]}
    assert where == {("picky", "spot"), ("first", "own"), ("second", "spot")}


@pytest.mark.parametrize(
    ("own", "other", "most"),
    [({}, {}, 10), ({"borrowingLimit": 1}, {}, 5), ({}, {"lendingLimit": 2}, 6)],
)
def test_a_queue_borrows_within_both_limits(own, other, most):
    queues = [
        *queue("a", {"any": {"nominalQuota": 4} | own}, cohortName="all"),
        *queue("b", {"any": {"nominalQuota": 6} | other}, cohortName="all"),
    ]
    assert [started(*queues, queued("x", pods)) for pods in (most, most + 1)] == [["x"], []]


def test_a_queue_borrows_through_a_hierarchy_of_cohorts():
    tree = [kueue("Cohort", name, parentName="root") for name in ("left", "right")]
    queues = [*queue("a", {"any": 1}, cohortName="left"), *queue("b", {"any": 3}, cohortName="right")]
    assert (started(*tree, *queues, queued("x", 4)), started(*queues, queued("x", 4))) == (["x"], [])
    assert "circle" in refusal([*CLUSTER, *tree, kueue("Cohort", "root", parentName="left")])


def test_a_job_preempts_the_latest_of_lower_priority_and_no_more():
    queues = queue("a", {"any": 4}, preemption={"withinClusterQueue": "LowerPriority"})
    running = [*admitted("early", 2, "a", 1), *admitted("late", 2, "a", 2)]
    code, answer = plan([*CLUSTER, HIGH, *queues, *running, queued("x", 2, urgent=True)])
    assert (code, jobs(answer["placed"]), jobs(answer["notCreated"], "workload")) == (1, ["x"], ["late"])
    assert started(*queues, *running, queued("x", 2)) == []
    assert started(*queue("a", {"any": 4}), *running, queued("x", 2, urgent=True)) == []


def test_a_queue_reclaims_only_what_was_borrowed():
    queues = [
        *queue("a", {"any": 4}, cohortName="all", preemption={"reclaimWithinCohort": "Any"}),
        *queue("b", {"any": 2}, cohortName="all"),
    ]
    running = [*admitted("own", 2, "b", 1), *admitted("borrowed", 3, "b", 2)]
    _, answer = plan([*CLUSTER, *queues, *running, queued("x", 4)])
    assert (jobs(answer["placed"]), jobs(answer["notCreated"], "workload")) == (["x"], ["borrowed"])
    assert started(*queues, *running, queued("x", 5)) == []


@pytest.mark.parametrize(
    ("objects", "words"),
    [
        ([*queue("alpha", {"any": 4}), queued("x", 1, "alpah")], "has no LocalQueue alpah"),
        ([*queue("a", {"gone": 4}), queued("x", 1)], "its ResourceFlavor gone is not in the input"),
        ([*queue("a", {"any": 4}, stopPolicy="Hold"), queued("x", 1)], "stopPolicy"),
        ([*queue("a", {"any": 4}, namespaceSelector=None), queued("x", 1)], "does not select the namespace"),
        ([*queue("a", {"any": 4}), queued("x", 1, urgent=True)], "WorkloadPriorityClass high is not in the input"),
    ],
)
def test_a_job_that_can_never_be_admitted_is_told_why(objects, words):
    assert words in reason(*objects)


@pytest.mark.parametrize(
    "queues", [[], queue("a", {"any": 4}, admissionChecksStrategy={"admissionChecks": [{"name": "c"}]})]
)
def test_a_job_whose_admission_cannot_be_told_is_not_judged(queues):
    code, answer = plan([*CLUSTER, *queues, queued("x", 1)])
    assert (code, [entry["object"] for entry in answer["notJudged"]]) == (1, ["default/job/x"])


def test_a_deployment_is_admitted_by_pod_and_a_leader_worker_set_by_group():
    def placed(item):
        return len(plan([*CLUSTER, *queue("a", {"any": 5}), in_queue(item, "a")])[1]["placed"])

    assert (placed(deployment("web", 9)), placed(leader_worker_set(3, 2))) == (5, 4)


def test_the_queue_named_default_takes_a_job_with_no_label():
    assert started(*queue("default", {"any": 1}), with_spec(job(deployment("x", 0)), parallelism=2)) == []


def test_capacity_stops_at_the_quota():
    answer = ask([*CLUSTER, *queue("a", {"any": 5}), in_queue(deployment("web", 2), "a")], "capacity", "deploy/web")
    assert (answer["fits"], "ClusterQueue a" in answer["message"]) == (3, True)


def test_a_pod_set_takes_the_tightest_rack_or_is_told_that_none_has_room():
    cluster = [
        *racks(a=[4, 4], b=[2, 2], c=[3]),
        kueue("Topology", "racks", levels=[{"nodeLabel": RACK}, {"nodeLabel": HOST}]),
        kueue("ResourceFlavor", "any", topologyName="racks"),
        *queue("a", {"any": 64}),
    ]

    def answer(pods, strength):
        return plan([*cluster, queued("x", pods, annotations={f"kueue.x-k8s.io/podset-{strength}-topology": RACK})])[1]

    assert {entry["node"][0] for entry in answer(4, "required")["placed"]} == {"b"}
    assert "but no rack has room for 9 pods; the most is 8" in answer(9, "required")["pending"][0]["message"]
    assert len(answer(9, "preferred")["placed"]) == 9


def test_a_malformed_queue_names_its_field():
    assert "nominalQuota" in refusal([*CLUSTER, *queue("a", {"any": "plenty"})])
    both = {f"kueue.x-k8s.io/podset-{strength}-topology": RACK for strength in ("required", "preferred")}
    assert "cannot be set together" in refusal([*CLUSTER, queued("x", 1, annotations=both)])


@pytest.mark.parametrize("flags", [["--drain", "n1"], ["--remove-node", "n1"], ["--scale", "job/old=5"]])
def test_a_job_that_runs_keeps_its_quota(flags):
    given = [*CLUSTER, node("n2", "64"), *queue("a", {"any": 4}), *admitted("old", 4, "a"), queued("x", 4)]
    code, answer = plan(given, *flags)
    assert (code, "x" in jobs(answer["pending"])) == (1, True)


def test_a_dump_without_its_workloads_is_no_ground_for_admission():
    code, answer = plan([*CLUSTER, *queue("a", {"any": 4}), *admitted("old", 4, "a")[:-1], queued("x", 4)])
    assert (code, "no Workload" in answer["notJudged"][0]["reason"]) == (1, True)


def test_a_job_in_a_queue_that_has_lost_its_flavor_gets_no_more():
    old, _ = queue("a", {"gone": 4})
    given = [*CLUSTER, old, queue("b", {"any": 4})[0], kueue("LocalQueue", "a", clusterQueue="b")]
    _, answer = plan([*given, *admitted("old", 1, "a")], "--scale", "job/old=2")
    assert "is inactive" in answer["pending"][0]["message"]


def test_the_default_queue_counts_all_the_jobs_of_a_job_set_at_once():
    second = replicated_job("b", 1, 3, dependsOn=[{"name": "a", "status": "Complete"}])
    assert "they need 6" in reason(*queue("default", {"any": 4}), job_set(replicated_job("a", 1, 3), second))


def test_a_pod_group_waits_for_all_its_pods():
    labels = {QUEUE_NAME: "a", "kueue.x-k8s.io/pod-group-name": "g"}
    pods = [annotate(pod(f"g-{i}", labels=labels), {"kueue.x-k8s.io/pod-group-total-count": "3"}) for i in range(3)]
    assert "has 2 of 3 pods" in reason(*queue("a", {"any": 4}), *pods[:2])
    assert started(*queue("a", {"any": 4}), *pods) == ["g"]


def test_capacity_is_not_judged_without_a_pod_that_shows_the_flavor():
    given = [*CLUSTER, *queue("a", {"any": 4}), in_queue(deployment("web", 0), "a")]
    assert ask(given, "capacity", "deploy/web")["notJudged"]


def with_topology(*levels):
    topology = kueue("Topology", "racks", levels=[{"nodeLabel": level} for level in levels])
    return [topology, kueue("ResourceFlavor", "any", topologyName="racks"), *queue("a", {"any": 64})]


def test_a_domain_is_told_by_all_the_levels_above_it():
    nodes = [node(block, "2", {"block": block, RACK: "r1"}) for block in "ab"] + [node("bare", "9", {RACK: "r2"})]
    given = [*nodes, *with_topology("block", RACK, HOST)]
    assert plan([*given, queued("x", 2, annotations=IN_ONE_RACK)])[0] == 0
    assert plan([*given, queued("x", 3, annotations=IN_ONE_RACK)])[1]["placed"] == []
    assert plan([*given, queued("x", 5)])[1]["placed"] == []


def test_a_leader_with_the_workers_template_is_in_their_rack_and_flavor():
    item = in_queue(leader_worker_set(1, 3), "a")
    flavors = [kueue("ResourceFlavor", "other"), *queue("a", {"any": 2, "other": 2})]
    assert "they need 3" in reason(*flavors, item)
    item["spec"]["leaderWorkerTemplate"]["workerTemplate"]["metadata"] = {"annotations": IN_ONE_RACK}
    assert plan([*racks(a=[2], b=[2]), *with_topology(RACK, HOST), item])[1]["placed"] == []


def test_a_copy_is_not_pinned_to_the_node_of_its_original():
    given = [*racks(a=[2, 2], b=[2]), *with_topology(RACK, HOST), in_queue(deployment("web", 1), "a")]
    assert ask(given, "capacity", "deploy/web")["fits"] == 5
