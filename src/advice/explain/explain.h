#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "advice/explain/causes.h"
#include "advice/explain/diagnosis.h"
#include "advice/explain/plain_cause.h"
#include "advice/fixes/fixes.h"
#include "advice/gpus/inventory.h"
#include "advice/plan/plan.h"
#include "advice/shared_work.h"
#include "scheduler/explanation.h"
#include "sim/autoscalers/node_autoscaling.h"

namespace berth {

struct PodExplanation {
  PodId pod{};
  std::string bound_to;  ///< The node of a pod that runs. The explanation is then of placing it afresh.
  Explanation explanation;
  std::vector<NodeGroup> groups;
  Shortfalls shortfalls;                     ///< It has the pod if that would not start on its node.
  std::optional<scaling::NewNode> new_node;  ///< Where the plan has put it on one that an autoscaler adds.

  // Where it fits on no node:
  std::vector<scaling::NoScaleUp> unprovided;
  std::vector<GpuStock> gpus;  ///< If it asks for any.
  Diagnosis diagnosis;
  PlainCause cause;
  nlohmann::ordered_json fixes = nlohmann::ordered_json::array();  ///< As patches::describe_fixes() gives them.

  /// The feasible nodes, the chosen one first and the rest by their totals.
  [[nodiscard]] std::vector<const NodeVerdict*> ranking() const;
};

/// Judges one pod against the cluster as it stands, and leaves the cluster as it was.
PodExplanation explain_pod(SimulatedCluster& simulated, Scheduler& scheduler, PodId pod,
                           const std::vector<std::string>& kubectl_flags);

/// The same without the fixes, and without asking whether the pod would start.
PodExplanation examine_pod(SimulatedCluster& simulated, Scheduler& scheduler, PodId pod);

/// The fixes to go with that answer, which are tried on all of `cast`.
nlohmann::ordered_json advise(SimulatedCluster& simulated, Scheduler& scheduler, const FixSubjects& cast,
                              const PodExplanation& answer, const std::vector<std::string>& kubectl_flags);

/// The pods that a plan left Pending for one and the same reason: those of a workload, or bare pods of one spec.
struct PendingCase {
  std::vector<PodId> pods;  ///< In queue order, but for the one that examine_cases() puts first.
  std::string message;
  std::string cause;  ///< What the nodes that come nearest have against them.
  std::optional<PodExplanation> answer;

  /// In a sentence: the plain cause, or where there is no answer kube-scheduler's message.
  [[nodiscard]] std::string why() const {
    return answer && !answer->cause.sentence.empty() ? answer->cause.sentence : as_sentence(message);
  }
};

/// The largest first. No cause or answer is filled in.
std::vector<PendingCase> gather_cases(const Plan& plan, const ClusterState& cluster);

/// Drops all other pods, and the cases that then have none.
void keep_pods(std::vector<PendingCase>& cases, const std::function<bool(PodId)>& is_kept);

struct Thoroughness {
  std::size_t most = 0;  ///< Of the cases that get an answer.
  bool with_fixes = true;
  std::vector<std::string> kubectl_flags;
  Sharing sharing;
};

/// Fills in every case's cause, and the answers for the first few. Then puts those of one cause together.
/// A fix is tried by scheduling again what the plan scheduled.
Result<> examine_cases(SimulatedCluster& simulated, Scheduler& scheduler, const Plan& plan,
                       std::vector<PendingCase>& cases, const Thoroughness& thoroughness);

}  // namespace berth
