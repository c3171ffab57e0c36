"""Runs programs among servers that exist only in the network namespace that this was started in.

    unshare --map-root-user --net closed_network.py FOLDER

Standard input has a JSON list of a command and an environment for each. Standard output gets, for each, its standard
error and the requests that came. Loopback has a proxy on 3128, and HTTPS on 443 with FOLDER's tls.crt and tls.pem. Its
DNS gives every name the address of loopback.
"""

import contextlib
import http.server
import json
import socketserver
import ssl
import struct
import subprocess
import sys
import threading

from own_network import bring_up_loopback

requests = []


class Web(http.server.BaseHTTPRequestHandler):
    def refuse(self):
        requests.append(self.command)
        self.send_error(418)

    do_CONNECT = do_GET = do_POST = refuse

    def log_message(self, *_):
        pass


class Names(socketserver.BaseRequestHandler):
    def handle(self):
        query, channel = self.request
        question = query[12 : query.index(b"\0", 12) + 5]
        is_for_ipv4 = question[-3] == 1
        record = struct.pack(">HHHIH4B", 0xC00C, 1, 1, 60, 4, 127, 0, 0, 1) if is_for_ipv4 else b""
        header = query[:2] + struct.pack(">5H", 0x8180, 1, is_for_ipv4, 0, 0)
        channel.sendto(header + question + record, self.client_address)


def main(folder):
    bring_up_loopback()
    secure = http.server.HTTPServer(("127.0.0.1", 443), Web)
    with contextlib.suppress(FileNotFoundError):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(f"{folder}/tls.crt", f"{folder}/tls.pem")
        secure.socket = context.wrap_socket(secure.socket, server_side=True)
    for server in [
        secure,
        http.server.HTTPServer(("127.0.0.1", 3128), Web),
        socketserver.UDPServer(("127.0.0.1", 53), Names),
    ]:
        threading.Thread(target=server.serve_forever, daemon=True).start()
    outcomes = []
    for command, environment in json.load(sys.stdin):
        requests.clear()
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
        outcomes.append([done.stderr, list(requests)])
    json.dump(outcomes, sys.stdout)


def run_in_closed_network(folder, runs):
    command = ["unshare", "--map-root-user", "--net", sys.executable, __file__, folder]
    return json.loads(subprocess.check_output(command, input=json.dumps(runs, default=str), text=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
