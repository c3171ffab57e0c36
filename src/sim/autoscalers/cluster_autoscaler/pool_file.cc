#include "sim/autoscalers/cluster_autoscaler/pool_file.h"

#include <algorithm>

#include "api/decode/strict_file.h"
#include "api/decode/values.h"
#include "api/resources.h"
#include "sim/autoscalers/cluster_autoscaler/cluster_autoscaler.h"
#include "sim/autoscalers/node_autoscaling.h"
#include "sim/simulated_cluster.h"

namespace berth::cluster_autoscaler {
namespace {

using api::Field;

constexpr std::int32_t largest_pool = 10'000;
constexpr std::size_t most_choices = 20'000;

struct PoolEntry {
  std::string name;
  std::vector<std::string> zones;
  api::Labels labels;
  std::vector<api::Taint> taints;
  api::ResourceList allocatable;
  std::size_t least = 0;
  std::size_t most = 0;
  std::optional<double> price;
  std::int64_t delay = 0;
};

struct PoolFile {
  static constexpr std::string_view kind = "NodePools";

  api::Meta meta;
  std::vector<PoolEntry> pools;
  Settings settings{.is_from_file = true};
  std::int64_t cool_down = 600;
};

std::int64_t decode_seconds(const Field& field, std::int64_t otherwise) {
  const auto duration = api::decode_duration(field);
  return duration ? std::chrono::ceil<std::chrono::seconds>(*duration).count() : otherwise;
}

std::string decode_label_value(const Field& field) {
  if (!api::is_label_value(field.required().text())) {
    field.fail("must be a valid label value");
  }
  return field.string();
}

PoolEntry decode_pool(const Field& field) {
  constexpr std::int64_t usual_delay = 120;
  constexpr std::int32_t usual_most = 1000;
  constexpr std::int64_t usual_pods = 110;
  field.allow({"name", "zones", "labels", "taints", "allocatable", "minNodes", "maxNodes", "pricePerHour",
               "provisioningDelay"});
  PoolEntry pool{.name = decode_label_value(field["name"]),
                 .zones = field["zones"].list(decode_label_value),
                 .labels = api::decode_labels(field["labels"]),
                 .taints = field["taints"].list(api::decode_taint),
                 .allocatable = api::decode_resource_list(field["allocatable"].required()),
                 .least = static_cast<std::size_t>(field["minNodes"].int32(0, largest_pool).value_or(0)),
                 .most = static_cast<std::size_t>(field["maxNodes"].int32(0, largest_pool).value_or(usual_most)),
                 .price = api::decode_number(field["pricePerHour"], 0, 1e9),
                 .delay = decode_seconds(field["provisioningDelay"], usual_delay)};
  if (!pool.allocatable.contains(api::cpu) || !pool.allocatable.contains(api::memory)) {
    field["allocatable"].fail("needs both cpu and memory");
  }
  if (pool.least > pool.most) {
    field["minNodes"].fail(fmt::format("is above maxNodes, which is {}", pool.most));
  }
  pool.allocatable.fill_from({{std::string(api::pods), api::Quantity::from_units(usual_pods)}});
  return pool;
}

PoolFile decode_pools(const Field& root) {
  root.allow({"apiVersion", "kind", "metadata", "pools", "choose", "scaleDown"});
  root["scaleDown"].allow({"utilization", "coolDown"});
  PoolFile all;
  Settings& settings = all.settings;
  settings.expander = root["choose"]
                          .choice<Expander>({{"least-waste", Expander::least_waste}, {"price", Expander::price}})
                          .value_or(settings.expander);
  settings.little_used = api::decode_number(root["scaleDown"]["utilization"], 0, 1).value_or(settings.little_used);
  all.cool_down = decode_seconds(root["scaleDown"]["coolDown"], all.cool_down);
  std::size_t choices = 0;
  std::set<std::string> names;
  for (const Field field : root["pools"].required().items()) {
    PoolEntry pool = decode_pool(field);
    choices += std::max<std::size_t>(1, pool.zones.size());
    if (choices > most_choices) {
      field.fail(fmt::format("there are more than {} pools, counting each once for each of its zones", most_choices));
      break;
    }
    if (!names.insert(pool.name).second) {
      field["name"].fail("another pool has this name");
    } else if (settings.expander == Expander::price && !pool.price) {
      field["pricePerHour"].fail("is needed to choose by price");
    }
    all.pools.push_back(std::move(pool));
  }
  if (all.pools.empty()) {
    root["pools"].fail("is empty");
  }
  return all;
}

bool claims(const PoolEntry& pool, const api::Labels& node) {
  if (const std::string* named = node.find(pool_label)) {
    return *named == pool.name;
  }
  return !pool.labels.empty() && std::ranges::all_of(pool.labels, [&](const api::Labels::Entry& label) {
    const std::string* value = node.find(label.first);
    return value != nullptr && *value == label.second;
  });
}

/// The file has the last word, and the pool's nodes fill in what it does not say.
scaling::NodePool pool_of(const ClusterState& cluster, const scaling::Fleet& fleet, const PoolEntry& entry,
                          std::span<const NodeId> members, std::shared_ptr<const scaling::Sibling> any_node) {
  scaling::Machine machine{.labels = entry.labels,
                           .allocatable = entry.allocatable,
                           .sibling = members.empty() ? std::move(any_node) : scaling::sibling_among(cluster, members),
                           .is_like_sibling = !members.empty()};
  machine.labels[pool_label] = entry.name;
  machine.labels.fill_from(scaling::common_labels(cluster, members));
  const std::vector<api::Pod> static_pods = members.empty() ? std::vector<api::Pod>() : machine.sibling->static_pods;
  const std::vector<std::string> zones =
      entry.zones.empty() ? std::vector{entry.labels.value_or(api::zone_label, "")} : entry.zones;
  return {.name = entry.name,
          .claims = std::bind_front(claims, entry),
          .offers = offers_of(fleet, std::move(machine), zones, entry.price),
          .taints = entry.taints,
          .static_pods = static_pods,
          .least = entry.least,
          .most = entry.most,
          .price = entry.price,
          .delay = entry.delay};
}

std::unique_ptr<scaling::NodeAutoscaler> follow_pool_file(SimulatedCluster& cluster, api::Input& input) {
  const auto found = std::ranges::find_if(
      input.manifests, [](const api::Manifest& one) { return api::get_custom<PoolFile>(one.object) != nullptr; });
  if (found == input.manifests.end()) {
    return nullptr;
  }
  const PoolFile& file = *api::get_custom<PoolFile>(found->object);
  const ClusterState& state = cluster.state();
  std::vector<NodeId> others = scaling::members_of(state.nodes().present());
  const auto any_node = scaling::sibling_among(state, others);
  auto autoscaler = std::make_unique<ClusterAutoscaler>(cluster, file.settings);
  for (const PoolEntry& entry : file.pools) {
    const auto members = std::ranges::stable_partition(
        others, [&](NodeId node) { return !claims(entry, *state.nodes()[node].meta.labels); });
    scaling::NodePool pool = pool_of(state, cluster.autoscaling().fleet(), entry, members, any_node);
    pool.cool_down = file.cool_down;
    autoscaler->add_pool(std::move(pool));
    others.erase(members.begin(), members.end());
  }
  return autoscaler;
}

}  // namespace

Result<api::Object> read_pool_file(const api::Document& document, std::string_view source) {
  return read_strictly(document, source, {.name = PoolFile::kind, .api_version = own_version},
                       [](const Field& root) { return api::Object(decode_pools(root)); });
}

}  // namespace berth::cluster_autoscaler

namespace berth::scaling {

AutoscalerRegistration pool_file_registration() { return {.make = cluster_autoscaler::follow_pool_file}; }

}  // namespace berth::scaling
