#include "sim/autoscalers/cluster_autoscaler/estimator.h"

#include <algorithm>
#include <numeric>

#include "scheduler/explainer.h"
#include "sim/autoscalers/estimate/spare_room.h"
#include "sim/autoscalers/fleet/allowance.h"
#include "sim/autoscalers/node_autoscaling.h"
#include "sim/simulated_cluster.h"

namespace berth::cluster_autoscaler {
namespace {

using scaling::Batch;
using scaling::Constraint;
using scaling::OfferId;

/// What is left to place of one batch, and where it may go.
struct Remainder {
  std::size_t placed = 0;
  std::size_t left = 0;
  std::int64_t cpu = 0;
  double work = 0;  ///< One pod's requests, as shares of all that is wanted of each resource.
  scaling::OfferSet offers;
  std::vector<NodeId> nodes;
  std::vector<Constraint> constraints;
};

/// A new node.
struct Bin {
  OfferId offer{};
  std::int32_t host = 0;
  scaling::Load load;
  std::vector<std::pair<std::size_t, std::size_t>> pods;  ///< The batch of each, and its position there.
};

/// Nodes of one pool that are judged together.
using Order = std::vector<OfferId>;

/// Has the scheduler judge each batch on the nodes that there are, and on one of each offer.
std::vector<Remainder> probe(SimulatedCluster& cluster, std::span<const Batch> batches,
                             std::span<const OfferId> offers) {
  scaling::Fleet& fleet = cluster.autoscaling().fleet();
  const Transaction undone(cluster.state().journal());
  std::map<NodeId, OfferId> probes;
  for (const OfferId offer : offers) {
    probes[fleet.add({.offer = fleet.offers()[offer]})] = offer;
  }
  std::vector<Remainder> all;
  all.reserve(batches.size());
  for (const Batch& batch : batches) {
    Remainder& own = all.emplace_back(
        Remainder{.left = batch.pods.size(), .cpu = batch.asked(resource::cpu), .offers = fleet.offers().none()});
    for (const NodeId node :
         scaling::SpareRoom::list_of(Explainer(cluster.scheduler()).suitable(batch.pods.front()).value_or(NodeSet()))) {
      const OfferId* offer = find_in(probes, node);
      offer != nullptr ? own.offers.insert(*offer) : own.nodes.push_back(node);
    }
  }
  return all;
}

class Estimator {
 public:
  Estimator(SimulatedCluster& cluster, std::vector<Batch> batches, std::span<const OfferId> on_offer,
            const Settings& settings)
      : state_(cluster.state()),
        fleet_(cluster.autoscaling().fleet()),
        offers_(fleet_.offers()),
        expander_(settings.expander),
        total_(total_allowance(cluster, settings)),
        batches_(std::move(batches)),
        remainders_(probe(cluster, batches_, on_offer)),
        rules_(state_, offers_, batches_, state_.nodes().present(), offers_.none()),
        spare_(state_),
        sizes_(state_, fleet_) {
    prepare_batches();
    prepare_orders(on_offer);
  }

  std::vector<scaling::Launch> run() {
    for (std::size_t batch = 0; batch < batches_.size(); ++batch) {
      use_spare_room(batch);
    }
    for (const Order* order = choose(); order != nullptr; order = choose()) {
      commit(*order);
    }
    std::vector<scaling::Launch> launches;
    launches.reserve(bins_.size());
    for (const Bin& bin : bins_) {
      scaling::Launch& launch = launches.emplace_back(scaling::Launch{.offer = offers_[bin.offer]});
      std::ranges::transform(bin.pods, std::back_inserter(launch.pods), [&](const auto& pod) {
        return state_.pod(batches_[pod.first].pods[pod.second]).object.meta.key();
      });
    }
    return launches;
  }

 private:
  /// By the expander, and then by the pool's place in the list and its nodes in the zone.
  using Merit = std::tuple<double, double, std::size_t, std::size_t>;

