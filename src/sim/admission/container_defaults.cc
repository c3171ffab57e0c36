#include "sim/admission/container_defaults.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/resources.h"

namespace berth {
namespace {

using Outcome = std::expected<void, api::FieldError>;

void default_pod_level(api::Containers& containers) {
  if (containers.pod_limits.empty() && containers.pod_requests.empty()) {
    return;
  }
  for (const auto& [name, quantity] : api::total_limits(containers)) {
    if (api::is_huge_pages(name) && !containers.pod_requests.contains(name)) {
      containers.pod_limits[name] = quantity;
    }
  }
  if (containers.pod_limits.empty()) {
    return;
  }
  for (const auto& [name, quantity] : api::total_requests(containers, {})) {
    if ((name == api::cpu || name == api::memory) && !containers.pod_requests.contains(name)) {
      containers.pod_requests[name] = quantity;
    }
  }
  containers.pod_requests.fill_from(containers.pod_limits);
}

/// Runs `check` on each container, and puts the container's path before the field of a field error.
template <typename Check>
Outcome check_each(const api::Containers& containers, Check check) {
  std::size_t init_position = 0;
  std::size_t main_position = 0;
  for (const api::Container& container : containers.list) {
    const bool is_main = container.role == api::ContainerRole::main;
    const std::size_t position = is_main ? main_position++ : init_position++;
    if (Outcome outcome = check(container); !outcome) {
      outcome.error().field.insert(0, fmt::format("{}[{}].", is_main ? "containers" : "initContainers", position));
      return outcome;
    }
  }
  return {};
}

Outcome refuse(std::string_view list, std::string_view resource, std::string cause) {
  return std::unexpected(
      api::FieldError{.field = fmt::format("resources.{}.{}", list, resource), .cause = std::move(cause)});
}

Outcome check_within_limits(const api::ResourceList& requests, const api::ResourceList& limits) {
  for (const auto& [name, request] : requests) {
    if (const api::Quantity* limit = limits.find(name); limit != nullptr && request > *limit) {
      return refuse("requests", name,
                    fmt::format("{} is above the limit of {}", api::format_quantity(name, request),
                                api::format_quantity(name, *limit)));
    }
  }
  return {};
}

Outcome check_bounds(const api::LimitRange& range, const api::LimitRange::Item& item, const api::ResourceList& requests,
                     const api::ResourceList& limits) {
  for (const auto& [name, least] : item.min) {
    if (const api::Quantity* request = requests.find(name); request == nullptr || *request < least) {
      return refuse(
          "requests", name,
          fmt::format("LimitRange {} asks for at least {}", range.meta.name, api::format_quantity(name, least)));
    }
  }
  for (const auto& [name, most] : item.max) {
    if (const api::Quantity* limit = limits.find(name); limit == nullptr || *limit > most) {
      return refuse("limits", name,
                    fmt::format("LimitRange {} asks for a limit of at most {}", range.meta.name,
                                api::format_quantity(name, most)));
    }
    if (requests.value_or(name, {}) > most) {  // A pod's total can be, where some of its containers have no limit.
      return refuse(
          "requests", name,
          fmt::format("LimitRange {} asks for at most {}", range.meta.name, api::format_quantity(name, most)));
    }
  }
  for (const auto& [name, most] : item.max_ratio) {
    const auto request = static_cast<double>(requests.value_or(name, {}).exact_millis());
    const auto limit = static_cast<double>(limits.value_or(name, {}).exact_millis());
    const auto ratio = static_cast<double>(most.exact_millis());
    if (request == 0 || limit == 0 || limit / request * 1000 > ratio) {
      return refuse(
          "limits", name,
          fmt::format("LimitRange {} asks for a limit of at most {} times the request", range.meta.name, ratio / 1000));
    }
  }
  return {};
}

}  // namespace

void apply_defaults(api::Containers& containers) {
  for (api::Container& container : containers.list) {
    container.requests.fill_from(container.limits);
    for (api::Port& port : container.ports) {
      port.host_port = containers.host_network && port.host_port == 0 ? port.container_port : port.host_port;
    }
  }
  default_pod_level(containers);
}

Outcome check(const api::Containers& containers) {
  BERTH_TRY(check_within_limits(containers.pod_requests, containers.pod_limits));
  return check_each(containers, [](const api::Container& container) {
    return check_within_limits(container.requests, container.limits);
  });
}

api::LimitRange completed(api::LimitRange range) {
  for (api::LimitRange::Item& item : range.items) {
    if (item.per_container) {
      item.default_limits.fill_from(item.max);
      item.default_requests.fill_from(item.default_limits);
      item.default_requests.fill_from(item.min);
    }
  }
  return range;
}

void apply_defaults(const api::LimitRange& range, api::Containers& containers) {
  for (const api::LimitRange::Item& item : range.items) {
    for (api::Container& container : item.per_container ? std::span(containers.list) : std::span<api::Container>()) {
      container.limits.fill_from(item.default_limits);
      container.requests.fill_from(item.default_requests);
    }
  }
}

Outcome check(const api::LimitRange& range, const api::Containers& containers) {
  for (const api::LimitRange::Item& item : range.items) {
    if (item.per_container) {
      BERTH_TRY(check_each(containers, [&](const api::Container& container) {
        return check_bounds(range, item, container.requests, container.limits);
      }));
    } else {
      BERTH_TRY(check_bounds(range, item, api::total_requests(containers, {.with_pod_level = true}),
                             api::total_limits(containers)));
    }
  }
  return {};
}

}  // namespace berth
