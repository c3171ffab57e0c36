#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/objects.h"
#include "base/ids.h"
#include "base/interface.h"
#include "state/resource_table.h"

namespace berth {

/// One series of a metric that a plugin's Registration declares.
struct MetricSample {
  std::string_view metric;
  std::string label_value;  ///< Empty if the metric has no label.
  double value = 0;
};

/// What a plugin keeps about the cluster. It is made by ClusterState::extend(), and all profiles share it.
///
/// What it derives from nodes and pods needs no undo, since it hears of them again as a Transaction is undone. Every
/// other change that it makes must be recorded in the state's journal.
class StateExtension : public Interface {
 public:
  /// Stores an object of one of its kinds or, with `exists` false, removes it. Returns whether that could help a pod
  /// that waits, and so false for the kinds of others.
  virtual bool store(const api::CustomObject& object, bool exists) = 0;

  /// The node has come, gone or changed.
  virtual void node_changed(NodeId /*node*/) {}
  /// Called before the pod is first counted.
  virtual void pod_added(PodId /*pod*/) {}
  /// Called after it is last counted, while its record is still there.
  virtual void pod_removed(PodId /*pod*/) {}
  /// Counts the pod as it now stands or, with a `sign` of -1, takes it out. The two surround every change to a pod.
  virtual void count_pod(PodId /*pod*/, int /*sign*/) {}
  /// A pod on a node has a new object.
  virtual void pod_updated(PodId /*pod*/, const api::Pod& /*before*/) {}
  /// The pod has just left this node. It is not called while a Transaction is undone.
  virtual void pod_left(PodId /*pod*/, NodeId /*node*/) {}
  /// Only a live cluster has these two, and no Transaction undoes them. The pod is as its kubelet has left it.
  virtual void pod_rejected(const api::Pod& /*pod*/) {}
  /// The time of day has changed. Returns the kind of event by which to wake pods, if something has run out.
  virtual std::string_view expire() { return {}; }

  /// For scores: the resource's columns with what the extension provides of it on nodes that have none of their own.
  /// Null if it does not provide the resource. They are valid until the next call for the same one.
  virtual const ResourceColumns* with_provided(ResourceId /*resource*/) { return nullptr; }
  /// Whether pods must be bound to this node one after another, in the order in which they were placed.
  [[nodiscard]] virtual bool orders_bindings(NodeId /*node*/) const { return false; }
  virtual void collect_metrics(std::vector<MetricSample>& /*samples*/) const {}

  // A simulated cluster has no controllers or agents, so the extension does what its kinds' would.
  /// The input has been stored.
  virtual void start_simulation() {}
  /// Appends warnings about what the input lacks.
  virtual void check_input(std::vector<std::string>& /*warnings*/) const {}
  /// A node of this name has been made like `model`.
  virtual void copy_node(const std::string& /*model*/, const std::string& /*name*/) {}
  /// `twin` is about to run on such a node, as `pod` does on the model.
  virtual void copy_pod(const api::Pod& /*pod*/, const api::Pod& /*twin*/) {}
};

}  // namespace berth
