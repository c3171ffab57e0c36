"""Custom resources make the pods that their operators would."""

import copy
import json

import jsonpatch
import pytest
import yaml
from control_plane import ROOT
from custom import (
    RACK,
    custom,
    job_set,
    leader_worker_set,
    racks,
    ray_spec,
    replicated_job,
    rollout,
    template,
)
from dumps import annotate, names, plan, refusal, with_spec
from objects import ZONE, autoscaler, berth, deployment, local_volume, node, own_file, storage_class, taint
from replay import ask, failed_fixes
from usage import usage

OTHERS = ["--config", ROOT / "examples" / "gangs" / "other-schedulers.yaml"]
ONE_CPU = {"requests": {"cpu": "1"}}
DISKS = annotate(storage_class("fast", "example.com/disks"), {"storageclass.kubernetes.io/is-default-class": "true"})
CLUSTER = [node("n1", "64", {ZONE: "a"}), DISKS]


def prometheus(**spec):
    return custom("monitoring.coreos.com/v1", "Prometheus", resources=ONE_CPU, **spec)


def postgres(**spec):
    return custom("postgresql.cnpg.io/v1", "Cluster", resources=ONE_CPU, storage={"size": "1Gi"}, **spec)


def kafka_pool(name, replicas, **spec):
    made = custom("kafka.strimzi.io/v1", "KafkaNodePool", name, replicas=replicas, **spec)
    made["metadata"]["labels"] = {"strimzi.io/cluster": "x"}
    return made


def volcano_job(**spec):
    tasks = [{"name": "ps", "replicas": 1, "template": template()}, {"replicas": 2, "template": template()}]
    return custom("batch.volcano.sh/v1alpha1", "Job", tasks=tasks, **spec)


def pytorch_job(**spec):
    pods = template(container="pytorch")
    roles = {"Master": {"template": pods}, "Worker": {"replicas": 2, "template": pods}}
    return custom("kubeflow.org/v1", "PyTorchJob", pytorchReplicaSpecs=roles, **spec)


def knative(**annotations):
    scale = {f"autoscaling.knative.dev/{key.replace('_', '-')}": value for key, value in annotations.items()}
    body = {"containerConcurrency": 5, "containers": [{"image": "example.com/x:1", "resources": ONE_CPU}]}
    return custom("serving.knative.dev/v1", "Service", template={"metadata": {"annotations": scale}, "spec": body})


ELASTIC = custom(
    "elasticsearch.k8s.elastic.co/v1",
    "Elasticsearch",
    version="9.0.0",
    nodeSets=[{"name": "hot", "count": 2}, {"name": "cold", "count": 1, "podTemplate": template("1", "elasticsearch")}],
)
KAFKA = custom("kafka.strimzi.io/v1", "Kafka", kafka={"resources": ONE_CPU}, entityOperator={"topicOperator": {}})
RAY_WORKERS = ["x-head", "x-small-worker-0", "x-small-worker-1"]

# The objects, their pods, and the thousandths of a CPU that those request together.
KINDS = {
    "Rollout": ([rollout(2, {"canary": {}})], ["x-0", "x-1"], 2000),
    "LeaderWorkerSet": ([leader_worker_set(2, 3)], ["x-0", "x-0-1", "x-0-2", "x-1", "x-1-1", "x-1-2"], 6000),
    "JobSet": (
        [job_set(replicated_job("a", 1, 1), replicated_job("b", 2, 2))],
        ["x-a-0-0", "x-b-0-0", "x-b-0-1", "x-b-1-0", "x-b-1-1"],
        5000,
    ),
    "RayCluster": (
        [custom("ray.io/v1", "RayCluster", enableInTreeAutoscaling=True, **ray_spec(replicas=0, minReplicas=2))],
        RAY_WORKERS,
        3500,
    ),
    "RayJob": ([custom("ray.io/v1", "RayJob", rayClusterSpec=ray_spec(replicas=2))], ["x-0", *RAY_WORKERS], 3500),
    "RayService": (
        [custom("ray.io/v1", "RayService", rayClusterConfig=ray_spec(replicas=9, maxReplicas=2))],
        RAY_WORKERS,
        3000,
    ),
    "Volcano": ([volcano_job()], ["x-default1-0", "x-default1-1", "x-ps-0"], 3000),
    "PyTorchJob": ([pytorch_job()], ["x-master-0", "x-worker-0", "x-worker-1"], 3000),
    "Prometheus": (
        [prometheus(replicas=2, shards=2)],
        ["prometheus-x-0", "prometheus-x-1", "prometheus-x-shard-1-0", "prometheus-x-shard-1-1"],
        4040,
    ),
    "Alertmanager": ([custom("monitoring.coreos.com/v1", "Alertmanager")], ["alertmanager-x-0"], 10),
    "CloudNativePG": ([postgres(instances=3)], ["x-1", "x-2", "x-3"], 3000),
    "Strimzi": ([kafka_pool("all", 2), KAFKA], ["x-all-0", "x-all-1", "x-entity-operator-0"], 2000),
    "ECK": ([ELASTIC], ["x-es-cold-0", "x-es-hot-0", "x-es-hot-1"], 1200),
    "Knative": ([knative(min_scale="2")], ["x-0", "x-1"], 2050),
}


