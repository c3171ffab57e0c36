#include "api/decode/storage.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/decode/placement.h"
#include "api/decode/values.h"
#include "api/in_tree_volumes.h"
#include "base/text.h"

namespace berth::api {
namespace {

Field annotation_of(const Field& object, std::string_view name) { return object["metadata"]["annotations"][name]; }

std::optional<std::string> optional_string(const Field& field) {
  return field ? std::optional(field.string()) : std::nullopt;
}

std::optional<Quantity> optional_quantity(const Field& field) {
  return field ? std::optional(decode_quantity(field)) : std::nullopt;
}

VolumeTraits decode_traits(const Field& object, const Field& size) {
  const Field spec = object["spec"];
  const Field old_class = annotation_of(object, "volume.beta.kubernetes.io/storage-class");
  VolumeTraits traits{
      .storage_class = optional_string(old_class ? old_class : spec["storageClassName"]),
      .size = optional_quantity(size),
      .is_block = spec["volumeMode"].choice<bool>({{"Block", true}, {"Filesystem", false}}).value_or(false),
      .attributes_class = spec["volumeAttributesClassName"].string()};
  for (const Field mode : spec["accessModes"].items()) {
    traits.access_modes |= mode.choice<unsigned>(access::names).value_or(0);
  }
  return traits;
}

void decode_exclusive_names(const Field& source, PodVolume& volume) {
  if (const Field gce = source["gcePersistentDisk"]) {
    volume.exclusive_names.push_back("GCE disk " + gce["pdName"].string());
    volume.read_only = gce["readOnly"].boolean();
  } else if (const Field ebs = source["awsElasticBlockStore"]) {  // Not even readers can share one of these.
    volume.exclusive_names.push_back("EBS volume " + ebs["volumeID"].string());
  } else if (const Field iscsi = source["iscsi"]) {
    volume.exclusive_names.push_back("iSCSI target " + iscsi["iqn"].string());
    volume.read_only = iscsi["readOnly"].boolean();
  } else if (const Field rbd = source["rbd"]) {
    const std::string_view pool = rbd["pool"].text().empty() ? "rbd" : rbd["pool"].text();
    volume.exclusive_names = rbd["monitors"].list([&](const Field& monitor) {
      return fmt::format("RBD image {}/{} at {}", pool, rbd["image"].text(), monitor.text());
    });
    volume.read_only = rbd["readOnly"].boolean();
  }
}

/// kube-scheduler matches these against a node's labels alone, so matchFields always holds.
std::vector<NodeTerm> decode_volume_terms(const Field& affinity) {
  std::vector<NodeTerm> terms =
      affinity["required"] ? decode_node_terms(affinity["required"]) : std::vector<NodeTerm>();
  if (std::ranges::any_of(terms, [](const NodeTerm& term) { return term.labels.empty() && !term.name.empty(); })) {
    return {};
  }
  for (NodeTerm& term : terms) {
    term.name = {};
  }
  return terms;
}

NodeTerm decode_topology_term(const Field& term) {
  return {.labels = Selector(term["matchLabelExpressions"].list([](const Field& item) {
            Requirement requirement{
                .key = decode_label_key(item["key"]), .op = Operator::in, .values = item["values"].strings()};
            std::ranges::sort(requirement.values);
            return requirement;
          }))};
}

}  // namespace

PodVolumes decode_pod_volumes(const Field& field) {
  PodVolumes volumes;
  for (const Field item : field.items()) {
    PodVolume volume{.disk = decode_in_tree_disk(item, {})};
    if (const Field claim = item["persistentVolumeClaim"]) {
      volume.claim = claim["claimName"].required().string();
    } else if (const Field ephemeral = item["ephemeral"]) {
      volume.ephemeral = decode_claim_spec(ephemeral["volumeClaimTemplate"].required());
    }
    decode_exclusive_names(item, volume);
    if (!volume.claim.empty() || volume.ephemeral || volume.disk || !volume.exclusive_names.empty()) {
      // Only now, since the service account's volume has another name in each replica, which would defeat the Memo.
      volume.name = item["name"].string();
      volumes.push_back(std::move(volume));
    }
  }
  return volumes;
}

ClaimSpec decode_claim_spec(const Field& object) {
  const Field spec = object["spec"];
  return {.traits = decode_traits(object, spec["resources"]["requests"]["storage"]),
          .selector = decode_selector(spec["selector"]),
          .volume_name = spec["volumeName"].string()};
}

Object decode_claim(const Field& object, Meta meta, Pool& /*pool*/) {
  const std::string_view phase = object["status"]["phase"].text();
  PersistentVolumeClaim claim{
      .meta = std::move(meta),
      .version = object["metadata"]["resourceVersion"].string(),
      .spec = decode_claim_spec(object),
      // A person who writes a status will not think of the annotation that the controller sets with it.
      .bind_completed = annotation_of(object, bind_completed_annotation) || (object.is_applied() && phase == "Bound"),
      .lost = phase == "Lost",
      .has_status = !phase.empty(),
      .selected_node = optional_string(annotation_of(object, selected_node_annotation))};
  for (const Field owner : object["metadata"]["ownerReferences"].items()) {
    claim.owner_uid = owner["controller"].boolean() ? owner["uid"].string() : claim.owner_uid;
  }
  return claim;
}

Object decode_persistent_volume(const Field& object, Meta meta, Pool& /*pool*/) {
  const Field spec = object["spec"];
  const std::string_view phase = object["status"]["phase"].text();
  PersistentVolume volume{.meta = std::move(meta),
                          .version = object["metadata"]["resourceVersion"].string(),
                          .traits = decode_traits(object, spec["capacity"]["storage"]),
                          .available = phase == "Available" || (phase.empty() && object.is_applied())};
  if (const Field claim = spec["claimRef"]) {
    volume.claim = {
        .namespace_name = claim["namespace"].string(), .name = claim["name"].string(), .uid = claim["uid"].string()};
  }
  VolumeAffinity affinity{.terms = decode_volume_terms(spec["nodeAffinity"])};
  if (const Field csi = spec["csi"]) {
    volume.disk = {.driver = csi["driver"].string(), .handle = csi["volumeHandle"].string()};
  } else if (auto disk = decode_in_tree_disk(spec, *volume.meta.labels)) {
    affinity.migrated_terms = migrate_affinity(*disk, affinity.terms, *volume.meta.labels);
    volume.disk = std::move(disk);
  }
  volume.affinity = Shared(std::move(affinity));
  return volume;
}

Object decode_storage_class(const Field& object, Meta meta, Pool& /*pool*/) {
  return StorageClass{
      .meta = std::move(meta),
      .provisioner = object["provisioner"].required().string(),
      .waits_for_consumer = object["volumeBindingMode"]
                                .choice<bool>({{"WaitForFirstConsumer", true}, {"Immediate", false}})
                                .value_or(false),
      .is_default = annotation_of(object, "storageclass.kubernetes.io/is-default-class").text() == "true" ||
                    annotation_of(object, "storageclass.beta.kubernetes.io/is-default-class").text() == "true",
      .allowed_topologies = object["allowedTopologies"].list(decode_topology_term)};
}

Object decode_csi_node(const Field& object, Meta meta, Pool& /*pool*/) {
  CsiNode node{
      .meta = std::move(meta),
      .migrated_plugins = split(annotation_of(object, "storage.alpha.kubernetes.io/migrated-plugins").text(), ",")};
  for (const Field driver : object["spec"]["drivers"].items()) {
    node.drivers.push_back(driver["name"].string());
    if (const auto limit = driver["allocatable"]["count"].int32()) {
      node.attach_limits[driver["name"].text()] = *limit;
    }
  }
  return node;
}

Object decode_csi_driver(const Field& object, Meta meta, Pool& /*pool*/) {
  return CsiDriver{.meta = std::move(meta),
                   .reports_capacity = object["spec"]["storageCapacity"].boolean(),
                   .attaches = object["spec"]["attachRequired"].boolean(true),
                   .must_be_installed = object["spec"]["preventPodSchedulingIfMissing"].boolean()};
}

Object decode_storage_capacity(const Field& object, Meta meta, Pool& /*pool*/) {
  return StorageCapacity{
      .meta = std::move(meta),
      .storage_class = object["storageClassName"].string(),
      .nodes = decode_selector(object["nodeTopology"]),
      .largest_volume = optional_quantity(object[object["maximumVolumeSize"] ? "maximumVolumeSize" : "capacity"]),
      .free = decode_quantity(object["capacity"])};
}

Object decode_volume_attachment(const Field& object, Meta meta, Pool& /*pool*/) {
  const Field spec = object["spec"];
  return VolumeAttachment{.meta = std::move(meta),
                          .attacher = spec["attacher"].string(),
                          .node = spec["nodeName"].string(),
                          .volume = spec["source"]["persistentVolumeName"].string()};
}

}  // namespace berth::api
