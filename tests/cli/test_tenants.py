"""DynamicWeight and Coscheduling."""

import json
from collections import Counter

import pytest
from objects import HOST, apart, berth, deployment, gang, inside, node, pod, quota, write_config
from replay import after_fix, ask


@pytest.fixture
def flags(tmp_path):
    return write_config(tmp_path, DynamicWeight={}, Coscheduling={})


def pods(tenant, count, cpu="1", prefix="p", **spec):
    return [inside(tenant, pod(f"{prefix}{i}", cpu, **spec)) for i in range(count)]


def by_tenant(entries):
    return Counter(entry["pod"].split("/")[0] for entry in entries)


def victims(plan):
    return Counter(victim.split("/")[0] for entry in plan["placed"] for victim in entry.get("victims", []))


def test_tenants_are_served_in_proportion_to_their_tiers_and_priority_comes_first(tmp_path):
    flags = write_config(tmp_path, DynamicWeight={"alpha": 0, "gamma": 0, "tiers": {"bronze": 0.5}})
    gold = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a", "labels": {"berth.dev/tier": "gold"}}}
    given = [node("n1", "200"), gold, quota("a"), quota("b"), quota("c", tier="bronze")]
    given += [*pods("c", 35), *pods("b", 35), *pods("a", 35), *pods("c", 2, prefix="urgent", priority=5)]
    placed = ask(given, "plan", *flags)["placed"]
    assert by_tenant(placed[:2]) == {"c": 2}
    assert by_tenant(placed[2:62]) == {"a": 30, "b": 20, "c": 10}


def test_explain_writes_out_the_weight_and_the_conflict(flags):
    given = [node("n1", "10"), quota("a", 2, 8, "gold"), *pods("a", 2, "2", "old", nodeName="n1"), *pods("a", 9)]
    assert not any("conflict" in note for note in ask(given, "explain", "a/p0", *flags)["notes"])
    assert ask([*given, quota("b", 4), *pods("b", 3)], "explain", "a/p0", *flags)["notes"] == [
        "Tenant a has 4 cpu (min 2, max 8); this pod would borrow.",
        "Its weight is 2.6, from a usage of 0.40, the tier gold at 1.5, and 0.50 of its quota remaining.",
        "Tenants are in conflict: they ask for 7 cpu, and 6 is free. "
        "Each round halves the weights of those above their min.",
    ]


def test_conflict_cuts_a_borrowers_weight_to_the_floor_and_no_further(tmp_path):
    def first_turns(cpu):
        flags = write_config(tmp_path, DynamicWeight={"alpha": 0, "gamma": 0, "weightFloor": 0.125})
        given = [node("n1", cpu), quota("a", 0), quota("b", 50), *pods("a", 50), *pods("b", 50)]
        return by_tenant(ask(given, "plan", *flags)["placed"][:48])["a"]

    assert first_turns("100") == 24
    assert 5 <= first_turns("90") <= 8


@pytest.mark.parametrize("point", ["multiPoint", "queueSort"])
def test_max_is_a_cap_wherever_the_plugin_is_listed(tmp_path, point):
    listed = {"enabled": [{"name": "DynamicWeight"}]} | ({"disabled": [{"name": "*"}]} if point == "queueSort" else {})
    given = [node("n1", "9"), quota("a", 1, 3), *pods("a", 4), *pods("free", 4)]
    plan = ask(given, "plan", *write_config(tmp_path, {point: listed}))
    assert by_tenant(plan["placed"]) == {"a": 3, "free": 4}
    assert "past its ElasticQuota's max for cpu" in plan["pending"][0]["message"]
    assert ask(given, "plan")["pending"] == []
    assert "without a --config that enables DynamicWeight" in berth("plan", "-f", "-", given=given).stderr


