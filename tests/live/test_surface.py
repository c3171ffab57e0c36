"""What other components, and operators, see of `berth serve`."""

import base64
import http.client
import itertools
import json
import os
import ssl
import subprocess
import sys

import pytest
from control_plane import ControlPlane, Process, https_call, path_of, wait_until
from objects import BERTH, berth, node, pod
from observations import condition, events, node_of, wait_until_bound
from proxy import FaultyProxy, is_binding


def test_events_are_worded_as_kube_schedulers(plane, serve):
    plane.create(node("n1"))
    serve()
    victim = plane.create(pod("victim", "4", terminationGracePeriodSeconds=0))
    scheduled = wait_until(lambda: events(plane, victim, "Scheduled"), "an event")[0]
    assert (scheduled["note"], scheduled["action"]) == ("Successfully assigned default/victim to n1", "Binding")
    urgent = plane.create(pod("urgent", "4", priorityClassName="system-node-critical"))
    preempted = wait_until(lambda: events(plane, victim, "Preempted"), "an event")[0]
    assert preempted["note"] == f"Preempted by pod {urgent['metadata']['uid']} on node n1"
    assert (preempted["related"]["name"], preempted["reportingController"]) == ("urgent", "default-scheduler")
    assert node_of(plane, urgent) == "n1"


def test_a_repeated_failure_is_a_series_and_writes_its_condition_once(plane, serve):
    only = plane.create(node("n1"))
    plane.create(pod("resident", nodeName="n1"))
    with FaultyProxy(plane, lambda _: None) as proxy:
        serve(kubeconfig=proxy.kubeconfig())
        huge = plane.create(pod("huge", "4"))
        condition(plane, huge)
        plane.request("PATCH", path_of(only), {"metadata": {"labels": {"worth": "another-try"}}})
        found = wait_until(lambda: [e for e in events(plane, huge, "FailedScheduling") if "series" in e], "a series")
        assert (len(events(plane, huge, "FailedScheduling")), found[0]["series"]["count"]) == (1, 2)
        assert sum(request.endswith("/huge/status") for request in proxy.requests) == 1


def test_callers_are_checked_with_the_api_server(serve):
    port = serve().port
    assert [https_call(port, "/metrics", token)[0] for token in [None, "nobody", "guest", "admin"]] == [
        403,
        401,
        403,
        200,
    ]
    configuration = json.loads(https_call(port, "/configz", "admin")[1])["componentconfig"]
    assert {"name": "TaintToleration", "weight": 3} in configuration["profiles"][0]["plugins"]["score"]["enabled"]


def certificate(folder, name, subject, *signer):
    key, signed = folder / f"{name}.key", folder / f"{name}.crt"
    command = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        subject,
        "-keyout",
        key,
        "-out",
        signed,
    ]
    subprocess.run([*command, *signer], check=True, capture_output=True)
    return signed, key


def test_client_certificates_both_ways(tmp_path, start_server):
    authority, authority_key = certificate(tmp_path, "authority", "/CN=authority")
    by_authority = ["-CA", authority, "-CAkey", authority_key]
    own, own_key = certificate(tmp_path, "own", "/CN=system:kube-scheduler", *by_authority)
    with ControlPlane(tmp_path / "plane", [f"--client-ca-file={authority}"]) as plane:
        settings = json.loads(plane.kubeconfig().read_text())
        settings["users"][0]["user"] = {
            "client-certificate": own.name,
            "client-key-data": base64.b64encode(own_key.read_bytes()).decode(),
        }
        (tmp_path / "config").write_text(json.dumps(settings))
        wait_until(
            lambda: any("client-ca-file" in c.get("data", {}) for c in plane.items("v1", "ConfigMap")), "the authority"
        )
        port = start_server(plane, kubeconfig=tmp_path / "config").port
        for signer, status in [(by_authority, 200), ([], 403)]:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            context.load_cert_chain(*certificate(tmp_path, "caller", "/O=system:masters/CN=caller", *signer))
            connection = http.client.HTTPSConnection("127.0.0.1", port, context=context)
            connection.request("GET", "/metrics")
            assert connection.getresponse().status == status
            connection.close()


def rewritten(plane, path, user=None, **cluster):
    settings = json.loads(plane.kubeconfig().read_text())
    settings["clusters"][0]["cluster"] |= cluster
    settings["users"][0]["user"] = user or settings["users"][0]["user"]
    path.write_text(json.dumps(settings))
    return path


def test_a_token_file_that_rotates_and_a_log_without_the_token(plane, serve, tmp_path):
    plane.create(node("n1"))
    (tmp_path / "token").write_text("an-expired-secret\n")
    server = serve(
        "--logging-format=json", kubeconfig=rewritten(plane, tmp_path / "config", {"tokenFile": "token"}), wait=False
    )
    server.wait_for_log("HTTP 401")
    (tmp_path / "token").write_text("system:kube-scheduler\n")
    node_of(plane, plane.create(pod("web")))
    assert all("an-expired-secret" not in json.loads(line)["msg"] for line in server.log.read_text().splitlines())


