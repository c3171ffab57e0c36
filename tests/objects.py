"""Small manifests, and the berth under test."""

import json
import os
import re
import subprocess

from control_plane import ROOT

BERTH = os.environ.get("BERTH", str(ROOT / "build" / "berth"))
EXAMPLE = ["-f", ROOT / "examples" / "cluster.yaml", "-f", ROOT / "examples" / "shop.yaml"]
HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"


def berth(*arguments, given=None, environment=None, columns=1000):
    """`given` is a list of objects, or text, for standard input. By default no sentence is wrapped."""
    environment = (os.environ if environment is None else environment) | {"COLUMNS": str(columns)}
    text = given if given is None or isinstance(given, str) else "\n".join(map(json.dumps, given))
    done = subprocess.run(
        [BERTH, *map(str, arguments)], input=text, capture_output=True, text=True, timeout=60, env=environment
    )
    assert done.returncode in (0, 1, 2), done.stderr
    assert not re.search("Sanitizer|runtime error", done.stderr), done.stderr
    return done


def node(name, cpu="4", labels=None, **spec):
    size = {"cpu": cpu, "memory": "16Gi", "pods": "110"}
    metadata = {"name": name, "labels": {HOST: name} | (labels or {})}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": metadata,
        "spec": spec,
        "status": {"capacity": size, "allocatable": size},
    }


def with_kubelet(item, version):
    return item | {"status": item["status"] | {"nodeInfo": {"kubeletVersion": version}}}


def pod(name, cpu="1", labels=None, **spec):
    containers = [{"name": "main", "image": "example.com/main:1", "resources": {"requests": {"cpu": cpu}}}]
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": labels or {}},
        "spec": {"containers": containers} | spec,
    }


def ballast(node_name):
    """A pod that fills half of a node's CPU and of its memory."""
    made = pod(f"on-{node_name}", "2", nodeName=node_name)
    made["spec"]["containers"][0]["resources"]["requests"]["memory"] = "8Gi"
    return made


def deployment(name, replicas, cpu="1", **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod(name, cpu, **spec)["spec"]}
    body = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": body}


