"""Holds an outcome to the facts on which all the real runs with kube-scheduler agree."""

import dataclasses
from collections import Counter, defaultdict

from objects import ZONE
from pod_facts import name_of, workload_of
from wishes import WORKLOAD_KINDS

SPREAD_FACTS = ("by node", "by zone", "evenness")
TEMPLATE_REFUSAL = ("the applied template", "refused by")


def facts_of(recording, outcome):
    """By (subject, fact)."""
    if "pods" not in outcome:
        return {TEMPLATE_REFUSAL: outcome["templateRefusal"]}
    dump, event = recording["dump"], recording["event"]
    zones = {name_of(item): item["metadata"]["labels"][ZONE] for item in dump if item["kind"] == "Node"}
    before = Counter(workload_of(name_of(item)) for item in dump if item["kind"] == "Pod")
    workloads = {*before, *(name_of(item) for item in dump if item["kind"] in WORKLOAD_KINDS)}
    workloads |= {name_of(event["manifest"])} if "manifest" in event else set()
    facts = {("the drain", "stuck"): bool(outcome["blocked"])} if event["action"] == "drain" else {}
    for workload in sorted(workloads):
        pods = [pod[1:] for pod in outcome["pods"] if pod[0] == workload]
        phases, made = Counter(phase for phase, _, _ in pods), sum(is_made for _, _, is_made in pods)
        nodes = Counter(node for phase, node, _ in pods if phase == "running")
        own = {phase: phases[phase] for phase in ("running", "pending", "failed")}
        own |= {
            "made": made,
            "deleted": before[workload] - (len(pods) - made),
            "not created": outcome["notCreated"].get(workload, 0),
            "refused by": outcome["refusals"].get(workload),
            "stuck": workload in outcome["stuck"],
            "blocked": outcome["blocked"].count(workload),
            "by node": tuple(sorted(nodes.elements())),
            "by zone": tuple(sorted(zones[node] for node in nodes.elements())),
            "evenness": tuple(sorted(nodes.values())),
        }
        facts |= {(workload, fact): value for fact, value in own.items()}
    return facts


@dataclasses.dataclass
class Verdict:
    agreed: list  # The keys of facts, as are those of the rest.
    differences: dict  # To the real value and the other.
    unstable: dict  # To the reason.
    unseen: dict  # Of the unstable ones, those whose value no real run had. To the real values and the other.


def reason_for(key, real, paces):
    """Judged by the real runs alone."""
    counts = [{one: value for one, value in facts.items() if one[1] not in SPREAD_FACTS} for facts in real]
    if all(one == counts[0] for one in counts):
        return "spread: the counts are the same in every run, and nodes or pods tie"
    by_pace = defaultdict(set)
    for facts, pace in zip(real, paces, strict=True):
        by_pace[pace].add(facts[key])
    subject = "spread, where counts vary too" if key[1] in SPREAD_FACTS else "counts"
    if any(len(values) > 1 for values in by_pace.values()):
        return f"{subject}: runs at one pace of the kubelets differ, by a tie or a race"
    return f"{subject}: runs at different paces of the kubelets differ"


def judge(recording, candidates):
    """`candidates` are outcomes, of which every one must have each stable fact."""
    real = [
        facts_of(recording, outcome) | {TEMPLATE_REFUSAL: outcome["templateRefusal"]}
        for outcome in recording["outcomes"]
    ]
    claimed = [facts_of(recording, outcome) for outcome in candidates]
    verdict = Verdict([], {}, {}, {})
    for key in claimed[0]:
        values = [facts[key] for facts in real]
        strays = [facts[key] for facts in claimed if facts[key] not in values]
        if len(set(values)) > 1:
            verdict.unstable[key] = reason_for(key, real, [outcome["pace"] for outcome in recording["outcomes"]])
            verdict.unseen |= {key: (sorted(set(values), key=str), strays[0])} if strays else {}
        elif strays:
            verdict.differences[key] = values[0], strays[0]
        else:
            verdict.agreed.append(key)
    return verdict
