"""What the chart renders, and what helm does with it on a real API server. tests/node runs its pods."""

import base64
import contextlib
import socket
import ssl
import subprocess

import pytest
import yaml
from control_plane import ApiError, Process, free_port, kubernetes_program, wait_until
from objects import BERTH, berth
from stock import CHART, helm, kubeconfig_of, render_chart

EVERYTHING = "--set=agent.enabled=true,agent.topology=true,webhook.enabled=true"
DEFINITIONS = ("apiextensions.k8s.io/v1", "CustomResourceDefinition")


def workloads(*flags):
    return [one for one in render_chart("berth", *flags) if "template" in one.get("spec", {})]


def with_plugins(*names):
    enabled = ",".join(f'{{"name":"{name}"}}' for name in names)
    return f'--set-json=profiles=[{{"schedulerName":"berth","plugins":{{"multiPoint":{{"enabled":[{enabled}]}}}}}}]'


@pytest.mark.parametrize("flags", [[], [EVERYTHING], [EVERYTHING, "--set=certManager.enabled=true,peers.enabled=true"]])
def test_it_passes_berth_lint(flags):
    done = berth("lint", "--strict", "-f", "-", given=render_chart("berth", *flags))
    assert (done.returncode, done.stderr) == (0, ""), done.stdout


def test_its_pods_are_for_linux_are_patient_and_name_no_public_image():
    specs = [one["spec"]["template"]["spec"] for one in workloads(EVERYTHING)]
    assert [spec["nodeSelector"] for spec in specs] == 4 * [{"kubernetes.io/os": "linux"}]
    containers = [spec["containers"][0] for spec in specs]
    assert {one["image"].partition("/")[0] for one in containers} == {"localhost"}
    probes = [
        one[f"{kind}Probe"] for one in containers if "ports" in one for kind in ["startup", "liveness", "readiness"]
    ]
    assert [probe["timeoutSeconds"] for probe in probes] == 9 * [15]


@pytest.mark.parametrize(
    "flag",
    [
        "--set=agent.enable=true",
        "--set=webhook.port=https",
        "--set=resources.limit.cpu=1",
        "--set=image.repository=a/b:1",
        "--kube-version=1.31.9",
    ],
)
def test_a_slip_in_the_values_or_an_old_cluster_is_refused(flag):
    with pytest.raises(subprocess.CalledProcessError):
        render_chart("berth", flag)


def test_values_as_people_type_them(tmp_path):
    (tmp_path / "values").write_text(
        "image: {tag: 20261231}\nextraArgs:\nagent: {extraArgs: }\nwebhook: {skippedNamespaces: }\n"
    )
    rendered = workloads(EVERYTHING, "-f", tmp_path / "values", "--set=webhook.extraArgs={}")
    containers = [one["spec"]["template"]["spec"]["containers"][0] for one in rendered]
    assert {one["image"] for one in containers} == {"localhost/berth:20261231"}
    assert all(all(one["args"]) for one in containers)


@pytest.mark.parametrize(("version", "files"), [("v1.32.9-eks-113cf36", ["config.yaml"]), ("v1.33.5-gke.1", [])])
def test_of_the_kubelets_folder_the_agent_mounts_only_what_it_needs(version, files):
    (agent,) = [one for one in workloads(EVERYTHING, f"--kube-version={version}") if one["kind"] == "DaemonSet"]
    paths = {one["hostPath"]["path"] for one in agent["spec"]["template"]["spec"]["volumes"] if "hostPath" in one}
    assert paths == {"/sys/fs/cgroup", *(f"/var/lib/kubelet/{name}" for name in ["pod-resources", *files])}


def test_the_webhook_renders_the_same_each_time_and_with_cert_manager_all_does():
    own = [EVERYTHING, "--set=webhook.port=9443", "-s", "templates/webhook.yaml"]
    assert render_chart("berth", *own) == render_chart("berth", *own)
    (container,) = workloads(*own)[0]["spec"]["template"]["spec"]["containers"]
    assert ("--secure-port=9443" in container["args"], container["ports"][0]["containerPort"]) == (True, 9443)

    issued = render_chart("berth", EVERYTHING, "--set=certManager.enabled=true")
    assert issued == render_chart("berth", EVERYTHING, "--set=certManager.enabled=true")
    certificates = {one["metadata"]["name"]: one["spec"] for one in issued if one["kind"] == "Certificate"}
    specs = [one["spec"]["template"]["spec"] for one in issued if one["kind"] in ("Deployment", "DaemonSet")]
    mounted = [volume["secret"]["secretName"] for spec in specs for volume in spec["volumes"] if "secret" in volume]
    assert sorted(mounted) == sorted(one["secretName"] for one in certificates.values())
    for hooks in [one for one in issued if "webhooks" in one]:
        name = hooks["metadata"]["annotations"]["cert-manager.io/inject-ca-from"].removeprefix("berth/")
        assert certificates[name]["dnsNames"] == [
            "{name}.{namespace}.svc".format(**hooks["webhooks"][0]["clientConfig"]["service"])
        ]


