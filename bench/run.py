"""The benchmarks. docs/performance.md has the method and the current figures."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import availability
import devices
import gpus
import growth
import health
import latency
import offline
import policies
import race
import throughput
import ui
import upstream
from shapes import SHAPES

import advice

RACES = [*SHAPES, "trickle"]
PARTS: dict[str, Callable[[Path, argparse.Namespace], None]] = {
    "offline": lambda folder, given: offline.run_scaling(folder, given.nodes),
    "advice": lambda folder, given: advice.run(folder, given.nodes),
    "growth": lambda folder, given: growth.run(folder, given.nodes * 2 // 5),
    "ui": lambda folder, given: ui.run(folder, given.nodes // 5),
    "policies": lambda folder, given: policies.run(folder, given.nodes),
    "simulate": lambda folder, _: health.run_simulate(folder),
    "claims": lambda folder, given: devices.run_claims(folder, given.nodes // 5, given.pods),
    "numa": lambda folder, given: devices.run_numa(folder, given.nodes // 25),
    "gpus": lambda folder, given: gpus.run(folder, given.nodes // 4),
    "live": lambda folder, given: throughput.run(folder, given.nodes, given.backlog),
    "steady": lambda folder, given: latency.run_steady(folder, given.nodes // 10, 50, 60),
    "start": lambda folder, given: latency.run_start(folder, given.nodes, 10 * given.nodes),
    "peers": lambda folder, given: availability.run(folder, given.nodes // 10, 3 * given.pods),
    "upstream": lambda folder, given: upstream.run(folder, given.nodes),
    "hopeless": lambda folder, given: throughput.run_hopeless(folder, given.nodes, 20_000, given.pods),
    "churn": lambda folder, given: throughput.run_churn(folder, given.churn),
}
USUAL = [name for name in [*RACES, *PARTS] if name not in ("hopeless", "churn")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=[*RACES, *PARTS], default=USUAL)
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--pods", type=int, default=2000, help="in each race")
    parser.add_argument("--backlog", type=int, default=10_000, help="pods in the live run")
    parser.add_argument("--churn", type=int, default=200_000, help="pods that come and go")
    parser.add_argument("--trace", type=Path, help="a JSON List of Nodes and Pods, to compare CPU time on")
    parser.add_argument("--rebalance", type=Path, help="such a List, to place, thin out and rebalance")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if races := [name for name in arguments.only if name in RACES]:
            race.run(Path(scratch), arguments.nodes, arguments.pods, races)
        for name in arguments.only:
            if name in PARTS:
                PARTS[name](Path(scratch), arguments)
        if arguments.trace:
            offline.run_trace(Path(scratch), arguments.trace)
        if arguments.rebalance:
            health.run_rebalance(Path(scratch), arguments.rebalance)


if __name__ == "__main__":
    main()
