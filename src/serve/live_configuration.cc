#include "serve/live_configuration.h"

#include <spdlog/spdlog.h>

#include "base/pause.h"
#include "base/text.h"
#include "io/files/byte_stream.h"
#include "serve/api_writer/extender_client.h"
#include "serve/telemetry/metrics.h"

namespace berth {
namespace {

void warn_of_objections(const Configuration& configuration) {
  for (const std::string& objection : configuration.objections()) {
    spdlog::warn("{}", printable(objection));
  }
}

}  // namespace

LiveConfiguration::LiveConfiguration(Source source, ClusterAccess access, Metrics& metrics,
                                     std::function<void()> changed)
    : source_(std::move(source)),
      access_(std::move(access)),
      metrics_(metrics),
      changed_(std::move(changed)),
      current_(source_.first) {
  if (source_.kube_version) {
    take_version({.found = *source_.kube_version, .source = api::VersionChoice::Source::flag});
  } else {
    version_watch_.emplace(access_, std::bind_front(&LiveConfiguration::take_version, this));
  }
  if (!source_.first.bytes.empty()) {
    thread_ = std::jthread([this](const std::stop_token& stop) { follow(stop); });
  }
}

void LiveConfiguration::take_version(const api::VersionChoice& choice) {
  const api::Features features(choice.found, source_.gates);
  spdlog::info("deciding as {}", choice.to_string());
  // kube-scheduler would not start. A scheduler that is running when its cluster is upgraded should not stop.
  for (const std::string& objection : features.objections_to(source_.gates)) {
    spdlog::warn("--feature-gates: {}", objection);
  }
  {
    const std::scoped_lock lock(mutex_);
    const bool decides_alike = knows_kube_version_ && features.decides_as(current_.configuration.features);
    current_.configuration.features = features;
    if (decides_alike) {
      return;
    }
    warn_of_objections(current_.configuration);
    knows_kube_version_ = true;
    ++version_;
  }
  changed_();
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
  loaded->configuration.features = current_.configuration.features;
  current_ = std::move(*loaded);
  warn_of_objections(current_.configuration);
  ++version_;
  return {};
}

}  // namespace berth
