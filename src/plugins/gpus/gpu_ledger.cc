#include "plugins/gpus/gpu_ledger.h"

#include <algorithm>

namespace berth::gpus {
namespace {

constexpr std::string_view kai_group_label = "runai-gpu-group";

/// KAI keeps a shared GPU from other schedulers with a pod that asks for all of it, and uses none.
bool is_reservation(const api::Meta& pod) { return pod.labels->value_or("app", "") == "kai-resource-reservation"; }

std::vector<std::string> recorded_ids(const api::Pod& pod) {
  std::vector<std::string> ids = *pod.held_gpus;
  for (const auto& [key, value] : *pod.meta.labels) {
    if (key.starts_with(kai_group_label)) {
      ids.push_back(value);
    }
  }
  return pod.node_name.empty() ? std::vector<std::string>() : ids;
}

/// KAI's ids stand for whichever device is free when the first of their pods is counted.
std::optional<std::size_t> device_called(NodeGpus& node, const std::string& id) {
  for (std::size_t device = 0; device < node.ids.size(); ++device) {
    if (node.ids[device] == id && (node.sharing == Sharing::hami || node.devices[device].users > 0)) {
      return device;
    }
  }
  const auto* free = std::ranges::find(node.devices, 0, &Gpu::users);
  if (node.sharing == Sharing::hami || free == node.devices.end()) {
    return std::nullopt;
  }
  const auto device = static_cast<std::size_t>(free - node.devices.begin());
  node.ids[device] = id;
  return device;
}

}  // namespace

const NodeGpus& GpuLedger::on(NodeId node) const {
  static const NodeGpus none;
  return index(node) < nodes_.size() ? nodes_[index(node)] : none;
}

std::span<const Seat> GpuLedger::seats_of(PodId pod) const {
  const Holding* holding = find_in(holdings_, pod);
  return holding != nullptr && holding->is_counted ? std::span(holding->seats) : std::span<const Seat>();
}

void GpuLedger::node_changed(NodeId node) {
  NodeGpus now = NodeGpus::of(cluster_.nodes()[node]);
  const auto hardware = [](const Gpu& gpu) { return std::tuple(gpu.mebibytes, gpu.cores, gpu.slots); };
  if (const NodeGpus& before = on(node); now.sharing == before.sharing && now.model == before.model &&
                                         std::ranges::equal(now.devices, before.devices, {}, hardware, hardware)) {
    return;
  }
  const std::vector<PodId> pods = cluster_.pods_on(node);
  std::ranges::for_each(pods, [&](PodId pod) { count_pod(pod, -1); });
  has_hami_ = has_hami_ || now.sharing == Sharing::hami;
  nodes_.resize(std::max(nodes_.size(), index(node) + 1));
  nodes_[index(node)] = std::move(now);
  std::ranges::for_each(pods, [&](PodId pod) { count_pod(pod, 1); });
}

void GpuLedger::pod_added(PodId pod) {
  if (holdings_.contains(pod) && !cluster_.journal().is_undoing()) {  // Its id was another's.
    remember(pod, std::nullopt);
  }
}

void GpuLedger::remember(PodId pod, std::optional<Holding> holding) {
  cluster_.journal().record([this, pod, before = exchange_entry(holdings_, pod, std::move(holding))] {
    Holding* now = find_in(holdings_, pod);
    const bool is_counted = now != nullptr && now->is_counted;
    if (is_counted) {
      count(*now, -1);
    }
    exchange_entry(holdings_, pod, before);
    if (is_counted && before && before->node == cluster_.pod(pod).node) {
      count(holdings_.at(pod), 1);
    }
  });
}

void GpuLedger::count(Holding& holding, int sign) {
  holding.is_counted = sign > 0;
  const auto is_gone = [&](const Seat& seat) { return seat.device >= on(holding.node).devices.size(); };
  holding.seats.erase(std::ranges::remove_if(holding.seats, is_gone).begin(), holding.seats.end());
  for (const Seat& seat : holding.seats) {
    nodes_[index(holding.node)].devices[seat.device].take(seat.request, sign);
    shares_ += seat.request.style != GpuRequest::Style::whole ? sign : 0;
  }
}

void GpuLedger::count_pod(PodId pod, int sign) {
  const PodRecord& record = cluster_.pod(pod);
  if (!record.node || on(*record.node).devices.empty()) {
    return;
  }
  if (sign > 0) {
    seat(pod, *record.node, requests_of(*record.shape, cluster_.resources()));
  } else if (Holding* holding = find_in(holdings_, pod); holding != nullptr && holding->is_counted) {
    count(*holding, -1);
  }
}

bool GpuLedger::can_return(const Holding& holding, NodeId node, const GpuRequests& requests) const {
  const Gpus& devices = on(node).devices;
  std::int64_t wanted = 0;
  std::ranges::for_each(requests, [&](const GpuRequest& request) { wanted += request.devices; });
  return holding.node == node && std::ssize(holding.seats) == wanted &&
         std::ranges::all_of(holding.seats, [&](const Seat& seat) {
           return seat.device < devices.size() && std::ranges::count(requests, seat.request) > 0 &&
                  (cluster_.journal().is_undoing() || devices[seat.device].fits(seat.request));
         });
}

void GpuLedger::seat(PodId pod, NodeId node, GpuRequests requests) {
  const api::Pod& object = cluster_.pod(pod).object;
  if (requests.empty()) {
    return;
  }
  if (is_reservation(object.meta)) {
    requests = {{.style = GpuRequest::Style::kai, .thousandths = 0, .cores = 0}};
  }
  if (Holding* known = find_in(holdings_, pod); known != nullptr && can_return(*known, node, requests)) {
    count(*known, 1);
    return;
  }
  // Each seat is taken as it is found, so that the next sees it, and all are then counted afresh.
  NodeGpus& own = nodes_[index(node)];
  const Gpus before = own.devices;
  const std::vector<std::string> ids = recorded_ids(object);
  Holding holding{.node = node};
  auto id = ids.begin();
  for (GpuRequest& request : requests) {
    const GpuRequest whole = request;
    for (; request.devices > 0 && id != ids.end(); ++id) {
      if (const std::optional<std::size_t> device = device_called(own, *id)) {
        own.devices[*device].take(whole, 1);
        holding.seats.push_back({.device = *device, .request = whole});
        --request.devices;
      }
    }
    for (const Seat& seat : take_tightest(own.devices, {request})) {
      holding.seats.push_back({.device = seat.device, .request = whole});
    }
  }
  own.devices = before;
  remember(pod, std::move(holding));
  count(holdings_.at(pod), 1);
}

void GpuLedger::reseat(PodId pod, std::size_t device) {
  Holding& holding = holdings_.at(pod);
  count(holding, -1);
  Holding moved = holding;
  moved.seats.front().device = device;
  remember(pod, moved);
  count(holdings_.at(pod), 1);
  cluster_.touch(moved.node);
}

}  // namespace berth::gpus
