#include "serve/telemetry/tracer.h"

#include <absl/strings/ascii.h>
#include <spdlog/spdlog.h>

#include "base/json_text.h"
#include "base/pause.h"
#include "base/stable_hash.h"
#include "base/text.h"

namespace berth {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view root_name = "schedule";
constexpr std::string_view traces_path = "/v1/traces";

std::string span_id(const ObjectReference& pod, std::string_view name) {
  return fmt::format("{:016x}", stable_hash(stable_hash(1, pod.uid), name) | 1U);
}

std::string trace_id(const ObjectReference& pod) {
  constexpr std::size_t length = 32;
  std::string digits = pod.uid;
  std::erase_if(digits, [](char digit) { return !absl::ascii_isxdigit(static_cast<unsigned char>(digit)); });
  return digits.size() == length ? digits : span_id(pod, "first") + span_id(pod, "second");
}

Json attribute(std::string_view key, std::string_view value) {
  return {{"key", key}, {"value", {{"stringValue", value}}}};
}

}  // namespace

Result<std::unique_ptr<Tracer>> Tracer::start(const TracingSettings& settings, const std::string& headers,
                                              std::string instance, Metrics& metrics) {
  if (settings.endpoint.empty()) {
    return nullptr;
  }
  if (!settings.endpoint.starts_with("http://") && !settings.endpoint.starts_with("https://")) {
    return fail("--otlp-endpoint must begin with http:// or https://");
  }
  std::vector<std::string> lines{"Content-Type: application/json"};
  for (const std::string& entry : headers.empty() ? std::vector<std::string>() : split(headers, ",")) {
    const std::size_t equals = entry.find('=');
    const std::string line = fmt::format("{}: {}", std::string(absl::StripAsciiWhitespace(entry.substr(0, equals))),
                                         url_unescape(entry.substr(equals + 1)));
    if (equals == std::string::npos || printable(line) != line) {
      return fail("OTEL_EXPORTER_OTLP_HEADERS must be like name=value,name=value, without control characters");
    }
    lines.push_back(line);
  }
  return std::make_unique<Tracer>(settings, std::move(lines), std::move(instance), metrics);
}

Tracer::Tracer(TracingSettings settings, std::vector<std::string> headers, std::string instance, Metrics& metrics)
    : settings_(std::move(settings)),
      headers_(std::move(headers)),
      instance_(std::move(instance)),
      metrics_(metrics),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

bool Tracer::samples(const ObjectReference& pod) const {
  constexpr std::uint64_t grades = 1'000'000;
  return static_cast<double>(stable_hash(0, pod.uid) % grades) < settings_.share * grades;
}

void Tracer::record_binding(const command::Bind& bind, Instant now) {
  if (!samples(bind.pod)) {
    return;
  }
  const QueuedPodInfo& queued_info = bind.queued_info;
  Instant start = std::min(queued_info.first_tried, queued_info.active);
  std::vector<Span> spans{{.pod = bind.pod,
                           .name = root_name,
                           .start = start,
                           .end = now,
                           .node = bind.node,
                           .attempts = queued_info.attempts}};
  const auto legs = queued_info.legs(now);
  for (std::size_t leg = 0; leg < legs.size(); ++leg) {
    if (const Instant end = start + std::chrono::round<Instant::duration>(legs[leg]); end > start) {
      spans.push_back({.pod = bind.pod, .name = api::scheduling_legs[leg].stage, .start = start, .end = end});
      start = end;
    }
  }
  enqueue(std::move(spans));
}

void Tracer::record_start(const ObjectReference& pod, Instant bound, Instant now) {
  if (samples(pod)) {
    enqueue({{.pod = pod, .name = "start", .start = bound, .end = now}});
  }
}

