"""The opt-in policies in `serve`, with their kinds installed from the chart."""

import contextlib
import datetime
import http.server
import json
import re
import threading

import pytest
from control_plane import ROOT, ApiError, ControlPlane, https_call, path_of, wait_until
from monitors import Prometheus
from objects import annotated, berth, gang, inside, node, node_load, pod, quota, write_config
from observations import condition, events, node_of, placements, wait_until_bound
from policy_kinds import install_policy_kinds, timestamp
from stock import metrics_api

USUAL = ["--config", str(ROOT / "examples" / "load" / "config.yaml")]


def test_serve_carries_on_without_the_kinds_and_takes_them_up_when_they_come(tmp_path, start_server):
    with ControlPlane(tmp_path / "plane") as plane:
        flags = write_config(tmp_path, RealTimeLoadAware={}, DynamicWeight={}, Coscheduling={})
        server = start_server(plane, *flags, kubeconfig=plane.kubeconfig())
        server.wait_for_log("going on without ElasticQuota objects: scheduling.x-k8s.io/v1alpha1 is not installed")
        group, *members = gang("g", 2)
        plane.create_all([node("n1"), *members])
        assert node_of(plane, plane.create(pod("web"))) == "n1"
        assert condition(plane, members[0])["message"] == "PodGroup default/g does not exist"
        assert (
            berth("plan", "--live", "--kubeconfig", plane.kubeconfig("system:kube-scheduler")).stderr.count("nodeloads")
            == 0
        )
        install_policy_kinds(plane)
        plane.create(group)
        wait_until_bound(plane, 3)
        assert server.log.read_text().count("going on without PodGroup objects: scheduling.x-k8s.io") == 1


@pytest.mark.parametrize(
    "item",
    [
        node_load("n1", utilization=1.5),
        node_load("n1", "soon"),
        quota("default", 5, 4),
        quota("default", "-1"),
        quota("default", "lots"),
        gang("g", 0)[0],
    ],
)
def test_the_definitions_refuse_what_makes_no_sense(policy_plane, item):
    with pytest.raises(ApiError, match="HTTP 422"):
        policy_plane.create(item)


def test_a_bad_expression_gets_an_event_with_its_column_and_mending_it_places_the_pod(plane, serve):
    plane.create(node("n1", labels={"env": "dev"}))
    serve()
    web = plane.create(annotated(pod("web"), require="env = 'dev'"))
    (event,) = wait_until(lambda: events(plane, web, "FailedScheduling"), "an event")
    assert event["note"].startswith("berth.dev/require: column 5: ")
    plane.request("PATCH", path_of(web), {"metadata": {"annotations": {"berth.dev/require": "env == 'dev'"}}})
    assert node_of(plane, web) == "n1"


def test_a_pod_that_waits_on_load_is_woken_by_a_sample_and_an_old_sample_is_not_believed(policy_plane, serve):
    plane = policy_plane
    old = node_load("old", timestamp(datetime.timedelta(hours=-1)), 0.99)
    plane.create_all([node("hot"), node("old"), node_load("hot", timestamp(), 0.9), old])
    serve()
    assert node_of(plane, plane.create(annotated(pod("first", "3"), require="cpu.utilization < 0.5"))) == "old"
    second = plane.create(annotated(pod("second"), require="cpu.utilization < 0.5"))
    assert "2 node(s) didn't satisfy cpu.utilization < 0.5" in condition(plane, second)["message"]
    plane.request("PATCH", path_of(node_load("hot")), {"cpu": {"utilization": 0.1}})
    assert node_of(plane, second) == "hot"


def steers_to_the_one_cool_node(plane, serve, *flags):
    """Of n0 to n4, all but n3 are hot."""
    web = plane.create(pod("web"))
    answer = berth("explain", "web", "--live", "--kubeconfig", plane.kubeconfig(), "-o", "json", *flags)
    totals = {
        one["name"]: one["scores"]["RealTimeLoadAware"] for one in json.loads(answer.stdout)["nodes"] if one["feasible"]
    }
    assert all(score * 2 < totals["n3"] for name, score in totals.items() if name != "n3")
    server = serve(*flags)
    assert node_of(plane, web) == "n3"
    return server


def test_load_from_node_annotations(plane, serve):
    for i in range(5):
        made = node(f"n{i}")
        made["metadata"]["annotations"] = {"berth.dev/load": f"cpu.utilization={0.1 if i == 3 else 0.6}"}
        plane.create(made)
    steers_to_the_one_cool_node(plane, serve, *USUAL)


