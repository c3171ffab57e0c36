"""Exit code 0 means that everything was judged."""

import bz2
import copy
import functools
import gzip
import json
import lzma
import resource
import subprocess

import pytest
import yaml
from control_plane import ROOT
from custom import custom as any_custom
from objects import BERTH, EXAMPLE, berth, budget, deployment, node, own_object, pod, running

CLUSTER = EXAMPLE[:2]
WEB = yaml.safe_dump(deployment("web", 1))
custom = functools.partial(any_custom, name="it")


def job(labels=None, **spec):
    made = custom("batch/v1", "Job", template={"spec": pod("p", restartPolicy="Never")["spec"]}, **spec)
    return made | {"metadata": {"name": "it", "labels": labels or {}}}


def save(folder, name, *items):
    (folder / name).write_text(yaml.safe_dump_all(items))
    return folder / name


def assert_refused(done, cause):
    assert (done.returncode, done.stdout, cause in done.stderr) == (2, "", True), done.stderr


CLONE_SET = custom("apps.kruise.io/v1alpha1", "CloneSet", **deployment("web", 3, "100")["spec"])


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("", "<stdin>: holds no objects"),
        ("---\n# Source: chart/templates/web.yaml\n---\n", "holds no objects"),
        ("{apiVersion: v1, kind: List, items: []}", "holds no objects"),
        (WEB.replace("kind: Deployment", "kind: Deploymnet"), 'did you mean "Deployment"?'),
        (WEB.replace("apps/v1", "app/v1"), "use apps/v1"),
        (WEB.replace("apiVersion: apps/v1\n", ""), "apiVersion: is required; use apps/v1"),
        (WEB.replace("resources:", "resource:"), 'unknown field; did you mean "resources"?'),
        (WEB.replace("image:", "imagePullPolcy: Always\n        image:"), 'did you mean "imagePullPolicy"?'),
        ([custom("policy.k8s.io/v1", "PodDisruptionBudget")], "use policy/v1"),
        ([custom("networking.k8s.oi/v1", "Ingress")], "use networking.k8s.io/v1"),
        ("{apiVersion: v1, kind: ConfigMap, metadata: {}}", "metadata.name: is required"),
        ("{apiVersion: apps/v1, kind: Deploymnet, metadata: {name: a, uid: u}}", 'did you mean "Deployment"?'),
        ("coalesce.go:286: warning: cannot overwrite table\n---\n" + WEB, "a line of helm's log"),
        ([custom("v1", "ConfigMpa")], 'did you mean "ConfigMap"?'),
        ([custom("networking.k8s.io/v1", "Ingress", rule=[])], 'did you mean "rules"?'),
        ([custom("v1", "Service", ports=[{"port": "80"}])], "spec.ports[0].port: expected a number"),
        (
            [custom("extensions/v1beta1", "Deployment")],
            '1.34 serves no Deployment in "extensions/v1beta1"; use apps/v1',
        ),
        ([custom("batch/v1beta1", "CronJob")], 'serves no CronJob in "batch/v1beta1"; use batch/v1'),
        ([custom("extensions/v1beta1", "Ingress")], "use networking.k8s.io/v1"),
        ([custom("autoscaling/v2beta2", "HorizontalPodAutoscaler")], "use autoscaling/v2"),
        ([custom("policy/v1beta1", "PodSecurityPolicy")], "was removed in Kubernetes 1.25"),
        ([custom("resource.k8s.io/v1alpha2", "DeviceClass")], "use resource.k8s.io/v1"),
        ([own_object("SchedulingPolicy", "p", polices=[])], 'did you mean "policies"?'),
        ([own_object("Policy", "p")], '"Policy" is not a kind'),
        ("NAME: shop\nLAST DEPLOYED: Mon\nHOOKS:\nMANIFEST:\n---\n" + WEB, "use helm template"),
        ('Release "shop" has been upgraded. Happy Helming!\nNAME: shop\n---\n' + WEB, "use helm template"),
        ("Pulled: registry.example/shop:1\nDigest: sha256:0\n---\n" + WEB, 'begins with "Pulled:"'),
        (WEB + "---\nPulled: registry.example/shop:1\n---\n" + WEB, 'begins with "Pulled:"'),
        ("Warning: a: b is deprecated\n" + WEB, 'begins with "Warning:"'),
        ("Warning: old\n" + json.dumps(pod("a")), 'begins with "Warning:"'),
    ],
)
def test_what_kubectl_would_refuse_is_bad_input(given, cause):
    assert_refused(berth("plan", *CLUSTER, "-f", "-", given=given), cause)


