#pragma once

#include "api/instance_type.h"

/// Prices from the metrics of Karpenter and OpenCost.
namespace berth {

struct PriceSample {
  std::string metric;
  api::Labels labels;
  double value = 0;
};

/// Asks Prometheus for all that types_from() reads.
std::string price_query();

/// Whether the text is what a /metrics endpoint serves, and has any of those metrics.
bool is_price_scrape(std::string_view text);
/// An error begins with its line.
Result<std::vector<PriceSample>> parse_scrape(std::string_view text);
/// Prometheus' answer to a query. Errors go to the field's DecodeContext.
std::vector<PriceSample> decode_samples(const api::Field& answer);

std::vector<api::InstanceType> types_from(std::span<const PriceSample> samples);

}  // namespace berth
