#include "apps/agent/pod_resources.h"

#include "io/kube/api_client.h"
#include "pod_resources.pb.h"

namespace berth::agent {
namespace {

/// A gRPC call with no arguments is one POST, so libcurl does. Each message follows a flag for compression and its
/// length.
template <typename Message>
Result<Message> call_lister(const std::filesystem::path& socket, std::string_view method) {
  constexpr std::size_t prefix_bytes = 5;
  // libcurl 7.88 cannot use such a connection twice.
  ApiClient client({.endpoint = {.url = "http://localhost", .socket_path = socket, .is_local = true}});
  const HttpResponse response = client.call({.method = "POST",
                                             .path = fmt::format("/v1.PodResourcesLister/{}", method),
                                             .headers = {"Content-Type: application/grpc", "TE: trailers"},
                                             .body = std::string(prefix_bytes, '\0'),
                                             .timeout = std::chrono::seconds(10),
                                             .is_bulky = true});
  if (!response.ok()) {
    return fail("cannot ask the kubelet at {}: {}", socket.string(), describe_failure(response));
  }
  Message message;
  if (response.body.size() < prefix_bytes || !message.ParseFromString(response.body.substr(prefix_bytes))) {
    return fail("the kubelet at {} gave no answer to {}", socket.string(), method);
  }
  return message;
}

NumaNodes nodes_in(const proto::Topology& topology) {
  NumaNodes nodes;
  for (const proto::Topology::NumaNode& node : topology.nodes()) {
    if (node.id() >= 0) {
      nodes.insert(static_cast<unsigned>(node.id()));
    }
  }
  return nodes;
}

template <typename Message>
void add_holdings(const Message& message, Holdings& holdings) {
  for (const std::int64_t cpu : message.cpus()) {
    holdings.cpus.insert(static_cast<unsigned>(cpu));
  }
  for (const proto::Memory& block : message.memory()) {
    holdings.memory.push_back({.resource = block.resource(),
                               .bytes = static_cast<std::int64_t>(block.bytes()),
                               .nodes = nodes_in(block.topology())});
  }
  for (const proto::Devices& devices : message.devices()) {
    for (const unsigned node : nodes_in(devices.topology())) {
      for (const std::string& id : devices.ids()) {
        unsigned& first = holdings.devices[devices.resource()].try_emplace(id, node).first->second;
        first = std::min(first, node);
      }
    }
  }
}

}  // namespace

Result<PodResources> ask_pod_resources(const std::filesystem::path& socket) {
  const auto allocatable = call_lister<proto::Allocatable>(socket, "GetAllocatableResources");
  BERTH_TRY(allocatable);
  const auto list = call_lister<proto::PodList>(socket, "List");
  BERTH_TRY(list);
  PodResources resources;
  add_holdings(*allocatable, resources.allocatable);
  for (const proto::PodList::Pod& pod : list->pods()) {
    Holdings& holdings = resources.pods[pod.namespace_name() + "/" + pod.name()];
    for (const proto::PodList::Container& container : pod.containers()) {
      add_holdings(container, holdings);
    }
  }
  return resources;
}

}  // namespace berth::agent