def apart(app, key=HOST):
    """An affinity that keeps the app's pods one to a domain."""
    term = {"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def storage_class(name, provisioner="kubernetes.io/no-provisioner", mode="WaitForFirstConsumer"):
    header = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": name}}
    return header | {"provisioner": provisioner, "volumeBindingMode": mode}


def local_volume(name, node_name, size, class_name="local"):
    term = {"matchExpressions": [{"key": HOST, "operator": "In", "values": [node_name]}]}
    spec = {"storageClassName": class_name, "capacity": {"storage": size}, "accessModes": ["ReadWriteOnce"]}
    spec |= {"local": {"path": "/mnt/disk"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}
    return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec}


def claim(name, class_name, size):
    spec = {
        "storageClassName": class_name,
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": size}},
    }
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": spec}


def taint(text, effect="NoSchedule"):
    key, _, value = text.partition("=")
    return {"key": key, "value": value, "effect": effect}


def spread(app, key=ZONE, **fields):
    selector = {"matchLabels": {"app": app}}
    return {"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector} | fields


def budget(app, **spec):
    header = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": app}}
    return header | {"spec": {"selector": {"matchLabels": {"app": app}}} | spec}


def annotated(item, **directives):
    """A pod or a workload, with berth's annotations on the pod."""
    holder = item["spec"].get("template", item)
    holder["metadata"]["annotations"] = {f"berth.dev/{key}": value for key, value in directives.items()}
    return item


def inside(namespace, item):
    return item | {"metadata": item["metadata"] | {"namespace": namespace}}


def node_load(name, timestamp="2026-01-31T09:00:00Z", utilization=None, **signals):
    header = {"apiVersion": "berth.dev/v1alpha1", "kind": "NodeLoad", "metadata": {"name": name}}
    cpu = {} if utilization is None else {"utilization": utilization}
    return header | signals | {"timestamp": timestamp, "cpu": cpu | signals.get("cpu", {})}


def quota(namespace, least=None, most=None, tier=None):
    """`least` and `most` are of CPU."""
    metadata = {"name": "quota", "namespace": namespace, "labels": {"berth.dev/tier": tier} if tier else {}}
    spec = {key: {"cpu": str(cpu)} for key, cpu in [("min", least), ("max", most)] if cpu is not None}
    return {"apiVersion": "scheduling.x-k8s.io/v1alpha1", "kind": "ElasticQuota", "metadata": metadata, "spec": spec}


def gang(name, quorum, size=None, cpu="1", **spec):
    """A PodGroup, and then its pods."""
    header = {"apiVersion": "scheduling.x-k8s.io/v1alpha1", "kind": "PodGroup", "metadata": {"name": name}}
    labels = {"scheduling.x-k8s.io/pod-group": name}
    pods = [pod(f"{name}-{i}", cpu, labels, **spec) for i in range(quorum if size is None else size)]
    return [header | {"spec": {"minMember": quorum}}, *pods]


def write_config(folder, plugins=None, **arguments):
    """The flags for a profile with these plugins on, and these arguments. `plugins` may be given in full instead."""
    profile = {
        "plugins": plugins or {"multiPoint": {"enabled": [{"name": name} for name in arguments]}},
        "pluginConfig": [{"name": name, "args": args} for name, args in arguments.items()],
    }
    header = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    (folder / "config.json").write_text(json.dumps(header | {"profiles": [profile]}))
    return ["--config", str(folder / "config.json")]


def running(workload, node_names):
    """The workload as a dump would have it, with one pod on each of these nodes."""
    name, template = workload["metadata"]["name"], workload["spec"]["template"]
    labels, owner = template["metadata"]["labels"], {"kind": workload["kind"], "name": name}
    if workload["kind"] == "Deployment":
        labels, owner = labels | {"pod-template-hash": "old"}, {"kind": "ReplicaSet", "name": f"{name}-old"}
    metadata = {
        "labels": labels,
        "ownerReferences": [owner | {"apiVersion": workload["apiVersion"], "controller": True}],
    }
    pods = [
        {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": metadata | {"name": f"{owner['name']}-{i}", "uid": f"{name}-{i}"},
            "spec": template["spec"] | {"nodeName": where},
        }
        for i, where in enumerate(node_names)
    ]
    return [workload | {"metadata": {"name": name, "uid": name}}, *pods]


def own_file(folder, kind, **fields):
    """The path of a file of one of berth's own kinds."""
    (folder / f"{kind}.json").write_text(json.dumps({"apiVersion": "berth.dev/v1alpha1", "kind": kind} | fields))
    return folder / f"{kind}.json"


def autoscaler(name, *metrics, least=1, most=100, **spec):
    """For the Deployment of this name. By default it aims at half of the requested CPU."""
    half = {
        "type": "Resource",
        "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 50}},
    }
    spec |= {"minReplicas": least, "maxReplicas": most, "metrics": list(metrics) or [half]}
    spec["scaleTargetRef"] = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
    return {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": name}, "spec": spec}


def own_object(kind, name, **spec):
    return {"apiVersion": "berth.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def with_image(item, image):
    """A pod or a workload."""
    item["spec"].get("template", item)["spec"]["containers"][0]["image"] = image
    return item


def binding(branch, policy, environment, **fields):
    names = {"repository": "acme/web", "images": ["registry.example/acme/web"], "namespaces": ["default"]}
    return names | {"branch": branch, "policy": policy, "environment": environment} | fields


def pools():
    """A node for each of the templates' two pools."""
    gpu = node("gpu", labels={"nodepool": "prod-gpu"}, taints=[taint("nodepool=prod-gpu")])
    return [gpu, node("dev", labels={"nodepool": "dev-cpu"})]


def trust_groups():
    return [node(name, labels={"berth.dev/node-group": f"{name}-node-group"}) for name in ["prod", "sandbox"]]
