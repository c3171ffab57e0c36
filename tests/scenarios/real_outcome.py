"""Plays an event, and writes down where the cluster came to rest.

An outcome has, whether it was seen or foretold:
  pods        [workload, "running", "pending" or "failed", node, whether the event made it], sorted
  notCreated  by workload, the pods wanted less those that exist and need no replacing
  refusals    by workload, the rule by which the API server refuses its next pod
  stuck       the workloads whose rollout does not finish
  blocked     a workload for each pod that a drain cannot evict
"""

from actions import ACTIONS, refusal_of
from pod_facts import active_pods, is_ready, name_of, node_of, workload_of
from wishes import WORKLOAD_KINDS, is_due_for_replacement, wanted
from workload_generator import template_of

RULES = {
    "exceeded quota": "ResourceQuota",
    "failed quota": "ResourceQuota",
    "usage per": "LimitRange",
    "limit to request ratio": "LimitRange",
    "must be less than or equal to": "LimitRange",  # A default limit that is below the request.
    "LimitRange": "LimitRange",
    "node label selector": "PodNodeSelector",
    "node selector of Namespace": "PodNodeSelector",
}


def rule_in(message):
    return next((rule for phrase, rule in RULES.items() if phrase in message), None)


def rolls(workload, before, state):
    """Whether the event made some pod that was there due for replacement."""
    owners = [item for item in before[workload["kind"]] if name_of(item) == name_of(workload)]
    return any(is_due_for_replacement(pod, workload, state) for one in owners for pod in active_pods(one, before))


def play(run, event, pace):
    before = run.view.state()
    ACTIONS[event["action"]](run, event)
    state, refusals = run.come_to_rest(pace)

    earlier = {pod["metadata"]["uid"] for pod in before["Pod"]}
    pods = [
        [
            workload_of(name_of(pod)),
            pod["status"]["phase"].lower(),
            node_of(pod) or "",
            pod["metadata"]["uid"] not in earlier,
        ]
        for pod in state["Pod"]
    ]
    not_created, stuck = dict.fromkeys(run.refused_pods, 1), []
    for workload in (item for kind in WORKLOAD_KINDS for item in state[kind]):
        own = active_pods(workload, state)
        current = [pod for pod in own if not is_due_for_replacement(pod, workload, state)]
        if (missing := wanted(workload, state) - len(current)) > 0:
            not_created[name_of(workload)] = missing
        if rolls(workload, before, state) and (missing > 0 or len(current) < len(own) or not all(map(is_ready, own))):
            stuck.append(name_of(workload))
    applied = event.get("manifest")
    against_template = applied and refusal_of(run.plane, run.namespace, template_of(applied))
    return {
        "pods": sorted(pods),
        "notCreated": not_created,
        "refusals": {name: rule_in(text) or text for name, text in (refusals | run.refused_pods).items()},
        "stuck": sorted(stuck),
        "blocked": sorted(workload_of(name_of(pod)) for pod in run.drain.remaining(state)) if run.drain else [],
        "templateRefusal": rule_in(against_template or ""),
        "pace": pace,
    }
