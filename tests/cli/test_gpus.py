"""GPUs one by one, and GPUFragmentation."""

import json
import random
from collections import Counter

import hardware
import pytest
from control_plane import ROOT
from custom import GPU, gpu_node, gpu_pod, hami_node, with_limits
from dumps import annotate, names, plan, refusal
from objects import node, pod
from replay import ask

PACKING = ["--config", ROOT / "examples" / "gpus" / "config.yaml"]


def hami_pod(name, gpus=1, **amounts):
    return with_limits(pod(name), {GPU: gpus} | {f"nvidia.com/{key}": value for key, value in amounts.items()})


def pending(*objects):
    return names(plan(list(objects))[1]["pending"])


def test_a_share_must_fit_on_one_device():
    assert pending(gpu_node("n1", 2), *(gpu_pod(name, 0.6) for name in "abc"), gpu_pod("d", 0.4)) == ["c"]
    assert pending(node("n1"), gpu_pod("a", 0.1)) == ["a"]


def test_a_device_that_is_shared_is_not_free_for_a_whole_gpu():
    assert pending(gpu_node("n1", 2), gpu_pod("a", 0.1), gpu_pod("b", 2), gpu_pod("c", 1), gpu_pod("d", 1)) == [
        "b",
        "d",
    ]


def test_a_share_does_not_hide_a_whole_gpu():
    assert pending(gpu_node("n1", 1), gpu_pod("a", 0.5), with_limits(gpu_pod("b", 0.5), {GPU: 1})) == ["b"]


def test_the_share_of_an_init_container_is_not_ignored():
    first = hami_pod("a", gpumem=99999)["spec"]["containers"][0] | {"name": "first"}
    assert pending(hami_node("n1", 1), pod("a", initContainers=[first])) == ["a"]


def test_a_share_of_memory_goes_by_the_nodes_label():
    pods = [annotate(pod(name), {"gpu-memory": "8000"}) for name in "abc"]
    assert pending(gpu_node("n1", 1, memory=16000), *pods) == ["c"]
    assert pending(gpu_node("n1", 1), *pods) == ["a", "b", "c"]


def test_running_pods_keep_the_devices_that_kai_gave_them():
    def running(groups):
        return [gpu_pod(f"r{i}", 0.3, labels={"runai-gpu-group": one}, nodeName="n1") for i, one in enumerate(groups)]

    assert [pending(gpu_node("n1", 2), *running(groups), gpu_pod("x", 0.8)) for groups in ("aa", "ab")] == [[], ["x"]]


@pytest.mark.parametrize(
    ("amounts", "fit"),
    [({"gpumem": 6000}, 4), ({"gpumem-percentage": 50}, 4), ({"gpumem": 1, "gpucores": 30}, 6), ({"gpumem": 1}, 8)],
)
def test_hami_counts_memory_cores_and_slots_by_device(amounts, fit):
    pods = [hami_pod(f"p{i}", **amounts) for i in range(9)]
    assert len(pending(hami_node("n1", 2, slots=4), *pods)) == 9 - fit


def test_hami_gives_a_container_distinct_devices_and_no_other_node_serves_it():
    assert pending(hami_node("n1", 2), hami_pod("a", 3, gpumem=1)) == ["a"]
    assert pending(gpu_node("n1", 2), hami_pod("a", gpumem=1)) == ["a"]


@pytest.mark.parametrize(
    ("labels", "unit"), [({"replicas": 4}, "time slice"), ({"product": "A100-MIG-1g.5gb"}, "MIG instance")]
)
def test_time_slices_and_mig_instances_are_not_shared_further(labels, unit):
    (case,) = ask([gpu_node("n1", 4, **labels), gpu_pod("share", 0.1), gpu_pod("whole", 1)], "explain")["pending"]
    assert case["pod"] == "default/share"
    assert [(stock["unit"], stock["total"], stock["free"]) for stock in case["gpus"]] == [(unit, 4, 3)]


def test_explain_and_cost_show_free_and_stranded_gpus_by_model():
    nodes = [gpu_node("busy", 4, "2", product="A100"), gpu_node("small", 1)]
    running = [gpu_pod("a", 1, "2", nodeName="busy"), gpu_pod("b", 0.75, nodeName="small")]
    for command in (["explain", "x"], ["cost"]):
        stocks = ask([*nodes, *running, gpu_pod("x", 1)], *command)["gpus"]
        assert [(one["model"], one["free"], one["stranded"]) for one in stocks] == [("A100", 3, 3), ("L4", 0.25, 0.25)]


