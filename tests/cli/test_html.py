"""The pages, in a real browser."""

import json
import re

import pytest
from browser import DESKTOP, PHONE, Page
from control_plane import ROOT
from objects import EXAMPLE, ZONE, berth, deployment, node, pod
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

EXAMPLES = ROOT / "examples"
CLUSTER = ["-f", EXAMPLES / "cluster.yaml"]
SIMULATION = ["simulate", "-f", EXAMPLES / "simulate/shop.yaml", "--load", EXAMPLES / "simulate/load.yaml"]
SIMULATION += ["--node-pools", EXAMPLES / "simulate/pools.yaml"]
SIZING = ["-f", EXAMPLES / "sizing/cluster.yaml", "--node-pools", EXAMPLES / "sizing/pools.yaml"]
QUESTIONS = {
    "status": ["status", *EXAMPLE],
    "explain": ["explain", *EXAMPLE],
    "a lost pod": ["explain", *CLUSTER, "--remove-node", "rt-b"],
    "a placed pod": ["explain", "web-0", *EXAMPLE],
    "a node": ["explain", "node/rt-a", *CLUSTER],
    "plan": ["plan", *EXAMPLE],
    "nodes to add": ["plan", *SIZING, "--scale=deploy/web=22"],
    "pods to delete": ["plan", *SIZING, "--scale=deploy/web=1"],
    "two plans": ["plan", *EXAMPLE, "--compare-config", EXAMPLES / "packing.yaml"],
    "check": ["check", *EXAMPLE],
    "capacity": ["capacity", "deploy/web", *EXAMPLE],
    "survive": ["survive", "--by", "zone", *EXAMPLE],
    "upgrade": ["upgrade", "-f", EXAMPLES / "upgrade"],
    "rebalance": ["rebalance", "-f", EXAMPLES / "rebalance"],
    "cost": ["cost", *SIZING],
    "recommend": ["recommend", *SIZING, "--cpu-usage", EXAMPLES / "sizing/cpu.json"],
}


@pytest.fixture
def show(driver, tmp_path):
    def load(*arguments, given=None, size=DESKTOP):
        done = berth(*arguments, "-o", "html", given=given)
        (tmp_path / "page.html").write_text(done.stdout)
        page = Page(driver, (tmp_path / "page.html").as_uri(), size)
        assert page.exit_code() == done.returncode
        return page

    yield load
    assert driver.get_log("browser") == []
    assert driver.execute_script("return performance.getEntriesByType('resource')") == []


def long_named_nodes(count):
    return [node(f"ip-10-0-{i}-1.eu-central-1.compute.internal", labels={ZONE: "abc"[i % 3]}) for i in range(count)]


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_page_has_the_exit_code_and_every_word_of_the_terminal_and_fits_a_phone(show, name):
    table = berth(*QUESTIONS[name])
    page = show(*QUESTIONS[name], size=PHONE)
    assert page.exit_code() == table.returncode
    shown = page.run("return document.querySelector('main').textContent")
    whole = [line for line in table.stdout.splitlines() if not re.search(r"\+\d+ more|--all shows", line)]
    assert [word for line in whole for word in line.split() if word not in shown] == []
    assert not page.spills_over()


def test_lint_has_a_page(show):
    findings = json.loads(berth("lint", *EXAMPLE, "-o", "json").stdout)["findings"]
    page = show("lint", *EXAMPLE)
    assert (page.find("#summary").text, page.count("tbody tr")) == (f"{len(findings)} findings.", len(findings))


def test_a_lost_pod_is_named_and_the_page_says_of_what_and_when_it_is(show):
    page = show(*QUESTIONS["a lost pod"])
    assert (page.find("#verdict").text, "not recreated" in page.find("#findings").text) == ("Needs attention", True)
    assert re.search(r"cluster\.yaml · \d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC", page.find("#source").text)


