#pragma once

#include <set>
#include <span>
#include <string>

#include "api/decode.h"

/// Autoscalers bear on no placement, so they are no Object. Only lint and snapshot read them.
namespace berth::api {

struct Autoscaler {
  Meta meta;
  bool is_vertical = false;
  std::string target_kind;
  std::string target_name;
  std::int32_t min_replicas = 1;
  std::int32_t max_replicas = 0;
  std::set<std::string> resources;  ///< That a horizontal one scales on, or whose requests a vertical one sets.
  bool has_other_metrics = false;
};

/// Their decode_body is null.
std::span<const Kind> autoscaler_kinds();
const Kind* find_autoscaler_kind(std::string_view name);

Autoscaler decode_autoscaler(const Field& object, const Kind& kind, Meta meta);

}  // namespace berth::api
