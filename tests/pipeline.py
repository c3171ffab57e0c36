"""What a pipeline has: an image, a CA, and the output of the real syft and cosign. Nothing here uses a network."""

import functools
import hashlib
import io
import json
import os
import subprocess
import tarfile

from control_plane import ROOT

REPOSITORY = "registry.example/acme/web"
SIGNER = "ci@acme.example"
PACKAGES = [(f"lib{i}", f"1.{i}.0-r0") for i in range(20)]
AUTHORITY = "basicConstraints=critical,CA:true\nkeyUsage=keyCertSign\n"
CODE_SIGNING = f"keyUsage=digitalSignature\nextendedKeyUsage=codeSigning\nsubjectAltName=email:{SIGNER}\n"
OFFLINE = ["-y", "--use-signing-config=false", "--tlog-upload=false"]


@functools.cache
def tool(name):
    found = subprocess.run([ROOT / "scripts" / "find-pipeline-tools"], stdout=subprocess.PIPE, text=True, check=True)
    return f"{found.stdout.strip()}/{name}"


def run(folder, *command):
    environment = os.environ | {"COSIGN_PASSWORD": "", "SYFT_CHECK_FOR_APP_UPDATE": "false", "HOME": str(folder)}
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Certificate:
    """With no issuer it is a root."""

    def __init__(self, folder, name, issuer=None, extensions=AUTHORITY, days=30):
        self.folder, self.name, self.issuer = folder, name, issuer
        self.path, self.key = folder / f"{name}.crt", folder / f"{name}.pem"
        (folder / "extensions").write_text(extensions)
        request = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={name}"]
        run(folder, "openssl", "req", *request, "-keyout", self.key, "-out", "request")
        signer = ["-CA", issuer.path, "-CAkey", issuer.key] if issuer else ["-key", self.key]
        terms = ["-days", str(days), "-extfile", "extensions"]
        run(folder, "openssl", "x509", "-req", "-in", "request", *signer, *terms, "-out", self.path)

    def issue(self, name, extensions=CODE_SIGNING, days=30):
        return Certificate(self.folder, name, self, extensions, days)

    def ancestors(self):
        return self.issuer.path.read_text() + self.issuer.ancestors() if self.issuer else ""

    @functools.cached_property
    def chain(self):
        (self.folder / f"{self.name}.chain").write_text(self.ancestors())
        return self.folder / f"{self.name}.chain"

    @functools.cached_property
    def cosign_key(self):
        run(self.folder, tool("cosign"), "import-key-pair", "-y", "--key", self.key, "-o", self.name)
        return self.folder / f"{self.name}.key"

    def sign(self, image):
        """The flags of berth trust for the image's signature."""
        signature = image.folder / f"{self.name}.sig"
        options = ["--key", self.cosign_key, "--new-bundle-format=false", "--output-signature", signature]
        run(self.folder, tool("cosign"), "sign-blob", *OFFLINE, *options, image.payload)
        certificates = ["--certificate", self.path, "--certificate-chain", self.chain]
        return ["--payload", image.payload, "--signature", signature, *certificates]


class Image:
    """An OCI layout of an Alpine with those packages."""

    def __init__(self, folder, packages=PACKAGES):
        self.folder = folder
        (folder / "oci" / "blobs" / "sha256").mkdir(parents=True)
        files = {
            "etc/os-release": "ID=alpine\nVERSION_ID=3.20.0\n",
            "lib/apk/db/installed": "".join(f"P:{name}\nV:{version}\nA:x86_64\n\n" for name, version in packages),
        }
        layer = io.BytesIO()
        with tarfile.open(fileobj=layer, mode="w") as archive:
            for name, text in files.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(text)
                archive.addfile(entry, io.BytesIO(text.encode()))
        stored = self._store("layer.v1.tar", layer.getvalue())
        config = {"architecture": "amd64", "os": "linux", "rootfs": {"type": "layers", "diff_ids": [stored["digest"]]}}
        manifest = {"schemaVersion": 2, "config": self._store("config.v1+json", json.dumps(config).encode())}
        top = self._store("manifest.v1+json", json.dumps(manifest | {"layers": [stored]}).encode())
        (folder / "oci" / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [top]}))
        (folder / "oci" / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')
        self.digest = top["digest"]
        self.reference = f"{REPOSITORY}@{self.digest}"

    def _store(self, kind, content):
        digest = hashlib.sha256(content).hexdigest()
        (self.folder / "oci" / "blobs" / "sha256" / digest).write_bytes(content)
        return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": f"sha256:{digest}", "size": len(content)}

    @functools.cached_property
    def sboms(self):
        paths = {kind: self.folder / f"{kind}.json" for kind in ["spdx", "cyclonedx"]}
        run(self.folder, tool("syft"), "-q", "oci-dir:oci", *(f"-o={kind}-json={path}" for kind, path in paths.items()))
        return paths

    @functools.cached_property
    def payload(self):
        (self.folder / "payload.json").write_text(run(self.folder, tool("cosign"), "generate", self.reference))
        return self.folder / "payload.json"

    def _report(self, content):
        path = self.folder / f"scan-{hashlib.sha256(json.dumps(content).encode()).hexdigest()[:8]}.json"
        path.write_text(json.dumps(content, indent=2))
        return path

    def trivy(self, *severities, packages=PACKAGES):
        """Schema version 2. The findings are in the packages, one each."""
        findings = [
            {"VulnerabilityID": f"CVE-2026-{1000 + i}", "PkgName": name, "InstalledVersion": version, "Severity": level}
            for i, (level, (name, version)) in enumerate(zip(severities, packages, strict=False))
        ]
        result = {"Target": f"{REPOSITORY} (alpine 3.20.0)", "Class": "os-pkgs", "Type": "alpine"}
        result |= {"Packages": [{"Name": name, "Version": version} for name, version in packages]}
        header = {"SchemaVersion": 2, "ArtifactName": REPOSITORY + ":1", "ArtifactType": "container_image"}
        header["Metadata"] = {"OS": {"Family": "alpine", "Name": "3.20.0"}, "RepoDigests": [self.reference]}
        return self._report(header | {"Results": [result | ({"Vulnerabilities": findings} if findings else {})]})

    def grype(self, *severities):
        matches = [
            {
                "vulnerability": {"id": f"CVE-2026-{1000 + i}", "severity": level, "fix": {"state": "unknown"}},
                "relatedVulnerabilities": [],
                "matchDetails": [],
                "artifact": {
                    "name": name,
                    "version": version,
                    "type": "apk",
                    "purl": f"pkg:apk/alpine/{name}@{version}",
                },
            }
            for i, (level, (name, version)) in enumerate(zip(severities, PACKAGES, strict=False))
        ]
        target = {"userInput": REPOSITORY + ":1", "manifestDigest": self.digest, "repoDigests": [self.reference]}
        source = {"type": "image", "target": target}
        return self._report({"matches": matches, "source": source, "descriptor": {"name": "grype"}})

    def clean(self):
        """The flags for a full SBOM and a scan with no findings."""
        return ["--sbom", self.sboms["spdx"], "--scan", self.trivy()]


def trust_rules(root, **fields):
    return {"roots": root.path.read_text(), "identities": ["*@acme.example"]} | fields
