#include <algorithm>

#include "framework/filter_results.h"
#include "plugins/registry.h"
#include "plugins/trust/decode_policy.h"
#include "plugins/trust/judge.h"

namespace berth::plugins {
namespace {

std::vector<std::string> images_to_judge(const CycleState& cycle) {
  const api::Containers& containers = *cycle.shape.spec->containers;
  std::vector<std::string> images;
  std::ranges::transform(containers.list, std::back_inserter(images), &api::Container::image);
  std::ranges::copy(containers.mounted_images, std::back_inserter(images));
  return images;
}

/// The policies and the grades.
class TrustState final : public StateExtension {
 public:
  explicit TrustState(ClusterState& cluster) : cluster_(cluster) {}

  [[nodiscard]] const api::ImageTrustStore& trust_store() {
    trust_store_.now = cluster_.date();
    return trust_store_;
  }

  bool store(const api::CustomObject& object, bool exists) override {
    return keep(trust_store_.policies, object, exists) || keep(trust_store_.grades, object, exists);
  }

  /// If one profile asks for the default rules, a pod must not get round them by naming another.
  trust::Fallback fallback = trust::Fallback::no_rules;

 private:
  template <typename T>
  bool keep(std::map<std::string, T>& kept, const api::CustomObject& object, bool exists) {
    if (const T* typed = object.as<T>()) {
      set(kept, object.meta.name, exists ? std::optional(*typed) : std::nullopt);
    }
    return object.as<T>() != nullptr;
  }

  template <typename T>
  void set(std::map<std::string, T>& kept, const std::string& name, std::optional<T> object) {
    ++trust_store_.version;
    cluster_.journal().record(
        [this, &kept, name, before = exchange_entry(kept, name, std::move(object))] { set(kept, name, before); });
  }

  ClusterState& cluster_;
  api::ImageTrustStore trust_store_;
};

/// Sends a pod to the node group of its least trusted image. The tiers are the SchedulingPolicies', so that the
/// webhook goes by the same. It is in every profile, since a pod chooses its own, and does nothing without rules.
class ImageTrust final : public FilterPlugin, public EnqueueExtensions, public ExplainPlugin {
 public:
  explicit ImageTrust(TrustState& state) : state_(state) {}

  void filter(const CycleState& cycle, FilterResults& results) override;
  [[nodiscard]] std::string reason(const CycleState& cycle, std::size_t tag) const override;
  [[nodiscard]] std::string detail(const CycleState& cycle, std::size_t tag, NodeId node) const override;
  [[nodiscard]] EventSet events_to_register() const override { return EventSet(api::trust_kinds()); }
  void comment(const CycleState& cycle, std::vector<std::string>& notes) override;

 private:
  /// One policy's rules. Its position is the tag of its test.
  struct RuleSet {
    const api::TrustRules* rules = nullptr;
    std::vector<NodeSet> groups;  ///< By tier.
    trust::Verdict verdict;       ///< On the pod of this cycle.
  };

  void refresh(const ClusterState& cluster);
  void keep_allowed(const CycleState& cycle, const RuleSet& set, NodeSet& passing);

  TrustState& state_;
  trust::Judge judge_;
  std::vector<RuleSet> sets_;
  std::pair<std::uint64_t, std::uint64_t> sets_version_;
  NodeSet allowed_;
};

void ImageTrust::refresh(const ClusterState& cluster) {
  const std::pair version(cluster.nodes().version(), state_.trust_store().version);
  if (std::exchange(sets_version_, version) == version) {
    return;
  }
  sets_.clear();
  for (const api::TrustRules* rules : trust::rules_in(state_.trust_store(), state_.fallback)) {
    RuleSet& set = sets_.emplace_back(RuleSet{.rules = rules});
    for (const api::TrustRules::Tier& tier : rules->tiers) {
      set.groups.push_back(cluster.matcher().select(api::Selector(api::Labels{{rules->node_label, tier.node_group}})));
    }
  }
}

void ImageTrust::keep_allowed(const CycleState& cycle, const RuleSet& set, NodeSet& passing) {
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

void ImageTrust::filter(const CycleState& cycle, FilterResults& results) {
  refresh(cycle.cluster);
  const api::ImageTrustStore& trust_store = state_.trust_store();
  if (sets_.empty() || api::is_exempt(trust_store.policies, cycle.shape.namespace_name)) {
    return;
  }
  const std::vector<std::string> images = images_to_judge(cycle);
  for (std::size_t tag = 0; tag < sets_.size(); ++tag) {
    sets_[tag].verdict = judge_.of_images(trust_store, *sets_[tag].rules, images);
    keep_allowed(cycle, sets_[tag], results.add({.tag = tag}));
  }
}

std::string ImageTrust::reason(const CycleState& /*cycle*/, std::size_t tag) const {
  const RuleSet& set = sets_[tag];
  return set.verdict.is_refused ? "node(s) refused an image that may run nowhere"
                                : fmt::format("node(s) weren't in {}, which its images' trust calls for",
                                              set.rules->tiers[set.verdict.tier].node_group);
}

std::string ImageTrust::detail(const CycleState& cycle, std::size_t tag, NodeId node) const {
  const std::string& key = sets_[tag].rules->node_label;
  const std::string* group = cycle.cluster.nodes()[node].meta.labels->find(key);
  return group != nullptr ? fmt::format("{} is {}", key, *group) : "has no label " + key;
}

void ImageTrust::comment(const CycleState& cycle, std::vector<std::string>& notes) {
  refresh(cycle.cluster);
  const api::ImageTrustStore& trust_store = state_.trust_store();
  if (!sets_.empty() && api::is_exempt(trust_store.policies, cycle.shape.namespace_name)) {
    notes.emplace_back("Its namespace is exempt from image trust.");
    return;
  }
  for (const RuleSet& set : sets_) {
    for (const std::string& image : images_to_judge(cycle)) {
      notes.push_back(
          fmt::format("The image {}.", trust::describe(judge_.of_image(trust_store, *set.rules, image), *set.rules)));
    }
  }
}

std::unique_ptr<Plugin> make_image_trust(const api::Field& args, const Handle& handle) {
  args.allow({"apiVersion", "kind"});
  auto& state = handle.cluster.extend<TrustState>();
  state.fallback = handle.is_enabled ? trust::Fallback::default_rules : state.fallback;
  return std::make_unique<ImageTrust>(state);
}

}  // namespace

Registration image_trust_plugin() {
  using enum Point;
  return {.name = "ImageTrust",
          .points = {pre_filter, filter},
          .make = make_image_trust,
          .origin = Origin::opt_in,
          .kinds = api::trust_kinds(),
          .why_mandatory = "trust rules hold in every profile; exempt a namespace with the policy's exemptNamespaces"};
}

}  // namespace berth::plugins
