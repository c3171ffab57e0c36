#include "cluster/cluster_state.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

#include "base/overloaded.h"
#include "cluster/pod_index.h"

namespace berth {
namespace {

constexpr std::int64_t no_priority = std::numeric_limits<std::int64_t>::max();

Standing standing_of(const PodRecord& pod) {
  if (pod.node) {
    return pod.object.meta.terminating ? Standing::leaving : Standing::placed;
  }
  if (pod.object.meta.terminating || !pod.shape->spec->handling->gates.empty()) {
    return Standing::idle;
  }
  return pod.nominated ? Standing::nominated : Standing::waiting;
}

}  // namespace

ClusterState::ClusterState() : pod_index_(std::make_unique<PodIndex>(catalog_, resources_)) {}
ClusterState::~ClusterState() = default;

std::optional<PodId> ClusterState::find_pod(std::string_view key) const {
  const PodId* id = find_in(pods_by_key_, key);
  return id != nullptr ? std::optional(*id) : std::nullopt;
}

std::vector<PodId> ClusterState::all_pods() const {
  std::vector<PodId> ids;
  ids.reserve(pods_by_key_.size());
  for (std::size_t position = 0; position < pods_.size(); ++position) {
    if (pods_[position].shape != nullptr) {
      ids.push_back(static_cast<PodId>(position));
    }
  }
  return ids;
}

std::vector<PodId> ClusterState::pods_on(NodeId node) const {
  std::vector<PodId> ids(residents(node).size());
  std::ranges::transform(residents(node), ids.begin(), &Resident::pod);
  return ids;
}

std::shared_ptr<const Tally> ClusterState::tally(const Selection& selection) const {
  return pod_index_->tally(selection);
}

NodeId ClusterState::slot(std::string_view name) {
  const NodeId node = nodes_.acquire(name);
  resources_.grow(nodes_.capacity());
  residents_.resize(nodes_.capacity());
  lowest_priorities_.resize(nodes_.capacity(), no_priority);
  revisions_.resize(nodes_.capacity());
  return node;
}

void ClusterState::touch(NodeId node) {
  ++revisions_[index(node)];
  resources_.log_change(node);
}

void ClusterState::book(PodId id, int sign) {
  const PodRecord& record = pod(id);
  const Standing standing = standing_of(record);
  tenants_.book(*record.tenant, record.shape->demands, standing, sign);
  if (!record.shape->group.empty()) {
    groups_.book(record.shape->group, id, standing, sign);
  }
}

std::optional<NodeId> ClusterState::rebook(PodId id, std::optional<NodeId> PodRecord::* member,
                                           std::optional<NodeId> node) {
  std::optional<NodeId>& value = pods_[index(id)].*member;
  if (value == node) {
    return node;
  }
  book(id, -1);
  const std::optional<NodeId> before = std::exchange(value, node);
  book(id, 1);
  return before;
}

void ClusterState::release_if_unused(NodeId node) {
  if (!nodes_.present().contains(node) && residents(node).empty() && !nominees_.any_on(node)) {
    nodes_.release(node);
  }
}

void ClusterState::exchange_node(std::string_view name, std::optional<api::Node> node) {
  const NodeId id = slot(name);
  auto before = nodes_.exchange(id, std::move(node));
  if (!before || before->allocatable != nodes_[id].allocatable) {
    resources_.set_allocatable(id, nodes_[id].allocatable);
  }
  if (const std::optional<api::LoadSample>& sample = nodes_[id].load) {
    loads_.note_sample(*sample);
  }
  touch(id);
  journal_.record(
      [this, key = nodes_.name(id), before = std::move(before)]() mutable { exchange_node(key, std::move(before)); });
  release_if_unused(id);
}

NodeId ClusterState::set_node(api::Node node) {
  const std::string name = node.meta.name;
  exchange_node(name, std::move(node));
  return slot(name);
}

void ClusterState::remove_node(std::string_view name) {
  if (nodes_.find(name)) {
    exchange_node(name, std::nullopt);
  }
}

PodId ClusterState::insert_pod(api::Pod object, std::uint64_t arrival) {
  if (free_pods_.empty()) {
    free_pods_.push_back(static_cast<PodId>(pods_.size()));
    pods_.emplace_back();
  }
  const PodId id = free_pods_.back();
  free_pods_.pop_back();
  const bool is_new = pods_by_key_.emplace(object.meta.key(), id).second;
  invariant(is_new, "a pod's name is not taken");
  PodShape& shape = pod_index_->acquire(object);
  pods_[index(id)] = {.object = std::move(object),
                      .shape = &shape,
                      .tenant = &tenants_.acquire(shape.namespace_name),
                      .arrival = arrival};
  book(id, 1);
  journal_.record([this, id] { remove_pod(id); });
  return id;
}

PodId ClusterState::add_pod(api::Pod object, std::uint64_t arrival) {
  const PodId id = insert_pod(std::move(object), arrival);
  const api::Pod& stored = pod(id).object;
  if (!stored.node_name.empty()) {
    place(id, slot(stored.node_name));
  } else if (!stored.status.nominated_node.empty()) {
    nominate(id, slot(stored.status.nominated_node));
  }
  return id;
}

void ClusterState::replace_object(PodId id, api::Pod object) {
  PodRecord& record = pods_[index(id)];
  // A change of status or a confirmed binding, by far the most common, leaves every count as it is.
  const bool recount = record.node && (object.spec != record.object.spec || object.meta != record.object.meta ||
                                       object.status.started != record.object.status.started);
  if (recount) {
    account(id, *record.node, -1);
  }
  book(id, -1);
  pod_index_->release(*std::exchange(record.shape, &pod_index_->acquire(object)));
  std::swap(record.object, object);
  book(id, 1);
  if (record.nominated) {
    nominees_.remove(*record.nominated, id);
    nominees_.add({.node = *record.nominated, .pod = id, .shape = record.shape});
  }
  if (recount) {
    account(id, *record.node, 1);
  } else if (record.node && object.on_node_since() != record.object.on_node_since() &&
             loads_.has_sample(nodes_[*record.node])) {
    touch(*record.node);  // Whether the sample can have seen this pod may have changed.
  } else if (record.node && object.node_name != record.object.node_name && !zone_reports_.empty()) {
    ++revisions_[index(*record.node)];  // Likewise for a report of zones.
  }
  journal_.record([this, id, before = std::move(object)]() mutable { replace_object(id, std::move(before)); });
}

void ClusterState::update_pod(PodId id, api::Pod object) {
  const PodRecord& record = pod(id);
  const bool renominated = object.status.nominated_node != record.object.status.nominated_node;
  replace_object(id, std::move(object));
  const api::Pod& stored = record.object;
  if (!stored.node_name.empty() && (!record.node || nodes_.name(*record.node) != stored.node_name)) {
    unplace(id);
    place(id, slot(stored.node_name));
  } else if (renominated && !record.node) {
    nominate(id,
             stored.status.nominated_node.empty() ? std::nullopt : std::optional(slot(stored.status.nominated_node)));
  }
}

void ClusterState::remove_pod(PodId id) {
  nominate(id, std::nullopt);
  unplace(id);
  book(id, -1);
  PodRecord removed = std::exchange(pods_[index(id)], {});
  tenants_.release(*removed.tenant);
  pods_by_key_.erase(removed.object.meta.key());
  pod_index_->release(*removed.shape);
  free_pods_.push_back(id);
  journal_.record(
      [this, removed = std::move(removed)]() mutable { insert_pod(std::move(removed.object), removed.arrival); });
}

void ClusterState::account(PodId id, NodeId node, std::int32_t sign) {
  const PodRecord& record = pod(id);
  const bool terminating = record.object.meta.terminating;
  const NodeCount change{.node = node, .live = terminating ? 0 : sign, .terminating = terminating ? sign : 0};
  PodIndex::count(*record.shape, change);
  for (const Demand& demand : record.shape->demands) {
    resources_.add_requested(node, demand.resource, sign * demand.held);
  }
  for (const api::Port& port : record.shape->host_ports) {
    ports_.count(port, change);
  }

  storage_.count(record.object, change);
  ++revisions_[index(node)];

  std::vector<Resident>& residents = residents_[index(node)];
  const Resident resident{
      .priority = record.shape->priority, .pod = id, .started = record.object.status.started, .shape = record.shape};
  const auto position = std::ranges::lower_bound(residents, resident, more_important);
  sign > 0 ? residents.insert(position, resident) : residents.erase(position);
  lowest_priorities_[index(node)] = residents.empty() ? no_priority : residents.back().priority;
}

void ClusterState::place(PodId id, NodeId node) {
  invariant(!pod(id).node, "a pod is placed once");
  rebook(id, &PodRecord::node, node);
  pods_[index(id)].assumption = pod(id).object.node_name.empty() ? ++assumptions_ : 0;
  account(id, node, 1);
  if (pod(id).nominated) {
    pod(id).tenant->preemptors.insert(id);
  }
  journal_.record([this, id] { unplace(id); });
  nominate(id, std::nullopt);
}

void ClusterState::unplace(PodId id) {
  const auto node = rebook(id, &PodRecord::node, std::nullopt);
  if (!node) {
    return;
  }
  account(id, *node, -1);
  const bool had_preempted = pod(id).tenant->preemptors.erase(id) > 0;
  journal_.record([this, id, name = nodes_.name(*node), assumption = pod(id).assumption, had_preempted] {
    place(id, slot(name));
    pods_[index(id)].assumption = assumption;
    if (had_preempted) {
      pod(id).tenant->preemptors.insert(id);
    }
  });
  release_hardware(pod(id), *node);
  release_if_unused(*node);
}

void ClusterState::nominate(PodId id, std::optional<NodeId> node) {
  const auto before = rebook(id, &PodRecord::nominated, node);
  if (before == node) {
    return;
  }
  if (node) {
    nominees_.add({.node = *node, .pod = id, .shape = pod(id).shape});
  }
  if (!before) {
    journal_.record([this, id] { nominate(id, std::nullopt); });
    return;
  }
  nominees_.remove(*before, id);
  journal_.record([this, id, name = nodes_.name(*before)] { nominate(id, slot(name)); });
  release_if_unused(*before);
}

void ClusterState::set_namespace(const std::string& name, std::optional<api::Labels> labels) {
  const bool relabelled = catalog_.labels_of(name) != labels.value_or(api::Labels());
  auto before = catalog_.exchange_namespace(name, std::move(labels));
  if (relabelled) {
    pod_index_->reselect_namespaces();
  }
  journal_.record([this, name, before = std::move(before)] { set_namespace(name, before); });
}

void ClusterState::set_service(const Catalog::Name& name, const std::optional<api::Labels>& selector) {
  journal_.record([this, name, before = catalog_.exchange_service(name, selector)] { set_service(name, before); });
}

void ClusterState::set_owner(const Catalog::OwnerName& name, const std::optional<api::Selector>& selector) {
  journal_.record([this, name, before = catalog_.exchange_owner(name, selector)] { set_owner(name, before); });
}

void ClusterState::set_budget(const Catalog::Name& name, std::optional<api::DisruptionBudget> budget) {
  journal_.record(
      [this, name, before = catalog_.exchange_budget(name, std::move(budget))] { set_budget(name, before); });
}

void ClusterState::set_load(const std::string& node, api::LoadSource source, std::optional<api::LoadSample> sample) {
  journal_.record([this, node, source, before = loads_.exchange(node, source, std::move(sample))] {
    set_load(node, source, before);
  });
  if (const auto id = nodes_.find(node)) {
    touch(*id);
  }
}

void ClusterState::set_quota(const api::Meta& name, std::optional<api::ElasticQuota> quota) {
  journal_.record(
      [this, name, before = tenants_.exchange(name, std::move(quota), resources_)] { set_quota(name, before); });
}

void ClusterState::set_group(const std::string& key, std::optional<api::PodGroup> group) {
  journal_.record([this, key, before = groups_.exchange(key, std::move(group))] { set_group(key, before); });
}

void ClusterState::set_policy(const std::string& name, std::optional<api::SchedulingPolicy> policy) {
  ++dossier_.version;
  journal_.record(
      [this, name, before = exchange_entry(dossier_.policies, name, std::move(policy))] { set_policy(name, before); });
}

void ClusterState::set_grade(const std::string& name, std::optional<api::ImageTrust> grade) {
  ++dossier_.version;
  journal_.record(
      [this, name, before = exchange_entry(dossier_.grades, name, std::move(grade))] { set_grade(name, before); });
}

void store(ClusterState& cluster, api::Object object, bool exists) {
  const api::Meta meta = api::meta_of(object);
  const Catalog::Name name{meta.namespace_name, meta.name};
  const auto if_exists = [&](auto value) { return exists ? std::optional(std::move(value)) : std::nullopt; };
  std::visit(
      Overloaded{
          [&](api::Node& node) {
            if (exists) {
              cluster.set_node(std::move(node));
            } else {
              cluster.remove_node(meta.name);
            }
          },
          [&](api::Namespace&) { cluster.set_namespace(meta.name, if_exists(*meta.labels)); },
          [&](api::Service& service) { cluster.set_service(name, if_exists(std::move(service.selector))); },
          [&](api::DisruptionBudget& budget) { cluster.set_budget(name, if_exists(std::move(budget))); },
          [&](api::NodeLoad& load) { cluster.set_load(meta.name, load.source, if_exists(std::move(load.sample))); },
          [&](api::ElasticQuota& quota) { cluster.set_quota(meta, if_exists(std::move(quota))); },
          [&](api::PodGroup& group) { cluster.set_group(meta.key(), if_exists(std::move(group))); },
          [&](api::SchedulingPolicy& policy) { cluster.set_policy(meta.name, if_exists(std::move(policy))); },
          [&](api::ImageTrust& grade) { cluster.set_grade(meta.name, if_exists(std::move(grade))); },
          [&](api::NodeTopology& zones) { cluster.set_zones(meta.name, if_exists(std::move(zones))); },
          [&](api::Workload& workload) {
            cluster.set_owner({meta.namespace_name, api::owner_reference(workload.kind, meta.name)},
                              if_exists(std::move(workload.selector)));
          },
          [&]<typename T>(T& other) {
            if constexpr (StorageObject<T>) {
              cluster.set_storage(meta.key(), if_exists(std::move(other)));
            } else if constexpr (DeviceObject<T>) {
              cluster.set_devices(meta.key(), if_exists(std::move(other)));
            }
          },
      },
      object);
}

}  // namespace berth
