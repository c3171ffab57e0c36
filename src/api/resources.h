#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "api/pod.h"
#include "api/quantity.h"

/// Resource names, and the arithmetic that turns a pod's containers into one request.
namespace berth::api {

inline constexpr std::string_view cpu = "cpu";
inline constexpr std::string_view memory = "memory";
inline constexpr std::string_view ephemeral_storage = "ephemeral-storage";
inline constexpr std::string_view pods = "pods";

bool is_huge_pages(std::string_view resource);
bool is_in_bytes(std::string_view resource);
/// A resource of another domain than kubernetes.io, such as nvidia.com/gpu.
bool is_extended(std::string_view resource);
/// Whether a pod's request for `resource` counts. kube-scheduler passes over any other name.
bool is_schedulable(std::string_view resource);
/// Whether `spec.resources` may set it for the whole pod.
bool is_pod_level(std::string_view resource);

/// The whole number in which the scheduler counts: thousandths for CPU, units for the rest.
std::int64_t to_amount(std::string_view resource, Quantity quantity);
Quantity to_quantity(std::string_view resource, Wide amount);
/// Exact, as a manifest would spell it: "1500m", "2Gi".
std::string format_quantity(std::string_view resource, Quantity quantity);
std::string format_amount(std::string_view resource, Wide amount);
/// The same, except that an odd number of bytes is rounded down to read easily: "45.94Gi".
std::string format_at_most(std::string_view resource, Wide amount);

struct RequestRules {
  bool with_resize = false;     ///< A container counts for the larger of its spec and what the kubelet has granted.
  bool with_pod_level = false;  ///< `spec.resources` overrides the containers' sum.
  bool with_overhead = false;
  const ResourceList* where_missing = nullptr;  ///< Stands in for requests that a container does not state.
};

/// The larger of the steady state (containers and sidecars) and the peak while init containers run.
ResourceList total_requests(const Containers& containers, const RequestRules& rules);

/// The larger of two such totals: that of the spec, and that of what the kubelet has granted.
ResourceList larger_total(Containers containers, RequestRules rules);

/// The same for limits. A container that states none adds nothing.
ResourceList total_limits(Containers containers);

inline constexpr std::string_view guaranteed = "Guaranteed";
/// Guaranteed, Burstable or BestEffort. Requires containers that have their defaults.
std::string_view qos_class(const Containers& containers);

/// The containers, with only those requests that a kubelet's Topology Manager may align: devices, and for a Guaranteed
/// pod whole CPUs, memory and huge pages.
Containers aligned_part(const Containers& containers);

}  // namespace berth::api
