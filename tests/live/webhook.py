"""berth webhook as the chart would run it, with the chart's rights and rules, but on loopback."""

import base64
import hashlib
import hmac
import http.client
import json

import yaml
from control_plane import ROOT, ApiError, Process, collection_of, free_port, https_call, path_of, wait_until
from objects import BERTH, pod
from pipeline import Certificate
from stock import kubeconfig_of, render_chart

SECRET = "It's a Secret to Everybody"
TEMPLATES = list(yaml.safe_load_all((ROOT / "deploy" / "scheduler-policy.yaml").read_text()))


def refusal(action, *arguments):
    """The API server's complaint, or None."""
    try:
        action(*arguments)
    except ApiError as error:
        return str(error)
    return None


class Webhook:
    def __init__(self, plane, folder, *values):
        self.plane, self.folder, self.log = plane, folder, folder / "webhook.log"
        self.port, self.github_port = free_port(), free_port()
        authority = Certificate(folder, "authority")
        self.certificate = authority.issue("tls", "subjectAltName=IP:127.0.0.1\n")
        (folder / "secret").write_text(SECRET + "\n")
        values = ["certManager.enabled=true", "webhook.enabled=true", "webhook.githubSecret=github", *values]
        rendered = render_chart("kube-public", f"--set={','.join(values)}")
        self.objects = {item["kind"]: item for item in rendered if "webhook" in str(item["metadata"]["labels"])}
        del self.objects["Certificate"]
        self.deployment = self.dry_run(self.objects.pop("Deployment"))
        for kind in ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"]:
            self.dry_run(self.objects[kind])
            for hook in self.objects[kind]["webhooks"]:
                url = f"https://127.0.0.1:{self.port}{hook['clientConfig']['service']['path']}"
                hook["clientConfig"] = {"url": url, "caBundle": base64.b64encode(authority.path.read_bytes()).decode()}

    def __enter__(self):
        self.plane.create_all(self.objects.values())
        self.start()
        wait_until(lambda: self.dry_run(pod("probe")) and self.reviews() >= 2, "the API server to call")
        return self

    def __exit__(self, *_):
        for item in self.objects.values():
            self.plane.delete(item)
        self.process.kill()
        wait_until(lambda: refusal(self.dry_run, pod("probe")) is None, "the API server to stop calling")
        print(self.log.read_text())
        assert SECRET not in self.log.read_text()
        assert "Sanitizer" not in self.log.read_text()

    def start(self):
        paths = {"/tls/tls.crt": self.certificate.path, "/tls/tls.key": self.certificate.key}
        paths["/github/secret"] = self.folder / "secret"
        flags = []
        for flag in self.deployment["spec"]["template"]["spec"]["containers"][0]["args"]:
            name, _, value = flag.partition("=")
            flags += [] if name == "--secure-port" else [f"{name}={paths[value]}" if value in paths else flag]
        flags += ["--bind-address=127.0.0.1", f"--secure-port={self.port}", f"--github-port={self.github_port}"]
        kubeconfig = kubeconfig_of(self.plane, self.objects["ServiceAccount"], self.folder)
        self.process = Process([BERTH, *flags, f"--kubeconfig={kubeconfig}"], self.log)
        wait_until(lambda: https_call(self.port, "/healthz")[0] == 200, "the webhook")

    def reviews(self):
        lines = https_call(self.port, "/metrics")[1].splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith("berth_admission_reviews_total"))

    def dry_run(self, item):
        return self.plane.request("POST", collection_of(item) + "?dryRun=All&fieldValidation=Strict", item)

    def deliver(self, body, event="push", secret=SECRET, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Content-Type": "application/json", "X-GitHub-Event": event} | headers
        if secret:
            headers["X-Hub-Signature-256"] = "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
        connection = http.client.HTTPConnection("127.0.0.1", self.github_port, timeout=30)
        connection.request("POST", "/github", body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode()

    def edit(self, item, subresource, change):
        """The refusal, if any, of a change that is only tried."""
        stored = self.plane.get(item)
        change(stored)
        return refusal(self.plane.request, "PUT", f"{path_of(item)}{subresource}?dryRun=All", stored)


def push(ref, commit, at=1_790_000_000, deleted=False, name="Acme/web"):
    """The fields of GitHub's push event that bear on it."""
    ends = {"before": commit, "after": 40 * "0"} if deleted else {"before": 40 * "0", "after": commit}
    repository = {"full_name": name, "private": True, "pushed_at": at}
    head = None if deleted else {"id": commit, "message": "a + b & c = 100% é"}
    return ends | {"ref": f"refs/{ref}", "deleted": deleted, "head_commit": head, "repository": repository}
