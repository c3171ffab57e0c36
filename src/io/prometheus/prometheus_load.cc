#include "io/prometheus/prometheus_load.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>
#include <set>

#include "api/decode/answer.h"
#include "base/pause.h"
#include "base/text.h"
#include "io/kube/certificate_files.h"
#include "io/kube/reflector.h"
#include "io/prometheus/range_query.h"

namespace berth {
namespace {

using Samples = std::map<std::string, api::LoadSample>;

/// One series of an instant vector.
struct NodeValue {
  std::string node;
  api::Time time = 0;
  double value = 0;
};

api::Time as_time(double seconds) {
  return static_cast<api::Time>(std::clamp(seconds, 0.0, static_cast<double>(api::last_time)));
}

/// Series without a number are left out: a rate over too few points is NaN.
Result<std::vector<NodeValue>> ask_prometheus(ApiClient& client, const std::string& query,
                                              const std::string& node_label, const std::stop_token& stop) {
  const HttpResponse response = client.call({.path = "/api/v1/query?query=" + url_escape(query),
                                             .timeout = std::chrono::seconds(10),
                                             .is_wanted = [stop] { return !stop.stop_requested(); }});
  if (!response.ok()) {
    return fail("{}", describe_query_failure(response));
  }
  Answer answer(response.body);
  if (answer["data"]["resultType"].text() != "vector") {
    return fail("the answer is not an instant vector");
  }
  std::vector<NodeValue> values;
  bool lacks_label = false;
  for (const api::Field series : answer["data"]["result"].items()) {
    const std::string_view target = series["metric"][node_label].text();
    const auto pair = series["value"].list([](const api::Field& part) { return parse_number(part.scalar()); });
    lacks_label = lacks_label || target.empty();
    if (!target.empty() && pair.size() == 2 && pair[0] && pair[1]) {
      values.push_back(
          {.node = std::string(target.substr(0, target.rfind(':'))), .time = as_time(*pair[0]), .value = *pair[1]});
    }
  }
  if (values.empty() && lacks_label) {
    return fail("a series has no label {}; set nodeLabel to the one that names the node", node_label);
  }
  return values;
}

/// One odd series must not cost all the nodes their samples, so it is an error only if all are odd.
Result<> take_shares(const std::vector<NodeValue>& values, std::size_t signal, Samples& samples) {
  constexpr double past_rounding = 1.5;
  bool has_any = false;
  for (const auto& [node, time, share] : values) {
    if (share <= past_rounding) {
      api::LoadSample& sample = samples[node];
      sample.taken = time;
      sample.signals[signal] = std::max(sample.signals[signal].value_or(0), std::min(share, 1.0));
      has_any = true;
    }
  }
  if (!has_any && !values.empty()) {
    return fail("{:.64} has {:g}, and a share runs from 0 to 1", printable(values.back().node), values.back().value);
  }
  return {};
}

/// An answer bears the time of the question. It cannot have seen a pod that started after the last scrape.
void date_back(const std::vector<NodeValue>& scrapes, Samples& samples) {
  constexpr api::Time lookback = 300;
  for (const auto& [node, asked, scraped] : scrapes) {
    if (const auto sample = samples.find(node); sample != samples.end() && as_time(scraped) >= asked - lookback) {
      sample->second.taken = std::min(sample->second.taken, as_time(scraped));
    }
  }
}

/// Tells of the nodes that have a load, and of those in `known` that no longer have one.
void report_loads(const std::vector<api::NodeLoad>& loads, std::set<std::string>& known,
                  const std::function<void(StoredObject)>& changed) {
  if (known.empty() && !loads.empty()) {
    spdlog::info("Prometheus has the load of {}; the first is named {:.253}", counted(loads.size(), "node"),
                 printable(loads.front().meta.name));
  }
  std::set<std::string> gone = std::exchange(known, {});
  for (const api::NodeLoad& load : loads) {
    known.insert(load.meta.name);
    gone.erase(load.meta.name);
    changed({.object = load});
  }
  for (const std::string& node : gone) {
    changed({.object = api::NodeLoad{.meta = {.name = node}, .source = api::LoadSource::prometheus}, .exists = false});
  }
}

}  // namespace

Result<PrometheusLoad> query_load(const PrometheusSource& source, const std::stop_token& stop) {
  const Result<Certificates> tls = CertificateFiles{
      .authority = source.authority_file, .certificate = source.certificate_file, .key = source.key_file}();
  BERTH_TRY(tls);
  ApiClient client({.endpoint = {.url = source.address, .tls = *tls, .skip_verification = source.skip_verification},
                    .token = source.token,
                    .token_file = source.token_file});
  BERTH_TRY(client.authenticate());
  PrometheusLoad load;
  Samples samples;
  for (std::size_t signal = 0; signal < source.queries.size(); ++signal) {
    const std::string& query = source.queries[signal];
    if (query.empty()) {
      continue;
    }
    const auto values = ask_prometheus(client, query, source.node_label, stop);
    if (const Result<> taken = values ? take_shares(*values, signal, samples) : std::unexpected(values.error());
        !taken) {
      return fail("cannot get {} from Prometheus at {}: {}", api::signal_names[signal], client.server(),
                  taken.error().message);
    }
    if (values->empty()) {
      load.warnings.push_back(fmt::format("Prometheus at {} has no {} for any node: the answer to {:.500} is empty",
                                          client.server(), api::signal_names[signal], printable(query)));
    }
  }
  if (!source.scrape_time_query.empty() && !samples.empty()) {
    const auto scrapes = ask_prometheus(client, source.scrape_time_query, source.node_label, stop);
    if (!scrapes) {
      return fail("cannot get the times of the scrapes from Prometheus at {}: {}", client.server(),
                  scrapes.error().message);
    }
    date_back(*scrapes, samples);
  }
  for (auto& [node, sample] : samples) {
    load.nodes.push_back({.meta = {.name = node}, .source = api::LoadSource::prometheus, .sample = std::move(sample)});
  }
  return load;
}

std::jthread follow_load(PrometheusSource source, std::function<void(StoredObject)> changed,
                         std::function<void()> asked) {
  return std::jthread([source = std::move(source), changed = std::move(changed),
                       asked = std::move(asked)](const std::stop_token& stop) {
    std::set<std::string> known;
    std::vector<std::string> logged;
    while (!stop.stop_requested()) {
      const Result<PrometheusLoad> load = query_load(source, stop);
      if (load) {
        report_loads(load->nodes, known, changed);
      }
      const std::vector<std::string> troubles = load ? load->warnings : std::vector{load.error().message};
      if (std::exchange(logged, troubles) != troubles && !stop.stop_requested()) {
        std::ranges::for_each(troubles, [](const std::string& trouble) { spdlog::warn("{}", trouble); });
      }
      asked();
      pause(poll_interval, stop);
    }
  });
}

}  // namespace berth
