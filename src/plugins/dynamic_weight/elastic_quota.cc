#include "plugins/dynamic_weight/elastic_quota.h"

#include <fmt/format.h>

#include "api/decode/values.h"
#include "api/resources.h"
#include "base/text.h"

namespace berth::api {
namespace {

ResourceList decode_quota_limits(const Field& field) {
  for (const Field member : field.members()) {
    if (member.is_applied() && member.key() != pods && !is_schedulable(member.key())) {
      member.warn("no pod can request this" + did_you_mean(member.key(), std::array{cpu, memory, pods}));
    }
  }
  return decode_resource_list(field);
}

Object decode_elastic_quota(const Field& object, Meta meta, Pool& /*pool*/) {
  const Field spec = object["spec"];
  object.allow({"apiVersion", "kind", "metadata", "spec", "status"});
  spec.allow({"min", "max"});
  ElasticQuota quota{
      .meta = std::move(meta), .min = decode_quota_limits(spec["min"]), .max = decode_quota_limits(spec["max"])};
  for (const auto& [name, least] : quota.min) {
    if (least > quota.max.value_or(name, least)) {
      spec["min"].refuse(fmt::format("has more {:.64} than max", name));
    }
  }
  return quota;
}

}  // namespace

std::span<const Kind> quota_kinds() {
  static constexpr std::array all{Kind{ElasticQuota::kind, "scheduling.x-k8s.io/v1alpha1", "elasticquotas", true,
                                       decode_elastic_quota, Kind::Provider::definition}};
  return all;
}

}  // namespace berth::api
