#include "daemon/prometheus_load.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/pause.h"
#include "base/text.h"
#include "kube/answer.h"
#include "kube/prometheus.h"
#include "kube/reflector.h"

namespace berth {
namespace {

using Samples = std::map<std::string, api::LoadSample>;

Result<> take_series(const api::Field& series, const PrometheusSource& source, std::size_t signal, Samples& samples) {
  const std::string_view target = series["metric"][source.node_label].text();
  if (target.empty()) {
    return fail("a series has no label {}; set nodeLabel to the one that names the node", source.node_label);
  }
  const auto pair = series["value"].list([](const api::Field& part) { return parse_number(part.scalar()); });
  const std::optional<double> taken = pair.size() == 2 ? pair.front() : std::nullopt;
  const std::optional<double> share = pair.size() == 2 ? pair.back() : std::nullopt;
  if (!taken || !share) {
    return {};  // NaN, as for a rate over too few points.
  }
  constexpr double past_rounding = 1.5;
  if (*share > past_rounding) {
    return fail("{:.64} has {:g}, and a share runs from 0 to 1", printable(target), *share);
  }
  api::LoadSample& sample = samples[std::string(target.substr(0, target.rfind(':')))];
  sample.taken = static_cast<api::Time>(std::clamp(*taken, 0.0, static_cast<double>(api::last_time)));
  sample.signals[signal] = std::max(sample.signals[signal].value_or(0), std::min(*share, 1.0));
  return {};
}

Result<> ask(ApiClient& client, const PrometheusSource& source, std::size_t signal, const std::stop_token& stop,
             Samples& samples) {
  const HttpResponse response = client.call({.path = "/api/v1/query?query=" + url_escape(source.queries[signal]),
                                             .timeout = std::chrono::seconds(10),
                                             .is_wanted = [stop] { return !stop.stop_requested(); }});
  if (!response.ok()) {
    return fail("{}", describe_query_failure(response));
  }
  Answer answer(response.body);
  if (answer["data"]["resultType"].text() != "vector") {
    return fail("the answer is not an instant vector");
  }
  // One odd series must not cost all the nodes their samples.
  Result<> outcome;
  bool has_any = false;
  for (const api::Field series : answer["data"]["result"].items()) {
    outcome = take_series(series, source, signal, samples);
    has_any = has_any || outcome.has_value();
  }
  return has_any ? Result<>() : outcome;
}

}  // namespace

Result<std::vector<api::NodeLoad>> query_load(const PrometheusSource& source, const std::stop_token& stop) {
  ApiClient client({.endpoint = {.url = source.address, .skip_verification = source.skip_verification},
                    .token = source.token,
                    .token_file = source.token_file});
  BERTH_TRY(client.authenticate());
  Samples samples;
  for (std::size_t signal = 0; signal < source.queries.size(); ++signal) {
    if (const Result<> asked = source.queries[signal].empty() ? Result<>() : ask(client, source, signal, stop, samples);
        !asked) {
      return fail("cannot get {} from Prometheus at {}: {}", api::signal_names[signal], client.server(),
                  asked.error().message);
    }
  }
  std::vector<api::NodeLoad> loads;
  loads.reserve(samples.size());
  for (auto& [node, sample] : samples) {
    loads.push_back({.meta = {.name = node}, .source = api::LoadSource::prometheus, .sample = std::move(sample)});
  }
  return loads;
}

std::jthread follow_load(PrometheusSource source, std::function<void(StoredObject)> changed,
                         std::function<void()> asked) {
  return std::jthread([source = std::move(source), changed = std::move(changed),
                       asked = std::move(asked)](const std::stop_token& stop) {
    std::set<std::string> known;
    std::string last_failure;
    while (!stop.stop_requested()) {
      if (const Result<std::vector<api::NodeLoad>> loads = query_load(source, stop)) {
        if (known.empty() && !loads->empty()) {
          spdlog::info("Prometheus has the load of {}; the first is named {:.253}", counted(loads->size(), "node"),
                       printable(loads->front().meta.name));
        }
        std::set<std::string> gone = std::exchange(known, {});
        for (const api::NodeLoad& load : *loads) {
          known.insert(load.meta.name);
          gone.erase(load.meta.name);
          changed({.object = load});
        }
        for (const std::string& node : gone) {
          changed({.object = api::NodeLoad{.meta = {.name = node}, .source = api::LoadSource::prometheus},
                   .exists = false});
        }
        last_failure.clear();
      } else if (std::exchange(last_failure, loads.error().message) != loads.error().message &&
                 !stop.stop_requested()) {
        spdlog::warn("{}", last_failure);
      }
      asked();
      pause(poll_interval, stop);
    }
  });
}

}  // namespace berth
