#include "plugins/dynamic_resources/extended_resources.h"

#include <algorithm>

#include "base/stable_hash.h"
#include "plugins/dynamic_resources/device_index.h"

namespace berth::plugins::devices {
namespace {

/// What one container asks for of one resource.
struct ContainerRequest {
  const api::Container* container;
  std::string name;
  std::int64_t count;
};

std::vector<ContainerRequest> requests_for(const api::Containers& containers, const std::string& resource) {
  std::vector<ContainerRequest> requests;
  for (std::size_t position = 0; position < containers.list.size(); ++position) {
    const api::ResourceList& own = containers.list[position].requests;
    const auto entry = std::ranges::find(own, resource, &api::ResourceList::Entry::first);
    if (entry != own.end() && entry->second.units() > 0) {
      requests.push_back({.container = &containers.list[position],
                          .name = fmt::format("container-{}-request-{}", position, entry - own.begin()),
                          .count = entry->second.units()});
    }
  }
  return requests;
}

bool is_init(const ContainerRequest& request) { return request.container->role == api::ContainerRole::init; }

}  // namespace

const api::DeviceClass* class_for(const DeviceStore& table, std::string_view resource) {
  constexpr std::string_view by_name = "deviceclass.resource.kubernetes.io/";
  if (!table.features().has(api::Feature::dra_extended_resource)) {
    return nullptr;
  }
  if (resource.starts_with(by_name)) {
    return table.find<api::DeviceClass>(resource.substr(by_name.size()));
  }
  const api::DeviceClass* newest = nullptr;
  for (const auto& [name, one] : table.all<api::DeviceClass>()) {
    if (one.extended_resource == resource && (newest == nullptr || one.meta.created > newest->meta.created)) {
      newest = &one;
    }
  }
  return newest;
}

// An init container has ended before the containers after it start, so it borrows their devices. What the init
// containers lack beyond those is one request, as large as the largest lack.
void ExtendedClaim::add(const api::Containers& containers, const std::string& resource, const std::string& class_name) {
  const std::vector<ContainerRequest> requests = requests_for(containers, resource);
  const auto map = [&](const ContainerRequest& user, const ContainerRequest& request) {
    mappings.push_back({.container = user.container->name, .resource = resource, .request = request.name});
  };
  const auto request = [&](const ContainerRequest& one) {
    wishes.requests.push_back({{.name = one.name, .class_name = class_name, .count = one.count}});
  };
  std::vector<ContainerRequest> lacks;
  for (auto own = requests.begin(); own != requests.end(); ++own) {
    if (!is_init(*own)) {
      request(*own);
      map(*own, *own);
      continue;
    }
    ContainerRequest lack = *own;
    for (auto later = own; later != requests.end() && lack.count > 0; ++later) {
      if (!is_init(*later)) {
        map(*own, *later);
        lack.count -= later->count;
      }
    }
    lacks.insert(lacks.end(), lack.count > 0 ? 1 : 0, lack);
  }
  if (!lacks.empty()) {
    const ContainerRequest& largest = *std::ranges::max_element(lacks, {}, &ContainerRequest::count);
    request(largest);
    std::ranges::for_each(lacks, [&](const ContainerRequest& lack) { map(lack, largest); });
  }
  std::ranges::sort(wishes.requests, {}, [](const auto& options) { return std::string_view(options.front().name); });
}

std::string extended_claim_name(const api::Meta& pod) {
  constexpr std::size_t longest_stem = 200;
  const std::string stem = pod.name.substr(0, pod.name.find_last_not_of(".-", longest_stem) + 1);
  return fmt::format("{}-extended-resources-{:08x}", stem, stable_hash(stable_hash(0, pod.name), pod.uid) >> 32U);
}

// As in kube-scheduler, the devices of every slice count, whatever the state of its pool.
std::vector<DeviceTotals::Member> DeviceTotals::members_of(const api::DeviceClass& device_class) const {
  std::vector<Result<Selector>> selectors;
  std::ranges::transform(device_class.selectors, std::back_inserter(selectors),
                         [](const std::string& source) { return Selector::compile(source); });
  std::vector<Member> members;
  for (const auto& entry : devices_of(cluster_).all<api::ResourceSlice>()) {
    const api::ResourceSlice& slice = entry.second;
    for (const api::Device& device : slice.devices) {
      const auto selects = [&](const Result<Selector>& one) {
        return one && one->matches(slice.driver, device) == true;
      };
      if (std::ranges::all_of(selectors, selects)) {
        members.push_back({.slice = &slice, .device = &device});
        std::ranges::copy(nodes_in_reach(cluster_, slice.reach_of(device)), std::back_inserter(members.back().nodes));
      }
    }
  }
  return members;
}

const ResourceColumns* DeviceTotals::with_provided(ResourceId resource) {
  const DeviceStore& table = devices_of(cluster_);
  const api::DeviceClass* device_class = class_for(table, cluster_.resources().name(resource));
  if (device_class == nullptr) {
    return nullptr;
  }
  Totals& totals = totals_[resource];
  if (const std::uint64_t now = cluster_.nodes().version() + table.version();
      std::exchange(totals.version, now) != now) {
    totals.members = members_of(*device_class);
  }
  const ResourceColumns& own = cluster_.resources()[resource];
  ResourceColumns& columns = totals.columns = own;
  for (const auto& [slice, device, nodes] : totals.members) {
    const int is_taken = table.is_allocated(*slice, *device) ? 1 : 0;
    for (const NodeId node : nodes) {
      if (const std::size_t slot = index(node); own.allocatable[slot] == 0) {
        columns.requested[slot] = (columns.allocatable[slot]++ == 0 ? 0 : columns.requested[slot]) + is_taken;
        columns.derive(node);
      }
    }
  }
  return &columns;
}

}  // namespace berth::plugins::devices
