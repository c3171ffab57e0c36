#include "sim/kueue/flavors.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "api/resources.h"
#include "base/string_map.h"

namespace berth::kueue {
namespace {

using Mode = Assignment::Mode;

/// Kueue looks only at the labels that the flavor has.
bool selects(const api::NodeRules& rules, const api::Labels& labels) {
  const auto accepts = [&](const api::Selector& selector) {
    return std::ranges::all_of(selector.requirements(), [&](const api::Requirement& one) {
      return !labels.contains(one.key) || one.matches(labels);
    });
  };
  return accepts(api::Selector(rules.selector)) &&
         (rules.required.empty() ||
          std::ranges::any_of(rules.required, [&](const api::NodeTerm& term) { return accepts(term.labels); }));
}

using Requests = std::map<std::string, Wide>;  ///< In thousandths.

/// Pod sets that get the same flavors, since they have one podset-group-name.
struct Bundle {
  std::map<std::size_t, const api::PodSpec*> specs;  ///< By the pod set's position.
  Requests requests;
};

std::vector<Bundle> bundles_of(std::span<const PodSet> pod_sets) {
  std::vector<Bundle> all;
  std::map<std::string, std::size_t> named;
  for (std::size_t position = 0; position < pod_sets.size(); ++position) {
    const PodSet& set = pod_sets[position];
    if (set.count == 0) {
      continue;
    }
    const std::string& name = set.spec->handling->gang.pod_set_group;
    const std::size_t own = name.empty() ? all.size() : named.try_emplace(name, all.size()).first->second;
    all.resize(std::max(all.size(), own + 1));
    all[own].specs[position] = &*set.spec;
    for (const auto& [resource, amount] : quota_requests_of(*set.spec)) {
      all[own].requests[resource] += amount.exact_millis() * set.count;
    }
  }
  return all;
}

class FlavorSearch {
 public:
  FlavorSearch(const QuotaTree& tree, const ClusterQueue& queue, const std::function<bool(const Usage&)>& can_preempt)
      : tree_(tree), queue_(queue), node_(tree.node(queue.meta.name)), can_preempt_(can_preempt) {}

  Assignment run(std::span<const PodSet> pod_sets) && {
    all_.flavors.resize(pod_sets.size());
    for (const Bundle& bundle : bundles_of(pod_sets)) {
      Requests left = bundle.requests;
      for (const ResourceGroup& group : queue_.groups) {
        assign(bundle, group, left);
      }
      left.erase(std::string(api::pods));
      if (!left.empty()) {
        refuse(fmt::format("it has no quota for {}", left.begin()->first));
      }
    }
    return std::move(all_);
  }

 private:
  /// One flavor for the resources of one group.
  struct Option {
    Mode mode = Mode::no_fit;
    int borrowing_level = 0;
    const ResourceFlavor* flavor = nullptr;
    Usage usage;
    std::string refusal;
  };

  void refuse(std::string reason) {
    if (std::exchange(all_.mode, Mode::no_fit) != Mode::no_fit) {
      all_.refusal = std::move(reason);
    }
  }

  [[nodiscard]] bool has_only_topologies() const {
    return std::ranges::all_of(queue_.quotas,
                               [&](const auto& one) { return !tree_.flavors.at(one.first.flavor).topology.empty(); });
  }

  /// Empty if the pods could run on it.
  [[nodiscard]] std::string mismatch(const api::PodSpec& pod, const ResourceFlavor& flavor) const {
    for (const api::Taint& taint : flavor.node_taints) {
      if (taint.forbids_scheduling() && !api::tolerates(*pod.tolerations, taint) &&
          !api::tolerates(flavor.tolerations, taint)) {
        return "has the taint " + taint.to_string() + ", which the pods do not tolerate";
      }
    }
    if (!selects(*pod.node_rules, flavor.node_labels)) {
      return "has node labels that the pods do not select";
    }
    const api::GangSpec& gang = pod.handling->gang;
    const bool names_level = gang.spelling == api::GangSpec::Spelling::kueue;
    const bool asks = names_level || gang.is_unconstrained || gang.has_slices;
    if (flavor.topology.empty()) {
      return asks ? "has no topology, and the pods ask for one" : "";
    }
    if (names_level && std::ranges::count(tree_.topologies.at(flavor.topology).labels, gang.domain.key) == 0) {
      return fmt::format("has no level {} in its topology", gang.domain.key);
    }
    return asks || has_only_topologies() ? "" : "is only for pods that ask for a topology";
  }

