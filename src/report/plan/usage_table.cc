#include "report/plan/usage_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

namespace berth::report {
namespace {

constexpr std::size_t most_usage_rows = 24;
constexpr std::size_t most_resources = 5;

struct Use {
  Wide requested = 0;
  Wide allocatable = 0;

  [[nodiscard]] std::int64_t percent() const { return allocatable == 0 ? 0 : saturate(requested * 100 / allocatable); }
};

Use use_of(const ClusterState& cluster, ResourceId id, std::span<const NodeId> nodes) {
  Use use;
  for (const NodeId node : nodes) {
    use.requested += cluster.resources()[id].requested[index(node)];
    use.allocatable += cluster.resources()[id].allocatable[index(node)];
  }
  return use;
}

Cell gauge(Use use) {
  if (use.allocatable == 0) {
    return {.text = "-", .tone = Tone::faint};
  }
  constexpr std::int64_t width = 10;
  constexpr std::int64_t nearly_full = 90;
  const auto filled = static_cast<std::size_t>(((std::min<std::int64_t>(use.percent(), 100) * width) + 50) / 100);
  return {.text = fmt::format("{:.<{}} {:>3}%", std::string(filled, '#'), width, use.percent()),
          .tone = use.percent() >= nearly_full ? Tone::warning : Tone::plain};
}

void write_fullness(const Page& page, const ClusterState& cluster, const std::vector<ResourceId>& resources) {
  constexpr std::array<std::int64_t, 5> floors{0, 25, 50, 75, 90};
  Table table;
  table.header({"NODES BY USE", "0-24%", "25-49%", "50-74%", "75-89%", "90% UP"});
  for (const ResourceId id : resources) {
    std::array<std::size_t, floors.size()> counts{};
    for (const NodeId node : cluster.nodes().present()) {
      if (const Use use = use_of(cluster, id, std::array{node}); use.allocatable > 0) {
        ++counts.at(static_cast<std::size_t>(std::ranges::upper_bound(floors, use.percent()) - floors.begin() - 1));
      }
    }
    std::vector<Cell> cells{{.text = cluster.resources().name(id)}};
    for (const std::size_t count : counts) {
      cells.push_back({.text = std::to_string(count)});
    }
    table.row(std::move(cells));
  }
  page.line("");
  table.print(page);
}

}  // namespace

std::vector<ResourceId> resources_in_use(const ClusterState& cluster) {
  const ResourceTable& table = cluster.resources();
  std::vector<ResourceId> used{resource::cpu, resource::memory};
  for (std::size_t position = 0; position < table.size() && used.size() < most_resources; ++position) {
    const auto id = static_cast<ResourceId>(position);
    if (resource::is_scalar(id) && std::ranges::any_of(table[id].requested, [](Wide amount) { return amount > 0; })) {
      used.push_back(id);
    }
  }
  return used;
}

std::string zone_of(const ClusterState& cluster, NodeId node) {
  const std::string* zone = cluster.nodes()[node].meta.labels->find(api::zone_label);
  return zone != nullptr ? *zone : "-";
}

void write_usage(const Page& page, const ClusterState& cluster, std::span<const std::size_t> arrivals) {
  const bool by_node = page.complete || cluster.nodes().size() <= most_usage_rows;
  std::map<std::string, std::vector<NodeId>> groups;
  for (const NodeId node : cluster.nodes().present()) {
    groups[by_node ? cluster.nodes().name(node) : zone_of(cluster, node)].push_back(node);
  }
  const std::vector<ResourceId> resources = resources_in_use(cluster);
  std::vector<std::string> titles{by_node ? "NODE" : "ZONE", by_node ? "ZONE" : "NODES", "PODS"};
  for (const ResourceId id : resources) {
    titles.push_back(cluster.resources().name(id));
  }
  Table table;
  table.header(titles);
  const std::size_t shown = page.shown(groups.size(), most_usage_rows);
  for (const auto& [name, nodes] :
       std::ranges::subrange(groups.begin(), std::next(groups.begin(), static_cast<std::ptrdiff_t>(shown)))) {
    std::size_t added = 0;
    for (const NodeId node : nodes) {
      added += arrivals[index(node)];
    }
    std::vector<Cell> cells{{.text = name},
                            {.text = by_node ? zone_of(cluster, nodes.front()) : std::to_string(nodes.size())},
                            {.text = fmt::format("{}{}", use_of(cluster, resource::pods, nodes).requested,
                                                 added > 0 ? fmt::format(" ({} new)", added) : "")}};
    for (const ResourceId id : resources) {
      cells.push_back(gauge(use_of(cluster, id, nodes)));
    }
    table.row(std::move(cells));
  }
  table.print(page);
  page.left_out(groups.size() - shown, "zone");
  if (cluster.nodes().size() > most_usage_rows) {
    write_fullness(page, cluster, resources);
  }
}

}  // namespace berth::report
