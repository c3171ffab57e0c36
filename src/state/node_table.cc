#include "state/node_table.h"

#include <algorithm>
#include <utility>

namespace berth {

std::optional<NodeId> NodeTable::find(std::string_view name) const {
  const NodeId* node = find_in(by_name_, name);
  return node != nullptr ? std::optional(*node) : std::nullopt;
}

const Topology& NodeTable::topology(std::string_view key) const {
  const LabelKey* used = find_in(label_keys_, key);
  std::unique_ptr<Topology>& topology = (used != nullptr ? *used : unused_key_).topology;
  if (!topology || topology->labelled().capacity() != capacity()) {
    std::vector<const std::string*> values(capacity());
    for (const NodeId node : present_) {
      values[index(node)] = slots_[index(node)].meta.labels->find(key);
    }
    topology = std::make_unique<Topology>(values);
  }
  return *topology;
}

std::vector<std::string_view> NodeTable::label_keys() const {
  std::vector<std::string_view> keys;
  keys.reserve(label_keys_.size());
  for (const auto& [key, use] : label_keys_) {
    keys.push_back(key);
  }
  std::ranges::sort(keys);
  return keys;
}

NodeId NodeTable::acquire(std::string_view name) {
  if (const auto known = find(name)) {
    return *known;
  }
  if (free_.empty()) {
    free_.push_back(static_cast<NodeId>(slots_.size()));
    slots_.emplace_back();
  }
  if (slots_.size() > capacity()) {
    present_.grow(capacity() + NodeSet::word_size);
    cordoned_.grow(capacity());
    ++version_;
  }
  const NodeId node = free_.back();
  free_.pop_back();
  slots_[index(node)].meta.name = name;
  by_name_.emplace(name, node);
  return node;
}

void NodeTable::release(NodeId node) {
  invariant(!present_.contains(node), "only a vacant slot is released");
  by_name_.erase(name(node));
  free_.push_back(node);
}

std::optional<api::Node> NodeTable::exchange(NodeId node, std::optional<api::Node> replacement) {
  const bool was_present = present_.contains(node);
  const bool is_present = replacement.has_value();
  api::Node& after = slots_[index(node)];
  api::Node before = std::exchange(after, std::move(replacement).value_or(api::Node{.meta = {.name = name(node)}}));

  present_.set(node, is_present);
  cordoned_.set(node, after.unschedulable);
  size_ = size_ + (is_present ? 1 : 0) - (was_present ? 1 : 0);
  if (was_present != is_present || before.meta.labels != after.meta.labels || before.taints != after.taints) {
    reindex_labels(node, *before.meta.labels, *after.meta.labels);
    reindex_taints(node, before, after);
    ++version_;
  }
  if (before.images != after.images) {
    reindex_images(node, before, after);
    ++image_changes_;
  }
  return was_present ? std::optional(std::move(before)) : std::nullopt;
}

void NodeTable::reindex_labels(NodeId node, const api::Labels& before, const api::Labels& after) {
  // One that is shorter than the columns is built again when it is next used.
  const auto relabel = [&](const LabelKey& entry, const std::string* value) {
    if (entry.topology && entry.topology->labelled().capacity() == capacity()) {
      entry.topology->relabel(node, value);
    }
  };
  for (const auto& [key, value] : after) {
    const std::string* old_value = before.find(key);
    if (old_value == nullptr || *old_value != value) {
      LabelKey& entry = label_keys_[key];
      entry.nodes += old_value == nullptr ? 1 : 0;
      relabel(entry, &value);
    }
  }
  for (const auto& [key, value] : before) {
    if (!after.contains(key)) {
      const auto entry = label_keys_.find(key);
      relabel(entry->second, nullptr);
      if (--entry->second.nodes == 0) {
        label_keys_.erase(entry);
      }
    }
  }
}

void NodeTable::reindex_taints(NodeId node, const api::Node& before, const api::Node& after) {
  for (const api::Taint& taint : before.taints) {
    std::vector<NodeId>& tainted = taints_[taint];
    std::erase(tainted, node);
    if (tainted.empty()) {
      taints_.erase(taint);
    }
  }
  for (const api::Taint& taint : after.taints) {
    taints_[taint].push_back(node);
  }
}

void NodeTable::reindex_images(NodeId node, const api::Node& before, const api::Node& after) {
  for (const Shared<api::Image>& image : before.images) {
    for (const std::string& image_name : image->names) {
      ImageHolders& holders = images_[image_name];
      holders.erase(node);
      if (holders.empty()) {
        images_.erase(image_name);
      }
    }
  }
  for (const Shared<api::Image>& image : after.images) {
    for (const std::string& image_name : image->names) {
      images_[image_name].emplace(node, image->size);
    }
  }
}

}  // namespace berth
