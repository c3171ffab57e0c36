"""Puts one case to berth, and holds its answer against kube-scheduler's."""

import copy
import itertools
import json
import re
import subprocess

from generator import REQUIRED
from hardware import GPU, NIC
from objects import BERTH

SHARED_POOL = "network"  # It reaches many nodes, and sorts after their own pools.


def reordered(cluster, nodes, reversed_pools, is_shared_first, is_nic_first):
    """As JSON, with slices and pools renamed so that on these nodes berth takes them in another order."""
    cluster = copy.deepcopy(cluster)
    for item in (item for item in cluster["items"] if item["kind"] == "ResourceSlice"):
        stem, _, number = item["metadata"]["name"].rpartition(".")
        pool = item["spec"]["pool"]["name"]
        if (item["spec"]["driver"] if pool in nodes else pool) in reversed_pools:
            item["metadata"]["name"] = f"{stem}.{9 - int(number)}"
    text = json.dumps(cluster).replace(NIC, f"a{NIC}" if is_nic_first else NIC)
    names = "|".join(nodes if is_shared_first else [])
    return re.sub(rf'("pool": (?:{{"name": )?")({names})"', r'\1z\2"', text)


class Judge:
    """For the cases of one cluster. Its files go to `folder`."""

    def __init__(self, folder, release, cluster, configuration, tally):
        self._release, self._tally, self._cluster = release, tally, cluster
        self._path, self._other_path = folder / "cluster.json", folder / "reordered.json"
        self._path.write_text(json.dumps(cluster))
        (folder / "config.json").write_text(json.dumps(configuration))
        self._allocated = [item["metadata"]["name"] for item in cluster["items"] if item["kind"] == "ResourceClaim"]
        self._flags = ["--config", folder / "config.json", f"--kube-version={release.version}", *release.gate_flags]

    def compare(self, pod, claims, answer):
        """Both answers, less what kube-scheduler leaves to chance."""
        expected, explanation = dict(answer), self._explain(self._path, pod, claims)
        got, overridden = summarise(explanation), self._tally.overridden
        allocation = expected.pop("allocation", None)
        if allocation and explanation.get("node"):
            there = self._explain_on(allocation["node"], self._path, pod, claims, explanation)
            if there.get("node") == allocation["node"]:
                self._tally.allocations += 1
                expected["devices"], got["devices"] = allocation["devices"], self._devices_in(there)
            else:
                overridden["the profile cannot keep a pod to a node, so its devices are not compared"] += 1
        if expected.get("freesClaim"):
            overridden["kube-scheduler may not free the claim, so preemption is not compared"] += 1
        elif expected.get("noPreemption", "").startswith("running ") and "noPreemption" in got and expected != got:
            overridden["kube-scheduler met an error in trying to preempt, so its reason is not compared"] += 1
            got["noPreemption"] = expected["noPreemption"]
        elif expected != got and expected.keys() == got.keys() and claims:
            self._match_chance(pod, claims, allocation, expected, got)
        return expected, got

    def _match_chance(self, pod, claims, allocation, expected, got):
        """Puts into `got` each part of kube-scheduler's answer that berth gives too, if the dice fall its way."""
        nodes = {node for node, scores in expected.get("scores", {}).items() if scores != got["scores"].get(node)}
        nodes |= {allocation["node"]} if got.get("devices") != expected.get("devices") else set()
        everywhere = {item["metadata"]["name"] for item in self._cluster["items"] if item["kind"] == "Node"}
        # Scores are normalised, so another order on the other nodes changes them too.
        groups = [nodes, everywhere - nodes] if nodes else [everywhere]
        for path in itertools.chain([self._path], *map(self._orders, groups)):
            explanation = self._explain(path, pod, claims)
            for node, scores in summarise(explanation).get("scores", {}).items():
                if node in got.get("scores", {}) and scores == expected["scores"].get(node):
                    got["scores"][node] = scores
            if got.get("devices") != expected.get("devices"):
                devices = self._devices_in(self._explain_on(allocation["node"], path, pod, claims, explanation))
                got["devices"] = devices if devices == expected["devices"] else got["devices"]
            if got.get("error") != expected.get("error"):
                # kube-scheduler filters its nodes in parallel, and reports the error that comes first.
                errors = (
                    self._explain_on(one["name"], path, pod, claims).get("message") for one in explanation["nodes"]
                )
                got["error"] = expected["error"] if expected["error"] in errors else got["error"]
            if got == expected:
                cause = "another node's error" if path == self._path else "another order of the slices"
                self._tally.by_chance[cause] += 1
                return

    def _orders(self, nodes):
        """Before 1.36, kube-scheduler takes pools and slices in the order of a Go map, anew for each node."""
        choices = itertools.product([False, True], repeat=5 if self._release.minor < 36 else 0)
        for is_nic_first, *flags, is_shared_first in list(choices)[1:]:
            reversed_pools = list(itertools.compress([GPU, NIC, SHARED_POOL], flags))
            self._other_path.write_text(reordered(self._cluster, nodes, reversed_pools, is_shared_first, is_nic_first))
            yield self._other_path

    def _explain(self, path, pod, claims):
        name = f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"
        command = [BERTH, "explain", name, "-f", path, "-f", "-", "-o", "json", *self._flags]
        done = subprocess.run(command, input="\n".join(map(json.dumps, [pod, *claims])), capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stderr
        return json.loads(re.sub(r"\bz(?=n\d)", "", done.stdout).replace(f"a{NIC}", NIC))

    def _explain_on(self, node, path, pod, claims, unconfined=None):
        """With the pod kept to that node, where the profile lets it be."""
        if unconfined and unconfined.get("node") == node:
            return unconfined
        term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
        affinity = pod["spec"].get("affinity", {}) | {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}
        return self._explain(path, pod | {"spec": pod["spec"] | {"affinity": affinity}}, claims)

    def _devices_in(self, explanation):
        """A list for each claim that berth allocates."""
        notes = [note for note in explanation["notes"] if not any(f"/{name} has" in note for name in self._allocated)]
        return sorted(filter(None, (re.findall(r"[\w.]+/\w+/\w+ for [\w/-]+", note) for note in notes)))


def summarise(explanation):
    """What can be compared of `berth explain -o json`."""
    feasible = {node["name"]: node for node in explanation["nodes"] if node["feasible"]}
    if len(feasible) == 1:
        return {"only": explanation["node"]}
    if feasible:
        assert feasible[explanation["node"]]["total"] == max(node["total"] for node in feasible.values())
        return {"scores": {name: {p: s for p, s in node["scores"].items() if s} for name, node in feasible.items()}}
    if explanation["message"].startswith("running "):
        return {"error": explanation["message"]}
    if "freedClaim" in explanation:
        return {"message": explanation["message"], "freesClaim": True}
    verdict = {key: explanation[key] for key in ["message", "noPreemption"] if key in explanation}
    if preemption := explanation.get("preemption"):
        verdict["preemption"] = {"node": preemption["node"], "victims": sorted(preemption["victims"])}
    return verdict
