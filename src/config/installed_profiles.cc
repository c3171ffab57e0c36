#include "config/installed_profiles.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "api/decode/json_parser.h"

namespace berth {
namespace {

Result<Configuration> configure_profiles(const nlohmann::json& profiles, const std::string& source) {
  const nlohmann::json whole{
      {"apiVersion", "kubescheduler.config.k8s.io/v1"}, {"kind", "KubeSchedulerConfiguration"}, {"profiles", profiles}};
  api::Document document;
  if (const auto parsed = api::JsonParser().parse(whole.dump(), 1, document); !parsed) {
    return fail("{}: {}", source, parsed.error().cause);
  }
  return configure(std::move(document), source);
}

}  // namespace

Configuration with_installed_profiles(api::Input& input) {
  Configuration configuration;
  nlohmann::json profiles = nlohmann::json::array({{{"schedulerName", api::default_scheduler}}});
  for (const auto& [deployment, text] : input.installed_profiles) {
    const auto is_shallow = [](int depth, nlohmann::json::parse_event_t /*event*/, const nlohmann::json& /*value*/) {
      return std::cmp_less(depth, api::limits::nesting);
    };
    const nlohmann::json own = nlohmann::json::parse(text, is_shallow, false);
    nlohmann::json joined = profiles;
    if (own.is_array()) {
      joined.insert(joined.end(), own.begin(), own.end());
    }
    const std::string source = "the profiles of Deployment " + deployment;
    Result<Configuration> wider =
        own.is_array() ? configure_profiles(joined, source) : fail("{}: not a JSON list", source);
    if (!wider) {
      input.warnings.push_back(wider.error().message + "; to have their pods judged, give them with --config");
      continue;
    }
    profiles = std::move(joined);
    configuration = std::move(*wider);
    configuration.is_from_file = false;
    configuration.profile_origins.clear();
    input.assumptions.insert(fmt::format("berth runs as a second scheduler, with {}.", source));
  }
  return configuration;
}

}  // namespace berth