@pytest.mark.parametrize(("packer", "name"), [(gzip, "gzip"), (bz2, "bzip2"), (lzma, "xz")])
def test_a_compressed_file_is_named_as_such(tmp_path, packer, name):
    (tmp_path / "web.yaml").write_bytes(packer.compress(WEB.encode()))
    assert_refused(berth("plan", *CLUSTER, "-f", tmp_path / "web.yaml"), f"is compressed with {name}")
    (tmp_path / "web.yaml").rename(tmp_path / "web.yaml.gz")
    save(tmp_path, "other.yaml", pod("other"))
    assert_refused(berth("plan", *CLUSTER, "-f", tmp_path), f"is compressed with {name}")


def test_an_empty_file_among_others_gets_a_warning_and_an_empty_dump_is_fine(tmp_path):
    save(tmp_path, "web.yaml", deployment("web", 1))
    save(tmp_path, "disabled.yaml")
    dump = "{apiVersion: v1, kind: List, items: [], metadata: {resourceVersion: ''}}"
    done = berth("plan", *CLUSTER, "-f", tmp_path, "-f", "-", given=dump)
    assert (done.returncode, done.stderr) == (0, f"warning: {tmp_path}/disabled.yaml: holds no objects\n")


@pytest.mark.parametrize("name", ["kustomization.yaml", "kustomization.yml", "Kustomization"])
def test_a_kustomize_folder_is_never_read_as_plain_files(tmp_path, name):
    app = tmp_path / "my app"
    app.mkdir()
    save(app, "web.yaml", deployment("web", 1))
    save(
        app, name, {"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization", "resources": ["web.yaml"]}
    )
    for path in [tmp_path, app, app / name]:
        assert_refused(berth("plan", *CLUSTER, "-f", path), f"kubectl kustomize '{app}' | berth plan -f -")


def test_nor_is_a_chart():
    assert_refused(berth("lint", "-f", ROOT / "deploy" / "chart"), "is a Helm chart; render it first")


@pytest.mark.parametrize(
    "item",
    [
        CLONE_SET,
        custom("apps.kubeblocks.io/v1", "Cluster"),
        custom("acid.zalan.do/v1", "postgresql", numberOfInstances=2),
        custom("kafka.strimzi.io/v1beta2", "KafkaBridge", replicas=3),
        custom("monitoring.coreos.com/v1", "ThanosRuler"),
        custom("helm.toolkit.fluxcd.io/v2", "HelmRelease"),
        custom("serving.knative.dev/v1", "Configuration", template={"spec": pod("p")["spec"]}),
        custom("example.com/v1", "Widget", engine={"resources": {"requests": {"cpu": "1"}}}),
        custom("example.com/v1", "Gadget", colour="blue"),
        custom("apps.openshift.io/v1", "DeploymentConfig", template={"spec": pod("p")["spec"]}),
        job({"kueue.x-k8s.io/queue-name": "gpus"}, suspend=True),
        job(suspend=True),
        custom("mongodbcommunity.mongodb.com/v1", "MongoDBCommunity", members=3),
        custom("minio.min.io/v2", "Tenant", pools=[{"servers": 4}]),
        job(managedBy="kueue.x-k8s.io/multikueue"),
    ],
    ids=lambda item: item["kind"],
)
def test_pods_that_cannot_be_worked_out_are_not_judged_until_their_kind_is_ignored(item):
    kind = f"{item['kind']}.{item['apiVersion'].split('/')[0]}"
    done = berth("plan", *CLUSTER, "-f", "-", "-o", "json", given=[item])
    (listed,) = json.loads(done.stdout)["notJudged"]
    assert (done.returncode, listed["object"], listed["kind"]) == (1, f"default/{item['kind'].lower()}/it", kind)
    for ignored, code in [(kind, 0), (kind.lower(), 0), (item["kind"], 0), (item["kind"] + ".other.io", 1)]:
        assert berth("plan", *CLUSTER, "-f", "-", "--ignore-kind", ignored, given=[item]).returncode == code


