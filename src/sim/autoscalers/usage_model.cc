#include "sim/autoscalers/usage_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "api/resources.h"

namespace berth::sizing {
namespace {

constexpr double growth = 1.05;
constexpr api::Time day = 86'400;
constexpr double mebibyte = 1 << 20;

/// `unit` turns the histogram's values into amounts, which are then rounded up to a multiple of `grain`.
std::optional<Estimate> estimate_of(const DecayingHistogram& histogram, double days, double least, double unit,
                                    double grain) {
  constexpr double largest = 1e17;
  const auto amount = [&](double share, double factor) {
    const double exact = std::clamp(histogram.percentile(share) * unit * safety_margin * factor, least, largest);
    return static_cast<std::int64_t>(std::ceil(exact / grain) * grain);
  };
  if (histogram.percentile(1) <= 0) {
    return std::nullopt;
  }
  // The shorter the history, the wider the bounds.
  const double confidence = std::max(days, 1e-12);
  return Estimate{.lower = amount(0.5, std::pow(1 + (0.001 / confidence), -2)),
                  .target = amount(0.9, 1),
                  .upper = amount(0.95, 1 + (1 / confidence))};
}

}  // namespace

void DecayingHistogram::add(double value, api::Time taken) {
  constexpr double last_bucket = 400;  // Past a hundred thousand times the largest machine.
  constexpr double most_doublings = 100;
  const auto doublings = [&] { return static_cast<double>(taken - reference_) / day; };
  if (weights_.empty() || doublings() > most_doublings) {
    const double decay = std::exp2(-std::max(0.0, doublings()));
    std::ranges::for_each(weights_, [&](double& weight) { weight *= decay; });
    reference_ = taken;
  }
  const double position = std::log1p(std::max(0.0, value) * (growth - 1) / first_bucket_) / std::log(growth);
  const auto bucket = static_cast<std::size_t>(std::min(position, last_bucket));
  weights_.resize(std::max(weights_.size(), bucket + 1));
  weights_[bucket] += std::exp2(doublings());
}

double DecayingHistogram::percentile(double share) const {
  const double wanted = share * std::accumulate(weights_.begin(), weights_.end(), 0.0);
  double sum = 0;
  std::size_t passed = 0;
  for (; passed < weights_.size() && sum < wanted; ++passed) {
    sum += weights_[passed];
  }
  return first_bucket_ * (std::pow(growth, static_cast<double>(passed)) - 1) / (growth - 1);
}

void Coverage::add(api::Time taken, double amount) {
  constexpr api::Time hour = 3600;
  first = std::min(first, taken);
  last = std::max(last, taken);
  hours.insert(hours.end(), taken / hour);
  peak = std::max(peak, amount);
}

double Coverage::days() const { return last > first ? static_cast<double>(last - first) / day : 0; }

void UsageModel::add_cpu(api::Time taken, double cores) {
  coverage_[0].add(taken, cores * 1000);
  cpu_.add(cores, taken);
}

void UsageModel::add_memory(api::Time taken, std::uint64_t pod, double bytes) {
  coverage_[1].add(taken, bytes);
  double& peak = peaks_[{taken / day, pod}];
  peak = std::max(peak, bytes);
}

std::array<std::optional<Estimate>, 2> UsageModel::estimate(const std::array<double, 2>& least) const {
  DecayingHistogram memory(1e7);
  for (const auto& [when, peak] : peaks_) {
    memory.add(peak, (when.first + 1) * day);
  }
  return {estimate_of(cpu_, coverage_[0].days(), least[0], 1000, 1),
          estimate_of(memory, coverage_[1].days(), least[1], 1, mebibyte)};
}

std::array<double, 2> vpa_minimum(std::size_t containers) {
  const auto sharers = static_cast<double>(std::max<std::size_t>(1, containers));
  return {25 / sharers, 250 * mebibyte / sharers};
}

void set_request(api::Container& container, std::string_view resource, std::int64_t amount) {
  const api::Quantity request = container.requests[resource] = api::to_quantity(resource, amount);
  if (container.limits.contains(resource)) {
    container.limits[resource] = std::max(container.limits[resource], request);
  }
  container.granted.reset();
}

}  // namespace berth::sizing
