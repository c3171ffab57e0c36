#include "sim/autoscalers/scale_up.h"

#include "scheduler/explainer.h"

#include <algorithm>

namespace berth::sizing {
namespace {

class ScaleUp {
 public:
  ScaleUp(ClusterState& cluster, Scheduler& scheduler, Fleet& fleet, std::span<const PodId> pending)
      : cluster_(cluster), scheduler_(scheduler), fleet_(fleet), wanted_(cluster.resources().size()) {
    std::map<std::uint64_t, std::size_t> by_shape;
    for (const PodId pod : pending) {
      const PodShape& shape = *cluster.pod(pod).shape;
      if (scheduler.hold(cluster.pod(pod).object) || shape.owner->ties_to_node()) {
        continue;
      }
      const auto [entry, is_new] = by_shape.try_emplace(shape.serial, batches_.size());
      (is_new ? batches_.emplace_back(&shape) : batches_[entry->second]).pods.push_back(pod);
      for (const Demand& demand : shape.demands) {
        wanted_[index(demand.resource)] += static_cast<double>(demand.asked);
      }
    }
    // The large ones first, so that the small ones fill the gaps.
    std::ranges::stable_sort(batches_, std::greater{}, [](const Batch& batch) {
      return std::pair(batch.shape->priority, nominal_use(*batch.shape));
    });
  }

  std::vector<Offer> run(std::span<const Offer> on_order) {
    const Transaction undone(cluster_.journal());
    for (const Offer offer : on_order) {
      fleet_.add(offer);
    }
    for (const Batch& batch : on_order.empty() ? std::span<const Batch>() : batches_) {
      place(batch);
    }
    std::vector<Offer> needed;
    for (Order order = best_order(); !order.empty(); order = best_order()) {
      const std::size_t count = fill(order).nodes.size();
      order.resize(count, order.front());
      std::ranges::copy(order, std::back_inserter(needed));
    }
    return needed;
  }

 private:
  /// Nodes of one pool that are judged together.
  using Order = std::vector<Offer>;

  /// Pods that are alike, so that the first to be refused speaks for the rest.
  struct Batch {
    const PodShape* shape;
    std::vector<PodId> pods;
  };

  struct Filling {
    std::vector<NodeId> nodes;
    double work = 0;  ///< What was placed, as shares of all that is wanted of each resource.
  };

  /// Each offer alone. A spread lets few pods onto one new node, so then also a pool's node in each of its zones.
  [[nodiscard]] std::vector<Order> orders() const {
    std::vector<Order> all;
    std::map<std::size_t, Order> by_pool;
    for (const Offer offer : batches_.empty() ? std::vector<Offer>() : fleet_.offers()) {
      all.push_back({offer});
      by_pool[offer.pool].push_back(offer);
    }
    const auto spreads = [](const Batch& batch) { return !batch.shape->spec->spread->empty(); };
    if (by_pool.size() > 1 && std::ranges::any_of(batches_, spreads)) {
      for (auto& [pool, row] : by_pool) {
        if (row.size() > 1 && fleet_.size_of(pool) + row.size() <= fleet_.pools().pools[pool].most) {
          all.push_back(std::move(row));
        }
      }
    }
    return all;
  }

  /// Empty if no node would help.
  Order best_order() {
    for (Batch& batch : batches_) {
      while (!batch.pods.empty() && cluster_.pod(batch.pods.back()).node) {
        batch.pods.pop_back();
      }
    }
    std::erase_if(batches_, [](const Batch& batch) { return batch.pods.empty(); });
    Order best;
    std::pair<double, double> least_cost;
    for (const Order& order : orders()) {
      const Transaction undone(cluster_.journal());
      const Filling filling = fill(order);
      if (filling.work <= 0 ||
          (order.size() > 1 && std::ranges::any_of(filling.nodes, std::bind_front(&ScaleUp::is_idle, this)))) {
        continue;
      }
      const auto count = static_cast<double>(filling.nodes.size());
      double waste = 0;
      for (const NodeId node : filling.nodes) {
        waste += waste_on(node) / count;
      }
      const double price = fleet_.pools().pools[order.front().pool].price.value_or(0) * count / filling.work;
      const auto cost = fleet_.pools().chooses_by_price ? std::pair(price, waste) : std::pair(waste, price);
      if (best.empty() || cost < least_cost) {
        best = order;
        least_cost = cost;
      }
    }
    return best;
  }

  [[nodiscard]] bool is_idle(NodeId node) const {
    return std::ranges::all_of(cluster_.pod_infos(node),
                               [](const PodInfo& one) { return one.shape->owner->ties_to_node(); });
  }

