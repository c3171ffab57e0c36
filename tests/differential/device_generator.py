"""Seeded slices, classes and claims for a Generator, and a check of the devices that berth gives out."""

import re
from collections import defaultdict

from generator import HOST, ZONE
from hardware import (
    GPU,
    NIC,
    PCIE_ROOT,
    RESOURCE,
    device,
    device_class,
    resource_claim,
    resource_slice,
    selectors,
    uses,
)

KINDS = [(RESOURCE, kind) for kind in ["DeviceClass", "ResourceSlice", "ResourceClaim"]]
OWN, SIZE = f"device.attributes['{GPU}']", f"device.capacity['{GPU}'].memory"
VERSIONS = ["1.0.0-alpha.2", "1.0.0-alpha.10", "1.0.0", "1.10.0+build", "2.0.0"]
# Each expression, and the same in Python. Those of a GPU would be errors on a NIC.
GPU_TESTS = {
    f"{OWN}.model == 'a100'": lambda d: d["model"] == "a100",
    f"{OWN}.model in ['h100', 't4']": lambda d: d["model"] != "a100",
    f"{OWN}['model'].upperAscii().startsWith('H')": lambda d: d["model"] == "h100",
    f"{OWN}.model.matches(r'^\\w\\d{{3}}$') && size({OWN}.model) == 4": lambda d: d["model"] != "t4",
    f"{OWN}.model.split('0').size() > 1 && {OWN}.model.substring(1, 2) == '1'": lambda d: d["model"] != "t4",
    f"{OWN}.model.replace('00', 'x').indexOf('x') == -1": lambda d: d["model"] == "t4",
    f"{OWN}.index % 2 == 0": lambda d: d["index"] % 2 == 0,
    f"{OWN}.index / 2 + 1 > 1.5": lambda d: d["index"] > 1,
    f"{OWN}.index != '1' && string({OWN}.index) != '0'": lambda d: d["index"] != 0,
    f"{SIZE}.compareTo(quantity('40Gi')) >= 0": lambda d: d["memory"] >= 40,
    f"{SIZE}.sub(quantity('20Gi')).isLessThan(quantity('0'))": lambda d: d["memory"] < 20,
    f"{SIZE} == quantity('81920Mi') || {SIZE}.asInteger() < 0": lambda d: d["memory"] == 80,
    f"{OWN}.driver.isGreaterThan(semver('1.0.0-alpha.9'))": lambda d: d["driver"] != VERSIONS[0],
    f"{OWN}.driver.major() == 1 && {OWN}.driver != semver('1.10.0')": lambda d: d["driver"] in VERSIONS[:3],
    f"{OWN}.driver.compareTo(semver('v1.02', true)) < 0": lambda d: d["driver"] in VERSIONS[:3],
    f"cel.bind(g, {OWN}, g.index > 0 ? g.model != 't4' : true)": lambda d: d["index"] == 0 or d["model"] != "t4",
    f"[1, 2, 3].exists(i, i == {OWN}.index)": lambda d: d["index"] in (1, 2, 3),
    f"[0, 1].map(i, i * 2).all(i, i != {OWN}.index)": lambda d: d["index"] not in (0, 2),
    f"['a', 'h', '1'].exists_one(s, {OWN}.model.contains(s))": lambda d: False,
    f"{OWN}.mig || {OWN}.index < 100": lambda d: True,
}
ANY_TESTS = {
    f"has({OWN}.mig) && {OWN}.mig": lambda d: d.get("mig", False),
    f"!('mig' in {OWN})": lambda d: "mig" not in d,
    f"{OWN}.?mig.orValue(true) == true": lambda d: d.get("mig", True),
    f"{OWN}.filter(key, key.endsWith('ig')).size() == 0": lambda d: "mig" not in d,
    f"'{GPU}' in device.attributes": lambda d: "model" in d,
    "device.attributes['resource.kubernetes.io'].pcieRoot.endsWith(':00')": lambda d: d[PCIE_ROOT].endswith("00"),
}
ERRORS = [f"{OWN}.absent == 1", "device.attributes['resource.kubernetes.io'].pcieRoot > 1"]
BIG = f"{SIZE}.compareTo(quantity('40Gi')) >= 0"
CLASSES = {"gpu": [GPU], "nic": [NIC], "big": [GPU, BIG]}


