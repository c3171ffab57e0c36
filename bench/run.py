"""The benchmarks. docs/performance.md has the method and the current figures."""

import argparse
import tempfile
from pathlib import Path

import devices
import health
import offline
import policies
import race
import throughput
from shapes import SHAPES

import advice

RACES = [*SHAPES, "trickle"]
USUAL = [*RACES, "offline", "advice", "policies", "simulate", "claims", "numa", "live"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=[*USUAL, "hopeless", "churn"], default=USUAL)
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
        if "offline" in arguments.only:
            offline.run_scaling(Path(scratch), arguments.nodes)
        if "advice" in arguments.only:
            advice.run(Path(scratch), arguments.nodes)
        if "policies" in arguments.only:
            policies.run(Path(scratch), arguments.nodes)
        if "simulate" in arguments.only:
            health.run_simulate(Path(scratch))
        if "claims" in arguments.only:
            devices.run_claims(Path(scratch), arguments.nodes // 5, arguments.pods)
        if "numa" in arguments.only:
            devices.run_numa(Path(scratch), arguments.nodes // 25)
        if "live" in arguments.only:
            throughput.run(Path(scratch), arguments.nodes, arguments.backlog)
        if "hopeless" in arguments.only:
            throughput.run_hopeless(Path(scratch), arguments.nodes, 20_000, arguments.pods)
        if "churn" in arguments.only:
            throughput.run_churn(Path(scratch), arguments.churn)
        if arguments.trace:
            offline.run_trace(Path(scratch), arguments.trace)
        if arguments.rebalance:
            health.run_rebalance(Path(scratch), arguments.rebalance)


if __name__ == "__main__":
    main()
