from cluster import soon
from workloads import runnable

SECRET = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "berth-webhook", "namespace": "berth"}}


def leader(cluster):
    return cluster.plane.request("GET", "/apis/coordination.k8s.io/v1/namespaces/berth/leases/berth")


def test_upgrades_turn_peers_on_and_off_and_keep_the_certificate(cluster, values):
    certificate = cluster.plane.get(SECRET)["data"]
    cluster.apply_chart(values | {"replicas": 2, "peers": {"enabled": True}})
    soon(lambda: "_peer-" in leader(cluster)["spec"]["holderIdentity"], "a peer to hold the Lease")
    cluster.until_running(cluster.plane.create(runnable("under-peers")))

    cluster.apply_chart(values)
    cluster.until_running(cluster.plane.create(runnable("under-a-leader")))
    (last,) = soon(
        lambda: len(pods := cluster.pods("berth", "app.kubernetes.io/name=berth")) == 1 and pods, "one replica"
    )
    soon(lambda: "leading, under" in cluster.log_of(last), "it to lead")
    assert "waiting for the last peers" in cluster.log_of(last)
    assert cluster.plane.get(SECRET)["data"] == certificate


def test_uninstalling_leaves_no_report_and_deletes_no_definition(installed):
    definitions = installed.plane.items("apiextensions.k8s.io/v1", "CustomResourceDefinition")
    assert installed.report()
    installed.helm("uninstall", "berth")
    soon(lambda: not installed.pods("berth"), "the chart's pods to go")
    assert installed.report() is None
    assert installed.plane.items("apiextensions.k8s.io/v1", "CustomResourceDefinition") == definitions
    installed.until_running(installed.plane.create(runnable("afterwards", schedulerName="default-scheduler")))
