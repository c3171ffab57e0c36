"""A CSV of instance types, and the same in the words of Karpenter's kwok provider."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

from control_plane import Object

ZONE = "topology.kubernetes.io/zone"
CAPACITY_TYPE = "karpenter.sh/capacity-type"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
PRICE_COLUMNS = {"on-demand": "pricePerHour", "spot": "spotPricePerHour"}
RESOURCE_COLUMN = re.compile(r"cpu|memory|pods|ephemeral-storage|hugepages-.*|.*/(gpu|neuron|efa)")


class Catalogue:
    """Amounts are allocatable. A column that is not a name, price, arch or resource is a label."""

    def __init__(self, path: Path) -> None:
        with path.open(newline="", encoding="utf-8-sig") as file:
            self.rows = {row["name"]: row for row in csv.DictReader(file)}

    def price_of(self, node: Object) -> float:
        """Of a Node or a launched NodeClaim, without NodeOverlays."""
        labels = node["metadata"]["labels"]
        return float(self.rows[labels[INSTANCE_TYPE]][PRICE_COLUMNS[labels[CAPACITY_TYPE]]])

    def for_kwok(self, zones: Sequence[str]) -> list[Object]:
        return [kwok_type(row, zones) for row in self.rows.values()]


def requirement(key: str, operator: str, *values: object) -> Object:
    return {"key": key, "operator": operator} | ({"values": [str(value) for value in values]} if values else {})


def kwok_type(row: dict[str, str], zones: Sequence[str]) -> Object:
    others = {key: cell for key, cell in row.items() if key not in ("name", "arch", *PRICE_COLUMNS.values())}
    offerings = [
        {
            "Price": float(row[column]),
            "Requirements": [requirement(CAPACITY_TYPE, "In", capacity_type), requirement(ZONE, "In", zone)],
        }
        for capacity_type, column in PRICE_COLUMNS.items()
        if row.get(column)
        for zone in zones
    ]
    return {
        "name": row["name"],
        "architecture": row["arch"],
        "operatingSystems": ["linux"],
        "offerings": offerings,
        "resources": {k: cell for k, cell in others.items() if RESOURCE_COLUMN.fullmatch(k) and cell not in ("", "0")},
        "labels": {key: cell for key, cell in others.items() if not RESOURCE_COLUMN.fullmatch(key)},
    }
