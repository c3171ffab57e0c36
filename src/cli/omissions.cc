#include "cli/omissions.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "api/decode.h"
#include "base/text.h"
#include "plugins/registry.h"

namespace berth::cli {
namespace {

constexpr auto load_kinds = std::to_array<std::string_view>({"NodeLoad", "NodeMetrics"});
/// Nothing but an opt-in plugin reads these.
constexpr auto plugin_kinds = std::to_array<std::string_view>({"ElasticQuota", "PodGroup", "NodeResourceTopology"});

/// As with kubectl, case does not count, and the group may be left out.
bool names_kind(std::string_view given, std::string_view qualified) {
  return equal_but_for_case(given, qualified) || equal_but_for_case(given, qualified.substr(0, qualified.find('.')));
}

bool has_expression(const api::Manifest& manifest) {
  const auto* pod = std::get_if<api::Pod>(&manifest.object);
  const auto* workload = std::get_if<api::Workload>(&manifest.object);
  if (pod == nullptr && workload == nullptr) {
    return false;
  }
  const api::Directives& directives = *(pod != nullptr ? pod->spec : workload->pod.spec)->directives;
  return !directives.require.empty() || !directives.prefer.empty();
}

/// Whether a plugin that the profile has opted in to reads the kind.
bool opts_in_to(const Profile& profile, std::string_view kind) {
  return std::ranges::any_of(profile.score, [&](const Enabled<Scorer>& entry) {
    const plugins::Registration* plugin = plugins::find_plugin(entry.name);
    return plugin != nullptr && plugin->origin == plugins::Origin::opt_in &&
           std::ranges::count(plugin->add_on_kinds, kind) > 0;
  });
}

Result<> refuse_unlisted(api::Input& input, const std::function<bool(std::string_view)>& matters) {
  std::vector<std::string> resources;
  const api::Unlisted* first = nullptr;
  for (const api::Unlisted& unlisted : input.unlisted) {
    if (!matters(unlisted.kind->name)) {
      continue;
    }
    if (!unlisted.is_forbidden) {
      input.warnings.push_back(unlisted.cause + "; going on without them, as berth serve would");
      continue;
    }
    first = first != nullptr ? first : &unlisted;
    resources.push_back(api::qualified_kind(unlisted.kind->resource, unlisted.kind->api_version));
  }
  if (first == nullptr) {
    return {};
  }
  return fail(
      "cannot list {}, so the answer could be wrong. Ask for the ClusterRole berth:reader, which is in berth's "
      "deploy/reader.yaml; or name each kind that cannot matter, as in --ignore-kind {}. The first refusal was: {}",
      fmt::join(resources, ", "), api::qualified_kind(first->kind->name, first->kind->api_version), first->cause);
}

}  // namespace

void ignore_kinds(api::Input& input, std::span<const std::string> kinds) {
  const auto is_ignored = [&](std::string_view qualified) {
    return std::ranges::any_of(kinds, [&](const std::string& given) { return names_kind(given, qualified); });
  };
  std::erase_if(input.not_judged, [&](const api::NotJudged& one) { return is_ignored(one.kind); });
  std::erase_if(input.unlisted, [&](const api::Unlisted& one) {
    return is_ignored(api::qualified_kind(one.kind->name, one.kind->api_version));
  });
  std::ranges::sort(input.not_judged);
  input.not_judged.erase(std::ranges::unique(input.not_judged).begin(), input.not_judged.end());
}

Result<> check_lists(api::Input& input, const std::vector<Profile>& profiles) {
  return refuse_unlisted(input, [&](std::string_view kind) {
    if (std::ranges::count(load_kinds, kind) > 0) {
      return std::ranges::any_of(input.manifests, has_expression) ||
             std::ranges::any_of(profiles, [&](const Profile& profile) { return opts_in_to(profile, kind); });
    }
    return std::ranges::count(plugin_kinds, kind) == 0 || std::ranges::any_of(profiles, [&](const Profile& profile) {
             return std::ranges::count(profile.add_on_kinds, kind) > 0;
           });
  });
}

Result<> check_load_lists(api::Input& input) {
  return refuse_unlisted(input, [](std::string_view kind) { return std::ranges::count(load_kinds, kind) > 0; });
}

Result<> check_policy_list(api::Input& input) {
  return refuse_unlisted(input, [](std::string_view kind) { return kind == "SchedulingPolicy"; });
}

Result<> check_all_lists(api::Input& input) {
  return refuse_unlisted(input, [](std::string_view) { return true; });
}

}  // namespace berth::cli
