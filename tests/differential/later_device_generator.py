"""What Kubernetes 1.35 and 1.36 add to devices, on top of a DeviceGenerator's slices and claims."""

import uuid

from device_generator import DeviceGenerator
from generator import GPU as EXTENDED
from generator import ZONE
from hardware import GPU, NIC, PCIE_ROOT

POLICIES = [
    {"default": "8Gi"},
    {"default": "4Gi", "validValues": ["4Gi", "8Gi", "16Gi"]},
    {"default": "4Gi", "validRange": {"min": "2Gi"}},
    {"default": "5Gi", "validRange": {"min": "2Gi", "max": "14Gi", "step": "3Gi"}},
]
IMPLICIT = "deviceclass.resource.kubernetes.io/"


class LaterDeviceGenerator(DeviceGenerator):
    def __init__(self, generator):
        super().__init__(generator)
        features = ["counters", "shares", "taints", "conditions", "extended"]
        # 1.35 has none of them by default. A cluster with much of each would have no device for anyone.
        rates = [0, 0.15, 0.6] if generator.release.minor >= 36 else [0]
        self.leaning = {feature: generator.choice(rates) for feature in features}

    def has(self, feature):
        return self.random.chance(self.leaning[feature])

    def devices(self, driver, start, count):
        random = self.random
        for entry in super().devices(driver, start, count):
            if self.has("shares"):
                entry["allowMultipleAllocations"] = True
                entry["capacity"]["memory"] |= random.some(0.7, requestPolicy=lambda: random.choice(POLICIES))
            if self.has("taints"):
                effect = random.choice(["NoSchedule", "NoExecute", "None"])
                entry["taints"] = [{"key": random.choice(["hot", "old"]), "value": "x", "effect": effect}]
            if self.has("conditions"):
                entry |= {"bindingConditions": ["Attached"], "bindingFailureConditions": ["Failed"]}
                entry |= random.some(0.5, bindsToNode=lambda: True)
            yield entry

    def pool(self, name, driver, **reach):
        random, slices = self.random, list(super().pool(name, driver, **reach))
        current = [one["spec"] for one in slices if one["spec"]["pool"]["generation"] == 2]
        entries = [entry for spec in current for entry in spec["devices"]]
        if len(current) > 1 and all(spec["devices"] for spec in current) and random.chance(0.03):
            entries[-1]["name"] = entries[0]["name"]
        if reach and self.leaning["counters"] and random.chance(0.5):
            self.select_by_device(current)
        # kube-scheduler keeps counters by the name of the pool alone, so those of two drivers would mix.
        if driver == GPU and self.has("counters"):
            slices.append(self.counters_for(slices[0], entries))
            for spec in [*current, slices[-1]["spec"]]:
                spec["pool"] = current[-1]["pool"] | {"resourceSliceCount": len(current) + 1}
        return slices

    def select_by_device(self, specs):
        random = self.random
        for spec in specs:
            spec.pop("allNodes", None)
            spec.pop("nodeSelector", None)
            spec["perDeviceNodeSelection"] = True
            for entry in spec["devices"]:
                near = {"nodeSelector": self.near(ZONE, random.subset("abc"))}
                entry |= random.choice([{"allNodes": True}, {"nodeName": random.choice(random.node_names)}, near])

    def counters_for(self, model, entries):
        random = self.random
        sets = [{"name": f"set{i}", "counters": {"slots": {"value": str(random.randint(2, 7))}}} for i in range(2)]
        for entry in entries:
            entry["consumesCounters"] = [
                {"counterSet": one["name"], "counters": {"slots": {"value": str(random.randint(1, 3))}}}
                for one in random.sample(sets, random.choice([0, 1, 1, 1, 2]))
            ]
        spec = {key: value for key, value in model["spec"].items() if key != "devices"} | {"sharedCounters": sets}
        return model | {"metadata": {"name": model["metadata"]["name"] + ".counters"}, "spec": spec}

    def held_claim(self, name, holder, entry):
        claim = super().held_claim(name, holder, entry)
        if entry.get("allowMultipleAllocations"):
            share = {"shareID": str(uuid.UUID(int=self.random.getrandbits(128), version=4))}
            share["consumedCapacity"] = {"memory": self.random.choice(["4Gi", "8Gi", "16Gi"])}
            claim["status"]["allocation"]["devices"]["results"][0] |= share
        return claim

    def objects(self):
        for item in super().objects():
            if item["kind"] == "DeviceClass" and item["metadata"]["name"] == "gpu" and self.leaning["extended"]:
                item["spec"]["extendedResourceName"] = EXTENDED
            yield item

    def option(self, may_take_all):
        random, option = self.random, super().option(may_take_all)
        if self.has("shares"):
            option["capacity"] = {"requests": {"memory": random.choice(["1Gi", "6Gi", "12Gi", "30Gi"])}}
        if self.has("taints"):
            match = random.choice([{"operator": "Exists"}, {"key": "hot", "value": random.choice("xy")}])
            option["tolerations"] = [match | random.some(0.3, effect=lambda: "NoSchedule")]
        return option

    def claim(self, name):
        claim = super().claim(name)
        wishes = claim["spec"]["devices"]
        # kube-scheduler 1.36 compares a request's later devices with none of its own.
        are_single = all(one.get("exactly", {}).get("count") == 1 for one in wishes["requests"])
        if are_single and self.has("shares"):
            wishes["constraints"].append({"distinctAttribute": PCIE_ROOT})
        return claim

    def equip(self, pod):
        random, claims = self.random, super().equip(pod)
        if self.has("extended"):
            name = random.choice([EXTENDED, EXTENDED, IMPLICIT + "gpu", IMPLICIT + NIC.partition(".")[0]])
            extras = [{"name": f"extra-{i}", "image": "main"} for i in range(random.choice([1, 1, 2]))]
            for extra in extras:
                extra["resources"] = {"limits": {name: str(random.choice([1, 1, 2]))}}
                pod["spec"].setdefault(random.choice(["containers", "containers", "initContainers"]), []).append(extra)
            if random.chance(0.6):
                del pod["spec"]["resourceClaims"]
                return []
        return claims
