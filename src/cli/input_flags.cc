#include "cli/input_flags.h"

namespace berth::cli {

std::vector<std::string> kubectl_flags_of(const OfflineOptions& options) {
  std::vector<std::string> flags;
  if (!options.cluster.kubeconfig.empty()) {
    flags.push_back("--kubeconfig=" + options.cluster.kubeconfig);
  }
  if (!options.cluster.context.empty()) {
    flags.push_back("--context=" + options.cluster.context);
  }
  return flags;
}

std::vector<std::string> berth_flags_of(const OfflineOptions& options) {
  std::vector<std::string> flags;
  const auto add = [&](std::string_view flag, const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      if (!value.empty()) {
        flags.insert(flags.end(), {std::string(flag), value});
      }
    }
  };
  if (options.live) {
    flags = kubectl_flags_of(options);
    flags.insert(flags.begin(), "--live");
  }
  for (const OfflineOptions::Source& source : options.sources) {
    add(source.applied ? "--apply" : "-f", {source.path});
  }
  for (const PriceSource& source : options.price_lists) {
    const bool may_hold_secret = source.place.contains("://") && source.place.find_first_of("@?") != std::string::npos;
    add("--instance-types", {may_hold_secret ? "URL" : source.place});
  }
  add("-n", {options.namespace_name});
  add("--config", {options.config});
  add("--seed", {options.seed != 0 ? std::to_string(options.seed) : ""});
  add("--kube-version", {options.kubernetes.version ? options.kubernetes.version->to_string() : ""});
  add("--feature-gates", options.kubernetes.feature_gates);
  add("--node-pools", {options.node_pools});
  add("--instance-types-token-file", {options.price_token_file});
  add("--workload-kinds", options.workload_kinds);
  add("--ignore-kind", options.ignored_kinds);
  add("--enable-admission-plugins", options.enabled_admission_plugins);
  add("--disable-admission-plugins", options.disabled_admission_plugins);
  const WhatIf& what_if = options.what_if;
  add("--add-node", what_if.added);
  for (const auto& [flag, changes] : {std::pair("--label", &what_if.labels), std::pair("--taint", &what_if.taints)}) {
    for (const auto& [nodes, change] : *changes) {
      flags.insert(flags.end(), {flag, nodes, change});
    }
  }
  add("--remove-node", what_if.removed);
  add("--drain", what_if.drained);
  add("--lose", what_if.lost);
  add("--scale", what_if.scaled);
  add("--restart", what_if.restarted);
  for (const auto& [flag, is_set] :
       {std::pair("--no-new-nodes", options.forbids_new_nodes), std::pair("--server-dry-run", options.asks_server)}) {
    is_set ? void(flags.emplace_back(flag)) : void();
  }
  return flags;
}

}  // namespace berth::cli
