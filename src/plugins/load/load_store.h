#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <string>

#include "base/string_map.h"
#include "plugins/load/node_load.h"
#include "state/cluster_state.h"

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

/// The latest sample of each node from each source, and the time by which their age is judged.
/// They are kept by name, since a sample can come before its node.
class LoadStore final : public StateExtension {
 public:
  struct Measurement {
    double share;
    api::Time taken;
  };

  explicit LoadStore(ClusterState& cluster) : cluster_(cluster) {}

  /// The state's time or, if it has none, the time of the newest sample.
  [[nodiscard]] api::Time now() const { return cluster_.time().value_or(newest_.value_or(api::last_time)); }
  [[nodiscard]] bool has_sample(const api::Node& node) const { return samples_.contains(node.meta.name); }
  /// From the best source that has this signal and is no further than `max_age` from now.
  [[nodiscard]] std::optional<Measurement> read(const api::Node& node, api::Signal signal,
                                                std::chrono::seconds max_age) const;

  bool store(const api::CustomObject& object, bool exists) override;
  void node_changed(NodeId node) override;
  void pod_updated(PodId pod, const api::Pod& before) override;

  /// The one to ask, if a plugin names any. The other sources are objects of the cluster, and are always read.
  std::optional<PrometheusSource> prometheus;

 private:
  using BySource = std::array<std::optional<api::LoadSample>, 4>;

  void set(const std::string& node, api::LoadSource source, std::optional<api::LoadSample> sample);
  /// Stores or, given nothing, removes a sample, and returns what was there.
  std::optional<api::LoadSample> exchange(const std::string& node, api::LoadSource source,
                                          std::optional<api::LoadSample> sample);

  ClusterState& cluster_;
  StringMap<BySource> samples_;
  std::optional<api::Time> newest_;
};

/// How much CPU or memory a utilisation is a share of: the node's capacity, or else what is allocatable.
std::int64_t size_of(const api::Node& node, api::Signal utilization);

}  // namespace berth
