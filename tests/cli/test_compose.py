import json
import re
import subprocess
from collections import Counter

import pytest
import yaml
from control_plane import ROOT
from objects import berth, node, own_object, storage_class, taint
from pipeline import tool

EXAMPLE, NODES = ROOT / "examples" / "compose" / "compose.yaml", ROOT / "examples" / "compose" / "nodes.json"
EVERYTHING = ROOT / "tests" / "cli" / "compose" / "everything.yaml"


def docker_compose(path, environment=None):
    command = [tool("docker-compose"), "-p", "test", "-f", path, "config", "--format", "json"]
    return subprocess.run(command, capture_output=True, text=True, env=environment or {})


@pytest.fixture
def project(tmp_path):
    """Writes a file with one service, web, and checks that Compose itself takes it."""

    def write(deploy=None, is_valid=True, **service):
        content = {"services": {"web": {"image": "web:1"} | service | ({"deploy": deploy} if deploy else {})}}
        (tmp_path / "compose.yaml").write_text(yaml.safe_dump(content))
        assert not is_valid or docker_compose(tmp_path / "compose.yaml").returncode == 0
        return tmp_path / "compose.yaml"

    return write


def placed(path, *others):
    """How many pods each node gets. None is for Pending."""
    done = berth("plan", "-f", path, "-f", "-" if others else NODES, "-o", "json", given=others or None)
    assert done.returncode < 2, done.stderr
    plan = json.loads(done.stdout)
    return Counter([entry["node"] for entry in plan["placed"]] + len(plan["pending"]) * [None])


def converted(path, environment=None):
    done = berth("convert", "-f", path, environment=environment or {})
    assert done.returncode == 0, done.stderr
    return {(item["kind"], item["metadata"]["name"]): item for item in yaml.safe_load_all(done.stdout)}


def container(workload):
    return workload["spec"]["template"]["spec"]["containers"][0]


@pytest.mark.parametrize("path", [EXAMPLE, EVERYTHING])
def test_compose_takes_the_fixtures_and_its_own_output_converts_alike(path, tmp_path):
    (tmp_path / "compose.yaml").write_text(re.sub(r" *dtcl:.*\n", "", path.read_text()))
    done = docker_compose(tmp_path / "compose.yaml")
    assert done.returncode == 0, done.stderr
    (tmp_path / "resolved.json").write_text(done.stdout)
    assert converted(tmp_path / "resolved.json") == converted(tmp_path / "compose.yaml")


@pytest.mark.parametrize("path", [EXAMPLE, EVERYTHING])
def test_what_convert_writes_is_planned_as_the_file_is(path, tmp_path):
    usual = storage_class("usual", "example.com/disk", "Immediate")
    usual["metadata"]["annotations"] = {"storageclass.kubernetes.io/is-default-class": "true"}
    (tmp_path / "class.json").write_text(json.dumps(usual))

    def plan(source, given=None):
        return json.loads(
            berth("plan", "-f", NODES, "-f", tmp_path / "class.json", "-f", source, "-o", "json", given=given).stdout
        )["placed"]

    manifests = berth("convert", "-f", path).stdout
    assert plan("-", manifests) == plan(path)
    assert list(yaml.safe_load_all(manifests)) == json.loads(berth("convert", "-f", path, "-o", "json").stdout)["items"]


def test_the_values_of_a_service():
    made = converted(EVERYTHING)
    api = container(made["Deployment", "api-server"])
    assert (api["image"], api["command"]) == ("registry.example/api:latest", ["/bin/sh", "-c"])
    assert api["args"] == ['echo $$(date) $$$$ "${HOME}"']
    assert {one["name"]: one["value"] for one in api["env"]}.items() > {"DEBUG": "no", "AT": "12:30"}.items()
    assert api["resources"] == {"limits": {"cpu": "2", "memory": "1536Mi"}, "requests": {"cpu": "0", "memory": "512Mi"}}
    assert {port.get("hostPort") for port in api["ports"]} == {None, 443, 9000, 9001}
    assert [port["port"] for port in made["Service", "api-server-published"]["spec"]["ports"]] == [8080]
    assert container(made["DaemonSet", "2fa"])["args"] == ["serve", "--greeting", "hello there", "--port=80"]
    assert container(made["Job", "migrate"])["resources"]["limits"] == {
        "nvidia.com/gpu": "2",
        "swarm.docker.com/fpga": "1",
    }
    assert ("PriorityClass", "high-priority") in made
    assert ("Deployment", "debug") not in made
    assert ("Deployment", "debug") in converted(EVERYTHING, {"COMPOSE_PROFILES": "a,debug"})


def test_convert_warns_of_each_key_that_it_drops(tmp_path):
    dropped = re.findall(r"everything.yaml:\d+: (\S+): dropped\n", berth("convert", "-f", EVERYTHING).stderr)
    inside = ["depends_on", "deploy.update_config.delay", "deploy.resources.limits.pids"]
    others = ["name", "services.debug"]
    assert sorted(dropped) == sorted(others + [f"services.api_server.{key}" for key in inside])
    many = {"services": {f"s{i}": {"image": "a", "init": True} for i in range(100)}}
    assert berth("convert", "-f", "-", given=[many]).stderr.count("dropped") == 100


