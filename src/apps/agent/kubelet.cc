#include "apps/agent/kubelet.h"

#include "api/decode/values.h"
#include "base/text.h"
#include "io/files/documents.h"

namespace berth::agent {
namespace {

using api::Field;

std::int64_t amount_in(const Field& field) { return field.required().integer(0, INT64_MAX).value_or(0); }

void read_configuration(const Field& root, Kubelet& kubelet) {
  if (root["kind"].text() != "KubeletConfiguration") {
    root["kind"].fail("expected KubeletConfiguration");
  }
  const auto text_or = [&](std::string_view key, const char* usual) {
    return root[key].text().empty() ? usual : root[key].string();
  };
  kubelet.policy = text_or("topologyManagerPolicy", "none");
  kubelet.scope = text_or("topologyManagerScope", "container");
  kubelet.prefers_closest = root["topologyManagerPolicyOptions"]["prefer-closest-numa-nodes"].text() == "true";
  kubelet.reserved_cpus = parse_cpus(std::string(root["reservedSystemCPUs"].scalar()));
  api::Quantity reserved = api::decode_quantity(root["kubeReserved"]["cpu"]);
  reserved += api::decode_quantity(root["systemReserved"]["cpu"]);
  kubelet.reserved_count = reserved.units();
}

void read_cpus(const Field& root, Kubelet& kubelet) {
  kubelet.pins_cpus = root["policyName"].required().text() == "static";
  for (const Field pod : root["entries"].members()) {
    for (const Field container : pod.members()) {
      kubelet.grants.push_back(
          {.pod_uid = std::string(pod.key()), .resource = "cpu", .cpus = parse_cpus(container.string())});
    }
  }
}

void read_memory(const Field& root, Kubelet& kubelet) {
  if (root["policyName"].required().text() != "Static") {
    return;
  }
  for (const Field node : root["machineState"].members()) {
    for (const Field table : node["memoryMap"].members()) {
      kubelet.memory[static_cast<unsigned>(parse_integer(node.key()).value_or(0))][std::string(table.key())] = {
          .capacity = amount_in(table["total"]),
          .allocatable = amount_in(table["allocatable"]),
          .available = amount_in(table["free"])};
    }
  }
  for (const Field pod : root["entries"].members()) {
    for (const Field container : pod.members()) {
      for (const Field block : container.items()) {
        const std::vector<std::int64_t> nodes = block["numaAffinity"].list(amount_in);
        kubelet.grants.push_back({.pod_uid = std::string(pod.key()),
                                  .resource = block["type"].string(),
                                  .node = nodes.size() == 1 ? nodes.front() : -1,
                                  .bytes = amount_in(block["size"])});
      }
    }
  }
}

void read_devices(const Field& root, Kubelet& kubelet) {
  const Field data = root["Data"].required();
  for (const Field resource : data["RegisteredDevices"].members()) {
    kubelet.devices[std::string(resource.key())] = resource.strings();
  }
  for (const Field entry : data["PodDeviceEntries"].items()) {
    for (const Field node : entry["DeviceIDs"].members()) {
      for (const Field device : node.items()) {
        kubelet.grants.push_back({.pod_uid = entry["PodUID"].string(),
                                  .resource = entry["ResourceName"].string(),
                                  .node = parse_integer(node.key()).value_or(-1),
                                  .device = device.string()});
      }
    }
  }
}

Result<> read(const std::filesystem::path& path, void (*decode)(const Field&, Kubelet&), Kubelet& kubelet) {
  const Result<api::Document> document = read_document(path);
  BERTH_TRY(document);
  api::DecodeContext reading{.document = *document};
  decode(reading.object(), kubelet);
  return reading.error ? fail("{}: {}", path.string(), reading.error->to_string()) : Result<>();
}

}  // namespace

Result<Kubelet> read_kubelet(const std::filesystem::path& root, const std::filesystem::path& configuration) {
  Kubelet kubelet;
  BERTH_TRY(read(configuration, read_configuration, kubelet));
  for (const auto& [name, decode] :
       {std::pair("cpu_manager_state", &read_cpus), std::pair("memory_manager_state", &read_memory),
        std::pair("device-plugins/kubelet_internal_checkpoint", &read_devices)}) {
    std::error_code unknown;
    BERTH_TRY(std::filesystem::exists(root / name, unknown) || unknown ? read(root / name, decode, kubelet)
                                                                       : Result<>());
  }
  return kubelet;
}

}  // namespace berth::agent
