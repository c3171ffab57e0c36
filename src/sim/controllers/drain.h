#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "sim/controllers/budgets.h"

namespace berth {

/// A pod that a drain cannot evict.
struct Blocked {
  std::string pod;
  std::string node;
  std::string budget;
  std::string reason;
};

/// The pod of this name, if it is still one that was running at the start.
std::optional<PodId> find_running(const ClusterState& cluster, const std::string& key);

/// The Eviction API and the disruption controller: which of the pods that are to go may do so now.
class Drain {
 public:
  /// Make it before the cluster changes: it notes how far each budget's status is from what the pods in the input give.
  explicit Drain(const SimulatedCluster& simulated);
  /// For these pods alone, which are added.
  Drain(const SimulatedCluster& simulated, std::span<const PodId> pods);

  void add(PodId pod);
  /// The caller evicts these. Ask again once their replacements have had their turn, as kubectl drain does.
  std::vector<PodId> take_evictable();
  [[nodiscard]] std::vector<Blocked> blocked() const;

 private:
  /// One budget, and the pods that wait for it.
  struct Line {
    const api::DisruptionBudget* budget = nullptr;
    std::int64_t offset = 0;
    std::int64_t expected = 0;  ///< When the drain began. A pod that is lost meanwhile is still missed.
    std::vector<std::string> unready_waiting;
    std::deque<std::string> waiting;
    std::vector<std::string> evicted;
  };

  void open_line(const api::DisruptionBudget& budget);
  [[nodiscard]] std::int64_t spare_in(const Line& line) const;
  void advance(Line& line, std::vector<PodId>& evictable);

  const SimulatedCluster& simulated_;
  const ClusterState& cluster_;
  std::map<std::string, Line> lines_;
  std::vector<std::string> uncovered_;
  std::vector<Blocked> covered_twice_;
  bool has_started_ = false;
};

}  // namespace berth
