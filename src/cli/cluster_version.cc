#include "cli/cluster_version.h"

#include <algorithm>
#include <array>
#include <map>

#include "api/disabled_fields.h"
#include "base/text.h"
#include "io/files/api_schema.h"
#include "sim/autoscalers/node_autoscaling.h"

namespace berth::cli {
namespace {

using VersionSource = api::VersionChoice::Source;

constexpr auto followed_gates = std::to_array<std::string_view>({
    "AllAlpha",
    "AllBeta",
#define BERTH_GATE(name, gate, ...) gate,
#include "api/features.def"
});

/// An API server stores nothing that is behind a gate which it has off.
void infer_gates(api::Input& input) {
  const api::Features usual = input.features();
  std::map<api::Feature, const api::Manifest*> witnesses;
  for (const api::Manifest& manifest : input.manifests) {
    if (manifest.is_applied()) {
      continue;
    }
    if (const auto* custom = std::get_if<api::CustomObject>(&manifest.object)) {
      const std::optional<api::Feature> feature = scaling::simulated_kinds().find(custom->kind)->feature;
      if (feature && !usual.has(*feature)) {
        witnesses.try_emplace(*feature, &manifest);
      }
    }
    for (const api::DisabledField& field : api::disabled_fields(manifest.object, usual)) {
      if (!field.is_refused) {  // Those would let a pod onto more nodes, which is never guessed.
        witnesses.try_emplace(field.feature, &manifest);
      }
    }
  }
  for (const auto& [feature, manifest] : witnesses) {
    if (input.gates.try_emplace(std::string(api::gate_of(feature)), true).second && input.features().has(feature)) {
      input.assumptions.insert(fmt::format("The feature gate {} is on, since the cluster has the {} {}.",
                                           api::gate_of(feature), api::kind_name(manifest->object),
                                           api::meta_of(manifest->object).name));
    }
  }
  std::erase_if(input.gates, [&](const auto& gate) { return !usual.objections_to({gate}).empty(); });
}

Result<> check_api_uses(api::Input& input, bool accepts_removed_apis) {
  const api::Features features = input.features();
  for (const api::ApiUse& use : input.api_uses) {
    const std::optional<std::string> objection = objection_to(use, features);
    const bool is_removed = features.has_removed(use.lifetime);
    if (!objection || (is_removed && accepts_removed_apis)) {
      continue;
    }
    const bool may_be_newer = !is_removed && input.version.source <= VersionSource::kubelet;
    const std::string message =
        api::locate(use.origin, use.kind, use.name,
                    {.line = use.place.line,
                     .field = use.place.field,
                     .cause = *objection + (may_be_newer ? "; if the cluster is newer, give --kube-version" : "")});
    // A control plane is often ahead of its kubelets.
    if (!may_be_newer || input.version.source != VersionSource::kubelet) {
      return fail("{}", message);
    }
    input.warnings.push_back(message);
  }
  return {};
}

std::string why_disabled(const api::DisabledField& field, const api::Features& features) {
  const std::string_view gate = api::gate_of(field.feature);
  const std::vector<std::string> objections = features.objections_to({{std::string(gate), true}});
  return fmt::format("{} needs --feature-gates {}=true{}{}", field.name, gate, objections.empty() ? "" : ", and ",
                     objections.empty() ? "" : objections.front());
}

}  // namespace

Result<> choose_version(const VersionOptions& options, api::Input& input) {
  for (const api::Manifest& manifest : input.manifests) {
    if (const auto* node = std::get_if<api::Node>(&manifest.object); node != nullptr && node->kubelet_version) {
      input.version.consider({.found = *node->kubelet_version, .source = VersionSource::kubelet});
    }
  }
  if (options.version) {
    input.version.consider({.found = *options.version, .source = VersionSource::flag});
  }
  Result<api::FeatureGates> gates = api::parse_feature_gates(options.feature_gates);
  BERTH_TRY(gates);
  input.gates = std::move(*gates);
  if (const std::vector<std::string> objections = input.features().objections_to(input.gates); !objections.empty()) {
    return fail("--feature-gates: {}{}", objections.front(), options.version ? "" : "; see --kube-version");
  }
  for (const auto& [gate, is_on] : input.gates) {
    if (std::ranges::count(followed_gates, gate) == 0) {
      input.assumptions.insert(fmt::format("The feature gate {:.128} changes nothing, since berth does not follow it{}",
                                           gate,
                                           nearest(gate, followed_gates) ? did_you_mean(gate, followed_gates) : "."));
    }
  }
  if (!options.version) {
    infer_gates(input);
  }
  return {};
}

Result<> check_against_version(api::Input& input, bool accepts_removed_apis) {
  BERTH_TRY(check_api_uses(input, accepts_removed_apis));
  const api::Features features = input.features();
  std::set<api::Feature> mentioned;
  for (const api::Manifest& manifest : input.manifests) {
    for (const api::DisabledField& field : api::disabled_fields(manifest.object, features)) {
      const std::string message = manifest.locate({.cause = why_disabled(field, features)});
      if (manifest.is_applied() && field.is_refused) {
        return fail("{}", message);
      }
      if (manifest.is_applied() || mentioned.insert(field.feature).second) {
        input.warnings.push_back(message + ", so it has no effect");
      }
    }
  }
  return {};
}

}  // namespace berth::cli