@pytest.mark.parametrize(
    ("constraints", "nodes"),
    [
        (["node.role == manager"], {"manager"}),
        (["node.role==worker", "node.labels.zone != us-west-1"], {"worker-2"}),
        (["node.hostname != worker-1", "node.platform.os == linux"], {"manager", "worker-2"}),
        (["node.id == worker1" + 18 * "0"], {"worker-1"}),
        (["node.labels.absent != x", "node.platform.arch == x86_64"], {"manager", "worker-1", "worker-2"}),
        (["engine.labels.absent == x"], set()),
        (["node.role == Worker", "node.labels.zone != US-West-1"], {"worker-2"}),
        (["node.id == WORKER1" + 18 * "0"], {"worker-1"}),
    ],
)
def test_constraints(project, constraints, nodes):
    assert placed(project({"mode": "global", "placement": {"constraints": constraints}})) == Counter(nodes)


@pytest.mark.parametrize(("operator", "expected"), [("==", "abc"), ("!=", "de")])
def test_a_constraint_ignores_the_case_of_a_value_but_not_of_a_key(project, operator, expected):
    labels = [{"env": "prod-eu"}, {"env": "PROD-EU"}, {"env": "pRod-Eu"}, {"env": "dev"}, {"ENV": "prod-eu"}]
    path = project({"mode": "global", "placement": {"constraints": [f"node.labels.env {operator} Prod-EU"]}})
    assert placed(path, *(node(name, labels=one) for name, one in zip("abcde", labels, strict=True))) == Counter(
        expected
    )
    assert all(f"- {value}\n" in berth("convert", "-f", path).stdout for value in ["prod-eu", "PROD-EU", "Prod-EU"])


@pytest.mark.parametrize("most", [1, 3])
def test_a_cap_on_each_node(project, most):
    counts = placed(project({"replicas": 10, "placement": {"max_replicas_per_node": most}}))
    assert counts == {"manager": most, "worker-1": most, "worker-2": most, None: 10 - 3 * most}


def test_spreading(project):
    racks = [node(f"n{i}", labels={"rack": "a" if i else "b"}) for i in range(6)]
    assert placed(project({"replicas": 12}), *racks)["n0"] == 2
    assert (
        placed(project({"replicas": 12, "placement": {"preferences": [{"spread": "node.labels.rack"}]}}), *racks)["n0"]
        == 6
    )
    assert placed(project({"replicas": 12}, labels={"io.containerd.scheduler/topology": "rack"}), *racks)["n0"] == 6


def test_only_reservations_take_room(project):
    assert placed(project({"replicas": 3, "resources": {"reservations": {"cpus": "7.5"}}}))[None] == 1
    assert placed(project({"replicas": 3, "resources": {"limits": {"cpus": "7.5"}}}))[None] == 0
    gpu = {"devices": [{"capabilities": ["gpu"], "count": 1}]}
    assert placed(project({"replicas": 3, "resources": {"reservations": gpu}})) == {"worker-1": 2, None: 1}


def test_a_port_of_the_host_is_taken_once(project):
    assert placed(project({"replicas": 4}, ports=[{"target": 80, "published": 80, "mode": "host"}]))[None] == 1
    assert placed(project({"replicas": 4}, ports=["80:80"]))[None] == 0


@pytest.mark.parametrize(
    "dtcl", ["zone == 'us-west-2'", ["free.cpu > 4", "zone != 'us-west-1'"], {"prefer": "zone == 'us-west-2'"}]
)
def test_dtcl(project, dtcl):
    assert placed(project({"placement": {"dtcl": dtcl}}, is_valid=False)) == {"worker-2": 1}


def test_annotations_are_free_only_where_there_is_no_policy(project):
    path = project(annotations={"io.kubernetes.cri-o.scheduler/taints": "spot=yes:NoSchedule"})
    spot = node("spot", taints=[taint("spot=yes")])
    assert placed(path, spot) == {"spot": 1}
    done = berth("plan", "-f", path, "-f", "-", given=[spot, own_object("SchedulingPolicy", "any")])
    assert (done.returncode, "no SchedulingPolicy allows this annotation" in done.stderr) == (2, True)


def test_a_node_that_is_drained_or_down_takes_nothing(project):
    nodes = json.loads(NODES.read_text())
    nodes[0]["Spec"]["Availability"], nodes[1]["Status"]["State"] = "drain", "down"
    assert placed(project({"mode": "global"}), nodes) == {"worker-2": 1}


def test_a_node_that_has_joined_again_is_not_lost(project):
    nodes = json.loads(NODES.read_text())
    nodes[2]["Description"]["Hostname"], nodes[2]["Status"]["State"] = "worker-1", "down"
    assert placed(project({"mode": "global"}), nodes) == {"manager": 1, "worker-1": 1}