def stored(item, pods, labels, owner=None):
    """The resource as a dump has it, with its pods on n1. `pods` has the spec of each, by name."""
    owner = owner or {"apiVersion": item["apiVersion"], "kind": item["kind"], "name": "x"}
    metadata = {"labels": labels, "ownerReferences": [owner | {"controller": True}]}
    return [item | {"metadata": {"name": "x", "uid": "x"}}] + [
        {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": metadata | {"name": name, "uid": name},
            "spec": {"nodeName": "n1"} | spec,
        }
        for name, spec in pods.items()
    ]


def running_rollout(item):
    pods = {f"x-old-{i}": item["spec"]["template"]["spec"] for i in range(item["spec"]["replicas"])}
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "x-old"}
    return stored(item, pods, {"app": "x", "rollouts-pod-template-hash": "old"}, owner)


def with_new_image(item):
    return json.loads(json.dumps(item).replace("main:1", "main:2"))


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_makes_its_pods_with_what_its_operator_adds(kind):
    given, pods, millis = KINDS[kind]
    code, answer = plan([node("n1", f"{millis}m"), DISKS, *given], *OTHERS)
    assert (code, names(answer["placed"])) == (0, pods)
    assert plan([node("n1", f"{millis - 1}m"), DISKS, *given], *OTHERS)[1]["pending"]


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"Volcano"}))
def test_a_fix_patches_the_custom_resource_and_places_its_pods(kind):
    objects = json.loads(json.dumps([node("n1", "64", taints=[taint("team=a")]), DISKS, *KINDS[kind][0]]))
    for case in ask(objects, "explain", *OTHERS)["pending"]:
        patches = [fix for fix in case["fixes"] if "patch" in fix]
        has_no_template = (kind, case["pod"]) in [("RayJob", "default/x-0"), ("Strimzi", "default/x-all-0")]
        assert bool(patches) != has_no_template
        assert not failed_fixes(objects, case | {"fixes": patches}, *OTHERS)


@pytest.mark.parametrize(
    ("strategy", "peak"),
    [
        ({"blueGreen": {"activeService": "x"}}, 8),
        ({"canary": {"maxSurge": 1, "maxUnavailable": 0}}, 5),
        ({"canary": {"trafficRouting": {"nginx": {}}, "steps": [{"setWeight": 25}, {"pause": {}}]}}, 8),
        (
            {
                "canary": {
                    "trafficRouting": {"nginx": {}},
                    "dynamicStableScale": True,
                    "steps": [{"setWeight": 50}],
                }
            },
            6,
        ),
    ],
)
def test_a_rollout_needs_room_for_its_peak(strategy, peak):
    before = rollout(4, strategy)
    given = [*running_rollout(before), with_new_image(before)]
    code, answer = plan([node("n1", str(peak)), *given])
    assert (code, len(answer["placed"]), len(answer["deleted"])) == (0, 4, 4)
    assert plan([node("n1", str(peak - 1)), *given])[0] == 1


def test_a_rollout_that_is_applied_unchanged_makes_no_pod():
    item = rollout(4, {"blueGreen": {"activeService": "x"}})
    code, answer = plan([node("n1"), *running_rollout(item), item])
    assert (code, answer["placed"]) == (0, [])


