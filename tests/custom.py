"""Custom resources that make pods, Kueue's objects, and nodes and pods with GPUs."""

import json

from dumps import annotate
from objects import node, pod

GPU, RACK = "nvidia.com/gpu", "example.com/rack"


def custom(api_version, kind, name="x", **spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def template(cpu="1", container="main", **spec):
    made = pod("", cpu, **spec)["spec"]
    made["containers"][0]["name"] = container
    return {"spec": made}


def rollout(replicas, strategy, cpu="1", **spec):
    pods = template(cpu, **spec) | {"metadata": {"labels": {"app": "x"}}}
    body = {"replicas": replicas, "selector": {"matchLabels": {"app": "x"}}, "template": pods, "strategy": strategy}
    return custom("argoproj.io/v1alpha1", "Rollout", **body)


def leader_worker_set(replicas, size, cpu="1", **spec):
    group = {"size": size, "workerTemplate": template(cpu, **spec)}
    return custom("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", replicas=replicas, leaderWorkerTemplate=group)


def replicated_job(name, replicas, parallelism, cpu="1", **fields):
    job = {"spec": {"parallelism": parallelism, "template": template(cpu, restartPolicy="Never")}}
    return {"name": name, "replicas": replicas, "template": job} | fields


def job_set(*jobs):
    return custom("jobset.x-k8s.io/v1alpha2", "JobSet", replicatedJobs=list(jobs))


def ray_spec(**workers):
    group = {"groupName": "small", "template": template()} | workers
    return {"headGroupSpec": {"template": template()}, "workerGroupSpecs": [group]}


def kueue(kind, name, **spec):
    return custom("kueue.x-k8s.io/v1beta2", kind, name, **spec)


def queue(name, quotas, **spec):
    """A ClusterQueue, and a LocalQueue of the same name. `quotas` has each flavor's CPUs, or its whole entry."""
    flavors = [
        {"name": flavor, "resources": [{"name": "cpu"} | (cpu if isinstance(cpu, dict) else {"nominalQuota": cpu})]}
        for flavor, cpu in quotas.items()
    ]
    spec = {"namespaceSelector": {}, "resourceGroups": [{"coveredResources": ["cpu"], "flavors": flavors}]} | spec
    return [kueue("ClusterQueue", name, **spec), kueue("LocalQueue", name, clusterQueue=name)]


def racks(**cpus):
    """For each rack, the CPUs of its nodes."""
    return [node(f"{rack}{i}", str(cpu), {RACK: rack}) for rack, sizes in cpus.items() for i, cpu in enumerate(sizes)]


def gpu_node(name, gpus, cpu="16", **labels):
    """`labels` are those of GPU feature discovery, without their prefix."""
    made = node(name, cpu, {f"{GPU}.{key}": str(value) for key, value in ({"product": "L4"} | labels).items()})
    made["status"]["allocatable"][GPU] = str(gpus)
    return made


def hami_node(name, gpus, mebibytes=16000, slots=10):
    common = {"count": slots, "devmem": mebibytes, "devcore": 100, "type": "T4", "mode": "hami-core", "health": True}
    devices = json.dumps([common | {"id": f"GPU-{i}"} for i in range(gpus)])
    return annotate(gpu_node(name, gpus * slots), {"hami.io/node-nvidia-register": devices})


def with_limits(item, limits):
    resources = item["spec"]["containers"][0]["resources"]
    resources["limits"] = {key: str(value) for key, value in limits.items()}
    resources["requests"] |= resources["limits"]
    return item


def gpu_pod(name, gpus, cpu="1", **spec):
    """Less than one is asked for as KAI's fraction."""
    made = pod(name, cpu, **spec)
    return annotate(made, {"gpu-fraction": str(gpus)}) if gpus < 1 else with_limits(made, {GPU: gpus})