def test_an_override_file_is_not_taken_for_a_replacement(project):
    assert "merge the files" in berth("plan", "-f", NODES, "-f", project(), "-f", project()).stderr


def test_own_keys_stand_against_merged_ones_at_any_depth():
    text = "x-a: &a\n  image: a\nx-b: &b\n  image: b\n  <<: *a\nservices:\n  web:\n    <<: *b\n"
    assert "image: b\n" in berth("convert", "-f", "-", given=text).stdout


def test_what_kubernetes_cannot_say_gets_a_warning(project):
    path = project(entrypoint=[], hostname="{{.Node.Hostname}}", environment={"A": "{{.Task.Slot}}"}, platform="amd64")
    warnings = berth("convert", "-f", path).stderr
    assert all(part in warnings for part in ["entrypoint: dropped", "hostname: dropped", "A has a template"])
    assert placed(path)[None] == 0


def test_explain_and_lint_point_at_the_service(project):
    path = project({"resources": {"reservations": {"cpus": "64"}}})
    assert "Insufficient cpu" in berth("explain", "deploy/web", "-f", path, "-f", NODES).stdout
    assert f"{path}:2" in berth("lint", "-f", path).stdout


ENV_FILE = """\ufeff# comment\r
SET=value # trailing\r
export EMPTY=\r
SINGLE='a $SET # b'\r
DOUBLE="a\\n${SET} \\"c\\" \\$d"\r
LINES="one\r
two"\r
SPACED = x y \r
DERIVED=${SET}/x\r
OUTER=from-file\r
"""


def test_variables_are_expanded_as_compose_does(project, tmp_path):
    forms = [f"${{{name}{way}w}}" for name in ["SET", "EMPTY", "UNSET"] for way in ["-", ":-", "+", ":+"]]
    forms += [
        "$SET.$UNSET",
        "${UNSET:-${EMPTY:-${SET}}}x",
        "${SET:?no}",
        "${EMPTY?no}",
        "a$$b",
        "5$ $1",
        "${UNSET:-{a}}",
    ]
    forms += [f"${name}" for name in ["SINGLE", "DOUBLE", "LINES", "SPACED", "DERIVED", "OUTER"]]
    (tmp_path / ".env").write_bytes(ENV_FILE.encode())
    path = project(environment={f"V{i}": form for i, form in enumerate(forms)} | {"SET": None, "UNSET": None})
    expected = json.loads(docker_compose(path, {"OUTER": "shell"}).stdout)["services"]["web"]["environment"]
    made = converted(path, {"OUTER": "shell"})
    plain = {one["name"]: one["value"] for one in container(made["Deployment", "web"])["env"] if "value" in one}
    assert plain | made["Secret", "web-env"]["stringData"] == {
        name: value.replace("$$", "$").replace("\r", "") for name, value in expected.items() if value is not None
    }


@pytest.mark.parametrize(
    ("service", "cause"),
    [
        ({"image": "${TAG:?give a tag}"}, "services.web.image: the variable TAG needs a value: give a tag"),
        ({"image": "${TAG"}, "expected ${NAME}"),
        ({"image": 300 * "${A:-" + 300 * "}"}, "nested more than 200 deep"),
        ({"image": None}, "has neither image nor build"),
        ({"extends": "base"}, "docker compose config"),
        ({"ports": ["80:eighty"]}, 'ports[0]: "eighty" is not a port'),
        ({"ports": ["1-65535"]}, "more than 1024 ports"),
        ({"mem_limit": "lots"}, "expected a size"),
        ({"deploy": {"replica": 2}}, 'did you mean "replicas"'),
        ({"deploy": {"replicas": -1}}, "expected a whole number"),
        ({"deploy": {"mode": "global", "replicas": 2}}, "takes no number"),
        ({"deploy": {"placement": {"constraint": []}}}, "unknown key"),
        ({"deploy": {"placement": {"constraints": ["node.zone == a"]}}}, '"node.zone" is not node.id'),
        ({"deploy": {"placement": {"constraints": ["node.role = worker"]}}}, "with == or !="),
        ({"deploy": {"resources": {"reservations": {"devices": [{"capabilities": ["tpu"]}]}}}}, "no device but a gpu"),
        ({"cpus": 1, "deploy": {"resources": {"reservations": {"cpus": "2"}}}}, "limit"),
        ({"labels": {"io.kubernetes.cri-o.scheduler/affinity": "zone"}}, "expected pairs such as"),
    ],
)
def test_bad_input_names_its_cause(project, service, cause):
    path = project(is_valid=False, **service)
    for done in [berth("convert", "-f", path, environment={}), berth("plan", "-f", path, "-f", NODES, environment={})]:
        assert (done.returncode, done.stdout, cause in done.stderr) == (2, "", True), done.stderr


def test_an_env_file_cannot_grow_without_bound(project, tmp_path):
    path = project()
    (tmp_path / ".env").write_text("A=secret\n" + 60 * "A=$A$A\n")
    done = berth("convert", "-f", path, environment={})
    assert "which is the limit" in done.stderr
    assert "secret" not in done.stderr
