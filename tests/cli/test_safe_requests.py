"""The requests that recommend clamps or withholds, and the reasons that it gives."""

import copy
import json

import pytest
from dumps import limit_range, resource_quota
from objects import autoscaler, berth, deployment, node, running
from usage import usage

GIB, MIB = 2**30, 2**20


def web(sidecar=None, **resources):
    """A dump with one pod."""
    made = deployment("web", 1)
    spec = made["spec"]["template"]["spec"]
    spec["containers"][0]["resources"] = resources
    if sidecar:
        spec["initContainers"] = [{"name": "proxy", "image": "p", "restartPolicy": "Always", "resources": sidecar}]
    return copy.deepcopy(running(made, ["n1"]))


@pytest.fixture
def advise(tmp_path):
    """The advice for one workload, which must be the same from a snapshot, and have its reasons in the table."""

    def run(given, cpu=None, memory=None, **labels):
        flags = []
        for resource, values in [("cpu", cpu), ("memory", memory)]:
            if values is not None:
                series = values if isinstance(values, list) else [values] * 96
                flags += [f"--{resource}-usage", usage(tmp_path / resource, series, **labels)]
        given = [node("n1", "16"), *given]
        done = berth("recommend", "-f", "-", "-o", "json", *flags, given=given)
        assert done.returncode == 0, done.stderr
        saved = berth("snapshot", "-f", "-", given=given).stdout
        assert berth("recommend", "-f", "-", "-o", "json", *flags, given=saved).stdout == done.stdout
        (workload,) = json.loads(done.stdout)["workloads"]
        table = berth("recommend", "-f", "-", *flags, given=given).stdout
        assert [note for note in workload["notes"] if note not in table] == []
        return workload

    return run


def patched(workload, key="containers"):
    return workload["patch"] and workload["patch"]["spec"]["template"]["spec"][key][0]["resources"]


def reasons(workload, resource):
    return " ".join(workload["containers"][0][resource]["reasons"])


def killed(name, state):
    return [{"name": name, state: {"terminated": {"reason": "OOMKilled", "message": "s3cret"}}}]


@pytest.mark.parametrize(("state", "phase"), [("lastState", "Running"), ("state", "Running"), ("state", "Failed")])
def test_memory_is_raised_after_an_oom_kill(advise, state, phase):
    given = web(requests={"memory": "1Gi"}, limits={"memory": "2Gi"})
    given[1]["status"] = {"phase": phase, "containerStatuses": killed("main", state)}
    advice = advise(given, memory=3e8)
    assert patched(advice) == {"requests": {"memory": "2458Mi"}, "limits": {"memory": "3482Mi"}}
    assert "OOMKilled" in reasons(advice, "memory")
    assert "s3cret" not in berth("snapshot", "-f", "-", given=given).stdout


def test_a_sidecars_oom_kill_counts_for_the_sidecar_alone(advise):
    given = web({"requests": {"memory": "64Mi"}, "limits": {"memory": "64Mi"}}, requests={"memory": "4Gi"})
    given[1]["status"] = {"initContainerStatuses": killed("proxy", "lastState")}
    raised = {"requests": {"memory": "164Mi"}, "limits": {"memory": "164Mi"}}
    assert patched(advise(given, memory=1e7, container="proxy"), "initContainers") == raised
    assert patched(advise(given, memory=3e8)) == {"requests": {"memory": "335Mi"}}


def test_memory_that_was_raised_since_the_kill_is_not_cut(advise):
    _, old = web(requests={"memory": "1Gi"}, limits={"memory": "1Gi"})
    old["status"] = {"containerStatuses": killed("main", "lastState")}
    assert advise([web(requests={"memory": "4Gi"})[0], old], memory=3e8)["patch"] is None


@pytest.mark.parametrize("samples", [[5e7], [5e7] * 23, [5e7, *["NaN"] * 100, 5e7]])
def test_each_resource_needs_a_day_of_its_own_samples_to_be_lowered(advise, samples):
    advice = advise(web(requests={"cpu": "3", "memory": "4Gi"}), cpu=0.5, memory=samples)
    assert patched(advice) == {"requests": {"cpu": "588m"}}
    assert "less than a day" in reasons(advice, "memory")
    assert advice["containers"][0]["memory"]["target"] == "4Gi"


