#include "apps/agent/machine.h"

#include <hwloc.h>

#include <algorithm>
#include <memory>
#include <span>

namespace berth::agent {
namespace {

using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

Cpus members_of(hwloc_const_bitmap_t bitmap) {
  constexpr int most_cpus = 1 << 16;  // A bitmap can be endless.
  Cpus members;
  for (int bit = hwloc_bitmap_first(bitmap); bit >= 0 && bit < most_cpus; bit = hwloc_bitmap_next(bitmap, bit)) {
    members.insert(static_cast<unsigned>(bit));
  }
  return members;
}

std::optional<unsigned> node_of(const hwloc_obj& object) {
  const std::set<unsigned> nodes = members_of(object.nodeset);
  return nodes.size() == 1 ? std::optional(*nodes.begin()) : std::nullopt;
}

std::vector<hwloc_obj_t> objects_of(hwloc_topology_t topology, hwloc_obj_type_t type) {
  std::vector<hwloc_obj_t> all;
  while (hwloc_obj_t next = hwloc_get_next_obj_by_type(topology, type, all.empty() ? nullptr : all.back())) {
    all.push_back(next);
  }
  return all;
}

void add_distances(hwloc_topology_t topology, Machine& machine) {
  unsigned count = 1;
  hwloc_distances_s* matrix = nullptr;
  if (hwloc_distances_get_by_type(topology, HWLOC_OBJ_NUMANODE, &count, &matrix, HWLOC_DISTANCES_KIND_MEANS_LATENCY,
                                  0) != 0 ||
      count == 0) {
    return;
  }
  const std::span nodes(matrix->objs, matrix->nbobjs);
  for (std::size_t cell = 0; cell < nodes.size() * nodes.size(); ++cell) {
    machine.nodes[nodes[cell / nodes.size()]->os_index].distances[nodes[cell % nodes.size()]->os_index] =
        matrix->values[cell];
  }
  hwloc_distances_release(topology, matrix);
}

Machine::Device device_of(hwloc_topology_t topology, hwloc_obj_t object) {
  constexpr unsigned network = 0x02;
  constexpr unsigned display = 0x03;
  constexpr unsigned accelerator = 0x12;
  const auto& pci = object->attr->pcidev;
  const hwloc_obj* top = object;
  while (top->parent->type == HWLOC_OBJ_BRIDGE) {
    top = top->parent;
  }
  const auto& below = top->attr->bridge.downstream.pci;
  const bool has_bridge = top != object;
  const unsigned kind = static_cast<unsigned>(pci.class_id) >> 8U;
  return {.address = fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci.domain, pci.bus, pci.dev, pci.func),
          .root = fmt::format("pci{:04x}:{:02x}", has_bridge ? below.domain : pci.domain,
                              has_bridge ? below.secondary_bus : pci.bus),
          .is_gpu = kind == display || kind == accelerator,
          .is_nic = kind == network,
          .node = node_of(*hwloc_get_non_io_ancestor_obj(topology, object))};
}

}  // namespace

Cpus parse_cpus(const std::string& list) {
  const Bitmap bitmap(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  return hwloc_bitmap_list_sscanf(bitmap.get(), list.c_str()) == 0 ? members_of(bitmap.get()) : Cpus();
}

std::string format_cpus(const Cpus& cpus) {
  const Bitmap bitmap(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  std::ranges::for_each(cpus, [&](unsigned cpu) { hwloc_bitmap_set(bitmap.get(), cpu); });
  std::string list(static_cast<std::size_t>(hwloc_bitmap_list_snprintf(nullptr, 0, bitmap.get())), ' ');
  hwloc_bitmap_list_snprintf(list.data(), list.size() + 1, bitmap.get());
  return list;
}

Result<Machine> discover_machine() {
  hwloc_topology_t topology = nullptr;
  invariant(hwloc_topology_init(&topology) == 0, "there is memory for a topology");
  const std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)> owner(topology, hwloc_topology_destroy);
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);  // Beyond the agent's own cpuset.
  hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  if (hwloc_topology_load(topology) != 0) {
    return fail("hwloc cannot read the machine's topology");
  }
  Machine machine;
  Cpus seen;  // hwloc gives a node that is only memory the CPUs near it, and lists it after their own.
  for (const hwloc_obj* node : objects_of(topology, HWLOC_OBJ_NUMANODE)) {
    Cpus cpus = members_of(node->cpuset);
    std::erase_if(cpus, [&](unsigned cpu) { return !seen.insert(cpu).second; });
    machine.nodes[node->os_index] = {.cpus = std::move(cpus), .bytes = node->attr->numanode.local_memory};
  }
  add_distances(topology, machine);
  for (const hwloc_obj* cache : objects_of(topology, HWLOC_OBJ_L3CACHE)) {
    machine.caches.push_back(
        {.cpus = members_of(cache->cpuset), .bytes = cache->attr->cache.size, .node = node_of(*cache)});
  }
  std::ranges::transform(objects_of(topology, HWLOC_OBJ_PCI_DEVICE), std::back_inserter(machine.devices),
                         [&](hwloc_obj_t one) { return device_of(topology, one); });
  return machine;
}

}  // namespace berth::agent
