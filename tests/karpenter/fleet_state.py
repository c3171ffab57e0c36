"""What a running cluster costs and whether it is at rest, asked through kubectl."""

import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from catalogue import Catalogue
from control_plane import Object, kubernetes_program

QUIET_SECONDS = 75
POLL_SECONDS = 5
MOST_SECONDS = 3600


@dataclass
class Rest:
    nodes: int
    price_per_hour: float
    pending: list[str]


def kubectl_get(kubeconfig: Path, kinds: str, *flags: str) -> str:
    command = [kubernetes_program("kubectl"), f"--kubeconfig={kubeconfig}", f"--cache-dir={kubeconfig}.cache"]
    command += ["get", kinds, "--all-namespaces", "--output=json", *flags]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def items(kubeconfig: Path, kinds: str, *flags: str) -> list[Object]:
    found: list[Object] = json.loads(kubectl_get(kubeconfig, kinds, *flags))["items"]
    return found


def wait_for_rest(kubeconfig: Path, catalogue: Catalogue) -> Rest:
    """Until no node has come, gone or been tainted for QUIET_SECONDS. Pods that stay Pending get three times that."""
    started = changed = time.monotonic()
    last = None
    while time.monotonic() - started < MOST_SECONDS:
        nodes = items(kubeconfig, "nodes")
        pending = [
            pod["metadata"]["name"] for pod in items(kubeconfig, "pods", "--field-selector=status.phase=Pending")
        ]
        state = ([(node["metadata"]["name"], node["spec"]) for node in nodes], pending)
        if state != last:
            last, changed = state, time.monotonic()
        elif time.monotonic() - changed >= QUIET_SECONDS * (3 if pending else 1):
            return Rest(len(nodes), sum(map(catalogue.price_of, nodes)), pending)
        time.sleep(POLL_SECONDS)
    raise TimeoutError(f"the cluster of {kubeconfig} did not come to rest in {MOST_SECONDS} s")
