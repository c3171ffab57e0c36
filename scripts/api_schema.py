"""Writes src/io/files/api_schema.json: the kinds that the real API servers can serve, and the fields of each.

A field's type is string, number, boolean, scalar (a string or a number), any, the name of another type, or one of
these after [] for a list or {} for a map. A kind or a field that not every version has is a list: its type, the
minor version that introduces it, and any that removes it.
"""

import json
import tempfile
from pathlib import Path

from api_changes import ADDED, REMOVED
from control_plane import PACKAGED_VERSIONS, ROOT, ControlPlane, Object

PATH = ROOT / "src" / "io" / "files" / "api_schema.json"
EVERY_API = ["--runtime-config=api/all=true", "--feature-gates=AllAlpha=true,AllBeta=true"]
COMPACT = (",", ":")
PLAIN = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean"}
SPECIAL = {"Quantity": "scalar", "IntOrString": "scalar", "JSONSchemaProps": "any"}
Table = dict[str, dict[str, str]]


def summarise(openapi: Object) -> Table:
    """The kinds of each apiVersion, and the fields of each type. Only the names of types have a capital letter."""
    definitions: Object = openapi["definitions"]
    types: Table = {}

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

    versions: Table = {}
    for reference, definition in definitions.items():
        if definition.get("properties", {}).get("metadata", {}).get("$ref", "").endswith(".ObjectMeta"):
            for served in definition.get("x-kubernetes-group-version-kind", []):
                version = f"{served['group']}/{served['version']}".lstrip("/")
                versions.setdefault(version, {})[served["kind"]] = named(reference)
    return versions | types


def merge(tables: dict[int, Table]) -> dict[str, Object]:
    """`tables` is by minor version, with none left out."""
    merged: dict[str, Object] = {}
    for holder in {holder for table in tables.values() for holder in table}:
        holders = {minor: table[holder] for minor, table in tables.items() if holder in table}
        # A type comes and goes with the field that has it, and an apiVersion with its kinds.
        whole = list(holders) if holder != holder.lower() else list(tables)
        merged[holder] = {}
        for name in {name for members in holders.values() for name in members}:
            first, *_, last = sorted(2 * [minor for minor, members in holders.items() if name in members])
            lifetime = [first if first > min(whole) else 0] + ([last + 1] if last < max(whole) else [])
            merged[holder][name] = holders[last][name] if lifetime == [0] else [holders[last][name], *lifetime]
    for minor, holder, members in ADDED:
        merged.setdefault(holder, {}).update({name: [type_name, minor] for name, type_name in members.items()})
    for minor, holder, names in REMOVED:
        for name in names:
            member = merged[holder][name]
            merged[holder][name] = [*(member if isinstance(member, list) else [member, 0]), minor]
    return merged


def ask_api_servers(folder: Path) -> str:
    tables = {}
    for version in PACKAGED_VERSIONS:
        with ControlPlane(folder / version, EVERY_API, version) as plane:
            tables[int(version.split(".")[1])] = summarise(plane.request("GET", "/openapi/v2"))
    merged = merge(tables)

    def rows(are_versions: bool) -> str:
        keys = sorted(key for key in merged if (key == key.lower()) == are_versions)
        return ",\n".join(f'"{key}":{json.dumps(merged[key], sort_keys=True, separators=COMPACT)}' for key in keys)

    return f'{{"versions":{{\n{rows(True)}\n}},"types":{{\n{rows(False)}\n}}}}\n'


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        PATH.write_text(ask_api_servers(Path(scratch)))
