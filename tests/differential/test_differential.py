from control_plane import ROOT
from run import compare


def test_a_short_run_has_no_difference(tmp_path):
    tally, differences = compare(tmp_path, first_seed=1, cases=400, save_to=ROOT / "build" / "differences")
    assert differences == []
    assert all(tally[answer] > 0 for answer in ["scores", "only", "preemption", "noPreemption"])


def test_a_short_run_with_devices_has_no_difference(tmp_path):
    tally, differences = compare(tmp_path, 1, 250, ROOT / "build" / "differences", with_devices=True)
    assert differences == []
    assert all(tally[answer] > 0 for answer in ["scores", "only", "noPreemption", "error", "freesClaim"])
