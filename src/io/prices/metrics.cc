#include "io/prices/metrics.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/string_map.h"
#include "base/text.h"
#include "io/prices/aws.h"

namespace berth {
namespace {

namespace metric {
constexpr std::string_view price = "karpenter_cloudprovider_instance_type_offering_price_estimate";
constexpr std::string_view available = "karpenter_cloudprovider_instance_type_offering_available";
constexpr std::string_view cpus = "karpenter_cloudprovider_instance_type_cpu_cores";
constexpr std::string_view memory = "karpenter_cloudprovider_instance_type_memory_bytes";
constexpr std::string_view node_price = "node_total_hourly_cost";
constexpr std::string_view node_is_spot = "kubecost_node_is_spot";
constexpr std::array all{price, available, cpus, memory, node_price, node_is_spot};
}  // namespace metric

/// What the network interfaces of most of AWS's types allow. The metrics do not say.
std::int64_t usual_pods(std::int64_t cpus) {
  constexpr auto steps = std::to_array<std::pair<std::int64_t, std::int64_t>>({{1, 8}, {2, 29}, {8, 58}, {48, 234}});
  const auto* step = std::ranges::find_if(steps, [&](const auto& one) { return cpus <= one.first; });
  return step != steps.end() ? step->second : 737;
}

/// The highest value of one metric, for each combination of some labels.
using Series = std::map<std::vector<std::string>, double>;

Series series_of(std::span<const PriceSample> samples, std::string_view name, api::Names keys) {
  constexpr double largest = 1e15;
  Series found;
  for (const PriceSample& sample : samples) {
    if (sample.metric != name || std::isnan(sample.value) || sample.value < 0 || sample.value >= largest) {
      continue;
    }
    std::vector<std::string> values;
    // Prometheus renames a label that its own scrape also sets.
    std::ranges::transform(keys, std::back_inserter(values), [&](std::string_view key) {
      return sample.labels.value_or(fmt::format("exported_{}", key), sample.labels.value_or(key, ""));
    });
    double& value = found[values];
    value = std::max(value, sample.value);
  }
  return found;
}

void add_karpenter_prices(std::span<const PriceSample> samples, std::map<std::string, api::InstanceType>& types) {
  const Series memory = series_of(samples, metric::memory, {"instance_type"});
  for (const auto& [name, cores] : series_of(samples, metric::cpus, {"instance_type"})) {
    if (const double* bytes = find_in(memory, name)) {
      const auto cpus = static_cast<std::int64_t>(std::min(cores, 1e6));
      (types[name.front()] = aws_type(name.front(), cpus, static_cast<std::int64_t>(*bytes) >> 20U, usual_pods(cpus)))
          .is_estimated = true;
    }
  }
  const api::Names offering{"instance_type", "capacity_type", "zone"};
  const Series available = series_of(samples, metric::available, offering);
  for (const auto& [key, price] : series_of(samples, metric::price, offering)) {
    if (const double* is_available = find_in(available, key);
        price > 0 && (key[1] == api::spot || key[1] == api::on_demand)) {
      types[key[0]].offerings.push_back({.capacity_type = key[1],
                                         .zone = key[2],
                                         .price = price,
                                         .is_available = is_available == nullptr || *is_available > 0});
    }
  }
}

// A new node of a type is taken to cost the mean of those that run.
void add_node_prices(std::span<const PriceSample> samples, std::map<std::string, api::InstanceType>& types) {
  const Series is_spot = series_of(samples, metric::node_is_spot, {"node"});
  std::map<std::pair<std::string, std::string_view>, std::pair<double, double>> sums;
  for (const auto& [key, price] : series_of(samples, metric::node_price, {"node", "instance_type"})) {
    if (price <= 0) {
      continue;
    }
    const std::string type = key[1].empty() || !api::is_label_value(key[1]) ? "unknown" : key[1];
    const double* spot = find_in(is_spot, std::vector{key[0]});
    types[type].node_prices[key[0]] = price;
    auto& [sum, count] = sums[{type, spot != nullptr && *spot > 0 ? api::spot : api::on_demand}];
    sum += price;
    ++count;
  }
  for (const auto& [key, total] : sums) {
    types[key.first].offerings.push_back(
        {.capacity_type = std::string(key.second), .price = total.first / total.second});
  }
}

}  // namespace

std::string price_query() {
  return fmt::format(
      R"(max by (__name__, instance_type, capacity_type, zone, node, exported_instance_type, exported_zone, exported_node) ({{__name__=~"{}"}}))",
      fmt::join(metric::all, "|"));
}

bool is_price_scrape(std::string_view text) {
  return text.contains("# TYPE ") || std::ranges::any_of(metric::all, [&](std::string_view name) {
           return text.contains(fmt::format("{}{{", name));
         });
}

Result<std::vector<PriceSample>> parse_scrape(std::string_view text) {
  static const RE2 whole(R"(\w+\s*\{(.*)\}\s*(\S+).*)");
  static const RE2 label(R"re(\s*(\w+)="((?:[^"\\]|\\.)*)"\s*,?)re");
  std::vector<PriceSample> samples;
  std::size_t number = 0;
  for (const std::string& line : split(text, "\n")) {
    ++number;
    PriceSample sample{.metric = std::string(trimmed(line.substr(0, line.find('{'))))};
    if (std::ranges::count(metric::all, sample.metric) == 0) {
      continue;
    }
    re2::StringPiece labels;
    const std::string_view bare = trimmed(line);
    const bool is_sample = RE2::FullMatch(re2::StringPiece(bare.data(), bare.size()), whole, &labels, &sample.value);
    for (std::string key, value; RE2::Consume(&labels, label, &key, &value);) {
      sample.labels[key] = value;
    }
    if (!is_sample || !labels.empty()) {
      return fail("{}: this is no sample of {}; is the file cut short?", number, sample.metric);
    }
    samples.push_back(std::move(sample));
  }
  return samples;
}

std::vector<PriceSample> decode_samples(const api::Field& answer) {
  std::vector<PriceSample> samples;
  for (const api::Field series : answer["data"]["result"].items()) {
    PriceSample& sample = samples.emplace_back(PriceSample{.metric = series["metric"]["__name__"].string()});
    for (const api::Field label : series["metric"].members()) {
      sample.labels[label.key()] = label.string();
    }
    api::Field last = series["value"];
    for (const api::Field point : series["values"].items()) {
      last = point;
    }
    for (const api::Field part : last.items()) {  // Its time, and then its value.
      sample.value = parse_number(part.scalar()).value_or(-1);
    }
  }
  return samples;
}

std::vector<api::InstanceType> types_from(std::span<const PriceSample> samples) {
  std::map<std::string, api::InstanceType> types;
  add_karpenter_prices(samples, types);
  add_node_prices(samples, types);
  std::vector<api::InstanceType> all;
  for (auto& [name, type] : types) {
    type.meta.name = name;
    if (!name.empty() && api::is_label_value(name)) {
      all.push_back(std::move(type));
    }
  }
  return all;
}

}  // namespace berth