  /// Adds more like the first only if a gang needs them.
  Filling fill(const Order& order) {
    const Offer offer = order.front();
    Filling filling{.nodes = std::vector<NodeId>(order.size())};
    std::ranges::transform(order, filling.nodes.begin(), [&](Offer one) { return fleet_.add(one); });
    std::vector<const Batch*> suited;
    std::size_t most_nodes = 1;
    for (const Batch& batch : batches_) {
      if (has_room(filling.nodes.front(), *batch.shape)) {
        suited.push_back(&batch);
        most_nodes += batch.shape->group.empty() ? 0 : batch.pods.size();
      }
    }
    for (;;) {
      for (const Batch* batch : suited) {
        // A pod that has no room on the new node fits elsewhere only if its spread has just been unblocked.
        const bool may_fit = has_room(filling.nodes.back(), *batch->shape) || batch->shape->spec->spread;
        filling.work += may_fit ? place(*batch) : 0;
      }
      if (filling.work > 0 || filling.nodes.size() >= most_nodes ||
          fleet_.size_of(offer.pool) >= fleet_.pools().pools[offer.pool].most) {
        return filling;
      }
      filling.nodes.push_back(fleet_.add(offer));
    }
  }

  [[nodiscard]] bool has_room(NodeId node, const PodShape& shape) const {
    return std::ranges::all_of(shape.demands, [&](const Demand& demand) {
      // Whether a resource that no node has must be there at all is for the profile to say.
      const ResourceColumns& columns = cluster_.resources()[demand.resource];
      return demand.asked <= columns.free[index(node)] || demand.asked == 0 || columns.total_allocatable == 0;
    });
  }

  double place(const Batch& batch) {
    double work = 0;
    for (auto pod = batch.pods.rbegin(); pod != batch.pods.rend(); ++pod) {
      if (!cluster_.pod(*pod).node && !scheduler_.place(*pod)) {
        break;
      }
      for (const Demand& demand : batch.shape->demands) {
        work += demand.asked > 0 ? static_cast<double>(demand.asked) / wanted_[index(demand.resource)] : 0;
      }
    }
    return work;
  }

  /// The mean share that is left of its CPU, its memory and each of its devices.
  [[nodiscard]] double waste_on(NodeId node) const {
    double left = 0;
    double count = 0;
    for (std::size_t position = 0; position < cluster_.resources().size(); ++position) {
      const auto id = static_cast<ResourceId>(position);
      const ResourceColumns& columns = cluster_.resources()[id];
      if ((id == resource::cpu || id == resource::memory || resource::is_scalar(id)) &&
          columns.allocatable[index(node)] > 0) {
        left += 1 - (columns.requested_real[index(node)] / columns.allocatable_real[index(node)]);
        ++count;
      }
    }
    return left / std::max(1.0, count);
  }

  ClusterState& cluster_;
  Scheduler& scheduler_;
  Fleet& fleet_;
  std::vector<double> wanted_;  ///< By resource.
  std::vector<Batch> batches_;
};

/// Empty if a new node would take the pod, or if no node could.
std::string refusal_of(ClusterState& cluster, Scheduler& scheduler, Fleet& fleet, PodId pod, std::size_t pool) {
  const Transaction undone(cluster.journal());
  const std::size_t most = fleet.pools().pools[pool].most;
  const bool is_full = fleet.size_of(pool) >= most;
  const std::vector<Refusal> refusals = Explainer(scheduler).refusals(pod, fleet.add({.pool = pool}));
  if (!refusals.empty()) {
    return fmt::format("{}: {}", refusals.front().reason, refusals.front().detail);
  }
  return is_full && scheduler.fits(pod) ? fmt::format("it has its maxNodes, {}", most) : "";
}

}  // namespace

std::vector<NoScaleUp> why_unprovided(ClusterState& cluster, Scheduler& scheduler, Fleet& fleet,
                                      const std::vector<PodId>& pending) {
  constexpr std::size_t most_shapes = 10;
  std::set<std::uint64_t> shapes;
  std::vector<NoScaleUp> all;
  for (const PodId pod : pending) {
    if (shapes.size() == most_shapes || !shapes.insert(cluster.pod(pod).shape->serial).second) {
      continue;
    }
    for (std::size_t pool = 0; pool < fleet.pools().pools.size(); ++pool) {
      if (std::string reason = refusal_of(cluster, scheduler, fleet, pod, pool); !reason.empty()) {
        all.push_back({.pod = cluster.pod(pod).object.meta.key(),
                       .pool = fleet.pools().pools[pool].name,
                       .reason = std::move(reason)});
      }
    }
  }
  return all;
}

std::vector<Offer> nodes_needed(ClusterState& cluster, Scheduler& scheduler, Fleet& fleet,
                                std::span<const PodId> pending, std::span<const Offer> on_order) {
  return ScaleUp(cluster, scheduler, fleet, pending).run(on_order);
}

}  // namespace berth::sizing
