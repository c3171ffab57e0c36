"""Carries out an event on the real cluster, as kubectl would."""

from control_plane import ApiError, collection, path_of
from pod_facts import is_active, is_terminating, name_of, node_of, owner_of
from policy_kinds import timestamp

CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}


def refusal_of(plane, namespace, template):
    """What admission says against a pod of this template, if anything. Nothing is stored."""
    metadata = {"name": "trial", "labels": template["metadata"]["labels"]}
    trial = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}
    try:
        plane.request("POST", f"{collection('v1', 'Pod', namespace)}?dryRun=All", trial)
    except ApiError as error:
        if error.status not in (403, 422):
            raise
        return str(error)
    return None


class Drain:
    """kubectl drain --ignore-daemonsets --force, which asks again for as long as an eviction is refused."""

    def __init__(self, run, nodes):
        self._run = run
        pods = [pod for pod in run.view.state()["Pod"] if node_of(pod) in nodes]
        self._uids = {pod["metadata"]["uid"] for pod in pods if owner_of(pod).get("kind") != "DaemonSet"}
        self._refused_under = None

    def remaining(self, state):
        return [pod for pod in state["Pod"] if pod["metadata"]["uid"] in self._uids and is_active(pod)]

    def retries(self, state):
        """None while the budgets stand as they did when every eviction was last refused."""
        statuses = [budget["status"] for budget in state["PodDisruptionBudget"]]
        if not (pods := self.remaining(state)) or statuses == self._refused_under:
            return []

        def retry():
            evicted = [pod for pod in self._run.dice.sample(pods, len(pods)) if self._evict(pod)]
            self._refused_under = None if evicted else statuses
            self._run.view.wait_for(lambda: all(map(self._is_leaving, evicted)), "the evictions to show")

        return [retry]

    def _is_leaving(self, pod):
        now = self._run.view.find("Pod", name_of(pod))
        return now is None or now["metadata"]["uid"] != pod["metadata"]["uid"] or is_terminating(now)

    def _evict(self, pod):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name_of(pod)}}
        try:
            self._run.plane.request("POST", f"{path_of(pod)}/eviction", eviction)
        except ApiError as error:
            if error.status != 429 and "more than one PodDisruptionBudget" not in str(error):
                raise
            return False
        return True


def apply(run, event):
    """A merge patch does what kubectl apply would, since no event takes a key out of a map."""
    manifest = event["manifest"]
    if existing := run.view.find(manifest["kind"], name_of(manifest)):
        run.patch(existing, {"spec": manifest["spec"]})
    else:
        run.create(manifest)


def restart(run, event):
    metadata = {"annotations": {"kubectl.kubernetes.io/restartedAt": timestamp()}}
    run.patch(run.view.find(event["kind"], event["name"]), {"spec": {"template": {"metadata": metadata}}})


def scale(run, event):
    run.patch(run.view.find(event["kind"], event["name"]), {"spec": {"replicas": event["replicas"]}})


def drain(run, event):
    """The node lifecycle controller does not run here, so this adds the taint that it would."""
    for name in event["nodes"]:
        node = run.view.find("Node", name)
        taints = [one for one in node["spec"].get("taints", []) if one["key"] != CORDON["key"]]
        run.patch(node, {"spec": {"unschedulable": True, "taints": [*taints, CORDON]}})
    run.stage.wait_for_scheduler()
    run.drain = Drain(run, event["nodes"])
    for first_round in run.drain.retries(run.view.state()):
        first_round()


def taint(run, event):
    for name in run.dice.sample(event["nodes"], len(event["nodes"])):
        run.patch(run.view.find("Node", name), {"spec": {"taints": [event["taint"]]}})


def remove_node(run, event):
    """The pods are deleted here, because the pod garbage collector would first wait for a minute."""
    for name in event["nodes"]:
        run.plane.delete(run.view.find("Node", name))
    run.view.wait_for(lambda: not any(run.view.find("Node", name) for name in event["nodes"]), "the nodes to go")
    run.stage.wait_for_scheduler()
    orphans = [pod for pod in run.view.state()["Pod"] if node_of(pod) in event["nodes"]]
    for pod in run.dice.sample(orphans, len(orphans)):
        run.kubelets.remove(pod)


ACTIONS = {
    "apply": apply,
    "restart": restart,
    "scale": scale,
    "drain": drain,
    "taint": taint,
    "remove-node": remove_node,
}
