"""The versions of Kubernetes that berth is compared with."""

from dataclasses import dataclass

from control_plane import PACKAGED_VERSIONS, USUAL_VERSION

VERSIONS = [*PACKAGED_VERSIONS, "1.35.6", "1.36.3"]


@dataclass(frozen=True)
class Release:
    version: str = USUAL_VERSION
    gates: str = ""

    @property
    def minor(self):
        return int(self.version.split(".")[1])

    @property
    def gate_flags(self):
        """The API server, kube-scheduler and berth all take these."""
        return [f"--feature-gates={self.gates}"] if self.gates else []

    def turns_on(self, gate):
        return f"{gate}=true" in self.gates
