#include "advice/explain/conflict.h"

#include <fmt/format.h>

#include <algorithm>

#include "advice/explain/constraints.h"
#include "api/resources.h"
#include "scheduler/explainer.h"

namespace berth {
namespace {

constexpr std::size_t most_trials = 2000;

class ConflictFinder {
 public:
  ConflictFinder(ClusterState& cluster, Scheduler& scheduler, PodId pod)
      : cluster_(cluster),
        scheduler_(scheduler),
        pod_(pod),
        constraints_(constraints_of(cluster, *cluster.pod(pod).shape)) {}

  std::vector<PodConstraint> find() {
    std::vector<bool> kept(constraints_.size(), true);
    for (std::size_t position = 0; position < kept.size() && trials_ < most_trials; ++position) {
      kept[position] = false;
      kept[position] = !conflicts(kept);
    }
    const std::ptrdiff_t at_most = std::ranges::count(kept, true);
    for (std::ptrdiff_t size = 0; size < at_most; ++size) {
      if (const auto smaller = find_of_size(size)) {
        return chosen(*smaller);
      }
    }
    return chosen(kept);
  }

 private:
  /// Returns whether the anti-affinity of other pods still counts. Call inside a Transaction.
  bool trim_to(const std::vector<bool>& kept) {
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
    return is_repelled;
  }

  bool conflicts(const std::vector<bool>& kept) {
    ++trials_;
    const Transaction undone(cluster_.journal());
    const bool is_repelled = trim_to(kept);
    return !scheduler_.fits(pod_) && (is_repelled || !fits_but_for_repulsion());
  }

  /// The nodes that have only obstacles of one kind.
  template <typename IsOfKind>
  NodeSet refused_only_by(const IsOfKind& is_of_kind) {
    NodeSet refusing(cluster_.nodes().capacity());
    NodeSet others = refusing;
    for (const RefusedNodes& obstacle : Explainer(scheduler_).obstacles(pod_)) {
      (is_of_kind(obstacle) ? refusing : others) |= obstacle.nodes;
    }
    return refusing - others;
  }

  bool fits_but_for_repulsion() {
    return !refused_only_by([](const RefusedNodes& one) {
              return one.code == ReasonCode::existing_anti_affinity;
            }).empty();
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

  /// Those that would take the pod, if it had one constraint fewer.
  NodeSet nodes_but_for(std::size_t position, std::vector<bool> kept) {
    const Transaction undone(cluster_.journal());
    kept[position] = false;
    trim_to(kept);
    return scheduler_.prospects(pod_).feasible;
  }

  /// No pod can do without a slot, so that is no constraint to drop. Yet it can be all that closes a node.
  bool lacks_only_slots(const std::vector<bool>& kept) {
    const Transaction undone(cluster_.journal());
    trim_to(kept);
    bool has_slots = false;  // A lost node has none, and is not full.
    for (const NodeId node : refused_only_by([](const RefusedNodes& one) { return one.reason == "Too many pods"; })) {
      has_slots = has_slots || cluster_.resources()[resource::pods].allocatable[index(node)] != 0;
    }
    return has_slots;
  }

  PodConstraint worded(std::size_t position, const std::vector<bool>& kept) {
    PodConstraint constraint = constraints_[position].constraint;
    if (constraint.kind == PodConstraint::Kind::taints) {
      const NodeSet tainted = nodes_but_for(position, kept);
      constraint.failed_by = words_on_taints(cluster_, tainted, *cluster_.pod(pod_).shape->spec->tolerations);
    } else if (const std::string& key = constraint.topology_key; !key.empty()) {
      const NodeSet others = nodes_but_for(position, kept);
      if (!others.empty() && !others.intersects(cluster_.nodes().topology(key).labelled())) {
        constraint.failed_by = fmt::format("lacks the label {}, which the pod's {} goes by", key,
                                           constraint.kind == PodConstraint::Kind::spread ? "spread" : "affinity");
      }
    }
    return constraint;
  }

  std::vector<PodConstraint> chosen(const std::vector<bool>& kept) {
    std::vector<PodConstraint> found;
    for (std::size_t position = 0; position < kept.size(); ++position) {
      if (kept[position]) {
        found.push_back(worded(position, kept));
      }
    }
    if (!found.empty() && lacks_only_slots(kept)) {
      found.push_back({.kind = PodConstraint::Kind::request,
                       .words = "its need for a pod slot",
                       .met_by = "with a pod slot free",
                       .failed_by = "has no pod slot free",
                       .resource = std::string(api::pods)});
    }
    return found;
  }

  ClusterState& cluster_;
  Scheduler& scheduler_;
  PodId pod_;
  std::vector<DroppableConstraint> constraints_;
  std::size_t trials_ = 0;
};

}  // namespace

std::vector<PodConstraint> find_conflict(ClusterState& cluster, Scheduler& scheduler, PodId pod) {
  if (const std::optional<Gang> gang = scheduler.gang_of(pod); gang && scheduler.fits(pod)) {
    return {{.kind = PodConstraint::Kind::gang, .words = fmt::format("its {}, which has to start whole", gang->name)}};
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