@pytest.mark.parametrize(("samples", "expected"), [([2], None), ([0.5] * 6, {"requests": {"cpu": "588m"}})])
def test_a_short_history_raises_only_a_request_that_is_plainly_too_low(advise, samples, expected):
    assert patched(advise(web(requests={"cpu": "100m"}), cpu=samples)) == expected


def test_a_request_within_the_bounds_is_kept(advise):
    advice = advise(web(requests={"cpu": "700m"}), cpu=0.5)
    assert (advice["patch"], advice["command"], "upper bound" in reasons(advice, "cpu")) == (None, "", True)


def test_no_floor_raises_a_small_container(advise):
    assert advise(web(requests={"cpu": "5m", "memory": "8Mi"}), cpu=0.001, memory=4 * MIB)["patch"] is None
    assert patched(advise(web(requests={"memory": "100Mi"}), memory=15 * MIB)) == {"requests": {"memory": "23Mi"}}


@pytest.mark.parametrize(
    ("bounds", "used", "expected"),
    [
        (limit_range(min={"memory": "1Gi"}), 3e8, {"requests": {"memory": "1Gi"}}),
        (limit_range("Pod", min={"memory": "1500Mi"}), 3e8, {"requests": {"memory": "1500Mi"}}),
        (limit_range(maxLimitRequestRatio={"memory": "3"}), 3e8, {"requests": {"memory": "1366Mi"}}),
        (limit_range("Pod", maxLimitRequestRatio={"memory": "4"}), 3e8, {"requests": {"memory": "1Gi"}}),
        (limit_range(max={"memory": "5Gi"}), 6 * GIB, {"requests": {"memory": "5Gi"}, "limits": {"memory": "5Gi"}}),
        (limit_range("Pod", max={"memory": "4Gi"}), 6 * GIB, {"requests": {"memory": "4Gi"}}),
        (limit_range(min={"memory": "3Gi"}), 3e8, None),
    ],
)
def test_a_limit_range_holds(advise, bounds, used, expected):
    advice = advise([bounds, *web(requests={"memory": "2Gi"}, limits={"memory": "4Gi"})], memory=used)
    assert (patched(advice), "LimitRange bounds" in reasons(advice, "memory")) == (expected, True)


def test_a_request_is_never_left_above_a_default_limit(advise):
    advice = advise([limit_range(default={"cpu": "400m"}), *web(requests={"cpu": "100m"})], cpu=0.5)
    assert patched(advice) == {"requests": {"cpu": "588m"}, "limits": {"cpu": "888m"}}


def metric(resource, container=None, kind="Utilization"):
    target = {"type": kind} | ({"averageUtilization": 70} if kind == "Utilization" else {"averageValue": "1"})
    if container:
        body = {"name": resource, "container": container, "target": target}
        return {"type": "ContainerResource", "containerResource": body}
    return {"type": "Resource", "resource": {"name": resource, "target": target}}


def vertical(mode):
    spec = {"targetRef": {"kind": "Deployment", "name": "web"}, "updatePolicy": {"updateMode": mode}}
    header = {"apiVersion": "autoscaling.k8s.io/v1", "kind": "VerticalPodAutoscaler"}
    return header | {"metadata": {"name": "web"}, "spec": spec}


