"""Records what the real Karpenter decides on generated cases. It needs $KARPENTER and $KARPENTER_CRDS.

Each line of the output is one case:

seed, objects  the manifests, as applied to an empty cluster
first          the NodeClaims of Karpenter's first batch, which held every pod; those of static pools say `static`
refusedFirst   the pods for which that batch found no NodeClaim, with Karpenter's error
atRest         the nodes once nothing changed any more, with the pods as kube-scheduler bound them
pending        the pods that had no node then, with Karpenter's last error
settled        false if Karpenter was still buying nodes when the case was ended

`pricePerHour` is that of types.csv. `overlaidPricePerHour` is there if a NodeOverlay changed it.
Karpenter breaks some ties at random, so two recordings of one seed can differ.
"""

import argparse
import contextlib
import gzip
import json
import queue
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from catalogue import Catalogue
from cluster import Cluster, open_cluster
from control_plane import ApiError, Object
from generate import TYPES, generate
from generate_pools import ZONES
from play import SplitBatchError, play

ATTEMPTS = 3


def read(path: Path) -> dict[int, Object]:
    return {case["seed"]: case for case in map(json.loads, gzip.decompress(path.read_bytes()).splitlines())}


def write(path: Path, cases: dict[int, Object]) -> None:
    lines = "".join(json.dumps(cases[seed], sort_keys=True, separators=(",", ":")) + "\n" for seed in sorted(cases))
    draft = path.with_suffix(".draft")
    draft.write_bytes(gzip.compress(lines.encode(), compresslevel=6, mtime=0))
    draft.replace(path)


def summary(case: Object) -> str:
    bound = sum(sum(node["pods"].values()) for node in case["atRest"])
    pending = sum(one["count"] for one in case["pending"].values())
    return f"{len(case['atRest'])} nodes, {bound} pods bound, {pending} pending"


def record(idle: "queue.Queue[Cluster | None]", seed: int) -> Object | None:
    """Takes the next idle cluster. None in the queue means that the run has ended."""
    cluster, objects = idle.get(), generate(seed)
    if cluster is None:
        return None
    try:
        for _ in range(ATTEMPTS):
            started = time.monotonic()
            try:
                case: Object = {"seed": seed, "objects": objects} | play(cluster, objects)
                print(f"seed {seed}: {summary(case)}, {time.monotonic() - started:.1f} s", flush=True)
                return case
            except (SplitBatchError, TimeoutError, ApiError) as error:
                print(f"seed {seed}: {error}", file=sys.stderr)
            finally:
                cluster.clear()
        return None
    finally:
        idle.put(cluster)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1, help="of the first case; the next ones count up from it")
    parser.add_argument("--at-once", type=int, default=4, help="control planes side by side")
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("recorded.jsonl.gz"))
    parser.add_argument("--resume", action="store_true", help="keep the cases that the output already has")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    seeds = range(arguments.seed, arguments.seed + arguments.cases)
    cases = read(arguments.output) if arguments.resume else {}
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        idle: queue.Queue[Cluster | None] = queue.Queue()
        threads = ThreadPoolExecutor(arguments.at_once)
        futures = [threads.submit(record, idle, seed) for seed in seeds if seed not in cases]
        try:
            for index in range(arguments.at_once):
                idle.put(stack.enter_context(open_cluster(folder / str(index), Catalogue(TYPES), ZONES, lean=True)))
            for future in as_completed(futures):
                if case := future.result():
                    cases[case["seed"]] = case
                    write(arguments.output, cases)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            for _ in range(arguments.at_once):
                idle.put(None)
            threads.shutdown()
    missing = [seed for seed in seeds if seed not in cases]
    print(f"{arguments.output} has {len(cases)} cases." + (f" These seeds failed: {missing}" if missing else ""))
    return 1 if missing else 0


if __name__ == "__main__":
    sys.exit(main())
