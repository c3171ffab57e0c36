"""A scenario's dump, its event, and the outcome of each real run. One file holds one recording or many."""

import json
import lzma
from pathlib import Path

COMMITTED = Path(__file__).with_name("recorded.json.xz")


def read(path):
    """By seed, from a file or from a folder of them."""
    files = sorted(path.glob("*.json.xz")) if path.is_dir() else [path]
    found = [one for file in files for one in json.loads(lzma.decompress(file.read_bytes()))]
    return {one["seed"]: one for one in sorted(found, key=lambda one: one["seed"])}


def write(path, recordings, preset=9):
    """A reader never finds the file half written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_bytes(lzma.compress(json.dumps(recordings, separators=(",", ":")).encode(), preset=preset))
    partial.replace(path)


def save(folder, recording):
    write(folder / f"{recording['seed']}.json.xz", [recording], preset=0)
