"""The custom resources of the opt-in policies, and the right to read them, as they are shipped."""

import datetime

import yaml
from control_plane import ROOT, collection, wait_until

POLICY_KINDS = [
    ("berth.dev/v1alpha1", "NodeLoad"),
    ("berth.dev/v1alpha1", "SchedulingPolicy"),
    ("berth.dev/v1alpha1", "Repository"),
    ("berth.dev/v1alpha1", "ImageTrust"),
    ("topology.node.k8s.io/v1alpha2", "NodeResourceTopology"),
    ("scheduling.x-k8s.io/v1alpha1", "ElasticQuota"),
    ("scheduling.x-k8s.io/v1alpha1", "PodGroup"),
]


def install_policy_kinds(plane):
    for path in [ROOT / "deploy" / "static-pod-policies.yaml", *ROOT.glob("deploy/chart/*crds/*")]:
        plane.create_all(yaml.safe_load_all(path.read_text()))
    wait_until(lambda: all(plane.serves(collection(*kind)) for kind in POLICY_KINDS), "the kinds to be served")


def timestamp(offset=datetime.timedelta()):
    return (datetime.datetime.now(datetime.UTC) + offset).strftime("%Y-%m-%dT%H:%M:%SZ")