  void prepare_batches() {
    std::map<ResourceId, double> wanted;
    for (const Batch& batch : batches_) {
      for (const Demand& demand : batch.demands) {
        wanted[demand.resource] += static_cast<double>(demand.asked) * static_cast<double>(batch.pods.size());
      }
    }
    for (std::size_t batch = 0; batch < batches_.size(); ++batch) {
      Remainder& own = remainders_[batch];
      for (const Demand& demand : batches_[batch].demands) {
        own.work += static_cast<double>(demand.asked) / wanted[demand.resource];
      }
      const api::NodeRules& rules = *batches_[batch].shape->spec->node_rules;
      api::Selector nodes(rules.selector);
      if (rules.required.size() == 1) {
        nodes.add(rules.required.front().labels);
      }
      std::ranges::copy_if(rules_.constraints_of(batch), std::back_inserter(own.constraints), &Constraint::is_hard);
      std::ranges::for_each(own.constraints, [&](Constraint& one) { one.confine_to(nodes); });
      if (!own.offers.empty()) {
        waiting_.push_back(batch);
      }
    }
  }

  /// Each offer alone. A spread lets few pods onto one new node, so then also a pool's node in each of its zones.
  void prepare_orders(std::span<const OfferId> on_offer) {
    std::map<std::size_t, Order> rows;
    for (const OfferId offer : on_offer) {
      orders_.push_back({offer});
      rows[offers_[offer].pool].push_back(offer);
    }
    const bool spreads =
        std::ranges::any_of(batches_, [](const Batch& batch) { return !batch.shape->spec->spread->empty(); });
    for (auto& [pool, row] : rows) {
      allowances_.try_emplace(pool, state_, fleet_, pool);
      if (spreads && rows.size() > 1 && row.size() > 1) {
        orders_.push_back(std::move(row));
      }
    }
  }

  void use_spare_room(std::size_t batch) {
    Remainder& own = remainders_[batch];
    for (bool is_placed = true; own.left > 0 && is_placed;) {
      is_placed = spare_.place(batches_[batch], own.constraints, rules_.counting(batch), own.nodes);
      if (is_placed) {
        ++own.placed;
        --own.left;
      } else {
        is_placed = std::ranges::any_of(roomy_, [&](std::size_t bin) { return put(bins_[bin], batch); });
      }
    }
  }

  [[nodiscard]] std::int64_t free_cpu(const Bin& bin) const {
    return offers_.room(bin.offer, resource::cpu) - bin.load[resource::cpu];
  }

  [[nodiscard]] static std::int32_t domain_of(const Bin& bin, const scaling::TopologyRule& rule) {
    return rule.domains->is_hostname() ? bin.host : rule.domains->of_offer(bin.offer);
  }

  /// Whether a resource that the node lacks must be there at all is for the profile to say, which has passed the offer.
  bool put(Bin& bin, std::size_t batch) {
    Remainder& own = remainders_[batch];
    const auto room = [&](ResourceId resource) {
      return offers_.allocatable(bin.offer, resource) > 0 ? offers_.room(bin.offer, resource) : INT64_MAX;
    };
    const auto admits = [&](const Constraint& one) { return one.admits(domain_of(bin, *one.rule)); };
    if (own.cpu > free_cpu(bin) || !own.offers.contains(bin.offer) || !bin.load.has_room_for(batches_[batch], room) ||
        !bin.load.has_ports_for(batches_[batch]) || !std::ranges::all_of(own.constraints, admits)) {
      return false;
    }
    bin.load.add(batches_[batch]);
    bin.pods.emplace_back(batch, own.placed++);
    --own.left;
    std::ranges::for_each(rules_.counting(batch),
                          [&](scaling::TopologyRule* rule) { rule->add(domain_of(bin, *rule), 1); });
    return true;
  }

