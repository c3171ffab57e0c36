"""Prices from a real Prometheus whose history is written beforehand."""

import json
import subprocess
import time

import pytest
from monitors import Prometheus
from objects import ZONE, berth, node

PRICE = "karpenter_cloudprovider_instance_type_offering_price_estimate"
SERIES = {
    # Two replicas of Karpenter tell the same price.
    f'{PRICE}{{instance_type="q1.small",capacity_type="on-demand",zone="a",pod="first"}}': 0.125,
    f'{PRICE}{{instance_type="q1.small",capacity_type="on-demand",zone="a",pod="second"}}': 0.125,
    'node_total_hourly_cost{instance_type="q1.big",node="of-the-exporter",exported_node="big"}': 2,
    'node_total_hourly_cost{instance_type="q1.big",node="of-the-exporter",exported_node="gone"}': 4,
}


def test_prices_come_from_the_metrics_of_karpenter_and_opencost(tmp_path):
    lines = [f"{series} {value} {int(time.time()) - 30}" for series, value in SERIES.items()]
    (tmp_path / "history").write_text("\n".join([*lines, "# EOF\n"]))
    backfill = ["promtool", "tsdb", "create-blocks-from", "openmetrics", tmp_path / "history", tmp_path / "data"]
    subprocess.run(backfill, check=True, capture_output=True)
    nodes = [
        node(name, labels={"node.kubernetes.io/instance-type": f"q1.{name}", ZONE: "a"})
        for name in ["small", "big", "odd"]
    ]
    with Prometheus(tmp_path) as prometheus:
        done = berth("cost", "-f", "-", "-o", "json", "--instance-types", f"http://{prometheus.address}", given=nodes)
    assert done.stdout, done.stderr
    bill = json.loads(done.stdout)["bill"]
    assert (bill["perMonth"], bill["unpriced"]) == (pytest.approx(730 * 2.125), ["odd"])
