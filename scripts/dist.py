"""Packs build/berth-static into build/dist: the archive, the image, the .deb, the chart and the krew plugin."""

import argparse
import json
import re
import shutil
import subprocess
from pathlib import Path

from archives import compressed, digest_of, files_in, image_of, tar_of

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
DIST, WORK = BUILD / "dist", BUILD / "dist-work"
SUMMARY = "A Kubernetes scheduler that also runs on plain files"
PURPOSE = "It decides as kube-scheduler does, and tells why a pod is Pending and whether a change will run."
LOCAL_IMAGE = "localhost/berth"
# deploy/Dockerfile says the same. The user is root, as in kube-scheduler's image: kubeadm's scheduler.conf is
# readable by no one else. The chart runs it as nobody.
IMAGE_CONFIG = {"Env": ["PATH=/usr/local/bin:/usr/bin"], "Entrypoint": ["berth"]}
# The Debian packages of all that is compiled or linked in, and of the image's certificate roots.
LIBRARIES = [
    "ca-certificates", "coinor-libclp-dev", "coinor-libcoinutils-dev", "libabsl-dev", "libblas-dev", "libbrotli-dev",
    "libbz2-dev", "libc6-dev", "libcli11-dev", "libcpp-httplib-dev", "libcurl4-openssl-dev", "libfmt-dev",
    "libgfortran-12-dev", "libhwloc-dev", "libhwy-dev", "libjs-chart.js", "liblapack-dev", "libnghttp2-dev",
    "libprotobuf-dev", "libre2-dev", "libsimdjson-dev", "libspdlog-dev", "libssl-dev", "libstdc++-12-dev",
    "libyaml-dev", "nlohmann-json3-dev", "prometheus-cpp-dev", "zlib1g-dev",
]  # fmt: skip


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def architecture() -> str:
    return output_of("dpkg", "--print-architecture").strip()


def notices() -> str:
    """Each library's copyright file, and then the licences to which those only refer."""
    sections = {}
    rebuilt = dict(map(str.split, (BUILD / "static-libraries" / "versions").read_text().splitlines()))
    for package in LIBRARIES:
        source, version = output_of("dpkg-query", "-W", "-f", "${source:Package} ${source:Version}", package).split()
        sections[f"{source} {rebuilt.get(source, version)}"] = Path("/usr/share/doc", package, "copyright").read_text()
    for name in sorted(set(re.findall(r"common-licenses/([\w.-]*\w)", "".join(sections.values())))):
        sections[f"common-licenses/{name}"] = Path("/usr/share/common-licenses", name).read_text()
    preface = "berth includes the following software, under the name and version of its source package in Debian 12.\n"
    return preface + "".join(f"\n{79 * '='}\n{title}\n{79 * '='}\n\n{text}" for title, text in sections.items())


def install(prefix: Path, image: str) -> None:
    output_of("cmake", "--install", BUILD, "--prefix", prefix)
    output_of("strip", "-o", prefix / "bin" / "berth", BUILD / "berth-static")
    docs = prefix / "share" / "doc" / "berth"
    (docs / "NOTICES").write_text(notices())
    for licence in ROOT.glob("LICEN[CS]E*"):
        shutil.copy(licence, docs)
    for path in [docs / "deploy" / "chart" / "values.yaml", docs / "deploy" / "static-pod.yaml"]:
        path.write_text(path.read_text().replace(LOCAL_IMAGE, image))


def pack_image(prefix: Path, reference: str) -> bytes:
    root = WORK / "image"
    for folder in ["etc/ssl/certs", "usr/bin", "usr/local/bin", "usr/share/doc/berth"]:
        (root / folder).mkdir(parents=True)
    for name in ["bin/berth", "share/doc/berth/NOTICES"]:
        shutil.copy(prefix / name, root / "usr" / name)
    # Under this name the program is `berth serve`, so a static pod needs only its image changed.
    (root / "usr/local/bin/kube-scheduler").symlink_to("/usr/bin/berth")
    # Mozilla's roots alone. The bundle in /etc has those too that this machine's owner has added.
    roots = sorted(Path("/usr/share/ca-certificates/mozilla").glob("*.crt"))
    (root / "etc/ssl/certs/ca-certificates.crt").write_text("".join(path.read_text() for path in roots))
    return image_of(root, reference, IMAGE_CONFIG, architecture())


