"""The kubelet's Topology Manager by brute force: every hint of every resource, and every way to merge them.

It is what berth's filter is held against. Amounts are plain numbers.
"""

import copy
import itertools
from collections import Counter, defaultdict

from control_plane import Object

Zones = tuple[int, ...]
Amounts = dict[str, float]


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
        kept = {name: n for name, n in asked.items() if n and ("/" in name or (is_guaranteed and n.is_integer()))}
        found.append((kept, position < len(initial) and "restartPolicy" not in container))
    return found


def whole_pod(parts: list[tuple[Amounts, bool]]) -> Amounts:
    running: Counter[str] = Counter()
    peak: Counter[str] = Counter()
    for amounts, ends in parts:
        peak |= running + Counter(amounts)
        running += Counter() if ends else Counter(amounts)
    return dict(peak)


class Kubelet:
    def __init__(self, report: Object) -> None:
        attributes = {one["name"]: one["value"] for one in report["attributes"]}
        self.policy, self.scope = attributes["topologyManagerPolicy"], attributes["topologyManagerScope"]
        self.count = len(report["zones"])
        self.size: dict[str, list[float]] = defaultdict(lambda: self.count * [0.0])
        self.free: dict[str, list[float]] = defaultdict(lambda: self.count * [0.0])
        for number, zone in enumerate(report["zones"]):
            for one in zone["resources"]:
                self.size[one["name"]][number] = float(one["allocatable" if is_memory(one["name"]) else "capacity"])
                self.free[one["name"]][number] = float(one["available"])

    def hints(self, group: Amounts, reusable: dict[str, list[float]]) -> list[tuple[Zones, bool]]:
        """For resources that one manager gives out together: the sets of zones with room, and which it prefers."""
        every = [s for n in range(1, self.count + 1) for s in itertools.combinations(range(self.count), n)]

        def has(zones: Zones, *tables: dict[str, list[float]]) -> bool:
            return all(sum(t[name][z] for t in tables for z in zones) >= n for name, n in group.items())

        narrowest = min((len(zones) for zones in every if has(zones, self.size)), default=0)
        bound = {z for name in group if not is_memory(name) for z in range(self.count) if reusable[name][z]}
        return [
            (zones, len(zones) == narrowest)
            for zones in every
            if has(zones, self.free, reusable) and bound <= set(zones)
        ]

    def merge(self, amounts: Amounts, reusable: dict[str, list[float]]) -> Zones | None:
        groups = [{name: n} for name, n in amounts.items() if not is_memory(name)]
        groups += filter(None, [{name: n for name, n in amounts.items() if is_memory(name)}])
        preferred: list[Zones] = [
            choice[0][0]
            for choice in itertools.product(*(self.hints(group, reusable) for group in groups))
            if all(hint == (choice[0][0], True) for hint in choice)
            and (self.policy == "restricted" or len(choice[0][0]) == 1)
        ]
        return min(zones[::-1] for zones in preferred)[::-1] if preferred else None

    def admit(self, spec: Object) -> bool:
        parts = aligned_requests(spec)
        before = copy.deepcopy(self.free)
        reusable: dict[str, list[float]] = defaultdict(lambda: self.count * [0.0])
        for asked, ends in [(whole_pod(parts), False)] if self.scope == "pod" else parts:
            amounts = {name: n for name, n in asked.items() if any(self.size.get(name, []))}
            zones = self.merge(amounts, reusable) if amounts else ()
            if zones is None:
                self.free = before
                return False
            for name, left in amounts.items():
                taken = self.count * [0.0]
                for source in [reusable[name], self.free[name]]:
                    for zone in sorted(zones, key=source.__getitem__, reverse=True):
                        part = min(left, source[zone])
                        source[zone], taken[zone], left = source[zone] - part, taken[zone] + part, left - part
                if ends:
                    reusable[name] = [a + b for a, b in zip(reusable[name], taken, strict=True)]
        return True
