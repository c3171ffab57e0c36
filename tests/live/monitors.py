"""The real Prometheus and Alertmanager, on loopback."""

import base64
import json
import urllib.parse
import urllib.request

import yaml
from control_plane import Process, free_port, wait_until
from health import MONITORING


def scrape_job(monitor, objects, port, folder):
    """What the Prometheus Operator makes of a shipped ServiceMonitor and the chart's objects, which are by kind."""
    spec = yaml.safe_load((MONITORING / monitor).read_text())["spec"]
    (endpoint,) = spec["endpoints"]
    service, secret, tls = objects["Service"], objects["Secret"], endpoint["tlsConfig"]
    assert spec["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert [port["name"] for port in service["spec"]["ports"]] == [endpoint["port"]]
    assert (set(tls), tls["ca"]["secret"]["name"]) == ({"serverName", "ca"}, secret["metadata"]["name"])
    (folder / "scraped.crt").write_bytes(base64.b64decode(secret["data"][tls["ca"]["secret"]["key"]]))
    return {
        "job_name": "berth",
        "scrape_interval": "1s",
        "scheme": endpoint["scheme"],
        "authorization": {"credentials": "admin"},
        "tls_config": {"server_name": tls["serverName"], "ca_file": str(folder / "scraped.crt")},
        "static_configs": [{"targets": [f"127.0.0.1:{port}"]}],
    }


class Monitor(Process):
    def __init__(self, program, folder, configuration, *flags):
        self.address = f"127.0.0.1:{free_port()}"
        (folder / f"{program}.yml").write_text(json.dumps(configuration))
        usual = [f"--config.file={folder}/{program}.yml", f"--web.listen-address={self.address}"]
        super().__init__([program, *usual, *flags], folder / f"{program}.log")

    def __enter__(self):
        try:
            wait_until(lambda: self.get("/-/ready"), f"{self.child.args[0]} to be ready")
        except BaseException:
            self.kill()
            raise
        return self

    def get(self, path):
        with urllib.request.urlopen(f"http://{self.address}{path}") as response:
            return response.read()


class Prometheus(Monitor):
    def __init__(self, folder, **configuration):
        super().__init__("prometheus", folder, configuration, f"--storage.tsdb.path={folder}/data")

    def values(self, expression):
        answer = json.loads(self.get("/api/v1/query?query=" + urllib.parse.quote(expression)))
        return [series["value"][1] for series in answer["data"]["result"] if series["value"][1] != "NaN"]


class Alertmanager(Monitor):
    def __init__(self, folder, configuration):
        flags = [f"--storage.path={folder}/alerts", "--cluster.listen-address="]
        super().__init__("prometheus-alertmanager", folder, configuration, *flags)
