"""The real Karpenter as a process, and the decisions in its log.

$KARPENTER is Karpenter 1.13 with its kwok provider, and $KARPENTER_CRDS the folder of their definitions.
Neither is part of this project. The program must differ from the released one in these ways, none of which touches
a decision:

- Its metrics and probes listen on loopback only.
- An instance type has no overhead, and has `labels`. These are well-known, and an empty one means DoesNotExist.
- The provider launches the cheapest compatible offering, with NodeOverlays applied, for static NodePools too.
- After each batch it logs "batch", with the pods by NodeClaim in `new` and `existing`, and the error by pod in
  `refused`. Its events say the same, but are rate-limited and deduplicated.
"""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from control_plane import Object, Process


def path_from(variable: str, what: str) -> Path:
    path = os.environ.get(variable, "")
    if not path or not Path(path).exists():
        raise SystemExit(f"Set ${variable} to {what}. tests/karpenter/karpenter.py says what is needed.")
    return Path(path)


def program() -> Path:
    return path_from("KARPENTER", "Karpenter's program, built with its kwok provider")


def definitions() -> list[Path]:
    folder = path_from("KARPENTER_CRDS", "the folder of Karpenter's CustomResourceDefinitions")
    if not (files := sorted(folder.glob("karpenter.*.yaml"))):
        raise SystemExit(f"$KARPENTER_CRDS is {folder}, which has no karpenter.*.yaml.")
    return files


@dataclass
class Batch:
    new: dict[str, list[str]]
    existing: dict[str, list[str]]
    refused: dict[str, str]
    skipped_a_pool: bool  # Because it was not ready, or its NodeOverlays were not.

    def pods(self) -> set[str]:
        return set(self.refused).union(*self.new.values(), *self.existing.values())


class Karpenter(Process):
    def __init__(self, kubeconfig: Path, types: Path, log: Path, *flags: str) -> None:
        log.unlink(missing_ok=True)
        command = [
            str(program()), f"--instance-types-file-path={types}", "--disable-leader-election", "--log-level=debug",
            "--metrics-port=0", "--health-probe-port=0", "--kube-client-qps=2000", "--kube-client-burst=2000",
            "--feature-gates=NodeOverlay=true,StaticCapacity=true", "--disable-cluster-state-observability", *flags,
        ]  # fmt: skip
        super().__init__(command, log, {"KUBECONFIG": str(kubeconfig), "GOGC": "400"})

    def __enter__(self) -> "Karpenter":
        return self

    def nodes_are_initialized(self) -> bool:
        """Read from the log, which spares the API server."""
        log = self.log.read_text()
        created, initialized = (
            set(re.findall(f'"message":"{verb} nodeclaim".*?"NodeClaim":{{"name":"(.*?)"', log))
            for verb in ("created", "initialized")
        )
        return created <= initialized

    def _entries(self) -> Iterator[Object]:
        for line in self.log.read_text().splitlines(keepends=True):
            if line.startswith("{") and line.endswith("\n") and '"controller":"provisioner"' in line:
                yield json.loads(line)

    def batches(self) -> list[Batch]:
        """Those that had pods, in order."""
        found = []
        ignored: dict[str, str] = {}
        skipped = False
        for entry in self._entries():
            message = entry["message"]
            if message == "ignoring pod":
                ignored[entry["Pod"]["name"]] = entry["error"]
            elif "not ready" in message or "nodeoverlay" in message:
                skipped = True
            elif message == "batch":
                found.append(Batch(entry["new"], entry["existing"], entry["refused"] | ignored, skipped))
                ignored, skipped = {}, False
        return [batch for batch in found if batch.pods()]
