#include "api/in_tree_volumes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace berth::api {
namespace {

struct Migration {
  std::string_view source;
  std::string_view id_field;
  std::string_view plugin;
  std::string_view driver;
  std::string_view zone_key;  ///< Empty where the driver keeps the volume's affinity as it is.
};

constexpr auto migrations = std::to_array<Migration>({
    {"awsElasticBlockStore", "volumeID", "kubernetes.io/aws-ebs", "ebs.csi.aws.com", "topology.ebs.csi.aws.com/zone"},
    {"gcePersistentDisk", "pdName", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io", "topology.gke.io/zone"},
    {"cinder", "volumeID", "kubernetes.io/cinder", "cinder.csi.openstack.org",
     "topology.cinder.csi.openstack.org/zone"},
    {"azureDisk", "diskURI", "kubernetes.io/azure-disk", "disk.csi.azure.com", ""},
    {"portworxVolume", "volumeID", "kubernetes.io/portworx-volume", "pxd.portworx.com", ""},
});

/// Nothing where the labels give several zones that are not all of one region, as europe-west1-b is of europe-west1.
std::optional<std::string> gce_handle(std::string_view name, const Labels& labels) {
  std::string label = "UNSPECIFIED";
  for (const std::string_view key : {zone_label, beta_zone_label}) {
    if (const std::string* value = labels.find(key); value != nullptr && !value->empty()) {
      label = *value;
    }
  }
  const std::vector<std::string> zones = split(label, zone_separator);
  if (zones.size() == 1) {
    return fmt::format("projects/UNSPECIFIED/zones/{}/disks/{}", zones[0], name);
  }
  const std::string region = zones[0].substr(0, zones[0].rfind('-'));
  const auto is_of_region = [&](const std::string& zone) {
    return std::ranges::count(zone, '-') == 2 && zone.substr(0, zone.rfind('-')) == region;
  };
  if (!std::ranges::all_of(zones, is_of_region)) {
    return std::nullopt;
  }
  return fmt::format("projects/UNSPECIFIED/regions/{}/disks/{}", region, name);
}

bool mentions(const std::vector<NodeTerm>& terms, std::string_view key) {
  return std::ranges::any_of(terms, [&](const NodeTerm& term) {
    return std::ranges::count(term.labels.requirements(), key, &Requirement::key) > 0;
  });
}

void rename(std::vector<NodeTerm>& terms, std::string_view from, std::string_view to) {
  for (NodeTerm& term : terms) {
    std::vector<Requirement> requirements = term.labels.requirements();
    for (Requirement& requirement : requirements) {
      requirement.key = requirement.key == from ? std::string(to) : requirement.key;
    }
    term.labels = Selector(std::move(requirements));
  }
}

}  // namespace

Disk driver_of(const std::string& provisioner) {
  const auto* migration = std::ranges::find(migrations, provisioner, &Migration::plugin);
  return migration == migrations.end() ? Disk{.driver = provisioner}
                                       : Disk{.driver = std::string(migration->driver), .in_tree_plugin = provisioner};
}

std::optional<Disk> decode_in_tree_disk(const Field& source, const Labels& labels) {
  for (const Migration& migration : migrations) {
    if (!source[migration.source]) {
      continue;
    }
    Disk disk = driver_of(std::string(migration.plugin));
    const std::string_view id = source[migration.source][migration.id_field].text();
    if (migration.source == "gcePersistentDisk") {
      const std::optional<std::string> handle = gce_handle(id, labels);
      if (!handle) {
        return std::nullopt;  // kube-scheduler cannot name such a disk, and counts it against no limit.
      }
      disk.handle = *handle;
    } else {
      disk.handle = id.starts_with("aws://") ? id.substr(id.rfind('/') + 1) : id;
    }
    return disk;
  }
  return std::nullopt;
}

std::vector<NodeTerm> migrate_affinity(const Disk& disk, std::vector<NodeTerm> terms, const Labels& labels) {
  const auto* migration = std::ranges::find(migrations, disk.in_tree_plugin, &Migration::plugin);
  if (migration == migrations.end() || migration->zone_key.empty()) {
    return terms;
  }
  const bool is_beta =
      !mentions(terms, zone_label) &&
      (mentions(terms, beta_zone_label) || (!labels.contains(zone_label) && labels.contains(beta_zone_label)));
  const std::string_view key = is_beta ? beta_zone_label : zone_label;
  if (mentions(terms, key)) {
    rename(terms, key, migration->zone_key);
  } else if (const std::string* zones = labels.find(key); zones != nullptr && !zones->empty()) {
    Requirement in_zones{
        .key = std::string(migration->zone_key), .op = Operator::in, .values = split(*zones, zone_separator)};
    std::ranges::sort(in_zones.values);
    terms.resize(std::max<std::size_t>(terms.size(), 1));
    for (NodeTerm& term : terms) {
      term.labels.add(in_zones);
    }
  }
  if (is_beta) {
    rename(terms, beta_region_label, region_label);
  }
  return terms;
}

}  // namespace berth::api
