"""Holds berth to the real API server, controllers and scheduler, over whole scenarios.

record  plays the scenarios that have no recording yet, repeats those in doubt, and then does as replay does
replay  compares what `berth plan` foretells with the recordings; it needs no control plane
serve   plays the recordings with `berth serve` in the place of kube-scheduler, and compares the two
pack    writes the recordings to the one file that the tests replay
"""

import argparse
import functools
import sys
import tempfile
from pathlib import Path

import recordings
from campaign import AT_ONCE, compare, planned, record_all, serve_all, served
from control_plane import ROOT
from forecast import write_case
from stage import open_stage


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=["record", "replay", "serve", "pack"])
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1, help="of the first scenario; the next ones count up from it")
    parser.add_argument("--recordings", type=Path, default=ROOT / "build" / "scenarios", help="their folder")
    parser.add_argument("--differences", type=Path, default=ROOT / "build" / "differences", help="where to save them")
    parser.add_argument("--least-runs", type=int, default=2, help="real runs of every scenario")
    parser.add_argument("--most-runs", type=int, default=24, help="real runs of a scenario in which berth differs")
    parser.add_argument("--at-once", type=int, default=AT_ONCE, help="scenarios on the control plane")
    return parser.parse_args()


def report(tally, known, folder):
    for seed, differences in tally.differences.items():
        recording, case = known[seed], folder / f"scenario-{seed}"
        write_case(case, recording)
        print(f"{case}: {recording['event']['label']}, {len(recording['outcomes'])} real runs")
        for (subject, fact), (real, other) in differences.items():
            print(f"  {subject}, {fact}: real {real}, berth {other}")
    print(tally)
    return 1 if tally.differences else 0


def main():
    arguments = parse_arguments()
    seeds = range(arguments.seed, arguments.seed + arguments.cases)
    if arguments.mode == "record":
        arguments.recordings.mkdir(parents=True, exist_ok=True)
    known = {seed: one for seed, one in recordings.read(arguments.recordings).items() if seed in seeds}
    if arguments.mode != "record" and len(known) < len(seeds):
        sys.exit(f"{arguments.recordings} has {len(known)} of the {len(seeds)} scenarios; record the others first")
    if arguments.mode == "pack":
        recordings.write(recordings.COMMITTED, [one | {"served": []} for one in known.values()])
        return 0

    options = {"keep": functools.partial(recordings.save, arguments.recordings), "at_once": arguments.at_once}
    candidates_of = served if arguments.mode == "serve" else planned
    if arguments.mode != "replay":
        runs = range(arguments.least_runs, max(arguments.least_runs, arguments.most_runs) + 1)
        with tempfile.TemporaryDirectory() as folder, open_stage(Path(folder)) as stage:
            if arguments.mode == "serve":
                serve_all(stage, known.values(), **options)
            known = {one["seed"]: one for one in record_all(stage, seeds, known, runs, candidates_of, **options)}
    return report(compare(known.values(), candidates_of), known, arguments.differences)


if __name__ == "__main__":
    sys.exit(main())
