import base64
import json
import re
import shutil

import pytest
import yaml
from control_plane import ROOT
from objects import berth, own_object, pod, trust_groups, with_image
from pipeline import AUTHORITY, CODE_SIGNING, OFFLINE, PACKAGES, REPOSITORY, Certificate, Image, run, tool, trust_rules


@pytest.fixture(scope="module")
def other_image(tmp_path_factory):
    return Image(tmp_path_factory.mktemp("other"), PACKAGES[:3])


@pytest.fixture
def cluster(root_ca):
    return Cluster(root_ca)


class Cluster:
    def __init__(self, root):
        self.rules = trust_rules(root)

    def policy(self):
        return own_object("SchedulingPolicy", "trust", trust=self.rules)

    def grade(self, image, *flags):
        return berth("trust", image.reference, *flags, "-f", "-", given=[self.policy()])

    def explain(self, subject, *grades):
        given = [*trust_groups(), self.policy(), *grades, subject]
        return berth("explain", subject["metadata"]["name"], "-f", "-", given=given).stdout

    def outcome(self, image, *flags):
        """The node that the image's pod gets, and what berth trust says, which explain must say too."""
        done = self.grade(image, *flags)
        assert done.returncode in (0, 1), done.stderr
        told = self.explain(with_image(pod("web"), image.reference), yaml.safe_load(done.stdout))
        assert done.stderr.splitlines()[-1] in told
        where = next((name for name in ["prod", "sandbox"] if f"goes to {name}." in told), None)
        assert done.returncode == (where is None)
        return where, done.stderr


@pytest.mark.parametrize("sbom", ["spdx", "cyclonedx"])
@pytest.mark.parametrize("scanner", ["trivy", "grype"])
def test_full_evidence_reaches_production(cluster, image, signer, sbom, scanner):
    flags = ["--sbom", image.sboms[sbom], "--scan", getattr(image, scanner)("MEDIUM", "Low"), *signer.sign(image)]
    assert cluster.outcome(image, *flags) == ("prod", f"{image.reference} is for prod-node-group.\n")
    spec = json.loads(cluster.grade(image, *flags, "-o", "json").stdout)["spec"]
    assert spec["sbom"] == {"described": 20, "packages": 20}
    assert {level: count for level, count in spec["scan"].items() if count} == {"medium": 1, "low": 1}


def test_the_manuals_recipe_signs_with_no_deprecated_flag(cluster, image, signer, tmp_path):
    recipe = re.search(r"```sh\n(syft.*?)```", (ROOT / "docs" / "trust.md").read_text(), re.S)[1].replace("\\\n", "")
    for name, path in {"ci.key": signer.cosign_key, "ci.crt": signer.path, "intermediate.crt": signer.chain}.items():
        shutil.copy(path, tmp_path / name)
    script = f"set -e; exec 2>&1; REPO={REPOSITORY} DIGEST={image.digest}\n"
    script += "\n".join(tool("cosign") + line[6:] for line in recipe.splitlines() if line.startswith("cosign"))
    assert "deprecated" not in run(tmp_path, "bash", "-c", script).lower()
    words = re.findall(r"(--payload|--bundle|--certificate\S*) (\S+)", recipe.splitlines()[-1])
    assert cluster.outcome(image, *image.clean(), *(f"{flag}={tmp_path / name}" for flag, name in words))[0] == "prod"


@pytest.mark.parametrize("is_new", ["true", "false"])
def test_a_bundle_of_either_format(cluster, image, signer, tmp_path, is_new):
    options = ["--key", signer.cosign_key, "--certificate", signer.path, "--certificate-chain", signer.chain]
    options += [f"--new-bundle-format={is_new}", "--bundle", "bundle"]
    run(tmp_path, tool("cosign"), "sign-blob", *OFFLINE, *options, image.payload)
    flags = ["--bundle", tmp_path / "bundle", "--payload", image.payload]
    assert cluster.outcome(image, *image.clean(), *flags)[0] == "prod"


@pytest.mark.parametrize("kind", ["https://sigstore.dev/cosign/sign/v1", "https://acme.example/is-bad"])
def test_an_envelope_counts_only_if_it_is_a_signature(cluster, image, signer, tmp_path, kind):
    (tmp_path / "predicate").write_text("{}")
    options = ["--key", signer.cosign_key, "--certificate", signer.path, "--certificate-chain", signer.chain]
    options += ["--predicate", "predicate", "--type", kind, "--hash", image.digest[7:], "--bundle", "bundle"]
    run(tmp_path, tool("cosign"), "attest-blob", *OFFLINE, *options, "web")
    done = cluster.grade(image, *image.clean(), "--bundle", tmp_path / "bundle")
    assert ("is for prod-node-group" if "sigstore" in kind else "an attestation, and not") in done.stderr


