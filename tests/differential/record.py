"""Records what one version of kube-scheduler answers to a sample of the generated cases, for the tests to replay."""

import json
import lzma
import sys
import tempfile
from pathlib import Path

from releases import Release
from run import Run

FOLDER = Path(__file__).parent / "recorded"


def runs_of(release):
    """Few cases on each of many clusters, since most of what varies is in the cluster and its profile."""
    yield Run(120, release=release, cases_per_cluster=10)
    if release.minor >= 34:
        yield Run(200 if release.minor >= 36 else 80, release=release, with_devices=True, cases_per_cluster=10)
    if release.minor >= 35:
        yield Run(30, release=Release(release.version, "TaintTolerationComparisonOperators=true"), cases_per_cluster=10)


def main(version):
    played = []
    for run in runs_of(Release(version)):
        run.played = played
        with tempfile.TemporaryDirectory() as folder:
            run.compare(Path(folder))
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{version}.json.xz").write_bytes(lzma.compress(json.dumps(played).encode()))


if __name__ == "__main__":
    main(sys.argv[1])