def pack_deb(prefix: Path, version: str, homepage: str) -> bytes:
    root = WORK / "deb"
    shutil.copytree(prefix, root / "usr", symlinks=True)
    (root / "usr/share/zsh/site-functions").rename(root / "usr/share/zsh/vendor-completions")
    fields = {
        "Package": "berth",
        "Version": version,
        "Architecture": architecture(),
        "Maintainer": "The berth maintainers",
    }
    fields |= {"Section": "admin", "Priority": "optional", "Recommends": "ca-certificates", "Homepage": homepage}
    fields |= {"Installed-Size": str(sum(path.lstat().st_size for path in root.rglob("*")) // 1024)}
    fields |= {"Description": f"{SUMMARY}\n {PURPOSE}"}
    (root / "DEBIAN").mkdir(mode=0o755)
    (root / "DEBIAN" / "control").write_text("".join(f"{key}: {value}\n" for key, value in fields.items() if value))
    output_of("dpkg-deb", "--root-owner-group", "-Zgzip", "--build", root, WORK / "berth.deb")
    return (WORK / "berth.deb").read_bytes()


def krew_manifest(version: str, name: str, archive: bytes, homepage: str) -> bytes:
    """With no homepage its uri is only the file's name, and krew needs --archive."""
    target = {
        "selector": {"matchLabels": {"os": "linux", "arch": architecture()}},
        "uri": f"{homepage}/releases/download/v{version}/{name}" if homepage else name,
        "sha256": digest_of(archive),
        "bin": "berth",
    }
    spec = {"version": f"v{version}", "shortDescription": "Tell why pods are Pending, and what fits"}
    spec |= {"description": f"{SUMMARY}. {PURPOSE}"} | ({"homepage": homepage} if homepage else {})
    header = {"apiVersion": "krew.googlecontainertools.github.com/v1alpha2", "kind": "Plugin"}
    return json.dumps(
        header | {"metadata": {"name": "berth"}, "spec": spec | {"platforms": [target]}}, indent=2
    ).encode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repository-url", default="", help="where the release will be published")
    parser.add_argument("--image", default="", help="the repository to which the image will be pushed")
    options = parser.parse_args()
    homepage, image = options.repository_url.rstrip("/"), options.image or LOCAL_IMAGE
    if homepage and not homepage.startswith("https://"):
        parser.error("REPOSITORY_URL must begin with https://")
    if not re.fullmatch(r"(localhost|[a-z0-9-]+[.:][a-z0-9.:-]+)(/[a-z0-9._-]+)+", image):
        parser.error("IMAGE must be REGISTRY/NAME, in lower case and with no tag")
    for folder in [DIST, WORK]:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()

    prefix, version = WORK / "prefix", output_of(BUILD / "berth-static", "--version").split()[-1]
    docs = prefix / "share" / "doc" / "berth"
    install(prefix, image)
    # krew cannot unpack a link, so it has an archive of its own.
    plugin_name = f"kubectl-berth-{version}-linux-{architecture()}.tar.gz"
    plugin_files = [prefix / "bin" / "berth", docs / "NOTICES", *docs.glob("LICEN[CS]E*")]
    plugin = compressed(tar_of({path.name: path for path in plugin_files}))
    files = {
        f"berth-{version}-linux-{architecture()}.tar.gz": compressed(tar_of(files_in(prefix, f"berth-{version}"))),
        f"berth-{version}-image.tar": pack_image(prefix, f"{image}:{version}"),
        f"berth_{version}_{architecture()}.deb": pack_deb(prefix, version, homepage),
        f"berth-{version}.tgz": compressed(tar_of(files_in(docs / "deploy" / "chart", "berth"))),
        plugin_name: plugin,
        "berth.yaml": krew_manifest(version, plugin_name, plugin, homepage),
    }
    files["SHA256SUMS"] = "".join(f"{digest_of(content)}  {name}\n" for name, content in files.items()).encode()
    for name, content in files.items():
        (DIST / name).write_bytes(content)
        print(f"{len(content) / 1e6:5.1f} MB  build/dist/{name}")


if __name__ == "__main__":
    main()
