#include "plugins/gpus/gpu.h"

#include <algorithm>
#include <numeric>

#include "api/decode/answer.h"
#include "base/text.h"

namespace berth::gpus {
namespace {

/// No node has more. One that says so is taken to have this many.
constexpr std::int64_t most_devices = 1024;

/// Nothing unless it has one of HAMi's own resources.
std::optional<GpuRequest> hami_request_of(const api::Container& container) {
  const auto amount = [&](std::string_view name) {
    return std::min<std::int64_t>(container.limits.value_or(name, container.requests.value_or(name, {})).units(),
                                  INT32_MAX);
  };
  const auto states = [&](std::string_view name) {
    return container.limits.contains(name) || container.requests.contains(name);
  };
  if (std::ranges::none_of(hami_resources, states)) {
    return std::nullopt;
  }
  const auto& [memory, percentage, cores] = hami_resources;
  GpuRequest request{
      .style = GpuRequest::Style::hami,
      .devices = states(whole_resources[0]) ? amount(whole_resources[0]) : 1,
      .thousandths = amount(percentage) > 0 ? 10 * std::min<std::int64_t>(amount(percentage), 100) : 1000,
      .mebibytes = amount(memory),
      .cores = std::min<std::int64_t>(amount(cores), 100)};
  // HAMi's webhook makes a request for all the memory an exclusive one.
  request.cores = !states(cores) && request.mebibytes == 0 && request.thousandths == 1000 ? 100 : request.cores;
  return request;
}

void add_hami_device(NodeGpus& node, std::string id, std::string_view model, bool is_healthy, Gpu gpu) {
  if (std::ssize(node.ids) < most_devices) {
    gpu.slots = is_healthy ? gpu.slots : 0;
    node.devices.push_back(gpu);
    node.ids.push_back(std::move(id));
    node.model = model;
  }
}

/// The annotation is JSON, or in earlier versions "ID,SLOTS,MEMORY,CORES,MODEL,NUMA,HEALTHY:" for each device.
void read_hami_devices(const std::string& text, NodeGpus& node) {
  Answer json(fmt::format(R"({{"devices":{}}})", text));
  for (const api::Field device : json["devices"].items()) {
    add_hami_device(node, device["id"].string(), device["type"].text(),
                    device["health"].boolean() && device["mode"].text() != "mig",
                    {.mebibytes = device["devmem"].int32(0).value_or(0),
                     .cores = device["devcore"].int32(0).value_or(0),
                     .slots = device["count"].int32(0).value_or(0)});
  }
  for (const std::string& device : node.devices.empty() ? split(text, ":") : std::vector<std::string>()) {
    const std::vector<std::string> fields = split(device, ",");
    const auto number = [&](std::size_t position) {
      return std::clamp<std::int64_t>(parse_integer(fields[position]).value_or(0), 0, INT32_MAX);
    };
    if (fields.size() >= 7) {
      add_hami_device(node, fields[0], fields[4], fields[6] == "true",
                      {.mebibytes = number(2), .cores = number(3), .slots = number(1)});
    }
  }
}

}  // namespace

bool shares_gpus_in_init(const api::Containers& containers) {
  return std::ranges::any_of(containers.list, [](const api::Container& one) {
    return one.role == api::ContainerRole::init && hami_request_of(one);
  });
}

GpuRequests requests_of(const PodShape& pod, const ResourceTable& resources) {
  GpuRequests requests;
  if (const api::GpuShare& share = pod.spec->handling->gpu_share) {
    requests.push_back({.style = GpuRequest::Style::kai,
                        .devices = share.devices,
                        .thousandths = share.thousandths,
                        .mebibytes = share.mebibytes,
                        .cores = 0});
  }
  std::int64_t whole = 0;
  bool is_hami = false;
  for (const Demand& demand : pod.demands) {
    if (resource::is_scalar(demand.resource)) {
      const std::string& name = resources.name(demand.resource);
      whole += std::ranges::count(whole_resources, name) > 0 ? std::min(demand.asked, most_devices + 1) : 0;
      is_hami = is_hami || std::ranges::count(hami_resources, name) > 0;
    }
  }
  for (const api::Container& container :
       is_hami ? std::span(pod.spec->containers->list) : std::span<const api::Container>()) {
    if (const std::optional<GpuRequest> own =
            container.role != api::ContainerRole::init ? hami_request_of(container) : std::nullopt) {
      requests.push_back(*own);
      whole -= own->devices;
    }
  }
  if (whole > 0) {
    requests.push_back({.devices = whole});
  }
  return requests;
}

std::int64_t Gpu::amount_for(const GpuRequest& request) const {
  constexpr std::int64_t step = 100;
  if (request.mebibytes == 0) {
    return request.thousandths * (capacity() / 1000);
  }
  if (request.style != GpuRequest::Style::kai || mebibytes < step) {
    return (1000 * request.mebibytes) + (mebibytes == 0 ? 1 : 0);
  }
  // KAI rounds the device's memory down to a hundred MiB, and the share up to a hundredth.
  const std::int64_t usable = mebibytes / step * step;
  return ((step * request.mebibytes) + usable - 1) / usable * (capacity() / step);
}

bool Gpu::fits(const GpuRequest& request) const {
  if (request.cores >= cores && users > 0) {
    return false;
  }
  return users < slots && used + amount_for(request) <= capacity() &&
         used_cores + std::max<std::int64_t>(1, request.cores) <= cores;
}

double Gpu::idle() const {
  if (users == 0 || users >= slots || used_cores >= cores) {
    return users == 0 && slots > 0 ? 1 : 0;
  }
  return std::max(0.0, 1 - (static_cast<double>(used) / static_cast<double>(capacity())));
}

void Gpu::take(const GpuRequest& request, int sign) {
  used += sign * amount_for(request);
  used_cores += sign * request.cores;
  users += sign;
}

bool can_seat(const Gpus& gpus, const GpuRequests& requests) {
  const auto has_enough = [](const Gpus& all, const GpuRequest& request) {
    return std::ranges::count_if(all, [&](const Gpu& gpu) { return gpu.fits(request); }) >= request.devices;
  };
  if (requests.size() == 1) {
    return has_enough(gpus, requests.front());
  }
  Gpus left = gpus;
  return std::ranges::all_of(requests, [&](const GpuRequest& request) {
    const bool fits = has_enough(left, request);
    take_tightest(left, {request});
    return fits;
  });
}

Seats take_tightest(Gpus& gpus, const GpuRequests& requests) {
  Seats seats;
  for (const GpuRequest& request : requests) {
    absl::InlinedVector<std::size_t, 8> order(gpus.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t device) {
      const bool fits = gpus[device].fits(request);
      return std::tuple(!fits, fits ? gpus[device].idle() : -gpus[device].idle(), device);
    });
    order.resize(std::min(order.size(), static_cast<std::size_t>(request.devices)));
    for (const std::size_t device : order) {
      gpus[device].take(request, 1);
      seats.push_back({.device = device, .request = request});
    }
  }
  return seats;
}

