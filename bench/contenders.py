"""Starts either scheduler on a control plane in the same way, and reads what it has spent."""

import json
import os
import re
import shutil
import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from control_plane import ROOT, ControlPlane, Object, Process, free_port, https_call, kubernetes_program, wait_until

BERTH = Path(os.environ.get("BERTH", ROOT / "build" / "berth"))
NAMES = ["kube-scheduler", "berth"]


def copy_of(prepared: Path) -> Path:
    folder = prepared.with_name("copy")
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(prepared, folder)
    return folder


class Contender(Process):
    def __init__(
        self,
        name: str,
        plane: ControlPlane,
        profile: Object | None = None,
        flags: Iterable[str] = (),
        awaits_readiness: bool = True,
    ) -> None:
        self.awaits_readiness = awaits_readiness
        self.port = free_port()
        # kube-scheduler's client is capped at 50 requests a second unless told otherwise.
        client: Object = {"kubeconfig": str(plane.kubeconfig())} | (
            {} if name == "berth" else {"qps": 5000, "burst": 5000}
        )
        configuration = plane.folder / "scheduler.json"
        header: Object = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
        header |= {"profiles": [profile]} if profile else {}
        configuration.write_text(
            json.dumps(header | {"clientConnection": client, "leaderElection": {"leaderElect": False}})
        )
        program = [str(BERTH), "serve"] if name == "berth" else [kubernetes_program(name)]
        common = [f"--config={configuration}", "--bind-address=127.0.0.1", f"--secure-port={self.port}"]
        common += ["--authorization-always-allow-paths=/metrics,/readyz"]
        super().__init__([*program, *common, *flags], plane.folder / f"{name}-{self.port}.log")

    def __enter__(self) -> "Contender":
        try:
            if self.awaits_readiness:
                wait_until(lambda: https_call(self.port, "/readyz")[0] == 200, "the scheduler to be ready", 300, 0.2)
        except BaseException:
            self.kill()
            raise
        return self

    @contextmanager
    def paused(self) -> Iterator[None]:
        """What is created meanwhile reaches the scheduler as one burst."""
        self.child.send_signal(signal.SIGSTOP)
        yield
        self.child.send_signal(signal.SIGCONT)

    def metric(self, *patterns: str) -> float:
        """The sum of all samples whose name and labels match one of the patterns."""
        samples = (
            line.rsplit(" ", 1) for line in https_call(self.port, "/metrics")[1].splitlines() if line[:1].isalpha()
        )
        return sum(float(value) for name, value in samples if any(re.fullmatch(pattern, name) for pattern in patterns))

    def scheduled(self) -> float:
        return self.metric(r'scheduler_schedule_attempts_total\{.*result="scheduled".*')

    def deciding_seconds(self) -> float:
        """For berth, this includes keeping its counts and indexes as pods come and go."""
        return self.metric("scheduler_scheduling_algorithm_duration_seconds_sum", "berth_pod_indexing_seconds_total")

    def mebibytes(self, kind: str) -> float:
        """VmRSS for now, or VmHWM for the peak."""
        return int(Path(f"/proc/{self.child.pid}/status").read_text().split(f"{kind}:")[1].split()[0]) / 1024

    def main_thread_seconds(self) -> float:
        """CPU time. In berth that thread decides, and also takes in the watches' events."""
        return int(Path(f"/proc/{self.child.pid}/schedstat").read_text().split()[0]) / 1e9

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.child.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
