"""Random workloads, as a user would write them: with none of the fields that the API server fills in."""

import random

from objects import HOST, ZONE, apart, spread

POOL, TIER, TAINT = "example.com/pool", "example.com/tier", "example.com/maintenance"
PRIORITIES = {"low": -10, "high": 1000, "top": 2000, "patient": 1500}  # The last of these never preempts.
API_VERSIONS = {"Deployment": "apps/v1", "StatefulSet": "apps/v1", "DaemonSet": "apps/v1", "Job": "batch/v1"}
KIND_WEIGHTS = {"Deployment": 10, "StatefulSet": 4, "DaemonSet": 2, "Job": 2, "Pod": 2}


class Dice(random.Random):
    def chance(self, probability):
        return self.random() < probability

    def weighted(self, weights):
        return self.choices(list(weights), list(weights.values()))[0]


def template_of(workload):
    return workload["spec"].get("template", workload)


def resources(dice):
    cpu, memory = dice.choice([100, 200, 300, 500, 700, 1000]), dice.choice([128, 256, 512, 1024])
    requests = {"cpu": f"{cpu}m", "memory": f"{memory}Mi"}
    forms = {
        "requests": {"requests": requests},
        "both": {"requests": requests, "limits": {"cpu": f"{2 * cpu}m", "memory": f"{memory}Mi"}},
        "limits": {"limits": requests},
        "cpu": {"requests": {"cpu": f"{cpu}m"}},
        "none": {},
    }
    return forms[dice.weighted({"requests": 8, "both": 6, "limits": 2, "cpu": 2, "none": 2})]


def add_defaulted_fields(dice, spec):
    """Each gains a default on the server, so that the stored template differs from the manifest's."""
    container = spec["containers"][0]
    if dice.chance(0.3):
        container["ports"] = [{"containerPort": 8080}]
        container["readinessProbe"] = dice.choice([{"httpGet": {"port": 8080}}, {"tcpSocket": {"port": 8080}}])
    if dice.chance(0.15):
        container["livenessProbe"] = {"exec": {"command": ["true"]}, "initialDelaySeconds": 0}
    if dice.chance(0.3):
        name = {"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}
        container["env"] = [{"name": "MODE", "value": "first"}, name]
    if dice.chance(0.25):
        sources = [
            {"configMap": {"name": "settings"}},
            {"secret": {"secretName": "keys"}},
            {"projected": {"sources": [{"configMap": {"name": "settings"}}]}},
            {"downwardAPI": {"items": [{"path": "labels", "fieldRef": {"fieldPath": "metadata.labels"}}]}},
            {"hostPath": {"path": "/var/log"}},
        ]
        spec["volumes"] = [{"name": "files"} | dice.choice(sources)]
        container["volumeMounts"] = [{"name": "files", "mountPath": "/files", "readOnly": False}]


def add_placement_rules(dice, name, kind, spec):
    if dice.chance(0.12):
        spec["nodeSelector"][TIER] = dice.choice("ab")
    if dice.chance(0.15):
        spec["tolerations"] = [{"key": TAINT, "operator": "Exists"}]
    if dice.chance(0.4):
        spec["priorityClassName"] = dice.weighted({"low": 3, "high": 4, "top": 2, "patient": 1})
    if kind in ("DaemonSet", "Pod"):
        return
    if dice.chance(0.25):
        constraint = spread(name, dice.choice([ZONE, ZONE, HOST]))
        if dice.chance(0.25):
            constraint["whenUnsatisfiable"] = "ScheduleAnyway"
        if kind == "Deployment" and dice.chance(0.3):
            constraint["matchLabelKeys"] = ["pod-template-hash"]
        if dice.chance(0.2):
            constraint["nodeTaintsPolicy"] = "Honor"
        spec["topologySpreadConstraints"] = [constraint]
    elif dice.chance(0.22):
        spec["affinity"] = apart(name, dice.choice([HOST, HOST, HOST, ZONE]))


def deployment_fields(dice):
    paces = [(1, 0), (0, 1), (1, 1), (2, 0), (0, "50%"), ("50%", "50%"), ("100%", 0), (0, "10%")]
    surge, unavailable = dice.choice(paces)
    rolling = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}
    strategy = dice.choice([{}, {}, {"strategy": rolling}, {"strategy": rolling}, {"strategy": {"type": "Recreate"}}])
    return {"replicas": dice.randint(1, 5)} | strategy


def stateful_set_fields(dice):
    fields = {"replicas": dice.randint(1, 4), "serviceName": "peers"}
    if dice.chance(0.4):
        fields["podManagementPolicy"] = "Parallel"
    if dice.chance(0.3):
        fields["updateStrategy"] = {"type": "RollingUpdate", "rollingUpdate": {"partition": dice.randint(0, 3)}}
    elif dice.chance(0.1):
        fields["updateStrategy"] = {"type": "OnDelete"}
    return fields


def daemon_set_fields(dice):
    paces = [{"maxSurge": 1, "maxUnavailable": 0}, {"maxUnavailable": 2}, {"maxUnavailable": "50%"}]
    rolling = {"updateStrategy": {"type": "RollingUpdate", "rollingUpdate": dice.choice(paces)}}
    return dice.choice([{}, {}, rolling, rolling, rolling, {"updateStrategy": {"type": "OnDelete"}}])


def job_fields(dice):
    fields = {"parallelism": dice.randint(1, 3), "suspend": dice.chance(0.2)}
    return fields | ({"completions": dice.randint(1, 4)} if dice.chance(0.6) else {})


FIELDS = {
    "Deployment": deployment_fields,
    "StatefulSet": stateful_set_fields,
    "DaemonSet": daemon_set_fields,
    "Job": job_fields,
}


def workload(dice, namespace, name, kind):
    """Its pods keep to the nodes of the namespace's own pool."""
    image = "example.com/main" + dice.choice([":1", ":1", ":latest", ""])
    containers = [{"name": "main", "image": image, "resources": resources(dice)}]
    if dice.chance(0.1):
        containers.append({"name": "helper", "image": "example.com/helper:1", "resources": resources(dice)})
    spec = {"containers": containers, "nodeSelector": {POOL: namespace}}
    add_defaulted_fields(dice, spec)
    add_placement_rules(dice, name, kind, spec)
    labels = {"app": name, "team": dice.choice(["red", "blue"])}
    metadata = {"name": name, "namespace": namespace}
    if kind in ("Job", "Pod") and dice.chance(0.4):
        spec["activeDeadlineSeconds"] = 86400
    if kind == "Pod":
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata | {"labels": labels}, "spec": spec}
    body = FIELDS[kind](dice) | {"template": {"metadata": {"labels": labels}, "spec": spec}}
    if kind == "Job":
        spec["restartPolicy"] = "Never"
    else:
        body["selector"] = {"matchLabels": {"app": name}}
    return {"apiVersion": API_VERSIONS[kind], "kind": kind, "metadata": metadata, "spec": body}
