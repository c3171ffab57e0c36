#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "api/decode/kinds.h"

/// Autoscalers bear on no placement, so they are no Object. An Input keeps them apart.
namespace berth::api {

/// One metric of a horizontal autoscaler that each pod has a value of.
struct ScalingMetric {
  std::string name;       ///< A resource, or a metric of the type Pods.
  std::string container;  ///< For the type ContainerResource.
  bool is_utilization = false;
  std::int64_t target = 0;  ///< A percentage of the requests, or else thousandths. Zero if none is stated.
};

/// One direction of a horizontal autoscaler's behavior.
struct ScalingRules {
  struct Policy {
    bool is_percent = false;
    std::int32_t value = 0;
    std::int32_t period = 0;
  };
  enum class Select : std::uint8_t { most, least, disabled };

  std::int32_t window = 0;
  Select select = Select::most;
  std::vector<Policy> policies;
  double tolerance = 0.1;
};

/// What a vertical autoscaler may do to a container, or with the name "*" to any other.
struct ContainerPolicy {
  std::string container;
  std::vector<std::string> resources;  ///< Empty where its mode is Off.
  ResourceList least;
  ResourceList most;
};

enum class UpdateMode : std::uint8_t { off, initial, recreate, in_place };

struct Autoscaler {
  Meta meta;
  bool is_vertical = false;
  std::string target_kind;
  std::string target_name;
  Shared<Owner> target_part;     ///< Where the target is a custom resource, once that is known.
  bool wakes_from_zero = false;  ///< It is KEDA's, which does not leave alone a workload that has no replicas.
  std::int32_t min_replicas = 1;
  std::int32_t max_replicas = 0;
  std::set<std::string> resources;  ///< That a horizontal one scales on, or whose requests a vertical one sets.
  bool has_other_metrics = false;

  // Of a horizontal one, with the API server's defaults:
  std::vector<ScalingMetric> metrics;
  bool has_metrics_of_no_pod = false;  ///< Of the types Object and External, which are not in that list.
  bool has_behavior = false;
  ScalingRules up;
  ScalingRules down;

  // Of a vertical one:
  UpdateMode mode = UpdateMode::recreate;
  std::int32_t least_live_replicas = 2;  ///< With fewer, it evicts none.
  std::vector<ContainerPolicy> containers;
};

/// Their decode_body is null.
std::span<const Kind> autoscaler_kinds();
const Kind* find_autoscaler_kind(std::string_view name);

/// The autoscaler as it bears on one part of a custom resource, with its bounds in pods. Nothing if it does not.
std::optional<Autoscaler> for_part(const Autoscaler& scaler, const Workload& part);

Autoscaler decode_autoscaler(const Field& object, const Kind& kind, Meta meta);

}  // namespace berth::api
