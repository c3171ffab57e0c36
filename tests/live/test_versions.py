import json

import pytest
import yaml
from control_plane import PACKAGED_VERSIONS, ROOT, ControlPlane, wait_until
from hardware import GPU, device, device_class, resource_claim, resource_slice, uses
from objects import berth, node, pod, taint
from observations import condition, events, node_of
from stock import arguments_of, helm, kubeconfig_of
from test_live_answers import ask

OLD_MESSAGE, NEW_MESSAGE = "had untolerated taint {pool: gpu}", "had untolerated taint(s)"


@pytest.mark.parametrize("version", PACKAGED_VERSIONS)
def test_the_chart_installs_and_its_scheduler_binds_a_pod(version, start_server, tmp_path):
    with ControlPlane(tmp_path / "plane", version=version) as plane:
        access = ["-n", "kube-public", f"--kubeconfig={plane.kubeconfig()}"]
        helm("install", "berth", ROOT / "deploy" / "chart", *access)
        objects = {item["kind"]: item for item in yaml.safe_load_all(helm("get", "manifest", "berth", *access)) if item}
        kubeconfig = kubeconfig_of(plane, objects["ServiceAccount"], tmp_path)
        server = start_server(plane, *arguments_of(objects, tmp_path), "--leader-elect", kubeconfig=kubeconfig)
        plane.create(node("n1"))
        assert node_of(plane, plane.create(pod("web", schedulerName="berth"))) == "n1"
        assert f"deciding as Kubernetes {version}, the API server's version" in server.log.read_text()
        assert "forbidden" not in server.log.read_text()

        stated = {"version": version, "found": version, "verified": True}
        assert ask(plane, "plan")["kubeVersion"] == stated | {"source": "apiServer"}
        saved = berth("snapshot", f"--kubeconfig={plane.kubeconfig()}").stdout
        answer = json.loads(berth("plan", "-f", "-", "-o", "json", given=saved).stdout)
        assert answer["kubeVersion"] == stated | {"source": "snapshot"}
        helm("upgrade", "berth", ROOT / "deploy" / "chart", "--set=agent.enabled=true,webhook.enabled=true", *access)


def test_serve_follows_a_control_plane_that_is_upgraded(start_server, tmp_path):
    with ControlPlane(tmp_path / "plane", version="1.33.4") as plane:
        plane.create(node("n1", taints=[taint("pool=gpu")]))
        follower = start_server(plane)
        assert OLD_MESSAGE in condition(plane, plane.create(pod("before")))["message"]
        plane.stop_apiserver()
        plane.version = "1.34.3"
        plane.start_apiserver()
        follower.wait_for_log("deciding as Kubernetes 1.34.3")
        wait_until(lambda: NEW_MESSAGE in condition(plane, pod("before"))["message"], "the new version's message")
        follower.kill()

        start_server(plane, "--emulated-version=kube=1.33")
        assert OLD_MESSAGE in condition(plane, plane.create(pod("after")))["message"]


def test_1_37_tells_where_a_pod_preempts(plane, serve):
    plane.create_all([node("n1"), pod("low", "4", nodeName="n1")])
    serve("--kube-version=1.37")
    urgent = plane.create(pod("urgent", "4", priorityClassName="system-node-critical"))
    wait_until(lambda: events(plane, urgent, "FailedScheduling"), "an event")
    words = "preemption: found a potential placement for pod on node n1, preempting 1 victims"
    assert any(one["note"].endswith(words) for one in events(plane, urgent, "FailedScheduling"))


def test_claims_are_found_and_allocated_in_the_version_that_the_cluster_serves(start_server, tmp_path):
    gate = "--feature-gates=DynamicResourceAllocation=true"
    older = {"apiVersion": "resource.k8s.io/v1beta1"}
    with ControlPlane(tmp_path / "plane", [gate, "--runtime-config=resource.k8s.io/v1beta1=true"], "1.32.3") as plane:
        gpus = resource_slice("n2", GPU, [{"name": "gpu0", "basic": {"attributes": device("gpu0")["attributes"]}}])
        wish = resource_claim("own", {"name": "gpu", "deviceClassName": "gpu"}) | older
        plane.create_all([node("n1"), node("n2"), device_class("gpu", GPU) | older, gpus | older, wish])
        trainer = plane.create(pod("trainer", **uses("own")))

        answer = ask(plane, "plan")
        assert [one["node"] for one in answer["placed"]] == ["n2"]
        assert "The feature gate DynamicResourceAllocation is on" in answer["assumed"][0]
        saved = berth("snapshot", f"--kubeconfig={plane.kubeconfig()}").stdout
        assert json.loads(berth("plan", "-f", "-", "-o", "json", given=saved).stdout)["placed"] == answer["placed"]

        start_server(plane, gate)
        assert node_of(plane, trainer) == "n2"
        assert plane.get(wish)["status"]["allocation"]["devices"]["results"][0]["device"] == "gpu0"
