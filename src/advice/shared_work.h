#pragma once

#include <functional>
#include <set>
#include <string>

#include "base/error.h"
#include "state/cluster_state.h"

namespace berth {

/// How trials that do not depend on one another are run.
struct Sharing {
  std::function<void(std::size_t done, std::size_t total)> progress = [](std::size_t, std::size_t) {};
  /// If given, copies of the process share the trials on a large cluster. It is the set to which the cluster reports
  /// its assumptions, so that theirs get there too.
  std::set<std::string>* assumptions = nullptr;

  [[nodiscard]] bool pays(const ClusterState& cluster, std::size_t trials) const;
};

/// Runs each of `count` trials, on every core where that pays. A trial may leave nothing but the text that it returns,
/// which `take` is given in this process, in any order.
Result<> run_trials(const ClusterState& cluster, std::size_t count, const Sharing& sharing,
                    const std::function<std::string(std::size_t position)>& trial,
                    const std::function<void(std::size_t position, std::string_view result)>& take);

}  // namespace berth
