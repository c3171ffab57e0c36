"""Holds the includes under src/ to the layers of src/CMakeLists.txt, and keeps what plugins know out of the core."""

import re
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"
CORE = {"base", "api", "state", "framework", "scheduler", "config"}
# HAMi's annotation, which is decoded with the pod and has nothing to do with the NUMA plugin.
FOREIGN_KEY = "nvidia.com/numa-bind"
PLUGINS_OWN_WORDS = re.compile(r"tenant|elastic ?quota|numa|load ?sample|node ?load|\bgrades?\b|image ?trust", re.I)


def allowed_layers() -> dict[str, set[str]]:
    allowed: dict[str, set[str]] = {}
    listing = (SOURCE / "CMakeLists.txt").read_text()
    for name, below in re.findall(r"^layer\(([\w/]+)(?: ON ([a-z/ ]+))?", listing, re.M):
        allowed[name] = {name}.union(*(allowed[layer] for layer in below.split()))
    return allowed


def opt_in_folders() -> set[str]:
    """Nothing outside these may include them, so that each can be deleted together with its registry line."""
    files = (SOURCE / "plugins").glob("*/*.cc")
    return {f"plugins/{path.parent.name}/" for path in files if "Origin::opt_in" in path.read_text()}


def faults_in(path: Path, allowed: dict[str, set[str]], opt_in: set[str]) -> list[str]:
    def layer_of(name: str) -> str:
        return next((layer for layer in allowed if name.startswith(layer + "/")), name)

    name, text = str(path.relative_to(SOURCE)), path.read_text()
    layer = layer_of(name)
    faults = []
    for included in re.findall(r'^#include "(.+/.+)"', text, re.M):
        if layer_of(included) not in allowed[layer]:
            faults.append(f"{layer} may not include {included}")
        if any(included.startswith(folder) and not name.startswith(folder) for folder in opt_in):
            faults.append(f"{included} belongs to an opt-in plugin")
    if layer in CORE:
        faults += [
            f'the core may not speak of "{word}"' for word in PLUGINS_OWN_WORDS.findall(text.replace(FOREIGN_KEY, ""))
        ]
    return [f"{path}: {fault}" for fault in faults]


def main() -> int:
    allowed, opt_in = allowed_layers(), opt_in_folders()
    paths = sorted([*SOURCE.rglob("*.h"), *SOURCE.rglob("*.cc")])
    faults = [fault for path in paths for fault in faults_in(path, allowed, opt_in)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
