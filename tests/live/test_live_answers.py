"""What `--live` learns from the real API server: its defaults, its webhooks, and the berth that is installed."""

import base64
import http.server
import json
import ssl
import threading

import pytest
from control_plane import free_port, wait_until
from dumps import changed, resource_quota
from objects import berth, deployment, node, pod
from pipeline import Certificate
from stock import controllers, kubelets, render_chart


def ask(plane, *arguments, given=None):
    files = ["-f", "-"] if given else []
    done = berth(*arguments, "--live", "--kubeconfig", plane.kubeconfig(), "-o", "json", *files, given=given)
    assert done.returncode != 2, done.stderr
    return json.loads(done.stdout)


def test_what_the_server_fills_in_is_no_change_to_a_template(plane, serve, tmp_path):
    probe = {"httpGet": {"port": 80}, "initialDelaySeconds": 0}
    fields = [
        {"name": "NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        {"name": "EMPTY", "value": ""},
    ]
    fields.append({"name": "CPU", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}})
    volumes = [
        {"name": "a", "configMap": {"name": "a"}},
        {"name": "b", "emptyDir": {"sizeLimit": "1024Mi"}},
        {"name": "c", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}},
        {"name": "d", "hostPath": {"path": "/d"}},
    ]
    web = changed(
        deployment("web", 1, volumes=volumes, serviceAccountName="web", initContainers=[{"name": "i", "image": "i"}]),
        env=fields,
        ports=[{"containerPort": 80}],
        livenessProbe=probe,
        readinessProbe={"grpc": {"port": 81}},
        lifecycle={"preStop": {"httpGet": {"port": 80}}},
        volumeMounts=[{"name": "a", "mountPath": "/a", "readOnly": False}],
        resources={"requests": {"cpu": 0.5}, "limits": {"memory": "1024Mi"}},
    )
    with controllers(plane, tmp_path, "deployment,replicaset"), kubelets(plane):
        serve()
        plane.create_all([node("n1"), web])
        wait_until(lambda: plane.get(web)["status"].get("readyReplicas"), "the pod")
    assert ask(plane, "plan", given=[web])["rollouts"] == []
    assert ask(plane, "plan", given=[changed(web, livenessProbe=probe | {"periodSeconds": 9})])["rollouts"] != []


def test_explain_gives_the_refusal_that_the_replica_set_has(plane, tmp_path):
    quota = resource_quota({"requests.cpu": "2"})
    with controllers(plane, tmp_path, "deployment,replicaset,resourcequota"):
        plane.create_all([node("n1"), quota])
        wait_until(lambda: plane.get(quota)["status"].get("used"), "the quota's status")
        web = plane.create(deployment("web", 5))
        wait_until(lambda: "used: requests.cpu=2" in str(plane.get(web)["status"]), "the refusal")
        wait_until(lambda: len(plane.items("v1", "Pod")) == 2, "two pods")
    (short,) = ask(plane, "explain", "deploy/web")["notCreated"]
    assert (short["count"], short["reason"] in str(plane.get(web)["status"])) == (3, True)
    plane.delete(quota)


class Injector(http.server.BaseHTTPRequestHandler):
    """Adds a sidecar of one CPU, and refuses a pod with the label app=banned."""

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        proxy = {"name": "proxy", "image": "mesh", "resources": {"requests": {"cpu": "1"}}}
        patch = base64.b64encode(json.dumps([{"op": "add", "path": "/spec/containers/-", "value": proxy}]).encode())
        response = {"allowed": True, "patchType": "JSONPatch", "patch": patch.decode()}
        if request["object"]["metadata"].get("labels", {}).get("app") == "banned":
            response = {"allowed": False, "status": {"message": "it is banned: signature not found"}}
        body = json.dumps(review | {"response": response | {"uid": request["uid"]}}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def injector(plane, tmp_path):
    authority, port = Certificate(tmp_path, "authority"), free_port()
    own = authority.issue("tls", "subjectAltName=IP:127.0.0.1\n")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(own.path, own.key)
    client = {"url": f"https://127.0.0.1:{port}/", "caBundle": base64.b64encode(authority.path.read_bytes()).decode()}
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    hook = {"name": "mesh.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None"}
    header = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration"}

    def containers():
        return len(plane.request("POST", "/api/v1/namespaces/default/pods?dryRun=All", pod("a"))["spec"]["containers"])

    with http.server.ThreadingHTTPServer(("127.0.0.1", port), Injector) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        made = plane.create(
            header | {"metadata": {"name": "mesh"}, "webhooks": [hook | {"clientConfig": client, "rules": [rule]}]}
        )
        wait_until(lambda: containers() == 2, "the API server to call")
        yield
        plane.delete(made)
        wait_until(lambda: containers() == 1, "the API server to stop calling")
        server.shutdown()


def test_a_dry_run_meets_the_real_webhooks_and_stores_nothing(plane, injector):
    plane.create(node("n1"))
    given = [deployment("web", 4), deployment("banned", 1, "0")]
    assert ask(plane, "plan", given=given)["summary"]["placed"] == 5
    answer = ask(plane, "plan", "--server-dry-run", given=given)
    assert (answer["summary"]["placed"], answer["summary"]["pending"]) == (2, 2)
    assert "it is banned" in answer["notCreated"][0]["reason"]
    assert "the container proxy, as the API server's dry run shows" in answer["assumed"][-1]
    assert plane.items("v1", "Pod") == []


def test_a_dry_run_without_the_right_is_an_error(plane):
    plane.create(node("n1"))
    plane.grant("reader", [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]}])
    flags = ["--live", "--kubeconfig", plane.kubeconfig("reader"), "--server-dry-run", "-f", "-"]
    wait_until(lambda: "cannot create resource" in berth("plan", *flags, given=[pod("a")]).stderr, "the refusal")


def test_the_profiles_of_an_installed_berth_are_found(plane):
    plane.create_all(
        [node("n1"), node("n2"), pod("own", "9", schedulerName="berth"), pod("theirs", schedulerName="volcano")]
    )
    packed = deployment("packed", 3, schedulerName="berth-packing")
    assert len(ask(plane, "plan", given=[packed])["notJudged"]) == 3
    plane.create_all(item for item in render_chart("default") if item["kind"] == "Deployment")
    answer = ask(plane, "plan", given=[packed, pod("usual", "100m")])
    assert [one["object"] for one in answer["notJudged"]] == ["default/pod/theirs"]
    assert (len(answer["placed"]), len({one["node"] for one in answer["placed"] if "packed" in one["pod"]})) == (4, 1)
    (case,) = ask(plane, "explain")["pending"]
    assert (case["cause"], "schedulerName" in str(case["fixes"])) == ("Insufficient cpu", False)
