#include "sim/other_schedulers.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace berth {

bool OtherSchedulers::serve(const api::Pod& pod) const {
  static constexpr auto telling_words =
      std::to_array<std::string_view>({"sched", "berth", "volcano", "yunikorn", "stork", "kube-batch", "gke.io/"});
  const std::string& name = pod.spec->handling->scheduler_name;
  const auto is_meant = [&](const Profile& profile) {
    return name == profile.scheduler_name || nearest(name, std::array<std::string_view, 1>{profile.scheduler_name});
  };
  const Profile* own = scheduler_.profile_of(pod);
  if (!pod.spec->handling->queue_hold.empty()) {
    return false;
  }
  if (!pod.spec->handling->unsupported_needs.empty() ||
      (pod.spec->handling->gang.is_native && own != nullptr && own->pod_group.empty())) {
    return true;
  }
  return std::ranges::none_of(scheduler_.profiles(), is_meant) &&
         (in_use_.contains(name) ||
          std::ranges::any_of(telling_words, [&](std::string_view word) { return name.contains(word); }));
}

void OtherSchedulers::report_assumptions(std::set<std::string>& assumptions) const {
  for (const Profile& profile : scheduler_.profiles()) {
    if (profile.scheduler_name == "volcano" || profile.scheduler_name == "kai-scheduler") {
      assumptions.insert("The queues of the scheduler " + profile.scheduler_name + " admit all its pods.");
    }
  }
}

}  // namespace berth
