#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "api/autoscaler.h"
#include "sim/admission/admission.h"
#include "sim/workload_name.h"

namespace berth::lint {

/// The rules that an object asks to be spared, with commas between them.
inline constexpr std::string_view ignore_annotation = "berth.dev/lint-ignore";

/// An object that a finding can point at.
struct Source {
  api::Origin origin;
  std::string name;  ///< "shop/deployment/web".
  bool is_applied = false;
  std::vector<std::string> ignored;
};

template <typename T>
struct Sourced {
  Source source;
  T object;
};

/// A workload as one pod and a count. A bare pod is one too, and so are the pods of a workload that the input lacks.
struct Template {
  Source source;
  api::Workload workload;
  bool is_stand_in = false;      ///< It was made from pods, so it has no strategy or policy.
  FlatMap<std::uint32_t> lines;  ///< Of its pod's fields and annotations, of `replicas`, and of "container NAME".
  FlatMap<std::int64_t> heaps;   ///< By container: the bytes that -Xmx allows a JVM.

  [[nodiscard]] const api::PodSpec& spec() const { return *workload.pod.spec; }
  [[nodiscard]] const std::string& namespace_name() const { return workload.meta.namespace_name; }
  /// Whether it keeps a number of pods running.
  [[nodiscard]] bool is_replicated() const;
};

/// What the rules need of the input. An object that is being applied takes the place of its present state.
class ObjectIndex {
 public:
  explicit ObjectIndex(api::Pool& pool) : admission(pool) {}

  void observe(const api::ObservedObject& observed);
  /// Call once all is observed.
  void settle();

  Admission admission;
  std::map<WorkloadName, Template> templates;
  std::map<std::string, Sourced<api::DisruptionBudget>> budgets;
  std::map<std::string, Sourced<api::PriorityClass>> classes;
  std::map<std::string, Sourced<api::Autoscaler>> autoscalers;
  std::map<std::string, Sourced<api::Labels>> namespaces;
  std::map<std::string, Source> nodes;

 private:
  void observe_pod(const api::Field& object, const api::ObservedObject& observed, const api::Pod& pod);
  void observe_parts(const api::Field& object, const api::ObservedObject& observed);
  /// Drops what operators have made, where the input has their custom resources.
  void leave_to_custom_resources();

  std::map<WorkloadName, Template> stand_ins_;
  std::set<WorkloadName> managed_;  ///< Such as a CronJob's Jobs, which are judged by way of their owner.
};

}  // namespace berth::lint
