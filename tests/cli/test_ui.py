"""berth ui on files, in a real browser."""

import http.client
import json
import shlex
import socket
from urllib.parse import urlsplit

import pytest
from browser import PHONE, Page, berth_ui
from objects import ZONE, berth, deployment, node, running, write_config
from selenium.webdriver import Keys


def write(path, *more):
    nodes = [node(f"{zone}1", labels={ZONE: zone}) for zone in "ab"]
    path.write_text("\n".join(map(json.dumps, [*nodes, *running(deployment("web", 2, "3"), ["a1", "b1"]), *more])))
    return path


@pytest.fixture
def url(tmp_path):
    with berth_ui("-f", write(tmp_path / "cluster.json")) as printed:
        yield printed


def get(url, path, method="GET", **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    return response.status, response.read().decode()


def test_a_what_if_is_a_click_and_its_command_gives_the_same_answer(driver, url):
    page = Page(driver, url)
    page.wait_for("Losing a zone", "#findings")
    page.click("Lose a")
    page.wait_for("1 Pending", "#summary")
    same = berth(*shlex.split(page.find("#asked pre").text)[1:])
    assert (page.find("#summary").text in same.stdout, page.exit_code()) == (True, same.returncode)
    page.click("default/deployment/web")
    page.wait_for("Fixes (checked in simulation")
    assert f"--lose {ZONE}=a" in page.find("#asked pre").text
    page.click(f"Undo: lose {ZONE}=a")
    page.wait_for("Losing a zone", "#findings")
    page.tile("b1").click()
    page.click("Drain this node")
    page.wait_for("b1 (drained)")
    assert driver.get_log("browser") == []
    loaded = page.run("return performance.getEntriesByType('resource').map((one) => new URL(one.name).host)")
    assert set(loaded) == {urlsplit(url).netloc}


def test_a_workload_is_scaled_by_keyboard_on_a_phone(driver, url):
    page = Page(driver, url, PHONE)
    page.wait_for("What if")
    page.find("#what-if input").send_keys(Keys.BACKSPACE, "5", Keys.ENTER)
    page.wait_for("3 Pending", "#summary")
    assert ("--scale default/deployment/web=5" in page.find("#asked pre").text, page.spills_over()) == (True, False)


def test_the_page_follows_its_files_through_a_mistake(driver, url, tmp_path):
    page = Page(driver, url + "#command=explain")
    page.wait_for("No pod is Pending.")
    (tmp_path / "cluster.json").write_text("{")
    page.wait_for("cluster.json:2: invalid", "#summary")
    write(tmp_path / "cluster.json", deployment("api", 1, "9"))
    page.wait_for("The pod needs 9 CPUs")


def test_the_page_follows_its_configuration(driver, tmp_path):
    cluster = write(tmp_path / "cluster.json", deployment("api", 1))
    with berth_ui("-f", cluster, *write_config(tmp_path)) as printed:
        page = Page(driver, printed + "#command=explain")
        page.wait_for("No pod stays Pending")
        elsewhere = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "elsewhere", "operator": "Exists"}]}]}
        added = {"requiredDuringSchedulingIgnoredDuringExecution": elsewhere}
        write_config(tmp_path, NodeAffinity={"addedAffinity": added})
        page.wait_for("api-0 stays Pending")


def test_only_its_own_page_is_answered(url):
    port, token = urlsplit(url).port, url.partition("token=")[2]
    own = {"Authorization": f"Bearer {token}"}
    assert get(url, "/answer?command=plan", **own)[0] == 200
    assert get(url, f"/?token={token}", Host=f"localhost:{port}")[0] == 200
    assert [get(url, path)[0] for path in ["/", "/?token=" + "0" * 32, "/version", f"/answer?token={token}"]] == [
        401
    ] * 4
    assert get(url, "/version", **own, Host=f"rebound.example:{port}")[0] == 403
    assert get(url, "/version", **own, Origin="http://other.example")[0] == 403
    assert get(url, "/answer", "POST", **own)[0] == 405
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", port))


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("command=rebalance", "the command is"),
        ("command=plan&drain=nowhere", "nowhere"),
        ("command=plan&scale=x", "--scale takes"),
    ],
)
def test_a_bad_question_gets_its_cause(url, query, cause):
    _, body = get(url, f"/answer?{query}", Authorization=f"Bearer {url.partition('token=')[2]}")
    assert cause in json.loads(body)["error"]


def test_what_cannot_be_served_is_refused_at_the_start(url, tmp_path):
    assert "save what is piped" in berth("ui", "-f", "-", given=[node("n1")]).stderr
    assert berth("ui", "-f", tmp_path / "missing.yaml").returncode == 2
    assert "choose another --port" in berth("ui", "-f", tmp_path / "cluster.json", "--port", urlsplit(url).port).stderr
