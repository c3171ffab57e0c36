#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace berth::api {

/// What the Kubernetes version in force does by default, as far as that changes where a pod may go.
class Features {
 public:
  struct Gate {
    std::string_view name;
    bool is_on;
  };

  Features();

  /// As in "1.34".
  [[nodiscard]] std::string_view version() const { return version_; }
  /// Nothing for a feature gate that has no bearing on scheduling.
  [[nodiscard]] std::optional<bool> is_enabled(std::string_view gate) const;

 private:
  std::string_view version_ = "1.34";
  std::span<const Gate> gates_;
};

}  // namespace berth::api
