#include "plugins/node_resource_topology/node_topology.h"

namespace berth::api {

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
