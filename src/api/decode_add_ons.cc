#include "api/decode_add_ons.h"

#include <absl/strings/ascii.h>

#include "api/decode_values.h"
#include "api/directive_fields.h"
#include "api/resources.h"
#include "base/ids.h"
#include "base/text.h"

namespace berth::api {
namespace {

constexpr std::string_view load_annotation = "berth.dev/load";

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

ResourceList decode_quota_limits(const Field& field) {
  for (const Field member : field.members()) {
    if (member.is_applied() && member.key() != pods && !is_schedulable(member.key())) {
      member.warn("no pod can request this" + did_you_mean(member.key(), std::array{cpu, memory, pods}));
    }
  }
  return decode_resource_list(field);
}

}  // namespace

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
  return NodeLoad{
      .meta = std::move(meta),
      .source = LoadSource::metrics_api,
      .sample = {.taken = decode_time(object["timestamp"]), .usage = decode_resource_list(object["usage"])}};
}

Object decode_elastic_quota(const Field& object, Meta meta, Pool& /*pool*/) {
  const Field spec = object["spec"];
  object.allow({"apiVersion", "kind", "metadata", "spec", "status"});
  spec.allow({"min", "max"});
  ElasticQuota quota{
      .meta = std::move(meta), .min = decode_quota_limits(spec["min"]), .max = decode_quota_limits(spec["max"])};
  for (const auto& [name, least] : quota.min) {
    if (least > quota.max.value_or(name, least)) {
      spec["min"].refuse(fmt::format("has more {:.64} than max", name));
    }
  }
  return quota;
}

Object decode_pod_group(const Field& object, Meta meta, Pool& /*pool*/) {
  const Field spec = object["spec"];
  object.allow({"apiVersion", "kind", "metadata", "spec", "status"});
  spec.allow({"minMember", "minResources", "scheduleTimeoutSeconds"});
  return PodGroup{.meta = std::move(meta),
                  .min_members = spec["minMember"].int32(0).value_or(1),
                  .min_resources = decode_resource_list(spec["minResources"])};
}

std::optional<LoadSample> decode_load_annotation(const Field& annotations) {
  const Field field = annotations[load_annotation];
  if (field.text().empty()) {
    return std::nullopt;
  }
  LoadSample sample;
  for (const std::string& pair : split(field.text(), ",")) {
    if (const Result<> read = read_pair(pair, sample); !read) {
      field.warn("ignored: " + read.error().message);
      return std::nullopt;
    }
  }
  return sample;
}

Directives decode_directives(const Field& annotations) {
  constexpr std::string_view prefix = "berth.dev/";
  if (annotations.is_applied()) {
    std::array<std::string_view, directive_fields.size()> names;
    std::ranges::transform(directive_fields, names.begin(),
                           [&](const auto& field) { return field.first.substr(prefix.size()); });
    for (const Field member : annotations.members()) {
      if (!member.key().starts_with(prefix) || std::ranges::count(names, member.key().substr(prefix.size())) > 0) {
        continue;
      }
      if (const auto meant = nearest(member.key().substr(prefix.size()), names)) {
        member.warn(fmt::format("unknown annotation; did you mean \"{}{}\"?", prefix, *meant));
      }
    }
  }
  Directives directives;
  for (const auto& [key, text] : directive_fields) {
    directives.*text = annotations[key].string();
  }
  std::ranges::transform(hint_annotations, directives.hints.begin(),
                         [&](std::string_view key) { return annotations[key].string(); });
  return directives;
}

}  // namespace berth::api
