#pragma once

#include "base/error.h"
#include "io/kube/api_client.h"
#include "report/rebalance_log.h"

namespace berth::cli {

enum class UndoScope : std::uint8_t {
  unfinished,  ///< What a run that was killed has left: released pods, and the cordons of nodes it was emptying.
  all,         ///< The cordons of nodes that were emptied too.
};

/// Goes by the marks on the cluster's objects alone. Fails only if it cannot list those, and has then changed nothing.
Result<> undo_rebalancing(ApiClient& client, UndoScope scope, report::RunLog& log);

/// Uncordons a node if berth has cordoned it, and logs that.
void undo_cordon(ApiClient& client, const std::string& node, report::RunLog& log);

}  // namespace berth::cli
