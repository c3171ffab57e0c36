"""Seeded clusters, pods and configurations that reach into every default plugin.

kube-scheduler's answer is repeatable only with under 100 nodes, a distinct start time on each pod, and one size for
each image, so the generator keeps to that. large_generator.py has the settings for more nodes.
"""

import random

from releases import Release

HOST, ZONE, RACK = "kubernetes.io/hostname", "topology.kubernetes.io/zone", "rack"
GPU = "example.com/gpu"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
NAMESPACES = {"default": {}, "red": {"env": "prod"}, "blue": {"env": "dev", "team": "b"}}
CLASSES = {"low": -5, "middle": 100, "high": 5000, "polite": 9000}
APPS = ["web", "db", "cache"]
NODE_LABELS = {
    ZONE: ["a", "b", "c", ""],
    RACK: ["r1", "r2", "r3", "r4"],
    "disk": ["ssd", "hdd"],
    "age": ["1", "5", "x"],
}
POD_LABELS = {"app": APPS, "tier": ["front", "back"], "rev": ["1", "2"]}
IMAGES = {"nginx:1": 40_000_000, "redis:latest": 700_000_000, "localhost:5000/train:latest": 2_900_000_000}
EFFECTS = ["NoSchedule", "PreferNoSchedule", "PreferNoSchedule", "NoExecute"]
SCORERS = ["TaintToleration", "NodeAffinity", "NodeResourcesFit", "PodTopologySpread", "InterPodAffinity",
           "NodeResourcesBalancedAllocation", "ImageLocality"]  # fmt: skip
FILTERS = ["NodeUnschedulable", "TaintToleration", "NodeAffinity", "NodePorts", "NodeResourcesFit",
           "PodTopologySpread", "InterPodAffinity"]  # fmt: skip
RESOURCES = ["cpu", "memory", "ephemeral-storage", GPU, "hugepages-2Mi", "pods"]


def manifest(api_version, kind, name, namespace=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata} | fields


def fixed_objects():
    """What all generated clusters share."""
    for name, labels in NAMESPACES.items():
        if labels:
            yield manifest("v1", "Namespace", name) | {"metadata": {"name": name, "labels": labels}}
    for name, value in CLASSES.items():
        policy = "Never" if name == "polite" else "PreemptLowerPriority"
        yield manifest("scheduling.k8s.io/v1", "PriorityClass", name, value=value, preemptionPolicy=policy)
    overhead = {"podFixed": {"cpu": "150m", "memory": "100Mi"}}
    scheduling = {"tolerations": [{"key": "spot", "operator": "Exists"}]}
    yield manifest("node.k8s.io/v1", "RuntimeClass", "boxed", handler="x", overhead=overhead, scheduling=scheduling)
    limits = [{"type": "Container", "defaultRequest": {"cpu": "200m"}, "default": {"memory": "3Gi"}}]
    yield manifest("v1", "LimitRange", "defaults", "blue", spec={"limits": limits})