def test_only_the_agent_needs_more_than_the_restricted_level(plane):
    refusals = {}
    for level in ["restricted", "baseline", "privileged"]:
        labels = {"pod-security.kubernetes.io/enforce": level}
        plane.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": level, "labels": labels}})
        for one in workloads(EVERYTHING):
            made = {"metadata": {"name": "pod"}, "spec": one["spec"]["template"]["spec"]}
            try:
                plane.request("POST", f"/api/v1/namespaces/{level}/pods?dryRun=All&fieldValidation=Strict", made)
            except ApiError as error:
                refusals[level, one["metadata"]["name"]] = "violates PodSecurity" in str(error)
    assert refusals == {("restricted", "berth-agent"): True, ("baseline", "berth-agent"): True}


@pytest.fixture
def release(plane):
    access = ["-n", "kube-public", f"--kubeconfig={plane.kubeconfig()}"]
    yield lambda *flags: helm("upgrade", "--install", "berth", CHART, *access, *flags).decode()
    helm("uninstall", "berth", "--no-hooks", *access)


def test_other_projects_definitions_come_with_their_features_and_never_go(plane, release):
    def others():
        found = [one for one in plane.items(*DEFINITIONS) if one["spec"]["group"] != "berth.dev"]
        return {one["spec"]["names"]["kind"]: one["metadata"]["uid"] for one in found}

    assert "schedulerName: berth-packing" in release()
    assert others() == {}
    theirs = plane.create(yaml.safe_load((CHART / "other-crds" / "podgroups.yaml").read_text()))
    release(with_plugins("Coscheduling", "DynamicWeight"))
    assert sorted(others()) == ["ElasticQuota", "PodGroup"]
    assert "annotations" not in plane.get(theirs)["metadata"]
    assert "pod-security.kubernetes.io/enforce=privileged" in release("--set=agent.enabled=true,agent.topology=true")
    before = others()
    release("--reset-values")
    release(with_plugins("DynamicWeight"))
    assert (others(), len(before)) == (before, 3)


def test_the_webhooks_replicas_share_a_certificate_that_the_api_server_trusts(plane, release, tmp_path):
    release("--set=webhook.enabled=true")
    rendered = {
        one["kind"]: one
        for one in render_chart("kube-public", "--set=webhook.enabled=true", "-s", "templates/webhook.yaml")
    }
    arguments = rendered["Deployment"]["spec"]["template"]["spec"]["containers"][0]["args"]
    assert "--secure-port=10250" in arguments
    arguments.remove("--secure-port=10250")
    arguments += [
        "--bind-address=127.0.0.1",
        f"--kubeconfig={kubeconfig_of(plane, rendered['ServiceAccount'], tmp_path)}",
    ]
    hooks = [rendered[f"{kind}WebhookConfiguration"] for kind in ["Mutating", "Validating"]]

    def authority():
        found = {plane.get(one)["webhooks"][0]["clientConfig"].get("caBundle") for one in hooks}
        return len(found) == 1 and found.pop()

    def is_trusted(port):
        context = ssl.create_default_context(cadata=base64.b64decode(first).decode())
        with socket.create_connection(("127.0.0.1", port)) as plain:
            return bool(context.wrap_socket(plain, server_hostname="berth-webhook.kube-public.svc").version())

    ports = [free_port(), free_port()]
    with contextlib.ExitStack() as stack:
        for port in ports:
            stack.enter_context(Process([BERTH, *arguments, f"--secure-port={port}"], tmp_path / f"{port}.log"))
        first = wait_until(authority, "a caBundle")
        wait_until(lambda: all(map(is_trusted, ports)), "both replicas to serve that certificate")
        as_webhook = [kubernetes_program("kubectl"), arguments[-1], "patch", "--dry-run=server", "--type=json"]
        as_webhook += [hooks[0]["kind"], hooks[0]["metadata"]["name"], "-p"]
        widened = '[{"op": "replace", "path": "/webhooks/0/rules/0/resources/0", "value": "secrets"}]'
        wait_until(
            lambda: b"may not change" in subprocess.run([*as_webhook, widened], capture_output=True).stderr, "a refusal"
        )
        data = plane.get(rendered["Secret"])["data"]
        release("--set=webhook.enabled=true,webhook.replicas=3")
        assert (authority(), plane.get(rendered["Secret"])["data"]) == (first, data)

        helm("rollback", "berth", "1", "-n", "kube-public", f"--kubeconfig={plane.kubeconfig()}")
        wait_until(
            lambda: (authority(), plane.get(rendered["Secret"]).get("data")) == (first, data), "both to be put back"
        )
