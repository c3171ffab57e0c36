#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "scheduler/attempt_check.h"
#include "scheduler/history_pods.h"

namespace berth::test {

/// Makes the same random changes to one long-lived state and to a Model, rolls some of them back, and schedules pods
/// in between. It plays the API server and the controllers too.
class History {
 public:
  /// Adds to `reached`, which must outlive it.
  History(const HistoryOptions& options, Situations& reached);

  /// Stops at the test's first failure.
  void run(std::size_t steps, std::size_t depth = 0);
  /// Adds or replaces a node for each of the names.
  void set_all_nodes();

  [[nodiscard]] std::size_t node_count() const { return model_.nodes.size(); }

 private:
  template <typename T>
  void put(std::map<std::string, T>& table, const T& object);
  template <typename T>
  void drop(std::map<std::string, T>& table, const std::string& key);
  void put_pod(const api::Pod& pod);
  void drop_pod(const std::string& key);

  void lay_out_storage();
  void fill(const std::string& node);

  void change();
  void set_node(const std::string& name);
  void set_service();
  void set_budget();
  void set_claim(const std::string& name);
  void change_storage();
  void change_pod(bool remove);
  void transact(std::size_t depth);
  [[nodiscard]] std::map<std::string, std::size_t> ids() const;

  void schedule();
  void carry_out(const std::string& key, const AttemptWrites& writes);
  void carry_out(const reference::ClaimPlan& plan, const std::string& node);

  HistoryOptions options_;
  Situations& reached_;
  RandomObjects random_;
  RandomStorage storage_;
  Model model_;
  HistoryPods pods_;
  ClusterState state_;
  Scheduler scheduler_;
  std::size_t arrivals_ = 0;
  std::size_t most_pods_ = 0;
  std::string last_preemptor_;
};

}  // namespace berth::test
