"""Load from a real Prometheus whose history is written beforehand, since a minute between scrapes is long to wait."""

import json
import subprocess
import time

import pytest
from monitors import Prometheus
from objects import berth, node, pod, write_config
from observations import node_of

BUSY = {"cool": 0.1, "hot": 0.9}
SCRAPE_AGE = 40


@pytest.fixture
def provider(plane, tmp_path):
    """Two nodes, scraped once a minute. The hot one is the larger, and so the better by requests."""
    last = int(time.time()) - SCRAPE_AGE
    lines = ["# TYPE node_cpu_seconds counter"]
    for name, busy in BUSY.items():
        series = f'node_cpu_seconds_total{{instance="{name}:9100",mode="idle"}}'
        lines += [f"{series} {(1 - busy) * 60 * i} {last - 60 * (5 - i)}" for i in range(6)]
    (tmp_path / "history").write_text("\n".join([*lines, "# EOF\n"]))
    backfill = ["promtool", "tsdb", "create-blocks-from", "openmetrics", tmp_path / "history", tmp_path / "data"]
    subprocess.run(backfill, check=True, capture_output=True)
    plane.create_all([node("cool"), node("hot", "64")])
    with Prometheus(tmp_path) as prometheus:
        yield {"type": "Prometheus", "address": f"http://{prometheus.address}"}


def test_the_default_query_works_at_the_default_scrape_interval(plane, serve, provider, tmp_path):
    serve(*write_config(tmp_path, RealTimeLoadAware={"metricProvider": provider}))
    assert node_of(plane, plane.create(pod("web"))) == "cool"


def test_a_sample_is_as_old_as_its_scrape(plane, provider, tmp_path):
    def has_samples(age):
        flags = write_config(tmp_path, RealTimeLoadAware={"metricProvider": provider, "maxSampleAge": age})
        done = berth("explain", "web", "--live", "--kubeconfig", plane.kubeconfig(), "-o", "json", *flags)
        assert json.loads(done.stdout)["nodes"]
        return "no fresh sample" not in done.stdout

    plane.create(pod("web"))
    assert (has_samples("3m"), has_samples(f"{SCRAPE_AGE - 10}s")) == (True, False)


def test_an_empty_answer_is_named(plane, serve, provider, tmp_path):
    provider["queries"] = {"io.pressure": "node_cpu_seconds_total * NaN"}
    flags = write_config(tmp_path, RealTimeLoadAware={"metricProvider": provider})
    told = berth("plan", "--live", "--kubeconfig", plane.kubeconfig(), *flags).stderr
    logged = serve(*flags).log.read_text()
    for signal, is_empty in [("cpu.utilization", False), ("memory.utilization", True), ("io.pressure", True)]:
        assert [f"has no {signal} for any node" in text for text in [told, logged]] == 2 * [is_empty]
