#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "api/decode/field.h"
#include "base/error.h"

namespace berth::compose {

/// A Compose file in which each scalar but null is a string, with its variables expanded, and no key comes twice.
struct Interpolation {
  api::Document document;
  /// The scalars that the value of a variable went into, as they were written.
  std::map<api::Document::Index, std::string> written;
};

/// The variables that a text asks for.
struct References {
  std::set<std::string> unset;  ///< Those that have neither a value nor a default, and count as empty.
  bool has_value = false;       ///< Whether the value of any is in the result.
};

/// What `${NAME}` stands for: the process's environment first, and then a .env file. Values may be secrets, so no
/// message repeats one.
class Variables {
 public:
  /// `source` is the file's name, for errors.
  Result<> read_env_file(std::string_view text, const std::string& source);
  /// The entries of a service's env_file, whose values may refer to these variables.
  [[nodiscard]] Result<std::map<std::string, std::string>> parse_env_file(std::string_view text,
                                                                          const std::string& source) const;

  [[nodiscard]] std::optional<std::string> find(const std::string& name) const;

  Result<std::string> expand(std::string_view text, References& references) const;

  /// Errors and warnings go to the DecodeContext.
  [[nodiscard]] Interpolation interpolate(api::DecodeContext& reading) const;

 private:
  std::map<std::string, std::string> from_file_;
};

}  // namespace berth::compose
