#include "cli/rebalance_undo.h"

#include "io/kube/requests/cordons.h"
#include "io/kube/requests/released_pods.h"

namespace berth::cli {

using report::ObjectChange;

Result<> undo_rebalancing(ApiClient& client, UndoScope scope, report::RunLog& log) {
  const auto pods = list_released_pods(client);
  BERTH_TRY(pods);
  const auto nodes = list_marked_nodes(client);
  BERTH_TRY(nodes);
  for (const ReplicaPod& pod : *pods) {
    const Result<Restoration> done = restore_pod(client, pod.reference);
    if (!done) {
      log.add({.name = pod.reference.key(), .action = ObjectChange::Action::restore, .error = done.error().message});
    } else if (*done != Restoration::not_needed) {
      const auto action = *done == Restoration::evicted ? ObjectChange::Action::evict : ObjectChange::Action::restore;
      log.add({.name = pod.reference.key(), .action = action});
    }
  }
  for (const MarkedNode& node : *nodes) {
    if (scope == UndoScope::all || node.stage == CordonStage::emptying) {
      undo_cordon(client, node.name, log);
    }
  }
  return {};
}

void undo_cordon(ApiClient& client, const std::string& node, report::RunLog& log) {
  if (const Result<bool> changed = uncordon_node(client, node); changed.value_or(true)) {
    log.add({.name = node, .action = ObjectChange::Action::uncordon, .error = changed ? "" : changed.error().message});
  }
}

}  // namespace berth::cli