def test_every_quota_of_a_namespace_holds(flags):
    def named(name, **spec):
        return quota("a") | {"metadata": {"name": name, "namespace": "a"}, "spec": spec}

    quotas = [
        named("a", min={"memory": "1Gi"}, max={"cpu": "4"}),
        named("b", min={"cpu": "3"}),
        named("c", max={"cpu": "2"}),
    ]
    given = [node("n1", "16"), *quotas, *pods("a", 5)]
    assert len(ask(given, "plan", *flags)["placed"]) == 2
    assert "cpu (min 2, max 2)" in ask(given, "explain", "a/p0", *flags)["notes"][0]


def test_a_tenant_at_its_max_preempts_its_own_lesser_pod(flags):
    given = [node("n1", "9"), quota("a", 0, 2), *pods("a", 2, prefix="old", nodeName="n1"), *pods("a", 1, priority=5)]
    assert victims(ask(given, "plan", *flags)) == {"a": 1}


@pytest.mark.parametrize("priority", [-5, 0, 5])
def test_borrowed_room_is_taken_back_up_to_the_min_whatever_the_borrowers_priority(flags, priority):
    held = [*pods("b", 5, prefix="old", nodeName="n1", priority=priority), *pods("c", 2, nodeName="n1", priority=-9)]
    given = [
        node("n1", "8"),
        quota("a", 3),
        quota("b", 2),
        quota("c", 3),
        *held,
        *pods("free", 1, nodeName="n1", priority=9),
    ]
    plan = ask([*given, *pods("a", 6), *pods("b", 3, priority=priority)], "plan", *flags)
    assert (by_tenant(plan["placed"]), victims(plan)) == ({"a": 3}, {"b": 3})


def test_a_small_borrowed_pod_does_not_shield_a_large_one(flags):
    held = [*pods("b", 1, "100m", "small", nodeName="n1", priority=-1), *pods("b", 1, "4", "large", nodeName="n1")]
    given = [node("n1", "4100m"), quota("a", 4), quota("b", "100m"), *held, *pods("a", 1, "4")]
    assert ask(given, "plan", *flags)["placed"][0]["victims"] == ["b/large0"]


def test_no_more_is_taken_back_than_was_borrowed_if_that_will_do(flags):
    held = [*pods("b", 1, "3", "large", nodeName="n1"), *pods("b", 1, "1", "small", nodeName="n1", priority=5)]
    given = [node("n1"), quota("a", 1), quota("b", 3), *held, *pods("a", 1)]
    assert ask(given, "plan", *flags)["placed"][0]["victims"] == ["b/small0"]


def test_tiers_still_count_when_all_tenants_borrow(tmp_path):
    flags = write_config(tmp_path, DynamicWeight={"alpha": 0, "gamma": 0})
    given = [node("n1", "100"), quota("a", 0, tier="gold"), quota("b", 0), *pods("a", 100), *pods("b", 100)]
    assert 59 <= by_tenant(ask(given, "plan", *flags)["placed"])["a"] <= 61
    assert "they ask for 200 cpu, and 100 is free" in ask(given, "explain", "a/p0", *flags)["notes"][2]


def test_a_kind_in_the_wrong_case_is_not_passed_over(flags):
    done = berth("plan", "-f", "-", *flags, given=[node("n1"), quota("a", 1) | {"kind": "Elasticquota"}])
    assert (done.returncode, 'did you mean "ElasticQuota"?' in done.stderr) == (2, True)


def sized(tenant, name, cpu, priority):
    return inside(tenant, pod(name, cpu, priority=priority))


@pytest.mark.parametrize(
    "given",
    [
        [
            node("n1", "1"),
            node("n2", "1"),
            quota("a", 1),
            quota("b", 0),
            sized("a", "p", "1", 0),
            sized("b", "p", "1", 100),
            sized("free", "p", "1", 50),
        ],
        [
            node("n1", "2"),
            quota("a", 1),
            quota("b", 0),
            sized("a", "low", "1", 0),
            sized("a", "high", "2", 50),
            sized("b", "p", "2", 100),
        ],
        [node("n1", "2"), quota("a", 1), quota("b", 1)]
        + [sized(tenant, f"p{cpu}", cpu, int(cpu)) for tenant in "ab" for cpu in "12"],
    ],
    ids=["by way of a namespace without a quota", "by way of its own tenant", "between two tenants"],
)
def test_priority_and_quotas_do_not_evict_in_a_circle(flags, given):
    plan = ask(given, "plan", *flags)
    assert by_tenant(plan["placed"])["a"] == 1
    assert not any("preempted again" in one["message"] for one in plan["pending"])


