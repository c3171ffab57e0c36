#include <algorithm>

#include "io/compose/service.h"
#include "io/compose/swarm_names.h"

namespace berth::compose {
namespace {

using Devices = std::map<std::string, std::int64_t>;

std::int64_t count_of(const Field& device) {
  const Field count = is_mapping(device) ? device["count"] : device;
  if (is_mapping(device) && device["device_ids"]) {
    device["device_ids"].warn("only their number is kept: the kubelet chooses which");
    return static_cast<std::int64_t>(device["device_ids"].strings().size());
  }
  if (!count || count.text() == "all" || count.text() == "-1") {
    device.warn("all of a node's GPUs cannot be asked for, so this counts as 1; give a count");
    return 1;
  }
  return read_count(count).value_or(0);
}

void add_gpus(const Field& device, Devices& devices) {
  const std::string_view driver = is_mapping(device) ? device["driver"].text() : "";
  if (!driver.empty() && driver != "nvidia" && driver != "amd") {
    device["driver"].fail("berth knows the drivers nvidia and amd");
  }
  devices[driver == "amd" ? "amd.com/gpu" : "nvidia.com/gpu"] += count_of(device);
}

Devices devices_of(const Field& service) {
  const Field reservations = service["deploy"]["resources"]["reservations"];
  Devices devices;
  for (const Field device : reservations["devices"].items()) {
    if (std::ranges::count(device["capabilities"].required().strings(), "gpu") == 0 && !device["driver"]) {
      device["capabilities"].fail(
          "berth knows no device but a gpu, and will not place a service without what it needs");
    }
    add_gpus(device, devices);
  }
  for (const Field& device : one_or_many(service["gpus"])) {
    add_gpus(device, devices);
  }
  for (const Field generic : reservations["generic_resources"].items()) {
    const Field spec = generic["discrete_resource_spec"].required();
    devices[resource_name(spec["kind"].required().text())] += read_count(spec["value"].required()).value_or(0);
  }
  return devices;
}

}  // namespace

Json resources_of(const Field& service) {
  const Field limits = service["deploy"]["resources"]["limits"];
  const Field reservations = service["deploy"]["resources"]["reservations"];
  const auto either = [&](const Field& field, std::string_view older) { return field ? field : service[older]; };
  Json most = Json::object();
  Json least = Json::object();
  put(most, "cpu", read_cpus(either(limits["cpus"], "cpus")));
  put(most, "memory", read_bytes(either(limits["memory"], "mem_limit")));
  put(least, "cpu", read_cpus(reservations["cpus"]));
  put(least, "memory", read_bytes(either(reservations["memory"], "mem_reservation")));
  // Kubernetes would take a lone limit for a request too, and Swarm does not.
  for (const auto& limit : most.items()) {
    least.emplace(limit.key(), "0");
  }
  for (const auto& [name, count] : devices_of(service)) {
    put(most, name, count > 0 ? std::to_string(count) : "");
  }
  Json resources;
  put(resources, "limits", most);
  put(resources, "requests", least);
  return resources;
}

}  // namespace berth::compose
