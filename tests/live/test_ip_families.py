"""The default address takes in every interface, so each server here has a network namespace to itself."""

import contextlib
import select
import socket
import ssl
import subprocess
import sys
import threading

import own_network
import pytest
from control_plane import wait_until
from servers import SERVERS, command_of

PORT = 10443


def relay(listener, port):
    """Joins each connection to that port of the loopback outside, until the listener is shut down."""

    def join(inner):
        with inner, socket.create_connection(("127.0.0.1", port)) as outer, contextlib.suppress(OSError):
            while True:
                source = select.select([inner, outer], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                (outer if source is inner else inner).sendall(data)

    with contextlib.suppress(OSError):
        while True:
            threading.Thread(target=join, args=[listener.accept()[0]], daemon=True).start()


@contextlib.contextmanager
def isolated(network, command, api_port):
    """Gives an unconnected socket in the command's namespace for each loopback address."""
    with contextlib.ExitStack() as stack:
        ours, theirs = map(stack.enter_context, socket.socketpair())
        wrapper = ["unshare", "--map-root-user", "--net", sys.executable, own_network.__file__]
        arguments = [network, str(theirs.fileno()), str(api_port), *command]
        stack.callback(stack.enter_context(subprocess.Popen(wrapper + arguments, pass_fds=[theirs.fileno()])).kill)
        theirs.close()
        listener, ipv4, ipv6 = (
            stack.enter_context(socket.socket(fileno=one)) for one in socket.recv_fds(ours, 1, 3)[1]
        )
        stack.callback(listener.shutdown, socket.SHUT_RDWR)
        threading.Thread(target=relay, args=[listener, api_port], daemon=True).start()
        yield {"127.0.0.1": ipv4, "::1": ipv6}


def probe(connection, address):
    """As the kubelet does, which verifies no certificate."""
    wait_until(lambda: connection.connect_ex((address, PORT)) == 0, f"the server to listen on {address}", 20)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with context.wrap_socket(connection) as secured:
        secured.sendall(b"GET /healthz HTTP/1.1\r\nHost: berth\r\n\r\n")
        return secured.recv(12)


@pytest.mark.parametrize("server", SERVERS)
@pytest.mark.parametrize(
    ("network", "addresses"),
    [("dual-stack", ["127.0.0.1", "::1"]), ("ipv6-disabled", ["127.0.0.1"]), ("no-ipv6", ["127.0.0.1"])],
)
def test_by_default_a_server_listens_on_each_family_that_the_host_has(policy_plane, signer, server, network, addresses):
    command = command_of(server, policy_plane, PORT, signer.path, signer.key)
    with isolated(network, command, policy_plane.port) as sockets:
        for address in addresses:
            assert probe(sockets[address], address) == b"HTTP/1.1 200"
