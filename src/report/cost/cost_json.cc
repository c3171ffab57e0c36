#include <cmath>
#include <nlohmann/json.hpp>

#include "report/cost/cost_report.h"
#include "report/explain/node_report.h"
#include "report/footer.h"
#include "report/gpu_report.h"
#include "report/sizing_report.h"

namespace berth::report {
namespace {

double to_millionths(double number) { return std::round(number * 1e6) / 1e6; }

Json describe(const cost::Amount& amount, bool has_prices) {
  Json json{{"cpus", to_millionths(amount.cpus)}, {"memoryGiB", to_millionths(amount.gibibytes)}};
  if (has_prices) {
    json["perMonth"] = to_millionths(amount.price * cost::hours_in_a_month);
  }
  return json;
}

Json describe(const cost::Bill::Pool& pool, bool has_prices) {
  Json json = describe(pool.all, has_prices);
  json.update({{"nodes", pool.nodes}, {"idle", describe(pool.idle, has_prices)}});
  if (has_prices) {
    json["unpricedNodes"] = pool.unpriced;
  }
  return json;
}

Json describe(const cost::Bill& bill, bool has_prices) {
  Json json = describe(bill.total, has_prices);
  json.update({{"pools", Json::array()}, {"namespaces", Json::array()}, {"unpriced", Json::array()}});
  for (const auto& [name, pool] : bill.pools) {
    json["pools"].emplace_back(Json{{"pool", name}}).update(describe(pool, has_prices));
  }
  for (const auto& [name, amount] : bill.namespaces) {
    json["namespaces"].emplace_back(Json{{"namespace", name}}).update(describe(amount, has_prices));
  }
  std::ranges::for_each(bill.unpriced,
                        [&](const scaling::NodeSummary& node) { json["unpriced"].push_back(node.name); });
  return json;
}

}  // namespace

std::vector<std::string> commands_of(const cost::Action& action, const sizing::Recommendation* requests,
                                     const ReportContext& scene) {
  std::vector<std::string> lines;
  std::ranges::transform(action.commands, std::back_inserter(lines),
                         [&](const scaling::Command& one) { return command_line(one, scene); });
  if (action.kind == "requests" && requests != nullptr) {
    std::ranges::transform(requests->workloads, std::back_inserter(lines),
                           [&](const sizing::WorkloadAdvice& one) { return patch_command(one, scene); });
    std::erase(lines, "");
  }
  return lines;
}

void write_json(const Page& page, const cost::CostReport& report, const sizing::Recommendation* requests,
                const ReportContext& scene) {
  const bool has_prices = report.has_prices;
  const cost::CheapestFleet& cheapest = report.cheapest;
  Json json = roomy_object();
  // The bound is rounded down, so that it stays one.
  json["pricePerHour"] = !has_prices ? Json()
                                     : Json{{"now", to_millionths(report.bill.total.all.price)},
                                            {"planned", to_millionths(report.planned.price)},
                                            {"atRest", to_millionths(report.at_rest.price)},
                                            {"cheapest", to_millionths(cheapest.total.price)},
                                            {"lowerBound", std::floor(cheapest.bound * 1e6) / 1e6}};
  json["bill"] = describe(report.bill, has_prices);
  json["atRest"] = describe(report.at_rest, has_prices);
  json["cheapest"] = describe(cheapest.total, has_prices);
  const double total = has_prices ? cheapest.total.price : cheapest.total.size;
  json["cheapest"].update({{"nodes", cheapest.nodes.size()},
                           {"gap", to_millionths(total > 0 ? 1 - (cheapest.bound / total) : 0)},
                           {"anchored", cheapest.anchored},
                           {"stranded", Json::object()}});
  for (const auto& [workload, pods] : cheapest.stranded) {
    json["cheapest"]["stranded"][workload.to_string()] = pods;
  }
  json["fleet"] = Json::array();
  for (const cost::CheapestFleet::Node& node : cheapest.nodes) {
    json["fleet"].emplace_back(describe(node.summary)).update({{"new", node.is_new}, {"pods", node.pods}});
  }
  for (const auto& [name, list] : {std::pair("actions", &report.actions), std::pair("choices", &report.choices)}) {
    json[name] = Json::array();
    for (const cost::Action& action : *list) {
      Json& entry = json[name].emplace_back(
          Json{{"kind", action.kind},
               {"title", action.title},
               {"savingPerHour", has_prices ? Json(to_millionths(action.saving.price)) : Json()},
               {"saving", describe(action.saving, has_prices)},
               {"commands", commands_of(action, requests, scene)},
               {"notes", action.notes}});
      if (!action.configuration.empty()) {
        entry["configuration"] = action.configuration;
      }
    }
  }
  add_gpus(report.gpus, json);
  json["pending"] = report.pending;
  print(page, std::move(json));
}

}  // namespace berth::report
