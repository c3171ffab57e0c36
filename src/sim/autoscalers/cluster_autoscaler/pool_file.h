#pragma once

#include "api/decode/document.h"
#include "api/objects.h"
#include "base/error.h"

/// berth's own NodePools file, for pools that no object of the cluster describes.
namespace berth::cluster_autoscaler {

inline constexpr std::string_view pool_label = "berth.dev/node-pool";

/// The result goes into an Input. `source` names the file in errors.
Result<api::Object> read_pool_file(const api::Document& document, std::string_view source);

}  // namespace berth::cluster_autoscaler
