import os
import pty
import re
import subprocess

from objects import BERTH, node
from proxy import FaultyProxy

ERASE = b"\r\x1b[K"


def test_the_clock_of_the_bar_runs_on_while_a_step_hangs(plane):
    plane.create(node("n1"))
    screen, terminal = pty.openpty()
    with FaultyProxy(plane) as proxy:
        held = proxy.hold(lambda request: "/pods?" in request.path, 1)
        command = [BERTH, "plan", "--live", "--kubeconfig", proxy.kubeconfig("admin")]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}
        ) as run:
            os.close(terminal)
            held.wait()
            shown = b""
            while len(set(re.findall(rb"reading the cluster, ([\d.]+) s", shown))) < 3:
                shown += os.read(screen, 4096)
            held.release()
            assert ERASE not in run.communicate()[0]
    shown += os.read(screen, 65536)
    os.close(screen)
    assert run.returncode == 0
    assert not re.search(rb", [\d.]+ s(?!\r\x1b)", shown), "each frame is erased"
