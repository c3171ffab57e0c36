#include "plugins/load/load_store.h"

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

std::optional<LoadStore::Measurement> LoadStore::read(const api::Node& node, api::Signal signal,
                                                      std::chrono::seconds max_age) const {
  const auto from = [&](const std::optional<api::LoadSample>& sample) -> std::optional<Measurement> {
    if (!sample) {
      return std::nullopt;
    }
    // A node's clock may run a little ahead. One that is far ahead must not keep its sample fresh for ever.
    const api::Time taken = sample->taken == api::not_yet ? now() : sample->taken;
    const std::optional<double> share = share_in(*sample, node, signal);
    if (!share || std::abs(now() - taken) > max_age.count()) {
      return std::nullopt;
    }
    return Measurement{.share = *share, .taken = taken};
  };
  if (const BySource* samples = find_in(samples_, node.meta.name)) {
    for (const std::optional<api::LoadSample>& sample : *samples) {
      if (const auto reading = from(sample)) {
        return reading;
      }
    }
  }
  return std::nullopt;
}

bool LoadStore::store(const api::CustomObject& object, bool exists) {
  const auto* load = object.as<api::NodeLoad>();
  if (load != nullptr) {
    set(object.meta.name, load->source, exists ? std::optional(load->sample) : std::nullopt);
  }
  return load != nullptr;
}

void LoadStore::node_changed(NodeId node) {
  const api::Node& object = cluster_.nodes()[node];
  const std::string* text = object.annotations.find(api::load_annotation);
  if (text != nullptr || !samples_.empty()) {
    const Result<api::LoadSample> sample = text != nullptr ? api::parse_load_annotation(*text) : fail("there is none");
    exchange(cluster_.nodes().name(node), api::LoadSource::annotation, sample ? std::optional(*sample) : std::nullopt);
  }
}

// Whether the node's sample can have seen this pod may have changed.
void LoadStore::pod_updated(PodId pod, const api::Pod& before) {
  const PodRecord& record = cluster_.pod(pod);
  if (record.node && before.on_node_since() != record.object.on_node_since() &&
      has_sample(cluster_.nodes()[*record.node])) {
    cluster_.touch(*record.node);
  }
}

void LoadStore::set(const std::string& node, api::LoadSource source, std::optional<api::LoadSample> sample) {
  cluster_.journal().record(
      [this, node, source, before = exchange(node, source, std::move(sample))] { set(node, source, before); });
  if (const auto id = cluster_.nodes().find(node)) {
    cluster_.touch(*id);
  }
}

std::optional<api::LoadSample> LoadStore::exchange(const std::string& node, api::LoadSource source,
                                                   std::optional<api::LoadSample> sample) {
  if (sample && sample->taken != api::not_yet) {
    newest_ = std::max(newest_.value_or(sample->taken), sample->taken);
  }
  BySource& samples = samples_[node];
  auto before = std::exchange(samples[index(source)], std::move(sample));
  if (samples == BySource()) {
    samples_.erase(node);
  }
  return before;
}

}  // namespace berth
