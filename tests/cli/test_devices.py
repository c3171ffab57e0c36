import json
from collections import Counter

import pytest
from hardware import (
    GPU,
    NIC,
    PCIE_ROOT,
    claim_template,
    device,
    device_class,
    request,
    resource_claim,
    resource_slice,
    uses,
)
from objects import berth, deployment, gang, node, pod, running, write_config

CLASSES = [device_class("gpu", GPU), device_class("nic", NIC)]
EACH = uses("own", key="resourceClaimTemplateName")


def host(name, gpus, nics=()):
    """The devices are given by their PCIe roots."""
    own = {"model": {"string": "Tesla T4"}, "driver": {"version": "1.2.3"}}
    yield node(name, "64")
    yield resource_slice(name, GPU, (device(f"gpu{i}", root, **own) for i, root in enumerate(gpus)))
    yield resource_slice(name, NIC, (device(f"nic{i}", root) for i, root in enumerate(nics)))


def ask(*arguments, given):
    done = berth(*arguments, "-f", "-", "-o", "json", given=[*CLASSES, *given])
    assert done.returncode < 2, done.stderr
    return json.loads(done.stdout)


def counts(*given, flags=()):
    plan = ask("plan", *flags, given=given)
    return Counter([one["node"] for one in plan["placed"]] + len(plan["pending"]) * [None])


def explain(*given):
    return berth("explain", "web", "-f", "-", given=[*CLASSES, *given]).stdout


def allocated(claim, node_name, *consumers):
    result = {"request": "gpu", "driver": GPU, "pool": node_name, "device": "gpu0"}
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node_name]}]}
    allocation = {"devices": {"results": [result]}, "nodeSelector": {"nodeSelectorTerms": [term]}}
    return claim | {"status": {"allocation": allocation, "reservedFor": [{"name": n, "uid": n} for n in consumers]}}


def test_each_replica_gets_devices_of_its_own():
    given = [*host("a", 4 * [0]), *host("b", 3 * [0]), claim_template("own", request("gpu", count=2))]
    assert counts(*given, deployment("web", 5, **EACH)) == {"a": 2, "b": 1, None: 2}
    assert counts(*given, deployment("web", 5, **EACH), flags=["--add-node", "a"]) == {"a": 2, "b": 1, "a-copy-1": 2}
    assert (
        "3 more"
        in berth("capacity", "deploy/web", "-f", "-", given=[*CLASSES, *given, deployment("web", 0, **EACH)]).stdout
    )


def test_a_shared_claim_keeps_its_pods_together():
    given = [*host("a", [0]), *host("b", [0]), resource_claim("shared", request("gpu"))]
    assert list(counts(*given, deployment("web", 4, **uses("shared"))).values()) == [4]


def test_a_gpu_and_a_nic_on_one_root():
    claim = resource_claim("c", request("gpu"), request("nic"), constraints=[{"matchAttribute": PCIE_ROOT}])
    told = explain(
        *host("apart", [0], [1]), *host("near", [0, 1], [1]), *host("bare", []), claim, pod("web", **uses("c"))
    )
    assert f"The claim default/c has {GPU}/near/gpu1 for gpu, {NIC}/near/nic0 for nic." in told
    assert f"not for all with one {PCIE_ROOT}" in told
    assert "no device of the class gpu matches the request gpu" in told


def test_a_claim_whose_devices_are_out_of_reach_is_allocated_afresh_unless_another_pod_has_it():
    given = [*host("a", [0]), *host("b", [0]), pod("web", nodeSelector={"kubernetes.io/hostname": "b"}, **uses("c"))]
    claim = resource_claim("c", request("gpu"))
    assert counts(*given, allocated(claim, "a")) == {"b": 1}
    assert ask("capacity", "web", "--limit=1", given=[*given, allocated(claim, "a")])["fits"] == 1
    assert counts(*given, allocated(claim, "a", "other")) == {None: 1}


