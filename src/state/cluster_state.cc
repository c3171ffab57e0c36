#include "state/cluster_state.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

#include "base/overloaded.h"
#include "state/pod_index.h"

namespace berth {
namespace {

constexpr std::int64_t no_priority = std::numeric_limits<std::int64_t>::max();

}  // namespace

SchedulingStatus PodRecord::status() const {
  if (node) {
    return object.meta.terminating ? SchedulingStatus::leaving : SchedulingStatus::placed;
  }
  if (object.meta.terminating || !shape->spec->handling->gates.empty() || !shape->spec->handling->queue_hold.empty()) {
    return SchedulingStatus::idle;
  }
  return nominated ? SchedulingStatus::nominated : SchedulingStatus::waiting;
}

ClusterState::ClusterState(const api::Features& features)
    : features_(features), pod_index_(std::make_unique<PodIndex>(features_, listers_, resources_)) {}
ClusterState::~ClusterState() = default;

std::optional<PodId> ClusterState::find_pod(std::string_view key) const {
  const PodId* id = find_in(pods_by_key_, key);
  return id != nullptr ? std::optional(*id) : std::nullopt;
}

std::vector<PodId> ClusterState::all_pods() const {
  std::vector<PodId> ids;
  ids.reserve(pods_by_key_.size());
  for (std::size_t position = 0; position < pods_.size(); ++position) {
    if (has_pod_[position]) {
      ids.push_back(static_cast<PodId>(position));
    }
  }
  return ids;
}

std::vector<PodId> ClusterState::pods_on(NodeId node) const {
  std::vector<PodId> ids(pod_infos(node).size());
  std::ranges::transform(pod_infos(node), ids.begin(), &PodInfo::pod);
  return ids;
}

std::shared_ptr<const SelectorCounts> ClusterState::selector_counts(const Selection& selection) const {
  return pod_index_->selector_counts(selection);
}

NodeId ClusterState::slot(std::string_view name) {
  const NodeId node = nodes_.acquire(name);
  if (revisions_.size() == nodes_.capacity()) {
    return node;
  }
  resources_.grow(nodes_.capacity());
  pod_infos_.resize(nodes_.capacity());
  lowest_priorities_.resize(nodes_.capacity(), no_priority);
  revisions_.resize(nodes_.capacity());
  return node;
}

void ClusterState::touch(NodeId node) {
  ++revisions_[index(node)];
  resources_.log_change(node);
}

void ClusterState::count_pod(PodId id, int sign) {
  const PodRecord& record = pod(id);
  record.shape->health.expected += record.object.meta.terminating ? 0 : sign;
  record.shape->health.healthy += record.is_healthy() ? sign : 0;
  for (const auto& extension : extensions_) {
    extension->count_pod(id, sign);
  }
}

std::optional<NodeId> ClusterState::recount(PodId id, std::optional<NodeId> PodRecord::* member,
                                            std::optional<NodeId> node) {
  std::optional<NodeId>& value = pods_[index(id)].*member;
  if (value == node) {
    return node;
  }
  count_pod(id, -1);
  const std::optional<NodeId> before = std::exchange(value, node);
  count_pod(id, 1);
  return before;
}

void ClusterState::release_if_unused(NodeId node) {
  if (!nodes_.present().contains(node) && pod_infos(node).empty() && !nominated_pods_.any_on(node)) {
    nodes_.release(node);
  }
}

void ClusterState::exchange_node(std::string_view name, std::optional<api::Node> node) {
  const NodeId id = slot(name);
  auto before = nodes_.exchange(id, std::move(node));
  if (!before || before->allocatable != nodes_[id].allocatable) {
    resources_.set_allocatable(id, nodes_[id].allocatable);
  }
  for (const auto& extension : extensions_) {
    extension->node_changed(id);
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
    pods_.grow();
    has_pod_.push_back(false);
  }
  const PodId id = free_pods_.back();
  free_pods_.pop_back();
  has_pod_[index(id)] = true;
  const bool is_new = pods_by_key_.emplace(object.meta.key(), id).second;
  invariant(is_new, "a pod's name is not taken");
  PodShape& shape = pod_index_->acquire(object);
  pods_[index(id)] = {.object = std::move(object), .shape = &shape, .id = id, .arrival = arrival};
  for (const auto& extension : extensions_) {
    extension->pod_added(id);
  }
  count_pod(id, 1);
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
  const bool changes_counts = record.node && (object.spec != record.object.spec || object.meta != record.object.meta ||
                                              object.status.started != record.object.status.started);
  if (changes_counts) {
    account(id, *record.node, -1);
  }
  count_pod(id, -1);
  pod_index_->release(*std::exchange(record.shape, &pod_index_->acquire(object)));
  std::swap(record.object, object);
  count_pod(id, 1);
  if (record.nominated) {
    nominated_pods_.remove(*record.nominated, id);
    nominated_pods_.add({.node = *record.nominated, .pod = id, .shape = record.shape});
  }
  if (changes_counts) {
    account(id, *record.node, 1);
  } else if (record.node) {
    for (const auto& extension : extensions_) {
      extension->pod_updated(id, object);
    }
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
  count_pod(id, -1);
  for (const auto& extension : extensions_) {
    extension->pod_removed(id);
  }
  PodRecord removed = std::exchange(pods_[index(id)], {});
  pods_by_key_.erase(removed.object.meta.key());
  pod_index_->release(*removed.shape);
  free_pods_.push_back(id);
  has_pod_[index(id)] = false;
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

  std::vector<PodInfo>& pod_infos = pod_infos_[index(node)];
  const PodInfo pod_info{
      .priority = record.shape->priority, .pod = id, .started = record.object.status.started, .shape = record.shape};
  const auto position = std::ranges::lower_bound(pod_infos, pod_info, more_important);
  sign > 0 ? pod_infos.insert(position, pod_info) : pod_infos.erase(position);
  lowest_priorities_[index(node)] = pod_infos.empty() ? no_priority : pod_infos.back().priority;
}

void ClusterState::place(PodId id, NodeId node) {
  place(id, node, pod(id).object.node_name.empty() ? ++assumptions_ : 0, pod(id).nominated.has_value());
}

void ClusterState::place(PodId id, NodeId node, std::uint64_t assumption, bool was_nominated) {
  invariant(!pod(id).node, "a pod is placed once");
  pods_[index(id)].assumption = assumption;
  pods_[index(id)].was_nominated = was_nominated;
  recount(id, &PodRecord::node, node);
  account(id, node, 1);
  journal_.record([this, id] { unplace(id); });
  nominate(id, std::nullopt);
}

void ClusterState::unplace(PodId id) {
  const auto node = recount(id, &PodRecord::node, std::nullopt);
  if (!node) {
    return;
  }
  account(id, *node, -1);
  journal_.record([this, id, name = nodes_.name(*node), assumption = pod(id).assumption,
                   was_nominated = std::exchange(pods_[index(id)].was_nominated, false)] {
    place(id, slot(name), assumption, was_nominated);
  });
  if (!journal_.is_undoing()) {
    for (const auto& extension : extensions_) {
      extension->pod_left(id, *node);
    }
  }
  release_if_unused(*node);
}

void ClusterState::nominate(PodId id, std::optional<NodeId> node) {
  const auto before = recount(id, &PodRecord::nominated, node);
  if (before == node) {
    return;
  }
  if (node) {
    nominated_pods_.add({.node = *node, .pod = id, .shape = pod(id).shape});
  }
  if (!before) {
    journal_.record([this, id] { nominate(id, std::nullopt); });
    return;
  }
  nominated_pods_.remove(*before, id);
  journal_.record([this, id, name = nodes_.name(*before)] { nominate(id, slot(name)); });
  release_if_unused(*before);
}

void ClusterState::set_namespace(const std::string& name, std::optional<api::Labels> labels) {
  const bool relabelled = listers_.labels_of(name) != labels.value_or(api::Labels());
  auto before = listers_.exchange_namespace(name, std::move(labels));
  if (relabelled) {
    pod_index_->reselect_namespaces();
  }
  journal_.record([this, name, before = std::move(before)] { set_namespace(name, before); });
}

void ClusterState::set_service(const Listers::Name& name, const std::optional<api::Labels>& selector) {
  journal_.record([this, name, before = listers_.exchange_service(name, selector)] { set_service(name, before); });
}

void ClusterState::set_owner(const Listers::OwnerName& name, const std::optional<api::Selector>& selector) {
  journal_.record([this, name, before = listers_.exchange_owner(name, selector)] { set_owner(name, before); });
}

void ClusterState::set_budget(const Listers::Name& name, std::optional<api::DisruptionBudget> budget) {
  journal_.record(
      [this, name, before = listers_.exchange_budget(name, std::move(budget))] { set_budget(name, before); });
}

bool store(ClusterState& cluster, api::Object object, bool exists) {
  const api::Meta meta = api::meta_of(object);
  const Listers::Name name{meta.namespace_name, meta.name};
  const auto if_exists = [&](auto value) { return exists ? std::optional(std::move(value)) : std::nullopt; };
  const std::uint64_t siblings_before = cluster.listers().sibling_version();
  bool may_help = std::holds_alternative<api::Node>(object) || std::holds_alternative<api::Namespace>(object);
  std::visit(Overloaded{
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
                 [&](api::Workload& workload) {
                   if (!workload.part) {
                     cluster.set_owner({meta.namespace_name, api::owner_reference(workload.kind, meta.name)},
                                       if_exists(std::move(workload.selector)));
                   }
                 },
                 [&](api::CustomObject& custom) {
                   for (const auto& extension : cluster.extensions()) {
                     may_help = extension->store(custom, exists) || may_help;
                   }
                 },
                 [&]<typename T>(T& other) {
                   if constexpr (StorageObject<T>) {
                     cluster.set_storage(meta.key(), if_exists(std::move(other)));
                     may_help = true;
                   }
                 },
             },
             object);
  return may_help || cluster.listers().sibling_version() != siblings_before;
}

}  // namespace berth