def test_an_exec_plugin_that_starts_to_fail_is_not_run_for_every_write(plane, serve, tmp_path):
    runs, broken = tmp_path / "runs", tmp_path / "runs.broken"
    expired = json.dumps({"status": {"token": "admin", "expirationTimestamp": "2020-01-01T00:00:00Z"}})
    script = 'echo run >> "$0"; test ! -e "$0.broken" && echo "$1"'
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "sh",
        "args": ["-c", script, str(runs), expired],
    }
    server = serve(kubeconfig=rewritten(plane, tmp_path / "config", {"exec": plugin}))
    broken.touch()
    plane.create(node("n1"))
    names = (f"probe-{i}" for i in itertools.count())
    wait_until(
        lambda: plane.create(pod(next(names), "0")) and "gave no credentials" in server.log.read_text(), "a failure"
    )
    plane.delete_all("v1", "Pod")
    before = len(runs.read_text().split())
    plane.create_all(pod(f"web-{i}", "0") for i in range(100))
    wait_until_bound(plane, 100)
    assert len(runs.read_text().split()) - before < 50


def test_a_page_past_the_size_limit_is_asked_for_in_smaller_ones(plane):
    plane.create_all([node("n1"), pod("web")])

    def inflate(request):
        is_full_page = "/pods?" in request.path and "limit=500" in request.path
        return (lambda line: line + b" " * (65 << 20)) if is_full_page else None

    with FaultyProxy(plane, inflate) as proxy:
        done = berth("plan", "--live", f"--kubeconfig={proxy.kubeconfig('admin')}", "-o", "json")
        assert json.loads(done.stdout)["placed"] == [{"pod": "default/web", "node": "n1"}]
        assert any("limit=250" in request for request in proxy.requests)


def test_under_a_low_rate_limit_an_urgent_pod_does_not_wait_for_the_whole_backlog(plane, serve):
    plane.create_all([node("n1"), *(pod(f"web-{i}", "0") for i in range(100))])
    with FaultyProxy(plane) as proxy:
        bindings = proxy.hold(is_binding, 2)
        serve("--kube-api-qps=4", "--kube-api-burst=1", kubeconfig=proxy.kubeconfig())
        bindings.wait()
        urgent = plane.create(pod("urgent", priorityClassName="system-node-critical"))
        bindings.release()
        node_of(plane, urgent)
        order = [request.split("/")[-2] for request in proxy.requests if request.endswith("/binding")]
        assert order.index("urgent") + 1 < 50


def test_kubeconfig_forms(plane, tmp_path):
    plane.create(node("n1"))

    def run(path, *flags):
        return berth("plan", "--live", *flags, environment=os.environ | {"KUBECONFIG": str(path)})

    script = (
        "import json, os; assert 'ExecCredential' in os.environ['KUBERNETES_EXEC_INFO'];"
        "print(json.dumps({'status': {'token': os.environ['WHO']}}))"
    )
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": sys.executable,
        "args": ["-c", script],
        "env": [{"name": "WHO", "value": "admin"}],
    }
    assert run(rewritten(plane, tmp_path / "exec", {"exec": plugin})).returncode == 0
    assert "gave no credentials" in run(rewritten(plane, tmp_path / "broken", {"exec": plugin | {"env": []}})).stderr
    assert run(rewritten(plane, tmp_path / "named", **{"tls-server-name": "kubernetes.default"})).returncode == 0
    assert "certificate" in run(rewritten(plane, tmp_path / "misnamed", **{"tls-server-name": "other.invalid"})).stderr
    (tmp_path / "first").write_text("current-context: test\nusers: [{name: test, user: {token: guest}}]")
    assert '"guest" cannot list' in run(f"{tmp_path}/absent:{tmp_path}/first:{plane.kubeconfig()}").stderr
    assert 'there is no context "tset"; did you mean "test"?' in run(plane.kubeconfig(), "--context=tset").stderr
    with FaultyProxy(plane, lambda _: None) as proxy:
        through = {"server": f"http://127.0.0.1:{plane.port}", "proxy-url": f"http://127.0.0.1:{proxy.server_port}"}
        assert run(rewritten(plane, tmp_path / "proxied", **through)).returncode == 0
        assert proxy.requests


@pytest.mark.parametrize(
    ("flags", "elects"),
    [([], True), (["--leader-elect=false"], False), (["--leader-elect=false", "--leader-elect"], True)],
)
def test_leader_election_is_on_unless_turned_off(plane, tmp_path, flags, elects):
    command = [BERTH, "serve", f"--kubeconfig={plane.kubeconfig()}", "--secure-port=0", *flags]
    with Process(command, tmp_path / "berth.log") as server:
        wait_until(lambda: "scheduling:" in server.log.read_text(), "berth to start")
        assert ("leading, under the lease" in server.log.read_text()) == elects


def test_a_proxy_password_is_not_printed(plane, tmp_path):
    proxied = rewritten(plane, tmp_path / "config", **{"proxy-url": "http://me:hunter2@127.0.0.1:no-port"})
    done = berth("plan", "--live", f"--kubeconfig={proxied}")
    assert done.returncode == 2
    assert "hunter2" not in done.stderr


def test_upstream_flags_are_accepted_with_a_warning(serve):
    server = serve(
        "--profiling=false",
        "--feature-gates=RotateKubeletServerCertificate=true",
        "--v=2",
        "--tls-min-version=VersionTLS12",
        "--tls-cipher-suites=TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305",
    )
    assert "--profiling has no effect" in server.log.read_text()


@pytest.mark.parametrize(
    "flag", ["--feature-gates=PodLevelResources", "--write-config-to=x", "--leader-elect-renew-deadline=1m"]
)
def test_flags_that_would_be_unsafe_to_ignore_are_refused(plane, flag):
    done = berth("serve", f"--kubeconfig={plane.kubeconfig()}", "--secure-port=0", flag)
    assert (done.returncode, done.stderr.startswith("error: ")) == (2, True)
