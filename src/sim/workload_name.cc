#include "sim/workload_name.h"

#include <array>

#include "api/autoscaler.h"
#include "base/text.h"

namespace berth {

using api::WorkloadKind;

std::string WorkloadName::resource() const { return lower_case(owner.kind_name) + "/" + owner.name; }

WorkloadName name_of(const api::Workload& workload) {
  return {workload.meta.namespace_name,
          workload.part ? *workload.meta.part_of : api::owner_reference(workload.kind, workload.meta.name)};
}

WorkloadName target_of(const api::Autoscaler& scaler) {
  if (scaler.target_part) {
    return {scaler.meta.namespace_name, *scaler.target_part};
  }
  return parse_workload_name(scaler.target_kind + "/" + scaler.target_name, scaler.meta.namespace_name)
      .value_or(
          WorkloadName{scaler.meta.namespace_name, {.kind_name = scaler.target_kind, .name = scaler.target_name}});
}

WorkloadName workload_of(const api::Meta& pod) {
  if (pod.part_of) {
    return {pod.namespace_name, *pod.part_of};
  }
  if (!pod.owner) {
    return {pod.namespace_name, {.kind_name = "Pod", .name = pod.name}};
  }
  const api::Owner& owner = *pod.owner;
  const std::string* hash = pod.labels->find(api::template_hash_label);
  if (owner.kind == WorkloadKind::replica_set && hash != nullptr && owner.name.ends_with("-" + *hash)) {
    const std::string stem = owner.name.substr(0, owner.name.size() - hash->size() - 1);
    return {pod.namespace_name, api::owner_reference(WorkloadKind::deployment, stem)};
  }
  return {pod.namespace_name, owner};
}

std::optional<WorkloadName> parse_workload_name(std::string_view text, const std::string& default_namespace) {
  using enum WorkloadKind;
  static constexpr auto short_names =
      std::to_array<std::pair<WorkloadKind, std::string_view>>({{deployment, "deploy"},
                                                                {replica_set, "rs"},
                                                                {replication_controller, "rc"},
                                                                {stateful_set, "sts"},
                                                                {daemon_set, "ds"},
                                                                {job, "job"},
                                                                {cron_job, "cj"}});
  const std::vector<std::string> parts = split(text, "/");
  if (parts.size() != 2 && parts.size() != 3) {
    return std::nullopt;
  }
  const std::string given = lower_case(split(parts[parts.size() - 2], ".").front());
  for (const auto& [kind, short_name] : short_names) {
    if (const std::string full = lower_case(api::kind_name(kind));
        given == short_name || given == full || given == full + "s") {
      return WorkloadName{parts.size() == 3 ? parts.front() : default_namespace,
                          api::owner_reference(kind, parts.back())};
    }
  }
  return std::nullopt;
}

}  // namespace berth
