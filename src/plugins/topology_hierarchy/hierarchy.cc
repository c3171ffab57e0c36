#include "plugins/topology_hierarchy/hierarchy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace berth::plugins {
namespace {

std::vector<std::string_view> path_of(const api::Node& node, const std::vector<std::string>& keys) {
  std::vector<std::string_view> path;
  for (const std::string& key : keys) {
    const std::string* value = node.meta.labels->find(key);
    if (value == nullptr || value->empty()) {
      break;
    }
    path.emplace_back(*value);
  }
  return path;
}

}  // namespace

Hierarchy::Hierarchy(std::vector<std::string> keys, bool needs_full_path)
    : keys_(std::move(keys)), needs_full_path_(needs_full_path) {
  std::vector<std::string> above;
  for (const std::string& key : keys_) {
    above.push_back(key);
    // A label's value can hold a dot, but no slash.
    levels_.emplace_back([above](const api::Node& node) {
      const std::vector<std::string_view> path = path_of(node, above);
      return path.size() == above.size() ? std::optional(fmt::to_string(fmt::join(path, "/"))) : std::nullopt;
    });
  }
}

const NodeSet& Hierarchy::with_gaps(const NodeTable& nodes) {
  if (std::exchange(version_, nodes.version()) == nodes.version()) {
    return with_gaps_;
  }
  with_gaps_.reset(nodes.capacity());
  for (std::size_t depth = 0; depth < keys_.size(); ++depth) {
    const NodeSet& expected = needs_full_path_ ? nodes.present() : nodes.topology(keys_[depth]).labelled();
    with_gaps_ |= expected - level(nodes, depth).labelled();
  }
  return with_gaps_;
}

NodeSet Hierarchy::under(const NodeTable& nodes, std::string_view prefix) {
  const auto is_written_as = [](char stored, char written) {
    return stored == written || (stored == '/' && written == '.');
  };
  NodeSet found(nodes.capacity());
  for (std::size_t depth = 0; depth < keys_.size(); ++depth) {
    const Topology& topology = level(nodes, depth);
    for (std::size_t position = 0; position < topology.domain_count(); ++position) {
      if (const auto domain = static_cast<Domain>(position);
          std::ranges::equal(topology.value(domain), prefix, is_written_as)) {
        found |= topology.nodes_in(domain);
      }
    }
  }
  return found;
}

std::string_view Hierarchy::first_missing(const api::Node& node) const {
  const std::size_t length = path_of(node, keys_).size();
  return length < keys_.size() ? keys_[length] : std::string_view();
}

std::string Hierarchy::describe(const api::Node& node) const {
  const std::vector<std::string_view> path = path_of(node, keys_);
  return path.empty() ? "has no label " + keys_.front() : fmt::format("is in {}", fmt::join(path, "."));
}

}  // namespace berth::plugins