void Tracer::enqueue(std::vector<Span> spans) {
  constexpr std::size_t most_waiting = 50'000;
  const std::scoped_lock lock(mutex_);
  if (waiting_.size() >= most_waiting) {
    metrics_.count(Metrics::Count::span_dropped, spans.size());
  } else {
    std::ranges::move(spans, std::back_inserter(waiting_));
  }
}

std::string Tracer::encode(std::span<const Span> spans) const {
  constexpr int internal = 1;
  static const auto epoch =
      std::chrono::system_clock::now().time_since_epoch() - Instant::clock::now().time_since_epoch();
  const auto nanoseconds = [&](Instant when) { return std::to_string((epoch + when.time_since_epoch()) / 1ns); };
  Json all = Json::array();
  for (const Span& span : spans) {
    Json& json = all.emplace_back(Json{{"traceId", trace_id(span.pod)},
                                       {"spanId", span_id(span.pod, span.name)},
                                       {"name", span.name},
                                       {"kind", internal},
                                       {"startTimeUnixNano", nanoseconds(span.start)},
                                       {"endTimeUnixNano", nanoseconds(span.end)}});
    if (span.name != root_name) {
      json["parentSpanId"] = span_id(span.pod, root_name);
      continue;
    }
    json["attributes"] = {attribute("k8s.namespace.name", span.pod.namespace_name),
                          attribute("k8s.pod.name", span.pod.name),
                          attribute("k8s.pod.uid", span.pod.uid),
                          attribute("k8s.node.name", span.node),
                          {{"key", "berth.attempts"}, {"value", {{"intValue", std::to_string(span.attempts)}}}}};
  }
  Json source;
  source["resource"]["attributes"] = {attribute("service.name", "berth"), attribute("service.instance.id", instance_)};
  source["scopeSpans"].push_back({{"scope", {{"name", "berth"}}}, {"spans", std::move(all)}});
  return text_of({{"resourceSpans", Json::array({std::move(source)})}});
}

HttpResponse Tracer::send(ApiClient& client, std::span<const Span> batch, const std::stop_token& stop) const {
  constexpr int most_attempts = 6;
  constexpr std::array busy{429, 502, 503, 504};  // Those that OTLP calls retryable.
  const HttpRequest request{
      .method = "POST", .path = std::string(traces_path), .headers = headers_, .body = encode(batch), .timeout = 5s};
  std::chrono::seconds back_off = 1s;
  for (int attempt = 1;; ++attempt, back_off *= 2) {
    HttpResponse response = client.call(request);
    if (std::ranges::count(busy, response.status) == 0 || attempt == most_attempts || stop.stop_requested()) {
      return response;
    }
    pause(client.jittered(std::min(response.retry_after.value_or(back_off), 60s), 0.2), stop);
  }
}

void Tracer::run(const std::stop_token& stop) {
  constexpr std::size_t most_in_a_request = 2048;
  std::string base = settings_.endpoint.substr(0, settings_.endpoint.find_last_not_of('/') + 1);
  base.resize(base.size() - (base.ends_with(traces_path) ? traces_path.size() : 0));
  ApiClient client({.endpoint = {.url = base}});
  bool was_failing = false;
  while (!stop.stop_requested()) {
    pause(1s, stop);
    std::unique_lock lock(mutex_);
    const std::vector<Span> spans = std::exchange(waiting_, {});
    lock.unlock();
    for (std::span<const Span> rest = spans; !rest.empty();) {
      const std::span<const Span> batch = rest.first(std::min(rest.size(), most_in_a_request));
      const HttpResponse response = send(client, batch, stop);
      if (!std::exchange(was_failing, !response.ok()) && !response.ok()) {
        spdlog::warn("cannot send spans to {}: {}", client.server(), describe_failure(response));
      }
      const std::size_t done = response.ok() ? batch.size() : rest.size();
      metrics_.count(response.ok() ? Metrics::Count::span_sent : Metrics::Count::span_dropped, done);
      rest = rest.subspan(done);
    }
  }
}

}  // namespace berth
