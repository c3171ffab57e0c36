"""berth cost, plan's bill, and requests as a Kustomize component."""

import json
import random
import shlex
import subprocess
from collections import Counter

import pytest
import yaml
from control_plane import ROOT, kubernetes_program
from dumps import annotate, changed, dumped
from objects import (
    ZONE,
    apart,
    berth,
    budget,
    claim,
    deployment,
    inside,
    local_volume,
    node,
    own_file,
    pod,
    spread,
    storage_class,
    taint,
)
from pools import CAPACITY_TYPE, POOL, TYPE, node_pool, priced_node, requirement
from usage import usage

ARCH = "kubernetes.io/arch"
# The price for an hour, CPUs and GiB. The larger a type is, the dearer is its CPU.
TYPES = {"small": (0.1, 2, 8), "medium": (0.22, 4, 16), "large": (0.5, 8, 32), "arm": (0.07, 2, 8)}


def machine(name, kind="small", **fields):
    return priced_node(name, kind, pool=None, **fields)


def unlisted(name):
    return machine(name, "medium", labels={TYPE: "unlisted"})


def amd64_pool(*requirements, name="default", after="0s", **spec):
    return node_pool(name, requirement(ARCH, "amd64"), *requirements, disruption={"consolidateAfter": after}, **spec)


def node_group(least=1):
    """Three medium nodes of the cluster autoscaler, and its status."""
    health = {"minSize": least, "maxSize": 5, "cloudProviderTarget": 3, "nodeCounts": {"registered": {"total": 3}}}
    status = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "cluster-autoscaler-status", "namespace": "kube-system"},
        "data": {"status": yaml.safe_dump({"nodeGroups": [{"name": "group", "health": health}]})},
    }
    return [status, *(machine(f"n{i}", "medium", labels={"eks.amazonaws.com/nodegroup": "group"}) for i in (1, 2, 3))]


def web(node_names, cpu="1", name="web", **spec):
    return dumped(deployment(name, len(node_names), cpu, **spec), node_names)


def uneven_prices(folder, types=TYPES):
    rows = [
        f"{name},{price},{0.4 * price:.3f},{'arm64' if name == 'arm' else 'amd64'},{cpus},{memory}Gi,110"
        for name, (price, cpus, memory) in types.items()
    ]
    (folder / "types.csv").write_text("\n".join(["name,pricePerHour,spotPricePerHour,arch,cpu,memory,pods", *rows]))
    return ["--instance-types", folder / "types.csv"]


@pytest.fixture
def cost(tmp_path):
    def run(given, *flags, code=0, types=TYPES):
        done = berth("cost", "-f", "-", "-o", "json", *uneven_prices(tmp_path, types), *flags, given=given)
        assert done.returncode == code, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def text(tmp_path):
    return lambda given, *flags: berth("cost", "-f", "-", *uneven_prices(tmp_path), *flags, given=given).stdout


def savings(answer, among="actions"):
    return {one["kind"]: one["savingPerHour"] for one in answer[among]}


def commands(answer, kind):
    return [shlex.split(line) for one in answer["actions"] if one["kind"] == kind for line in one["commands"]]


ONLY_LARGE = requirement(TYPE, "large")
FIXED = [machine("n1", "medium"), machine("n2", "medium", zone="b"), machine("n3", "large"), *web(["n1", "n2", "n3"])]
TWO_LARGE = [priced_node("n1", "large"), priced_node("n2", "large"), *web(["n1", "n2"])]
FULL_LARGE = [amd64_pool(), priced_node("n1", "large"), *web(["n1"] * 6)]


def test_the_bill_is_shared_out_by_pool_and_namespace(cost):
    def part(namespace, where, cpus):
        requests = {"cpu": str(cpus), "memory": f"{4 * cpus}Gi"}
        return inside(namespace, changed(pod(f"on-{where}", nodeName=where), resources={"requests": requests}))

    given = [amd64_pool(), priced_node("n1", "large"), machine("n2"), part("a", "n1", 2), part("b", "n1", 4)]
    bill = cost([*given, part("a", "n2", 1)])["bill"]
    assert (bill["nodes"], bill["perMonth"], bill["idle"]["perMonth"]) == (2, 438, 91.25 + 36.5)
    assert {one["pool"]: one["perMonth"] for one in bill["pools"]} == {"": 73, "default": 365}
    assert {one["namespace"]: one["perMonth"] for one in bill["namespaces"]} == {"a": 91.25 + 36.5, "b": 182.5}


