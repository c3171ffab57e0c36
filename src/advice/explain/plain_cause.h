#pragma once

#include <string>
#include <vector>

#include "advice/explain/diagnosis.h"

namespace berth {

/// Why a pod fits on no node, for a person.
struct PlainCause {
  std::string sentence;
  std::vector<std::string> others;  ///< Whatever else the diagnosis has found.
  bool blames_taints = false;       ///< The nodes that the pod is meant for are there, and it does not tolerate them.
};

/// The diagnosis is empty for a pod that was not tried.
PlainCause find_plain_cause(const ClusterState& cluster, PodId pod, const Explanation& explanation,
                            const Diagnosis& diagnosis);

/// With a capital, and a full stop.
std::string as_sentence(std::string_view text);

}  // namespace berth
