"""The three servers, for the tests of what they have in common."""

from objects import BERTH

SERVERS = {
    "serve": ["--leader-elect=false", "--secure-port"],
    "webhook": ["--secure-port"],
    "agent": ["--node-name=n1", "--metrics-port"],
}


def command_of(server, plane, port, certificate, key):
    tls = [f"--tls-cert-file={certificate}", f"--tls-private-key-file={key}"]
    return [BERTH, server, *SERVERS[server], str(port), f"--kubeconfig={plane.kubeconfig()}", *tls]
