#include "plugins/image_trust/image_trust.h"

#include <algorithm>

#include "engine/sieve.h"
#include "trust/judge.h"

namespace berth::plugins {
namespace {

class ImageTrust final : public Filter, public Commentator {
 public:
  void filter(const Cycle& cycle, Sieve& sieve) override {
    const api::Dossier& dossier = cycle.cluster.dossier();
    if (api::is_exempt(dossier.policies, cycle.shape.namespace_name)) {
      return;
    }
    verdict_ = judge_.of_images(dossier, images_of(cycle));
    NodeSet& passing = sieve.add({});
    const std::vector<NodeSet>& groups = groups_of(cycle.cluster);
    // A pod that is made for one node has no other to go to.  Claiming so never wins it a higher tier.
    if (cycle.shape.owner->ties_to_node() && !verdict_.is_refused) {
      std::ranges::for_each(std::span(groups).first(verdict_.tier), [&](const NodeSet& above) { passing -= above; });
      return;
    }
    allowed_ = NodeSet(passing.capacity());
    const std::size_t last = trust::rules_in(dossier).spills ? groups.size() - 1 : verdict_.tier;
    for (std::size_t tier = verdict_.tier; tier <= last && !verdict_.is_refused; ++tier) {
      allowed_ |= groups[tier];
    }
    passing &= allowed_;
  }

  [[nodiscard]] std::string reason(const Cycle& cycle, std::size_t /*tag*/) const override {
    return verdict_.is_refused ? "node(s) refused an image that may run nowhere"
                               : fmt::format("node(s) weren't in {}, which its images' trust calls for",
                                             trust::rules_in(cycle.cluster.dossier()).tiers[verdict_.tier].node_group);
  }

  [[nodiscard]] std::string detail(const Cycle& cycle, std::size_t /*tag*/, NodeId node) const override {
    const std::string& key = trust::rules_in(cycle.cluster.dossier()).node_label;
    const std::string* group = cycle.cluster.nodes()[node].meta.labels->find(key);
    return group != nullptr ? fmt::format("{} is {}", key, *group) : "has no label " + key;
  }

  [[nodiscard]] Changes helped_by() const override { return Changes::node | Changes::trust; }

  void comment(const Cycle& cycle, std::vector<std::string>& notes) override {
    const api::Dossier& dossier = cycle.cluster.dossier();
    if (api::is_exempt(dossier.policies, cycle.shape.namespace_name)) {
      notes.emplace_back("Its namespace is exempt from image trust.");
      return;
    }
    for (const std::string& image : images_of(cycle)) {
      notes.push_back(
          fmt::format("The image {}.", trust::describe(judge_.of_image(dossier, image), trust::rules_in(dossier))));
    }
  }

 private:
  static std::vector<std::string> images_of(const Cycle& cycle) {
    const api::Containers& containers = *cycle.shape.spec->containers;
    std::vector<std::string> images;
    std::ranges::transform(containers.list, std::back_inserter(images), &api::Container::image);
    std::ranges::copy(containers.mounted_images, std::back_inserter(images));
    return images;
  }

  /// By tier.
  const std::vector<NodeSet>& groups_of(const ClusterState& cluster) {
    if (const std::pair version(cluster.nodes().version(), cluster.dossier().version);
        std::exchange(groups_version_, version) != version) {
      const api::TrustRules& rules = trust::rules_in(cluster.dossier());
      groups_.clear();
      for (const api::TrustRules::Tier& tier : rules.tiers) {
        groups_.push_back(cluster.matcher().select(api::Selector(api::Labels{{rules.node_label, tier.node_group}})));
      }
    }
    return groups_;
  }

  trust::Judge judge_;
  trust::Verdict verdict_;
  std::vector<NodeSet> groups_;
  std::pair<std::uint64_t, std::uint64_t> groups_version_;
  NodeSet allowed_;
};

}  // namespace

std::unique_ptr<Plugin> make_image_trust(const api::Field& args) {
  args.allow({"apiVersion", "kind"});
  return std::make_unique<ImageTrust>();
}

}  // namespace berth::plugins
