"""simulate's HorizontalPodAutoscaler, against the real controller. Each case compares one first decision."""

import datetime
import json
import random
from collections import Counter

from control_plane import wait_until
from objects import HOST, autoscaler, berth, deployment, node, own_file, pod
from policy_kinds import timestamp
from stock import controllers, metrics_api, ready_status

CASES = 120
KIND = ("autoscaling/v2", "HorizontalPodAutoscaler")


class Case(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.name = f"case-{seed}"
        self.ready, self.unready = self.randint(1, 8), self.choice([0, 0, 0, 1, 3])
        self.use = {"cpu": self.randint(20, 400), "memory": self.randint(20, 400)}  # In millicores, and megabytes.
        self.deployment = deployment(self.name, self.ready + self.unready, nodeSelector={HOST: self.name})
        self.spec = self.deployment["spec"]["template"]["spec"]
        self.spec["containers"][0]["resources"]["requests"] = {
            name: self.amount(name, self.choice([100, 250, 333])) for name in self.use
        }
        metrics = [self.metric(name) for name in self.sample(sorted(self.use), self.choice([1, 1, 2]))]
        behavior = {"behavior": {"scaleUp": self.rules(), "scaleDown": self.rules()}} if self.random() < 0.7 else {}
        bounds = {"least": self.choice([1, 1, 1, 3]), "most": self.choice([7, 100, 100, 100])}
        self.autoscaler = autoscaler(self.name, *metrics, **bounds, **behavior)

    @staticmethod
    def amount(resource, number):
        return f"{number}{'m' if resource == 'cpu' else 'M'}"

    def metric(self, resource):
        """The ratio is often at the edge of the tolerance."""
        level = self.use[resource] / self.choice([0.2, 0.5, 0.89, 0.9, 0.91, 1.09, 1.1, 1.11, 1.5, 2.2, 5])
        request = int(self.spec["containers"][0]["resources"]["requests"][resource][:-1])
        target = self.choice([
            {"type": "Utilization", "averageUtilization": max(1, round(100 * level / request))},
            {"type": "AverageValue", "averageValue": self.amount(resource, round(level))},
        ])  # fmt: skip
        if self.random() < 0.25:
            source = {"name": resource, "container": "main", "target": target}
            return {"type": "ContainerResource", "containerResource": source}
        return {"type": "Resource", "resource": {"name": resource, "target": target}}

    def rules(self):
        policies = [
            {"type": "Pods", "value": self.randint(1, 5), "periodSeconds": 60},
            {"type": "Percent", "value": self.choice([10, 35, 50, 200]), "periodSeconds": 60},
        ]
        rules = {"stabilizationWindowSeconds": self.choice([0, 0, 0, 0, 600])}
        rules |= {"selectPolicy": self.choice(["Max", "Max", "Max", "Min", "Min", "Disabled"])}
        return rules | ({"policies": self.sample(policies, self.randint(1, 2))} if self.random() < 0.7 else {})

    def pods(self):
        started = {"status": ready_status(timestamp(datetime.timedelta(hours=-1)))}
        for i in range(self.ready + self.unready):
            yield (
                pod(f"{self.name}-{i}", labels={"app": self.name})
                | {"spec": self.spec}
                | (started if i < self.ready else {})
            )

    def samples(self):
        usage = {name: self.amount(name, number) for name, number in self.use.items()}
        sample = {"timestamp": timestamp(), "window": "15s", "containers": [{"name": "main", "usage": usage}]}
        for one in list(self.pods())[: self.ready]:
            yield {"apiVersion": "metrics.k8s.io/v1beta1", "kind": "PodMetrics", "metadata": one["metadata"]} | sample

    def node(self):
        """With room for the pods that are ready, and no more."""
        made = node(self.name)
        made["status"]["allocatable"]["pods"] = str(self.ready)
        return made

    def demand(self):
        """Each ready pod serves one unit."""
        per_unit = {name: self.amount(name, number) for name, number in self.use.items()}
        load = [{"at": 0, "value": self.ready}]
        return {"target": f"deploy/{self.name}", "load": load, "capacity": 1, "perUnit": per_unit}


def first_decisions(plane, folder, cases):
    plane.create_all(item for case in cases for item in [case.deployment, *case.pods()])
    for sample in (sample for case in cases for sample in case.samples()):
        plane.request("POST", "/apis/metrics.k8s.io/v1beta1/namespaces/default/pods", sample)
    since = [plane.create(case.autoscaler) for case in cases][-1]["metadata"]["resourceVersion"]
    flags = ["--horizontal-pod-autoscaler-sync-period=3s", "--kube-api-qps=500", "--kube-api-burst=500"]
    with controllers(plane, folder, "horizontalpodautoscaling", *flags):
        wait_until(
            lambda: all("conditions" in one["status"] for one in plane.items(*KIND)), "a decision on each", 120, 1
        )
    return {one["metadata"]["name"]: one["status"]["desiredReplicas"] for one in reversed(plane.changes(*KIND, since))}


def test_the_arithmetic_is_the_real_controllers(plane, tmp_path):
    cases = [Case(seed) for seed in range(CASES)]
    with metrics_api(plane, "PodMetrics", "pods", "Namespaced"):
        real = first_decisions(plane, tmp_path, cases)
    load = own_file(tmp_path, "Load", duration="1m", workloads=[case.demand() for case in cases])
    given = [item for case in cases for item in [case.node(), case.deployment, case.autoscaler]]
    outcome = json.loads(berth("simulate", "-f", "-", "--load", load, "-o", "json", given=given).stdout)
    assert {one["workload"].split("/")[-1]: one["series"]["replicas"][0] for one in outcome["workloads"]} == real
    steps = [real[case.name] - case.ready - case.unready for case in cases]
    directions = Counter((step > 0) - (step < 0) for step in steps)
    assert min(directions[direction] for direction in (-1, 0, 1)) >= 10
