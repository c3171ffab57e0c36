import json
import random
from collections import Counter

import pytest
from hardware import pinned_container, topology
from kubelet_rule import Kubelet
from objects import berth, node, pod, write_config

GPU, PAGES = "example.com/gpu", "hugepages-2Mi"


def roomy(name):
    """So that only its zones can refuse a pod."""
    made = node(name, "1000")
    made["status"]["allocatable"] |= {GPU: "100", PAGES: "1Gi"}
    return made


def pinned(name, cpu, gpus=0, **spec):
    return pod(name, containers=[pinned_container("main", {"cpu": cpu} | ({GPU: gpus} if gpus else {}))], **spec)


@pytest.fixture
def ask(tmp_path):
    def run(command, *given, flags=(), **arguments):
        config = write_config(tmp_path, NodeResourceTopologyMatch=arguments)
        done = berth(*command.split(), "-f", "-", "-o", "json", *config, *flags, given=given)
        assert done.returncode < 2, done.stderr
        return json.loads(done.stdout)

    return run


def random_report(choose, name):
    def amounts(most):
        capacity = choose.randint(1, most)
        allocatable = choose.choice([capacity, capacity, capacity - 1]) or 1
        return capacity, allocatable, choose.choice([allocatable, choose.randint(0, allocatable)])

    kinds = {key: most for key, most in {"cpu": 12, "memory": 16, PAGES: 8, GPU: 4}.items() if choose.random() < 0.8}
    zones = [
        {key: amounts(most) for key, most in kinds.items() if key != GPU or choose.random() < 0.8}
        for _ in range(choose.randint(1, 4))
    ]
    # Under the other two policies, berth follows the kubelet exactly for up to two zones.
    policies = ["single-numa-node", "restricted", *(["best-effort", "none"] if len(zones) <= 2 else [])]
    return topology(name, zones, choose.choice(policies), choose.choice(["container", "pod"]))


def random_pod(choose, name):
    def container(own, **fields):
        amounts = {"cpu": choose.choice([0.5, 1, 2, 3, 5, 9]), "memory": choose.choice([1, 2, 4, 12])}
        return pinned_container(
            own,
            amounts | {key: choose.randint(int(key == PAGES), 3) for key in [PAGES, GPU] if choose.random() < 0.3},
            **fields,
        )

    initial = [
        container(f"i{i}", **choose.choice([{}, {}, {"restartPolicy": "Always"}]))
        for i in range(choose.choice([0, 0, 1, 2]))
    ]
    main = [container(f"c{i}") for i in range(choose.randint(1, 2))]
    if choose.random() < 0.15:
        main[0]["resources"]["limits"] = main[0]["resources"]["limits"] | {"cpu": "20"}
    return pod(name, containers=main, initContainers=initial)


def test_the_filter_agrees_with_brute_force(ask):
    verdicts = Counter()
    for seed in range(150):
        choose = random.Random(seed)
        reports = {f"n{i}": random_report(choose, f"n{i}") for i in range(40)}
        subject = random_pod(choose, "web")
        for one in ask("explain web", *map(roomy, reports), *reports.values(), subject)["nodes"]:
            assert one["feasible"] == Kubelet(reports[one["name"]]).admit(subject["spec"]), (seed, one)
            verdicts[one["feasible"]] += 1
    assert min(verdicts.values()) > 1500


def test_in_a_burst_a_pod_is_placed_exactly_if_its_kubelet_would_admit_it(ask):
    for seed in range(100):
        choose = random.Random(seed)
        report, pods = random_report(choose, "n"), [random_pod(choose, f"p{i}") for i in range(8)]
        specs, kubelet = {f"default/{one['metadata']['name']}": one["spec"] for one in pods}, Kubelet(report)
        plan = ask("plan", roomy("n"), report, *pods)
        assert all(kubelet.admit(specs[one["pod"]]) for one in plan["placed"]), seed
        assert not any(kubelet.admit(specs[one["pod"]]) for one in plan["pending"]), seed


def test_a_running_pod_counts_once_whether_or_not_the_report_shows_it(ask):
    for free in [2, 8]:
        report = topology("n", [{"cpu": (8, 8, free)}, {"cpu": 8}])
        plan = ask(
            "plan", roomy("n"), report, pinned("old", 6, nodeName="n"), pinned("a", 6), pinned("b", 6), pinned("c", 2)
        )
        assert [one["pod"] for one in plan["placed"]] == ["default/a", "default/c"]


def test_preemption_evicts_only_where_the_room_is_certain(ask):
    urgent = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "urgent"}, "value": 9}
    report = topology("n", 2 * [{"cpu": (8, 8, 2)}])
    old = [pinned(f"old-{i}", 6, nodeName="n") for i in range(2)]
    (placed,) = ask("plan", roomy("n"), report, urgent, *old, pinned("web", 6, priorityClassName="urgent"))["placed"]
    assert len(placed["victims"]) == 2
    hopeless = ask("plan", roomy("n"), report, urgent, *old, pinned("web", 9, priorityClassName="urgent"))
    assert hopeless["placed"] == []


@pytest.mark.parametrize(
    ("strategy", "best"), [("LeastAllocated", "empty"), ("MostAllocated", "full"), ("BalancedAllocation", "even")]
)
def test_scores(ask, strategy, best):
    free = {"empty": (16, 4), "full": (4, 2), "even": (8, 3)}
    reports = [topology(name, [{"cpu": (16, 16, cpu), GPU: (4, 4, gpus)}]) for name, (cpu, gpus) in free.items()]
    reports[1] = topology("full", [{"cpu": (16, 16, 4), GPU: (8, 8, 3)}])
    assert (
        ask("explain web", *map(roomy, free), *reports, pinned("web", 4, 2), scoringStrategy={"type": strategy})["node"]
        == best
    )


