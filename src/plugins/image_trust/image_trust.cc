#include "plugins/image_trust/image_trust.h"

#include <algorithm>

#include "engine/sieve.h"

namespace berth::plugins {
namespace {

std::vector<std::string> images_to_judge(const Cycle& cycle) {
  const api::Containers& containers = *cycle.shape.spec->containers;
  std::vector<std::string> images;
  std::ranges::transform(containers.list, std::back_inserter(images), &api::Container::image);
  std::ranges::copy(containers.mounted_images, std::back_inserter(images));
  return images;
}

}  // namespace

void ImageTrust::refresh(const ClusterState& cluster) {
  const std::pair version(cluster.nodes().version(), cluster.dossier().version);
  if (std::exchange(sets_version_, version) == version) {
    return;
  }
  sets_.clear();
  for (const api::TrustRules* rules : trust::rules_in(cluster.dossier(), fallback_)) {
    RuleSet& set = sets_.emplace_back(RuleSet{.rules = rules});
    for (const api::TrustRules::Tier& tier : rules->tiers) {
      set.groups.push_back(cluster.matcher().select(api::Selector(api::Labels{{rules->node_label, tier.node_group}})));
    }
  }
}

void ImageTrust::narrow(const Cycle& cycle, const RuleSet& set, NodeSet& passing) {
  const trust::Verdict& verdict = set.verdict;
  // A pod that is made for one node has no other to go to. Claiming so never wins it a higher tier.
  if (cycle.shape.owner->ties_to_node() && !verdict.is_refused) {
    std::ranges::for_each(std::span(set.groups).first(verdict.tier), [&](const NodeSet& above) { passing -= above; });
    return;
  }
  allowed_.reset(passing.capacity());
  const std::size_t last = set.rules->spills ? set.groups.size() - 1 : verdict.tier;
  for (std::size_t tier = verdict.tier; tier <= last && !verdict.is_refused; ++tier) {
    allowed_ |= set.groups[tier];
  }
  passing &= allowed_;
}

void ImageTrust::filter(const Cycle& cycle, Sieve& sieve) {
  refresh(cycle.cluster);
  const api::Dossier& dossier = cycle.cluster.dossier();
  if (sets_.empty() || api::is_exempt(dossier.policies, cycle.shape.namespace_name)) {
    return;
  }
  const std::vector<std::string> images = images_to_judge(cycle);
  for (std::size_t tag = 0; tag < sets_.size(); ++tag) {
    sets_[tag].verdict = judge_.of_images(dossier, *sets_[tag].rules, images);
    narrow(cycle, sets_[tag], sieve.add({.tag = tag}));
  }
}

std::string ImageTrust::reason(const Cycle& /*cycle*/, std::size_t tag) const {
  const RuleSet& set = sets_[tag];
  return set.verdict.is_refused ? "node(s) refused an image that may run nowhere"
                                : fmt::format("node(s) weren't in {}, which its images' trust calls for",
                                              set.rules->tiers[set.verdict.tier].node_group);
}

std::string ImageTrust::detail(const Cycle& cycle, std::size_t tag, NodeId node) const {
  const std::string& key = sets_[tag].rules->node_label;
  const std::string* group = cycle.cluster.nodes()[node].meta.labels->find(key);
  return group != nullptr ? fmt::format("{} is {}", key, *group) : "has no label " + key;
}

void ImageTrust::comment(const Cycle& cycle, std::vector<std::string>& notes) {
  refresh(cycle.cluster);
  const api::Dossier& dossier = cycle.cluster.dossier();
  if (!sets_.empty() && api::is_exempt(dossier.policies, cycle.shape.namespace_name)) {
    notes.emplace_back("Its namespace is exempt from image trust.");
    return;
  }
  for (const RuleSet& set : sets_) {
    for (const std::string& image : images_to_judge(cycle)) {
      notes.push_back(
          fmt::format("The image {}.", trust::describe(judge_.of_image(dossier, *set.rules, image), *set.rules)));
    }
  }
}

std::unique_ptr<Plugin> make_image_trust(const api::Field& args) {
  args.allow({"apiVersion", "kind"});
  return std::make_unique<ImageTrust>();
}

}  // namespace berth::plugins
