"""Metrics, spans, and what deploy/monitoring makes of them."""

import contextlib
import http.server
import json
import os
import re
import subprocess
import threading
import time

import pytest
import yaml
from control_plane import free_port, https_call, wait_until
from health import MONITORING, isolation_of, node_that_is, replaceable, set_ready, terminating
from monitors import Alertmanager, Prometheus, scrape_job
from objects import berth, deployment, node, pod, quota, running, write_config
from observations import condition, events, node_of
from stock import arguments_of, kube_scheduler, kubelets, ready_status, render_chart


def shipped(name):
    return yaml.safe_load((MONITORING / name).read_text())


def test_promtool_covers_every_rule():
    done = subprocess.run(["promtool", "test", "rules", MONITORING / "rules-test.yaml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    tests = shipped("rules-test.yaml")["tests"]
    fired = {one["alertname"] for test in tests for one in test.get("alert_rule_test", []) if one.get("exp_alerts")}
    asked = " ".join(one["expr"] for test in tests for one in test.get("promql_expr_test", []) if one["exp_samples"])
    rules = [rule for group in shipped("rules.yaml")["groups"] for rule in group["rules"]]
    assert {rule["alert"] for rule in rules if "alert" in rule} == fired
    assert {rule["record"] for rule in rules if "record" in rule} <= set(re.findall(r"[\w:]+", asked))


def preempt(plane, name):
    """On a free node of that name."""
    here = {"nodeSelector": {"kubernetes.io/hostname": name}, "terminationGracePeriodSeconds": 0}
    node_of(plane, plane.create(pod(f"victim-{name}", "4", **here)))
    node_of(plane, plane.create(pod(f"urgent-{name}", "4", priorityClassName="system-node-critical", **here)))


def families(page):
    """By name: the type, the names of the labels, and the buckets."""
    found = {name: (kind, set(), set()) for name, kind in re.findall(r"^# TYPE (\S+) (\S+)", page, re.M)}
    for name, labels in re.findall(r"^(\w+)\{(.*)\} \S+$", page, re.M):
        _, names, buckets = found.get(name) or found[name.rsplit("_", 1)[0]]
        names.update(re.findall(r'(\w+)="', labels))
        buckets.update(map(float, re.findall(r'\ble="(.*?)"', labels)))
    return found


def test_kube_schedulers_stable_metrics_have_their_names_labels_and_buckets(plane, serve, tmp_path):
    plane.create_all([node("n1"), node("n2")])
    port = free_port()
    with kube_scheduler(plane, tmp_path, f"--secure-port={port}", "--authorization-always-allow-paths=/metrics"):
        preempt(plane, "n1")
        theirs = wait_until(lambda: https_call(port, "/metrics")[1], "the metrics")
    server = serve()
    preempt(plane, "n2")
    ours = https_call(server.port, "/metrics", "admin")[1]
    stable = re.findall(r"^# HELP (scheduler_\S+) \[STABLE\]", theirs, re.M)
    assert len(stable) == 8
    assert {name: families(ours).get(name) for name in stable} == {name: families(theirs)[name] for name in stable}
    for series in [
        "scheduler_preemption_victims_sum",
        'scheduler_schedule_attempts_total{profile="default-scheduler",result="unschedulable"}',
        'scheduler_queue_incoming_pods_total{event="UnschedulablePodAdd",queue="active"}',
        'scheduler_queue_incoming_pods_total{event="ScheduleAttemptFailure",queue="unschedulable"}',
    ]:
        assert (f"\n{series} " in theirs, server.metric(series) > 0) == (True, True), series


def test_gauges_follow_the_cluster(plane, serve):
    plane.create_all([node_that_is("True", "n1"), node_that_is("Unknown", "n2")])
    server = serve()
    gated = pod("gated", schedulingGates=[{"name": "later"}])
    plane.create_all([pod("web", "3"), pod("huge", "9"), pod("picky", nodeSelector={"disk": "tape"}), gated])
    expected = {
        'berth_pending_pods{reason="NodeResourcesFit"}': 1,
        'berth_pending_pods{reason="NodeAffinity"}': 1,
        "scheduler_queue_depth": 2,
        'scheduler_operations_total{result="success"}': 1,
        'scheduler_operations_total{result="failure"}': 2,
        "scheduler_latency_seconds_count": 3,
        'berth_node_ready{node="n1"}': 1,
        'berth_node_ready{node="n2"}': 0,
        'berth_fragmentation_ratio{resource="cpu"}': 0.4,
    }
    with contextlib.suppress(TimeoutError):
        wait_until(lambda: all(server.metric(name) == value for name, value in expected.items()), "a census", 20)
    assert {name: server.metric(name) for name in expected} == expected
    plane.delete(node("n2"))
    wait_until(lambda: server.metric('berth_node_ready{node="n2"}') is None, "the node's series to go")


def run_cron_job(plane, name):
    """Its one Job takes seven seconds, and two pods fail in it."""
    owner = {"apiVersion": "batch/v1", "kind": "CronJob", "name": "nightly", "uid": "u", "controller": True}
    spec = {"template": {"spec": pod(name, restartPolicy="Never")["spec"]}}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name, "ownerReferences": [owner]}}
    start, end = "2026-01-31T09:00:00Z", "2026-01-31T09:00:07Z"
    ends = [{"type": kind, "status": "True", "lastTransitionTime": end} for kind in ["SuccessCriteriaMet", "Complete"]]
    status = {"startTime": start, "completionTime": end, "failed": 2, "succeeded": 1, "conditions": ends}
    plane.create(job | {"spec": spec, "status": status})


