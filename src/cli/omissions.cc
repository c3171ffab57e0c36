#include "cli/omissions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "api/decode/kinds.h"
#include "base/text.h"
#include "plugins/registry.h"

namespace berth::cli {
namespace {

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
  const api::PodAnnotations& directives = *(pod != nullptr ? pod->spec : workload->pod.spec)->directives;
  return !directives.require.empty() || !directives.prefer.empty();
}

/// The plugins that bring the kind.
std::vector<const plugins::Registration*> readers_of(const api::Kind& kind) {
  std::vector<const plugins::Registration*> readers;
  for (const plugins::Registration& plugin : plugins::registry().all()) {
    if (std::ranges::count(plugin.kinds, kind.name, &api::Kind::name) > 0) {
      readers.push_back(&plugin);
    }
  }
  return readers;
}

bool is_opt_in(const plugins::Registration* plugin) {
  return plugin->origin == plugins::Origin::opt_in && plugin->why_mandatory.empty();
}

/// Whether a profile has opted in to a plugin that reads the kind.
bool is_opted_in(const api::Kind& kind, const std::vector<Profile>& profiles) {
  return std::ranges::any_of(readers_of(kind), [&](const plugins::Registration* plugin) {
    return is_opt_in(plugin) && std::ranges::any_of(profiles, [&](const Profile& profile) {
             return std::ranges::count(profile.plugin_names, plugin->name) > 0;
           });
  });
}

/// Whether only opt-in plugins read the kind, and no profile has one of them.
bool is_unread(const api::Kind& kind, const std::vector<Profile>& profiles) {
  const std::vector<const plugins::Registration*> readers = readers_of(kind);
  return !readers.empty() && std::ranges::all_of(readers, is_opt_in) && !is_opted_in(kind, profiles);
}

Result<> refuse_unlisted(api::Input& input, const std::function<bool(const api::Kind&)>& matters) {
  std::vector<std::string> resources;
  const api::Unlisted* first = nullptr;
  for (const api::Unlisted& unlisted : input.unlisted) {
    if (!matters(*unlisted.kind) || !unlisted.kind->is_in(input.features())) {
      continue;
    }
    if (unlisted.kind->is_dispensable) {  // Anyone is refused ConfigMaps, whether or not there is an autoscaler.
      if (unlisted.kind->only_name.empty()) {
        input.assumptions.insert(
            fmt::format("There are no {}, which berth may not list; deploy/reader.yaml has the rights.",
                        api::qualified_kind(unlisted.kind->resource, unlisted.kind->api_version)));
      }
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

void leave_unjudged(api::Input& input, api::NotJudged object, std::span<const std::string> ignored_kinds) {
  const auto place = std::ranges::lower_bound(input.not_judged, object);
  if ((place == input.not_judged.end() || *place != object) &&
      std::ranges::none_of(ignored_kinds, [&](const std::string& given) { return names_kind(given, object.kind); })) {
    input.not_judged.insert(place, std::move(object));
  }
}

Result<> check_lists(api::Input& input, const std::vector<Profile>& profiles) {
  return refuse_unlisted(input, [&](const api::Kind& kind) {
    return kind.is_measurement ? std::ranges::any_of(input.manifests, has_expression) || is_opted_in(kind, profiles)
                               : !is_unread(kind, profiles);
  });
}

void warn_of_unread_kinds(const std::vector<Profile>& profiles, api::Input& input) {
  std::set<std::string_view> seen;
  for (const api::Manifest& manifest : input.manifests) {
    const auto* custom = std::get_if<api::CustomObject>(&manifest.object);
    if (custom == nullptr || !seen.insert(custom->kind).second) {
      continue;
    }
    if (const api::Kind* kind = plugins::registry().kinds().find(custom->kind);
        kind != nullptr && is_unread(*kind, profiles)) {
      input.warnings.push_back(manifest.locate(
          {.cause = fmt::format("has no effect without a --config that enables {}", readers_of(*kind).front()->name)}));
    }
  }
}

Result<> check_load_lists(api::Input& input) { return refuse_unlisted(input, &api::Kind::is_measurement); }

Result<> check_policy_list(api::Input& input) {
  return refuse_unlisted(input, [](const api::Kind& kind) { return kind.name == "SchedulingPolicy"; });
}

Result<> check_all_lists(api::Input& input) {
  return refuse_unlisted(input, [](const api::Kind&) { return true; });
}

}  // namespace berth::cli