def test_kinds_that_make_no_pods_pass_in_silence():
    dumped = CLONE_SET | {"metadata": {"name": "running", "uid": "u"}}
    given = [
        custom("monitoring.coreos.com/v1", "ServiceMonitor", selector={"matchLabels": {"image": "x"}}),
        custom("monitoring.coreos.com/v1", "PrometheusRule", groups=[]),
        custom("monitoring.coreos.com/v1alpha1", "AlertmanagerConfig"),
        custom("cert-manager.io/v1", "Certificate", privateKey={"size": 2048}),
        custom("gateway.networking.k8s.io/v1", "HTTPRoute"),
        custom("kafka.strimzi.io/v1beta2", "KafkaTopic", replicas=3),
        custom("kyverno.io/v1", "ClusterPolicy", rules=[{"validate": {"pattern": {"spec": {"containers": []}}}}]),
        custom("argoproj.io/v1alpha1", "AnalysisTemplate", job={"containers": []}),
        custom("keda.sh/v1alpha1", "TriggerAuthentication"),
        custom("example.com/v1", "WidgetPolicy", colour="blue"),
        custom("v1", "Service", selector={"app": "web"}),
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": {"containers": "x"}},
        *yaml.safe_load_all((ROOT / "deploy" / "chart" / "crds" / "policies.yaml").read_text()),
        custom("k8s.nginx.org/v1", "VirtualServer"),
        custom("jetstream.nats.io/v1beta2", "Stream", replicas=3),
        dumped,
        pod("web"),
    ]
    done = berth("plan", *CLUSTER, "-f", "-", "-o", "json", "--strict", given=given)
    assert (done.returncode, done.stderr, json.loads(done.stdout)["notJudged"]) == (0, "", [])


@pytest.mark.parametrize(
    "command",
    [
        ["plan"],
        ["plan", "--compare-config", ROOT / "examples" / "packing.yaml"],
        ["explain"],
        ["explain", "deploy/web"],
        ["capacity", "deploy/web"],
        ["survive"],
        ["lint", "--only", "missing-requests"],
        ["rebalance"],
    ],
    ids=lambda command: " ".join(map(str, command[:2])),
)
def test_every_command_owns_up(command):
    given = [node("n1", "8"), node("n2", "8"), *running(deployment("web", 2), ["n1", "n2"]), CLONE_SET]
    for item in given[2:5]:
        item["spec"].get("template", item)["spec"]["containers"][0]["resources"]["requests"]["memory"] = "1Gi"
    assert berth(*command, "-f", "-", "--ignore-kind", "CloneSet", given=given).returncode == 0
    table, data = (berth(*command, "-f", "-", "-o", form, given=given) for form in ["table", "json"])
    assert (table.returncode, data.returncode) == (1, 1)
    assert "default/cloneset/it" in table.stdout
    assert "--ignore-kind CloneSet.apps.kruise.io" in table.stdout
    assert [one["object"] for one in json.loads(data.stdout)["notJudged"]] == ["default/cloneset/it"]


def test_so_do_sarif_and_a_snapshot():
    given = [node("n1"), CLONE_SET]
    (run,) = json.loads(berth("lint", "-f", "-", "-o", "sarif", given=given).stdout)["runs"]
    (notice,) = run["invocations"][0]["toolExecutionNotifications"]
    assert "default/cloneset/it" in notice["message"]["text"]
    saved = berth("snapshot", "-f", "-", given=given)
    assert (saved.returncode, berth("plan", "-f", "-", given=saved.stdout).returncode) == (1, 1)


@pytest.fixture
def dump():
    return [node("n1", "8"), *running(deployment("web", 4), ["n1"] * 4)]


def edited(item, **spec):
    return copy.deepcopy(item | {"spec": item["spec"] | spec})


