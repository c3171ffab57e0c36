import json

import pytest
from control_plane import ROOT
from objects import annotated, berth, binding, deployment, node, own_object, pod, pools, taint, with_image
from pipeline import REPOSITORY

MAIN, DEVELOP, FEATURE = "a1" * 20, "b2" * 20, "c3" * 20
BINDINGS = [binding("main", "prod-nodepool-gpu", "prod"), binding("dev*", "dev-nodepool-cpu", "dev")]
PUSHES = {"main": MAIN, "develop": DEVELOP, "feature/x": FEATURE}
AFFINITY, TAINTS = "io.kubernetes.cri-o.scheduler/affinity", "io.kubernetes.cri-o.scheduler/taints"
PRIORITY, TOPOLOGY = "io.containerd.scheduler/priority", "io.containerd.scheduler/topology"


def explain(subject, *others, pushes=PUSHES, bindings=BINDINGS, **spec):
    recorded = [{"ref": f"refs/heads/{branch}", "commit": commit} for branch, commit in pushes.items()]
    repository = own_object("Repository", "acme.web") | {"spec": {"name": "acme/web", "pushes": recorded}}
    given = [*pools(), own_object("SchedulingPolicy", "shop", bindings=bindings, **spec), repository, subject, *others]
    name = "deploy/web" if subject["kind"] == "Deployment" else "web"
    done = berth("explain", name, "-f", ROOT / "deploy" / "scheduler-policy.yaml", "-f", "-", given=given)
    return done.stdout + done.stderr


def built_from(tag, **spec):
    return with_image(pod("web", **spec), f"{REPOSITORY}:{tag}")


def hinted(hints, item=None):
    item = item or pod("web")
    item["spec"].get("template", item)["metadata"]["annotations"] = hints
    return item


@pytest.mark.parametrize("tag", [MAIN, MAIN[:7], f"sha-{MAIN[:7]}"])
def test_a_commit_of_main_goes_to_production(tag):
    assert "goes to gpu." in explain(built_from(tag))


@pytest.mark.parametrize(
    ("tag", "warning"),
    [(DEVELOP, ""), (FEATURE, "on a branch or tag that"), ("latest", "not a commit"), (MAIN[:6], "not a commit")],
)
def test_other_commits_do_not(tag, warning):
    told = explain(built_from(tag))
    assert "goes to dev." in told
    assert warning in told


def test_the_first_binding_that_matches_wins():
    assert "goes to dev." in explain(built_from(MAIN), bindings=[binding("*", "dev-nodepool-cpu", "dev"), *BINDINGS])


def test_a_short_commit_that_is_ambiguous_gets_nothing():
    assert "2 commits of acme/web begin" in explain(built_from(MAIN[:8]), pushes=PUSHES | {"x": MAIN[:8] + "0" * 32})


def test_a_binding_is_for_its_namespaces_and_its_kind_of_repository():
    for terms, warning in [({"namespaces": ["shop"]}, "lists the namespace"), ({"private": True}, "is public")]:
        told = explain(built_from(MAIN), bindings=[BINDINGS[0] | terms])
        assert "goes to dev." in told
        assert warning in told


def test_one_container_does_not_carry_another():
    subject = built_from(MAIN, initContainers=[{"name": "init", "image": f"{REPOSITORY}:{DEVELOP}"}])
    assert "bound to different environments" in explain(subject)


@pytest.mark.parametrize(
    "spec",
    [
        {"tolerations": [{"operator": "Exists"}]},
        {"tolerations": [taint("nodepool=prod-gpu")]},
        {"priorityClassName": "high-priority"},
        {"priorityClassName": "system-node-critical"},
    ],
)
def test_a_pod_cannot_help_itself_to_what_is_exclusive(spec):
    assert "is only for pods under the policy" in explain(built_from(FEATURE, **spec))


def test_a_pod_that_keeps_out_of_the_pool_may_tolerate_anything():
    assert "goes to dev." in explain(built_from(DEVELOP, tolerations=[{"operator": "Exists"}]))


PROXY = {"name": "proxy", "image": "mesh.example/proxy:1"}


