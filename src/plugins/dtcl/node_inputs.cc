#include "plugins/dtcl/node_inputs.h"

namespace berth::dtcl {

NodeInputs::NodeInputs(const std::array<std::string, 3>& keys) {
  const auto value_at = [keys](const api::Node& node, std::size_t level) {
    constexpr std::array<std::string_view, 3> words{"region", "zone", "rack"};
    const std::string* value = node.meta.labels->find(words[level]);
    value = value != nullptr ? value : node.meta.labels->find(keys[level]);
    return value != nullptr ? std::optional(*value) : std::nullopt;
  };
  for (std::size_t level = 0; level < keys.size(); ++level) {
    values_.emplace_back([value_at, level](const api::Node& node) { return value_at(node, level); });
    domains_.emplace_back([value_at, level](const api::Node& node) {
      std::optional<std::string> path = value_at(node, level);
      for (std::size_t above = 0; path && above < level; ++above) {
        *path += "/" + value_at(node, above).value_or("");
      }
      return path;
    });
  }
  domains_.emplace_back([](const api::Node& node) { return node.meta.name; });
  domains_.emplace_back([](const api::Node& /*node*/) { return ""; });
}

const Topology& NodeInputs::values(const NodeTable& nodes, const Place& place) {
  return place.kind == Place::Kind::label ? nodes.topology(place.name) : values_.at(index(place.kind) - 1).of(nodes);
}

const Topology& NodeInputs::domains(const NodeTable& nodes, const Place& place) {
  return place.kind == Place::Kind::label ? nodes.topology(place.name) : domains_.at(index(place.kind) - 1).of(nodes);
}

std::span<const double> NodeInputs::amounts(const ClusterState& cluster, const Step& step) {
  const ResourceTable& table = cluster.resources();
  const std::optional<ResourceId> id = table.find(step.texts.front());
  if (!id) {
    zeros_.resize(cluster.nodes().capacity());
    return zeros_;
  }
  Amounts& amounts = amounts_[{step.kind, *id}];
  const std::vector<std::int64_t>& source = step.kind == Step::Kind::free ? table[*id].free : table[*id].allocatable;
  amounts.column.resize(source.size());
  kernels::for_each_slot(table.catch_up(amounts.seen), [&amounts, &source, resource = *id](std::size_t slot) {
    amounts.column[slot] = in_units(resource, static_cast<double>(source[slot]));
  });
  return amounts.column;
}

}  // namespace berth::dtcl
