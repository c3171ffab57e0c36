#pragma once

#include "framework/filter_plugin.h"

namespace berth {

/// Gives words to CycleState::within. FilterResults adds the test itself.
class ConfinementFilter final : public FilterPlugin {
 public:
  void filter(const CycleState& /*cycle*/, FilterResults& /*results*/) override {}
  [[nodiscard]] std::string reason(const CycleState& /*cycle*/, std::size_t /*tag*/) const override {
    return "node(s) were outside the gang's domain";
  }
  [[nodiscard]] std::string detail(const CycleState& cycle, std::size_t tag, NodeId /*node*/) const override {
    return reason(cycle, tag);
  }
};

}  // namespace berth