def facts_of(entry):
    facts = {name: next(iter(value.values())) for name, value in entry["attributes"].items()}
    return facts | {"memory": int(entry["capacity"]["memory"]["value"][:-2])}


class DeviceGenerator:
    def __init__(self, generator):
        self.random = generator
        self.slices, self.claims = [], {}

    def devices(self, driver, start, count):
        random = self.random
        for index in range(start, start + count):
            own = {"model": {"string": random.choice(["a100", "h100", "t4"])}, "index": {"int": index}}
            own |= {"driver": {"version": random.choice(VERSIONS)}}
            own |= random.some(0.4, mig=lambda: {"bool": random.chance(0.5)})
            memory = f"{random.choice([16, 40, 80])}Gi"
            yield device(f"d{index}", random.randint(0, 1), memory, **(own if driver == GPU else {}))

    def pool(self, name, driver, **reach):
        """It may be in two slices, lack one, or have one of an older generation."""
        random = self.random
        count = random.choice([1, 1, 2])
        shapes = [(2, 10 * part) for part in range(count)] + ([(1, 0)] if random.chance(0.2) else [])
        stated = count + random.chance(0.02)
        for number, (generation, start) in enumerate(shapes):
            pool = {"name": name, "generation": generation, "resourceSliceCount": stated}
            made = resource_slice(
                name, driver, self.devices(driver, start, random.choice([0, 2, 3, 4, 6])), pool=pool, **reach
            )
            yield made | {"metadata": {"name": f"{name}.{driver}.{number}"}}

    def near(self, key, values):
        return {"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": values}]}]}

    def held_claim(self, name, holder, entry):
        random, spec = self.random, holder["spec"]
        result = {"request": "gpu", "driver": spec["driver"], "pool": spec["pool"]["name"], "device": entry["name"]}
        admin = random.some(0.15, adminAccess=lambda: True)
        where = spec.get("nodeSelector") or ("nodeName" in spec and self.near(HOST, [spec["nodeName"]]))
        status = {"allocation": {"devices": {"results": [result | admin]}} | ({"nodeSelector": where} if where else {})}
        status |= random.some(0.6, reservedFor=lambda: [{"resource": "pods", "name": "other", "uid": "other"}])
        return resource_claim(name, {"name": "gpu", "exactly": {"deviceClassName": "gpu"} | admin}) | {"status": status}

    def objects(self):
        random = self.random
        for name, (driver, *more) in CLASSES.items():
            yield device_class(name, driver, selectors=selectors(f"device.driver == '{driver}'", *more))
        for name in random.node_names:
            self.slices += [one for driver in [GPU, NIC] if random.chance(0.9) for one in self.pool(name, driver)]
        if random.chance(0.4):
            reach = random.choice([{"allNodes": True}, {"nodeSelector": self.near(ZONE, random.subset("abc"))}])
            self.slices += self.pool("network", random.choice([GPU, NIC]), **reach)
        for holder in self.slices:
            for entry in holder["spec"]["devices"]:
                if holder["spec"]["pool"]["generation"] == 2 and random.chance(0.2):
                    name = f"held-{len(self.claims)}"
                    self.claims[name] = self.held_claim(name, holder, entry)
        yield from self.slices
        yield from self.claims.values()

    def option(self, may_take_all):
        random = self.random
        name = "absent" if random.chance(0.01) else random.choice(["gpu", "gpu", "nic", "big"])
        tests = [*ANY_TESTS, *(GPU_TESTS if name != "nic" else [])]
        option = {
            "deviceClassName": name,
            "selectors": selectors(*random.sample(tests, random.choice([0, 0, 1, 1, 1, 2]))),
        }
        if may_take_all and random.chance(0.12):
            return option | {"allocationMode": "All"}
        return option | {"count": 33 if random.chance(0.005) else random.choice([1, 1, 1, 2, 3])}

    def request(self, name, may_take_all):
        random = self.random
        if random.chance(0.25):  # kube-scheduler loses track of any but the first, if that is for all.
            options = [self.option(may_take_all and i == 0) | {"name": f"o{i}"} for i in range(random.randint(1, 3))]
            return {"name": name, "firstAvailable": options}
        return {"name": name, "exactly": self.option(may_take_all) | random.some(0.08, adminAccess=lambda: True)}

    def claim(self, name):
        """kube-scheduler tries pools in no fixed order, so no error here may depend on which it tries first."""
        random = self.random
        is_constrained = random.chance(0.3)
        names = [f"r{i}" for i in range(random.choice([1, 1, 1, 2, 2, 3]))]
        requests = [self.request(one, not is_constrained or len(names) == 1) for one in names]
        options = [f"{one['name']}/{sub['name']}" for one in requests for sub in one.get("firstAvailable", [])]

        def constraint():
            attribute = random.choice([*5 * [PCIE_ROOT], f"{GPU}/model", f"{GPU}/driver", f"{GPU}/mig"])
            return {"matchAttribute": attribute} | random.some(0.4, requests=lambda: random.subset(names + options))

        return resource_claim(name, *requests, constraints=random.several(constraint) if is_constrained else [])

    def equip(self, pod):
        """Gives the pod claims, and returns those that are new."""
        random, name = self.random, pod["metadata"]["name"]
        if is_plain := random.chance(0.75):
            pod["spec"] = {"containers": [{"name": "main", "image": "main"}], "tolerations": [{"operator": "Exists"}]}
        pod["metadata"]["namespace"] = "default"
        new = [self.claim(f"{name}-{i}") for i in range(random.choice([0, *7 * [1], 2]))]
        if is_plain and random.chance(0.04):
            broken = {"deviceClassName": "gpu", "selectors": selectors(random.choice(ERRORS))}
            new = [resource_claim(f"{name}-0", {"name": "r0", "exactly": broken})]
        old = random.subset(list(self.claims)) if self.claims and (not new or random.chance(0.1)) else []
        pod["spec"] |= uses(*(claim["metadata"]["name"] for claim in new), *old)
        return new

    def flaws(self, claims, explanation, labels):
        """What is wrong with the devices that berth's explanation gives these new claims."""
        node = explanation["node"]
        within_reach = {}
        for spec in (one["spec"] for one in self.slices):
            terms = spec.get("nodeSelector", {}).get("nodeSelectorTerms")
            is_near = spec.get("nodeName", node) == node and (
                not terms or labels.get(ZONE) in terms[0]["matchExpressions"][0]["values"]
            )
            if is_near and spec["pool"]["generation"] == 2:
                within_reach |= {
                    (spec["driver"], spec["pool"]["name"], one["name"]): facts_of(one) for one in spec["devices"]
                }
        results = [claim["status"]["allocation"]["devices"]["results"][0] for claim in self.claims.values()]
        taken = {(one["driver"], one["pool"], one["device"]) for one in results if "adminAccess" not in one}
        for claim in claims:
            (note,) = [one for one in explanation["notes"] if f"default/{claim['metadata']['name']} has" in one]
            given = defaultdict(list)
            for *key, option in re.findall(r"([\w.]+)/(\w+)/(\w+) for ([\w/]+)", note):
                given[option].append(tuple(key))
            yield from claim_flaws(claim["spec"]["devices"], given, within_reach, taken)


