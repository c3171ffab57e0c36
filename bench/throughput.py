"""Pods per second on a live control plane, and what each scheduler spends; berth's memory and queue under load."""

import json
import statistics
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import shapes
from contenders import NAMES, Contender, copy_of
from control_plane import ControlPlane, Object, wait_until


@dataclass
class Run:
    last_binding: float
    last_event: float
    cpu_seconds: float
    mebibytes: float


def has_events(plane: ControlPlane, count: int) -> bool:
    page = plane.request("GET", "/apis/events.k8s.io/v1/namespaces/default/events?limit=1")
    return bool(len(page["items"]) + page["metadata"].get("remainingItemCount", 0) >= count)


def schedule_backlog(name: str, prepared: Path, count: int) -> Run:
    """From the start of the process, so listing the cluster is counted."""
    with ControlPlane(copy_of(prepared)) as plane:
        start = time.monotonic()
        with Contender(name, plane) as scheduler:
            wait_until(
                lambda: scheduler.scheduled() >= count, "the last binding", 3600, 0.25 if name == "berth" else 0.5
            )
            last_binding = time.monotonic() - start
            wait_until(lambda: has_events(plane, count), "the last event", 600, 0.5)
            return Run(last_binding, time.monotonic() - start, scheduler.cpu_seconds(), scheduler.mebibytes("VmHWM"))


def post_bindings(prepared: Path, count: int, node_count: int) -> float:
    """The seconds that curl takes to post the bindings and nothing else, 64 at a time over HTTP/2."""
    with ControlPlane(copy_of(prepared)) as plane:
        requests = []
        for i in range(count):
            body = {
                "apiVersion": "v1",
                "kind": "Binding",
                "metadata": {"name": f"new-{i:06}"},
                "target": {"name": f"node-{i % node_count:05}"},
            }
            options = {
                "url": f"https://127.0.0.1:{plane.port}/api/v1/namespaces/default/pods/new-{i:06}/binding",
                "json": json.dumps(body),
            }
            options |= {"header": "Authorization: Bearer admin", "cacert": str(plane.authority), "noproxy": "*"}
            options |= {"output": "/dev/null", "write-out": "%{http_code} "}
            requests.append("".join(f"{key} = {json.dumps(value)}\n" for key, value in options.items()))
        start = time.monotonic()
        command = ["curl", "--no-progress-meter", "--parallel", "--parallel-max", "64", "--config", "-"]
        done = subprocess.run(command, input="next\n".join(requests), capture_output=True, text=True, check=True)
        if (statuses := Counter(done.stdout.split())) != {"201": count}:
            raise RuntimeError(f"some bindings failed: {statuses} {done.stderr[:300]}")
        return time.monotonic() - start


def run(folder: Path, node_count: int, count: int) -> None:
    print(f"\nLive: {count} waiting pods onto {node_count} nodes, from the start of the scheduler")
    print(
        f"{'shape':<18}{'':<16}{'last binding':>13}{'pods/s':>8}{'last event':>12}{'CPU':>9}{'peak memory':>13}",
        flush=True,
    )
    for shape in ["interleaved", "spread-preferred"]:
        with ControlPlane(folder / shape) as plane:
            plane.create_all(shapes.nodes(node_count))
            plane.create_all(shapes.owners(count))
            plane.create_all(shapes.SHAPES[shape](count))
        for name in NAMES:
            got = schedule_backlog(name, folder / shape, count)
            print(
                f"{shape:<18}{name:<16}{got.last_binding:>11.1f} s{count / got.last_binding:>8.0f}"
                f"{got.last_event:>10.1f} s{got.cpu_seconds:>7.1f} s{got.mebibytes:>9.0f} MiB",
                flush=True,
            )
        seconds = post_bindings(folder / shape, count, node_count)
        print(f"{shape:<18}{'bindings only':<16}{seconds:>11.1f} s{count / seconds:>8.0f}", flush=True)


def passing_pod(number: int) -> Object:
    app = number // 2
    return shapes.pod(
        f"passing-{number}",
        {"app": f"app-{app}", f"key-{number}": "x"},
        10 + number % 90,
        64,
        shapes.spread_and_preference(app),
    )


def run_churn(folder: Path, count: int) -> None:
    print(f"\nResident memory while {count} pods come and go, each with new names, labels and selectors")
    wave = 1000
    with ControlPlane(folder / "churn") as plane:
        plane.create_all(shapes.nodes(500))
        with Contender("berth", plane) as scheduler:
            for done in range(wave, count + 1, wave):
                plane.create_all(map(passing_pod, range(done - wave, done)))
                wait_until(lambda: scheduler.scheduled() >= done, "a wave to be bound", 300, 0.1)  # noqa: B023
                plane.delete_all("v1", "Pod")
                if done % max(wave, count // 10) == 0:
                    print(f"{done:>8} pods{scheduler.mebibytes('VmRSS'):>7.1f} MiB", flush=True)


def wait_for_events(scheduler: Contender, count: int) -> None:
    wait_until(lambda: scheduler.metric("berth_events_total.*") >= count, "the writes to end", 600, 0.5)


def run_hopeless(folder: Path, node_count: int, hopeless: int, count: int) -> None:
    bursts = 9
    print(f"\nSeconds to bind {count} pods, beside more urgent ones that fit nowhere; median of {bursts} bursts")
    with ControlPlane(folder / "hopeless") as plane:
        plane.create_all([shapes.URGENT, *shapes.nodes(node_count)])
        with Contender("berth", plane) as scheduler:
            bound = 0
            for waiting in [0, hopeless]:
                plane.create_all(
                    shapes.pod(f"huge-{i}", {}, 99_000, 64, {"priorityClassName": "urgent"}) for i in range(waiting)
                )
                times = []
                for _ in range(bursts):
                    wait_for_events(scheduler, bound + waiting)
                    with scheduler.paused():
                        plane.create_all(shapes.pod(f"small-{bound + i}", {}, 100, 64, {}) for i in range(count))
                    bound += count
                    start = time.monotonic()
                    wait_until(lambda: scheduler.scheduled() >= bound, "the burst to be bound", 600, 0.1)  # noqa: B023
                    times.append(time.monotonic() - start)
                print(
                    f"{waiting:>8} hopeless: {statistics.median(times):.2f}, {min(times):.2f} to {max(times):.2f}",
                    flush=True,
                )