def test_a_tampered_payload(cluster, image, evidence, tmp_path):
    (tmp_path / "payload").write_text(image.payload.read_text().replace("acme/web", "acme/wex"))
    where, told = cluster.outcome(
        image, *(tmp_path / "payload" if flag == image.payload else flag for flag in evidence)
    )
    assert (where, "does not match the payload" in told) == ("sandbox", True)


SIGNERS = {
    "is not trusted": lambda root, folder: Certificate(folder, "root").issue("foreign"),
    "has expired": lambda root, _: root.issue("expired", days=0),
    "a depth of 3, and may have 2": lambda root, _: root.issue("a", AUTHORITY).issue("b", AUTHORITY).issue("deep"),
    "not for code signing": lambda root, _: root.issue("server", CODE_SIGNING.replace("codeSigning", "serverAuth")),
    "is not among trust.identities": lambda root, _: root.issue("stranger", CODE_SIGNING.replace("acme", "other")),
    "invalid CA": lambda root, _: root.issue("leaf").issue("forged"),
}


@pytest.mark.parametrize("cause", SIGNERS)
def test_a_signer_who_will_not_do(cluster, image, root_ca, tmp_path, cause):
    where, told = cluster.outcome(image, *image.clean(), *SIGNERS[cause](root_ca, tmp_path).sign(image))
    assert where == "sandbox"
    assert "SignedByTrustedCA" in told
    assert cause in told


def test_one_intermediate_is_within_the_depth(cluster, image, root_ca):
    assert (
        cluster.outcome(image, *image.clean(), *root_ca.issue("team", AUTHORITY).issue("ci").sign(image))[0] == "prod"
    )


def test_evidence_about_another_image_is_an_error(cluster, image, other_image, signer):
    scans = [["--scan", other_image.trivy()], ["--scan", other_image.grype()]]
    for flags in [signer.sign(other_image), *scans, *(["--sbom", path] for path in other_image.sboms.values())]:
        done = cluster.grade(image, *flags)
        assert (done.returncode, done.stdout) == (2, "")
        assert f"it is about another image, {other_image.digest}" in done.stderr


def assert_refused(image, flag, content, cause, folder):
    (folder / "evidence").write_text(json.dumps(content))
    done = berth("trust", image.reference, flag, folder / "evidence")
    assert (done.returncode, done.stdout, cause in done.stderr) == (2, "", True), done.stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"Metadata": {}}, "names no image's digest"),
        ({"Results": []}, "no packages were checked"),
        ({"Results": [{"Target": "/app/.env", "Class": "secret"}]}, "no packages were checked"),
        ({"Results": [{"Target": "OS Packages", "Class": "license"}]}, "no packages were checked"),
        ({"Results": [{"Target": "app", "Class": "lang-pkgs"}]}, "the packages of alpine were not checked"),
        ({"ArtifactType": "filesystem"}, "no scan of an image"),
        ({"ArtifactType": "cyclonedx"}, "no scan of an image"),
    ],
)
def test_a_trivy_report_must_be_of_this_images_vulnerabilities(image, tmp_path, change, cause):
    assert_refused(image, "--scan", json.loads(image.trivy().read_text()) | change, cause, tmp_path)


def test_trivy_needs_no_operating_system_where_the_image_has_none(image, tmp_path):
    report = json.loads(image.trivy().read_text()) | {"Results": [{"Target": "app", "Class": "lang-pkgs"}]}
    del report["Metadata"]["OS"]
    (tmp_path / "scan").write_text(json.dumps(report))
    assert (
        yaml.safe_load(berth("trust", image.reference, "--scan", tmp_path / "scan").stdout)["spec"]["scan"]["high"] == 0
    )


def test_a_grype_report_must_be_of_this_image(image, tmp_path):
    for source, cause in [
        ({"type": "directory", "target": "./empty"}, "no scan of an image"),
        ({"type": "oci-model", "target": {"manifestDigest": image.digest}}, "no scan of an image"),
        (None, "no scan of an image"),
        ({"type": "image", "target": {"userInput": REPOSITORY + ":1"}}, "names no image's digest"),
    ]:
        assert_refused(image, "--scan", {"matches": [], "source": source}, cause, tmp_path)


@pytest.mark.parametrize("kind", ["spdx", "cyclonedx"])
def test_an_sbom_of_a_folder_is_refused_whatever_it_is_called(image, tmp_path, kind):
    (tmp_path / "app").mkdir()
    (tmp_path / "app" / "requirements.txt").write_text("requests==2.32.0\n")
    sbom = run(tmp_path, tool("syft"), "-q", "dir:app", "--source-name", image.reference, "-o", f"{kind}-json")
    assert_refused(image, "--sbom", json.loads(sbom), "names no image's digest", tmp_path)


