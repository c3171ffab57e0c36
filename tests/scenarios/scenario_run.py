"""One run of a scenario: it takes the kubelets' steps until the cluster is at rest."""

import time

from actions import refusal_of
from control_plane import ApiError, collection, path_of
from lag import IS_CURRENT, IS_CURRENT_IN_THE_END, lagging
from mirror import KINDS, essence
from pod_facts import is_active, name_of, node_of, workload_of
from scripted_kubelets import Kubelets, choose, unless_gone
from stage import BACKOFF_SECONDS
from wishes import POD_OWNERS, next_template, would_create
from workload_generator import Dice

STEP_SILENCE, REST_SILENCE = 0.12, 0.4
NUDGE_SECONDS = 1.5
PATIENCE_SECONDS = 200  # A Job that has lost four pods waits for 80 seconds.


class UnusableRunError(Exception):
    """Its text is the reason in the tally."""


class Run:
    """Owns the namespace and its nodes within a `with` block, and empties them at its end."""

    def __init__(self, stage, namespace):
        self.stage, self.plane, self.namespace = stage, stage.plane, name_of(namespace)
        self.view = stage.mirror.view(self.namespace)
        self.kubelets = Kubelets(self.plane, self.view)
        self.dice = Dice()
        self.drain = None
        self.refused_pods = {}  # The bare ones, with the API server's answer.
        self._nudged_at = time.monotonic()
        with unless_gone():
            self.plane.create(namespace)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while any(self.view.state().values()) and time.monotonic() < deadline:
            for kind in KINDS:
                for item in self.view.state()[kind]:
                    with unless_gone():
                        self.plane.request(
                            "DELETE", path_of(item), {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
                        )
            time.sleep(STEP_SILENCE)
            self.view.wait_for_silence(REST_SILENCE, deadline)
        self.plane.request("DELETE", collection("apps/v1", "ControllerRevision", self.namespace))

    def create(self, item):
        try:
            self.view.wait_to_see(self.plane.create(item))
        except ApiError as error:
            if item["kind"] != "Pod" or error.status not in (403, 422):
                raise
            self.refused_pods[name_of(item)] = str(error)

    def patch(self, item, change):
        self.view.wait_to_see(self.plane.request("PATCH", path_of(item), change))

    def come_to_rest(self, pace="stop first", is_final=True):
        """Returns the state, and admission's refusal for each workload that is short of pods.

        The kubelets move only when the controllers and the scheduler have caught up, as on a real cluster, however
        busy this machine is. Unless the rest `is_final`, Pending pods are not given time for another attempt.
        """
        deadline = time.monotonic() + PATIENCE_SECONDS
        self._nudged_at = time.monotonic()
        while time.monotonic() < deadline:
            self.view.wait_for_silence(STEP_SILENCE, deadline)
            state = self.view.state()
            if not (awaited := lagging(state, IS_CURRENT)):
                retries = self.drain.retries(state) if self.drain else []
                if steps := choose(pace, self.dice, self.kubelets.starts(state), self.kubelets.stops(state), retries):
                    for step in steps:
                        step()
                    continue
                awaited = lagging(state, IS_CURRENT_IN_THE_END)
            if not awaited:
                refusals, awaited = self._refusals(state)
                if not awaited and (not is_final or self._stays(state, deadline)):
                    return state, refusals
            if awaited:
                self._nudge(awaited)
                self.view.wait_for_update(NUDGE_SECONDS)
        kinds = " and ".join(sorted({item["kind"] for item in awaited})) or "its pods"
        raise UnusableRunError(f"the cluster did not come to rest, for {kinds}")

    def _refusals(self, state):
        """Also returns the controllers whose next pod would be admitted. They are backing off."""
        refusals, backing_off = {}, []
        for owner in (owner for kind in POD_OWNERS for owner in state[kind] if would_create(owner, state)):
            if refusal := refusal_of(self.plane, self.namespace, next_template(self.plane, owner, state)):
                refusals[workload_of(name_of(owner))] = refusal
            else:
                backing_off.append(owner)
        return refusals, backing_off

    def _nudge(self, items):
        """Any update makes a controller try again, where its back-off or its resync could take minutes."""
        if time.monotonic() - max(self._nudged_at, self.view.active_at) < NUDGE_SECONDS:
            return
        self._nudged_at = time.monotonic()
        for item in items:
            if item["kind"] in (*POD_OWNERS, "PodDisruptionBudget"):
                self.patch(item, {"metadata": {"annotations": {"example.com/nudge": str(self._nudged_at)}}})

    def _stays(self, state, deadline):
        """An attempt that fails as the last one did leaves no trace, so the scheduler's back-off is waited out."""
        unbound = [pod for pod in state["Pod"] if is_active(pod) and not node_of(pod)]
        self.view.wait_for_silence(2 * BACKOFF_SECONDS if unbound else REST_SILENCE, deadline)
        if unbound:
            self.stage.wait_for_scheduler()
        for pod in self.plane.request("GET", collection("v1", "Pod", self.namespace))["items"]:
            self.view.wait_to_see(pod | {"kind": "Pod"})
        now = self.view.state()
        is_same = all(list(map(essence, now[kind])) == list(map(essence, state[kind])) for kind in KINDS)
        return is_same and not any(pod["status"].get("nominatedNodeName") for pod in unbound)
