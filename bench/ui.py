"""Times the what-ifs of berth ui, beside the command that gives the same answer from the file."""

import http.client
import json
import shlex
import statistics
import subprocess
import time
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import growth
import shapes
from contenders import BERTH
from offline import write_list

WHAT_IFS = {"lose": f"{shapes.ZONE}=zone-0", "drain": "n1", "scale": "deploy/app-0=500"}


def answer(url: str, query: str) -> tuple[float, str]:
    """The seconds that it takes, and the command line that does the same."""
    start = time.monotonic()
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request("GET", f"/answer?{query}", headers={"Authorization": "Bearer " + url.partition("token=")[2]})
    body = connection.getresponse().read()
    return time.monotonic() - start, json.loads(body)["same"]


def run(folder: Path, node_count: int) -> None:
    print(f"\nWhat-ifs on {node_count} nodes with {growth.PODS_A_NODE * node_count} pods; the median of five")
    write_list(folder / "ui.json", growth.cluster(node_count, 1200))
    with subprocess.Popen([BERTH, "ui", "-f", folder / "ui.json"], stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[1] if server.stdout else ""
            for kind, value in WHAT_IFS.items():
                runs = [answer(url, urlencode({"command": "plan", kind: value})) for _ in range(5)]
                start = time.monotonic()
                subprocess.run([BERTH, *shlex.split(runs[0][1])[1:], "-o", "html"], capture_output=True)
                served = statistics.median(seconds for seconds, _ in runs)
                print(f"{kind:<8}berth ui {served:.2f} s; the command {time.monotonic() - start:.2f} s", flush=True)
        finally:
            server.terminate()
