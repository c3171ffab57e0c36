#include "state/listers.h"

#include "base/string_map.h"

namespace berth {

const api::Labels& Listers::labels_of(const std::string& namespace_name) const {
  const api::Labels* labels = find_in(namespaces_, namespace_name);
  return labels != nullptr ? *labels : no_labels_;
}

api::Selector Listers::siblings(const std::string& namespace_name, const api::Labels& labels,
                                const api::Owner& owner) const {
  api::Selector siblings;
  for (const auto& [key, value] : labels) {
    auto anchor = service_anchors_.lower_bound(std::forward_as_tuple(namespace_name, key, value, std::string_view()));
    for (; anchor != service_anchors_.end(); ++anchor) {
      const auto& [anchor_namespace, anchor_key, anchor_value, service] = *anchor;
      if (anchor_namespace != namespace_name || anchor_key != key || anchor_value != value) {
        break;
      }
      if (const api::Selector selector(services_.at({namespace_name, service})); selector.matches(labels)) {
        siblings.add(selector);
      }
    }
  }
  const api::Selector* own = owner.name.empty() ? nullptr : find_in(owners_, OwnerName{namespace_name, owner});
  if (own == nullptr) {
    return siblings;
  }
  if (owner.kind == api::WorkloadKind::replication_controller) {
    // kube-scheduler merges this kind's selector as a map, so it overrides a Service's value for the same key.
    std::vector<api::Requirement> kept = siblings.requirements();
    std::erase_if(kept, [&](const api::Requirement& requirement) {
      return std::ranges::find(own->requirements(), requirement.key, &api::Requirement::key) !=
             own->requirements().end();
    });
    siblings = api::Selector(std::move(kept));
  }
  siblings.add(*own);
  return siblings;
}

std::optional<api::Labels> Listers::exchange_namespace(const std::string& name, std::optional<api::Labels> labels) {
  return exchange_entry(namespaces_, name, std::move(labels));
}

std::optional<api::Labels> Listers::exchange_service(const Name& name, const std::optional<api::Labels>& selector) {
  const auto anchor = [&](const api::Labels& labels) {
    return ServiceAnchor{name.first, labels.begin()->first, labels.begin()->second, name.second};
  };
  auto before = exchange_entry(services_, name, selector);
  if (before && !before->empty()) {
    service_anchors_.erase(anchor(*before));
  }
  if (selector && !selector->empty()) {
    service_anchors_.insert(anchor(*selector));
  }
  sibling_version_ += before != selector ? 1U : 0U;
  return before;
}

std::optional<api::Selector> Listers::exchange_owner(const OwnerName& name,
                                                     const std::optional<api::Selector>& selector) {
  using enum api::WorkloadKind;
  const api::WorkloadKind kind = name.second.kind;
  if (kind != replica_set && kind != replication_controller && kind != stateful_set) {
    return std::nullopt;
  }
  auto before = exchange_entry(owners_, name, selector);
  sibling_version_ += before != selector ? 1U : 0U;
  return before;
}

std::optional<api::DisruptionBudget> Listers::exchange_budget(const Name& name,
                                                              std::optional<api::DisruptionBudget> budget) {
  const api::DisruptionBudget* before = find_in(budgets_, name);
  if (before == nullptr || !budget || before->selector != budget->selector) {
    ++budget_version_;
  }
  return exchange_entry(budgets_, name, std::move(budget));
}

}  // namespace berth