def test_a_node_with_no_price_is_named(cost):
    given = [machine("n1"), unlisted("n2"), *web(["n1", "n2", "n2", "n2", "n2"])]
    bill = cost(given, code=1)["bill"]
    assert (bill["perMonth"], bill["unpriced"]) == (73, ["n2"])
    cost(given, "--ignore-kind", "Node")


@pytest.mark.parametrize("given", [FIXED, FULL_LARGE, [*node_group(), *web(["n1", "n2"])]])
def test_without_prices_nothing_is_in_dollars(given):
    table, answer = (berth("cost", "-f", "-", "-o", form, given=given).stdout for form in ("table", "json"))
    assert ("CPUs" in table, "$" in table, "perMonth" in answer) == (True, False, False)
    assert json.loads(answer)["pricePerHour"] is None


DAEMONS = deployment("logs", 1) | {"kind": "DaemonSet"}
del DAEMONS["spec"]["replicas"]
ON_TAINTED = deployment("own", 1, nodeSelector={POOL: "own"}, tolerations=[{"operator": "Exists"}])
DISK = [storage_class("local"), local_volume("disk", "n1", "1Gi"), claim("data", "local", "1Gi")]
DISK[-1]["spec"]["volumeName"] = "disk"
ON_DISK = web(["n1"], volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
FLEETS = {
    "fixed": (FIXED, {"medium": 1}),
    "retyped": (FULL_LARGE, {"small": 3}),
    "workloads-alone": ([deployment("web", 6)], {"small": 3}),
    "node-group": ([*node_group(), *web(["n1", "n2", "n3"] * 2)], {"medium": 2}),
    "node-group-at-its-least": ([*node_group(least=3), *web(["n1"])], {"medium": 3}),
    "anti-affinity": ([amd64_pool(), deployment("web", 3, "100m", affinity=apart("web"))], {"small": 3}),
    "daemon-set": ([amd64_pool(), DAEMONS, deployment("web", 6)], {"medium": 2}),
    "taint": (
        [amd64_pool(), amd64_pool(name="own", taints=[taint("a=b")]), deployment("web", 1), ON_TAINTED],
        {"small": 2},
    ),
    "volume": ([machine("n1", "large"), machine("n2"), *DISK, *ON_DISK], {"large": 1}),
    "static": ([amd64_pool(ONLY_LARGE, replicas=2), *TWO_LARGE], {"large": 2}),
}


@pytest.mark.parametrize(("given", "types"), FLEETS.values(), ids=FLEETS)
def test_the_cheapest_fleet(cost, given, types):
    answer = cost(given)
    assert Counter(one["instanceType"] for one in answer["fleet"]) == types
    price = answer["pricePerHour"]
    assert (
        0
        < price["lowerBound"]
        <= price["cheapest"]
        == pytest.approx(sum(TYPES[one][0] * n for one, n in types.items()))
    )


def test_a_zone_spread_is_not_met_by_giving_up_a_zone(cost):
    rule = {"topologySpreadConstraints": [spread("web")]}
    answer = cost([machine("n1"), machine("n2", zone="b"), *web(["n1", "n2"] * 2, "500m", **rule)])
    assert ({one["zone"]: len(one["pods"]) for one in answer["fleet"]}, answer["actions"]) == ({"a": 2, "b": 2}, [])


def test_pods_past_a_pools_limit_are_left_out(cost):
    answer = cost([amd64_pool(limits={"cpu": "4"}), deployment("web", 6)], code=1)
    assert (len(answer["pending"]), answer["pricePerHour"]["cheapest"]) == (2, 0.2)


def test_a_pool_file_gives_types_and_prices(tmp_path):
    pools = [
        {"name": name, "allocatable": {"cpu": str(cpus), "memory": "8Gi"}, "pricePerHour": price}
        for name, (price, cpus, _) in TYPES.items()
    ]
    flags = ["--node-pools", own_file(tmp_path, "NodePools", pools=pools[:3]), "-o", "json"]
    answer = json.loads(berth("cost", "-f", "-", *flags, given=[deployment("web", 6)]).stdout)
    assert [one["pool"] for one in answer["fleet"]] == ["small"] * 3


@pytest.mark.parametrize("command", [["cost"], ["explain", "node/a1"]])
def test_a_pool_files_prices_are_not_taken_for_dollars(command):
    folder = ROOT / "examples" / "sizing"
    told = berth(*command, "-f", folder / "cluster.yaml", "--node-pools", folder / "pools.yaml").stdout
    assert (" a month" in told, "$" in told) == (True, False)


def test_the_bill_says_which_pods_it_leaves_out(text):
    assert "That leaves out 2 pods with no node yet." in text([*FIXED, deployment("new", 2)])


def partitions(items):
    if not items:
        yield []
        return
    for rest in partitions(items[1:]):
        yield [items[:1], *rest]
        yield from ([*rest[:i], [items[0], *rest[i]], *rest[i + 1 :]] for i in range(len(rest)))


@pytest.mark.parametrize("seed", range(30))
def test_the_bound_and_the_fleet_enclose_the_optimum(cost, seed):
    pick = random.Random(seed)
    types = {f"t{i}": (pick.randint(5, 60) / 100, pick.choice([2, 4, 8]), pick.choice([4, 8, 16])) for i in range(3)}
    types["big"] = (0.9, 8, 16)
    given, pods = [amd64_pool()], {}
    for name in "xyz":
        replicas, cpus, memory, is_alone = (
            pick.randint(1, 2),
            pick.randint(1, 4),
            pick.randint(1, 7),
            pick.random() < 0.3,
        )
        workload = deployment(name, replicas, affinity=apart(name) if is_alone else {})
        given.append(changed(workload, resources={"requests": {"cpu": str(cpus), "memory": f"{memory}Gi"}}))
        pods |= {f"default/{name}-{i}": (cpus, memory, is_alone and name) for i in range(replicas)}

    def holds(kind, names):
        cpus, memory, loners = zip(*(pods[name] for name in names), strict=True)
        is_apart = all(loners.count(one) == 1 for one in loners if one)
        return is_apart and sum(cpus) <= types[kind][1] and sum(memory) <= types[kind][2]

    optimum = min(
        sum(min((types[kind][0] for kind in types if holds(kind, names)), default=99) for names in partition)
        for partition in partitions(list(pods))
    )
    answer = cost(given, types=types)
    assert sorted(name for one in answer["fleet"] for name in one["pods"]) == sorted(pods)
    assert all(holds(one["instanceType"], one["pods"]) for one in answer["fleet"])
    assert answer["pricePerHour"]["lowerBound"] > 0  # berth drops a bound that its own fleet beats.
    assert answer["pricePerHour"]["lowerBound"] - 1e-9 <= optimum <= answer["pricePerHour"]["cheapest"] + 1e-9


@pytest.mark.parametrize(
    "lasting",
    [unlisted("n0"), machine("n0", "medium", labels={"node-role.kubernetes.io/control-plane": ""})],
)
def test_no_action_goes_below_the_bound_by_using_a_node_that_stays(cost, lasting):
    answer = cost([lasting, *FIXED], "--ignore-kind", "Node")
    price = answer["pricePerHour"]
    assert price["lowerBound"] <= price["atRest"] - savings(answer)["remove"] + 1e-9


@pytest.mark.parametrize(
    ("given", "outage", "price"),
    [
        (FIXED, "node", 0.44),
        (FIXED, "zone", 0.44),
        ([amd64_pool(), deployment("web", 6, "900m")], "node", 0.4),
        ([amd64_pool(), deployment("web", 6, "900m")], "zone", 0.6),
        ([amd64_pool(), deployment("web", 6)], "node", 0.4),
    ],
)
def test_survive_keeps_headroom(cost, given, outage, price):
    answer = cost(given, "--survive", outage)
    assert (answer["pricePerHour"]["cheapest"], answer["cheapest"]["stranded"]) == (price, {})


@pytest.mark.parametrize("outage", ["node", "zone"])
def test_survive_removes_the_nodes_that_the_headroom_does_not_need(cost, outage):
    assert commands(cost(FIXED, "--survive", outage), "remove") == [["kubectl", "drain", "n3", "--ignore-daemonsets"]]


def test_one_zone_cannot_survive_its_loss(cost):
    answer = cost([amd64_pool(requirement(ZONE, "a")), deployment("web", 2)], "--survive", "zone", code=1)
    assert answer["cheapest"]["stranded"] == {"default/deployment/web": 2}


def test_nodes_with_no_zone_do_not_pass_for_surviving_a_zone():
    assert berth("cost", "-f", "-", "--survive", "zone", given=[node("n1"), node("n2"), *web(["n1"])]).returncode != 0


PROTECTED = web(["n1"])
PROTECTED[-1] = annotate(PROTECTED[-1], {"karpenter.sh/do-not-disrupt": "true"})
ONE_LARGE = [amd64_pool(), priced_node("n1", "large")]
SINGLES = [one for i in range(15) for one in web([f"n{i % 3 + 1}"], "500m", f"web{i}")]
ACTIONS = {
    "remove": (FIXED, {"remove": 0.72}),
    "bare-pods-stay": ([machine("n1"), machine("n2"), pod("a", nodeName="n1"), pod("b", nodeName="n2")], {}),
    "replace-or-narrow": (FULL_LARGE, {"replace": 0.2, "narrow": 0.2}),
    "widen": ([amd64_pool(ONLY_LARGE), priced_node("n1", "large"), *web(["n1"])], {"widen": 0.4}),
    "karpenter-does-it-alone": ([*ONE_LARGE, *web(["n1"])], {}),
    "budget": ([*ONE_LARGE, *web(["n1"]), budget("web", minAvailable=1)], {"unblock": 0.4}),
    "annotation": ([*ONE_LARGE, *PROTECTED], {"unblock": 0.4}),
    "by-hand": ([machine("n1"), machine("n2"), *web(["n1", "n2"]), budget("web", minAvailable=2)], {"unblock": 0.1}),
    "pack": ([*node_group(), *SINGLES], {"remove": 0.22, "pack": 0.22}),
}


@pytest.mark.parametrize(("given", "expected"), ACTIONS.values(), ids=ACTIONS)
def test_actions_and_their_savings(cost, given, expected):
    assert savings(cost(given)) == expected


def test_a_scheduler_that_packs_already_is_not_told_to(cost):
    assert savings(cost([*node_group(), *SINGLES], "--config", ROOT / "examples" / "packing.yaml")) == {"remove": 0.22}


def test_a_node_that_karpenter_would_never_take_away_is_deleted(cost):
    answer = cost([amd64_pool(ONLY_LARGE, after="Never"), *TWO_LARGE])
    assert [words[1] for words in commands(answer, "remove")] == ["drain", "delete"]


def test_a_node_is_deleted_only_after_its_drain_has_succeeded(text):
    lines = text([amd64_pool(ONLY_LARGE, after="Never"), *TWO_LARGE]).splitlines()
    (deletion,) = (number for number, line in enumerate(lines) if "kubectl delete node" in line)
    assert (lines[deletion - 1].split()[1], lines[deletion - 1][-3:]) == ("drain", " &&")


def test_a_large_fleet_has_no_empty_node(cost):
    given = [amd64_pool(), *(deployment(f"w{i}", 8, f"{1500 + 7 * i}m") for i in range(40))]
    answer = cost(given, types=TYPES | {"tiny": (0.001, 1, 1)})
    assert (len(answer["fleet"]) > 24, all(one["pods"] for one in answer["fleet"])) == (True, True)


def test_replace_makes_a_node_claim_for_each_new_node(cost):
    claims = json.loads(next(words[2] for words in commands(cost(FULL_LARGE), "replace") if words[0] == "printf"))
    assert [requirement(TYPE, "small") in one["spec"]["requirements"] for one in claims["items"]] == [True] * 3


@pytest.mark.parametrize("volumes", [[], [{"name": "scratch", "emptyDir": {}}]])
def test_a_drain_deletes_local_data_only_where_there_is_some_and_says_so(text, volumes):
    said = text([machine("n1"), machine("n2"), *web(["n1", "n2"], volumes=volumes)])
    assert "kubectl drain" in said
    assert ("--delete-emptydir-data" in said, "deletes the data" in said) == (bool(volumes),) * 2


@pytest.mark.parametrize("gpus", [{}, {"nvidia.com/gpu": "1"}])
def test_replacing_a_node_with_gpus_warns_of_another_model(cost, gpus):
    old = priced_node("n1", "large")
    old["status"]["allocatable"] |= gpus
    (action,) = (one for one in cost([amd64_pool(), old, *web(["n1"] * 6)])["actions"] if one["kind"] == "replace")
    assert any("another model of GPU" in note for note in action["notes"]) == bool(gpus)


def test_no_command_patches_the_pool_that_berth_assumed(text):
    assert "nodepools.karpenter.sh/assumed" not in text([deployment("web", 6)])


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ({}, {"spot": 0.06, "arm64": 0.03}),
        ({ARCH: "amd64"}, {"spot": 0.06}),
        ({CAPACITY_TYPE: "on-demand"}, {"arm64": 0.03}),
    ],
)
def test_arm64_and_spot_are_choices(cost, selector, expected):
    answer = cost([amd64_pool(), priced_node("n1", "small"), *web(["n1"], nodeSelector=selector)])
    assert (savings(answer, "choices"), answer["actions"], answer["pricePerHour"]["cheapest"]) == (expected, [], 0.1)


