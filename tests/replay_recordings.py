"""Applies every fix for every Pending case in a folder of kube-scheduler's recordings and scenarios, afresh."""

import json
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from replay import after_fix, ask, failed_fixes, read_objects


def replay_recording(path):
    """A name, the fixes, and those that failed, for each Pending case."""
    recording, results = json.loads(path.read_text()), []
    with tempfile.NamedTemporaryFile("w") as configuration:
        json.dump(recording["config"], configuration)
        configuration.flush()
        for pod in (case["pod"] for case in recording["cases"] if "message" in case["expect"]):
            objects = [*recording["cluster"]["items"], pod]
            name = f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"
            question = ["explain", name, "--config", configuration.name]
            fixes = ask(objects, *question)["fixes"]
            failed = [fix for fix in fixes if not ask(after_fix(objects, fix), *question)["node"]]
            results.append((f"{path.name} {name}", fixes, failed))
    return results


def replay_scenario(folder):
    objects = read_objects(folder / "cluster.yaml", folder / "apply.yaml")
    flags = ["--config", folder / "config.yaml"] if (folder / "config.yaml").exists() else []
    return [
        (f"{folder.name} {case['pod']}", case["fixes"], failed_fixes(objects, case, *flags))
        for case in ask(objects, "explain", "--all", *flags)["pending"]
    ]


def main(folder):
    with ProcessPoolExecutor() as pool:
        batches = [
            *pool.map(replay_scenario, sorted(Path(folder).glob("scenarios/*"))),
            *pool.map(replay_recording, sorted(Path(folder).glob("recordings/*.json"))),
        ]
    results = [result for batch in batches for result in batch]
    for name, fixes, failed in results:
        print(*([] if fixes else [f"{name}: no fix\n"]), *(f"{name}: FAILED {fix}\n" for fix in failed), end="")
    fixed, tried, failures = (
        sum(map(count, results)) for count in [lambda r: bool(r[1]), lambda r: len(r[1]), lambda r: len(r[2])]
    )
    print(f"{fixed} of {len(results)} Pending cases have a fix; {failures} of {tried} fixes failed")
    return 1 if failures or not results or fixed < 0.95 * len(results) else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