def running_groups(item, *nodes_by_group):
    """A LeaderWorkerSet as a dump has it, with a StatefulSet for the leaders and one for each group's workers."""
    prefix, spec = "leaderworkerset.sigs.k8s.io/", item["spec"]["leaderWorkerTemplate"]["workerTemplate"]["spec"]
    objects = stored(item, {}, {})
    sets = {"x": {prefix + "worker-index": "0"}}
    for group, nodes in enumerate(nodes_by_group):
        sets[f"x-{group}"] = {prefix + "group-key": f"key{group}"}
        for index, where in enumerate(nodes):
            labels = sets[f"x-{group}"] | {prefix + "name": "x", prefix + "worker-index": str(index)}
            owner = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": f"x-{group}" if index else "x"}
            name = f"x-{group}-{index}" if index else f"x-{group}"
            objects += stored(item, {name: spec | {"nodeName": where}}, labels, owner)[1:]
    for name, own in sets.items():
        labels = own | {prefix + "name": "x"}
        body = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}}
        owner = {"apiVersion": item["apiVersion"], "kind": item["kind"], "name": "x", "controller": True}
        metadata = {"name": name, "uid": name, "ownerReferences": [owner]}
        objects.append(custom("apps/v1", "StatefulSet", **body) | {"metadata": metadata})
    return objects


def test_a_leader_worker_set_that_runs_is_rolled_and_scaled_under_its_own_names():
    item = leader_worker_set(2, 2)
    given = [*CLUSTER, *running_groups(item, ["n1", "n1"], ["n1", "n1"])]
    assert names(plan([*given, with_new_image(item)])[1]["placed"]) == ["x-0", "x-0-1", "x-1", "x-1-1"]
    assert names(plan(given, "--scale", "lws/x=3")[1]["placed"]) == ["x-2", "x-2-1"]


def test_a_name_that_two_stateful_sets_want_is_no_endless_search():
    sets = [deployment(name, 0) | {"kind": "StatefulSet"} for name in ("web", "web-0")]
    assert names(plan([*CLUSTER, *sets, deployment("web", 1)])[1]["placed"]) == ["web-0-x1"]


@pytest.mark.parametrize(("groups", "code"), [(["ab", "cd"], 0), (["ab", "bc"], 1)])
def test_survive_counts_a_group_as_lost_with_any_of_its_pods(groups, code):
    given = [*map(node, "abcd"), *running_groups(leader_worker_set(2, 2), *groups)]
    assert berth("survive", "-f", "-", given=given).returncode == code


def test_a_change_to_the_workers_of_a_ray_service_needs_a_second_head_too():
    item = custom("ray.io/v1", "RayService", rayClusterConfig=ray_spec(replicas=1))
    given = stored(item, {}, {})
    for kind, group in [("head", "headgroup"), ("worker", "small")]:
        labels = {"ray.io/cluster": "x-abcde", "ray.io/node-type": kind, "ray.io/group": group}
        given += stored(item, {kind: template()["spec"]}, labels)[1:]
    given.append(with_spec(item, rayClusterConfig=ray_spec(replicas=1, template=with_new_image(template()))))
    assert [plan([node("n1", cpu), *given])[0] for cpu in "34"] == [1, 0]


def test_a_rollout_takes_the_template_of_its_workload_ref():
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    item = custom("argoproj.io/v1alpha1", "Rollout", replicas=3, workloadRef=reference, strategy={"canary": {}})
    code, answer = plan([node("n1"), deployment("web", 0, "2"), item])
    assert (code, len(answer["placed"]), len(answer["pending"])) == (1, 2, 1)
    code, answer = plan([node("n1"), item])
    assert (code, "Deployment web" in answer["notJudged"][0]["reason"]) == (1, True)


@pytest.mark.parametrize("flags", [[], OTHERS])
def test_each_exclusive_group_gets_a_domain_of_its_own(flags):
    item = annotate(leader_worker_set(3, 2), {"leaderworkerset.sigs.k8s.io/exclusive-topology": RACK})
    _, answer = plan([*racks(a=[4, 4], b=[4, 4]), item], *flags)
    groups = {(entry["pod"].split("-")[1], entry["node"][0]) for entry in answer["placed"]}
    assert (len(answer["placed"]), len(groups), {rack for _, rack in groups}) == (4, 2, {"a", "b"})


def test_a_job_that_depends_on_the_end_of_another_has_its_room():
    def fits(status):
        second = replicated_job("b", 1, 4, dependsOn=[{"name": "a", "status": status}])
        return plan([node("n1"), job_set(replicated_job("a", 1, 4), second)])[0] == 0

    assert (fits("Complete"), fits("Ready")) == (True, False)


def test_a_volcano_job_is_one_gang_and_needs_a_profile():
    assert plan([node("n1", "2"), volcano_job()], *OTHERS)[1]["placed"] == []
    assert len(plan([node("n1", "2"), volcano_job(minAvailable=2)], *OTHERS)[1]["placed"]) == 2
    by_task = volcano_job()
    by_task["spec"]["tasks"][0]["template"] = template("9")
    by_task["spec"]["tasks"][1]["minAvailable"] = 1
    assert plan([node("n1"), by_task], *OTHERS)[1]["placed"] == []
    code, answer = plan([node("n1"), volcano_job()])
    assert (code, answer["placed"], "volcano" in answer["notJudged"][0]["reason"]) == (1, [], True)