def test_requests_from_usage_free_a_node(cost, tmp_path):
    given = [machine("n1", "medium"), machine("n2", "medium"), *web(["n1", "n2"], "3")]
    answer = cost(given, "--cpu-usage", usage(tmp_path / "cpu.json", [0.2] * 200))
    assert savings(answer) == {"requests": 0.22}
    assert '"cpu":"249m"' in commands(answer, "requests")[0][-1]


def test_requests_get_no_credit_for_nodes_that_can_go_anyway(cost, tmp_path):
    assert savings(cost(FIXED, "--cpu-usage", usage(tmp_path / "cpu.json", [0.7] * 200))) == {"remove": 0.72}


def test_a_name_stays_one_word_in_a_command(cost):
    odd = machine("n1", "large")
    odd["metadata"]["name"] = "a; echo '$(b)'"
    assert commands(cost([odd, machine("n2"), *web(["n2"])]), "remove")[0][2] == odd["metadata"]["name"]


@pytest.mark.parametrize(("replicas", "added"), [(8, 0), (10, 73)])
def test_plan_shows_what_a_change_adds_to_the_bill(tmp_path, replicas, added):
    flags = [*uneven_prices(tmp_path), "--scale", f"deploy/web={replicas}", "-o", "json"]
    bill = json.loads(berth("plan", "-f", "-", *flags, given=FULL_LARGE).stdout)["bill"]
    assert bill == {"perMonthBefore": 365, "perMonthAfter": 365 + added, "perMonthAdded": added, "unpriced": []}


