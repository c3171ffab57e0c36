"""Runs clang-tidy on every unit of the dev build, except those whose inputs it has passed before.

The record of passes is in the user's cache folder. A unit's inputs are the checks, clang-tidy's version, the compiler's
command, and the content of the unit and of all that it includes.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "berth" / "tidy"
BUILD = ROOT / "build" / "dev"


@functools.cache
def content_digest(path: str) -> bytes:
    # A unit names its files by their full paths.
    return hashlib.sha256(Path(path).read_bytes().replace(bytes(ROOT), b"")).digest()


def inputs_digest(entry: dict[str, str], version: bytes) -> str:
    arguments = shlex.split(entry["command"])
    del arguments[arguments.index("-o") : arguments.index("-o") + 2]
    rule = subprocess.run([*arguments, "-M"], cwd=entry["directory"], capture_output=True, text=True).stdout
    included = shlex.split(rule.replace("\\\n", " "))[1:] or [entry["file"]]
    digest = hashlib.sha256(version + entry["command"].replace(str(ROOT), "").encode())
    for name in [str(ROOT / ".clang-tidy"), *included]:
        digest.update(content_digest(name))
    return digest.hexdigest()


def passes(tidy: str, entry: dict[str, str], version: bytes) -> bool:
    record = PASSED / inputs_digest(entry, version)
    if record.exists():
        return True
    done = subprocess.run([tidy, "--quiet", "-p", BUILD, entry["file"]], capture_output=True, text=True)
    if done.returncode == 0:
        record.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    tidy = subprocess.check_output([ROOT / "scripts" / "find-clang-tidy"], text=True).strip()
    version = subprocess.run([tidy, "--version"], capture_output=True, check=True).stdout
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda entry: passes(tidy, entry, version), entries))
    print(f"clang-tidy: {sum(results)} of {len(results)} units are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
