#pragma once

#include <memory>
#include <variant>

#include "expr/syntax.h"
#include "plugins/dynamic_resources/devices.h"
#include "plugins/dynamic_resources/version.h"

/// The values of CEL that a device's selector deals in. An Error is one of CEL's, which `&&` and `||` can outvote.
namespace berth::plugins::devices {

struct Value;

struct List {
  std::shared_ptr<const std::vector<Value>> items;
};

/// What `.?` gives.
struct Maybe {
  std::shared_ptr<const Value> value;
};

/// A Kubernetes quantity.
struct Amount {
  Wide millis = 0;
};

/// `device`, one of its two maps of domains, or the map of one domain.
struct Place {
  enum class Part : std::uint8_t { whole, attributes, capacity };

  const std::string* driver = nullptr;
  const api::Device* device = nullptr;
  Part part = Part::whole;
  std::optional<std::string> domain;
};

struct Value : std::variant<bool, std::int64_t, double, std::string, List, Maybe, Amount, Version, Place> {
  using variant::variant;

  template <typename T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(this);
  }
};

inline constexpr std::size_t most_value_size = 1U << 16U;

inline std::unexpected<Error> no_overload() { return fail("no such overload"); }
Result<Value> list_of(std::vector<Value> items);

/// A list's items, or a map's keys.
Result<List> elements_of(const Value& value);
/// Nothing if the map has no such key.
Result<std::optional<Value>> member_of(const Value& value, const std::string& key);
Result<Value> index_into(const Value& value, const Value& key);
/// Arithmetic, a comparison, or `in`.
Result<Value> combine(expr::Op op, const Value& left, const Value& right);

}  // namespace berth::plugins::devices
