#include "advice/cost/translation.h"

#include <algorithm>
#include <cmath>

#include "api/resources.h"

namespace berth::cost {
namespace {

/// The CSI driver that attaches the volume. Empty if there is none.
std::string driver_of(const Storage& storage, const api::Meta& pod, const api::PodVolume& volume) {
  const api::PersistentVolumeClaim* claim = storage.claim_of(pod, volume);
  if (claim == nullptr) {
    return volume.disk ? volume.disk->driver : "";
  }
  if (const auto* bound = storage.find<api::PersistentVolume>(claim->spec.volume_name);
      bound != nullptr && bound->disk) {
    return bound->disk->driver;
  }
  return storage.class_of(*claim) != nullptr ? api::driver_of(storage.class_of(*claim)->provisioner).driver : "";
}

class Translator {
 public:
  Translator(SimulatedCluster& cluster, const SearchScope& scope)
      : state_(cluster.state()),
        fleet_(cluster.autoscaling().fleet()),
        offers_(fleet_.offers()),
        scope_(scope),
        rules_(state_),
        movable_(find_movable_pods(cluster, scope, rules_)) {}

  Translation run() {
    find_resources();
    add_pods();
    add_pools();
    add_offers();
    add_nodes();
    problem().families = families_.size();
    problem().reaches.assign(reaches_.size(), std::vector<bool>(families_.size()));
    for (const auto& [key, family] : families_) {
      for (std::size_t reach = 0; reach < reaches_.size(); ++reach) {
        problem().reaches[reach][family] = key.second[reach];
      }
    }
    made_.anchored = movable_.anchored;
    return std::move(made_);
  }

 private:
  Problem& problem() { return made_.problem; }

  [[nodiscard]] bool exists(ResourceId resource) const {
    return state_.resources()[resource].total_allocatable > 0 ||
           std::ranges::any_of(offers_.all(),
                               [&](scaling::OfferId offer) { return offers_.allocatable(offer, resource) > 0; });
  }

  void find_resources() {
    std::set<ResourceId> asked{resource::pods, resource::cpu, resource::memory};
    std::set<std::string> drivers;
    for (const auto& [name, node] : state_.storage().all<api::CsiNode>()) {
      std::ranges::transform(node.attach_limits, std::inserter(drivers, drivers.end()),
                             [](const auto& limit) { return limit.first; });
    }
    for (const MovablePod& one : movable_.pods) {
      for (const Demand& demand : state_.pod(one.pod).shape->demands) {
        // The profile may ignore a resource that no node has.
        if (demand.asked > 0 && !asked.contains(demand.resource) && exists(demand.resource)) {
          asked.insert(demand.resource);
        }
      }
    }
    resources_.assign(asked.begin(), asked.end());
    drivers_.assign(drivers.begin(), drivers.end());
    problem().resources = resources_.size() + drivers_.size();
  }

  [[nodiscard]] Amounts size_of(const PodRecord& pod) const {
    Amounts size;
    for (const ResourceId resource : resources_) {
      size.push_back(static_cast<double>(demand_for(pod.shape->demands, resource).asked));
    }
    for (const std::string& driver : drivers_) {
      size.push_back(
          static_cast<double>(std::ranges::count_if(*pod.shape->spec->volumes, [&](const api::PodVolume& volume) {
            return driver_of(state_.storage(), pod.object.meta, volume) == driver;
          })));
    }
    return size;
  }

  void add_attach_limits(const api::CsiNode* node, Amounts& room) const {
    constexpr std::int64_t any_number = 1'000'000;
    for (const std::string& driver : drivers_) {
      room.push_back(
          static_cast<double>(node != nullptr ? node->attach_limits.value_or(driver, any_number) : any_number));
    }
  }

  std::size_t position_of(std::size_t reach) {
    const auto [entry, is_new] = reach_positions_.try_emplace(reach, reaches_.size());
    if (is_new) {
      reaches_.push_back(&movable_.reaches[reach]);
    }
    return entry->second;
  }

  void add_pods() {
    std::map<std::tuple<Amounts, std::size_t, std::size_t, std::vector<std::uint32_t>, std::vector<Limit>>, std::size_t>
        classes;
    std::map<const PodShape*, std::size_t> replicas;
    std::ranges::for_each(movable_.pods, [&](const MovablePod& one) { ++replicas[state_.pod(one.pod).shape]; });
    for (const MovablePod& one : movable_.pods) {
      const PodRecord& pod = state_.pod(one.pod);
      PodClass described{
          .size = size_of(pod), .reach = position_of(one.reach), .full_reach = position_of(one.full_reach)};
      rules_.describe(*pod.shape, described);
      if (const std::size_t count = replicas[pod.shape]; scope_.headroom == Headroom::node && count > 1) {
        rules_.keep_apart(*pod.shape, (count + 1) / 2, described);
      }
      const auto [entry, is_new] = classes.try_emplace(
          {described.size, described.reach, described.full_reach, described.counters, described.limits},
          made_.pods.size());
      if (is_new) {
        problem().pods.push_back(std::move(described));
        made_.pods.emplace_back();
      }
      ++problem().pods[entry->second].count;
      made_.pods[entry->second].push_back(one.pod);
    }
  }

  [[nodiscard]] Amounts against_limits(std::optional<std::size_t> pool, const api::ResourceList& capacity) const {
    Amounts amounts;
    for (const auto& [resource, limit] : pool ? fleet_.pools()[*pool].limits : api::ResourceList()) {
      amounts.push_back(static_cast<double>(api::to_amount(resource, capacity.value_or(resource, {}))));
    }
    return amounts;
  }

