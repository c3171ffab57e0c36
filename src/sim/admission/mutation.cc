#include "sim/admission/mutation.h"

#include <fmt/format.h>

#include <algorithm>

namespace berth {
namespace {

template <typename List>
auto* container_named(List& list, const std::string& name) {
  const auto found = std::ranges::find(list, name, &api::Container::name);
  return found != list.end() ? &*found : nullptr;
}

template <typename Value>
FlatMap<Value> beyond(FlatMap<Value> all, const FlatMap<Value>& known) {
  for (const auto& [key, unused] : known) {
    all.erase(key);
  }
  return all;
}

bool declines(const api::Containers& pod, const api::Container& sidecar) {
  return !pod.declined_mesh.empty() && sidecar.name.starts_with(pod.declined_mesh);
}

/// A limit is not given where the container now asks for more than that.
bool give_resources(const api::Container& given, api::Container& container) {
  const std::size_t before = container.requests.size() + container.limits.size();
  container.requests.fill_from(given.requests);
  for (const auto& [name, limit] : given.limits) {
    if (!container.limits.contains(name) && container.requests.value_or(name, {}) <= limit) {
      container.limits[name] = limit;
    }
  }
  return container.requests.size() + container.limits.size() > before;
}

}  // namespace

Mutation Mutation::between(const api::PodSpec& sent, const api::PodSpec& stored) {
  Mutation added{.node_selector = beyond(stored.node_rules->selector, sent.node_rules->selector)};
  for (const api::Container& container : stored.containers->list) {
    const api::Container* own = container_named(sent.containers->list, container.name);
    if (own == nullptr) {
      added.containers.emplace_back(container).granted.reset();
    } else if (api::Container given{.name = container.name,
                                    .requests = beyond(container.requests, own->requests),
                                    .limits = beyond(container.limits, own->limits)};
               !given.requests.empty() || !given.limits.empty()) {
      added.resources.push_back(std::move(given));
    }
  }
  // Those for a node's conditions are the API server's or the DaemonSet controller's.
  std::ranges::copy_if(*stored.tolerations, std::back_inserter(added.tolerations), [&](const api::Toleration& one) {
    return !one.key.starts_with("node.kubernetes.io/") && std::ranges::count(*sent.tolerations, one) == 0;
  });
  const std::vector<api::NodeTerm>& required = stored.node_rules->required;
  if (sent.node_rules->required.empty() &&
      std::ranges::all_of(required, [](const api::NodeTerm& term) { return term.name.empty(); })) {
    added.node_affinity = required;
  }
  return added;
}

bool Mutation::empty() const {
  return containers.empty() && resources.empty() && tolerations.empty() && node_selector.empty() &&
         node_affinity.empty();
}

void Mutation::keep_shown_by(const api::PodSpec& pod) {
  const auto lacks = [&](const api::Container& one) {
    return container_named(pod.containers->list, one.name) == nullptr && !declines(*pod.containers, one);
  };
  std::erase_if(containers, lacks);
  std::erase_if(resources, lacks);
  std::erase_if(tolerations,
                [&](const api::Toleration& one) { return std::ranges::count(*pod.tolerations, one) == 0; });
  for (const auto& [key, value] : api::Labels(node_selector)) {
    if (const std::string* own = pod.node_rules->selector.find(key); own == nullptr || *own != value) {
      node_selector.erase(key);
    }
  }
  if (node_affinity != pod.node_rules->required) {
    node_affinity.clear();
  }
}

std::vector<std::string> Mutation::apply(api::Containers& own, api::Tolerations& tolerated,
                                         api::NodeRules& rules) const {
  std::vector<std::string> added;
  for (const api::Container& given : resources) {
    if (api::Container* same = container_named(own.list, given.name); same != nullptr && give_resources(given, *same)) {
      added.push_back("default resources for " + given.name);
    }
  }
  std::ptrdiff_t first = 0;  // A mesh starts its proxy before the pod's own init containers.
  for (const api::Container& container : containers) {
    if (container_named(own.list, container.name) == nullptr && !declines(own, container)) {
      own.list.insert(container.role == api::ContainerRole::main ? own.list.end() : own.list.begin() + first++,
                      container);
      added.push_back("the container " + container.name);
    }
  }
  for (const api::Toleration& toleration : tolerations) {
    if (std::ranges::count(tolerated, toleration) == 0) {
      tolerated.push_back(toleration);
      added.push_back("a toleration of " + (toleration.key.empty() ? "every taint" : toleration.key));
    }
  }
  for (const auto& [key, value] : beyond(node_selector, rules.selector)) {
    rules.selector[key] = value;
    added.push_back(fmt::format("the node selector {}={}", key, value));
  }
  if (rules.required.empty() && !node_affinity.empty()) {
    rules.required = node_affinity;
    added.emplace_back("a node affinity");
  }
  return added;
}

}  // namespace berth
