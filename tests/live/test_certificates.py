"""Certificates are verified, and are taken up when their files change."""

import base64
import contextlib
import http.client
import http.server
import json
import ssl
import threading

import pytest
from control_plane import ControlPlane, Process, free_port, wait_until
from objects import berth, node, pod, write_config
from observations import condition, node_of
from pipeline import Certificate
from servers import SERVERS, command_of

LOOPBACK = "subjectAltName=IP:127.0.0.1\n"
CLIENT = "extendedKeyUsage=clientAuth\n"


def is_unverified(message):
    """In the words of libcurl 7, or of its later versions."""
    return "SSL certificate problem" in message or "SSL certificate OpenSSL verify result" in message


class Mount:
    """Files that are replaced as the kubelet replaces those of a Secret, by the swap of a link."""

    def __init__(self, folder, certificate, authority):
        self.folder, self.versions = folder, 0
        self.certificate, self.key, self.authority = (folder / "mount" / name for name in ["crt", "key", "ca"])
        self.update(certificate, authority)

    def update(self, certificate, authority):
        self.versions += 1
        version = self.folder / f"version-{self.versions}"
        version.mkdir()
        for name, source in [("crt", certificate.path), ("key", certificate.key), ("ca", authority.path)]:
            (version / name).write_bytes(source.read_bytes())
        (self.folder / "next").symlink_to(version)
        (self.folder / "next").replace(self.folder / "mount")


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("old"), "old")


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("new"), "new")


def status_of(port, authority, path="/healthz", caller=None):
    """Raises an OSError unless the authority vouches for the server."""
    context = ssl.create_default_context(cafile=authority.path)
    if caller:
        context.load_cert_chain(caller.path, caller.key)
    with contextlib.closing(http.client.HTTPSConnection("127.0.0.1", port, context=context, timeout=30)) as connection:
        connection.request("GET", path)
        return connection.getresponse().status


@pytest.mark.parametrize("server", SERVERS)
def test_a_server_takes_up_its_new_certificate_and_outlasts_a_broken_one(policy_plane, old, new, tmp_path, server):
    port, mount = free_port(), Mount(tmp_path, old.issue("server", LOOPBACK), old)
    command = command_of(server, policy_plane, port, mount.certificate, mount.key)
    with Process([*command, "--bind-address=127.0.0.1"], tmp_path / "log") as process:
        wait_until(lambda: status_of(port, old) == 200, "the first certificate", 20)
        renewed = new.issue("server", LOOPBACK)
        mount.key.write_bytes(renewed.key.read_bytes())
        wait_until(lambda: "the key is not the certificate's" in process.log.read_text(), "a warning", 20)
        assert status_of(port, old) == 200
        mount.update(renewed, new)
        wait_until(lambda: status_of(port, new) == 200, "the second certificate", 20)
        assert "PRIVATE" not in process.log.read_text()


@pytest.mark.parametrize("server", ["serve", "agent"])
def test_a_server_takes_up_a_new_authority_for_its_callers(policy_plane, old, new, tmp_path, server):
    port, own = free_port(), old.issue("server", LOOPBACK)
    mount = Mount(tmp_path, own, old)
    command = command_of(server, policy_plane, port, own.path, own.key)
    # Any user who is known may get this path, and berth has none such.
    callers = [authority.issue("caller", CLIENT) for authority in [old, new]]

    def statuses():
        return [status_of(port, old, "/api", caller) for caller in callers]

    with Process([*command, "--bind-address=127.0.0.1", f"--client-ca-file={mount.authority}"], tmp_path / "log"):
        assert wait_until(statuses, "the server", 20) == [404, 403]
        mount.update(own, new)
        wait_until(lambda: statuses() == [403, 404], "the new authority", 20)


