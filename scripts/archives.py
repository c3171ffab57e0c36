"""Tar files and container images whose bytes depend on their content alone."""

import gzip
import hashlib
import io
import json
import tarfile
from pathlib import Path
from typing import Any


def normalised(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = "root"
    entry.mtime = 1_000_000_000  # Not zero, of which tar warns.
    entry.mode = 0o755 if entry.isdir() or entry.mode & 0o100 else 0o644
    return entry


def tar_of(members: dict[str, Path]) -> bytes:
    """Each file or folder goes in under its key."""
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, path in members.items():
            archive.add(path, name, filter=normalised)
    return content.getvalue()


def files_in(folder: Path, name: str) -> dict[str, Path]:
    """With no entries for folders, so that unpacking into /usr/local leaves its folders and links as they are."""
    return {f"{name}/{path.relative_to(folder)}": path for path in sorted(folder.rglob("*")) if not path.is_dir()}


def compressed(content: bytes) -> bytes:
    return gzip.compress(content, compresslevel=6, mtime=0)


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def image_of(root: Path, reference: str, config: dict[str, Any], architecture: str = "amd64") -> bytes:
    """One layer, as `docker save` writes it today: an OCI layout that also has Docker's older manifest."""
    files: dict[str, bytes] = {}

    def store(kind: str, content: bytes) -> dict[str, Any]:
        files[f"blobs/sha256/{digest_of(content)}"] = content
        media_type = f"application/vnd.oci.image.{kind}"
        return {"mediaType": media_type, "digest": f"sha256:{digest_of(content)}", "size": len(content)}

    layer = tar_of({path.name: path for path in sorted(root.iterdir())})
    layers = {"type": "layers", "diff_ids": [f"sha256:{digest_of(layer)}"]}
    settings = {"architecture": architecture, "os": "linux", "config": config, "rootfs": layers}
    manifest = {
        "schemaVersion": 2,
        "mediaType": "application/vnd.oci.image.manifest.v1+json",
        "config": store("config.v1+json", json.dumps(settings).encode()),
        "layers": [store("layer.v1.tar+gzip", compressed(layer))],
    }
    config_path, layer_path = files
    names = {"io.containerd.image.name": reference, "org.opencontainers.image.ref.name": reference.rpartition(":")[2]}
    top = store("manifest.v1+json", json.dumps(manifest).encode()) | {"annotations": names}
    files["index.json"] = json.dumps({"schemaVersion": 2, "manifests": [top]}).encode()
    files["oci-layout"] = b'{"imageLayoutVersion": "1.0.0"}'
    files["manifest.json"] = json.dumps(
        [{"Config": config_path, "RepoTags": [reference], "Layers": [layer_path]}]
    ).encode()
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name, data in files.items():
            entry = normalised(tarfile.TarInfo(name))
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return content.getvalue()
