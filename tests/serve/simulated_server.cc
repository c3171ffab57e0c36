#include "serve/simulated_server.h"

#include "base/string_map.h"

namespace berth::test {

using Outcome = event::BindEnded::Outcome;

StoredObject SimulatedServer::stored(const api::Pod& pod, bool exists) const {
  const std::string* proposal = find_in(annotations_, pod.meta.uid);
  return {.object = pod, .exists = exists, .proposal = proposal != nullptr ? *proposal : ""};
}

void SimulatedServer::add(api::Pod pod) {
  pod.meta.uid = std::to_string(++revision_);
  const std::string key = pod.meta.key();
  touch(model.pods[key] = std::move(pod));
}

void SimulatedServer::add(const api::Node& node) { watch({.object = model.nodes[node.meta.name] = node}); }

void SimulatedServer::touch(api::Pod& pod, bool exists) {
  pod.version = std::to_string(++revision_);
  watch(stored(pod, exists));
}

void SimulatedServer::remove_pod(const std::string& key) { touch(model.pods.extract(key).mapped(), false); }

void SimulatedServer::remove_node(const std::string& name) {
  watch({.object = model.nodes.extract(name).mapped(), .exists = false});
}

std::vector<StoredObject> SimulatedServer::list() const {
  std::vector<StoredObject> all;
  all.reserve(model.pods.size() + model.nodes.size());
  for (const auto& [key, pod] : model.pods) {
    all.push_back(stored(pod, true));
  }
  for (const auto& [name, node] : model.nodes) {
    all.push_back({.object = node});
  }
  return all;
}

Model SimulatedServer::bound() const {
  Model placed = model;
  std::erase_if(placed.pods, [](const auto& entry) { return entry.second.node_name.empty(); });
  return placed;
}

api::Pod* SimulatedServer::find(const ObjectReference& reference) {
  api::Pod* pod = find_in(model.pods, reference.key());
  return pod != nullptr && pod->meta.uid == reference.uid ? pod : nullptr;
}

Outcome SimulatedServer::bind(const command::Bind& binding, bool fails) {
  api::Pod* pod = find(binding.pod);
  if (pod == nullptr || !pod->node_name.empty()) {
    return Outcome::overtaken;
  }
  if (pod->version != binding.version || fails) {
    return pod->version == binding.version ? Outcome::refused : Outcome::stale;
  }
  if (binding.proposal.empty()) {
    check(*pod, binding.node);
    pod->node_name = binding.node;
    pod->status = {};
    ++bindings;
  } else {
    annotations_[pod->meta.uid] = binding.proposal;
    ++proposals[binding.stage];
  }
  touch(*pod);
  return Outcome::bound;
}

void SimulatedServer::set_status(const command::SetStatus& status) {
  if (api::Pod* pod = find(status.pod); pod != nullptr && pod->node_name.empty()) {
    const auto& [condition, nominated] = status.change;
    pod->status.verdict = condition ? api::verdict_digest(condition->reason, condition->message) : pod->status.verdict;
    pod->status.nominated_node = nominated.value_or(pod->status.nominated_node);
    touch(*pod);
  }
}

std::optional<Event> SimulatedServer::apply(const Command& write, bool fails) {
  if (const auto* binding = std::get_if<command::Bind>(&write)) {
    return event::BindEnded{.bind = *binding, .outcome = bind(*binding, fails), .reason = "fault"};
  }
  if (const auto* eviction = std::get_if<command::Evict>(&write)) {
    if (fails) {
      return event::EvictionFailed{eviction->pod};
    }
    if (find(eviction->pod) != nullptr) {
      remove_pod(eviction->pod.key());
      ++evictions;
    }
  } else if (const auto* status = std::get_if<command::SetStatus>(&write)) {
    if (fails) {
      return event::StatusFailed{status->pod};
    }
    set_status(*status);
  }
  return std::nullopt;
}

}  // namespace berth::test