def test_the_claims_and_the_anti_affinity_of_a_database_count():
    apart = postgres(instances=2, affinity={"podAntiAffinityType": "required"})
    assert names(plan([*CLUSTER, apart])[1]["pending"]) == ["x-2"]
    disks = [storage_class("local"), local_volume("disk", "n1", "1Gi")]
    local = with_spec(postgres(instances=2), storage={"size": "1Gi", "storageClass": "local"})
    assert names(plan([node("n1"), *disks, local])[1]["pending"]) == ["x-2"]


def test_new_pods_get_the_containers_that_the_running_ones_show():
    item = prometheus(replicas=1)
    containers = [
        {"name": "prometheus", "resources": ONE_CPU},
        {"name": "config-reloader", "resources": {"requests": {"cpu": "500m"}}},
    ]
    owner = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "prometheus-x"}
    labels = {"app.kubernetes.io/name": "prometheus", "prometheus": "x"}
    given = [*stored(item, {"prometheus-x-0": {"containers": containers}}, labels, owner), with_spec(item, replicas=2)]
    assert names(plan([node("n1", "3"), *given])[1]["placed"]) == ["prometheus-x-1"]
    assert names(plan([node("n1", "2999m"), *given])[1]["pending"]) == ["prometheus-x-1"]


def test_capacity_and_scale_count_whole_groups():
    given = [node("n1", "11"), leader_worker_set(1, 3)]
    assert ask(given, "capacity", "lws/x")["fits"] == 2
    code, answer = plan(given, "--scale", "lws/x=4")
    assert (code, len(answer["placed"]), len(answer["pending"])) == (1, 11, 1)


def test_scale_leaves_the_head_of_a_ray_cluster():
    given = [*CLUSTER, custom("ray.io/v1", "RayCluster", **ray_spec(replicas=1))]
    assert names(plan(given, "--scale", "raycluster/x=2")[1]["placed"]) == RAY_WORKERS
    assert names(plan(given, "--scale", "raycluster/x:small=2")[1]["placed"]) == RAY_WORKERS


def test_the_bounds_of_an_autoscaler_and_of_keda_hold():
    item = rollout(1, {"canary": {}})
    del item["spec"]["replicas"]
    scaler = autoscaler("x", least=3)
    target = scaler["spec"]["scaleTargetRef"] = {"apiVersion": item["apiVersion"], "kind": "Rollout", "name": "x"}
    keda = custom("keda.sh/v1alpha1", "ScaledObject", scaleTargetRef=target, minReplicaCount=2, triggers=[])
    assert [len(plan([*CLUSTER, item, one])[1]["placed"]) for one in (scaler, keda)] == [3, 2]
    web = deployment("web", 1)
    del web["spec"]["replicas"]
    assert len(plan([*CLUSTER, web, with_spec(keda, scaleTargetRef={"name": "web"})])[1]["placed"]) == 2


def test_lint_names_the_custom_resource():
    findings = ask([*CLUSTER, rollout(2, {"canary": {}}, nodeSelector={"disk": "ssd"})], "lint")["findings"]
    assert findings
    assert {finding["object"] for finding in findings} == {"default/rollout/x"}


def test_rebalance_moves_a_rollouts_pods_and_not_a_ray_clusters():
    nodes = [node("n1", taints=[taint("leave")]), node("n2")]
    assert len(ask([*nodes, *running_rollout(rollout(2, {"canary": {}}))], "rebalance")["moves"]) == 2
    labels = {"ray.io/cluster": "x", "ray.io/node-type": "worker", "ray.io/group": "small"}
    pods = dict.fromkeys("ab", template()["spec"])
    ray = stored(custom("ray.io/v1", "RayCluster", **ray_spec(replicas=2)), pods, labels)
    assert "would restart or lose work" in berth("rebalance", "-f", "-", given=[*nodes, *ray]).stdout


