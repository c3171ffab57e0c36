#include "sim/admission/container_defaults.h"

#include <fmt/format.h>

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

/// As in "initContainers[0].".
std::string path_of(const api::Containers& containers, const api::Container& container) {
  const bool is_main = container.role == api::ContainerRole::main;
  const auto position = std::count_if(containers.list.data(), &container, [&](const api::Container& earlier) {
    return (earlier.role == api::ContainerRole::main) == is_main;
  });
  return fmt::format("{}[{}].", is_main ? "containers" : "initContainers", position);
}

/// Runs `check` on each container, and puts the container's path before the field of a field error.
template <typename Check>
Outcome check_each(const api::Containers& containers, Check check) {
  for (const api::Container& container : containers.list) {
    if (Outcome outcome = check(container); !outcome) {
      outcome.error().field.insert(0, path_of(containers, container));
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

/// Extended resources and huge pages cannot be overcommitted. Requires that each limit has a request.
Outcome check_exclusive_resources(const api::Container& container) {
  for (const auto& [name, request] : container.requests) {
    const std::string amount = api::format_quantity(name, request);
    if (api::is_extended(name) && request.exact_millis() % 1000 != 0) {
      return refuse("requests", name, amount + " is not a whole number, and an extended resource cannot be divided");
    }
    const api::Quantity* limit = container.limits.find(name);
    if ((api::is_extended(name) || api::is_huge_pages(name)) && (limit == nullptr || *limit != request)) {
      return refuse("limits", name,
                    fmt::format("must be set to the request, {}, since this resource cannot be overcommitted", amount));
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
    const Outcome within = check_within_limits(container.requests, container.limits);
    return within ? check_exclusive_resources(container) : within;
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

Outcome check(const api::LimitRange& range, const api::ClaimSpec& claim) {
  const api::Quantity size = claim.traits.size.value_or(api::Quantity());
  const auto refuse_size = [&](std::string_view bound, api::Quantity amount) {
    return refuse("requests", "storage",
                  fmt::format("LimitRange {} asks for at {} {}", range.meta.name, bound, amount.to_string(true)));
  };
  if (range.least_storage && size < *range.least_storage) {
    return refuse_size("least", *range.least_storage);
  }
  return range.most_storage && size > *range.most_storage ? refuse_size("most", *range.most_storage) : Outcome();
}

std::string describe_defaults(const api::LimitRange& range, const api::Containers& containers, std::string_view field) {
  std::string clauses;
  const auto describe = [&](const api::Container& container, std::string_view noun, const api::ResourceList& stated,
                            const api::ResourceList& defaults) {
    for (const auto& [name, amount] : defaults) {
      if (field.ends_with("." + name) && !stated.contains(name)) {
        clauses += fmt::format("; LimitRange {} gives {} its default {} of {}", range.meta.name, container.name, noun,
                               api::format_quantity(name, amount));
      }
    }
  };
  for (const api::Container& container : containers.list) {
    const bool is_meant = field.starts_with("resources.") || field.starts_with(path_of(containers, container));
    for (const api::LimitRange::Item& item : range.items) {
      if (is_meant && item.per_container) {
        describe(container, "request", container.requests, item.default_requests);
        describe(container, "limit", container.limits, item.default_limits);
      }
    }
  }
  return clauses;
}

}  // namespace berth
