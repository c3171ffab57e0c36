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

#include "api/objects.h"
#include "cluster/catalog.h"
#include "cluster/device_table.h"
#include "cluster/journal.h"
#include "cluster/load_table.h"
#include "cluster/node_matcher.h"
#include "cluster/node_table.h"
#include "cluster/nominees.h"
#include "cluster/pod_groups.h"
#include "cluster/pod_shape.h"
#include "cluster/port_index.h"
#include "cluster/resource_table.h"
#include "cluster/storage.h"
#include "cluster/tenants.h"

namespace berth {

class PodIndex;

struct PodRecord {
  api::Pod object;
  PodShape* shape = nullptr;        ///< Null in a slot that holds no pod.
  Tenant* tenant = nullptr;         ///< Its namespace.
  std::optional<NodeId> node;       ///< Where it is bound, or assumed to be.
  std::optional<NodeId> nominated;  ///< Where room is being made for it.
  std::uint64_t arrival = 0;        ///< Orders pods that are otherwise equal.
  std::uint64_t assumption = 0;  ///< Counts up with each pod that is assumed on a node. Zero for one that came bound.
};

/// A node's NodeResourceTopology, and what has happened since it came.
struct ZoneReport {
  api::NodeTopology topology;
  std::uint64_t last_assumption = 0;  ///< It cannot know of a pod with a later one.
  api::ResourceList departed;         ///< The aligned requests of earlier pods that have left.

  [[nodiscard]] bool may_know_of(const PodRecord& pod) const {
    return pod.assumption <= last_assumption && (pod.assumption == 0 || !pod.object.node_name.empty());
  }
};

/// A pod on a node, with what preemption needs to know close at hand.
struct Resident {
  std::int32_t priority;
  PodId pod;
  api::Time started;
  const PodShape* shape;
};

/// By priority, and then the longest running first.
inline bool more_important(const Resident& a, const Resident& b) {
  return std::tie(b.priority, a.started, a.pod) < std::tie(a.priority, b.started, b.pod);
}

/// Everything that a decision depends on. One thread owns it; even its const functions fill caches.
/// Every change can be undone by a Transaction on journal(), and ids are then as they were.
class ClusterState {
 public:
  ClusterState();
  ~ClusterState();
  ClusterState(const ClusterState&) = delete;
  ClusterState& operator=(const ClusterState&) = delete;

  [[nodiscard]] const NodeTable& nodes() const { return nodes_; }
  [[nodiscard]] const ResourceTable& resources() const { return resources_; }
  [[nodiscard]] const PortIndex& ports() const { return ports_; }
  [[nodiscard]] const Catalog& catalog() const { return catalog_; }
  [[nodiscard]] const Storage& storage() const { return storage_; }
  [[nodiscard]] const DeviceTable& devices() const { return devices_; }
  /// By the node's name.
  [[nodiscard]] const StringMap<ZoneReport>& zone_reports() const { return zone_reports_; }
  [[nodiscard]] const LoadTable& loads() const { return loads_; }
  [[nodiscard]] const Tenants& tenants() const { return tenants_; }
  [[nodiscard]] const PodGroups& groups() const { return groups_; }
  [[nodiscard]] const api::Dossier& dossier() const { return dossier_; }
  [[nodiscard]] const Contest& contest() const { return contest_; }
  [[nodiscard]] Contest& contest() { return contest_; }
  [[nodiscard]] NodeMatcher& matcher() const { return matcher_; }
  [[nodiscard]] Journal& journal() { return journal_; }

  /// `key` is "namespace/name".
  [[nodiscard]] std::optional<PodId> find_pod(std::string_view key) const;
  [[nodiscard]] const PodRecord& pod(PodId id) const { return pods_[index(id)]; }
  [[nodiscard]] std::vector<PodId> all_pods() const;
  [[nodiscard]] std::size_t pod_count() const { return pods_by_key_.size(); }
  /// The most important first: by priority, then the longest running.
  [[nodiscard]] std::span<const Resident> residents(NodeId node) const { return residents_[index(node)]; }
  /// The same pods, in a list that outlasts changes to the node.
  [[nodiscard]] std::vector<PodId> pods_on(NodeId node) const;
  /// The most important of them whose shape passes `test`.
  template <typename Predicate>
  [[nodiscard]] std::optional<PodId> find_resident(NodeId node, const Predicate& test) const {
    const auto found = std::ranges::find_if(residents(node), [&](const Resident& one) { return test(*one.shape); });
    return found == residents(node).end() ? std::nullopt : std::optional(found->pod);
  }
  /// By node; the largest number there is for an empty one.
  [[nodiscard]] std::span<const std::int64_t> lowest_priorities() const { return lowest_priorities_; }
  /// Changes when the node, its pods, its zones or its load samples do. Its block then counts as changed in
  /// resources().
  [[nodiscard]] std::uint64_t revision(NodeId node) const { return revisions_[index(node)]; }
  /// Nominated pods are in no count or column.
  [[nodiscard]] const Nominees& nominees() const { return nominees_; }

