#include "plugins/load/load_reader.h"

#include "api/decode/values.h"

namespace berth {
namespace {

std::optional<PrometheusSource> decode_provider(const api::Field& field) {
  field.allow({"type", "address", "token", "tokenFile", "caFile", "certFile", "keyFile", "insecureSkipVerify",
               "nodeLabel", "queries"});
  if (field["type"].text() == "SignalFx") {
    field["type"].warn("berth does not ask SignalFx; load comes from its agents, metrics.k8s.io and node annotations");
    return std::nullopt;
  }
  if (!field["type"].choice<bool>({{"KubernetesMetricsServer", false}, {"Prometheus", true}}).value_or(false)) {
    if (!field["address"].text().empty() || field["queries"]) {
      field["type"].fail("must be Prometheus for an address or queries to have any use");
    }
    return std::nullopt;
  }
  PrometheusSource source{.address = field["address"].required().string(),
                          .token = field["token"].string(),
                          .token_file = field["tokenFile"].string(),
                          .authority_file = field["caFile"].string(),
                          .certificate_file = field["certFile"].string(),
                          .key_file = field["keyFile"].string(),
                          .skip_verification = field["insecureSkipVerify"].boolean(),
                          .node_label = field["nodeLabel"] ? field["nodeLabel"].string() : "instance"};
  if (source.certificate_file.empty() != source.key_file.empty()) {
    field.fail("needs both certFile and keyFile, or neither");
  }
  if (!source.address.starts_with("http://") && !source.address.starts_with("https://")) {
    field["address"].fail("expected a URL such as http://prometheus.monitoring:9090");
  }
  source.address.erase(source.address.find_last_not_of('/') + 1);
  // A minute holds only one point at Prometheus's default scrape interval. The last two points then give the rate.
  constexpr std::string_view idle = R"(node_cpu_seconds_total{mode="idle"})";
  source.queries = {
      fmt::format("1 - avg by ({0}) (rate({1}[1m]) or (irate({1}[5m]) and {1}))", source.node_label, idle),
      "1 - node_memory_MemAvailable_bytes / node_memory_MemTotal_bytes"};
  if (!field["queries"][api::signal_names.front()]) {
    source.scrape_time_query = fmt::format("max by ({}) (timestamp({}))", source.node_label, idle);
  }
  field["queries"].allow(api::signal_names);
  for (std::size_t signal = 0; signal < api::signal_names.size(); ++signal) {
    if (const api::Field query = field["queries"][api::signal_names[signal]]) {
      source.queries[signal] = query.string();
    }
  }
  return source;
}

Forecast::Rules decode_rules(const api::Field& args, std::function<Use(const PodShape&)> estimate) {
  const auto seconds_of = [&](std::string_view name, std::chrono::seconds usual) {
    return std::chrono::ceil<std::chrono::seconds>(api::decode_duration(args[name]).value_or(usual));
  };
  const Forecast::Rules usual;
  return {.max_age = seconds_of("maxSampleAge", usual.max_age),
          .warm_up = seconds_of("warmUp", usual.warm_up),
          .estimate = std::move(estimate)};
}

}  // namespace

LoadReader::LoadReader(const api::Field& args, const Handle& handle, std::function<Use(const PodShape&)> estimate)
    : forecast_(handle.cluster.extend<LoadStore>(), decode_rules(args, std::move(estimate))) {
  std::optional<PrometheusSource>& shared = handle.cluster.extend<LoadStore>().prometheus;
  if (std::optional<PrometheusSource> own = decode_provider(args["metricProvider"])) {
    if (shared && shared != own) {
      args["metricProvider"].fail(
          "two plugins have a different metricProvider; all share the samples, so give it once");
    }
    shared = std::move(own);
  }
}

}  // namespace berth
