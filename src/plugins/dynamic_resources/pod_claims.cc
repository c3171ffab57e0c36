#include "plugins/dynamic_resources/pod_claims.h"

#include <algorithm>
#include <set>

#include "framework/profile.h"
#include "plugins/dynamic_resources/device_chooser.h"

namespace berth::plugins::devices {
namespace {

std::size_t preference_of(const api::ResourceClaim& claim) {
  std::set<std::string> options;
  const api::Allocation allocation = claim.allocation.value_or(api::Allocation());
  for (const api::AllocatedDevice& device : allocation.devices) {
    options.insert(device.request);
  }
  std::size_t sum = 0;
  for (const std::string& option : options) {
    sum += preference_for(*claim.wishes, option);
  }
  return sum;
}

/// Nothing unless one of the profile's scorers has a preference.
std::optional<NodeDevices> in_preferred_order(const CycleState& cycle, NodeId node, const NodeDevices& stock) {
  for (const Enabled<ScorePlugin>& scorer : cycle.profile->score) {
    auto* chooser = dynamic_cast<DeviceChooser*>(scorer.plugin);
    if (const auto ranked = chooser != nullptr ? chooser->rank_devices(cycle, node) : std::vector<const api::Device*>();
        !ranked.empty()) {
      NodeDevices sorted = stock;
      std::ranges::stable_sort(sorted.offers, {}, [&](const Offer& offer) {
        return std::pair(offer.pool, std::ranges::find(ranked, offer.device));
      });
      return sorted;
    }
  }
  return std::nullopt;
}

}  // namespace

StatedClaims::StatedClaims(const DeviceStore& table, const api::Pod& pod) {
  for (const api::PodClaim& entry : pod.spec->handling->claims) {
    DeviceStore::Reference found = table.look_up(pod, entry);
    const api::ResourceClaim* claim = found.claim;
    if (!found.obstacle.empty()) {
      missing = {.reason = std::move(found.obstacle), .kind = api::ResourceClaim::kind, .key = std::move(found.key)};
      return;
    }
    if (claim != nullptr && claim->allocation) {
      allocated.push_back(claim);
    } else if ((claim != nullptr || found.model != nullptr) &&
               std::ranges::count(open, found.key, &OpenClaim::key) == 0) {
      open.push_back({.key = std::move(found.key), .wishes = claim != nullptr ? claim->wishes : found.model->wishes});
    }
  }
}

bool is_reserved(const api::ResourceClaim& claim, const api::Meta& pod) {
  return std::ranges::any_of(claim.consumers, [&](const api::Consumer& one) { return one.is(pod); });
}

std::vector<ResourceId> provided_resources(const CycleState& cycle) {
  std::vector<ResourceId> provided;
  if (!cycle.cluster.features().has(api::Feature::dra_extended_resource)) {
    return provided;
  }
  for (const Demand& demand : cycle.shape.demands) {
    if (resource::is_scalar(demand.resource) && demand.asked > 0 &&
        class_for(devices_of(cycle.cluster), cycle.cluster.resources().name(demand.resource)) != nullptr) {
      provided.push_back(demand.resource);
    }
  }
  return provided;
}

Result<> PodClaims::prepare(const CycleState& cycle) {
  groups_.clear();
  stated_ = StatedClaims(devices_of(cycle.cluster), cycle.pod.object);
  if (stated_.missing) {
    return fail("{}", stated_.missing->reason);
  }
  for (const api::ResourceClaim* claim : stated_.allocated) {
    constexpr std::size_t most_consumers = 256;
    if (claim->consumers.size() >= most_consumers && !is_reserved(*claim, cycle.pod.object.meta)) {
      return fail("the claim {} is reserved for {} pods, which is the limit", claim->meta.key(), most_consumers);
    }
  }
  inventory_.refresh(cycle.cluster);
  group_nodes(cycle);
  for (NodeGroup& group : groups_) {
    group.open = stated_.open;
    if (!group.extended.wishes.requests.empty()) {
      const api::Meta& pod = cycle.pod.object.meta;
      group.open.push_back(
          {.key = pod.namespace_name + "/" + extended_claim_name(pod), .wishes = Shared(group.extended.wishes)});
    }
    BERTH_TRY(find_survey(cycle.cluster, group));
  }
  return {};
}

void PodClaims::group_nodes(const CycleState& cycle) {
  const ClusterState& cluster = cycle.cluster;
  const std::vector<ResourceId> provided = provided_resources(cycle);
  has_provided_resources_ = !provided.empty();
  groups_ = {{.nodes = cluster.nodes().present()}};
  for (const ResourceId id : provided) {
    const std::string& name = cluster.resources().name(id);
    NodeSet lacking(cluster.nodes().capacity());
    for (const NodeId node : cluster.nodes().present()) {
      lacking.set(node, cluster.resources()[id].allocatable[index(node)] == 0);
    }
    for (std::size_t position = groups_.size(); position-- > 0;) {
      NodeGroup claiming{.nodes = groups_[position].nodes & lacking, .extended = groups_[position].extended};
      claiming.extended.add(*cycle.shape.spec->containers, name, class_for(devices_of(cluster), name)->meta.name);
      groups_[position].nodes -= lacking;
      groups_.push_back(std::move(claiming));
    }
    std::erase_if(groups_, [](const NodeGroup& group) { return group.nodes.empty(); });
  }
}

Result<> PodClaims::find_survey(const ClusterState& cluster, NodeGroup& group) {
  std::vector<Shared<api::DeviceClaim>> wishes(group.open.size());
  std::ranges::transform(group.open, wishes.begin(), &OpenClaim::wishes);
  auto [survey, hit] = surveys_.lookup(wishes, inventory_.version());
  if (!hit || !survey) {
    survey.reset();
    Result<Order> order = make_order(group.open, devices_of(cluster), inventory_);
    BERTH_TRY(order);
    const std::size_t capacity = cluster.nodes().capacity();
    survey = std::make_shared<Survey>(Survey{.wishes = std::move(wishes),
                                             .order = std::move(*order),
                                             .revisions = std::vector<std::uint64_t>(capacity),
                                             .preferences = std::vector<std::uint32_t>(capacity)});
    survey->by_outcome.fill(NodeSet(capacity));
  }
  group.survey = survey;
  return {};
}

const PodClaims::NodeGroup& PodClaims::group_of(NodeId node) const {
  const auto found = std::ranges::find_if(groups_, [&](const NodeGroup& group) { return group.nodes.contains(node); });
  invariant(found != groups_.end(), "every node is in a group");
  return *found;
}

Search PodClaims::search_on(const ClusterState& cluster, NodeId node) const {
  const NodeGroup& group = group_of(node);
  return {group.survey->order, group.open, inventory_.of(node), devices_of(cluster)};
}

const PodClaims::Outcomes& PodClaims::search_all(const ClusterState& cluster) {
  outcomes_.fill(NodeSet(cluster.nodes().capacity()));
  for (const NodeGroup& group : groups_) {
    Survey& survey = *group.survey;
    for (const NodeId node : group.nodes) {
      if (const std::uint64_t now = inventory_.of(node).revision();
          std::exchange(survey.revisions[index(node)], now) != now) {
        Search search = search_on(cluster, node);
        std::ranges::for_each(survey.by_outcome, [&](NodeSet& nodes) { nodes.erase(node); });
        survey.by_outcome.at(index(search.run())).insert(node);
        survey.preferences[index(node)] = static_cast<std::uint32_t>(search.preference());
      }
    }
    for (std::size_t outcome = 0; outcome < outcomes_.size(); ++outcome) {
      outcomes_.at(outcome) |= survey.by_outcome.at(outcome) & group.nodes;
    }
  }
  return outcomes_;
}

// kube-scheduler counts the claims that have their devices only while some other has yet to get its own.
void PodClaims::rate(std::span<double> scores) const {
  std::size_t settled = 0;
  for (const api::ResourceClaim* claim : stated_.allocated) {
    settled += has_provided_resources_ || !stated_.open.empty() ? preference_of(*claim) : 0;
  }
  for (const NodeGroup& group : groups_) {
    for (const NodeId node : group.nodes) {
      scores[index(node)] = static_cast<double>(settled + group.survey->preferences[index(node)]);
    }
  }
}

std::optional<PodClaims::Settlement> PodClaims::settle(const CycleState& cycle, NodeId node) const {
  Search search = search_on(cycle.cluster, node);
  if (search.run() != Search::Outcome::found) {
    return std::nullopt;
  }
  const NodeGroup& group = group_of(node);
  const api::Meta& pod = cycle.pod.object.meta;
  Settlement settlement{.newly_allocated = group.open.size(), .mappings = group.extended.mappings};
  std::vector<api::Allocation> allocations = search.allocations(cycle.cluster.nodes().name(node));
  if (const std::optional<NodeDevices> sorted = in_preferred_order(cycle, node, inventory_.of(node))) {
    if (Search better(group.survey->order, group.open, *sorted, devices_of(cycle.cluster));
        better.run() == Search::Outcome::found && better.preference() == search.preference()) {
      allocations = better.allocations(cycle.cluster.nodes().name(node));
    }
  }
  for (std::size_t position = 0; position < allocations.size(); ++position) {
    const auto& [key, wishes] = group.open[position];
    const auto* stored = devices_of(cycle.cluster).find<api::ResourceClaim>(key);
    api::ResourceClaim& claim = settlement.claims.emplace_back(
        stored != nullptr ? *stored
                          : api::ResourceClaim{.meta = {.name = key.substr(pod.namespace_name.size() + 1),
                                                        .namespace_name = pod.namespace_name},
                                               .wishes = wishes});
    claim.allocation = std::move(allocations[position]);
    if (position == stated_.open.size()) {
      claim.meta.owner = Shared(api::Owner{.kind_name = "Pod", .name = pod.name});
      claim.owner_uid = pod.uid;
      claim.is_for_extended_resources = true;
    }
  }
  std::ranges::transform(stated_.allocated, std::back_inserter(settlement.claims),
                         [](const api::ResourceClaim* one) { return *one; });
  return settlement;
}

}  // namespace berth::plugins::devices
