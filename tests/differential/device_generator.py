"""Seeded slices, classes and claims for a Generator."""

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
# Those of a GPU would be errors on a NIC.
GPU_TESTS = [
    f"{OWN}.model == 'a100'",
    f"{OWN}.model in ['h100', 't4']",
    f"{OWN}['model'].upperAscii().startsWith('H')",
    f"{OWN}.model.matches(r'^\\w\\d{{3}}$') && size({OWN}.model) == 4",
    f"{OWN}.model.split('0').size() > 1 && {OWN}.model.substring(1, 2) == '1'",
    f"{OWN}.model.replace('00', 'x').indexOf('x') == -1",
    f"{OWN}.index % 2 == 0",
    f"{OWN}.index / 2 + 1 > 1.5",
    f"{OWN}.index != '1' && string({OWN}.index) != '0'",
    f"{SIZE}.compareTo(quantity('40Gi')) >= 0",
    f"{SIZE}.sub(quantity('20Gi')).isLessThan(quantity('0'))",
    f"{SIZE} == quantity('81920Mi') || {SIZE}.asInteger() < 0",
    f"{OWN}.driver.isGreaterThan(semver('1.0.0-alpha.9'))",
    f"{OWN}.driver.major() == 1 && {OWN}.driver != semver('1.10.0')",
    f"{OWN}.driver.compareTo(semver('v1.02', true)) < 0",
    f"cel.bind(g, {OWN}, g.index > 0 ? g.model != 't4' : true)",
    f"[1, 2, 3].exists(i, i == {OWN}.index)",
    f"[0, 1].map(i, i * 2).all(i, i != {OWN}.index)",
    f"['a', 'h', '1'].exists_one(s, {OWN}.model.contains(s))",
    f"{OWN}.mig || {OWN}.index < 100",
]
ANY_TESTS = [
    f"has({OWN}.mig) && {OWN}.mig",
    f"!('mig' in {OWN})",
    f"{OWN}.?mig.orValue(true) == true",
    f"{OWN}.filter(key, key.endsWith('ig')).size() == 0",
    f"'{GPU}' in device.attributes",
    "device.attributes['resource.kubernetes.io'].pcieRoot.endsWith(':00')",
]
ERRORS = [f"{OWN}.absent == 1", "device.attributes['resource.kubernetes.io'].pcieRoot > 1"]
BIG = f"{SIZE}.compareTo(quantity('40Gi')) >= 0"
CLASSES = {"gpu": [GPU], "nic": [NIC], "big": [GPU, BIG]}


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
            for entry in holder["spec"].get("devices", []):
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
