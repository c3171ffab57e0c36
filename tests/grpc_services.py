"""gRPC servers on Unix sockets, with the messages of a .proto file."""

import contextlib
import functools
import subprocess
from concurrent.futures import ThreadPoolExecutor

import grpc
from google.protobuf import descriptor_pb2, message_factory


@functools.cache
def messages_of(path):
    """The classes, by their names without the package."""
    command = ["protoc", f"-I{path.parent}", "--descriptor_set_out=/dev/stdout", path]
    described = descriptor_pb2.FileDescriptorSet.FromString(subprocess.check_output(command))
    return {name.rpartition(".")[2]: kind for name, kind in message_factory.GetMessages(described.file).items()}


@contextlib.contextmanager
def serving(socket, service, handlers):
    """The handlers take and give bytes."""
    server = grpc.server(ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler(service, handlers)])
    server.add_insecure_port(f"unix:{socket}")
    server.start()
    try:
        yield
    finally:
        server.stop(0).wait()
