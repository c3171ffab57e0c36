"""The pages, in a real browser."""

import os
import shutil

import pytest
from control_plane import ROOT
from objects import EXAMPLE, ZONE, berth, deployment, node, pod
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select


class Page:
    def __init__(self, driver):
        self.driver = driver

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def count(self, selector):
        return self.driver.execute_script("return document.querySelectorAll(arguments[0]).length", selector)

    def tile(self, name):
        return self.find(f'.node[title^="{name}:"]')


@pytest.fixture(scope="module")
def driver():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    quiet = ["background-networking", "component-update", "sync", "quic", "gpu"]
    for flag in ["--headless", "--no-first-run", "--window-size=1280,900", *(f"--disable-{what}" for what in quiet)]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as browser:
        yield browser


@pytest.fixture
def show(driver, tmp_path):
    def load(*arguments, given=None):
        (tmp_path / "page.html").write_text(berth(*arguments, "-o", "html", given=given).stdout)
        driver.get((tmp_path / "page.html").as_uri())
        return Page(driver)

    yield load
    assert driver.get_log("browser") == []
    assert driver.execute_script("return performance.getEntriesByType('resource')") == []


def test_a_plan_has_its_map_its_pending_pods_and_their_fixes(show):
    page = show("plan", *EXAMPLE)
    assert (page.count(".zone"), page.count(".node")) == (3, 8)
    assert "Tolerate the taint dedicated=gpu:NoSchedule" in page.find("#findings").text
    page.tile("gpu-a").click()
    assert "default/logs-gpu-a new" in page.find("#details").text
    page.find(".card h2 button").click()
    assert "untolerated taint {dedicated: gpu}" in page.find("#details").text


def test_an_explanation_colours_by_verdict_and_shows_scores(show):
    page = show("explain", "web-0", *EXAMPLE)
    assert page.count('.node[data-tone="best"]') == 1
    page.find('.node[data-tone="best"]').click()
    assert "NodeResourcesFit" in page.find("#details").text
    Select(page.find("#colouring")).select_by_visible_text("use of cpu")
    assert page.tile("rt-b").get_attribute("data-note") == "88%"


def test_survive_shows_who_is_hurt(show):
    page = show("survive", "--by", "zone", *EXAMPLE)
    page.tile("batch-a").click()
    assert "2 of 6 not rescheduled" in page.find("#details").text


def test_a_rebalancing_shows_its_moves_and_the_nodes_before_and_after(show):
    page = show("rebalance", "-f", ROOT / "examples" / "rebalance")
    assert "Moves, in order" in page.find("#findings").text
    after = page.tile("a1").get_attribute("data-note")
    Select(page.find("#colouring")).select_by_visible_text("requests, before the moves")
    assert (page.tile("a1").get_attribute("data-note"), after) == ("88%, hot", "38%")


def test_a_plan_shows_the_nodes_to_add(show):
    folder = ROOT / "examples" / "sizing"
    page = show("plan", "-f", folder / "cluster.yaml", "--scale=deploy/web=22", "--node-pools", folder / "pools.yaml")
    assert "Nodes to add" in page.find("#findings").text
    assert page.tile("large-new-1").is_displayed()


def test_a_simulation_is_plotted_and_a_plot_can_be_read(show):
    folder = ROOT / "examples" / "simulate"
    page = show(
        "simulate", "-f", folder / "shop.yaml", "--load", folder / "load.yaml", "--node-pools", folder / "pools.yaml"
    )
    captions = page.find("#charts").text
    assert [name for name in ["nodes", "Pending", "price", "replicas", "unserved"] if name not in captions] == []
    ActionChains(page.driver).move_to_element(page.find("figure svg")).perform()
    assert "at 3d" in page.find("figcaption").text


def test_the_theme_switches(show):
    page = show("plan", *EXAMPLE)
    before = page.find("body").value_of_css_property("background-color")
    page.find("#theme").click()
    assert page.find("body").value_of_css_property("background-color") != before


def test_names_and_labels_stay_text(show):
    markup = "</script><!--<img src=x onerror=document.title=1>{{data}}"
    odd = node(markup, labels={ZONE: markup, "rack": markup, markup: markup})
    odd["metadata"]["uid"] = "stored"
    page = show("plan", "-f", "-", given=[odd, pod(markup, "9"), pod("placed" + markup)])
    page.find(".node").click()
    assert (page.count("img"), page.driver.title) == (0, "berth plan")
    for part in ["#details h2", ".zone h3", ".card h2"]:
        assert markup in page.find(part).text


def test_five_thousand_nodes_are_one_element_each_and_can_be_searched(show):
    nodes = [node(f"n{i}", labels={ZONE: "abc"[i % 3], "example.com/rack": f"r{i % 120}"}) for i in range(5000)]
    page = show("plan", "-f", "-", given=[*nodes, deployment("web", 20000), pod("needle", "0", nodeName="n4321")])
    assert (page.count(".node"), page.count(".rack")) == (5000, 120)
    assert page.count("*") < 5500
    page.find("#search").send_keys("needle")
    assert (page.count(".node:not(.dim)"), page.find("#details h2").text) == (1, "n4321")


def test_what_was_not_judged_is_on_the_page(show):
    workflow = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "metadata": {"name": "web"}}
    page = show("plan", "-f", "-", given=[node("n1"), workflow])
    assert page.find("#summary").text.endswith("1 object not judged.")
    assert "default/workflow/web" in page.find("#findings").text
