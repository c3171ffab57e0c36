"""Puts generated cases to the real kube-scheduler and to berth, and saves each difference as a fixture."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from control_plane import ROOT, ApiError, ControlPlane
from device_generator import KINDS as DEVICE_KINDS
from device_generator import DeviceGenerator
from generator import Generator, fixed_objects
from large_generator import LargeGenerator
from objects import BERTH
from oracle import Oracle, comparable, summarise
from storage_generator import KINDS, StorageGenerator
from tally import Tally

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


def refusal_of(plane, item):
    """Creates it. Returns why not, where the generator has made something that the API server refuses."""
    try:
        plane.create(item)
    except ApiError as error:
        if error.status not in (403, 422):
            raise
        field = re.search(r"is invalid: \[?([\w.\[\]]+)", str(error))
        cause = re.sub(r"\[\w*\]?", "", field[1]) if field else f"HTTP {error.status}"
        return f"the API server refused a {item['kind']}: {cause}"
    return None


def lay_out(plane, generator, storage, devices, tally):
    for api_version, kind in GENERATED:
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
    items = [item for kind in GENERATED + FIXED for item in plane.items(*kind)]
    for item in items:
        item["metadata"].pop("managedFields", None)
    return {"apiVersion": "v1", "kind": "List", "items": items}


def drop_nominees(plane, cluster, tally):
    """Only a node selector keeps them waiting. Without its filter, kube-scheduler would end their nominations."""
    for item in [item for item in cluster["items"] if item.get("status", {}).get("nominatedNodeName")]:
        plane.delete(item)
        cluster["items"].remove(item)
        tally.left_out["a nominated pod, since the NodeAffinity filter is off"] += 1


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


def compare_cluster(plane, seed, tally, with_devices, is_large, cases):
    """Yields a fixture for each difference, and counts the kinds of answer."""
    generator = LargeGenerator(seed) if is_large else Generator(seed)
    storage = StorageGenerator(generator) if seed % 3 == 0 and not with_devices else None
    devices = DeviceGenerator(generator) if with_devices else None
    cluster = lay_out(plane, generator, storage, devices, tally)
    labels = {
        item["metadata"]["name"]: item["metadata"]["labels"] for item in cluster["items"] if item["kind"] == "Node"
    }
    tally.most_nodes = max(tally.most_nodes, len(labels))
    profile = generator.profile()
    configuration = HEADER | {"profiles": [profile]}
    if {"name": "NodeAffinity"} in profile.get("plugins", {}).get("filter", {}).get("disabled", []):
        drop_nominees(plane, cluster, tally)
    (plane.folder / "cluster.json").write_text(json.dumps(cluster))
    (plane.folder / "config.json").write_text(json.dumps(configuration))
    with Oracle(plane, configuration, tally) as oracle:
        for number in range(CASES_PER_CLUSTER):
            if is_large and tally.compared >= cases:  # Each takes long.
                break
            pod = generator.incoming_pod(f"try-{number}")
            claims = devices.equip(pod) if devices else []
            items = [*claims, storage.add_volumes(pod) if storage else pod]
            if refusal := next(filter(None, (refusal_of(plane, item) for item in items)), None):
                tally.dropped[refusal] += 1
                continue
            expected = oracle.answer(pod["metadata"]["name"])
            plane.delete(pod)
            if "timed out trying to allocate" in str(expected):  # It tries every order of the same devices.
                tally.dropped[f"kube-scheduler timed out in allocating devices (seed {seed})"] += 1
                continue
            tally.answers[list(expected)[-1]] += 1
            explanation = ask_berth(plane.folder, pod, claims)
            expected, got = comparable(expected, summarise(explanation), tally)
            if claims and explanation.get("node"):
                flaws = list(devices.flaws(claims, explanation, labels[explanation["node"]]))
                got |= {"flaws": flaws} if flaws else {}
            if got != expected:
                case = {"pod": pod, "claims": claims, "config": configuration, "cluster": cluster}
                yield {"expect": expected, "got": got} | case


def compare(folder, first_seed, cases, save_to, with_devices=False, is_large=False):
    """Returns a Tally, and the paths of the fixtures saved."""
    tally, saved = Tally(), []
    with ControlPlane(folder) as plane:
        plane.grant("reader", [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}])
        for item in fixed_objects():
            plane.create(item)
        admin = {"metadata": {"labels": {"resource.kubernetes.io/admin-access": "true"}}}
        plane.request("PATCH", "/api/v1/namespaces/default", admin)
        seed = first_seed
        while tally.compared < cases:
            for fixture in compare_cluster(plane, seed, tally, with_devices, is_large, cases):
                save_to.mkdir(parents=True, exist_ok=True)
                saved.append(save_to / f"{'large-' * is_large}{seed}-{fixture['pod']['metadata']['name']}.json")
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
    family = parser.add_mutually_exclusive_group()
    family.add_argument("--devices", action="store_true", help="give the pods resource claims")
    family.add_argument("--large", action="store_true", help="make clusters of over 1,000 nodes")
    arguments = parser.parse_args()
    save_to = ROOT / "build" / "differences"
    with tempfile.TemporaryDirectory() as folder:
        tally, saved = compare(
            Path(folder), arguments.seed, arguments.cases, save_to, arguments.devices, arguments.large
        )
    print(f"{tally}\n{len(saved)} differences")
    return 1 if saved else 0


if __name__ == "__main__":
    sys.exit(main())
