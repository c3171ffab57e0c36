"""The NUMA filter against the kubelet, over generated pods. NODE_PODS and NODE_SEED in the environment change them."""

import contextlib
import os
import random
from collections import Counter

import pytest
from cluster import NODE, TOOLS, soon
from control_plane import ApiError, path_of
from device_plugin import WIDGET
from hardware import attributes, pinned_container
from workloads import refusal_of, runnable

# Such a pod is admitted and holds what it is given, but never starts, which spares the guest.
NEVER_STARTS = {"volumes": [{"name": "missing", "configMap": {"name": "missing"}}]}
MOUNT = {"volumeMounts": [{"name": "missing", "mountPath": "/missing"}], "image": TOOLS}


def random_pod(choose, name):
    """The zones have 3 and 4 CPUs, about 1400 and 1900 MiB, 64 MiB of huge pages each, and 1 and 2 devices."""

    def container(own, **fields):
        amounts = {"cpu": choose.choice(["100m", "100m", 1, 1, 2, 3, 5])}
        amounts["memory"] = f"{choose.choice([64, 64, 64, 64, 64.1, 500, 900, 1500, 2100])}Mi"
        amounts |= {WIDGET: choose.choice([0, 1, 1, 2, 3])} if choose.random() < 0.3 else {}
        amounts |= {"hugepages-2Mi": choose.choice(["40Mi", "80Mi"])} if choose.random() < 0.1 else {}
        return pinned_container(own, amounts, **fields) | MOUNT

    initial = (
        [container("init", **choose.choice([{}, {}, {"restartPolicy": "Always"}]))] if choose.random() < 0.25 else []
    )
    main = [container(f"main-{i}") for i in range(choose.choice([1, 1, 1, 2]))]
    if choose.random() < 0.1:
        main[0]["resources"]["limits"] = main[0]["resources"]["limits"] | {"cpu": "8"}
    return runnable(name, *main, initContainers=initial, **NEVER_STARTS)


def verdict_on(cluster, pod):
    """None if the kubelet admits it."""

    def judged():
        status = cluster.plane.get(pod)["status"]
        return (status["phase"] == "Failed" or "containerStatuses" in status) and status

    status = soon(judged, "the kubelet's verdict")
    return status["message"] if status["phase"] == "Failed" else None


def remove(cluster, *pods):
    for one in pods:
        cluster.plane.delete(one, 1)
    names = {one["metadata"]["name"] for one in pods}
    soon(lambda: not names & {one["metadata"]["name"] for one in cluster.pods()}, "the pods to go")


def refusal_by_berth(cluster, pod):
    """None if berth binds the pod. Otherwise the pod is deleted, unless a new report has let it in meanwhile."""

    def decided():
        found = cluster.plane.get(pod)
        if "nodeName" in found["spec"]:
            return [None]
        if message := refusal_of(found):
            unchanged = {"preconditions": {"resourceVersion": found["metadata"]["resourceVersion"]}}
            with contextlib.suppress(ApiError):
                cluster.plane.request("DELETE", path_of(pod), unchanged)
                return [message]
        return None

    cluster.plane.create(pod)
    return soon(decided, "berth's decision")[0]


@pytest.mark.parametrize("scope", ["container", "pod"])
@pytest.mark.parametrize("policy", ["single-numa-node", "restricted", "best-effort", "none"])
def test_berth_binds_no_pod_that_the_kubelet_rejects(cluster, policy, scope, capsys):
    cluster.start_kubelet(policy, scope)
    soon(lambda: attributes(cluster.report()).items() >= cluster.topology.items(), "a report of the new policy")
    soon(lambda: WIDGET in str(cluster.report()), "a report with the devices")
    choose = random.Random(f"{os.environ.get('NODE_SEED', 1)} {policy} {scope}")
    count, outcomes, held = int(os.environ.get("NODE_PODS", 50)), Counter(), []
    for number in range(count):
        pod = random_pod(choose, f"{policy}-{scope}-{number}")
        refusal = refusal_by_berth(cluster, pod)
        if refusal is None:
            assert verdict_on(cluster, pod) is None, (pod, held, cluster.report())
            outcomes["bound"] += 1
            held.append(pod)
            continue
        if "cannot align" in refusal:
            forced = cluster.plane.create(pod | {"spec": pod["spec"] | {"nodeName": NODE}})
            outcomes["refused rightly" if verdict_on(cluster, forced) else "refused needlessly"] += 1
            remove(cluster, forced)
        else:
            assert "Insufficient" in refusal
            outcomes["too large for the node"] += 1
        if held and ("cannot align" not in refusal or choose.random() < 0.6):
            remove(cluster, held.pop(choose.randrange(len(held))))
    with capsys.disabled():
        print(f"\n{policy}, {scope}: {dict(outcomes)}")
    assert outcomes["bound"] >= count / 6
    assert outcomes["refused needlessly"] <= count / 6