def test_the_client_of_the_api_server_takes_up_files_and_embedded_certificates(old, new, tmp_path, start_server):
    stranger, scheduler = new.issue("stranger", CLIENT), old.issue("system:kube-scheduler", CLIENT)
    mount = Mount(tmp_path, stranger, new)
    with ControlPlane(tmp_path / "plane", [f"--client-ca-file={old.path}"]) as plane:

        def write_kubeconfig(name, user):
            settings = json.loads(plane.kubeconfig().read_text())
            settings["clusters"][0]["cluster"]["certificate-authority"] = str(mount.authority)
            settings["users"][0]["user"] = user
            (tmp_path / name).write_text(json.dumps(settings))
            return tmp_path / name

        def embedded(certificate):
            parts = {"client-certificate-data": certificate.path, "client-key-data": certificate.key}
            return {field: base64.b64encode(path.read_bytes()).decode() for field, path in parts.items()}

        users = {"files": {"client-certificate": str(mount.certificate), "client-key": str(mount.key)}}
        users["embedded"] = embedded(stranger)
        servers = [start_server(plane, kubeconfig=write_kubeconfig(*user), wait=False) for user in users.items()]
        for server in servers:
            wait_until(lambda log=server.log: is_unverified(log.read_text()), "berth to refuse the server")
        mount.authority.write_bytes(plane.authority.read_bytes())
        for server in servers:
            server.wait_for_log("HTTP 401")
        mount.update(scheduler, new)
        mount.authority.write_bytes(plane.authority.read_bytes())
        write_kubeconfig("embedded", embedded(scheduler))
        for server in servers:
            server.wait_until_ready()


@contextlib.contextmanager
def https_server(certificate, callers, answer):
    """Gives its URL. `callers` is the authority of the clients, or None. `answer` is given the caller's name."""

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"  # Which keeps connections open.

        def do_GET(self):
            self.rfile.read(int(self.headers["Content-Length"] or 0))
            body = json.dumps(answer(callers and self.connection.getpeercert()["subject"][0][0][1])).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate.path, certificate.key)
    if callers:
        context.load_verify_locations(callers.path)
        context.verify_mode = ssl.CERT_REQUIRED
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def extended_by(url, folder, **tls):
    extender = {"urlPrefix": url, "filterVerb": "filter", "nodeCacheCapable": True, "enableHTTPS": True}
    header = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    settings = {"extenders": [extender | {"tlsConfig": tls}], "podMaxBackoffSeconds": 1}
    (folder / "config.json").write_text(json.dumps(header | settings))
    return f"--config={folder}/config.json"


@pytest.mark.parametrize("insecure", [False, True])
def test_an_extender_is_verified_unless_insecure_is_set(plane, serve, old, tmp_path, insecure):
    plane.create(node("n1"))
    with https_server(old.issue("server", LOOPBACK), None, lambda _: {"NodeNames": ["n1"]}) as url:
        serve(extended_by(url, tmp_path, insecure=insecure))
        found = condition(plane, plane.create(pod("web")))
    assert (found["status"], is_unverified(found.get("message", ""))) == (str(insecure), not insecure)


def test_the_client_of_an_extender_takes_up_its_authority_and_leaves_its_old_connection(
    plane, serve, old, new, tmp_path
):
    def answer(caller):
        return {"NodeNames": ["n1"]} if caller == "second" else {"Error": f"not for {caller}"}

    plane.create(node("n1"))
    first = old.issue("first", CLIENT)
    mount = Mount(tmp_path, first, old)
    files = {"caFile": str(mount.authority), "certFile": str(mount.certificate), "keyFile": str(mount.key)}
    with https_server(new.issue("server", LOOPBACK), old, answer) as url:
        serve(extended_by(url, tmp_path, **files))
        web = plane.create(pod("web"))
        assert is_unverified(condition(plane, web)["message"])
        mount.update(first, new)
        wait_until(lambda: "not for first" in condition(plane, web)["message"], "the new authority", 20)
        mount.update(old.issue("second", CLIENT), new)
        assert node_of(plane, web) == "n1"


def test_prometheus_is_verified_by_its_own_authority_and_shown_a_certificate(plane, old, new, tmp_path):
    callers = set()
    mount = Mount(tmp_path, old.issue("first", CLIENT), old)
    files = {"caFile": str(mount.authority), "certFile": str(mount.certificate), "keyFile": str(mount.key)}

    def answer(caller):
        callers.add(caller)
        return {"data": {"resultType": "vector", "result": []}}

    plane.create(node("n1"))
    with https_server(new.issue("server", LOOPBACK), old, answer) as url:
        flags = write_config(
            tmp_path, RealTimeLoadAware={"metricProvider": {"type": "Prometheus", "address": url} | files}
        )
        command = ["plan", "--live", "--kubeconfig", plane.kubeconfig(), *flags]
        assert is_unverified(berth(*command).stderr)
        mount.update(old.issue("second", CLIENT), new)
        assert ("is empty" in berth(*command).stderr, callers) == (True, {"second"})
