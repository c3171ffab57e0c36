#include "io/prices/aws.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <map>

#include "api/decode/answer.h"
#include "api/decode/values.h"
#include "api/resources.h"
#include "base/text.h"

namespace berth {
namespace {

using api::Field;
using api::InstanceType;
using api::Quantity;
using Types = std::map<std::string, InstanceType>;

constexpr std::int64_t largest_figure = 1'000'000'000;

std::string type_label(std::string_view name) { return fmt::format("{}{}", api::aws_type_prefix, name); }
Quantity of_mebibytes(std::int64_t count) {
  return Quantity::from_units(Wide{std::max<std::int64_t>(0, count)} << 20U);
}

/// In thousandths: 6% of the first core, 1% of the second, 0.5% of the next two, and 0.25% of the rest.
std::int64_t reserved_cpu(std::int64_t cpus) {
  const auto cores = [&](std::int64_t from, std::int64_t to) { return std::clamp(cpus, from, to) - from; };
  return (60 * cores(0, 1)) + (10 * cores(1, 2)) + (5 * cores(2, 4)) + (5 * cores(4, largest_figure) / 2);
}

InstanceType& entry_for(Types& types, const Field& name) {
  if (!api::is_label_value(name.required().text())) {
    name.fail("is not the name of an instance type");
  }
  InstanceType& type = types[name.string()];
  type.meta.name = name.string();
  return type;
}

std::int64_t figure(const Field& field) { return field.integer(0, largest_figure).value_or(0); }

/// Each network interface keeps one address, and two pods are on the host's network.
std::int64_t pods_by_addresses(const Field& network) {
  std::int64_t interfaces = figure(network["MaximumNetworkInterfaces"].required());
  for (const Field card : network["NetworkCards"].items()) {
    const bool is_default = figure(card["NetworkCardIndex"]) == figure(network["DefaultNetworkCardIndex"]);
    interfaces = is_default ? figure(card["MaximumNetworkInterfaces"]) : interfaces;
  }
  return std::min(largest_figure,
                  (interfaces * std::max<std::int64_t>(0, figure(network["Ipv4AddressesPerInterface"]) - 1)) + 2);
}

void take_description(const Field& field, Types& types) {
  const std::vector<std::string> architectures = field["ProcessorInfo"]["SupportedArchitectures"].strings();
  const bool is_arm = std::ranges::count(architectures, "arm64") > 0;
  if (!is_arm && std::ranges::count(architectures, "x86_64") == 0) {  // It is a Mac.
    return;
  }
  InstanceType& type = entry_for(types, field["InstanceType"]);
  type = aws_type(type.meta.name, figure(field["VCpuInfo"]["DefaultVCpus"].required()),
                  figure(field["MemoryInfo"]["SizeInMiB"].required()), pods_by_addresses(field["NetworkInfo"]));
  api::Labels labels = *type.meta.labels;
  labels[api::arch_label] = is_arm ? "arm64" : "amd64";
  const auto set = [&](std::string_view name, const Field& value) {
    const std::string text = absl::StrReplaceAll(lower_case(value.scalar()), {{" ", "-"}});
    if (!text.empty() && api::is_label_value(text)) {
      labels[type_label(name)] = text;
    }
  };
  set("hypervisor", field["Hypervisor"]);
  set("cpu-manufacturer", field["ProcessorInfo"]["Manufacturer"]);
  if (field["InstanceStorageInfo"]["NvmeSupport"].text() != "unsupported") {
    set("local-nvme", field["InstanceStorageInfo"]["TotalSizeInGB"]);
  }
  for (const Field gpu : field["GpuInfo"]["Gpus"].items()) {
    set("gpu-name", gpu["Name"]);
    set("gpu-manufacturer", gpu["Manufacturer"]);
    set("gpu-count", gpu["Count"]);
    set("gpu-memory", gpu["MemoryInfo"]["SizeInMiB"]);
    if (const std::string maker = lower_case(gpu["Manufacturer"].text());
        (maker == "nvidia" || maker == "amd") && figure(gpu["Count"]) > 0) {
      type.allocatable[maker + ".com/gpu"] += Quantity::from_units(figure(gpu["Count"]));
    }
  }
  type.meta.labels = Shared(std::move(labels));
}

/// Only the plain price counts: Linux, on demand, with no software and no reservation.
bool is_plain(const Field& product) {
  const auto is = [&](std::string_view attribute, std::string_view value) {
    return !product["attributes"][attribute] || product["attributes"][attribute].text() == value;
  };
  const bool is_metal = product["productFamily"].text() == "Compute Instance (bare metal)";
  return product["attributes"]["instanceType"] && is("operatingSystem", "Linux") && is("preInstalledSw", "NA") &&
         is("capacitystatus", "Used") && is("marketoption", "OnDemand") && is("licenseModel", "No License required") &&
         (is("tenancy", "Shared") || (is_metal && is("tenancy", "Dedicated")));
}

// Each entry is JSON in a string.
void take_product(const Field& field, Types& types, std::string& region) {
  Answer entry(field.text());
  const Field attributes = entry["product"]["attributes"];
  const std::string own = (attributes["regionCode"] ? attributes["regionCode"] : attributes["location"]).string();
  const bool counts = is_plain(entry["product"]);
  if (counts && !region.empty() && own != region) {
    field.fail(fmt::format(
        "is for {:.64}, and an earlier price is for {:.64}; ask for one region, with a filter on regionCode", own,
        region));
  }
  region = counts ? own : region;
  for (const Field term : entry["terms"]["OnDemand"].members()) {
    for (const Field rate : term["priceDimensions"].members()) {
      if (const double price = parse_number(rate["pricePerUnit"]["USD"].scalar()).value_or(0); counts && price > 0) {
        entry_for(types, attributes["instanceType"])
            .merge({.meta = {.name = attributes["instanceType"].string()}, .offerings = {{.price = price}}});
      }
    }
  }
  if (!entry.is_sound()) {
    field.fail("is not a product of the price list");
  }
}

void take_spot_prices(const Field& history, Types& types) {
  std::map<std::pair<std::string, std::string>, api::Time> latest;
  for (const Field row : history.items()) {
    if (!row["ProductDescription"].text().starts_with("Linux/UNIX")) {
      continue;
    }
    InstanceType& type = entry_for(types, row["InstanceType"]);
    const std::string zone = row["AvailabilityZone"].required().string();
    const std::optional<double> price = parse_number(row["SpotPrice"].required().scalar());
    const api::Time when = api::decode_time(row["Timestamp"]);
    if (!price || *price < 0) {
      row["SpotPrice"].fail("is not a price");
    } else if (api::Time& newest = latest.try_emplace({type.meta.name, zone}, when).first->second; when >= newest) {
      newest = when;
      type.merge(
          {.meta = type.meta, .offerings = {{.capacity_type = std::string(api::spot), .zone = zone, .price = *price}}});
    }
  }
}

}  // namespace

api::InstanceType aws_type(const std::string& name, std::int64_t cpus, std::int64_t mebibytes, std::int64_t pods) {
  api::Labels labels = api::labels_from_name(name);
  const std::int64_t machine = mebibytes - (labels.value_or(api::arch_label, "") == "arm64" ? 64 : 0);
  const std::int64_t capacity = machine - (((machine * 75) + 999) / 1000);  // The hypervisor takes 7.5%.
  const std::int64_t reserved = (11 * pods) + 255 + 100;  // For the kubelet, and its eviction threshold.
  labels[type_label("cpu")] = std::to_string(cpus);
  labels[type_label("memory")] = std::to_string(mebibytes);
  return {.meta = {.name = name, .labels = Shared(std::move(labels))},
          .allocatable = {{"cpu", Quantity::from_millis((1000 * cpus) - reserved_cpu(cpus))},
                          {"memory", of_mebibytes(capacity - reserved)},
                          {"pods", Quantity::from_units(pods)}},
          .capacity = {{"cpu", Quantity::from_units(cpus)}, {"memory", of_mebibytes(capacity)}}};
}

std::optional<std::vector<api::InstanceType>> decode_aws_answer(const api::Field& answer) {
  if (!answer["InstanceTypes"] && !answer["PriceList"] && !answer["SpotPriceHistory"] &&
      !answer["InstanceTypeOfferings"]) {
    return std::nullopt;
  }
  Types types;
  for (const Field description : answer["InstanceTypes"].items()) {
    take_description(description, types);
  }
  for (std::string region; const Field product : answer["PriceList"].items()) {
    take_product(product, types, region);
  }
  take_spot_prices(answer["SpotPriceHistory"], types);
  for (const Field offering : answer["InstanceTypeOfferings"].items()) {
    if (offering["LocationType"].text() != "availability-zone") {
      offering["LocationType"].fail("is not availability-zone; ask with --location-type availability-zone");
    }
    entry_for(types, offering["InstanceType"]).zones.push_back(offering["Location"].required().string());
  }
  std::vector<InstanceType> all;
  all.reserve(types.size());
  std::ranges::transform(types, std::back_inserter(all), [](auto& entry) { return std::move(entry.second); });
  return all;
}

}  // namespace berth
