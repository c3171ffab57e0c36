#include "apps/webhook/webhook.h"

#include <prometheus/counter.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>
#include <spdlog/spdlog.h>

#include "apps/webhook/certificate_keeper.h"
#include "apps/webhook/github.h"
#include "apps/webhook/reviewer.h"
#include "base/pause.h"
#include "base/text.h"
#include "io/kube/failure_log.h"

namespace berth::webhook {
namespace {

Reply not_found(const IncomingRequest& /*request*/) { return {.status = 404, .body = "not found\n"}; }

TrustGuard::Mode trust_mode(const Settings& settings) {
  if (!settings.guards_trust) {
    return TrustGuard::Mode::by_policy;
  }
  return *settings.guards_trust ? TrustGuard::Mode::always : TrustGuard::Mode::off;
}

Result<std::unique_ptr<HttpServer>> serve_github(const Settings& settings, PolicyInformer& cache,
                                                 prometheus::Registry& registry) {
  if (settings.github_secret_file.empty() || settings.github_port == 0) {
    return nullptr;
  }
  BERTH_TRY(read_secret(settings.github_secret_file));
  auto& deliveries = prometheus::BuildCounter()
                         .Name("berth_github_deliveries_total")
                         .Help("Deliveries whose body was read, by the status of the answer.")
                         .Register(registry);
  Inbox inbox = github_inbox(settings.github_secret_file, [&cache](const Delivery& one) { return record(one, cache); });
  inbox.take = [&deliveries, take = inbox.take](std::string_view body, const Headers& headers) {
    Reply reply = take(body, headers);
    deliveries.Add({{"code", std::to_string(reply.status)}}).Increment();
    return reply;
  };
  return HttpServer::start({.address = settings.admission.address,
                            .port = settings.github_port,
                            .port_flag = "--github-port",
                            .is_plain = true},
                           not_found, {inbox});
}

/// Waits for the first certificate. The source that it returns asks the API server again every few seconds.
CertificateSource keep_certificate(const Settings& settings, const ClusterAccess& access, const std::stop_token& stop) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  const std::vector<std::string> secret = split(settings.certificate_secret, "/");
  const auto keeper =
      std::make_shared<CertificateKeeper>(access, secret.front(), secret.back(), settings.configuration_name);
  Result<Certificates> last = keeper->reconcile();
  for (FailureLog log; !log.is_fine(last) && !stop.stop_requested(); last = keeper->reconcile()) {
    pause(1s, stop);
  }
  return [keeper, last, asked = Clock::now()]() mutable {
    if (Clock::now() >= asked + 5s) {
      last = keeper->reconcile();
      asked = Clock::now();
    }
    return last;
  };
}

}  // namespace

Result<> run(const Settings& settings, const ClusterAccess& access, const std::stop_token& stop) {
  using namespace std::chrono_literals;
  const auto opened = PolicyInformer::open(access);
  BERTH_TRY(opened);
  PolicyInformer& cache = **opened;
  while (!cache.is_ready() && !stop.stop_requested()) {
    pause(10ms, stop);
  }
  prometheus::Registry registry;
  auto& reviews = prometheus::BuildCounter()
                      .Name("berth_admission_reviews_total")
                      .Help("Admission reviews, by whether the object was allowed, changed or refused.")
                      .Register(registry);
  Reviewer reviewer(cache, trust_mode(settings), settings.scheduler_names,
                    [&](std::string_view result) { reviews.Add({{"result", std::string(result)}}).Increment(); });
  const auto inbox = [&](const char* path, Reviewer::Phase phase) {
    constexpr std::size_t two_objects = 8;
    return Inbox{
        .path = path,
        .take = [&reviewer, phase](std::string_view body, const Headers&) { return reviewer.review(body, phase); },
        .most_mebibytes = two_objects};
  };
  const auto answer = [&](const IncomingRequest& request) {
    if (request.path == "/metrics") {
      return Reply{.body = prometheus::TextSerializer().Serialize(registry.Collect()),
                   .content_type = std::string(prometheus_text)};
    }
    return request.path == "/healthz" ? Reply{.body = "ok"} : not_found(request);
  };
  const auto github = serve_github(settings, cache, registry);
  BERTH_TRY(github);
  Listener listener = settings.admission;
  if (!settings.certificate_secret.empty()) {
    listener.tls.source = keep_certificate(settings, access, stop);
  }
  const auto admission = listener.port == 0 || stop.stop_requested()
                             ? nullptr
                             : HttpServer::start(listener, answer,
                                                 {inbox("/mutate", Reviewer::Phase::mutating),
                                                  inbox("/validate", Reviewer::Phase::validating)});
  BERTH_TRY(admission);
  spdlog::info("serving admission reviews{}", *github ? " and GitHub's deliveries" : "");
  while (!stop.stop_requested()) {
    pause(1h, stop);
  }
  return {};
}

}  // namespace berth::webhook
