#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "advice/cost/bill.h"
#include "base/text.h"
#include "report/sizing_report.h"

namespace berth::report {
namespace {

using scaling::NewNode;
using scaling::NodeSummary;
using scaling::NoScaleUp;
using sizing::Sizing;

constexpr std::size_t most_pool_rows = 12;

std::string or_dash(const std::string& text) { return text.empty() ? "-" : text; }

std::string money(const Sizing& sizing, double amount) { return report::money(amount, !sizing.is_asked_for); }

void write_added(const Page& page, const Sizing& sizing) {
  const bool is_priced = sizing.has_prices && std::ranges::all_of(sizing.added, [](const NewNode& one) {
                           return one.node.price.has_value();
                         });
  page.line("");
  page.line(
      sizing.added.empty()
          ? "The pools have no node to add."
          : fmt::format("Add {}{}.", counted(sizing.added.size(), "node"),
                        is_priced ? fmt::format(", which costs {} an hour", money(sizing, sizing.price_added)) : ""),
      Tone::strong);
  const bool has_types =
      std::ranges::any_of(sizing.added, [](const NewNode& one) { return !one.node.instance_type.empty(); });
  std::map<std::vector<std::string>, std::pair<std::size_t, std::size_t>> groups;
  for (const NewNode& added : sizing.added) {
    std::vector<std::string> where{added.node.pool, or_dash(added.node.zone)};
    if (has_types) {
      where.push_back(or_dash(added.node.instance_type) + (added.node.capacity_type == api::spot ? " (spot)" : ""));
    }
    auto& [nodes, pods] = groups[where];
    ++nodes;
    pods += added.node.pods;
  }
  std::vector<std::vector<Cell>> rows;
  rows.reserve(groups.size());
  for (const auto& [where, counts] : groups) {
    std::ranges::transform(where, std::back_inserter(rows.emplace_back()),
                           [](const std::string& text) { return Cell{.text = text}; });
    rows.back().insert(rows.back().end(),
                       {{.text = std::to_string(counts.first)}, {.text = std::to_string(counts.second)}});
  }
  std::vector<std::string> titles{"POOL", "ZONE", "TYPE", "NODES", "FOR PODS"};
  if (!has_types) {
    std::erase(titles, "TYPE");
  }
  write_rows(page, titles, std::move(rows), most_pool_rows, "row");
}

void write_removable(const Page& page, const Sizing& sizing) {
  const bool is_priced = sizing.has_prices && std::ranges::all_of(sizing.removable, [](const NodeSummary& one) {
                           return one.price.has_value();
                         });
  page.line("");
  page.line(sizing.removable.empty()
                ? "No node of the pools could be removed."
                : fmt::format(
                      "{} could be removed{}.", counted(sizing.removable.size(), "node"),
                      is_priced ? fmt::format(", which saves {} an hour", money(sizing, sizing.price_removable)) : ""),
            Tone::strong);
  if (!sizing.is_asked_for && !page.complete) {
    page.line("berth cost has more ways to save, and berth explain node/NAME tells why a node stays.", Tone::faint);
    return;
  }
  if (sizing.unpooled > 0) {
    page.line(
        fmt::format("{} no pool.", counted(sizing.unpooled, "node") + (sizing.unpooled == 1 ? " matches" : " match")),
        Tone::faint);
  }
  std::vector<std::vector<Cell>> rows;
  rows.reserve(sizing.removable.size());
  for (const NodeSummary& node : sizing.removable) {
    rows.push_back(
        {{.text = node.name}, {.text = node.pool}, {.text = or_dash(node.zone)}, {.text = std::to_string(node.pods)}});
  }
  write_rows(page, {"NODE", "POOL", "ZONE", "PODS TO MOVE"}, std::exchange(rows, {}), most_pool_rows, "node");
  for (const Sizing::Kept& kept : sizing.kept) {
    rows.push_back({{.text = kept.node.name}, {.text = kept.obstacle, .tone = Tone::faint}});
  }
  write_rows(page, {"LITTLE USED", "KEPT BY"}, std::move(rows), most_pool_rows, "node");
}

void write_bill_change(const Page& page, const Sizing& sizing) {
  const double change = sizing.price_after - sizing.price_before;
  page.line("");
  if (const bool is_unknown = sizing.price_after == 0 || !sizing.added.empty();
      is_unknown && std::abs(change) < 1e-9 && !sizing.unpriced.empty()) {
    page.line(fmt::format("The bill is not known, because there is no price for {}: {}.",
                          counted(sizing.unpriced.size(), "node"), page.abridged(sizing.unpriced, 3)),
              Tone::warning);
    return;
  }
  page.line(bill_change(sizing.price_before, sizing.price_after, !sizing.is_asked_for), Tone::strong);
  if (!sizing.unpriced.empty()) {
    page.line(fmt::format("That leaves out {} with no price: {}.", counted(sizing.unpriced.size(), "node"),
                          page.abridged(sizing.unpriced, 3)),
              Tone::warning);
  }
}

}  // namespace

std::string dollars(double amount) {
  constexpr double round_from = 100;
  std::string digits = fmt::format("{:.{}f}", std::abs(amount), std::abs(amount) < round_from ? 2 : 0);
  for (std::size_t end = std::min(digits.size(), digits.find('.')); end > 3;) {
    digits.insert(end -= 3, ",");
  }
  return (amount < 0 ? "-$" : "$") + digits;
}

std::string money(double amount, bool is_in_dollars) {
  return is_in_dollars ? dollars(amount) : fmt::format("{:.2f}", amount);
}

std::string bill_change(double before, double after, bool is_in_dollars) {
  const auto monthly = [&](double hourly) { return money(hourly * cost::hours_in_a_month, is_in_dollars); };
  return std::abs(after - before) < 1e-9
             ? fmt::format("The bill stays at {} a month.", monthly(before))
             : fmt::format("The bill {} by {} a month, from {} to {}.", after > before ? "rises" : "falls",
                           monthly(std::abs(after - before)), monthly(before), monthly(after));
}

Json describe_bill_change(double before, double after) {
  const auto monthly = [](double hourly) { return std::round(hourly * cost::hours_in_a_month * 100) / 100; };
  return {{"perMonthBefore", monthly(before)},
          {"perMonthAfter", monthly(after)},
          {"perMonthAdded", monthly(after - before)}};
}

std::string kind_of(const NodeSummary& node) {
  return fmt::format("{}{}{}", node.instance_type.empty() ? "a node" : node.instance_type,
                     node.capacity_type == api::spot ? " (spot)" : "",
                     node.zone.empty() ? "" : " in zone " + node.zone);
}

std::string launch_sentence(const NewNode& node) {
  const scaling::Launch& launch = node.launch;
  const std::string price = node.node.price && !node.node.instance_type.empty()
                                ? fmt::format(", at {} a month", dollars(*node.node.price * cost::hours_in_a_month))
                                : "";
  if (launch.type_count > 1) {
    return fmt::format("{} will launch one of these types in the pool {}: {}. Most likely it is {}{}.", node.autoscaler,
                       node.node.pool, list_of(launch.types, launch.type_count), kind_of(node.node), price);
  }
  return fmt::format("{} {} {} in the pool {}{}.", node.autoscaler,
                     launch.cause == scaling::Launch::Cause::under_way ? "has launched" : "will launch",
                     kind_of(node.node), node.node.pool, price);
}

Json describe(const NodeSummary& node) {
  return {{"name", node.name},
          {"pool", node.pool},
          {"zone", node.zone},
          {"instanceType", node.instance_type.empty() ? Json() : Json(node.instance_type)},
          {"capacityType", node.capacity_type},
          {"pricePerHour", node.price ? Json(*node.price) : Json()},
          {"pods", node.pods}};
}

Json describe(const NewNode& node) {
  static constexpr std::array causes{"pods", "poolSize", "underWay"};
  Json json = describe(node.node);
  json.update({{"cause", causes.at(std::to_underlying(node.launch.cause))},
               {"round", node.launch.round},
               {"launchedFor", node.launch.pods},
               {"message", launch_sentence(node)}});
  if (node.launch.type_count > 0) {
    json.update({{"cheapestTypes", node.launch.types}, {"typeCount", node.launch.type_count}});
  }
  return json;
}

Json describe_new_nodes(const SimulatedCluster& cluster) {
  Json all = Json::array();
  for (const NodeId node : cluster.autoscaling().fleet().launched()) {
    all.push_back(describe(cluster.autoscaling().new_node(node).value()));
  }
  return all;
}

void write_waits(const Page& page, const SimulatedCluster& cluster) {
  const ClusterState& state = cluster.state();
  const std::vector<NodeId> nodes = cluster.autoscaling().fleet().launched();
  const std::size_t shown = page.shown(nodes.size(), most_pool_rows / 2);
  for (const NodeId node : std::span(nodes).first(shown)) {
    std::vector<std::string> pods;
    for (const PodInfo& one : state.pod_infos(node)) {
      if (!one.shape->owner->ties_to_node()) {
        pods.push_back(state.pod(one.pod).object.meta.key());
      }
    }
    page.line("");
    page.line(pods.empty() ? "A node is on its way."
                           : fmt::format("{} for a new node: {}.",
                                         pods.size() == 1 ? "1 pod waits" : counted(pods.size(), "pod") + " wait",
                                         page.abridged(pods, 2)),
              Tone::good);
    page.line(launch_sentence(cluster.autoscaling().new_node(node).value()));
  }
  page.left_out(nodes.size() - shown, "new node");
}

void write_pool_refusals(const Page& page, const std::vector<NoScaleUp>& unprovided) {
  if (unprovided.empty()) {
    return;
  }
  page.line("");
  page.line(std::ranges::all_of(unprovided, &NoScaleUp::is_lasting) ? "No pool can ever take this pod, because:"
                                                                    : "No pool adds a node for this pod now, because:",
            Tone::strong);
  Table table("  ");
  const std::size_t shown = page.shown(unprovided.size(), most_pool_rows);
  for (const NoScaleUp& one : std::span(unprovided).first(shown)) {
    table.row({{.text = one.pool, .tone = Tone::warning}, {.text = one.reason}});
  }
  table.print(page);
  page.left_out(unprovided.size() - shown, "pool", "  ");
}

void write_table(const Page& page, const std::vector<NoScaleUp>& unprovided) {
  std::vector<std::vector<Cell>> rows;
  rows.reserve(unprovided.size());
  for (const NoScaleUp& one : unprovided) {
    rows.push_back({{.text = one.pod}, {.text = one.pool}, {.text = one.reason}});
  }
  write_rows(page, {"STILL PENDING", "POOL", "WHY NOT"}, std::move(rows), most_pool_rows, "row");
}

Json describe(const std::vector<NoScaleUp>& unprovided) {
  Json all = Json::array();
  for (const NoScaleUp& one : unprovided) {
    all.push_back({{"pod", one.pod}, {"pool", one.pool}, {"reason", one.reason}, {"lasting", one.is_lasting}});
  }
  return all;
}

void write_table(const Page& page, const Sizing& sizing) {
  if (sizing.has_pools && (sizing.is_asked_for || !sizing.added.empty())) {
    write_added(page, sizing);
  }
  write_table(page, sizing.unprovided);
  if (sizing.has_pools && (sizing.is_asked_for || !sizing.removable.empty())) {
    write_removable(page, sizing);
  }
  if (sizing.has_prices) {
    write_bill_change(page, sizing);
  }
}

void add_sizing(const Sizing& sizing, Json& plan) {
  if (sizing.has_prices) {
    plan["bill"] = describe_bill_change(sizing.price_before, sizing.price_after);
    plan["bill"]["unpriced"] = sizing.unpriced;
  }
  if (!sizing.has_pools) {
    return;
  }
  Json& pools = plan["nodePools"] = {{"add", Json::array()},
                                     {"remove", Json::array()},
                                     {"keep", Json::array()},
                                     {"unprovided", describe(sizing.unprovided)},
                                     {"nodesInNoPool", sizing.unpooled}};
  std::ranges::for_each(sizing.added, [&](const NewNode& node) { pools["add"].push_back(describe(node)); });
  std::ranges::for_each(sizing.removable, [&](const NodeSummary& node) { pools["remove"].push_back(describe(node)); });
  for (const Sizing::Kept& kept : sizing.kept) {
    pools["keep"].emplace_back(describe(kept.node))["obstacle"] = kept.obstacle;
  }
  if (sizing.has_prices) {
    pools["pricePerHour"] = {{"before", sizing.price_after - sizing.price_added},
                             {"added", sizing.price_added},
                             {"removed", sizing.price_removable}};
  }
}

}  // namespace berth::report
