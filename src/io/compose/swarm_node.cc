#include <fmt/format.h>

#include "api/label_value.h"
#include "api/objects.h"
#include "base/text.h"
#include "io/compose/swarm_names.h"
#include "io/compose/translation.h"
#include "io/compose/values.h"

namespace berth::compose {
namespace {

void add_labels(const Field& field, const std::string& prefix, Json& labels) {
  for (const Field label : field.members()) {
    if (const std::string key = prefix + std::string(label.key()); api::is_label_key(key)) {
      labels[key] = api::label_value(label.string());
    } else {
      label.warn("dropped: it cannot be the key of a Kubernetes label");
    }
  }
}

Json capacity_of(const Field& resources) {
  // Swarm has no limit on a node's tasks.
  constexpr int pods = 10'000;
  std::map<std::string, std::int64_t> generic;
  for (const Field entry : resources["GenericResources"].items()) {
    const Field discrete = entry["DiscreteResourceSpec"];
    const Field spec = discrete ? discrete : entry["NamedResourceSpec"].required();
    generic[resource_name(spec["Kind"].required().text())] += discrete ? spec["Value"].int32(0).value_or(0) : 1;
  }
  Json capacity{
      {"cpu", fmt::format("{}m", resources["NanoCPUs"].required().integer(0, INT64_MAX).value_or(0) / 1'000'000)},
      {"memory", std::to_string(resources["MemoryBytes"].required().integer(0, INT64_MAX).value_or(0))},
      {"pods", std::to_string(pods)}};
  for (const auto& [name, count] : generic) {
    capacity[name] = std::to_string(count);
  }
  return capacity;
}

}  // namespace

bool is_swarm_node(const Field& root) { return !root["kind"] && root["Spec"] && root["Description"]; }

Translation translate_swarm_node(const Field& root) {
  const Field description = root["Description"];
  if (!description["Hostname"] && root["ID"]) {
    root.warn("left out: this node has not described itself yet");
    return {};
  }
  const std::string hostname = lower_case(description["Hostname"].required().text());
  Json labels{{api::hostname_label, api::label_value(hostname)}};
  add_labels(root["Spec"]["Labels"], "", labels);
  add_labels(description["Engine"]["Labels"], engine_label_prefix, labels);
  put(labels, id_label, root["ID"].text());
  put(labels, os_label, description["Platform"]["OS"].text());
  put(labels, architecture_label, architecture_name(description["Platform"]["Architecture"].text()));
  if (root["Spec"]["Role"].text() == "manager") {
    labels[manager_label] = "";
  }
  // Taints of their own, since a DaemonSet's pods tolerate a cordon and a global service does not.
  Json spec = Json::object();
  const auto taint_unless = [&](const char* key, const Field& field, std::string_view good) {
    if (field && field.text() != good) {
      spec["taints"].push_back({{"key", key}, {"value", field.text()}, {"effect", "NoSchedule"}});
    }
  };
  taint_unless("swarm.docker.com/availability", root["Spec"]["Availability"], "active");
  taint_unless("swarm.docker.com/state", root["Status"]["State"], "ready");
  std::string name = hostname;
  std::ranges::replace(name, '_', '-');
  const Json capacity = capacity_of(description["Resources"]);
  const Json node{{"apiVersion", "v1"},
                  {"kind", "Node"},
                  {"metadata", {{"name", name}, {"labels", labels}}},
                  {"spec", spec},
                  {"status", {{"capacity", capacity}, {"allocatable", capacity}}}};
  Translation translation;
  translation.manifests.push_back({.manifest = node, .line = root.line()});
  return translation;
}

}  // namespace berth::compose
