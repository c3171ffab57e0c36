"""What GPUFragmentation gains and costs on a made-up cluster that is asked for 130% of its GPUs."""

import random
import statistics
from pathlib import Path

import offline
import policies
from control_plane import ROOT, Object

GPU = "nvidia.com/gpu"
WANTS = {0.1: 4, 0.25: 8, 0.33: 5, 0.47: 9, 0.6: 5, 0.81: 9, 1: 55, 2: 3, 4: 1, 8: 1}


def gpu_node(name: str, gpus: int, cores: int) -> Object:
    made = policies.plain_node(name, cores)
    made["status"]["allocatable"][GPU] = str(gpus)
    return made


def gpu_pod(name: str, gpus: float, cores: float) -> Object:
    limits = {"cpu": f"{round(1000 * cores)}m", "memory": f"{round(3000 * cores)}Mi"}
    limits |= {GPU: str(gpus)} if gpus >= 1 else {}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "annotations": {"gpu-fraction": str(gpus)} if gpus < 1 else {}},
        "spec": {"containers": [{"name": "main", "image": "example.com/main:1", "resources": {"limits": limits}}]},
    }


def run(folder: Path, node_count: int) -> None:
    chance = random.Random(1)
    sizes = chance.choices([(2, 32), (2, 96), (4, 64), (8, 96)], k=node_count)
    capacity = sum(gpus for gpus, _ in sizes)
    items = [gpu_node(f"node-{i}", *size) for i, size in enumerate(sizes)]
    wants: dict[str, float] = {}
    demand = 0.0
    while demand < 1.3 * capacity:
        name, (gpus,) = f"p{len(wants)}", chance.choices(list(WANTS), list(WANTS.values()))
        items.append(gpu_pod(name, gpus, gpus * chance.choice([4, 6, 8, 10, 11, 12])))
        wants[f"default/{name}"] = gpus
        demand += gpus
    print(f"\n{len(wants)} pods on {node_count} nodes with {capacity} GPUs; the median of five runs, taken in turn")
    ways: dict[str, list[str]] = {
        "default": [],
        "GPUFragmentation": ["--config", str(ROOT / "examples" / "gpus" / "config.yaml")],
    }
    placed = {name: policies.placements(folder, items, flags) for name, flags in ways.items()}
    runs = [{name: offline.plan(folder / "input.json", flags) for name, flags in ways.items()} for _ in range(5)]
    micros = {name: statistics.median(turn[name].schedule_seconds for turn in runs) / len(wants) * 1e6 for name in ways}
    for name in ways:
        share = sum(wants[entry["pod"]] for entry in placed[name]) / capacity
        print(
            f"{name:<18}{share:>7.1%} allocated{micros[name]:>8.1f} µs a pod ({micros[name] / micros['default']:.1f}x)"
        )
