#pragma once

#include "api/decode/kinds.h"

namespace berth::api {

struct ElasticQuota {
  static constexpr std::string_view kind = "ElasticQuota";

  Meta meta;
  ResourceList min;
  ResourceList max;

  bool operator==(const ElasticQuota&) const = default;
};

std::span<const Kind> quota_kinds();

}  // namespace berth::api
