#pragma once

#include "api/decode/field.h"
#include "plugins/node_resource_topology/admission.h"

namespace berth::plugins::numa {

class Strategy {
 public:
  /// A `scoringStrategy`. Errors go to the field's DecodeContext.
  explicit Strategy(const api::Field& field);

  /// Of the zones that the pod has just been given.
  [[nodiscard]] std::uint8_t score(const Zones& zones, const Needs& needs, const std::vector<Mask>& masks) const;

 private:
  enum class Type : std::uint8_t { least_allocated, most_allocated, balanced, fewest_zones };

  Type type_;
  FlatMap<double> weights_;
};

}  // namespace berth::plugins::numa
