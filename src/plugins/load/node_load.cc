#include "plugins/load/node_load.h"

#include <absl/strings/ascii.h>

#include "api/decode/values.h"
#include "base/ids.h"
#include "base/text.h"

namespace berth::api {
namespace {

/// "cpu.utilization=0.4", or "timestamp=2026-01-31T09:00:00Z".
Result<> read_pair(const std::string& pair, LoadSample& sample) {
  std::vector<std::string> parts = split(pair, "=");
  parts.resize(2);
  for (std::string& part : parts) {
    absl::StripAsciiWhitespace(&part);
  }
  if (parts[0] == "timestamp") {
    sample.taken = parse_time(parts[1]).value_or(not_yet);
    return sample.taken != not_yet ? Result<>() : fail("the timestamp is not a time such as 2026-01-31T09:00:00Z");
  }
  const std::optional<Signal> signal = find_signal(parts[0]);
  if (!signal) {
    return fail("\"{:.64}\" is not a signal{}", parts[0], did_you_mean(parts[0], signal_names));
  }
  const std::optional<double> share = parse_number(parts[1]);
  if (!share || *share < 0 || *share > 1) {
    return fail("{} needs a share from 0 to 1", parts[0]);
  }
  sample.signals[index(*signal)] = share;
  return {};
}

Object decode_node_load(const Field& object, Meta meta, Pool& /*pool*/) {
  object.allow({"apiVersion", "kind", "metadata", "timestamp", "cpu", "memory", "io"});
  object["cpu"].allow({"utilization", "pressure", "throttling"});
  object["memory"].allow({"utilization", "pressure"});
  object["io"].allow({"pressure", "saturation"});
  LoadSample sample{.taken = decode_time(object["timestamp"].required())};
  for (std::size_t signal = 0; signal < signal_names.size(); ++signal) {
    const std::string_view path = signal_names[signal];
    const std::size_t dot = path.find('.');
    sample.signals[signal] = decode_number(object[path.substr(0, dot)][path.substr(dot + 1)], 0, 1);
  }
  return NodeLoad{.meta = std::move(meta), .source = LoadSource::agent, .sample = std::move(sample)};
}

Object decode_node_metrics(const Field& object, Meta meta, Pool& /*pool*/) {
  object.allow({"apiVersion", "kind", "metadata", "timestamp", "window", "usage"});
  CustomObject metrics =
      NodeLoad{.meta = std::move(meta),
               .source = LoadSource::metrics_api,
               .sample = {.taken = decode_time(object["timestamp"]), .usage = decode_resource_list(object["usage"])}};
  metrics.kind = "NodeMetrics";
  return metrics;
}

// One that makes no sense is a warning and no sample, so that it cannot close the node.
void check_load_annotation(const Field& node) {
  const Field field = node["metadata"]["annotations"][load_annotation];
  if (const auto sample = field.text().empty() ? LoadSample() : parse_load_annotation(field.text()); !sample) {
    field.warn("ignored: " + sample.error().message);
  }
}

}  // namespace

std::span<const Kind> load_kinds() {
  static constexpr auto all = std::to_array<Kind>({
      {.name = NodeLoad::kind,
       .api_version = "berth.dev/v1alpha1",
       .resource = "nodeloads",
       .namespaced = false,
       .decode_body = decode_node_load,
       .provider = Kind::Provider::definition,
       .is_measurement = true,
       .check_node = check_load_annotation},
      {.name = "NodeMetrics",
       .api_version = "metrics.k8s.io/v1beta1",
       .resource = "nodes",
       .namespaced = false,
       .decode_body = decode_node_metrics,
       .provider = Kind::Provider::extension,
       .is_measurement = true},
  });
  return all;
}

Result<LoadSample> parse_load_annotation(std::string_view text) {
  LoadSample sample;
  for (const std::string& pair : split(text, ",")) {
    BERTH_TRY(read_pair(pair, sample));
  }
  return sample;
}

}  // namespace berth::api
