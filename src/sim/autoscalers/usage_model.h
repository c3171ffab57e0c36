#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "api/pod.h"

/// The Vertical Pod Autoscaler's recommender, with its default settings.
namespace berth::sizing {

/// Weights of values in buckets that grow by 5%. A weight halves with each day of its age.
class DecayingHistogram {
 public:
  explicit DecayingHistogram(double first_bucket) : first_bucket_(first_bucket) {}

  void add(double value, api::Time taken);
  /// The end of the bucket in which this share of the weight is reached. Zero if there is none.
  [[nodiscard]] double percentile(double share) const;

 private:
  double first_bucket_;
  std::vector<double> weights_;
  api::Time reference_ = 0;  ///< A value of this time has a weight of one.
};

/// In thousandths of a CPU, or in bytes.
struct Estimate {
  std::int64_t lower = 0;  ///< A request below this, or above `upper`, is worth a restart.
  std::int64_t target = 0;
  std::int64_t upper = 0;
};

/// How much there is to go by, for one resource.
struct Coverage {
  api::Time first = api::not_yet;
  api::Time last = 0;
  std::set<std::int64_t> hours;  ///< Those that have a sample.
  double peak = 0;               ///< In the unit of an Estimate.

  void add(api::Time taken, double amount);
  /// From the first sample to the last.
  [[nodiscard]] double days() const;
};

/// What one container of a workload has used, over all of its pods.
class UsageModel {
 public:
  void add_cpu(api::Time taken, double cores);
  /// Only each pod's peak of each day counts. `pod` is any number that tells it from the others.
  void add_memory(api::Time taken, std::uint64_t pod, double bytes);

  /// Of CPU, then of memory; missing without a sample. Nothing in them is below `least`.
  [[nodiscard]] std::array<std::optional<Estimate>, 2> estimate(const std::array<double, 2>& least = {}) const;
  /// In the same order.
  [[nodiscard]] const std::array<Coverage, 2>& coverage() const { return coverage_; }

 private:
  DecayingHistogram cpu_{0.01};
  std::map<std::pair<std::int64_t, std::uint64_t>, double> peaks_;  ///< By day and pod.
  std::array<Coverage, 2> coverage_;
};

/// What an estimate adds to the usage.
inline constexpr double safety_margin = 1.15;

/// The least that the VerticalPodAutoscaler gives each container of a pod that has this many.
std::array<double, 2> vpa_minimum(std::size_t containers);

/// The resources of UsageModel::estimate(), in its order.
inline constexpr std::array<std::string_view, 2> estimated_resources{"cpu", "memory"};

/// Sets a container's request, and raises its limit to that if it is below.
void set_request(api::Container& container, std::string_view resource, std::int64_t amount);

}  // namespace berth::sizing
