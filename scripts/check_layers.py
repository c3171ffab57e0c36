"""Checks that each folder under src/ includes only the layers that src/CMakeLists.txt puts it on."""

import re
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"


def allowed_layers() -> dict[str, set[str]]:
    allowed: dict[str, set[str]] = {}
    for name, below in re.findall(r"^layer\((\w+)(?: ON ([a-z ]+))?", (SOURCE / "CMakeLists.txt").read_text(), re.M):
        allowed[name] = {name}.union(*(allowed[layer] for layer in below.split()))
    return allowed


def main() -> int:
    allowed = allowed_layers()
    faults = [
        f"{path}: {path.relative_to(SOURCE).parts[0]} may not include {included}"
        for path in sorted([*SOURCE.rglob("*.h"), *SOURCE.rglob("*.cc")])
        for included in re.findall(r'^#include "(\w+)/', path.read_text(), re.M)
        if included not in allowed[path.relative_to(SOURCE).parts[0]]
    ]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
