"""A proxy before the real API server that injects faults. It speaks plain HTTP/1.1 to berth, on loopback."""

import contextlib
import http.client
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def is_binding(request):
    return request.path.endswith("/binding")


class Raw:
    """A fault that rewrites each piece of an answer, in whichever encoding berth has asked for."""

    def __init__(self, rewrite):
        self._rewrite = rewrite

    def __call__(self, piece):
        return self._rewrite(piece)


class Hold:
    """Stops the n-th request that matches, and each later one, so that a test can act at an exact point."""

    def __init__(self, matches, nth):
        self.matches = matches
        self._nth, self._seen = nth, 0
        self._is_released, self._fate = False, None
        self._changed = threading.Condition()

    def wait(self, count=1):
        """Until that many requests are held."""
        with self._changed:
            is_reached = self._changed.wait_for(lambda: self._seen >= self._nth + count - 1, 60)
            assert is_reached, f"only {self._seen} matching requests came"

    def release(self, fate=None):
        """The held requests meet `fate`, which is what a fault may return. Later ones pass."""
        with self._changed:
            if not self._is_released:
                self._is_released, self._fate = True, fate
                self._changed.notify_all()

    def __call__(self, request):
        with self._changed:
            if self._is_released or not self.matches(request):
                return None
            self._seen += 1
            if self._seen < self._nth:
                return None
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._is_released)
            return self._fate


class FaultyProxy(ThreadingHTTPServer):
    """`fault(request)` may act, and returns None to pass the request on, or else "lose reply", "hang", a status to
    answer with, a Raw, or a function that rewrites each line of the real answer in JSON."""

    request_queue_size = 256

    def __init__(self, plane, fault=lambda _: None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.plane, self.fault = plane, fault
        self.requests = []
        self._holds = []
        self.closing = threading.Event()
        self.silenced = threading.Event()  # While set, watches deliver nothing and stay open.
        self.context = ssl.create_default_context(cafile=plane.authority)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        for hold in self._holds:
            hold.release("hang")
        self.closing.set()
        self.shutdown()
        self.server_close()

    def hold(self, matches, nth):
        """Makes a Hold the fault, counting from now. What it still holds at the end never reaches the API server."""
        self.fault = Hold(matches, nth)
        self._holds.append(self.fault)
        return self.fault

    def handle_error(self, request, client_address):
        """Broken connections are the point here."""

    def kubeconfig(self, user="system:kube-scheduler"):
        path = self.plane.kubeconfig(user, self.server_port)
        path.write_text(path.read_text().replace("https://", "http://"))
        return path


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def relay(self):
        proxy = self.server
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.requests.append(f"{self.command} {self.path}")
        fault = proxy.fault(self)
        if fault == "hang":
            proxy.closing.wait()
        elif isinstance(fault, int):
            self.send_response(fault)
            self.send_header("Retry-After", "1")
            self.end_headers()
        else:
            upstream = http.client.HTTPSConnection("127.0.0.1", proxy.plane.port, context=proxy.context)
            with contextlib.closing(upstream):
                in_json = {"Accept": "application/json"} if callable(fault) and not isinstance(fault, Raw) else {}
                upstream.request(self.command, self.path, self.body or None, dict(self.headers) | in_json)
                response = upstream.getresponse()
                if fault != "lose reply":
                    self.stream(response, fault or Raw(lambda piece: piece))

    def stream(self, response, rewrite):
        self.send_response(response.status)
        self.end_headers()
        for line in iter(response.read1, b"") if isinstance(rewrite, Raw) else response:
            if "watch=true" in self.path and self.server.silenced.is_set():
                self.server.closing.wait()
            self.wfile.write(rewrite(line))

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay
