"""Three replicas under leader election and as peers: their throughput, and the pause when one is killed."""

import contextlib
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import shapes
from contenders import Contender, copy_of
from control_plane import ControlPlane, Object, wait_until
from latency import create_steadily
from peer_leases import holders, home_of, wait_until_shared
from pod_watch import PodWatch

TEAMS = [f"team{i:02}" for i in range(24)]
MODES = {"leader election": ["--leader-elect"], "peers": ["--leader-elect", "--peers"]}


def pods(count: int) -> Iterator[Object]:
    for i in range(count):
        team = TEAMS[i % len(TEAMS)]
        yield shapes.pod(f"{team}-{i}", {"app": team}, 100, 128, {}, team)


@contextlib.contextmanager
def three_replicas(prepared: Path, flags: list[str]) -> Iterator[tuple[ControlPlane, list[Contender]]]:
    """The first leads, or has the global lease."""
    with ControlPlane(copy_of(prepared)) as plane, contextlib.ExitStack() as stack:
        replicas = []
        for count in range(1, 4):
            replicas.append(stack.enter_context(Contender("berth", plane, flags=flags)))
            if "--peers" in flags:
                wait_until_shared(plane, count, 3)
        time.sleep(2)  # For the lists that follow a change of hands.
        yield plane, replicas


def pods_per_second(prepared: Path, flags: list[str], count: int) -> float:
    """In bursts that are created within the renew deadline, while the replicas are stopped."""
    burst, seconds = 1500, 0.0
    waiting = list(pods(count))
    with three_replicas(prepared, flags) as (plane, replicas):
        for done in range(0, count, burst):
            with contextlib.ExitStack() as stack:
                for replica in replicas:
                    stack.enter_context(replica.paused())
                plane.create_all(waiting[done : done + burst])
            start = time.monotonic()
            wait_until(lambda: not plane.items("v1", "Pod", "fieldSelector=spec.nodeName=&limit=1"), "the last binding")
            seconds += time.monotonic() - start
            time.sleep(4)  # For the events, and the next renewal.
    return count / seconds


def pauses(prepared: Path, flags: list[str]) -> tuple[float, float, float]:
    """The longest with no binding at all; and the longest wait of a pod, where its home survives and where not."""
    rate, seconds = 50, 30
    with three_replicas(prepared, flags) as (plane, replicas), PodWatch(plane) as watch:
        held = holders(plane)
        lost = {team for team in TEAMS if held.get(home_of(team), held["global"]) == held["global"]}
        threading.Timer(5, replicas[0].kill).start()
        create_steadily(plane, pods(rate * seconds), rate)
        watch.wait_until_bound(rate * seconds)
    waits: dict[bool, list[float]] = {True: [], False: []}
    for name, bound in watch.bound.items():
        waits[name.split("-")[0] in lost].append(bound - watch.created[name])
    return watch.longest_pause(), max(waits[False], default=float("nan")), max(waits[True])


def run(folder: Path, node_count: int, count: int) -> None:
    print(f"\nThree replicas on {node_count} nodes in three zones, with pods of {len(TEAMS)} namespaces")
    print(f"{'':<16}{'pods/s':>8}{'longest pause':>15}{'wait, home alive':>18}{'home killed':>13}", flush=True)
    prepared = folder / "availability"
    with ControlPlane(prepared) as plane:
        plane.create_all([*shapes.nodes(node_count), *map(shapes.namespace, TEAMS)])
    for mode, flags in MODES.items():
        rate = pods_per_second(prepared, flags, count)
        pause, alive, killed = pauses(prepared, flags)
        print(f"{mode:<16}{rate:>8.0f}{pause:>13.2f} s{alive:>16.1f} s{killed:>11.1f} s", flush=True)
