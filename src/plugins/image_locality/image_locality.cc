#include <algorithm>
#include <cmath>

#include "base/slot_cache.h"
#include "framework/normaliser.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

constexpr double mebibyte = 1024 * 1024;
/// Images that add up to less than this are no reason to prefer a node.
constexpr double least_size = 23 * mebibyte;
constexpr double most_size_per_container = 1000 * mebibyte;

std::string with_tag(const std::string& image) {
  const std::size_t last = image.find_last_of(":/");
  return last != std::string::npos && image[last] == ':' ? image : image + ":latest";
}

class ImageLocality final : public ScorePlugin {
 public:
  Scores score(const CycleState& cycle, const NodeSet& /*feasible*/) override {
    const NodeTable& nodes = cycle.cluster.nodes();
    if (!nodes.has_images()) {
      return {};
    }
    images_.clear();
    for (const api::Container& container : cycle.shape.spec->containers->list) {
      images_.push_back(container.image);
    }
    const api::Features& features = cycle.cluster.features();
    const std::size_t containers = images_.size();
    if (features.has(api::Feature::image_volume_locality)) {
      std::ranges::copy(cycle.shape.spec->containers->mounted_images, std::back_inserter(images_));
    }
    const std::size_t ceiling = features.has(api::Feature::image_volume_ceiling) ? images_.size() : containers;
    auto [column, hit] = cache_.lookup(images_, (nodes.image_version() << 16U) + ceiling);
    if (!hit) {
      compute(nodes, ceiling, column.scores);
      column.edition = new_edition();
    }
    return {.by_node = column.scores, .edition = column.edition};
  }

 private:
  struct Column {
    std::vector<std::uint8_t> scores;
    Edition edition{};
  };

  /// Leaves `scores` empty if no node holds any of the images. The top score takes `ceiling` large ones.
  void compute(const NodeTable& nodes, std::size_t ceiling, std::vector<std::uint8_t>& scores) {
    scores.clear();
    std::span<double> sizes;
    for (const std::string& image : images_) {
      const NodeTable::ImageHolders* holders = nodes.holders_of(with_tag(image));
      if (holders == nullptr) {
        continue;
      }
      sizes = sizes.empty() ? normaliser_.start(nodes.capacity()) : sizes;
      // An image counts for less the fewer nodes have it, so that pods do not pile onto the first to pull it.
      // kube-scheduler keeps one size for an image, whatever other nodes report.
      const double share = static_cast<double>(holders->size()) / static_cast<double>(nodes.size());
      const double size = std::trunc(static_cast<double>(holders->begin()->second) * share);
      for (const auto& [node, reported_size] : *holders) {
        sizes[index(node)] += size;
      }
    }
    if (sizes.empty()) {
      return;
    }
    const double most_size = most_size_per_container * static_cast<double>(ceiling);
    std::ranges::transform(sizes, sizes.begin(), [&](double size) { return std::clamp(size, least_size, most_size); });
    const auto scaled =
        normaliser_.rescale({.slope = top_score, .offset = -top_score * least_size, .divisor = most_size - least_size});
    scores.assign(scaled.begin(), scaled.end());
  }

  std::vector<std::string> images_;
  SlotCache<std::vector<std::string>, Column> cache_{2048};
  Normaliser normaliser_;
};

std::unique_ptr<Plugin> make_image_locality(const api::Field& /*args*/, const Handle& /*handle*/) {
  return std::make_unique<ImageLocality>();
}

}  // namespace

/// Prefers nodes that already hold the pod's images.
Registration image_locality_plugin() {
  using enum Point;
  return {.name = "ImageLocality", .points = {score}, .make = make_image_locality};
}

}  // namespace berth::plugins
