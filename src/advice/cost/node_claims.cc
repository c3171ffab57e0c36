#include "advice/cost/node_claims.h"

#include <nlohmann/json.hpp>

#include "advice/cost/layout.h"
#include "base/stable_hash.h"
#include "base/text.h"
#include "sim/autoscalers/drain_rules.h"
#include "sim/autoscalers/scale_down.h"

namespace berth::cost {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* protection = api::do_not_disrupt_annotation.data();

Json taints_of(const std::vector<api::Taint>& taints) {
  Json all = Json::array();
  for (const api::Taint& taint : taints) {
    all.push_back({{"key", taint.key}, {"value", taint.value}, {"effect", api::effect_name(taint.effect)}});
  }
  return all;
}

/// It is protected, since Karpenter would take an empty node away before the pods came.
Json claim_for(const karpenter::NodePool& pool, const scaling::Offer& offer, const std::string& mark) {
  Json labels{{"berth.dev/replacement", mark}};
  for (const auto& [key, value] : *offer.pool_labels) {
    if (!key.ends_with("kubernetes.io/os") && key != api::capacity_type_label && !api::is_type_label(key)) {
      labels[key] = value;
    }
  }
  Json requirements = Json::array();
  for (const std::string_view key :
       {api::instance_type_label, api::zone_label, api::capacity_type_label, api::os_label, api::arch_label}) {
    if (const std::string* value = offer.label(key)) {
      requirements.push_back({{"key", key}, {"operator", "In"}, {"values", Json::array({*value})}});
    }
  }
  Json metadata{{"generateName", pool.meta.name + "-"}, {"labels", labels}, {"annotations", {{protection, "true"}}}};
  if (!pool.meta.uid.empty()) {
    metadata["ownerReferences"] = Json::array({{{"apiVersion", "karpenter.sh/v1"},
                                                {"kind", "NodePool"},
                                                {"name", pool.meta.name},
                                                {"uid", pool.meta.uid},
                                                {"blockOwnerDeletion", true}}});
  }
  Json spec{{"nodeClassRef",
             {{"group", pool.node_class.group}, {"kind", pool.node_class.kind}, {"name", pool.node_class.name}}},
            {"requirements", requirements},
            {"taints", taints_of(pool.taints)},
            {"startupTaints", taints_of(pool.startup_taints)}};
  for (const auto& [field, value] : {std::pair("expireAfter", pool.expire_after),
                                     std::pair("terminationGracePeriod", pool.termination_grace_period)}) {
    if (!value.empty()) {
      spec[field] = value;
    }
  }
  return {{"apiVersion", "karpenter.sh/v1"}, {"kind", "NodeClaim"}, {"metadata", metadata}, {"spec", spec}};
}

/// The old nodes go by a label, since Karpenter may remove some by itself as soon as there is room.
Action describe_swap(const ClusterState& state, const karpenter::Karpenter& autoscaler, std::span<const NodeId> old,
                     std::span<const scaling::Launch> fresh) {
  scaling::Command marking{.arguments = {"label", "--overwrite", "node"}};
  std::uint64_t digest = 0;
  for (const NodeId node : old) {
    marking.arguments.push_back(state.nodes().name(node));
    digest = stable_hash(digest, state.nodes().name(node));
  }
  const std::string mark = fmt::format("{:08x}", static_cast<std::uint32_t>(digest));
  const std::string leaving = "berth.dev/replaced=" + mark;
  const std::string coming = "--selector=berth.dev/replacement=" + mark;
  marking.arguments.push_back(leaving);
  Json claims{{"apiVersion", "v1"}, {"kind", "List"}, {"items", Json::array()}};
  std::map<std::string, std::size_t> types;
  for (const scaling::Launch& launch : fresh) {
    const auto pool = std::ranges::find(autoscaler.pools(), launch.offer.pool, &karpenter::ManagedPool::position);
    claims["items"].push_back(claim_for(pool->spec, launch.offer, mark));
    ++types[launch.offer.machine->instance_type];
  }
  std::string list;
  for (const auto& [type, count] : types) {
    list += fmt::format("{}{} {}", list.empty() ? "" : ", ", count, type);
  }
  Action action{
      .kind = "replace",
      .title = fmt::format("Replace {} with {}", counted(old.size(), "node"), list),
      .commands = {std::move(marking),
                   {.arguments = {"create", "-f", "-"}, .input = claims.dump()},
                   {.arguments = {"wait", "nodeclaims.karpenter.sh", coming, "--for=condition=Ready", "--timeout=15m"}},
                   drain_command(state, old, {"--selector=" + leaving}),
                   {.arguments = {"delete", "node", "--selector=" + leaving}},
                   {.arguments = {"annotate", "nodeclaims.karpenter.sh,node", coming, fmt::format("{}-", protection)}}},
      .notes = downtime_notes(state, old)};
  const auto gives_up_its_gpus = [&](NodeId node) {
    const std::string* type = state.nodes()[node].meta.labels->find(api::instance_type_label);
    return type != nullptr && !types.contains(*type) &&
           std::ranges::any_of(state.nodes()[node].allocatable,
                               [](const auto& one) { return one.first.ends_with("/gpu"); });
  };
  if (std::ranges::any_of(old, gives_up_its_gpus)) {
    action.notes.emplace_back("Pods may get another model of GPU. To keep a model, select it in the pods.");
  }
  action.notes.emplace_back(
      "If a step fails, run the last command by itself. Until then, Karpenter may not remove the new nodes.");
  action.notes.emplace_back("The saving lasts until the new nodes expire, or the workloads change.");
  return action;
}

/// The most wasteful few, since the old and the new are paid for together for a while.
SearchScope scope_of(SimulatedCluster& cluster, const karpenter::Karpenter& autoscaler) {
  constexpr std::size_t most_at_once = 30;
  const scaling::Fleet& fleet = cluster.autoscaling().fleet();
  SearchScope scope{.offers = fleet.offers().none()};
  std::set<std::size_t> pools;
  for (const karpenter::ManagedPool& pool : autoscaler.pools()) {
    if (fleet.pools()[pool.position].stopped.empty() && !pool.spec.node_class.name.empty() &&
        !pool.spec.do_not_disrupt) {
      pools.insert(pool.position);
      scope.offers |= fleet.offers().of_pool(pool.position);
    }
  }
  scope.offers &= offers_to_choose_from(cluster);
  std::ranges::copy_if(nodes_to_choose_from(cluster), std::back_inserter(scope.nodes), [&](NodeId node) {
    return pools.contains(fleet.pool_of(node).value_or(SIZE_MAX)) && fleet.launch_of(node) == nullptr &&
           scaling::drain_obstacles(cluster, node, {.by_karpenter = true}).empty();
  });
  std::ranges::stable_sort(scope.nodes, std::greater{}, [&](NodeId node) {
    return fleet.cost_of(node) *
           (1 - (requested_on(cluster, node).size / std::max(1.0, amount_of(cluster, node).size)));
  });
  scope.nodes.resize(std::min(scope.nodes.size(), most_at_once));
  return scope;
}

}  // namespace

// The scheduler will not fill the new nodes as tightly as the search, so some rivals leave it a margin.
Rivals replacement_plays(SimulatedCluster& cluster, karpenter::Karpenter& autoscaler) {
  constexpr std::size_t steps = 1'000'000;
  SearchScope scope = scope_of(cluster, autoscaler);
  Rivals plays;
  for (const double margin : scope.nodes.empty() ? std::vector<double>() : std::vector{0.0, 0.02, 0.05}) {
    scope.margin = margin;
    const Layout layout = find_layout(cluster, scope, steps);
    std::vector<NodeId> old = scope.nodes;
    std::vector<scaling::Launch> fresh;
    for (const Layout::Node& node : layout.nodes) {
      if (node.kept) {
        std::erase(old, *node.kept);
      } else {
        fresh.push_back({.offer = node.offer});
      }
    }
    if (!fresh.empty() && !old.empty() && layout.homeless.empty()) {
      plays.emplace_back([&cluster, &autoscaler, old, fresh] {
        Action action = describe_swap(cluster.state(), autoscaler, old, fresh);
        return scaling::drain_and_remove(cluster, old, fresh) ? std::optional(std::move(action)) : std::nullopt;
      });
    }
  }
  return plays;
}

}  // namespace berth::cost
