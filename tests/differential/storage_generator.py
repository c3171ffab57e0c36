"""Seeded volumes, claims and the objects around them, for a Generator."""

from generator import HOST, ZONE, manifest

DRIVER, EBS, GCE = "disk.example.com", "ebs.csi.aws.com", "pd.csi.storage.gke.io"
BETA_ZONE = "failure-domain.beta.kubernetes.io/zone"
STORAGE = "storage.k8s.io/v1"
CLASSES = {"local": "kubernetes.io/no-provisioner", "zonal": DRIVER, "ebs": "kubernetes.io/aws-ebs", "eager": DRIVER}
CLAIMS = [f"claim-{i}" for i in range(12)]
KINDS = [("v1", "PersistentVolumeClaim"), ("v1", "PersistentVolume")]
KINDS += [
    (STORAGE, kind) for kind in ["StorageClass", "CSINode", "CSIDriver", "CSIStorageCapacity", "VolumeAttachment"]
]


class StorageGenerator:
    def __init__(self, generator):
        self.random = generator

    def zones(self):
        return self.random.subset("abc")

    def traits(self, class_names):
        random = self.random
        mode = random.choice(["ReadWriteOnce"] * 4 + ["ReadWriteMany", "ReadWriteOncePod"])
        return {"storageClassName": random.choice(class_names), "accessModes": [mode]} | random.some(
            0.07, volumeMode=lambda: "Block"
        )

    def volume(self, name, traits):
        random = self.random
        source = random.choice(
            [{"csi": {"driver": DRIVER, "volumeHandle": name}}] * 3
            + [
                {"awsElasticBlockStore": {"volumeID": f"aws://a/vol-{random.randint(1, 4)}"}},
                {"gcePersistentDisk": {"pdName": name}},
            ]
        )
        key, values = random.choice([(HOST, random.subset(random.node_names, 5)), (ZONE, self.zones())])
        affinity = {
            "required": {
                "nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": values}]}]
            }
        }
        size = {
            "capacity": {"storage": f"{random.randint(1, 20_000)}Mi"}
        }  # Distinct, since ties among volumes fall at random.
        volume = manifest(
            "v1",
            "PersistentVolume",
            name,
            spec=traits | source | size | random.some(0.6, nodeAffinity=lambda: affinity),
        )
        # These zones have no region, and kube-scheduler's cycle fails on a GCE disk in several such.
        most_zones = 1 if "gcePersistentDisk" in source else None
        volume["metadata"]["labels"] = random.some(
            0.15, **dict.fromkeys([ZONE, BETA_ZONE], lambda: "__".join(self.zones()[:most_zones])), fast=lambda: "yes"
        )
        return volume

    def claim(self, name):
        """The claim, and its volume if it has one."""
        random = self.random
        traits = self.traits(["local", "local", "zonal", "zonal", "ebs", "eager"])
        claim = manifest(
            "v1",
            "PersistentVolumeClaim",
            name,
            spec=traits | {"resources": {"requests": {"storage": f"{random.randint(1, 9000)}Mi"}}},
        )
        volume = self.volume(f"for-{name}", traits)
        volume["spec"]["claimRef"] = {"namespace": "default", "name": name}
        if random.chance(0.5):
            claim["spec"]["volumeName"] = volume["metadata"]["name"]
            claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
            return [claim | random.some(0.03, status=lambda: {"phase": "Lost"})] + [volume] * random.chance(0.96)
        claim["metadata"] |= random.some(
            0.12, annotations=lambda: {"volume.kubernetes.io/selected-node": random.choice(random.node_names)}
        )
        claim["spec"] |= random.some(0.1, selector=lambda: {"matchLabels": {"fast": "yes"}})
        return [claim] + [volume] * random.chance(0.1)

    def csi_node(self, name):
        random = self.random
        drivers = [
            {"name": d, "nodeID": name, "allocatable": {"count": random.choice([1, 2, 3, 25])}}
            for d in random.subset([DRIVER, EBS, GCE], 3)
        ]
        migrated = {"storage.alpha.kubernetes.io/migrated-plugins": "kubernetes.io/aws-ebs,kubernetes.io/gce-pd"}
        node = manifest(STORAGE, "CSINode", name, spec={"drivers": drivers})
        node["metadata"] |= random.some(0.2, annotations=lambda: migrated)
        return node

    def objects(self):
        random = self.random
        for name, provisioner in CLASSES.items():
            mode = "Immediate" if name == "eager" else "WaitForFirstConsumer"
            allowed = random.some(
                0.5, allowedTopologies=lambda: [{"matchLabelExpressions": [{"key": ZONE, "values": self.zones()}]}]
            )
            yield manifest(STORAGE, "StorageClass", name, provisioner=provisioner, volumeBindingMode=mode, **allowed)
        yield manifest(STORAGE, "CSIDriver", DRIVER, spec={"storageCapacity": random.chance(0.5)})
        for zone in "abc":
            room = random.some(
                0.7,
                capacity=lambda: "6Gi",
                maximumVolumeSize=lambda: "3Gi",
                nodeTopology=lambda z=zone: {"matchLabels": {ZONE: z}},
            )
            yield manifest(STORAGE, "CSIStorageCapacity", zone, storageClassName="zonal", **room)
        for name in CLAIMS:
            yield from self.claim(name)
        for number in range(10):
            phase = {"phase": "Available" if random.chance(0.9) else "Released"}
            yield self.volume(f"free-{number}", self.traits(["local", "local", "zonal"])) | {"status": phase}
        yield from (self.csi_node(name) for name in random.node_names if random.chance(0.8))
        for number in range(random.randint(0, 4)):
            source = {"persistentVolumeName": f"for-{random.choice(CLAIMS)}"}
            spec = {"attacher": DRIVER, "nodeName": random.choice(random.node_names), "source": source}
            yield manifest(STORAGE, "VolumeAttachment", f"attachment-{number}", spec=spec)

    def add_volumes(self, pod):
        random = self.random
        shared = {"readOnly": random.chance(0.5)}
        inline = [
            {"gcePersistentDisk": {"pdName": random.choice("xy")} | shared},
            {"awsElasticBlockStore": {"volumeID": f"vol-{random.randint(1, 4)}"} | shared},
            {
                "iscsi": {"iqn": f"iqn.2020-01.example:{random.choice('xy')}", "targetPortal": "san.example", "lun": 0}
                | shared
            },
            {"rbd": {"monitors": random.subset("xyz"), "image": "i"} | shared},
        ]
        names = random.sample(CLAIMS, random.choice([0, 1, 1, 2, 3])) + ["absent"] * random.chance(0.02)
        sources = [{"persistentVolumeClaim": {"claimName": name}} for name in names] + random.sample(
            inline, random.choice([0, 0, 1])
        )
        pod["metadata"]["namespace"] = "default"
        pod["spec"]["volumes"] = [{"name": f"v{number}"} | source for number, source in enumerate(sources)]
        return pod
