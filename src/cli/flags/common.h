#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "api/decode/values.h"
#include "cli/command.h"

/// Flags are defined in headers that only command_line.cc includes, so that the parser's own, which are slow to
/// compile, are read once.
namespace berth::cli {

inline void add_cluster_flags(CLI::App& command, ClusterChoice& choice) {
  command
      .add_option("--kubeconfig", choice.kubeconfig, "The kubeconfig to use, instead of $KUBECONFIG or ~/.kube/config")
      ->type_name("FILE");
  command.add_option("--context", choice.context, "The kubeconfig's context to use")->type_name("NAME");
}

inline void add_engine_flags(CLI::App& command, std::string& config, std::uint64_t& seed) {
  command.add_option("--config", config, "A KubeSchedulerConfiguration")->type_name("FILE");
  command.add_option("--seed", seed, "Chooses among nodes that tie (default 0)")->type_name("N");
}

template <typename Value>
CLI::Option* add_repeatable(CLI::App& command, const std::string& name, std::vector<Value>& values,
                            const std::string& type, const std::string& help) {
  return command.add_option(name, values, help)->allow_extra_args(false)->type_name(type);
}

inline void add_version(CLI::App& command, const std::string& names, std::optional<api::KubeVersion>& target,
                        const std::string& help) {
  // kube-scheduler takes "kube=1.33" too.
  const auto parse = [](std::string_view text) {
    return api::KubeVersion::parse(text.starts_with("kube=") ? text.substr(text.find('=') + 1) : text);
  };
  command
      .add_option_function<std::string>(
          names, [&target, parse](const std::string& text) { target = parse(text); }, help)
      ->check(
          [parse](const std::string& text) { return parse(text) ? "" : "expected a version such as 1.36 or 1.33.4"; })
      ->type_name("VERSION");
}

inline void add_feature_gates_flag(CLI::App& command, VersionOptions& options) {
  add_repeatable(command, "--feature-gates", options.feature_gates, "NAME=BOOL,...",
                 "The cluster's feature gates, as kube-scheduler takes them");
}

inline void add_duration(CLI::App& command, const std::string& name, std::optional<std::chrono::milliseconds>& target,
                         const std::string& help) {
  command
      .add_option_function<std::string>(
          name, [&target](const std::string& text) { target = api::parse_duration(text); }, help)
      ->check([](const std::string& text) {
        return api::parse_duration(text) ? "" : "expected a duration such as 15s, 1m30s or, for a week, 168h";
      })
      ->type_name("DURATION");
}

}  // namespace berth::cli
