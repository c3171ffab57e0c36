#include "sim/admission/exclusive.h"

#include <algorithm>

#include "base/string_map.h"
#include "sim/admission/hints.h"

namespace berth {
namespace {

using Granted = std::span<const api::Placement* const>;

/// Kubernetes itself has pods tolerate the taints of node.kubernetes.io, so no policy can reserve those.
bool can_be_reserved(const api::Toleration& toleration) { return !toleration.key.starts_with("node.kubernetes.io/"); }

bool overlap(const api::Toleration& own, const api::Toleration& reserved) {
  const bool is_range =
      own.comparison != api::Toleration::Comparison::equal || reserved.comparison != api::Toleration::Comparison::equal;
  return can_be_reserved(reserved) && (own.key.empty() || own.key == reserved.key) &&
         (is_range || !own.value || !reserved.value || own.value == reserved.value) &&
         (!own.effect || !reserved.effect || own.effect == reserved.effect);
}

bool has_taint(const api::Placement& placement) {
  return std::ranges::any_of(placement.tolerations, [](const api::Toleration& one) {
    return can_be_reserved(one) && one.effect != api::Effect::prefer_no_schedule;
  });
}

bool has_its_taint(const PolicyCache::Node& node, const api::Placement& placement) {
  return std::ranges::any_of(node.taints, [&](const api::Taint& taint) {
    return taint.forbids_scheduling() && !taint.is_condition() && api::tolerates(placement.tolerations, taint);
  });
}

/// Whether a taint keeps other pods off every node of the pool that is known.
bool is_tainted_throughout(const api::Placement& placement, const PolicyCache& cache) {
  const api::Selector pool(placement.node_rules.selector);
  return has_taint(placement) && (pool.empty() || std::ranges::all_of(cache.nodes, [&](const auto& entry) {
                                    return !pool.matches(*entry.second.labels) ||
                                           has_its_taint(entry.second, placement);
                                  }));
}

/// A pool is the nodes that its policy selects or, without a selector, those whose taint it tolerates.
/// A node that is not known yet may turn out to be any.
bool may_be_in_pool(const api::Placement& placement, const std::string& name, const PolicyCache& cache) {
  const PolicyCache::Node* node = find_in(cache.nodes, name);
  const api::Labels& selector = placement.node_rules.selector;
  if (node == nullptr) {
    return !selector.empty() || has_taint(placement);
  }
  if (!selector.empty()) {
    return api::Selector(selector).matches(*node->labels);
  }
  return has_its_taint(*node, placement);
}

bool stays_out(const PoolAccess& pod, const api::Placement& exclusive, const PolicyCache& cache) {
  const api::Labels& pool = exclusive.node_rules.selector;
  if (!pod.node_name.empty()) {
    return !pool.empty() && !may_be_in_pool(exclusive, pod.node_name, cache);
  }
  return std::ranges::any_of(
      pool, [&](const auto& label) { return pod.node_selector.value_or(label.first, label.second) != label.second; });
}

/// Whether a policy is the exclusive one, or is meant for its pool: it selects the pool, or tolerates its taint.
/// A selector that only happens to match some of the pool's nodes, such as a zone's, is not enough.
bool opens(const api::Placement& own, const api::Placement& exclusive, const PolicyCache& cache) {
  const api::Labels& pool = exclusive.node_rules.selector;
  const auto is_granted = [&](const api::Toleration& reserved) {
    return can_be_reserved(reserved) && std::ranges::count(own.tolerations, reserved) > 0;
  };
  return &own == &exclusive || (!pool.empty() && api::Selector(pool).matches(own.node_rules.selector)) ||
         (std::ranges::any_of(exclusive.tolerations, is_granted) &&
          !stays_out({.node_selector = own.node_rules.selector}, exclusive, cache));
}

bool any_opens(Granted granted, const api::Placement& exclusive, const PolicyCache& cache) {
  return std::ranges::any_of(granted, [&](const api::Placement* own) { return opens(*own, exclusive, cache); });
}

Result<> check_class(const std::string& name, Granted granted, const api::Placement& exclusive,
                     const PolicyCache& cache) {
  const api::PriorityClass* own = find_in(cache.classes, name);
  const api::PriorityClass* reserved = find_in(cache.classes, exclusive.priority_class);
  if (own != nullptr && reserved != nullptr && own->value >= reserved->value &&
      std::ranges::count(granted, name, &api::Placement::priority_class) == 0) {
    return fail("the PriorityClass {}{} is only for pods under the policy {} and for exemptNamespaces", name,
                own == reserved ? "" : fmt::format(" is no lower than {}, which", reserved->meta.name), exclusive.name);
  }
  return {};
}

Result<> check_nodes(const PoolAccess& pod, Granted granted, const api::Placement& exclusive,
                     const PolicyCache& cache) {
  if (stays_out(pod, exclusive, cache)) {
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
  // A node that is named in the pod or in a Binding meets no scheduler, and so no NoSchedule taint. It may be in two
  // pools.
  const auto is_own_pool = [&](const api::Placement* one) {
    return one->is_exclusive && may_be_in_pool(*one, pod.node_name, cache);
  };
  const bool is_known = cache.nodes.contains(pod.node_name);
  if (!pod.node_name.empty() && !pod.is_placed && may_be_in_pool(exclusive, pod.node_name, cache) &&
      !any_opens(granted, exclusive, cache) && (!is_known || std::ranges::none_of(granted, is_own_pool))) {
    return fail("the node {} {} only for pods under the policy {}", pod.node_name,
                is_known ? "is" : "is unknown and may be", exclusive.name);
  }
  return {};
}

}  // namespace

Result<> check_exclusive(const PoolAccess& pod, Granted granted, const PolicyCache& cache) {
  for (const api::Placement* exclusive : cache.exclusive_placements()) {
    BERTH_TRY(check_class(pod.priority_class, granted, *exclusive, cache));
    BERTH_TRY(check_nodes(pod, granted, *exclusive, cache));
  }
  return {};
}

std::vector<const api::Placement*> opened_by(const api::RepositoryBinding& binding,
                                             const api::SchedulingPolicy& own_policy, const PolicyCache& cache) {
  std::vector<const api::Placement*> granted;
  for (const std::string& name : binding.policies) {
    if (const api::Placement* placement = cache.find_placement(name, own_policy)) {
      granted.push_back(placement);
    }
  }
  std::vector<const api::Placement*> opened = cache.exclusive_placements();
  std::erase_if(opened, [&](const api::Placement* exclusive) { return !any_opens(granted, *exclusive, cache); });
  return opened;
}

bool may_be_reserved(const std::string& node, const PolicyCache& cache) {
  return std::ranges::any_of(cache.exclusive_placements(),
                             [&](const api::Placement* exclusive) { return may_be_in_pool(*exclusive, node, cache); });
}

std::vector<api::NodeTerm> terms_to_stay_out(const api::Pod& pod, Granted granted, const PolicyCache& cache) {
  const auto has_pool = [](const api::Placement* one) {
    return one->is_exclusive && !one->node_rules.selector.empty();
  };
  if (!pod.node_name.empty() || std::ranges::any_of(granted, has_pool)) {
    return {};
  }
  std::vector<api::NodeTerm> terms;
  for (const api::Placement* exclusive : cache.exclusive_placements()) {
    if (is_tainted_throughout(*exclusive, cache) || any_opens(granted, *exclusive, cache) ||
        stays_out({.node_selector = pod.spec->node_rules->selector}, *exclusive, cache)) {
      continue;
    }
    std::vector<api::NodeTerm> outside;
    for (const auto& [key, value] : exclusive->node_rules.selector) {
      outside.emplace_back().labels.add({.key = key, .op = api::Operator::not_in, .values = {value}});
    }
    terms = both_of(terms, outside);
  }
  return terms;
}

}  // namespace berth