  std::vector<Bin> fill(const Order& order) {
    std::vector<Bin> bins;
    bins.reserve(order.size());
    for (const OfferId offer : order) {
      rules_.open(offer, 1);
      bins.push_back({.offer = offer, .host = rules_.new_host(bins_.size() + bins.size())});
    }
    const auto most_free = [&] {
      return free_cpu(*std::ranges::max_element(bins, {}, [&](const Bin& bin) { return free_cpu(bin); }));
    };
    std::int64_t free = most_free();
    // Spread may keep most batches out of a zone. Once each node has a pod, the search for more soon ends.
    constexpr std::size_t patience = 32;
    std::size_t misses = 0;
    for (auto batch = waiting_.begin(); batch != waiting_.end() && free >= least_cpu_ && misses < patience; ++batch) {
      const Remainder& own = remainders_[*batch];
      while (own.cpu <= free && own.left > 0 && std::ranges::any_of(bins, [&](Bin& bin) { return put(bin, *batch); })) {
        free = most_free();
        misses = 0;
      }
      const bool is_blocked = own.cpu <= free && own.left > 0 && !own.constraints.empty();
      misses += is_blocked && std::ranges::none_of(bins, [](const Bin& bin) { return bin.pods.empty(); }) ? 1 : 0;
    }
    return bins;
  }

  void empty(const std::vector<Bin>& bins) {
    for (const Bin& bin : bins) {
      rules_.open(bin.offer, -1);
      for (const auto& [batch, position] : bin.pods) {
        --remainders_[batch].placed;
        ++remainders_[batch].left;
        std::ranges::for_each(rules_.counting(batch),
                              [&](scaling::TopologyRule* rule) { rule->add(domain_of(bin, *rule), -1); });
      }
    }
  }

  /// The mean share that is left of its CPU, its memory and each of its devices.
  [[nodiscard]] double waste_on(const Bin& bin) const {
    double left = 0;
    double count = 0;
    for (std::size_t position = 0; position < state_.resources().size(); ++position) {
      const auto id = static_cast<ResourceId>(position);
      if (const std::int64_t all = offers_.allocatable(bin.offer, id);
          all > 0 && (id == resource::cpu || id == resource::memory || resource::is_scalar(id))) {
        left += static_cast<double>(offers_.room(bin.offer, id) - bin.load[id]) / static_cast<double>(all);
        ++count;
      }
    }
    return left / std::max(1.0, count);
  }

  /// Nothing if the pool is full, or one of the nodes would stay empty.
  std::optional<Merit> judge(const Order& order) {
    const scaling::Offer& first = offers_[order.front()];
    if (allowances_.at(first.pool).nodes() < order.size() || !total_.admits(first.machine->capacity, order.size())) {
      return std::nullopt;
    }
    const std::vector<Bin> bins = fill(order);
    empty(bins);
    double work = 0;
    double waste = 0;
    for (const Bin& bin : bins) {
      if (bin.pods.empty()) {
        return std::nullopt;
      }
      std::ranges::for_each(bin.pods, [&](const auto& pod) { work += remainders_[pod.first].work; });
      waste += waste_on(bin) / static_cast<double>(bins.size());
    }
    const double price = first.price.value_or(0) * static_cast<double>(bins.size()) / work;
    return expander_ == Expander::price ? Merit(price, waste, first.pool, sizes_.of(first))
                                        : Merit(waste, price, first.pool, sizes_.of(first));
  }

  /// Null if no node would help. Of many orders, only the best few are judged until a quarter of the pods have gone.
  const Order* choose() {
    constexpr std::size_t shortlisted = 24;
    std::erase_if(waiting_, [&](std::size_t batch) { return remainders_[batch].left == 0; });
    std::size_t pods = 0;
    least_cpu_ = INT64_MAX;
    for (const std::size_t batch : waiting_) {
      pods += remainders_[batch].left;
      least_cpu_ = std::min(least_cpu_, remainders_[batch].cpu);
    }
    const auto rank = [&](std::span<const std::size_t> orders) {
      std::vector<std::pair<Merit, std::size_t>> ranked;
      for (const std::size_t order : orders) {
        if (const std::optional<Merit> merit = judge(orders_[order])) {
          ranked.emplace_back(*merit, order);
        }
      }
      std::ranges::sort(ranked);
      return ranked;
    };
    auto ranked =
        rank(4 * pods > 3 * pods_at_shortlist_ && orders_.size() > shortlisted ? shortlist_
                                                                               : std::span<const std::size_t>());
    if (ranked.empty()) {
      shortlist_.resize(orders_.size());
      std::iota(shortlist_.begin(), shortlist_.end(), 0);
      ranked = rank(shortlist_);
      shortlist_.resize(std::min(ranked.size(), shortlisted));
      std::ranges::transform(std::span(ranked).first(shortlist_.size()), shortlist_.begin(),
                             [](const auto& entry) { return entry.second; });
      pods_at_shortlist_ = pods;
    }
    return ranked.empty() ? nullptr : &orders_[ranked.front().second];
  }

