#include "sim/admission/policy_cache.h"

#include <algorithm>

#include "base/overloaded.h"
#include "base/string_map.h"

namespace berth {

PolicyCache::PolicyCache() {
  constexpr std::int32_t system_critical = 2'000'000'000;
  learn(api::PriorityClass{.meta = {.name = "system-cluster-critical"}, .value = system_critical});
  learn(api::PriorityClass{.meta = {.name = "system-node-critical"}, .value = system_critical + 1000});
}

void PolicyCache::learn(const api::Object& object, bool exists) {
  const auto keep = [&](auto& map, const auto& value) {
    exchange_entry(map, api::meta_of(object).name, exists ? std::optional(value) : std::nullopt);
  };
  std::visit(Overloaded{
                 [&](const api::CustomObject& custom) {
                   if (const auto* policy = custom.as<api::SchedulingPolicy>()) {
                     keep(trust_store.policies, *policy);
                     ++trust_store.version;
                   } else if (const auto* grade = custom.as<api::ImageTrust>()) {
                     keep(trust_store.grades, *grade);
                     ++trust_store.version;
                   } else if (const auto* repository = custom.as<api::Repository>()) {
                     keep(repositories, *repository);
                   }
                 },
                 [&](const api::PriorityClass& found) { keep(classes, found); },
                 [&](const api::Node& node) { keep(nodes, Node{.labels = node.meta.labels, .taints = node.taints}); },
                 [](const auto&) {},
             },
             object);
}

const api::Placement* PolicyCache::find_placement(const std::string& name,
                                                  const api::SchedulingPolicy& own_policy) const {
  const auto find_at = [&](const api::SchedulingPolicy& policy) {
    const auto found = std::ranges::find(policy.policies, name, &api::Placement::name);
    return found != policy.policies.end() ? &*found : nullptr;
  };
  const api::Placement* found = find_at(own_policy);
  for (auto other = trust_store.policies.begin(); found == nullptr && other != trust_store.policies.end(); ++other) {
    found = find_at(other->second);
  }
  return found;
}

std::vector<const api::Placement*> PolicyCache::exclusive_placements() const {
  std::vector<const api::Placement*> found;
  for (const auto& [name, policy] : trust_store.policies) {
    for (const api::Placement& placement : policy.policies) {
      if (placement.is_exclusive) {
        found.push_back(&placement);
      }
    }
  }
  return found;
}

}  // namespace berth
