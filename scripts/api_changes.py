"""What the API gains and loses in the versions for which no API server is packaged. api_schema.py explains the types.

Each row has a minor version, an apiVersion or a type, and its kinds or its fields.
"""

DEVICE_APIS = ["v1", "v1beta1", "v1beta2"]
DEVICES = ["resource.v1.Device", "resource.v1beta1.BasicDevice", "resource.v1beta2.Device"]
LISTS = {"bools": "[]boolean", "ints": "[]number", "strings": "[]string", "versions": "[]string"}
VOLUMES = ["ConfigMap", "DownwardAPI", "Projected", "Secret"]
FILES = ["ClusterTrustBundleProjection", "DownwardAPIVolumeFile", "KeyToPath", "PodCertificateProjection",
         "ServiceAccountTokenProjection"]  # fmt: skip
MUTATING = {
    kind: f"admissionregistration.v1beta1.{kind}"
    for kind in ["MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding"]
}

ADDED: list[tuple[int, str, dict[str, str]]] = [
    (35, "certificates.k8s.io/v1beta1", {"PodCertificateRequest": "any"}),
    (35, "scheduling.k8s.io/v1alpha1", {"Workload": "any"}),
    (35, "storagemigration.k8s.io/v1beta1", {"StorageVersionMigration": "any"}),
    (35, "core.v1.NodeStatus", {"declaredFeatures": "[]string"}),
    (35, "core.v1.PodCertificateProjection", {"userAnnotations": "{}string"}),
    (35, "core.v1.PodSpec", {"workloadRef": "any"}),
    (35, "core.v1.PodStatus", {"allocatedResources": "{}scalar", "resources": "core.v1.ResourceRequirements"}),
    (35, "resource.v1alpha3.DeviceTaintRule", {"status": "any"}),
    (35, "storage.v1.CSIDriverSpec", {"serviceAccountTokenInSecrets": "boolean"}),
    (36, "admissionregistration.k8s.io/v1", MUTATING),
    (36, "resource.k8s.io/v1alpha3", {"ResourcePoolStatusRequest": "any"}),
    (36, "resource.k8s.io/v1beta2", {"DeviceTaintRule": "resource.v1alpha3.DeviceTaintRule"}),
    (36, "scheduling.k8s.io/v1alpha2", {"PodGroup": "any", "Workload": "any"}),
    (36, "core.v1.PodSpec", {"schedulingGroup": "any"}),
    (36, "core.v1.PodStatus", {"nodeAllocatableResourceClaimStatuses": "any"}),
    (36, "core.v1.ResourceHealth", {"message": "string"}),
    (36, "core.v1.VolumeMountStatus", {"volumeStatus": "any"}),
    (36, "storage.v1.CSIDriverSpec", {"preventPodSchedulingIfMissing": "boolean"}),
    *((36, device, {"nodeAllocatableResourceMappings": "any"}) for device in DEVICES),
    *((36, f"resource.{version}.DeviceAttribute", LISTS) for version in DEVICE_APIS),
    (37, "resource.k8s.io/v1", {"DeviceTaintRule": "resource.v1alpha3.DeviceTaintRule"}),
    (37, "scheduling.k8s.io/v1beta1", {"PodGroup": "any", "Workload": "any"}),
    (37, "batch.v1.JobSpec", {"scheduling": "any"}),
    (37, "core.v1.EmptyDirVolumeSource", {"mode": "number"}),
    (37, "core.v1.GRPCAction", {"mode": "string"}),
    (37, "core.v1.HTTPGetAction", {"protocol": "string"}),
    (37, "core.v1.NodeSpec", {"podPreemptionPolicy": "any"}),
    (37, "core.v1.PodSpec", {"evictionResponders": "any"}),
    *((37, f"core.v1.{volume}VolumeSource", {"defaultUser": "number"}) for volume in VOLUMES),
    *((37, f"core.v1.{file}", {"user": "number"}) for file in FILES),
    *((37, f"resource.{version}.ResourceSliceSpec", {"partitionTypeAttribute": "string"}) for version in DEVICE_APIS),
]

REMOVED: list[tuple[int, str, list[str]]] = [
    (35, "certificates.k8s.io/v1alpha1", ["PodCertificateRequest"]),
    (35, "storage.k8s.io/v1alpha1", ["VolumeAttributesClass"]),
    (35, "storagemigration.k8s.io/v1alpha1", ["StorageVersionMigration"]),
    (35, "resource.v1alpha3.DeviceTaintSelector", ["deviceClassName", "selectors"]),
    (36, "scheduling.k8s.io/v1alpha1", ["Workload"]),
    (36, "core.v1.PodSpec", ["workloadRef"]),
    (37, "certificates.k8s.io/v1alpha1", ["ClusterTrustBundle"]),
    (37, "networking.k8s.io/v1beta1", ["IPAddress", "ServiceCIDR"]),
    (37, "scheduling.k8s.io/v1alpha2", ["PodGroup", "Workload"]),
    (37, "storage.k8s.io/v1beta1", ["VolumeAttributesClass"]),
    *((37, device, ["nodeAllocatableResourceMappings"]) for device in DEVICES),
]
