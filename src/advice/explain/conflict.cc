#include "advice/explain/conflict.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "api/resources.h"
#include "scheduler/explainer.h"

namespace berth {
namespace {

constexpr std::size_t most_trials = 2000;

struct Constraint {
  std::string words;
  std::function<void(api::PodSpec&)> drop;
  bool draws_repulsion = false;  ///< The anti-affinity of other pods counts only while one of these is kept.
};
using Constraints = std::vector<Constraint>;

void add_node_rules(const PodShape& shape, Constraints& constraints) {
  const api::NodeRules& rules = *shape.spec->node_rules;
  for (const api::Labels::Entry& label : rules.selector) {
    constraints.push_back(
        {"nodeSelector " + api::Selector(api::Labels{label}).to_string(), [key = label.first](api::PodSpec& spec) {
           revise(spec.node_rules, [&](api::NodeRules& edited) { edited.selector.erase(key); });
         }});
  }
  // The tie of a DaemonSet's pod to its node is not the pod's to give up.
  if (!rules.required.empty() && shape.owner->kind != api::WorkloadKind::daemon_set) {
    constraints.push_back({"required node affinity " + api::to_string(rules.required), [](api::PodSpec& spec) {
                             revise(spec.node_rules, [](api::NodeRules& edited) { edited.required.clear(); });
                           }});
  }
}

void add_directives(const api::PodAnnotations& directives, Constraints& constraints) {
  for (const auto& [name, text] : {std::pair(api::annotation::require, &api::PodAnnotations::require),
                                   std::pair(api::annotation::topology, &api::PodAnnotations::topology)}) {
    if (!(directives.*text).empty()) {
      constraints.push_back({fmt::format("its {}", name), [dropped = text](api::PodSpec& spec) {
                               revise(spec.directives, [&](api::PodAnnotations& edited) { (edited.*dropped).clear(); });
                             }});
    }
  }
}

void add_intolerance(const NodeTable& nodes, const api::Tolerations& tolerations, Constraints& constraints) {
  constexpr std::size_t most_named = 2;
  std::vector<std::string> names;
  for (const auto& [taint, tainted] : nodes.taints()) {
    if (taint.forbids_scheduling() && taint.key != api::unschedulable_taint && !api::tolerates(tolerations, taint)) {
      names.push_back(taint.to_string());
    }
  }
  if (names.size() > most_named) {
    names = {fmt::format("{} taints", names.size())};
  }
  if (!nodes.cordoned().empty() && !api::tolerates(tolerations, {.key = std::string(api::unschedulable_taint)})) {
    names.emplace_back("a cordon");
  }
  constraints.push_back({fmt::format("not tolerating {}", fmt::join(names, " or ")),
                         [](api::PodSpec& spec) { spec.tolerations = Shared(api::Tolerations(1)); }});
}

void add_pod_rules(const PodShape& shape, Constraints& constraints) {
  const api::PodSpec& pod = *shape.spec;
  constraints.push_back(
      {"its labels, which the anti-affinity of other pods keeps away", [](api::PodSpec& /*spec*/) {}, true});
  for (const api::PodTerm& term : *pod.pod_terms) {
    if (term.required()) {
      constraints.push_back({describe(term),
                             [term](api::PodSpec& spec) {
                               revise(spec.pod_terms, [&](api::PodTerms& terms) { std::erase(terms, term); });
                             },
                             term.repels && term.selector && term.selector->matches(*shape.labels)});
    }
  }
  for (const api::SpreadConstraint& constraint : *pod.spread) {
    if (constraint.hard) {  // It is softened, since a pod without any would get the profile's defaults.
      constraints.push_back({describe(constraint), [constraint](api::PodSpec& spec) {
                               revise(spec.spread, [&](api::SpreadConstraints& all) {
                                 std::ranges::find(all, constraint)->hard = false;
                               });
                             }});
    }
  }
}

void drop_request(const std::string& name, api::Containers& containers) {
  containers.pod_requests.erase(name);
  containers.overhead.erase(name);
  for (api::Container& container : containers.list) {
    container.requests.erase(name);
  }
}

void drop_ports(api::Containers& containers) {
  for (api::Container& container : containers.list) {
    container.ports.clear();
  }
}

void add_needs(const ClusterState& cluster, const PodShape& pod, Constraints& constraints) {
  for (const Demand& demand : pod.demands) {
    if (demand.asked > 0 && demand.resource != resource::pods) {
      const std::string& name = cluster.resources().name(demand.resource);
      constraints.push_back(
          {fmt::format("its request for {} {}", api::format_amount(name, demand.asked), name),
           [name](api::PodSpec& spec) { revise(spec.containers, std::bind_front(drop_request, name)); }});
    }
  }
  if (pod.spec->handling->gpu_share) {
    constraints.push_back({"its share of a GPU", [](api::PodSpec& spec) {
                             revise(spec.handling, [](api::SchedulingSpec& handling) { handling.gpu_share = {}; });
                           }});
  }
  if (!pod.host_ports.empty()) {
    constraints.push_back({"its host ports", [](api::PodSpec& spec) { revise(spec.containers, drop_ports); }});
  }
  for (const api::PodClaim& claim : pod.spec->handling->claims) {
    constraints.push_back({"its resource claim " + claim.name, [claim](api::PodSpec& spec) {
                             revise(spec.handling,
                                    [&](api::SchedulingSpec& handling) { std::erase(handling.claims, claim); });
                           }});
  }
  for (const api::PodVolume& volume : *pod.spec->volumes) {
    constraints.push_back({"its volume " + volume.name, [volume](api::PodSpec& spec) {
                             revise(spec.volumes, [&](api::PodVolumes& volumes) { std::erase(volumes, volume); });
                           }});
  }
}

class ConflictFinder {
 public:
  ConflictFinder(ClusterState& cluster, Scheduler& scheduler, PodId pod)
      : cluster_(cluster), scheduler_(scheduler), pod_(pod) {
    const PodShape& shape = *cluster.pod(pod).shape;
    add_node_rules(shape, constraints_);
    add_directives(*shape.spec->directives, constraints_);
    add_intolerance(cluster.nodes(), *shape.spec->tolerations, constraints_);
    add_pod_rules(shape, constraints_);
    add_needs(cluster, shape, constraints_);
  }