@pytest.mark.parametrize("command", ["cost", "recommend"])
@pytest.mark.parametrize("namespaces", [["default"], ["default", "other"]])
def test_kubectl_applies_the_component_to_the_measured_workload_alone(tmp_path, command, namespaces):
    sources = [inside(namespace, deployment("web", 1, "3")) for namespace in namespaces]
    given = [node("n1", "8"), *(inside(namespace, one) for namespace in namespaces for one in web(["n1"], "3"))]
    for one in given[1:]:
        one["metadata"]["uid"] += one["metadata"]["namespace"]
    flags = ["--cpu-usage", usage(tmp_path / "cpu.json", [0.2] * 200), "-o", "kustomize"]
    (tmp_path / "requests").mkdir()
    (tmp_path / "requests" / "kustomization.yaml").write_text(berth(command, "-f", "-", *flags, given=given).stdout)
    (tmp_path / "web.yaml").write_text("\n---\n".join(map(json.dumps, sources)))
    (tmp_path / "kustomization.yaml").write_text("resources: [web.yaml]\ncomponents: [requests]\n")
    built = subprocess.run([kubernetes_program("kubectl"), "kustomize", tmp_path], capture_output=True, check=True)
    expected = [changed(sources[0], resources={"requests": {"cpu": "249m"}}), *sources[1:]]
    assert list(yaml.safe_load_all(built.stdout)) == expected


