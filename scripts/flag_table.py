"""Writes docs/flags.md from what `berth --help` says: flag_table.py [BERTH]"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PREFACE = """# Flags

Every flag, as `--help` gives it. [Commands](commands.md) says more about the common ones. `scripts/flag_table.py`
writes this page.
"""
SERVERS = ["serve", "agent", "webhook"]


def entries_of(berth: str, *command: str) -> list[tuple[str, str]]:
    """The indented entries of a help text, each with its description."""
    text = subprocess.check_output([berth, *command, "--help"], text=True).partition("\nExample")[0]
    entries = re.findall(r"^  (\S+(?: \S+)*)(?: {2,}|\n {3,})(\S.*)", text, re.M)
    return [(re.sub(r" (\.\.\.|REQUIRED|Needs:.*|Excludes:.*)", "", name), meaning) for name, meaning in entries]


def table(berth: str, commands: list[str]) -> str:
    takers: dict[tuple[str, str], list[str]] = {}
    for command in commands:
        for name, meaning in entries_of(berth, command):
            if name.startswith("-") and name != "-h,--help":
                takers.setdefault((name, meaning), []).append(command)
    rows = ["| flag | meaning | commands |", "|---|---|---|"]
    for (name, meaning), some in sorted(takers.items(), key=lambda entry: entry[0][0].split("--")[-1]):
        others = [command for command in commands if command not in some]
        which = f"all but {', '.join(others)}" if len(some) > len(others) + 2 and others else ", ".join(some)
        rows.append("| " + " | ".join(cell.replace("|", "\\|") for cell in [f"`{name}`", meaning, which]) + " |")
    return "\n".join(rows)


def page(berth: str) -> str:
    commands = [name for name, _ in entries_of(berth) if not name.startswith("-") and name != "completion"]
    questions = table(berth, [name for name in commands if name not in SERVERS])
    servers = table(berth, SERVERS)
    return f"{PREFACE}\n## The commands that answer a question\n\n{questions}\n\n## The servers\n\n{servers}\n"


if __name__ == "__main__":
    (ROOT / "docs" / "flags.md").write_text(page(sys.argv[1] if sys.argv[1:] else str(ROOT / "build" / "berth")))