  /// Where the selected pods are, kept up to date for as long as the result is held.
  [[nodiscard]] std::shared_ptr<const Tally> tally(const Selection& selection) const;
  [[nodiscard]] const PodIndex& pod_index() const { return *pod_index_; }

  /// Adds a node, or replaces the one of its name.
  NodeId set_node(api::Node node);
  /// Its pods stay, and count again if the node comes back.
  void remove_node(std::string_view name);

  /// Requires a name that is not taken. The pod is placed or nominated as it says, even on a node not yet known.
  PodId add_pod(api::Pod object, std::uint64_t arrival);
  /// Requires the same name. A pod that was assumed stays so while the object names no node.
  void update_pod(PodId id, api::Pod object);
  void remove_pod(PodId id);
  /// Puts an unplaced pod on a node, which ends its nomination.
  void place(PodId id, NodeId node);
  void unplace(PodId id);
  void nominate(PodId id, std::optional<NodeId> node);

  /// The time of day, by which load samples age. No transaction undoes this.
  void set_time(api::Time now) {
    loads_.set_time(now);
    set_date(now);
  }
  /// The same for grades alone. Samples in a file age by each other, but a grade that has expired must never count.
  void set_date(api::Time now) { dossier_.now = now; }

  /// Each of these removes the entry when given nothing.
  void set_namespace(const std::string& name, std::optional<api::Labels> labels);
  void set_service(const Catalog::Name& name, const std::optional<api::Labels>& selector);
  void set_owner(const Catalog::OwnerName& name, const std::optional<api::Selector>& selector);
  void set_budget(const Catalog::Name& name, std::optional<api::DisruptionBudget> budget);
  void set_load(const std::string& node, api::LoadSource source, std::optional<api::LoadSample> sample);
  void set_quota(const api::Meta& name, std::optional<api::ElasticQuota> quota);
  void set_group(const std::string& key, std::optional<api::PodGroup> group);
  void set_policy(const std::string& name, std::optional<api::SchedulingPolicy> policy);
  void set_grade(const std::string& name, std::optional<api::ImageTrust> grade);
  template <StorageObject T>
  void set_storage(const std::string& key, std::optional<T> object) {
    journal_.record([this, key, before = storage_.exchange(key, std::move(object))] { set_storage(key, before); });
  }
  template <DeviceObject T>
  void set_devices(const std::string& key, std::optional<T> object) {
    journal_.record([this, key, before = devices_.exchange(key, std::move(object))] { set_devices(key, before); });
  }
  void set_zones(const std::string& node, std::optional<api::NodeTopology> topology);
  /// See DeviceTable::plays_controller().
  void play_claim_controller() { devices_.play_controller(); }

 private:
  NodeId slot(std::string_view name);
  void release_if_unused(NodeId node);
  void exchange_node(std::string_view name, std::optional<api::Node> node);
  PodId insert_pod(api::Pod object, std::uint64_t arrival);
  void replace_object(PodId id, api::Pod object);
  void account(PodId id, NodeId node, std::int32_t sign);
  /// Enters a pod with its tenant and its group as it now stands or, with a `sign` of -1, takes it out.
  void book(PodId id, int sign);
  /// Sets a pod's node or its nomination, and returns what it was.
  std::optional<NodeId> rebook(PodId id, std::optional<NodeId> PodRecord::* member, std::optional<NodeId> node);
  void touch(NodeId node);

  // cluster_hardware.cc
  void exchange_zones(const std::string& node, std::optional<ZoneReport> report);
  /// For a pod that has just left this node.
  void release_hardware(const PodRecord& pod, NodeId node);

  NodeTable nodes_;
  ResourceTable resources_;
  Catalog catalog_;
  PortIndex ports_;
  Storage storage_;
  DeviceTable devices_;
  StringMap<ZoneReport> zone_reports_;
  std::uint64_t assumptions_ = 0;
  LoadTable loads_;
  Tenants tenants_;
  PodGroups groups_;
  Contest contest_;
  api::Dossier dossier_;
  mutable NodeMatcher matcher_{nodes_};
  std::unique_ptr<PodIndex> pod_index_;
  Journal journal_;

  std::deque<PodRecord> pods_;
  std::vector<PodId> free_pods_;
  StringMap<PodId> pods_by_key_;
  std::vector<std::vector<Resident>> residents_;
  std::vector<std::int64_t> lowest_priorities_;
  std::vector<std::uint64_t> revisions_;
  Nominees nominees_;
};

/// Stores an object of any kind but Pod, or with `exists` false removes it. Kinds that the state does not keep, such
/// as those that only admission reads, are passed over.
void store(ClusterState& cluster, api::Object object, bool exists = true);

}  // namespace berth
