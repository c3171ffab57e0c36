"""Times the questions on a snapshot of a large cluster, against the time that reading it takes in the same run."""

import json
import os
import re
import statistics
import subprocess
import time
from pathlib import Path

import shapes
import yaml  # type: ignore[import]
from contenders import BERTH
from control_plane import ROOT, Object
from offline import write_list

PARSE_ONLY = ROOT / "build/parse_only"
QUESTIONS = [
    ["explain", "stuck"],
    ["explain"],
    ["survive"],
    ["survive", "--by", "zone"],
    ["capacity", "deploy/app-3"],
    ["lint"],
]


def berth(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([BERTH, *arguments], capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise RuntimeError(done.stderr)
    return done


def as_running(pod: Object, node: str) -> Object:
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": pod["metadata"]["labels"]["app"] + "-1"}
    metadata = pod["metadata"] | {"uid": pod["metadata"]["name"], "ownerReferences": [owner | {"controller": True}]}
    metadata["labels"] |= {"pod-template-hash": "1"}
    return pod | {"metadata": metadata, "spec": pod["spec"] | {"nodeName": node}}


def make_snapshot(folder: Path, node_count: int) -> Path:
    """Thirty pods a node where berth puts them, and one that needs a toleration and a smaller request at once."""
    path, nodes, pods = folder / "snapshot.json", list(shapes.nodes(node_count)), list(shapes.mixed(30 * node_count))
    write_list(path, nodes + pods)
    where = {
        entry["pod"]: entry["node"] for entry in json.loads(berth("plan", "-f", path, "-o", "json").stdout)["placed"]
    }
    stuck = shapes.pod(
        "stuck", {"app": "app-3"}, 40_000, 64, shapes.anti_affinity(3) | {"nodeSelector": {"pool": "pool-0"}}
    )
    write_list(path, [*nodes, *(as_running(pod, where[f"default/{pod['metadata']['name']}"]) for pod in pods), stuck])
    path.write_text(berth("snapshot", "-f", path).stdout)
    return path


def measure(question: list[str], path: Path) -> tuple[float, float]:
    """The seconds to read the file, and those of the whole command."""
    start = time.monotonic()
    done = berth(*question, "-f", path, "-o", "json", "--timings")
    whole = time.monotonic() - start
    if question[0] == "explain" and '"command"' not in done.stdout:
        raise RuntimeError("no fix was found")
    return float(re.findall(r"read +([\d.]+) ms", done.stderr)[0]) / 1000, whole


def run(folder: Path, node_count: int) -> None:
    path = make_snapshot(folder, node_count)
    print(
        f"\nA snapshot of {node_count} nodes and {30 * node_count} pods, {path.stat().st_size >> 20} MiB; median of 3"
    )
    parsing = statistics.median(float(subprocess.check_output([PARSE_ONLY, path])) for _ in range(3))
    print(f"simdjson alone parses it in {parsing:.3f} s")
    print(f"{'question':<24}{'reading':>10}{'in all':>10}{'ratio':>8}", flush=True)
    for question in QUESTIONS:
        reading, whole = sorted((measure(question, path) for _ in range(3)), key=lambda times: times[1] / times[0])[1]
        print(f"{' '.join(question):<24}{reading:>8.2f} s{whole:>8.2f} s{whole / reading:>8.1f}", flush=True)
    run_yaml(path)
    run_fixes(path)


def run_yaml(path: Path) -> None:
    """Against libyaml, which here only parses."""
    as_yaml = path.with_suffix(".yaml")
    as_yaml.write_text(yaml.dump(json.loads(path.read_text()), Dumper=yaml.CSafeDumper))
    parsing = statistics.median(float(subprocess.check_output([PARSE_ONLY, as_yaml])) for _ in range(3))
    reading = statistics.median(measure(["explain", "stuck"], as_yaml)[0] for _ in range(3))
    size = as_yaml.stat().st_size >> 20
    print(f"As YAML, {size} MiB: berth reads it in {reading:.2f} s, and libyaml alone parses it in {parsing:.2f} s")


def run_fixes(path: Path) -> None:
    """Twenty workloads, each Pending for two reasons."""
    more = path.with_name("stuck.json")
    rules = [shapes.anti_affinity(i) | {"nodeSelector": {"pool": "pool-0"}} for i in range(20)]
    write_list(more, [shapes.pod(f"stuck-{i}", {"app": f"app-{i}"}, 40_000, 64, spec) for i, spec in enumerate(rules)])
    cores = sorted(os.sched_getaffinity(0))
    for allowed in (cores[:1], cores):
        command = ["taskset", "-c", ",".join(map(str, allowed)), str(BERTH), "explain", "--all", "--timings"]
        runs = (subprocess.run([*command, "-f", path, "-f", more], capture_output=True, text=True) for _ in range(3))
        seconds = statistics.median(float(re.findall(r"explain +([\d.]+) ms", one.stderr)[0]) / 1000 for one in runs)
        print(f"Causes and fixes for 21 workloads, on {len(allowed)} of {len(cores)} cores: {seconds:.2f} s")
