// The rules about requests, limits and priority.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <unordered_map>

#include "advice/lint/rules.h"
#include "api/resources.h"

namespace berth::lint {
namespace {

constexpr std::array weighed{api::cpu, api::memory};

/// One container, as it was written and as the API server would complete it.
struct Subject {
  const Template& found;
  const api::Container& written;
  const api::Container& admitted;
  const api::Containers& pod;
};

api::Containers admitted_containers(const RuleContext& review, const Template& found) {
  return review.inventory.admission.with_defaults(found.namespace_name(), *found.spec().containers);
}

/// Reports what `complain` has to say of each container, if anything.
template <typename Complain>
void check_containers(RuleContext& review, Complain complain) {
  for (const Template& found : review.templates()) {
    const api::Containers pod = admitted_containers(review, found);
    for (std::size_t position = 0; position < pod.list.size(); ++position) {
      const api::Container& written = found.spec().containers->list[position];
      const std::string field_error =
          complain(Subject{.found = found, .written = written, .admitted = pod.list[position], .pod = pod});
      if (!field_error.empty()) {
        review.report(found, "container " + written.name, fmt::format("container {} {}", written.name, field_error));
      }
    }
  }
}

/// `words` with the names of the resources for which `holds` does. Empty if there are none.
template <typename Holds>
std::string naming(fmt::format_string<std::string> words, std::string_view joint, Holds holds) {
  std::vector<std::string_view> names;
  std::ranges::copy_if(weighed, std::back_inserter(names), holds);
  return names.empty() ? "" : fmt::format(words, fmt::to_string(fmt::join(names, joint)));
}

double amount_of(const api::ResourceList& list, std::string_view name) {
  return static_cast<double>(api::to_amount(name, list.value_or(name, {})));
}

/// Nothing for a class that the input lacks, and for the two system classes, which are not a user's to give.
std::optional<std::int32_t> priority_of(const RuleContext& review, const Template& found) {
  const api::SchedulingSpec& handling = *found.spec().handling;
  if (handling.priority_class.starts_with("system-")) {
    return std::nullopt;
  }
  if (const api::PriorityClass* named = review.inventory.admission.class_of(handling)) {
    return named->value;
  }
  return handling.priority || !handling.priority_class.empty() ? handling.priority : 0;
}

}  // namespace

void missing_requests(RuleContext& review) {
  check_containers(review, [](const Subject& one) {
    return naming("requests no {}, so the scheduler keeps none free for it", " or ", [&](std::string_view name) {
      return !one.admitted.requests.contains(name) && !one.pod.pod_requests.contains(name);
    });
  });
}

void missing_limits(RuleContext& review) {
  check_containers(review, [](const Subject& one) {
    return naming("has no limit for {}, so it can take all that its node has", " or ", [&](std::string_view name) {
      return !one.admitted.limits.contains(name) && !one.pod.pod_limits.contains(name);
    });
  });
}

void limits_without_requests(RuleContext& review) {
  check_containers(review, [](const Subject& one) {
    return naming("has a limit but no request for {}, so it reserves the whole limit", " and ",
                  [&](std::string_view name) {
                    return one.written.limits.contains(name) && !one.written.requests.contains(name);
                  });
  });
}

void limit_ratio(RuleContext& review) {
  for (const std::string_view name : weighed) {
    check_containers(review, [&](const Subject& one) {
      const api::ResourceList& requests = one.admitted.requests;
      const api::ResourceList& limits = one.admitted.limits;
      if (amount_of(limits, name) <= review.thresholds.limit_ratio * amount_of(requests, name)) {
        return std::string();
      }
      return fmt::format("may use {} of {}, which is over {} times its request of {}",
                         api::format_quantity(name, limits.value_or(name, {})), name, review.thresholds.limit_ratio,
                         api::format_quantity(name, requests.value_or(name, {})));
    });
  }
}

void tiny_memory(RuleContext& review) {
  check_containers(review, [](const Subject& one) {
    constexpr double mebibyte = 1U << 20U;
    for (const api::ResourceList* list : {&one.written.requests, &one.written.limits}) {
      if (const double bytes = amount_of(*list, api::memory); bytes > 0 && bytes < mebibyte) {
        return fmt::format("has {} of memory, which is under one Mi; is the unit right?",
                           api::format_quantity(api::memory, list->value_or(api::memory, {})));
      }
    }
    return std::string();
  });
}

void jvm_heap(RuleContext& review) {
  check_containers(review, [&](const Subject& one) {
    const std::int64_t heap = one.found.heaps.value_or(one.written.name, 0);
    const api::ResourceList& limits =
        one.admitted.limits.contains(api::memory) ? one.admitted.limits : one.pod.pod_limits;
    const double limit = amount_of(limits, api::memory);
    if (limit == 0 || static_cast<double>(heap) * 100 <= review.thresholds.heap_percent * limit) {
      return std::string();
    }
    return fmt::format("has a heap of {}, which is {:.0f}% of its memory limit of {}; keep it within {}%",
                       api::format_amount(api::memory, heap), static_cast<double>(heap) * 100 / limit,
                       api::format_quantity(api::memory, limits.value_or(api::memory, {})),
                       review.thresholds.heap_percent);
  });
}

void node_overcommit(RuleContext& review) {
  const ClusterState& cluster = review.cluster();
  std::unordered_map<const api::Containers*, api::ResourceList> limits_by_spec;
  for (const NodeId node : cluster.nodes().present()) {
    api::ResourceList sum;
    for (const PodInfo& pod_info : cluster.pod_infos(node)) {
      const api::Containers& containers = *pod_info.shape->spec->containers;
      const auto [limits, is_new] = limits_by_spec.try_emplace(&containers);
      if (is_new) {
        limits->second = api::total_limits(containers);
      }
      for (const auto& [name, quantity] : limits->second) {
        sum[name] += quantity;
      }
    }
    for (const std::string_view name : weighed) {
      const double most = name == api::cpu ? review.thresholds.cpu_overcommit : review.thresholds.memory_overcommit;
      const double has = amount_of(cluster.nodes()[node].allocatable, name);
      if (has > 0 && amount_of(sum, name) > most * has && review.inventory.nodes.contains(cluster.nodes().name(node))) {
        review.report(review.inventory.nodes.at(cluster.nodes().name(node)),
                      fmt::format("its pods' limits for {} add up to {:.2f} times what it has; keep them within {}",
                                  name, amount_of(sum, name) / has, most));
      }
    }
  }
}

void priority_without_guarantee(RuleContext& review) {
  for (const Template& found : review.templates()) {
    const std::optional<std::int32_t> priority = priority_of(review, found);
    if (!priority || *priority < review.thresholds.high_priority) {
      continue;
    }
    if (const std::string_view qos = api::qos_class(admitted_containers(review, found)); qos != api::guaranteed) {
      review.report(found, "priorityClassName",
                    fmt::format("has priority {} but is {}, so a node under pressure may still evict it; set its "
                                "requests equal to its limits",
                                *priority, qos));
    }
  }
}

void mostly_high_priority(RuleContext& review) {
  constexpr std::size_t fewest_to_judge = 3;
  std::size_t known = 0;
  std::vector<const Template*> high;
  for (const Template& found : review.templates()) {
    const std::optional<std::int32_t> priority = priority_of(review, found);
    known += priority ? 1U : 0U;
    if (priority && *priority >= review.thresholds.high_priority) {
      high.push_back(&found);
    }
  }
  if (known >= fewest_to_judge &&
      static_cast<double>(high.size() * 100) > review.thresholds.high_priority_percent * static_cast<double>(known)) {
    const Template* example = std::ranges::max(high, {}, [](const Template* one) { return one->source.is_applied; });
    review.report(
        *example, "priorityClassName",
        fmt::format("is one of {} workloads in {} with a priority of {} or more, which leaves little to preempt",
                    high.size(), known, review.thresholds.high_priority));
  }
}

void two_global_defaults(RuleContext& review) {
  std::vector<const Sourced<api::PriorityClass>*> defaults;
  for (const auto& [name, found] : review.inventory.classes) {
    if (found.object.global_default) {
      defaults.push_back(&found);
    }
  }
  std::ranges::stable_sort(defaults, {}, [](const auto* one) { return one->source.is_applied; });
  for (const auto* later : defaults | std::views::drop(1)) {
    review.report(later->source, fmt::format("is the globalDefault, and so is {}; the API server refuses a second one",
                                             defaults.front()->object.meta.name));
  }
}

}  // namespace berth::lint
