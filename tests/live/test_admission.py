import json
import subprocess
import urllib.parse
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from control_plane import ROOT, collection_of, https_call, kubernetes_program, path_of, wait_until
from objects import (
    annotated,
    apart,
    berth,
    binding,
    deployment,
    inside,
    node,
    own_object,
    pod,
    pools,
    taint,
    trust_groups,
    with_image,
)
from observations import condition, node_of, wait_until_bound
from pipeline import REPOSITORY, trust_rules
from stock import controllers, kube_scheduler
from webhook import TEMPLATES, Webhook, push, refusal

MAIN, DEVELOP = "a1" * 20, "b2" * 20
PRODUCTION = binding("main", None, "prod", policies=["prod-nodepool-gpu", "high-priority"])
BINDINGS = [{k: v for k, v in PRODUCTION.items() if v}, binding("develop", "dev-nodepool-cpu", "dev")]


@pytest.fixture
def start(policy_plane, tmp_path):
    """Starts the webhook on a cluster with the templates, a policy of these fields, and other objects."""
    started = []

    def begin(*others, values=(), **spec):
        policy = own_object("SchedulingPolicy", "shop", **{"bindings": BINDINGS} | spec)
        policy_plane.create_all([*TEMPLATES, policy, *others])
        started.append(Webhook(policy_plane, tmp_path, *values).__enter__())
        return started[0]

    yield begin
    for webhook in started:
        webhook.__exit__()
    for item in TEMPLATES[:2]:
        policy_plane.delete(item)


def built_from(commit, name="web", **spec):
    return with_image(pod(name, **spec), f"{REPOSITORY}:{commit}")


def bind(plane, item, node_name, **metadata):
    """The refusal, if any, of a Binding that is only tried. Both ways to make one must agree."""
    metadata["name"] = item["metadata"]["name"]
    target = {"apiVersion": "v1", "kind": "Binding", "metadata": metadata, "target": {"name": node_name}}
    paths = [path_of(item) + "/binding", collection_of(target)]
    (told,) = {refusal(plane.request, "POST", path + "?dryRun=All", target) for path in paths}
    return told


def recorded(plane):
    repositories = plane.items("berth.dev/v1alpha1", "Repository")
    return {(one["ref"], one["commit"]) for r in repositories for one in r["spec"]["pushes"] if "deleted" not in one}


def test_from_a_push_to_a_pod_in_its_pool_and_again_after_a_restart(plane, start, serve):
    pinned = f"{MAIN}@sha256:{64 * '0'}"
    grade = yaml.safe_load(berth("trust", f"{REPOSITORY}:{pinned}").stdout)
    webhook, scheduler = start(*pools(), grade), serve()
    assert webhook.deliver(push("heads/main", MAIN))[0] == 200
    web = plane.create(built_from(pinned))
    labels = {"git-repo": "acme.web", "commit-sha": MAIN, "env-type": "prod"}
    assert web["metadata"]["labels"] == labels | {"schedule": "prod-nodepool-gpu.high-priority"}
    assert (web["spec"]["priorityClassName"], web["spec"]["priority"]) == ("high-priority", 1_000_000)
    assert node_of(plane, web) == "gpu"
    assert webhook.deliver(push("heads/develop", DEVELOP))[0] == 200

    webhook.process.kill()
    scheduler.kill()
    assert "failed calling webhook" in refusal(plane.create, built_from(MAIN, "early"))
    for namespace in ["kube-system", "kube-public"]:
        assert refusal(webhook.dry_run, inside(namespace, pod("vital"))) is None
    plane.request("PATCH", path_of(web) + "/status", {"status": {"phase": "Running"}})
    webhook.start()
    serve()
    assert node_of(plane, plane.create(built_from(MAIN[:7], "second"))) == "gpu"
    assert node_of(plane, plane.create(built_from(DEVELOP, "third"))) == "dev"


