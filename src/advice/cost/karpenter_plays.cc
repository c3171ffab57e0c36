// The actions that change a NodePool's requirements.

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "advice/cost/node_claims.h"
#include "base/text.h"

namespace berth::cost {
namespace {

using karpenter::Karpenter;
using karpenter::ManagedPool;

/// A change to a NodePool's requirements, with the JSON patch that makes it.
struct PoolEdit {
  karpenter::NodePool pool;
  nlohmann::ordered_json patch = nlohmann::ordered_json::array();

  void require(api::Requirement rule, std::string_view op) {
    patch.push_back({{"op", "add"},
                     {"path", "/spec/template/spec/requirements/-"},
                     {"value", {{"key", rule.key}, {"operator", op}, {"values", rule.values}}}});
    pool.requirements.push_back({.rule = std::move(rule)});
  }

  /// Requires a requirement with the operator In.
  void allow(std::size_t position, const std::string& value) {
    api::Requirement& rule = pool.requirements[position].rule;
    const std::string path = fmt::format("/spec/template/spec/requirements/{}", position);
    patch.push_back({{"op", "test"}, {"path", path + "/key"}, {"value", rule.key}});
    patch.push_back({{"op", "add"}, {"path", path + "/values/-"}, {"value", value}});
    rule.values.insert(std::ranges::lower_bound(rule.values, value), value);
  }
};

Play play_of(Karpenter& autoscaler, Action action, std::vector<PoolEdit> edits) {
  for (const PoolEdit& edit : edits) {
    action.commands.push_back({.arguments = {"patch", "nodepools.karpenter.sh/" + edit.pool.meta.name, "--type=json",
                                             "-p", edit.patch.dump()}});
  }
  return [&autoscaler, action = std::move(action), edits = std::move(edits)] {
    std::ranges::for_each(edits, [&](const PoolEdit& edit) { autoscaler.update(edit.pool); });
    return autoscaler.replace_drifted() ? std::optional(action) : std::nullopt;
  };
}

/// The label by which a pool's types are grouped, and the one that gives their CPUs, if they have such.
std::pair<std::string, std::string> type_keys(const scaling::Machine& machine) {
  std::pair<std::string, std::string> keys{api::instance_type_label, ""};
  for (const auto& [key, value] : machine.labels) {
    keys.first = api::is_type_label(key) && key.ends_with("instance-family") ? key : keys.first;
    keys.second = api::is_type_label(key) && key.ends_with("-cpu") ? key : keys.second;
  }
  return keys;
}

/// To the families that the cheapest fleet has, and perhaps to their smaller sizes. Spot needs all the types it can
/// get.
Rivals narrowings(const Prospects& prospects, Karpenter& autoscaler, const ManagedPool& pool) {
  const scaling::Fleet& fleet = prospects.cluster.autoscaling().fleet();
  const std::vector<scaling::Offer>& offers = fleet.pools()[pool.position].offers;
  if (offers.empty() || std::ranges::count(offers, api::spot, &scaling::Offer::capacity_type) > 0) {
    return {};
  }
  const auto [key, cpu_key] = type_keys(*offers.front().machine);
  std::set<std::string> families;
  for (const CheapestFleet::Node& node : prospects.cheapest.nodes) {
    const auto offer = std::ranges::find(offers, node.summary.instance_type,
                                         [](const scaling::Offer& one) { return one.machine->instance_type; });
    const std::string* family =
        node.summary.pool == pool.spec.meta.name && offer != offers.end() ? offer->label(key) : nullptr;
    if (family != nullptr) {
      families.insert(*family);
    }
  }
  Rivals plays;
  for (const int most_cpus : families.empty() ? std::vector<int>() : std::vector{0, 32, 16}) {
    PoolEdit edit{.pool = pool.spec};
    edit.require({.key = key, .op = api::Operator::in, .values = {families.begin(), families.end()}}, "In");
    std::string title = fmt::format("Narrow the NodePool {} to {}", pool.spec.meta.name, fmt::join(families, ", "));
    if (most_cpus > 0 && !cpu_key.empty()) {
      edit.require({.key = cpu_key, .op = api::Operator::less_than, .values = {std::to_string(most_cpus + 1)}}, "Lt");
      title += fmt::format(", with up to {} CPUs", most_cpus);
    }
    if (most_cpus == 0 || !cpu_key.empty()) {
      plays.push_back(play_of(autoscaler,
                              {.kind = "narrow",
                               .title = std::move(title),
                               .notes = {"Karpenter then replaces the nodes of other types, and has fewer to fall back "
                                         "on when the cloud runs short."}},
                              {std::move(edit)}));
    }
  }
  return plays;
}

/// Whether the type is for the same sort of work: not burstable, not old, and with the devices that the pool has.
bool is_comparable(const api::InstanceType& type, const scaling::Machine& own) {
  const auto label = [](const api::Labels& labels, std::string_view name) {
    return labels.value_or(fmt::format("{}{}", api::aws_type_prefix, name), "");
  };
  const std::string category = label(*type.meta.labels, "category");
  const bool is_usual =
      category == "c" || category == "m" || category == "r" || category == label(own.labels, "category");
  const auto has_gpus = [](const api::ResourceList& list) {
    return list.value_or("nvidia.com/gpu", {}) > api::Quantity();
  };
  return is_usual && parse_integer(label(*type.meta.labels, "generation")).value_or(3) > 2 &&
         has_gpus(type.allocatable) == has_gpus(own.allocatable);
}

/// The values of one label that would bring the types which give most for their price.
std::vector<std::string> best_values(const scaling::Catalog& catalog, const karpenter::NodePool& pool,
                                     const scaling::Machine& own, const api::Requirement& rule) {
  constexpr std::size_t most = 6;
  std::map<std::string, double> by_value;
  for (const auto& [name, type] : catalog.types()) {
    const api::Labels& labels = *type.meta.labels;
    const auto is_met = [&](const karpenter::Requirement& other) {
      return &other.rule == &rule || !labels.contains(other.rule.key) || other.rule.matches(labels);
    };
    const auto offering = std::ranges::find(type.offerings, api::on_demand, &api::Offering::capacity_type);
    if (const std::string* value = labels.find(rule.key);
        value != nullptr && !rule.accepts(value) && offering != type.offerings.end() &&
        labels.value_or(api::arch_label, "amd64") == own.labels.value_or(api::arch_label, "") &&
        is_comparable(type, own) && std::ranges::all_of(pool.requirements, is_met)) {
      by_value[*value] =
          std::max(by_value[*value], scaling::size_of(type.allocatable) / std::max(1e-9, offering->price));
    }
  }
  std::vector<std::string> values;
  std::ranges::transform(by_value, std::back_inserter(values), [](const auto& entry) { return entry.first; });
  std::ranges::stable_sort(values, std::greater{}, [&](const std::string& value) { return by_value[value]; });
  values.resize(std::min(values.size(), most));
  return values;
}

Rivals widenings(const scaling::Fleet& fleet, Karpenter& autoscaler, const ManagedPool& pool) {
  const std::vector<scaling::Offer>& offers = fleet.pools()[pool.position].offers;
  Rivals plays;
  for (std::size_t position = 0; position < pool.spec.requirements.size() && !offers.empty(); ++position) {
    const api::Requirement& rule = pool.spec.requirements[position].rule;
    if (rule.op != api::Operator::in || rule.key == api::arch_label ||
        (!api::is_type_label(rule.key) && rule.key != api::instance_type_label)) {
      continue;
    }
    const std::vector<std::string> values = best_values(fleet.catalog(), pool.spec, *offers.front().machine, rule);
    PoolEdit edit{.pool = pool.spec};
    std::ranges::for_each(values, [&](const std::string& value) { edit.allow(position, value); });
    if (!values.empty()) {
      plays.push_back(play_of(autoscaler,
                              {.kind = "widen",
                               .title = fmt::format("Widen the NodePool {} to {} {}", pool.spec.meta.name,
                                                    rule.key.substr(rule.key.find('/') + 1), fmt::join(values, ", "))},
                              {std::move(edit)}));
    }
  }
  return plays;
}

/// Lets every pool that has a list of values for this label have one more.
Rivals allowing(Karpenter& autoscaler, std::string_view key, const std::string& value, Action action) {
  std::vector<PoolEdit> edits;
  for (const ManagedPool& pool : autoscaler.pools()) {
    PoolEdit edit{.pool = pool.spec};
    for (std::size_t position = 0; position < pool.spec.requirements.size() && !pool.spec.replicas; ++position) {
      const api::Requirement& rule = pool.spec.requirements[position].rule;
      if (rule.key == key && rule.op == api::Operator::in && !rule.accepts(&value)) {
        edit.allow(position, value);
      }
    }
    if (!edit.patch.empty()) {
      edits.push_back(std::move(edit));
    }
  }
  return edits.empty() ? Rivals() : Rivals{play_of(autoscaler, std::move(action), std::move(edits))};
}

}  // namespace

void add_karpenter_plays(const Prospects& prospects, std::vector<Rivals>& plays) {
  SimulatedCluster& cluster = prospects.cluster;
  Karpenter* autoscaler = Karpenter::of(cluster);
  if (autoscaler == nullptr || !cluster.autoscaling().adds_nodes()) {
    return;
  }
  const scaling::Fleet& fleet = cluster.autoscaling().fleet();
  plays.push_back(replacement_plays(cluster, *autoscaler));
  if (!fleet.catalog().is_listed() || !fleet.has_prices()) {
    return;
  }
  for (const ManagedPool& pool : autoscaler->pools()) {
    if (fleet.pools()[pool.position].stopped.empty() && !fleet.members(pool.position).empty()) {
      plays.push_back(narrowings(prospects, *autoscaler, pool));
      plays.push_back(widenings(fleet, *autoscaler, pool));
    }
  }
  plays.push_back(allowing(*autoscaler, api::arch_label, "arm64",
                           {.kind = "arm64",
                            .title = "Allow arm64 nodes",
                            .notes = {"Every image must be built for arm64, DaemonSets' too, or its pod must select "
                                      "amd64. berth cannot tell which are."}}));
  if (fleet.catalog().has_prices_for(api::spot)) {
    plays.push_back(allowing(
        *autoscaler, api::capacity_type_label, std::string(api::spot),
        {.kind = "spot",
         .title = "Allow spot nodes",
         .notes = {
             "The cloud takes a spot node back at short notice. Pods that cannot bear that must select on-demand."}}));
  }
}

}  // namespace berth::cost
