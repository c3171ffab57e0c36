"""A stand-in for the kubelet's podresources socket, for hardware that is only described."""

import grpc
from control_plane import ROOT
from grpc_services import messages_of, serving


def on(*zones):
    return {"nodes": [{"id": zone} for zone in zones]}


def devices(resource, name, *zones):
    return {"resource": resource, "ids": [name], "topology": on(*zones)}


def memory(gibibytes, *zones):
    return {"resource": "memory", "bytes": gibibytes << 30, "topology": on(*zones)}


class Kubelet:
    def __init__(self, root):
        self.root, self.allocatable, self.pods = root, {"cpus": range(1, 8)}, {}
        self.flags = ["--topology", f"--kubelet-root={root}"]
        (root / "pod-resources").mkdir(parents=True)
        self.configure("topologyManagerPolicy: single-numa-node\ntopologyManagerScope: pod\n")

    def configure(self, text):
        (self.root / "config.yaml").write_text("kind: KubeletConfiguration\n" + text)

    def running(self):
        messages = messages_of(ROOT / "src" / "proto" / "pod_resources.proto")

        def listed(*_):
            pods = [{"name": name, "namespace_name": "default", "containers": [own]} for name, own in self.pods.items()]
            return messages["PodList"](pods=pods).SerializeToString()

        def allocatable(*_):
            return messages["Allocatable"](**self.allocatable).SerializeToString()

        answers = {"List": listed, "GetAllocatableResources": allocatable}
        handlers = {name: grpc.unary_unary_rpc_method_handler(answer) for name, answer in answers.items()}
        return serving(self.root / "pod-resources" / "kubelet.sock", "v1.PodResourcesLister", handlers)