def test_load_from_the_metrics_api(policy_plane, serve):
    plane = policy_plane
    with metrics_api(plane, "NodeMetrics", "nodes", "Cluster"):
        for i in range(5):
            plane.create(node(f"n{i}"))
            header = {"apiVersion": "metrics.k8s.io/v1beta1", "kind": "NodeMetrics", "metadata": {"name": f"n{i}"}}
            usage = {"cpu": "400123456n" if i == 3 else "2400m", "memory": "1024Ki"}
            plane.request(
                "POST", "/apis/metrics.k8s.io/v1beta1/nodes", header | {"timestamp": timestamp(), "usage": usage}
            )
        steers_to_the_one_cool_node(plane, serve, *USUAL)


@contextlib.contextmanager
def prometheus_scraping(folder, page):
    class Exporter(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(page().encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Exporter) as exporter:
        threading.Thread(target=exporter.serve_forever, daemon=True).start()
        targets = [{"targets": [f"127.0.0.1:{exporter.server_port}"]}]
        job = {"job_name": "nodes", "scrape_interval": "1s", "honor_labels": True, "static_configs": targets}
        with Prometheus(folder, scrape_configs=[job]) as prometheus:
            yield prometheus.address
        exporter.shutdown()


def test_load_from_prometheus_by_the_default_queries(plane, serve, tmp_path):
    def page():
        return "".join(
            f'node_cpu_seconds_total{{instance="n{i}:9100",mode="idle"}} 0\n'
            f'node_memory_MemTotal_bytes{{instance="n{i}:9100"}} 100\n'
            f'node_memory_MemAvailable_bytes{{instance="n{i}:9100"}} {90 if i == 3 else 5}\n'
            for i in range(5)
        )

    def run(**provider):
        flags = write_config(tmp_path, RealTimeLoadAware={"metricProvider": usual | provider})
        return berth(
            "explain", "probe", "--live", "--kubeconfig", plane.kubeconfig(), "-f", "-", *flags, given=[pod("probe")]
        )

    plane.create_all(node(f"n{i}") for i in range(5))
    with prometheus_scraping(tmp_path, page) as address:
        usual = {"type": "Prometheus", "address": f"http://user:hunter2@{address}/", "token": "hunter2"}
        wait_until(lambda: "no fresh sample" not in run().stdout, "a rate of idle time", interval=0.5)
        assert "parse error" in run(queries={"io.pressure": "(("}).stderr
        assert "a share runs from 0 to 1" in run(queries={"cpu.utilization": "node_memory_MemTotal_bytes"}).stderr
        assert "hunter2" not in run(nodeLabel="nothing").stderr
        flags = write_config(
            tmp_path, RealTimeLoadAware={"metricProvider": usual | {"queries": {"cpu.utilization": ""}}}
        )
        server = steers_to_the_one_cool_node(plane, serve, *flags)
    status, settings = https_call(server.port, "/configz", "admin")
    assert (status, address in settings, "hunter2" in settings + server.log.read_text()) == (200, True, False)


def test_a_tenant_takes_back_its_min_from_a_more_important_flood_and_the_conflict_is_counted(
    policy_plane, serve, tmp_path
):
    plane = policy_plane
    plane.create_all(
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}} for name in ["flood", "shop"]
    )
    plane.create(
        {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "flood"}, "value": 9}
    )
    plane.create_all([node("n1"), node("n2"), quota("flood", 2, 7), quota("shop", 4)])
    server = serve(*write_config(tmp_path, DynamicWeight={}))
    flood = [pod(f"flood-{i}", priorityClassName="flood", terminationGracePeriodSeconds=0) for i in range(20)]
    plane.create_all(inside("flood", one) for one in flood)
    wait_until_bound(plane, 7)
    plane.create_all(inside("shop", pod(f"shop-{i}")) for i in range(6))

    def bound(tenant):
        return sum(1 for name, where in placements(plane).items() if where and name.startswith(tenant))

    wait_until(lambda: bound("shop") == 4, "the shop to have its min")
    assert (bound("flood"), len(placements(plane))) == (4, 26 - 3)
    counted = re.compile(r"^berth_tenant_conflicts_total [1-9]", re.MULTILINE)
    wait_until(lambda: counted.search(https_call(server.port, "/metrics", "admin")[1]), "the conflict to be counted")


def test_a_gang_holds_nothing_until_it_fits_and_then_preempts_as_one(policy_plane, serve, tmp_path):
    plane = policy_plane
    plane.create(node("n1"))
    serve(*write_config(tmp_path, Coscheduling={}))
    group, *members = gang("g", 7, priorityClassName="system-cluster-critical")
    plane.create_all([group, *members])
    wait_until(
        lambda: all("room for 4" in condition(plane, one)["message"] for one in members), "every member's verdict"
    )
    filler = plane.create(pod("filler", "4"))
    assert node_of(plane, filler) == "n1"
    plane.create(node("n2"))
    wait_until(lambda: "deletionTimestamp" in plane.get(filler)["metadata"], "the victim to be told to go")
    assert [name for name, where in placements(plane).items() if where] == ["filler"]
    plane.delete(filler)
    wait_until_bound(plane, 7)
