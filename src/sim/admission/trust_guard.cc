#include "sim/admission/trust_guard.h"

#include <algorithm>

#include "base/string_map.h"

namespace berth {

Images images_of(const api::Field& pod) {
  Images images;
  for (const std::string_view list : {"initContainers", "containers", "ephemeralContainers"}) {
    for (const api::Field container : pod["spec"][list].items()) {
      images[container["name"].string()] = container["image"].string();
    }
  }
  for (const api::Field volume : pod["spec"]["volumes"].items()) {
    if (const api::Field image = volume["image"]) {
      images["volume " + volume["name"].string()] = image["reference"].string();
    }
  }
  return images;
}

Images images_of(const api::Containers& containers) {
  Images images;
  for (const api::Container& container : containers.list) {
    images[container.name] = container.image;
  }
  for (const std::string& image : containers.mounted_images) {
    images["volume of " + image] = image;
  }
  return images;
}

trust::RuleSets TrustGuard::rules_in(const PolicyCache& cache) const {
  using enum trust::Fallback;
  if (mode_ == Mode::off) {
    return {};
  }
  return trust::rules_in(cache.trust_store, mode_ == Mode::always ? default_rules : no_rules);
}

bool TrustGuard::guards(const std::string& namespace_name, const PolicyCache& cache) const {
  return !rules_in(cache).empty() && !api::is_exempt(cache.trust_store.policies, namespace_name);
}

trust::Verdict TrustGuard::worst_of(const Images& images, const api::TrustRules& rules, const PolicyCache& cache) {
  std::vector<std::string> all(images.size());
  std::ranges::transform(images, all.begin(), &Images::value_type::second);
  return judge_.of_images(cache.trust_store, rules, all);
}

Result<> TrustGuard::check_arrival(const Images& images, const std::string& node, const PolicyCache& cache) {
  const PolicyCache::Node* known = find_in(cache.nodes, node);
  for (const api::TrustRules* rules : rules_in(cache)) {
    const trust::Verdict verdict = worst_of(images, *rules, cache);
    if (verdict.is_refused) {
      return fail("the image {}", trust::describe(verdict, *rules));
    }
    const std::size_t tier = known != nullptr ? trust::tier_of(*known->labels, *rules).value_or(verdict.tier) : 0;
    if (tier < verdict.tier) {
      return fail("the node {} {} {}, and the image {}", node, known != nullptr ? "is in" : "is unknown and may be in",
                  rules->tiers[tier].node_group, trust::describe(verdict, *rules));
    }
  }
  return {};
}

Result<> TrustGuard::check_change(const Images& before, const Images& after, const std::string& node,
                                  const PolicyCache& cache) {
  Images changed;
  std::ranges::set_difference(after, before, std::inserter(changed, changed.end()));
  if (!node.empty()) {
    return check_arrival(changed, node, cache);
  }
  // A binding that was allowed for the old images may be on its way.
  for (const api::TrustRules* rules : rules_in(cache)) {
    if (const trust::Verdict verdict = worst_of(changed, *rules, cache);
        verdict.is_worse_than(worst_of(before, *rules, cache))) {
      return fail("a pod that awaits its node cannot take a less trusted image; make a new pod: the image {}",
                  trust::describe(verdict, *rules));
    }
  }
  return {};
}

std::vector<api::NodeTerm> TrustGuard::terms_to_stay_below(const Images& images, const PolicyCache& cache) {
  api::NodeTerm term;
  for (const api::TrustRules* rules : rules_in(cache)) {
    const std::size_t tier = worst_of(images, *rules, cache).tier;
    std::vector<std::string> above(tier);
    std::ranges::transform(std::span(rules->tiers).first(tier), above.begin(), &api::TrustRules::Tier::node_group);
    if (!above.empty()) {
      term.labels.add({.key = rules->node_label, .op = api::Operator::not_in, .values = std::move(above)});
    }
  }
  return term.labels.empty() ? std::vector<api::NodeTerm>() : std::vector{term};
}

}  // namespace berth
