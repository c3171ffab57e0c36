"""The kubelet's Topology Manager by brute force: every hint of every resource, and every way to merge them.

It is what berth's filter is held against on machines of any shape; tests/node holds it to a real kubelet. Amounts are
plain numbers.
"""

import copy
import itertools
from collections import Counter, defaultdict

from control_plane import Object
from hardware import attributes

Zones = tuple[int, ...]
Hint = tuple[Zones, bool]
Amounts = dict[str, float]
Table = dict[str, list[float]]


def is_memory(resource: str) -> bool:
    return resource == "memory" or resource.startswith("hugepages-")


def aligned_requests(spec: Object) -> list[tuple[Amounts, bool]]:
    """Of each container in order, with whether it runs to its end before the next starts."""
    initial = spec.get("initContainers", [])
    containers = [*initial, *spec["containers"]]
    resources = [container["resources"] for container in containers]
    is_guaranteed = all(one["requests"] == one.get("limits") and "cpu" in one["requests"] for one in resources)
    found = []
    for position, container in enumerate(containers):
        asked = {name: float(text) for name, text in container["resources"]["requests"].items()}
        kept = {name: n for name, n in asked.items() if "/" in name or (n and is_guaranteed and n.is_integer())}
        found.append((kept, position < len(initial) and "restartPolicy" not in container))
    return found


def whole_pod(parts: list[tuple[Amounts, bool]]) -> Amounts:
    running: Counter[str] = Counter()
    peak: Counter[str] = Counter()
    for amounts, ends in parts:
        peak |= running + Counter(amounts)
        running += Counter() if ends else Counter(amounts)
    return {name: peak[name] for amounts, _ in parts for name in amounts}


