"""A device plugin whose ids tell nothing of where its devices are. It runs here, and its sockets go through ssh."""

import contextlib
import threading
from pathlib import Path

import grpc
from control_plane import wait_until
from grpc_services import messages_of, serving

WIDGET = "example.com/widget"
WIDGET_ZONES = {"b7e1": 0, "03fa": 1, "9c2d": 1}
SOCKETS = "/var/lib/kubelet/device-plugins"


@contextlib.contextmanager
def widgets(guest):
    """Until the kubelet next starts, which deletes the socket."""
    messages = messages_of(Path(__file__).with_suffix(".proto"))
    own, kubelet = guest.folder / "widgets.sock", guest.folder / "kubelet.sock"
    ended = threading.Event()

    def list_and_watch(*_):
        found = [
            {"id": name, "health": "Healthy", "topology": {"nodes": [{"id": zone}]}}
            for name, zone in WIDGET_ZONES.items()
        ]
        yield messages["Devices"](devices=found).SerializeToString()
        ended.wait()

    def allocate(request, _):
        count = len(messages["Allocation"].FromString(request).containers)
        return messages["Allocation"](containers=count * [b""]).SerializeToString()

    def register():
        registration = messages["Registration"](version="v1beta1", endpoint=own.name, resource=WIDGET)
        with grpc.insecure_channel(f"unix:{kubelet}") as channel, contextlib.suppress(grpc.RpcError):
            return channel.unary_unary("/v1beta1.Registration/Register")(registration.SerializeToString()) == b""
        return False

    handlers = {
        "GetDevicePluginOptions": grpc.unary_unary_rpc_method_handler(lambda *_: b""),
        "ListAndWatch": grpc.unary_stream_rpc_method_handler(list_and_watch),
        "Allocate": grpc.unary_unary_rpc_method_handler(allocate),
    }
    with (
        serving(own, "v1beta1.DevicePlugin", handlers),
        guest.forwarding("-R", f"{SOCKETS}/{own.name}:{own}"),
        guest.forwarding("-L", f"{kubelet}:{SOCKETS}/kubelet.sock"),
    ):
        try:
            wait_until(register, "the kubelet to take the plugin", 300, 1)
            yield
        finally:
            ended.set()
