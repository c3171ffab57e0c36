#pragma once

#include <memory>

#include "cli/command_input.h"
#include "io/kube/cluster_mirror.h"

namespace berth::cli {

/// An input that is read again when its cluster or its files have changed. It is for one thread at a time.
class FollowedInput {
 public:
  /// Reads it for the first time.
  static Result<std::unique_ptr<FollowedInput>> start(OfflineOptions options);

  /// It differs whenever latest() would give something new.
  [[nodiscard]] std::string version() const;
  Result<std::shared_ptr<const CommandInput>> latest();

 private:
  OfflineOptions options_;
  operators::CustomKinds custom_kinds_;
  std::unique_ptr<ClusterMirror> mirror_;
  std::string version_;
  std::shared_ptr<const CommandInput> input_;
};

}  // namespace berth::cli