class Kubelet:
    def __init__(self, report: Object) -> None:
        stated = attributes(report)
        self.policy, self.scope = stated["topologyManagerPolicy"], stated["topologyManagerScope"]
        self.count = len(report["zones"])
        self.every = [s for n in range(1, self.count + 1) for s in itertools.combinations(range(self.count), n)]
        self.every.sort(key=lambda zones: (len(zones), zones[::-1]))
        self.size: Table = defaultdict(lambda: self.count * [0.0])
        self.free: Table = defaultdict(lambda: self.count * [0.0])
        self.reusable: Table = defaultdict(lambda: self.count * [0.0])
        self.init_cpu_zones: set[int] = set()
        self.groups: dict[int, Zones] = {}
        for number, zone in enumerate(report["zones"]):
            for one in zone["resources"]:
                self.size[one["name"]][number] = float(one["allocatable" if is_memory(one["name"]) else "capacity"])
                self.free[one["name"]][number] = float(one["available"])
                if is_memory(one["name"]) and one["available"] != one["allocatable"]:
                    self.groups[number] = (number,)

    def has(self, zones: Zones, amounts: Amounts, *tables: Table) -> bool:
        return all(sum(table[name][z] for table in tables for z in zones) >= n for name, n in amounts.items())

    def hints(self, amounts: Amounts) -> list[Hint]:
        """For resources that one manager gives out together: the sets of zones with room, and which it prefers."""
        narrowest = min((len(zones) for zones in self.every if self.has(zones, amounts, self.size)), default=0)
        bound = {z for name in amounts if not is_memory(name) for z in range(self.count) if self.reusable[name][z]}
        # Which CPUs are used again depends on their cores, so berth takes it that some may be left.
        bound |= self.init_cpu_zones if "cpu" in amounts else set()
        is_grouped = any(map(is_memory, amounts))
        return [
            (zones, len(zones) == narrowest)
            for zones in self.every
            if self.has(zones, amounts, self.free, self.reusable)
            and bound <= set(zones)
            and not (is_grouped and any(self.groups.get(z, zones) != zones for z in zones))
        ]

    def by_manager(self, asked: Amounts) -> tuple[Amounts, list[Amounts]]:
        amounts = {name: n for name, n in asked.items() if any(self.size.get(name, []))}
        memory = {name: n for name, n in amounts.items() if is_memory(name)}
        return memory, [{name: n} for name, n in amounts.items() if name not in memory]

    def merge(self, asked: Amounts) -> Hint | None:
        memory, others = self.by_manager(asked)
        # A memory manager with no room has no preference.
        offers = [*filter(None, [self.hints(memory) if memory else []]), *map(self.hints, others)]
        if not offers:
            return () if self.policy == "single-numa-node" else self.every[-1], True
        merged = {
            (
                tuple(z for z in range(self.count) if all(z in zones for zones, _ in choice)),
                set(choice) == {(choice[0][0], True)},
            )
            for choice in itertools.product(*offers)
        }
        preferred = [
            z for z in self.every if (z, True) in merged and (self.policy != "single-numa-node" or len(z) == 1)
        ]
        if preferred or self.policy in ("restricted", "single-numa-node"):
            return (preferred[0], True) if preferred else None
        if self.policy == "none":
            return (), False
        aim = max(len(offer[0][0]) if offer else 0 for offer in offers)
        rest = [zones for zones in self.every if (zones, False) in merged]
        return min(rest, key=lambda zones: (len(zones) > aim, abs(len(zones) - aim)), default=()), False

    def place_memory(self, memory: Amounts, hint: Hint) -> Zones | None:
        zones, is_preferred = ((), False) if self.policy == "none" else hint
        if self.has(zones, memory, self.free):
            return zones if all(self.groups.get(z, zones) == zones for z in zones) else None
        wider = next((one for one in self.hints(memory) if set(zones) <= set(one[0])), None)
        return wider[0] if wider and (wider[1] or not is_preferred) else None

    def take(self, name: str, left: float, zones: Zones, ends: bool) -> bool:
        taken = self.count * [0.0]
        for within in [zones, range(self.count)]:
            for source in [self.reusable[name], self.free[name]]:
                while left and (rest := [z for z in within if source[z]]):
                    zone = min((not self.size[name][z] <= source[z] <= left, source[z], z) for z in rest)[2]
                    part = min(left, source[zone])
                    source[zone], taken[zone], left = source[zone] - part, taken[zone] + part, left - part
        if ends:
            self.reusable[name] = [a + b for a, b in zip(self.reusable[name], taken, strict=True)]
        if name == "cpu":
            self.init_cpu_zones = {z for z in self.init_cpu_zones if self.free[name][z]}
            self.init_cpu_zones |= {z for z in range(self.count) if self.reusable[name][z]}
        return left == 0

    def allocate(self, asked: Amounts, hint: Hint | None, ends: bool) -> bool:
        memory, others = self.by_manager(asked)
        zones = self.place_memory(memory, hint) if hint and memory else ()
        if hint is None or zones is None:
            return False
        self.groups |= dict.fromkeys(zones, zones)
        wishes = [(name, n, zones) for name, n in memory.items()]
        wishes += [(name, n, hint[0]) for amounts in others for name, n in amounts.items()]
        return all(self.take(*wish, ends) for wish in wishes)

    def admit(self, spec: Object) -> bool:
        parts = aligned_requests(spec)
        before = copy.deepcopy((self.free, self.groups))
        # The memory manager's hint for a pod leaves out the huge pages that only init containers ask for.
        of_main = {name for amounts, _ in parts[len(spec.get("initContainers", [])) :] for name in amounts}
        pod_hint = self.merge(
            {name: n for name, n in whole_pod(parts).items() if name in of_main or not is_memory(name)}
        )
        is_admitted = all(
            self.allocate(asked, pod_hint if self.scope == "pod" else self.merge(asked), ends) for asked, ends in parts
        )
        self.reusable.clear()
        self.init_cpu_zones.clear()
        if not is_admitted:
            self.free, self.groups = before
        return is_admitted
