"""Gangs within one domain, of mixed sizes, and of other projects."""

import itertools
import random

import pytest
from custom import RACK, custom, gpu_node, gpu_pod, racks, with_limits
from dumps import annotate, dumped, plan
from objects import deployment, gang, node, pod, write_config
from replay import ask

GROUP = "scheduling.x-k8s.io/pod-group"


@pytest.fixture
def config(tmp_path):
    return write_config(tmp_path, Coscheduling={})


def confined(size, key="berth.dev/required-topology", on_group=True, quorum=None):
    group, *members = gang("g", quorum or size, size)
    return (
        [annotate(group, {key: RACK}), *members]
        if on_group
        else [group, *(annotate(one, {key: RACK}) for one in members)]
    )


def racks_taken(answer):
    return "".join(sorted({entry["node"][0] for entry in answer["placed"]}))


@pytest.mark.parametrize(
    ("key", "on_group"),
    [
        ("berth.dev/required-topology", True),
        ("berth.dev/required-topology", False),
        ("berth.dev/preferred-topology", True),
        ("kueue.x-k8s.io/podset-required-topology", False),
    ],
)
@pytest.mark.parametrize(("size", "rack"), [(3, "c"), (4, "b"), (5, "a")])
def test_a_gang_takes_the_tightest_rack_that_holds_it(config, key, on_group, size, rack):
    code, answer = plan([*racks(a=[4, 4], b=[2, 2], c=[3]), *confined(size, key, on_group)], *config)
    assert (code, racks_taken(answer)) == (0, rack)


def test_only_a_preference_lets_a_gang_spread(config):
    cluster = racks(a=[2, 2], b=[3])
    assert racks_taken(plan([*cluster, *confined(5, "berth.dev/preferred-topology")], *config)[1]) == "ab"
    _, answer = plan([*cluster, *confined(5)], *config)
    assert (answer["placed"], RACK in answer["pending"][0]["message"]) == ([], True)


def test_members_beyond_the_quorum_stay_in_the_rack(config):
    _, answer = plan([*racks(a=[3], b=[3]), *confined(5, quorum=2)], *config)
    assert (len(answer["placed"]), len(racks_taken(answer))) == (3, 1)


def test_a_required_topology_is_never_ignored():
    assert plan([*racks(a=[8]), *confined(2, on_group=False)])[1]["placed"] == []


@pytest.mark.parametrize("seed", range(25))
def test_a_mixed_gang_starts_exactly_if_some_arrangement_fits(config, seed):
    dice = random.Random(seed)
    sizes = [dice.randint(1, 6) for _ in range(6)]
    cuts = [0, *sorted(dice.sample(range(1, sum(sizes)), 2)), sum(sizes)]
    cpus = [end - start for start, end in itertools.pairwise(cuts)]
    fits = any(
        all(sum(size for size, at in zip(sizes, where, strict=True) if at == i) <= cpu for i, cpu in enumerate(cpus))
        for where in itertools.product(range(3), repeat=len(sizes))
    )
    members = [pod(f"p{i}", str(size), {GROUP: "g"}) for i, size in enumerate(sizes)]
    answer = ask([*racks(a=cpus), gang("g", len(sizes))[0], *members], "plan", *config)
    assert len(answer["placed"]) == (len(sizes) if fits else 0)


def test_volcanos_pod_group_is_read(config):
    members = [annotate(pod(f"p{i}"), {"scheduling.k8s.io/group-name": "g"}) for i in range(5)]

    def placed(**spec):
        group = custom("scheduling.volcano.sh/v1beta1", "PodGroup", "g", **spec)
        return len(plan([node("n1"), group, *members], *config)[1]["placed"])

    assert (placed(minMember=4), placed(minMember=5), placed(minMember=1, networkTopology={"mode": "hard"})) == (
        4,
        0,
        0,
    )


def test_another_projects_pod_group_of_the_same_name_changes_nothing(config):
    others = [
        custom(api, "PodGroup", "g", minMember=1)
        for api in ("scheduling.volcano.sh/v1beta1", "scheduling.run.ai/v2alpha2")
    ]
    assert plan([node("n1"), *gang("g", 5), *others], *config)[1]["placed"] == []


def test_kubernetes_own_pod_group_is_read(config):
    members = [pod(f"p{i}", schedulingGroup={"podGroupName": "g"}) for i in range(5)]

    def placed(flags, count, **spec):
        policy = {"gang": {"minCount": count}}
        group = custom("scheduling.k8s.io/v1beta1", "PodGroup", "g", schedulingPolicy=policy, **spec)
        return len(ask([*racks(a=[2], b=[2]), group, *members], "plan", "--kube-version=1.37", *flags)["placed"])

    in_one_rack = {"schedulingConstraints": {"topology": [{"key": RACK}]}}
    assert (placed(config, 4), placed(config, 5), placed(config, 3, **in_one_rack), placed([], 1)) == (4, 0, 0, 0)


def fragmented():
    """A gang needs two whole nodes, and each of the three has a GPU in use."""
    small = deployment("small", 5)
    with_limits(small["spec"]["template"], {"nvidia.com/gpu": 1})
    members = [gpu_pod(f"g-{i}", 8, labels={GROUP: "g"}) for i in range(2)]
    return [*(gpu_node(name, 8) for name in "abc"), *dumped(small, "abccc"), gang("g", 2)[0], *members]


def test_rebalance_frees_whole_nodes_for_a_gang(tmp_path):
    scorer = {"disabled": [{"name": "*"}], "enabled": [{"name": "GPUFragmentation"}]}
    flags = write_config(tmp_path, {"multiPoint": {"enabled": [{"name": "Coscheduling"}]}, "score": scorer})
    answer = ask(fragmented(), "rebalance", "--fit", "g-0", *flags)
    assert [(move["from"], move["to"]) for move in answer["moves"]] == [("a", "c"), ("b", "c")]


def test_where_pods_would_come_back_it_names_the_nodes_to_empty(config):
    assert "run --empty a,b, and then --undo" in str(ask(fragmented(), "rebalance", "--fit", "g-0", *config))
    assert len(ask(fragmented(), "rebalance", "--empty", "a,b", *config)["moves"]) == 2
