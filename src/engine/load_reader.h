#pragma once

#include <array>
#include <optional>
#include <string>

#include "api/field.h"
#include "engine/forecast.h"
#include "engine/plugin.h"

namespace berth {

/// A Prometheus to ask for the nodes' load. It holds a secret, and must not be logged.
struct PrometheusSource {
  std::string address;
  std::string token;
  std::string token_file;
  std::string authority_file;
  std::string certificate_file;
  std::string key_file;
  bool skip_verification = false;
  std::string node_label;
  std::array<std::string, api::signal_names.size()> queries;  ///< By Signal. Empty for one that is not asked for.
  std::string scrape_time_query;  ///< When each node was last scraped. Empty where that is not known.

  bool operator==(const PrometheusSource&) const = default;
};

/// A plugin that goes by real load, with the arguments that all such have: metricProvider, maxSampleAge and warmUp.
class LoadReader : public virtual Plugin {
 public:
  /// Errors go to the field's Reading.
  explicit LoadReader(const api::Field& args, std::function<Use(const PodShape&)> estimate = nominal_use);

  /// The other sources are objects of the cluster, and are always read.
  [[nodiscard]] const std::optional<PrometheusSource>& prometheus() const { return prometheus_; }

 protected:
  [[nodiscard]] Forecast& forecast() { return forecast_; }
  [[nodiscard]] const Forecast& forecast() const { return forecast_; }

 private:
  std::optional<PrometheusSource> prometheus_;
  Forecast forecast_;
};

}  // namespace berth