def test_an_sbom_is_not_about_the_base_image_that_it_lists(image, other_image, tmp_path):
    sbom = json.loads(other_image.sboms["spdx"].read_text())
    sbom["packages"].append({"SPDXID": "SPDXRef-base", "name": image.reference, "primaryPackagePurpose": "CONTAINER"})
    assert_refused(image, "--sbom", sbom, "it is about another image", tmp_path)


def test_a_signature_that_is_copied_into_another_grade_counts_for_nothing(cluster, image, other_image, evidence):
    grade = yaml.safe_load(cluster.grade(other_image, *other_image.clean()[:2], "--scan", other_image.grype()).stdout)
    grade["spec"]["signature"] = yaml.safe_load(cluster.grade(image, *evidence).stdout)["spec"]["signature"]
    told = cluster.explain(with_image(pod("web"), other_image.reference), grade)
    assert "goes to sandbox" in told
    assert "its signature is of another image" in told


@pytest.mark.parametrize(("unlisted", "expected"), [(1, "prod"), (2, "sandbox")])
def test_coverage_counts_what_only_the_scan_lists(cluster, image, signer, unlisted, expected):
    scan = image.trivy(packages=PACKAGES + [(f"hidden{i}", "1") for i in range(unlisted)])
    where, told = cluster.outcome(image, "--sbom", image.sboms["spdx"], "--scan", scan, *signer.sign(image))
    assert (where, "covers 90.9% of the packages, 20 of 22" in told) == (expected, expected == "sandbox")


@pytest.mark.parametrize("fields", [["version"], ["purl", "cpe"]])
def test_a_package_needs_a_version_and_an_identifier(cluster, image, tmp_path, fields):
    sbom = json.loads(image.sboms["cyclonedx"].read_text())
    for field in fields:
        del sbom["components"][0][field]
    (tmp_path / "sbom").write_text(json.dumps(sbom))
    spec = yaml.safe_load(cluster.grade(image, "--sbom", tmp_path / "sbom").stdout)["spec"]
    assert spec["sbom"] == {"described": 19, "packages": 20}


@pytest.mark.parametrize(
    ("severity", "expected", "phrase"),
    [("CRITICAL", "sandbox", "1 critical"), ("High", "sandbox", "1 high"), ("UNKNOWN", "prod", "unknown severity")],
)
def test_findings(cluster, image, signer, severity, expected, phrase):
    where, told = cluster.outcome(image, *image.clean()[:2], "--scan", image.grype(severity), *signer.sign(image))
    assert (where, phrase in told) == (expected, True)


def test_each_missing_piece_is_named(cluster, image):
    where, told = cluster.outcome(image)
    assert where == "sandbox"
    assert all(f"it has no {piece}" in told for piece in ["SBOM", "scan", "signature"])


def test_strict_mode_refuses(cluster, image, root_ca):
    cluster.rules["strict"] = {"enabled": True}
    sbom = image.clean()[:2]
    assert cluster.outcome(image, *sbom, "--scan", image.trivy(*5 * ["LOW"]))[0] == "sandbox"
    assert cluster.outcome(image, *sbom, "--scan", image.trivy(*6 * ["LOW"]))[0] is None
    assert cluster.outcome(image, *sbom, "--scan", image.trivy(packages=[(f"x{i}", "1") for i in range(14)]))[0] is None
    third = root_ca.issue("one", AUTHORITY).issue("two", AUTHORITY)
    assert cluster.outcome(image, *sbom, *third.issue("at-3").sign(image))[0] == "sandbox"
    assert cluster.outcome(image, *sbom, *third.issue("three", AUTHORITY).issue("at-4").sign(image))[0] is None


def test_tiers_of_ones_own(cluster, image):
    cluster.rules["tiers"] = [{"nodeGroup": "prod-node-group", "require": ["HasValidSBOM"]}, {"nodeGroup": "rest"}]
    assert cluster.outcome(image, *image.clean()[:2])[0] == "prod"


def test_the_plugin_fails_closed(cluster, image, other_image, evidence):
    grade = yaml.safe_load(cluster.grade(image, *evidence).stdout)
    expired = grade | {"spec": grade["spec"] | {"expiresAt": "2020-01-01T00:00:00Z"}}
    helper = [{"name": "init", "image": other_image.reference}]
    for subject, known, cause in [
        (with_image(pod("web"), REPOSITORY + ":1"), grade, "names no sha256 digest"),
        (with_image(pod("web"), other_image.reference), grade, "has no ImageTrust"),
        (with_image(pod("web", initContainers=helper), image.reference), grade, "has no ImageTrust"),
        (with_image(pod("web", volumes=[{"name": "v", "image": {"reference": "x:1"}}]), image.reference), grade, "x:1"),
        (with_image(pod("web"), image.reference), expired, "expired at 2020"),
    ]:
        told = cluster.explain(subject, known)
        assert "goes to sandbox" in told
        assert cause in told
    insistent = pod("web", nodeSelector={"berth.dev/node-group": "prod-node-group"})
    assert "stays Pending" in cluster.explain(insistent, grade)


