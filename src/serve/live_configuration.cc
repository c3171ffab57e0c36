#include "serve/live_configuration.h"

#include <spdlog/spdlog.h>

#include "base/pause.h"
#include "base/text.h"
#include "io/files/byte_stream.h"
#include "serve/api_writer/extender_client.h"
#include "serve/telemetry/metrics.h"

namespace berth {

LiveConfiguration::LiveConfiguration(Source source, ClusterAccess access, Metrics& metrics,
                                     std::function<void()> changed)
    : source_(std::move(source)),
      access_(std::move(access)),
      metrics_(metrics),
      changed_(std::move(changed)),
      current_(source_.first) {
  if (!current_.bytes.empty()) {
    thread_ = std::jthread([this](const std::stop_token& stop) { follow(stop); });
  }
}

LoadedConfiguration LiveConfiguration::current() const {
  const std::scoped_lock lock(mutex_);
  return current_;
}

// The file is polled, since a ConfigMap changes by a swap of links that a watch on the file would miss. It must read
// the same twice running, so that one which is half written is not taken.
void LiveConfiguration::follow(const std::stop_token& stop) {
  std::string judged = source_.first.bytes;
  std::string last = judged;
  for (; !stop.stop_requested(); pause(std::chrono::seconds(1), stop)) {
    const std::string bytes = read_file(source_.path).value_or("");
    if (std::exchange(last, bytes) != bytes || std::exchange(judged, bytes) == bytes) {
      continue;
    }
    const Result<> taken = take_up(bytes);
    metrics_.count(taken ? Metrics::Count::reload_taken : Metrics::Count::reload_refused);
    if (taken) {
      spdlog::info("the configuration has changed, and is taken up");
      changed_();
    } else {
      spdlog::error("the changed configuration is refused, and the last good one stays: {}",
                    printable(taken.error().message));
    }
  }
}

Result<> LiveConfiguration::take_up(const std::string& bytes) {
  Result<LoadedConfiguration> loaded = source_.read();
  BERTH_TRY(loaded);
  if (loaded->bytes != bytes || read_file(source_.path).value_or("") != bytes) {
    return fail("it changed again while it was being read");
  }
  const Configuration& next = loaded->configuration;
  const Configuration& first = source_.first.configuration;
  const auto fixed_part = [](const Configuration& one) {
    const LeaderElection& election = one.election;
    return std::tie(one.client.kubeconfig, election.enabled, election.lease_duration, election.renew_deadline,
                    election.retry_period, election.name, election.namespace_name);
  };
  if (fixed_part(next) != fixed_part(first)) {
    return fail("a change to leaderElection or to clientConnection.kubeconfig takes a restart");
  }
  if (!next.extenders.empty()) {
    BERTH_TRY(ExtenderClient::make(access_, next.extenders));
  }
  const std::scoped_lock lock(mutex_);
  current_ = std::move(*loaded);
  ++version_;
  return {};
}

}  // namespace berth
