"""berth's model of Karpenter against what the real one decided."""

import pytest
from compare import compare, recorded_cases, write_types
from objects import BERTH

# docs/autoscaling.md has the same reasons.
DEPARTURES = {
    "Karpenter passed limits.nodes": [62, 74, 153, 192],
    "it picked a zone at random": [20, 27, 97],
    "it counted a spread afresh for the next node affinity term": [31, 50],
    "it took a contradiction for an absent label": [95, 200],
    "it left zones with no node out of an anti-affinity": [154, 172],
}


@pytest.fixture(scope="module")
def comparisons(tmp_path_factory):
    types = write_types(tmp_path_factory.mktemp("types") / "types.csv")
    return [compare(BERTH, types, case) for case in recorded_cases()]


def test_each_pod_gets_a_node_from_the_pool_that_karpenter_chose(comparisons):
    differing = {one.seed for one in comparisons if one.ours != one.theirs}
    assert (len(comparisons), differing) == (200, {seed for seeds in DEPARTURES.values() for seed in seeds})


def test_the_same_pods_stay_pending(comparisons):
    filled_in_another_order = {41, 94, 141}
    differing = {one.seed for one in comparisons if one.our_pending != one.their_pending}
    assert differing == filled_in_another_order | {31, 62, 192}


def test_the_first_batch_has_karpenters_price(comparisons):
    priced = [one for one in comparisons if one.their_price > 0]
    assert (len(priced), sum(one.our_price == pytest.approx(one.their_price, rel=1e-3) for one in priced)) == (189, 179)