class Generator(random.Random):
    def __init__(self, seed, release=None):
        super().__init__(seed)
        self.release = release or Release()
        self.compares_numbers = self.release.turns_on("TaintTolerationComparisonOperators")
        self.node_names = [f"n{i}" for i in range(self.randint(2, 14))]
        # A pod with every feature fits nowhere, so each cluster leans on a few.
        self.leaning = {feature: self.choice([0.05, 0.15, 0.6]) for feature in ["nodes", "pods", "spread", "ports"]}

    def chance(self, probability):
        return self.random() < probability

    def some(self, probability, **makers):
        """Each field with the given probability."""
        return {name: make() for name, make in makers.items() if self.chance(probability)}

    def several(self, make, most=2):
        return [make() for _ in range(self.randint(1, most))]

    def subset(self, values, most=2):
        return self.sample(list(values), self.randint(1, min(most, len(values))))

    def labels(self, choices, probability):
        return {key: self.choice(values) for key, values in choices.items() if self.chance(probability)}

    def expression(self, choices, operators=("In", "In", "NotIn", "Exists", "DoesNotExist")):
        key, operator = self.choice(list(choices)), self.choice(operators)
        return {"key": key, "operator": operator} | ({"values": self.subset(choices[key])} if "In" in operator else {})

    def node_term(self):
        if self.chance(0.15):
            names = self.several(lambda: self.choice([*self.node_names, "absent"]))
            operators = ["In", "In", "NotIn"]
            return {
                "matchFields": [
                    {"key": "metadata.name", "operator": self.choice(operators), "values": [n]} for n in names
                ]
            }
        if self.chance(0.15):
            return {"matchExpressions": [{"key": "age", "operator": self.choice(["Gt", "Lt"]), "values": ["3"]}]}
        return {} if self.chance(0.03) else {"matchExpressions": self.several(lambda: self.expression(NODE_LABELS))}

    def node_affinity(self):
        def preference():
            return {"weight": self.randint(1, 100), "preference": self.node_term()}

        return self.some(0.6, **{REQUIRED: lambda: {"nodeSelectorTerms": self.several(self.node_term)},
                                 PREFERRED: lambda: self.several(preference, 3)})  # fmt: skip

    def selection(self):
        """The fields that pod terms and spread constraints share."""
        if self.chance(0.04):
            return {}
        if self.chance(0.06):
            return {"labelSelector": {}}
        if self.chance(0.3):
            return {"labelSelector": {"matchExpressions": self.several(lambda: self.expression(POD_LABELS))}}
        return {"labelSelector": {"matchLabels": {"app": self.choice(APPS)}}} | self.some(
            0.2, matchLabelKeys=lambda: ["rev"]
        )

    def pod_term(self):
        def namespace_selector():
            return {} if self.chance(0.2) else {"matchExpressions": [self.expression({"env": ["prod", "dev"]})]}

        term = self.selection() | {"topologyKey": self.choice([HOST, HOST, ZONE, RACK])}
        if "matchLabelKeys" in term and self.chance(0.5):
            term["mismatchLabelKeys"] = term.pop("matchLabelKeys")
        return term | self.some(0.2, namespaces=lambda: self.subset(NAMESPACES), namespaceSelector=namespace_selector)

    def pod_affinity(self):
        def preference():
            return {"weight": self.randint(1, 100), "podAffinityTerm": self.pod_term()}

        return self.some(
            0.5, **{REQUIRED: lambda: self.several(self.pod_term), PREFERRED: lambda: self.several(preference)}
        )

    def spread(self, with_selectors=True):
        constraints = []
        for key in self.subset([HOST, ZONE, RACK], 3):
            hard = self.chance(0.5)
            constraint = {"topologyKey": key, "maxSkew": self.choice([1, 1, 2, 7])}
            constraint["whenUnsatisfiable"] = "DoNotSchedule" if hard else "ScheduleAnyway"
            constraint |= self.some(0.3, nodeAffinityPolicy=lambda: "Ignore", nodeTaintsPolicy=lambda: "Honor")
            constraint |= self.some(0.25 * hard, minDomains=lambda: self.randint(2, 5))
            constraints.append(constraint | (self.selection() if with_selectors else {}))
        return constraints

    def amounts(self, probability):
        return self.some(
            probability,
            cpu=lambda: self.choice(["0", "100m", "0.25", "700m", "1", "1500m", "3"]),
            memory=lambda: self.choice(["0", "64Mi", "129e6", "0.5Gi", "1G", "1500.5Mi", "3Gi"]),
        )

    def container(self, name):
        resources = {self.choice(["requests", "requests", "limits"]): self.amounts(0.8)}
        for resource, amount in [(GPU, "1"), ("ephemeral-storage", "30Gi"), ("hugepages-2Mi", "256Mi")]:
            if self.chance(0.07) and (resource != "hugepages-2Mi" or any(resources.values())):
                resources.setdefault("limits", {})[resource] = amount
        port = {"containerPort": 80, "hostPort": self.choice([80, 443]), "protocol": self.choice(["TCP", "TCP", "UDP"])}
        port |= self.some(0.4, hostIP=lambda: self.choice(["127.0.0.1", "127.0.0.2", "0.0.0.0"]))
        image = self.choice(["nginx:1", "redis", "localhost:5000/train", "other:2"])
        return {"name": name, "image": image, "resources": resources} | self.some(
            self.leaning["ports"] / 2, ports=lambda: [port]
        )

    def toleration(self):
        if self.compares_numbers and self.chance(0.5):
            bound = {"operator": self.choice(["Gt", "Lt"]), "value": self.choice(["-1", "5", "900"])}
            return {"key": self.choice(["dedicated", "spot"])} | bound | self.some(0.3, effect=lambda: "NoSchedule")
        if self.chance(0.1):
            return {"operator": "Exists"} | self.some(0.7, effect=lambda: self.choice(EFFECTS))
        match = {"operator": "Exists"} if self.chance(0.5) else {"value": self.choice(["", "x"])}
        key = self.choice(["dedicated", "spot", "node.kubernetes.io/unschedulable"])
        return {"key": key} | match | self.some(0.5, effect=lambda: self.choice(EFFECTS))

    def add_later_fields(self, spec):
        if self.chance(0.2):
            images = self.subset(["nginx:1", "redis", "localhost:5000/train", "other:2"])
            spec["volumes"] = [{"name": f"image-{i}", "image": {"reference": name}} for i, name in enumerate(images)]
        if self.release.minor >= 36 and self.chance(0.1):
            rule = {"action": self.choice(["Restart", "RestartAllContainers"])}
            rule["exitCodes"] = {"operator": "In", "values": [42]}
            spec["containers"][0] |= {"restartPolicy": "Never", "restartPolicyRules": [rule]}

    def pod(self, name, classes):
        spec = {"containers": [self.container(f"c{i}") for i in range(self.choice([1, 1, 2]))]}
        if self.chance(0.2):
            spec["initContainers"] = [
                self.container(f"i{i}") | self.some(0.5, restartPolicy=lambda: "Always")
                for i in range(self.randint(1, 3))
            ]
        if self.chance(0.1):
            whole = {"cpu": "8", "memory": "12Gi"}
            spec["resources"] = {self.choice(["requests", "limits"]): {k: whole[k] for k in self.subset(whole)}}
        spec["affinity"] = self.some(self.leaning["nodes"], nodeAffinity=self.node_affinity)
        spec["affinity"] |= self.some(
            self.leaning["pods"], podAffinity=self.pod_affinity, podAntiAffinity=self.pod_affinity
        )
        spec |= self.some(self.leaning["nodes"] / 3, nodeSelector=lambda: self.labels(NODE_LABELS, 0.3))
        spec |= self.some(self.leaning["spread"], topologySpreadConstraints=self.spread)
        spec |= self.some(0.4, tolerations=lambda: self.several(self.toleration, 3))
        spec |= self.some(0.7, priorityClassName=lambda: self.choice(classes))
        spec |= self.some(0.06, runtimeClassName=lambda: "boxed")
        if self.release.minor >= 35:
            self.add_later_fields(spec)
        pod = manifest("v1", "Pod", name, self.choice(["default", "default", "default", "red", "blue"]), spec=spec)
        pod["metadata"]["labels"] = self.labels(POD_LABELS, 0.8)
        if self.chance(0.5):
            version, kind = self.choice(
                [("apps/v1", "ReplicaSet"), ("apps/v1", "StatefulSet"), ("v1", "ReplicationController")]
            )
            owner = {"apiVersion": version, "kind": kind, "name": self.choice(APPS), "uid": "u", "controller": True}
            pod["metadata"]["ownerReferences"] = [owner]
        return pod

    def running_pod(self, number):
        pod = self.pod(f"run-{number}", ["low", "low", "middle", "high"])
        pod["spec"]["nodeName"] = self.choice(self.node_names)
        pod["status"] = {"phase": "Running", "startTime": f"2026-01-01T{number * 7 % 24:02}:{number % 60:02}:00Z"}
        if self.chance(0.15):
            status = {"name": "c0", "image": "x", "imageID": "x", "ready": True, "restartCount": 0}
            status |= {"resources": {"requests": self.amounts(0.8)}, "allocatedResources": self.amounts(0.5)}
            pod["status"]["containerStatuses"] = [status]
            reason = self.choice(["Infeasible", "Deferred"])
            pod["status"]["conditions"] = [{"type": "PodResizePending", "status": "True", "reason": reason}]
        if self.release.minor >= 36 and "resources" in pod["spec"] and self.chance(0.7):
            pod["status"] |= {"resources": {"requests": self.amounts(0.8)}, "allocatedResources": self.amounts(0.5)}
        return pod

    def nominated_pod(self, number):
        """It fits nowhere and may not preempt, so the scheduler leaves its nomination alone."""
        pod = self.pod(f"nominated-{number}", ["polite"])
        pod["spec"] |= {"priorityClassName": "polite", "nodeSelector": {"absent": "yes"}}
        return pod | {"status": {"nominatedNodeName": self.choice(self.node_names)}}

    def node(self, name):
        size = {"cpu": self.choice(["2", "3900m", "8", "16"]), "memory": self.choice(["4Gi", "7700Mi", "32G", "900Ti"])}
        size |= {"pods": self.choice(["3", "6", "110", "110", "110"])}
        size |= self.some(
            0.6,
            **{
                GPU: lambda: self.choice(["0", "2"]),
                "ephemeral-storage": lambda: "100Gi",
                "hugepages-2Mi": lambda: "1Gi",
            },
        )
        values = ["", "x", "0", "5", "07", "1000"] if self.compares_numbers else ["", "x"]
        taints = [
            {"key": key, "value": self.choice(values), "effect": self.choice(EFFECTS)}
            for key in ["dedicated", "spot"]
            if self.chance(0.4 if self.compares_numbers else 0.15)
        ]
        images = [{"names": [image], "sizeBytes": weight} for image, weight in IMAGES.items() if self.chance(0.3)]
        node = manifest("v1", "Node", name, spec={"taints": taints, "unschedulable": self.chance(0.06)})
        node["metadata"]["labels"] = self.labels(NODE_LABELS | {HOST: [name] * 9 + ["shared"]}, 0.9)
        status = {"capacity": size, "allocatable": size, "images": images}
        if self.release.minor >= 36 and self.chance(0.6):
            status["declaredFeatures"] = ["RestartAllContainersOnContainerExits"]
        return node | {"status": status}

    def groupings(self):
        """Services, owners and disruption budgets."""
        for app in APPS:
            labels = {"app": app} | self.some(0.3, rev=lambda: "1")
            template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "c", "image": "x"}]}}
            spec = {"replicas": 0, "selector": {"matchLabels": labels}, "template": template}
            service = {"clusterIP": "None", "selector": self.labels(POD_LABELS, 0.4)}
            budget = {"minAvailable": 1, "selector": {"matchLabels": labels} if self.chance(0.9) else {}}
            status = {
                "disruptionsAllowed": self.randint(0, 2),
                "currentHealthy": 3,
                "desiredHealthy": 1,
                "expectedPods": 3,
            }
            candidates = [
                manifest("apps/v1", "ReplicaSet", app, spec=spec),
                manifest("apps/v1", "StatefulSet", app, spec=spec),
                manifest("v1", "ReplicationController", app, spec=spec | {"selector": labels}),
                manifest("v1", "Service", app, spec=service),
                manifest("policy/v1", "PodDisruptionBudget", app, spec=budget, status=status),
            ]
            yield from (candidate for candidate in candidates if self.chance(0.5))

    def cluster(self):
        yield from map(self.node, self.node_names)
        yield from self.groupings()
        yield from map(self.running_pod, range(min(60, len(self.node_names) * self.choice([1, 3, 5]))))
        yield from map(self.nominated_pod, range(self.choice([0, 0, 2])))

    def incoming_pod(self, name):
        return self.pod(name, ["middle", "high", "high", "polite"])

    def fit_arguments(self):
        percentages = sorted(self.sample(range(101), self.randint(1, 4)))
        shape = [{"utilization": percent, "score": self.randint(0, 10)} for percent in percentages]
        strategy = {"type": self.choice(["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"])}
        strategy["resources"] = [{"name": name, "weight": self.randint(1, 9)} for name in self.subset(RESOURCES, 4)]
        if strategy["type"] == "RequestedToCapacityRatio":
            strategy["requestedToCapacityRatio"] = {"shape": shape}
        ignored = self.some(0.2, ignoredResources=lambda: [GPU], ignoredResourceGroups=lambda: ["example.com"])
        return {"scoringStrategy": strategy} | ignored

    def profile(self):
        def weighted():
            return [
                {"name": name} | self.some(0.8, weight=lambda: self.randint(1, 20)) for name in self.subset(SCORERS, 3)
            ]

        def named(names):
            return lambda: [{"name": name} for name in self.subset(names, 3)]

        if self.chance(0.3):
            return {"schedulerName": "default-scheduler"}
        arguments = self.some(
            0.4,
            NodeResourcesFit=self.fit_arguments,
            NodeResourcesBalancedAllocation=lambda: {"resources": [{"name": n} for n in self.subset(RESOURCES, 5)]},
            InterPodAffinity=lambda: {
                "hardPodAffinityWeight": self.choice([0, 30]),
                "ignorePreferredTermsOfExistingPods": self.chance(0.5),
            },
            PodTopologySpread=lambda: {
                "defaultingType": "List",
                "defaultConstraints": self.spread(with_selectors=False),
            },
        ) | self.some(0.15, NodeAffinity=lambda: {"addedAffinity": self.node_affinity()})
        plugins = {
            "multiPoint": self.some(0.4, enabled=weighted) | self.some(0.1, disabled=named(SCORERS)),
            "score": self.some(0.3, disabled=named(SCORERS)),
            "filter": self.some(0.2, enabled=named(FILTERS), disabled=named(FILTERS)),
        }
        if "disabled" in plugins["multiPoint"]:  # A filter cannot run in kube-scheduler without its pre-filter.
            plugins["filter"].pop("enabled", None)
        else:
            plugins["score"] |= self.some(0.3, enabled=weighted)
        configured = [{"name": name, "args": args} for name, args in arguments.items()]
        return {"schedulerName": "default-scheduler", "plugins": plugins, "pluginConfig": configured}
