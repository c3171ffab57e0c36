#include "serve/version_watch.h"

#include <spdlog/spdlog.h>

#include "base/pause.h"
#include "io/kube/server_version.h"

namespace berth {

VersionWatch::VersionWatch(const ClusterAccess& access, std::function<void(const api::VersionChoice&)> changed)
    : client_(access), changed_(std::move(changed)) {
  ask();
  thread_ = std::jthread([this](const std::stop_token& stop) {
    const auto interval = [this] { return std::chrono::milliseconds(told_ ? 5000 : 250); };
    for (pause(interval(), stop); !stop.stop_requested(); pause(interval(), stop)) {
      ask();
    }
  });
}

// While the API servers are upgraded one by one, their answers may
// alternate, so a new version must be given twice running.
void VersionWatch::ask() {
  const Result<std::optional<api::KubeVersion>> answer = ask_version(client_);
  if (!answer) {
    constexpr unsigned failures_before_a_word = 40;
    if (!told_ && ++failures_ == failures_before_a_word) {
      spdlog::error("not scheduling until the version is known, or --emulated-version gives it: {}",
                    answer.error().message);
    }
    return;
  }
  api::VersionChoice seen = told_.value_or(api::VersionChoice::usual());
  if (const std::optional<api::KubeVersion>& version = *answer) {
    seen = {.found = *version, .source = api::VersionChoice::Source::api_server};
  }
  if ((std::exchange(last_seen_, seen) == seen || !told_) && std::exchange(told_, seen) != seen) {
    changed_(seen);
  }
}

}  // namespace berth