def test_a_snapshot_keeps_the_evidence(cluster, image, evidence):
    grade = yaml.safe_load(cluster.grade(image, *evidence).stdout)
    given = [*trust_groups(), cluster.policy(), grade, with_image(pod("web"), image.reference)]
    saved = berth("snapshot", "-f", "-", given=given).stdout
    assert "goes to prod." in berth("explain", "web", "-f", "-", given=saved).stdout


def test_a_key_beside_a_certificate_is_not_copied(cluster, image, signer, evidence, tmp_path):
    (tmp_path / "both").write_bytes(base64.b64encode(signer.key.read_bytes() + signer.path.read_bytes()))
    done = cluster.grade(image, *(tmp_path / "both" if flag == signer.path else flag for flag in evidence))
    assert "is for prod-node-group" in done.stderr
    assert "PRIVATE" not in done.stdout


def test_bad_usage_names_its_cause(image, evidence):
    for arguments, cause in [
        ([REPOSITORY + ":1"], "expected an image with its digest"),
        ([image.reference, "--sbom", image.trivy()], "expected SPDX 2 or CycloneDX"),
        ([image.reference, "--scan", image.sboms["spdx"]], "expected the report of trivy"),
        ([image.reference, "--bundle", image.trivy()], "expected what cosign writes"),
        ([image.reference, *evidence[:-4]], "needs --certificate"),
        ([image.reference, "--payload", image.payload], "of no use without"),
    ]:
        done = berth("trust", *arguments)
        assert (done.returncode, done.stdout, cause in done.stderr) == (2, "", True), done.stderr


def groups_open_to_an_ungraded_pod(folder, profiles, *policies):
    """For each profile."""
    header = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    named = [{"schedulerName": f"p{i}", "plugins": plugins} for i, plugins in enumerate(profiles)]
    (folder / "config").write_text(json.dumps(header | {"profiles": named}))

    def open_to(name):
        given = [*trust_groups(), *policies, pod("web", schedulerName=name)]
        done = berth("explain", "web", "-f", "-", "--config", folder / "config", "-o", "json", given=given)
        return {one["name"] for one in json.loads(done.stdout)["nodes"] if one["feasible"]}

    return [open_to(profile["schedulerName"]) for profile in named]


WITHOUT_THE_PLUGIN = [
    {},
    {"filter": {"disabled": [{"name": "*"}]}},
    {"multiPoint": {"disabled": [{"name": "ImageTrust"}]}},
    {"multiPoint": {"disabled": [{"name": "*"}], "enabled": [{"name": "PrioritySort"}, {"name": "DefaultBinder"}]}},
]


def test_a_policys_rules_hold_in_every_profile(tmp_path):
    policy = own_object("SchedulingPolicy", "trust", trust={})
    assert groups_open_to_an_ungraded_pod(tmp_path, WITHOUT_THE_PLUGIN, policy) == 4 * [{"sandbox"}]


def test_the_default_rules_hold_in_every_profile_if_one_enables_the_plugin(tmp_path):
    profiles = [*WITHOUT_THE_PLUGIN, {"multiPoint": {"enabled": [{"name": "ImageTrust"}]}}]
    assert groups_open_to_an_ungraded_pod(tmp_path, profiles) == 5 * [{"sandbox"}]


def test_without_rules_no_image_is_judged(tmp_path):
    assert groups_open_to_an_ungraded_pod(tmp_path, [{}], own_object("SchedulingPolicy", "a")) == [{"prod", "sandbox"}]


def test_a_pod_must_meet_the_rules_of_each_policy(tmp_path, image):
    policies = [
        own_object("SchedulingPolicy", "a", trust={}),
        own_object("SchedulingPolicy", "b", trust={"strict": {}}),
    ]
    assert groups_open_to_an_ungraded_pod(tmp_path, [{}], *policies) == [set()]
    assert berth("trust", image.reference, "-f", "-", given=policies).returncode == 1


def test_naming_a_node_is_no_way_into_a_higher_tier(cluster, image, evidence):
    grade = yaml.safe_load(cluster.grade(image, *evidence).stdout)

    def plan(subject):
        return berth("plan", "-f", "-", given=[*trust_groups(), cluster.policy(), grade, subject])

    refused = plan(pod("web", nodeName="prod"))
    assert (refused.returncode, "the node prod is in prod-node-group" in refused.stderr) == (2, True)
    assert plan(pod("web", nodeName="sandbox")).returncode == 0
    assert plan(with_image(pod("web", nodeName="prod"), image.reference)).returncode == 0
