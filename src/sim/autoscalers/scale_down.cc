#include "sim/autoscalers/scale_down.h"

#include <algorithm>

#include "base/stable_hash.h"
#include "sim/autoscalers/spread_domains.h"
#include "sim/controllers/displacement.h"
#include "sim/simulated_cluster.h"

namespace berth::scaling {
namespace {

/// A removal that is under way, and is undone unless it is finished.
class NodeSwap {
 public:
  NodeSwap(SimulatedCluster& cluster, std::span<const NodeId> nodes, std::vector<Launch> replacements)
      : cluster_(cluster), transaction_(cluster.state().journal()) {
    for (const NodeId node : nodes) {
      removal_.nodes.push_back(cluster.autoscaling().summary_of(node));
    }
    removal_.moved = displace_pods(cluster.state(), nodes);
    std::ranges::for_each(nodes, [&](NodeId node) { cluster.autoscaling().fleet().remove(node); });
    for (Launch& launch : replacements) {
      added_.push_back(cluster.autoscaling().fleet().add(std::move(launch)));
    }
  }

  [[nodiscard]] const std::vector<PodId>& moved() const { return removal_.moved; }

  [[nodiscard]] std::vector<NodeId>& added() { return added_; }

  [[nodiscard]] std::unexpected<Obstacle> give_up(PodId pod) const {
    return std::unexpected(
        Obstacle{.message = cluster_.state().pod(pod).object.meta.key() + ": its replacement would fit nowhere"});
  }

  Removal finish() {
    for (const NodeId node : added_) {
      removal_.replacements.push_back(cluster_.autoscaling().summary_of(node));
    }
    transaction_.commit();
    return std::move(removal_);
  }

