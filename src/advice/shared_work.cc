#include "advice/shared_work.h"

#include <algorithm>

#include "base/json_text.h"
#include "base/process_copies.h"

namespace berth {

bool Sharing::pays(const ClusterState& cluster, std::size_t trials) const {
  constexpr std::size_t pods_worth_sharing = 10'000;
  return assumptions != nullptr && trials > 1 && cluster.pod_count() >= pods_worth_sharing;
}

Result<> run_trials(const ClusterState& cluster, std::size_t count, const Sharing& sharing,
                    const std::function<std::string(std::size_t)>& trial,
                    const std::function<void(std::size_t, std::string_view)>& take) {
  if (!sharing.pays(cluster, count)) {
    for (std::size_t position = 0; position < count; ++position) {
      take(position, trial(position));
      sharing.progress(position + 1, count);
    }
    return {};
  }
  // The parts are the same on any machine, since what one trial leaves in a counter can settle a tie in the next.
  const std::size_t parts = std::min<std::size_t>(4, count);
  const auto work = [&](std::size_t part, const SendMessage& send) {
    sharing.assumptions->clear();
    for (std::size_t position = count * part / parts; position < count * (part + 1) / parts; ++position) {
      const std::string result = trial(position);
      send(text_of(Json::array({position, result, std::exchange(*sharing.assumptions, {})})));
    }
  };
  std::size_t done = 0;
  return work_in_copies(parts, work, [&](std::string_view message) {
    auto [position, result, assumptions] =
        Json::parse(message).get<std::tuple<std::size_t, std::string, std::set<std::string>>>();
    take(position, result);
    sharing.assumptions->merge(assumptions);
    sharing.progress(++done, count);
  });
}

}  // namespace berth