def test_cron_jobs_are_counted_only_when_asked_for(policy_plane, serve):
    asked, unasked = serve("--cronjob-metrics"), serve()
    run_cron_job(policy_plane, "nightly-1")
    labels = '{cronjob="nightly",namespace="default"}'
    assert wait_until(lambda: asked.metric("scheduled_duration_seconds_sum" + labels), "the run") == 7
    assert [one.metric("execution_retries_total" + labels) for one in [asked, unasked]] == [2, None]


def hastened(folder, port):
    """The shipped rules and route, with their waits cut to seconds."""
    rules, routing = shipped("rules.yaml"), shipped("alertmanager.yaml")
    (group,) = rules["groups"]
    group["interval"] = "1s"
    next(rule for rule in group["rules"] if rule.get("alert") == "NodeNotReady")["for"] = "3s"
    (folder / "rules.yml").write_text(json.dumps(rules))
    routing["route"]["routes"][0] |= {"group_wait": "1s", "group_interval": "1s"}
    (webhook,) = routing["receivers"][1]["webhook_configs"]
    webhook["url"] = f"https://127.0.0.1:{port}/alerts"
    # Its pods have these files, and no others, where the patch is applied.
    patch = shipped("alertmanager-patch.yaml")["spec"]
    (mount,), (volume,) = patch["volumeMounts"], patch["volumes"]
    token = f"{mount['mountPath']}/{volume['projected']['sources'][0]['serviceAccountToken']['path']}"
    assert (webhook["http_config"]["authorization"], mount["name"]) == ({"credentials_file": token}, volume["name"])
    assert (
        webhook["http_config"]["tls_config"]["ca_file"]
        == f"/etc/alertmanager/configmaps/{patch['configMaps'][0]}/ca.crt"
    )
    (folder / "token").write_text("guest")
    webhook["http_config"]["authorization"]["credentials_file"] = str(folder / "token")
    assert set(webhook["http_config"]["tls_config"]) == {"server_name", "ca_file"}
    webhook["http_config"]["tls_config"]["ca_file"] = str(folder / "ca.crt")
    return str(folder / "rules.yml"), routing


@pytest.mark.usefixtures("healing_rights")
def test_the_alert_fires_the_node_is_drained_and_the_dashboard_has_data(policy_plane, serve, tmp_path):
    plane = policy_plane
    plane.create_all([*(node_that_is("True", f"n{i}") for i in range(4)), quota("default", 16)])
    plane.create(replaceable(pod("resident", nodeName="n0")) | {"status": ready_status()})
    chart = {item["kind"]: item for item in render_chart("berth")}
    tls = [flag for flag in arguments_of(chart, tmp_path) if flag.startswith("--tls")]
    server = serve("--heal", "--cronjob-metrics", *tls, *write_config(tmp_path, DynamicWeight={}))
    rules, routing = hastened(tmp_path, server.port)
    job = scrape_job("service-monitor.yaml", chart, server.port, tmp_path)
    with contextlib.ExitStack() as stack:
        alertmanager = stack.enter_context(Alertmanager(tmp_path, routing))
        alerting = {"alertmanagers": [{"static_configs": [{"targets": [alertmanager.address]}]}]}
        prometheus = Prometheus(tmp_path, scrape_configs=[job], rule_files=[rules], alerting=alerting)
        stack.enter_context(prometheus)
        run_cron_job(plane, "nightly-1")
        set_ready(plane, "n0", "Unknown")
        assert wait_until(lambda: terminating(plane), "the drain") == {"resident"}
        assert prometheus.values('ALERTS{alertname="NodeNotReady",alertstate="firing",node="n0"}')
        assert [isolation_of(plane, f"n{i}") for i in range(4)] == [(True, "isolated"), *[(False, None)] * 3]

        run_cron_job(plane, "nightly-2")
        preempt(plane, "n1")
        condition(plane, plane.create(pod("picky", nodeSelector={"disk": "tape"})))
        panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
        for target in (target for panel in panels for target in panel["targets"]):
            query = target["expr"].replace("$job", "berth").replace("$__rate_interval", "1m")
            wait_until(lambda query=query: prometheus.values(query), f"data for {query}", 20)

        set_ready(plane, "n0", "True")
        wait_until(lambda: isolation_of(plane, "n0") == (False, None), "the release")


