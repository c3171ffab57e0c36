#include "plugins/load/forecast.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.h"

namespace berth {
namespace {

using api::Signal;

constexpr double absent = std::numeric_limits<double>::quiet_NaN();
constexpr std::array resources{resource::cpu, resource::memory};

}  // namespace

void Forecast::grow(std::size_t capacity) {
  for (std::size_t signal = 0; signal < shares_.size(); ++signal) {
    shares_[signal].resize(capacity, absent);
    sampled_[signal].grow(capacity);
  }
  for (Amounts& amounts : amounts_) {
    amounts.used.resize(capacity);
    amounts.size.resize(capacity, 1);
  }
  revisions_.resize(capacity);
  expiries_.resize(capacity, api::not_yet);
}

void Forecast::refresh(const ClusterState& cluster) {
  if (revisions_.size() != cluster.nodes().capacity()) {
    grow(cluster.nodes().capacity());
  }
  kernels::for_each_slot(cluster.resources().catch_up(seen_), [&](std::size_t slot) {
    if (const auto node = static_cast<NodeId>(slot); revisions_[slot] != cluster.revision(node)) {
      update(cluster, node);
    }
  });
  if (loads_.now() > next_expiry_) {
    expire(cluster);
  }
}

void Forecast::expire(const ClusterState& cluster) {
  next_expiry_ = api::not_yet;
  for (std::size_t slot = 0; slot < expiries_.size(); ++slot) {
    if (loads_.now() > expiries_[slot]) {
      update(cluster, static_cast<NodeId>(slot));
      ++epoch_;
    }
    next_expiry_ = std::min(next_expiry_, expiries_[slot]);
  }
}

Use Forecast::unseen_use(const ClusterState& cluster, NodeId node, const std::array<api::Time, 2>& taken) const {
  Use sum{};
  for (const PodInfo& pod_info : cluster.pod_infos(node)) {
    const api::Time arrival = cluster.pod(pod_info.pod).object.on_node_since();
    if (arrival <= std::ranges::min(taken) - rules_.warm_up.count()) {
      continue;
    }
    const Use use = estimate(*pod_info.shape);
    for (std::size_t part = 0; part < sum.size(); ++part) {
      sum[part] += arrival > taken[part] - rules_.warm_up.count() ? use[part] : 0;
    }
  }
  return sum;
}

void Forecast::update(const ClusterState& cluster, NodeId node) {
  const std::size_t slot = index(node);
  const api::Node& object = cluster.nodes()[node];
  revisions_[slot] = cluster.revision(node);
  expiries_[slot] = api::not_yet;
  std::array taken{api::not_yet, api::not_yet};
  const bool has_sample = loads_.has_sample(object);
  for (std::size_t signal = 0; signal < shares_.size(); ++signal) {
    const auto reading = has_sample ? loads_.read(object, static_cast<Signal>(signal), rules_.max_age) : std::nullopt;
    sampled_[signal].set(node, reading.has_value());
    shares_[signal][slot] = reading ? reading->share : absent;
    if (reading) {
      expiries_[slot] = std::min(expiries_[slot], reading->taken + rules_.max_age.count());
    }
    if (reading && signal < taken.size()) {
      taken[signal] = std::min(reading->taken, loads_.now());
    }
  }
  next_expiry_ = std::min(next_expiry_, expiries_[slot]);

  const Use unseen = has_sample ? unseen_use(cluster, node, taken) : Use();
  for (std::size_t part = 0; part < amounts_.size(); ++part) {
    const ResourceColumns& columns = cluster.resources()[resources[part]];
    const bool is_sampled = sampled_[part].contains(node);
    const auto size = static_cast<double>(
        std::max<std::int64_t>(1, is_sampled ? size_of(object, static_cast<Signal>(part)) : columns.allocatable[slot]));
    const double sampled_share = shares_[part][slot];
    amounts_[part].size[slot] = size;
    amounts_[part].used[slot] =
        is_sampled ? std::round(sampled_share * size) + unseen[part] : columns.requested_real[slot];
    const bool is_as_sampled = is_sampled && unseen[part] == 0;
    shares_[part][slot] = std::min(1.0, is_as_sampled ? sampled_share : amounts_[part].used[slot] / size);
  }
}

std::string Forecast::describe(const ClusterState& cluster, Signal signal, NodeId node) const {
  const std::string_view name = api::signal_names[index(signal)];
  const double share = shares(signal)[index(node)];
  const auto reading = loads_.read(cluster.nodes()[node], signal, rules_.max_age);
  if (!reading) {
    return std::isnan(share) ? fmt::format("{} is not measured", name)
                             : fmt::format("{} is {:.3g} (no fresh sample, so requests over allocatable)", name, share);
  }
  return fmt::format(
      "{} is {:.3g}{}", name, share,
      share > reading->share ? fmt::format(" ({:.3g} measured, the rest estimated for new pods)", reading->share) : "");
}

std::string Forecast::describe_gaps(const ClusterState& cluster, Signal signal) const {
  const std::size_t count = (cluster.nodes().present() - sampled(signal)).count();
  if (count == 0) {
    return "";
  }
  return fmt::format("There is no fresh sample of {} for {} of {}{}.", api::signal_names[index(signal)], count,
                     counted(cluster.nodes().size(), "node"),
                     api::is_utilization(signal) ? ", so there it is requests over allocatable" : "");
}

}  // namespace berth