@pytest.mark.parametrize(
    ("scaler", "changed"),
    [
        (autoscaler("web", metric("cpu")), {"memory"}),
        (autoscaler("web", metric("memory")), {"cpu"}),
        (autoscaler("web", metric("cpu", "main"), metric("memory", "other")), {"memory"}),
        (autoscaler("web", metric("cpu", kind="AverageValue")), {"cpu", "memory"}),
        (autoscaler("other", metric("cpu")), {"cpu", "memory"}),
        (vertical("Recreate"), set()),
        (vertical("Off"), {"cpu", "memory"}),
    ],
)
def test_a_request_that_an_autoscaler_goes_by_is_kept(advise, scaler, changed):
    advice = advise([*web(requests={"cpu": "3", "memory": "4Gi"}), scaler], cpu=0.5, memory=3e8)
    assert set((patched(advice) or {}).get("requests", {})) == changed
    assert {name for name in ["cpu", "memory"] if scaler["kind"] not in reasons(advice, name)} == changed


def test_a_guaranteed_pod_stays_so_and_its_limits_never_fall(advise):
    advice = advise(web(limits={"cpu": "1", "memory": "4Gi"}), cpu=1.2, memory=[3e8] * 192)
    (container,) = advice["containers"]
    assert (container["memory"]["target"], "Guaranteed" in reasons(advice, "memory")) == ("4Gi", True)
    assert patched(advice)["requests"]["cpu"] == patched(advice)["limits"]["cpu"] == "2"


@pytest.mark.parametrize(
    "status",
    [
        {"containerStatuses": [{"name": "main", "lastState": {"terminated": {"reason": "Error", "exitCode": 137}}}]},
        {"phase": "Failed", "reason": "Evicted", "message": "low on memory", "containerStatuses": [{"name": "main"}]},
    ],
)
def test_nothing_is_lowered_for_a_container_that_may_have_run_out_of_memory(advise, status):
    given = web(requests={"cpu": "2", "memory": "4Gi"})
    assert advise(given, cpu=0.1, memory=[3e8] * 192)["patch"]
    given[1]["status"] = status
    advice = advise(given, cpu=0.1, memory=[3e8] * 192)
    assert (advice["patch"], "killed or evicted" in reasons(advice, "memory")) == (None, True)


def test_samples_that_are_all_zero_are_not_believed(advise):
    assert advise(web(requests={"memory": "4Gi"}), memory=[0] * 192)["patch"] is None


def test_pod_level_resources_are_not_undercut(advise):
    given = web(requests={"cpu": "100m"})
    given[0]["spec"]["template"]["spec"]["resources"] = {"requests": {"cpu": "200m"}}
    advice = advise(given, cpu=0.5)
    assert (advice["patch"], "spec.resources" in reasons(advice, "cpu")) == (None, True)


def owned(item, kind, version):
    reference = {"apiVersion": version, "kind": kind, "name": "web", "controller": True}
    return item | {"metadata": item["metadata"] | {"ownerReferences": [reference]}}


def test_only_the_top_owner_is_patched_and_only_if_berth_knows_its_kind(advise):
    top = web(requests={"cpu": "3"})[0]
    replica_set, replica = running(top | {"kind": "ReplicaSet", "metadata": {"name": "web-a"}}, ["n1"])
    for pod_name in ["web-a-0", "web-a-x2x4z"]:
        advice = advise([top, owned(replica_set, "Deployment", "apps/v1"), replica], cpu=0.5, pod_name=pod_name)
        assert "patch deployment/web " in advice["command"]
    for given, pod_name, why in [
        ([owned(replica_set, "Rollout", "argoproj.io/v1alpha1"), replica], "web-a-0", "Rollout web controls"),
        ([owned(top, "Prometheus", "example.com/v1")], "web-5c9f7b6d4-x2x4z", "Prometheus web controls"),
        ([replica], "web-a-0", "lacks the ReplicaSet"),
    ]:
        advice = advise(given, cpu=0.5, pod_name=pod_name)
        assert (advice["patch"], why in reasons(advice, "cpu")) == (None, True)


def test_no_request_is_raised_past_a_quota(advise):
    given = web(requests={"cpu": "1"})
    assert "exceeded quota" not in str(advise([*given, resource_quota({"requests.cpu": "9"})], cpu=3))
    held = advise([*given, resource_quota({"requests.cpu": "2"})], cpu=3)
    assert (held["containers"][0]["cpu"]["target"], "exceeded quota: team" in str(held)) == ("1", True)