@pytest.mark.parametrize(
    "spec",
    [
        {"containers": [{"name": "main"}, PROXY]},
        {"initContainers": [PROXY]},
        {"initContainers": [PROXY | {"restartPolicy": "Always"}]},
        {"volumes": [{"name": "data", "image": {"reference": PROXY["image"]}}]},
    ],
)
def test_an_exclusive_pool_admits_only_the_other_images_that_are_listed(spec):
    subject = built_from(MAIN, **spec)
    told = explain(subject)
    assert ("goes to dev." in told, "mesh.example/proxy is not among its binding's otherImages" in told) == (True, True)
    for listed, where in [(["mesh.example/*"], "gpu"), (["*"], "gpu"), (["other"], "dev")]:
        assert f"goes to {where}." in explain(subject, bindings=[BINDINGS[0] | {"otherImages": listed}])


def test_a_node_of_an_exclusive_pool_that_lacks_the_taint_is_still_kept_for_it():
    untainted = node("roomy", "64", {"nodepool": "prod-gpu"})
    assert "goes to dev." in explain(pod("web", "3"), untainted)
    assert "goes to roomy." in explain(built_from(MAIN), untainted)


def test_naming_a_node_is_no_way_into_an_exclusive_pool():
    assert "nodeName: the node gpu is only for pods under the policy" in explain(deployment("web", 1, nodeName="gpu"))
    assert "error" not in explain(built_from(MAIN, nodeName="gpu")) + explain(pod("web", nodeName="dev"))


def test_another_policy_admits_any_other_image_unless_some_are_listed():
    subject = built_from(DEVELOP, initContainers=[PROXY])
    assert "otherImages" not in explain(subject)
    assert "otherImages" in explain(subject, bindings=[BINDINGS[1] | {"otherImages": []}])


def test_an_image_of_the_same_environment_must_be_bound_to_the_pool_too():
    subject = built_from(MAIN, initContainers=[{"name": "init", "image": f"{REPOSITORY}:{DEVELOP}"}])
    for policy, where in [("batch-low", "dev"), ("prod-nodepool-gpu", "gpu")]:
        assert f"goes to {where}." in explain(subject, bindings=[BINDINGS[0], binding("develop", policy, "prod")])


def test_a_second_policy_for_the_pool_is_held_to_the_same_rules():
    terms = {"nodeSelector": {"nodepool": "prod-gpu"}, "tolerations": [taint("nodepool=prod-gpu")]}
    spec = {"policies": [{"name": "second"} | terms], "bindings": [binding("main", "second", "prod")]}
    assert "goes to gpu." in explain(built_from(MAIN), **spec)
    assert "goes to dev." in explain(built_from(MAIN, initContainers=[PROXY]), **spec)


def test_a_pool_without_a_taint_is_kept_by_node_affinity():
    labels = {"pool": "big", "owner": "shop"}
    spec = {"policies": [{"name": "big", "exclusive": True, "nodeSelector": labels}]}
    spec["bindings"] = [binding("main", "big", "prod")]
    nodes = [node("big", "64", labels), node("similar", "32", {"pool": "big"})]
    assert "goes to big." in explain(built_from(MAIN), *nodes, **spec)
    assert "goes to similar." in explain(built_from(FEATURE), *nodes, **spec)
    assert "stays Pending" in explain(built_from(FEATURE, nodeSelector=labels), *nodes, **spec)


DIGEST = "sha256:" + 64 * "0"


@pytest.mark.parametrize(
    ("graded", "where"),
    [
        (f"{REPOSITORY}:{MAIN}", "gpu"),
        (f"{REPOSITORY}:sha-{MAIN[:9]}", "gpu"),
        (f"{REPOSITORY}:{MAIN[:7]}", "dev"),
        (f"{REPOSITORY}:{DEVELOP}", "dev"),
        (f"other.example/web:{MAIN}", "dev"),
        (REPOSITORY, "dev"),
    ],
)
def test_a_tag_beside_a_digest_counts_only_if_a_grade_ties_them(graded, where):
    grade = json.loads(berth("trust", f"{graded}@{DIGEST}", "-o", "json").stdout)
    mined = PUSHES | {"mined": MAIN[:8] + "0" * 32}
    assert f"goes to {where}." in explain(built_from(f"{MAIN}@{DIGEST}"), grade, pushes=mined)


