#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "state/cluster_state.h"

/// Changes to nodes, in the words that kubectl takes for them.
namespace berth {

using NodeEdit = std::function<void(api::Node&)>;

/// Names with commas between them, or else a label selector. It is an error if no node is meant.
Result<NodeSet> find_nodes(const ClusterState& cluster, const std::string& text);

/// The labels by which find_nodes() finds them. Nothing for names.
std::optional<api::Selector> selector_in(const ClusterState& cluster, const std::string& text);

/// "key=value", or "key-" to remove it.
Result<NodeEdit> parse_label_change(const std::string& text);
/// "key=value:Effect" or "key:Effect"; with "-" after it, or as "key-", to remove it.
Result<NodeEdit> parse_taint_change(const std::string& text);

/// With no value, the label is removed.
void set_label(api::Node& node, const std::string& key, const std::optional<std::string>& value);
/// As the node stands once the node lifecycle controller has seen kubectl cordon.
void cordon(api::Node& node);
/// As it stands once it has stopped answering.
void make_unreachable(api::Node& node);
void edit_node(ClusterState& cluster, NodeId node, const NodeEdit& edit);

}  // namespace berth
