#pragma once

#include <span>
#include <string_view>

#include "base/error.h"

/// kube-scheduler's flags that berth has no use for.
namespace berth::cli {

struct ForeignFlag {
  std::string_view name;
  bool takes_value;
  /// Why ignoring it would be unsafe. Empty for one that is ignored with a warning.
  std::string_view refusal;
};

std::span<const ForeignFlag> foreign_flags();

/// An error if the flag must not be ignored.
Result<> check_foreign_flag(std::string_view name);

}  // namespace berth::cli
