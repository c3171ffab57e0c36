#include "sim/autoscalers/karpenter/karpenter.h"

#include "base/text.h"
#include "sim/autoscalers/drain_rules.h"
#include "sim/autoscalers/karpenter/consolidation.h"
#include "sim/autoscalers/karpenter/refusal.h"
#include "sim/autoscalers/scale_down.h"
#include "sim/node_changes.h"

namespace berth::karpenter {
namespace {

using scaling::Launch;
using scaling::Obstacle;
using scaling::Removal;

constexpr scaling::DrainRules drain_rules{.by_karpenter = true, .spares_bare_pods = false};

std::size_t pods_to_move(const ClusterState& cluster, NodeId node) {
  return static_cast<std::size_t>(std::ranges::count_if(
      cluster.pod_infos(node), [&](const PodInfo& one) { return scaling::must_move(cluster.pod(one.pod)); }));
}

scaling::Command patch_of(const NodePool& pool, std::string_view type, std::string patch) {
  return {.arguments = {"patch", "nodepools.karpenter.sh/" + pool.meta.name, fmt::format("--type={}", type), "-p",
                        std::move(patch)}};
}

}  // namespace

Karpenter::Karpenter(SimulatedCluster& cluster, api::Input& input, std::vector<NodePool> pools)
    : cluster_(cluster),
      fleet_(cluster.autoscaling().fleet()),
      cloud_(cluster.state(), fleet_, input),
      claims_(objects_in<NodeClaim>(input)) {
  sort_by_weight(pools);
  for (NodePool& pool : pools) {
    scaling::NodePool made = cloud_.realise(pool, input.assumptions);
    made.autoscaler = this;
    if (pool.node_class.name.empty()) {
      input.assumptions.insert(
          fmt::format("The NodePool {} gets a nodeClassRef, without which the API server refuses it.", pool.meta.name));
    }
    pools_.push_back({.spec = std::move(pool), .position = fleet_.add_pool(std::move(made))});
  }
  if (!fleet_.catalog().is_listed()) {
    input.assumptions.emplace(
        "Karpenter launches only the instance types that the cluster runs now; --instance-types gives the others.");
  }
  for (const ManagedPool& pool : pools_) {
    if (const auto drifted =
            std::ranges::count_if(fleet_.members(pool.position), [&](NodeId node) { return has_drifted(node); });
        drifted > 0) {
      input.assumptions.insert(
          fmt::format("The NodePool {} keeps the {} that its requirements no longer allow. Karpenter will replace "
                      "those; --drain plays that.",
                      pool.spec.meta.name, counted(static_cast<std::size_t>(drifted), "node")));
    }
  }
}

Karpenter* Karpenter::of(SimulatedCluster& cluster) {
  for (const std::unique_ptr<NodeAutoscaler>& autoscaler : cluster.autoscaling().autoscalers()) {
    if (auto* found = dynamic_cast<Karpenter*>(autoscaler.get())) {
      return found;
    }
  }
  return nullptr;
}

const ManagedPool& Karpenter::pool_at(std::size_t position) const {
  return pools_.at(position - pools_.front().position);
}

const ManagedPool& Karpenter::pool_of(NodeId node) const { return pool_at(fleet_.pool_of(node).value()); }

void Karpenter::update(NodePool pool) {
  ManagedPool& managed =
      *std::ranges::find(pools_, pool.meta.name, [](const ManagedPool& one) { return one.spec.meta.name; });
  if (pool.requirements != managed.spec.requirements) {
    std::set<std::string> known_already;
    scaling::NodePool made = cloud_.realise(pool, known_already);
    made.autoscaler = this;
    fleet_.replace_pool(managed.position, std::move(made));
  }
  cluster_.state().journal().record(
      [&managed, before = std::exchange(managed.spec, std::move(pool))] { managed.spec = before; });
}

// A node that has joined and is still starting sheds its first taints, and gets its devices.
void Karpenter::finish_starting(const NodeClaim& claim) {
  ClusterState& state = cluster_.state();
  const std::optional<NodeId> node = state.nodes().find(claim.node_name);
  // One that has stopped answering is in an outage, which no waiting ends.
  if (!node || !state.nodes().present().contains(*node) ||
      std::ranges::count(state.nodes()[*node].taints, api::unreachable_taint, &api::Taint::key) > 0) {
    return;
  }
  edit_node(state, *node, [&](api::Node& starting) {
    std::erase_if(starting.taints, [&](const api::Taint& taint) {
      return taint.key == api::not_ready_taint || taint.key == "karpenter.sh/unregistered" ||
             taint.key == "node.cloudprovider.kubernetes.io/uninitialized" ||
             std::ranges::count(claim.startup_taints, taint.key, &api::Taint::key) > 0;
    });
    for (const auto& [resource, quantity] : claim.allocatable) {
      starting.allocatable[resource] =
          starting.allocatable[resource] > api::Quantity() ? starting.allocatable[resource] : quantity;
    }
  });
}

std::optional<scaling::Offer> Karpenter::offer_for(const NodeClaim& claim) const {
  const api::Labels& labels = *claim.meta.labels;
  const auto pool = std::ranges::find(pools_, labels.value_or(api::node_pool_label, ""),
                                      [](const ManagedPool& one) { return one.spec.meta.name; });
  if (pool == pools_.end()) {
    return std::nullopt;
  }
  const scaling::Offers& offers = fleet_.offers();
  if (claim.allocatable.empty()) {  // If Karpenter made it, the pods that it is for are still there to get another.
    const scaling::OfferSet options =
        offers.of_pool(pool->position) & offers.select(claim.requirements) & fleet_.available();
    return claim.meta.uid.empty() && !options.empty() ? std::optional(offers[*options.begin()]) : std::nullopt;
  }
  const std::vector<scaling::Offer>& others = fleet_.pools()[pool->position].offers;
  const std::string zone = labels.value_or(api::zone_label, "");
  const std::optional<double> price = fleet_.catalog().price_of(labels);
  const scaling::Offer offer{.pool = pool->position,
                             .machine = std::make_shared<const scaling::Machine>(scaling::Machine{
                                 .instance_type = api::instance_type_of(labels),
                                 .labels = labels,
                                 .allocatable = claim.allocatable,
                                 .capacity = claim.capacity,
                                 .sibling = others.empty() ? nullptr : others.front().machine->sibling}),
                             .zone_labels = Shared(fleet_.zones().labels_of(zone)),
                             .zone = zone,
                             .capacity_type = api::capacity_type_of(labels),
                             .price = price,
                             .cost = price.value_or(fleet_.catalog().guess_cost(claim.allocatable))};
  return fleet_.is_lost(labels) ? std::nullopt : std::optional(offer);
}

std::vector<Launch> Karpenter::under_way() {
  std::vector<Launch> launches;
  for (const NodeClaim& claim : claims_) {
    if (claim.is_initialized || claim.meta.terminating) {
      continue;
    }
    if (!claim.node_name.empty()) {
      finish_starting(claim);
    } else if (std::optional<scaling::Offer> offer = offer_for(claim)) {
      launches.push_back({.offer = std::move(*offer), .cause = Launch::Cause::under_way});
    }
  }
  return launches;
}

std::vector<Launch> Karpenter::scale_up(std::span<const PodId> pending) {
  Provisioner provisioner(cluster_, pools_, pending, cluster_.state().nodes().present());
  provisioner.solve();
  return provisioner.launches();
}

std::optional<scaling::NoScaleUp> Karpenter::why_not(PodId pod, std::size_t pool) {
  return karpenter::why_not(cluster_, pool_at(pool), pod);
}

// It begins where the fewest pods are disturbed.
std::vector<NodeId> Karpenter::candidates() {
  std::vector<std::pair<std::size_t, NodeId>> ranked;
  for (const ManagedPool& pool : pools_) {
    std::ranges::transform(fleet_.members(pool.position), std::back_inserter(ranked),
                           [&](NodeId node) { return std::pair(pods_to_move(cluster_.state(), node), node); });
  }
  std::ranges::sort(ranked);
  std::vector<NodeId> nodes(ranked.size());
  std::ranges::transform(ranked, nodes.begin(), [](const auto& entry) { return entry.second; });
  return nodes;
}

std::int64_t Karpenter::allowed_disruptions(const ManagedPool& pool, std::string_view reason) const {
  std::int64_t allowed = INT32_MAX;
  for (const Budget& budget : pool.spec.budgets) {
    if (budget.covers(reason) && budget.is_constant()) {
      allowed = std::min(allowed, budget.nodes.rounded_up(std::ssize(fleet_.members(pool.position))));
    }
  }
  return allowed;
}

void Karpenter::add_pool_obstacles(NodeId node, std::vector<Obstacle>& found) {
  const ManagedPool& pool = pool_of(node);
  const std::string& name = pool.spec.meta.name;
  const auto edit = [this, &pool](auto change) {
    return [this, &pool, change] {
      NodePool edited = pool.spec;
      change(edited);
      update(std::move(edited));
    };
  };
  const bool is_empty = pods_to_move(cluster_.state(), node) == 0;
  if (!pool.spec.consolidate_after || (pool.spec.only_when_empty && !is_empty)) {
    const std::string_view wait = pool.spec.consolidate_after ? "" : R"(,"consolidateAfter":"5m")";
    found.push_back(
        {.message = fmt::format("the NodePool {} has {}", name,
                                wait.empty() ? "consolidationPolicy: WhenEmpty" : "consolidateAfter: Never"),
         .remedy = scaling::Remedy{
             .summary = fmt::format("Let the NodePool {} consolidate nodes that are little used", name),
             .commands = {patch_of(
                 pool.spec, "merge",
                 fmt::format(R"({{"spec":{{"disruption":{{"consolidationPolicy":"WhenEmptyOrUnderutilized"{}}}}}}})",
                             wait))},
             .apply = edit([](NodePool& edited) {
               edited.only_when_empty = false;
               edited.consolidate_after = edited.consolidate_after.value_or(300);
             })}});
  }
  for (std::size_t position = 0; position < pool.spec.budgets.size(); ++position) {
    const Budget& budget = pool.spec.budgets[position];
    if (budget.nodes.value == 0 && budget.is_constant() && budget.covers(is_empty ? "Empty" : "Underutilized")) {
      found.push_back(
          {.message = fmt::format("a disruption budget of the NodePool {} allows no node to go", name),
           .remedy = scaling::Remedy{
               .summary = fmt::format("Raise budgets[{}] of the NodePool {} to one node", position, name),
               .commands = {patch_of(
                   pool.spec, "json",
                   fmt::format(R"([{{"op":"replace","path":"/spec/disruption/budgets/{}/nodes","value":"1"}}])",
                               position))},
               .apply = edit([position](NodePool& edited) { edited.budgets[position].nodes = {.value = 1}; })}});
    }
  }
}

std::vector<Obstacle> Karpenter::obstacles(NodeId node) {
  const ManagedPool& pool = pool_of(node);
  std::vector<Obstacle> found;
  if (!pool.spec.replicas) {
    add_pool_obstacles(node, found);
  } else if (std::ssize(fleet_.members(pool.position)) <= *pool.spec.replicas) {
    found.push_back({.message = fmt::format("the NodePool {} is static, with {}", pool.spec.meta.name,
                                            counted(static_cast<std::size_t>(*pool.spec.replicas), "replica"))});
  }
  if (pool.spec.do_not_disrupt && fleet_.launch_of(node) != nullptr) {
    found.push_back({.message = "its NodePool gives it the annotation karpenter.sh/do-not-disrupt"});
  }
  std::ranges::move(scaling::drain_obstacles(cluster_, node, drain_rules), std::back_inserter(found));
  return found;
}

std::expected<Removal, Obstacle> Karpenter::remove(NodeId node, bool may_replace) {
  const std::array nodes{node};
  auto replacements = cheaper_than(cluster_, pools_, nodes);
  if (!replacements) {
    return std::unexpected(std::move(replacements.error()));
  }
  if (!may_replace) {
    return replacements->empty()
               ? scaling::vacate(cluster_, nodes)
               : std::unexpected(Obstacle{.message = "Karpenter would replace it with a cheaper node, a " +
                                                     replacements->front().offer.machine->instance_type});
  }
  return scaling::swap_if_cheaper(cluster_, nodes, std::move(*replacements));
}

// It looks for the longest start of the list that one node or none can take the place of, by halving.
std::optional<Removal> Karpenter::merge(std::span<const NodeId> candidates) {
  constexpr std::size_t most_at_once = 100;
  std::map<const ManagedPool*, std::int64_t> taken;
  std::vector<NodeId> nodes;
  for (auto node = candidates.begin(); node != candidates.end() && nodes.size() < most_at_once; ++node) {
    const ManagedPool& pool = pool_of(*node);
    if (!pool.spec.replicas && taken[&pool] < allowed_disruptions(pool, "Underutilized") && obstacles(*node).empty()) {
      ++taken[&pool];
      nodes.push_back(*node);
    }
  }
  std::size_t best = 0;
  std::vector<Launch> replacements;
  for (std::size_t least = 2, most = nodes.size(); least <= most;) {
    const std::size_t count = (least + most) / 2;
    if (auto found = cheaper_than(cluster_, pools_, std::span(nodes).first(count))) {
      best = count;
      replacements = std::move(*found);
      least = count + 1;
    } else {
      most = count - 1;
    }
  }
  if (best == 0) {
    return std::nullopt;
  }
  auto removal = scaling::swap_if_cheaper(cluster_, std::span(nodes).first(best), std::move(replacements));
  return removal ? std::optional(std::move(*removal)) : std::nullopt;
}

bool Karpenter::has_drifted(NodeId node) const {
  const api::Labels& labels = *cluster_.state().nodes()[node].meta.labels;
  return std::ranges::any_of(pool_of(node).spec.requirements, [&](const Requirement& one) {
    return labels.contains(one.rule.key) && !one.rule.matches(labels);
  });
}

bool Karpenter::replace_drifted() {
  std::vector<NodeId> drifted = candidates();
  std::erase_if(drifted, [&](NodeId node) {
    return !has_drifted(node) || allowed_disruptions(pool_of(node), "Drifted") == 0 ||
           !scaling::drain_obstacles(cluster_, node, drain_rules).empty();
  });
  std::ranges::stable_sort(drifted, {}, [&](NodeId node) { return cluster_.state().nodes()[node].meta.created; });
  return std::ranges::all_of(drifted, [&](NodeId node) {
    std::optional<std::vector<Launch>> successors = successors_of(cluster_, pools_, node);
    return successors && scaling::drain_and_remove(cluster_, std::array{node}, std::move(*successors));
  });
}

std::vector<std::string> Karpenter::delays(NodeId node) {
  const NodePool& pool = pool_of(node).spec;
  std::vector<std::string> sentences;
  if (pool.consolidate_after > 0) {
    sentences.push_back(
        fmt::format("Karpenter waits until no pod has come to the node or left it for {} s.", *pool.consolidate_after));
  }
  for (const Budget& budget : pool.budgets) {
    if (budget.nodes.value == 0 && !budget.is_constant()) {
      sentences.push_back(fmt::format("A disruption budget lets no node go for {} minutes from each \"{}\", in UTC.",
                                      std::chrono::ceil<std::chrono::minutes>(budget.duration).count(),
                                      budget.schedule));
    }
  }
  const auto claim = std::ranges::find(claims_, cluster_.state().nodes().name(node), &NodeClaim::node_name);
  if (has_drifted(node) || (claim != claims_.end() && claim->is_drifted)) {
    sentences.emplace_back(
        "The node has drifted from its NodePool, so Karpenter replaces it when its pods and budgets allow.");
  }
  return sentences;
}

}  // namespace berth::karpenter

namespace berth::scaling {

AutoscalerRegistration karpenter_registration() {
  return {
      .kinds = karpenter::kinds(),
      .make = [](SimulatedCluster& cluster, api::Input& input) -> std::unique_ptr<NodeAutoscaler> {
        std::vector<karpenter::NodePool> pools = karpenter::objects_in<karpenter::NodePool>(input);
        if (!pools.empty()) {
          return std::make_unique<karpenter::Karpenter>(cluster, input, std::move(pools));
        }
        if (!cluster.state().nodes().topology(api::node_pool_label).labelled().empty()) {
          input.assumptions.emplace("Karpenter launches no node: the input has its nodes, and none of its NodePools.");
        }
        return nullptr;
      }};
}

}  // namespace berth::scaling
