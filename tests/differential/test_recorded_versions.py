import json
import lzma

import pytest
from record import FOLDER
from releases import VERSIONS, Release
from tally import Tally
from verdicts import Judge


def differences(recorded_version, version, folder, tally):
    for played in json.loads(lzma.decompress((FOLDER / f"{recorded_version}.json.xz").read_bytes())):
        judge = Judge(folder, Release(version, played["gates"]), played["cluster"], played["config"], tally)
        for case in played["cases"]:
            tally.answers[list(case["answer"])[-1]] += 1
            expected, got = judge.compare(case["pod"], case["claims"], case["answer"])
            if got != expected:
                yield expected, got


@pytest.mark.parametrize("version", VERSIONS)
def test_berth_answers_as_that_kube_scheduler_did(version, tmp_path):
    tally = Tally()
    assert list(differences(version, version, tmp_path, tally)) == []
    assert all(tally.answers[answer] > 0 for answer in ["scores", "only", "preemption", "noPreemption"])
    assert tally.allocations > 0 or Release(version).minor < 34
    assert tally.overridden.total() <= 0.03 * tally.compared


@pytest.mark.parametrize(("recorded", "other"), [("1.32.3", "1.33.4"), ("1.33.4", "1.34.3"), ("1.35.6", "1.36.3")])
def test_a_recording_tells_one_version_from_the_next(recorded, other, tmp_path):
    assert next(differences(recorded, other, tmp_path, Tally()), None)
