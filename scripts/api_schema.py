"""Writes src/io/files/api_schema.json: the kinds that the real API server can serve, and the fields of each.

A field's type is string, number, boolean, scalar (a string or a number), any, the name of another type, or one of
these after [] for a list or {} for a map.
"""

import json
import tempfile
from pathlib import Path

from control_plane import ROOT, ControlPlane, Object

PATH = ROOT / "src" / "io" / "files" / "api_schema.json"
EVERY_API = ["--runtime-config=api/all=true", "--feature-gates=AllAlpha=true,AllBeta=true"]
COMPACT = (",", ":")
PLAIN = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean"}
SPECIAL = {"Quantity": "scalar", "IntOrString": "scalar", "JSONSchemaProps": "any"}


def summarise(openapi: Object) -> str:
    definitions: Object = openapi["definitions"]
    types: dict[str, dict[str, str]] = {}

    def named(reference: str) -> str:
        definition = definitions[reference]
        name = ".".join(reference.split(".")[-3:])
        if special := SPECIAL.get(name.split(".")[-1]):
            return special
        if "properties" not in definition:
            return type_of(definition)
        if name not in types:
            types[name] = {}
            types[name] = {key: type_of(field) for key, field in definition["properties"].items()}
        return name

    def type_of(schema: Object) -> str:
        if "$ref" in schema:
            return named(schema["$ref"].removeprefix("#/definitions/"))
        if "items" in schema:
            return "[]" + type_of(schema["items"])
        if "additionalProperties" in schema:
            return "{}" + type_of(schema["additionalProperties"])
        return PLAIN.get(schema.get("type", ""), "any")

    versions: dict[str, dict[str, str]] = {}
    for reference, definition in definitions.items():
        if definition.get("properties", {}).get("metadata", {}).get("$ref", "").endswith(".ObjectMeta"):
            for served in definition.get("x-kubernetes-group-version-kind", []):
                version = f"{served['group']}/{served['version']}".lstrip("/")
                versions.setdefault(version, {})[served["kind"]] = named(reference)

    def table(rows: dict[str, dict[str, str]]) -> str:
        return ",\n".join(
            f'"{key}":{json.dumps(rows[key], sort_keys=True, separators=COMPACT)}' for key in sorted(rows)
        )

    return f'{{"versions":{{\n{table(versions)}\n}},"types":{{\n{table(types)}\n}}}}\n'


def ask_api_server(folder: Path) -> str:
    with ControlPlane(folder, EVERY_API) as plane:
        return summarise(plane.request("GET", "/openapi/v2"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        PATH.write_text(ask_api_server(Path(scratch)))
