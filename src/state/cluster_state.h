#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "api/features.h"
#include "api/objects.h"
#include "base/error.h"
#include "base/stable_vector.h"
#include "state/extension.h"
#include "state/journal.h"
#include "state/listers.h"
#include "state/node_matcher.h"
#include "state/node_table.h"
#include "state/pod_nominator.h"
#include "state/pod_shape.h"
#include "state/port_index.h"
#include "state/resource_table.h"
#include "state/storage.h"

namespace berth {

class PodIndex;

enum class SchedulingStatus : std::uint8_t {
  idle,  ///< It has no node and asks for none: it is gated, or being deleted.
  waiting,
  nominated,
  placed,
  leaving
};

struct PodRecord {
  api::Pod object;
  PodShape* shape = nullptr;  ///< Null in a slot that holds no pod.
  PodId id{};
  bool was_nominated = false;       ///< It is on a node, and room was made for it there.
  std::optional<NodeId> node;       ///< Where it is bound, or assumed to be.
  std::optional<NodeId> nominated;  ///< Where room is being made for it.
  std::uint64_t arrival = 0;        ///< Orders pods that are otherwise equal.
  std::uint64_t assumption = 0;  ///< Counts up with each pod that is assumed on a node. Zero for one that came bound.

  [[nodiscard]] SchedulingStatus status() const;
  /// As a disruption budget sees it.
  [[nodiscard]] bool is_healthy() const { return node && !object.status.unready && !object.meta.terminating; }
};

/// A pod on a node, with what preemption needs to know close at hand.
struct PodInfo {
  std::int32_t priority;
  PodId pod;
  api::Time started;
  const PodShape* shape;
};

/// By priority, and then the longest running first.
inline bool more_important(const PodInfo& a, const PodInfo& b) {
  return std::tie(b.priority, a.started, a.pod) < std::tie(a.priority, b.started, b.pod);
}

/// Everything that a decision depends on. One thread owns it; even its const functions fill caches.
/// Every change can be undone by a Transaction on journal(), and ids are then as they were.
class ClusterState {
 public:
  explicit ClusterState(const api::Features& features = api::Features());
  ~ClusterState();
  ClusterState(const ClusterState&) = delete;
  ClusterState& operator=(const ClusterState&) = delete;

  [[nodiscard]] const api::Features& features() const { return features_; }
  [[nodiscard]] const NodeTable& nodes() const { return nodes_; }
  [[nodiscard]] const ResourceTable& resources() const { return resources_; }
  [[nodiscard]] const PortIndex& ports() const { return ports_; }
  [[nodiscard]] const Listers& listers() const { return listers_; }
  [[nodiscard]] const Storage& storage() const { return storage_; }
  [[nodiscard]] NodeMatcher& matcher() const { return matcher_; }
  [[nodiscard]] Journal& journal() { return journal_; }

  /// The extension of this type. The first call makes it from the state, and must come before any node or pod.
  template <std::derived_from<StateExtension> T>
  T& extend() {
    if (find_extension<T>() == nullptr) {
      invariant(nodes_.size() == 0 && pod_count() == 0, "an extension hears of every node and pod");
      extensions_.push_back(std::make_unique<T>(*this));
      extension_types_.push_back(&type_key<T>);
    }
    return *find_extension<T>();
  }
  /// Null unless something has asked for it.
  template <std::derived_from<StateExtension> T>
  [[nodiscard]] T* find_extension() const {
    const auto found = std::ranges::find(extension_types_, &type_key<T>);
    const auto position = static_cast<std::size_t>(found - extension_types_.begin());
    return position < extensions_.size() ? static_cast<T*>(extensions_[position].get()) : nullptr;
  }
  [[nodiscard]] const std::vector<std::unique_ptr<StateExtension>>& extensions() const { return extensions_; }

  /// `key` is "namespace/name".
  [[nodiscard]] std::optional<PodId> find_pod(std::string_view key) const;
  [[nodiscard]] const PodRecord& pod(PodId id) const { return pods_[index(id)]; }
  [[nodiscard]] std::vector<PodId> all_pods() const;
  [[nodiscard]] std::size_t pod_count() const { return pods_by_key_.size(); }
  /// The most important first: by priority, then the longest running.
  [[nodiscard]] std::span<const PodInfo> pod_infos(NodeId node) const { return pod_infos_[index(node)]; }
  /// The same pods, in a list that outlasts changes to the node.
  [[nodiscard]] std::vector<PodId> pods_on(NodeId node) const;
  /// The most important of them whose shape passes `test`.
  template <typename Predicate>
  [[nodiscard]] std::optional<PodId> find_pod_info(NodeId node, const Predicate& test) const {
    const auto found = std::ranges::find_if(pod_infos(node), [&](const PodInfo& one) { return test(*one.shape); });
    return found == pod_infos(node).end() ? std::nullopt : std::optional(found->pod);
  }
  /// By node; the largest number there is for an empty one.
  [[nodiscard]] std::span<const std::int64_t> lowest_priorities() const { return lowest_priorities_; }
  /// Changes when the node or its pods do, and with touch(). Its block then counts as changed in resources().
  [[nodiscard]] std::uint64_t revision(NodeId node) const { return revisions_[index(node)]; }
  /// The latest PodRecord::assumption.
  [[nodiscard]] std::uint64_t last_assumption() const { return assumptions_; }
  /// Nominated pods are in no count or column.
  [[nodiscard]] const PodNominator& nominated_pods() const { return nominated_pods_; }

