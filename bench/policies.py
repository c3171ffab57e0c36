"""What the opt-in policies achieve, and what they cost. All of it runs through `berth plan`."""

import json
import random
import statistics
import subprocess
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import offline
import shapes
from contenders import BERTH
from control_plane import Object

QUOTAS = "scheduling.x-k8s.io/v1alpha1"


def configure(path: Path, plugins: Object, **arguments: Object) -> list[str]:
    profile = {"plugins": plugins, "pluginConfig": [{"name": name, "args": args} for name, args in arguments.items()]}
    header = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    path.write_text(json.dumps(header | {"profiles": [profile]}))
    return ["--config", str(path)]


def enabled(*names: str) -> Object:
    return {"multiPoint": {"enabled": [{"name": name} for name in names]}}


USUAL_WEIGHTS: Object = {
    "score": {"enabled": [{"name": "NodeResourcesFit", "weight": 20}, {"name": "RealTimeLoadAware", "weight": 80}]}
}


def placements(folder: Path, items: Iterable[Object], flags: list[str]) -> list[Object]:
    offline.write_list(folder / "input.json", items)
    done = subprocess.run(
        [str(BERTH), "plan", "-f", f"{folder}/input.json", "-o", "json", *flags], capture_output=True, text=True
    )
    if done.returncode not in (0, 1):
        raise RuntimeError(done.stderr)
    placed: list[Object] = json.loads(done.stdout)["placed"]
    return placed


def plain_node(name: str, cores: int) -> Object:
    size = {"cpu": str(cores), "memory": f"{4 * cores}Gi", "pods": "110"}
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": {"allocatable": size}}


def node_load(name: str, share: float, timestamp: str = "2026-01-31T09:00:00Z") -> Object:
    header = {"apiVersion": "berth.dev/v1alpha1", "kind": "NodeLoad", "metadata": {"name": name}}
    return header | {"timestamp": timestamp, "cpu": {"utilization": share}, "memory": {"utilization": 0.3}}


def quota(tenant: str, least: int, most: int) -> Object:
    spec = {"min": {"cpu": str(least)}, "max": {"cpu": str(most)}}
    return {
        "apiVersion": QUOTAS,
        "kind": "ElasticQuota",
        "metadata": {"name": "quota", "namespace": tenant},
        "spec": spec,
    }


def run_burst(folder: Path) -> None:
    cores, target, chance = 32, 0.6, random.Random(1)
    shares = {f"node-{i:03}": round(chance.uniform(0.05, 0.8), 3) for i in range(100)}
    sizes = {f"default/new-{i}": chance.choice([250, 500, 750]) for i in range(1000)}
    items = [item for name, share in shares.items() for item in [plain_node(name, cores), node_load(name, share)]]
    # Offline, "now" is the newest sample. This one is of no node, and makes all the others 60 s old.
    items.append(node_load("elsewhere", 0, "2026-01-31T09:01:00Z"))
    items += [shapes.pod(key.split("/")[1], {}, size, 256, {}) for key, size in sizes.items()]
    print(f"\n{len(sizes)} pods onto {len(shares)} nodes at 5% to 80% of real load, with a target of {target:.0%}")
    print(
        f"{'profile':<34}{'placed':>8}{'pods that pushed a node past it':>33}{'such nodes':>12}{'hottest of them':>17}"
    )
    profiles: list[tuple[str, Object | None]] = [
        ("default", None),
        ("RealTimeLoadAware, no estimates", {"targetLoad": 60, "estimatePercent": 0}),
        ("RealTimeLoadAware", {"targetLoad": 60}),
    ]
    for title, arguments in profiles:
        flags = configure(folder / "config.json", USUAL_WEIGHTS, RealTimeLoadAware=arguments) if arguments else []
        used = {name: round(share * cores * 1000) for name, share in shares.items()}
        pushed: Counter[str] = Counter()
        placed = placements(folder, items, flags)
        for one in placed:
            size, limit = sizes[one["pod"]], round(target * cores * 1000)
            if used[one["node"]] + size > limit >= min(used.values()) + size:
                pushed[one["node"]] += 1
            used[one["node"]] += size
        hottest = f"{max(used[name] for name in pushed) / cores / 1000:.0%}" if pushed else "-"
        print(f"{title:<34}{len(placed):>8}{pushed.total():>33}{len(pushed):>12}{hottest:>17}", flush=True)


