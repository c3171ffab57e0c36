"""Pods and nodes are read in protobuf, and must mean what they do in JSON."""

import json

import protobuf_schema
import pytest
from objects import HOST, ZONE, apart, berth, node, pod, spread, taint
from observations import node_of, placements
from proxy import FaultyProxy, Raw

# JSON shows these even where they are empty. To berth's decoders they are then as good as missing.
ALWAYS_IN_JSON = {"restartCount", "kubeletVersion"}


def without_empty(value):
    if isinstance(value, dict):
        return {key: without_empty(one) for key, one in value.items() if one or key not in ALWAYS_IN_JSON}
    return [without_empty(one) for one in value] if isinstance(value, list) else value


def elaborate_pod():
    probe = {"httpGet": {"port": "web"}}
    first = {"name": "first", "image": "a:1", "restartPolicy": "Always", "startupProbe": {"tcpSocket": {"port": 80}}}
    terms = [{"matchExpressions": [{"key": "size", "operator": "Gt", "values": ["0"]}]}]
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    volumes = [
        {"name": "scratch", "emptyDir": {}},
        {"name": "data", "persistentVolumeClaim": {"claimName": "data", "readOnly": True}},
        {"name": "disk", "gcePersistentDisk": {"pdName": "disk"}},
        {"name": "settings", "configMap": {"name": "settings", "optional": False}},
    ]
    made = pod(
        "elaborate",
        "1500m",
        labels={"app": "a", "empty": ""},
        nodeName="n1",
        initContainers=[first],
        affinity=affinity | apart("a"),
        topologySpreadConstraints=[spread("a", minDomains=2)],
        tolerations=[{"key": "k", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 0}],
        volumes=volumes,
        securityContext={"supplementalGroups": [0, 5]},
    )
    made["spec"]["containers"][0] |= {"ports": [{"name": "web", "containerPort": 80, "hostPort": 81}]}
    made["spec"]["containers"][0] |= {"readinessProbe": probe}
    made["metadata"]["annotations"] = {"controller.kubernetes.io/pod-deletion-cost": "-3", "note": "größer"}
    return made


def test_the_numbers_that_berth_knows_are_those_of_the_api_server():
    assert protobuf_schema.PATH.read_text() == protobuf_schema.ask_api_server(), "run scripts/protobuf_schema.py"


def test_a_snapshot_is_the_same_in_both_encodings(plane):
    labels = {ZONE: "a", HOST: "n1", "size": "3"}
    plane.create_all([node("n1", labels=labels, taints=[taint("k=v")], unschedulable=True), elaborate_pod()])
    plane.create_all(pod(f"p{i}") for i in range(501))  # A second page.
    state = {"name": "main", "image": "a:1", "imageID": "", "ready": False, "restartCount": 2}
    state["lastState"] = {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}
    status = {"phase": "Running", "startTime": "2026-02-28T23:59:59Z", "containerStatuses": [state]}
    plane.request("PATCH", "/api/v1/namespaces/default/pods/elaborate/status", {"status": status})
    pieces = []

    def snapshot(fault):
        with FaultyProxy(plane, lambda _: fault) as proxy:
            done = berth("snapshot", "--kubeconfig", proxy.kubeconfig("admin"))
            assert done.returncode == 0, done.stderr
            return without_empty(json.loads(done.stdout)), sum("/pods?" in request for request in proxy.requests)

    in_protobuf, pages = snapshot(Raw(lambda piece: pieces.append(piece) or piece))
    assert (b"".join(pieces).count(b"k8s\0"), pages) == (3, 2)  # None was asked for again in JSON.
    assert in_protobuf == snapshot(lambda line: line)[0]
    assert "OOMKilled" in json.dumps(in_protobuf)


@pytest.mark.parametrize("is_listed", [True, False])
def test_a_field_of_an_unknown_number_is_not_ignored(plane, serve, is_listed):
    others = pod("others", schedulerName="elsewhere")
    plane.create_all([node("n1"), *([others] if is_listed else [])])
    renumbered = []

    def renumber(piece):
        renumbered.extend([piece] if b"\x9a\x01\x09elsewhere" in piece else [])
        return piece.replace(b"\x9a\x01\x09elsewhere", b"\x9a\x06\x09elsewhere")

    with FaultyProxy(plane, lambda _: Raw(renumber)) as proxy:
        serve(kubeconfig=proxy.kubeconfig())
        plane.create_all([] if is_listed else [others])
        assert node_of(plane, plane.create(pod("ours"))) == "n1"
        assert placements(plane)["others"] is None
        assert renumbered
