#include "admission/exclusive.h"

#include <algorithm>

#include "base/string_map.h"

namespace berth {
namespace {

using Granted = std::span<const api::Placement* const>;

/// Kubernetes itself has pods tolerate the taints of node.kubernetes.io, so no policy can reserve those.
bool overlap(const api::Toleration& own, const api::Toleration& reserved) {
  return !reserved.key.starts_with("node.kubernetes.io/") && (own.key.empty() || own.key == reserved.key) &&
         (!own.value || !reserved.value || own.value == reserved.value) &&
         (!own.effect || !reserved.effect || own.effect == reserved.effect);
}

/// A node that is not known yet may turn out to be any.
bool may_select(const api::Placement& placement, const std::string& node, const PolicyBook& book) {
  const Shared<api::Labels>* labels = find_in(book.nodes, node);
  const api::Labels& selector = placement.node_rules.selector;
  return !selector.empty() && (labels == nullptr || api::Selector(selector).matches(**labels));
}

bool stays_out(const Pretensions& pod, const api::Placement& exclusive, const PolicyBook& book) {
  const api::Labels& pool = exclusive.node_rules.selector;
  if (!pod.node_name.empty()) {
    return !pool.empty() && !may_select(exclusive, pod.node_name, book);
  }
  return std::ranges::any_of(
      pool, [&](const auto& label) { return pod.node_selector.value_or(label.first, label.second) != label.second; });
}

Result<> check_class(const std::string& name, Granted granted, const api::Placement& exclusive,
                     const PolicyBook& book) {
  const api::PriorityClass* own = find_in(book.classes, name);
  const api::PriorityClass* reserved = find_in(book.classes, exclusive.priority_class);
  if (own != nullptr && reserved != nullptr && own->value >= reserved->value &&
      std::ranges::count(granted, name, &api::Placement::priority_class) == 0) {
    return fail("the PriorityClass {}{} is only for pods under the policy {} and for exemptNamespaces", name,
                own == reserved ? "" : fmt::format(" is no lower than {}, which", reserved->meta.name), exclusive.name);
  }
  return {};
}

Result<> check_nodes(const Pretensions& pod, Granted granted, const api::Placement& exclusive, const PolicyBook& book) {
  if (stays_out(pod, exclusive, book)) {
    return {};
  }
  for (const api::Toleration& reserved : exclusive.tolerations) {
    if (std::ranges::any_of(pod.tolerations, [&](const api::Toleration& own) { return overlap(own, reserved); }) &&
        std::ranges::none_of(
            granted, [&](const api::Placement* one) { return std::ranges::count(one->tolerations, reserved) > 0; })) {
      return fail("it tolerates the taint {}{}{}, which is only for pods under the policy {} and for exemptNamespaces",
                  reserved.key, reserved.value ? "=" : "", reserved.value.value_or(""), exclusive.name);
    }
  }
  // A pod that names its node meets no scheduler, and so no NoSchedule taint.
  const auto selects = [&](const api::Placement* one) { return may_select(*one, pod.node_name, book); };
  const bool is_known = book.nodes.contains(pod.node_name);
  if (!pod.node_name.empty() && !pod.is_placed && selects(&exclusive) && std::ranges::count(granted, &exclusive) == 0 &&
      (!is_known || std::ranges::none_of(granted, selects))) {
    return fail("it names the node {}, which {} only for pods under the policy {}", pod.node_name,
                is_known ? "is" : "is unknown and may be", exclusive.name);
  }
  return {};
}

}  // namespace

Result<> check_exclusive(const Pretensions& pod, Granted granted, const PolicyBook& book) {
  for (const auto& [name, policy] : book.dossier.policies) {
    for (const api::Placement& placement : policy.policies) {
      if (placement.is_exclusive) {
        BERTH_TRY(check_class(pod.priority_class, granted, placement, book));
        BERTH_TRY(check_nodes(pod, granted, placement, book));
      }
    }
  }
  return {};
}

}  // namespace berth
