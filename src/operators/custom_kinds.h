#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "api/decode/kinds.h"
#include "base/error.h"

namespace berth::operators {

/// The kinds of custom resource whose pods berth works out. Their objects are read as api::CustomWorkload.
class CustomKinds {
 public:
  /// Those of these WorkloadKinds files, which take the place of any that berth ships, and then berth's own.
  static Result<CustomKinds> load(std::span<const std::string> paths);

  /// This must outlive the registry, and all that is read with it.
  void add_to(api::KindRegistry& registry) const;

 private:
  class Decoder;

  std::vector<std::shared_ptr<const Decoder>> decoders_;
};

}  // namespace berth::operators
