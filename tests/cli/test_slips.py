"""What berth says to the slips that a new user makes."""

import pytest
from control_plane import ROOT
from objects import EXAMPLE, berth, node, pod

CLUSTER = EXAMPLE[:2]


@pytest.mark.parametrize(
    ("arguments", "given", "expected"),
    [
        (["plan", *CLUSTER, ROOT / "examples" / "shop.yaml"], None, "is a file or a folder; give it as -f "),
        (
            ["lint", *EXAMPLE, "--add-node", "a"],
            None,
            "lint has no flag --add-node, which is for",
        ),
        (["plan", *EXAMPLE, "--frobnicate"], None, "there is no flag --frobnicate; see --help"),
        (["plan", *EXAMPLE, "--drain", "zone=a"], None, 'did you mean "topology.kubernetes.io/zone"?'),
        (["plan", *EXAMPLE, "--scale", "deploy/rankr=3"], None, 'did you mean "ranker"?'),
        (["recommend", *CLUSTER, "--history", "7d"], None, "for a week, 168h"),
        (["lint", "-f", "-"], "resources: [web.yaml]", "what kubectl kustomize or helm template prints"),
        (["convert", *EXAMPLE[2:]], None, "manifests go with -f, in any command but convert"),
        (["plan", *CLUSTER, "-f", "-", "--strict"], [pod("a"), pod("a")], "has 1 warning, and --strict allows none"),
    ],
)
def test_the_error_names_the_way_out(arguments, given, expected):
    done = berth(*arguments, given=given)
    assert (done.returncode, expected in done.stderr) == (2, True), done.stderr


def test_strict_passes_clean_input():
    assert berth("plan", "-f", "-", "--strict", given=[node("n1"), pod("web")]).returncode == 0


def test_what_is_left_out_is_said():
    assert "need --live" in berth("plan", *EXAMPLE, "--context", "prod").stderr
    assert "1 pod Pending already" in berth("capacity", "deploy/web", *EXAMPLE).stderr


def test_help_and_version_are_words_too():
    assert berth("help", "plan").stdout == berth("plan", "--help").stdout != ""
    assert berth("version").stdout == berth("--version").stdout != ""
