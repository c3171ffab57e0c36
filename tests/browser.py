"""Chromium, and berth ui."""

import contextlib
import os
import shutil
import subprocess

from objects import BERTH
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

DESKTOP, PHONE = (1280, 900), (390, 800)


class Page:
    def __init__(self, driver, url, size=DESKTOP):
        self.driver = driver
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        driver.get("about:blank")
        driver.get(url)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def click(self, text):
        self.driver.find_element(By.XPATH, f"//*[self::a or self::button or self::summary][.='{text}']").click()

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def count(self, selector):
        return self.run("return document.querySelectorAll(arguments[0]).length", selector)

    def tile(self, name):
        return self.find(f'.node[title^="{name}:"]')

    def exit_code(self):
        return int(self.find("#verdict").get_attribute("data-exit-code"))

    def spills_over(self):
        return self.run("return document.documentElement.scrollWidth > innerWidth")

    def wait_for(self, text, selector="main"):
        WebDriverWait(self.driver, 30, 0.05).until(
            lambda _: text in self.find(selector).text, f"no {text!r} on the page"
        )


def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    quiet = ["background-networking", "component-update", "sync", "quic", "gpu"]
    for flag in ["--headless", "--no-first-run", "--no-proxy-server", *(f"--disable-{what}" for what in quiet)]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


@contextlib.contextmanager
def berth_ui(*arguments):
    """Gives the URL that it prints."""
    with subprocess.Popen([BERTH, "ui", *map(str, arguments)], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[1]
        finally:
            server.terminate()
    assert server.returncode == 0
