"""Plays a few scenarios on the real control plane, so that the recorded ones stay repeatable."""

from campaign import compare, record_all, serve_all, served
from stage import open_stage

# In these, rollouts and drains preempt, and no tie or race decides anything.
SEEDS = [189, 270, 404, 693, 768]


def test_plan_and_serve_come_to_rest_where_kube_scheduler_does(tmp_path):
    with open_stage(tmp_path) as stage:
        recorded = record_all(stage, SEEDS, {}, range(1, 25))
        serve_all(stage, recorded)
        recorded = record_all(stage, SEEDS, {one["seed"]: one for one in recorded}, range(1, 25), served)
    for tally in (compare(recorded), compare(recorded, served)):
        assert (tally.differences, tally.dropped) == ({}, {})
        assert tally.agreed > tally.left_out.total()