def holding(workload, *node_names):
    """A running workload whose pods each have the first GPU of their node."""
    workload, *pods = running(workload, node_names)
    yield from [workload, claim_template("own", request("gpu"))]
    for one, where in zip(pods, node_names, strict=True):
        name, uid = one["metadata"]["name"], one["metadata"]["uid"]
        claim = allocated(resource_claim(name, request("gpu")), where)
        claim["status"]["reservedFor"] = [{"name": name, "uid": uid}]
        claim["metadata"] |= {
            "uid": name,
            "ownerReferences": [{"kind": "Pod", "name": name, "uid": uid, "controller": True}],
        }
        yield from [
            claim,
            one | {"status": {"resourceClaimStatuses": [{"name": "claim-0", "resourceClaimName": name}]}},
        ]


def test_a_pod_that_leaves_frees_its_devices():
    given = [*host("a", [0]), *holding(deployment("web", 1, **EACH), "a")]
    assert counts(*given, pod("late", **EACH)) == {None: 1}
    assert counts(*given, pod("late", **EACH), flags=["--scale", "deploy/web=0"]) == {"a": 1}
    assert counts(*given, *host("b", [0]), flags=["--drain", "a"]) == {"b": 1}
    saved = berth("snapshot", "-f", "-", given=[*CLASSES, *given, pod("late", **EACH)]).stdout
    assert (
        "lacks free devices for the resource claim claim-0" in berth("explain", "late", "-f", "-", given=saved).stdout
    )
    unclaimed = [one for one in given if one["kind"] != "ResourceClaim"]
    assert "their devices count as free" in berth("plan", "-f", "-", given=unclaimed).stderr


def test_a_daemon_sets_pod_holds_its_device_on_a_copy_of_its_node():
    given = [*host("a", [0, 0]), *holding(deployment("monitor", 1, **EACH) | {"kind": "DaemonSet"}, "a")]
    assert counts(*given, deployment("web", 3, **EACH), flags=["--add-node", "a"]) == {"a": 1, "a-copy-1": 1, None: 1}


def test_rebalancing_makes_room_for_a_claim_and_spares_claims_if_told_to(tmp_path):
    given = [*host("a", [0, 0]), *host("b", [0, 0]), *holding(deployment("web", 2, **EACH), "a", "b")]
    big = [resource_claim("c", request("gpu", count=2)), pod("big", **uses("c"))]
    given[0]["spec"]["taints"] = [{"key": "x", "effect": "PreferNoSchedule"}]
    assert len(ask("rebalance", "--fit", "big", given=[*given, *big])["moves"]) == 1
    given[0]["spec"]["taints"] = [{"key": "x", "effect": "NoSchedule"}]
    for protections, moves in [([], 1), (["PodsWithResourceClaims"], 0)]:
        evictor = {"name": "DefaultEvictor", "args": {"podProtections": {"extraEnabled": protections}}}
        profile = {
            "name": "p",
            "pluginConfig": [evictor],
            "plugins": {"deschedule": {"enabled": ["RemovePodsViolatingNodeTaints"]}},
        }
        (tmp_path / "policy").write_text(
            json.dumps({"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", "profiles": [profile]})
        )
        assert len(ask("rebalance", "--policy", tmp_path / "policy", given=given)["moves"]) == moves


def test_a_claim_is_for_at_most_256_pods():
    given = [*host("a", [0]), allocated(resource_claim("c", request("gpu")), "a", *map(str, range(256)))]
    assert "reserved for 256 pods, which is the limit" in explain(*given, pod("web", **uses("c")))


def test_a_gang_that_cannot_start_holds_no_devices(tmp_path):
    given = [
        *host("a", [0, 0]),
        claim_template("own", request("gpu")),
        *gang("job", 3, **EACH),
        deployment("web", 2, **EACH),
    ]
    assert counts(*given, flags=write_config(tmp_path, Coscheduling={})) == {"a": 2, None: 3}


def test_the_search_ends_quickly_where_there_are_too_few_and_is_bounded_where_it_cannot():
    plain = resource_claim("c", request("gpu", count=16), request("more", deviceClassName="gpu", count=16))
    assert "cannot allocate all claims" in explain(*host("a", 31 * [0]), plain, pod("web", **uses("c")))
    devices = [device(f"d{i}", i) for i in range(31)]
    rule = [{"matchAttribute": PCIE_ROOT, "requests": ["last"]}]
    hard = resource_claim(
        "c", request("gpu", count=16), request("last", deviceClassName="gpu", count=2), constraints=rule
    )
    assert "timed out trying to allocate devices" in explain(
        node("a"), resource_slice("a", GPU, devices), hard, pod("web", **uses("c"))
    )