class Tenancy:
    """Pods of 1 to 4 CPUs come and go in ticks. A victim goes back in the queue, and starts its work again."""

    NODES, CORES, TICKS = 20, 12, 150
    MIN = NODES * CORES // 3

    def __init__(self, folder: Path, flags: list[str], seed: int) -> None:
        self.folder, self.flags, self.chance = folder, flags, random.Random(seed)
        self.sizes: dict[str, int] = {}  # Of the pods that exist, in order of arrival.
        self.lengths: dict[str, int] = {}
        self.running: dict[str, tuple[str, int]] = {}  # The node, and the tick at which it ends.
        self.wronged: set[str] = set()
        self.evictions = 0

    def arrive(self, tick: int) -> None:
        for tenant, count in [
            ("flood", 20),
            ("shop", self.chance.randint(0, 5)),
            ("search", self.chance.randint(0, 5)),
        ]:
            for i in range(count):
                key = f"{tenant}/p{tick}-{i}"
                self.sizes[key], self.lengths[key] = self.chance.choice([1, 1, 2, 4]), self.chance.randint(5, 15)

    def objects(self) -> Iterator[Object]:
        yield from (plain_node(f"n{i}", self.CORES) for i in range(self.NODES))
        yield from (quota(tenant, self.MIN, 3 * self.MIN) for tenant in ["flood", "shop", "search"])
        for key, size in self.sizes.items():
            tenant, name = key.split("/")
            made = shapes.pod(
                name, {}, 1000 * size, 256, {"nodeName": self.running[key][0]} if key in self.running else {}
            )
            yield made | {"metadata": {"name": name, "namespace": tenant}}

    def tick(self, tick: int) -> float:
        """Returns the share of the CPUs that is then in use."""
        for key in [key for key, (_, end) in self.running.items() if end <= tick]:
            del self.running[key], self.sizes[key]
        self.arrive(tick)
        for one in placements(self.folder, list(self.objects()), self.flags):
            for victim in one.get("victims", []):
                del self.running[victim]
                self.evictions += 1
            self.running[one["pod"]] = (one["node"], tick + self.lengths[one["pod"]])
        held: Counter[str] = Counter()
        for key in self.running:
            held[key.split("/")[0]] += self.sizes[key]
        in_use = held.total() / (self.NODES * self.CORES)
        for key, size in self.sizes.items():
            if key not in self.running and held[key.split("/")[0]] + size <= self.MIN:
                held[key.split("/")[0]] += size  # Only as many wait unjustly as the min has room for.
                self.wronged.add(key)
        return in_use


def run_tenants(folder: Path) -> None:
    print(f"\nThree tenants with a min of a third each, one of them flooding; five runs of {Tenancy.TICKS} ticks")
    print(f"{'queue':<16}{'pods':>8}{'waited within their min':>26}{'evictions':>11}{'utilisation':>13}  in each run")
    for name in ["PrioritySort", "DynamicWeight"]:
        runs = [Tenancy(folder, configure(folder / "config.json", enabled(name)), seed) for seed in range(1, 6)]
        in_use = [statistics.mean(run.tick(tick) for tick in range(Tenancy.TICKS)) for run in runs]
        pods, wronged = sum(len(run.lengths) for run in runs), sum(len(run.wronged) for run in runs)
        print(
            f"{name:<16}{pods:>8}{f'{wronged} ({wronged / pods:.2%})':>26}{sum(run.evictions for run in runs):>11}"
            f"{statistics.mean(in_use):>13.2%}  {' '.join(f'{share:.2%}' for share in in_use)}",
            flush=True,
        )


def surroundings(node_count: int) -> Iterator[Object]:
    chance = random.Random(1)
    for i, node in enumerate(shapes.nodes(node_count)):
        node["metadata"]["labels"] |= {
            "topology.kubernetes.io/region": "east",
            "topology.kubernetes.io/rack": f"r{i // 120}",
        }
        yield from [node, node_load(node["metadata"]["name"], round(chance.uniform(0.05, 0.7), 3))]
    yield from (quota(f"team-{team}", 1000, 100_000) for team in range(10))
    yield from shapes.running_pods(node_count)


def with_policies(pods: Iterable[Object], asks: bool) -> Iterator[Object]:
    """Puts each app with a tenant and, if it `asks`, makes it a gang that uses all four annotations."""
    groups = set()
    for pod in pods:
        metadata, app = pod["metadata"], pod["metadata"]["labels"]["app"]
        metadata["namespace"] = f"team-{int(app.split('-')[1]) % 10}"
        if asks:
            metadata["labels"]["scheduling.x-k8s.io/pod-group"] = app
            groups.add((metadata["namespace"], app))
            metadata["annotations"] = {
                "berth.dev/require": "pool != 'pool-0' && cpu.utilization < 0.75",
                "berth.dev/prefer": "disk == 'ssd'",
                "berth.dev/topology": "east",
                "berth.dev/near": f"app={app}",
            }
        yield pod
    for namespace, name in sorted(groups):
        yield {
            "apiVersion": QUOTAS,
            "kind": "PodGroup",
            "metadata": {"name": name, "namespace": namespace},
            "spec": {"minMember": 8},
        }


def run_cost(folder: Path, node_count: int) -> None:
    count = 4 * node_count
    plugins = enabled("RealTimeSort", "TopologyHierarchy", "DynamicWeight", "Coscheduling") | USUAL_WEIGHTS
    flags = configure(folder / "config.json", plugins, RealTimeLoadAware={"thresholds": {"cpu.utilization": 90}})
    print(f"\nµs to decide each of {count} pods on {node_count} nodes; the median of five runs, taken in turn")
    print(f"{'shape':<16}{'default':>9}{'all plugins on':>22}{'and every pod uses all':>26}")
    for name in ["requests", "mixed"]:
        pods = list(shapes.mixed(count) if name == "mixed" else shapes.replicas(count))
        for asks in [False, True]:
            offline.write_list(folder / f"{asks}.json", [*surroundings(node_count), *with_policies(pods, asks)])
        ways: list[tuple[Path, list[str]]] = [
            (folder / "False.json", []),
            (folder / "False.json", flags),
            (folder / "True.json", flags),
        ]
        runs = [[offline.plan(path, own_flags) for path, own_flags in ways] for _ in range(5)]
        if any(run.placed != count for turn in runs for run in turn):
            raise RuntimeError("a pod was not placed")
        usual, on, used = (
            statistics.median(run.schedule_seconds for run in way) / count * 1e6 for way in zip(*runs, strict=True)
        )
        print(f"{name:<16}{usual:>9.1f}{on:>15.1f} ({on / usual:.1f}x){used:>19.1f} ({used / usual:.1f}x)", flush=True)


def run(folder: Path, node_count: int) -> None:
    run_burst(folder)
    run_tenants(folder)
    run_cost(folder, node_count)