def test_the_consumable_capacity_of_a_device_is_in_the_same_table():
    card = hardware.device("gpu-0", productName={"string": "H100"}) | {"allowMultipleAllocations": True}
    given = [
        node("n1"),
        hardware.device_class("gpu", hardware.GPU),
        hardware.resource_slice("n1", hardware.GPU, [card]),
    ]
    for name in "ab":
        wish = hardware.request("gpu", capacity={"requests": {"memory": "12Gi"}})
        given += [hardware.resource_claim(name, wish), pod(name, **hardware.uses(name))]
    (case,) = ask(given, "explain", "--kube-version=1.36")["pending"]
    assert [(one["model"], one["total"], one["free"]) for one in case["gpus"]] == [("H100", 1, 0.25)]


def shared_cards(cards, wants):
    """`cards` is by node, each of 16 GiB. `wants` has the GiB of each pod, which claims them through a template."""
    given = [hardware.device_class("gpu", hardware.GPU)]
    for name, count in cards.items():
        devices = [hardware.device(f"gpu-{i}") | {"allowMultipleAllocations": True} for i in range(count)]
        given += [node(name, "64"), hardware.resource_slice(name, hardware.GPU, devices)]
    for name, amount in wants.items():
        wish = hardware.request("gpu", capacity={"requests": {"memory": f"{amount}Gi"}})
        given += [
            hardware.claim_template(name, wish),
            pod(name, **hardware.uses(name, key="resourceClaimTemplateName")),
        ]
    return given


def test_what_is_left_of_a_claimed_device_is_stranded_if_it_is_too_small():
    (case,) = ask(shared_cards({"n1": 2}, dict.fromkeys("abc", 12)), "explain", "--kube-version=1.36")["pending"]
    assert [(one["total"], one["free"], one["stranded"]) for one in case["gpus"]] == [(2, 0.5, 0.5)]


@pytest.mark.parametrize(
    ("cards", "wants"),
    [
        ({"n1": 1, "n2": 1}, {"a": 4, "b": 4, "c": 16}),  # It is a matter of the node.
        ({"n1": 2}, {"a": 8, "b": 11, "c": 4, "d": 8}),  # And here of the device: the first that fits is the wrong one.
    ],
)
def test_the_plugin_chooses_the_node_and_the_device_of_a_claim(cards, wants):
    given = shared_cards(cards, wants)
    assert (plan(given, "--kube-version=1.36")[0], plan(given, "--kube-version=1.36", *PACKING)[0]) == (1, 0)


def test_shares_that_fill_a_device_exactly_go_on_one():
    given = json.loads(json.dumps(shared_cards({"n1": 2}, dict.fromkeys("abcd", 4) | {"e": 16})).replace("Gi", "G"))
    assert plan(given, "--kube-version=1.36", *PACKING)[0] == 0


def stranded_of(given):
    (case,) = ask(given, "explain", "--kube-version=1.36")["pending"]
    return {one["model"]: (one["total"], one["stranded"]) for one in case["gpus"]}


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_claim_is_not_cut_to_the_size_of_the_first_device(order):
    small = hardware.device("gpu-0", productName={"string": "small"})
    large = hardware.device("gpu-0", memory="80Gi", productName={"string": "large"}) | {
        "allowMultipleAllocations": True
    }
    given = [*shared_cards({}, dict.fromkeys("xy", 60)), node("a"), node("b")]
    given += [
        hardware.resource_slice(name, hardware.GPU, [card]) for name, card in zip(order, [small, large], strict=True)
    ]
    assert stranded_of(given) == {"small": (1, 1), "large": (1, 0.25)}


def test_a_device_that_the_claim_does_not_select_is_stranded_and_an_old_slice_does_not_count():
    old = hardware.resource_slice(
        "n1", hardware.GPU, [hardware.device("old")], pool={"name": "n1", "generation": 0, "resourceSliceCount": 1}
    )
    given = [hardware.device_class("gpu", hardware.GPU), old | {"metadata": {"name": "old"}}]
    for name, model in {"n1": "A", "n2": "B"}.items():
        given += [
            node(name),
            hardware.resource_slice(name, hardware.GPU, [hardware.device("gpu-0", productName={"string": model})]),
        ]
    given.append(
        hardware.claim_template("a", hardware.request("gpu", f"device.attributes['{hardware.GPU}'].productName == 'A'"))
    )
    given += [pod(name, **hardware.uses("a", key="resourceClaimTemplateName")) for name in "xy"]
    assert stranded_of(given) == {"A": (1, 0), "B": (1, 1)}