def test_a_pool_with_a_device_twice_is_an_error():
    twice = resource_slice("a", GPU, 2 * [device("d")])
    told = explain(node("a"), twice, resource_claim("c", request("gpu")), pod("web", **uses("c")))
    assert 'running "DynamicResources" filter plugin: pool a is invalid: duplicate device name d' in told


BOMB = "cel.bind(a, 'xxxxxxxx', " + 25 * "cel.bind(a, a + a + a + a, " + "a == ''" + 26 * ")"


@pytest.mark.parametrize(
    ("expression", "outcome"),
    [
        (f"device.attributes['{GPU}'].model.lowerAscii().find('t[0-9]') == 't4'", "goes to a"),
        ("' a '.trim().charAt(0) + ['b', 'c'].join('-') == 'ab-c' && 'abab'.lastIndexOf('a') == 2", "goes to a"),
        ("-7 / 2 == -3 && -7 % 2 == -1 && int(2.9) == 2 && double(1) / 2.0 == 0.5 && int('3') == 3", "goes to a"),
        (
            "isSemver('1.2.3-rc.1') && !isSemver('1.02.3') && isQuantity('1Gi') && !quantity('1.5').isInteger()",
            "goes to a",
        ),
        ("9223372036854775807 + 1 > 0", "CEL runtime error: integer overflow"),
        ("[1][1] == 1", "index out of bounds"),
        ("device.driver.matches('(')", "error parsing regexp"),
        ("sets.contains([1], [1])", "selector #0 cannot be evaluated: column 1: berth does not know the name sets"),
        ("device.driver.reverse() == ''", "column 15: berth does not know reverse() with 0 arguments"),
        ("{'a': 1}.a == 1", "cannot be evaluated: column 1"),
        ("0x10 == 16", "cannot be evaluated"),
        (BOMB, "more work than berth allows"),
        (12 * "[1,2,3,4,5,6,7,8].all(i, " + "true" + 12 * ")", "more work than berth allows"),
    ],
)
def test_an_expression_is_evaluated_or_refused_but_never_guessed(expression, outcome):
    assert outcome in explain(*host("a", [0]), resource_claim("c", request("gpu", expression)), pod("web", **uses("c")))


def test_a_selector_does_not_fail_on_a_node_that_is_held_for_another_pod():
    nominee = pod("nominee", "64", priority=9, nodeSelector={"absent": "yes"})
    nominee |= {"metadata": {"name": "nominee", "uid": "nominee"}, "status": {"nominatedNodeName": "a"}}
    given = [*host("a", [0]), resource_claim("c", request("gpu", "device.attributes['x.io'].absent == 1"))]
    assert "CEL runtime error" in explain(*given, pod("web", **uses("c"))).partition("scheduler's message")[2]
    assert "1 Insufficient cpu" in explain(*given, nominee, pod("web", **uses("c"))).partition("scheduler's message")[2]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ([], 'could not find ResourceClaim "default/c"'),
        ([resource_claim("c", request("tpu"))], "request tpu: device class tpu does not exist"),
        ([resource_claim("c", request("gpu", capacity={"requests": {"memory": "1Gi"}}))], "DRAConsumableCapacity"),
        (
            [
                resource_claim("c", request("gpu", count=2), constraints=[{"distinctAttribute": PCIE_ROOT}]),
                resource_slice("a", GPU, [device("d"), device("e")]),
            ],
            "cannot allocate all",
        ),
        (
            [
                resource_claim("c", request("gpu")),
                resource_slice("a", GPU, [device("d") | {"taints": [{"key": "x", "effect": "NoSchedule"}]}]),
            ],
            "cannot allocate all",
        ),
    ],
)
def test_what_is_missing_or_not_understood_keeps_the_pod_pending(given, cause):
    assert cause in explain(*host("a", [0]), *given, pod("web", **uses("c")))
