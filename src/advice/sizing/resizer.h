#pragma once

#include "sim/admission/admission.h"

namespace berth::sizing {

/// To a whole millicore or mebibyte.
std::int64_t round_up(std::string_view resource, double amount);

/// Changes the requests of a pod's containers, and their limits with them, only as far as the API server accepts.
/// A Guaranteed pod stays so.
class Resizer {
 public:
  /// `containers` have their defaults.
  Resizer(const Admission& admission, std::string namespace_name, api::Containers containers);

  /// Appends to `reasons` a sentence on any limit that it raises, and on any LimitRange that stops it short.
  void set_request(std::size_t container, std::string_view resource, std::int64_t wanted,
                   std::vector<std::string>& reasons);

  [[nodiscard]] const api::Containers& containers() const { return containers_; }

 private:
  using Edit = std::function<void(api::Container&, api::Quantity)>;

  /// Makes the edit with the amount nearest to `wanted` that is accepted, going from `from`, the present one.
  /// Returns why that is not `wanted`.
  std::optional<std::string> approach(std::size_t container, std::string_view resource, std::int64_t from,
                                      std::int64_t wanted, const Edit& edit);

  const Admission& admission_;
  std::string namespace_name_;
  api::Containers containers_;
  bool is_guaranteed_;
};

}  // namespace berth::sizing
