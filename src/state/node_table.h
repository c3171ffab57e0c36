#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/objects.h"
#include "base/node_set.h"
#include "base/string_map.h"
#include "state/topology.h"

namespace berth {

/// The nodes, each in a numbered slot, with indexes on their labels, taints and images.
/// A slot may be named but vacant, since pods can arrive before their node and outlast it.
class NodeTable {
 public:
  /// The nodes that hold an image, with the size that each reports.
  using ImageHolders = std::map<NodeId, std::int64_t>;

  /// The length of every column, a multiple of NodeSet::word_size.
  [[nodiscard]] std::size_t capacity() const { return present_.capacity(); }
  /// The slots that hold a node.
  [[nodiscard]] const NodeSet& present() const { return present_; }
  [[nodiscard]] const NodeSet& cordoned() const { return cordoned_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// The slot of this name, which may be vacant.
  [[nodiscard]] std::optional<NodeId> find(std::string_view name) const;
  [[nodiscard]] const std::string& name(NodeId node) const { return slots_[index(node)].meta.name; }
  /// A vacant slot reads as a node with a name and nothing else.
  [[nodiscard]] const api::Node& operator[](NodeId node) const { return slots_[index(node)]; }

  /// Built on first use, and then kept up to date. A Domain of it is valid until a node changes.
  [[nodiscard]] const Topology& topology(std::string_view key) const;
  /// Those that some node has, sorted.
  [[nodiscard]] std::vector<std::string_view> label_keys() const;
  [[nodiscard]] const std::map<api::Taint, std::vector<NodeId>>& taints() const { return taints_; }
  [[nodiscard]] bool has_images() const { return !images_.empty(); }
  [[nodiscard]] const ImageHolders* holders_of(std::string_view image) const { return find_in(images_, image); }

  /// Changes when the capacity, the set of nodes, or a node's labels or taints do.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  /// Changes with version(), and when a node's images do.
  [[nodiscard]] std::uint64_t image_version() const { return version_ + image_changes_; }

  /// The slot of this name, made if there is none. The slot released last is the next one made, so that undoing
  /// a removal gives the node its old id.
  NodeId acquire(std::string_view name);
  /// Requires a vacant slot.
  void release(NodeId node);
  /// Fills, replaces or vacates a slot, and returns what it held.
  std::optional<api::Node> exchange(NodeId node, std::optional<api::Node> replacement);

 private:
  struct LabelKey {
    std::size_t nodes = 0;
    mutable std::unique_ptr<Topology> topology;
  };

  void reindex_labels(NodeId node, const api::Labels& before, const api::Labels& after);
  void reindex_taints(NodeId node, const api::Node& before, const api::Node& after);
  void reindex_images(NodeId node, const api::Node& before, const api::Node& after);

  std::vector<api::Node> slots_;
  std::vector<NodeId> free_;
  FlatStringMap<NodeId> by_name_;
  NodeSet present_;
  NodeSet cordoned_;
  std::size_t size_ = 0;
  StringMap<LabelKey> label_keys_;
  LabelKey unused_key_;
  std::map<api::Taint, std::vector<NodeId>> taints_;
  StringMap<ImageHolders> images_;
  std::uint64_t version_ = 1;
  std::uint64_t image_changes_ = 0;
};

}  // namespace berth
