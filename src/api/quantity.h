#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/flat_map.h"
#include "base/wide.h"

namespace berth::api {

/// A non-negative amount of a resource, exact to the thousandth to which the API server rounds it up.
class Quantity {
 public:
  constexpr Quantity() = default;
  static constexpr Quantity from_millis(Wide millis) { return Quantity(millis); }
  static constexpr Quantity from_units(Wide units) { return Quantity(units * 1000); }

  /// Reads every spelling that Kubernetes does: "1", "0.5", "500m", "1.5Gi", "129e6". Amounts past 2^63 - 1 are
  /// held at that.
  static Result<Quantity> parse(std::string_view text);

  [[nodiscard]] std::int64_t millis() const { return saturate(millis_); }
  [[nodiscard]] Wide exact_millis() const { return millis_; }
  /// Rounded up.
  [[nodiscard]] std::int64_t units() const { return saturate((millis_ + 999) / 1000); }

  /// The shortest exact spelling, with binary suffixes only if `binary`.
  [[nodiscard]] std::string to_string(bool binary) const;

  Quantity& operator+=(Quantity other) {
    millis_ += other.millis_;
    return *this;
  }
  auto operator<=>(const Quantity&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const Quantity& quantity) {
    return H::combine(std::move(state), quantity.millis());
  }

 private:
  explicit constexpr Quantity(Wide millis) : millis_(millis) {}

  Wide millis_ = 0;
};

using ResourceList = FlatMap<Quantity>;

}  // namespace berth::api
