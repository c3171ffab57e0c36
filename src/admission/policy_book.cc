#include "admission/policy_book.h"

#include <algorithm>

#include "base/overloaded.h"
#include "base/string_map.h"

namespace berth {

PolicyBook::PolicyBook() {
  constexpr std::int32_t system_critical = 2'000'000'000;
  learn(api::PriorityClass{.meta = {.name = "system-cluster-critical"}, .value = system_critical});
  learn(api::PriorityClass{.meta = {.name = "system-node-critical"}, .value = system_critical + 1000});
}

void PolicyBook::learn(const api::Object& object, bool exists) {
  const auto keep = [&](auto& map, const auto& value) {
    exchange_entry(map, api::meta_of(object).name, exists ? std::optional(value) : std::nullopt);
  };
  std::visit(Overloaded{
                 [&](const api::SchedulingPolicy& policy) {
                   keep(dossier.policies, policy);
                   ++dossier.version;
                 },
                 [&](const api::ImageTrust& grade) {
                   keep(dossier.grades, grade);
                   ++dossier.version;
                 },
                 [&](const api::Repository& repository) { keep(repositories, repository); },
                 [&](const api::PriorityClass& found) { keep(classes, found); },
                 [&](const api::Node& node) { keep(nodes, Node{.labels = node.meta.labels, .taints = node.taints}); },
                 [](const auto&) {},
             },
             object);
}

const api::Placement* PolicyBook::find_placement(const std::string& name, const api::SchedulingPolicy& home) const {
  const auto find_at = [&](const api::SchedulingPolicy& policy) {
    const auto found = std::ranges::find(policy.policies, name, &api::Placement::name);
    return found != policy.policies.end() ? &*found : nullptr;
  };
  const api::Placement* found = find_at(home);
  for (auto other = dossier.policies.begin(); found == nullptr && other != dossier.policies.end(); ++other) {
    found = find_at(other->second);
  }
  return found;
}

std::vector<const api::Placement*> PolicyBook::exclusive_placements() const {
  std::vector<const api::Placement*> found;
  for (const auto& [name, policy] : dossier.policies) {
    for (const api::Placement& placement : policy.policies) {
      if (placement.is_exclusive) {
        found.push_back(&placement);
      }
    }
  }
  return found;
}

}  // namespace berth