def test_a_gang_is_no_way_past_other_tenants(flags):
    flood = [inside("a", item) for item in gang("g", 2, 10)]
    plan = ask([node("n1", "10"), quota("a"), quota("b"), *flood, *pods("b", 10)], "plan", *flags)
    assert by_tenant(plan["placed"])["b"] >= 4


def test_profiles_must_share_the_queue(tmp_path, flags):
    configuration = json.loads((tmp_path / "config.json").read_text())
    configuration["profiles"] = [configuration["profiles"][0] | {"schedulerName": "a"}, {"schedulerName": "b"}]
    (tmp_path / "config.json").write_text(json.dumps(configuration))
    done = berth("plan", "-f", "-", *flags, given=[node("n1")])
    assert (done.returncode, "all profiles share one queue" in done.stderr) == (2, True)


def names(entries):
    return sorted(entry["pod"].split("/")[1] for entry in entries)


def test_a_gang_that_cannot_fit_holds_nothing(flags):
    given = [node("n1"), *gang("big", 5), *gang("small", 2, 5)]
    plan = ask(given, "plan", *flags)
    assert names(plan["placed"]) == [f"small-{i}" for i in range(4)]
    assert plan["pending"][0]["message"].startswith(
        "PodGroup default/big needs 5 pods at once, and there is room for 0"
    )
    assert names(ask(given, "plan")["placed"]) == [f"big-{i}" for i in range(4)]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (gang("g", 3, 2), "needs 3 pods at once, and has 2"),
        (gang("g", 2)[1:], "PodGroup default/g does not exist"),
        ([gang("g", 1)[0] | {"spec": {"minResources": {"cpu": "5"}}}, gang("g", 1)[1]], "5 cpu by its minResources"),
        ([*gang("g", 2, 1), gang("g", 2, schedulerName="other")[2]], "only 1 can be tried"),
        ([quota("default", 0, 2), *gang("g", 3)], "max for cpu"),
    ],
)
def test_a_gang_waits_and_says_why(flags, given, message):
    plan = ask([node("n1"), *given], "plan", *flags)
    assert (plan["placed"], message in plan["pending"][0]["message"]) == ([], True), plan


def test_running_members_count_and_one_member_may_need_another(flags):
    group, first, second, third = gang("g", 3)
    first["spec"]["nodeName"] = "n1"
    second["spec"]["affinity"] = {"podAffinity": apart("leader", HOST)["podAntiAffinity"]}
    third["metadata"]["labels"] = third["metadata"]["labels"] | {"app": "leader"}
    assert names(ask([node("n1"), group, first, second, third], "plan", *flags)["placed"]) == ["g-1", "g-2"]


def test_a_gang_preempts_only_if_all_of_it_then_fits(flags):
    cluster = [node("n1", "2"), node("n2", "2"), pod("a", "2", nodeName="n1"), pod("b", "1", nodeName="n2")]
    plan = ask([*cluster, *gang("g", 3, priority=5)], "plan", *flags)
    assert (len(plan["placed"]), plan["pending"]) == (3, [])
    assert ask([*cluster, *gang("g", 5, priority=5)], "plan", *flags)["summary"]["victims"] == 0
    assert (
        "would start by preempting" in ask([*cluster, *gang("g", 3, priority=5)], "explain", "g-0", *flags)["notes"][0]
    )


def placed_gang(name, quorum, node_names, cpu="4", **spec):
    group, *members = gang(name, quorum, len(node_names), cpu, **spec)
    for member, where in zip(members, node_names, strict=True):
        member["spec"]["nodeName"] = where
    return [group, *members]


def victims_of_urgent(given, flags, cpu="4"):
    placed = ask([*given, pod("urgent", cpu, priority=5)], "plan", *flags)["placed"]
    return sorted(victim.split("/")[1] for entry in placed for victim in entry["victims"])


