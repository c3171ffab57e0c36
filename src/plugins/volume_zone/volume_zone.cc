#include <algorithm>
#include <array>

#include "base/text.h"
#include "framework/filter_results.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

struct PlaceLabel {
  std::string_view key;
  std::string_view successor;  ///< Read on nodes that lack the key.
};

constexpr auto place_labels = std::to_array<PlaceLabel>({{api::beta_zone_label, api::zone_label},
                                                         {api::beta_region_label, api::region_label},
                                                         {api::zone_label, api::zone_label},
                                                         {api::region_label, api::region_label}});

std::string objection(const Storage& storage, const std::string& name, const api::PersistentVolumeClaim* claim) {
  if (claim == nullptr) {
    return fmt::format("persistentvolumeclaim \"{}\" not found", name);
  }
  if (const std::string& volume = claim->spec.volume_name; !volume.empty()) {
    return storage.find<api::PersistentVolume>(volume) != nullptr
               ? ""
               : fmt::format("persistentvolume \"{}\" not found", volume);
  }
  if (claim->spec.traits.class_name().empty()) {
    return "PersistentVolumeClaim had no pv name and storageClass name";
  }
  const api::StorageClass* storage_class = storage.class_of(*claim);
  if (storage_class == nullptr) {
    return fmt::format("storageclass.storage.k8s.io \"{}\" not found", claim->spec.traits.class_name());
  }
  return storage_class->waits_for_consumer ? "" : "PersistentVolume had no name";
}

NodeSet nodes_in(const CycleState& cycle, const PlaceLabel& label, std::vector<std::string> places) {
  std::ranges::sort(places);
  const auto select = [&](std::string_view key) {
    return cycle.cluster.matcher().select(
        api::Selector({api::Requirement{.key = std::string(key), .op = api::Operator::in, .values = places}}));
  };
  NodeSet nodes = select(label.successor) - cycle.cluster.nodes().topology(label.key).labelled();
  return nodes |= select(label.key);
}

// Like kube-scheduler's, this looks at named claims only, and not at ephemeral volumes.
class VolumeZone final : public PreFilterPlugin, public FilterPlugin, public EnqueueExtensions, public RefusalFacts {
 public:
  PreFilterResult pre_filter(const CycleState& cycle) override {
    const Storage& storage = cycle.cluster.storage();
    for (const api::PodVolume& volume : *cycle.shape.spec->volumes) {
      if (std::string refusal = volume.claim.empty()
                                    ? ""
                                    : objection(storage, volume.claim, storage.claim_of(cycle.pod.object.meta, volume));
          !refusal.empty()) {
        return {.refusal = std::move(refusal), .requeue_on = EventSet::storage()};
      }
    }
    return {};
  }

  void filter(const CycleState& cycle, FilterResults& results) override {
    const Storage& storage = cycle.cluster.storage();
    details_.clear();
    wanted_.clear();
    for (const api::PodVolume& volume : *cycle.shape.spec->volumes) {
      const api::PersistentVolumeClaim* claim =
          volume.claim.empty() ? nullptr : storage.claim_of(cycle.pod.object.meta, volume);
      if (const auto* bound =
              claim != nullptr ? storage.find<api::PersistentVolume>(claim->spec.volume_name) : nullptr) {
        add_tests(cycle, *bound, results);
      }
    }
  }

  [[nodiscard]] std::string reason(const CycleState& /*cycle*/, std::size_t /*tag*/) const override {
    return "node(s) had no available volume zone";
  }
  [[nodiscard]] std::string detail(const CycleState& /*cycle*/, std::size_t tag, NodeId /*node*/) const override {
    return details_[tag];
  }
  [[nodiscard]] std::vector<api::NodeTerm> wanted(const CycleState& /*cycle*/, std::size_t tag) const override {
    return {wanted_[tag]};
  }
  [[nodiscard]] EventSet events_to_register() const override { return EventSet::storage(); }

 private:
  void add_tests(const CycleState& cycle, const api::PersistentVolume& volume, FilterResults& results) {
    for (const PlaceLabel& label : place_labels) {
      const std::string* value = volume.meta.labels->find(label.key);
      const std::vector<std::string> places = split(value != nullptr ? *value : "", api::zone_separator);
      if (std::ranges::count(places, "") > 0) {
        continue;
      }
      // A node with none of the labels is taken to be in a cluster of one zone.
      NodeSet elsewhere(cycle.cluster.nodes().capacity());
      for (const PlaceLabel& any : place_labels) {
        elsewhere |= cycle.cluster.nodes().topology(any.key).labelled();
      }
      results.add({.tag = details_.size()}) -= elsewhere - nodes_in(cycle, label, places);
      wanted_.push_back({.labels = api::Selector(api::Labels{{std::string(label.successor), places.front()}})});
      details_.push_back(fmt::format("volume {} is in {}={}", volume.meta.name, label.key, *value));
    }
  }

  std::vector<std::string> details_;
  std::vector<api::NodeTerm> wanted_;
};

std::unique_ptr<Plugin> make_volume_zone(const api::Field& /*args*/, const Handle& /*handle*/) {
  return std::make_unique<VolumeZone>();
}

}  // namespace

/// Keeps a pod to the zones and regions that its volumes are labelled with.
Registration volume_zone_plugin() {
  using enum Point;
  return {.name = "VolumeZone",
          .points = {pre_filter, filter},
          .make = make_volume_zone,
          .code = ReasonCode::volume_location};
}

}  // namespace berth::plugins