@pytest.mark.parametrize("seed", range(3))
def test_no_claimed_device_is_overfilled_and_no_claim_that_fits_is_left(seed):
    dice = random.Random(seed)
    cards = {f"n{i}": dice.choice([1, 2, 4]) for i in range(5)}
    wants = {f"p{i}": dice.choice([3, 5, 8, 11, 16]) for i in range(40)}
    _, answer = plan(shared_cards(cards, wants), "--kube-version=1.36", *PACKING)
    used = Counter()
    for entry in answer["placed"]:
        (device,) = entry["gpus"]
        used[entry["node"], device] += wants[entry["pod"].split("/")[1]]
    assert max(used.values()) <= 16
    emptiest = min(used[name, device] for name, count in cards.items() for device in range(count))
    assert emptiest + min(wants[name] for name in names(answer["pending"])) > 16


def test_explain_names_the_share_as_the_cause():
    (case,) = ask([node("n1"), gpu_pod("x", 0.5)], "explain")["pending"]
    assert case["conflict"] == ["its share of a GPU"]


def test_preemption_frees_room_on_one_device():
    urgent = {"priorityClassName": "system-cluster-critical"}
    shares = [("a", 0.5, "1"), ("b", 0.3, "1"), ("c", 0.9, "2")]
    running = [gpu_pod(name, part, labels={"runai-gpu-group": at}, nodeName="n1") for name, part, at in shares]
    _, answer = plan([gpu_node("n1", 2), *running, gpu_pod("x", 0.7, **urgent)])
    assert (names(answer["placed"]), names(answer["displaced"])) in [(["x"], ["a"]), (["x"], ["c"])]


@pytest.mark.parametrize(
    "annotations",
    [
        {"gpu-fraction": "1.5"},
        {"gpu-fraction": "half"},
        {"gpu-memory": "8Gi"},
        {"gpu-fraction": "0.5", "gpu-memory": "1"},
    ],
)
def test_a_malformed_share_names_its_annotation(annotations):
    assert next(iter(annotations)) in refusal([gpu_node("n1", 1), annotate(pod("x"), annotations)])


def test_the_plugin_keeps_whole_nodes_for_the_pods_that_need_them():
    given = [*(gpu_node(name, 4) for name in "abc"), *(gpu_pod(f"s{i}", 1) for i in range(4))]
    given += [gpu_pod(f"l{i}", 4) for i in range(2)]
    assert (plan(given)[0], plan(given, *PACKING)[0]) == (1, 0)


def test_the_plugin_keeps_cpu_beside_the_gpus():
    given = [gpu_node("gpu", 1, "4"), node("plain"), *(pod(f"p{i}", "2") for i in range(2)), gpu_pod("x", 1, "4")]
    assert (plan(given)[0], plan(given, *PACKING)[0]) == (1, 0)


def test_the_plugin_leaves_on_a_device_what_the_waiting_pods_can_use():
    running = [gpu_pod(f"r{part}", part, labels={"runai-gpu-group": str(part)}, nodeName="n1") for part in (0.5, 0.3)]
    given = [gpu_node("n1", 2), *running, gpu_pod("first", 0.2), gpu_pod("second", 0.5), gpu_pod("third", 0.5)]
    assert (plan(given)[0], plan(given, *PACKING)[0]) == (1, 0)


@pytest.mark.parametrize("flags", [[], PACKING])
@pytest.mark.parametrize("seed", range(4))
def test_no_device_is_overfilled_and_no_pod_that_fits_is_left(seed, flags):
    dice = random.Random(seed)
    sizes = {f"n{i}": dice.choice([1, 2, 4, 8]) for i in range(8)}
    wants = {f"default/p{i}": dice.choice([0.25, 0.375, 0.5, 0.75, 1, 2, 4]) for i in range(60)}
    pods = [gpu_pod(name.split("/")[1], gpus, "10m") for name, gpus in wants.items()]
    _, answer = plan([*(gpu_node(*size) for size in sizes.items()), *pods], *flags)
    used = Counter()
    for entry in answer["placed"]:
        assert len(entry["gpus"]) == max(1, wants[entry["pod"]])
        used.update({(entry["node"], device): min(1, wants[entry["pod"]]) for device in entry["gpus"]})
    assert max(used.values()) <= 1
    assert answer["pending"]
    for gpus in (wants[entry["pod"]] for entry in answer["pending"]):
        for name, count in sizes.items():
            assert sum(used[name, device] + min(1, gpus) <= 1 for device in range(count)) < max(1, gpus)