@pytest.mark.parametrize("digest", [DIGEST, "sha512:" + 128 * "0"])
def test_a_digest_without_a_grade_passes_over_the_exclusive_binding_and_says_so(digest):
    bindings = [BINDINGS[0] | {"requireGradedTag": False}, binding("*", "dev-nodepool-cpu", "dev")]
    told = explain(built_from(f"{MAIN}@{digest}"), bindings=bindings)
    assert ("goes to dev." in told, "is not for prod: no ImageTrust says" in told) == (True, True)


def test_the_policy_has_the_last_word():
    told = explain(built_from(DEVELOP, nodeSelector={"nodepool": "prod-gpu"}))
    assert "goes to dev." in told
    assert "gives way to its policy's dev-cpu" in told


def test_a_pods_expression_cannot_undo_its_policys():
    terms = {
        "policies": [{"name": "nowhere", "require": "nodepool == 'none'"}],
        "bindings": [binding("*", "nowhere", "x")],
    }
    assert "stays Pending" in explain(annotated(built_from(MAIN), require="true || true"), **terms)
    assert "goes to" not in explain(annotated(built_from(MAIN), require="true) || (true"), **terms)


def test_a_workload_is_bound_and_cannot_bring_its_own_labels():
    web = with_image(deployment("web", 2), f"{REPOSITORY}:{MAIN}")
    assert "goes to gpu." in explain(web)
    web["spec"]["template"]["metadata"]["labels"]["env-type"] = "other"
    assert "the label env-type is for berth to set" in explain(web)


@pytest.mark.parametrize(("policy", "verdict"), [("high-priority", "goes to dev"), ("batch-low", "stays Pending")])
def test_the_priority_templates(policy, verdict):
    lowest = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "low"}, "value": -99}
    filler = pod("filler", "4", nodeName="dev", priorityClassName="low")
    assert verdict in explain(built_from(MAIN), lowest, filler, bindings=[binding("main", policy, "prod")])


def test_annotations_need_a_grant_of_their_own():
    grant = [{"namespaces": ["def*"], "allow": ["affinity", "taints"]}]
    spot = node("spot", labels={"topology.kubernetes.io/zone": "a"}, taints=[taint("spot=yes")])
    subject = hinted({AFFINITY: "zone=a", TAINTS: "spot=yes:NoSchedule"})
    assert "goes to spot." in explain(subject, spot, annotations=grant)
    assert "no SchedulingPolicy allows this annotation in the namespace default" in explain(subject, spot)
    assert "no SchedulingPolicy allows" in explain(hinted({PRIORITY: "high"}), annotations=grant)
    assert "is only for pods under" in explain(hinted({TAINTS: "nodepool=prod-gpu:NoSchedule"}), annotations=grant)


def test_a_nodes_own_zone_label_comes_before_the_standard_one():
    both = node("both", labels={"zone": "b", "topology.kubernetes.io/zone": "a"})
    grant = [{"namespaces": ["*"], "allow": ["affinity"]}]
    assert "stays Pending" in explain(hinted({AFFINITY: "zone=a"}), both, annotations=grant)
    assert "goes to both." in explain(hinted({AFFINITY: "zone=b"}), both, annotations=grant)


def test_with_no_policy_a_pods_annotations_do_nothing_and_say_so():
    done = berth("plan", "-f", "-", given=[node("n"), hinted({AFFINITY: "zone=a", TOPOLOGY: "rack"})])
    assert (done.returncode, "have no effect without a SchedulingPolicy" in done.stderr) == (0, True)


def test_mistakes_in_a_policy_are_named():
    assert "and there is none of that name" in explain(built_from(MAIN), bindings=[binding("main", "typo", "prod")])
    assert "needs either branch or tag" in explain(pod("web"), bindings=[BINDINGS[0] | {"tag": "v*"}])
    assert "the policy broken" in explain(pod("web"), policies=[{"name": "broken", "require": "a =="}])
