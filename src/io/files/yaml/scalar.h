#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/decode/document.h"

namespace berth {

struct TypedScalar {
  api::Document::Type type;
  std::string text;  ///< As JSON would spell it.
};

/// What an unquoted scalar means to kubectl, which reads YAML 1.1: `yes` and `off` are booleans, and 010 is eight.
/// Nothing for a string.
std::optional<TypedScalar> resolve_plain_scalar(std::string_view text);

}  // namespace berth
