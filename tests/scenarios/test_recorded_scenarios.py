"""Replays the committed recordings, which `run_scenarios.py pack` takes by their seeds alone."""

import sys

import pytest
import recordings
from actions import ACTIONS
from campaign import compare
from comparison import judge
from scenario_generator import generate

LARGEST_UNSTABLE_SHARE = 0.12


@pytest.fixture(scope="module")
def recorded():
    return list(recordings.read(recordings.COMMITTED).values())


def test_plan_foretells_every_stable_fact(recorded, capsys):
    tally = compare(recorded)
    with capsys.disabled():  # Of a worker's output, only this reaches the terminal.
        print(f"\n{tally}", file=sys.stderr)
    assert tally.differences == {}
    assert not tally.dropped
    assert tally.left_out.total() <= LARGEST_UNSTABLE_SHARE * tally.facts


def test_the_recordings_are_of_an_unbroken_range_of_seeds(recorded):
    assert [one["seed"] for one in recorded] == list(range(1, len(recorded) + 1))
    assert [one["event"] for one in recorded] == [generate(one["seed"]).event for one in recorded]


def test_the_recordings_have_every_event_and_every_way_of_falling_short(recorded):
    outcomes = [one["outcomes"][0] for one in recorded]
    assert {one["event"]["action"] for one in recorded} == ACTIONS.keys()
    rules = {rule for outcome in outcomes for rule in outcome["refusals"].values()}
    assert rules == {"ResourceQuota", "LimitRange", "PodNodeSelector"}
    assert any(outcome["stuck"] for outcome in outcomes)
    assert any(outcome["blocked"] for outcome in outcomes)


def test_a_forecast_that_lacks_one_pod_is_a_difference(recorded):
    steady = [one for one in recorded if not judge(one, one["outcomes"]).unstable and one["outcomes"][0]["pods"]]
    assert len(steady) > len(recorded) / 3
    for recording in steady:
        outcome = recording["outcomes"][0]
        assert judge(recording, [outcome | {"pods": outcome["pods"][1:]}]).differences