  void commit(const Order& order) {
    std::set<std::size_t> unblocked;
    for (Bin& bin : fill(order)) {
      sizes_.take(offers_[bin.offer]);
      allowances_.at(offers_[bin.offer].pool).take({});
      total_.take(offers_[bin.offer].machine->capacity);
      std::ranges::transform(bin.pods, std::inserter(unblocked, unblocked.end()),
                             [](const auto& pod) { return pod.first; });
      roomy_.push_back(bins_.size());
      bins_.push_back(std::move(bin));
    }
    std::erase_if(roomy_, [&](std::size_t bin) {
      return free_cpu(bins_[bin]) < least_cpu_ ||
             bins_[bin].load[resource::pods] >= offers_.room(bins_[bin].offer, resource::pods);
    });
    for (const std::size_t batch : unblocked) {
      if (!remainders_[batch].constraints.empty()) {
        use_spare_room(batch);
      }
    }
  }

  const ClusterState& state_;
  const scaling::Fleet& fleet_;
  const scaling::Offers& offers_;
  Expander expander_;
  scaling::Allowance total_;
  std::vector<Batch> batches_;
  std::vector<Remainder> remainders_;  ///< By batch.
  scaling::TopologyRules rules_;
  scaling::SpareRoom spare_;
  scaling::ZoneSizes sizes_;
  std::map<std::size_t, scaling::Allowance> allowances_;
  std::vector<std::size_t> waiting_;  ///< The batches that have pods left, and some offer that suits them.
  std::int64_t least_cpu_ = 0;        ///< That any of those asks for.
  std::vector<Order> orders_;
  std::vector<std::size_t> shortlist_;
  std::size_t pods_at_shortlist_ = 0;
  std::vector<Bin> bins_;
  std::vector<std::size_t> roomy_;  ///< The bins that may yet take a pod.
};

}  // namespace

scaling::Allowance total_allowance(const SimulatedCluster& cluster, const Settings& settings) {
  const NodeTable& nodes = cluster.state().nodes();
  const bool is_limited = settings.most_nodes != scaling::NodePool::unlimited || !settings.limits.empty();
  return {nodes, is_limited ? scaling::members_of(nodes.present()) : std::vector<NodeId>(), settings.most_nodes,
          settings.limits};
}

std::vector<scaling::Launch> estimate(SimulatedCluster& cluster, std::span<const std::size_t> pools,
                                      std::span<const PodId> pods, const Settings& settings) {
  const scaling::Fleet& fleet = cluster.autoscaling().fleet();
  scaling::OfferSet on_offer = fleet.offers().none();
  for (const std::size_t pool : pools) {
    if (fleet.pools()[pool].stopped.empty() && scaling::Allowance(cluster.state(), fleet, pool).nodes() > 0) {
      on_offer |= fleet.offers().of_pool(pool);
    }
  }
  on_offer &= fleet.available();
  if (on_offer.empty()) {
    return {};
  }
  // The large ones first, so that the small ones fill the gaps.
  std::vector<Batch> batches = scaling::batches_of(cluster.state(), pods);
  std::ranges::stable_sort(batches, std::greater{}, [](const Batch& batch) {
    return std::pair(batch.shape->priority, nominal_use(*batch.shape));
  });
  return Estimator(cluster, std::move(batches), scaling::members_of(on_offer), settings).run();
}

}  // namespace berth::cluster_autoscaler
