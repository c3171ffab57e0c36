"""Proxies and exec plugins, held to the real kubectl."""

import itertools
import json
import os
import pty
import subprocess

import pytest
from closed_network import run_in_closed_network
from control_plane import kubernetes_program
from objects import BERTH, berth, node
from test_surface import rewritten

PROXY = "http://127.0.0.1:3128"
SERVERS = ["api.corp.test:6443", "192.0.2.7:6443", "[2001:db8::7]:6443"]
EXEMPTIONS = [
    *["", "*", "a.test, *", "corp.test", ".corp.test", "*.corp.test", ".api.corp.test", "orp.test", "API.Corp.test"],
    *[
        "corp.test:6443",
        "corp.test:443",
        "a.test corp.test",
        "192.0.2.7:6443",
        "192.0.2.7:1",
        "192.0.2.0/29",
        "192.0.2.8/29",
    ],
    *["2.7", "2001:db8::/32", "2001:db9::/32", "2001:db8:0::7", "[2001:db8::7]:6443", "[2001:db8::7]:1", "::/0"],
]
ENVIRONMENTS = [
    *({"HTTPS_PROXY": PROXY, "NO_PROXY": text} for text in EXEMPTIONS),
    {"HTTPS_PROXY": PROXY, "NO_PROXY": "a.test", "no_proxy": "*"},
    {"https_proxy": "127.0.0.1:3128", "NO_PROXY": "", "no_proxy": "corp.test"},
    {"HTTPS_PROXY": PROXY, "https_proxy": "http://127.0.0.1:1"},
    {"HTTP_PROXY": PROXY, "ALL_PROXY": PROXY},
]


def test_the_proxy_is_used_just_when_kubectl_uses_it(tmp_path):
    cases, runs = list(itertools.product(SERVERS, ENVIRONMENTS)), []
    for number, (server, environment) in enumerate(cases):
        cluster = {"server": f"https://{server}", "tls-server-name": "kubernetes.default"}
        settings = {"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}]}
        settings |= {"clusters": [{"name": "c", "cluster": cluster}], "users": [{"name": "c", "user": {"token": "t"}}]}
        (tmp_path / str(number)).write_text(json.dumps(settings))
        for command in [[kubernetes_program("kubectl"), "get", "--raw", "/version"], [BERTH, "snapshot"]]:
            runs.append([command, environment | {"KUBECONFIG": tmp_path / str(number), "HOME": tmp_path}])
    proxied = ["CONNECT" in requests for _, requests in run_in_closed_network(tmp_path, runs)]
    assert [case for case, theirs, ours in zip(cases, proxied[::2], proxied[1::2], strict=True) if theirs != ours] == []
    assert 20 < sum(proxied[::2]) < len(cases) - 20


def plugin_of(script, *arguments, **fields):
    header = {"apiVersion": "client.authentication.k8s.io/v1beta1"}
    answer = json.dumps(header | {"kind": "ExecCredential", "status": {"token": "TOKEN"}})
    script += f"; echo '{answer}' | sed s/TOKEN/$token/"
    return {"exec": header | {"command": "sh", "args": ["-c", script, *map(str, arguments)]} | fields}


def test_a_plugin_is_told_what_kubectl_tells_it(plane, tmp_path):
    plane.create(node("n1"))
    config = {"audience": "06e3", "nested": {"count": 3, "ratio": 0.5, "on": True, "list": ["1", None]}}
    extensions = [
        {"name": "other", "extension": {}},
        {"name": "client.authentication.k8s.io/exec", "extension": config},
    ]
    plugin = plugin_of('echo "$KUBERNETES_EXEC_INFO" >>"$0"; token=admin', tmp_path / "told", provideClusterInfo=True)
    kubeconfig = f"--kubeconfig={rewritten(plane, tmp_path / 'config', plugin, extensions=extensions)}"
    subprocess.run([kubernetes_program("kubectl"), kubeconfig, "get", "--raw", "/version"], check=True, input=b"")
    assert berth("plan", "--live", kubeconfig, given="").returncode == 0
    theirs, ours = (json.loads(line)["spec"] for line in (tmp_path / "told").read_text().split())
    assert ours["cluster"]["config"] == config
    assert ours | {"cluster": {key: value for key, value in ours["cluster"].items() if value}} == theirs


@pytest.mark.parametrize(("mode", "code"), [("IfAvailable", 0), ("Always", 0), ("Never", 2)])
def test_a_plugin_can_ask_at_the_terminal(plane, tmp_path, mode, code):
    plane.create(node("n1"))
    script = """echo "$KUBERNETES_EXEC_INFO" | grep -q '"interactive":true' && echo Password: >&2 && read token"""
    kubeconfig = rewritten(plane, tmp_path / "config", plugin_of(script, interactiveMode=mode))
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"admin\n")
    command = [BERTH, "plan", "--live", f"--kubeconfig={kubeconfig}"]
    done = subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr.count("Password:")) == (code, 1 if code == 0 else 0)
    os.close(keyboard)
    os.close(terminal)


def test_the_clients_of_serve_share_one_login(plane, serve, tmp_path):
    plugin = plugin_of('echo run >>"$0"; token=admin', tmp_path / "runs")
    serve("--leader-elect", kubeconfig=rewritten(plane, tmp_path / "config", plugin)).wait_for_log("scheduling:")
    assert (tmp_path / "runs").read_text() == "run\n"


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        (
            {"command": "absent", "installHint": "Install it:\n  gcloud components install\n"},
            "Install it: gcloud components",
        ),
        ({"interactiveMode": "Always"}, "standard input is not a terminal"),
        ({"args": ["-c", "exit 7"], "installHint": "Install it."}, "it exited with 7\n"),
    ],
)
def test_a_plugin_that_cannot_run_is_explained(plane, tmp_path, fields, words):
    kubeconfig = rewritten(plane, tmp_path / "config", plugin_of("token=admin", **fields))
    assert words in berth("plan", "--live", f"--kubeconfig={kubeconfig}", given="").stderr
