#include "sim/autoscalers/node_pools.h"

#include <algorithm>

#include "api/decode/strict_file.h"
#include "api/decode/values.h"
#include "api/resources.h"

namespace berth::sizing {
namespace {

using api::Field;

constexpr std::int32_t largest_pool = 10'000;
constexpr std::size_t most_choices = 1000;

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

NodePool decode_pool(const Field& field) {
  constexpr std::int64_t usual_delay = 120;
  constexpr std::int32_t usual_most = 1000;
  constexpr std::int64_t usual_pods = 110;
  field.allow({"name", "zones", "labels", "taints", "allocatable", "minNodes", "maxNodes", "pricePerHour",
               "provisioningDelay"});
  NodePool pool{.name = decode_label_value(field["name"]),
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
  pool.zones.resize(std::max<std::size_t>(1, pool.zones.size()));
  return pool;
}

NodePools decode_pools(const Field& root) {
  root.allow({"apiVersion", "kind", "metadata", "pools", "choose", "scaleDown"});
  root["scaleDown"].allow({"utilization", "coolDown"});
  NodePools all;
  all.chooses_by_price = root["choose"].choice<bool>({{"least-waste", false}, {"price", true}}).value_or(false);
  all.little_used = api::decode_number(root["scaleDown"]["utilization"], 0, 1).value_or(all.little_used);
  all.cool_down = decode_seconds(root["scaleDown"]["coolDown"], all.cool_down);
  std::size_t choices = 0;
  for (const Field field : root["pools"].required().items()) {
    NodePool pool = decode_pool(field);
    choices += pool.zones.size();
    if (choices > most_choices) {
      field.fail(fmt::format("there are more than {} pools, counting each once for each of its zones", most_choices));
      break;
    }
    if (std::ranges::count(all.pools, pool.name, &NodePool::name) > 0) {
      field["name"].fail("another pool has this name");
    } else if (all.chooses_by_price && !pool.price) {
      field["pricePerHour"].fail("is needed to choose by price");
    }
    all.pools.push_back(std::move(pool));
  }
  if (all.pools.empty()) {
    root["pools"].fail("is empty");
  }
  return all;
}

}  // namespace

bool NodePool::claims(const api::Node& node) const {
  if (const std::string* named = node.meta.labels->find(pool_label)) {
    return *named == name;
  }
  return !labels.empty() && std::ranges::all_of(labels, [&](const api::Labels::Entry& label) {
    const std::string* value = node.meta.labels->find(label.first);
    return value != nullptr && *value == label.second;
  });
}

bool NodePools::has_prices() const {
  return std::ranges::any_of(pools, [](const NodePool& pool) { return pool.price.has_value(); });
}

Result<NodePools> read_node_pools(const api::Document& document, std::string_view source) {
  return read_strictly(document, source, {.name = "NodePools", .api_version = own_version}, decode_pools);
}

}  // namespace berth::sizing
