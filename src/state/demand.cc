#include "state/demand.h"

#include <algorithm>

#include "api/resources.h"

namespace berth {
namespace {

std::int64_t amount_in(const api::ResourceList& list, std::string_view name) {
  return api::to_amount(name, list.value_or(name, {}));
}

/// Whether resizing, pod-level requests and padding all leave the sum as it is.
bool is_plain(const api::Containers& containers) {
  return containers.pod_requests.empty() && std::ranges::all_of(containers.list, [](const api::Container& container) {
           return !container.granted && container.requests.contains(api::cpu) &&
                  container.requests.contains(api::memory);
         });
}

Demands tabulate(const api::ResourceList& asked, const api::ResourceList& held, const api::ResourceList& padded,
                 const api::ResourceList& scored, ResourceTable& resources) {
  Demands demands;
  demands.reserve(held.size() + 3);
  demands.push_back({.resource = resource::pods, .asked = 1, .held = 1});
  for (const api::ResourceList* list : {&asked, &held, &scored}) {
    for (const auto& [name, quantity] : *list) {
      if (!api::is_schedulable(name)) {
        continue;
      }
      const ResourceId id = resources.intern(name);
      if (std::ranges::find(demands, id, &Demand::resource) == demands.end()) {
        demands.push_back({.resource = id,
                           .asked = amount_in(asked, name),
                           .held = amount_in(held, name),
                           .scored = amount_in(scored, name)});
      }
    }
  }
  demands.push_back({.resource = resource::padded_cpu, .held = amount_in(padded, api::cpu)});
  demands.push_back({.resource = resource::padded_memory, .held = amount_in(padded, api::memory)});
  return demands;
}

}  // namespace

Demands demands_of(const api::Containers& containers, const api::Features& features, ResourceTable& resources) {
  const auto asked = api::total_requests(containers, {.with_pod_level = true, .with_overhead = true});
  if (is_plain(containers)) {
    return tabulate(asked, asked, asked, asked, resources);
  }
  api::ResourceList padding{{std::string(api::cpu), api::Quantity::from_millis(100)},
                            {std::string(api::memory), api::Quantity::from_units(200 << 20)}};
  // As in kube-scheduler, whose NodeResourcesFit scores without the feature gates for resize and pod-level requests.
  const auto scored = api::total_requests(containers, {.with_overhead = true, .where_missing = &padding});

  api::RequestRules rules{.with_resize = true, .with_pod_level = true, .with_overhead = true};
  const auto total_held = [&] {
    return features.has(api::Feature::resize_compares_sums) ? api::larger_total(containers, rules)
                                                            : api::total_requests(containers, rules);
  };
  const auto held = total_held();
  if (!containers.pod_requests.empty()) {
    for (const auto& [name, quantity] : held) {
      padding.erase(name);
    }
  }
  rules.where_missing = &padding;
  return tabulate(asked, held, total_held(), scored, resources);
}

}  // namespace berth