 private:
  SimulatedCluster& cluster_;
  Transaction transaction_;
  Removal removal_;
  std::vector<NodeId> added_;
};

/// One look at each candidate. Returns whether any went.
bool sweep(SimulatedCluster& cluster, NodeAutoscaler& autoscaler, std::size_t& tries, std::vector<Removal>& removals) {
  const NodeTable& nodes = cluster.state().nodes();
  std::vector<std::string> names;
  std::ranges::transform(autoscaler.candidates(), std::back_inserter(names),
                         [&](NodeId node) { return nodes.name(node); });
  const std::size_t before = removals.size();
  for (const std::string& name : names) {
    const NodeId node = nodes.find(name).value();
    if (tries == 0 || !autoscaler.obstacles(node).empty()) {
      continue;
    }
    --tries;
    if (std::expected<Removal, Obstacle> removal = autoscaler.remove(node, true)) {
      removals.push_back(std::move(*removal));
    }
  }
  return removals.size() > before;
}

}  // namespace

double fullness_of(const ClusterState& cluster, NodeId node) {
  double most = 0;
  for (std::size_t position = 0; position < cluster.resources().size(); ++position) {
    if (const auto id = static_cast<ResourceId>(position);
        id == resource::cpu || id == resource::memory || resource::is_scalar(id)) {
      const ResourceColumns& columns = cluster.resources()[id];
      most = std::max(most, columns.requested_real[index(node)] / std::max(1.0, columns.allocatable_real[index(node)]));
    }
  }
  return most;
}

std::vector<PodId> displace_pods(ClusterState& cluster, std::span<const NodeId> nodes) {
  std::vector<PodId> moved;
  for (const NodeId node : nodes) {
    std::ranges::copy_if(cluster.pods_on(node), std::back_inserter(moved),
                         [&](PodId pod) { return must_move(cluster.pod(pod)); });
  }
  std::ranges::for_each(moved, [&](PodId pod) { replace_pod(cluster, pod); });
  return moved;
}

std::vector<PodId> place_all(SimulatedCluster& cluster, std::vector<PodId> pods) {
  const std::uint64_t shuffle = stable_hash(0, std::to_string(cluster.state().last_assumption()));
  std::ranges::sort(pods, {}, [&](PodId pod) {
    return std::pair(stable_hash(shuffle, cluster.state().pod(pod).object.meta.name), pod);
  });
  // One pod's place may let an earlier one past its spread constraint.
  while (std::erase_if(pods, [&](PodId pod) { return cluster.scheduler().place_alone(pod).has_value(); }) > 0) {
  }
  return pods;
}

std::vector<PodId> place_or_provide(SimulatedCluster& cluster, std::vector<PodId> pods, std::vector<NodeId>* added) {
  pods = place_all(cluster, std::move(pods));
  for (std::size_t before = 0; !pods.empty() && pods.size() != before; pods = place_all(cluster, std::move(pods))) {
    before = pods.size();
    for (Launch& launch : cluster.autoscaling().scale_up(pods)) {
      const NodeId node = cluster.autoscaling().fleet().add(std::move(launch));
      if (added != nullptr) {
        added->push_back(node);
      }
    }
  }
  return pods;
}

std::expected<Removal, Obstacle> vacate(SimulatedCluster& cluster, std::span<const NodeId> nodes,
                                        std::vector<Launch> replacements) {
  NodeSwap swap(cluster, nodes, std::move(replacements));
  std::vector<PodId> pods = swap.moved();
  std::ranges::stable_sort(pods, std::greater{},
                           [&](PodId pod) { return nominal_use(*cluster.state().pod(pod).shape); });
  for (const PodId pod : pods) {
    if (!cluster.scheduler().place_alone(pod)) {
      return swap.give_up(pod);
    }
  }
  return swap.finish();
}

std::expected<Removal, Obstacle> drain_and_remove(SimulatedCluster& cluster, std::span<const NodeId> nodes,
                                                  std::vector<Launch> replacements) {
  NodeSwap swap(cluster, nodes, std::move(replacements));
  const std::vector<PodId> left = place_or_provide(cluster, swap.moved(), &swap.added());
  return left.empty() ? std::expected<Removal, Obstacle>(swap.finish()) : swap.give_up(left.front());
}

std::expected<Removal, Obstacle> swap_if_cheaper(SimulatedCluster& cluster, std::span<const NodeId> nodes,
                                                 std::vector<Launch> replacements) {
  const Fleet& fleet = cluster.autoscaling().fleet();
  const double before = fleet.cost();
  Transaction transaction(cluster.state().journal());
  std::expected<Removal, Obstacle> removal = drain_and_remove(cluster, nodes, std::move(replacements));
  if (removal && !removal->replacements.empty() && fleet.cost() >= before * (1 - 1e-9)) {
    return std::unexpected(
        Obstacle{.message = "the scheduler would not place its pods as planned, and they would need more nodes again"});
  }
  transaction.commit();
  return removal;
}

std::vector<NodeId> dearest_first(const SimulatedCluster& cluster) {
  const NodeTable& all = cluster.state().nodes();
  std::vector<NodeId> nodes = members_of(all.present() - all.topology(api::control_plane_label).labelled());
  std::ranges::stable_sort(nodes, {}, [&](NodeId node) {
    return std::pair(-cluster.autoscaling().fleet().cost_of(node), fullness_of(cluster.state(), node));
  });
  return nodes;
}

std::vector<NodeId> thin_out(SimulatedCluster& cluster, std::vector<NodeId> nodes,
                             const std::function<bool()>& is_acceptable) {
  const Fleet& fleet = cluster.autoscaling().fleet();
  const SpreadDomains domains(cluster.state());
  std::erase_if(nodes, [&](NodeId node) {
    const std::optional<std::size_t> pool = fleet.pool_of(node);
    Transaction removal(cluster.state().journal());
    if ((pool && fleet.members(*pool).size() <= fleet.pools()[*pool].least) || domains.is_last_of_one(node) ||
        !vacate(cluster, std::array{node}) || !is_acceptable()) {
      return true;
    }
    removal.commit();
    return false;
  });
  return nodes;
}

std::vector<Removal> consolidate(SimulatedCluster& cluster, std::size_t most_tries) {
  std::vector<Removal> removals;
  for (bool has_changed = true; has_changed && most_tries > 0;) {
    has_changed = false;
    for (const std::unique_ptr<NodeAutoscaler>& autoscaler : cluster.autoscaling().autoscalers()) {
      if (std::optional<Removal> merged = autoscaler->merge(autoscaler->candidates())) {
        most_tries -= std::min(most_tries, merged->nodes.size());
        removals.push_back(std::move(*merged));
        has_changed = true;
      } else {
        has_changed = sweep(cluster, *autoscaler, most_tries, removals) || has_changed;
      }
    }
  }
  return removals;
}

}  // namespace berth::scaling
