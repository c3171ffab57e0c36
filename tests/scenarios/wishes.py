"""What each controller is aiming at: how many pods, of which template, and whether it would create one now."""

from pod_facts import (
    active_pods,
    daemon_node_of,
    has_labels,
    is_ready,
    is_repelled,
    name_of,
    ordinal_of,
    owned_by,
    owner_of,
)

WORKLOAD_KINDS = ["Deployment", "StatefulSet", "DaemonSet", "Job"]
POD_OWNERS = ["ReplicaSet", "StatefulSet", "DaemonSet", "Job"]


def daemon_nodes(daemon_set, state):
    spec = daemon_set["spec"]["template"]["spec"]
    return {
        name_of(node)
        for node in state["Node"]
        if has_labels(node, spec["nodeSelector"]) and not is_repelled(spec, node)
    }


def wanted(workload, state):
    spec = workload["spec"]
    if workload["kind"] == "DaemonSet":
        return len(daemon_nodes(workload, state))
    if workload["kind"] == "Job":
        return 0 if spec["suspend"] else min(spec["parallelism"], spec.get("completions", spec["parallelism"]))
    return spec["replicas"]


def rolling_update(workload):
    return workload["spec"]["updateStrategy"].get("rollingUpdate", {})


def is_due_for_replacement(pod, workload, state):
    """Whether it has an earlier template, and the workload's strategy is to replace it."""
    spec, labels = workload["spec"], pod["metadata"]["labels"]
    if workload["kind"] == "Job" or spec.get("paused") or spec.get("updateStrategy", {}).get("type") == "OnDelete":
        return False
    if workload["kind"] == "DaemonSet":
        generation = workload["metadata"]["annotations"]["deprecated.daemonset.template.generation"]
        return labels["pod-template-generation"] != generation
    if workload["kind"] == "StatefulSet":
        is_outdated = labels["controller-revision-hash"] != workload["status"]["updateRevision"]
        return is_outdated and ordinal_of(pod) >= rolling_update(workload).get("partition", 0)
    (its,) = (one["spec"]["template"] for one in state["ReplicaSet"] if name_of(one) == owner_of(pod)["name"])
    ours = spec["template"]
    return its["spec"] != ours["spec"] or its["metadata"].get("annotations") != ours["metadata"].get("annotations")


def next_ordinal(stateful_set, pods):
    """That of the pod which the controller would create now, if any."""
    members = {ordinal_of(pod): pod for pod in pods}
    for ordinal in range(stateful_set["spec"]["replicas"]):
        if ordinal not in members:
            return ordinal
        if stateful_set["spec"]["podManagementPolicy"] == "OrderedReady" and not is_ready(members[ordinal]):
            break
    return None


def would_create(owner, state):
    pods = active_pods(owner, state)
    if owner["kind"] == "StatefulSet":
        return next_ordinal(owner, pods) is not None
    if owner["kind"] != "DaemonSet":
        return len(pods) < wanted(owner, state)
    updated = [pod for pod in pods if not is_due_for_replacement(pod, owner, state)]
    may_surge = sum(not is_ready(pod) for pod in updated) < rolling_update(owner).get("maxSurge", 0)
    return bool(daemon_nodes(owner, state) - {daemon_node_of(pod) for pod in (updated if may_surge else pods)})


def next_template(plane, owner, state):
    """Below its partition, a StatefulSet still makes pods of the earlier revision."""
    if owner["kind"] == "StatefulSet":
        ordinal = next_ordinal(owner, owned_by(owner, state["Pod"]))
        if ordinal < rolling_update(owner).get("partition", 0):
            metadata = {"namespace": owner["metadata"]["namespace"], "name": owner["status"]["currentRevision"]}
            revision = plane.get({"apiVersion": "apps/v1", "kind": "ControllerRevision", "metadata": metadata})
            return revision["data"]["spec"]["template"]
    return owner["spec"]["template"]