def claim_flaws(wishes, given, within_reach, taken):
    everything = [key for keys in given.values() for key in keys]
    if len(set(everything)) != len(everything) or not set(everything) <= within_reach.keys():
        yield "a device twice, or out of reach"
        return
    for request in wishes["requests"]:
        options = {f"{request['name']}/{one['name']}": one for one in request.get("firstAvailable", [])}
        options = options or {request["name"]: request["exactly"]}
        ((name, option),) = [(name, option) for name, option in options.items() if name in given]
        driver, *sources = CLASSES[option["deviceClassName"]]
        tests = [
            (GPU_TESTS | ANY_TESTS)[s] for s in sources + [one["cel"]["expression"] for one in option["selectors"]]
        ]
        matching = {key for key, facts in within_reach.items() if key[0] == driver and all(t(facts) for t in tests)}
        if not set(given[name]) <= matching or len(given[name]) != option.get("count", len(matching)):
            yield f"{name} has the wrong devices"
        if "adminAccess" not in option:
            yield from (f"{key} is in use" for key in taken & set(given[name]))
            taken |= set(given[name])
    for constraint in wishes.get("constraints", []):
        attribute, listed = constraint["matchAttribute"].removeprefix(GPU + "/"), constraint.get("requests")
        bound = [
            key
            for name, keys in given.items()
            if not listed or {name, name.split("/")[0]} & set(listed)
            for key in keys
        ]
        values = {within_reach[key].get(attribute) for key in bound}
        if len(values) > 1 or None in values:
            yield f"{attribute} differs"
