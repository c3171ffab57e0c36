#pragma once

#include <array>
#include <expected>
#include <map>
#include <string>
#include <vector>

#include "api/decode/field.h"
#include "api/objects.h"

namespace berth {

/// The admission plugins that an API server runs only if it is told to, or that run programs of the cluster's own.
namespace admission_plugin {
inline constexpr std::string_view extended_resource_toleration = "ExtendedResourceToleration";
inline constexpr std::string_view pod_node_selector = "PodNodeSelector";
inline constexpr std::string_view pod_toleration_restriction = "PodTolerationRestriction";
inline constexpr std::string_view webhooks = "MutatingAdmissionWebhook";
inline constexpr std::array all{extended_resource_toleration, pod_node_selector, pod_toleration_restriction, webhooks};
}  // namespace admission_plugin

/// Plays the first three of those, where they are on.
class OptionalPlugins {
 public:
  /// A namespace that is being applied keeps the annotations that it does not mention.
  void learn(api::Namespace space);
  [[nodiscard]] const std::map<std::string, api::Namespace>& namespaces() const { return namespaces_; }

  /// The first word on a plugin stands, so the user's comes before what the input shows. `evidence` is empty for that.
  void decide(std::string_view plugin, bool is_on, std::string evidence = "") {
    choices_.try_emplace(std::string(plugin), Choice{.is_on = is_on, .evidence = std::move(evidence)});
  }
  [[nodiscard]] bool is_on(std::string_view plugin) const;
  /// Of the three.
  [[nodiscard]] bool is_any_on() const;

  /// Appends to `assumed` a sentence on each plugin that acts on the pod, and was not named by the user.
  std::expected<void, api::FieldError> admit(const std::string& namespace_name, const api::Containers& containers,
                                             api::Tolerations& tolerations, api::NodeRules& rules,
                                             std::vector<std::string>& assumed) const;

 private:
  struct Choice {
    bool is_on;
    std::string evidence;
  };

  std::map<std::string, Choice, std::less<>> choices_;
  std::map<std::string, api::Namespace> namespaces_;
};

/// Those that ExtendedResourceToleration gives to a pod of these containers.
api::Tolerations tolerations_for_extended_resources(const api::Containers& containers);

}  // namespace berth
