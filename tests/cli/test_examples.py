import contextlib
import os
import re
import shlex
import subprocess

import flag_table
import pytest
from control_plane import ROOT
from objects import BERTH, berth
from replay import ask


@pytest.mark.parametrize("topic", sorted(path.name for path in (ROOT / "examples").iterdir() if path.is_dir()))
def test_each_page_shows_what_its_example_prints(topic):
    examples = re.findall(r"```console\n\$ berth (.*?)\n(.*?)```", (ROOT / "docs" / f"{topic}.md").read_text(), re.S)
    assert examples
    for command, shown in examples:
        done = subprocess.run(
            [BERTH, *shlex.split(command)], cwd=ROOT, env=os.environ | {"COLUMNS": ""}, capture_output=True, text=True
        )
        assert (f"examples/{topic}" in command, done.stdout, done.stderr) == (True, shown, "")


@pytest.mark.parametrize(
    "page", ["README.md", *sorted(f"docs/jobs/{one.name}" for one in (ROOT / "docs/jobs").iterdir())]
)
def test_the_readme_and_the_guides_show_what_their_examples_print(page):
    examples = re.findall(r"```console\n\$ berth (.*?)\n(.*?)```", (ROOT / page).read_text(), re.S)
    assert examples
    with contextlib.chdir(ROOT):
        assert [berth(*shlex.split(command), columns="").stdout for command, _ in examples] == [
            one[1] for one in examples
        ]


def test_the_table_of_flags_is_what_help_says():
    assert (ROOT / "docs" / "flags.md").read_text() == flag_table.page(BERTH), "run scripts/flag_table.py"


def test_the_page_on_plugins_shows_the_example_that_is_compiled():
    (shown,) = re.findall(r"```cpp\n(.*?)```", (ROOT / "docs" / "plugins.md").read_text(), re.S)
    assert shown == (ROOT / "examples" / "plugin.cc").read_text()


def test_every_link_between_the_pages_has_its_target():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}

    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, path, anchor)


@pytest.mark.parametrize("policy", ["load", "topology", "tenants", "gangs"])
def test_a_snapshot_keeps_all_that_a_policy_reads(policy):
    cluster, flags = (
        ROOT / "examples" / policy / "cluster.yaml",
        ["--config", ROOT / "examples" / policy / "config.yaml"],
    )
    assert ask(berth("snapshot", "-f", cluster).stdout, "plan", *flags) == ask(cluster.read_text(), "plan", *flags)


def test_no_help_is_wider_than_120_columns():
    for command, _ in flag_table.entries_of(str(BERTH)):
        said = berth(*command.split(",")[:1], "--help").stdout
        assert [line for line in said.splitlines() if len(line) > 120] == []
