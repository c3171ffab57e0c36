import sys

import pytest
from run import Run

LARGEST_SHARE = 0.03


@pytest.fixture
def run_without_difference(tmp_path, capsys):
    """A run that drops or overrides much could hide a difference, so that fails too."""

    def run(first_seed, cases, **family):
        short = Run(cases, first_seed, **family)
        differences, tally = short.compare(tmp_path), short.tally
        with capsys.disabled():  # Of a worker's output, only this reaches the terminal.
            print(f"\n{tally}", file=sys.stderr)
        assert differences == []
        assert tally.dropped.total() <= LARGEST_SHARE * tally.generated
        assert tally.overridden.total() <= LARGEST_SHARE * tally.compared
        assert tally.left_out.total() <= LARGEST_SHARE * tally.objects
        return tally

    return run


def test_a_short_run_has_no_difference(run_without_difference):
    tally = run_without_difference(first_seed=1, cases=400)
    assert all(tally.answers[answer] > 0 for answer in ["scores", "only", "preemption", "noPreemption"])


def test_a_short_run_with_devices_has_no_difference(run_without_difference):
    tally = run_without_difference(first_seed=1, cases=250, with_devices=True)
    assert all(tally.answers[answer] > 0 for answer in ["scores", "only", "noPreemption", "error", "freesClaim"])


def test_a_cluster_of_over_a_thousand_nodes_has_no_difference(run_without_difference):
    tally = run_without_difference(first_seed=1, cases=20, is_large=True)
    assert tally.most_nodes > 1024
    assert all(tally.answers[answer] > 0 for answer in ["scores", "preemption"])
