"""What berth does otherwise for a large input: it reads ahead, and shares outages and fixes among processes."""

import json

import pytest
import yaml
from objects import ZONE, berth, node, pod


def replica(number, node_name, app):
    made = pod(f"p{number}", "100m", labels={"app": app}, nodeName=node_name)
    made["metadata"] |= {"uid": f"u{number}", "namespace": "default"}
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": app, "uid": app, "controller": True}
    made["metadata"]["ownerReferences"] = [owner]
    return made


@pytest.fixture(scope="module")
def lines():
    """10,000 pods on 100 nodes. Only the node n7 has a workload to itself."""
    nodes = [node(f"n{i}", "16", labels={ZONE: f"z{i % 2}"}) for i in range(100)]
    pods = [replica(i, f"n{i % 100}", "lonely" if i == 7 else f"app{i // 50}") for i in range(10_000)]
    return [json.dumps(item) for item in nodes + pods]


def saved(folder, lines, separator="\n"):
    (folder / "cluster").write_text(separator.join(lines))
    return folder / "cluster"


def test_a_file_gives_what_a_pipe_does(tmp_path, lines):
    assert (
        berth("snapshot", "-f", saved(tmp_path, lines)).stdout
        == berth("snapshot", "-f", "-", given="\n".join(lines)).stdout
    )


@pytest.mark.parametrize("separator", ["\n", "\n---\n"])
def test_the_first_of_two_errors_is_named_with_its_line(tmp_path, lines, separator):
    broken = [*lines[:3000], lines[3000].replace('"100m"', '"lots"'), *lines[3001:3010], '{"kind": ', *lines[3010:]]
    error = berth("plan", "-f", saved(tmp_path, broken, separator)).stderr
    assert (
        f"cluster:{3000 * separator.count(chr(10)) + 1}: Pod p2900: spec.containers[0].resources.requests.cpu" in error
    )


def test_a_file_that_is_cut_short_is_an_error(tmp_path, lines):
    done = berth("plan", "-f", saved(tmp_path, [*lines, lines[-1][:40]]))
    assert (done.returncode, f"cluster:{len(lines) + 1}: invalid JSON" in done.stderr) == (2, True)


def test_shared_outages_come_back_whole_and_in_order(tmp_path, lines):
    done = berth("survive", "-f", saved(tmp_path, lines), "-o", "json")
    outages = json.loads(done.stdout)["outages"]
    assert [(one["lost"], one["displaced"]) for one in outages] == [
        (name, 100) for name in sorted(f"n{i}" for i in range(100))
    ]
    assert (done.returncode, [one["lost"] for one in outages if "lonely" in json.dumps(one)]) == (1, ["n7"])


def test_shared_searches_for_fixes_find_what_each_does_alone(tmp_path, lines):
    stuck = [pod("huge", "20"), pod("picky", nodeSelector={ZONE: "z7"}), pod("lost", nodeSelector={"disk": "ssd"})]
    path = saved(tmp_path, [*lines, *map(json.dumps, stuck)])
    together = json.loads(berth("explain", "-f", path, "-o", "json").stdout)["pending"]
    alone = {
        name: json.loads(berth("explain", name, "-f", path, "-o", "json").stdout)["fixes"]
        for name in ["huge", "picky", "lost"]
    }
    assert all(alone.values())
    assert {one["pod"].removeprefix("default/"): one["fixes"] for one in together} == alone


def as_kubectl_prints(lines):
    items = [json.loads(line) for line in lines]
    return yaml.dump({"apiVersion": "v1", "items": items, "kind": "List"}, Dumper=yaml.CSafeDumper, sort_keys=False)


def test_yaml_gives_what_json_does_and_a_late_error_has_its_line(tmp_path, lines):
    text = as_kubectl_prints(lines)
    expected = berth("snapshot", "-f", saved(tmp_path, lines)).stdout.splitlines()
    assert berth("snapshot", "-f", saved(tmp_path, [text])).stdout.splitlines() == expected
    line = text.count("\n", 0, text.index("    name: p9000\n")) + 1
    error = berth("plan", "-f", saved(tmp_path, [text.replace("    name: p9000\n", "    name: a: b\n")])).stderr
    assert f"cluster:{line}: invalid YAML: mapping values are not allowed" in error


def test_deep_nesting_in_one_entry_is_refused():
    error = berth(
        "plan", "-f", "-", given=f"kind: Pod\ndata: {'[' * 200_000}{']' * 200_000}\nspec: {{}}\nend: 1\n"
    ).stderr
    assert "<stdin>:2: nested more than 200 levels deep" in error