def test_a_plan_has_its_pending_pods_their_fixes_and_its_map(show):
    page = show("plan", *EXAMPLE)
    assert page.count(".node") == 8
    assert "Fix: Tolerate the taint dedicated=gpu:NoSchedule" in page.find("#findings").text
    page.tile("gpu-a").click()
    assert "default/logs-gpu-a new" in page.find("#details").text
    page.find("summary").click()
    assert "gpu-a, gpu-c" in page.find("details").text
    page.click("Show on the map")
    assert "untolerated taint {dedicated: gpu}" in page.find("#details").text


def test_a_command_can_be_copied(show):
    page = show("explain", *EXAMPLE)
    page.click("Copy")
    page.wait_for("Copied")
    page.find("#search").send_keys(Keys.CONTROL, "v")
    assert page.find("#search").get_attribute("value").startswith("kubectl patch deployment/ranker")


def test_an_explanation_colours_by_verdict_and_shows_scores(show):
    page = show("explain", "web-0", *EXAMPLE)
    assert page.count('.node[data-tone="best"]') == 1
    page.find('.node[data-tone="best"]').click()
    assert "NodeResourcesFit" in page.find("#details").text
    Select(page.find("#colouring")).select_by_visible_text("use of cpu")
    assert page.tile("rt-b").get_attribute("data-note") == "88%"


def test_a_running_pod_that_would_fit_nowhere_now_is_not_called_pending(show):
    page = show("explain", "web", "-f", "-", given=[node("n1", unschedulable=True), pod("web", nodeName="n1")])
    assert (page.exit_code(), page.find("#summary").text.startswith("default/web runs on n1.")) == (0, True)


def test_many_workloads_all_have_their_diagnosis(show):
    page = show("explain", "-f", "-", given=[node("n1"), *(deployment(f"app-{i}", 1, "9") for i in range(14))])
    assert (page.count("details"), page.find("#findings").text.count("The pod needs 9 CPUs")) == (14, 14)


def test_survive_shows_who_is_hurt(show):
    page = show("survive", "--by", "zone", *EXAMPLE)
    page.tile("batch-a").click()
    assert "2 of 6 not rescheduled" in page.find("#details").text


def test_a_rebalancing_shows_a_nodes_pods_before_and_after(show):
    move = json.loads(berth(*QUESTIONS["rebalance"], "-o", "json").stdout)["moves"][0]
    page = show(*QUESTIONS["rebalance"])
    page.tile(move["from"]).click()
    after = (page.tile("a1").get_attribute("data-note"), move["pod"] in page.find("#details").text.split())
    Select(page.find("#colouring")).select_by_visible_text("requests, before the moves")
    before = (page.tile("a1").get_attribute("data-note"), move["pod"] in page.find("#details").text.split())
    assert (before, after) == (("88%, hot", True), ("38%", False))


def test_a_simulation_is_plotted_with_its_true_peaks_and_a_thin_spike_can_be_read(show):
    series = json.loads(berth(*SIMULATION, "-o", "json").stdout)["workloads"][0]["series"]
    peak = max(series["peakUnserved"])
    assert peak > 2 * max(series["unserved"])
    assert re.search(rf"unserved +{int(peak)}", berth(*SIMULATION).stdout)
    page = show(*SIMULATION)
    canvas = page.find("#charts .card + .card canvas")
    assert f"unserved {round(peak)}" in page.find("#charts .card + .card figcaption").text.replace("\n", " ")
    axis = "Chart.getChart(arguments[0]).scales.x"
    assert page.run(f"return {axis}.ticks.map((tick) => tick.label)", canvas) == ["0", *(f"{n}d" for n in range(1, 8))]
    page.run("arguments[0].scrollIntoView()", canvas)
    spike = page.run(f"return {axis}.getPixelForValue(arguments[1] * 840)", canvas, series["peakUnserved"].index(peak))
    ActionChains(page.driver).move_to_element_with_offset(canvas, spike + 2 - canvas.size["width"] / 2, 0).perform()
    page.wait_for("around", "#charts .card + .card figcaption")
    assert f"unserved {round(peak)}" in page.find("#charts .card + .card figcaption").text.replace("\n", " ")


