"""What `make dist` has left in build/dist, installed outside the checkout."""

import gzip
import hashlib
import io
import json
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
import yaml
from closed_network import run_in_closed_network
from control_plane import ROOT, Process
from dist import IMAGE_CONFIG, LIBRARIES, krew_manifest
from objects import berth, node, pod
from observations import node_of
from pipeline import Certificate
from stock import helm

DIST = ROOT / "build" / "dist"
VERSION = yaml.safe_load((ROOT / "deploy" / "chart" / "Chart.yaml").read_text())["appVersion"]
PLAN = ["plan", "-f", "/share/doc/berth/examples/cluster.yaml", "-f", "/share/doc/berth/examples/shop.yaml"]


def output_of(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options).stdout


@pytest.fixture
def root(tmp_path):
    """It has the archive's files, and nothing else."""
    (tmp_path / "root").mkdir()
    archive = DIST / f"berth-{VERSION}-linux-amd64.tar.gz"
    subprocess.run(["tar", "-xf", archive, "-C", tmp_path / "root", "--strip-components=1"], check=True)
    return tmp_path / "root"


def inside(root, *command):
    return [shutil.which("unshare"), "--map-root-user", f"--root={root}", *command]


def test_every_file_has_its_checksum():
    checked = output_of("sha256sum", "--check", "SHA256SUMS", cwd=DIST).splitlines()
    assert sorted(checked) == sorted(f"{path.name}: OK" for path in DIST.iterdir() if path.name != "SHA256SUMS")


@pytest.mark.parametrize("name", ["berth", "kubectl-berth"])
def test_the_archive_plans_the_example_in_an_empty_root(root, name):
    planned = output_of(*inside(root, f"/bin/{name}", *PLAN), env={})
    assert "26 pods placed" in planned
    assert planned == output_of(
        ROOT / "build" / "berth", *(word.replace("/share/doc/berth", str(ROOT)) for word in PLAN)
    )


def test_unpacking_leaves_the_folders_and_links_of_a_prefix_alone(tmp_path):
    (tmp_path / "bin").mkdir(mode=0o700)
    (tmp_path / "man").mkdir()
    (tmp_path / "share").mkdir()
    (tmp_path / "share" / "man").symlink_to("../man")
    subprocess.run(
        ["tar", "-xf", next(DIST.glob("berth-*.tar.gz")), "-C", tmp_path, "--strip-components=1"], check=True
    )
    assert ((tmp_path / "bin").stat().st_mode & 0o777, (tmp_path / "man" / "man1" / "berth.1").exists()) == (
        0o700,
        True,
    )


def test_it_serves_in_an_empty_root(plane, root, tmp_path):
    shutil.copy(plane.authority, root / "ca.crt")
    (root / "config").write_text(plane.kubeconfig().read_text().replace(str(plane.authority), "/ca.crt"))
    plane.create(node("n1"))
    with Process(inside(root, "/bin/berth", "serve", "--kubeconfig=/config", "--secure-port=0"), tmp_path / "log", {}):
        assert node_of(plane, plane.create(pod("web"))) == "n1"


@pytest.mark.parametrize(
    "roots",
    ["etc/ssl/certs/ca-certificates.crt", "etc/pki/tls/certs/ca-bundle.crt", "etc/ssl/cert.pem", "etc/elsewhere"],
)
def test_it_uses_the_systems_dns_and_certificate_roots(root, tmp_path, roots):
    authority = Certificate(tmp_path, "authority")
    authority.issue("tls", "subjectAltName=DNS:prometheus.test\n")
    (root / roots).parent.mkdir(parents=True)
    shutil.copy(authority.path, root / roots)
    (root / "etc" / "resolv.conf").write_text("nameserver 127.0.0.1\n")
    (root / "etc" / "nsswitch.conf").write_text("hosts: files myhostname resolve [!UNAVAIL=return] mdns4\n")
    command = inside(root, "/bin/berth", "recommend", *PLAN[1:], "--prometheus=https://prometheus.test")
    (told, requests), (_, when_named) = run_in_closed_network(
        tmp_path, [[command, {}], [command, {"SSL_CERT_FILE": f"/{roots}"}]]
    )
    assert (bool(requests), "certificate" in told) == (roots != "etc/elsewhere", roots == "etc/elsewhere")
    assert when_named
    ((_, proxied),) = run_in_closed_network(tmp_path, [[command, {"HTTPS_PROXY": "https://prometheus.test"}]])
    assert ("CONNECT" in proxied) == bool(requests)


