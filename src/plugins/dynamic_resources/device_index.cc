#include "plugins/dynamic_resources/device_index.h"

#include <algorithm>
#include <set>

namespace berth::plugins::devices {
namespace {

struct Reachable {
  const api::ResourceSlice* slice;
  std::size_t first_number;
};

void add_pool(std::span<const Reachable> slices, const DeviceStore& table, NodeDevices& stock) {
  const api::ResourceSlice& first = *slices.front().slice;
  Pool pool{.first = &first, .revision = &table.revision(first)};
  std::set<std::string_view> names;
  std::int64_t count = 0;
  for (auto [slice, number] : slices) {
    if (slice->generation != first.generation) {
      break;
    }
    ++count;
    for (const api::Device& device : slice->devices) {
      stock.offers.push_back({.slice = slice, .device = &device, .number = number++});
      if (!names.insert(device.name).second && pool.duplicate.empty()) {
        pool.duplicate = device.name;
      }
    }
  }
  pool.end = stock.offers.size();
  pool.is_incomplete = count != first.slices_in_pool;
  stock.pools.push_back(std::move(pool));
}

NodeDevices stock_of(std::vector<Reachable>& slices, const DeviceStore& table) {
  const auto pool_of = [](const Reachable& one) { return std::tie(one.slice->driver, one.slice->pool); };
  std::ranges::stable_sort(slices, {},
                           [&](const Reachable& one) { return std::pair(pool_of(one), -one.slice->generation); });
  NodeDevices stock;
  for (auto begin = slices.begin(); begin != slices.end();) {
    const auto end =
        std::find_if(begin, slices.end(), [&](const Reachable& one) { return pool_of(one) != pool_of(*begin); });
    add_pool({std::exchange(begin, end), end}, table, stock);
  }
  return stock;
}

}  // namespace

std::optional<bool> Test::passes(const Offer& offer) {
  answers_.resize(std::max(answers_.size(), offer.number + 1));
  Answer& answer = answers_[offer.number];
  if (answer == Answer::unasked) {
    const Result<bool> matches = selector_->matches(offer.slice->driver, *offer.device);
    answer = matches == true ? Answer::yes : Answer::no;
    answer = matches ? answer : Answer::error;
  }
  return answer == Answer::error ? std::nullopt : std::optional(answer == Answer::yes);
}

void DeviceIndex::refresh(const ClusterState& cluster) {
  const DeviceStore& table = devices_of(cluster);
  if (const std::uint64_t now = cluster.nodes().version() + table.version(); std::exchange(version_, now) == now) {
    return;
  }
  device_version_ = table.version();
  std::vector<std::vector<Reachable>> by_node(cluster.nodes().capacity());
  std::size_t number = 0;
  for (const auto& [name, slice] : table.all<api::ResourceSlice>()) {
    const Reachable reachable{.slice = &slice, .first_number = std::exchange(number, number + slice.devices.size())};
    if (slice.node_name.empty()) {
      const NodeSet nodes = slice.on_all_nodes ? cluster.nodes().present() : cluster.matcher().select(slice.node_terms);
      for (const NodeId node : nodes) {
        by_node[index(node)].push_back(reachable);
      }
    } else if (const std::optional<NodeId> node = cluster.nodes().find(slice.node_name)) {
      by_node[index(*node)].push_back(reachable);
    }
  }
  stocks_.resize(by_node.size());
  std::ranges::transform(by_node, stocks_.begin(),
                         [&](std::vector<Reachable>& slices) { return stock_of(slices, table); });
}

std::shared_ptr<Test> DeviceIndex::test_for(const std::string& source) {
  auto [test, hit] = tests_.lookup(source, device_version_);
  test = hit ? test : std::make_shared<Test>(source);
  return test;
}

}  // namespace berth::plugins::devices
