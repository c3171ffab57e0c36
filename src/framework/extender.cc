#include "framework/extender.h"

#include <algorithm>

#include "framework/filter_results.h"

namespace berth {

bool Extender::is_interested_in(const api::Pod& pod) const {
  return managed_resources.empty() ||
         std::ranges::any_of(pod.spec->containers->list, [&](const api::Container& container) {
           return std::ranges::any_of(managed_resources, [&](const std::string& name) {
             return container.requests.contains(name) || container.limits.contains(name);
           });
         });
}

void ExtenderFilter::filter(const CycleState& cycle, FilterResults& results) {
  const NodeTable& nodes = cycle.cluster.nodes();
  std::map<std::pair<std::string, bool>, std::vector<NodeId>> refused;
  for (const NodeId node : nodes.present()) {
    const auto* verdict = find_in(cycle.extender_result->nodes, nodes.name(node));
    if (verdict == nullptr) {
      refused[{"node(s) were not put to the extenders", true}].push_back(node);
    } else if (const std::optional<ExtenderResult::Objection>& objection = *verdict) {
      refused[{objection->message, objection->resolvable}].push_back(node);
    }
  }
  messages_.clear();
  for (const auto& [objection, members] : refused) {
    NodeSet& passing = results.add({.tag = messages_.size(), .reads_pods = true, .resolvable = objection.second});
    for (const NodeId node : members) {
      passing.erase(node);
    }
    messages_.push_back(objection.first);
  }
}

}  // namespace berth
