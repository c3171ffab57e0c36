import re
import shlex
import subprocess

import pytest
from control_plane import ROOT
from objects import BERTH, berth
from replay import ask


@pytest.mark.parametrize("topic", sorted(path.name for path in (ROOT / "examples").iterdir() if path.is_dir()))
def test_each_page_shows_what_its_example_prints(topic):
    examples = re.findall(r"```console\n\$ berth (.*?)\n(.*?)```", (ROOT / "docs" / f"{topic}.md").read_text(), re.S)
    assert examples
    for command, shown in examples:
        done = subprocess.run([BERTH, *shlex.split(command)], cwd=ROOT, capture_output=True, text=True)
        assert (f"examples/{topic}" in command, done.stdout, done.stderr) == (True, shown, "")


@pytest.mark.parametrize("policy", ["load", "topology", "tenants", "gangs"])
def test_a_snapshot_keeps_all_that_a_policy_reads(policy):
    cluster, flags = (
        ROOT / "examples" / policy / "cluster.yaml",
        ["--config", ROOT / "examples" / policy / "config.yaml"],
    )
    assert ask(berth("snapshot", "-f", cluster).stdout, "plan", *flags) == ask(cluster.read_text(), "plan", *flags)
