#pragma once

#include <fmt/format.h>

#include <expected>
#include <string>
#include <string_view>
#include <utility>

namespace berth {

/// Bad input or a failed call. The message names the file or object, the field and, where it can, the fix.
/// A pod that does not fit is a verdict and never an Error.
struct Error {
  std::string message;
};

template <typename T = void>
using Result = std::expected<T, Error>;

template <typename... Args>
[[nodiscard]] std::unexpected<Error> fail(fmt::format_string<Args...> format, Args&&... args) {
  return std::unexpected(Error{fmt::format(format, std::forward<Args>(args)...)});
}

[[noreturn]] void abort_on_bug(std::string_view broken);

/// Aborts unless `holds`. For berth's own mistakes alone: no input may be able to break an invariant.
inline void invariant(bool holds, std::string_view what) {
  if (!holds) [[unlikely]] {
    abort_on_bug(what);
  }
}

}  // namespace berth

/// Returns from the calling function with the error of a Result, if it holds one.
#define BERTH_TRY(result)                     \
  if (const auto& tried = (result); !tried) { \
    return std::unexpected(tried.error());    \
  }                                           \
  static_cast<void>(0)
