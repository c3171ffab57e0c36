#pragma once

#include "base/error.h"
#include "io/kube/api_client.h"

/// The cordons of rebalancing. Each is written together with an annotation, by which a later run knows it for berth's.
/// Writes are retried for a while, and return whether they changed if the node is cordoned.
namespace berth {

enum class CordonStage : std::uint8_t { emptying, emptied };

struct MarkedNode {
  std::string name;
  CordonStage stage{};
};

Result<std::vector<MarkedNode>> list_marked_nodes(ApiClient& client);

/// Of a cordon that is berth's already, only the stage changes. Someone else's is left as it is.
Result<bool> cordon_node(ApiClient& client, const std::string& name, CordonStage stage);
/// Takes away the annotation and, unless someone else has cordoned the node since, the cordon.
Result<bool> uncordon_node(ApiClient& client, const std::string& name);

}  // namespace berth