// The labels are those of NVIDIA's GPU feature discovery.
NodeGpus NodeGpus::of(const api::Node& node) {
  const api::Labels& labels = *node.meta.labels;
  const auto number = [&](std::string_view key) {
    return std::clamp<std::int64_t>(parse_integer(labels.value_or(key, "")).value_or(0), 0, INT64_MAX);
  };
  NodeGpus gpus{.model = labels.value_or("nvidia.com/gpu.product", labels.value_or("amd.com/gpu.product-name", ""))};
  std::int64_t count = 0;
  for (const std::string_view resource : whole_resources) {
    count += std::min(node.allocatable.value_or(resource, {}).units(), most_devices);
  }
  if (const std::string* devices = node.annotations.find(api::hami_devices_annotation);
      devices != nullptr && count > 0) {
    gpus.sharing = Sharing::hami;
    read_hami_devices(*devices, gpus);
  } else if (number("nvidia.com/gpu.replicas") > 1 || gpus.model.ends_with("-SHARED")) {
    gpus.sharing = Sharing::time_sliced;
  } else if (gpus.model.contains("-MIG-")) {
    gpus.sharing = Sharing::mig;
  } else {
    constexpr std::int64_t mebibyte = 1 << 20;
    const std::int64_t memory = number("nvidia.com/gpu.memory");  // Some set it in bytes.
    gpus.devices.assign(
        static_cast<std::size_t>(count),
        Gpu{.mebibytes = std::min<std::int64_t>(memory >= mebibyte ? memory / mebibyte : memory, INT32_MAX)});
    gpus.ids.resize(gpus.devices.size());
  }
  return gpus;
}

bool NodeGpus::serves(GpuRequest::Style style) const {
  if (style == GpuRequest::Style::claim || sharing == Sharing::claimed) {
    return style == GpuRequest::Style::claim && sharing == Sharing::claimed;
  }
  return style == GpuRequest::Style::whole ||
         sharing == (style == GpuRequest::Style::hami ? Sharing::hami : Sharing::whole);
}

}  // namespace berth::gpus
