#include "scheduler/history_pods.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <string>

namespace berth::test {
namespace {

void set_cpu(api::Pod& pod, std::int64_t millis) {
  revise(pod.spec, [&](api::PodSpec& spec) {
    revise(spec.containers, [&](api::Containers& containers) {
      containers.list.front().requests["cpu"] = api::Quantity::from_millis(millis);
    });
  });
}

void set_handling(api::Pod& pod, const api::SchedulingSpec& handling) {
  revise(pod.spec, [&](api::PodSpec& spec) { spec.handling = Shared(handling); });
}

}  // namespace

// Each has a start time of its own, in no order.
api::Pod HistoryPods::new_pod() {
  api::Pod pod = random_.pod("pod-" + std::to_string(made_++));
  pod.status.started = static_cast<api::Time>((random_.below(1000) * 1'000'000) + made_);
  if (options_.has_volumes && pod.meta.namespace_name == "default" && random_.chance(60)) {
    revise(pod.spec, [&](api::PodSpec& spec) { spec.volumes = Shared(storage_.pod_volumes()); });
  }
  return pod;
}

api::Pod HistoryPods::foreign() {
  api::Pod pod = new_pod();
  const bool is_large = options_.nodes > 100;
  if (is_large && random_.chance(98)) {  // Or their anti-affinity would close every zone.
    revise(pod.spec, [](api::PodSpec& spec) { spec.pod_terms = {}; });
  }
  // A victim of the very lowest priority adds nothing to the sum, which lets the number of victims decide. In a large
  // cluster, such victims would win every time.
  if (random_.chance(10)) {
    set_handling(pod, {.priority = is_large || random_.chance(30) ? -5 : std::numeric_limits<std::int32_t>::min()});
  }
  return pod;
}

api::Pod HistoryPods::incoming() {
  api::Pod pod = new_pod();
  if (options_.has_volumes && random_.chance(70)) {
    pod.meta.namespace_name = "default";
    const api::PodVolumes volumes = random_.chance(20) ? contested_volumes() : storage_.pod_volumes();
    revise(pod.spec, [&](api::PodSpec& spec) { spec.volumes = Shared(volumes); });
  }
  if (options_.occupancy == Occupancy::full) {
    set_cpu(pod, random_.pick({1500, 2000, 2000, 3900, 7500}));
    set_handling(pod, {.priority = random_.pick({10, 20, 30, 30})});
  }
  if (random_.chance(4)) {
    set_handling(pod, {.priority = 30, .may_preempt = false});
  }
  return pod;
}

// A ReadWriteOncePod claim that another pod has, if there is one.
api::PodVolumes HistoryPods::contested_volumes() {
  api::PodVolumes taken;
  for (const auto& [key, pod] : model_.pods) {
    std::ranges::copy_if(*pod.spec->volumes, std::back_inserter(taken), [&](const api::PodVolume& volume) {
      const auto claim = model_.claims.find("default/" + volume.claim);
      return claim != model_.claims.end() && claim->second.spec.traits.access_modes == api::access::read_write_once_pod;
    });
  }
  return taken.empty() ? taken : api::PodVolumes{taken[random_.below(taken.size())]};
}

api::Pod HistoryPods::filler(std::int64_t most_millis) {
  api::Pod pod = foreign();
  set_cpu(pod, std::min<std::int64_t>(most_millis, random_.pick({1000, 1500, 3000})));
  return pod;
}

}  // namespace berth::test
