#include "config/extenders.h"

#include <algorithm>

#include "api/decode/values.h"
#include "api/resources.h"
#include "base/text.h"

namespace berth {
namespace {

void decode_tls(const api::Field& item, ExtenderSettings& settings) {
  const api::Field tls = item["tlsConfig"];
  tls.allow({"insecure", "serverName", "certFile", "keyFile", "caFile", "certData", "keyData", "caData"});
  settings.server_name = tls["serverName"].string();
  settings.authority = {.file = tls["caFile"].string(), .base64 = tls["caData"].string()};
  settings.certificate = {.file = tls["certFile"].string(), .base64 = tls["certData"].string()};
  settings.key = {.file = tls["keyFile"].string(), .base64 = tls["keyData"].string()};
  // kube-scheduler also skips it where enableHTTPS is set and no authority is given. berth uses the system's then.
  settings.skip_verification = tls["insecure"].boolean();
  if (item["enableHTTPS"].boolean() && !lower_case(settings.role.url).starts_with("https://")) {
    item["enableHTTPS"].warn("has no effect, because urlPrefix does not begin with https://");
  }
}

ExtenderSettings decode_extender(const api::Field& item) {
  item.allow({"urlPrefix", "filterVerb", "preemptVerb", "prioritizeVerb", "weight", "bindVerb", "enableHTTPS",
              "tlsConfig", "httpTimeout", "nodeCacheCapable", "managedResources", "ignorable"});
  ExtenderSettings settings{.role = {.url = item["urlPrefix"].required().string(),
                                     .filter = item["filterVerb"].string(),
                                     .prioritize = item["prioritizeVerb"].string(),
                                     .preempt = item["preemptVerb"].string(),
                                     .bind = item["bindVerb"].string(),
                                     .weight = item["weight"].int32(0, most_extender_weight).value_or(0),
                                     .ignorable = item["ignorable"].boolean()},
                            .has_node_cache = item["nodeCacheCapable"].boolean()};
  if (!settings.role.prioritize.empty() && settings.role.weight == 0) {
    item["weight"].fail("must be at least 1 with a prioritizeVerb");
  }
  if (const auto timeout = api::decode_duration(item["httpTimeout"]); timeout && timeout->count() > 0) {
    settings.timeout = *timeout;
  }
  for (const api::Field resource : item["managedResources"].items()) {
    resource.allow({"name", "ignoredByScheduler"});
    if (!api::is_extended(settings.role.managed_resources.emplace_back(resource["name"].text()))) {
      resource["name"].fail("must be an extended resource, such as example.com/gpu");
    }
    if (resource["ignoredByScheduler"].boolean()) {
      settings.ignored_resources.push_back(resource["name"].string());
    }
  }
  decode_tls(item, settings);
  return settings;
}

}  // namespace

std::vector<ExtenderSettings> decode_extenders(const api::Field& field) {
  std::vector<ExtenderSettings> extenders = field.list(decode_extender);
  std::int64_t weights = 0;
  for (const ExtenderSettings& extender : extenders) {
    weights += extender.role.weight;
  }
  if (weights > most_extender_weight) {
    field.fail(fmt::format("the weights add up to {}, and the limit is {}", weights, most_extender_weight));
  }
  if (std::ranges::count_if(extenders, [](const ExtenderSettings& extender) { return !extender.role.bind.empty(); }) >
      1) {
    field.fail("only one extender can have a bindVerb");
  }
  std::ranges::stable_partition(extenders, [](const ExtenderSettings& extender) { return !extender.role.ignorable; });
  return extenders;
}

}  // namespace berth
