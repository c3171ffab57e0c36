"""Brings a namespace to where the event finds it: from manifests the first time, and from the dump for a repeat."""

import copy

from pod_facts import active_pods, name_of, node_of, owner_of
from scenario_run import UnusableRunError
from wishes import POD_OWNERS


def set_up(run, scenario):
    """Returns the dump."""
    for item in scenario.nodes + scenario.early:
        run.create(item)
    run.come_to_rest(is_final=False)
    paused = [item for item in scenario.workloads if item["spec"].get("paused")]
    for item in scenario.workloads:  # One that began paused would have no pods.
        run.create(item | {"spec": item["spec"] | {"paused": False}} if item in paused else item)
    state, _ = run.come_to_rest(is_final=False)
    for item in paused:
        run.patch(item, {"spec": {"paused": True}})
    for item in state["Deployment"]:
        for pod, cost in zip(active_pods(item, state), scenario.deletion_costs.get(name_of(item), []), strict=False):
            if cost is not None:
                run.patch(pod, {"metadata": {"annotations": {"controller.kubernetes.io/pod-deletion-cost": str(cost)}}})
    for item in scenario.late:
        run.create(item)
    state, _ = run.come_to_rest()
    run.refused_pods.clear()
    surroundings = copy.deepcopy([run.plane.get(scenario.namespace), *run.stage.priority_classes])
    for item in surroundings:
        del item["metadata"]["managedFields"]
    return surroundings + [item for items in reversed(state.values()) for item in items]


def as_new(item):
    """Without an owner: the controllers adopt what their selectors match."""
    kept = ("name", "generateName", "namespace", "labels", "annotations")
    made = copy.deepcopy(item) | {"metadata": {key: value for key, value in item["metadata"].items() if key in kept}}
    if item["kind"] == "Job":
        made["spec"]["manualSelector"] = True
    for constraint in made.get("spec", {}).get("topologySpreadConstraints", []):
        constraint["labelSelector"].pop("matchExpressions", None)  # The API server adds them for matchLabelKeys.
    if item["kind"] != "Node" and not (item["kind"] == "Pod" and node_of(item)):
        made.pop("status", None)
    return made


def layout(pods):
    return {name_of(pod): (pod["spec"], pod["status"]["phase"], owner_of(pod).get("name")) for pod in pods}


def restore(run, dump):
    """The same pods on the same nodes. Only their uids and creation times are new, and those break ties."""

    def create(*kinds, where=lambda _: True):
        for kind in kinds:
            items = [item for item in dump if item["kind"] == kind and where(item)]
            for item in run.dice.sample(items, len(items)):
                run.create(as_new(item))

    create("Node")
    create("Pod", where=node_of)
    create("Pod", where=lambda pod: not node_of(pod))
    create("LimitRange", "ResourceQuota")
    run.come_to_rest(is_final=False)
    create(*POD_OWNERS, "Deployment")
    run.come_to_rest(is_final=False)
    create("PodDisruptionBudget", "HorizontalPodAutoscaler")
    state, _ = run.come_to_rest(is_final=False)
    if layout(state["Pod"]) != layout(item for item in dump if item["kind"] == "Pod"):
        raise UnusableRunError("the dump could not be restored")
