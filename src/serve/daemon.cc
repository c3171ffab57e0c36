#include "serve/daemon.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <array>
#include <random>
#include <thread>

#include "apps/heal/healer.h"
#include "base/clock.h"
#include "serve/endpoints.h"
#include "serve/leader/elector.h"
#include "serve/session.h"
#include "serve/signals.h"

namespace berth {
namespace {

constexpr std::size_t mailbox_capacity = 2048;

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "berth";
}

Result<std::unique_ptr<HttpServer>> start_server(const DaemonOptions& options, const Endpoints& endpoints,
                                                 Healer& healer) {
  Listener listener = options.listener;
  if (listener.port == 0) {
    return nullptr;
  }
  if (options.looks_up_client_authority) {
    listener.tls.source = endpoints.authorizer.with_client_authority(listener.tls.source);
  }
  const Inbox alerts{
      .path = "/alerts",  // No flag opens it to everyone.
      .refusal = [&authorizer = endpoints.authorizer](const IncomingRequest& request,
                                                      const Headers&) { return authorizer.refusal(request); },
      .take = [&healer](std::string_view body, const Headers&) { return healer.take(body); }};
  return HttpServer::start(listener, endpoints, {alerts});
}

peers::Settings peer_settings(const LeaderElection& election, const std::string& partition_label) {
  return {.partition_label = partition_label,
          .lease_name = election.name,
          .lease_duration = std::chrono::floor<std::chrono::seconds>(election.lease_duration),
          .renew_deadline = election.renew_deadline,
          .retry_period = election.retry_period};
}

/// True if no binding can still be on its way.
Result<bool> run_sessions(const Session::Shared& shared, const LeaderElection& election) {
  bool has_settled = true;
  while (!shared.is_stopping) {
    const Result<bool> ended = Session(shared).run();
    BERTH_TRY(ended);
    has_settled = *ended;
    // The lease may still name us and come back at once. Our old bindings get the time that a rival would give them.
    const auto margin_end = std::chrono::steady_clock::now() + election.lease_duration - election.renew_deadline;
    while (!has_settled && !shared.is_stopping && std::chrono::steady_clock::now() < margin_end) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }
  return has_settled;
}

}  // namespace

Result<> run_daemon(const DaemonOptions& options) {
  const LeaderElection election = options.configuration.first.configuration.election;
  const bool has_election = election.enabled && !options.shadow;
  BERTH_TRY(check(election));
  Mailbox<Event> mailbox(mailbox_capacity);
  std::atomic<bool> is_stopping = false;
  const StopSignal signal([&] {
    is_stopping = true;
    mailbox.interrupt();
  });

  Metrics metrics(election.name);
  JobWatch jobs(metrics, time_of_day());
  const auto tracer = Tracer::start(options.tracing, options.tracing_headers, host_name(), metrics);
  BERTH_TRY(tracer);
  const LiveConfiguration configuration(options.configuration, options.access, metrics, [&] { mailbox.interrupt(); });

  // The lease is not asked for until the port is ours, and is held until the healer has stopped.
  Fence fence;
  std::atomic<bool> is_ready = false;
  std::optional<Elector> elector;
  std::optional<peers::MembershipRunner> membership;
  std::atomic<peers::MembershipRunner*> member = nullptr;
  Healer healer(options.access, options.healing, host_name(), metrics, [&] {
    const peers::MembershipRunner* known = member;
    return !is_stopping && (!has_election || fence.may_write(fence.term())) &&
           (!options.partition_label || (known != nullptr && known->holds_global_lease()));
  });
  Authorizer authorizer(options.authentication, options.authorization);
  const auto server = start_server(options,
                                   {.open_paths = options.open_paths,
                                    .configuration = configuration,
                                    .authorizer = authorizer,
                                    .metrics = metrics,
                                    .is_ready = is_ready},
                                   healer);
  BERTH_TRY(server);
  std::random_device random;
  const std::string identity = fmt::format("{}_berth-{:08x}{:08x}", host_name(), random(), random());
  if (options.partition_label) {
    member =
        &membership.emplace(options.access, election.namespace_name, peer_settings(election, *options.partition_label),
                            identity, fence, is_ready, [&] { mailbox.interrupt(); });
  } else if (has_election) {
    elector.emplace(options.access, election, identity, fence, is_ready, [&] { mailbox.interrupt(); });
  }
  const Session::Shared shared{.options = options,
                               .configuration = configuration,
                               .instance = host_name(),
                               .mailbox = mailbox,
                               .metrics = metrics,
                               .jobs = jobs,
                               .tracer = tracer->get(),
                               .fence = has_election ? &fence : nullptr,
                               .membership = member,
                               .is_ready = is_ready,
                               .is_stopping = is_stopping};
  const Result<bool> has_settled = run_sessions(shared, election);
  BERTH_TRY(has_settled);
  spdlog::info("{}", *has_settled ? "stopping" : "stopping with bindings unanswered; any lease is left to expire");
  if (elector && *has_settled) {
    elector->release_at_end();
  } else if (membership && *has_settled) {
    membership->release_at_end();
  }
  return {};
}

}  // namespace berth
