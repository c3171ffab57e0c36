#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace berth::api {

/// A release of Kubernetes 1.
struct KubeVersion {
  std::int32_t minor = 0;
  std::int32_t patch = 0;

  /// Reads "1.36", "1.36.3" and "v1.33.4-eks-3025e55". With no patch, it is the release that berth is tested against.
  static std::optional<KubeVersion> parse(std::string_view text);

  /// "1.36.3".
  [[nodiscard]] std::string to_string() const;
  /// "1.36".
  [[nodiscard]] std::string minor_name() const;
  /// Whether the skew policy lets an API server of this version have that kubelet.
  [[nodiscard]] bool supports_kubelet(KubeVersion kubelet) const {
    return kubelet.minor <= minor && kubelet.minor >= minor - 3;
  }
  /// The minor versions after this one, up to and with `later`. A control plane may skip none of them.
  [[nodiscard]] std::vector<KubeVersion> steps_to(KubeVersion later) const;
  [[nodiscard]] bool is_of_earlier_series_than(KubeVersion other) const { return minor < other.minor; }
  auto operator<=>(const KubeVersion&) const = default;
};

/// The minor versions that have some kind or field.
struct Lifetime {
  std::int32_t introduced = 0;
  std::int32_t removed = INT32_MAX;

  auto operator<=>(const Lifetime&) const = default;
};

/// The version that a cluster is taken to have, and why.
struct VersionChoice {
  enum class Source : std::uint8_t { none, kubelet, snapshot, api_server, flag };

  KubeVersion found;  ///< It may be one that berth does not know.
  Source source = Source::none;

  /// For when nothing tells.
  static VersionChoice usual();

  /// A later Source overrules an earlier one. Of two versions from one source, the newer counts.
  void consider(const VersionChoice& other) {
    *this = std::tie(other.source, other.found) > std::tie(source, found) ? other : *this;
  }

  /// As JSON has it, such as "apiServer".
  [[nodiscard]] std::string_view source_name() const;
  /// "Kubernetes 1.33.4, the API server's version", with any reservation after it.
  [[nodiscard]] std::string to_string() const;
  bool operator==(const VersionChoice&) const = default;
};

}  // namespace berth::api
