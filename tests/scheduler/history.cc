#include "scheduler/history.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <iterator>

#include "config/configuration.h"

namespace berth::test {
namespace {

std::size_t claim_count(const HistoryOptions& options) {
  return (options.occupancy == Occupancy::full ? options.nodes : options.nodes / 2) + 12;
}

std::int64_t cpu_of(const api::Pod& pod) {
  return reference::amount_of(pod.spec->containers->list.front().requests, "cpu");
}

}  // namespace

template <typename T>
void History::put(std::map<std::string, T>& table, const T& object) {
  store(state_, table[object.meta.key()] = object);
}

template <typename T>
void History::drop(std::map<std::string, T>& table, const std::string& key) {
  if (const auto entry = table.extract(key)) {
    store(state_, entry.mapped(), false);
  }
}

void History::put_pod(const api::Pod& pod) {
  if (const std::optional<PodId> id = state_.find_pod(pod.meta.key())) {
    state_.update_pod(*id, pod);
  } else {
    state_.add_pod(pod, ++arrivals_);
  }
  model_.pods[pod.meta.key()] = pod;
}

void History::drop_pod(const std::string& key) {
  state_.remove_pod(*state_.find_pod(key));
  model_.pods.erase(key);
}

History::History(const HistoryOptions& options, Situations& reached)
    : options_(options),
      reached_(reached),
      random_(options.seed, options.nodes),
      storage_(random_, claim_count(options)),
      pods_(options, random_, storage_, model_),
      scheduler_(state_, Configuration().make_profiles(state_), options.seed) {
  if (options.has_volumes) {
    lay_out_storage();
  }
  if (options.occupancy != Occupancy::empty) {
    set_all_nodes();
  }
  for (std::size_t i = 0; i < options.nodes; ++i) {
    if (options.occupancy == Occupancy::empty) {
      set_node(random_.node_name());  // About a third of the names stay missing.
    } else if (const bool is_nominated = random_.chance(10); is_nominated || options.occupancy != Occupancy::full) {
      api::Pod pod = pods_.foreign();
      (is_nominated ? pod.status.nominated_node : pod.node_name) = random_.node_name();
      put_pod(pod);
    }
  }
  for (int i = 0; i < 8; ++i) {
    set_budget();
  }
  most_pods_ = model_.pods.size() + 40;
}

void History::run(std::size_t steps, std::size_t depth) {
  for (std::size_t step = 0; step < steps && !testing::Test::HasFailure(); ++step) {
    if (depth < 2 && random_.chance(5)) {
      transact(depth);
    } else if (random_.chance(40)) {
      schedule();
    } else if (options_.has_volumes && random_.chance(35)) {
      change_storage();
    } else {
      change();
    }
  }
}

void History::set_all_nodes() {
  for (std::size_t i = 0; i < options_.nodes; ++i) {
    set_node("node-" + std::to_string(i));
  }
}

void History::lay_out_storage() {
  for (const api::StorageClass& storage_class : RandomStorage::classes()) {
    put(model_.storage_classes, storage_class);
  }
  for (std::size_t i = 0; i < claim_count(options_); ++i) {
    set_claim("claim-" + std::to_string(i));
    put(model_.volumes, storage_.local_volume("local-claim-" + std::to_string(i)));
  }
  for (std::size_t i = 0; i < options_.nodes; ++i) {
    if (random_.chance(90)) {
      put(model_.csi_nodes, storage_.csi_node("node-" + std::to_string(i)));
    }
  }
}

// Until no incoming pod has room for its CPUs. Asking the model would take a pass over all pods for each node.
void History::fill(const std::string& node) {
  std::int64_t room = reference::amount_of(model_.nodes.at(node).allocatable, "cpu");
  for (const PodId pod : state_.pods_on(*state_.nodes().find(node))) {
    room -= cpu_of(state_.pod(pod).object);
  }
  while (room >= 1500) {
    api::Pod pod = pods_.filler(room);
    pod.node_name = node;
    room -= cpu_of(pod);
    put_pod(pod);
  }
}

void History::change() {
  const std::size_t kind = random_.below(13);
  if (kind < 2) {
    set_node(random_.node_name());
  } else if (kind < 3 && model_.nodes.size() > 1) {
    drop(model_.nodes, random_.node_name());
  } else if (kind < 4) {
    const std::string name = random_.namespace_name();
    const api::Labels& labels = model_.namespaces[name] = random_.namespace_labels();
    store(state_, api::Namespace{.meta = {.name = name, .labels = Shared(labels)}});
  } else if (kind < 5) {
    set_service();
  } else if (kind < 6) {
    set_budget();
  } else if (kind < 9 || model_.pods.empty()) {
    api::Pod pod = pods_.foreign();  // Its node may not be there.
    (random_.chance(85) ? pod.node_name : pod.status.nominated_node) = random_.node_name();
    put_pod(pod);
  } else {
    change_pod(kind < 11 || model_.pods.size() > most_pods_);
  }
}

// A tenth of the nodes is more than 100 candidates only if nearly all of them have CPUs.
void History::set_node(const std::string& name) {
  api::Node node = random_.node(name);
  if (options_.occupancy == Occupancy::full && reference::amount_of(node.allocatable, "cpu") == 0) {
    node.allocatable["cpu"] = api::Quantity::from_millis(random_.chance(90) ? 3900 : 0);
  }
  put(model_.nodes, node);
  if (options_.occupancy == Occupancy::full) {
    fill(name);
  }
}

void History::set_service() {
  const api::Service service{.meta = {.name = "s", .namespace_name = random_.namespace_name()},
                             .selector = random_.pod_labels()};
  random_.chance(80) ? put(model_.services, service) : drop(model_.services, service.meta.key());
}

void History::set_budget() {
  const api::DisruptionBudget budget{
      .meta = {.name = random_.pick({"a", "b"}), .namespace_name = random_.namespace_name()},
      .selector = api::Selector(random_.pod_labels()),
      .disruptions_allowed = random_.pick({0, 0, 1})};
  random_.chance(80) ? put(model_.budgets, budget) : drop(model_.budgets, budget.meta.key());
}

void History::set_claim(const std::string& name) {
  const auto [claim, volume] = storage_.claim_and_volume(name);
  put(model_.claims, claim);
  put(model_.volumes, volume);
}

void History::change_storage() {
  const std::size_t kind = random_.below(20);
  const std::string claim = storage_.claim_name();
  if (kind < 1) {
    drop(model_.claims, "default/" + claim);
  } else if (kind < 2) {
    drop(model_.volumes, random_.pick({"for-", "local-"}) + claim);
  } else if (kind < 3) {
    drop(model_.csi_nodes, random_.node_name());
  } else if (kind < 6) {
    put(model_.csi_nodes, storage_.csi_node(random_.node_name()));
  } else if (kind < 10) {
    put(model_.volumes, storage_.local_volume("local-" + claim));
  } else {
    set_claim(claim);
  }
}

void History::change_pod(bool remove) {
  api::Pod pod = std::next(model_.pods.begin(), static_cast<std::ptrdiff_t>(random_.below(model_.pods.size())))->second;
  const std::string node = pod.node_name;
  if (remove) {
    drop_pod(pod.meta.key());
  } else {
    pod.meta.labels = Shared(random_.pod_labels());
    pod.node_name = random_.chance(20) ? random_.node_name() : pod.node_name;
    pod.meta.terminating = !pod.node_name.empty() && random_.chance(40);
    put_pod(pod);
  }
  if (options_.occupancy == Occupancy::full && model_.nodes.contains(node)) {
    fill(node);
  }
}

std::map<std::string, std::size_t> History::ids() const {
  std::map<std::string, std::size_t> found;
  for (const PodId pod : state_.all_pods()) {
    found[state_.pod(pod).object.meta.key()] = index(pod);
  }
  for (const NodeId node : state_.nodes().present()) {
    found[state_.nodes().name(node)] = index(node);
  }
  return found;
}

void History::transact(std::size_t depth) {
  const Model before = model_;
  const auto ids_before = ids();
  const bool commits = random_.chance(30);
  {
    Transaction transaction(state_.journal());
    run(random_.below(12), depth + 1);
    if (commits) {
      transaction.commit();
    }
  }
  if (!commits) {
    model_ = before;
    ++reached_["rolled back"];
    EXPECT_EQ(ids(), ids_before);
  }
}

void History::schedule() {
  std::vector<std::string> nominated;
  for (const auto& [key, pod] : model_.pods) {
    if (pod.node_name.empty()) {
      nominated.push_back(key);
    }
  }
  std::string key;
  if (nominated.empty() || random_.chance(75)) {
    const api::Pod pod = pods_.incoming();
    key = pod.meta.key();
    put_pod(pod);
  } else if (std::ranges::count(nominated, last_preemptor_) > 0 && random_.chance(60)) {
    key = last_preemptor_;
  } else {
    key = nominated[random_.below(nominated.size())];
  }
  carry_out(key, AttemptCheck(model_, model_.pods.at(key), state_, scheduler_, reached_).run());
}

// The state assumes the binding and the nominations, and is told of them only if the pod changes later.
void History::carry_out(const std::string& key, const AttemptWrites& writes) {
  api::Pod& pod = model_.pods.at(key);
  for (const auto& [other, node] : writes.nominations) {
    model_.pods.at(other).status.nominated_node = node;
  }
  for (const std::string& victim : writes.victims) {
    api::Pod marked = model_.pods.at(victim);
    marked.meta.terminating = marked.status.preempted = true;
    random_.chance(50) ? put_pod(marked) : drop_pod(victim);
    last_preemptor_ = key;
  }
  if (!writes.node.empty()) {
    pod.node_name = writes.node;
    pod.status.nominated_node.clear();
    carry_out(writes.claims, writes.node);
  } else if (pod.status.nominated_node.empty()) {
    drop_pod(key);
  }
}

// The same goes for claims and volumes. The volume controller completes half of the bindings.
void History::carry_out(const reference::ClaimPlan& plan, const std::string& node) {
  for (const std::string& key : plan.provisioned) {
    model_.claims.at(key).selected_node = node;
  }
  for (const auto& [key, volume] : plan.volumes) {
    api::PersistentVolumeClaim claim = model_.claims.at(key);
    model_.volumes.at(volume).claim = {
        .namespace_name = claim.meta.namespace_name, .name = claim.meta.name, .uid = claim.meta.uid};
    if (random_.chance(50)) {
      claim.spec.volume_name = volume;
      claim.bind_completed = true;
      put(model_.claims, claim);
    }
  }
}

}  // namespace berth::test
