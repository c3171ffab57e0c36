#pragma once

#include "api/decode/field.h"
#include "framework/plugin.h"
#include "plugins/load/forecast.h"

namespace berth {

/// A plugin that goes by real load, with the arguments that all such have: metricProvider, maxSampleAge and warmUp.
class LoadReader : public virtual Plugin {
 public:
  /// Errors go to the field's DecodeContext.
  LoadReader(const api::Field& args, const Handle& handle, std::function<Use(const PodShape&)> estimate = nominal_use);

  /// The events by which a node's load changes.
  static EventSet load_events() { return EventSet(api::load_kinds()) | EventSet{cluster_event::node_annotation}; }

 protected:
  [[nodiscard]] Forecast& forecast() { return forecast_; }
  [[nodiscard]] const Forecast& forecast() const { return forecast_; }

 private:
  Forecast forecast_;
};

}  // namespace berth
