#include "engine/load_reader.h"

#include "api/decode_values.h"

namespace berth {
namespace {

std::optional<PrometheusSource> decode_provider(const api::Field& field) {
  field.allow({"type", "address", "token", "tokenFile", "insecureSkipVerify", "nodeLabel", "queries"});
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
                          .skip_verification = field["insecureSkipVerify"].boolean(),
                          .node_label = field["nodeLabel"] ? field["nodeLabel"].string() : "instance",
                          .queries = {R"(1 - avg by (instance) (rate(node_cpu_seconds_total{mode="idle"}[1m])))",
                                      "1 - node_memory_MemAvailable_bytes / node_memory_MemTotal_bytes"}};
  if (!source.address.starts_with("http://") && !source.address.starts_with("https://")) {
    field["address"].fail("expected a URL such as http://prometheus.monitoring:9090");
  }
  source.address.erase(source.address.find_last_not_of('/') + 1);
  if (field["nodeLabel"]) {
    source.queries.front() =
        fmt::format(R"(1 - avg by ({}) (rate(node_cpu_seconds_total{{mode="idle"}}[1m])))", source.node_label);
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

LoadReader::LoadReader(const api::Field& args, std::function<Use(const PodShape&)> estimate)
    : prometheus_(decode_provider(args["metricProvider"])), forecast_(decode_rules(args, std::move(estimate))) {}

}  // namespace berth
