"""Kubernetes' own scheduler and controllers, and stand-ins for the parts that would need real nodes."""

import base64
import contextlib
import json
import re
import subprocess
import threading

import yaml
from control_plane import ROOT, ApiError, Process, kubernetes_program, path_of, wait_until
from policy_kinds import timestamp

CHART = ROOT / "deploy" / "chart"


def kube_scheduler(plane, folder, *flags):
    header = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    client = {"kubeconfig": str(plane.kubeconfig()), "qps": 2000, "burst": 2000}
    (folder / "kube-scheduler.json").write_text(json.dumps(header | {"clientConnection": client}))
    usual = [f"--config={folder}/kube-scheduler.json", "--leader-elect=false", "--bind-address=127.0.0.1"]
    return Process([kubernetes_program("kube-scheduler"), *usual, "--secure-port=0", *flags], folder / "scheduler.log")


def controllers(plane, folder, names, *flags):
    usual = [f"--kubeconfig={plane.kubeconfig()}", "--secure-port=0", "--leader-elect=false", f"--controllers={names}"]
    return Process([kubernetes_program("kube-controller-manager"), *usual, *flags], folder / "controllers.log")


def helm(*arguments):
    program = subprocess.run([ROOT / "scripts" / "find-helm"], stdout=subprocess.PIPE, text=True, check=True).stdout
    return subprocess.run([program.strip(), *arguments], stdout=subprocess.PIPE, check=True).stdout


def render_chart(namespace, *flags, release="berth"):
    return list(yaml.safe_load_all(helm("template", release, CHART, "-n", namespace, *flags)))


def arguments_of(objects, folder):
    """Those of the chart's scheduler or agent, whose ConfigMap and Secret go to the folder. `objects` is by kind."""
    for name, content in objects["Secret"]["data"].items():
        (folder / name).write_bytes(base64.b64decode(content))
    for name, text in objects.get("ConfigMap", {}).get("data", {}).items():
        (folder / name).write_text(text)
    (container,) = (objects.get("Deployment") or objects["DaemonSet"])["spec"]["template"]["spec"]["containers"]
    return [re.sub("=/(etc/berth|tls)/", f"={folder}/", flag) for flag in container["args"][1:]]


def kubeconfig_of(plane, account, folder, **spec):
    """With a token of that ServiceAccount."""
    request = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": spec}
    settings = json.loads(plane.kubeconfig().read_text())
    settings["users"][0]["user"]["token"] = plane.request("POST", path_of(account) + "/token", request)["status"][
        "token"
    ]
    (folder / "kubeconfig").write_text(json.dumps(settings))
    return folder / "kubeconfig"


def ready_status(since=None):
    since = since or timestamp()
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": since}
    return {"phase": "Running", "startTime": since, "conditions": [ready]}


@contextlib.contextmanager
def kubelets(plane, starts_pods=lambda: True):
    """Bound pods become ready, and terminating ones go."""
    stop = threading.Event()

    def play():
        while not stop.wait(0.1):
            for item in plane.items("v1", "Pod", "fieldSelector=spec.nodeName!="):
                with contextlib.suppress(ApiError):
                    if "deletionTimestamp" in item["metadata"]:
                        plane.delete(item)
                    elif item["status"]["phase"] == "Pending" and starts_pods():
                        status = ready_status()
                        status["conditions"] += item["status"].get("conditions", [])
                        plane.request("PATCH", path_of(item) + "/status", {"status": status})

    thread = threading.Thread(target=play)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@contextlib.contextmanager
def metrics_api(plane, kind, plural, scope):
    """metrics-server needs kubelets, so the API server itself serves its path, from a definition."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.metrics.k8s.io", "annotations": {"api-approved.kubernetes.io": "unapproved"}},
        "spec": {
            "group": "metrics.k8s.io",
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1beta1", "served": True, "storage": True, "schema": schema}],
        },
    }
    plane.create(definition)
    try:
        wait_until(lambda: plane.serves(f"/apis/metrics.k8s.io/v1beta1/{plural}"), "the metrics API")
        yield
    finally:
        plane.delete(definition)
