#include "api/kube_version.h"

#include <fmt/format.h>

#include <array>

#include "api/features.h"
#include "base/ids.h"
#include "base/text.h"

namespace berth::api {

std::optional<KubeVersion> KubeVersion::parse(std::string_view text) {
  constexpr std::int64_t largest = 9999;
  text = trimmed(text);
  text.remove_prefix(text.starts_with('v') ? 1 : 0);
  const std::vector<std::string> parts = split(text.substr(0, text.find_first_of("-+")), ".");
  if (parts.size() < 2 || parts.size() > 3 || parts[0] != "1") {
    return std::nullopt;
  }
  const std::optional<std::int64_t> minor = parse_integer(parts[1]);
  const std::optional<std::int64_t> patch = parts.size() > 2 ? parse_integer(parts[2]) : 0;
  if (!minor || !patch || *minor > largest || *patch > largest) {
    return std::nullopt;
  }
  const KubeVersion version{.minor = static_cast<std::int32_t>(*minor), .patch = static_cast<std::int32_t>(*patch)};
  const KubeVersion tested = nearest_release(version).version;
  return parts.size() == 2 && tested.minor == version.minor ? tested : version;
}

std::string KubeVersion::to_string() const { return fmt::format("1.{}.{}", minor, patch); }

std::string KubeVersion::minor_name() const { return fmt::format("1.{}", minor); }

std::vector<KubeVersion> KubeVersion::steps_to(KubeVersion later) const {
  std::vector<KubeVersion> steps;
  for (std::int32_t next = minor + 1; next <= later.minor; ++next) {
    steps.push_back({.minor = next});
  }
  return steps;
}

VersionChoice VersionChoice::usual() { return {.found = Features().version()}; }

std::string_view VersionChoice::source_name() const {
  static constexpr auto names =
      std::to_array<std::string_view>({"default", "kubelet", "snapshot", "apiServer", "flag"});
  return names.at(index(source));
}

std::string VersionChoice::to_string() const {
  static constexpr auto origins =
      std::to_array<std::string_view>({"since the input gives no version", "the newest kubelet's version",
                                       "the snapshot's version", "the API server's version", "as asked"});
  const Release& release = nearest_release(found);
  const std::string_view origin = origins.at(index(source));
  const std::string_view caveat = release.is_verified ? "" : ". berth is not verified against this version";
  if (release.version.minor == found.minor) {
    return fmt::format("Kubernetes {}, {}{}", found.to_string(), origin, caveat);
  }
  return fmt::format("Kubernetes {}, the nearest that berth knows to {}, {}{}", release.version.to_string(),
                     found.minor_name(), origin, caveat);
}

}  // namespace berth::api