  [[nodiscard]] Option judge(const Bundle& bundle, const ResourceFlavor& flavor, const Requests& requests) const {
    Option option{.flavor = &flavor};
    for (const auto& [position, spec] : bundle.specs) {
      option.refusal = mismatch(*spec, flavor);
      if (!option.refusal.empty()) {
        return option;
      }
    }
    Usage total;
    bool is_hopeless = false;
    for (const auto& [resource, amount] : requests) {
      const FlavorResource what{.flavor = flavor.meta.name, .resource = resource};
      option.usage[what] = amount;
      const Wide* earlier = find_in(all_.usage, what);
      const Wide wanted = total[what] = option.usage[what] + (earlier != nullptr ? *earlier : 0);
      const auto spelt = [&](Wide millis) {
        return api::format_quantity(what.resource, api::Quantity::from_millis(std::max<Wide>(0, millis)));
      };
      option.borrowing_level = std::max(option.borrowing_level, node_.borrowing_level(what, wanted));
      if (wanted > node_.potential(what)) {
        option.refusal = fmt::format("can never give more than {} {}, and they need {}", spelt(node_.potential(what)),
                                     resource, spelt(wanted));
        is_hopeless = true;
      } else if (wanted > node_.available(what) && option.refusal.empty()) {
        option.refusal =
            fmt::format("has {} {} unused, and they need {}", spelt(node_.available(what)), resource, spelt(wanted));
      }
    }
    if (option.refusal.empty()) {
      option.mode = Mode::fit;
    } else if (!is_hopeless && may_preempt_for(total) && can_preempt_(total)) {
      option.mode = Mode::preempt;
    }
    return option;
  }

  /// Past its nominal quota, a queue preempts only if it may do so while it borrows, or if a cohort below the root
  /// has the quota.
  [[nodiscard]] bool may_preempt_for(const Usage& total) const {
    return queue_.highest_victim_when_borrowing || std::ranges::all_of(total, [&](const auto& one) {
             const auto& [what, wanted] = one;
             bool has_claim = wanted <= node_.available(what) || wanted <= node_.subtree_quota(what);
             for (const QuotaNode* node = node_.parent(); node != nullptr && node->parent() != nullptr;
                  node = node->parent()) {
               has_claim = has_claim || node->used(what) + wanted <= node->subtree_quota(what);
             }
             return has_claim;
           });
  }

  [[nodiscard]] bool ends_search(const Option& option) const {
    return option.mode != Mode::no_fit && (option.mode == Mode::fit || !queue_.tries_next_before_preempting) &&
           (option.borrowing_level == 0 || !queue_.tries_next_before_borrowing);
  }

  [[nodiscard]] auto merit(const Option& option) const {
    return std::tuple(option.mode != Mode::no_fit, queue_.prefers_preemption ? -option.borrowing_level : 0, option.mode,
                      -option.borrowing_level);
  }

  /// Takes the group's resources out of `left`.
  void assign(const Bundle& bundle, const ResourceGroup& group, Requests& left) {
    Requests requests;
    for (const std::string& resource : group.resources) {
      requests.insert(left.extract(resource));
    }
    if (requests.empty()) {
      return;
    }
    Option best;
    std::vector<std::string> refusals;
    for (const std::string& name : group.flavors) {
      Option option = judge(bundle, tree_.flavors.at(name), requests);
      refusals.push_back(fmt::format("the flavor {} {}", name, option.refusal));
      if (const bool is_last = ends_search(option); is_last || merit(option) > merit(best)) {
        best = std::move(option);
        if (is_last) {
          break;
        }
      }
    }
    if (best.mode == Mode::no_fit) {
      refuse(fmt::to_string(fmt::join(refusals, "; ")));
      return;
    }
    all_.mode = std::min(all_.mode, best.mode);
    all_.borrowing_level = std::max(all_.borrowing_level, best.borrowing_level);
    for (const auto& [position, spec] : bundle.specs) {
      all_.flavors[position].push_back(best.flavor);
    }
    for (const auto& [what, amount] : best.usage) {
      all_.usage[what] += amount;
    }
  }

  const QuotaTree& tree_;
  const ClusterQueue& queue_;
  const QuotaNode& node_;
  const std::function<bool(const Usage&)>& can_preempt_;
  Assignment all_;
};

}  // namespace

api::ResourceList quota_requests_of(const api::PodSpec& pod) {
  api::ResourceList requests{{std::string(api::pods), api::Quantity::from_units(1)}};
  for (const auto& [resource, amount] :
       api::total_requests(*pod.containers, {.with_pod_level = true, .with_overhead = true})) {
    if (amount != api::Quantity()) {
      requests[resource] = amount;
    }
  }
  return requests;
}

Assignment assign_flavors(const QuotaTree& tree, const ClusterQueue& queue, std::span<const PodSet> pod_sets,
                          const std::function<bool(const Usage&)>& can_preempt) {
  return FlavorSearch(tree, queue, can_preempt).run(pod_sets);
}

void apply_flavors(std::span<const ResourceFlavor* const> flavors, api::PodSpec& pod) {
  for (const ResourceFlavor* flavor : flavors) {
    revise(pod.node_rules, [&](api::NodeRules& rules) { rules.selector.fill_from(flavor->node_labels); });
    revise(pod.tolerations, [&](api::Tolerations& tolerations) {
      std::ranges::copy(flavor->tolerations, std::back_inserter(tolerations));
    });
  }
}

}  // namespace berth::kueue
