#include "plugins/node_resource_topology/node_topology.h"

#include "api/resources.h"

namespace berth::api {

Containers aligned_part(const Containers& containers) {
  // The CPU and memory managers pass over a pod that has resources of its own.
  const bool is_pinned =
      containers.pod_requests.empty() && containers.pod_limits.empty() && qos_class(containers) == guaranteed;
  Containers aligned;
  for (const Container& container : containers.list) {
    Container& own = aligned.list.emplace_back(Container{.role = container.role, .name = container.name});
    for (const auto& [name, quantity] : container.requests) {
      const bool can_be_pinned = name == cpu ? quantity.millis() % 1000 == 0 : name == memory || is_huge_pages(name);
      if (quantity != Quantity() && (is_extended(name) || (is_pinned && can_be_pinned))) {
        own.requests[name] = quantity;
      }
    }
  }
  return aligned;
}

ResourceList lasting_requests(const Containers& containers) {
  ResourceList total;
  for (const Container& container : containers.list) {
    for (const auto& [name, quantity] : container.requests) {
      total[name] += container.role != ContainerRole::init ? quantity : Quantity();
    }
  }
  return total;
}

}  // namespace berth::api
