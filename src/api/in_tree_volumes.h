#pragma once

#include <optional>
#include <vector>

#include "api/decode/field.h"
#include "api/storage.h"

/// The kinds of volume that Kubernetes once drove itself, and that CSI drivers have taken over.
namespace berth::api {

/// The disk in a pod's volume or a PersistentVolume's spec, if it is of such a kind. `labels` are the volume's.
std::optional<Disk> decode_in_tree_disk(const Field& source, const Labels& labels);

/// A volume's node affinity in the labels of the driver that took it over.
std::vector<NodeTerm> migrate_affinity(const Disk& disk, std::vector<NodeTerm> terms, const Labels& labels);

}  // namespace berth::api
