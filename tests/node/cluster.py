"""A whole cluster of one node: the control plane on loopback, and a kubelet and containerd in the guest."""

import base64
import contextlib
import json
import shutil
import subprocess

import yaml
from archives import image_of
from control_plane import ROOT, ApiError, ControlPlane, kubernetes_program, wait_until
from device_plugin import WIDGET, WIDGET_ZONES, widgets
from guest import API_ADDRESS, Guest, base_files
from stock import controllers, helm

NODE, TOOLS = "node-1", "localhost/tools:1"
DIST = ROOT / "build" / "dist"
KUBELET_CONFIG = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "authentication": {"x509": {"clientCAFile": "/test/clients.crt"}},
    "cgroupDriver": "systemd",
    "staticPodPath": "/etc/kubernetes/manifests",
    "cpuManagerPolicy": "static",
    "reservedSystemCPUs": "0",
    "memoryManagerPolicy": "Static",
    "evictionHard": {"memory.available": "100Mi"},
    "systemReserved": {"memory": "400Mi"},
    "reservedMemory": [{"numaNode": 0, "limits": {"memory": "500Mi"}}],
    # The rest spares an emulated machine.
    "runtimeRequestTimeout": "10m",
    "localStorageCapacityIsolation": False,
    "makeIPTablesUtilChains": False,
    "syncFrequency": "10m",
    "clusterDNS": ["192.0.2.10"],
}


def soon(condition, what, seconds=240):
    return wait_until(condition, what, seconds, 0.3)


def is_ready(item):
    conditions = item["status"].get("conditions", [])
    return any(one["type"] == "Ready" and one["status"] == "True" for one in conditions)


class WholeControlPlane(ControlPlane):
    disabled_admission_plugins = ""

    def create(self, item):
        """A kubelet that starts marks its pods as not ready for a moment, and so the webhook's too."""

        def created():
            try:
                return ControlPlane.create(self, item)
            except ApiError as error:
                if "no endpoints available" not in str(error):
                    raise
                return None

        return soon(created, "the webhook to be ready")


