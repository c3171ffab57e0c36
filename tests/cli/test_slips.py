"""What berth says to the slips that a new user makes."""

import json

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


def logs(name, text):
    return "==== START {0} ====\n{1}==== END {0} ====\n".format(f"logs for container main of pod default/{name}", text)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("text", ["", "no newline", '{"kind": "Pod"\n', "x" * 3_000_000 + "\n"], ids=len)
def test_the_logs_in_a_cluster_info_dump_are_passed_over(text, newline):
    before = f"{json.dumps(node('n1'))}\n{logs('a', text)}{logs('b', text)}"
    done = berth("plan", "-f", "-", "-o", "json", given=(before + json.dumps(pod("p"))).replace("\n", newline))
    assert (done.returncode, json.loads(done.stdout)["summary"]["placed"]) == (0, 1)
    lines = before.count("\n")
    assert f":{lines + 1}: invalid JSON" in berth("plan", "-f", "-", given=before + '{"kind": }').stderr
    assert "ends inside a container's log" in berth("plan", "-f", "-", given=before[:-10]).stderr


def test_what_is_left_out_is_said():
    assert "need --live" in berth("plan", *EXAMPLE, "--context", "prod").stderr
    assert "1 pod Pending already" in berth("capacity", "deploy/web", *EXAMPLE).stderr


def test_help_and_version_are_words_too():
    assert berth("help", "plan").stdout == berth("plan", "--help").stdout != ""
    assert berth("version").stdout == berth("--version").stdout != ""