@pytest.mark.parametrize(
    ("item", "field"),
    [
        (leader_worker_set("two", 2), "spec.replicas"),
        (leader_worker_set(1, 0), "spec.leaderWorkerTemplate.size"),
        (leader_worker_set(1, 2, "much"), "workerTemplate.spec.containers[0].resources.requests"),
        (leader_worker_set(1, 2, nodeSelecter={}), "workerTemplate.spec.nodeSelecter"),
        (with_spec(leader_worker_set(1, 2), replica=3), "spec.replica"),
        (rollout(1, {"canary": {"maxSurge": 0, "maxUnavailable": 0}}), "spec.strategy.canary.maxSurge"),
        (rollout(1, {"blueGreen": {"activeServise": "x"}}), "spec.strategy.blueGreen.activeServise"),
        (job_set(replicated_job("a", -1, 1)), "spec.replicatedJobs[0].replicas"),
        (custom("ray.io/v1", "RayCluster", **ray_spec(minReplicas=2, maxReplicas=1)), "[0].minReplicas"),
        (volcano_job(minAvailable=4), "spec.minAvailable"),
        (prometheus(tolerations={"key": "a"}), "spec.tolerations"),
        (postgres(instance=3), "spec.instance"),
        (knative(min_scale="many"), "min-scale"),
    ],
)
def test_a_malformed_resource_gives_its_file_line_and_field(tmp_path, item, field):
    (tmp_path / "x.yaml").write_text(text := yaml.safe_dump(item))
    message = refusal(CLUSTER, "-f", tmp_path / "x.yaml")
    line = int(message.split("x.yaml:")[1].split(":")[0])
    assert field in message
    assert field.split(".")[-1] in "".join(text.splitlines()[max(0, line - 2) : line]), message


@pytest.mark.parametrize(
    "item",
    [
        with_spec(leader_worker_set(1, 1), placementPolicy={}),
        rollout(1, {"canary": {"steps": [{"experiment": {"templates": []}}]}}),
        with_spec(job_set(replicated_job("a", 1, 1)), suspend=True),
        prometheus(paused=True),
        prometheus(hostNetwork=True),
        kafka_pool("all", 1),
        kafka_pool("all", 1) | {"metadata": {"name": "all"}},
        rollout(1, {}),
    ],
)
def test_what_berth_does_not_play_is_not_judged(item):
    code, answer = plan([*CLUSTER, item])
    assert (code, len(answer["notJudged"])) == (1, 1)


def test_a_resource_past_the_limit_of_pods_is_refused():
    assert "pods" in refusal([*CLUSTER, leader_worker_set(2_000_000_000, 2_000_000_000)])


CACHE = {
    "apiVersion": "example.com/v1",
    "kind": "Cache",
    "parts": [{"replicas": "/spec/size", "labels": {"cache": "{/metadata/name}"}, "template": "/spec/pods"}],
}


def test_a_kind_of_the_users_own_is_judged_and_kept_in_a_snapshot(tmp_path):
    given = [node("n1"), custom("example.com/v1", "Cache", size=5, pods=template())]
    assert plan(given)[1]["notJudged"][0]["kind"] == "Cache.example.com"
    flags = ["--workload-kinds", own_file(tmp_path, "WorkloadKinds", kinds=[CACHE])]
    saved = berth("snapshot", "-f", "-", *flags, given=given).stdout
    for objects in (given, saved):
        assert names(ask(objects, "plan", *flags)["pending"]) == ["x-4"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"replica": "/spec/size"}, "replica"),
        ({"labels": {}}, "labels: is required"),
        ({"podName": "cache"}, "needs {replica}"),
        ({"like": "Pod"}, "like"),
        ({"template": "spec.pods"}, "with slashes and not dots"),
        ({"replicas": "/spec/count"}, "spec.count: is required"),
    ],
)
def test_a_wrong_description_names_its_field(tmp_path, change, words):
    wrong = copy.deepcopy(CACHE)
    wrong["parts"][0] |= change
    given = [*CLUSTER, custom("example.com/v1", "Cache", size=5, pods=template())]
    assert words in refusal(given, "--workload-kinds", own_file(tmp_path, "WorkloadKinds", kinds=[wrong]))


@pytest.mark.parametrize("kind", ["Rollout", "LeaderWorkerSet"])
def test_recommend_gives_one_patch_to_the_custom_resource(tmp_path, kind):
    item = rollout(1, {"canary": {}}) if kind == "Rollout" else leader_worker_set(1, 2)
    objects = running_rollout(item) if kind == "Rollout" else running_groups(item, ["n1", "n1"])
    history = usage(tmp_path / "cpu.json", [0.1] * 200, objects[1]["metadata"]["name"])
    (advice,) = ask([*CLUSTER, *objects], "recommend", "--cpu-usage", history)["workloads"]
    patched = jsonpatch.apply_patch(item, advice["patch"])
    assert f"patch {kind.lower()}/x" in advice["command"]
    assert plan([node("n1", "500m"), patched])[0] == 0
