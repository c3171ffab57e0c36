"""Runs clang-tidy on every file of the build, except those whose inputs it has passed before.

The record of passes is in the user's cache folder. A file's inputs are the checks, clang-tidy's version, the compiler's
command, and the content of the file and of all that it includes.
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
TIDY = ["clang-tidy-19", "--quiet", "-p", str(ROOT / "build")]


@functools.cache
def content_digest(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()


def inputs_digest(entry: dict[str, str], version: bytes) -> str:
    arguments = shlex.split(entry["command"])
    del arguments[arguments.index("-o") : arguments.index("-o") + 2]
    rule = subprocess.run([*arguments, "-M"], cwd=entry["directory"], capture_output=True, text=True).stdout
    included = shlex.split(rule.replace("\\\n", " "))[1:] or [entry["file"]]
    checks = [str(path) for folder in Path(entry["file"]).parents if (path := folder / ".clang-tidy").exists()]
    digest = hashlib.sha256(version + entry["command"].replace(str(ROOT), "").encode())
    for name in checks + included:
        digest.update(content_digest(name))
    return digest.hexdigest()


def passes(entry: dict[str, str], version: bytes) -> bool:
    record = PASSED / inputs_digest(entry, version)
    if record.exists():
        return True
    done = subprocess.run([*TIDY, entry["file"]], capture_output=True, text=True)
    if done.returncode == 0:
        record.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    version = subprocess.run([TIDY[0], "--version"], capture_output=True, check=True).stdout
    entries = json.loads((ROOT / "build" / "compile_commands.json").read_text())
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda entry: passes(entry, version), entries))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
