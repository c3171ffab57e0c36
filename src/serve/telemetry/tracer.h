#pragma once

#include <mutex>
#include <thread>
#include <vector>

#include "io/kube/api_client.h"
#include "serve/messages.h"
#include "serve/settings.h"
#include "serve/telemetry/metrics.h"

namespace berth {

/// Sends the stages of pods to an OpenTelemetry collector, as OTLP over HTTP with JSON, on a thread of its own.
/// A pod's trace has its uid for an id. A collector that says it is busy is asked again, a few times. Spans that it
/// does not take are dropped and counted.
class Tracer {
 public:
  /// `headers` is as in OTEL_EXPORTER_OTLP_HEADERS.
  static Result<std::unique_ptr<Tracer>> start(const TracingSettings& settings, const std::string& headers,
                                               std::string instance, Metrics& metrics);

  Tracer(TracingSettings settings, std::vector<std::string> headers, std::string instance, Metrics& metrics);

  void record_binding(const command::Bind& bind, Instant now);
  /// From its binding until it runs.
  void record_start(const ObjectReference& pod, Instant bound, Instant now);

 private:
  struct Span {
    ObjectReference pod;
    std::string_view name;
    Instant start;
    Instant end;
    std::string node;  ///< Only on the root, as is the next.
    std::uint32_t attempts = 0;
  };

  [[nodiscard]] bool samples(const ObjectReference& pod) const;
  void enqueue(std::vector<Span> spans);
  void run(const std::stop_token& stop);
  HttpResponse send(ApiClient& client, std::span<const Span> batch, const std::stop_token& stop) const;
  [[nodiscard]] std::string encode(std::span<const Span> spans) const;

  TracingSettings settings_;
  std::vector<std::string> headers_;
  std::string instance_;
  Metrics& metrics_;
  std::mutex mutex_;
  std::vector<Span> waiting_;
  std::jthread thread_;
};

}  // namespace berth
