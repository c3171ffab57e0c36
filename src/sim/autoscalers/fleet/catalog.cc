#include "sim/autoscalers/fleet/catalog.h"

#include <ranges>

#include "api/resources.h"
#include "base/string_map.h"

namespace berth::scaling {

double size_of(std::string_view resource, double amount) {
  constexpr double bytes_for_a_cpu = 7.5 * (1 << 30);
  constexpr double cpus_for_a_gpu = 30;
  if (resource == api::cpu) {
    return amount / 1000;
  }
  if (resource == api::memory) {
    return amount / bytes_for_a_cpu;
  }
  return resource.ends_with("/gpu") ? amount * cpus_for_a_gpu : 0;
}

double size_of(const api::ResourceList& resources) {
  double size = 0;
  for (const auto& [name, quantity] : resources) {
    size += size_of(name, static_cast<double>(api::to_amount(name, quantity)));
  }
  return size;
}

api::ResourceList capacity_of(const api::Node& node) {
  api::ResourceList capacity = node.allocatable;
  capacity[api::cpu] = std::max(capacity[api::cpu], node.cpu_capacity);
  capacity[api::memory] = std::max(capacity[api::memory], node.memory_capacity);
  return capacity;
}

void Catalog::add(const api::InstanceType& type) {
  api::InstanceType& known = types_[type.meta.name];
  known.merge(type);
  revise(known.meta.labels, [&](api::Labels& labels) {
    labels.fill_from(api::labels_from_name(type.meta.name));
    labels[api::instance_type_label] = type.meta.name;
  });
  if (!known.allocatable.empty()) {
    std::ranges::copy(std::views::keys(*known.meta.labels), std::inserter(listed_keys_, listed_keys_.end()));
  }
  for (const api::Offering& offering : type.offerings) {
    priced_.insert(offering.capacity_type);
  }
  for (const auto& [node, price] : type.node_prices) {
    node_prices_[node] = price;
  }
}

void Catalog::observe(const api::Node& node) {
  const std::string name = api::instance_type_of(*node.meta.labels);
  if (name.empty() || node.allocatable.empty()) {
    return;
  }
  api::InstanceType& type = types_[name];
  if (!type.allocatable.empty() && !type.is_estimated) {
    return;
  }
  api::Labels labels{{std::string(api::instance_type_label), name}};
  for (const auto& [key, value] : *node.meta.labels) {
    if (api::is_type_label(key)) {
      labels[key] = value;
    }
  }
  labels.fill_from(api::labels_from_name(name));
  std::ranges::copy(std::views::keys(labels), std::inserter(seen_keys_, seen_keys_.end()));
  type.merge({.meta = {.name = name, .labels = Shared(std::move(labels))},
              .allocatable = node.allocatable,
              .capacity = capacity_of(node)});
}

bool Catalog::knows_label(const std::string& key) const {
  return (is_listed() ? listed_keys_ : seen_keys_).contains(key);
}

std::optional<double> Catalog::price_of(const api::Labels& node) const {
  const api::InstanceType* type = find_in(types_, api::instance_type_of(node));
  const api::Offering* offering =
      type != nullptr ? type->find_offering(api::capacity_type_of(node), node.value_or(api::zone_label, "")) : nullptr;
  return offering != nullptr ? std::optional(offering->price) : std::nullopt;
}

std::optional<double> Catalog::own_price_of(const std::string& node) const {
  const double* price = find_in(node_prices_, node);
  return price != nullptr ? std::optional(*price) : std::nullopt;
}

double Catalog::guess_cost(const api::ResourceList& allocatable) const {
  if (!price_of_a_cpu_) {
    double prices = 0;
    double sizes = 0;
    for (const api::InstanceType& type : std::views::values(types_)) {
      const auto offering = std::ranges::find(type.offerings, api::on_demand, &api::Offering::capacity_type);
      if (offering != type.offerings.end() && !type.allocatable.empty()) {
        prices += offering->price;
        sizes += size_of(type.allocatable);
      }
    }
    price_of_a_cpu_ = prices > 0 && sizes > 0 ? prices / sizes : 1;
  }
  return *price_of_a_cpu_ * size_of(allocatable);
}

}  // namespace berth::scaling
