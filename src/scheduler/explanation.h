#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "api/placement.h"
#include "base/node_set.h"
#include "framework/decision.h"
#include "framework/reason_code.h"

namespace berth {

struct Refusal {
  std::string_view plugin;
  ReasonCode code = ReasonCode::other;
  std::string reason;  ///< kube-scheduler's words.
  std::string detail;  ///< The names and numbers that decided.
  std::int64_t miss = 0;
  std::optional<ResourceId> resource;
  std::optional<PodId> blocker;
  std::vector<api::NodeTerm> wanted;  ///< See RefusalFacts::wanted(). Filled in only where one node is asked about.
  bool first = false;                 ///< It is the one, or one of those, that the message counts for this node.
};

/// One reason, and every node that it holds for.
struct RefusedNodes {
  ReasonCode code = ReasonCode::other;
  std::string reason;
  NodeSet nodes;
  bool reads_pods = false;
};

struct PluginScore {
  std::string_view plugin;
  std::int64_t score;  ///< Normalised and weighted.
};

struct NodeVerdict {
  NodeId node{};
  std::vector<Refusal> refusals;  ///< Empty for a feasible node.
  std::vector<PluginScore> scores;
  std::int64_t total = 0;
};

/// A decision with the verdict on every node, in node order.
struct Explanation {
  Decision decision;
  bool was_tried = false;  ///< False for a pod that is held before the queue.
  std::vector<NodeVerdict> nodes;
  std::vector<std::string> notes;  ///< From the Commentators.
};

}  // namespace berth
