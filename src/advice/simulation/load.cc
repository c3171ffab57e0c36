#include "advice/simulation/load.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "api/decode/strict_file.h"
#include "api/decode/values.h"
#include "base/string_map.h"

namespace berth::simulation {
namespace {

using api::Field;

constexpr double most_load = 1e12;

Second decode_seconds(const Field& field) {
  const bool is_zero = field.type() == api::Document::Type::number && field.scalar() == "0";
  const auto duration = is_zero ? std::nullopt : api::decode_duration(field);
  return duration ? std::chrono::ceil<std::chrono::seconds>(*duration).count() : 0;
}

/// A quantity, or a plain number, which may be finer than the thousandth to which a quantity is rounded.
std::map<std::string, double> decode_use(const Field& field) {
  std::map<std::string, double> use;
  for (const Field entry : field.members()) {
    use[std::string(entry.key())] = entry.type() == api::Document::Type::number
                                        ? 1000 * api::decode_number(entry, 0, most_load).value_or(0)
                                        : static_cast<double>(api::decode_quantity(entry).millis());
  }
  return use;
}

std::vector<Demand::Point> decode_points(const Field& field) {
  std::vector<Demand::Point> points;
  for (const Field point : field.required().items()) {
    point.allow({"at", "value"});
    const Second at = decode_seconds(point["at"].required());
    if (!points.empty() && at < points.back().at) {
      point["at"].fail("is before the point above it");
    }
    points.push_back({.at = at, .value = api::decode_number(point["value"].required(), 0, most_load).value_or(0)});
  }
  if (points.empty()) {
    field.fail("needs at least one point");
  }
  return points;
}

Demand decode_demand(const Field& field, const std::string& namespace_name) {
  field.allow({"target", "container", "load", "repeat", "startup", "capacity", "idle", "perUnit"});
  const auto name = parse_workload_name(field["target"].required().text(), namespace_name);
  if (!name) {
    field["target"].fail("expected a workload, such as deploy/web or shop/deploy/web");
  }
  Demand demand{.workload = name.value_or(WorkloadName()),
                .container = field["container"].string(),
                .points = decode_points(field["load"]),
                .period = decode_seconds(field["repeat"]),
                .startup = decode_seconds(field["startup"]),
                .capacity = api::decode_number(field["capacity"].required(), 0, most_load).value_or(0),
                .idle = decode_use(field["idle"]),
                .per_unit = decode_use(field["perUnit"])};
  if (demand.capacity <= 0) {
    field["capacity"].fail("must be above zero");
  }
  if (demand.period > 0 && !demand.points.empty()) {
    if (demand.points.back().at > demand.period) {
      field["repeat"].fail("is shorter than the curve");
    }
    // The curve runs on from its last point to the first of the next period.
    const auto [first, last] = std::pair(demand.points.front(), demand.points.back());
    demand.points.insert(demand.points.begin(), {.at = last.at - demand.period, .value = last.value});
    demand.points.push_back({.at = first.at + demand.period, .value = first.value});
  }
  return demand;
}

}  // namespace

double Demand::at(Second time) const {
  time = period > 0 ? time % period : time;
  const auto next = std::ranges::upper_bound(points, time, {}, &Point::at);
  if (next == points.begin() || next == points.end()) {
    return (next == points.begin() ? points.front() : points.back()).value;
  }
  const Point& last = *std::prev(next);
  return std::lerp(last.value, next->value,
                   static_cast<double>(time - last.at) / static_cast<double>(next->at - last.at));
}

double Demand::use(const std::string& metric, double served) const {
  const double* base = find_in(idle, metric);
  const double* rate = find_in(per_unit, metric);
  return (base != nullptr ? *base : 0) + (rate != nullptr ? *rate * served : 0);
}

Result<Load> read_load(const api::Document& document, std::string_view source, const std::string& namespace_name) {
  return read_strictly(document, source, {.name = "Load", .api_version = own_version}, [&](const Field& root) {
    root.allow({"apiVersion", "kind", "metadata", "duration", "workloads"});
    Load load{.duration = decode_seconds(root["duration"].required())};
    if (load.duration == 0) {
      root["duration"].fail("must be above zero");
    }
    std::set<WorkloadName> seen;
    for (const Field field : root["workloads"].required().items()) {
      if (!seen.insert(load.demands.emplace_back(decode_demand(field, namespace_name)).workload).second) {
        field["target"].fail("has a load already");
      }
    }
    return load;
  });
}

}  // namespace berth::simulation
