#include "api/resources.h"

#include <fmt/format.h>

#include <algorithm>

namespace berth::api {
namespace {

void add(ResourceList& sum, const ResourceList& more) {
  for (const auto& [name, quantity] : more) {
    sum[name] += quantity;
  }
}

void raise(ResourceList& peak, const ResourceList& other) {
  for (const auto& [name, quantity] : other) {
    Quantity& highest = peak[name];
    highest = std::max(highest, quantity);
  }
}

ResourceList requests_of(const Container& container, bool resize_infeasible, const RequestRules& rules) {
  const bool resized = rules.with_resize && container.granted && container.role != ContainerRole::init;
  ResourceList requests = resized && resize_infeasible ? ResourceList() : container.requests;
  if (resized) {
    raise(requests, *container.granted);
  }
  if (rules.where_missing != nullptr) {
    requests.fill_from(*rules.where_missing);
  }
  return requests;
}

}  // namespace

bool is_huge_pages(std::string_view resource) { return resource.starts_with("hugepages-"); }

bool is_in_bytes(std::string_view resource) {
  return resource == memory || resource == ephemeral_storage || is_huge_pages(resource);
}

bool is_extended(std::string_view resource) {
  return resource.contains('/') && !resource.contains("kubernetes.io/") && !resource.starts_with("requests.");
}

bool is_schedulable(std::string_view resource) {
  return resource == cpu || resource == memory || resource == ephemeral_storage || is_extended(resource) ||
         is_huge_pages(resource) || resource.contains("kubernetes.io/") || resource.starts_with("attachable-volumes-");
}

bool is_pod_level(std::string_view resource) {
  return resource == cpu || resource == memory || is_huge_pages(resource);
}

std::int64_t to_amount(std::string_view resource, Quantity quantity) {
  return resource == cpu ? quantity.millis() : quantity.units();
}

Quantity to_quantity(std::string_view resource, Wide amount) {
  return resource == cpu ? Quantity::from_millis(amount) : Quantity::from_units(amount);
}

std::string format_quantity(std::string_view resource, Quantity quantity) {
  return quantity.to_string(is_in_bytes(resource));
}

std::string format_amount(std::string_view resource, Wide amount) {
  return format_quantity(resource, to_quantity(resource, amount));
}

std::string format_at_most(std::string_view resource, Wide amount) {
  constexpr std::size_t easy_length = 5;
  constexpr Wide mebibyte = Wide{1} << 20U;
  constexpr Wide gibibyte = Wide{1} << 30U;
  std::string exact = format_amount(resource, amount);
  if (!is_in_bytes(resource) || exact.size() <= easy_length || amount < mebibyte) {
    return exact;
  }
  const Wide hundredths = amount * 100 / gibibyte;
  return amount < gibibyte ? fmt::format("{}Mi", amount / mebibyte)
                           : fmt::format("{}Gi", static_cast<double>(hundredths) / 100);
}

ResourceList total_requests(const Containers& containers, const RequestRules& rules) {
  ResourceList total;
  ResourceList init_peak;
  // Init containers and sidecars come first, in order, so `total` is then just the sidecars already running.
  for (const Container& container : containers.list) {
    ResourceList requests = requests_of(container, containers.resize_infeasible, rules);
    if (container.role == ContainerRole::init) {
      add(requests, total);
      raise(init_peak, requests);
    } else {
      add(total, requests);
    }
  }
  raise(total, init_peak);
  if (rules.with_pod_level) {
    for (const auto& [name, quantity] : containers.pod_requests) {
      const std::optional<ResourceList>& granted = containers.pod_granted;
      const Quantity wanted = containers.resize_infeasible ? Quantity() : quantity;
      total[name] = rules.with_resize && granted ? std::max(wanted, granted->value_or(name, {})) : quantity;
    }
  }
  if (rules.with_overhead) {
    add(total, containers.overhead);
  }
  return total;
}

ResourceList larger_total(Containers containers, RequestRules rules) {
  const bool is_infeasible = std::exchange(containers.resize_infeasible, true);
  ResourceList total = total_requests(containers, rules);
  rules.with_resize = false;
  raise(total, is_infeasible ? ResourceList() : total_requests(containers, rules));
  return total;
}

ResourceList total_limits(Containers containers) {
  for (Container& container : containers.list) {
    container.requests = container.limits;
  }
  containers.pod_requests = containers.pod_limits;
  return total_requests(containers, {.with_pod_level = true});
}

std::string_view qos_class(const Containers& containers) {
  bool states_any = false;
  bool pins_all = true;
  const auto weigh = [&](const ResourceList& requests, const ResourceList& limits) {
    for (const std::string_view name : {cpu, memory}) {
      const Quantity request = requests.value_or(name, {});
      const Quantity limit = limits.value_or(name, {});
      states_any = states_any || request != Quantity() || limit != Quantity();
      pins_all = pins_all && limit != Quantity() && request == limit;
    }
  };
  if (containers.pod_requests.empty() && containers.pod_limits.empty()) {
    for (const Container& container : containers.list) {
      weigh(container.requests, container.limits);
    }
  } else {
    weigh(containers.pod_requests, containers.pod_limits);
  }
  if (!states_any) {
    return "BestEffort";
  }
  return pins_all ? guaranteed : "Burstable";
}

Containers aligned_part(const Containers& containers) {
  // The CPU and memory managers pass over a pod that has resources of its own.
  const bool is_pinned =
      containers.pod_requests.empty() && containers.pod_limits.empty() && qos_class(containers) == guaranteed;
  Containers aligned;
  for (const Container& container : containers.list) {
    Container& own = aligned.list.emplace_back(Container{.role = container.role, .name = container.name});
    for (const auto& [name, quantity] : container.granted ? *container.granted : container.requests) {
      const bool can_be_pinned = name == cpu ? quantity.millis() % 1000 == 0 : name == memory || is_huge_pages(name);
      // The device manager has its say even on a limit of zero.
      if (is_extended(name) || (quantity != Quantity() && is_pinned && can_be_pinned)) {
        own.requests[name] = quantity;
      }
    }
  }
  return aligned;
}

}  // namespace berth::api
