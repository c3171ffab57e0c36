"""Holds berth's model of Karpenter to the recordings, and prints how near it comes: compare.py BERTH [RECORDING]"""

import csv
import gzip
import json
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
Object = dict[str, Any]
Pools = Counter[tuple[str, str]]  # How many pods of each Deployment each pool launches a node for.


@dataclass
class Comparison:
    seed: int
    theirs: Pools
    ours: Pools
    their_price: float
    our_price: float
    their_pending: Counter[str]
    our_pending: Counter[str]


def recorded_cases(path: Path = HERE / "recorded.jsonl.gz") -> list[Object]:
    with gzip.open(path, "rt") as file:
        return [json.loads(line) for line in file]


def write_types(path: Path) -> Path:
    """The recorded provider reserves nothing, so a type's capacity is what it has allocatable."""
    with (HERE / "types.csv").open(newline="") as source, path.open("w", newline="") as target:
        rows = [row | {"capacity.cpu": row["cpu"]} for row in csv.DictReader(source)]
        writer = csv.DictWriter(target, rows[0].keys())
        writer.writeheader()
        writer.writerows(rows)
    return path


def deployment_of(pod: str) -> str:
    return pod.removeprefix("default/").rpartition("-")[0]


def compare(berth: str | Path, types: Path, case: Object) -> Comparison:
    """Karpenter's first batch against berth's, and the pods that are Pending at the end."""
    command = [berth, "plan", "-f", "-", "--instance-types", types, "-o", "json"]
    given = json.dumps({"apiVersion": "v1", "kind": "List", "items": case["objects"]})
    done = subprocess.run(command, input=given, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise RuntimeError(f"seed {case['seed']}: {done.stderr}")
    plan = json.loads(done.stdout)
    first = [node for node in plan["nodePools"]["add"] if node["round"] == 1]
    claims = [claim for claim in case["first"] if not claim.get("static")]
    return Comparison(
        seed=case["seed"],
        theirs=sum((Counter({(app, one["pool"]): n for app, n in one["pods"].items()}) for one in claims), Counter()),
        ours=Counter((deployment_of(pod), node["pool"]) for node in first for pod in node["launchedFor"]),
        their_price=sum(one["launched"].get("overlaidPricePerHour", one["launched"]["pricePerHour"]) for one in claims),
        our_price=sum(node["pricePerHour"] for node in first),
        their_pending=Counter({app: one["count"] for app, one in case["pending"].items()}),
        our_pending=Counter(deployment_of(one["pod"]) for one in plan["pending"]),
    )


def report(comparisons: list[Comparison]) -> Iterator[str]:
    for one in comparisons:
        if one.ours != one.theirs:
            theirs, ours = dict(one.theirs - one.ours), dict(one.ours - one.theirs)
            yield f"seed {one.seed}: only Karpenter {theirs}, only berth {ours}"
        if one.our_pending != one.their_pending:
            yield f"seed {one.seed}: Pending at the end {dict(one.their_pending)}, and in berth {dict(one.our_pending)}"
    ratios = sorted(one.our_price / one.their_price for one in comparisons if one.their_price > 0)
    yield f"first batch: {sum(one.ours == one.theirs for one in comparisons)} of {len(comparisons)} agree"
    yield f"Pending at the end: {sum(one.our_pending == one.their_pending for one in comparisons)} agree"
    yield (
        f"price: {sum(abs(ratio - 1) < 1e-3 for ratio in ratios)} of {len(ratios)} the same, "
        f"{sum(abs(ratio - 1) < 0.05 for ratio in ratios)} within 5%; "
        f"from {ratios[0]:.2f} to {ratios[-1]:.2f} times Karpenter's, and {statistics.mean(ratios):.3f} on average"
    )


def main(berth: str, recording: str | Path = HERE / "recorded.jsonl.gz") -> None:
    with tempfile.TemporaryDirectory() as folder:
        types = write_types(Path(folder, "types.csv"))
        print(*report([compare(berth, types, case) for case in recorded_cases(Path(recording))]), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