def test_kustomize_needs_usage():
    done = berth("cost", "-f", "-", "-o", "kustomize", given=FIXED)
    assert (done.returncode, "--cpu-usage" in done.stderr) == (2, True)


@pytest.mark.parametrize("seed", range(6))
def test_cost_and_recommend_agree_on_the_nodes_that_can_go(cost, tmp_path, seed):
    dice = random.Random(seed)
    names = [f"n{i}" for i in range(8)]
    given = [machine(name, dice.choice(["medium", "large"])) for name in names]
    for app in "abc":
        given += web(dice.sample(names, 5), dice.choice(["500m", "1"]), app)
    flags = ["--cpu-usage", usage(tmp_path / "cpu.json", [1], "a-old-0"), *uneven_prices(tmp_path)]
    advice = json.loads(berth("recommend", "-f", "-", "-o", "json", *flags, given=given).stdout)
    drained = [word for word in commands(cost(given), "remove")[0] if word in names]
    assert 0 < len(drained) == len(names) - advice["summary"]["nodesNeededBefore"]


def test_a_node_that_a_pending_pod_could_have_is_not_removed(cost):
    cluster = [machine("n1", "medium"), machine("n2", "medium"), machine("big", "large"), *web(["big"], "2")]
    assert "big" in commands(cost(cluster), "remove")[0]
    (drain,) = commands(cost([*cluster, deployment("train", 1, "7")], code=1), "remove")
    assert ("big" in drain, "n1" in drain) == (False, True)


def test_savings_say_that_they_may_give_up_room_for_an_outage(text):
    assert ("add --survive zone" in text(FIXED), "add --survive zone" in text(FIXED, "--survive", "node")) == (
        True,
        False,
    )


def test_the_json_has_what_the_savings_are_counted_from_even_without_prices():
    answer = json.loads(berth("cost", "-f", "-", "-o", "json", given=[*node_group(), *web(["n1"])]).stdout)
    assert (answer["bill"]["cpus"], answer["atRest"]["cpus"]) == (12, 4)