def test_the_archive_has_completions_a_man_page_and_notices(root):
    script = 'source "$1"; COMP_WORDS=(berth plan --li); COMP_CWORD=2; _berth; echo "${COMPREPLY[@]}"'
    assert output_of("bash", "-c", script, "-", root / "share/bash-completion/completions/berth") == "--live\n"
    script = (
        'fpath=("$1"); autoload _berth; compadd() { print -l -- "$@" }; words=(berth plan); CURRENT=3; PREFIX=-; _berth'
    )
    assert "\n--live\n" in output_of("zsh", "-fc", script, "-", root / "share/zsh/site-functions")

    page = subprocess.run(["man", "--warnings", "-l", root / "share/man/man1/berth.1"], capture_output=True, text=True)
    assert page.stderr == ""
    assert (
        set(re.findall(r"--[a-z-]+", berth("serve", "--help").stdout)) - set(re.findall(r"--[a-z-]+", page.stdout))
        == set()
    )

    linked = set(re.findall(r"\S+/lib[^/\s]+\.a\b", (ROOT / "build" / "berth-static.inputs").read_text()))
    shared = [
        f"/usr/lib/x86_64-linux-gnu/{path.rpartition('/')[2].replace('libhttp', 'libcpp-http')[:-1]}so"
        for path in linked
        if "static-libraries" in path
    ]
    owners = output_of(
        "dpkg-query", "-S", *shared, *(str(Path(path).resolve()) for path in linked if path.startswith("/usr"))
    )
    # libgcc is of the same source as libstdc++.
    assert {line.partition(":")[0] for line in owners.splitlines()} - set(LIBRARIES) == {"libgcc-12-dev"}
    notices = (root / "share/doc/berth/NOTICES").read_text()
    assert all(words in notices for words in ["Daniel Stenberg", "GNU LESSER GENERAL PUBLIC LICENSE", "Apache License"])


def test_the_image_has_the_archives_program_and_no_shell_and_is_the_dockerfiles(root):
    with tarfile.open(DIST / f"berth-{VERSION}-image.tar") as image:
        (manifest,) = json.load(image.extractfile("manifest.json"))
        assert json.load(image.extractfile(manifest["Config"]))["config"] == IMAGE_CONFIG
        content = io.BytesIO(gzip.decompress(image.extractfile(manifest["Layers"][0]).read()))
    with tarfile.open(fileobj=content) as layer:
        names = set(layer.getnames())
        assert [one.name for one in layer if one.isfile() and one.mode & 0o111] == ["usr/bin/berth"]
        assert layer.extractfile("usr/bin/berth").read() == (root / "bin" / "berth").read_bytes()
        assert layer.getmember("usr/local/bin/kube-scheduler").linkname == "/usr/bin/berth"

    last_stage = (ROOT / "deploy" / "Dockerfile").read_text().partition("FROM scratch\n")[2].splitlines()
    copied = ROOT / re.fullmatch(r"COPY --from=build /berth/(\S+) /", last_stage[0])[1]
    assert {str(path.relative_to(copied)) for path in copied.rglob("*")} == names
    assert last_stage[1:] == [f"ENV {IMAGE_CONFIG['Env'][0]}", f"ENTRYPOINT {json.dumps(IMAGE_CONFIG['Entrypoint'])}"]


def test_dpkg_installs_the_package_where_there_is_nothing_else(tmp_path):
    install = [
        "dpkg",
        f"--root={tmp_path}",
        f"--log={tmp_path}/log",
        "--force-bad-path",
        "-i",
        DIST / f"berth_{VERSION}_amd64.deb",
    ]
    subprocess.run(["unshare", "--map-root-user", *install], check=True)
    command = inside(tmp_path, "/usr/bin/kubectl-berth", *(word.replace("/share", "/usr/share") for word in PLAN))
    assert "26 pods placed" in output_of(*command)


def test_helm_takes_the_packaged_chart_and_it_names_the_image():
    with tarfile.open(DIST / f"berth-{VERSION}-image.tar") as image:
        (name,) = json.load(image.extractfile("manifest.json"))[0]["RepoTags"]
    helm("lint", "--strict", DIST / f"berth-{VERSION}.tgz")
    assert f'image: "{name}"' in helm("template", "berth", DIST / f"berth-{VERSION}.tgz").decode()


def test_the_krew_manifest_describes_an_archive_that_krew_can_unpack():
    spec = yaml.safe_load((DIST / "berth.yaml").read_text())["spec"]
    (platform,) = spec["platforms"]
    archive = DIST / platform["uri"].rpartition("/")[2]
    assert (spec["version"], platform["sha256"]) == (f"v{VERSION}", hashlib.sha256(archive.read_bytes()).hexdigest())
    with tarfile.open(archive) as files:
        assert all(one.isfile() for one in files)
        assert files.getmember(platform["bin"]).mode == 0o755
    published = json.loads(krew_manifest("1.2.3", "a.tar.gz", b"", "https://git.example/berth"))["spec"]
    assert published["platforms"][0]["uri"] == "https://git.example/berth/releases/download/v1.2.3/a.tar.gz"