def test_fewer_and_closer_zones_score_higher(ask):
    def machine(name, *free):
        report = topology(name, [{"cpu": (8, 8, cpus)} for cpus in free], "best-effort")
        for i, zone in enumerate(report["zones"]):
            zone["costs"] = [{"name": f"node-{j}", "value": 10 + 10 * abs(i - j)} for j in range(len(free))]
        return [roomy(name), report]

    given = [*machine("one", 6, 0, 0), *machine("near", 3, 3, 0), *machine("far", 3, 0, 3), *machine("three", 2, 2, 2)]
    nodes = ask("explain web", *given, pinned("web", 6), scoringStrategy={"type": "LeastNUMANodes"})["nodes"]
    scores = {one["name"]: one["scores"]["NodeResourceTopologyMatch"] for one in nodes}
    assert scores == {"one": 94, "near": 82, "far": 76, "three": 70}


def test_other_exporters_older_fields_and_copies_of_a_node(ask):
    report = topology("n", 2 * [{"cpu": (8, 8, 4)}]) | {
        "attributes": [],
        "topologyPolicies": ["SingleNUMANodePodLevel"],
    }
    report["zones"].append({"name": "socket-0", "type": "Socket", "resources": report["zones"][0]["resources"]})
    assert "1 cannot align pod" in ask("explain web", roomy("n"), report, pinned("web", 6))["message"]
    plan = ask("plan", roomy("n"), report, *(pinned(f"p{i}", 6) for i in range(3)), flags=["--add-node", "n"])
    assert (len(plan["placed"]), len(plan["pending"])) == (2, 1)


def test_without_the_plugin_a_report_has_no_effect_and_berth_says_so():
    done = berth("plan", "-f", "-", given=[roomy("n"), topology("n", 2 * [{"cpu": 4}]), pinned("web", 6)])
    assert (done.returncode, "enables NodeResourceTopologyMatch" in done.stderr) == (0, True)


def with_memory(name, gibibytes, **spec):
    return pod(name, containers=[pinned_container("main", {"cpu": 0.1, "memory": f"{gibibytes}Gi"})], **spec)


def memory_report(*free, policy="restricted", group=None):
    report = topology("n", [{"memory": ("4Gi", "4Gi", f"{amount}Gi")} for amount in free], policy)
    for zone in report["zones"] if group else []:
        zone["attributes"] = [{"name": "memoryGroup", "value": group}]
    return report


@pytest.mark.parametrize("policy", ["restricted", "best-effort", "none"])
def test_a_pod_cannot_span_a_zone_in_which_another_has_memory_alone(ask, policy):
    small = with_memory("small", 1, nodeName="n")
    for report in [memory_report(3, 4, policy=policy), memory_report(4, 4, policy=policy)]:
        (refusal,) = ask("explain large", roomy("n"), report, small, with_memory("large", 5))["nodes"]
        assert "other pods have memory in node-0 alone" in json.dumps(refusal)
    assert ask("explain large", roomy("n"), memory_report(4, 4, policy=policy), with_memory("large", 5))["node"] == "n"


@pytest.mark.parametrize("group", ["node-0,node-1", None])
def test_a_small_pod_joins_a_group_of_zones_only_where_it_need_not_be_aligned(ask, group):
    pods = [with_memory("large", 5, nodeName="n"), with_memory("small", 1)]
    assert ask("plan", roomy("n"), memory_report(0, 3, group=group), *pods)["placed"] == []
    assert ask("plan", roomy("n"), memory_report(0, 3, policy="best-effort", group=group), *pods)["pending"] == []


def test_preemption_dissolves_a_group(ask):
    urgent = with_memory("urgent", 5, priorityClassName="system-node-critical")
    (placed,) = ask("plan", roomy("n"), memory_report(3, 4), with_memory("small", 1, nodeName="n"), urgent)["placed"]
    assert placed["victims"] == ["default/small"]


def test_in_a_file_a_report_has_expired_if_another_is_newer_than_that(ask):
    def dated(name, hour):
        report = topology(name, [{"cpu": 4}])
        times = {"timestamp": f"2026-01-01T{hour}:00:00Z", "expires": f"2026-01-01T{hour}:03:00Z"}
        report["attributes"] += [{"name": key, "value": value} for key, value in times.items()]
        return [roomy(name), report]

    assert ask("plan", *dated("old", 10), pinned("web", 6))["placed"] == []
    answer = ask("explain web", *dated("old", 10), *dated("new", 11), pinned("web", 6))
    assert (answer["node"], "of 1 node has expired" in json.dumps(answer)) == ("old", True)


def test_a_resource_whose_manager_is_off_is_not_aligned(ask):
    assert ask("plan", roomy("n"), topology("n", 2 * [{"cpu": (8, 0, 0)}], "none"), pinned("web", 6))["pending"] == []


def test_the_memory_manager_takes_only_whole_bytes(ask):
    assert "is not whole bytes" in json.dumps(
        ask("explain web", roomy("n"), memory_report(4, 4), with_memory("web", 1.1))
    )
    assert ask("explain web", roomy("n"), topology("n", [{"cpu": 8}]), with_memory("web", 1.1))["node"] == "n"
