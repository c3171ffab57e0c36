"""The pages and berth ui on a real control plane, in a real browser."""

from browser import Page, berth_ui
from control_plane import wait_until
from objects import ZONE, berth, budget, deployment, node, pod, spread
from proxy import FaultyProxy
from stock import controllers, kube_scheduler, kubelets


def page_of(driver, folder, done):
    (folder / "page.html").write_text(done.stdout)
    return Page(driver, (folder / "page.html").as_uri())


def test_the_ui_follows_the_watches_and_only_reads(plane, driver):
    plane.create(node("n1"))
    with FaultyProxy(plane) as proxy, berth_ui("--live", "--kubeconfig", proxy.kubeconfig("admin")) as url:
        page = Page(driver, url + "#command=explain")
        page.wait_for("No pod is Pending.")
        assert f"127.0.0.1:{proxy.server_port}" in page.find("#source").text
        proxy.requests.clear()
        huge = plane.create(pod("huge", "9"))
        page.wait_for("The pod needs 9 CPUs")
        plane.delete(huge)
        page.wait_for("No pod is Pending.")
        page.tile("n1").click()
        page.click("Drain this node")
        page.wait_for("--drain n1", "#asked")
        assert [one for one in proxy.requests if not one.startswith("GET ")] == []
        assert [one for one in proxy.requests if "/api/v1/pods" in one and "watch=true" not in one] == []
        proxy.fault = lambda _: 500
        plane.create(pod("unseen"))
        page.wait_for("HTTP 500", "#summary")
        assert page.exit_code() == 2


def test_a_live_page_has_the_exit_code(plane, driver, tmp_path):
    plane.create_all([node("n1"), node("n2"), pod("bare", nodeName="n1")])
    for flags, code in [([], 0), (["--remove-node", "n1"], 1)]:
        done = berth("explain", "--live", "--kubeconfig", plane.kubeconfig(), "-o", "html", *flags)
        assert (done.returncode, page_of(driver, tmp_path, done).exit_code()) == (code, code)


def test_a_failed_eviction_is_on_the_page(plane, driver, tmp_path):
    with (
        kube_scheduler(plane, tmp_path),
        controllers(plane, tmp_path, "deployment,replicaset,disruption"),
        kubelets(plane),
    ):
        plane.create_all(
            [node("a1", labels={ZONE: "a"}), deployment("web", 2, topologySpreadConstraints=[spread("web")])]
        )
        guard = plane.create(budget("web", maxUnavailable=1))
        wait_until(lambda: plane.get(guard)["status"]["currentHealthy"] == 2, "the pods to be Ready")
        plane.create(node("b1", labels={ZONE: "b"}))
        with FaultyProxy(plane, lambda request: 403 if "/eviction" in request.path else None) as proxy:
            done = berth("rebalance", "--evict", "--kubeconfig", proxy.kubeconfig("admin"), "-o", "html")
    page = page_of(driver, tmp_path, done)
    assert (done.returncode, page.exit_code(), "403" in page.find("#findings").text) == (1, 1, True)
