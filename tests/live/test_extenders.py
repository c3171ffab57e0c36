import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from control_plane import path_of
from objects import berth, node, pod
from observations import condition, node_of, placements

WIDGET = "example.com/widget"


@pytest.fixture
def extend(serve, tmp_path):
    """Starts berth with an extender, each of whose verbs is a function from the arguments to the answer."""
    verbs = {}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            answer = verbs[self.path.rsplit("/", 1)[1]](
                json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            )
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    def start(settings=None, **functions):
        verbs.update(functions)
        extender = {"urlPrefix": f"http://127.0.0.1:{server.server_port}/v1", "weight": 10, "httpTimeout": "30s"}
        extender |= {f"{verb}Verb": verb for verb in functions} | (settings or {})
        header = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
        (tmp_path / "config.json").write_text(json.dumps(header | {"extenders": [extender]}))
        serve(f"--config={tmp_path}/config.json")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield start
        server.shutdown()


def widget_pod(name):
    made = pod(name)
    made["spec"]["containers"][0]["resources"]["limits"] = {WIDGET: "1"}
    return made


def test_filters_ranks_and_binds_with_whole_objects(plane, extend, tmp_path):
    plane.create_all([node("roomy", "64"), node("usual", "16"), node("favoured", "4")])
    bound = []

    def keep(arguments):
        assert arguments["Pod"]["spec"]["containers"][0]["image"]
        kept = [n for n in arguments["Nodes"]["items"] if n["status"]["capacity"]["cpu"] != "64"]
        return {"Nodes": {"items": kept}, "FailedNodes": {"roomy": "too roomy"}}

    def bind(arguments):
        bound.append(arguments["PodName"])
        binding = {
            "apiVersion": "v1",
            "kind": "Binding",
            "metadata": {"name": bound[-1]},
            "target": {"name": arguments["Node"]},
        }
        return plane.request("POST", path_of(pod(bound[-1])) + "/binding", binding) and {}

    extend(filter=keep, prioritize=lambda _: [{"host": "favoured", "score": 10}], bind=bind)
    pods = [plane.create(pod(f"web-{i}")) for i in range(5)]
    assert sorted(node_of(plane, each) for each in pods) == ["favoured"] * 4 + ["usual"]
    assert sorted(bound) == [f"web-{i}" for i in range(5)]
    offline = berth("plan", "-f", "-", "--config", tmp_path / "config.json", given=[node("n1"), pod("web")])
    assert (offline.returncode, "only berth serve asks" in offline.stdout) == (1, True)


def test_other_pods_pass_one_that_waits_on_its_extender(plane, extend):
    plane.create(node("n1"))
    answered = threading.Event()
    managed = {"nodeCacheCapable": True, "managedResources": [{"name": WIDGET, "ignoredByScheduler": True}]}
    extend(managed, filter=lambda arguments: answered.wait(30) and {"NodeNames": arguments["NodeNames"]})
    waiting = plane.create(widget_pod("waiting"))
    node_of(plane, plane.create(pod("plain")))
    assert placements(plane)["waiting"] is None
    answered.set()
    assert node_of(plane, waiting) == "n1"


def test_its_objection_is_the_pods_message(plane, extend):
    plane.create(node("n1"))
    extend(
        {"nodeCacheCapable": True},
        filter=lambda _: {"NodeNames": [], "FailedAndUnresolvableNodes": {"n1": "no widgets"}},
    )
    assert condition(plane, plane.create(pod("web")))["message"].startswith("0/1 nodes are available: 1 no widgets.")


@pytest.mark.parametrize("ignorable", [False, True])
def test_a_failure_holds_the_pod_unless_the_extender_is_ignorable(plane, extend, ignorable):
    plane.create(node("n1"))
    extend({"ignorable": ignorable}, filter=lambda _: {"Error": "out of order"})
    found = condition(plane, plane.create(pod("web")))
    assert (found["status"], "out of order" in found.get("message", "")) == (str(ignorable), not ignorable)


def test_it_chooses_among_the_preemptions(plane, extend):
    plane.create_all([node("n1"), node("n2"), pod("cheap", "4", nodeName="n1")])
    plane.create(
        pod("dear", "4", nodeName="n2", priorityClassName="system-cluster-critical", terminationGracePeriodSeconds=0)
    )
    extend(
        {"nodeCacheCapable": True},
        preempt=lambda a: {"NodeNameToMetaVictims": {"n2": a["NodeNameToMetaVictims"]["n2"]}},
    )
    assert node_of(plane, plane.create(pod("urgent", "4", priorityClassName="system-node-critical"))) == "n2"
    assert "cheap" in placements(plane)
