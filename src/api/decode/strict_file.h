#pragma once

#include <string_view>
#include <type_traits>

#include "api/decode/field.h"
#include "base/error.h"

namespace berth {

inline constexpr std::string_view own_version = "berth.dev/v1alpha1";

struct FileKind {
  std::string_view name;
  std::string_view api_version;
};

/// Decodes a file of settings, in which an unknown field is an error. `source` names it in errors.
template <typename Decode>
Result<std::invoke_result_t<Decode, api::Field>> read_strictly(const api::Document& document, std::string_view source,
                                                               FileKind kind, Decode decode) {
  api::DecodeContext reading{.document = document, .validation = api::FieldValidation::applied};
  const api::Field root = reading.object();
  for (const auto& [field, wanted] : {std::pair("kind", kind.name), std::pair("apiVersion", kind.api_version)}) {
    if (const std::string_view found = root[field].text(); found != wanted) {
      root[field].fail(fmt::format("expected {}, found \"{:.64}\"", wanted, found));
    }
  }
  auto decoded = decode(root);
  if (reading.error) {
    return fail("{}:{}: {}: {}", source, reading.error->line, kind.name, reading.error->to_string());
  }
  return decoded;
}

}  // namespace berth