def test_a_deployment_makes_its_pods_once_and_offline_agrees(plane, start, serve, tmp_path):
    webhook = start(*pools())
    webhook.deliver(push("heads/main", MAIN))
    web = with_image(deployment("web", 3), f"{REPOSITORY}:{MAIN}")

    def plan():
        done = berth("plan", "--live", "--kubeconfig", plane.kubeconfig(), "-f", "-", "-o", "json", given=[web])
        return [one["node"] for one in json.loads(done.stdout)["placed"]]

    assert plan() == 3 * ["gpu"]
    serve()
    with controllers(plane, tmp_path, "deployment,replicaset"):
        plane.create(web)
        assert list(wait_until_bound(plane, 3).values()) == 3 * ["gpu"]
    assert plan() == []


def test_all_that_a_policy_carries_shows_in_the_pod(start):
    term = {"matchExpressions": [{"key": "disk", "operator": "In", "values": ["ssd"]}]}
    on_ssd = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    night = {"name": "night", "affinity": on_ssd | apart("db"), "priorityClassName": "batch-low", "require": "a == 1"}
    by_rack = {"maxSkew": 1, "topologyKey": "rack", "whenUnsatisfiable": "ScheduleAnyway", "matchLabelKeys": ["app"]}
    night["topologySpreadConstraints"] = [by_rack]
    grants = [{"namespaces": ["default"], "allow": ["taints", "topology"]}]
    webhook = start(policies=[night], bindings=[binding("*", "night", "batch")], annotations=grants)
    webhook.deliver(push("heads/x/y", MAIN))
    subject = annotated(built_from(MAIN, labels={"app": "web"}, affinity=apart("web")), require="b == 2")
    subject["metadata"]["annotations"]["io.kubernetes.cri-o.scheduler/taints"] = "spot=yes:NoSchedule"
    subject["metadata"]["annotations"]["io.containerd.scheduler/topology"] = "zone"
    made = webhook.dry_run(subject)
    spec = made["spec"]
    assert (spec["priority"], spec["preemptionPolicy"]) == (-10, "Never")
    assert spec["affinity"]["nodeAffinity"] == on_ssd["nodeAffinity"]
    assert len(spec["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]) == 2
    assert taint("spot=yes") in spec["tolerations"]
    assert spec["topologySpreadConstraints"][0]["topologyKey"] == "topology.kubernetes.io/zone"
    assert made["metadata"]["annotations"]["berth.dev/require"] == "(a == 1) && (b == 2)"


def test_nothing_that_a_pod_says_wins_it_a_better_place(plane, start):
    webhook = start(*pools())
    webhook.deliver(push("heads/main", MAIN))
    webhook.deliver(push("heads/develop", DEVELOP))
    for spec in [
        {"tolerations": [{"operator": "Exists"}]},
        {"priorityClassName": "high-priority"},
        {"nodeName": "gpu"},
    ]:
        assert "only for pods under the policy" in refusal(plane.create, built_from("latest", **spec))
    forged = plane.create(built_from("latest", "forged", labels={"env-type": "prod", "commit-sha": MAIN}))
    assert "labels" not in forged["metadata"]
    assert "not a commit" in forged["metadata"]["annotations"]["berth.dev/admission-warnings"]
    for subresource in ["", "/status"]:
        told = webhook.edit(forged, subresource, lambda it: it["metadata"].update(labels={"env-type": "prod"}))
        assert "is for berth to set" in told
    assert "only for pods" in webhook.edit(
        forged, "", lambda it: it["spec"]["tolerations"].append({"operator": "Exists"})
    )
    assert webhook.edit(forged, "", lambda it: it["metadata"].update(labels={"team": "a"})) is None
    web = plane.create(built_from(MAIN))
    assert "is for berth to set" in webhook.edit(web, "", lambda it: it["metadata"]["labels"].pop("env-type"))
    shell = [{"name": "shell", "image": f"{REPOSITORY}:{DEVELOP}"}]
    told = webhook.edit(web, "/ephemeralcontainers", lambda it: it["spec"].update(ephemeralContainers=shell))
    assert "it was placed as prod" in told
    webhook.deliver(push("heads/main", MAIN, deleted=True))
    wait_until(lambda: "labels" not in webhook.dry_run(built_from(MAIN, "late"))["metadata"], "the deletion to count")
    assert "it was placed as prod" in webhook.edit(web, "", lambda it: with_image(it, f"{REPOSITORY}:{DEVELOP}"))
    assert webhook.edit(web, "", lambda it: it["metadata"]["labels"].update(team="a")) is None


def test_a_binding_is_checked_as_a_node_name_is(plane, start):
    zonal = {"name": "zonal", "nodeSelector": {"zone": "a"}}
    in_zone = node("gpu-a", labels={"nodepool": "prod-gpu", "zone": "a"})
    webhook = start(*pools(), in_zone, policies=[zonal], bindings=[BINDINGS[0], binding("develop", "zonal", "dev")])
    webhook.deliver(push("heads/main", MAIN))
    webhook.deliver(push("heads/develop", DEVELOP))
    web, other = plane.create(built_from(MAIN)), plane.create(pod("other"))
    assert (bind(plane, web, "gpu"), bind(plane, other, "dev")) == (None, None)
    assert "the node gpu is only for pods under the policy prod-nodepool-gpu" in bind(plane, other, "gpu")
    assert "is unknown and may be" in bind(plane, other, "not-yet")
    assert "only for pods under" in bind(plane, plane.create(built_from(DEVELOP, "zonal")), "gpu-a")
    assert "is for berth to set" in bind(plane, other, "dev", labels={"env-type": "prod"})


def test_a_pool_that_has_only_a_taint_is_guarded_too(plane, start):
    tainted = {"name": "tainted", "exclusive": True, "tolerations": [taint("team=shop")]}
    nodes = [node("kept", taints=[taint("team=shop")]), node("open")]
    webhook = start(*nodes, policies=[tainted], bindings=[binding("main", "tainted", "prod")])
    webhook.deliver(push("heads/main", MAIN))
    web, other = plane.create(built_from(MAIN)), plane.create(pod("other"))
    assert (bind(plane, web, "kept"), bind(plane, other, "open")) == (None, None)
    assert "only for pods under the policy tainted" in bind(plane, other, "kept")
    assert "only for pods under the policy tainted" in refusal(plane.create, pod("direct", nodeName="kept"))


def test_no_other_image_gets_into_an_exclusive_pool(plane, start):
    early = built_from(MAIN, "early", nodeName="gpu")
    listed = BINDINGS[0] | {"otherImages": ["tools.example/*"]}
    webhook = start(*pools(), early, built_from(MAIN, "waiting"), bindings=[listed])
    webhook.deliver(push("heads/main", MAIN))
    stranger = [{"name": "extra", "image": "example.com/any:1"}]
    assert "otherImages" in refusal(plane.create, built_from(MAIN, nodeName="gpu", initContainers=stranger))
    assert "no ImageTrust" in refusal(plane.create, built_from(f"{MAIN}@sha256:{64 * '0'}", nodeName="gpu"))

    def debug(item, image):
        shell = [{"name": "shell", "image": image}]
        return webhook.edit(item, "/ephemeralcontainers", lambda it: it["spec"].update(ephemeralContainers=shell))

    # Two of these are older than the webhook, and so have none of its labels.
    for item in [plane.create(built_from(MAIN, nodeName="gpu")), early, pod("waiting")]:
        assert "otherImages" in debug(item, "example.com/any:1")
        assert debug(item, "tools.example/shell:1") is None
        assert webhook.edit(item, "", lambda it: with_image(it, "example.com/any:1")) is not None
        assert "no ImageTrust" in webhook.edit(
            item, "", lambda it: with_image(it, f"{REPOSITORY}:{MAIN}@sha256:{64 * '0'}")
        )


def test_a_pool_without_a_taint_leaves_other_pods_the_other_nodes(plane, start, serve):
    big = {"name": "big", "exclusive": True, "nodeSelector": {"pool": "big", "owner": "shop"}}
    start(node("big", "64", big["nodeSelector"]), node("small"), policies=[big], bindings=[])
    serve()
    assert node_of(plane, plane.create(pod("web"))) == "small"


@pytest.mark.parametrize(
    ("value", "rules", "is_guarded"), [("null", {}, False), ("true", {}, True), ("false", {"trust": {}}, False)]
)
def test_the_value_that_overrides_whether_trust_is_guarded(plane, start, value, rules, is_guarded):
    start(*trust_groups(), values=[f"webhook.imageTrust={value}"], bindings=[], **rules)
    assert (bind(plane, plane.create(pod("web")), "prod") is not None) == is_guarded


def test_a_policy_with_a_mistake_is_refused(plane, start):
    start()
    for fields, cause in [({"require": "a =="}, "the policy p"), ({"affinity": {"nodeAfinity": {}}}, "did you mean")]:
        assert cause in refusal(plane.create, own_object("SchedulingPolicy", "bad", policies=[{"name": "p"} | fields]))


def test_deliveries_that_are_not_githubs_change_nothing(plane, start):
    webhook = start()
    event = push("heads/main", MAIN)
    assert [webhook.deliver(event, secret=secret)[0] for secret in [None, "wrong"]] == [401, 401]
    assert webhook.deliver(b"{not json", secret="wrong")[0] == 401
    deep = b'{"a":' + 100_000 * b"[" + 100_000 * b"]" + b"}"
    for body in [b"{not json", b"", b"[]", deep, event | {"after": "zz"}, event | {"ref": "main"}, {"ref": "refs/x"}]:
        assert webhook.deliver(body)[0] == 400
    assert webhook.deliver(b"", **{"Content-Length": str(26 << 20)})[0] == 413
    assert [https_call(webhook.port, "/mutate", body=body)[0] for body in ["{", "{}"]] == [400, 400]
    assert webhook.deliver({"zen": "x"}, "ping") == (200, "pong\n")
    assert webhook.deliver(event, "issues")[0] == 200
    assert recorded(plane) == set()
    # The example in GitHub's documentation: the signature is right, and the body is no event.
    example = {"X-Hub-Signature-256": "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"}
    assert webhook.deliver(b"Hello, World!", secret=None, **example)[0] == 400


def test_a_pod_with_fields_of_a_later_kubernetes_passes_the_webhook(start):
    later = pod("later", schedulingGroup={"podGroupName": "gang"}, placementHints={"near": "db"})
    later["spec"]["tolerations"] = [{"key": "sla", "operator": one, "value": "1"} for one in ["Gt", "SemverGt"]]
    request = {"uid": "1", "operation": "CREATE", "namespace": "default", "object": later}
    request |= {"kind": {"version": "v1", "kind": "Pod"}, "resource": {"version": "v1", "resource": "pods"}}
    review = json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
    webhook = start()
    for path in ["/mutate", "/validate"]:
        response = json.loads(https_call(webhook.port, path, body=review)[1])["response"]
        assert response["allowed"], response


def test_forms_tags_deletions_and_deliveries_again_or_out_of_order(plane, start):
    webhook = start()
    form = urllib.parse.urlencode({"payload": json.dumps(push("heads/main", MAIN))}).encode()
    assert webhook.deliver(form, **{"Content-Type": "application/x-www-form-urlencoded"})[1].startswith("recorded")
    assert webhook.deliver(push("heads/main", MAIN))[1].startswith("known already")
    webhook.deliver(push("tags/v1", MAIN) | {"after": "f" * 40})
    webhook.deliver(push("heads/develop", DEVELOP, 1_790_000_100, deleted=True))
    webhook.deliver(push("heads/develop", DEVELOP, 1_790_000_050))
    assert recorded(plane) == {("refs/heads/main", MAIN), ("refs/tags/v1", MAIN)}
    (stored,) = plane.items("berth.dev/v1alpha1", "Repository")
    assert (stored["spec"]["name"], stored["spec"]["private"]) == ("acme/web", True)
    events = [push("heads/a", f"{i:040x}", name="a_b/.c") for i in range(1, 25)]
    with ThreadPoolExecutor(6) as pool:
        assert {status for status, _ in pool.map(webhook.deliver, events)} == {200}
    assert len(recorded(plane)) == 26


def test_a_new_grade_wakes_the_pod_that_waited(plane, start, serve, root_ca, image, evidence):
    replaces = ["webhook.schedulerNames={default-scheduler}"]
    start(trust_groups()[0], values=replaces, bindings=[], trust=trust_rules(root_ca))
    serve()
    web = plane.create(with_image(pod("web"), image.reference))
    assert "weren't in sandbox-node-group" in condition(plane, web)["message"]
    done = berth("trust", image.reference, *evidence, "--live", "--kubeconfig", plane.kubeconfig())
    assert "is for prod-node-group" in done.stderr
    plane.create(yaml.safe_load(done.stdout))
    assert node_of(plane, web) == "prod"


def test_kube_scheduler_is_steered_from_the_nodes_that_would_be_refused(plane, start, root_ca, tmp_path):
    production, sandbox = trust_groups()
    production["status"]["allocatable"]["cpu"] = "64"
    start(production, sandbox, bindings=[], trust=trust_rules(root_ca))
    with kube_scheduler(plane, tmp_path):
        assert node_of(plane, plane.create(pod("web"))) == "sandbox"
    assert "affinity" not in plane.create(pod("ours", schedulerName="berth"))["spec"]


def test_strict_trust_does_not_lock_berth_out(plane, start, serve, root_ca):
    start(*trust_groups(), bindings=[], trust=trust_rules(root_ca) | {"strict": {"enabled": True}})
    serve()
    assert "may run nowhere" in condition(plane, plane.create(pod("web")))["message"]
    own = plane.create(inside("kube-public", pod("webhook")))
    assert node_of(plane, own)
    plane.delete(own)


def test_no_way_round_the_scheduler_leads_to_production(plane, start, root_ca, image, evidence):
    grade = yaml.safe_load(berth("trust", image.reference, *evidence).stdout)
    webhook = start(*trust_groups(), grade, bindings=[], trust=trust_rules(root_ca))
    cause = "the node prod is in prod-node-group"
    assert cause in refusal(plane.create, pod("direct", nodeName="prod"))
    assert "is unknown and may be" in refusal(plane.create, pod("early", nodeName="not-yet"))
    plane.create(pod("harmless", nodeName="sandbox"))

    other = plane.create(pod("other", schedulerName="mine"))
    assert cause in bind(plane, other, "prod")
    assert bind(plane, other, "sandbox") is None

    web = plane.create(with_image(pod("web", nodeName="prod"), image.reference))
    assert cause in webhook.edit(web, "", lambda it: with_image(it, "example.com/other:1"))

    def debug(name):
        shell = [{"name": "shell", "image": name}]
        return webhook.edit(web, "/ephemeralcontainers", lambda it: it["spec"].update(ephemeralContainers=shell))

    assert cause in debug("example.com/tools:1")
    assert debug(image.reference) is None
    waiting = plane.create(with_image(pod("waiting", schedulerName="mine"), image.reference))
    assert "less trusted image" in webhook.edit(waiting, "", lambda it: with_image(it, "example.com/other:1"))
    plane.delete(grade)
    wait_until(lambda: debug(image.reference), "the grade to be forgotten")


def test_the_webhook_does_not_start_without_what_it_needs(policy_plane, signer, tmp_path):
    tls = ["--tls-cert-file", signer.path, "--tls-private-key-file", signer.key, "--bind-address=127.0.0.1"]
    (tmp_path / "empty").write_text("\n")
    for user, flags, cause in [
        ("admin", ["--bind-address=127.0.0.1"], "give --tls-cert-file"),
        ("guest", tls, "cannot list schedulingpolicies"),
        ("admin", [*tls, "--github-secret-file", tmp_path / "empty"], "expected the secret alone"),
    ]:
        done = berth("webhook", "--kubeconfig", policy_plane.kubeconfig(user), *flags)
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize(
    "path",
    ["examples/compose/compose.yaml", "tests/cli/compose/everything.yaml", "tests/cli/compose/stateful/compose.yaml"],
)
def test_the_api_server_takes_what_convert_writes(plane, path):
    manifests = berth("convert", "-f", ROOT / path, "-n", "default").stdout
    command = [kubernetes_program("kubectl"), "--kubeconfig", plane.kubeconfig(), "create", "--dry-run=server"]
    command += ["--validate=strict", "-f-"]
    done = subprocess.run(command, input=manifests, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("created") == manifests.count("---\n")
