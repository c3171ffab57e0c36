#include "cluster/load_table.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "api/resources.h"
#include "base/ids.h"

namespace berth {
namespace {

std::string_view resource_of(api::Signal utilization) {
  return utilization == api::Signal::cpu_utilization ? api::cpu : api::memory;
}

std::optional<double> share_in(const api::LoadSample& sample, const api::Node& node, api::Signal signal) {
  const api::Quantity* used = api::is_utilization(signal) ? sample.usage.find(resource_of(signal)) : nullptr;
  if (used == nullptr || size_of(node, signal) == 0) {
    return sample.signals[index(signal)];
  }
  return static_cast<double>(api::to_amount(resource_of(signal), *used)) / static_cast<double>(size_of(node, signal));
}

}  // namespace

std::int64_t size_of(const api::Node& node, api::Signal utilization) {
  const std::string_view name = resource_of(utilization);
  const api::Quantity capacity = utilization == api::Signal::cpu_utilization ? node.cpu_capacity : node.memory_capacity;
  return api::to_amount(name, std::max(capacity, node.allocatable.value_or(name, {})));
}

std::optional<LoadTable::Reading> LoadTable::read(const api::Node& node, api::Signal signal,
                                                  std::chrono::seconds max_age) const {
  const auto from = [&](const std::optional<api::LoadSample>& sample) -> std::optional<Reading> {
    if (!sample) {
      return std::nullopt;
    }
    // A node's clock may run a little ahead. One that is far ahead must not keep its sample fresh for ever.
    const api::Time taken = sample->taken == api::not_yet ? now() : sample->taken;
    const std::optional<double> share = share_in(*sample, node, signal);
    if (!share || std::abs(now() - taken) > max_age.count()) {
      return std::nullopt;
    }
    return Reading{.share = *share, .taken = taken};
  };
  if (const BySource* samples = find_in(samples_, node.meta.name)) {
    for (const std::optional<api::LoadSample>& sample : *samples) {
      if (const auto reading = from(sample)) {
        return reading;
      }
    }
  }
  return from(node.load);
}

void LoadTable::note_sample(const api::LoadSample& sample) {
  newest_ = sample.taken == api::not_yet ? newest_ : std::max(newest_.value_or(sample.taken), sample.taken);
}

std::optional<api::LoadSample> LoadTable::exchange(const std::string& node, api::LoadSource source,
                                                   std::optional<api::LoadSample> sample) {
  if (sample) {
    note_sample(*sample);
  }
  BySource& samples = samples_[node];
  auto before = std::exchange(samples[index(source)], std::move(sample));
  if (samples == BySource()) {
    samples_.erase(node);
  }
  return before;
}

}  // namespace berth
