"""Carries out the best action of `berth cost` beside the real Karpenter and scheduler, and prints the saving that came.

Each set of workloads gets a control plane of its own. It needs $KARPENTER and $KARPENTER_CRDS.
Bringing the sets to rest is slow, so the two phases can be run apart:

--hold DIR    brings the sets to rest, writes DIR/SET.kubeconfig and DIR/SET.json, and waits for SIGINT or SIGTERM
--resume DIR  carries out an action on the clusters that another run holds there; run it again for the next
"""

import argparse
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml  # type: ignore[import]
from catalogue import ZONE, Catalogue
from cluster import NODE_CLASS, open_cluster
from control_plane import Object, kubernetes_program
from fleet_state import Rest, items, kubectl_get, wait_for_rest
from kubelets import kubelets

DUMPED = "nodes,pods,deployments,replicasets,daemonsets,nodepools,nodeclaims"


def start_set(stack: contextlib.ExitStack, folder: Path, catalogue: Catalogue, pool: Object, workloads: Path) -> Path:
    """Returns the kubeconfig."""
    template = pool["spec"]["template"]["spec"]
    template["nodeClassRef"] = NODE_CLASS
    zones = next((one["values"] for one in template["requirements"] if one["key"] == ZONE), None)
    if not zones:
        raise SystemExit(f"The NodePool needs a requirement on {ZONE}, which gives the zones.")
    cluster = stack.enter_context(open_cluster(folder / workloads.stem, catalogue, zones))
    stack.enter_context(cluster.karpenter([pool, *json.loads(workloads.read_text())["items"]]))
    stack.enter_context(kubelets(cluster.plane))
    return cluster.kubeconfig


def bring_to_rest(name: str, kubeconfig: Path, catalogue: Catalogue, hold: Path | None) -> None:
    started = time.monotonic()
    rest = wait_for_rest(kubeconfig, catalogue)
    if hold:
        shutil.copy(kubeconfig, hold / f"{name}.kubeconfig")
        (hold / f"{name}.json").write_text(kubectl_get(kubeconfig, DUMPED))
    seconds = time.monotonic() - started
    print(f"{name}: {rest.price_per_hour:.4f} an hour on {rest.nodes} nodes after {seconds:.0f} s; {pending(rest)}")


def pending(rest: Rest) -> str:
    return f"{len(rest.pending)} pods Pending {' '.join(rest.pending[:5])}".strip()


def carry_out(name: str, kubeconfig: Path, berth: Path, types: Path) -> bool:
    """False if a command failed or a pod was left Pending."""
    catalogue = Catalogue(types)
    before = sum(map(catalogue.price_of, items(kubeconfig, "nodes")))
    cost = [str(berth), "cost", "--live", f"--kubeconfig={kubeconfig}", f"--instance-types={types}", "-o", "json"]
    answer = subprocess.run(cost, stdout=subprocess.PIPE, text=True)
    if answer.returncode > 1 or not answer.stdout:
        print(f"{name}: berth cost failed with status {answer.returncode}")
        return False
    report, failures = json.loads(answer.stdout), 0
    actions = [action for action in report["actions"] if action["commands"]][:1]  # Their savings overlap.
    print(f"{name}: {report['pricePerHour']}")
    with tempfile.TemporaryDirectory() as programs:
        Path(programs, "berth").symlink_to(berth.resolve())
        Path(programs, "kubectl").symlink_to(kubernetes_program("kubectl"))
        environment = os.environ | {"KUBECONFIG": str(kubeconfig.resolve()), "PATH": f"{programs}:{os.environ['PATH']}"}
        for action in actions:
            print(f"{name}: {action['title']} ({action['savingPerHour']:.4f} an hour)")
            for command in action["commands"]:
                done = subprocess.run(["bash", "-c", command], env=environment, capture_output=True, text=True)
                if done.returncode:
                    failures += 1
                    print(f"{name}: status {done.returncode} from {command}\n{done.stdout}{done.stderr}")
    promised = sum(action["savingPerHour"] for action in actions)
    rest = wait_for_rest(kubeconfig, catalogue)
    saved = before - rest.price_per_hour
    print(f"{name}: {before:.4f} an hour before, {promised:.4f} promised, {saved:.4f} saved; {pending(rest)}")
    return not failures and not rest.pending


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("berth", type=Path)
    parser.add_argument("types", type=Path, help="a CSV of instance types")
    parser.add_argument("nodepool", type=Path)
    parser.add_argument("sets", type=Path, nargs="+", help="each a List of workloads, in JSON")
    phase = parser.add_mutually_exclusive_group()
    phase.add_argument("--hold", type=Path, metavar="DIR")
    phase.add_argument("--resume", type=Path, metavar="DIR")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    catalogue, names = Catalogue(arguments.types), [path.stem for path in arguments.sets]
    # The clusters stop first, which ends the threads that wait on them.
    with ThreadPoolExecutor(len(names)) as threads, contextlib.ExitStack() as stack:
        if arguments.resume:
            kubeconfigs = {name: arguments.resume / f"{name}.kubeconfig" for name in names}
        else:
            if arguments.hold:
                arguments.hold.mkdir(parents=True, exist_ok=True)
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            pool = yaml.safe_load(arguments.nodepool.read_text())
            kubeconfigs = {path.stem: start_set(stack, folder, catalogue, pool, path) for path in arguments.sets}
            list(threads.map(lambda name: bring_to_rest(name, kubeconfigs[name], catalogue, arguments.hold), names))
        while arguments.hold:
            print(f"Holding the clusters. To stop them: kill {os.getpid()}", flush=True)
            signal.pause()
        done = threads.map(lambda name: carry_out(name, kubeconfigs[name], arguments.berth, arguments.types), names)
        succeeded = all(list(done))
    return 0 if succeeded else 1


if __name__ == "__main__":
    sys.exit(main())
