#include "advice/sizing/history.h"

#include <algorithm>

#include "api/custom_workload.h"
#include "base/stable_hash.h"
#include "base/text.h"
#include "sim/pod_template.h"

namespace berth::sizing {

using api::WorkloadKind;

void collect_oom_kills(const api::Pod& pod, std::vector<OomKill>& kills) {
  for (const api::Container& container : pod.spec->containers->list) {
    const bool is_certain = std::ranges::count(*pod.status.oom_killed, container.name) > 0;
    if (is_certain || std::ranges::count(*pod.status.killed, container.name) > 0) {
      kills.push_back({.pod = pod.meta, .container = container, .is_certain = is_certain});
    }
  }
}

History::History(const SimulatedCluster& simulated, std::span<const OomKill> kills) : simulated_(simulated) {
  for (const auto& [name, manifest] : simulated.manifests().workloads()) {
    workloads_.insert(name);
  }
  for (const PodId pod : simulated.state().all_pods()) {
    workloads_.insert(workload_of(simulated.state().pod(pod).object.meta));
  }
  for (const OomKill& kill : kills) {
    if (const std::optional<WorkloadName> owner = owner_of(kill.pod)) {
      std::vector<api::Container>& certain = oom_kills_[{*owner, kill.container.name}];
      if (kill.is_certain) {
        certain.push_back(kill.container);
      }
    }
  }
}

std::span<const api::Container> History::oom_kills(const WorkloadName& workload, const std::string& container) const {
  const auto* kills = find_in(oom_kills_, std::pair(workload, container));
  return kills != nullptr ? std::span(*kills) : std::span<const api::Container>();
}

std::optional<WorkloadName> History::owner_of(const std::string& namespace_name, const std::string& pod) const {
  const std::optional<PodId> id = simulated_.state().find_pod(namespace_name + "/" + pod);
  return id ? owner_of(simulated_.state().pod(*id).object.meta) : owner_by_name(namespace_name, pod);
}

std::optional<WorkloadName> History::owner_of(const api::Meta& pod) const {
  if (pod.part_of) {  // A job's template cannot be changed.
    WorkloadName name = workload_of(pod);
    if (const api::Workload* own = simulated_.manifests().find_workload(name);
        own != nullptr && !own->part->sized_with.empty()) {
      name.owner.part = own->part->sized_with;
    }
    return name.owner.kind != WorkloadKind::job ? std::optional(name) : std::nullopt;
  }
  const api::Workload* direct = simulated_.manifests().find_workload({pod.namespace_name, *pod.owner});
  WorkloadName name =
      top_owner(simulated_, direct != nullptr && direct->meta.owner ? name_of(*direct) : workload_of(pod));
  if (name.owner.kind == WorkloadKind::job) {  // Only a CronJob has a template that can be changed.
    const std::optional<WorkloadName> guess = owner_by_name(pod.namespace_name, pod.name);
    return guess && guess->owner.kind == WorkloadKind::cron_job ? guess : std::nullopt;
  }
  return name.owner.kind != WorkloadKind::other ? std::optional(name) : std::nullopt;
}

// Most of a history is of pods that are gone, and all that is left of them is the name that their controller gave.
std::optional<WorkloadName> History::owner_by_name(const std::string& namespace_name, const std::string& pod) const {
  const auto stem_of = [](const std::string& name) { return name.substr(0, name.rfind('-')); };
  const std::string stem = stem_of(pod);
  const std::string middle = stem.substr(std::min(stem_of(stem).size() + 1, stem.size()));
  const bool is_hash = !middle.empty() && middle.find_first_of("aeiouy") == std::string::npos;
  const bool is_run = parse_integer(middle).has_value();
  constexpr std::size_t random_length = 5;
  const std::string suffix = pod.substr(std::min(stem.size() + 1, pod.size()));
  const bool is_random = suffix.size() == random_length;
  for (const auto& [kind, name, suits] :
       {std::tuple(WorkloadKind::stateful_set, stem, parse_integer(suffix).has_value()),
        std::tuple(WorkloadKind::daemon_set, stem, is_random),
        std::tuple(WorkloadKind::deployment, stem_of(stem), is_random && is_hash),
        std::tuple(WorkloadKind::cron_job, stem_of(stem), is_random && is_run),
        std::tuple(WorkloadKind::replica_set, stem, is_random),
        std::tuple(WorkloadKind::replication_controller, stem, is_random)}) {
    if (WorkloadName found{namespace_name, api::owner_reference(kind, name)}; suits && workloads_.contains(found)) {
      return top_owner(simulated_, found);
    }
  }
  return std::nullopt;
}

std::size_t History::take_series(const api::Field& series, Measure measure) {
  const api::Field labels = series["metric"];
  const std::string namespace_name = labels["namespace"].required().string();
  const std::string pod = labels["pod"].required().string();
  const std::string container = labels["container"].string();
  if (container.empty() || container == "POD") {
    return series["values"].items().size();  // cAdvisor's sum for the pod, and its sandbox.
  }
  const std::optional<WorkloadName> owner = owner_of(namespace_name, pod);
  if (!owner) {
    strangers_.insert(namespace_name + "/" + pod);
    return series["values"].items().size();
  }
  if (measure == Measure::cpu && labels["__name__"].text().ends_with("_total")) {
    labels["__name__"].fail("is a counter; save its rate()");
  }
  UsageModel& model = models_[*owner][container];
  std::size_t count = 0;
  for (const api::Field sample : series["values"].required().items()) {
    const auto parts = sample.list([](const api::Field& part) { return parse_number(part.scalar()); });
    const std::optional<double> taken = parts.size() == 2 ? parts.front() : std::nullopt;
    const std::optional<double> value = parts.size() == 2 ? parts.back() : std::nullopt;
    ++count;
    constexpr double most_cores = 10'000;
    constexpr double least_bytes = 1000;
    if (!taken || *taken < 0 || *taken > static_cast<double>(api::last_time)) {
      sample.fail("expected a time in seconds, and a value");
    } else if (value && (*value < 0 || (measure == Measure::memory && *value > 0 && *value < least_bytes))) {
      sample.fail(*value < 0 ? "is negative" : "is too small to be a number of bytes");
    } else if (value && measure == Measure::memory) {
      model.add_memory(static_cast<api::Time>(*taken), stable_hash(0, pod), *value);
    } else if (value > most_cores) {
      sample.fail("is too large to be a number of CPUs");
    } else if (value) {  // Otherwise it is NaN.
      model.add_cpu(static_cast<api::Time>(*taken), *value);
    }
  }
  return count;
}

Result<std::size_t> History::take(const api::Document& answer, Measure measure) {
  api::DecodeContext reading{.document = answer};
  const api::Field root = reading.object();
  if (root["status"].text() == "error") {
    return fail("the query failed: {:.1000}", root["error"].text());
  }
  if (root["data"]["resultType"].text() != "matrix") {
    return fail("expected the answer to a range query, whose data.resultType is \"matrix\"");
  }
  std::size_t count = 0;
  for (const api::Field series : root["data"]["result"].items()) {
    count += reading.error ? 0 : take_series(series, measure);
  }
  return reading.error ? fail("{}", reading.error->to_string()) : Result<std::size_t>(count);
}

}  // namespace berth::sizing