class Cluster:
    def __init__(self, folder):
        self.folder, self.guest = folder, Guest(folder)
        self.device_plugin, self.topology = contextlib.ExitStack(), None
        self.issue("clients", "/CN=clients")
        self.issue("admin", "/O=system:masters/CN=admin")
        tunnel = {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": str(folder / "tunnel.sock")}}}
        header = {"apiVersion": "apiserver.k8s.io/v1beta1", "kind": "EgressSelectorConfiguration"}
        (folder / "egress.json").write_text(
            json.dumps(header | {"egressSelections": [{"name": "cluster", "connection": tunnel}]})
        )
        # There is no kube-proxy. The first address of that range is the guest's way out, and the API server calls a
        # Service's endpoints itself.
        flags = ["--service-cluster-ip-range=192.0.2.0/26", "--enable-aggregator-routing", "--allow-privileged"]
        flags += [f"--egress-selector-config-file={folder}/egress.json", f"--client-ca-file={folder}/clients.crt"]
        flags += [f"--kubelet-client-certificate={folder}/admin.crt", f"--kubelet-client-key={folder}/admin.key"]
        flags += ["--authorization-mode=Node", "--enable-admission-plugins=NodeRestriction"]
        self.plane = WholeControlPlane(folder / "plane", [*flags, "--kubelet-preferred-address-types=InternalIP"])

    def issue(self, name, subject):
        command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        command += ["-subj", subject, "-keyout", f"{name}.key", "-out", f"{name}.crt"]
        if name != "clients":
            command += ["-CA", "clients.crt", "-CAkey", "clients.key", "-addext", "basicConstraints=CA:FALSE"]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)

    def write_kubeconfig(self, name, subject):
        self.issue(name, subject)
        paths = {"client-certificate": self.folder / f"{name}.crt", "client-key": self.folder / f"{name}.key"}
        user = {f"{key}-data": base64.b64encode(path.read_bytes()).decode() for key, path in paths.items()}
        authority = base64.b64encode(self.plane.authority.read_bytes()).decode()
        settings = json.loads(self.plane.kubeconfig().read_text())
        settings["clusters"][0]["cluster"] = {
            "server": f"https://{API_ADDRESS}",
            "certificate-authority-data": authority,
        }
        settings["users"][0]["user"] = user
        (self.guest.files / f"{name}.conf").write_text(json.dumps(settings))

    def gather_files(self):
        self.write_kubeconfig("kubelet", f"/O=system:nodes/CN=system:node:{NODE}")
        self.write_kubeconfig("scheduler", "/CN=system:kube-scheduler")
        self.write_kubeconfig("root", "/O=system:masters/CN=root")
        for path in [kubernetes_program("kubelet"), self.folder / "clients.crt", ROOT / "build" / "berth-static"]:
            shutil.copy(path, self.guest.files)
        shutil.copy(next(DIST.glob("berth-*-image.tar")), self.guest.files / "berth.tar")
        tools = self.folder / "tools" / "bin"
        tools.mkdir(parents=True)
        shutil.copy(base_files() / "busybox", tools)
        (tools / "busybox").chmod(0o755)
        for name in ["sh", "sleep"]:
            (tools / name).symlink_to("busybox")
        image = image_of(tools.parent, TOOLS, {"Env": ["PATH=/bin"], "Entrypoint": ["/bin/sleep", "1000000"]})
        (self.guest.files / "tools.tar").write_bytes(image)

    @contextlib.contextmanager
    def running(self):
        with self.plane:
            self.gather_files()
            flags = [f"--root-ca-file={self.plane.authority}", "--node-monitor-grace-period=10m"]
            with (
                controllers(self.plane, self.folder, "*", *flags),
                self.guest.booted(self.plane.port),
                self.device_plugin,
            ):
                self.guest.run(
                    "for one in tools berth; do GOMAXPROCS=1 ctr -n k8s.io images import /test/$one.tar; done"
                )
                self.start_kubelet("restricted", "container")
                yield self

    def start_kubelet(self, policy, scope):
        self.device_plugin.close()
        self.topology = {"topologyManagerPolicy": policy, "topologyManagerScope": scope}
        self.guest.write("/home/kubernetes/kubelet-config.yaml", json.dumps(KUBELET_CONFIG | self.topology))
        sockets = "/var/lib/kubelet/device-plugins/kubelet.sock /var/lib/kubelet/pod-resources/kubelet.sock"
        self.guest.run(
            f"systemctl stop kubelet; rm -f {sockets}; systemctl start kubelet; until ls {sockets}; do sleep 1; done"
        )
        self.device_plugin.enter_context(widgets(self.guest))

        def is_whole():
            nodes = self.plane.items("v1", "Node")
            return (
                nodes and is_ready(nodes[0]) and nodes[0]["status"]["allocatable"].get(WIDGET) == str(len(WIDGET_ZONES))
            )

        soon(is_whole, "the node to be Ready, with its devices")

    def helm(self, *arguments):
        return helm(*arguments, "-n", "berth", f"--kubeconfig={self.plane.kubeconfig()}", "--timeout=10m")

    def apply_chart(self, values):
        (self.folder / "values.yaml").write_text(yaml.safe_dump(values))
        chart = next(DIST.glob("berth-*.tgz"))
        self.helm(
            "upgrade", "--install", "--create-namespace", "--wait", "berth", chart, "-f", self.folder / "values.yaml"
        )

    def pods(self, namespace="default", labels=""):
        return self.plane.items("v1", "Pod", f"fieldSelector=metadata.namespace={namespace}&labelSelector={labels}")

    def until_running(self, item):
        def running():
            found = self.plane.get(item)
            assert found["status"]["phase"] != "Failed", found["status"]
            return is_ready(found) and found

        return soon(running, f"{item['metadata']['name']} to run")

    def log_of(self, item):
        command = [kubernetes_program("kubectl"), f"--kubeconfig={self.plane.kubeconfig()}", "logs"]
        return subprocess.check_output(
            [*command, "-n", item["metadata"]["namespace"], item["metadata"]["name"]], text=True
        )

    def report(self):
        found = self.plane.items("topology.node.k8s.io/v1alpha2", "NodeResourceTopology")
        return found[0] if found else None

    def clear(self):
        """Gracefully, so that the kubelet has let go of all that the pods held."""
        for kind in [("apps/v1", "Deployment"), ("apps/v1", "ReplicaSet")]:
            self.plane.request("DELETE", f"/apis/{kind[0]}/namespaces/default/{kind[1].lower()}s")
        self.plane.request("DELETE", "/api/v1/namespaces/default/pods")
        soon(lambda: not self.pods(), "the pods to go")
