"""Puts generated cases to the real kube-scheduler and to berth, and saves each difference as a fixture."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from control_plane import ROOT, ApiError, ControlPlane
from device_generator import KINDS as DEVICE_KINDS
from device_generator import DeviceGenerator
from generator import Generator, fixed_objects
from objects import BERTH
from oracle import Oracle, comparable, summarise
from storage_generator import KINDS, StorageGenerator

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
    *DEVICE_KINDS,
]
FIXED = [
    ("v1", "Namespace"),
    ("v1", "LimitRange"),
    ("scheduling.k8s.io/v1", "PriorityClass"),
    ("node.k8s.io/v1", "RuntimeClass"),
]
HEADER = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}


def try_create(plane, item):
    """False where the generator has made something that the API server refuses."""
    try:
        return bool(plane.create(item))
    except ApiError as error:
        if error.status not in (403, 422):
            raise
        return False


def lay_out(plane, generator, storage, devices):
    for api_version, kind in GENERATED:
        plane.delete_all(api_version, kind)
    for item in [
        *generator.cluster(),
        *(storage.objects() if storage else []),
        *(devices.objects() if devices else []),
    ]:
        is_running = item["metadata"]["name"].startswith("run-")
        if is_running and storage and generator.chance(0.3):
            storage.add_volumes(item)
        if try_create(plane, item) and is_running and generator.chance(0.08):
            plane.delete(item, grace_seconds=3600)
    items = [item for kind in GENERATED + FIXED for item in plane.items(*kind)]
    for item in items:
        item["metadata"].pop("managedFields", None)
    return {"apiVersion": "v1", "kind": "List", "items": items}


def drop_nominees(plane, cluster):
    """Only a node selector keeps them waiting. Without its filter, kube-scheduler would end their nominations."""
    for item in [item for item in cluster["items"] if item.get("status", {}).get("nominatedNodeName")]:
        plane.delete(item)
        cluster["items"].remove(item)


def ask_berth(folder, pod, claims):
    """`folder` holds cluster.json and config.json."""
    name = f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"
    command = [BERTH, "explain", name, "-f", folder / "cluster.json", "-f", "-", "-o", "json"]
    done = subprocess.run(
        [*command, "--config", folder / "config.json"],
        input="\n".join(map(json.dumps, [pod, *claims])),
        capture_output=True,
        text=True,
    )
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def compare_cluster(plane, seed, tally, with_devices):
    """Yields a fixture for each difference, and counts the kinds of answer."""
    generator = Generator(seed)
    storage = StorageGenerator(generator) if seed % 3 == 0 and not with_devices else None
    devices = DeviceGenerator(generator) if with_devices else None
    cluster = lay_out(plane, generator, storage, devices)
    labels = {
        item["metadata"]["name"]: item["metadata"]["labels"] for item in cluster["items"] if item["kind"] == "Node"
    }
    profile = generator.profile()
    configuration = HEADER | {"profiles": [profile]}
    if {"name": "NodeAffinity"} in profile.get("plugins", {}).get("filter", {}).get("disabled", []):
        drop_nominees(plane, cluster)
    (plane.folder / "cluster.json").write_text(json.dumps(cluster))
    (plane.folder / "config.json").write_text(json.dumps(configuration))
    with Oracle(plane, configuration) as oracle:
        for number in range(CASES_PER_CLUSTER):
            pod = generator.incoming_pod(f"try-{number}")
            claims = devices.equip(pod) if devices else []
            if not all(try_create(plane, item) for item in [*claims, storage.add_volumes(pod) if storage else pod]):
                continue
            expected = oracle.answer(pod["metadata"]["name"])
            plane.delete(pod)
            if "timed out trying to allocate" in str(expected):  # It tries every order of the same devices.
                print(f"kube-scheduler timed out on a case of seed {seed}, which is left out", flush=True)
                continue
            tally[list(expected)[-1]] += 1
            explanation = ask_berth(plane.folder, pod, claims)
            expected, got = comparable(expected, summarise(explanation))
            if claims and explanation.get("node"):
                flaws = list(devices.flaws(claims, explanation, labels[explanation["node"]]))
                got |= {"flaws": flaws} if flaws else {}
            if got != expected:
                case = {"pod": pod, "claims": claims, "config": configuration, "cluster": cluster}
                yield {"expect": expected, "got": got} | case


def compare(folder, first_seed, cases, save_to, with_devices=False):
    """Returns the count of each kind of answer, and the paths of the fixtures saved."""
    tally, saved = Counter(), []
    with ControlPlane(folder) as plane:
        plane.grant("reader", [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}])
        for item in fixed_objects():
            plane.create(item)
        admin = {"metadata": {"labels": {"resource.kubernetes.io/admin-access": "true"}}}
        plane.request("PATCH", "/api/v1/namespaces/default", admin)
        seed = first_seed
        while tally.total() < cases:
            for fixture in compare_cluster(plane, seed, tally, with_devices):
                save_to.mkdir(parents=True, exist_ok=True)
                saved.append(save_to / f"{seed}-{fixture['pod']['metadata']['name']}.json")
                saved[-1].write_text(json.dumps(fixture))
                print(
                    f"{saved[-1]}:\n  kube-scheduler: {fixture['expect']}\n  berth:          {fixture['got']}",
                    flush=True,
                )
            seed += 1
    return tally, saved


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1, help="of the first cluster; the next ones count up from it")
    parser.add_argument("--devices", action="store_true", help="give the pods resource claims")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tally, saved = compare(
            Path(folder), arguments.seed, arguments.cases, ROOT / "build" / "differences", arguments.devices
        )
    print(f"{tally.total()} cases, {len(saved)} differences; by answer: {dict(tally)}")
    return 1 if saved else 0


if __name__ == "__main__":
    sys.exit(main())
