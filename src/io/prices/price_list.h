#pragma once

#include "api/instance_type.h"

namespace berth {

struct PriceSource {
  std::string place;       ///< A file, "-" for standard input, or the URL of a Prometheus.
  std::string token_file;  ///< For that.
  bool may_be_empty = false;
};

/// Reads a CSV, a saved scrape or answer of Prometheus, or the JSON of the AWS command line.
Result<std::vector<api::InstanceType>> read_price_list(const PriceSource& source, std::vector<std::string>& warnings);

}  // namespace berth
