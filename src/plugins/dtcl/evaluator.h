#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "framework/plugin.h"
#include "plugins/dtcl/node_inputs.h"
#include "plugins/load/forecast.h"
#include "state/domain_counts.h"

namespace berth::dtcl {

/// The pods that a `pods` step counts for a pod of this namespace.
inline Scope scope_of(const Step& step, const std::string& own_namespace) {
  return {.selector = step.selector, .namespaces = step.texts.empty() ? std::vector{own_namespace} : step.texts};
}

/// A program for the pods of one namespace, with what is kept of it from one cycle to the next.
struct Instance {
  Program program;
  std::uint64_t version = 0;    ///< Of the nodes, when the fixed truths were worked out.
  std::vector<NodeSet> truths;  ///< By step. They may hold vacant slots.
  std::vector<std::shared_ptr<const SelectorCounts>> all_selector_counts;  ///< By step.
};

/// Runs programs over all nodes at once and, after that, on single nodes with pods added or removed.
/// A missing number is NaN. All results hold until the next run().
class Evaluator {
 public:
  Evaluator(NodeInputs& surroundings, Forecast& forecast) : surroundings_(surroundings), forecast_(forecast) {}

  /// `instance` must stay as it is until the next run.
  void run(const CycleState& cycle, Instance& instance);
  [[nodiscard]] const Program& program() const { return instance_->program; }
  [[nodiscard]] const NodeSet& truth(std::size_t step) const { return instance_->truths[step]; }
  std::span<const double> column(std::size_t step);

  void focus(NodeId node);
  void adjust(const PodAdjustment& change);
  /// On the node in focus.
  [[nodiscard]] bool holds(const Clause& clause) const;

  /// What the clause reads on a node as it is: "env is 'dev', free.cpu is 2".
  [[nodiscard]] std::string describe(const Clause& clause, NodeId node) const;

 private:
  /// Scratch space for one step.
  struct Slot {
    std::span<const double> view;  ///< Empty until the column is asked for.
    std::vector<double> column;
    DomainCounts counts;
    double shift = 0;  ///< What the adjustments add on the node in focus.
  };

  void work_out_truth(std::size_t position);
  void test_labels(const Step& step, NodeSet& passing);
  void compare(const Step& step, NodeSet& passing);
  void work_out_column(std::size_t position);
  [[nodiscard]] double value_on(NodeId node, std::size_t position, double shift) const;
  [[nodiscard]] const std::string* label_on(NodeId node, const Step& step) const;
  [[nodiscard]] std::string describe_step(NodeId node, std::size_t position) const;

  NodeInputs& surroundings_;
  Forecast& forecast_;
  const ClusterState* cluster_ = nullptr;
  Instance* instance_ = nullptr;
  std::vector<Slot> slots_;
  std::vector<double> differences_;
  NodeId focus_{};
  mutable std::vector<double> values_;  ///< By step, on the node in focus. A truth is 0 or 1.
};

}  // namespace berth::dtcl
