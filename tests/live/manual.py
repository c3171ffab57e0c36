"""The commands that the manual gives for a cluster, run as they are written."""

import os
import re
import subprocess
from pathlib import Path

from control_plane import ROOT, kubernetes_program
from objects import BERTH


def commands_of(page):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
    return [line for block in blocks for line in block.splitlines()]


def run(plane, command):
    helm = subprocess.run([ROOT / "scripts" / "find-helm"], capture_output=True, text=True, check=True).stdout.strip()
    folders = [str(Path(program).parent) for program in [BERTH, helm, kubernetes_program("kubectl")]]
    environment = os.environ | {"KUBECONFIG": str(plane.kubeconfig()), "PATH": ":".join([*folders, os.environ["PATH"]])}
    return subprocess.run(["bash", "-c", command], cwd=ROOT, env=environment, capture_output=True, text=True)