  std::vector<std::string> find() {
    std::vector<bool> kept(constraints_.size(), true);
    for (std::size_t position = 0; position < kept.size() && trials_ < most_trials; ++position) {
      kept[position] = false;
      kept[position] = !conflicts(kept);
    }
    const std::ptrdiff_t at_most = std::ranges::count(kept, true);
    for (std::ptrdiff_t size = 0; size < at_most; ++size) {
      if (const auto smaller = find_of_size(size)) {
        return words_of(*smaller);
      }
    }
    return words_of(kept);
  }

 private:
  bool conflicts(const std::vector<bool>& kept) {
    ++trials_;
    const Transaction undone(cluster_.journal());
    api::Pod trimmed = cluster_.pod(pod_).object;
    bool is_repelled = false;
    revise(trimmed.spec, [&](api::PodSpec& spec) {
      for (std::size_t position = 0; position < kept.size(); ++position) {
        if (!kept[position]) {
          constraints_[position].drop(spec);
        }
        is_repelled = is_repelled || (kept[position] && constraints_[position].draws_repulsion);
      }
    });
    cluster_.update_pod(pod_, std::move(trimmed));
    return !scheduler_.fits(pod_) && (is_repelled || !fits_but_for_repulsion());
  }

  bool fits_but_for_repulsion() {
    NodeSet repelling(cluster_.nodes().capacity());
    NodeSet others = repelling;
    for (const RefusedNodes& obstacle : Explainer(scheduler_).obstacles(pod_)) {
      (obstacle.code == ReasonCode::existing_anti_affinity ? repelling : others) |= obstacle.nodes;
    }
    return !repelling.is_subset_of(others);
  }

  std::optional<std::vector<bool>> find_of_size(std::ptrdiff_t size) {
    std::vector<bool> kept(constraints_.size());
    std::fill_n(kept.begin(), size, true);
    for (bool has_next = true; has_next && trials_ < most_trials;
         has_next = std::prev_permutation(kept.begin(), kept.end())) {
      if (conflicts(kept)) {
        return kept;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::vector<std::string> words_of(const std::vector<bool>& kept) const {
    std::vector<std::string> words;
    for (std::size_t position = 0; position < kept.size(); ++position) {
      if (kept[position]) {
        words.push_back(constraints_[position].words);
      }
    }
    return words;
  }

  ClusterState& cluster_;
  Scheduler& scheduler_;
  PodId pod_;
  Constraints constraints_;
  std::size_t trials_ = 0;
};

}  // namespace

std::vector<std::string> find_conflict(ClusterState& cluster, Scheduler& scheduler, PodId pod) {
  if (const std::optional<Gang> gang = scheduler.gang_of(pod); gang && scheduler.fits(pod)) {
    return {fmt::format("its {}, which has to start whole", gang->name)};
  }
  return ConflictFinder(cluster, scheduler, pod).find();
}

std::string describe(const api::PodTerm& term) {
  return fmt::format("required {} to {} by {}", term.repels ? "anti-affinity" : "affinity",
                     term.selector ? term.selector->to_string() : "no pod", term.topology_key);
}

std::string describe(const api::SpreadConstraint& constraint) {
  return fmt::format("spread over {} with maxSkew {}", constraint.topology_key, constraint.max_skew);
}

}  // namespace berth