  /// Where the selected pods are, kept up to date for as long as the result is held.
  [[nodiscard]] std::shared_ptr<const SelectorCounts> selector_counts(const Selection& selection) const;
  [[nodiscard]] const PodIndex& pod_index() const { return *pod_index_; }

  ResourceId intern_resource(std::string_view name) { return resources_.intern(name); }

  /// Adds a node, or replaces the one of its name.
  NodeId set_node(api::Node node);
  /// Its pods stay, and count again if the node comes back.
  void remove_node(std::string_view name);
  /// For an extension: what it knows of the node has changed.
  void touch(NodeId node);

  /// Requires a name that is not taken. The pod is placed or nominated as it says, even on a node not yet known.
  PodId add_pod(api::Pod object, std::uint64_t arrival);
  /// Requires the same name. A pod that was assumed stays so while the object names no node.
  void update_pod(PodId id, api::Pod object);
  void remove_pod(PodId id);
  /// Puts an unplaced pod on a node, which ends its nomination.
  void place(PodId id, NodeId node);
  void unplace(PodId id);
  void nominate(PodId id, std::optional<NodeId> node);

  // No Transaction undoes these two.
  /// The time of day, for a state that follows a live cluster.
  void set_time(api::Time now) { time_ = date_ = now; }
  /// The same for a state from files. What they hold ages by its own times, but what has expired must never count.
  void set_date(api::Time now) { date_ = now; }
  [[nodiscard]] std::optional<api::Time> time() const { return time_; }
  [[nodiscard]] api::Time date() const { return date_; }

  /// Each of these removes the entry when given nothing.
  void set_namespace(const std::string& name, std::optional<api::Labels> labels);
  void set_service(const Listers::Name& name, const std::optional<api::Labels>& selector);
  void set_owner(const Listers::OwnerName& name, const std::optional<api::Selector>& selector);
  void set_budget(const Listers::Name& name, std::optional<api::DisruptionBudget> budget);
  template <StorageObject T>
  void set_storage(const std::string& key, std::optional<T> object) {
    journal_.record([this, key, before = storage_.exchange(key, std::move(object))] { set_storage(key, before); });
  }

 private:
  /// Its address stands for the type.
  template <typename T>
  static constexpr char type_key = 0;

  NodeId slot(std::string_view name);
  void release_if_unused(NodeId node);
  void exchange_node(std::string_view name, std::optional<api::Node> node);
  PodId insert_pod(api::Pod object, std::uint64_t arrival);
  void replace_object(PodId id, api::Pod object);
  void account(PodId id, NodeId node, std::int32_t sign);
  void place(PodId id, NodeId node, std::uint64_t assumption, bool was_nominated);
  /// See StateExtension::count_pod().
  void count_pod(PodId id, int sign);
  /// Sets a pod's node or its nomination, and returns what it was.
  std::optional<NodeId> recount(PodId id, std::optional<NodeId> PodRecord::* member, std::optional<NodeId> node);

  api::Features features_;
  NodeTable nodes_;
  ResourceTable resources_;
  Listers listers_;
  PortIndex ports_;
  Storage storage_;
  std::uint64_t assumptions_ = 0;
  std::optional<api::Time> time_;
  api::Time date_ = api::not_yet;
  mutable NodeMatcher matcher_{nodes_};
  std::unique_ptr<PodIndex> pod_index_;
  Journal journal_;
  std::vector<std::unique_ptr<StateExtension>> extensions_;
  std::vector<const char*> extension_types_;

  StableVector<PodRecord> pods_;
  std::vector<bool> has_pod_;  ///< By slot.
  std::vector<PodId> free_pods_;
  FlatStringMap<PodId> pods_by_key_;
  std::vector<std::vector<PodInfo>> pod_infos_;
  std::vector<std::int64_t> lowest_priorities_;
  std::vector<std::uint64_t> revisions_;
  PodNominator nominated_pods_;
};

/// Stores an object of any kind but Pod, or with `exists` false removes it. Kinds that the state does not keep, such
/// as those that only admission reads, are passed over. Returns whether the change could help a pod that waits.
bool store(ClusterState& cluster, api::Object object, bool exists = true);

}  // namespace berth