def test_the_theme_switches(show):
    page = show("plan", *EXAMPLE)
    before = page.find("body").value_of_css_property("background-color")
    page.find("#theme").click()
    assert page.find("body").value_of_css_property("background-color") != before


def test_names_and_labels_stay_text(show):
    markup = "</script><!--<img src=x onerror=document.title=1>{{data}}{{charts}}"
    odd = node(markup, labels={ZONE: markup, "rack": markup, markup: markup})
    odd["metadata"]["uid"] = "stored"
    page = show("plan", "-f", "-", given=[odd, pod(markup, "9"), pod("placed" + markup)])
    page.find(".node").click()
    assert (page.count("img"), page.driver.title) == (0, "berth plan")
    for part in ["#details h2", ".zone h3", "#findings"]:
        assert markup in page.find(part).text


def test_the_search_picks_a_name_among_longer_ones_drops_a_wrong_node_and_keeps_the_findings(show):
    page = show("explain", "-f", "-", given=[*(node(f"worker-{i}") for i in range(1, 13)), pod("huge", "9")])
    findings = page.find("#findings").text
    page.find("#search").send_keys("worker-1")
    assert (page.count(".node:not(.dim)"), page.find("#details h2 span").text) == (4, "worker-1")
    page.click("worker-11")
    assert page.find("#details h2 span").text == "worker-11"
    page.find("#search").send_keys("x")
    assert (page.count("[aria-pressed]"), page.count("#details h2"), page.find("#findings").text) == (0, 0, findings)


def test_on_a_phone_a_tap_shows_the_node_at_once(show):
    page = show("explain", "-f", "-", given=[*long_named_nodes(200), pod("huge", "9")], size=PHONE)
    page.find(".node").click()
    top = page.run("return document.querySelector('#details h2').getBoundingClientRect().top")
    assert (0 < top < PHONE[1], page.spills_over()) == (True, False)


def test_by_keyboard_the_findings_come_first_and_the_map_is_one_stop(show):
    page = show("explain", "-f", "-", given=[*long_named_nodes(1000), pod("huge", "9")])
    stops = []
    for _ in range(6):
        ActionChains(page.driver).send_keys(Keys.TAB).perform()
        stops.append(page.run("return document.activeElement.closest('header, section').id"))
    assert stops == ["", "findings", "findings", "nodes", "nodes", "nodes"]
    ActionChains(page.driver).send_keys(Keys.ARROW_RIGHT, Keys.ENTER, Keys.TAB).perform()
    assert page.find("#details h2 span").text.startswith("ip-10-0-3-1")
    assert page.run("return document.activeElement.textContent") == "Close"


def test_five_thousand_nodes_are_one_element_each_and_can_be_searched(show):
    nodes = [node(f"n{i}", labels={ZONE: "abc"[i % 3], "example.com/rack": f"r{i % 120}"}) for i in range(5000)]
    page = show("plan", "-f", "-", given=[*nodes, deployment("web", 20000), pod("needle", "0", nodeName="n4321")])
    assert (page.count(".node"), page.count(".rack")) == (5000, 120)
    assert page.count("*") < 5600
    page.find("#search").send_keys("needle")
    assert (page.count(".node:not(.dim)"), page.find("#details h2 span").text) == (1, "n4321")


def test_what_was_not_judged_and_the_warnings_are_on_the_page(show):
    workflow = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "metadata": {"name": "web"}}
    page = show("plan", "-f", "-", given=[node("n1"), workflow, pod("twice"), pod("twice")])
    assert page.exit_code() == 1
    assert "default/workflow/web" in page.find("#findings").text
    assert "replaces an earlier pod" in page.find("#findings").text
