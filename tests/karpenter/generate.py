"""Prints the objects of one seeded case: NodePools, NodeOverlays, DaemonSets and Deployments for types.csv."""

import argparse
import json
from pathlib import Path
from random import Random

from control_plane import Object
from generate_pools import node_overlays, node_pools
from generate_workloads import workloads

TYPES = Path(__file__).with_name("types.csv")


def generate(seed: int) -> list[Object]:
    dice = Random(seed)
    pools, overlays = node_pools(dice), node_overlays(dice)
    return pools + overlays + workloads(dice, pools, overlays)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    print(json.dumps({"apiVersion": "v1", "kind": "List", "items": generate(parser.parse_args().seed)}, indent=1))
