#include <nlohmann/json.hpp>

#include "base/text.h"
#include "report/sizing_report.h"

namespace berth::report {
namespace {

using sizing::Sizing;

constexpr std::size_t most_pool_rows = 12;

std::string or_dash(const std::string& text) { return text.empty() ? "-" : text; }

Json describe(const std::vector<Sizing::Node>& nodes) {
  Json all = Json::array();
  for (const Sizing::Node& node : nodes) {
    all.push_back({{"name", node.name}, {"pool", node.pool}, {"zone", node.zone}, {"pods", node.pods}});
    if (!node.obstacle.empty()) {
      all.back()["obstacle"] = node.obstacle;
    }
  }
  return all;
}

}  // namespace

void write_table(const Page& page, const std::vector<sizing::NoScaleUp>& unprovided) {
  std::vector<std::vector<Cell>> rows;
  rows.reserve(unprovided.size());
  for (const sizing::NoScaleUp& one : unprovided) {
    rows.push_back({{.text = one.pod}, {.text = one.pool}, {.text = one.reason}});
  }
  write_rows(page, {"STILL PENDING", "POOL", "WHY NOT"}, std::move(rows), most_pool_rows, "row");
}

Json describe(const std::vector<sizing::NoScaleUp>& unprovided) {
  Json all = Json::array();
  for (const sizing::NoScaleUp& one : unprovided) {
    all.push_back({{"pod", one.pod}, {"pool", one.pool}, {"reason", one.reason}});
  }
  return all;
}

void write_table(const Page& page, const Sizing& sizing) {
  const auto priced = [&](std::string_view verb, double price) {
    return sizing.has_prices ? fmt::format(", which {} {:.2f} an hour", verb, price) : "";
  };
  page.line("");
  page.line(sizing.added.empty()
                ? "The pools have no node to add."
                : fmt::format("Add {}{}.", counted(sizing.added.size(), "node"), priced("costs", sizing.price_added)),
            Tone::strong);
  std::map<std::pair<std::string, std::string>, std::pair<std::size_t, std::size_t>> groups;
  for (const Sizing::Node& node : sizing.added) {
    auto& [nodes, pods] = groups[{node.pool, node.zone}];
    ++nodes;
    pods += node.pods;
  }
  std::vector<std::vector<Cell>> rows;
  rows.reserve(groups.size());
  for (const auto& [where, counts] : groups) {
    rows.push_back({{.text = where.first},
                    {.text = or_dash(where.second)},
                    {.text = std::to_string(counts.first)},
                    {.text = std::to_string(counts.second)}});
  }
  write_rows(page, {"POOL", "ZONE", "NODES", "FOR PODS"}, std::exchange(rows, {}), most_pool_rows, "row");
  write_table(page, sizing.unprovided);

  page.line("");
  page.line(sizing.removable.empty() ? "No node of the pools could go."
                                     : fmt::format("{} could go{}.", counted(sizing.removable.size(), "node"),
                                                   priced("saves", sizing.price_removable)),
            Tone::strong);
  if (sizing.unpooled > 0) {
    page.line(fmt::format("{} in no pool, for want of a pool's labels or of {}.", counted(sizing.unpooled, "node"),
                          sizing::pool_label),
              Tone::faint);
  }
  for (const Sizing::Node& node : sizing.removable) {
    rows.push_back(
        {{.text = node.name}, {.text = node.pool}, {.text = or_dash(node.zone)}, {.text = std::to_string(node.pods)}});
  }
  write_rows(page, {"NODE", "POOL", "ZONE", "PODS TO MOVE"}, std::exchange(rows, {}), most_pool_rows, "node");
  for (const Sizing::Node& node : sizing.kept) {
    rows.push_back({{.text = node.name}, {.text = node.obstacle, .tone = Tone::faint}});
  }
  write_rows(page, {"LITTLE USED", "KEPT BY"}, std::move(rows), most_pool_rows, "node");
}

Json describe(const Sizing& sizing) {
  Json json{{"add", describe(sizing.added)},
            {"remove", describe(sizing.removable)},
            {"keep", describe(sizing.kept)},
            {"unprovided", report::describe(sizing.unprovided)},
            {"nodesInNoPool", sizing.unpooled}};
  if (sizing.has_prices) {
    json["pricePerHour"] = {
        {"before", sizing.price_before}, {"added", sizing.price_added}, {"removed", sizing.price_removable}};
  }
  return json;
}

}  // namespace berth::report
