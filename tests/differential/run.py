"""Puts generated cases to the real kube-scheduler and to berth, and saves each difference as a fixture."""

import argparse
import json
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from control_plane import ROOT, USUAL_VERSION, ApiError, ControlPlane
from device_generator import KINDS as DEVICE_KINDS
from device_generator import DeviceGenerator
from generator import Generator, fixed_objects
from large_generator import LargeGenerator
from later_device_generator import LaterDeviceGenerator
from oracle import Oracle, PanicError
from releases import VERSIONS, Release
from storage_generator import KINDS, StorageGenerator
from tally import Tally
from verdicts import Judge

CASES_PER_CLUSTER = 50
GENERATED = [
    ("v1", "Pod"),
    ("v1", "Node"),
    ("v1", "Service"),
    ("v1", "ReplicationController"),
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "StatefulSet"),
    ("policy/v1", "PodDisruptionBudget"),
    *KINDS,
]
FIXED = [
    ("v1", "Namespace"),
    ("v1", "LimitRange"),
    ("scheduling.k8s.io/v1", "PriorityClass"),
    ("node.k8s.io/v1", "RuntimeClass"),
]
HEADER = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}


def refusal_of(plane, item):
    """Creates it. Returns why not, where the generator has made something that the API server refuses."""
    try:
        plane.create(item)
    except ApiError as error:
        if error.status not in (403, 422):
            raise
        place = re.search(r"is invalid: \[?([\w.\[\]]+)", str(error))
        cause = re.sub(r"\[\w*\]?", "", place[1]) if place else f"HTTP {error.status}"
        return f"the API server refused a {item['kind']}: {cause}"
    return None


def lay_out(plane, generator, storage, devices, tally):
    kinds = GENERATED + (DEVICE_KINDS if devices else [])
    for api_version, kind in kinds:
        plane.delete_all(api_version, kind)
    generated = [*generator.cluster(), *(storage.objects() if storage else []), *(devices.objects() if devices else [])]
    tally.objects += len(generated)
    one_a_node = ("Node", "CSINode")
    with ThreadPoolExecutor(4) as pool:
        refusals = pool.map(lambda item: refusal_of(plane, item), [i for i in generated if i["kind"] in one_a_node])
        tally.left_out.update(filter(None, refusals))
    for item in (item for item in generated if item["kind"] not in one_a_node):
        is_running = item["metadata"]["name"].startswith("run-")
        if is_running and storage and generator.chance(0.3):
            storage.add_volumes(item)
        if refusal := refusal_of(plane, item):
            tally.left_out[refusal] += 1
        elif is_running and generator.chance(0.08):
            plane.delete(item, grace_seconds=3600)
    items = [item for kind in kinds + FIXED for item in plane.items(*kind)]
    for item in items:
        item["metadata"].pop("managedFields", None)
    return {"apiVersion": "v1", "kind": "List", "items": items}


def drop_nominees(plane, cluster, tally):
    """Only a node selector keeps them waiting. Without its filter, kube-scheduler would end their nominations."""
    for item in [item for item in cluster["items"] if item.get("status", {}).get("nominatedNodeName")]:
        plane.delete(item)
        cluster["items"].remove(item)
        tally.left_out["a nominated pod, since the NodeAffinity filter is off"] += 1