def test_preemption_takes_ordinary_pods_before_a_gang(flags):
    nodes = [node(f"n{i}") for i in range(3)]
    plain = [pod(f"plain-{i}", nodeName="n2") for i in range(4)]
    assert victims_of_urgent([*nodes, *placed_gang("g", 2, ["n0", "n1"]), *plain], flags) == [
        f"plain-{i}" for i in range(4)
    ]
    beside = [node("n0"), *placed_gang("g", 2, ["n0", "n0"], "1"), pod("plain", "2", nodeName="n0")]
    assert victims_of_urgent([beside[0], beside[-1], *beside[1:-1]], flags, "2") == ["plain"]


def test_a_gang_that_must_go_goes_whole_and_the_smallest_is_chosen(flags):
    given = [*(node(f"n{i}") for i in range(5)), *placed_gang("large", 3, ["n0", "n1", "n2"])]
    given += placed_gang("small", 2, ["n3", "n4"])
    assert victims_of_urgent(given, flags) == ["small-0", "small-1"]
    assert len(victims_of_urgent(given, [])) == 1
    assert "and other nodes" in berth("plan", "-f", "-", *flags, given=[*given, pod("urgent", "4", priority=5)]).stdout


def test_a_gang_can_lose_the_members_beyond_its_minimum(flags):
    given = [*(node(f"n{i}") for i in range(3)), *placed_gang("g", 2, ["n0", "n1", "n2"])]
    assert len(victims_of_urgent(given, flags)) == 1


def test_a_gang_with_a_member_that_may_not_be_preempted_is_left_alone(flags):
    given = [node("n0"), node("n1"), *placed_gang("g", 2, ["n0", "n1"])]
    given[-1]["spec"]["priority"] = 9
    assert victims_of_urgent(given, flags) == []


def test_a_gang_that_is_borrowed_in_part_is_taken_back_whole(flags):
    borrower = [inside("b", item) for item in placed_gang("g", 4, ["n0", "n0", "n1", "n1"], "2")]
    given = [node("n0"), node("n1"), quota("a", 2), quota("b", 6), *borrower, *pods("a", 1, "2")]
    assert victims(ask(given, "plan", *flags)) == {"b": 4}


def test_min_resources_may_be_had_by_preemption(flags):
    group, *members = gang("g", 3, priority=5)
    group["spec"]["minResources"] = {"cpu": "3"}
    assert len(ask([node("n1"), pod("old", "4", nodeName="n1"), group, *members], "plan", *flags)["placed"]) == 3


def test_capacity_is_none_until_the_whole_gang_fits(flags):
    """Where it does, its own three pods take their room first."""
    assert [ask([node("n1", cpu), *gang("g", 3)], "capacity", "g-0", *flags)["fits"] for cpu in "248"] == [0, 1, 5]


def test_explain_blames_the_gang_and_finds_the_nodes_that_it_takes(flags):
    given = [node("n1"), *gang("g", 10)]
    answer = ask(given, "explain", "g-0", *flags)
    assert (answer["node"], answer["nodes"][0]["reasons"][0]["plugin"]) == (None, "Coscheduling")
    (fix,) = answer["fixes"]
    assert fix["summary"] == "Add 2 nodes like n1"
    assert ask(after_fix(given, fix), "plan", *flags)["pending"] == []


def test_a_lost_nodes_gang_comes_back_whole_or_not_at_all(flags):
    workers = deployment("g", 3)
    workers["spec"]["template"]["metadata"]["labels"]["scheduling.x-k8s.io/pod-group"] = "g"
    workers["spec"]["template"]["spec"]["affinity"] = {"podAffinity": apart("g")["podAntiAffinity"]}
    for spare, stranded in [("4", 0), ("2", 3)]:
        outages = ask([node("n1", "32"), node("n2", spare), gang("g", 3)[0], workers], "survive", *flags)["outages"]
        assert outages[0]["workloads"][0]["notRescheduled"] == stranded
