"""compile_for_macos.py ZIG BUILD: compiles every unit of a configured build again, for macOS on Arm."""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Zig brings back a function that C++17 removed, and has none of Apple's frameworks, which cpp-httplib can do without.
ALLOWANCES = ["-U_LIBCPP_ENABLE_CXX17_REMOVED_UNEXPECTED_FUNCTIONS", "-UCPPHTTPLIB_USE_NON_BLOCKING_GETADDRINFO"]
ALLOWANCES += ["-DCPPHTTPLIB_DISABLE_MACOSX_AUTOMATIC_ROOT_CERTIFICATES"]


def compiles(zig: str, entry: dict[str, str]) -> bool:
    compiler, *words = shlex.split(entry["command"])
    kept = [
        word
        for before, word in zip(["", *words], words, strict=False)
        if "-isystem" in (before, word) or word[:2] in ("-D", "-I")
    ]
    libraries = Path(compiler).parent.parent / "include"
    command = [zig, "c++", "-target", "aarch64-macos", "-std=c++23", "-O0", "-g0", "-fno-sanitize=all", "-w", *kept]
    command += [*ALLOWANCES, "-isystem", str(libraries), "-c", entry["file"], "-o", os.devnull]
    return subprocess.run(command, cwd=entry["directory"]).returncode == 0


def main(zig: str, build: str) -> int:
    entries = json.loads((Path(build) / "compile_commands.json").read_text())
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda entry: compiles(zig, entry), entries))
    print(f"macOS: {sum(results)} of {len(results)} units compile")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
