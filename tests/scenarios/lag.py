"""Tells from the objects' status which of them a controller or the scheduler has yet to catch up with."""

from pod_facts import (
    active_pods,
    condition_of,
    daemon_node_of,
    has_labels,
    is_ready,
    is_repelled,
    is_terminating,
    name_of,
    node_of,
    owned_by,
)
from wishes import daemon_nodes


def is_observed(item):
    return item["status"].get("observedGeneration") == item["metadata"]["generation"]


def counts_match(item, pods):
    status = item["status"]
    return status.get("replicas", 0) == len(pods) and status.get("readyReplicas", 0) == sum(map(is_ready, pods))


def deployment_is_current(item, state):
    return is_observed(item) and counts_match(item, active_pods(item, state))


def replica_set_is_current(item, state):
    pods, replicas = active_pods(item, state), item["spec"]["replicas"]
    has_acted = len(pods) == replicas or (len(pods) < replicas and condition_of(item, "ReplicaFailure"))
    return is_observed(item) and counts_match(item, pods) and has_acted


def stateful_set_is_current(item, state):
    pods = owned_by(item, state["Pod"])
    return is_observed(item) and (any(map(is_terminating, pods)) or counts_match(item, pods))


def daemon_set_is_current(item, state):
    pods, nodes = owned_by(item, state["Pod"]), daemon_nodes(item, state)
    covered = {daemon_node_of(pod) for pod in pods}
    if not is_observed(item) or item["status"]["desiredNumberScheduled"] != len(nodes):
        return False
    if any(map(is_terminating, pods)) or len(covered) < len(pods):  # Its status counts one pod a node.
        return True
    return covered <= nodes and item["status"]["numberReady"] == sum(map(is_ready, pods))


def job_is_current(item, state):
    is_suspended = condition_of(item, "Suspended").get("status") == "True"
    has_begun = is_suspended or "startTime" in item["status"]
    counts = item["status"].get("active", 0) == len(active_pods(item, state))
    return has_begun and is_suspended == item["spec"]["suspend"] and counts


def budget_is_current(item, state):
    if condition_of(item, "DisruptionAllowed").get("reason") == "SyncFailed":
        return True
    healthy = sum(is_ready(pod) for pod in state["Pod"] if has_labels(pod, item["spec"]["selector"]["matchLabels"]))
    return is_observed(item) and item["status"]["currentHealthy"] == healthy and not item["status"].get("disruptedPods")


def is_in_scope(pod, quota):
    is_best_effort, has_deadline = pod["status"]["qosClass"] == "BestEffort", "activeDeadlineSeconds" in pod["spec"]
    scopes = {"BestEffort": is_best_effort, "NotBestEffort": not is_best_effort}
    scopes |= {"Terminating": has_deadline, "NotTerminating": not has_deadline}
    priority = pod["spec"].get("priorityClassName")
    for rule in quota["spec"].get("scopeSelector", {}).get("matchExpressions", []):
        is_listed = priority in rule.get("values", [])
        if not {"In": is_listed, "NotIn": not is_listed, "Exists": priority}[rule["operator"]]:
            return False
    return all(scopes[scope] for scope in quota["spec"].get("scopes", []))


def quota_is_current(item, state):
    pods = [pod for pod in state["Pod"] if pod["status"]["phase"] != "Failed" and is_in_scope(pod, item)]
    return item["status"].get("used", {}).get("pods") == str(len(pods))


def autoscaler_is_current(item, state):
    spec = item["spec"]
    (target,) = (one for one in state[spec["scaleTargetRef"]["kind"]] if name_of(one) == spec["scaleTargetRef"]["name"])
    return target["spec"]["replicas"] == 0 or spec["minReplicas"] <= target["spec"]["replicas"] <= spec["maxReplicas"]


def pod_is_current(item, state):
    if is_terminating(item):
        return item["metadata"]["deletionGracePeriodSeconds"] > 0  # Otherwise only a Job's finalizer holds it.
    if not node_of(item):
        return bool(condition_of(item, "PodScheduled"))
    return not any(is_repelled(item["spec"], node) for node in state["Node"] if name_of(node) == node_of(item))


IS_CURRENT = {
    "Deployment": deployment_is_current,
    "ReplicaSet": replica_set_is_current,
    "StatefulSet": stateful_set_is_current,
    "DaemonSet": daemon_set_is_current,
    "Pod": pod_is_current,
    "ResourceQuota": quota_is_current,
    "PodDisruptionBudget": budget_is_current,
}
# These act a second or more late, so the kubelets may overtake them.
IS_CURRENT_IN_THE_END = {"Job": job_is_current, "HorizontalPodAutoscaler": autoscaler_is_current}


def lagging(state, checks):
    return [item for kind, is_current in checks.items() for item in state[kind] if not is_current(item, state)]
