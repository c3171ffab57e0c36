#pragma once

#include <map>
#include <span>

#include "plugins/dynamic_resources/value.h"

namespace re2 {
class RE2;
}

namespace berth::plugins::devices {

/// Compiled regular expressions, by their source.
using Patterns = std::map<std::string, std::shared_ptr<const re2::RE2>>;

/// A method's first argument is its receiver.
struct Call {
  std::span<const Value> arguments;
  Patterns& patterns;

  template <typename T = std::string>
  [[nodiscard]] const T& at(std::size_t position) const {
    return *arguments[position].as<T>();
  }
};

bool is_function(std::string_view name, bool is_method, std::size_t arguments);
Result<Value> call_function(std::string_view name, bool is_method, const Call& call);

}  // namespace berth::plugins::devices