@contextlib.contextmanager
def collector(*refusals):
    """Takes OTLP over HTTP, after those statuses, and keeps the requests' paths, credentials and spans."""
    taken, statuses = [], iter(refusals)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            (source,) = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["resourceSpans"]
            status = next(statuses, 200)
            spans = source["scopeSpans"][0]["spans"] if status == 200 else []
            taken.extend((self.path, self.headers["Authorization"], span) for span in spans)
            self.send_response(status)
            self.send_header("Retry-After", "1")
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", taken
        server.shutdown()


def test_a_pods_stages_are_spans_and_explain_shows_where_its_time_went(plane, serve, monkeypatch):
    monkeypatch.setitem(os.environ, "OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Bearer%20hunter2")
    with collector() as (address, taken), kubelets(plane):
        server = serve(f"--otlp-endpoint={address}")
        web = plane.create(pod("web"))
        condition(plane, web)
        plane.create(node("n1"))
        wait_until(lambda: any(span["name"] == "start" for *_, span in taken), "the last span")
    assert {(path, credentials) for path, credentials, _ in taken} == {("/v1/traces", "Bearer hunter2")}
    assert "hunter2" not in server.log.read_text()
    spans = {span["name"]: span for *_, span in taken}
    root = spans.pop("schedule")
    assert {"retries", "queue", "filter", "bind", "start"} <= spans.keys()
    trace = web["metadata"]["uid"].replace("-", "")
    assert {(span["traceId"], span["parentSpanId"]) for span in spans.values()} == {(trace, root["spanId"])}
    assert abs(int(root["endTimeUnixNano"]) / 1e9 - time.time()) < 60
    assert server.metric('berth_stage_duration_seconds_count{stage="creation_to_running"}') == 1

    wait_until(lambda: events(plane, web, "Scheduled"), "the event")
    asking = ["explain", "web", "--live", f"--kubeconfig={plane.kubeconfig()}"]
    stages = {leg["stage"]: leg["seconds"] for leg in json.loads(berth(*asking, "-o", "json").stdout)["timeline"]}
    assert list(stages) == ["scheduling", "retries", "queue", "filter", "score", "bind", "ready"]
    length = (int(spans["retries"]["endTimeUnixNano"]) - int(spans["retries"]["startTimeUnixNano"])) / 1e9
    assert stages["retries"] == pytest.approx(length, abs=0.001)
    assert "WHERE ITS TIME WENT" in berth(*asking).stdout


@pytest.mark.parametrize(("refusals", "result"), [([429, 503], "sent"), ([400], "dropped")])
def test_spans_are_sent_again_only_to_a_collector_that_is_busy(plane, serve, refusals, result):
    plane.create(node("n1"))
    with collector(*refusals) as (address, taken):
        server = serve(f"--otlp-endpoint={address}")
        node_of(plane, plane.create(pod("web")))
        wait_until(lambda: server.metric(f'berth_spans_total{{result="{result}"}}'), f"the spans to be {result}")
    assert [span["name"] for *_, span in taken].count("schedule") == (result == "sent")


def test_a_collector_that_is_away_costs_only_the_spans(plane, serve):
    plane.create(node("n1"))
    server = serve(f"--otlp-endpoint=http://127.0.0.1:{free_port()}")
    assert node_of(plane, plane.create(pod("web"))) == "n1"
    wait_until(lambda: server.metric('berth_spans_total{result="dropped"}'), "the spans to be given up")


def test_recommend_reads_a_real_prometheus(tmp_path):
    """Six hours in which a container uses half a CPU and 10^9 bytes."""
    now, labels = int(time.time()), '{namespace="default",pod="web-old-0",container="main"}'
    times = range(now - 6 * 3600, now, 60)
    samples = [f"container_cpu_usage_seconds_total{labels} {(at - times[0]) / 2} {at}\n" for at in times]
    samples += [f"container_memory_working_set_bytes{labels} 1000000000 {at}\n" for at in times]
    (tmp_path / "samples").write_text("".join(samples) + "# EOF\n")
    backfill = ["promtool", "tsdb", "create-blocks-from", "openmetrics", tmp_path / "samples", tmp_path / "data"]
    subprocess.run(backfill, check=True, capture_output=True)
    with Prometheus(tmp_path) as prometheus:
        cluster = [node("n1"), *running(deployment("web", 1, "3"), ["n1"])]
        done = berth("recommend", "-f", "-", f"--prometheus=http://{prometheus.address}", "-o", "json", given=cluster)
    (container,) = json.loads(done.stdout)["workloads"][0]["containers"]
    assert container["cpu"]["uncappedTarget"] in ("587m", "588m")
    assert 1.15e9 <= int(container["memory"]["target"].removesuffix("Mi")) * 2**20 <= 1.15e9 * 1.06