def test_an_edited_copy_is_being_applied(tmp_path, dump):
    cluster = save(tmp_path, "cluster.yaml", *dump)
    same = berth("plan", "-f", cluster, "-f", "-", "-o", "json", given=[dump[1]])
    assert (same.returncode, json.loads(same.stdout)["placed"]) == (0, [])
    done = berth("plan", "-f", cluster, "-f", "-", "-o", "json", given=[edited(dump[1], replicas=50)])
    summary = json.loads(done.stdout)["summary"]
    assert (done.returncode, summary["placed"], summary["pending"]) == (1, 4, 42)
    misspelt = edited(dump[1], minReadySecond=1)
    assert_refused(berth("plan", "-f", cluster, "-f", "-", given=[misspelt]), 'did you mean "minReadySeconds"?')


def test_so_is_a_copy_under_another_name(tmp_path, dump):
    clone = edited(dump[1], replicas=2) | {"metadata": dump[1]["metadata"] | {"name": "second"}}
    done = berth("plan", "-f", save(tmp_path, "cluster.yaml", *dump), "-f", "-", "-o", "json", given=[clone])
    assert [one["pod"] for one in json.loads(done.stdout)["placed"]] == ["default/second-0", "default/second-1"]


def test_an_edited_copy_that_comes_first_is_not_taken_for_the_cluster(tmp_path, dump):
    save(tmp_path, "change.yaml", edited(dump[1], replicas=50))
    save(tmp_path, "cluster.yaml", *dump)
    assert_refused(berth("plan", "-f", tmp_path), "if this is the edited one, give it with --apply")


def test_an_edit_inside_the_only_dump_is_being_applied():
    web = deployment("web", 2) | {"metadata": {"name": "web", "uid": "d"}, "status": {"observedGeneration": 1}}
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": "d", "controller": True}
    replicas = web | {"kind": "ReplicaSet", "metadata": {"name": "web-1", "uid": "r", "ownerReferences": [owner]}}
    pods = [pod(f"web-1-{n}", labels={"app": "web"}, nodeName="n1") for n in range(2)]
    for one in pods:
        one["metadata"] |= {"uid": "p", "ownerReferences": [owner | {"kind": "ReplicaSet", "name": "web-1"}]}

    def summary(workload):
        done = berth("plan", "-f", "-", "-o", "json", given=[node("n1", "4"), workload, replicas, *pods])
        return done.returncode, *(json.loads(done.stdout)["summary"][key] for key in ["placed", "pending"])

    assert summary(web) == (0, 0, 0)
    assert summary(edited(web, replicas=5)) == (1, 2, 1)
    assert summary(edited(web, template=deployment("web", 2, "3")["spec"]["template"])) == (1, 0, 1)


def test_so_is_a_stateful_set_whose_ready_pods_are_not_as_many_as_it_asks_for():
    status = {"observedGeneration": 1, "replicas": 0}
    db = deployment("db", 0) | {"kind": "StatefulSet", "metadata": {"name": "db", "uid": "s"}, "status": status}
    assert berth("plan", "-f", "-", given=[node("n1", "4"), db]).returncode == 0
    assert berth("plan", "-f", "-", given=[node("n1", "4"), edited(db, replicas=5)]).returncode == 1


def test_an_edited_budget_does_not_keep_its_status(dump):
    stored = budget("web", minAvailable=0) | {
        "metadata": {"name": "web", "uid": "b"},
        "status": {"disruptionsAllowed": 4},
    }
    given = [*dump, node("n2", "8"), stored]
    assert berth("plan", "-f", "-", "--drain", "n1", given=given).returncode == 0
    assert berth("plan", "-f", "-", "--drain", "n1", given=[*given, edited(stored, minAvailable=4)]).returncode == 1


def test_an_edited_custom_resource_is_not_judged(dump):
    stored = CLONE_SET | {"metadata": {"name": "it", "uid": "r"}}
    assert berth("plan", "-f", "-", given=[*dump, stored, stored]).returncode == 0
    assert berth("plan", "-f", "-", given=[*dump, stored, edited(stored, replicas=9)]).returncode == 1


@pytest.mark.unsanitized
def test_running_out_of_memory_is_said():
    done = subprocess.run(
        [BERTH, "plan", "-f", "-"],
        input=yaml.safe_dump_all([node("n1"), deployment("web", 1_900_000)]),
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (100 << 20, 100 << 20)),
    )
    assert_refused(done, "out of memory")
