#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "api/field.h"
#include "base/error.h"

namespace berth::compose {

/// What `${NAME}` stands for: the process's environment first, and then a .env file. Values may be secrets, so no
/// message repeats one.
class Variables {
 public:
  /// `source` is the file's name, for errors.
  Result<> read_env_file(std::string_view text, const std::string& source);

  [[nodiscard]] std::optional<std::string> find(const std::string& name) const;

  /// Names that have neither a value nor a default count as empty, and are added to `unset`.
  Result<std::string> expand(std::string_view text, std::set<std::string>& unset) const;

  /// A copy in which each scalar but null is a string, with its variables expanded, and no key comes twice.
  /// Errors and warnings go to the Reading.
  [[nodiscard]] api::Document interpolate(api::Reading& reading) const;

 private:
  std::map<std::string, std::string> from_file_;
};

}  // namespace berth::compose
