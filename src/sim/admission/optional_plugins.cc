#include "sim/admission/optional_plugins.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/resources.h"
#include "base/string_map.h"

namespace berth {
namespace {

using Admitted = std::expected<void, api::FieldError>;

/// Whether `wide` tolerates all that `narrow` does, and for as long.
bool covers(const api::Toleration& wide, const api::Toleration& narrow) {
  const bool lasts =
      wide.effect != api::Effect::no_execute || !wide.seconds || (narrow.seconds && *narrow.seconds <= *wide.seconds);
  return (wide.key.empty() || wide.key == narrow.key) && (!wide.effect || wide.effect == narrow.effect) &&
         (!wide.value || (wide.value == narrow.value && wide.comparison == narrow.comparison)) && lasts;
}

bool is_covered(const api::Toleration& toleration, const api::Tolerations& others) {
  return std::ranges::any_of(others, [&](const api::Toleration& other) { return covers(other, toleration); });
}

void add_tolerations(const api::Tolerations& more, api::Tolerations& tolerations) {
  for (const api::Toleration& toleration : more) {
    if (!is_covered(toleration, tolerations)) {
      tolerations.push_back(toleration);
    }
  }
}

Admitted select_nodes(const api::Namespace& space, api::NodeRules& rules) {
  const api::Labels required = space.node_selector.value_or(api::Labels());
  rules.selector.fill_from(required);
  for (const auto& [key, value] : required) {
    if (rules.selector[key] != value) {
      return std::unexpected(api::FieldError{
          .field = "nodeSelector." + key,
          .cause = fmt::format("conflicts with \"{}\" in the node selector of Namespace {}", value, space.meta.name)});
    }
  }
  return {};
}

Admitted restrict_tolerations(const api::Namespace& space, const api::Containers& containers,
                              api::Tolerations& tolerations) {
  add_tolerations(space.default_tolerations.value_or(api::Tolerations()), tolerations);
  if (api::qos_class(containers) != "BestEffort") {
    add_tolerations({{.key = "node.kubernetes.io/memory-pressure", .effect = api::Effect::no_schedule}}, tolerations);
  }
  const api::Tolerations allowed = space.allowed_tolerations.value_or(api::Tolerations());
  for (const api::Toleration& toleration : tolerations) {
    if (!allowed.empty() && !is_covered(toleration, allowed)) {
      return std::unexpected(
          api::FieldError{.field = "tolerations",
                          .cause = fmt::format("the tolerationsWhitelist of Namespace {} does not allow \"{}\"",
                                               space.meta.name, toleration.key)});
    }
  }
  return {};
}

}  // namespace

api::Tolerations tolerations_for_extended_resources(const api::Containers& containers) {
  api::Tolerations tolerations;
  for (const auto& [name, unused] : api::total_requests(containers, {})) {
    if (api::is_extended(name)) {
      tolerations.push_back({.key = name, .effect = api::Effect::no_schedule});
    }
  }
  return tolerations;
}

void OptionalPlugins::learn(api::Namespace space) {
  api::Namespace& kept = namespaces_[space.meta.name];
  const auto keep = [&](auto member) { space.*member = space.*member ? space.*member : kept.*member; };
  keep(&api::Namespace::node_selector);
  keep(&api::Namespace::default_tolerations);
  keep(&api::Namespace::allowed_tolerations);
  kept = std::move(space);
}

bool OptionalPlugins::is_on(std::string_view plugin) const {
  const Choice* choice = find_in(choices_, plugin);
  return choice != nullptr && choice->is_on;
}

bool OptionalPlugins::is_any_on() const {
  return std::ranges::any_of(
      choices_, [](const auto& choice) { return choice.second.is_on && choice.first != admission_plugin::webhooks; });
}

Admitted OptionalPlugins::admit(const std::string& namespace_name, const api::Containers& containers,
                                api::Tolerations& tolerations, api::NodeRules& rules,
                                std::vector<std::string>& assumed) const {
  using admission_plugin::extended_resource_toleration;
  using admission_plugin::pod_node_selector;
  using admission_plugin::pod_toleration_restriction;
  static const api::Namespace unknown;
  const api::Namespace* found = find_in(namespaces_, namespace_name);
  const api::Namespace& space = found != nullptr ? *found : unknown;
  const auto note = [&](std::string_view plugin, bool acts) {
    if (const std::string& evidence = choices_.find(plugin)->second.evidence; acts && !evidence.empty()) {
      assumed.push_back(fmt::format("The API server runs {}, since {}.", plugin, evidence));
    }
  };
  if (is_on(pod_node_selector)) {
    note(pod_node_selector, space.node_selector.has_value());
    BERTH_TRY(select_nodes(space, rules));
  }
  if (is_on(pod_toleration_restriction)) {
    note(pod_toleration_restriction, space.default_tolerations || space.allowed_tolerations);
    BERTH_TRY(restrict_tolerations(space, containers, tolerations));
  }
  if (is_on(extended_resource_toleration)) {
    const std::size_t before = tolerations.size();
    add_tolerations(tolerations_for_extended_resources(containers), tolerations);
    note(extended_resource_toleration, tolerations.size() > before);
  }
  return {};
}

}  // namespace berth
