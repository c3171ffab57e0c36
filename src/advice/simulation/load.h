#pragma once

#include <map>
#include <vector>

#include "api/decode/document.h"
#include "base/error.h"
#include "sim/kubelet/kubelets.h"
#include "sim/workload_name.h"

namespace berth::simulation {

/// Seconds since the simulation began.
/// The work that is asked of one workload over time, in units of the user's choosing, and what it makes a pod use.
struct Demand {
  struct Point {
    Second at;
    double value;
  };

  WorkloadName workload;
  std::string container;      ///< The one that does the work. Empty for the first.
  std::vector<Point> points;  ///< At least one, in order of time.
  Second period = 0;          ///< Zero if the curve does not repeat.
  Second startup = 0;         ///< From a pod's binding until it serves.
  double capacity = 0;        ///< The most that one pod serves.
  // By resource or metric, in thousandths.
  std::map<std::string, double> idle;
  std::map<std::string, double> per_unit;

  /// On the straight line between the points around that time.
  [[nodiscard]] double at(Second time) const;
  [[nodiscard]] bool states(const std::string& metric) const {
    return idle.contains(metric) || per_unit.contains(metric);
  }
  /// In thousandths, of a pod that serves this much.
  [[nodiscard]] double use(const std::string& metric, double served) const;
};

struct Load {
  Second duration = 0;
  std::vector<Demand> demands;
};

/// `source` names the file in errors.
Result<Load> read_load(const api::Document& document, std::string_view source, const std::string& namespace_name);

}  // namespace berth::simulation