  /// What the nodes outside the scope leave of each pool's bounds. One that is past them now may stay as large. The
  /// last is for the nodes that are in no pool.
  void add_pools() {
    const std::set<NodeId> inside(scope_.nodes.begin(), scope_.nodes.end());
    for (std::size_t position = 0; position < fleet_.pools().size(); ++position) {
      const scaling::NodePool& pool = fleet_.pools()[position];
      PoolBounds bounds{.least = pool.least,
                        .most = std::max(pool.most, fleet_.members(position).size()),
                        .limits = against_limits(position, pool.limits)};
      Amounts used(bounds.limits.size());
      for (const NodeId node : fleet_.members(position)) {
        const Amounts capacity = against_limits(position, scaling::capacity_of(state_.nodes()[node]));
        if (inside.contains(node)) {
          add_to(used, capacity);
        } else {
          add_to(bounds.limits, capacity, -1);
          bounds.least -= std::min<std::size_t>(bounds.least, 1);
          --bounds.most;
        }
      }
      std::ranges::transform(bounds.limits, used, bounds.limits.begin(),
                             [](double left, double now) { return std::max(left, now); });
      problem().pools.push_back(std::move(bounds));
    }
    problem().pools.emplace_back();
  }

  template <typename IsIn>
  std::size_t family_of(std::size_t pool, const IsIn& is_in) {
    std::vector<bool> reached(reaches_.size());
    std::transform(reaches_.begin(), reaches_.end(), reached.begin(), is_in);
    return families_.try_emplace({pool, std::move(reached)}, families_.size()).first->second;
  }

  // They come by pool, the cheapest first, so only an earlier one can beat a later.
  void add_offers() {
    std::map<std::size_t, std::vector<Amounts>> kept;
    for (const scaling::OfferId id : scope_.offers) {
      const scaling::Offer& offer = offers_[id];
      NodeClass node{.cost = offer.cost,
                     .family = family_of(offer.pool, [&](const Reach* reach) { return reach->offers.contains(id); }),
                     .pool = offer.pool,
                     .capacity = against_limits(offer.pool, offer.machine->capacity)};
      for (const ResourceId resource : resources_) {
        const double share = resource == resource::cpu || resource == resource::memory ? 1 - scope_.margin : 1;
        node.room.push_back(std::floor(share * static_cast<double>(offers_.room(id, resource))));
      }
      add_attach_limits(
          offer.machine->sibling && offer.machine->sibling->drivers ? &*offer.machine->sibling->drivers : nullptr,
          node.room);
      std::vector<Amounts>& rivals = kept[node.family];
      if (std::ranges::min(node.room) >= 0 &&
          std::ranges::none_of(rivals, [&](const Amounts& room) { return fits_in(node.room, room); })) {
        rivals.push_back(node.room);
        problem().nodes.push_back(std::move(node));
        made_.sources.push_back({.offer = id});
      }
    }
  }

  NodeClass class_of(NodeId id) {
    const std::optional<std::size_t> pool = fleet_.pool_of(id);
    const bool is_lasting = scope_.lasting.contains(id);
    NodeClass node{.cost = is_lasting ? 0 : fleet_.cost_of(id),
                   .pool = pool.value_or(fleet_.pools().size()),
                   .capacity = against_limits(pool, scaling::capacity_of(state_.nodes()[id])),
                   .most = 1};
    node.least = is_lasting ? 1 : 0;
    node.family = family_of(node.pool, [&](const Reach* reach) { return reach->nodes.contains(id); });
    for (const ResourceId resource : resources_) {
      node.room.push_back(static_cast<double>(state_.resources()[resource].allocatable[index(id)]));
    }
    add_attach_limits(state_.storage().find<api::CsiNode>(state_.nodes().name(id)), node.room);
    for (const PodInfo& one : state_.pod_infos(id)) {
      const bool is_anchored = movable_.anchored.contains(one.pod);
      if (is_anchored || one.shape->owner->ties_to_node()) {
        PodClass described;
        rules_.describe(*one.shape, described);
        std::ranges::copy(described.counters, std::back_inserter(node.counters));
        add_to(node.room, size_of(state_.pod(one.pod)), -1);
        node.least = is_anchored ? 1 : node.least;
      }
    }
    std::ranges::transform(node.room, node.room.begin(), [](double room) { return std::max(0.0, room); });
    std::ranges::sort(node.counters);
    return node;
  }

  void add_nodes() {
    std::map<std::tuple<double, Amounts, std::size_t, Amounts, std::size_t, std::vector<std::uint32_t>>, std::size_t>
        classes;
    for (const NodeId id : movable_.irreplaceable) {
      NodeClass node = class_of(id);
      const auto [entry, is_new] = classes.try_emplace(
          {node.cost, node.room, node.family, node.capacity, node.least, node.counters}, problem().nodes.size());
      if (is_new) {
        problem().nodes.push_back(std::move(node));
        made_.sources.emplace_back();
      } else {
        problem().nodes[entry->second].least += node.least;
        ++problem().nodes[entry->second].most;
      }
      made_.sources[entry->second].nodes.push_back(id);
    }
  }

  const ClusterState& state_;
  const scaling::Fleet& fleet_;
  const scaling::Offers& offers_;
  const SearchScope& scope_;
  PodRules rules_;
  MovablePods movable_;
  std::vector<ResourceId> resources_;
  std::vector<std::string> drivers_;   ///< The attachments of each are a resource too.
  std::vector<const Reach*> reaches_;  ///< Those that some pod has.
  std::map<std::size_t, std::size_t> reach_positions_;
  std::map<std::pair<std::size_t, std::vector<bool>>, std::size_t>
      families_;  ///< By pool, and by the reaches that have it.
  Translation made_;
};

}  // namespace

Translation translate(SimulatedCluster& cluster, const SearchScope& scope) { return Translator(cluster, scope).run(); }

}  // namespace berth::cost
