#include "daemon/api_link.h"

#include <array>

namespace berth {
namespace {

/// All within the rights of the stock role system:kube-scheduler.
constexpr auto followed_kinds =
    std::to_array<std::string_view>({"Node", "Namespace", "Service", "ReplicationController", "ReplicaSet",
                                     "StatefulSet", "PodDisruptionBudget", "Pod"});

constexpr std::chrono::seconds drain_time{10};

}  // namespace

ApiLink::ApiLink(const ClusterAccess& access, RateLimit limit, std::function<void(News)> tell)
    : tell_(std::move(tell)),
      client_(access),
      unlisted_(followed_kinds.begin(), followed_kinds.end()),
      writer_(client_, limit, tell_) {}

Result<> ApiLink::start() {
  BERTH_TRY(client_.authenticate());
  for (const std::string_view kind : followed_kinds) {
    const auto listed = [this, kind] {
      if (unlisted_.erase(kind) > 0 && unlisted_.empty()) {
        tell_(news::Synchronised{});
      }
    };
    reflectors_.emplace_back(client_, decoder_, *api::find_kind(kind, ""), tell_, listed).start();
  }
  client_.keep_probing();
  thread_ = std::jthread([this] {
    client_.run_until([this] { return is_stopping_ && (writer_.is_idle() || ApiClient::Clock::now() >= give_up_at_); });
  });
  return {};
}

ApiLink::~ApiLink() {
  client_.post([this] {
    is_stopping_ = true;
    give_up_at_ = ApiClient::Clock::now() + drain_time;
  });
}

void ApiLink::submit(std::vector<Command> commands) {
  if (commands.empty()) {
    return;
  }
  client_.post([this, batch = std::move(commands)]() mutable {
    for (Command& command : batch) {
      writer_.carry_out(std::move(command));
    }
  });
}

}  // namespace berth