@dataclass
class Run:
    """Clusters of one family, from `first_seed` on, until it has compared this many cases."""

    cases: int
    first_seed: int = 1
    release: Release = field(default_factory=Release)
    with_devices: bool = False
    is_large: bool = False
    cases_per_cluster: int = CASES_PER_CLUSTER
    tally: Tally = field(default_factory=Tally)
    played: list | None = None  # If it is a list, it gets each cluster with its cases and kube-scheduler's answers.

    def compare_cluster(self, plane, seed):
        """Yields a fixture for each difference, and counts the kinds of answer."""
        tally = self.tally
        generator = LargeGenerator(seed) if self.is_large else Generator(seed, self.release)
        storage = StorageGenerator(generator) if seed % 3 == 0 and not self.with_devices else None
        is_later = self.release.minor >= 35
        devices = (LaterDeviceGenerator if is_later else DeviceGenerator)(generator) if self.with_devices else None
        cluster = lay_out(plane, generator, storage, devices, tally)
        tally.most_nodes = max(tally.most_nodes, sum(item["kind"] == "Node" for item in cluster["items"]))
        profile = generator.profile()
        configuration = HEADER | {"profiles": [profile]}
        points = [profile.get("plugins", {}).get(point, {}) for point in ["filter", "multiPoint"]]
        if any({"name": "NodeAffinity"} in point.get("disabled", []) for point in points):
            drop_nominees(plane, cluster, tally)
        judge = Judge(plane.folder, self.release, cluster, configuration, tally)
        setting, cases = {"gates": self.release.gates, "config": configuration, "cluster": cluster}, []
        with Oracle(plane, self.release, configuration, tally) as oracle:
            for number in range(self.cases_per_cluster):
                if self.is_large and tally.compared >= self.cases:  # Each takes long.
                    break
                pod = generator.incoming_pod(f"try-{number}")
                claims = devices.equip(pod) if devices else []
                items = [*claims, storage.add_volumes(pod) if storage else pod]
                if refusal := next(filter(None, (refusal_of(plane, item) for item in items)), None):
                    tally.dropped[refusal] += 1
                    continue
                try:
                    answer = oracle.answer(pod["metadata"]["name"])
                except PanicError as error:
                    tally.dropped[f"kube-scheduler crashed (seed {seed}): {error}"] += 1
                    break
                plane.delete(pod)
                if "timed out trying to allocate" in str(answer):  # It tries every order of the same devices.
                    tally.dropped[f"kube-scheduler timed out in allocating devices (seed {seed})"] += 1
                    continue
                if "could not find v1.Persistent" in answer.get("error", ""):
                    tally.dropped[f"kube-scheduler's caches disagreed just after its start (seed {seed})"] += 1
                    continue
                tally.answers[list(answer)[-1]] += 1
                cases.append({"pod": pod, "claims": claims, "answer": answer})
                expected, got = judge.compare(pod, claims, answer)
                if got != expected:
                    yield {"expect": expected, "got": got} | cases[-1] | setting
        if self.played is not None:
            self.played.append(setting | {"cases": cases})

    def compare(self, folder):
        """Returns the paths of the fixtures saved."""
        saved, save_to = [], ROOT / "build" / "differences"
        family = self.release.version + "-devices" * self.with_devices + "-large" * self.is_large
        with ControlPlane(folder, self.release.gate_flags, self.release.version) as plane:
            plane.grant("reader", [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}])
            for item in fixed_objects():
                plane.create(item)
            admin = {"metadata": {"labels": {"resource.kubernetes.io/admin-access": "true"}}}
            plane.request("PATCH", "/api/v1/namespaces/default", admin)
            seed = self.first_seed
            while self.tally.compared < self.cases:
                for fixture in self.compare_cluster(plane, seed):
                    save_to.mkdir(parents=True, exist_ok=True)
                    saved.append(save_to / f"{family}-{seed}-{fixture['pod']['metadata']['name']}.json")
                    saved[-1].write_text(json.dumps(fixture))
                    answers = f"  kube-scheduler: {fixture['expect']}\n  berth:          {fixture['got']}"
                    print(f"{saved[-1]}:\n{answers}", flush=True)
                seed += 1
        return saved


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1, help="of the first cluster; the next ones count up from it")
    parser.add_argument("--kube-version", choices=VERSIONS, default=USUAL_VERSION)
    parser.add_argument("--feature-gates", default="")
    family = parser.add_mutually_exclusive_group()
    family.add_argument("--devices", action="store_true", help="give the pods resource claims")
    family.add_argument("--large", action="store_true", help="make clusters of over 1,000 nodes")
    arguments = parser.parse_args()
    release = Release(arguments.kube_version, arguments.feature_gates)
    run = Run(arguments.cases, arguments.seed, release, arguments.devices, arguments.large)
    with tempfile.TemporaryDirectory() as folder:
        saved = run.compare(Path(folder))
    print(f"{run.tally}\n{len(saved)} differences")
    return 1 if saved else 0


if __name__ == "__main__":
    sys.exit(main())
