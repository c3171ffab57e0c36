"""Writes src/io/kube/protobuf_schema.json: the numbers of the fields of pods and nodes in Kubernetes' protobuf.

Each message maps a number to the field's name in JSON and its type. A field without a name has its members in its
holder. A type is string, bool, int, skipped, or the name of a message. It comes after [] for a list, after {} for a
map, and after ? where JSON shows a value of zero too.
"""

import json
import re
import zlib
from pathlib import Path
from typing import Any

from api_schema import COMPACT
from api_schema import PATH as API_SCHEMA
from control_plane import ROOT, kubernetes_program
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto  # type: ignore[import]

PATH = ROOT / "src" / "io" / "kube" / "protobuf_schema.json"
FILES = [
    "api/core/v1",
    "apimachinery/pkg/apis/meta/v1",
    "apimachinery/pkg/api/resource",
    "apimachinery/pkg/util/intstr",
]
PLAIN = {
    FieldDescriptorProto.TYPE_STRING: "string",
    FieldDescriptorProto.TYPE_BOOL: "bool",
    FieldDescriptorProto.TYPE_INT32: "int",
    FieldDescriptorProto.TYPE_INT64: "int",
}
SCALARS = {"Time", "Quantity", "IntOrString"}  # Messages that are one string or number in JSON.
NEVER_NULL = b"\xc8\xde\x1f\x00"  # The option (gogoproto.nullable) = false.


def described_messages() -> dict[str, Any]:
    """The API server holds the descriptors of its messages, each compressed with gzip."""
    program = Path(kubernetes_program("kube-apiserver")).read_bytes()
    headers = [f"k8s.io/{name}/generated.proto".encode() for name in FILES]
    messages: dict[str, Any] = {}
    for start in re.finditer(b"\x1f\x8b\x08\0\0\0\0\0", program):
        try:
            content = zlib.decompressobj(31).decompress(program[start.start() : start.start() + 100_000])
        except zlib.error:
            continue
        if any(content[2:].startswith(header) for header in headers):
            for message in FileDescriptorProto.FromString(content).message_type:
                messages |= {message.name: message} | {f"{message.name}.{one.name}": one for one in message.nested_type}
    return messages


class Schema:
    def __init__(self) -> None:
        self.messages = described_messages()
        types = json.loads(API_SCHEMA.read_text())["types"]
        self.in_json = {name.split(".")[-1]: types[name] for name in types if name.startswith(("core.v1.", "meta.v1."))}
        self.rows: dict[str, dict[int, list[str]]] = {}

    def type_of(self, field: Any) -> str:
        if field.type in PLAIN:
            return PLAIN[field.type]
        name = re.sub(r"^[.a-z0-9]*", "", field.type_name)
        if name.endswith("Entry"):
            return "{}" + self.type_of(self.messages[name].field[1])
        if name not in SCALARS:
            self.add(name)
        return name

    def add(self, name: str) -> None:
        if name in self.rows:
            return
        self.rows[name] = {}
        known = {key.lower(): key for key in self.in_json.get(name, {})}
        for field in self.messages[name].field:
            kind = "skipped" if field.name == "managedFields" else self.type_of(field)
            key = known.get(field.name.lower(), "" if known and kind in self.rows else field.name)
            if known and key and key not in known.values():
                raise ValueError(f"{name}.{field.name} has another name in JSON")
            if field.label == FieldDescriptorProto.LABEL_REPEATED and not kind.startswith(("{}", "skipped")):
                kind = "[]" + kind
            elif kind in PLAIN.values() and NEVER_NULL not in field.options.SerializeToString():
                kind = "?" + kind
            self.rows[name][field.number] = [key, kind]


def ask_api_server() -> str:
    schema = Schema()
    for name in ["PodList", "NodeList", "Status"]:
        schema.add(name)
    rows = (
        f'"{name}":{json.dumps(row, sort_keys=True, separators=COMPACT)}' for name, row in sorted(schema.rows.items())
    )
    return "{\n" + ",\n".join(rows) + "\n}\n"


if __name__ == "__main__":
    PATH.write_text(ask_api_server())
