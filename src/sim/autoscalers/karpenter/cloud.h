#pragma once

#include "api/manifest.h"
#include "sim/autoscalers/fleet/fleet.h"
#include "sim/autoscalers/karpenter/objects.h"

namespace berth::karpenter {

/// Stands for Karpenter's cloud provider: it tells which nodes a NodePool can launch, from the price lists, the
/// NodeOverlays and the nodes that the cluster has.
class Cloud {
 public:
  Cloud(const ClusterState& cluster, const scaling::Fleet& fleet, const api::Input& input);

  /// What is taken for granted about the pool is added to `assumptions`.
  [[nodiscard]] scaling::NodePool realise(const NodePool& pool, std::set<std::string>& assumptions) const;

 private:
  using Siblings = std::map<std::string, std::shared_ptr<const scaling::Sibling>>;

  void note_labels_in(const api::PodSpec& spec);
  [[nodiscard]] std::vector<std::string> zones_of(const NodePool& pool) const;
  [[nodiscard]] bool is_open(const std::string& key, const NodePool& pool) const;
  [[nodiscard]] std::vector<std::optional<std::string>> choices_for(const std::string& key, const NodePool& pool) const;
  [[nodiscard]] std::vector<api::Labels> label_variants(const NodePool& pool, std::set<std::string>& assumptions) const;
  [[nodiscard]] scaling::Machine machine_of(const api::InstanceType& type, const NodePool& pool) const;
  /// Returns whether the type can be had there at all.
  [[nodiscard]] bool set_price(const api::InstanceType& type, scaling::Offer& offer) const;
  void apply_overlays(std::span<scaling::Offer> offers_of_a_type) const;

  const scaling::Catalog& catalog_;
  const scaling::Zones& zones_;
  std::vector<NodeOverlay> overlays_;                          ///< The heaviest first.
  std::map<std::string, std::set<std::string>> subnet_zones_;  ///< By NodeClass.
  /// By pool, then by type. An empty name stands for any.
  std::map<std::string, Siblings> siblings_;
  std::map<std::string, std::set<std::string>> wanted_;  ///< The values that pods name, for each label that they do.
};

/// The last word of the input on each object of a kind, by name.
template <typename T>
std::vector<T> objects_in(const api::Input& input) {
  std::map<std::string, const T*> by_name;
  for (const api::Manifest& manifest : input.manifests) {
    if (const T* object = api::get_custom<T>(manifest.object)) {
      const T*& kept = by_name[object->meta.name];
      kept = kept == nullptr || manifest.is_applied() || !kept->meta.uid.empty() ? object : kept;
    }
  }
  std::vector<T> objects;
  objects.reserve(by_name.size());
  for (const auto& [name, object] : by_name) {
    objects.push_back(*object);
  }
  return objects;
}

/// Karpenter's order: the heaviest first, and then the last in the alphabet.
template <typename T>
void sort_by_weight(std::vector<T>& objects) {
  std::ranges::sort(objects, std::greater{}, [](const T& one) { return std::tie(one.weight, one.meta.name); });
}

}  // namespace berth::karpenter
