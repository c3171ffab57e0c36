#include "report/capacity_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "report/explain/explain_report.h"
#include "report/footer.h"
#include "report/plan/usage_table.h"
#include "report/sizing_report.h"

namespace berth::report {
namespace {

/// The nodes that take a copy, those that take most first.
std::vector<NodeId> hosts_of(const Capacity& capacity, const ClusterState& cluster) {
  std::vector<NodeId> hosts;
  for (const NodeId node : cluster.nodes().present()) {
    if (capacity.by_node[index(node)] > 0) {
      hosts.push_back(node);
    }
  }
  std::ranges::stable_sort(hosts, std::greater{}, [&](NodeId node) { return capacity.by_node[index(node)]; });
  return hosts;
}

std::map<std::string, std::size_t> by_zone(const Capacity& capacity, const ClusterState& cluster) {
  std::map<std::string, std::size_t> counts;
  for (const NodeId node : hosts_of(capacity, cluster)) {
    counts[zone_of(cluster, node)] += capacity.by_node[index(node)];
  }
  for (const scaling::NodeSummary& node : capacity.new_nodes) {
    counts[node.zone.empty() ? "-" : node.zone] += node.pods;
  }
  counts.erase("-");
  return counts;
}

std::size_t on_new_nodes(const Capacity& capacity) {
  std::size_t count = 0;
  std::ranges::for_each(capacity.new_nodes, [&](const scaling::NodeSummary& node) { count += node.pods; });
  return count;
}

}  // namespace

void write_table(const Page& page, const Capacity& capacity, const ClusterState& cluster) {
  constexpr std::size_t most_rows = 10;
  page.line(fmt::format("{}{} more of {} {}.", capacity.is_cut_short ? "At least " : "", capacity.fits,
                        capacity.subject, capacity.fits == 1 ? "fits" : "fit"),
            capacity.fits > 0 ? Tone::good : Tone::bad);
  if (const std::size_t later = on_new_nodes(capacity); later > 0) {
    page.line(fmt::format("{} on the nodes that there are, and {} on {}.", capacity.fits - later, later,
                          counted(capacity.new_nodes.size(), "new node")));
  }
  std::vector<std::vector<Cell>> rows;
  for (const auto& [zone, count] : by_zone(capacity, cluster)) {
    rows.push_back({{.text = zone}, {.text = std::to_string(count)}});
  }
  write_rows(page, {"ZONE", "FITS"}, std::exchange(rows, {}), most_rows, "zone");
  for (const NodeId node : hosts_of(capacity, cluster)) {
    rows.push_back({{.text = cluster.nodes().name(node)}, {.text = std::to_string(capacity.by_node[index(node)])}});
  }
  write_rows(page, {"NODE", "FITS"}, std::move(rows), most_rows, "node");
  if (!capacity.is_cut_short) {
    page.line("");
    page.line(fmt::format("What runs out first: {}", predicate_of(capacity.limit)), Tone::strong);
    if (capacity.causes.empty() && capacity.message != capacity.limit) {
      page.line("  " + capacity.message);
    }
    write_causes(page, capacity.causes, cluster);
    write_pool_refusals(page, capacity.unprovided);
  }
}

void write_json(const Page& page, const Capacity& capacity, const ClusterState& cluster) {
  Json report{{"subject", capacity.subject},
              {"fits", capacity.fits},
              {"atLeast", capacity.is_cut_short},
              {"zones", by_zone(capacity, cluster)}};
  if (!capacity.is_cut_short) {
    report.update({{"limitedBy", capacity.limit},
                   {"message", capacity.message},
                   {"reasons", describe(capacity.causes, cluster)}});
  }
  if (!capacity.new_nodes.empty() || !capacity.unprovided.empty()) {
    report.update({{"newNodes", capacity.new_nodes.size()},
                   {"onNewNodes", on_new_nodes(capacity)},
                   {"unprovided", describe(capacity.unprovided)}});
  }
  Json& nodes = report["nodes"] = Json::array();
  for (const NodeId node : hosts_of(capacity, cluster)) {
    nodes.push_back({{"name", cluster.nodes().name(node)}, {"fits", capacity.by_node[index(node)]}});
  }
  print(page, report);
}

}  // namespace berth::report
